"""Point-spread functions for JAX's arrays, with derivatives."""

from gpuint import psf as _plain
from gpuint._bridge import psf as _shared
from gpuint.jax._library import JAX

__all__ = ["debye", "make_psf"]

debye = JAX.export(_shared.debye, _plain.debye, __name__)
make_psf = JAX.export(_shared.make_psf, _plain.make_psf, __name__)
