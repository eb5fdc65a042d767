"""Tracing integrands: of a call, or of an integral inside a traced function."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuint._base.aliases import Shape
from gpuint._base.result import Result
from gpuint._ir import blame
from gpuint._ir.graph import ELEMENT, Graph
from gpuint._ir.nodes import Field, Integrand
from gpuint._ir.operations import Op
from gpuint._ir.recipe import ARRAYS, Recipe
from gpuint._passes import edges
from gpuint._passes.lines import straight_lines
from gpuint._quad import weights
from gpuint._quad.fixed_rules import RULES
from gpuint._quad.forms import PLAIN, Form
from gpuint._trace import arrays, branches, copies, raising, scalars
from gpuint._trace.arguments import Whole
from gpuint._trace.nested import each, next_point
from gpuint._trace.scalars import INF, ONE, ZERO, Real, tnp
from gpuint._trace.tracing import Trace, components_of, record, tracer_of
from gpuint._trace.values import Scalar, TracedArray, TracedComplex, Value, items_of


class _Posed(NamedTuple):
    """An integral, as the rules take it."""

    lower: tuple[int, ...]
    upper: tuple[int, ...]
    value: Value
    next_break: int
    scale: tuple[int, ...] = ()
    product: Value | None = None  # as in weights.py


def trace_integrand(
    f: Callable[..., object],
    leading: Sequence[object],
    arguments: Sequence[object],
    dimensions: int,
    rtol: float,
    points: arrays.Operand | None,
    guard: bool,
    form: Form = PLAIN,
) -> Trace:
    """Trace f(x, *arguments), its limits and its form. In several dimensions x is a vector."""

    def make(graph: Graph) -> Trace:
        inputs: list[Whole] = []
        graph.most_parts = 2  # see GI_MOST_PARTS
        own = [tracer_of(graph, value, inputs) for value in leading]
        seen = [tracer_of(graph, argument, inputs) for argument in arguments]
        x = [Real(graph, graph.new_variable()) for _ in range(dimensions)]
        lower, upper, value, next_break, scale, _ = (
            _on_box(f, x, own, seen, rtol)
            if dimensions > 1
            else _on_interval(f, x[0], own, seen, rtol, points, form)
        )
        axes = value.ndim if items_of(value).size == 1 else 0
        _, is_complex, outputs = components_of(graph, value, axes)
        variables = tuple(each.node for each in x)
        recipe = Recipe(outputs, len(inputs), True, variables, lower, upper, next_break, guard)
        recipe = recipe._replace(scale=scale) if scale else recipe
        return Trace(graph, recipe, inputs, value.shape, value.size, is_complex)

    return record(make)


def _on_box(
    f: Callable[..., object],
    x: Sequence[Real],
    limits: Sequence[object],
    args: Sequence[object],
    rtol: float,
) -> _Posed:
    graph, shape = x[0].graph, (len(x),)
    ends = [arrays.lift(graph, limit) for limit in limits]
    lower, upper = (tuple(limit_of(graph, end[d]).node for d in range(len(x))) for end in ends)

    def run() -> object:
        return copies.call(f, TracedArray(graph, shape, arrays.boxed(x, shape)), *args)

    value = branches.explore_integrand(graph, rtol, run)
    return _Posed(lower, upper, value, next_point(x[0], None))


def _on_interval(
    f: Callable[..., object],
    x: Real,
    own: Sequence[Any],
    args: Sequence[object],
    rtol: float,
    points: arrays.Operand | None,
    form: Form,
) -> _Posed:
    """Pose the integral of one element, given its values for `form.names`."""
    graph = x.graph

    def sample(place: Real) -> Value:
        return branches.explore_integrand(graph, rtol, lambda: copies.call(f, place, *args))

    a, b = limit_of(graph, own[0]), limit_of(graph, own[1])
    a, b = form.limits(a, b, *args) if form.limits else (a, b)
    first = next_point(x, arrays.lift(graph, own[-1]) if form.points else points)
    if form.weight:
        wvar = [_parameter(graph, value) for value in own[2 : len(own) - bool(form.points)]]
        value, breaks, product = weights.weighted(form.weight, sample, x, a, b, *wvar)
        for place in breaks:
            first = graph.add(Op.MINIMUM, first, scalars.np.where(place > x, place, INF).node)
    else:
        value, product = sample(x), None
    first = _break_at_edges(x, value, first)
    value, scale = _exponentiate(x, value) if form.is_log else (value, ())
    return _Posed((a.node,), (b.node,), value, first, scale, product)


def _switch(graph: Graph) -> int:
    """Return a new node that is 0, and that no pass can fold. So a closure holds it as a field."""
    return graph.add(Op.NEGATIVE, graph.number(0.0))


def _exponentiate(x: Real, logarithm: Value) -> tuple[Value, tuple[int, ...]]:
    """Return the integrand of csrc/quad/scale.h, and the nodes that its solver sets."""
    graph = x.graph
    if logarithm.dtype.kind == "c":
        raise blame.refuse("is given a complex function with log=True, but it must be real")
    is_raw, shift, cap = scale = [_switch(graph) for _ in range(3)]

    def scaled(f: Real) -> Real:
        # No pass looks through this choice for terms to gather with the shift.
        unused = graph.literal(0) if graph.free[f.node] & graph.free[x.node] else x.node
        power = graph.add(Op.SUBTRACT, graph.add(Op.SELECT, is_raw, unused, f.node), shift)
        value = graph.add(Op.EXP, graph.add(Op.MINIMUM, power, cap))
        return Real(graph, graph.add(Op.SELECT, is_raw, f.node, value))

    return arrays.elementwise(graph, scaled, [logarithm]), tuple(scale)


def _parameter(graph: Graph, value: object) -> Real:
    parameter = arrays.lift(graph, value)
    if not isinstance(parameter, Real):
        raise blame.refuse("gives quad a complex wvar, but it must be real")
    return scalars.as_float(parameter)


def _break_at_edges(x: Real, value: Value, first: int) -> int:
    """Return the earlier of `first` and the next zero of each edge that is a straight line in x."""
    graph = x.graph
    if not graph.edges:
        return first
    parts = [node for item in items_of(value).flat for node in arrays.nodes_of(item)]
    outside = graph.bits([x.node, *parts]) | ELEMENT
    lines = straight_lines(graph, x.node, graph.varying(graph.edges, graph.free[x.node]))
    known = [n for n in dict.fromkeys(graph.edges) if n in lines and not graph.free[n] & ~outside]
    if known:
        knots = graph.length(1), graph.store(np.zeros(1)), graph.literal(8)
        for edge in known:
            zero = graph.add(Op.NEXT_KNOT, x.node, *knots, *lines[edge], attribute=ARRAYS)
            first = graph.add(Op.MINIMUM, first, zero)
    return first


def limit_of(graph: Graph, value: object) -> Real:
    """Return a limit as a tracer."""
    limit = arrays.lift(graph, value)
    if not isinstance(limit, Real):
        raise blame.refuse("gives an integral a complex limit. Integrate along a real parameter")
    return limit


def limits_from(
    graph: Graph, f: Callable[..., object], arguments: Sequence[object], name: str, shape: Shape
) -> list[Real]:
    """Trace a function that gives one limit, or a pair of them."""
    value = branches.explore(graph, lambda: copies.call(f, *arguments))
    if value.shape != shape:
        raise ValueError(
            f"{name} returns shape {value.shape}, but must return "
            f"{'a pair of limits' if shape else 'one limit'}. For a batch, put the arrays in args"
        )
    return [limit_of(graph, each) for each in ((value[0], value[1]) if shape else (value,))]


def fixed_sum(
    graph: Graph,
    f: Callable[..., object],
    arguments: Sequence[object],
    n: int,
    rule: str,
    chunks: int = 1,
) -> Value:
    """Trace a fixed rule, given its limits and args. A new first axis holds any chunks' sums."""
    node_and_weight, per_chunk = RULES[rule].make(graph, n), -(-n // chunks)

    def integrate(a: object, b: object, *args: object) -> Value:
        a, b = limit_of(graph, a), limit_of(graph, b)

        def term(j: Real) -> Value:
            t, weight = node_and_weight(j if chunks == 1 else scalars.np.minimum(j, n - 1))
            x = a + (b - a) * t
            x = tnp.where(t == ONE, b, x) if RULES[rule].has_ends else x
            y = branches.explore(graph, lambda: copies.call(f, x, *args))
            if graph.seeds:
                parts = [node for item in items_of(y).flat for node in arrays.nodes_of(item)]
                edges.refuse_moving_edges(graph, parts, graph.free[j.node], "fixed_quad")
            return y * (weight if chunks == 1 else tnp.where(j < n, weight, ZERO))

        def chunk(first: Real | None) -> Value:
            index = arrays.arange(graph, per_chunk)
            terms = arrays.each(graph, term, [index if first is None else index + first], [0])
            return arrays.reduce(terms, Op.SUM, 0) * (b - a)

        if chunks == 1:
            return chunk(None)
        return arrays.each(graph, chunk, [arrays.arange(graph, chunks) * per_chunk], [0])

    return raising.passed_on(graph, lambda: each(graph, integrate, arguments)[0])


def quad(
    graph: Graph,
    f: Callable[..., object],
    arguments: Sequence[object],
    goal: tuple[float, float | Real, int],
    points: arrays.Operand | None,
    guard: bool,
    form: Form,
) -> Result:
    """Trace an adaptive integral, given its form's values and args, and rtol, atol and limit."""
    wanted = graph.path.is_taken() if graph.path else graph.literal(1)
    rtol, atol, limit = goal
    aim, count = min(rtol, graph.aim), len(form.names)
    numbers = [
        n.node if isinstance(n, Real) else graph.number(float(n)) for n in (rtol, aim, atol, limit)
    ]

    def integrate(*values: object) -> Value:
        x = Real(graph, graph.new_variable())
        posed = _on_interval(f, x, values[:count], values[count:], aim, points, form)
        # These are the first fields of a Quad.
        fields = (x.node, wanted, *posed.lower, *posed.upper, *numbers, posed.next_break)

        def solve(y: Scalar, product: Scalar | None = None) -> Real:
            parts, is_swept = arrays.nodes_of(y), None
            if product is not None:
                is_swept = _switch(graph)
                pairs = zip(arrays.nodes_of(product), parts, strict=True)
                parts = [graph.add(Op.SELECT, is_swept, *pair) for pair in pairs]
            kind = Integrand(len(parts), guard, posed.scale, is_swept)
            return Real(graph, graph.add(Op.QUAD, *fields, *parts, attribute=kind))

        given = [posed.value] if posed.product is None else [posed.value, posed.product]
        return arrays.elementwise(graph, solve, given)

    def field(which: Field, kind: str = "f") -> Callable[[Real], Real]:
        return lambda solved: Real(graph, graph.add(Op.FIELD, solved.node, attribute=which), kind)

    def value(solved: Real) -> Scalar:
        re, is_complex = field(Field.REAL)(solved), graph[solved.node].get(Integrand).parts == 2
        return TracedComplex(re, field(Field.IMAG)(solved)) if is_complex else re

    solved, ndim = each(graph, integrate, arguments, count)
    readers = (value, field(Field.ERROR), field(Field.STATUS, "i"), field(Field.NFEV, "i"))
    values, error, status, nfev = (arrays.elementwise(graph, read, [solved]) for read in readers)
    if form.is_log:  # the node's error is that of the logarithm
        error = tnp.where(error < INF, values + tnp.log(error), INF)
    if own := tuple(range(ndim, solved.ndim)):
        status, nfev = tnp.max(status, own), tnp.sum(nfev, own)
    return Result(values, error, status, tnp.all(status == ZERO), "", nfev)  # type: ignore[arg-type]
