"""Traced arrays: making them, broadcasting, slicing and reducing, with axes that may be lazy."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpuint._base.aliases import Shape
from gpuint._device.inputs import as_array, is_labelled, on_host, refuse_annotated
from gpuint._ir import blame
from gpuint._ir.graph import ELEMENT, MAX_NODES, Graph
from gpuint._ir.nodes import Source, Stride
from gpuint._ir.operations import Op
from gpuint._ir.recipe import ARRAYS
from gpuint._ir.records import INDEX
from gpuint._trace import complexes, scalars
from gpuint._trace.scalars import NUMBERS, Exact, Real, tnp
from gpuint._trace.values import (
    Items,
    Labelled,
    Move,
    Scalar,
    Traced,
    TracedArray,
    TracedComplex,
    Value,
    View,
    current_graph,
    escaped,
    items_of,
)

Operand = Value | NDArray[Any]  # for formulas that NumPy evaluates at once where it can

MAX_UNROLLED = 16  # a larger captured array is lazy
_T = TypeVar("_T")
_AXIS = Op.AXIS
_PLAIN = {float, int, complex, np.float64, Exact}


def boxed(items: Iterable[object], shape: Shape) -> Items:
    """Return an array of objects, without letting NumPy look into them."""
    return np.fromiter(items, object, math.prod(shape)).reshape(shape)


def build(graph: Graph, shape: Shape, items: Items) -> Value:
    """Return an array, or its only item if it has no axes."""
    return TracedArray(graph, shape, items) if shape else items.flat[0]


def first_item(value: Value) -> Scalar:
    """Return a scalar itself, or the first item of an array."""
    return value.items.flat[0] if type(value) is TracedArray else value


def is_lazy(value: Value, axis: int) -> bool:
    """Say whether one expression stands for all of an axis."""
    return type(value) is TracedArray and value.items.shape[axis] != value.shape[axis]


def axis_index(graph: Graph, axis: int, ndim: int) -> int:
    """Return the node of the index along a lazy axis."""
    return graph.add(_AXIS, attribute=ndim - axis)


def _indices(graph: Graph, shape: Shape) -> list[int]:
    ndim = len(shape)
    return [axis_index(graph, d, ndim) if n > 1 else graph.literal(0) for d, n in enumerate(shape)]


def lazy(item: Scalar, shape: Shape) -> Value:
    """Return the array whose every axis is lazy."""
    if not shape:
        return item
    if 0 in shape:
        return TracedArray(item.graph, shape, np.empty([min(n, 1) for n in shape], object))
    items = np.empty((1,) * len(shape), object)
    items[(0,) * len(shape)] = item
    return TracedArray(item.graph, shape, items)


def arange(graph: Graph, count: int) -> Value:
    """Return 0, 1, ... as a lazy vector."""
    return lazy(Real(graph, _indices(graph, (count,))[0], "i"), (count,))


def strides_of(graph: Graph, source: int, ndim: int) -> list[int]:
    """Return the nodes of the strides of an input's whole axes."""
    return [graph.add(Op.STRIDE, attribute=Stride(source, axis)) for axis in range(ndim)]


def stored(
    graph: Graph, source: int, offset: int, strides: Sequence[int], shape: Shape, kind: str
) -> Value:
    """Return the array that lies in an input. `kind` is that of its dtype."""
    steps = [*itertools.chain(*zip(_indices(graph, shape), strides, strict=True))]

    def read(part: int) -> int:
        return graph.add(Op.LOAD, offset, *steps, attribute=Source(source, part))

    return lazy(of_kind(graph, kind, read), shape)


def of_kind(graph: Graph, kind: str, read: Callable[[int], int]) -> Scalar:
    """Return a scalar of a dtype's kind, given the node of each part."""
    if kind == "c":
        return TracedComplex(Real(graph, read(0)), Real(graph, read(1)))
    return Real(graph, read(0), {"b": "b", "i": "i", "u": "i"}.get(kind, "f"))


