"""Traced arrays: making them, broadcasting, indexing and reducing, with axes that may be lazy."""

import functools
import itertools
import math
import numbers
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuint._inputs import as_array, on_host
from gpuint._trace import blame, scalars
from gpuint._trace.graph import ARRAYS, MAX_NODES, Graph
from gpuint._trace.scalars import NAN, NUMBERS, ZERO, Exact, Real
from gpuint._trace.values import Scalar, Traced, TracedArray, TracedComplex, escaped

Value = Scalar | TracedArray
Shape = tuple[int, ...]

MAX_UNROLLED = 16  # a larger captured array is lazy


def boxed(items: Iterable[Any], shape: Shape) -> NDArray[Any]:
    """Return an array of objects, without letting NumPy look into them."""
    return np.fromiter(items, object, math.prod(shape)).reshape(shape)


def build(graph: Graph, shape: Shape, items: NDArray[Any]) -> Any:
    """Return an array, or its only item if it has no axes."""
    return TracedArray(graph, shape, items) if shape else items.flat[0]


def items_of(value: Value) -> NDArray[Any]:
    """Return the items of an array or a scalar."""
    return value.items if isinstance(value, TracedArray) else boxed([value], ())


def is_lazy(value: Value, axis: int) -> bool:
    """Say whether one expression stands for all of an axis."""
    return isinstance(value, TracedArray) and value.items.shape[axis] != value.shape[axis]


def axis_index(graph: Graph, axis: int, ndim: int) -> int:
    """Return the node that a lazy axis's items call their index."""
    return graph.add("axis", ndim - axis)


def _indices(graph: Graph, shape: Shape) -> list[int]:
    ndim = len(shape)
    return [axis_index(graph, d, ndim) if n > 1 else graph.literal(0) for d, n in enumerate(shape)]


def lazy(item: Scalar, shape: Shape) -> Any:
    """Return the array whose every axis is lazy."""
    held = tuple(min(n, 1) for n in shape)
    return build(item.graph, shape, boxed([item] * math.prod(held), held))


def arange(graph: Graph, count: int) -> Any:
    """Return 0, 1, ... as a lazy vector."""
    return lazy(Real(graph, _indices(graph, (count,))[0], "i"), (count,))


def stored(
    graph: Graph, source: int, offset: int, strides: Sequence[int], shape: Shape, kind: str
) -> Any:
    """Return the array that lies in an input. `kind` is that of its dtype."""
    steps = [*itertools.chain(*zip(_indices(graph, shape), strides, strict=True))]
    return lazy(
        of_kind(graph, kind, lambda part: graph.add("load", (source, part), offset, *steps)), shape
    )


def of_kind(graph: Graph, kind: str, read: Callable[[int], int]) -> Scalar:
    """Return a scalar of a dtype's kind, given the node of each part."""
    if kind == "c":
        return TracedComplex(Real(graph, read(0)), Real(graph, read(1)))
    return Real(graph, read(0), {"b": "b", "i": "i", "u": "i"}.get(kind, "f"))


def lift(graph: Graph, value: Any, unrolled: int = MAX_UNROLLED) -> Any:
    """Return anything that NumPy would compute with as a traced scalar or array."""
    if isinstance(value, Traced):
        if value.graph is not graph:
            raise escaped()
        return value
    if isinstance(value, NUMBERS) and not isinstance(value, np.timedelta64):
        return scalars.lift(graph, value)
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.tolist()
        return lift(graph, value)
    if isinstance(value, list | tuple) and holds_traced(value):
        return stack(graph, value)
    if isinstance(value, numbers.Real):
        return scalars.lift(graph, float(value))
    array = on_host(as_array(value, "a value that the function computes with"))
    if array.size <= unrolled:
        return build(
            graph, array.shape, boxed((scalars.lift(graph, x) for x in array.flat), array.shape)
        )
    steps = [graph.length(8 * math.prod(array.shape[d + 1 :])) for d in range(array.ndim - 1)]
    steps += [graph.literal(8)] * (array.ndim > 0)
    if array.dtype.kind != "c":
        return stored(graph, ARRAYS, graph.store(array), steps, array.shape, array.dtype.kind)
    re, im = (items_of(lift(graph, part, 0)).flat[0] for part in (array.real, array.imag))
    return lazy(TracedComplex(re, im), array.shape)


def holds_traced(value: object) -> bool:
    """Say whether a value is traced, or is a sequence with traced values in it."""
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(isinstance(item, Traced) for item in value.flat)
    if isinstance(value, list | tuple):
        return any(map(holds_traced, value))
    return isinstance(value, Traced)


def nodes_of(item: Scalar) -> list[int]:
    """Return the nodes that a scalar has."""
    if isinstance(item, Real):
        return [item.node]
    return [item.im.node] if item.re is None else [item.re.node, item.im.node]


