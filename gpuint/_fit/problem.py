"""What `curve_fit` asks of the driver."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from gpuint import _core
from gpuint._base.aliases import Shape
from gpuint._base.result import Fit, Status
from gpuint._device.devices import CPU
from gpuint._device.placement import Work
from gpuint._driver import Problem
from gpuint._fit.trace import BAD_DATA, Model, trace_model
from gpuint._launch.call import Call, unboxed
from gpuint._launch.jit import Function
from gpuint._launch.plan import FLOAT, Plan
from gpuint._trace.tracing import Trace

_WARP, _NARROW = 32, 8  # GI_NARROW_PARAMETERS
_BUSY_THREADS = 1 << 16  # of a large GPU
_CHUNK_SECONDS = 2e-5  # on one core
_USUAL_ITERATIONS = 10

_CAUSES = {
    Status.ROUNDOFF: "stalled before a minimum. Start nearer; smooth a kink or a step in f; set "
    "bounds where f is undefined; tighten an inner quad or ode.solve; or use float64",
    Status.LIMIT: "ran out of iterations. Raise max_iterations or start nearer; or set bounds, if "
    "a parameter runs away",
    Status.DIVERGENT: "ended where the data do not determine every parameter. Start nearer, drop a "
    "parameter that is redundant, or fix it by equal bounds",
    Status.NOT_FINITE: "met NaN or infinity at p0. Check p0, the data, the domain of the model and "
    'of its derivatives, and any inner quad or ode.solve. With loss="poisson" the model must be '
    "positive",
}


@dataclass(slots=True)
class Fits(Problem[Fit]):
    """A batch of fits. Its values are those of `trace_model`."""

    name = "curve_fit"

    model: Model
    data_shape: Shape
    has_sigma: bool
    is_absolute: bool
    refuses_bad_data: bool
    rtol: float
    iterations: int

    def kind(self, shape: Shape) -> Hashable:
        return self.name, *self.model[1:], self.has_sigma

    def trace(self, f: Function, shape: Shape, values: Sequence[Any]) -> Trace:
        return trace_model(self.model._replace(f=f), values, self.has_sigma)

    def _seconds(self, plan: Plan) -> float:
        """Estimate one evaluation, with its sums."""
        cells = self.model.parameters * (self.model.parameters + 3) / 2
        return plan.code.seconds + 1e-10 * cells * math.prod(self.data_shape)

    def work(self, plan: Plan, shape: Shape, sent: int) -> Work:
        size, count = math.prod(shape), self.model.parameters
        threads, chunks = self._shares(plan, size, on_cpu=False)
        seconds = size * _USUAL_ITERATIONS * (self._seconds(plan) + 1e-7)
        returned, rounds = (
            8 * size * (count * (count + 1) + 3),
            3 * _USUAL_ITERATIONS * (chunks > 1),
        )
        return Work(seconds, sent, returned, True, size * threads * chunks, True, rounds)

    def _shares(self, plan: Plan, fits: int, on_cpu: bool) -> tuple[int, int]:
        """Return how many of a GPU's threads share a fit, and how many chunks it has."""
        points, is_wide = math.prod(self.data_shape), self.model.parameters > _NARROW
        solves = plan.program.has_systems()  # which each thread would do again
        threads = max(_BUSY_THREADS // (8 if solves else 1) // max(fits, 1), 1)
        if not solves and points > 64:  # then neighbours in a warp should read neighbouring points
            threads = max(threads, points // 8)
        threads = _WARP if is_wide else 1 << min(threads, points, _WARP).bit_length() - 1
        most = (256 if on_cpu or is_wide else _BUSY_THREADS // _WARP) // max(fits, 1)
        chunks = min(most, points // _WARP, int(self._seconds(plan) / _CHUNK_SECONDS))
        return threads, chunks if chunks >= 4 and not solves else 1

    def solve(self, call: Call) -> Fit:
        count, shape = self.model.parameters, call.shape
        shares = self._shares(call.plan, math.prod(shape), call.where[0] == CPU)
        goal = self.rtol, self.iterations, self.is_absolute, count, (1, 1, *self.data_shape)[-3:]
        extras = ((*shape, count, count), FLOAT), (shape, FLOAT), None
        outcome = call.launch(
            _core.fit_function, *goal, *shares, extras=extras, status=True, nfev=True
        )
        if BAD_DATA in outcome.raised and self.refuses_bad_data:
            raise ValueError(self._of_bad_data())
        outcome = outcome._replace(raised=[each for each in outcome.raised if each != BAD_DATA])
        nit, status, success, message = outcome.judge(self.name, _CAUSES)
        covariance, cost, _ = outcome.extras
        return Fit(outcome.value, covariance, unboxed(cost), nit, status, success, message)

    def _of_bad_data(self) -> str:
        faults = "y has NaN, infinity or a value whose square overflows"
        if self.model.is_poisson:
            faults = "y has NaN, infinity or a negative count"
        elif self.has_sigma:
            faults = "y or sigma has NaN or infinity, or sigma has a 0"
        return (
            f'{faults}. Pass nan_policy="omit" to leave out points with NaN, or "propagate" to '
            "flag only the fits that have such data"
        )
