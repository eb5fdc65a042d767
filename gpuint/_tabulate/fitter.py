"""Fitting one span, and judging whether a split would do better."""

import math
from typing import NamedTuple

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._tabulate import features
from gpuint._tabulate.pieces import (
    CHECKS,
    EPSILON,
    LINEAR,
    NODES,
    Axis,
    Piece,
    Samples,
    fit_logarithm,
    fit_values,
    nearby_size,
)
from gpuint._tabulate.sampler import Sampler, Values

NEAREST = 1e-300  # to 0, that is sampled
FEWEST_FLOATS = 256  # in a piece that is split for its error
UNDERFLOW = 1e-280  # an error below this may come from a factor of g that is subnormal

_SLIGHT, _MOST_SLIGHT_JUMPS = 1e-6, 12  # more than so many, so small, are a solver's noise
_DETAIL = 1e-4  # of the range or of |x|; within a narrower piece, all is nearby
_FAINT = 1e-8  # of g's peak. Below it pieces may follow log |g|, where the guard's doubt is small


class Span(NamedTuple):
    """Where a piece is wanted, with the samples there and the error of the piece that held it."""

    low: float
    high: float
    known: Samples
    before: float = math.inf

    def cut(self, u: float, error: float = math.inf) -> list["Span"]:
        """Return the parts on either side of u."""
        ends = (self.low, u), (u, self.high)
        return [Span(*each, self.known.between(*each), error) for each in ends if each[0] < each[1]]


class Fit(NamedTuple):
    """A piece, and how it has done at its samples."""

    axis: Axis
    piece: Piece
    samples: Samples
    errors: Floats
    shares: Floats  # of the size of g nearby
    is_unfinished: bool = False  # whether the evaluations ran out
    is_narrow: bool = False  # whether it holds too few floats to be split, or ends a wing

    @property
    def worst(self) -> float:
        """The largest relative error."""
        return float(self.shares.max(initial=0))

    def is_rounding(self, rtol: float, floor: float) -> bool:
        """Say whether it misses only by `floor`, or by what a few ulp in x do to g."""
        x, _, y = self.samples
        changes = abs(np.diff(y)) * (np.minimum(abs(x[1:]), abs(x[:-1])) / abs(np.diff(x)))
        changes = np.pad(changes, 1, "edge") if changes.size else np.zeros(2)
        changes = np.minimum(changes[1:], changes[:-1])
        if self.axis == LINEAR and np.ptp(x) < abs(x).min():  # a fit spreads its nodes' errors
            changes = np.maximum(changes, np.median(changes))
        return bool(((self.errors <= 16 * EPSILON * changes + floor) | (self.shares <= rtol)).all())