def with_nodes(item: Scalar, nodes: Sequence[int]) -> Scalar:
    """Return a scalar like `item`, with other nodes."""
    graph = item.graph
    if isinstance(item, Real):
        return Real(graph, nodes[0], item.kind)
    return TracedComplex(None if item.re is None else Real(graph, nodes[0]), Real(graph, nodes[-1]))


def substitute(items: NDArray[Any], binders: Mapping[int, int]) -> NDArray[Any]:
    """Return items with binders replaced by nodes."""
    if all(old == new for old, new in binders.items()) or not items.size:
        return items
    roots = [node for item in items.flat for node in nodes_of(item)]
    new = iter(items.flat[0].graph.substitute(roots, binders))
    changed = (with_nodes(item, [next(new) for _ in nodes_of(item)]) for item in items.flat)
    return boxed(changed, items.shape)


def unroll(value: Any, axes: Iterable[int] | None = None) -> Any:
    """Return a value none of whose `axes` is lazy."""
    for axis in range(value.ndim) if axes is None else axes:
        if not is_lazy(value, axis):
            continue
        graph, count = value.graph, value.shape[axis]
        if count * value.items.size > MAX_NODES // 4:
            raise blame.refuse(
                f"needs each value of a traced array of shape {value.shape} by itself, but the "
                f"limit for that is {MAX_NODES // 4} values. A longer array takes elementwise "
                "functions, slices, sums and rules"
            )
        index = axis_index(graph, axis % value.ndim, value.ndim)
        slabs = [substitute(value.items, {index: graph.literal(i)}) for i in range(count)]
        value = TracedArray(graph, value.shape, np.concatenate(slabs, axis))
    return value


def _align(values: Sequence[Value]) -> tuple[Shape, list[NDArray[Any]]]:
    """Return the shape that values broadcast to, and items that broadcast as they do."""
    shape = np.broadcast_shapes(*{value.shape for value in values})
    held = [items_of(value) for value in values]
    if all(items.size == 1 for items in held):
        return shape, held
    full = [d for d, n in enumerate(np.broadcast_shapes(*{x.shape for x in held})[::-1]) if n > 1]
    return shape, [items_of(unroll(v, [-1 - d for d in full if d < v.ndim])) for v in values]


def elementwise(graph: Graph, function: Callable[..., Any], values: Sequence[Value]) -> Any:
    """Apply a function of scalars to values that broadcast."""
    shape, held = _align(values)
    together = np.broadcast(*held)
    results = [function(*items) for items in together]
    return build(graph, shape, boxed(results, together.shape))


def stack(graph: Graph, values: Iterable[Any], axis: int = 0) -> Any:
    """Join values of one shape along a new axis."""
    lifted = [lift(graph, value) for value in values]
    if len({value.shape for value in lifted}) != 1:
        raise ValueError(f"values of shapes {[v.shape for v in lifted]} cannot form one array")
    shape, held = _align(lifted)
    joined = TracedArray(graph, (len(held), *shape), np.stack(held))
    if any(isinstance(item, TracedComplex) for item in joined.items.flat):
        joined = elementwise(graph, as_complex, [joined])
    order = list(range(1, joined.ndim))
    order.insert(range(joined.ndim)[axis], 0)
    return transpose(joined, order)


def as_complex(z: Scalar) -> TracedComplex:
    """Return a scalar as a complex one."""
    return z if isinstance(z, TracedComplex) else TracedComplex(z, scalars.exact(z, 0))


def _view(array: TracedArray, shape: Shape, items: NDArray[Any]) -> Any:
    view = build(array.graph, shape, items)
    if shape and (array.is_shared or array.items.shape != array.shape):
        array.is_shared = view.is_shared = True
    return view


def transpose(array: Any, order: Sequence[int]) -> Any:
    """Return an array with its axes in another order."""
    graph, ndim = array.graph, array.ndim
    if list(order) == list(range(ndim)):
        return array
    moved = {
        axis_index(graph, old % ndim, ndim): axis_index(graph, new, ndim)
        for new, old in enumerate(order)
        if is_lazy(array, old)
    }
    items = substitute(array.items.transpose(order), moved)
    return _view(array, tuple(array.shape[d] for d in order), items)


