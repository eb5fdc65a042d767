"""SciPy's interp1d, and its interpolation on regular grids."""

import functools
import operator
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Grid
from gpuint._trace import arrays, callees, grids, tables
from gpuint._trace.raising import fail_where
from gpuint._trace.scalars import NAN, ZERO, tnp
from gpuint._trace.scipy import splines
from gpuint._trace.substitutes import replaces
from gpuint._trace.values import Value

_METHODS = ("linear", "nearest", "slinear", "cubic", "quintic")


def _between(graph: Graph, f: Any, x: Value, y: Floats) -> Value:
    """Trace an interp1d, but for its bounds. `y` has a row for each knot."""
    knots, way = np.asarray(f.x, float), f._call.__name__
    if way == "_call_linear_np":
        return tables.interp(graph, x, knots, y)
    if way == "_call_linear":
        knots, y = (knots, y) if len(y) > 1 else (knots[[0, 0]], y[[0, 0]])
        with np.errstate(all="ignore"):
            slopes = (np.diff(y.T) / np.diff(knots)).T
        return tables.pieces(x, knots, np.stack([slopes, y[:-1]]), is_left=True)
    if f._kind == "spline":
        c = f._spline.c.reshape(-1, *y.shape[1:])
        spline = f._spline.construct_fast(f._spline.t, c, f._spline.k)
        return splines.evaluate(graph, spline, x) * (NAN if way == "_call_nan_spline" else 1)
    steps = {"previous": knots[1:], "next": knots[:-1]}.get(f._kind, getattr(f, "x_bds", None))
    edges = np.concatenate([knots[:1], steps, knots[-1:]])
    value = tables.pieces(x, edges, y[None], is_left=f._kind in ("nearest", "next"))
    return tnp.where(tables.with_axes(x, y.ndim - 1) <= knots[-1], value, y[-1])  # as for NaN


@replaces("scipy.interpolate", "interp1d.__call__")
def _interp1d(graph: Graph, f: Any, x: object) -> Value:
    if not isinstance(f, sys.modules["scipy.interpolate"].interp1d):  # others share the method
        raise callees.refuse_function(f"scipy.interpolate.{type(f).__name__}")
    if not (f.x[1:] >= f.x[:-1]).all() or np.isnan(f.x[0]):
        raise ValueError("interp1d's x has NaN, or is out of order although assume_sorted is set")
    x, table = arrays.lift(graph, x), np.moveaxis(np.asarray(f.y), f.axis, 0)
    tables.require_real(x)
    y, shape = _between(graph, f, x, table), table.shape[1:]
    below, above = x < f.x[0], x > f.x[-1]
    if f.bounds_error and not f._extrapolate:
        text = "A value in x_new is {} the interpolation range's {} value ({})"
        fail_where(below, ValueError(text.format("below", "minimum", f.x[0])))
        fail_where(above, ValueError(text.format("above", "maximum", f.x[-1])))
    elif not f._extrapolate:
        for beyond, fill in ((below, f._fill_value_below), (above, f._fill_value_above)):
            fill = fill.astype(np.result_type(table, float)).reshape(shape if fill.size > 1 else ())
            y = tnp.where(tables.with_axes(beyond, len(shape)), fill, y)
    own = [*range(x.ndim, y.ndim)]
    return arrays.transpose(y, [*own[: f.axis], *range(x.ndim), *own[f.axis :]])


def _coordinates(graph: Graph, name: str, xi: object, ndim: int) -> list[Value]:
    """Return the coordinates of some points: a tuple of them, or an array's last axis."""
    if isinstance(xi, tuple) and len(xi) > 1:
        x = [arrays.lift(graph, each) for each in xi]
    else:
        points = arrays.lift(graph, xi[0] if isinstance(xi, tuple) else xi)
        if points.ndim == 1:
            points = points[None] if points.size == ndim > 1 else points.reshape(-1, ndim)
        x = [points[..., d] for d in range(points.shape[-1])] if points.ndim else [points]
    if len(x) != ndim:
        raise ValueError(f"xi has {len(x)} coordinates, but the {name} has {ndim} dimensions")
    return x


def _halfway(axis: Floats) -> Floats:
    """Return where the nearest point changes, as SciPy's distances round."""
    left, right = axis[:-1], axis[1:]
    middle, rounding = left / 2 + right / 2, 4 * np.spacing(np.maximum(-left, right))
    low, high = np.maximum(middle - rounding, left), np.minimum(middle + rounding, right)
    for _ in range(16):
        middle = low / 2 + high / 2
        is_past = (middle - left) / (right - left) > 0.5
        low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
    return np.asarray(high)


