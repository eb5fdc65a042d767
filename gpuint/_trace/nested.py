"""gpuint's own functions, called inside a traced one. They become part of its graph."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuint._ir.graph import Element, Graph
from gpuint._ir.operations import Op
from gpuint._ir.recipe import ARRAYS
from gpuint._trace import ambiguity, arrays, branches, copies, raising, scalars
from gpuint._trace.arguments import Whole, classify
from gpuint._trace.scalars import INF, Real, tnp
from gpuint._trace.values import Value


def each(
    graph: Graph, function: Callable[..., object], arguments: Sequence[Any], leading: int = 2
) -> tuple[Value, int]:
    """Call a function on each element of a batch. Also returns how many axes the batch has.

    An array after the `leading` ones, such as two limits, is an ODE's state or in the user's args.
    """
    (value,), ndim = each_of_several(graph, lambda *x: [function(*x)], arguments, leading)
    return value, ndim


def each_of_several(
    graph: Graph, function: Callable[..., Sequence[object]], arguments: Sequence[Any], leading: int
) -> tuple[list[Value], int]:
    """Do the same for a function with several results."""
    seen, places, values, whole = list(arguments), [], [], []
    for place, argument in enumerate(arguments):
        is_record = hasattr(argument, "_fields") and not isinstance(argument, Whole)
        if is_record or not arrays.holds_traced(argument):
            seen[place] = argument = classify(argument, f"args[{place}]")
            if not isinstance(argument, Whole):
                continue
        array, ndim = argument if isinstance(argument, Whole) else (argument, 0)
        if ndim and ndim == array.ndim and isinstance(array, np.ndarray):
            seen[place] = arrays.share(array)
            continue
        places.append(place)
        values.append(arrays.lift(graph, array, 1))
        whole.append(ndim)

    unmarked = {
        place: value.shape[-1]
        for place, value in zip(places, values, strict=True)
        if place >= leading and not isinstance(arguments[place], Whole)
        if value.shape and value.shape[-1] > 1
    }

    def call(*elements: Value) -> Sequence[object]:
        for place, element in zip(places, elements, strict=True):
            seen[place] = element
        for place, length in unmarked.items():
            nodes, name = arrays.nodes_of(seen[place]), "an array in an inner call's args"
            graph.elements.append(Element(name, nodes, length, len(graph.meetings)))
        try:
            return function(*seen)
        finally:
            ambiguity.judge(graph, len(unmarked))

    ndim = max([value.ndim - n for value, n in zip(values, whole, strict=True)], default=0)
    return arrays.each_of_several(graph, call, values, whole), ndim


def vectorize(graph: Graph, f: Callable[..., object], arguments: Sequence[object]) -> Value:
    """Trace vectorize(f)(*arguments)."""

    def call(*x: object) -> Value:
        return branches.explore(graph, lambda: copies.call(f, *x))

    return raising.passed_on(graph, lambda: each(graph, call, arguments, len(arguments))[0])


def next_point(x: Real, points: arrays.Operand | None, sign: Real | None = None) -> int:
    """Return the node of the first point, times any `sign`, after x.

    `points` is None, sorted, or a traced vector.
    """
    graph = x.graph
    if points is None:
        return graph.literal(INF)
    if not isinstance(points, np.ndarray):
        points = points if sign is None else points * sign
        return scalars.np.min(tnp.where(points > x, points, INF)).node
    place = graph.length(len(points)), graph.store(points), graph.literal(8)
    scale = graph.literal(1) if sign is None else sign.node
    return graph.add(Op.NEXT_KNOT, x.node, *place, scale, graph.literal(0), attribute=ARRAYS)
