"""Running `swarm.minimize`."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuint import _core
from gpuint._base.numbers import as_seed
from gpuint._base.result import Minimum, Status
from gpuint._device.inputs import stored_bytes
from gpuint._device.placement import Work, place
from gpuint._launch.plan import FLOAT, Run, Shape, program_of, unboxed
from gpuint._trace.arguments import Whole
from gpuint.swarm._trace import trace_objective

_CAUSES = {
    Status.LIMIT: "did not reach the target. Raise iterations or particles, or narrow the bounds",
    Status.NOT_FINITE: "never had a finite objective. Check the bounds and the function's domain, "
    "and whether an inner ode.solve or quad fails everywhere",
}


def run(
    f: Callable[..., Any],
    values: Sequence[Any],
    shape: Shape,
    particles: int,
    goal: tuple[int, bool, float],
    rng: Any,
    device: str | None,
    progress: bool | None,
) -> Minimum:
    """Return the best places, given the classified bounds and args."""
    name, (iterations, _, target), size = "swarm.minimize", goal, math.prod(shape)
    swarms = Whole(np.arange(size, dtype=float).reshape(shape), 0)
    trace = trace_objective(f, swarms, values[0], values[1:], particles)
    code, (dimensions,) = program_of(trace), trace.shape
    arrays = [value.array for value in values if isinstance(value, Whole)]
    each = code.seconds(trace.graph.numbers) + 1e-8 * (1 + dimensions)
    transfers = sum(map(stored_bytes, arrays)), 8 * size * (dimensions + iterations)
    work = Work(
        size * particles * iterations * each,
        *transfers,
        streams=True,
        threads=size * particles,
        compiles=True,
        rounds=iterations,
    )
    where = place(name, device, None, arrays, work)

    def fly(call: tuple[Any, ...]) -> tuple[Any, ...]:
        return _core.minimize_function(call, dimensions, *goal, as_seed(rng))

    extras = ((shape, FLOAT), ((*shape, iterations), FLOAT), None)
    outcome = Run(name, trace, shape, code, where).launch(
        progress, fly, extras=extras, status=True, nfev=True
    )
    nit, status, success, message = outcome.judge(name, _CAUSES)
    fun, history, _ = outcome.extras
    if not math.isnan(target):
        history = history[..., : int(np.asarray(nit).max(initial=0))]
    return Minimum(outcome.value, unboxed(fun), nit, history, status, success, message)