def _of_samples(name: str, x: list[Value], axes: Sequence[Floats], y: Floats, method: str) -> Value:
    """Trace the methods whose coefficients are the values themselves."""
    degrees = tuple(int(method == "linear" and len(axis) > 1) for axis in axes)
    inner = [axis if degree else _halfway(axis) for axis, degree in zip(axes, degrees, strict=True)]
    knots = [np.concatenate([a[:1], t, a[-1:]]) for a, t in zip(axes, inner, strict=True)]
    return grids.look_up(name, x, knots, y, Grid(degrees, (0,) * len(x)))


def _of_spline(name: str, x: list[Value], spline: Any, nu: Any) -> Value:
    """Trace an NdBSpline, which extrapolates."""
    degrees, c = tuple(map(int, spline.k)), np.asarray(spline.c)
    orders = (0,) * len(x) if nu is None else tuple(map(operator.index, nu))
    if len(orders) != len(x) or min(orders) < 0:
        raise ValueError(f"nu is {nu}, but must be {len(x)} orders, none of them negative")
    if any(map(operator.gt, orders, degrees)):
        orders, c = degrees, np.zeros_like(c)
    return grids.look_up(name, x, [*map(np.asarray, spline.t)], c, Grid(degrees, orders))


def _filled(x: list[Value], ends: Sequence[Floats], fill: object, y: Value) -> Value:
    """Replace the values beyond the ends of any axis. A coordinate that is NaN comes first."""
    pairs = list(zip(x, ends, strict=True))
    beyond = functools.reduce(operator.or_, [(at < end[0]) | (at > end[-1]) for at, end in pairs])
    zero = functools.reduce(operator.add, [ZERO * tnp.clip(at, e[0], e[-1]) for at, e in pairs])
    beyond, zero = (tables.with_axes(each, y.ndim - beyond.ndim) for each in (beyond, zero))
    return tnp.where(beyond, zero + fill, y)


def _check_method(name: str, method: str) -> None:
    if method not in _METHODS:
        raise blame.refuse(
            f"calls {name} with method={method!r}, which gpuint cannot trace. Use one of "
            + ", ".join(map(repr, _METHODS))
        )


@replaces("scipy.interpolate", "RegularGridInterpolator.__call__")
def _regular(
    graph: Graph, f: Any, xi: object, method: str | None = None, *, nu: Any = None
) -> Value:
    name, method, axes = type(f).__name__, method or f.method, [*map(np.asarray, f.grid)]
    _check_method(name, method)
    point = x = _coordinates(graph, name, xi, len(axes))
    for coordinate in x:
        tables.require_real(coordinate)
    if f.bounds_error or f.fill_value is not None:  # so that bounds need not extrapolate
        point = [tnp.clip(at, axis[0], axis[-1]) for at, axis in zip(x, axes, strict=True)]
    if method in ("linear", "nearest"):
        if nu is not None:
            raise ValueError(f"nu needs a spline, but method is {method!r}")
        y = _of_samples(name, point, axes, arrays.as_data(f.values), method)
    elif method == f.method and getattr(f, "_spline", None) is not None:
        y = _of_spline(name, point, f._spline, nu)
    else:
        raise blame.refuse(
            f"calls {name} with method={method!r}, whose spline it does not hold. Give that "
            "method to its constructor, in SciPy 1.13 or later"
        )
    if not f.bounds_error:
        return y if f.fill_value is None else _filled(x, axes, f.fill_value, y)
    for d, (at, axis) in enumerate(zip(x, axes, strict=True)):
        is_inside = (at >= axis[0]) & (at <= axis[-1])
        fail_where(
            ~is_inside, ValueError(f"One of the requested xi is out of bounds in dimension {d}")
        )
    return y


@replaces("scipy.interpolate", "interpn")
def _interpn(
    graph: Graph,
    points: Any,
    values: Any,
    xi: object,
    method: str = "linear",
    bounds_error: bool = True,
    fill_value: object = np.nan,
) -> Value:
    if arrays.holds_traced([points, values, fill_value]):
        raise blame.refuse("passes interpn a traced table. Only xi may be traced")
    _check_method("interpn", method)
    make = sys.modules["scipy.interpolate"].RegularGridInterpolator
    return _regular(graph, make(points, values, method, bounds_error, fill_value), xi)


@replaces("scipy.interpolate", "NdBSpline.__call__")
def _nd_b_spline(
    graph: Graph, spline: Any, xi: object, *, nu: Any = None, extrapolate: bool | None = None
) -> Value:
    name, points = type(spline).__name__, arrays.lift(graph, xi)
    x = _coordinates(graph, name, points[None] if points.ndim == 1 else points, len(spline.t))
    x = [at[0] for at in x] if points.ndim == 1 else x
    y = _of_spline(name, x, spline, nu)
    if spline.extrapolate if extrapolate is None else extrapolate:
        return y
    return _filled(x, [t[[k, -1 - k]] for t, k in zip(spline.t, spline.k, strict=True)], NAN, y)
