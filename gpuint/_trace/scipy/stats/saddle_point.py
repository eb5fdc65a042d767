"""The gamma and beta densities, on which those of counts rest too, for shapes of any size.

The usual formulas subtract terms as large as a log a. Here those have cancelled beforehand, as in
C. Loader, "Fast and accurate computation of binomial probabilities" (2000). The formulas have no
branches, which would be jumps to the guard where a shape is the variable of integration.
"""

import functools
import math
import operator

import numpy as np

from gpuint._trace.scalars import INF, ONE, ZERO, Exact
from gpuint._trace.scipy.stats.operands import Operand, is_traced, special, where
from gpuint._trace.scipy.stats.terms import Terms, power, power_of_sum

_MOST_DIRECT = 64  # up to which shapes the usual formulas lose less than 1e-13
_SHIFT = 8  # from which Stirling's series reaches 1e-16
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
_STIRLING = [Exact(b / (2 * k * (2 * k - 1))) for k, b in enumerate(_BERNOULLI, 1)]  # DLMF 5.11.1


def reduced_factorial(a: Operand) -> Operand:
    """Return log(a! e^a / a^a), by Stirling's series at a + 8 and the recurrence down from it."""
    shift = Exact(_SHIFT)
    t = np.reciprocal(a + shift)
    series = t * functools.reduce(lambda total, c: total * (t * t) + c, _STIRLING[::-1])
    falling = functools.reduce(operator.mul, [ONE - Exact(j) * t for j in range(1, _SHIFT)])
    excess = a * np.log1p(np.divide(shift, a + Exact(1e-300))) - shift
    return series + excess - np.log(falling * np.sqrt(t / Exact(2 * math.pi)))


def are_small(*shapes: Operand) -> bool:
    """Say whether the usual formula will do. It is quicker, and its logarithms can be hoisted."""
    return not any(is_traced(a) or np.any(a > _MOST_DIRECT) for a in shapes)


def gamma(z: Operand, a: Operand) -> Terms:
    """Return z^(a - 1) e^-z / gamma(a). Near the mode, the ratio's rounding cancels."""
    if are_small(a):
        return Terms(-special.gammaln(a), -z, (power(z, a - 1),), z)
    ratio = z / a
    return Terms(-reduced_factorial(a), a * (ONE - ratio), (power(ratio, a - ONE),), ratio)


def beta(z: Operand, a: Operand, b: Operand) -> Terms:
    """Return z^(a - 1) (1 - z)^(b - 1) / beta(a, b), which is a product of two gamma densities."""
    if are_small(a, b):
        rest = ZERO * z if np.any((a == 1) & (b == 1)) else ZERO  # a NaN must get through
        return Terms(-special.betaln(a, b), rest, (power(z, a - 1), power_of_sum(-z, b - 1)))
    n = a + b
    constant = np.log(n) + reduced_factorial(n) - reduced_factorial(a) - reduced_factorial(b)
    u, v = z * (n / a), (ONE - z) * (n / b)
    return Terms(constant, a * (ONE - u) + b * (ONE - v), (power(u, a - ONE), power(v, b - ONE)))


def student(z: Operand, df: Operand) -> Terms:
    """Return Student's density."""
    df = where(df == INF, 1e100, df)
    h = 0.5 * df
    gammas = (
        reduced_factorial(h + 0.5) - reduced_factorial(h) + (h - 0.5) * np.log1p(np.reciprocal(df))
    )
    constant = gammas - 0.5 * (1 + math.log(2 * math.pi))
    return Terms(constant, powers=(power_of_sum(z * z / df, -0.5 - h),))
