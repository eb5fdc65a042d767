"""Users' own functions, on every element and integrated: see docs/functions.md and docs/quad.md."""

from gpuint._quad.elementwise import Vectorized, _revive, vectorize
from gpuint._quad.gradients import grad, value_and_grad
from gpuint._quad.integrals import cubature, fixed_quad, quad
from gpuint._quad.iterated import dblquad, nquad, tplquad
from gpuint._quad.reuse import jit

__all__ = [
    "Vectorized",
    "_revive",
    "cubature",
    "dblquad",
    "fixed_quad",
    "grad",
    "jit",
    "nquad",
    "quad",
    "tplquad",
    "value_and_grad",
    "vectorize",
]
