"""NumPy's sums, norms and products of traced arrays. Importing this adds to `values.FUNCTIONS`."""

import math
from functools import partial
from typing import Literal

import numpy as np

from gpuint._ir import blame
from gpuint._ir.graph import ELEMENT, Graph
from gpuint._ir.operations import Op
from gpuint._trace import ambiguity, arrays, sparse
from gpuint._trace.arrays import lift
from gpuint._trace.numpy_api import provides
from gpuint._trace.scalars import INF, NAN, ONE, ZERO, Exact, Real, tnp
from gpuint._trace.values import TracedArray, Value

Axes = int | tuple[int, ...] | None
Order = float | Literal["fro"] | None


def with_axes(graph: Graph, value: object, action: str) -> Value:
    """Lift a value that should be an array. Refuse a batch's element, often mistaken for one."""
    value = lift(graph, value)
    if type(value) is not TracedArray:
        nodes = arrays.nodes_of(value)
        is_inner = any(ambiguity.depends(graph, nodes, element) for element in graph.elements)
        if is_inner or any(graph.free[node] & ELEMENT for node in nodes):
            raise blame.refuse(f"{action} a traced number. {blame.WHOLE}")
    return value


def chosen_axes(a: Value, axis: Axes) -> list[int]:
    axes = range(a.ndim) if axis is None else axis if isinstance(axis, tuple) else [axis]
    if not all(-a.ndim <= each < a.ndim for each in axes):
        raise np.exceptions.AxisError(f"axis is {axis}, but the array has shape {a.shape}")
    return sorted({range(a.ndim)[each] for each in axes}, reverse=True)


def reduce_axes(
    loop: Op, graph: Graph, a: object, axis: Axes = None, *, keepdims: bool = False
) -> Value:
    a = with_axes(graph, a, "sums or reduces")
    axes, ndim = chosen_axes(a, axis), a.ndim
    if graph.elements and a.size and any(a.shape[each] == 1 for each in axes):
        graph.meetings.append((arrays.nodes_of(arrays.first_item(a)), ambiguity.SUMMED))
    for each in axes:
        a = arrays.reduce(a, loop, each)
    return a[tuple(None if d in axes else slice(None) for d in range(ndim))] if keepdims else a


_sum = provides("sum")(partial(reduce_axes, Op.SUM))
provides("prod")(partial(reduce_axes, Op.PROD))
provides("max", "amax")(partial(reduce_axes, Op.AMAX))
provides("min", "amin")(partial(reduce_axes, Op.AMIN))


@provides("any")
def _any(graph: Graph, a: Value, axis: Axes = None) -> Value:
    return _sum(graph, a != ZERO, axis) > ZERO if a.shape else a != ZERO


@provides("all")
def _all(graph: Graph, a: Value, axis: Axes = None) -> Value:
    return _sum(graph, a == ZERO, axis) == ZERO if a.shape else _any(graph, a)


@provides("mean")
def _mean(graph: Graph, a: Value, axis: Axes = None, *, keepdims: bool = False) -> Value:
    return _sum(graph, a, axis, keepdims=keepdims) / math.prod(
        a.shape[d] for d in chosen_axes(a, axis)
    )


@provides("var")
def _var(graph: Graph, a: Value, axis: Axes = None, *, ddof: float = 0) -> Value:
    count = math.prod(a.shape[d] for d in chosen_axes(a, axis))
    return _sum(graph, _abs2(a - _mean(graph, a, axis, keepdims=True)), axis) / (count - ddof)


@provides("std")
def _std(graph: Graph, a: Value, axis: Axes = None, *, ddof: float = 0) -> Value:
    return tnp.sqrt(_var(graph, a, axis, ddof=ddof))


def _replacing_nan(name: str, neutral: float) -> None:
    @provides(f"nan{name}")
    def function(graph: Graph, a: object, axis: Axes = None, **options: bool) -> Value:
        a = lift(graph, a)
        is_nan = tnp.isnan(a)
        result = a.call(name, tnp.where(is_nan, neutral, a), axis, **options)
        if math.isinf(neutral):
            return tnp.where(_sum(graph, ~is_nan, axis, **options) > ZERO, result, NAN)
        return result


_replacing_nan("sum", ZERO)
_replacing_nan("cumsum", ZERO)
_replacing_nan("prod", ONE)
_replacing_nan("cumprod", ONE)
_replacing_nan("max", Exact(-INF))
_replacing_nan("min", INF)


@provides("nanmean")
def _nanmean(graph: Graph, a: Value, axis: Axes = None, *, keepdims: bool = False) -> Value:
    count = _sum(graph, ~tnp.isnan(a), axis, keepdims=keepdims)
    return tnp.nansum(a, axis, keepdims=keepdims) / count


