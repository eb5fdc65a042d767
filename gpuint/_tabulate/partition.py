"""Cutting a range into pieces, each of which fits g at every point where g has been sampled."""

import collections
import math

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._tabulate import features, wings
from gpuint._tabulate.fitter import FEWEST_FLOATS, NEAREST, Fit, Fitter, Span
from gpuint._tabulate.pieces import LINEAR, NODES, Axis, Piece, Samples

_MOST_WINGS = 8  # since a kernel computes each of them at every x


class Partition:
    """The linear fits and the wings that cover a range, in no order."""

    def __init__(self, fitter: Fitter) -> None:
        self._fitter = fitter
        self._tried: set[Axis] = set()  # from their origins
        self.linear: list[Fit] = []
        self.wings: list[wings.Wing] = []
        # Breadth first, so that no hopeless place takes the evaluations that others need.
        spans = collections.deque([Span(fitter.a, np.nextafter(fitter.b, np.inf), fitter.survey())])
        while spans:
            spans += self._settle(spans.popleft())

    def fits(self) -> list[Fit]:
        """Return all the fits."""
        return self.linear + [fit for wing in self.wings for fit in wing.fits]

    def _settle(self, span: Span) -> list[Span]:
        """Fit a span, or return its parts."""
        fitter, low, high = self._fitter, span.low, span.high
        last = np.nextafter(high, -np.inf)
        places = np.append(low + (high - low) * NODES[:-1], last).clip(max=last)
        nodes = fitter.sample(LINEAR, places)
        span = span._replace(known=span.known | nodes)
        usable = fitter.without_holes(span.known)
        if not np.isfinite(usable.y).all():
            return self._settle_non_finite(span, usable)
        fit, span = fitter.fit(LINEAR, span, nodes, usable)
        is_narrow = high - low <= FEWEST_FLOATS * np.spacing(max(-low, high, NEAREST))
        if kept := fitter.accept(fit._replace(is_narrow=is_narrow), span):
            self.linear.append(kept)
            return []
        if (rest := self._try_wing(span)) is not None:
            return rest
        middle = _middle(span)
        if middle and fit.worst > span.before / 200:  # a smooth g would have gained more
            edge = features.edge(fitter.g, low, last, fitter.rtol)
            if edge is not None and low < edge < high and abs(edge) > NEAREST:
                fitter.note_edge(edge)
                return span.cut(edge)
        return span.cut(middle, fit.worst)

    def _try_wing(self, span: Span) -> list[Span] | None:
        """Return what a new wing leaves of a span, or None if there is none."""
        fitter = self._fitter
        if (axis := wings.axis_for(span, fitter.a, fitter.b)) is None:
            return None
        if axis.origin in (span.low, min(span.high, fitter.b)):
            if axis in self._tried:
                return None
            self._tried.add(axis)
        elif len(self.wings) >= _MOST_WINGS:
            return None
        if (grown := wings.grow(fitter, axis, span)) is None:
            return None
        self.wings.append(grown[0])
        return grown[1]

    def _settle_non_finite(self, span: Span, samples: Samples) -> list[Span]:
        """Keep a span where g is NaN or infinite throughout, or cut it where that changes."""
        fitter, x, kinds = self._fitter, samples.x, _kind(samples.y)
        changes = np.flatnonzero(np.diff(kinds))
        if not changes.size or fitter.g.is_spent:
            value = np.nan if changes.size or kinds[0] == 1 else kinds[0] * np.inf
            errors = np.full(len(x), np.inf if changes.size else 0)
            piece = Piece(span.low, span.high, np.array([value]))
            self.linear.append(Fit(LINEAR, piece, samples, errors, errors, bool(changes.size)))
            return []
        if np.isin(x[kinds != 0], [fitter.a, fitter.b]).all():  # singular ends
            if (rest := self._try_wing(span)) is not None:
                return rest
            if len(x) > len(NODES):
                return span.cut(_middle(span))
        k = changes[len(changes) // 2]
        place = features.boundary(fitter.g, x[k], x[k + 1], lambda y: _kind(y) == kinds[k])
        return span.cut(0.0 if span.low < 0 < span.high and abs(place) < fitter.deep else place)


def _kind(y: Floats) -> Floats:
    """Return 0 for a finite value, 1 for NaN, and 2 or -2 for an infinity."""
    return np.where(np.isinf(y), np.copysign(2, y.real), np.isnan(y))


def _middle(span: Span) -> float:
    """Return where to bisect a span: at 0 if it holds that, and by ratio if it holds decades."""
    near, far = sorted([abs(span.low), abs(span.high)])
    if span.low < 0 < span.high and near > NEAREST:
        return 0.0
    if NEAREST <= near < far / 8:
        return math.copysign(math.sqrt(near) * math.sqrt(far), span.low)
    return span.low + (span.high - span.low) / 2
