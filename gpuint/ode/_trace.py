"""Tracing a system of ODEs into an ODE node, and reading an inner solve's results from it."""

import opcode
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from gpuint._base.aliases import Shape
from gpuint._base.result import Solution
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Ode, Settings, Solved, Stiffness, System
from gpuint._ir.operations import Op
from gpuint._ir.recipe import Recipe
from gpuint._launch.retrace import with_rodas
from gpuint._passes import systems, variational
from gpuint._trace import arrays, branches, complexes, copies, flat, nested, signatures
from gpuint._trace.arguments import Whole
from gpuint._trace.scalars import ONE, TWO, ZERO, Exact, Real, exact, select, tnp
from gpuint._trace.tracing import Trace, record, tracer_of
from gpuint._trace.values import Scalar, TracedComplex, Value, items_of
from gpuint.ode._events import Event
from gpuint.ode._schedules import AMOUNTS, IMPULSES, POINTS, TIMES

_MOST_STORED = 1 << 14  # passes of a loop
_Pair = tuple[Any, Any]
_TUPLE = "Only a tuple holds several args: a list or an array is one, and forms a batch"


class Options(NamedTuple):
    """The checked options of a solve."""

    method: str
    rtol: float
    atol: Any  # a number, which is 0 for none, or an array with one for each equation
    max_step: float
    limit: int
    times: Any  # None, or a vector for the whole batch, which may be traced
    points: arrays.Operand | None  # likewise, as `nested.next_point` takes them
    events: tuple[Event, ...]
    max_events: int | None  # None for the one of `event`
    is_complex: bool  # whether y is
    own: tuple[str, ...]  # the names of the values between y0 and the args

    @property
    def is_relative(self) -> bool:
        """Say whether errors are controlled, and by rtol alone."""
        return self.method != "rk4" and not isinstance(self.atol, np.ndarray) and self.atol == 0

    @property
    def zeros(self) -> Shape:
        """The axes that `events` add to their results."""
        return (len(self.events), self.max_events) if self.events and self.max_events else ()

    def split(self, found: Sequence[Any], ndim: int) -> tuple[_Pair, _Pair]:
        """Return the times and states of a batch's zeros, as those of `event` and of `events`."""
        if not self.zeros:
            return (found[0], found[1]), (None, None)
        keys = [(*[slice(None)] * ndim, k) for k in range(len(self.events))]
        times, states = ([array[key] for key in keys] for array in found)
        return (None, None), (times, states)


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


def _vector(time: Real, values: Sequence[Value], parts: int = 1) -> int:
    """Return the node of all the items of some arrays, as the solver asks for them."""
    graph, items = time.graph, []
    for piece in (each for value in values for each in flat.pieces(value)):
        piece = arrays.unroll(piece) if piece.size <= arrays.MAX_UNROLLED else piece
        held = items_of(piece).flat
        nodes = [part.node for x in held for part in (complexes.parts(x) if parts > 1 else [x])]
        if len(nodes) < piece.size * parts:
            index = graph.new_counter(graph.loop_length(piece.shape[0]), nodes)
            nodes = graph.substitute(nodes, {arrays.axis_index(graph, 0, piece.ndim): index})
            nodes = [graph.add(Op.FILL, index, time.node, *nodes, attribute=piece.shape[0])]
        items += nodes
    return graph.add(Op.VECTOR, time.node, *items)


def _real(graph: Graph, value: object, name: str) -> Real:
    number = arrays.lift(graph, value)
    if not isinstance(number, Real):
        raise TypeError(f"{name} is complex, but must be real")
    return number


def _like_y(value: Value, y0: Value, name: str, what: str) -> Value:
    """Check what f or a jump returns."""
    if value.shape != y0.shape and (value.ndim > 1 or value.size > 1 or y0.size > 1):
        given = f"{value.size} {what}" if value.ndim < 2 else f"shape {value.shape}"
        where = "along its last axis" if y0.ndim == 1 else f"in the shape {y0.shape}"
        cure = ". For a matrix as the state, pass gpuint.whole(y0, 2)" * (value.ndim > y0.ndim)
        raise ValueError(
            f"{name} returns {given}, but y0 has {y0.size} equations {where}, and each needs one "
            f"number{cure}"
        )
    if value.dtype.kind == "c" and y0.dtype.kind != "c":
        raise TypeError(f"{name} returns complex {what}, but y0 is real. Pass a complex y0")
    return value


