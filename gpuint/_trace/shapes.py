"""NumPy's functions that rearrange traced arrays. Importing this adds to `values.FUNCTIONS`."""

import itertools
import math
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from gpuint._base.aliases import Integers, Shape
from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._trace import arrays, flat, sampled, scalars
from gpuint._trace.arrays import lift
from gpuint._trace.numpy_api import provides
from gpuint._trace.reductions import accumulate, with_axes
from gpuint._trace.scalars import tnp
from gpuint._trace.values import FUNCTIONS, Move, Value, items_of

_CONTRACTION = re.compile("([a-zA-Z,]+)->([a-zA-Z]*)")

provides("stack")(arrays.stack)


def _blank(a: Value) -> Integers:
    """Return a NumPy array of the same shape that takes no memory."""
    return np.broadcast_to(0, a.shape)


@provides("transpose")
def _transpose(graph: Graph, a: Value, axes: Sequence[int] | None = None) -> Value:
    _blank(a).transpose(axes)  # for its errors
    order = range(a.ndim)[::-1] if axes is None else axes
    return arrays.view(a, lambda a: arrays.transpose(a, order), lambda a: a.transpose(order))


def _reorder(name: str, graph: Graph, a: Value, *arguments: object, **keywords: object) -> Value:
    lengths_are_axes = np.empty(range(a.ndim))
    return a.transpose(getattr(np, name)(lengths_are_axes, *arguments, **keywords).shape)


def _reshaped(a: Value, move: Move) -> Value:
    """Return what a NumPy function gives that changes nothing but the shape."""
    shape = move(_blank(a)).shape

    def make(a: Value) -> Value:
        if [n for n in shape if n != 1] != [n for n in a.shape if n != 1]:
            if flat.stays_lazy(a):
                return flat.reshape(a, shape)
            return arrays.build(a.graph, shape, items_of(arrays.unroll(a)).reshape(shape))
        a = a[tuple(0 if n == 1 else slice(None) for n in a.shape)]
        return a[tuple(None if n == 1 else slice(None) for n in shape)]

    return arrays.view(a, make, move)


def _change_axes(name: str, graph: Graph, a: Value, axis: object = None) -> Value:
    options = () if axis is None else (axis,)
    return _reshaped(a, lambda a: getattr(np, name)(a, *options))


def _at_least(name: str, graph: Graph, *values: object) -> object:
    results = tuple(_reshaped(lift(graph, value), getattr(np, name)) for value in values)
    return results if len(results) > 1 else results[0]


def _is_fortran(order: str) -> bool:
    if order not in ("C", "F"):
        raise blame.refuse(f'asks for the order {order!r}, but only "C" and "F" can be traced')
    return order == "F"


@provides("reshape")
def _reshape(graph: Graph, a: Value, shape: Shape, order: str = "C") -> Value:
    if _is_fortran(order):
        return a.T.reshape(_blank(a).reshape(shape).shape[::-1]).T
    return _reshaped(a, lambda a: a.reshape(shape))


@provides("ravel")
def _ravel(graph: Graph, a: Value, order: str = "C") -> Value:
    return arrays.view(a.T if _is_fortran(order) else a, lambda a: a.reshape(-1), np.ravel)


@provides("flatten")
def _flatten(graph: Graph, a: Value, order: str = "C") -> Value:
    return a.reshape(-1, order=order).copy()


@provides("item")
def _item(graph: Graph, a: Value) -> Value:
    if a.size != 1:
        raise ValueError(f"item needs an array of one value, but this has shape {a.shape}")
    return a.reshape(())


@provides("take")
def _take(graph: Graph, a: object, indices: object, axis: int | None = None) -> Value:
    a = lift(graph, a)
    if axis is None:
        return a.ravel()[indices]
    return a[(*[slice(None)] * range(a.ndim)[axis], indices)]


@provides("flip")
def _flip(graph: Graph, m: Value, axis: int | Shape | None = None) -> Value:
    for each in range(m.ndim) if axis is None else np.atleast_1d(axis):
        m = sampled.along(m, each, slice(None, None, -1))
    return m


@provides("split")
def _split(graph: Graph, ary: Value, indices_or_sections: int | Shape, axis: int = 0) -> object:
    pieces = np.split(np.arange(ary.shape[axis]), indices_or_sections)
    parts = [slice(p[0], p[-1] + 1) if p.size else slice(0) for p in pieces]
    return [sampled.along(ary, axis, part) for part in parts]


@provides("broadcast_to")
def _broadcast_to(graph: Graph, array: Value, shape: Shape) -> Value:
    frame = arrays.lazy(scalars.lift(graph, 0), np.broadcast_to(_blank(array), shape).shape)
    return arrays.view(array, lambda a: arrays.elementwise(graph, lambda x, _: x, [a, frame]), None)


