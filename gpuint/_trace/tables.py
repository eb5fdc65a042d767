"""Lookups in tables: numpy.interp, searchsorted and piecewise polynomials, by function/table.h."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuint._base.aliases import Floats, Integers, Shape
from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Source, Table
from gpuint._ir.operations import Op
from gpuint._ir.recipe import ARRAYS
from gpuint._trace import arrays
from gpuint._trace.scalars import INF, NAN, Real, as_integer, tnp
from gpuint._trace.values import FUNCTIONS, Value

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


def _look_up(
    x: Value, count: int, knots: Column, values: Column, terms: int, is_left: bool = False
) -> Value:
    require_real(x)
    graph, table = x.graph, Table(knots[0], values[0], terms, is_left)
    layout = (graph.length(count), *knots[1:], *values[1:])

    def one(point: Real) -> Real:
        return Real(graph, graph.add(Op.TABLE, point.node, *layout, attribute=table))

    return arrays.elementwise(graph, one, [x])


def _vector(graph: Graph, value: object, function: str, name: str) -> arrays.Operand:
    vector = arrays.lift(graph, value) if arrays.holds_traced(value) else arrays.as_data(value)
    if not vector.shape and arrays.holds_traced(value):
        raise blame.refuse(f"passes a traced number as {function}'s {name}. {blame.WHOLE}")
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
    x = arrays.lift(graph, x)
    xp, fp = _vector(graph, xp, "interp", "xp"), _vector(graph, fp, "interp", "fp")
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


def _count_in_memory(x: Value, a: arrays.Operand, knots: Column, is_left: bool) -> Value:
    """Count the items before x, in a sorted vector of several that may end in NaN."""
    steps = _stored(x.graph, np.arange(1, a.size))
    before, first, last = tnp.less if is_left else tnp.less_equal, a[0], a[-1]

    def inside(point: Value) -> Value:
        return tnp.where(before(first, point), _look_up(point, a.size, knots, steps, 1, is_left), 0)

    if isinstance(a, np.ndarray):
        is_inside = x <= last if is_left else x < last
        return tnp.where(is_inside, inside(x), a.size)
    is_padded, infinity = tnp.isnan(last), arrays.lift(x.graph, INF)
    is_inside = x <= tnp.fmin(last, INF) if is_left else x < tnp.fmin(last, INF)
    numbers = tnp.where(first <= INF, _look_up(infinity, a.size, knots, steps, 1), 0)
    return tnp.where(
        is_inside, inside(x), tnp.where(is_padded & (is_left | (x <= INF)), numbers, a.size)
    )


def searchsorted(
    graph: Graph, a: object, v: object, side: str = "left", sorter: Any = None
) -> Value:
    """Trace numpy.searchsorted. A vector that is computed is searched one item at a time."""
    if side not in ("left", "right"):
        raise ValueError(f"side is {side!r}, but must be 'left' or 'right'")
    x, is_left = arrays.lift(graph, v), side == "left"
    if not arrays.holds_traced(a) and arrays.as_data(a).shape == (0,):
        return arrays.lift(graph, np.zeros(x.shape, int))
    a = _vector(graph, a, "searchsorted", "a")
    if "c" in (x.dtype.kind, a.dtype.kind):
        raise blame.refuse("calls searchsorted on complex values. Pass their real parts")
    if sorter is not None:
        a = arrays.lift(graph, a, 0)[sorter] if arrays.holds_traced(sorter) else a[sorter]
    if isinstance(a, np.ndarray):
        is_padding = np.isnan(a)
        if not ((a[1:] >= a[:-1]) | is_padding[1:]).all():
            raise ValueError("a must be in ascending order. Sort it first, or pass a sorter")
        a = arrays.lift(graph, a, 0) if is_padding.any() else a
    if a.size > 1 and (knots := _column(graph, a)):
        count = _count_in_memory(x, a, knots, is_left)
    else:
        x = x[..., None]
        is_before = (a < x) | (tnp.isnan(x) & (a <= INF)) if is_left else (a <= x) | tnp.isnan(x)
        count = tnp.sum(is_before, -1)
    return arrays.elementwise(graph, as_integer, [count])


def digitize(graph: Graph, x: object, bins: object, right: bool = False) -> Value:
    """Trace numpy.digitize. Traced bins may ascend or descend."""
    edges, side = _vector(graph, bins, "digitize", "bins"), "left" if right else "right"
    if isinstance(edges, np.ndarray) and not edges[0] > edges[-1]:
        return searchsorted(graph, edges, x, side)
    falling = edges.size - searchsorted(graph, edges[::-1], x, side)
    if isinstance(edges, np.ndarray):
        return falling
    return tnp.where(edges[0] > edges[-1], falling, searchsorted(graph, edges, x, side))


def each_row(
    graph: Graph, rows: Floats, shape: Shape, x: Sequence[Value], read: Callable[..., Real]
) -> Value:
    """Capture the rows of a table of vectors, and call read(offset, *x) for each value.

    The vectors' axes, of that `shape`, come last.
    """
    offset = graph.store(rows, may_change=False)
    if not shape:
        return arrays.elementwise(graph, functools.partial(read, offset), x)
    starts = arrays.lift(graph, np.arange(len(rows)).reshape(shape) * (8 * rows[0].size))

    def one(start: Real, *point: Real) -> Real:
        return read(graph.add(Op.ADD, offset, start.node), *point)

    return arrays.elementwise(graph, one, [starts, *(with_axes(each, len(shape)) for each in x)])


def with_axes(x: Value, count: int) -> Value:
    """Return a point with new last axes, to broadcast against a table's vectors."""
    return x[(..., *[None] * count)] if count and x.shape else x


