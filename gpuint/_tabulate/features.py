"""Why a piece fails: noise, a jump or a kink, or the edge of a region where g is not finite."""

from collections.abc import Callable

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._tabulate.sampler import Values

Function = Callable[[Floats], Values]

_IRREGULAR = np.arange(13) + 0.4 * np.sin(np.arange(13) ** 2)  # so that no rounding keeps in step


def roughness(residual: Function, start: float, step: float) -> float:
    """Return the noise in a function, from the fourth divided differences of a cluster of points.

    Their median is blind to one kink or jump. It is 0 if float64 cannot keep the points apart.
    """
    x = start + step * _IRREGULAR
    t, differences = (x - start) / step, residual(x)
    for order in range(1, 5):
        differences = np.diff(differences) * order / (t[order:] - t[:-order])
    noise = float(np.median(abs(differences))) / 6
    return noise if np.isfinite(noise) else 0.0


def boundary(g: Function, left: float, right: float, is_left: Callable[[Values], object]) -> float:
    """Bisect to neighbouring floats whose values differ in some property. Return the right one."""
    while True:
        # Halving the count of floats between them takes 64 steps at most, whatever their size.
        ranks = [int(np.sign(x)) * int(np.float64(abs(x)).view(np.int64)) for x in (left, right)]
        if ranks[1] - ranks[0] < 2:
            return right
        rank = sum(ranks) // 2
        middle = float(np.sign(rank) * np.int64(abs(rank)).view(np.float64))
        left, right = (middle, right) if is_left(g(np.array([middle]))[0]) else (left, middle)


def edge(g: Function, low: float, high: float, rtol: float) -> float | None:
    """Return the place of a jump, a kink or a cusp from `low` to `high`, if one shows.

    Of nine even points, the five with the largest fourth difference are kept and bisected. That
    difference falls 16-fold at each step where g is smooth, and at most 8-fold across such a place.
    """
    x = np.linspace(low, high, 9)
    y, heights = g(x), []
    while np.isfinite(y).all():
        differences = abs(np.diff(y, 4))
        first = int(differences.argmax())
        heights.append(differences[first])
        x, y = x[first : first + 5], y[first : first + 5]
        if len(heights) > 3 and heights[-1] < heights[-4] / 1500:
            return None
        if len(heights) > 12 and (x[0] == low or x[-1] == high):
            return _jump_at_end(g, x, y, x[0] == low)
        middles = x[:-1] / 2 + x[1:] / 2
        if (middles <= x[:-1]).any() or (middles >= x[1:]).any() or len(heights) > 70:
            k = int(abs(np.diff(y)).argmax())
            return _jump(g, x[k : k + 2], y[k : k + 2])
        if heights[-1] < max(rtol / 50, 2e-15) * abs(y).max():
            return float(x[2]) if len(heights) > 3 else None
        x, y = np.insert(x, [1, 2, 3, 4], middles), np.insert(y + 0j, [1, 2, 3, 4], g(middles))
    return None


def _jump(g: Function, x: Floats, y: Values) -> float:
    """Return where g passes from one value to another."""
    return boundary(g, x[0], x[1], lambda value: abs(value - y[0]) < abs(value - y[1]))


def _jump_at_end(g: Function, x: Floats, y: Values, is_low: bool) -> float | None:
    """Return the place that parts an end from its neighbouring float, if g jumps between them."""
    end, inner = (0, 1) if is_low else (-1, -2)
    neighbour = np.nextafter(x[end], x[inner])
    jumps = abs(g(np.array([neighbour]))[0] - y[end]) > 0.9 * abs(y[inner] - y[end])
    return float(max(neighbour, x[end])) if jumps else None
