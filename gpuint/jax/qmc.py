"""`gpuint.qmc` for JAX's arrays, with derivatives."""

from gpuint import qmc
from gpuint._bridge import boxes
from gpuint.jax._library import JAX

__all__ = ["integrate"]

integrate = JAX.export(boxes.integrate, qmc.integrate, __name__)
