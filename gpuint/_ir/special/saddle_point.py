"""The gamma and beta densities for shapes of any size, on tracers, nodes or NumPy's numbers.

The usual formulas subtract terms as large as a log a. Here those have cancelled beforehand, as in
C. Loader, "Fast and accurate computation of binomial probabilities" (2000). The formulas have no
branches, which would be jumps to the guard where a shape is the variable of integration.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
_STIRLING = [b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI, 1)]  # DLMF 5.11.1


class Arithmetic(NamedTuple):
    """What the formulas need of their operands, besides the four operators."""

    literal: Callable[[float], Any]
    sqrt: Callable[[Any], Any]


class Density(NamedTuple):
    """It is factor exp(rest - series), times each ratio to the power of its shape less 1."""

    factor: Any  # which, like the series, needs only the shapes
    series: Any
    rest: Any  # in which the rounding of the ratios cancels
    ratios: tuple[Any, ...]


class Shape:
    """A gamma density's shape a, with its value at a centre near the mode: factor exp(-series).

    The centre is a + 8, where Stirling's series reaches 1e-16. The recurrence leads down from it.
    """

    def __init__(self, a: Any, arithmetic: Arithmetic) -> None:
        literal, sqrt = arithmetic
        self.a, self.centre = a, a + literal(8)
        self.inverse = t = literal(1) / self.centre
        t2, w = t * t, literal(1) - literal(7) * t
        coefficients = map(literal, _STIRLING[::-1])
        self.series = t * functools.reduce(lambda total, c: total * t2 + c, coefficients)
        pairs = [w + literal(j * (7 - j)) * t2 for j in (1, 2, 3)]  # (1 - j t) (1 - (7 - j) t)
        self.factor = a * t * math.prod(pairs, start=w) * sqrt(t) * literal(math.tau**-0.5)


def gamma(z: Any, a: Any, arithmetic: Arithmetic) -> Density:
    """Return z^(a - 1) e^-z / gamma(a)."""
    shape = Shape(a, arithmetic)
    ratio = z * shape.inverse
    rest = shape.centre * (arithmetic.literal(1) - ratio)
    return Density(shape.factor, shape.series, rest, (ratio,))


def beta(z: Any, a: Any, b: Any, arithmetic: Arithmetic) -> Density:
    """Return z^(a - 1) (1 - z)^(b - 1) / beta(a, b), which is two gamma densities over a third."""
    one = arithmetic.literal(1)
    left, right, both = (Shape(each, arithmetic) for each in (a, b, a + b))
    u, v = z * (both.centre * left.inverse), (one - z) * (both.centre * right.inverse)
    return Density(
        left.factor * (right.factor / both.factor) * both.centre,
        left.series + right.series - both.series,
        left.centre * (one - u) + right.centre * (one - v),
        (u, v),
    )
