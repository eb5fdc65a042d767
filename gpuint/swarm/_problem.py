"""What `swarm.minimize` asks of the driver."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuint import _core
from gpuint._base.aliases import Shape
from gpuint._base.numbers import as_seed
from gpuint._base.result import Minimum, Status
from gpuint._device.placement import Work
from gpuint._driver import Problem
from gpuint._launch.call import Call, unboxed
from gpuint._launch.jit import Function
from gpuint._launch.plan import FLOAT, Plan
from gpuint._trace.arguments import Whole
from gpuint._trace.tracing import Trace
from gpuint.swarm._trace import trace_objective

_CAUSES = {
    Status.LIMIT: "did not reach the target. Raise iterations or particles, or narrow the bounds",
    Status.NOT_FINITE: "never had a finite objective. Check the bounds and the function's domain, "
    "and whether an inner ode.solve or quad fails everywhere",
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
    rng: object

    def classify(self, given: Sequence[Any]) -> tuple[Sequence[Any], Shape]:
        values, shape = Problem.classify(self, given)
        return [Whole(np.arange(math.prod(shape), dtype=float).reshape(shape), 0), *values], shape

    def kind(self, shape: Shape) -> Hashable:
        return self.name, self.particles

    def trace(self, f: Function, shape: Shape, values: Sequence[Any]) -> Trace:
        return trace_objective(f, values[0], values[1], values[2:], self.particles)

    def work(self, plan: Plan, shape: Shape, sent: int) -> Work:
        size, (dimensions,), rounds = math.prod(shape), plan.shape, self.iterations
        threads, each = size * self.particles, plan.code.seconds + 1e-8 * (1 + dimensions)
        seconds, returned = threads * rounds * each, 8 * size * (dimensions + rounds)
        return Work(seconds, sent, returned, True, threads, compiles=True, rounds=rounds)

    def solve(self, call: Call) -> Minimum:
        goal = (call.plan.shape[0], self.iterations, self.is_ring, self.target)

        def fly(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
            self.rng = seed = as_seed(self.rng)  # a launch may be repeated
            return _core.minimize_function(arguments, *goal, seed)

        extras = ((call.shape, FLOAT), ((*call.shape, self.iterations), FLOAT), None)
        outcome = call.launch(fly, extras=extras, status=True, nfev=True)
        nit, status, success, message = outcome.judge(self.name, _CAUSES)
        fun, history, _ = outcome.extras
        if not math.isnan(self.target):
            history = history[..., : int(np.asarray(nit).max(initial=0))]
        return Minimum(outcome.value, unboxed(fun), nit, history, status, success, message)
