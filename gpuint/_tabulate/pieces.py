"""One piece of a table: a polynomial through Chebyshev points, and its errors at other points."""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from gpuint._base.aliases import Floats
from gpuint._tabulate.sampler import Values

TERMS = 17  # more would lose digits in the power basis, in which tables are stored
EPSILON, TINY = 2.0**-52, 2.0**-1022

# On [0, 1]. A fit goes through the even points, and is checked at the odd ones.
_POINTS = np.sin(np.linspace(0, np.pi / 2, 2 * TERMS - 1)) ** 2
NODES, CHECKS = _POINTS[::2], _POINTS[1::2]


def _power_basis() -> Floats:
    """Return T_k(2t - 1) in powers of t, as columns."""
    matrix = np.eye(TERMS)
    matrix[:2, 1] = -1, 2
    for k in range(2, TERMS):
        matrix[:, k] = 4 * np.roll(matrix[:, k - 1], 1) - 2 * matrix[:, k - 1] - matrix[:, k - 2]
    return matrix


_TO_POWERS = _power_basis()


class Axis(NamedTuple):
    """The variable u of some pieces: x itself, or the logarithm of its distance from an origin."""

    origin: float | None = None
    side: float = 1.0  # of the origin

    def u(self, x: Floats) -> Floats:
        """Return u at some x."""
        return x if self.origin is None else np.log(self.side * (x - self.origin))

    def x(self, u: Floats) -> Floats:
        """Return x at some u."""
        return u if self.origin is None else self.origin + self.side * np.exp(u)


LINEAR = Axis()


class Samples(NamedTuple):
    """Values of g, in ascending order of u."""

    x: Floats
    u: Floats
    y: Values

    def __or__(self, other: "Samples") -> "Samples":
        both = Samples(*map(np.concatenate, zip(self, other, strict=True)))
        return both.take(np.unique(both.u, return_index=True)[1])

    def take(self, key: Any) -> "Samples":
        """Return those that an index picks."""
        return Samples(*(column[key] for column in self))

    def between(self, low: float, high: float) -> "Samples":
        """Return those with low <= u < high."""
        return self.take(slice(*np.searchsorted(self.u, [low, high])))

    def along(self, axis: Axis) -> "Samples":
        """Return the same samples for another axis."""
        u = axis.u(self.x)
        return self._replace(u=u).take(np.argsort(u))


class Piece(NamedTuple):
    """factor(t) exp(exponent(t)), where t goes from 0 to 1 as u goes from `low` to `high`."""

    low: float
    high: float
    factor: Values  # coefficients, lowest power first
    exponent: Floats | None = None

    @property
    def width(self) -> float:
        """The range of u."""
        return self.high - self.low

    def __call__(self, u: Floats) -> Values:
        """Return the values at some u."""
        t = (u - self.low) / self.width
        y = _horner(self.factor, t)
        return y if self.exponent is None else y * np.exp(_horner(self.exponent, t))


def _horner(coefficients: Values, t: Floats) -> Values:
    y = np.full(t.shape, coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        y *= t
        y += coefficient
    return y


def _interpolate(t: Floats, y: Values, negligible: float) -> Values:
    """Return a polynomial's coefficients, without the last terms of its series if negligible.

    The points are taken as they were rounded, which matters in a piece that is far from 0.
    """
    unit = np.ldexp(1.0, np.frexp(abs(y).max())[1] - 1) if abs(y).max() > TINY else TINY
    matrix = chebyshev.chebvander(2 * t - 1, len(t) - 1)
    series = np.linalg.solve(matrix, y / unit - y[0] / unit)
    count = max(np.count_nonzero(np.cumsum(abs(series[::-1])) > negligible / unit), 1)
    powers = _TO_POWERS[:count, :count] @ series[:count]
    powers[0] = y[0] / unit + (powers[0] if t[0] else 0)
    return powers * unit


def fit_values(low: float, high: float, nodes: Samples, rtol: float) -> Piece:
    """Return the polynomial through some finite samples."""
    negligible = min(1e-3 * rtol, 2 * EPSILON) * abs(nodes.y).max()
    return Piece(low, high, _interpolate((nodes.u - low) / (high - low), nodes.y, negligible))


def fit_logarithm(low: float, high: float, nodes: Samples, unit: float) -> Piece | None:
    """Return polynomials through log |g / unit| and g's phase, unless g vanishes or crosses 0."""
    size, t = abs(nodes.y), (nodes.u - low) / (high - low)
    phase, exponent = nodes.y / size, np.log(size / unit)
    if size.min() < TINY or (np.isrealobj(phase) and np.ptp(phase)):
        return None
    factor = unit * _interpolate(t, phase, 2 * EPSILON)
    return Piece(low, high, factor, _interpolate(t, exponent, EPSILON * abs(exponent).max()))


def nearby_size(piece: Piece, axis: Axis, samples: Samples) -> Floats:
    """Return the size of g near each sample, against which its error is measured.

    Near is within an eighth of the piece, so that a zero of g needs no more digits than there are.
    It is within half the distance to x = 0 too, so that every decade counts by itself.
    """
    size: Floats = np.maximum(abs(samples.y), TINY)
    if piece.exponent is not None:
        return size
    reach = np.minimum(piece.width / 8, abs(samples.u) / 2 if axis.origin is None else 0.5)
    around = np.clip([samples.u - reach, samples.u + reach], piece.low, piece.high)
    return np.clip(abs(piece(around)).max(0), size, size.max(), out=size)