def lift(graph: Graph, value: Any, unrolled: int = MAX_UNROLLED) -> Value:
    """Return anything that NumPy would compute with as a traced scalar or array."""
    if type(value) in _PLAIN:
        return scalars.lift(graph, value)
    if type(value) is Real or type(value) is TracedArray or type(value) is TracedComplex:
        if value.graph is not graph:
            raise escaped()
        return value
    if isinstance(value, Labelled):
        return lift(graph, value.values)
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            _checked(refuse_annotated, value)
            return lift(graph, value.tolist())
    elif isinstance(value, NUMBERS) and not isinstance(value, np.timedelta64):
        return scalars.lift(graph, value)
    elif isinstance(value, list | tuple) and holds_traced(value):
        return stack(graph, value)
    elif is_labelled(value) and holds_traced(value):
        return lift(graph, value.data)
    array = as_data(value)
    if array.size <= unrolled or not array.ndim:
        items = boxed((scalars.lift(graph, x) for x in array.flat), array.shape)
        return build(graph, array.shape, items)
    return captured(graph, array)


def captured(graph: Graph, array: NDArray[np.generic], *, may_change: bool = True) -> Value:
    """Return an array of numbers as a lazy one."""
    shape, kind = array.shape, array.dtype.kind
    size = 16 if kind == "c" else 8
    place = []
    for axis, index in enumerate(_indices(graph, shape), 1):
        is_last = axis == len(shape)
        stride = graph.literal(size) if is_last else graph.length(size * math.prod(shape[axis:]))
        place += [index, stride]
    offset = graph.store(array, may_change=may_change)

    def read(part: int) -> int:
        start = graph.add(Op.ADD, offset, graph.literal(8)) if part else offset
        return graph.add(Op.LOAD, start, *place, attribute=Source(ARRAYS, 0))

    return lazy(of_kind(graph, kind, read), shape)


def _checked(check: Callable[[object, str], _T], value: object) -> _T:
    """Run one of the checks of an input, and blame the user's line if it fails."""
    try:
        return check(value, "a value that")
    except TypeError as error:
        raise blame.refuse(f"computes with {str(error).rstrip('.')}") from None


def as_data(value: object) -> NDArray[Any]:
    """Return a captured value as an array of numbers."""
    value = np.asarray(value) if isinstance(value, Table) else value
    if type(value) is np.ndarray and value.dtype.char in "dD":
        return value
    if isinstance(value, np.matrix):
        raise blame.refuse("computes with a numpy.matrix. Use numpy.asarray, and @ for products")
    return on_host(_checked(as_array, value))


def holds_traced(value: Any) -> bool:
    """Say whether a value is traced, or is a sequence with traced values in it."""
    if isinstance(value, Traced):
        return True
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(isinstance(item, Traced) for item in value.flat)
    if isinstance(value, list | tuple):
        return any(map(holds_traced, value))
    return type(value) is not float and is_labelled(value) and holds_traced(value.data)


def nodes_of(item: Scalar) -> list[int]:
    """Return the nodes that a scalar has."""
    return [item.re.node, item.im.node] if type(item) is TracedComplex else [item.node]


def _rebuilt(item: Scalar, nodes: Iterator[int]) -> Scalar:
    """Return a scalar like `item`, with the next one or two nodes."""
    if type(item) is Real:
        return Real(item.graph, next(nodes), item.kind)
    return TracedComplex(Real(item.graph, next(nodes)), Real(item.graph, next(nodes)))


def substitute(items: Items, binders: Mapping[int, int]) -> Items:
    """Return items with binders replaced by nodes."""
    if all(old == new for old, new in binders.items()) or not items.size:
        return items
    roots = [node for item in items.flat for node in nodes_of(item)]
    new = iter(items.flat[0].graph.substitute(roots, binders))
    return boxed((_rebuilt(item, new) for item in items.flat), items.shape)


def unroll(value: Value, axes: Iterable[int] | None = None) -> Value:
    """Return a value none of whose `axes` is lazy."""
    for axis in range(value.ndim) if axes is None else axes:
        if not is_lazy(value, axis):
            continue
        graph, count, items = value.graph, value.shape[axis], items_of(value)
        if count * items.size > MAX_NODES // 4:
            raise blame.refuse(
                f"needs each value of a traced array of shape {value.shape} by itself, but the "
                f"limit for that is {MAX_NODES // 4} values. A longer array takes elementwise "
                "functions, slices, sums and rules"
            )
        index = axis_index(graph, axis % value.ndim, value.ndim)
        slabs = [substitute(items, {index: graph.literal(i)}) for i in range(count)]
        value = TracedArray(graph, value.shape, np.concatenate(slabs, axis))
    return value


