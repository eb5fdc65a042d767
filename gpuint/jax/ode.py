"""`gpuint.ode` for JAX's arrays, with derivatives."""

from gpuint import ode
from gpuint._bridge import odes
from gpuint.jax._library import JAX

__all__ = ["solve"]

solve = JAX.export(odes.solve, ode.solve, __name__)
