"""What `swarm.minimize` asks of the driver."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuint import _core
from gpuint._base.aliases import Shape
from gpuint._base.numbers import as_seed
from gpuint._base.result import Minimum, Status, verdict
from gpuint._device.placement import Work
from gpuint._driver import Problem
from gpuint._launch.call import Call, unboxed
from gpuint._launch.jit import Function
from gpuint._launch.plan import FLOAT, Plan
from gpuint._trace.arguments import Whole
from gpuint._trace.tracing import Trace
from gpuint.swarm._polish import Polish
from gpuint.swarm._trace import record_length, trace_objective

_CAUSES = {
    Status.LIMIT: "did not reach the target. Raise iterations or particles, or narrow the bounds",
    Status.NOT_FINITE: "never had a finite objective. Check the bounds and the function's domain, "
    "and whether an inner ode.solve or quad fails everywhere",
}
_UNFINISHED = {
    Status.LIMIT: "did not reach a minimum. Raise iterations, narrow the bounds, or make f "
    "smoother: tighten an inner solver's rtol, and put a penalty in place of NaN or infinity"
}


@dataclass(slots=True)
class Search(Problem[Minimum]):
    """A batch of swarms. Its classified values begin with their numbers."""

    name = "swarm.minimize"
    leading = ("bounds, less its last two axes,",)
    reserved = 2

    particles: int
    iterations: int
    is_ring: bool
    target: float  # or NaN
    polishes: bool
    rng: object
    f: Function
    values: Sequence[Any] = ()

    def classify(self, given: Sequence[Any]) -> tuple[Sequence[Any], Shape]:
        values, shape = Problem.classify(self, given)
        self.values = [Whole(np.arange(math.prod(shape), dtype=float).reshape(shape), 0), *values]
        return self.values, shape

    def kind(self, shape: Shape) -> Hashable:
        return self.name, self.particles

    def trace(self, f: Function, shape: Shape, values: Sequence[Any]) -> Trace:
        return trace_objective(f, values, self.particles)

    def work(self, plan: Plan, shape: Shape, sent: int) -> Work:
        size, (dimensions,), rounds = math.prod(shape), plan.shape, self.iterations
        threads, each = size * self.particles, plan.code.seconds + 1e-8 * (1 + dimensions)
        seconds, returned = threads * rounds * each, 8 * size * (dimensions + rounds)
        return Work(seconds, sent, returned, True, threads, compiles=True, rounds=rounds)

    def solve(self, call: Call) -> Minimum:
        (dimensions,), has_target = call.plan.shape, not math.isnan(self.target)
        goal = (dimensions, self.iterations, self.is_ring, self.target)

        def fly(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
            self.rng = seed = as_seed(self.rng)  # a launch may be repeated
            return _core.minimize_function(arguments, *goal, seed)

        record = ((*call.shape, record_length(dimensions)), FLOAT) if self.polishes else None
        extras = ((call.shape, FLOAT), ((*call.shape, self.iterations), FLOAT), record)
        outcome = flight = call.launch(fly, extras=extras, status=True, nfev=True)
        _, history, records = flight.extras
        finite = math.prod(call.shape) - flight.counts[Status.NOT_FINITE]
        if self.polishes and (flight.counts[Status.LIMIT] if has_target else finite):
            polish = Polish(records, dimensions, self.iterations, self.target, as_seed(self.rng))
            outcome = polish.run(self.f, self.values, call)
            history[..., -1] = outcome.extras[0]

        causes = flight.explained(_CAUSES if has_target else _CAUSES | _UNFINISHED)
        judged = verdict(self.name, outcome.status, outcome.counts, causes)
        nit = flight.nfev if flight.nfev.shape else int(flight.nfev)
        if has_target:
            history = history[..., : int(np.asarray(nit).max(initial=0))]
        return Minimum(outcome.value, unboxed(outcome.extras[0]), nit, history, *judged)