def pick(array: Any, key: Sequence[int | slice | Real | None]) -> Any:
    """Index every axis. A traced index is in range, and its axis is lazy."""
    graph = array.graph
    ndim = sum(entry is None or isinstance(entry, slice) for entry in key)
    shape: list[int] = []
    held: list[int | slice | None] = []
    binders, axis = {}, -1
    for entry in key:
        if entry is None:
            shape.append(1)
            held.append(None)
            continue
        axis += 1
        count = array.shape[axis]
        if isinstance(entry, int) and not -count <= entry < count:
            raise IndexError(f"index {entry} is out of bounds for axis {axis} with size {count}")
        if isinstance(entry, slice):
            chosen = range(count)[entry]
            shape.append(len(chosen))
        if not is_lazy(array, axis):
            held.append(0 if isinstance(entry, Real) else entry)
            continue
        if isinstance(entry, slice):
            held.append(slice(min(len(chosen), 1)))
            index = _sliced_index(graph, chosen, axis_index(graph, len(shape) - 1, ndim))
        else:
            held.append(0)
            index = entry.node if isinstance(entry, Real) else graph.number(float(entry % count))
        binders[axis_index(graph, axis, array.ndim)] = index
    return _view(array, tuple(shape), substitute(array.items[(*held, ...)], binders))


def _sliced_index(graph: Graph, chosen: range, index: int) -> int:
    if len(chosen) < 2:
        return graph.number(float(chosen.start))
    if chosen.step != 1:
        index = graph.add("multiply", None, index, graph.number(float(chosen.step)))
    return (
        graph.add("add", None, index, graph.number(float(chosen.start))) if chosen.start else index
    )


def _complete(key: Any, ndim: int) -> list[Any]:
    """Return a key with one entry for each axis, and any None."""
    entries = list(key) if isinstance(key, tuple) else [key]
    missing = ndim - sum(entry is not None and entry is not ... for entry in entries)
    if missing < 0:
        raise IndexError(f"too many indices for an array with {ndim} dimensions")
    at = next((i for i, entry in enumerate(entries) if entry is ...), len(entries))
    return [*entries[:at], *[slice(None)] * missing, *entries[at + 1 :]]


def subscript(graph: Graph, array: Any, key: Any) -> Any:
    """Return array[key], as NumPy does. A traced index that is out of range gives NaN."""
    if not array.shape:
        entries = key if isinstance(key, tuple) else (key,)
        if any(entry is not None and entry is not ... for entry in entries):
            raise blame.refuse(f"indexes a traced number. {blame.WHOLE}")
        return lazy(array, (1,) * entries.count(None))
    basic = int | np.integer | slice | type(None) | type(...)
    entries = key if isinstance(key, tuple) else (key,)
    if all(isinstance(entry, basic) and not isinstance(entry, bool) for entry in entries):
        complete = _complete(key, array.ndim)
        return pick(array, [int(e) if isinstance(e, np.integer) else e for e in complete])
    if not holds_traced(key) and (array.items.shape == array.shape or array.ndim > 1):
        items = unroll(array).items[key]
        return build(graph, items.shape, items) if isinstance(items, np.ndarray) else items
    if array.ndim == len(entries) == 1:
        index = entries[0]
        if not holds_traced(index):
            index = np.arange(array.shape[0])[index]
        return elementwise(graph, lambda i: _look_up(array, [i]), [lift(graph, index)])
    complete = _complete(key, array.ndim)
    if not all(isinstance(entry, basic | Real) for entry in complete):
        raise blame.refuse("indexes several axes with traced arrays. Index one axis at a time")
    return _look_up(array, complete)


def _look_up(array: Any, key: list[Any]) -> Any:
    """Index with traced numbers, each of which may be out of range."""
    at = next((i for i, entry in enumerate(key) if isinstance(entry, Traced)), None)
    if at is None:
        return array[tuple(key)]
    graph, index = array.graph, key[at]
    if not isinstance(index, Real) or index.kind != "i":
        raise blame.refuse(
            "indexes with a traced value that is no whole number. Round it with numpy.floor, or "
            "use numpy.where in place of a mask"
        )
    axis = sum(entry is not None for entry in key[:at])
    count = array.shape[axis]
    length = Real(graph, graph.length(count), "i")
    index = np.where(index < ZERO, index + length, index)
    safe = np.fmin(np.fmax(index, ZERO), length - Exact(1))
    before = [slice(None)] * axis
    after = [slice(None)] * (array.ndim - axis - 1)
    if is_lazy(array, axis):
        chosen = pick(array, [*before, safe, *after])
    else:
        rows = [pick(array, [*before, i, *after]) for i in range(count)]
        chosen = np.select([safe == Exact(i) for i in range(count)], rows, NAN)
    chosen = np.where(safe == index, chosen, NAN)
    rest = [*key[:at], *key[at + 1 :]]
    return _look_up(chosen, rest) if rest else chosen


