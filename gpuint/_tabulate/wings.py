"""Wings: pieces in the logarithm of the distance from 0 or from an end of the range.

In that variable, powers and logarithms are smooth however many decades they span.
"""

import math
from typing import NamedTuple

import numpy as np

from gpuint._tabulate.fitter import FEWEST_FLOATS, NEAREST, UNDERFLOW, Fit, Fitter, Span
from gpuint._tabulate.pieces import (
    EPSILON,
    LINEAR,
    NODES,
    Axis,
    Piece,
    Samples,
    fit_logarithm,
    fit_values,
)

_SHARE = 2.0**-8  # of the range, the most that a wing covers if it starts at its origin
_DEPTH = 1e-100  # the least |x| to fit. Nearer to 0, even x**3 within g would underflow
_DECADES = 1e6  # the ratio of ends from which any other span gets one


class Wing(NamedTuple):
    """Consecutive fits on one axis, which cover the x from `start` on."""

    start: float
    fits: list[Fit]  # from the origin outwards
    at_origin: complex


def axis_for(span: Span, a: float, b: float) -> Axis | None:
    """Return the axis on which a span may do better, if there is one."""
    low, high = span.low, min(span.high, b)
    near, far = sorted([abs(low), abs(high)])
    if low < 0 < high or far < 1e10 * NEAREST:
        return None
    if far > _DECADES * near:
        return Axis(0.0, math.copysign(1, low + high)) if near or far <= _SHARE * (b - a) else None
    if 2**20 * EPSILON * far < high - low <= _SHARE * min(b - a, near):
        return Axis(a, 1.0) if low == a else Axis(b, -1.0) if high == b else None
    return None


def grow(fitter: Fitter, axis: Axis, span: Span) -> tuple[Wing, list[Span]] | None:
    """Fit a wing from the inside outwards, while that pays. Return it and the span's remainder."""
    assert axis.origin is not None
    low, high = np.sort(axis.u(np.array([span.low, min(span.high, fitter.b)])))
    if reaches_origin := low == -math.inf:
        low = _innermost(fitter, axis, high)
    fits, pending = [], [Span(low, high, span.known.along(axis).between(low, high))]
    while pending:
        part = pending.pop()
        nodes = fitter.sample(axis, part.low + (part.high - part.low) * NODES)
        part, error = part._replace(known=part.known | nodes), math.inf
        if np.isfinite(part.known.y).all() and not _is_steep(nodes, fitter.aim):
            fit, part = fitter.fit(axis, part, nodes, part.known)
            if kept := fitter.accept(fit, part):
                fits.append(kept)
                continue
            error = fit.worst
        if part.high - part.low < 1:  # linear pieces do as well, and round less
            pending.append(part)
            break
        pending += part.cut((part.low + part.high) / 2, error)[::-1]
    if not fits or fits[-1].piece.high - low < 4:
        return None
    at_origin: complex = 0.0
    if reaches_origin:
        fits.insert(0, _law(fitter, axis, fits[0].piece))
        at_origin = _at_origin(fitter, axis, fits[0].piece)
    if not pending:
        return Wing(span.low, fits, at_origin), []
    known, end = span.known, float(axis.x(np.array(fits[-1].piece.high)))
    for part in pending:
        known |= part.known.along(LINEAR)
    left, right = span._replace(known=known).cut(end)
    own, rest = (left, right) if axis.side > 0 else (right, left)
    return Wing(own.low, fits, at_origin), [rest]


def _is_steep(nodes: Samples, aim: float) -> bool:
    """Say whether rounding u would show in g. Samples hide that, since each x comes from a u."""
    slopes = abs(np.diff(np.log(abs(nodes.y)))) / np.diff(nodes.u)
    slope = np.median(slopes[-3:] if slopes[-1] > slopes[0] else slopes[:3])
    return bool(max(20, aim / np.spacing(abs(nodes.u).max())) < slope < math.inf)


def _innermost(fitter: Fitter, axis: Axis, high: float) -> float:
    """Return the least u to fit, where x has digits left and g is well within float64's range."""
    assert axis.origin is not None
    depth = max(_DEPTH * min(math.exp(high), 1), NEAREST)
    low = math.log(max(FEWEST_FLOATS * np.spacing(abs(axis.origin)), depth))
    u = np.linspace(low, high, 65)
    x = axis.x(u).clip(fitter.a, fitter.b)
    size = abs(fitter.g(x))
    is_hole = ~np.isfinite(size) & (abs(x) < fitter.deep)
    is_faint = size < max(UNDERFLOW, 1e-200 * size[-1])
    bad = np.flatnonzero(is_hole | is_faint | (size > 1 / UNDERFLOW))
    if not bad.size or bad[-1] > 60:
        return low
    is_sudden = not is_hole[bad[-1]] and 1e-100 < size[bad[-1] + 1] / size[-1] < 1e100
    return low if is_sudden else float(u[bad[-1] + 1])


def _law(fitter: Fitter, axis: Axis, first: Piece) -> Fit:
    """Return what carries a wing on to its origin: a power of the distance, or a line in u."""
    low, high = first.low - 1, first.low
    reach = 1 if axis.origin else 8  # longer rounds less, but sees more of a smooth factor
    nodes = fitter.sample(axis, np.array([high, high + min(first.width, reach)]))
    deepest = math.log(max(np.spacing(abs(axis.origin or 0)), NEAREST))
    nearer = fitter.sample(axis, high + (deepest - high) * NODES)
    lines = [fit_logarithm(low, high, nodes, 1.0), fit_values(low, high, nodes, fitter.rtol)]
    checks = nearer.take(np.isfinite(nearer.y)) | nodes
    line = fitter.best(axis, [*filter(None, lines)], checks.between(high - 20, math.inf)).piece
    return fitter.best(axis, [line], checks)._replace(is_narrow=True)


def _at_origin(fitter: Fitter, axis: Axis, law: Piece) -> complex:
    """Return g at a wing's origin, or the wing's limit if g has no value there."""
    value = fitter.g(np.array([axis.origin]))[0]
    if np.isnan(value):
        inner, outer = law(law.high - np.array([20.0, 0.0]))
        is_level = abs(inner - outer) <= 1e-9 * abs(outer)
        value = outer if is_level else 0.0 if abs(inner) < abs(outer) else outer * np.inf
    return complex(value) if np.iscomplexobj(value) else float(value)