@provides("diagonal")
def _diagonal(graph: Graph, a: Value, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Value:
    return arrays.view(a, lambda a: on_items("diagonal", graph, a, offset, axis1, axis2), None)


@provides("diag")
def _diag(graph: Graph, v: Value, k: int = 0) -> Value:
    return v.diagonal(k) if v.ndim == 2 else on_items("diag", graph, v, k)


def on_items(name: str, graph: Graph, *arguments: object, **keywords: object) -> Value:
    """Leave a function to NumPy, on object arrays. It may only move, add and multiply items."""

    def unbox(value: object) -> object:
        if not arrays.holds_traced(value):
            return value
        if isinstance(value, list | tuple):
            return [unbox(item) for item in value]
        value = with_axes(graph, value, f"calls {name} on") if name in _SUMS else lift(graph, value)
        if name in _SUMS and value.dtype == bool:
            value = value.astype(float)
        return items_of(arrays.unroll(value))

    return lift(graph, getattr(np, name)(*[unbox(each) for each in arguments], **keywords))


def _einsum(graph: Graph, *arguments: Any, **keywords: object) -> Value:
    """Trace a contraction of an ODE's long arrays as a product and a sum, which stay loops."""
    subscripts, *operands = arguments
    form = isinstance(subscripts, str) and _CONTRACTION.fullmatch(subscripts.replace(" ", ""))
    if graph.systems and form and not keywords:
        values, names, kept = [lift(graph, x) for x in operands], form[1].split(","), form[2]
        is_plain = all(len({*name}) == len(name) for name in names)
        if is_plain and any(map(flat.stays_lazy, values)):
            np.einsum_path(subscripts, *map(_blank, values))  # for its errors
            letters = [*dict.fromkeys(kept + "".join(names))]
            factors = [
                value.transpose(sorted(range(len(name)), key=lambda d: letters.index(name[d])))[
                    tuple(slice(None) if letter in name else None for letter in letters)
                ]
                for value, name in zip(values, names, strict=True)
            ]
            return tnp.sum(
                math.prod(factors[1:], start=factors[0]), tuple(range(len(kept), len(letters)))
            )
    return on_items("einsum", graph, *arguments, **keywords)


def _accumulate(name: str, loop: Op, graph: Graph, a: object, axis: int | None = None) -> Value:
    running = accumulate(lift(graph, a), loop) if axis in (None, 0, -1) else None
    return on_items(name, graph, a, axis) if running is None else running


@provides("fill_diagonal")
def _fill_diagonal(graph: Graph, a: Value, val: object, wrap: bool = False) -> None:
    values, places = lift(graph, val).reshape(-1), np.full(a.shape, -1)
    np.fill_diagonal(places, np.arange(values.size), wrap)
    if values.size == 1 and flat.stays_lazy(a):
        a[places >= 0] = values[0]
        return
    for place in np.argwhere(places >= 0).tolist():
        a[tuple(place)] = values[int(places[tuple(place)])]


def _running(name: str, graph: Graph, array: object, axis: int = 0) -> Value:
    """Trace a ufunc's `accumulate`, one slice at a time."""
    a = with_axes(graph, array, f"calls {name}.accumulate on")
    loop = {"maximum": Op.AMAX, "minimum": Op.AMIN}.get(name)
    if loop and axis in (0, -1) and (running := accumulate(a, loop)) is not None:
        return running
    slices = tnp.moveaxis(arrays.unroll(a, [axis]), axis, 0)
    return arrays.stack(graph, itertools.accumulate(slices, getattr(np, name)), axis)


def _along_first(name: str, graph: Graph, array: object, axis: int = 0) -> Value:
    return lift(graph, array).call(name, array, axis)


def _folded(
    name: str, graph: Graph, array: object, axis: int | None = 0, keepdims: bool = False
) -> Value:
    """Trace a ufunc's `reduce`, as the reduction of this name."""
    return lift(graph, array).call(name, array, axis, keepdims=keepdims)


for _ufunc, _name in {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min"}.items():
    provides(f"{_ufunc}.reduce")(partial(_folded, _name))
for _ufunc in ("maximum", "minimum", "fmax", "fmin", "logaddexp"):
    provides(f"{_ufunc}.accumulate")(partial(_running, _ufunc))
for _ufunc, _name in {"add": "cumsum", "multiply": "cumprod"}.items():
    provides(f"{_ufunc}.accumulate")(partial(_along_first, _name))

_SUMS = ("cumsum", "cumprod", "trace", "cross", "einsum", "tensordot")
FUNCTIONS.update(
    {name: partial(on_items, name) for name in (*_SUMS, "kron")},
    einsum=_einsum,
    cumsum=partial(_accumulate, "cumsum", Op.SUM),
    cumprod=partial(_accumulate, "cumprod", Op.PROD),
    **{name: partial(_reorder, name) for name in ("swapaxes", "moveaxis")},
    **{name: partial(_change_axes, name) for name in ("squeeze", "expand_dims")},
    **{name: partial(_at_least, name) for name in ("atleast_1d", "atleast_2d")},
)