def _align(values: Sequence[Value]) -> tuple[Shape, list[Items]]:
    """Return the shape that values broadcast to, and items that broadcast as they do."""
    shapes, held = {v.shape for v in values if v.shape}, [items_of(v) for v in values]
    shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    if len({items.shape for items in held if items.shape}) < 2:  # lazy along the same axes
        return shape, held
    full = [d for d, n in enumerate(np.broadcast_shapes(*{x.shape for x in held})[::-1]) if n > 1]
    return shape, [items_of(unroll(v, [-1 - d for d in full if d < v.ndim])) for v in values]


def elementwise(graph: Graph, function: Callable[..., Scalar], values: Sequence[Value]) -> Value:
    """Apply a function of scalars to values that broadcast."""
    if graph.elements:
        _note_meetings(graph, values)
    singles, shapes = [], set()
    for value in values:
        if type(value) is not TracedArray:
            singles.append(value)
        elif (items := value.items).size == 1:
            singles.append(items.item())
            shapes.add(value.shape)
    if len(singles) == len(values) and len(shapes) < 2:
        return lazy(function(*singles), shapes.pop() if shapes else ())
    shape, held = _align(values)
    together = np.broadcast(*held)
    results = [function(*items) for items in together]
    return build(graph, shape, boxed(results, together.shape))


def _note_meetings(graph: Graph, values: Sequence[Value]) -> None:
    """Record the single values that are broadcast along a vector, for `ambiguity`."""
    length = max([value.shape[-1] for value in values if value.shape], default=1)
    for value in values if length > 1 else ():
        if not value.shape or (value.shape[-1] == 1 and value.size):
            graph.meetings.append((nodes_of(first_item(value)), length))


def stack(graph: Graph, values: Iterable[object], axis: int = 0) -> Value:
    """Join values of one shape along a new axis."""
    lifted = [lift(graph, value) for value in values]
    if len({value.shape for value in lifted}) != 1:
        raise ValueError(f"values of shapes {[v.shape for v in lifted]} cannot form one array")
    shape = (len(lifted), *lifted[0].shape)
    items = np.stack(_align(lifted)[1]) if shape[1:] else boxed(lifted, shape)
    joined = build(graph, shape, items)
    if len({item.dtype for item in items.flat}) > 1:
        joined = convert(joined, joined.dtype)
    order = list(range(1, joined.ndim))
    order.insert(range(joined.ndim)[axis], 0)
    return transpose(joined, order)


def convert(value: Value, dtype: np.dtype[np.generic]) -> Value:
    """Return a copy cast to bool, float or complex. A complex value cannot be cast to float."""
    casts: dict[str, Callable[..., Scalar]]
    casts = {"b": scalars.truth, "f": scalars.as_float, "c": _as_complex}
    return elementwise(value.graph, casts[dtype.kind], [value])


def from_parts(re: Value, im: Value) -> Value:
    """Return the complex value with these real and imaginary parts."""
    return elementwise(re.graph, TracedComplex, [re, im])


def _as_complex(z: Scalar) -> TracedComplex:
    return z if isinstance(z, TracedComplex) else TracedComplex(*complexes.parts(z))


def view(array: Value, make: Callable[[Value], Value], move: Move | None) -> Value:
    """Return make(array), which shares its values with the array if NumPy's move(array) would."""
    result = make(array)
    if type(result) is TracedArray and type(array) is TracedArray and result is not array:
        result.follow(View(array, make, move))
    return result


def transpose(array: Value, order: Sequence[int]) -> Value:
    """Return an array with its axes in another order."""
    graph, ndim = array.graph, array.ndim
    if list(order) == list(range(ndim)):
        return array
    moved = {
        axis_index(graph, old % ndim, ndim): axis_index(graph, new, ndim)
        for new, old in enumerate(order)
        if is_lazy(array, old)
    }
    items = substitute(items_of(array).transpose(order), moved)
    return build(graph, tuple(array.shape[d] for d in order), items)


def follows_state(array: Value) -> bool:
    """Say whether an array depends on an ODE's state. Indices into it are then literals."""
    graph = array.graph
    if not graph.systems or not array.size:
        return False
    return any(graph.free[nodes_of(item)[0]] & graph.systems for item in items_of(array).flat)


