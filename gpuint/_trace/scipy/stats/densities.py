"""The gamma, beta and Student densities, on which those of counts rest too."""

import math

import numpy as np

from gpuint._ir.special import saddle_point
from gpuint._trace.scalars import HALF, ONE, ZERO, Exact
from gpuint._trace.scipy.stats.operands import Operand, anywhere, is_traced, special
from gpuint._trace.scipy.stats.terms import Terms, power, power_of_sum

_MOST_DIRECT = 64  # up to which shapes the usual formulas lose less than 1e-13
_ROOT_2PI = Exact(math.sqrt(2 * math.pi))
_ON_OPERANDS = saddle_point.Arithmetic(Exact, np.sqrt)


def are_small(*shapes: Operand) -> bool:
    """Say whether the usual formula will do. It is quicker, and its logarithms can be hoisted."""
    return not any(is_traced(a) or anywhere(a > _MOST_DIRECT) for a in shapes)


def _terms(density: saddle_point.Density, *shapes: Operand) -> Terms:
    powers = (power(x, a - ONE) for x, a in zip(density.ratios, shapes, strict=True))
    return Terms(np.log(density.factor) - density.series, density.rest, tuple(powers))


def gamma(z: Operand, a: Operand) -> Terms:
    """Return z^(a - 1) e^-z / gamma(a)."""
    if are_small(a):
        return Terms(-special.gammaln(a), -z, (power(z, a - 1),), z)
    return _terms(saddle_point.gamma(z, a, _ON_OPERANDS), a)._replace(far=z)


def beta(z: Operand, a: Operand, b: Operand) -> Terms:
    """Return z^(a - 1) (1 - z)^(b - 1) / beta(a, b)."""
    if are_small(a, b):
        rest = ZERO * z if anywhere((a == 1) & (b == 1)) else ZERO  # a NaN must get through
        return Terms(-special.betaln(a, b), rest, (power(z, a - 1), power_of_sum(-z, b - 1)))
    return _terms(saddle_point.beta(z, a, b, _ON_OPERANDS), a, b)


def student(z: Operand, df: Operand) -> Terms:
    """Return Student's density."""
    df = np.minimum(df, 1e100)  # as good as infinity
    low, high = (saddle_point.Shape(a, _ON_OPERANDS) for a in (HALF * df, HALF * df + HALF))
    factor = low.factor / (high.factor * np.sqrt(low.a * low.inverse) * _ROOT_2PI)
    excess = (low.a - HALF) * np.log1p(HALF * low.inverse) - HALF
    constant = np.log(factor) + excess + (high.series - low.series)
    return Terms(constant, powers=(power_of_sum(z * z / df, -high.a),))