def _failed_to_unpack(error: ValueError, equations: int) -> bool:
    """Say whether an error comes from an assignment to several names, which y would not fit."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    assert last is not None
    instruction, names = last.tb_frame.f_code.co_code[last.tb_lasti : last.tb_lasti + 2]
    return opcode.opname[instruction].startswith("UNPACK") and names != equations


def _one_number(value: Value, name: str) -> Value:
    if value.size != 1 or value.dtype.kind != "f":
        raise ValueError(
            f"{name} returns {value.dtype} of shape {value.shape}, but must return one real number "
            "that changes its sign. In place of a < b write a - b, and pass several as events"
        )
    return value


class _System:
    """One element's system, while it is traced."""

    def __init__(self, graph: Graph, y0: Value, args: Sequence[object]) -> None:
        self.graph, self.y0, self.args = graph, y0, args
        self.parts = 2 if y0.dtype.kind == "c" else 1
        self.time = Real(graph, graph.new_variable())
        graph.systems |= graph.free[self.time.node]
        y = _state(self.time, y0.size, self.parts)
        self.y = y if y.shape == y0.shape else y.reshape(y0.shape)

    @property
    def cursor(self) -> Real:
        return Real(self.graph, self.graph.add(Op.CURSOR, self.time.node), "i")

    def call(self, function: Callable[..., object]) -> Value:
        time, y, args = self.time, self.y, self.args
        try:
            return branches.explore(
                self.graph, lambda: copies.call(function, time, y.copy(), *args)
            )
        except ValueError as error:
            if not y.ndim or not _failed_to_unpack(error, y.shape[0]):
                raise
            raise ValueError(f"{error}. y0 has {y.size} equations, along its last axis") from error
        except TypeError as error:
            if not signatures.mismatch(function, time, y, *args):
                raise
            raise TypeError(
                f"{error}. It is called with t, y and {len(args)} args. {_TUPLE}"
            ) from error

    def as_state(self, value: Value) -> int:
        return _vector(self.time, [value], self.parts)

    def at_cursor(self, times: object) -> tuple[int, int]:
        """Return the vector of one of some times, which is NaN after the last, and their count."""
        lifted = arrays.lift(self.graph, times, 0)
        return _vector(self.time, [lifted[self.cursor]]), self.graph.length(lifted.size)

    def with_impulses(self, ode: Ode, times: object, amounts: object) -> Ode:
        added = arrays.lift(self.graph, amounts, 0)
        if added.ndim > self.y0.ndim:
            added = added[self.cursor if added.shape[0] > 1 else 0]
        vector = self.as_state(added.call("broadcast_to", added, self.y0.shape))
        impulse_time, count = self.at_cursor(times)
        return ode._replace(impulse_time=impulse_time, impulses=count, amounts=vector)

    def with_events(self, ode: Ode, events: Sequence[Event], capacity: int) -> Ode:
        graph, time = self.graph, self.time
        values = [_one_number(self.call(event.function), event.name) for event in events]
        rules = [graph.number(event.direction) for event in events]
        counts = [event.terminal for event in events]
        rules += [graph.number(float(n)) if n > 1 else graph.literal(n) for n in counts]
        rules += [graph.literal(event.jump is not None) for event in events]
        state = None
        for k, event in enumerate(events):
            if event.jump:
                new = _like_y(self.call(event.jump), self.y0, f"{event.name}.jump", "values")
                state = new if state is None else tnp.where(self.cursor == Exact(k), new, state)
        return ode._replace(
            event=_vector(time, values),
            rules=graph.add(Op.VECTOR, time.node, *rules),
            jump=ode.jump if state is None else self.as_state(state),
            capacity=graph.length(capacity),
        )

    def describe(self, options: Options) -> System:
        """Return its attribute."""
        method, equations, stiffness = options.method, self.y0.size * self.parts, Stiffness.IGNORED
        if method == "auto":
            method = "dopri5"
            stiffness = Stiffness.SOLVED if with_rodas.get() else Stiffness.REPORTED
        scale = isinstance(options.atol, np.ndarray), options.is_relative
        events, may_store = len(options.events), self.graph.longest_loop <= _MOST_STORED
        return System(method, equations, self.parts, *scale, events, stiffness, None, may_store)


