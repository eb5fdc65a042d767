"""Calling a user's function on tracers for one element of a batch."""

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuint._base.context import setting
from gpuint._base.errors import TraceError
from gpuint._ir import blame
from gpuint._ir.graph import ELEMENT, Element, Graph
from gpuint._ir.nodes import Source
from gpuint._ir.operations import Op
from gpuint._ir.recipe import FIRST_ARGUMENT, Recipe
from gpuint._trace import ambiguity, arrays, audit, branches, complexes, copies, flat, objects
from gpuint._trace import filters as filters
from gpuint._trace import labelled as labelled  # these five fill values.FUNCTIONS
from gpuint._trace import linalg as linalg
from gpuint._trace import moves as moves
from gpuint._trace import ordering as ordering
from gpuint._trace import scipy as scipy
from gpuint._trace import shapes as shapes
from gpuint._trace.arguments import Parameter, Rebound, Unmarked, Whole
from gpuint._trace.scalars import Real
from gpuint._trace.values import Traced, TracedComplex, escaped, items_of, tracing

_MANY_NODES = 3000
_MOST_OF_ONE_SOLVE = 256  # values, which are then unrolled
_MOST_TRIES = 100  # a function may generate new code each time


class Trace(NamedTuple):
    """A function, ready to run."""

    graph: Graph
    recipe: Recipe
    inputs: Sequence[Whole | None]
    shape: tuple[int, ...]  # of the function's values
    components: int  # how many items of work an element makes
    is_complex: bool
    is_in_chunks: bool = False  # whether the first of those axes is yet to be summed
    sequels: tuple["Trace", ...] = ()  # of the same graph, to run on its results


def record(make: Callable[[Graph], Trace], is_last: bool = False) -> Trace:
    """Return the trace that `make` records in a new graph. It may be called more than once."""
    trace = _attempt(make)
    if trace.graph.has_objects and trace.graph.has_complex:
        with objects.watched():
            trace = _attempt(make)
    graph, recipe = trace.graph, trace.recipe
    known = ELEMENT | graph.bits(recipe.binders())
    known |= graph.free[graph.add(Op.POINT)] if recipe.sampling else 0
    if any(graph.free[part] & ~known for part in recipe.parts()):
        raise escaped()  # from an inner integrand
    discoveries = copies.discoveries
    try:
        modes = graph.traces_blanks, graph.traces_captured
        audit.check(make, graph, lambda: _attempt(make, *modes).graph)
    except TraceError:
        if is_last or copies.discoveries == discoveries:
            raise
        return record(make, is_last=True)  # the two traces may differ only by a new copy
    if graph.elements:
        ambiguity.judge(graph, len(graph.elements))
    if graph.ambiguous:
        ambiguity.report(graph)
    return trace


def _attempt(
    make: Callable[[Graph], Trace], traces_blanks: bool = False, traces_captured: bool = False
) -> Trace:
    """Trace, and begin again for as long as that shows more of the user's code to need a copy."""
    is_thorough, avoids_dot = False, not traces_captured
    for tries_left in range(_MOST_TRIES, -1, -1):
        graph, known = Graph(), copies.discoveries
        graph.traces_blanks, graph.traces_captured = traces_blanks, traces_captured
        graph.is_thorough, graph.avoids_dot = is_thorough, avoids_dot and tries_left > 0
        try:
            trace = _run(make, graph)
        except copies.DotCalled:
            with contextlib.suppress(Exception):
                return _attempt(make, traces_blanks=True, traces_captured=True)
            avoids_dot = False
            continue
        except Exception as error:
            copies.on_failure(error)
            if tries_left and copies.discoveries != known:
                continue
            if len(graph.nodes) >= graph.most_nodes and (unrolled := _unrolled(make, graph)):
                return unrolled
            if not isinstance(error, TraceError):
                if graph.has_copies and (plain := _without_copies(make)):
                    return plain
            elif (graph.may_fill_blanks or graph.systems) and not traces_blanks:
                try:
                    return _with_traced_arrays(make)
                except Exception as later:
                    is_further = isinstance(later, TraceError) and blame.FILLS in str(error)
                    if graph.systems or is_further:
                        raise later from None
            if tries_left and graph.has_copies and graph.has_objects and not is_thorough:
                is_thorough = True  # a spline may lie far down a list, or in a DataFrame
                continue
            raise
        if not tries_left or copies.discoveries == known:
            break
    unrolled = _unrolled(make, graph) if len(graph.nodes) > _MANY_NODES else None
    return unrolled if unrolled and len(unrolled.graph.nodes) < len(graph.nodes) else trace


def _unrolled(make: Callable[[Graph], Trace], first: Graph) -> Trace | None:
    """Trace a function again without the formulas of `flat`, if it had any."""
    if first.has_flat_formulas:
        with contextlib.suppress(TraceError), setting(flat.is_allowed, False):
            return _attempt(make, first.traces_blanks, first.traces_captured)
    return None


