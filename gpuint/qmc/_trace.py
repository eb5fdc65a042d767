"""From a point of the unit cube to a point of the user's box, whose limits may be infinite.

The change of variables is part of the graph, so the kernels know only the unit cube.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._ir.recipe import Recipe, Sampling
from gpuint._passes import inherited
from gpuint._trace import arrays, branches, copies
from gpuint._trace.arguments import Whole
from gpuint._trace.arrays import Operand
from gpuint._trace.scalars import ONE, ZERO, Real, tnp
from gpuint._trace.tracing import Trace, components_of, leading_axes, record, tracer_of
from gpuint._trace.values import Value

FEW_DIMENSIONS = 16  # GI_FEW_DIMENSIONS


class Box(NamedTuple):
    """What a batch's limits need of the map, so that plain ones cost less."""

    dimensions: int | None  # None if x is a number
    is_unit: bool
    has_tails: bool
    may_be_empty: bool


def trace_on_cube(
    f: Callable[..., object],
    limits: Sequence[object],
    arguments: Sequence[object],
    box: Box,
    sampling: Sampling,
    rtol: float,
) -> Trace:
    """Trace f(x, *arguments) as a function on the unit cube."""
    count = box.dimensions or 1
    is_few = count <= FEW_DIMENSIONS
    sampling = sampling._replace(dimensions=count * is_few)

    def make(graph: Graph, is_lazy: bool) -> Trace:
        inputs: list[Whole] = []
        x, jacobian = coordinates(graph, count, is_lazy), None
        if not box.is_unit:
            lower, upper = (tracer_of(graph, limit, inputs) for limit in limits)
            x, jacobian = stretch(x, lower, upper, box, sampling.is_log)
        seen = [tracer_of(graph, argument, inputs) for argument in arguments]
        value = branches.explore_integrand(
            graph, rtol, lambda: copies.call(f, x.copy() if box.dimensions else x[0], *seen)
        )
        if sampling.is_log and value.dtype.kind == "c":
            raise blame.refuse("is given a complex function with log=True, but it must be real")
        if jacobian is not None:
            value = value + jacobian if sampling.is_log else value * jacobian
        if box.may_be_empty:
            is_empty = arrays.lift(graph, np.any(lower == upper))
            value = tnp.where(is_empty, -np.inf if sampling.is_log else 0.0, value)
        components, is_complex, outputs = components_of(graph, value, leading_axes(value))
        recipe = Recipe(outputs, len(inputs), True, sampling=sampling)
        return Trace(graph, recipe, inputs, value.shape, components, is_complex)

    trace = record(lambda graph: make(graph, not is_few))
    if Op.QUAD not in [node.op for node in trace.graph.nodes]:
        return trace
    if not is_few:
        trace = record(lambda graph: make(graph, False))  # an inner integrand takes only numbers
    errors = (inner_error(trace.graph, parts, sampling.is_log) for parts in trace.recipe.outputs)
    return trace._replace(recipe=trace.recipe._replace(inherited=tuple((e,) for e in errors)))


def coordinates(graph: Graph, dimensions: int, is_lazy: bool) -> Value:
    """Return the cube's point as a vector. A lazy one compiles as fast whatever its length."""
    point = graph.add(Op.POINT)
    places = [arrays.axis_index(graph, 0, 1)] if is_lazy else map(graph.literal, range(dimensions))
    items = [Real(graph, graph.add(Op.COORDINATE, point, place)) for place in places]
    return arrays.build(graph, (dimensions,), arrays.boxed(items, (len(items),)))


def stretch(u: Value, lower: Any, upper: Any, box: Box, log: bool) -> tuple[Value, object]:
    """Return x, and the Jacobian or its logarithm. NumPy does what plain limits allow."""
    lower, upper = lower.astype(float), upper.astype(float)
    with np.errstate(all="ignore"):
        if not box.has_tails:
            width = upper - lower
            return lower + width * u, np.sum(np.log(width)) if log else np.prod(width)
        terms = _tail_terms(lower, upper)
    if arrays.is_lazy(u, 0):
        x, slope = _with_tails(u, *terms)
        return x, tnp.sum(tnp.log(slope)) if log else tnp.prod(slope)
    xs = []
    total: Operand | float = ZERO if log else ONE
    for row in zip(u, *terms, strict=True):  # one axis at a time, which takes fewer registers
        x, slope = _with_tails(*row)
        xs.append(x)
        total = total + np.log(slope) if log else total * slope
    return arrays.stack(u.graph, xs), total


def inner_error(graph: Graph, parts: tuple[int, ...], log: bool) -> int:
    """Return the node of the error that a value inherits, which is integrated beside it."""
    error = inherited.errors(graph, parts)[0]
    is_finite = graph.add(Op.LESS, error, graph.literal(np.inf))  # else a status tells
    error = graph.add(Op.SELECT, is_finite, error, graph.literal(0))
    if log:
        relative = graph.add(Op.LOG, graph.add(Op.EXPM1, error))
        error = graph.add(Op.ADD, parts[0], relative)
    return error


def _tail_terms(lower: Any, upper: Any) -> tuple[Operand, ...]:
    """Share the points between a straight part and tails. The shares suit a unit Gaussian."""
    is_low, is_high = np.isinf(lower), np.isinf(upper)
    is_line = is_low & is_high
    end = np.where(is_low, np.where(is_high, 0.0, upper), lower)
    scale = np.where(is_line, 0.1 * (lower != upper), 0.5 * np.maximum(abs(end), 1))
    down, up = (np.where(np.isinf(each), np.sign(each) * scale, 0.0) for each in (lower, upper))
    width = np.where(is_low | is_high, (up - down) * np.where(is_line, 7.5, 1.0), upper - lower)
    return np.where(is_line, -width / 2, end + down), width, down, up


def _with_tails(u: Value, *terms: Operand) -> tuple[Value, Operand]:
    """Return x and its slope. An infinite end has a term like u / (1 - u)."""
    (start, width, down, up), rest = terms, ONE - u
    near, far = ONE / u, ONE / rest
    x = start + width * u + up * (u * far) + down * (rest * near)
    return x, width + up * far**2 - down * near**2
