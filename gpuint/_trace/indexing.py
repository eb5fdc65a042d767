"""Reading and writing traced arrays by NumPy's indices, which may themselves be traced."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuint._base.aliases import Flags, Integers, Shape
from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._trace import arrays, flat, raising, scalars
from gpuint._trace.arrays import elementwise, first_item, holds_traced, is_lazy, lift, pick, unroll
from gpuint._trace.scalars import NAN, ONE, ZERO, Exact, Real, tnp
from gpuint._trace.values import FUNCTIONS, Items, Traced, TracedArray, Value, items_of

_MOST_FILLED = 1000
_BASIC = (int, np.integer, slice, type(None), type(...))


def _complete(key: object, ndim: int) -> list[Any]:
    """Return a key with one entry for each axis, and any None."""
    entries = list(key) if isinstance(key, tuple) else [key]
    missing = ndim - sum(entry is not None and entry is not ... for entry in entries)
    if missing < 0:
        raise IndexError(f"too many indices for an array with {ndim} dimensions")
    at = next((i for i, entry in enumerate(entries) if entry is ...), len(entries))
    return [*entries[:at], *[slice(None)] * missing, *entries[at + 1 :]]


def subscript(graph: Graph, array: Value, key: Any) -> Value:
    """Return array[key], as NumPy does. A traced index that is out of range gives NaN."""
    if type(key) is int and type(array) is TracedArray and array.items.shape == array.shape[:1]:
        item: Value = array.items[key]  # as in y[0], which an ODE's f does at every turn
        return item
    entries = key if isinstance(key, tuple) else (key,)
    if type(array) is not TracedArray:
        if graph.neighbour and any(entry is not None for entry in entries):
            return lift(graph, graph.neighbour(array, entries))
        if any(entry is not None and entry is not ... for entry in entries):
            raise blame.object_to(f"indexes a traced number. {blame.WHOLE}")
        return arrays.lazy(array, (1,) * entries.count(None))
    if all(isinstance(entry, _BASIC) and not isinstance(entry, bool) for entry in entries):
        full = [int(e) if isinstance(e, np.integer) else e for e in _complete(key, array.ndim)]
        return arrays.view(array, lambda source: pick(source, full), lambda places: places[key])
    is_vector = array.ndim == len(entries) == 1
    if not holds_traced(key):
        if is_vector and is_lazy(array, 0):
            index = lift(graph, np.arange(len(array))[key])
            return elementwise(graph, lambda i: first_item(pick(array, [i])), [index])
        if flat.stays_lazy(array):
            places = np.arange(array.size).reshape(array.shape)[key]
            if flat.is_gathered([array], places.size):
                return flat.gather([array], places)
        items = items_of(unroll(array))[key]
        return arrays.build(graph, items.shape, items) if isinstance(items, np.ndarray) else items
    if is_vector:
        index = lift(graph, entries[0])
        return elementwise(graph, lambda i: first_item(_look_up(array, [i])), [index])
    complete = _complete(key, array.ndim)
    if not all(isinstance(entry, (*_BASIC, Real)) for entry in complete):
        raise blame.refuse(
            "indexes an array of several axes with a traced array. Use numpy.where in place of a "
            "mask, or index one row at a time"
        )
    # In NumPy this would be a view, but its place is not known, so it cannot be written through.
    return arrays.view(array, lambda source: _look_up(source, complete), None)


def _look_up(array: Value, key: Sequence[object]) -> Value:
    """Index with traced numbers, each of which may be out of range."""
    at = next((i for i, entry in enumerate(key) if isinstance(entry, Traced)), None)
    if at is None:
        return array[tuple(key)]
    graph, index = array.graph, key[at]
    if not isinstance(index, Real) or index.kind not in "iw":
        raise blame.refuse(
            "indexes with a traced value that is no whole number. Round it with numpy.floor, or "
            "use numpy.where in place of a mask"
        )
    axis = sum(entry is not None for entry in key[:at])
    count = array.shape[axis]
    if not count:
        raise IndexError(f"axis {axis} is empty, so no index fits it")
    length = Real(graph, graph.length(count), "i")
    position = tnp.where(index < ZERO, index + length, index)
    safe = scalars.np.fmin(tnp.fmax(position, ZERO), length - ONE)
    before = [slice(None)] * axis
    after = [slice(None)] * (array.ndim - axis - 1)
    if is_lazy(array, axis):
        chosen = pick(array, [*before, safe, *after])
    else:
        rows = [pick(array, [*before, i, *after]) for i in range(count)]
        chosen = rows.pop()
        for i, row in enumerate(rows):
            chosen = tnp.where(safe == Exact(i), row, chosen)
    missing = Real(graph, graph.literal(NAN), "w")  # so that a whole number may index in its turn
    chosen = tnp.where(safe == position, chosen, missing)
    rest = [*key[:at], *key[at + 1 :]]
    return _look_up(chosen, rest) if rest else chosen


def _check_indices(graph: Graph, shape: Shape, key: object) -> None:
    """Fail the elements for which NumPy would raise an IndexError."""
    entries = [entry for entry in _complete(key, len(shape)) if entry is not None]
    for index, count in zip(entries, shape, strict=True):
        if isinstance(index, Traced):
            error = IndexError(f"an index is out of bounds for an axis of size {count}")
            raising.fail_where(tnp.logical_or(index < -count, index >= count), error)


FUNCTIONS["check_indices"] = _check_indices


def _is_integer(item: object) -> bool:
    return type(item) is Real and item.kind == "i"


def _holds_integers(array: TracedArray) -> bool:
    """Say whether NumPy would have an array of integers, or a view of one."""
    if not (array.size and all(map(_is_integer, array.items.flat))):
        return False
    return array.view is None or _holds_integers(array.view.source)


def assign(graph: Graph, array: Value, key: Any, value: object) -> None:
    """Do array[key] = value."""
    if type(array) is not TracedArray:
        raise blame.refuse("assigns into a traced number. Use numpy.where, or an `if`")
    if not array.is_writable or array.path is not graph.path:
        raise blame.refuse(blame.READ_ONLY)
    value, dtype = lift(graph, value), array.dtype
    if value.dtype.kind == "c" and dtype.kind != "c":
        raise blame.refuse("writes a complex value into a real traced array. Use a = a + b")
    if _holds_integers(array):
        if not all(item.kind in "bi" for item in items_of(value).flat):
            raise blame.refuse(blame.TRUNCATES)
        value = elementwise(graph, lambda item: Real(graph, item.node, "i"), [value])
    elif value.dtype != dtype or _is_integer(first_item(value) if value.size else None):
        value = arrays.convert(value, dtype)
    if holds_traced(key):
        mask = lift(graph, key) if not isinstance(key, tuple) else None
        if mask is None or mask.dtype != bool or mask.shape != array.shape or value.shape:
            raise blame.refuse("assigns at a traced index. Use numpy.where")
        key, value = ..., tnp.where(mask, value, array)
    is_all = key is ... or (isinstance(key, slice) and key == slice(None))
    if is_all and array.view is None and value.shape in ((), array.shape):
        array.items = items_of(elementwise(graph, lambda _, new: new, [array, value]))
        return
    owner, places = array.locate()
    # For each of the owner's values, the place of its new one, or -1. NumPy does the broadcasting.
    chosen, sources = places[key], np.full(owner.size, -1)
    spread = np.empty(np.shape(chosen), int)
    spread[...] = np.arange(value.size).reshape(value.shape)
    sources[chosen] = spread
    before = owner.copy() if graph.systems and owner.ndim == 1 and is_lazy(owner, 0) else None
    owner.items = _replaced(owner, sources.reshape(owner.shape), value)
    if before is not None and is_lazy(owner, 0) and value.size == spread.size > 0:
        start = int(np.min(chosen))
        if np.array_equal(sources[start : start + value.size], np.arange(value.size)):
            flat.note_splice(owner, before, start, value)


def _is_filled_by_a_loop(array: TracedArray, is_new: Flags) -> bool:
    """Say whether items are assigned one by one. Each would add a select to a lazy formula."""
    nodes, number = array.graph.nodes, arrays.nodes_of(first_item(array))[-1]
    for _ in range(4):
        if nodes[number].op is not Op.SELECT:
            return False
        number = nodes[number].operands[-1]
    return is_new.sum() == 1 and array.size <= _MOST_FILLED


def _replaced(array: TracedArray, sources: Integers, value: Value) -> Items:
    """Return an array's items, with those of `value` wherever `sources` has a place in it."""
    is_new = sources >= 0
    stays_lazy = array.items.shape != array.shape and not _is_filled_by_a_loop(array, is_new)
    if array.ndim > 1 and flat.is_gathered([array, value], array.size):
        if is_new.sum() > flat.SHORT or array.size > _MOST_FILLED:
            kept = np.arange(array.size).reshape(array.shape)
            places = np.where(is_new, array.size + sources, kept)
            return items_of(flat.gather([array, value], places))
        stays_lazy = False  # a short row, which more are likely to follow
    if stays_lazy and value.ndim < 2 and value.size:
        new = value[lift(array.graph, np.maximum(sources, 0))] if value.shape else value
        new = arrays.convert(new, array.dtype)
        return items_of(array.call("where", is_new, new, array))
    items = items_of(unroll(array)).copy()
    items[is_new] = items_of(unroll(value)).reshape(-1)[sources[is_new]]
    return items