@provides("nanvar")
def _nanvar(graph: Graph, a: Value, axis: Axes = None, *, ddof: float = 0) -> Value:
    is_nan, freedom = tnp.isnan(a), _sum(graph, ~tnp.isnan(a), axis) - ddof
    squares = tnp.where(is_nan, ZERO, _abs2(a - _nanmean(graph, a, axis, keepdims=True)))
    return tnp.where(freedom > ZERO, _sum(graph, squares, axis) / freedom, NAN)


@provides("nanstd")
def _nanstd(graph: Graph, a: Value, axis: Axes = None, *, ddof: float = 0) -> Value:
    return tnp.sqrt(_nanvar(graph, a, axis, ddof=ddof))


def _abs2(z: Value) -> Value:
    return z.real**2 + z.imag**2 if z.dtype.kind == "c" else z**2


@provides("numpy.linalg.norm")
def _norm(
    graph: Graph, x: object, ord: Order = None, axis: Axes = None, keepdims: bool = False
) -> Value:
    x = with_axes(graph, x, "takes the norm of")
    if len(chosen_axes(x, axis)) > 1 and ord not in (None, "fro"):
        raise blame.refuse(f"takes a matrix norm of order {ord}. Only Frobenius's can be traced")
    if ord is None or ord in (2, "fro"):
        return tnp.sqrt(_sum(graph, _abs2(x), axis, keepdims=keepdims))
    if math.isinf(ord):
        return (tnp.max if ord > 0 else tnp.min)(abs(x), axis, keepdims=keepdims)
    if ord in (0, 1):
        return _sum(graph, abs(x) if ord else x != ZERO, axis, keepdims=keepdims)
    return _sum(graph, abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord)


@provides("matmul")
def _matmul(graph: Graph, a: object, b: object) -> Value:
    if (product := sparse.product(graph, a, b)) is not None:
        return product
    a, b = lift(graph, a), lift(graph, b)
    if not a.shape or not b.shape:
        raise blame.refuse(f"takes a matrix product with a number. {blame.WHOLE}")
    if a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"shapes {a.shape} and {b.shape} do not fit in a matrix product")
    if a.dtype == b.dtype == bool:
        return _matmul(graph, a.astype(float), b) > ZERO
    if b.ndim == 1:
        return _sum(graph, a * b, -1)
    return _sum(graph, a[..., None] * (b if a.ndim == 1 else b[..., None, :, :]), -2)


@provides("dot")
def _dot(graph: Graph, a: object, b: object) -> Value:
    if (product := sparse.product(graph, a, b)) is not None:
        return product
    a, b = (with_axes(graph, each, "takes a dot product with") for each in (a, b))
    if b.ndim > 2 and a.ndim > 1:
        raise blame.refuse("calls dot on arrays of more than two dimensions. Use @")
    return _matmul(graph, a, b) if a.shape and b.shape else a * b


@provides("inner")
def _inner(graph: Graph, a: object, b: object) -> Value:
    b = lift(graph, b)
    return _dot(graph, a, b if b.ndim < 2 else tnp.swapaxes(b, -1, -2))


@provides("vdot")
def _vdot(graph: Graph, a: object, b: object) -> Value:
    a, b = (with_axes(graph, each, "takes a dot product with") for each in (a, b))
    return _dot(graph, tnp.conj(a).ravel(), b.ravel())


@provides("outer")
def _outer(graph: Graph, a: object, b: object) -> Value:
    return lift(graph, a).ravel()[:, None] * lift(graph, b).ravel()


def accumulate(vector: Value, loop: Op) -> Value | None:
    """Return a running reduction of a lazy real vector on the cube, or else None."""
    graph = vector.graph
    if vector.ndim != 1 or not graph.has_point() or not arrays.is_lazy(vector, 0):
        return None
    item, axis = arrays.first_item(vector), arrays.axis_index(graph, 0, 1)
    point = graph.free[graph.add(Op.POINT)]
    known = ELEMENT | point | graph.free[axis]
    if not isinstance(item, Real) or graph.free[item.node] & (point | ~known) != point:
        return None
    index = graph.new_counter(graph.loop_length(vector.size), [item.node])
    (term,) = graph.substitute([item.node], {axis: index})
    running = graph.add(Op.RUNNING, index, term, attribute=loop)
    load = graph.add(Op.LOAD_ITEM, graph.add(Op.MATERIALISE, index, running), axis)
    return arrays.lazy(Real(graph, load, item.kind.replace("b", "i")), vector.shape)
