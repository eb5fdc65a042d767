"""A mask that no rule of rings resolves: one with edges or kinks, or a measured one.

Only the mask is rough. What it multiplies is a polynomial on each segment of an interpolating rule,
and holds few orders in phi. So the mask's Fourier terms are tabulated once, on panels as fine as
they need, and then projected onto each segment's polynomials (product integration). The volume
itself takes few more rings than a smooth pupil's.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np

from gpuint import _core
from gpuint._base.aliases import Complexes, Floats
from gpuint.psf._masks import SEGMENT_NODES, VALUES_AT_ONCE, evaluate_at, to_legendre
from gpuint.psf._measured import Measured

Panel = tuple[float, float]  # its ends in rho
Table = dict[Panel, Complexes]  # Chebyshev series, with a column for each order

ACCURACY = 1e-4  # of a volume's peak
_TARGET = 3e-6  # for the error of the field
_NEGLIGIBLE = 1e-9  # of the largest order
_FIRST_PANELS, _MOST_PANELS = 64, 768
_LEAST_ANGLES, _MOST_ANGLES = 2048, 32768
_BERNOULLI = np.array([[1 / 2], [1 / 6], [0], [-1 / 30]])

# A panel's Chebyshev points. They include its ends, so no jump can hide beyond the last, but stay
# just within them, where a known jump lies.
_POINTS = -np.cos(np.pi / 8 * np.arange(9)) * (1 - 1e-7)


def _to_chebyshev() -> Floats:
    return np.linalg.inv(np.polynomial.chebyshev.chebvander(_POINTS, len(_POINTS) - 1))


class RoughMask:
    """A function's Fourier terms in phi, as Chebyshev series on panels in rho.

    `jumps` are radii at which it is known to jump. `error` estimates that of a volume, over its
    peak.
    """

    def __init__(self, function: Callable[..., object], jumps: Floats) -> None:
        self._function, self._jumps = function, jumps
        self._top, self._largest, self.error = -1, 0.0, 0.0

    def changed(self, change: Callable[..., Callable[..., object]]) -> "RoughMask":
        """Return the mask of another function with the same jumps, given what makes that."""
        return RoughMask(change(self._function), self._jumps)

    def harmonics(self, heights: Floats, top: int) -> Complexes:
        """Return terms from -M to M, with M up to `top`, that stand for its own on some rings."""
        if top > self._top:
            self._tabulate(top + 16)  # a search asks for much the same many times
        spare = max(self._series.shape[-1] // 2 - top, 0)
        series = self._series[..., spare : -spare or None]
        segments = heights.reshape(-1, SEGMENT_NODES)
        return np.concatenate([_project(self._ends, series, each) for each in segments])

    def _tabulate(self, top: int) -> None:
        """Sample an array at its own pitch, and a function as finely as it turns out to need."""
        if isinstance(self._function, Measured):
            side = self._function.side
            first = _between(np.linspace(0, 1, max(_FIRST_PANELS, side // 3) + 1))
            table = self._sample(first, top, lambda rho: 4 * math.pi * side * rho + 2 * top)
        else:
            first = _between(np.union1d(np.linspace(0, 1, _FIRST_PANELS + 1), self._jumps))
            table = self._sample(first, top, lambda _: 8 * top)
            # If little of the pupil is lit, it is that part's own radius which must be resolved.
            angles = max(8 * top, min(200 * math.sqrt(self._largest / _scale(table)), _MOST_ANGLES))
            if angles > max(8 * top, _LEAST_ANGLES):
                table = self._sample(first, top, lambda _: angles)
            self._refine(table, lambda panels: self._sample(panels, top, lambda _: angles))
        sizes = sum(_area(panel) * abs(series).max(0) for panel, series in table.items())
        used = max(abs(np.flatnonzero(sizes > _NEGLIGIBLE * _scale(table)) - top), default=0)
        panels = sorted(table)
        self._top, self._ends = top, np.array([0, *(high for _, high in panels)])
        self._series = np.array([table[panel][:, top - used : top + used + 1] for panel in panels])

    def _refine(self, table: Table, sample: Callable[[list[Panel]], Table]) -> None:
        """Halve the panels whose series end worst, and set the error that is left."""
        while True:
            scale = _scale(table)
            tails = {p: _area(p) * abs(series[-2:]).max() / scale for p, series in table.items()}
            error = math.hypot(*tails.values())
            if error <= _TARGET or len(table) >= _MOST_PANELS:
                break
            least = max(_TARGET / math.sqrt(len(tails)), max(tails.values()) / 16)
            worst = sorted(tails, key=tails.__getitem__, reverse=True)[: _MOST_PANELS - len(table)]
            halves = []
            for low, high in (panel for panel in worst if tails[panel] >= least):
                del table[low, high]
                halves += _between(np.linspace(low, high, 3))
            table |= sample(halves)
        # The panels' errors are independent, unless the samples miss whole features.
        self.error = 4 * (error if 4 * error <= ACCURACY else sum(tails.values()))

    def _sample(self, panels: list[Panel], top: int, angles: Callable[[float], float]) -> Table:
        """Return series of the orders from -top to top, from at least `angles(rho)` on a ring."""
        orders, series = np.arange(-top, top + 1), []
        step = max(int(VALUES_AT_ONCE / len(_POINTS) / max(angles(1), _LEAST_ANGLES)), 1)
        for first in range(0, len(panels), step):
            low, high = np.transpose(panels[first : first + step])[..., None]
            radii = ((low + high + (high - low) * _POINTS) / 2).reshape(-1, 1)
            count = _LEAST_ANGLES * math.ceil(angles(high.max()) / _LEAST_ANGLES)
            # Each ring starts at its own angle, so that aliasing shows as noise along rho.
            start = np.sin(1e5 * radii + 1) * 1e4 % 1 * (2 * np.pi / count)
            phi = start + np.arange(count) * (2 * np.pi / count)
            values = np.array(evaluate_at(self._function, radii, phi), complex)
            if not isinstance(self._function, Measured):
                self._largest = max(self._largest, float(abs(values).max()))
                _correct_for_jumps(self._function, radii, phi, values)
            terms = np.fft.fft(values, norm="forward")[:, orders] * np.exp(-1j * start * orders)
            series += list(_to_chebyshev() @ terms.reshape(len(low), len(_POINTS), -1))
        return dict(zip(panels, series, strict=True))


def _between(ends: Floats) -> list[Panel]:
    return list(itertools.pairwise(ends.tolist()))


def _area(panel: Panel) -> float:
    """Return its share of the pupil."""
    return panel[1] ** 2 - panel[0] ** 2


def _scale(table: Table) -> float:
    """Return the mean size of the largest order, which is about that of the field at a focus."""
    return float(np.max(sum(_area(p) * abs(series[0]) for p, series in table.items()))) or 1.0


def _correct_for_jumps(
    function: Callable[..., object], radii: Floats, phi: Floats, values: Complexes
) -> None:
    """Change the samples about each jump, so that their Fourier sums are right to fifth order.

    A jump is found by bisection. That makes a mere slope vanish, and with it its correction.
    """
    count = values.shape[1]
    steps = abs(np.roll(values, -1, 1) - values)
    calmer = np.minimum(np.roll(steps, 1, 1), np.roll(steps, -1, 1))
    rings, cells = np.nonzero(steps > 2 * calmer + 1e-5 * abs(values).max())
    if not len(rings):
        return
    below, above = values[rings, cells], values[rings, (cells + 1) % count]
    place = np.full(len(rings), 0.5)  # from the sample before the jump to the next
    for level in range(18 if len(rings) < values.size / 100 else 8):  # many errors cancel
        angle = (phi[rings, cells] + place * (2 * np.pi / count)) % (2 * np.pi)
        between = evaluate_at(function, radii[rings], angle[:, None])[:, 0]
        is_low = abs(between - below) > abs(above - between)
        below, above = np.where(is_low, below, between), np.where(is_low, between, above)
        place += np.where(is_low, -0.25, 0.25) / 2**level
    # By Euler and Maclaurin, what the sum from 1 on of each power lacks of its integral from there.
    powers, offsets = np.arange(1, 5)[:, None], np.arange(-1, 3)
    lacks = (_BERNOULLI - place**powers) / powers
    for offset, shares in zip(
        offsets, np.linalg.solve(offsets ** (powers - 1), lacks), strict=True
    ):
        values[rings, (cells + offset) % count] += (above - below) * shares


def _project(ends: Floats, series: Complexes, heights: Floats) -> Complexes:
    """Return the polynomials that are nearest to the table on a segment, at that segment's nodes.

    A segment has a variable u of its own, from 0 to 1, in which its heights are smooth.
    """

    def lagrange(u: Floats) -> Floats:
        return np.polynomial.legendre.legvander(2 * u - 1, SEGMENT_NODES - 1) @ to_legendre()

    grid = np.linspace(0, 1, 257)
    along = np.maximum.accumulate(lagrange(grid) @ heights)
    knots = guess = np.interp(ends[(along[0] < ends) & (ends < along[-1])], along, grid)
    for _ in range(3):
        knots = knots + guess - np.interp(lagrange(knots) @ heights, along, grid)
    nodes, weights = _core.gauss_legendre(SEGMENT_NODES)
    knots = np.union1d(np.clip(knots, 0, 1), [0, *nodes, 1])

    fine, shares = _core.gauss_legendre(8)
    widths = np.diff(knots)[:, None]
    basis = lagrange(knots[:-1, None] + widths * fine)
    rho = basis @ heights
    panel = np.clip(np.searchsorted(ends, rho.mean(1)) - 1, 0, len(series) - 1)
    low, high = ends[panel, None], ends[panel + 1, None]
    within = np.clip((2 * rho - low - high) / (high - low), -1, 1)
    chebyshev = np.polynomial.chebyshev.chebvander(within, len(_POINTS) - 1)
    moments = np.einsum("pj,pji,pjk->ipk", widths * shares, basis / weights, chebyshev)
    own = series[panel].reshape(-1, series.shape[-1])
    return np.asarray(moments.reshape(SEGMENT_NODES, -1) @ own.view(float)).view(complex)


def convolve(a: Complexes, b: Complexes, top: int) -> Complexes:
    """Return the Fourier terms of a product on each ring, up to the order `top`."""
    length = a.shape[1] + b.shape[1] - 1
    count, spare = 1 << length.bit_length(), max(length // 2 - top, 0)
    return np.fft.ifft(np.fft.fft(a, count) * np.fft.fft(b, count))[:, spare : length - spare]
