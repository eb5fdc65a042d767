"""Launching the two stages of csrc/swarm/polish.h."""

import contextlib
import copy
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from gpuint import _core
from gpuint._base.aliases import Shape
from gpuint._base.errors import TraceError
from gpuint._device.devices import device_name
from gpuint._driver import Problem, launch
from gpuint._launch.call import Call, Outcome
from gpuint._launch.jit import Function
from gpuint._launch.plan import FLOAT
from gpuint._trace.tracing import Trace
from gpuint.swarm._trace import POSITIONS, trace_derivative


@dataclass(slots=True)
class Polish(Problem[Any]):
    """The polish of a batch of swarms. As a problem it is the stage that has gradients."""

    name = "swarm.minimize's polish"
    leading = ("swarms", "bounds")

    records: Any
    dimensions: int
    iterations: int  # of the swarms
    target: float
    seed: int

    def run(self, f: Function, values: Sequence[Any], flight: Call) -> Outcome:
        """Return x, fun and the status, given the call that has flown the swarms."""
        device = device_name(flight.where[0])
        with contextlib.suppress(TraceError):  # f has no gradient
            self.records = launch(self, f, values, flight.shape, device, flight.progress)
        extras = ((flight.shape, FLOAT), None, None)
        return self._stage(flight, has_gradient=False, extras=extras, status=True)

    def kind(self, shape: Shape) -> Hashable:
        return self.name

    def trace(self, f: Function, shape: Shape, values: Sequence[Any]) -> Trace:
        return trace_derivative(f, values)

    def solve(self, call: Call) -> Any:
        return self._stage(call, has_gradient=True, status=True).value

    def _stage(self, call: Call, has_gradient: bool, **results: Any) -> Outcome:
        call, operands = copy.copy(call), [*call.operands]
        operands[POSITIONS] = (self.records, 1)
        call.name, call.operands = self.name, tuple(operands)
        goal = self.dimensions, self._rounds(), has_gradient, self.target, self.seed
        return call.launch(_core.polish_function, *goal, **results)

    def _rounds(self) -> int:
        """Return the most of each stage. A round's time grows as the square of the dimensions."""
        return max(self.iterations, 500) * min(max(8000 // self.dimensions, 2), 40)
