"""NumPy's sums, norms and products of traced arrays. Importing this adds to `values.FUNCTIONS`."""

import math
from typing import Any

import numpy as np

from gpuint._ir import blame
from gpuint._ir.graph import ELEMENT, Graph
from gpuint._ir.operations import Op
from gpuint._trace import ambiguity, arrays, sampled
from gpuint._trace.arrays import lift
from gpuint._trace.numpy_api import Function, provides
from gpuint._trace.scalars import INF, NAN, ONE, ZERO, Exact, Real
from gpuint._trace.values import Traced, TracedArray

Axes = int | tuple[int, ...] | None


def with_axes(graph: Graph, value: object, action: str) -> Any:
    """Lift a value that should have axes. An element of the batch has none, by a common slip."""
    value = lift(graph, value)
    if not value.shape:
        nodes = arrays.nodes_of(value)
        is_inner = any(ambiguity.depends(graph, nodes, element) for element in graph.elements)
        if is_inner or any(graph.free[node] & ELEMENT for node in nodes):
            raise blame.refuse(f"{action} a traced number. {blame.WHOLE}")
    return value


def _axes(a: Traced, axis: Axes) -> list[int]:
    axes = range(a.ndim) if axis is None else axis if isinstance(axis, tuple) else [axis]
    if not all(-a.ndim <= each < a.ndim for each in axes):
        raise np.exceptions.AxisError(f"axis is {axis}, but the array has shape {a.shape}")
    return sorted({range(a.ndim)[each] for each in axes}, reverse=True)


def _reduction(loop: Op) -> Function:
    def function(graph: Graph, a: object, axis: Axes = None, *, keepdims: bool = False) -> Any:
        a = with_axes(graph, a, "sums or reduces")
        axes, ndim = _axes(a, axis), a.ndim
        if graph.elements and a.size and any(a.shape[each] == 1 for each in axes):
            graph.meetings.append((arrays.nodes_of(a.items.flat[0]), ambiguity.SUMMED))
        for each in axes:
            a = arrays.reduce(a, loop, each)
        return a[tuple(None if d in axes else slice(None) for d in range(ndim))] if keepdims else a

    return function


_sum = provides("sum")(_reduction(Op.SUM))
provides("prod")(_reduction(Op.PROD))
provides("max", "amax")(_reduction(Op.AMAX))
provides("min", "amin")(_reduction(Op.AMIN))


@provides("any")
def _any(graph: Graph, a: Any, axis: Axes = None) -> Any:
    return _sum(graph, a != ZERO, axis) > ZERO if a.shape else a != ZERO


@provides("all")
def _all(graph: Graph, a: Any, axis: Axes = None) -> Any:
    return _sum(graph, a == ZERO, axis) == ZERO if a.shape else a != ZERO


