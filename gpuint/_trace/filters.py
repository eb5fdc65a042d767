"""NumPy's differences, filters and indexed sums. Importing this adds to `values.FUNCTIONS`."""

import functools
import operator
from typing import Any

import numpy as np

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._trace import arrays, sparse
from gpuint._trace.arrays import lift
from gpuint._trace.numpy_api import provides
from gpuint._trace.reductions import with_axes
from gpuint._trace.sampled import along
from gpuint._trace.scalars import tnp
from gpuint._trace.values import TracedArray, Value

_MOST_WEIGHTS = 64  # of a convolution, which are written out


def _joined(parts: list[Value], axis: int) -> Value:
    return parts[0].call("concatenate", parts, *[axis] * (parts[0].ndim > 1))


@provides("diff")
def _diff(
    graph: Graph, a: object, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None
) -> Value:
    a = with_axes(graph, a, "takes differences along")
    if n and (prepend is not None or append is not None):
        edge = along(a, axis, slice(1)).shape
        parts = [lift(graph, x) for x in (prepend, a, append) if x is not None]
        a = _joined([x if x.ndim else x.call("broadcast_to", x, edge) for x in parts], axis)
    for _ in range(n):
        later, earlier = along(a, axis, slice(1, None)), along(a, axis, slice(-1))
        a = later != earlier if a.dtype == bool else later - earlier
    return a


@provides("gradient")
def _gradient(
    graph: Graph, f: object, *steps: Any, axis: Any = None, edge_order: int = 1
) -> object:
    u = with_axes(graph, f, "takes the gradient of")
    axes = range(u.ndim) if axis is None else np.atleast_1d(axis).tolist()
    np.gradient(np.broadcast_to(0.0, u.shape), *[1] * len(steps), axis=axis, edge_order=edge_order)  # type: ignore[call-overload]
    if any(lift(graph, step).ndim for step in steps):
        raise blame.refuse("calls gradient with coordinates. Pass their spacing, or use numpy.diff")

    def slope(axis: int, step: object) -> Value:
        def at(start: int, stop: int | None) -> Value:
            return along(u, axis, slice(start, stop))

        first, last = at(1, 2) - at(0, 1), at(-1, None) - at(-2, -1)
        if edge_order == 2:
            first = (3 * first - at(2, 3) + at(1, 2)) / 2
            last = (3 * last - at(-2, -1) + at(-3, -2)) / 2
        return _joined([first, (at(2, None) - at(0, -2)) / 2, last], axis) / step

    steps = steps if len(steps) > 1 else (steps or (1,)) * len(axes)
    slopes = tuple(map(slope, axes, steps))
    return slopes if len(slopes) > 1 else slopes[0]


@provides("convolve")
def _convolve(graph: Graph, a: object, v: object, mode: Any = "full") -> Value:
    both = (with_axes(graph, each, "convolves") for each in (v, a))
    weights, data = sorted(both, key=lambda each: each.size)
    length = len(np.convolve(np.zeros(data.shape), np.zeros(weights.shape), mode))
    count = weights.size
    spare = length + count - 1 - data.size
    if graph.is_fit and all(arrays.is_lazy(each, 0) for each in (weights, data)):  # a loop
        last = arrays.arange(graph, length) + (count - 1 - (spare + 1) // 2)
        places = last[:, None] - arrays.arange(graph, count)
        inside = tnp.clip(places, 0, data.size - 1)
        return tnp.sum(tnp.where(places == inside, weights * data[inside], 0), -1)
    if count > _MOST_WEIGHTS:
        raise blame.refuse(f"convolves with over {_MOST_WEIGHTS} weights. Multiply by a matrix")
    padded = data.call("pad", data, ((spare + 1) // 2, spare // 2))
    terms = (weights[count - 1 - k] * padded[k : k + length] for k in range(count))
    return functools.reduce(operator.add, terms)


def _sums(graph: Graph, indices: Any, values: object, length: int) -> Value:
    """Return the sum of the values that go to each place."""
    rows = np.ravel(indices)
    order = np.argsort(rows, kind="stable")
    terms = lift(graph, values)
    terms = terms.call("broadcast_to", terms, np.shape(indices)).reshape(-1)
    return sparse.by_entries(graph, length, rows[order], order, np.ones(len(order)), terms)


def _check_fixed(indices: object) -> None:
    if arrays.holds_traced(indices):
        raise blame.refuse("adds at traced indices. Use numpy.where, and a sum")


@provides("bincount")
def _bincount(graph: Graph, x: Any, weights: object = None, minlength: int = 0) -> Value:
    _check_fixed(x)
    length = len(np.bincount(x, np.zeros(lift(graph, weights).shape), minlength))
    return _sums(graph, x, weights, length)


@provides("add.at")
def _add_at(graph: Graph, a: object, indices: Any, b: object) -> None:
    _check_fixed(indices)
    if type(a) is not TracedArray:
        graph.may_fill_blanks = True
        raise blame.refuse(f"adds traced values into a NumPy array. {blame.FILLS}")
    places = np.arange(a.size).reshape(a.shape)[indices]
    a[...] = a + _sums(graph, places, b, a.size).reshape(a.shape)
