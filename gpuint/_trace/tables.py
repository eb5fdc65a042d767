"""Lookups in tables: numpy.interp and piecewise polynomials. function/table.h evaluates them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Source, Table
from gpuint._ir.operations import Op
from gpuint._ir.recipe import ARRAYS
from gpuint._trace import arrays
from gpuint._trace.scalars import NAN, Real
from gpuint._trace.values import TracedComplex

Column = tuple[int, int, int]  # an input, and the nodes of an offset and a stride in it

LINEAR = 0  # as a table's terms: it holds a value at each knot


def _stored(graph: Graph, array: NDArray[Any]) -> Column:
    return ARRAYS, graph.store(array), graph.literal(8)


def _column(graph: Graph, vector: Any) -> Column | None:
    """Return where a real vector lies in memory, unless it is computed."""
    if isinstance(vector, np.ndarray):
        return _stored(graph, vector)
    item = vector.items.flat[0]
    if not arrays.is_lazy(vector, 0) or graph[item.node].op is not Op.LOAD:
        return None
    (source, part), (offset, *steps) = graph[item.node].get(Source), graph[item.node].operands
    index = arrays.axis_index(graph, 0, 1)
    pairs = list(zip(steps[::2], steps[1::2], strict=True))
    moving = [pair for pair in pairs if graph.free[pair[0]] & graph.free[index]]
    if part or len(moving) != 1 or moving[0][0] != index:
        return None
    for pair in pairs:
        if pair != moving[0]:
            offset = graph.add(Op.ADD, offset, graph.add(Op.MULTIPLY, *pair))
    return source, offset, moving[0][1]


def _look_up(graph: Graph, x: Any, count: int, knots: Column, values: Column, terms: int) -> Any:
    if x.dtype.kind == "c":
        raise blame.refuse("looks up a complex value in a table. Pass its real part")
    layout = (graph.length(count), *knots[1:], *values[1:])
    table = Table(knots[0], values[0], terms)

    def one(point: Real) -> Real:
        return Real(graph, graph.add(Op.TABLE, point.node, *layout, attribute=table))

    return arrays.elementwise(graph, one, [x])


def _vector(graph: Graph, value: object, name: str) -> Any:
    vector = arrays.lift(graph, value) if arrays.holds_traced(value) else arrays.as_data(value)
    if not vector.shape and arrays.holds_traced(value):
        raise blame.refuse(f"passes a traced number as interp's {name}. {blame.WHOLE}")
    if vector.ndim != 1 or not vector.size:
        raise ValueError(f"{name} has shape {vector.shape}, but must be 1-D and not empty")
    return vector


def _require_ascending(knots: NDArray[Any], name: str) -> None:
    if not (knots[1:] >= knots[:-1]).all() or np.isnan(knots[0]):
        raise ValueError(f"{name} must be in ascending order, without NaN. Sort the table first")


def _joined(graph: Graph, re: Any, im: Any) -> Any:
    return arrays.elementwise(graph, TracedComplex, [re, im])


def _computed(graph: Graph, x: Any, xp: Any, fp: Any, knots: Column | None) -> Any:
    """Interpolate in a table that is not all in memory. Computed knots are searched one by one."""
    count = len(xp)
    if count == 1:
        return np.zeros_like(x) + fp[0]
    if knots is None:
        piece = np.sum(x[..., None] >= xp[1:-1], -1)
    else:
        steps = _stored(graph, np.arange(count - 1))
        piece = np.floor(_look_up(graph, x, count, knots, steps, 1))
    x0, x1, y0, y1 = xp[piece], xp[piece + 1], fp[piece], fp[piece + 1]
    line = (y1 - y0) / (x1 - x0) * (x - x0) + y0
    # From an infinite end, NumPy draws the line from the other one.
    ends = [x >= x1, x <= x0, np.isinf(y0), np.isinf(x0)]
    return np.select(ends, [y1, y0, y0 + y1, y1], line)


def interp(graph: Graph, x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    """Trace numpy.interp."""
    x, xp, fp = arrays.lift(graph, x), _vector(graph, xp, "xp"), _vector(graph, fp, "fp")
    if len(xp) != len(fp):
        raise ValueError(f"xp has {len(xp)} points, but fp has {len(fp)}")
    if xp.dtype.kind == "c":
        raise TypeError("xp is complex, but must be real")
    if isinstance(xp, np.ndarray):
        _require_ascending(xp, "xp")
    if fp.dtype.kind == "c":
        y = _joined(graph, interp(graph, x, xp, fp.real), interp(graph, x, xp, fp.imag))
    elif (knots := _column(graph, xp)) and (values := _column(graph, fp)):
        y = _look_up(graph, x, len(xp), knots, values, LINEAR)
    else:
        y = _computed(graph, x, arrays.lift(graph, xp, 0), arrays.lift(graph, fp, 0), knots)
    y = y if left is None else np.where(x < xp[0], left, y)
    return y if right is None else np.where(x > xp[-1], right, y)


def piecewise(
    graph: Graph, x: Any, knots: NDArray[Any], c: NDArray[Any], ends: Any, extrapolate: bool | str
) -> Any:
    """Trace a scipy.interpolate.PPoly, whose coefficients `c` start with the highest power.

    Beyond the two `ends` it does as `extrapolate` says.
    """
    x = arrays.lift(graph, x)
    if knots[0] > knots[-1]:  # the same polynomials in -x
        signs = (-1.0) ** np.arange(len(c))[::-1]
        return piecewise(graph, -x, -knots, (c.T * signs).T, -ends, extrapolate)
    if c.ndim > 2:
        rows = [piecewise(graph, x, knots, row, ends, extrapolate) for row in np.moveaxis(c, 2, 0)]
        return arrays.stack(graph, rows, x.ndim)
    if c.dtype.kind == "c":
        re, im = (piecewise(graph, x, knots, part, ends, extrapolate) for part in (c.real, c.imag))
        return _joined(graph, re, im)
    if extrapolate == "periodic":
        x = ends[0] + (x - ends[0]) % (ends[1] - ends[0])
    y = _look_up(graph, x, len(knots), _stored(graph, knots), _stored(graph, c.T), len(c))
    return y if extrapolate else np.where((x < ends[0]) | (x > ends[1]), NAN, y)
