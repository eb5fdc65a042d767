"""gpuint's functions for JAX's arrays, with derivatives. See docs/frameworks.md."""

from gpuint._base.optional import require

require("jax", "gpuint.jax", "jax")

from gpuint import _quad, _sampled
from gpuint._bridge import boxes, elementwise, sampled
from gpuint.jax import ode, psf, qmc
from gpuint.jax._library import JAX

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

trapz = JAX.export(sampled.trapz, _sampled.trapz, __name__)
simpson = JAX.export(sampled.simpson, _sampled.simpson, __name__)
cumulative_trapezoid = JAX.export(
    sampled.cumulative_trapezoid, _sampled.cumulative_trapezoid, __name__
)
cumulative_simpson = JAX.export(sampled.cumulative_simpson, _sampled.cumulative_simpson, __name__)
vectorize = JAX.export(elementwise.vectorize, _quad.vectorize, __name__)
fixed_quad = JAX.export(elementwise.fixed_quad, _quad.fixed_quad, __name__)
quad = JAX.export(elementwise.quad, _quad.quad, __name__)
cubature = JAX.export(boxes.cubature, _quad.cubature, __name__)
