"""What `qmc.integrate` asks of the driver."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from gpuint import _core
from gpuint._base.aliases import Shape
from gpuint._base.numbers import as_seed
from gpuint._base.result import Result, Status
from gpuint._driver import Problem
from gpuint._ir.recipe import Sampling
from gpuint._launch.call import Call, Outcome
from gpuint._launch.jit import Function
from gpuint._trace.tracing import Trace
from gpuint.qmc._trace import Box, trace_on_cube

_Answer = TypeVar("_Answer")

_ORDINARY_POINTS = 1 << 15  # a guess, for each replicate of a call with a tolerance
_MOST_ADAPTED_VALUES = 64  # each is adapted by itself, at the cost of computing all

NEVER, IF_NEEDED, ALWAYS = range(3)  # whether to adapt, as in csrc/qmc/job.h

_IF_MISSED = (
    "A huge error points to a narrow or far peak: shift and scale x so that it "
    "fills much of the box, or lies within about 1 of 0. If f is meant to be constant, pass "
    "guard=False"
)
_MISSED = (
    f"may have mass that the points have all but missed. Raise n, or pass adapt=True. {_IF_MISSED}"
)
_OUT_OF_POINTS = (
    "cannot reach the tolerance within max_nfev. Raise that, loosen rtol, or set atol if the "
    f"integral may be 0. {_IF_MISSED}"
)
_ROUNDOFF = "cannot reach the tolerance in float64. Loosen rtol or set atol"


class Goal(NamedTuple):
    """When an integral by random points ends: the first fields of gi_cube_goal."""

    rtol: float
    atol: float
    most: int
    is_fixed: bool
    replicates: int
    adapts: int


@dataclass
class _OnCube(Problem[_Answer]):
    """An integral by random points."""

    name = "qmc.integrate"
    leading = ("lower", "upper")

    box: Box
    sampling: Sampling
    goal: Goal
    rng: object

    def kind(self, shape: Shape) -> Hashable:
        return self.name, self.box, self.sampling, self.goal.rtol

    def trace(self, f: Function, shape: Shape, values: Sequence[Any]) -> Trace:
        return trace_on_cube(f, values[:2], values[2:], self.box, self.sampling, self.goal.rtol)

    def samples(self) -> tuple[int, int]:
        goal = self.goal
        count = goal.replicates * (goal.most if goal.is_fixed else min(goal.most, _ORDINARY_POINTS))
        return count, count

    def _sample(self, call: Call, part: tuple[Any, ...] | None) -> Outcome:
        plan = call.plan
        lengths = [*map(plan.count, plan.program.materialised)]
        scratch = len(lengths) * max(lengths, default=0)
        sizes = (self.box.dimensions or 1, len(plan.recipe.roots()), scratch)
        goal = self.goal
        if goal.adapts == IF_NEEDED and len(plan.recipe.outputs) > _MOST_ADAPTED_VALUES:
            goal = goal._replace(adapts=NEVER)

        def sample(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
            method = self.sampling.is_sobol, self.sampling.is_log, self.sampling.guard
            options = (*sizes, *goal, *method, as_seed(self.rng), part)
            return _core.sample_function(arguments, *options)

        return call.launch(sample, error=True, status=True, nfev=True)


class Integral(_OnCube[Result]):
    """All of it."""

    def solve(self, call: Call) -> Result:
        return self.finish(self._sample(call, None), call.plan.program.nests)

    def finish(self, outcome: Outcome, nests: bool) -> Result:
        """Return the result, and warn of failures."""
        limit = _MISSED if self.goal.is_fixed else _OUT_OF_POINTS
        causes = {Status.LIMIT: limit, Status.ROUNDOFF: _ROUNDOFF}
        return outcome.as_integral(self.name, causes, nests)


@dataclass
class Part(_OnCube[Outcome]):
    """The range of its points that one of a cluster's workers takes: see csrc/qmc/integrate.h."""

    part: tuple[Any, ...]

    def solve(self, call: Call) -> Outcome:
        return self._sample(call, self.part)
