"""What `ode.solve` asks of the driver."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from gpuint import _core
from gpuint._base.aliases import Shape
from gpuint._base.numbers import as_count
from gpuint._base.result import OF_ODES, Solution, Status
from gpuint._device.devices import CPU
from gpuint._driver import Problem, contents
from gpuint._ir.graph import Graph
from gpuint._launch.call import Call, unboxed
from gpuint._launch.jit import Function
from gpuint._launch.plan import FLOAT
from gpuint._trace.arguments import Whole, as_args, split_points
from gpuint._trace.tracing import Trace
from gpuint.ode import _arguments as checks
from gpuint.ode import _events, _schedules, _trace
from gpuint.ode._schedules import AMOUNTS, IMPULSES, POINTS, TIMES

_STEPS = "ran out of steps. Raise limit, or loosen the tolerances"
_VANISHED = "needed a step too short for float64, as at a singularity"
_EXPLICIT = {
    Status.ROUNDOFF: _VANISHED,
    Status.LIMIT: f'{_STEPS}; or if the system is stiff, use method="rodas"',
}
_OWN_CAUSES = {
    "dopri5": _EXPLICIT,
    "dop853": _EXPLICIT,
    "rodas": {Status.ROUNDOFF: _VANISHED, Status.LIMIT: _STEPS},
    "auto": {Status.ROUNDOFF: _VANISHED, Status.LIMIT: _STEPS},
    "rk4": {
        Status.ROUNDOFF: "has a dt that is lost in the rounding of t. Shift the times towards 0",
        Status.LIMIT: "ran out of steps. Raise limit or dt",
        Status.DIVERGENT: 'blew up. Shorten dt, or if the system is stiff use method="rodas"',
    },
}


class InitialValues(Problem[Solution]):
    """A batch of initial-value problems."""

    __slots__ = ("leading", "options", "state", "times")

    name = "ode.solve"

    def __init__(self, options: _trace.Options, state: Shape, times: Any) -> None:
        self.options, self.state, self.times = options, state, times
        own = (f"{name}, less its own axes," for name in options.own)
        self.leading = ("t_span[0]", "t_span[1]", "y0, less its last axis,", *own)

    def nest(self, graph: Graph, f: Function, given: Sequence[Any]) -> Solution:
        return _trace.solve(graph, f, given, self.options, self.state, self.times)

    def kind(self, shape: Shape) -> Hashable:
        return self.name, *map(contents, self.options), bool(shape)

    def trace(self, f: Function, shape: Shape, values: Sequence[Any]) -> Trace:
        own = self.state + (() if self.times is None else self.times.shape[-1:])
        return _trace.trace_system(f, values, self.options, own, bool(shape))

    def solve(self, call: Call) -> Solution:
        if call.where[0] != CPU:
            call.plan, call.numbers, call.operands = call.plan.for_groups(
                call.numbers, call.operands
            )
        options, zeros = self.options, call.shape + self.options.zeros
        found = ((zeros, FLOAT), (zeros + self.state, call.plan.dtype))
        extras = ((call.shape, FLOAT), *(found if options.events else (None, None)))
        outcome = call.launch(_core.solve_function, extras=extras, status=True, nfev=True)
        t_end, *events = map(unboxed, outcome.extras)
        verdict = outcome.judge(self.name, self.causes() if any(outcome.counts[1:]) else {})
        one, several = options.split(events, len(call.shape))
        t = t_end if self.times is None else self.times
        return Solution(t, outcome.value, t_end, *one, *verdict, *several)

    def causes(self) -> dict[Status, str]:
        """Return what each status means, with its cure."""
        options = self.options
        causes = OF_ODES | _OWN_CAUSES[options.method]
        if options.max_step < math.inf and options.method != "rk4":
            causes[Status.LIMIT] += "; or raise max_step"
        if options.is_relative:
            for status in (Status.ROUNDOFF, Status.LIMIT):
                causes[status] += ". If values near 0 need no relative accuracy, give an atol"
        if options.zeros:
            more = f"had more than max_events={options.max_events} zeros of an event, or "
            causes[Status.LIMIT] = more + causes[Status.LIMIT]
        if any(event.terminal for event in options.events):
            causes[Status.LIMIT] += ". If t_span is infinite, the event may never come"
        if any(event.jump for event in options.events):
            pile = "had events pile up at t_end, as when a ball comes to rest; or "
            for status in (Status.ROUNDOFF, Status.LIMIT):
                causes[status] = pile + causes[status]
        if TIMES in options.own and not isinstance(self.times, np.ndarray):
            causes[Status.NOT_FINITE] += ". Or its t_eval is out of order, or outside t_span"
        return causes


def pose(
    t_span: Any,
    y0: Any,
    args: Any,
    schedules: dict[str, Any],
    method: str,
    rtol: float,
    atol: Any,
    event: object,
    events: object,
    max_events: int,
    max_step: float,
    dt: float | None,
    limit: int,
) -> tuple[InitialValues, tuple[Any, ...]]:
    """Check the arguments of `ode.solve`, and return its problem with the values for that."""
    method, checked = checks.as_method(method), _events.as_events(event, events)
    t_span, y0, given, args = checks.as_aligned(t_span, y0, schedules, args)
    t0, t1 = checks.as_ends(t_span, any(each.terminal for each in checked))
    y0 = checks.as_initial(y0)
    state, own = checks.state_of(y0), dict[str, Whole]()
    times = _schedules.as_times(given[TIMES], t0, t1) if TIMES in given else None
    if times is not None and times.ndim > 1:
        own[TIMES] = Whole(times, 1)
    points, batched = split_points(given.get(POINTS))
    own.update(zip([POINTS], batched, strict=False))
    if IMPULSES in given:
        own |= _schedules.as_impulses(given[IMPULSES], given[AMOUNTS], state, y0.array.dtype.kind)
    options = _trace.Options(
        method,
        *checks.as_scale(rtol, atol, state),
        checks.as_longest_step(method, max_step, dt),
        as_count(limit, "limit", 1, 10**15),
        None if TIMES in own else times,
        points,
        checked,
        None if event is not None else as_count(max_events, "max_events", 1, 10**8),
        y0.array.dtype.kind == "c",
        tuple(own),
    )
    values = (t0, t1, y0, *own.values(), *as_args(args))
    return InitialValues(options, state, times), values
