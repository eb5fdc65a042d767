"""Tracing a function with its derivatives.

Each value of an argument is wrapped in a SEED node with its place among all of them. The pass then
follows one direction for each place; or for a long array a single one, whose place is an index.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from gpuint._ir.expressions import Expr
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._launch import retrace
from gpuint._passes import incomplete, variational
from gpuint._passes.forward import Dual, Forward
from gpuint._trace import arrays, branches, copies, nested, raising
from gpuint._trace.arguments import MOST_JOINT
from gpuint._trace.scalars import Exact, Real
from gpuint._trace.values import Labelled, Scalar, Traced, Value, current_graph, items_of

_RULES = {**incomplete.RULES, **variational.RULES}
_Wanted = Sequence[int | None]  # the places of arguments, and None for the value


def _as_traced(graph: Graph, value: Any, place: int) -> Value:
    is_number = isinstance(value, Traced | Labelled | np.ndarray | np.number | float | complex)
    if not is_number or (lifted := arrays.lift(graph, value)).dtype.kind == "c":
        what = "complex" if is_number else f"a {type(value).__name__}"
        cure = ". Pass its real and imaginary parts" * is_number
        raise TypeError(
            f"argument {place + 1} is differentiated, so it must be real, but is {what}{cure}"
        )
    return arrays.unroll(lifted) if lifted.size <= MOST_JOINT else lifted


def _places(graph: Graph, shape: tuple[int, ...], first: int, is_lazy: bool) -> Value:
    """Return the array of `first` and the next numbers, in C order."""
    if not is_lazy:
        items = (Real(graph, graph.literal(first + k), "i") for k in range(math.prod(shape)))
        return arrays.build(graph, shape, arrays.boxed(items, shape))
    places = arrays.arange(graph, shape[0])
    for length in shape[1:]:
        places = places[..., None] * Exact(length) + arrays.arange(graph, length)
    return places + Exact(first)


def _scale(value: Real) -> Expr:
    size = abs(Expr(value.graph, value.node))
    return Op.FROZEN(Op.SELECT((size > 2.0**-500) & Op.LESS(size, 2.0**500), size, 1))


def _scope(graph: Graph, variable: int, directions: list[int], values: Iterable[Real]) -> Forward:
    """Return the pass for the places that some nodes give, which have these values."""

    def seed(scope: Forward, number: int) -> Dual | None:
        node = graph[number]
        if node.op is not Op.SEED or node.operands[0] != variable:
            return None
        value, place = (scope(each).value for each in node.operands[1:])
        low, high = node.get(range)[0], node.get(range)[-1]
        tangents: list[Expr | None] = []
        for direction in directions:
            if (known := graph[direction].literal) is None:
                tangents.append(
                    place == Expr(graph, direction) if high - low >= MOST_JOINT else None
                )
            else:
                tangents.append(place.constant(1) if graph[place.node].literal == known else None)
        return Dual(value, tuple(tangents))

    return Forward(graph, variable, [*map(_scale, values)], seed, _RULES)


def _pushed(scope: Forward, value: Value, direction: int | None, copies_nan: bool = True) -> Value:
    """Return a value without its seeds, or its tangent, which may be NaN wherever that is."""

    def part(number: int) -> int:
        own, tangents = scope(number)
        if direction is None:
            return own.node
        tangent = tangents[direction] or own.constant(0)
        return (Op.SELECT(Op.ISNAN(own), math.nan, tangent) if copies_nan else tangent).node

    def one(item: Scalar) -> Scalar:
        nodes = arrays.nodes_of(item)
        return arrays.of_kind(scope.graph, "c" if len(nodes) > 1 else "f", lambda k: part(nodes[k]))

    return arrays.elementwise(scope.graph, one, [value])


def evaluate(
    f: Callable[..., object], wanted: _Wanted, *arguments: Any, copies_nan: bool = True
) -> list[Value]:
    """Trace f for one element, and return its value or its derivative for each of `wanted`."""
    graph = current_graph()
    assert graph is not None
    variable, seen = graph.new_variable(), list(arguments)
    given = {k: _as_traced(graph, arguments[k], k) for k in wanted if k is not None}
    ends = itertools.accumulate(value.size for value in given.values())
    spans = {k: range(end - given[k].size, end) for k, end in zip(given, ends, strict=True)}

    def seeded(span: range, value: Real, place: Real) -> Real:
        return Real(graph, graph.add(Op.SEED, variable, value.node, place.node, attribute=span))

    for k, value in given.items():
        places = _places(graph, value.shape, spans[k].start, value.size > MOST_JOINT)
        seen[k] = arrays.elementwise(graph, functools.partial(seeded, spans[k]), [value, places])
    outer, graph.seeds = graph.seeds, graph.seeds | graph.free[variable]
    graph.has_pieces = retrace.in_pieces.get() or graph.neighbour is not None
    try:
        value = branches.explore(graph, lambda: copies.call(f, *seen))
    finally:
        graph.seeds = outer

    short = [k for k in given if given[k].size <= MOST_JOINT]
    directions = [graph.literal(place) for k in short for place in spans[k]]
    scope = _scope(graph, variable, directions, (x for k in short for x in items_of(given[k]).flat))

    def result(k: int | None) -> Value:
        if k is None:
            return _pushed(scope, value, None)
        if k not in short:
            return _by_each(variable, value, given[k], spans[k].start)
        own = (directions.index(graph.literal(n)) for n in spans[k])
        tangents = [_pushed(scope, value, direction, copies_nan) for direction in own]
        return _with_own_axes(tangents, given[k].shape)

    return [*map(result, wanted)]


def _with_own_axes(tangents: list[Value], shape: tuple[int, ...]) -> Value:
    """Join the tangents by each of an argument's values, with its axes last."""
    graph, axis = tangents[0].graph, tangents[0].ndim
    for length in shape[::-1]:
        rows = (tangents[k : k + length] for k in range(0, len(tangents), length))
        tangents = [arrays.stack(graph, row, axis) for row in rows]
    return tangents[0]


