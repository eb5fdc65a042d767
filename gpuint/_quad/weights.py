"""The weights of `quad`, as traced formulas in its own variable, so that the guard sees them.

A singular weight is tamed by subtraction: in a window at the singular point, f gives up its value
there, and the integral of that part, which has a closed form, is spread over the window. This is an
identity for any constant, so one that is not finite is replaced, and only the work can suffer.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gpuint._trace.scalars import HALF, INF, NAN, ONE, TWO, ZERO, Exact, Real, np, tnp
from gpuint._trace.values import Value

Sampler = Callable[[Real], Value]  # traces f at a place

_NEAR = Exact(2.0**-14)  # of its own size: nearer to a pole, the rounding of x shows in the weight
_THIN = Exact(2.0**-8)
_MINUS_INF = Exact(-INF)


class Weighted(NamedTuple):
    """An integrand that has the integral of f times a weight."""

    value: Value
    breaks: Sequence[Real] = ()  # each is NaN where it is not needed
    product: Value | None = None  # f times the weight, if the value is not that


def weighted(weight: str, f: Sampler, x: Real, a: Real, b: Real, *wvar: Real) -> Weighted:
    """Return the integrand for one of `forms.WEIGHTS`."""
    if weight in ("cos", "sin"):
        return Weighted(f(x) * getattr(np, weight)(wvar[0] * x))
    low, high = np.minimum(a, b), np.maximum(a, b)
    if weight == "cauchy":
        return _cauchy(f, x, low, high, *wvar)
    logs = weight in ("alg-loga", "alg-log"), weight in ("alg-logb", "alg-log")
    return _algebraic(f, x, *map(_End, (low, high), (ONE, Exact(-1)), wvar, logs))


def _if_finite(value: Value, is_wanted: Real) -> Value:
    return tnp.where(is_wanted & tnp.isfinite(value), value, ZERO)


def _cauchy(f: Sampler, x: Real, low: Real, high: Real, pole: Real) -> Weighted:
    """Return the integrand for the principal value of f / (x - pole)."""
    near, scale = _NEAR * abs(pole), np.maximum(abs(pole), ONE)
    is_inside = (low < pole) & (pole < high)
    gap = np.maximum(low - pole, pole - high)
    has_window = is_inside | ((gap > ZERO) & (gap < near))

    def edge(limit: Real, side: Exact) -> Real:
        """Stay half-way from a limit, where f may be singular, unless the pole is too near it."""
        room = side * (limit - pole)
        reach = np.where(room < INF, HALF * room, scale)
        return np.where(room < TWO * near, limit, pole + side * reach)

    left, right = edge(low, Exact(-1)), edge(high, ONE)
    left, right = np.minimum(left, high), np.maximum(right, low)
    width = right - left
    inset = np.minimum(gap, HALF * width)
    place = np.where(is_inside, pole, np.where(pole < low, low + inset, high - inset))
    place = np.where(has_window, place, _inner_point(low, high))
    step = np.where(place == ZERO, Exact(2.0**-100) * width, Exact(2.0**-52) * abs(place))
    height = f(place)  # this may be 0 / 0, as sin(x) / x is
    height = tnp.where(tnp.isfinite(height), height, f(place + np.where(has_window, step, ZERO)))
    height = _if_finite(height, has_window)

    # The slope has no integral. It gives the result the rounding error of f, which the difference
    # has too, but would not show.
    logarithm = np.log(abs(right - pole)) - np.log(abs(left - pole))
    spread = (logarithm + Exact(8) * ((x - left) / width - HALF)) / width
    start = np.where(has_window, np.where(left > low, left, _MINUS_INF), INF)
    is_within = (start < x) & (x < np.where(right < high, right, INF))
    sample = f(x)
    value = (sample - tnp.where(is_within, height, ZERO)) / (x - pole)
    value = value + tnp.where(is_within, height * spread, ZERO)
    has_room = -gap > Exact(2.0**-46) * abs(pole)  # for nodes between the pole and a limit
    edges = [np.where(has_window, each, NAN) for each in (left, right)]
    return Weighted(value, [*edges, np.where(has_room, pole, NAN)], sample / (x - pole))


def _inner_point(low: Real, high: Real) -> Real:
    """Return a place within a range, at which f can be traced for a value that is not used."""
    middle = HALF * low + HALF * high
    beside = np.where(low > _MINUS_INF, low + abs(low) + ONE, high - abs(high) - ONE)
    return np.where(np.isfinite(middle), middle, np.where(np.isfinite(beside), beside, ONE))


class _End(NamedTuple):
    """A limit, and the factor of an algebraic weight that is singular there."""

    place: Real
    inwards: Exact
    power: Real
    has_log: bool

    def factor(self, x: Real) -> Real:
        """Return that factor."""
        distance = x - self.place if self.inwards > 0 else self.place - x
        return distance**self.power * np.log(distance) if self.has_log else distance**self.power

    def mean(self, width: Real) -> Real:
        """Return its mean over a window at the limit."""
        gain = ONE / (ONE + self.power)
        return gain * width**self.power * (np.log(width) - gain if self.has_log else ONE)

    def window(self, span: Real) -> Real:
        """Return the window's width, or 0 where the rule's own power law will do.

        If f falls off within the window, the subtraction cancels. So it is thin, and it is left out
        for a weak singularity at 0, near which f may have features of any size.
        """
        at_zero = self.place == ZERO
        weakest = np.where(at_zero, *map(Exact, (-0.9, 0) if self.has_log else (-0.97, -0.5)))
        width = np.where(at_zero, _THIN * span, np.minimum(_THIN * abs(self.place), HALF * span))
        return np.where(self.power < weakest, width, ZERO)


def _algebraic(f: Sampler, x: Real, low: _End, high: _End) -> Weighted:
    """Return the integrand for a power of the distance from each limit, perhaps with its log."""
    span, edges = high.place - low.place, []
    value = f(x) * np.where(
        (span < INF) & (np.minimum(low.power, high.power) > Exact(-1)), ONE, NAN
    )
    own, other = low.factor(x), high.factor(x)
    product = value * own * other
    taken: Value | Exact = ZERO
    spread: Value | Exact = ZERO
    for end, far in ((low, high), (high, low)):
        edge = end.place + end.inwards * end.window(span)
        width = abs(edge - end.place)
        has_window = width > ZERO
        place = np.where(has_window, end.place, low.place + HALF * span)
        height = _if_finite(f(place) * far.factor(place), has_window)
        is_within = (
            np.where(has_window, edge, Exact(-end.inwards * INF)) * end.inwards > x * end.inwards
        )
        taken = tnp.where(is_within, height, taken)
        spread = tnp.where(is_within, height * end.mean(width), spread)
        edges.append(np.where(has_window, edge, NAN))
    own, other = np.where(is_within, other, own), np.where(is_within, own, other)
    return Weighted((value * other - taken) * own + spread, edges, product)
