"""Lookups in tables: numpy.interp and piecewise polynomials. function/table.h evaluates them."""

import numpy as np

from gpuint._base.aliases import Floats, Integers
from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Source, Table
from gpuint._ir.operations import Op
from gpuint._ir.recipe import ARRAYS
from gpuint._trace import arrays
from gpuint._trace.scalars import NAN, Real, tnp
from gpuint._trace.values import Value

Column = tuple[int, int, int]  # an input, and the nodes of an offset and a stride in it

LINEAR = 0  # as `Table.terms`: linear interpolation between values at the knots


def _stored(graph: Graph, array: Floats | Integers) -> Column:
    return ARRAYS, graph.store(array), graph.literal(8)


def _column(graph: Graph, vector: arrays.Operand) -> Column | None:
    """Return where a real vector lies in memory, unless it is computed."""
    if isinstance(vector, np.ndarray):
        return _stored(graph, vector)
    item = arrays.first_item(vector)
    if (
        type(item) is not Real
        or not arrays.is_lazy(vector, 0)
        or graph[item.node].op is not Op.LOAD
    ):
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


def _look_up(x: Value, count: int, knots: Column, values: Column, terms: int) -> Value:
    if x.dtype.kind == "c":
        raise blame.refuse("looks up a complex value in a table. Pass its real part")
    graph, table = x.graph, Table(knots[0], values[0], terms)
    layout = (graph.length(count), *knots[1:], *values[1:])

    def one(point: Real) -> Real:
        return Real(graph, graph.add(Op.TABLE, point.node, *layout, attribute=table))

    return arrays.elementwise(graph, one, [x])


def _vector(graph: Graph, value: object, name: str) -> arrays.Operand:
    vector = arrays.lift(graph, value) if arrays.holds_traced(value) else arrays.as_data(value)
    if not vector.shape and arrays.holds_traced(value):
        raise blame.refuse(f"passes a traced number as interp's {name}. {blame.WHOLE}")
    if vector.ndim != 1 or not vector.size:
        raise ValueError(f"{name} has shape {vector.shape}, but must be 1-D and not empty")
    return vector


def _computed(graph: Graph, x: Value, xp: Value, fp: Value, knots: Column | None) -> Value:
    """Interpolate in a table that is not all in memory. Computed knots are searched one by one."""
    count = xp.size
    if count == 1:
        return tnp.zeros_like(x) + fp[0]
    if knots is None:
        piece = tnp.sum(x[..., None] >= xp[1:-1], -1)
    else:
        steps = _stored(graph, np.arange(count - 1))
        piece = tnp.floor(_look_up(x, count, knots, steps, 1))
    x0, x1, y0, y1 = xp[piece], xp[piece + 1], fp[piece], fp[piece + 1]
    line = (y1 - y0) / (x1 - x0) * (x - x0) + y0
    # From an infinite end, NumPy draws the line from the other one.
    ends = [x >= x1, x <= x0, tnp.isinf(y0), tnp.isinf(x0)]
    return tnp.select(ends, [y1, y0, y0 + y1, y1], line)


def interp(
    graph: Graph, x: object, xp: object, fp: object, left: object = None, right: object = None
) -> Value:
    """Trace numpy.interp."""
    x, xp, fp = arrays.lift(graph, x), _vector(graph, xp, "xp"), _vector(graph, fp, "fp")
    if xp.size != fp.size:
        raise ValueError(f"xp has {xp.size} points, but fp has {fp.size}")
    if xp.dtype.kind == "c":
        raise TypeError("xp is complex, but must be real")
    if isinstance(xp, np.ndarray) and (not (xp[1:] >= xp[:-1]).all() or np.isnan(xp[0])):
        raise ValueError("xp must be in ascending order, without NaN. Sort the table first")
    if fp.dtype.kind == "c":
        y = arrays.from_parts(interp(graph, x, xp, fp.real), interp(graph, x, xp, fp.imag))
    elif (knots := _column(graph, xp)) and (values := _column(graph, fp)):
        y = _look_up(x, xp.size, knots, values, LINEAR)
    else:
        y = _computed(graph, x, arrays.lift(graph, xp, 0), arrays.lift(graph, fp, 0), knots)
    y = y if left is None else tnp.where(x < xp[0], left, y)
    return y if right is None else tnp.where(x > xp[-1], right, y)


def piecewise(
    graph: Graph, x: Value, knots: Floats, c: Floats, ends: Floats, extrapolate: bool | str
) -> Value:
    """Trace a scipy.interpolate.PPoly, whose coefficients `c` start with the highest power.

    Beyond the two `ends` it does as `extrapolate` says.
    """
    if knots[0] > knots[-1]:  # the same polynomials in -x
        signs = (-1.0) ** np.arange(len(c))[::-1]
        return piecewise(graph, -x, -knots, (c.T * signs).T, -ends, extrapolate)
    if c.ndim > 2:
        rows = [piecewise(graph, x, knots, row, ends, extrapolate) for row in np.moveaxis(c, 2, 0)]
        return arrays.stack(graph, rows, x.ndim)
    if c.dtype.kind == "c":
        re, im = (piecewise(graph, x, knots, part, ends, extrapolate) for part in (c.real, c.imag))
        return arrays.from_parts(re, im)
    if extrapolate == "periodic":
        x = ends[0] + (x - ends[0]) % (ends[1] - ends[0])
    y = _look_up(x, len(knots), _stored(graph, knots), _stored(graph, c.T), len(c))
    return y if extrapolate else tnp.where((x < ends[0]) | (x > ends[1]), NAN, y)
