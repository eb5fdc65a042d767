"""Running `ode.solve`."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuint import _core
from gpuint._base.result import OF_ODES, Solution, Status
from gpuint._launch.plan import FLOAT, Shape, prepare, unboxed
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


def run(
    f: Callable[..., Any],
    values: Sequence[Any],
    shape: Shape,
    options: _trace.Options,
    device: str | None,
    progress: bool | None,
) -> Solution:
    """Return the solution, given the classified t0, t1, y0 and args."""
    name, trace = "ode.solve", _trace.trace_system(f, values, options, bool(shape))
    time = (shape, FLOAT)
    state = (shape + trace.shape[:1], np.dtype(complex if trace.is_complex else float))
    extras = (time, None, None) if options.event is None else (time, time, state)
    outcome = prepare(name, trace, shape, values, device).launch(
        progress, _core.solve_function, extras=extras, status=True, nfev=True
    )
    causes = OF_ODES | _OWN_CAUSES.get(options.method, {})
    if options.max_step < math.inf and options.method != "rk4":
        causes[Status.LIMIT] += "; or raise max_step"
    if options.is_relative:
        for status in (Status.ROUNDOFF, Status.LIMIT):
            causes[status] += ". If values near 0 need no relative accuracy, give an atol"
    t_end, t_event, y_event = map(unboxed, outcome.extras)
    t = t_end if options.times is None else options.times
    return Solution(t, outcome.value, t_end, t_event, y_event, *outcome.judge(name, causes))
