"""Calling a user's function on stand-ins for one element of a batch."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuint._arguments import Whole
from gpuint._errors import TraceError
from gpuint._inputs import on_host
from gpuint._trace import arrays, branches, complexes, nested, numpy_api, scipy_api  # noqa: F401
from gpuint._trace.graph import FIRST_ARGUMENT, Graph, Recipe
from gpuint._trace.scalars import Real
from gpuint._trace.tables import Table
from gpuint._trace.values import Traced, TracedArray, escaped, tracing


class Trace(NamedTuple):
    """A function, ready to run."""

    graph: Graph
    recipe: Recipe
    inputs: list[Whole]
    shape: tuple[int, ...]  # of the function's values
    components: int  # how many items of work an element makes
    is_complex: bool


def _record(make: Callable[[Graph], Trace]) -> Trace:
    graph = Graph()
    token = tracing.set(graph)
    try:
        with scipy_api.hooked():
            return make(graph)
    except TraceError:
        if not scipy_api.find_new():  # which the function itself has only now imported
            raise
    finally:
        graph.is_open = False
        tracing.reset(token)
    return _record(make)


def _stand_in(graph: Graph, value: Any, inputs: list[Whole]) -> Any:
    """Return what the function sees of a classified argument."""
    if isinstance(value, Traced) or isinstance(getattr(value, "array", None), Traced):
        raise escaped()
    if not isinstance(value, Whole):
        return value
    array, ndim = value
    if ndim == array.ndim > 0 and isinstance(array, np.ndarray):  # NumPy does the shared work
        values = on_host(array)
        if values.dtype.kind in "fc":
            values = values.astype(np.result_type(values, float), copy=False)
        table = values.view(Table)
        table.flags.writeable = False
        return table
    source, kind = FIRST_ARGUMENT + len(inputs), array.dtype.kind
    inputs.append(value)
    if ndim == 0:
        return arrays.of_kind(graph, kind, lambda part: graph.add("input", (source, part)))
    start = graph.add("start", source) if value.batch else graph.literal(0)
    strides = [graph.add("stride", (source, axis)) for axis in range(ndim)]
    data = arrays.stored(graph, source, start, strides, array.shape[-ndim:], kind)
    data.is_shared = True
    return data


def _components(
    graph: Graph, value: Any, axes: int
) -> tuple[int, bool, tuple[tuple[int, ...], ...]]:
    """Turn the lazy ones of the first axes into components, and unroll the other axes.

    Returns their count, whether the values are complex, and each unrolled item's parts.
    """
    value = arrays.unroll(value, range(axes, value.ndim))
    rest, binders = Real(graph, graph.add("component", None)), {}
    lazy = [axis for axis in range(axes) if arrays.is_lazy(value, axis)]
    for axis in reversed(lazy):
        index = rest
        if axis != lazy[0]:
            length = Real(graph, graph.length(value.shape[axis]))
            rest = np.floor(index / length)
            index = index - rest * length
        binders[arrays.axis_index(graph, axis, value.ndim)] = index.node
    items = list(arrays.substitute(arrays.items_of(value), binders).flat)
    is_complex = not all(isinstance(item, Real) for item in items)
    parts = [complexes.parts(item) if is_complex else (item,) for item in items]
    nodes = tuple(tuple(part.node for part in each) for each in parts)
    return math.prod(value.shape[:axes]), is_complex, nodes


def trace_values(f: Callable[..., Any], arguments: Sequence[Any], is_batch: bool) -> Trace:
    """Trace f(*arguments), whose arguments are classified."""

    def make(graph: Graph) -> Trace:
        inputs: list[Whole] = []
        seen = [_stand_in(graph, argument, inputs) for argument in arguments]
        value = branches.explore(graph, lambda: f(*seen))
        held = arrays.items_of(value).shape
        leading = next((axis for axis, count in enumerate(held) if count != 1), len(held))
        components, is_complex, outputs = _components(graph, value, leading)
        recipe = Recipe(outputs, len(inputs), is_batch)
        return Trace(graph, recipe, inputs, value.shape, components, is_complex)

    return _record(make)


def trace_integrand(
    f: Callable[..., Any],
    limits: Sequence[Any],
    arguments: Sequence[Any],
    dimensions: int,
    points: Any,
    guard: bool,
) -> Trace:
    """Trace f(x, *arguments) and its lower and upper limits. In several dimensions x is a vector."""

    def make(graph: Graph) -> Trace:
        inputs: list[Whole] = []
        ends = [arrays.lift(graph, _stand_in(graph, limit, inputs)) for limit in limits]
        lower, upper = (
            tuple((end[d % len(end)] if end.shape else end).node for d in range(dimensions))
            for end in ends
        )
        seen = [_stand_in(graph, argument, inputs) for argument in arguments]
        x = [Real(graph, graph.new_variable()) for _ in range(dimensions)]

        def run() -> Any:
            vector = TracedArray(graph, (dimensions,), arrays.boxed(x, (dimensions,)))
            return f(vector if dimensions > 1 else x[0], *seen)

        value = branches.explore(graph, run)
        axes = value.ndim if arrays.items_of(value).size == 1 else 0
        _, is_complex, outputs = _components(graph, value, axes)
        variables, next_break = tuple(each.node for each in x), nested.next_point(x[0], points)
        recipe = Recipe(outputs, len(inputs), True, variables, lower, upper, next_break, guard)
        return Trace(graph, recipe, inputs, value.shape, value.size, is_complex)

    return _record(make)