def assign(graph: Graph, array: TracedArray, key: Any, value: Any) -> None:
    """Do array[key] = value."""
    value = lift(graph, value)
    if array.is_shared:
        raise blame.refuse(
            "changes an argument, or a long traced array that shares its values with a slice. "
            "Make a new array, as in y = y * 2, or with numpy.where"
        )
    if value.dtype.kind == "c" and array.dtype.kind != "c":
        raise blame.refuse("writes a complex value into a real traced array. Use a = a + b")
    if holds_traced(key) or array.items.shape != array.shape:
        chosen = key if holds_traced(key) else True
        if key is not ... and not holds_traced(key):
            chosen = np.zeros(array.shape, bool)
            chosen[key] = True
        is_mask = chosen is True or lift(graph, chosen).dtype == bool
        if key is ... or (is_mask and not value.shape):
            value, key = value if key is ... else np.where(chosen, value, array), ...
        elif holds_traced(key):
            raise blame.refuse("assigns at a traced index. Use numpy.where")
    if array.dtype.kind == "c":
        value = elementwise(graph, as_complex, [value])
    if key is ... and array.items.shape != array.shape:
        if np.broadcast_shapes(value.shape, array.shape) != array.shape:
            raise ValueError(f"shape {value.shape} does not broadcast to {array.shape}")
        array.items = elementwise(graph, lambda _, new: new, [array, value]).items
        return
    array.items = unroll(array).items
    items = items_of(unroll(value))
    array.items[key] = items if isinstance(array.items[key], np.ndarray) else items.flat[0]


_FOLDS = {"sum": operator.add, "prod": operator.mul, "amax": np.maximum, "amin": np.minimum}


def reduce(array: Any, loop: str, axis: int) -> Any:
    """Reduce one axis by "sum", "prod", "amax" or "amin"."""
    graph, ndim, count = array.graph, array.ndim, array.shape[axis]
    shape = array.shape[:axis] + array.shape[axis + 1 :]
    lines = np.moveaxis(array.items, axis, -1)
    if is_lazy(array, axis):
        index = graph.new_index(count, [node for x in lines.flat for node in nodes_of(x)] or [0])
        terms = substitute(lines, {axis_index(graph, axis, ndim): index})
        totals = [_loop(loop, index, term) for term in terms.flat]
    elif count == 0 and loop in ("amax", "amin"):
        raise ValueError("an empty array has no maximum or minimum")
    else:
        empty = [scalars.lift(graph, Exact(loop == "prod"))] * (count == 0)
        rows = lines.reshape(math.prod(lines.shape[:-1]), count)
        totals = [functools.reduce(_FOLDS[loop], [*empty, *row]) for row in rows]
    moved = {
        axis_index(graph, d, ndim): axis_index(graph, d, ndim - 1)
        for d in range(axis)
        if is_lazy(array, d)
    }
    return build(graph, shape, substitute(boxed(totals, lines.shape[:-1]), moved))


def _loop(loop: str, index: int, term: Scalar) -> Any:
    if isinstance(term, TracedComplex) and loop != "sum":
        if loop != "prod":
            raise blame.refuse("takes the maximum or minimum of complex values. Take abs first")
        turn = TracedComplex(None, _loop("sum", index, np.angle(term)))
        return _loop("prod", index, abs(term)) * np.exp(turn)
    total = with_nodes(term, [term.graph.add(loop, None, index, x) for x in nodes_of(term)])
    if isinstance(total, Real) and total.kind == "b" and loop == "sum":
        total.kind = "i"
    return total


def each(
    graph: Graph, function: Callable[..., Any], values: Sequence[Value], whole: Sequence[int]
) -> Any:
    """Call a function on each element of values that broadcast, less their last `whole` axes.

    The function is traced once for all of a lazy axis. Its own axes come last in the result.
    """
    batches = [value.shape[: value.ndim - n] for value, n in zip(values, whole, strict=True)]
    shape = np.broadcast_shapes(*batches)
    if 0 in shape:
        raise ValueError("a batch inside a traced function must not be empty")
    ndim = len(shape)
    held = np.broadcast_shapes(
        *(items_of(v).shape[: len(b)] for v, b in zip(values, batches, strict=True))
    )
    variables = {d: graph.new_variable() for d in range(ndim) if held[d] != shape[d]}
    values = [
        unroll(value, [d for d in range(len(batch)) if d + ndim - len(batch) not in variables])
        for value, batch in zip(values, batches, strict=True)
    ]
    results = []
    for place in np.ndindex(*held):
        at = [Real(graph, variables[d], "i") if d in variables else i for d, i in enumerate(place)]
        arguments = []
        for value, batch, n in zip(values, batches, whole, strict=True):
            key = [i if length > 1 else 0 for i, length in zip(at[::-1], batch[::-1], strict=False)]
            arguments.append(pick(value, [*key[::-1], *[slice(None)] * n]) if batch else value)
        results.append(function(*arguments))
    joined = stack(graph, results)
    own = joined.shape[1:]
    axes = {variable: axis_index(graph, d, ndim + len(own)) for d, variable in variables.items()}
    items = substitute(joined.items, axes).reshape(held + joined.items.shape[1:])
    return build(graph, shape + own, items)
