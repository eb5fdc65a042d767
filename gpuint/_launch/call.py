"""Launching a plan on one call's data, through csrc/python/function.c."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpuint import _core
from gpuint._base.aliases import Shape
from gpuint._base.progress import Progress
from gpuint._base.result import Result, Status, verdict
from gpuint._device.placement import Placement
from gpuint._ir.recipe import FIRST_ARGUMENT
from gpuint._launch.plan import FLOAT, Bound, Operand
from gpuint._launch.retrace import RetraceError, in_pieces, with_rodas
from gpuint._trace.arguments import Whole

if TYPE_CHECKING:
    from gpuint._launch.program import Program

Form = tuple[Shape, np.dtype[Any]]  # of an array

_STATUS, _COUNT = np.dtype(np.int32), np.dtype(np.int64)
_NEEDS_WAVES, _NEEDS_RODAS, _NEEDS_PIECES = 1 << 31, 1 << 32, 1 << 33  # after the errors' flags


class Outcome(NamedTuple):
    """What a launch gives. A result that was not asked for is None."""

    value: Any
    error: Any
    extras: tuple[Any, ...]
    status: Any
    nfev: Any
    counts: Sequence[int]  # of the elements with each status
    raised: Sequence[str]  # the errors that the function has met

    def explained(self, causes: Mapping[Status, str]) -> Mapping[Status, str]:
        """Return the causes of each status, with the function's own errors as that of NaN."""
        if not self.raised:
            return causes
        return {
            **causes,
            Status.NOT_FINITE: f"met NaN, as {'; and '.join(self.raised)}".rstrip("."),
        }

    def judge(
        self, name: str, causes: Mapping[Status, str], nests: bool = False
    ) -> tuple[Any, Any, bool, str]:
        """Return the count of work, and then the `verdict`."""
        nfev = self.nfev if self.nfev.shape else int(self.nfev)
        return nfev, *verdict(name, self.status, self.counts, self.explained(causes), nests)

    def as_integral(self, name: str, causes: Mapping[Status, str], nests: bool) -> Result:
        """Return the result of an integral with an error."""
        nfev, status, success, message = self.judge(name, causes, nests)
        return Result(self.value, unboxed(self.error), status, success, message, nfev)


class Call:
    """A plan that has its data and its place."""

    __slots__ = ("name", "numbers", "operands", "plan", "progress", "shape", "where")

    def __init__(
        self, name: str, bound: Bound, shape: Shape, where: Placement, progress: bool | None
    ) -> None:
        self.plan, self.numbers, self.operands = bound
        self.name, self.where, self.progress = name, where, progress
        self.shape = shape  # of the batch

    def launch(
        self,
        solver: Callable[..., tuple[Any, ...]],
        *goal: object,
        error: bool = False,
        extras: tuple[Form | None, ...] = (None, None, None),
        status: bool = False,
        nfev: bool = False,
    ) -> Outcome:
        """Have one of the extension's solvers compute the value, and what else is asked for."""
        plan, shape, operands, failed, flags = self.plan, self.shape, self.operands, 0, 0
        program = plan.program
        value = (shape + plan.shape, plan.dtype)
        others = (
            (value[0], FLOAT) if error else None,
            *extras,
            (shape, _STATUS) if status else None,
            (shape, _COUNT) if nfev else None,
        )
        with Progress(self.name, self.progress) as bar:
            if program.shared:
                operands, failed, flags = self._feed(program, operands, bar)
            errors = plan.graph.errors
            job = (*plan.code, self.numbers, operands, failed)
            counts = status or program.nests or errors
            call = (self.where, bar, job, shape, plan.components, value, others, counts)
            if program.wavy_limits and any(
                math.isinf(self.numbers[k]) for k in program.wavy_limits
            ):
                call = _with_waves(call, program)
            *fields, own = solver(call, *goal)
            if own & _NEEDS_WAVES:
                del fields
                *fields, own = solver(_with_waves(call, program), *goal)
        _check_complete(own)
        flags |= own
        raised = [text for k, text in enumerate(errors) if flags >> k & 1] if flags else ()
        return tuple.__new__(Outcome, (*fields, raised))

    def _feed(
        self, program: "Program", operands: tuple[Operand, ...], bar: Progress
    ) -> tuple[tuple[Operand, ...], int, int]:
        """Run what is hoisted. Return all operands, the worst status and the flags of errors."""
        captured, inputs = operands[:FIRST_ARGUMENT], operands[FIRST_ARGUMENT:]
        shared = (*captured, *(x if isinstance(x, Whole) and not x.batch else None for x in inputs))
        there, failed, flags = (self.where[0], True, None, None), 0, 0

        def wait(done: float) -> None:
            bar(0)  # a bar cannot go back

        for feed, count, columns in program.shared:
            rows = 1 if count is None else self.plan.count(count)
            given, worst, inner = self._feed(feed, shared, bar)
            job = (*self.plan.code_of(feed), self.numbers, given, worst)
            may_fail, value = feed.nests or self.plan.graph.errors, ((rows, columns), FLOAT)
            call = (there, wait, job, (), rows, value, (None,) * 6, may_fail)
            values, *_, counts, own = _core.map_function(call)
            if own & _NEEDS_WAVES:
                values, *_, counts, own = _core.map_function(_with_waves(call, feed))
            _check_complete(own)
            flags |= inner | own
            operands = (*operands, (values, 2))
            if feed.nests:
                failed = max(failed, *(status * (n > 0) for status, n in enumerate(counts)))
        return operands, failed, flags


def _check_complete(flags: int) -> None:
    if flags & (_NEEDS_RODAS | _NEEDS_PIECES):
        raise RetraceError(with_rodas if flags & _NEEDS_RODAS else in_pieces)


def _with_waves(call: tuple[Any, ...], program: "Program") -> tuple[Any, ...]:
    """Return a launch's arguments for its second program: see csrc/quad/wave_panels.h."""
    assert program.with_waves is not None
    where, bar, job, *rest = call
    return where, bar, (program.with_waves.number, *job[1:]), *rest


def unboxed(result: Any) -> Any:
    """Return a NumPy array without axes as a scalar."""
    return result[()] if type(result) is np.ndarray and not result.ndim else result
