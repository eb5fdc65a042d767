"""Reshaping and joining the long arrays of an ODE or a fit without unrolling them.

The result is one formula in its index, which chooses among its sources. An ODE's f mostly ends by
returning such a vector. So its `pieces` are noted too, and each can have a loop of its own.
"""

import contextvars
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuint._base.aliases import Integers, Shape
from gpuint._trace import arrays
from gpuint._trace.arrays import MAX_UNROLLED, elementwise, first_item, is_lazy, pick
from gpuint._trace.scalars import HALF, ZERO, Exact, Real, tnp
from gpuint._trace.values import Scalar, Value, items_of

SHORT = 6  # an axis of coordinates, which is unrolled
_MOST_UNGATHERED = 64  # items, which run faster when they are written out
_MOST_PIECES = 16

# Each move may double a formula. After many, a second trace without them can be the smaller.
is_allowed = contextvars.ContextVar("is_allowed", default=True)


def stays_lazy(*values: Value) -> bool:
    """Say whether some arrays are long, of a fit or an ODE's state, and have few formulas."""
    formulas = [items_of(value).size for value in values]
    stays = (
        sum(value.size for value in values) > MAX_UNROLLED
        and is_allowed.get()
        and max(formulas) <= SHORT
        and sum(formulas) <= _MOST_PIECES
        and (values[0].graph.is_fit or any(map(arrays.follows_state, values)))
        and any(count < value.size for count, value in zip(formulas, values, strict=True))
    )
    if stays:
        values[0].graph.has_flat_formulas = True
    return stays


def _at(array: Value, indices: Sequence[Any]) -> Scalar:
    """Return the item at traced indices, which are in range."""
    if not indices:
        return first_item(array)
    index, rest = indices[0], [slice(None)] * (array.ndim - 1)
    if is_lazy(array, 0):
        return _at(pick(array, [index, *rest]), indices[1:])
    *others, chosen = (_at(pick(array, [i, *rest]), indices[1:]) for i in range(array.shape[0]))
    for i, other in enumerate(others):
        chosen = first_item(tnp.where(index == Exact(i), other, chosen))
    return chosen


def _each_place(like: Value, shape: Shape, item: Callable[[Real], Scalar]) -> Value:
    """Return the array of a function of each item's place in C order."""
    graph = like.graph
    variable = Real(graph, graph.new_variable(), "i")  # the sources' own axes must not capture it
    formula, places = item(variable), arrays.arange(graph, shape[0])
    for length in shape[1:]:
        index = arrays.arange(graph, length)
        places = places[..., None] * Exact(length) + index
    places = arrays.unroll(places, [d for d, n in enumerate(shape) if 1 < n <= SHORT][-1:])
    return _for_each(formula, [variable], [places])


def _for_each(formula: Scalar, variables: Sequence[Real], indices: Sequence[Value]) -> Value:
    """Return the array of a formula, with arrays of indices in place of its variables."""

    def at(*own: Real) -> Scalar:
        binders = {x.node: index.node for x, index in zip(variables, own, strict=True)}
        substituted: Scalar = arrays.substitute(items_of(formula), binders).item()
        return substituted

    return elementwise(formula.graph, at, indices)


def reshape(array: Value, shape: Shape) -> Value:
    """Return an array's items in another shape."""

    def item(place: Any) -> Scalar:
        indices = list[Any]()
        for length in array.shape[:0:-1]:
            rest = first_item(tnp.floor((place + HALF) / Exact(length)))
            indices.append(place - rest * Exact(length))
            place = rest
        return _at(array, [place, *indices[::-1]])

    result = _each_place(array, shape, item)
    return _noted(result, _rows(array) or [result]) if len(shape) == 1 else result


def concatenate(vectors: Sequence[Value]) -> Value:
    """Join vectors."""
    vectors = [vector for vector in vectors if vector.size]
    starts = [*itertools.accumulate((vector.size for vector in vectors), initial=0)]

    def item(place: Real) -> Scalar:
        chosen, *later = (
            _at(vector, [tnp.clip(place - Exact(start), ZERO, Exact(vector.size - 1))])
            for vector, start in zip(vectors, starts, strict=False)
        )
        for own, start in zip(later, starts[1:], strict=False):
            chosen = first_item(tnp.where(place < Exact(start), chosen, own))
        return chosen

    result = _each_place(vectors[0], (starts[-1],), item)
    return _noted(result, [piece for vector in vectors for piece in pieces(vector)])