def add(graph: Graph, f: Callable[..., object], values: Sequence[Any], options: Options) -> Real:
    """Return the node of one solve, given one element's t0, t1, y0, own schedules and args."""
    t0, t1, y0, *rest = values
    own = {TIMES: options.times, **dict(zip(options.own, rest, strict=False))}
    start, end = _real(graph, t0, "t_span[0]"), _real(graph, t1, "t_span[1]")
    system = _System(graph, y0 := arrays.lift(graph, y0), rest[len(options.own) :])
    time, rhs = system.time, _like_y(system.call(f), y0, "f", "derivatives")
    sign = select(end < start, exact(end, -1), exact(end, 1))
    settings = Settings(
        graph.path.is_taken() if graph.path else graph.literal(1),
        sign.node,
        start.node,
        end.node,
        graph.number(options.rtol),
        graph.store(atol) if isinstance(atol := options.atol, np.ndarray) else graph.number(atol),
        graph.number(options.max_step),
        graph.number(float(options.limit)),
    )
    points = arrays.lift(graph, own[POINTS]) if POINTS in own else options.points
    ode = Ode(*[graph.literal(0)] * len(Ode._fields))._replace(
        time=time.node,
        settings=graph.add(Op.VECTOR, time.node, *settings),
        initial=system.as_state(y0),
        rhs=system.as_state(rhs),
        next_break=graph.add(Op.VECTOR, time.node, nested.next_point(time, points, sign)),
    )
    if own[TIMES] is not None:
        when, count = system.at_cursor(own[TIMES])
        ode = ode._replace(when=when, times=count)
    if options.events:
        ode = system.with_events(ode, options.events, options.max_events or 1)
    if IMPULSES in own:
        ode = system.with_impulses(ode, own[IMPULSES], own[AMOUNTS])
    return Real(graph, systems.node(graph, system.describe(options), ode, variational.RULES))


def trace_system(
    f: Callable[..., object], values: Sequence[Any], options: Options, shape: Shape, is_batch: bool
) -> Trace:
    """Trace a system of ODEs, given its classified values and the shape of one element's result."""

    def make(graph: Graph) -> Trace:
        inputs: list[Whole] = []
        seen = [tracer_of(graph, value, inputs) for value in values]
        solver = add(graph, f, seen, options)
        recipe = Recipe(((solver.node,),), len(inputs), is_batch, is_system=True)
        return Trace(graph, recipe, inputs, shape, 1, options.is_complex)

    return record(make)


def solve(
    graph: Graph,
    f: Callable[..., object],
    arguments: Sequence[Any],
    options: Options,
    state: Shape,
    times: Any,
) -> Solution:
    """Trace an inner solve, given the values that `add` takes, for its batch."""
    solved, ndim = nested.each(graph, lambda *values: add(graph, f, values, options), arguments)
    y, reached, *found = results(solved, options, state, times)
    one, several = options.split(found or [None, None], ndim)
    steps, status = read(solved, Solved.STEPS, "i"), read(solved, Solved.STATUS, "i")
    t, success = reached if times is None else times, tnp.all(status == ZERO)
    return Solution(t, y, reached, *one, steps, status, cast(Any, success), "", *several)


def results(solved: Value, options: Options, state: Shape, times: Any) -> list[Value]:
    """Return what solvers have found: y, t_end, and with events their times and states."""
    graph, kind, zeros = solved.graph, "c" if options.is_complex else "f", options.zeros
    rows = places(graph, state)
    if times is None:
        y = read(solved, Solved.STATES, kind, rows)
    else:
        y = read(
            solved, Solved.STATES, kind, rows[..., None], arrays.arange(graph, times.shape[-1])
        )
    if not options.events:
        return [y, read(solved, Solved.REACHED)]
    columns = places(graph, zeros)
    at_zeros = columns[(..., *[None] * len(state))]
    return [
        y,
        read(solved, Solved.REACHED),
        read(solved, Solved.EVENT_TIMES, "f", None, columns),
        read(solved, Solved.EVENT_STATES, kind, rows, at_zeros),
    ]


def read(
    solved: Value,
    what: Solved,
    kind: str = "f",
    rows: Value | None = None,
    columns: Value | None = None,
) -> Value:
    """Return an array of results, given the value of y and the time or zero of each."""
    graph = solved.graph
    indices = [Real(graph, graph.literal(0), "i") if x is None else x for x in (rows, columns)]

    def one(solver: Real, row: Real, column: Real) -> Scalar:
        def part(k: int) -> int:
            equation = (TWO * row + ONE if k else TWO * row) if kind == "c" else row
            return graph.add(Op.SOLVED, solver.node, equation.node, column.node, attribute=what)

        return Real(graph, part(0), kind) if kind != "c" else arrays.of_kind(graph, kind, part)

    ndim = max(each.ndim for each in indices)
    return arrays.elementwise(graph, one, [solved[(..., *[None] * ndim)], *indices])


def places(graph: Graph, shape: Shape) -> Value:
    """Return the lazy array of 0, 1 and so on, in C order."""
    found = arrays.arange(graph, shape[0]) if shape else Real(graph, graph.literal(0), "i")
    for length in shape[1:]:
        found = found[..., None] * Exact(length) + arrays.arange(graph, length)
    return found
