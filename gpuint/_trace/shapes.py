"""NumPy's functions that rearrange traced arrays. Importing this adds to `values.FUNCTIONS`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._trace import arrays, sampled
from gpuint._trace.arrays import lift
from gpuint._trace.numpy_api import Function, provides
from gpuint._trace.reductions import accumulate, with_axes
from gpuint._trace.values import FUNCTIONS

provides("stack")(arrays.stack)


def _blank(a: Any) -> Any:
    """Return a NumPy array of the same shape that takes no memory."""
    return np.broadcast_to(0, a.shape)


@provides("transpose")
def _transpose(graph: Graph, a: Any, axes: Sequence[int] | None = None) -> Any:
    _blank(a).transpose(axes)  # for its errors
    order = range(a.ndim)[::-1] if axes is None else axes
    return arrays.view(a, lambda a: arrays.transpose(a, order), lambda a: a.transpose(order))


def _reordering(name: str) -> Function:
    def function(graph: Graph, a: Any, *arguments: Any, **keywords: Any) -> Any:
        lengths_are_axes = np.empty(range(a.ndim))
        return a.transpose(getattr(np, name)(lengths_are_axes, *arguments, **keywords).shape)

    return function


def _reshaped(a: Any, move: Callable[[Any], Any]) -> Any:
    """Return what a NumPy function gives that changes nothing but the shape."""
    shape = move(_blank(a)).shape

    def make(a: Any) -> Any:
        if [n for n in shape if n != 1] != [n for n in a.shape if n != 1]:
            return arrays.build(a.graph, shape, arrays.unroll(a).items.reshape(shape))
        a = a[tuple(0 if n == 1 else slice(None) for n in a.shape)]
        return a[tuple(None if n == 1 else slice(None) for n in shape)]

    return arrays.view(a, make, move)


def _reshaping(name: str) -> Function:
    def function(graph: Graph, a: object, axis: object = None) -> Any:
        options = () if axis is None else (axis,)
        return _reshaped(a, lambda a: getattr(np, name)(a, *options))

    return function


def _at_least(name: str) -> Function:
    def function(graph: Graph, *values: object) -> Any:
        results = tuple(_reshaped(lift(graph, value), getattr(np, name)) for value in values)
        return results if len(results) > 1 else results[0]

    return function


@provides("reshape")
def _reshape(graph: Graph, a: object, shape: object) -> Any:
    return _reshaped(a, lambda a: a.reshape(shape))


@provides("ravel")
def _ravel(graph: Graph, a: object) -> Any:
    return arrays.view(a, lambda a: a.reshape(-1), np.ravel)


@provides("flatten")
def _flatten(graph: Graph, a: Any) -> Any:
    return a.reshape(-1).copy()


@provides("take")
def _take(graph: Graph, a: object, indices: object) -> Any:
    return lift(graph, a).ravel()[indices]


@provides("flip")
def _flip(graph: Graph, m: Any, axis: Any = None) -> Any:
    for each in range(m.ndim) if axis is None else np.atleast_1d(axis):
        m = sampled.along(m, each, slice(None, None, -1))
    return m


@provides("split")
def _split(graph: Graph, ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    pieces = np.split(np.arange(ary.shape[axis]), indices_or_sections)
    return [
        sampled.along(ary, axis, slice(p[0], p[-1] + 1) if p.size else slice(0)) for p in pieces
    ]


@provides("broadcast_to")
def _broadcast_to(graph: Graph, array: Any, shape: Any) -> Any:
    frame = arrays.lazy(lift(graph, 0), np.broadcast_to(_blank(array), shape).shape)
    return arrays.view(array, lambda a: arrays.elementwise(graph, lambda x, _: x, [a, frame]), None)


@provides("diagonal")
def _diagonal(graph: Graph, a: object, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return arrays.view(a, lambda a: _on_items("diagonal")(graph, a, offset, axis1, axis2), None)


@provides("diag")
def _diag(graph: Graph, v: Any, k: int = 0) -> Any:
    return v.diagonal(k) if v.ndim == 2 else _on_items("diag")(graph, v, k)


def _on_items(name: str) -> Function:
    """Return a function that only moves, adds and multiplies values: NumPy can do it on objects."""

    def unbox(graph: Graph, value: object) -> Any:
        if not arrays.holds_traced(value):
            return value
        if isinstance(value, list | tuple):
            return [unbox(graph, item) for item in value]
        value = with_axes(graph, value, f"calls {name} on") if name in _SUMS else lift(graph, value)
        if name in _SUMS and value.dtype == bool:
            value = value.astype(float)
        return arrays.items_of(arrays.unroll(value))

    def function(graph: Graph, *arguments: object, **keywords: object) -> Any:
        unboxed = [unbox(graph, argument) for argument in arguments]
        return lift(graph, getattr(np, name)(*unboxed, **keywords))

    return function


def _accumulating(name: str, loop: Op) -> Function:
    def function(graph: Graph, a: object, axis: int | None = None) -> Any:
        running = accumulate(lift(graph, a), loop) if axis in (None, 0, -1) else None
        return _on_items(name)(graph, a, axis) if running is None else running

    return function


_SUMS = ("cumsum", "cumprod", "trace", "cross", "einsum", "tensordot")
_JOINS = ("concatenate", "hstack", "vstack", "column_stack", "append")
FUNCTIONS.update(
    {name: _on_items(name) for name in (*_SUMS, *_JOINS, "roll", "tile", "repeat", "kron")},
    cumsum=_accumulating("cumsum", Op.SUM),
    cumprod=_accumulating("cumprod", Op.PROD),
    **{name: _reordering(name) for name in ("swapaxes", "moveaxis")},
    **{name: _reshaping(name) for name in ("squeeze", "expand_dims")},
    **{name: _at_least(name) for name in ("atleast_1d", "atleast_2d")},
)
