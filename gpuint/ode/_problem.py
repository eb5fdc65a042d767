"""What `ode.solve` asks of the driver."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from gpuint import _core
from gpuint._base.aliases import Shape
from gpuint._base.result import OF_ODES, Solution, Status
from gpuint._driver import Problem, contents
from gpuint._ir.graph import Graph
from gpuint._launch.call import Call, unboxed
from gpuint._launch.jit import Function
from gpuint._launch.plan import FLOAT
from gpuint._trace.tracing import Trace
from gpuint.ode import _trace

_OWN_CAUSES = {
    "rodas": {
        Status.ROUNDOFF: "needed a step too short for float64, as at a singularity",
        Status.LIMIT: "ran out of steps. Raise limit, or loosen the tolerances",
    },
    "rk4": {
        Status.ROUNDOFF: "has a dt that is lost in the rounding of t. Shift the times towards 0",
        Status.LIMIT: "ran out of steps. Raise limit or dt",
        Status.DIVERGENT: 'blew up. Shorten dt, or if the system is stiff use method="rodas"',
    },
}


@dataclass(slots=True)
class InitialValues(Problem[Solution]):
    """A batch of initial-value problems."""

    name = "ode.solve"
    leading = ("t_span[0]", "t_span[1]", "y0, less its last axis,")

    options: _trace.Options

    def nest(self, graph: Graph, f: Function, given: Sequence[Any]) -> Solution:
        return _trace.solve(graph, f, given, self.options)

    def kind(self, shape: Shape) -> Hashable:
        return self.name, *map(contents, self.options), bool(shape)

    def trace(self, f: Function, shape: Shape, values: Sequence[Any]) -> Trace:
        return _trace.trace_system(f, values, self.options, bool(shape))

    def solve(self, call: Call) -> Solution:
        options, time = self.options, (call.shape, FLOAT)
        state = (call.shape + call.plan.shape[:1], call.plan.dtype)
        extras = (time, None, None) if options.event is None else (time, time, state)
        outcome = call.launch(_core.solve_function, extras=extras, status=True, nfev=True)
        t_end, t_event, y_event = map(unboxed, outcome.extras)
        t = t_end if options.times is None else options.times
        verdict = outcome.judge(self.name, self._causes() if any(outcome.counts[1:]) else {})
        return Solution(t, outcome.value, t_end, t_event, y_event, *verdict)

    def _causes(self) -> dict[Status, str]:
        options = self.options
        causes = OF_ODES | _OWN_CAUSES.get(options.method, {})
        if options.max_step < math.inf and options.method != "rk4":
            causes[Status.LIMIT] += "; or raise max_step"
        if options.is_relative:
            for status in (Status.ROUNDOFF, Status.LIMIT):
                causes[status] += ". If values near 0 need no relative accuracy, give an atol"
        return causes
