"""Tracing a system of ODEs into an ODE node, and reading an inner solve's results from it."""

import opcode
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuint._base.result import Solution
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Ode, Settings, System
from gpuint._ir.operations import Op
from gpuint._ir.recipe import Recipe
from gpuint._trace import arrays, branches, complexes, copies, nested, signatures
from gpuint._trace.arguments import Whole
from gpuint._trace.scalars import NAN, ONE, TWO, ZERO, Exact, Real, exact, select, tnp
from gpuint._trace.tracing import Trace, record, tracer_of
from gpuint._trace.values import Scalar, TracedComplex, Value, items_of

_REACHED, _STEPS, _STATUS, _FIRED, _LAST_STATE = range(5)  # as in csrc/ode/paths.h
_TUPLE = "Only a tuple holds several args: a list or an array is one, and forms a batch"


class Options(NamedTuple):
    """The checked options of a solve."""

    method: str
    rtol: float
    atol: Any  # a number, which is 0 for none, or an array with one for each equation
    max_step: float
    limit: int
    times: Any  # None, or a vector that may be traced
    points: arrays.Operand | None  # as `nested.next_point` takes them
    event: Callable[..., object] | None
    direction: float

    @property
    def is_relative(self) -> bool:
        """Say whether errors are controlled, and by rtol alone."""
        return self.method != "rk4" and not isinstance(self.atol, np.ndarray) and self.atol == 0


def _state(time: Real, count: int, parts: int) -> Value:
    """Return y. A long one is lazy, so that whole-array formulas stay loops."""
    graph = time.graph

    def read(position: Real) -> Real:
        return Real(graph, graph.add(Op.STATE, time.node, position.node))

    def item(i: Real) -> Scalar:
        return read(i) if parts == 1 else TracedComplex(read(TWO * i), read(TWO * i + ONE))

    if count > arrays.MAX_UNROLLED:
        return arrays.elementwise(graph, item, [arrays.arange(graph, count)])
    places = [read(Real(graph, graph.literal(i))) for i in range(count * parts)]
    items = places if parts == 1 else map(TracedComplex, places[::2], places[1::2])
    return arrays.build(graph, (count,), arrays.boxed(items, (count,)))


def _vector(time: Real, value: Value, parts: int = 1) -> int:
    """Return the node of a number or a vector that the solver asks for."""
    graph = time.graph
    value = arrays.unroll(value) if value.size <= arrays.MAX_UNROLLED else value
    items = items_of(value).flat
    nodes = [part.node for x in items for part in (complexes.parts(x) if parts > 1 else [x])]
    if len(nodes) == value.size * parts:
        return graph.add(Op.VECTOR, time.node, *nodes)
    index = graph.new_counter(graph.loop_length(value.size), nodes)
    nodes = graph.substitute(nodes, {arrays.axis_index(graph, 0, 1): index})
    return graph.add(Op.FILL, index, time.node, *nodes)


def _real(graph: Graph, value: object, name: str) -> Real:
    number = arrays.lift(graph, value)
    if not isinstance(number, Real):
        raise TypeError(f"{name} is complex, but must be real")
    return number


def _check_rhs(rhs: Value, y0: Value) -> None:
    if rhs.shape != y0.shape and (rhs.shape or y0.size > 1):
        given = f"{rhs.size} derivatives" if rhs.ndim < 2 else f"shape {rhs.shape}"
        raise ValueError(
            f"f returns {given}, but y0 has {y0.size} equations along its last axis, and each "
            "needs one number"
        )
    if rhs.dtype.kind == "c" and y0.dtype.kind != "c":
        raise TypeError("f returns complex derivatives, but y0 is real. Pass a complex y0")


