"""Tracing a swarm's objective."""

from collections.abc import Callable, Sequence
from typing import Any

from gpuint._ir.expressions import Expr
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._ir.recipe import FIRST_ARGUMENT, Recipe
from gpuint._launch import seeds
from gpuint._trace import arrays, branches, copies
from gpuint._trace.scalars import Real
from gpuint._trace.tracing import Trace, record, tracer_of
from gpuint._trace.values import Value

POSITIONS = FIRST_ARGUMENT + 2  # the input that holds x


def record_length(dimensions: int) -> int:
    """Count the numbers that a swarm hands to its polish: see csrc/swarm/job.h."""
    return 2 + 2 * dimensions


def trace_objective(f: Callable[..., object], values: Sequence[Any], particles: int) -> Trace:
    """Trace f for swarms, given their numbers, their bounds and f's args: see csrc/swarm/job.h."""
    shape = values[1].array.shape[-2:-1]

    def make(graph: Graph) -> Trace:
        inputs: list[Any] = [*values[:2], None]
        x = _vector(graph, 0, *shape)
        seen = [tracer_of(graph, argument, inputs) for argument in values[2:]]
        value = branches.explore(graph, lambda: copies.call(f, x.copy(), *seen))
        if value.size != 1 or value.dtype.kind == "c":
            raise ValueError(
                f"f returns {value.dtype} of shape {value.shape}, but an objective must return one "
                "real number, such as a sum of squares"
            )
        return Trace(graph, _recipe([value], inputs), inputs, shape, particles, False)

    return record(make)


def trace_derivative(f: Callable[..., object], values: Sequence[Any]) -> Trace:
    """Trace f with its derivative along one axis, times the box's width: see csrc/swarm/bfgs.h.

    The axis is the item's component, so the program is no longer for more dimensions.
    """
    dimensions = values[1].array.shape[-2]

    def make(graph: Graph) -> Trace:
        inputs: list[Any] = [*values[:2], None]
        x, widths = _vector(graph, 0, dimensions), _vector(graph, dimensions, dimensions)
        axis = Real(graph, graph.add(Op.COMPONENT))
        direction = widths * (arrays.arange(graph, dimensions) == axis)
        seen = [tracer_of(graph, argument, inputs) for argument in values[2:]]

        def along(step: Value) -> object:
            return copies.call(f, x + step * direction, *seen)

        found = seeds.evaluate(along, [None, 0], Real(graph, graph.literal(0)))
        graph.elements.clear()  # the first trace has warned of any that are ambiguous
        graph.ambiguous.clear()
        shape = (record_length(dimensions),)
        return Trace(graph, _recipe(found, inputs), inputs, shape, dimensions, False)

    return record(make)


def _vector(graph: Graph, first: int, length: int) -> Value:
    """Return some of the numbers at an item's position."""
    start = Expr(graph, graph.add(Op.START, attribute=POSITIONS))
    strides = arrays.strides_of(graph, POSITIONS, 1)
    start = start + Expr(graph, strides[0]) * first if first else start
    vector = arrays.stored(graph, POSITIONS, start.node, strides, (length,), "f")
    return arrays.unroll(vector) if length <= arrays.MAX_UNROLLED else vector


def _recipe(values: Sequence[Value], inputs: Sequence[object]) -> Recipe:
    outputs = (tuple(arrays.nodes_of(arrays.first_item(value))) for value in values)
    return Recipe(tuple(outputs), len(inputs), True)
