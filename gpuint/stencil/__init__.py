"""Stencils on grids of one to three dimensions: see docs/stencil.md and docs/evolve.md."""

from gpuint.stencil._evolution import evolve, per_step
from gpuint.stencil._linear import correlate, derivative, laplacian
from gpuint.stencil._poisson import Relaxation, jacobi, poisson

__all__ = [
    "Relaxation",
    "correlate",
    "derivative",
    "evolve",
    "jacobi",
    "laplacian",
    "per_step",
    "poisson",
]
