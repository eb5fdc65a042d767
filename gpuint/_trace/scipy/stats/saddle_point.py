"""The gamma and beta densities, on which those of counts rest too, for shapes of any size.

The usual formulas subtract terms as large as a log a. Here those have cancelled beforehand, as in
C. Loader, "Fast and accurate computation of binomial probabilities" (2000). The formulas have no
branches, which would be jumps to the guard where a shape is the variable of integration.
"""

import functools
import math

import numpy as np

from gpuint._trace.scalars import HALF, ONE, ZERO, Exact
from gpuint._trace.scipy.stats.operands import Operand, anywhere, is_traced, special
from gpuint._trace.scipy.stats.terms import Power, Terms, power, power_of_sum

_MOST_DIRECT = 64  # up to which shapes the usual formulas lose less than 1e-13
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
_STIRLING = [Exact(b / (2 * k * (2 * k - 1))) for k, b in enumerate(_BERNOULLI, 1)]  # DLMF 5.11.1
_ROOT_2PI = Exact(math.sqrt(2 * math.pi))


class _Shape:
    """A gamma density's shape a, with its value at a centre near the mode: factor exp(-series).

    The centre is a + 8, where Stirling's series reaches 1e-16. The recurrence leads down from it.
    """

    def __init__(self, a: Operand) -> None:
        self.a, self.centre = a, a + Exact(8)
        self.inverse = t = np.reciprocal(self.centre)
        t2, w = t * t, ONE - Exact(7) * t
        self.series = t * functools.reduce(lambda total, c: total * t2 + c, _STIRLING[::-1])
        pairs = [w + Exact(j * (7 - j)) * t2 for j in (1, 2, 3)]  # (1 - j t) (1 - (7 - j) t)
        self.factor = a * t * math.prod(pairs, start=w) * np.sqrt(t) * Exact(1 / _ROOT_2PI)

    def about_centre(self, ratio: Operand) -> tuple[Operand, Power]:
        """Return the density's other terms, given z / centre. That ratio's rounding cancels."""
        return self.centre * (ONE - ratio), power(ratio, self.a - ONE)


def are_small(*shapes: Operand) -> bool:
    """Say whether the usual formula will do. It is quicker, and its logarithms can be hoisted."""
    return not any(is_traced(a) or anywhere(a > _MOST_DIRECT) for a in shapes)


def gamma(z: Operand, a: Operand) -> Terms:
    """Return z^(a - 1) e^-z / gamma(a)."""
    if are_small(a):
        return Terms(-special.gammaln(a), -z, (power(z, a - 1),), z)
    shape = _Shape(a)
    rest, factor = shape.about_centre(z * shape.inverse)
    return Terms(np.log(shape.factor) - shape.series, rest, (factor,), z)


def beta(z: Operand, a: Operand, b: Operand) -> Terms:
    """Return z^(a - 1) (1 - z)^(b - 1) / beta(a, b), which is two gamma densities over a third."""
    if are_small(a, b):
        rest = ZERO * z if anywhere((a == 1) & (b == 1)) else ZERO  # a NaN must get through
        return Terms(-special.betaln(a, b), rest, (power(z, a - 1), power_of_sum(-z, b - 1)))
    left, right, both = _Shape(a), _Shape(b), _Shape(a + b)
    factor = left.factor * (right.factor / both.factor) * both.centre
    constant = np.log(factor) + (both.series - left.series - right.series)
    rests, powers = zip(
        left.about_centre(z * (both.centre * left.inverse)),
        right.about_centre((ONE - z) * (both.centre * right.inverse)),
        strict=True,
    )
    return Terms(constant, rests[0] + rests[1], powers)


def student(z: Operand, df: Operand) -> Terms:
    """Return Student's density."""
    df = np.minimum(df, 1e100)  # as good as infinity
    low, high = _Shape(HALF * df), _Shape(HALF * df + HALF)
    factor = low.factor / (high.factor * np.sqrt(low.a * low.inverse) * _ROOT_2PI)
    excess = (low.a - HALF) * np.log1p(HALF * low.inverse) - HALF
    constant = np.log(factor) + excess + (high.series - low.series)
    return Terms(constant, powers=(power_of_sum(z * z / df, -high.a),))