def _failed_to_unpack(error: ValueError, equations: int) -> bool:
    """Say whether an error comes from an assignment to several names, which y would not fit."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    assert last is not None
    instruction, names = last.tb_frame.f_code.co_code[last.tb_lasti : last.tb_lasti + 2]
    return opcode.opname[instruction].startswith("UNPACK") and names != equations


def _event(value: Value) -> Value:
    if value.size != 1 or value.dtype.kind != "f":
        raise ValueError(
            f"event returns {value.dtype} of shape {value.shape}, but must return one real number "
            "that changes its sign. In place of a < b write a - b, and combine several with "
            "numpy.minimum"
        )
    return value


def add(graph: Graph, f: Callable[..., object], values: Sequence[object], options: Options) -> Real:
    """Return the node of one solve, given one element's t0, t1, y0 and args."""
    t0, t1, y0, *args = values
    start, end = _real(graph, t0, "t_span[0]"), _real(graph, t1, "t_span[1]")
    y0 = arrays.lift(graph, y0)
    parts = 2 if y0.dtype.kind == "c" else 1
    time = Real(graph, graph.new_variable())
    graph.systems |= graph.free[time.node]
    y = _state(time, y0.shape[0], parts)

    def call(function: Callable[..., object]) -> Value:
        try:
            return branches.explore(graph, lambda: copies.call(function, time, y.copy(), *args))
        except ValueError as error:
            if not _failed_to_unpack(error, y.size):
                raise
            raise ValueError(f"{error}. y0 has {y.size} equations, along its last axis") from error
        except TypeError as error:
            if not signatures.mismatch(function, time, y, *args):
                raise
            raise TypeError(
                f"{error}. It is called with t, y and {len(args)} args. {_TUPLE}"
            ) from error

    rhs = call(f)
    _check_rhs(rhs, y0)
    sign = select(end < start, exact(end, -1), exact(end, 1))
    has_atols = isinstance(options.atol, np.ndarray)
    settings = Settings(
        graph.path.is_taken() if graph.path else graph.literal(1),
        sign.node,
        start.node,
        end.node,
        graph.number(options.rtol),
        graph.store(options.atol) if has_atols else graph.number(options.atol),
        graph.number(options.max_step),
        graph.number(float(options.limit)),
        graph.number(options.direction),
    )
    absent = graph.literal(0)
    event = when = times = absent
    if options.event is not None:
        event = _vector(time, _event(call(options.event)))
    if options.times is not None:
        cursor = Real(graph, graph.add(Op.CURSOR, time.node), "i")
        when = _vector(time, arrays.lift(graph, options.times, 0)[cursor])
        times = graph.length(len(options.times))
    operands = Ode(
        time.node,
        graph.add(Op.VECTOR, time.node, *settings),
        _vector(time, y0, parts),
        _vector(time, rhs, parts),
        event,
        when,
        times,
        graph.add(Op.VECTOR, time.node, nested.next_point(time, options.points, sign)),
        *[absent] * 5,
    )
    kind = System(options.method, y0.shape[0] * parts, parts, has_atols, options.is_relative)
    return Real(graph, graph.add(Op.ODE, *operands, attribute=kind))


def trace_system(
    f: Callable[..., object], values: Sequence[Any], options: Options, is_batch: bool
) -> Trace:
    """Trace a system of ODEs, given its classified t0, t1, y0 and args."""
    y0 = values[2].array
    shape = y0.shape[-1:] + (() if options.times is None else options.times.shape)

    def make(graph: Graph) -> Trace:
        inputs: list[Whole] = []
        seen = [tracer_of(graph, value, inputs) for value in values]
        solver = add(graph, f, seen, options)
        recipe = Recipe(((solver.node,),), len(inputs), is_batch, is_system=True)
        return Trace(graph, recipe, inputs, shape, 1, y0.dtype.kind == "c")

    return record(make)


def solve(
    graph: Graph, f: Callable[..., object], arguments: Sequence[Any], options: Options
) -> Solution:
    """Trace an inner solve, given its t0, t1, whole y0 and args."""
    y0: Whole = arguments[2]
    count, parts = y0.array.shape[-1], 2 if y0.array.dtype.kind == "c" else 1
    solved, _ = nested.each(graph, lambda *values: add(graph, f, values, options), arguments)

    def read(places: object, kind: str = "f") -> Value:
        def one(solver: Real, place: Real) -> Real:
            return Real(graph, graph.add(Op.SOLVED, solver.node, place.node), kind)

        places = arrays.lift(graph, places)
        return arrays.elementwise(graph, one, [solved[(..., *[None] * places.ndim)], places])

    def states(first: int, places: Value) -> Value:
        places = Exact(first) + (places if parts == 1 else TWO * places)
        if parts == 1:
            return read(places)
        return arrays.from_parts(read(places), read(places + ONE))

    reached, status = read(Exact(_REACHED)), read(Exact(_STATUS), "i")
    equations = arrays.arange(graph, count)
    t, y = reached, states(_LAST_STATE, equations)
    t_event = y_event = None
    if options.event is not None:
        fired = read(Exact(_FIRED), "b")
        t_event, y_event = tnp.where(fired, reached, NAN), tnp.where(fired[..., None], y, NAN)
    if (times := options.times) is not None:
        places = equations[:, None] * len(times) + arrays.arange(graph, len(times))
        t, y = times, states(_LAST_STATE + count * parts, places)
    success: Any = tnp.all(status == ZERO)
    return Solution(t, y, reached, t_event, y_event, read(Exact(_STEPS), "i"), status, success, "")