def require_real(x: Value) -> None:
    """Refuse a complex point."""
    if x.dtype.kind == "c":
        raise blame.refuse("looks up a complex value in a table. Pass its real part")


def _count_joins(knots: Floats, c: Floats) -> int:
    """Count the orders of derivative, from the value on, that are continuous but for rounding."""
    widths, c = np.diff(knots)[:-1, None], c.reshape(*c.shape[:2], -1)
    for order in range(len(c)):
        with np.errstate(all="ignore"):
            terms = c[:, :-1] * widths ** np.arange(len(c))[::-1, None, None]
            if not (abs(terms.sum(0) - c[-1, 1:]) <= 1e-10 * abs(terms).sum(0)).all():
                return order
        c = c[:-1] * np.arange(len(c) - 1, 0, -1)[:, None, None]
    return order + 1


def pieces(x: Value, knots: Floats, c: Floats, is_left: bool = False) -> Value:
    """Look up polynomials between ascending knots. `c` has the axes power, piece and value."""
    graph = x.graph
    require_real(x)
    if c.dtype.kind == "c":
        return arrays.from_parts(*[pieces(x, knots, part, is_left) for part in (c.real, c.imag)])
    layout = graph.length(len(knots)), *_stored(graph, knots)[1:]
    joins = _count_joins(knots, c) if graph.seeds else 0
    table, stride = Table(ARRAYS, ARRAYS, len(c), is_left, joins=joins), graph.literal(8)

    def read(offset: int, point: Real) -> Real:
        return Real(
            graph, graph.add(Op.TABLE, point.node, *layout, offset, stride, attribute=table)
        )

    rows = np.array(c.reshape(*c.shape[:2], -1).T, float, order="C")
    return each_row(graph, rows, c.shape[2:], [x], read)


def piecewise(x: Value, knots: Floats, c: Floats, ends: Floats, extrapolate: bool | str) -> Value:
    """Trace a scipy.interpolate.PPoly, whose coefficients `c` start with the highest power.

    Beyond the two `ends` it does as `extrapolate` says.
    """
    require_real(x)
    if knots[0] > knots[-1]:  # the same polynomials in -x
        signs = (-1.0) ** np.arange(len(c))[::-1]
        return piecewise(-x, -knots, (c.T * signs).T, -ends, extrapolate)
    if extrapolate == "periodic":
        x = ends[0] + (x - ends[0]) % (ends[1] - ends[0])
    y, x = pieces(x, knots, c), with_axes(x, c.ndim - 2)
    return y if extrapolate else tnp.where((x < ends[0]) | (x > ends[1]), NAN, y)


FUNCTIONS.update(searchsorted=searchsorted, digitize=digitize)
