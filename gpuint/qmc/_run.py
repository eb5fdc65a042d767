"""Running `qmc.integrate`, whole or in the parts that a cluster's workers take."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gpuint import _core
from gpuint._base.numbers import as_seed
from gpuint._base.result import Result, Status
from gpuint._ir.graph import Sampling
from gpuint._launch.plan import Outcome, Shape, prepare
from gpuint._trace import tracing
from gpuint.qmc._trace import Box, trace_on_cube

NAME = "qmc.integrate"
_ORDINARY_POINTS = 1 << 15  # a guess, for each replicate of a call with a tolerance

_IF_MISSED = (
    "A huge error points to a narrow or far peak: shift and scale x so that it "
    "fills much of the box, or lies within about 1 of 0. If f is meant to be constant, pass "
    "guard=False"
)
_MISSED = f"may have mass that the points have all but missed. Raise n. {_IF_MISSED}"
_OUT_OF_POINTS = (
    f"reached max_nfev. Raise it, loosen rtol, or set atol if the integral may be 0. {_IF_MISSED}"
)
_ROUNDOFF = "cannot reach the tolerance in float64. Loosen rtol or set atol"


class Goal(NamedTuple):
    """When an integral by random points ends: the first fields of gi_cube_goal."""

    rtol: float
    atol: float
    most: int
    is_fixed: bool
    replicates: int


class Problem(NamedTuple):
    """An integral by random points."""

    f: Callable[..., Any]
    values: Sequence[Any]  # the classified limits and args
    shape: Shape
    box: Box
    sampling: Sampling
    goal: Goal

    def trace(self) -> tracing.Trace:
        """Trace it on the unit cube."""
        return trace_on_cube(
            self.f, self.values[:2], self.values[2:], self.box, self.sampling, self.goal.rtol
        )

    def run(
        self, rng: Any, device: Any, progress: Any, part: tuple[Any, ...] | None = None
    ) -> tuple[Outcome, bool]:
        """Return the outcome, and whether it has inner solvers. For `part`, see qmc/integrate.h."""
        _, values, shape, box, sampling, goal = self
        trace, points = (
            self.trace(),
            goal.most if goal.is_fixed else min(goal.most, _ORDINARY_POINTS),
        )
        samples = goal.replicates * points
        run = prepare(NAME, trace, shape, values, device, None, samples, samples)
        outputs = len(trace.recipe.roots())
        lengths = [int(trace.graph.numbers[place]) for place in run.code.kept]
        kept = len(lengths) * max(lengths, default=0)

        def solve(call: tuple[Any, ...]) -> tuple[Any, ...]:
            sequence = (sampling.is_sobol, as_seed(rng), part)
            return _core.sample_function(call, box.dimensions or 1, outputs, kept, *goal, *sequence)

        return run.launch(progress, solve, error=True, status=True, nfev=True), run.code.nests

    def finish(self, outcome: Outcome, nests: bool) -> Result:
        """Return the result, and warn of failures."""
        limit = _MISSED if self.goal.is_fixed else _OUT_OF_POINTS
        return outcome.as_integral(NAME, {Status.LIMIT: limit, Status.ROUNDOFF: _ROUNDOFF}, nests)