@provides("mean")
def _mean(graph: Graph, a: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
    return _sum(graph, a, axis, keepdims=keepdims) / math.prod(a.shape[d] for d in _axes(a, axis))


@provides("var")
def _var(graph: Graph, a: Any, axis: Axes = None, *, ddof: float = 0) -> Any:
    count = math.prod(a.shape[d] for d in _axes(a, axis))
    return _sum(graph, _power_of(a - _mean(graph, a, axis, keepdims=True)), axis) / (count - ddof)


@provides("std")
def _std(graph: Graph, a: object, axis: Axes = None, *, ddof: float = 0) -> Any:
    return np.sqrt(_var(graph, a, axis, ddof=ddof))


def _replacing_nan(name: str, neutral: float) -> None:
    @provides(f"nan{name}")
    def function(graph: Graph, a: object, axis: Axes = None, **options: object) -> Any:
        a = lift(graph, a)
        is_nan = np.isnan(a)
        result = a.call(name, np.where(is_nan, neutral, a), axis, **options)
        if math.isinf(neutral):
            return np.where(_sum(graph, ~is_nan, axis, **options) > ZERO, result, NAN)
        return result


_replacing_nan("sum", ZERO)
_replacing_nan("cumsum", ZERO)
_replacing_nan("prod", ONE)
_replacing_nan("cumprod", ONE)
_replacing_nan("max", Exact(-INF))
_replacing_nan("min", INF)


@provides("nanmean")
def _nanmean(graph: Graph, a: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
    count = _sum(graph, ~np.isnan(a), axis, keepdims=keepdims)
    return np.nansum(a, axis, keepdims=keepdims) / count


@provides("nanvar")
def _nanvar(graph: Graph, a: Any, axis: Axes = None, *, ddof: float = 0) -> Any:
    is_nan, freedom = np.isnan(a), _sum(graph, ~np.isnan(a), axis) - ddof
    squares = np.where(is_nan, ZERO, _power_of(a - _nanmean(graph, a, axis, keepdims=True)))
    return np.where(freedom > ZERO, _sum(graph, squares, axis) / freedom, NAN)


@provides("nanstd")
def _nanstd(graph: Graph, a: object, axis: Axes = None, *, ddof: float = 0) -> Any:
    return np.sqrt(_nanvar(graph, a, axis, ddof=ddof))


def _power_of(z: Any) -> Any:
    return z.real**2 + z.imag**2 if z.dtype.kind == "c" else z**2


@provides("numpy.linalg.norm")
def _norm(graph: Graph, x: Any, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Any:
    x = with_axes(graph, x, "takes the norm of")
    if len(_axes(x, axis)) > 1 and ord not in (None, "fro"):
        raise blame.refuse(f"takes a matrix norm of order {ord}. Only Frobenius's can be traced")
    if ord in (None, 2, "fro"):
        return np.sqrt(_sum(graph, _power_of(x), axis, keepdims=keepdims))
    if math.isinf(ord):
        return (np.max if ord > 0 else np.min)(abs(x), axis, keepdims=keepdims)
    if ord in (0, 1):
        return _sum(graph, abs(x) if ord else x != ZERO, axis, keepdims=keepdims)
    return _sum(graph, abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord)


@provides("matmul")
def _matmul(graph: Graph, a: object, b: object) -> Any:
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
def _dot(graph: Graph, a: object, b: object) -> Any:
    a, b = (with_axes(graph, each, "takes a dot product with") for each in (a, b))
    if b.ndim > 2 and a.ndim > 1:
        raise blame.refuse("calls dot on arrays of more than two dimensions. Use @")
    return _matmul(graph, a, b) if a.shape and b.shape else a * b


@provides("inner")
def _inner(graph: Graph, a: object, b: object) -> Any:
    b = lift(graph, b)
    return _dot(graph, a, b if b.ndim < 2 else np.swapaxes(b, -1, -2))


@provides("vdot")
def _vdot(graph: Graph, a: object, b: object) -> Any:
    a, b = (with_axes(graph, each, "takes a dot product with") for each in (a, b))
    return _dot(graph, np.conj(a).ravel(), b.ravel())


@provides("outer")
def _outer(graph: Graph, a: object, b: object) -> Any:
    return lift(graph, a).ravel()[:, None] * lift(graph, b).ravel()


@provides("diff")
def _diff(graph: Graph, a: object, n: int = 1, axis: int = -1) -> Any:
    a = with_axes(graph, a, "takes differences along")
    for _ in range(n):
        later, earlier = sampled.along(a, axis, slice(1, None)), sampled.along(a, axis, slice(-1))
        a = later != earlier if a.dtype == bool else later - earlier
    return a


def accumulate(vector: TracedArray, loop: Op) -> Any:
    """Return the running SUM or PROD of a lazy real vector on the cube, or else None."""
    graph = vector.graph
    if vector.ndim != 1 or not graph.has_point() or not arrays.is_lazy(vector, 0):
        return None
    item, axis = vector.items.item(), arrays.axis_index(graph, 0, 1)
    point = graph.free[graph.add(Op.POINT)]
    known = ELEMENT | point | graph.free[axis]
    if not isinstance(item, Real) or graph.free[item.node] & (point | ~known) != point:
        return None
    index = graph.new_counter(graph.loop_length(len(vector)), [item.node])
    (term,) = graph.substitute([item.node], {axis: index})
    running = graph.add(Op.RUNNING, index, term, attribute=loop)
    load = graph.add(Op.LOAD_ITEM, graph.add(Op.MATERIALISE, index, running), axis)
    return arrays.lazy(Real(graph, load, item.kind.replace("b", "i")), vector.shape)