def pick(array: Value, key: Sequence[int | slice | Real | None]) -> Value:
    """Index every axis. A traced index is in range, and its axis is lazy."""
    graph = array.graph
    ndim = sum(entry is None or type(entry) is slice for entry in key)
    shape: list[int] = []
    held: list[int | slice | None] = []
    binders, axis = {}, -1
    is_literal = items_of(array).size < array.size and follows_state(array)
    place = graph.literal if is_literal else lambda at: graph.number(at, INDEX)
    for entry in key:
        if entry is None:
            shape.append(1)
            held.append(None)
            continue
        axis += 1
        count = array.shape[axis]
        if type(entry) is int and not -count <= entry < count:
            raise IndexError(f"index {entry} is out of bounds for axis {axis} with size {count}")
        if type(entry) is slice:
            chosen = range(count)[entry]
            shape.append(len(chosen))
        if not is_lazy(array, axis):
            held.append(0 if isinstance(entry, Real) else entry)
            continue
        if type(entry) is slice:
            held.append(slice(min(len(chosen), 1)))
            index = _sliced_index(graph, chosen, axis_index(graph, len(shape) - 1, ndim), place)
        else:
            held.append(0)
            index = entry.node if isinstance(entry, Real) else place(float(entry % count))
        binders[axis_index(graph, axis, array.ndim)] = index
    return build(graph, tuple(shape), substitute(items_of(array)[(*held, ...)], binders))


def _sliced_index(graph: Graph, chosen: range, index: int, place: Callable[[float], int]) -> int:
    if len(chosen) < 2:
        return place(float(chosen.start))
    if chosen.step != 1:
        index = graph.add(Op.MULTIPLY, index, place(float(chosen.step)))
    return graph.add(Op.ADD, index, place(float(chosen.start))) if chosen.start else index


_FOLDS: dict[Op, Callable[..., Scalar]] = {
    Op.SUM: operator.add,
    Op.PROD: operator.mul,
    Op.AMAX: np.maximum,
    Op.AMIN: np.minimum,
    Op.LOGSUMEXP: np.logaddexp,
}


def reduce(array: Value, loop: Op, axis: int) -> Value:
    """Reduce one axis by SUM, PROD, AMAX, AMIN or LOGSUMEXP."""
    graph, ndim, count = array.graph, array.ndim, array.shape[axis]
    shape = array.shape[:axis] + array.shape[axis + 1 :]
    lines = items_of(array) if axis == ndim - 1 else np.moveaxis(items_of(array), axis, -1)
    if is_lazy(array, axis):
        terms = [_term(loop, item) for item in lines.flat]
        roots = [node for term in terms for node in nodes_of(term)]
        along, length = axis_index(graph, axis, ndim), graph.loop_length(count)
        if any(graph.free[root] & ~(ELEMENT | graph.free[along]) for root in roots):
            index = graph.new_counter(length, roots)
            bound = iter(graph.substitute(roots, {along: index}))
            totals = [_loop(loop, (index,), _rebuilt(term, bound)) for term in terms]
        else:  # nothing can be substituted into these any more, so the renaming can wait
            totals = [_loop(loop, (along, length), term) for term in terms]
    elif count == 0 and loop in (Op.AMAX, Op.AMIN):
        raise ValueError("an empty array has no maximum or minimum")
    else:
        rows = lines.reshape(math.prod(lines.shape[:-1]), count)
        one = graph.literal(1) if loop is Op.PROD and graph.systems else None  # see sparse.py
        terms_of = (
            [x for x in row if type(x) is not Real or x.node != one] for row in rows.tolist()
        )
        totals = [_fold(graph, loop, [_term(loop, item) for item in row]) for row in terms_of]
    if not shape:
        return totals[0]
    moved = {
        axis_index(graph, d, ndim): axis_index(graph, d, ndim - 1)
        for d in range(axis)
        if is_lazy(array, d)
    }
    return build(graph, shape, substitute(boxed(totals, lines.shape[:-1]), moved))


def _term(loop: Op, item: Scalar) -> Scalar:
    """Return an item as a term of a reduction. A sum counts truth values as integers."""
    if loop is Op.SUM and type(item) is Real and item.kind == "b":
        return Real(item.graph, item.node, "i")
    return item