def roll(vector: Value, shift: int) -> Value:
    """Return a vector's items shifted round."""
    count = Exact(vector.size)
    back = Exact(-shift % vector.size)
    return _each_place(
        vector,
        vector.shape,
        lambda i: _at(vector, [tnp.where(i + back < count, i + back, i + back - count)]),
    )


def is_gathered(values: Sequence[Value], size: int) -> bool:
    """Say whether `gather` is the way to so many items of some arrays."""
    return size > _MOST_UNGATHERED and stays_lazy(*values)


def gather(values: Sequence[Value], places: Integers) -> Value:
    """Return the items at some places in the row of all those of some arrays."""
    graph = values[0].graph
    if places.ndim > 1 and places.shape[-1] <= SHORT:
        return arrays.stack(graph, [gather(values, x) for x in np.moveaxis(places, -1, 0)], -1)
    result = None
    for value in values:
        is_own = (places >= 0) & (places < value.size)
        if is_own.any():
            own = _indexed(value, np.where(is_own, places, places[is_own][0]))
            result = own if result is None else tnp.where(_table(value, is_own), own, result)
        places = places - value.size
    assert result is not None
    if any(value.dtype.kind == "c" for value in values):
        result = arrays.convert(result, np.dtype(complex))
    return elementwise(
        graph, lambda x, _: x, [result, arrays.lazy(first_item(result), places.shape)]
    )


def _table(like: Value, table: Any) -> Value:
    """Return an array of numbers, less the axes along which it is constant."""
    for axis in range(table.ndim):
        first = table.take([0], axis)
        table = first if (table == first).all() else table
    return arrays.captured(like.graph, table)


def _indexed(value: Value, places: Integers) -> Value:
    """Return the items of one array at places in C order."""
    graph, tables = value.graph, np.unravel_index(places, value.shape) if value.shape else ()
    if tables:
        value = value[tuple(slice(None) if np.ptp(x) else int(x.flat[0]) for x in tables)]
    indices = [_table(value, x) for x in tables if np.ptp(x)]
    variables = [Real(graph, graph.new_variable(), "i") for _ in indices]
    return _for_each(_at(value, variables), variables, indices) if indices else value


def note_splice(result: Value, vector: Value, start: int, new: Value) -> None:
    """Note that a vector is another, with new items from a place on."""
    end, own = start + new.size, []
    for first, last in ((0, start), (end, vector.size)):
        part, place = [], 0
        for piece in pieces(vector):
            low, high = max(first, place), min(last, place + piece.size)
            if low < high:
                part.append(
                    piece
                    if high - low == piece.size
                    else vector[low:high]
                    if piece.ndim > 1
                    else piece[low - place : high - place]
                )
            place += piece.size
        own.append(part)
    _noted(result, [*own[0], *pieces(new), *own[1]])


def _key(vector: Value) -> tuple[int, ...]:
    return vector.size, *arrays.nodes_of(first_item(vector))


def _noted(vector: Value, parts: Sequence[Value]) -> Value:
    if len(parts) <= _MOST_PIECES:
        vector.graph.pieces[_key(vector)] = [part.copy() for part in parts]
    return vector


def _rows(array: Value) -> list[Value] | None:
    """Return an array as pieces, if it has only a few lazy rows, or many short ones."""
    if array.ndim < 2 or items_of(array).size == array.size:
        return [array]
    if not is_lazy(array, 0):
        return [piece for row in array for piece in pieces(row)]
    is_short = math.prod(array.shape[1:]) <= SHORT
    return [arrays.unroll(array, range(1, array.ndim))] if is_short else None


def pieces(array: Value) -> list[Value]:
    """Return arrays with the same items in a row, each lazy on its first axis at most."""
    if array.ndim == 1 and is_lazy(array, 0):
        noted: list[Value] = array.graph.pieces.get(_key(array), [array])
        return noted
    return _rows(array) or [reshape(array, (array.size,))]