def _by_each(variable: int, value: Value, argument: Value, first: int) -> Value:
    """Return the tangents by a long argument, whose axes are lazy, and come last."""
    graph = value.graph

    def along(place: Real, item: Real) -> Value:
        return _pushed(_scope(graph, variable, [place.node], [item]), value, 0)

    places = _places(graph, argument.shape, first, True)
    lazy = arrays.is_lazy(argument, -1) and items_of(argument).size == 1
    sizes = (
        argument if lazy else arrays.lazy(arrays.first_item(abs(argument).max()), argument.shape)
    )
    found, own = arrays.each(graph, along, [places, sizes], [0, 0]), argument.ndim
    return arrays.transpose(found, [*range(own, found.ndim), *range(own)])


def side_by_side(f: Callable[..., object], wanted: _Wanted, *arguments: Any) -> Value:
    """Return what `evaluate` gives: alone, or else with all its own axes joined into a last one."""
    found = evaluate(f, wanted, *arguments)
    if len(found) == 1:
        return found[0]
    shapes = [() if k is None else np.shape(arguments[k]) for k in wanted]
    columns = [
        each[(..., *index)] if shape else each
        for each, shape in zip(found, shapes, strict=True)
        for index in np.ndindex(*shape)
    ]
    return arrays.stack(found[0].graph, columns, -1)


def nest(
    graph: Graph, f: Callable[..., object], wanted: _Wanted, arguments: Sequence[Any]
) -> tuple[Value, ...]:
    """Trace the same for a batch within another function."""
    call, found = functools.partial(evaluate, f, wanted), list[Value]()

    def run() -> Value:
        found.extend(nested.each_of_several(graph, call, arguments, len(arguments))[0])
        return found[0]

    raising.passed_on(graph, run)
    return tuple(found)
