"""gpuint's functions for PyTorch's arrays, with derivatives. See docs/frameworks.md."""

from gpuint._base.optional import require

require("torch", "gpuint.torch", "torch")

from gpuint import _quad, _sampled
from gpuint._bridge import boxes, elementwise, sampled
from gpuint.torch import ode, psf, qmc
from gpuint.torch._library import TORCH

__all__ = [
    "cubature",
    "cumulative_simpson",
    "cumulative_trapezoid",
    "fixed_quad",
    "ode",
    "psf",
    "qmc",
    "quad",
    "simpson",
    "trapz",
    "vectorize",
]

trapz = TORCH.export(sampled.trapz, _sampled.trapz, __name__)
simpson = TORCH.export(sampled.simpson, _sampled.simpson, __name__)
cumulative_trapezoid = TORCH.export(
    sampled.cumulative_trapezoid, _sampled.cumulative_trapezoid, __name__
)
cumulative_simpson = TORCH.export(sampled.cumulative_simpson, _sampled.cumulative_simpson, __name__)
vectorize = TORCH.export(elementwise.vectorize, _quad.vectorize, __name__)
fixed_quad = TORCH.export(elementwise.fixed_quad, _quad.fixed_quad, __name__)
quad = TORCH.export(elementwise.quad, _quad.quad, __name__)
cubature = TORCH.export(boxes.cubature, _quad.cubature, __name__)
