"""From C source to machine code: NVRTC, the host's compiler, the loader and the disk cache."""
