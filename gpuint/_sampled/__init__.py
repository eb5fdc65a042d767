"""Integrals of sampled data: see docs/sampled.md."""

from gpuint._sampled.rules import (
    cumulative_simpson,
    cumulative_trapezoid,
    simpson,
    trapezoid,
    trapz,
)

__all__ = ["cumulative_simpson", "cumulative_trapezoid", "simpson", "trapezoid", "trapz"]
