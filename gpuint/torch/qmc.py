"""`gpuint.qmc` for PyTorch's arrays, with derivatives."""

from gpuint import qmc
from gpuint._bridge import boxes
from gpuint.torch._library import TORCH

__all__ = ["integrate"]

integrate = TORCH.export(boxes.integrate, qmc.integrate, __name__)
