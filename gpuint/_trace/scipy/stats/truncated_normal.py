"""The normal distribution between a and b, which may both lie where its tails underflow."""

import math

import numpy as np

from gpuint._trace.scalars import INF, ONE
from gpuint._trace.scipy.stats.operands import Operand, special, where

_LEAST_LOG = -700.0  # of a probability that float64 holds in full


def log_mass(a: Operand, b: Operand) -> Operand:
    """Return log(ndtr(b) - ndtr(a)), from whichever of the range and its mirror image is lower."""
    low, high = special.log_ndtr(np.minimum(a, -b)), special.log_ndtr(np.minimum(b, -a))
    return where(high == -INF, -INF, high + np.log(abs(np.expm1(low - high))))


def _quantile(log_p: Operand) -> Operand:
    """Invert log_ndtr. Far out, two of Newton's steps mend the first term of DLMF 7.12.1."""
    z = -np.sqrt(-2 * log_p - np.log(-4 * math.pi * log_p))
    for _ in range(2):
        mills_ratio = math.sqrt(math.pi / 2) * special.erfcx(-math.sqrt(0.5) * z)
        z = z - (special.log_ndtr(z) - log_p) * mills_ratio
    return where(log_p < _LEAST_LOG, z, special.ndtri(np.exp(log_p)))


def ppf(q: Operand, a: Operand, b: Operand) -> Operand:
    """Solve ndtr(z) = (1 - q) ndtr(a) + q ndtr(b), or the same for -z if that is the smaller."""
    below, above = (
        np.logaddexp(np.log1p(-q) + special.log_ndtr(low), np.log(q) + special.log_ndtr(high))
        for low, high in ((a, b), (-a, -b))
    )
    z = np.copysign(ONE, above - below) * _quantile(np.minimum(below, above))
    return np.minimum(np.maximum(z, a), b)
