"""Tracing a swarm's objective."""

from collections.abc import Callable, Sequence
from typing import Any

from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._ir.recipe import FIRST_ARGUMENT, Recipe
from gpuint._trace import arrays, branches, copies
from gpuint._trace.arguments import Whole
from gpuint._trace.tracing import Trace, record, tracer_of


def trace_objective(
    f: Callable[..., object],
    swarms: Whole,
    bounds: Whole,
    arguments: Sequence[object],
    particles: int,
) -> Trace:
    """Trace f(x, *arguments) for swarms, given their numbers. The inputs: csrc/swarm/job.h."""
    shape = bounds.array.shape[-2:-1]

    def make(graph: Graph) -> Trace:
        inputs: list[Any] = [swarms, bounds, None]
        source = FIRST_ARGUMENT + 2
        start = graph.add(Op.START, attribute=source)
        x = arrays.stored(graph, source, start, arrays.strides_of(graph, source, 1), shape, "f")
        x = arrays.unroll(x) if x.size <= arrays.MAX_UNROLLED else x
        seen = [tracer_of(graph, argument, inputs) for argument in arguments]
        value = branches.explore(graph, lambda: copies.call(f, x.copy(), *seen))
        if value.size != 1 or value.dtype.kind == "c":
            raise ValueError(
                f"f returns {value.dtype} of shape {value.shape}, but an objective must return one "
                "real number, such as a sum of squares"
            )
        recipe = Recipe((tuple(arrays.nodes_of(arrays.first_item(value))),), len(inputs), True)
        return Trace(graph, recipe, inputs, shape, particles, False)

    return record(make)
