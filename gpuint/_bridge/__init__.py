"""What `gpuint.jax` and `gpuint.torch` share. It imports neither library."""
