"""`gpuint.ode` for PyTorch's arrays, with derivatives."""

from gpuint import ode
from gpuint._bridge import odes
from gpuint.torch._library import TORCH

__all__ = ["solve"]

solve = TORCH.export(odes.solve, ode.solve, __name__)
