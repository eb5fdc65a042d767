"""SciPy's splines from FITPACK: splev, UnivariateSpline, BivariateSpline and their kin."""

import sys
from typing import Any

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Grid
from gpuint._trace import arrays, grids, tables
from gpuint._trace.raising import fail_where
from gpuint._trace.scalars import ZERO, tnp
from gpuint._trace.scipy import splines
from gpuint._trace.substitutes import replaces
from gpuint._trace.values import Value

_MODES = ["extrapolate", "zeros", "raise", "const"]  # what `ext` may be in place of their places


def _untraced(name: str, *parts: object) -> None:
    if arrays.holds_traced(parts):
        raise blame.refuse(f"passes {name} a traced spline or order. Only the point may be traced")


@replaces("scipy.interpolate", "splev")
def splev(graph: Graph, x: object, tck: Any, der: int = 0, ext: int = 0) -> Value | list[Any]:
    """Trace splev."""
    _untraced("splev", tck, der, ext)
    b_spline, x = sys.modules["scipy.interpolate"].BSpline, arrays.lift(graph, x)
    if isinstance(tck, b_spline):
        sys.modules["scipy.interpolate"].splev(tck.t[tck.k], tck, der, ext)  # for its checks
        return splines.evaluate(graph, tck, x, der, True)
    t, c, k = tck
    if np.ndim(c[0]):  # a curve
        return [splev(graph, x, (t, coordinate, k), der, ext) for coordinate in c]
    if not 0 <= der <= k:
        raise ValueError(f"der is {der}, but must be from 0 to the spline's degree, {k}")
    if ext not in range(len(_MODES)):
        raise ValueError(f"ext is {ext!r}, but must be 0, 1, 2 or 3")
    spline = b_spline(t, np.asarray(c, float), k)
    low, high = spline.t[[k, -1 - k]]
    tables.require_real(x)
    if _MODES[ext] == "const" and not der:  # FITPACK extrapolates derivatives all the same
        x = tnp.clip(x, low, high)
    y = splines.evaluate(graph, spline, x, der, True)
    if _MODES[ext] == "raise":
        fail_where((x < low) | (x > high), ValueError("Found x value not in the domain"))
    return tnp.where((x < low) | (x > high), ZERO, y) if _MODES[ext] == "zeros" else y


@replaces("scipy.interpolate", "UnivariateSpline.__call__")
def _univariate(graph: Graph, spline: Any, x: object, nu: int = 0, ext: Any = None) -> object:
    ext = spline.ext if ext is None else ext
    _untraced(type(spline).__name__, nu, ext)
    return splev(graph, x, spline._eval_args, nu, _MODES.index(ext) if ext in _MODES else ext)


@replaces("scipy.interpolate", "UnivariateSpline.integral")
def _integral(graph: Graph, spline: Any, a: object, b: object) -> object:
    primitive = spline.antiderivative()  # the spline counts as 0 beyond its ends
    lower, upper = (_univariate(graph, primitive, end, ext="const") for end in (a, b))
    return tnp.subtract(upper, lower)


def _surface(name: str, x: Value, y: Value, tck: Any, orders: tuple[int, int]) -> Value:
    """Trace a bivariate spline, which takes a point beyond its edge for the nearest one on it."""
    _untraced(name, tck, orders)
    knots: list[Floats] = [np.asarray(t, float) for t in tck[:2]]
    degrees = int(tck[3]), int(tck[4])
    if any(orders) and not all(0 <= n < k for n, k in zip(orders, degrees, strict=True)):
        raise ValueError(f"dx and dy are {orders}, but must be below the degrees, {degrees}")
    point, shape = [], []
    for coordinate, t, k in zip((x, y), knots, degrees, strict=True):
        tables.require_real(coordinate)
        point.append(tnp.clip(coordinate, t[k], t[-1 - k]))
        shape.append(len(t) - k - 1)
    c = np.asarray(tck[2])[: shape[0] * shape[1]].reshape(shape)
    return grids.look_up(name, point, knots, c, Grid(degrees, (int(orders[0]), int(orders[1]))))


def _on_grid(name: str, x: Value, y: Value, tck: Any, orders: tuple[int, int]) -> Value:
    if x.ndim > 1 or y.ndim > 1:
        raise ValueError(f"{name} makes a grid of x and y, which must be numbers or vectors")
    return _surface(name, x[:, None] if x.ndim else x[None, None], y, tck, orders)


@replaces("scipy.interpolate", "BivariateSpline.__call__")
def _bivariate(
    graph: Graph, spline: Any, x: object, y: object, dx: int = 0, dy: int = 0, grid: bool = True
) -> Value:
    x, y, tck = arrays.lift(graph, x), arrays.lift(graph, y), (*spline.tck[:3], *spline.degrees)
    return (_on_grid if grid else _surface)(type(spline).__name__, x, y, tck, (dx, dy))


@replaces("scipy.interpolate", "BivariateSpline.ev")
def _ev(graph: Graph, spline: Any, xi: object, yi: object, dx: int = 0, dy: int = 0) -> Value:
    return _bivariate(graph, spline, xi, yi, dx, dy, grid=False)


@replaces("scipy.interpolate", "bisplev")
def _bisplev(graph: Graph, x: object, y: object, tck: Any, dx: int = 0, dy: int = 0) -> Value:
    z = _on_grid("bisplev", arrays.lift(graph, x), arrays.lift(graph, y), tck, (dx, dy))
    return z if z.shape[0] > 1 else z[0] if z.size > 1 else z[0, 0]