class Fitter:
    """Samples g within [a, b], and fits pieces to it."""

    def __init__(self, g: Sampler, a: float, b: float, rtol: float) -> None:
        self.g, self.a, self.b, self.rtol = g, a, b, rtol
        self.aim = rtol / 2  # at the samples, to leave room for the error between them
        self.deep = 1e-15 * min(1, max(-a, b)) * (a <= 0 <= b)  # |x| at which g may well overflow
        self._faint, self._unit = 0.0, 1.0
        self._slight_jumps: list[float] = []

    def sample(self, axis: Axis, u: Floats) -> Samples:
        """Return g at the floats that are nearest to some u."""
        x = np.unique(np.clip(axis.x(u), self.a, self.b))
        return Samples(x, x, self.g(x)).along(axis)

    def survey(self) -> Samples:
        """Sample the whole range, for features that one piece's points would miss."""
        count = 2048 if self.g.takes_arrays else 256
        samples = self._evenly_and_by_decades(count)
        is_flat = (samples.y == samples.y[0]).all()  # most likely, a peak has been missed
        return self._evenly_and_by_decades(32 * count) if is_flat else samples

    def _evenly_and_by_decades(self, count: int) -> Samples:
        a, b, steps = self.a, self.b, np.arange(count)
        t = (steps + 0.25 + steps**2 * 0.618034 % 0.5) / count  # irregular, against aliasing
        points = [np.array([a, b, 0.0]).clip(a, b)]
        for side, near, far in ((1, max(a, 0), b), (-1, max(-b, 0), -a)):
            if far > max(8 * near, NEAREST):
                start = math.log(near or max(1e-8 * min(far, 1), NEAREST))
                logs = start + (math.log(far) - start) * t[:: 2 if near else 4]
                deeper = start - 2 * 1.4 ** np.arange(0 if near else 14)
                points.append(side * np.exp(np.append(logs, deeper)).clip(NEAREST))
        even = self.sample(LINEAR, a + (b - a) * t)
        self._faint = _FAINT * float(abs(even.y[np.isfinite(even.y)]).max(initial=0))
        self._unit = 2.0 ** min(max(math.frexp(self._faint)[1], -900), 0)
        return even | self.sample(LINEAR, np.concatenate(points))

    def without_holes(self, samples: Samples) -> Samples:
        """Drop the NaN of 0/0, as in sin(x)/x, and any overflow next to 0. Fits bridge them."""
        x, is_finite = samples.x, np.isfinite(samples.y)
        if is_finite.all() or not is_finite.any():
            return samples
        is_kept = is_finite | (abs(x) >= self.deep)
        holes = np.flatnonzero(is_kept & np.isnan(samples.y))
        for k in holes if len(holes) <= 8 else ():
            around = np.clip(x[k] + 1e-9 * np.ptp(x) * np.array([-1, 1]), x.min(), x.max())
            around = around[around != x[k]]
            is_kept[k] = not around.size or np.isnan(self.g(around)).any()
        return samples.take(is_kept)

    def fit(self, axis: Axis, span: Span, nodes: Samples, usable: Samples) -> tuple[Fit, Span]:
        """Return the better of the fits to g and to its logarithm, and the span with new checks."""
        low, high = span.low, span.high
        nodes = nodes.take(np.isfinite(nodes.y))
        nodes = nodes if nodes.x.size else usable.take([0])
        size, pieces = abs(nodes.y), [fit_values(low, high, nodes, self.rtol)]
        if axis != LINEAR or 1e3 * size.min() < size.max() < self._faint:
            unit = self._unit if axis == LINEAR else 1.0
            pieces[:0] = filter(None, [fit_logarithm(low, high, nodes, unit)])
        fit = self.best(axis, pieces, usable)
        if fit.worst < max(self.aim, 1e-3) or len(usable.x) < 2 * len(NODES):
            checks = self.sample(axis, low + (high - low) * CHECKS).between(low, high)
            span = span._replace(known=span.known | checks)
            fit = self.best(axis, pieces, self.without_holes(usable | checks))
        return fit, span

    def best(self, axis: Axis, pieces: list[Piece], samples: Samples) -> Fit:
        """Return the first piece that meets the aim, or else the first that is about the best."""
        fits = []
        for piece in pieces:
            errors, size = abs(piece(samples.u) - samples.y), nearby_size(piece, axis, samples)
            detail = _DETAIL * min(abs(piece.low), abs(piece.high), self.b - self.a)
            is_detail = axis == LINEAR and piece.exponent is None and piece.width < detail
            shares = errors / (size.max() if is_detail else size)
            fits.append(Fit(axis, piece, samples, errors, np.where(shares >= 0, shares, np.inf)))
        enough = 8 * least if (least := min(fit.worst for fit in fits)) > self.aim else self.aim
        return next(fit for fit in fits if fit.worst <= enough)

    def accept(self, fit: Fit, span: Span) -> Fit | None:
        """Return a fit as it is to be kept, if it is good or no split would improve it."""
        if fit.worst > self.aim and fit.axis == LINEAR and span.low <= 0 <= span.high:
            fit = self._without_cancellation(fit)
        if fit.worst <= self.aim or fit.is_narrow:
            return fit
        if span.before / 8 < fit.worst < math.inf and self._is_noise(fit):
            return fit
        return fit._replace(is_unfinished=True) if self.g.is_spent else None

    def note_edge(self, x: float) -> None:
        """Remember a slight jump, as where an adaptive solver within g takes another step."""
        y = self.g(np.clip(x + abs(np.spacing(x)) * np.arange(-2, 2), self.a, self.b))
        before, across, after = abs(np.diff(y))
        if self.aim / 2 < (share := (across - before - after) / abs(y[2])) < _SLIGHT:
            self._slight_jumps.append(share)

    def _without_cancellation(self, fit: Fit) -> Fit:
        """Ignore the samples next to 0 if they alone fail, by g's own noise, as in 1 - cos x."""
        x, failing = fit.samples.x, np.flatnonzero(fit.shares > self.aim)
        k = failing[abs(x[failing]).argmax()]
        is_slight = 0 < abs(x[k]) < np.ptp(x) / 20 and fit.shares[k] < 1e3 * self.rtol
        if is_slight and features.roughness(self.g, x[k], x[k] / 1e5) > fit.errors[k] / 30:
            return self.best(LINEAR, [fit.piece], fit.samples.take(abs(x) > abs(x[k])))
        return fit

    def _is_noise(self, fit: Fit) -> bool:
        """Say whether a fit's error is g's own, both at its worst and in the middle."""
        x, piece = fit.samples.x, fit.piece
        if fit.is_rounding(self.aim, UNDERFLOW if np.ptp(x) < abs(x).min() / 100 else 0):
            return True
        jumps = self._slight_jumps
        if len(jumps) > _MOST_SLIGHT_JUMPS and fit.worst < 8 * max(jumps):
            return True
        if fit.worst > 100 * self.aim > 100 * np.median(fit.shares):  # a narrow feature
            return False
        middle = min(
            int(np.searchsorted(fit.samples.u, piece.low + 0.55 * piece.width)), len(x) - 1
        )
        places = int(fit.shares.argmax()), middle
        return len(x) > 2 and all(
            fit.shares[k] <= self.aim or self._is_noisy(fit, k) for k in places
        )

    def _is_noisy(self, fit: Fit, k: int) -> bool:
        """Say whether the noise next to a sample explains the error there."""

        def residual(x: Floats) -> Values:
            y = self.g(x.clip(self.a, self.b))
            # A split would lessen a polynomial's own rounding, but not that of exp and log.
            is_plain = fit.axis == LINEAR and fit.piece.exponent is None
            return y if is_plain else y - fit.piece(fit.axis.u(x))

        x = fit.samples.x
        gap = x[k + 1 if k < len(x) // 2 else k - 1] - x[k]
        start = x[k] + math.copysign(min(abs(gap) / 3, abs(x[k]) / 9 or math.inf), gap)
        width = np.ptp(x) if fit.axis.origin is None else abs(start - fit.axis.origin)
        step = math.copysign(5e-5 * min(width, abs(start)), gap)
        return bool(features.roughness(residual, start, step) > fit.errors[k] / 20)
