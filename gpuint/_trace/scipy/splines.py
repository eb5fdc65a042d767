"""SciPy's splines as tables of polynomial pieces, which agree with them at the knots too."""

import math
import sys
from typing import Any

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._trace import arrays, tables
from gpuint._trace.scalars import ZERO, tnp
from gpuint._trace.substitutes import replaces
from gpuint._trace.values import Value

Pieces = tuple[Floats, Floats]  # knots and coefficients, as a PPoly holds them


@replaces("scipy.interpolate", "PPoly.__call__", "BPoly.__call__", "BSpline.__call__")
def evaluate(
    graph: Graph, spline: Any, x: object, nu: int = 0, extrapolate: bool | str | None = None
) -> Value:
    """Trace the call of a PPoly, a BPoly or a BSpline."""
    interpolate, x = sys.modules["scipy.interpolate"], arrays.lift(graph, x)
    extrapolate = spline.extrapolate if extrapolate is None else extrapolate
    if spline.axis != 0 and x.ndim:
        raise blame.refuse("looks up a traced array in a spline whose axis is not 0")
    if isinstance(spline, interpolate.PPoly):
        spline = spline.derivative(nu) if nu else spline
        return tables.piecewise(x, spline.x, spline.c, spline.x[[0, -1]], extrapolate)
    is_integrated = graph.is_in_integrand or bool(graph.systems)  # where no single point counts
    with np.errstate(all="ignore"):
        if isinstance(spline, interpolate.BSpline):
            if nu > spline.k:  # older SciPy gives stray numbers for these zeros
                zeros, nu = np.zeros_like(spline.c), spline.k
                spline = spline.construct_fast(spline.t, zeros, nu, axis=spline.axis)
            ends = spline.t[[spline.k, -1 - spline.k]]
            pieces = _of_b_spline(spline, nu, is_integrated)
        else:
            ends, pieces = spline.x[[0, -1]], _of_bernstein(spline, nu)
        y = tables.piecewise(x, *pieces, ends, extrapolate)
        if is_integrated:
            return y
        low, high = spline([-np.inf, np.inf], nu, extrapolate).swapaxes(0, spline.axis)
    x = tables.with_axes(x, low.ndim)
    return tnp.where(tnp.isinf(x), tnp.where(x < ZERO, low, high), y)  # NaN in some bases


def _of_bernstein(spline: Any, nu: int) -> Pieces:
    if not np.isfinite(spline.c).all():
        raise blame.refuse("calls a BPoly with a coefficient that is not finite. Use a PPoly")
    powers = sys.modules["scipy.interpolate"].PPoly.from_bernstein_basis(spline)
    return spline.x, powers.derivative(nu).c if nu else powers.c


def _taylor(spline: Any, nu: int, x: Floats) -> Floats:
    """Return the coefficients of a B-spline's derivative about each x."""
    orders = range(spline.k - nu, -1, -1)
    terms = np.array([spline(x, nu + m, True) / math.factorial(m) for m in orders])
    return np.moveaxis(terms, spline.axis + 1, 1)


def _of_b_spline(spline: Any, nu: int, is_integrated: bool) -> Pieces:
    given = spline.t[spline.k : len(spline.t) - spline.k]
    knots = np.unique(given)
    before = np.nextafter(knots[0], -np.inf)
    if not np.isfinite(spline.c[: len(spline.t) - spline.k - 1]).all():
        # A knot is a piece of its own, since 0 times infinity makes NaN there.
        after = [] if is_integrated else np.nextafter(knots, np.inf)
        return _with_infinities(spline, nu, np.union1d([before, *knots], after))
    # Beyond an end that repeats, SciPy goes on with the empty interval, and not with its neighbour.
    knots = np.append(knots, knots[-1]) if given[-2] == given[-1] else knots
    if given[0] == given[1]:
        return np.append(knots[0], knots), _taylor(spline, nu, np.append(before, knots[:-1]))
    return knots, _taylor(spline, nu, knots[:-1])


def _with_infinities(spline: Any, nu: int, starts: Floats) -> Pieces:
    """Return pieces that start at these places. One that is not finite is constant."""
    span = starts[-1] - starts[0]
    inside = starts + np.diff(starts, append=starts[-1] + span) / 2
    inside = np.where(inside < np.append(starts[1:], np.inf), inside, starts)
    inside[0] -= span
    c = _taylor(spline, nu, starts)
    flat = np.zeros_like(c)
    flat[-1] = _taylor(spline, nu, inside)[-1]
    knots = np.concatenate([starts[1:2], starts[1:], starts[-1:]])  # the first piece is empty
    return knots, np.where(np.isfinite(c).all(0), c, flat)