def _fold(graph: Graph, loop: Op, terms: list[Scalar]) -> Scalar:
    """Reduce some scalars. NumPy starts from 0 or 1, which shows in the signs of zeros."""
    if not terms:
        return scalars.lift(graph, Exact(loop is Op.PROD))
    if loop is Op.PROD and isinstance(terms[0], TracedComplex):
        terms = [scalars.exact(terms[0], 1), *terms]
    total = functools.reduce(_FOLDS[loop], terms)
    if loop is not Op.SUM:
        return total
    zero = graph.literal(0)
    return _rebuilt(total, (complexes.plus(graph, node, zero) for node in nodes_of(total)))


def _loop(loop: Op, index: tuple[int, ...], term: Scalar) -> Scalar:
    if type(term) is TracedComplex and loop is not Op.SUM:
        if loop is not Op.PROD:
            raise blame.refuse("takes the maximum or minimum of complex values. Take abs first")
        turn = from_parts(scalars.exact(term, 0), _loop(Op.SUM, index, scalars.np.angle(term)))
        return first_item(_loop(Op.PROD, index, scalars.np.abs(term)) * tnp.exp(turn))
    graph, (op, attribute) = term.graph, (loop, None) if len(index) == 1 else (Op.REDUCE, loop)
    zeros = () if loop is Op.LOGSUMEXP else graph.zeros
    totals = (
        graph.literal(0) if x in zeros else graph.add(op, *index, x, attribute=attribute)
        for x in nodes_of(term)
    )
    return _rebuilt(term, totals)


def each(
    graph: Graph, function: Callable[..., object], values: Sequence[Value], whole: Sequence[int]
) -> Value:
    """Call a function on each element of values that broadcast, less their last `whole` axes.

    The function is traced once for all of a lazy axis. Its own axes come last in the result.
    """
    return each_of_several(graph, lambda *element: [function(*element)], values, whole)[0]


def each_of_several(
    graph: Graph,
    function: Callable[..., Sequence[object]],
    values: Sequence[Value],
    whole: Sequence[int],
) -> list[Value]:
    """Do the same for a function with several results."""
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
            element = pick(value, [*key[::-1], *[slice(None)] * n]) if value.shape else value
            if type(element) is TracedArray:
                element.is_writable = False
            arguments.append(element)
        results.append(function(*arguments))
    joined = []
    for result in (stack(graph, column) for column in zip(*results, strict=True)):
        own = result.shape[1:]
        axes = {x: axis_index(graph, d, ndim + len(own)) for d, x in variables.items()}
        items = substitute(items_of(result), axes)
        joined.append(build(graph, shape + own, items.reshape(held + items.shape[1:])))
    return joined


class Table(np.ndarray[Any, Any]):
    """Whole data that the batch shares: a NumPy array that also takes a traced index."""

    def __getitem__(self, key: Any) -> Any:
        entries = key if isinstance(key, tuple) else (key,)
        traced = next((e for e in entries if isinstance(e, Traced)), None)
        if traced is None:
            return super().__getitem__(key)
        return lift(traced.graph, np.asarray(self), 0)[key]

    def searchsorted(self, v: Any, *options: Any, **named: Any) -> Any:
        """Find where values belong, even if they are traced."""
        return np.searchsorted(np.asarray(self), v, *options, **named)

    def dot(self, b: Any, *rest: Any) -> Any:
        """Multiply as numpy.dot does, which leaves a traced array whole."""
        return np.dot(self, b, *rest)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else array.view(type(self))


class Captured(Table):
    """A captured array that takes a traced index, and whose copy takes traced values."""

    def __getitem__(self, key: Any) -> Any:
        value = super().__getitem__(key)
        if isinstance(value, Traced):
            value.call("check_indices", self.shape, key)
        return value

    def copy(self, order: Any = "C") -> Any:
        """Return a copy, which is traced if it holds floats or complex numbers."""
        graph, plain = current_graph(), np.asarray(self).copy(order)
        return lift(graph, plain) if graph and plain.dtype in (float, complex) else plain


def share(array: NDArray[Any]) -> Table:
    """Return whole data as a function sees it: read-only, and as wide as traced values are."""
    values = on_host(array)
    if values.dtype == np.uint64:  # which NumPy would promote to float, and so round
        values = values.astype(np.int64) if values.max(initial=0) < 2**63 else values
    elif values.dtype.kind != "b":
        values = values.astype(np.promote_types(values.dtype, np.int64), copy=False)
    table = values.view(Table)
    table.flags.writeable = False
    return table
