"""Point-spread functions for PyTorch's arrays, with derivatives."""

from gpuint import psf as _plain
from gpuint._bridge import psf as _shared
from gpuint.torch._library import TORCH

__all__ = ["debye", "make_psf"]

debye = TORCH.export(_shared.debye, _plain.debye, __name__)
make_psf = TORCH.export(_shared.make_psf, _plain.make_psf, __name__)