def _with_traced_arrays(make: Callable[[Graph], Trace]) -> Trace:
    """Trace a function that may have filled or indexed an array of numbers with a tracer."""
    try:
        return _attempt(make, traces_blanks=True)
    except TraceError:
        with contextlib.suppress(Exception):
            return _attempt(make, traces_blanks=True, traces_captured=True)
        raise


def _without_copies(make: Callable[[Graph], Trace]) -> Trace | None:
    """Trace a function that has failed as a copy, in case it cannot work with a proxy."""
    graph = Graph()
    graph.may_copy = False
    with contextlib.suppress(Exception):
        return _run(make, graph)
    return None


def _run(make: Callable[[Graph], Trace], graph: Graph) -> Trace:
    tokens = tracing.set(graph), blame.refusals.set([])
    try:
        return make(graph)
    finally:
        graph.is_open, graph.last_error = False, None
        tracing.reset(tokens[0])
        blame.refusals.reset(tokens[1])


def tracer_of(graph: Graph, value: Any, inputs: list[Whole]) -> Any:
    """Return what the function sees of a classified argument."""
    if isinstance(value, Traced) or isinstance(getattr(value, "array", None), Traced):
        raise escaped()
    if isinstance(value, Parameter):
        parts = value.value.real, value.value.imag
        kind = "c" if isinstance(value.value, complex) else "f"
        return arrays.of_kind(graph, kind, lambda part: graph.parameter(float(parts[part])))
    if not isinstance(value, Whole):
        return np.float64(value) if type(value) is float else value
    array, ndim = value
    if ndim == array.ndim > 0 and isinstance(array, np.ndarray) and type(value) is not Rebound:
        return arrays.share(array)  # NumPy does the shared work
    source, kind = FIRST_ARGUMENT + len(inputs), array.dtype.kind
    inputs.append(value)
    if ndim == 0:
        item = arrays.of_kind(
            graph, kind, lambda k: graph.add(Op.INPUT, attribute=Source(source, k))
        )
        if isinstance(value, Unmarked):
            graph.elements.append(Element(value.name, arrays.nodes_of(item), value.length, 0))
        return item
    start = graph.add(Op.START, attribute=source) if value.batch else graph.literal(0)
    strides = arrays.strides_of(graph, source, ndim)
    return arrays.stored(graph, source, start, strides, array.shape[-ndim:], kind)


def components_of(
    graph: Graph, value: Any, axes: int
) -> tuple[int, bool, tuple[tuple[int, ...], ...]]:
    """Turn the lazy ones of the first axes into components, and unroll the other axes.

    Returns their count, whether the values are complex, and each unrolled item's parts.
    """
    if isinstance(value, Real):
        return 1, False, ((value.node,),)
    if isinstance(value, TracedComplex):
        return 1, True, (tuple(part.node for part in complexes.parts(value)),)
    value = arrays.unroll(value, range(axes, value.ndim))
    rest: Any = Real(graph, graph.add(Op.COMPONENT))
    binders = {}
    lazy = [axis for axis in range(axes) if arrays.is_lazy(value, axis)]
    for axis in reversed(lazy):
        index = rest
        if axis != lazy[0]:
            length = Real(graph, graph.length(value.shape[axis]))
            rest = np.floor(index / length)
            index = index - rest * length
        binders[arrays.axis_index(graph, axis, value.ndim)] = index.node
    items = list(arrays.substitute(items_of(value), binders).flat)
    is_complex = not all(isinstance(item, Real) for item in items)
    parts = [complexes.parts(item) if is_complex else (item,) for item in items]
    nodes = tuple(tuple(part.node for part in each) for each in parts)
    return math.prod(value.shape[:axes]), is_complex, nodes


def leading_axes(value: Any) -> int:
    """Count the axes before the first that is unrolled."""
    held = value.items.shape if value.shape else ()
    return next((axis for axis, count in enumerate(held) if count != 1), len(held))


def _apart(graph: Graph, value: Any) -> int:
    """Count the axes along which each value gets a thread: none, if all would solve one ODE."""
    axes = leading_axes(value)
    if axes and graph.systems and 0 < value.size <= _MOST_OF_ONE_SOLVE:
        along = graph.bits(arrays.axis_index(graph, axis, value.ndim) for axis in range(axes))
        roots = [node for item in items_of(value).flat for node in arrays.nodes_of(item)]
        is_small = value.size * len(graph.varying(roots, along)) <= _MANY_NODES * len(roots)
        solves = graph.among(graph.reach(roots), Op.ODE)
        if solves and is_small and not graph.bits(solves) & along:
            return 0
    return axes


def trace_values(f: Callable[..., Any], arguments: Sequence[Any], is_batch: bool) -> Trace:
    """Trace f(*arguments), whose arguments are classified."""

    def make(graph: Graph) -> Trace:
        inputs: list[Whole] = []
        seen = [tracer_of(graph, argument, inputs) for argument in arguments]
        value = branches.explore(graph, lambda: copies.call(f, *seen))
        components, is_complex, outputs = components_of(graph, value, _apart(graph, value))
        recipe = Recipe(outputs, len(inputs), is_batch)
        return Trace(graph, recipe, inputs, value.shape, components, is_complex)

    return record(make)
