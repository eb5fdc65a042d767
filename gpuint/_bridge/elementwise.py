"""`vectorize`, `fixed_quad` and `quad`. Their derivatives are those of `gpuint.grad`."""

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuint import _core, _quad
from gpuint._base.aliases import Shape
from gpuint._base.result import OF_ODES, Result, report
from gpuint._bridge.arguments import named_args, unmarked, with_defaults
from gpuint._bridge.library import Library, refuse_out
from gpuint._bridge.operation import Form, deliver
from gpuint._bridge.rows import Block, Orders, Row, scatter, worst
from gpuint._bridge.source import Pinned, rehearse
from gpuint._bridge.traced import COUNT, STATUS, Request
from gpuint._device.array import DeviceArray
from gpuint._driver import Problem, contents, drive, launch
from gpuint._launch import seeds
from gpuint._launch.call import Call, Outcome
from gpuint._launch.jit import Function
from gpuint._quad.elementwise import Elementwise, Vectorized
from gpuint._quad.integrals import RTOL, pose, pose_fixed
from gpuint._quad.problems import Fixed, Quadrature
from gpuint._trace import arrays
from gpuint._trace.arguments import Whole, check_callable
from gpuint._trace.scalars import tnp
from gpuint._trace.tracing import trace_values
from gpuint._trace.values import current_graph

if TYPE_CHECKING:
    from gpuint._trace.tracing import Trace

_LARGEST = float(np.finfo(float).max)


@dataclass(slots=True)
class _Rows(Problem[tuple[Outcome, str]]):
    """A launch that gives rows of derivatives, and for an integral each element's status."""

    name: str
    has_status: bool

    def kind(self, shape: Shape) -> Hashable:
        return bool(shape)

    def trace(self, f: Function, shape: Shape, values: Sequence[Any]) -> "Trace":
        return trace_values(f, values, bool(shape))

    def solve(self, call: Call) -> tuple[Outcome, str]:
        outcome = call.launch(_core.map_function, status=self.has_status)
        program, size = call.plan.program, math.prod(call.shape)
        size *= 1 if self.has_status else call.plan.components
        is_judged = self.has_status or program.nests or outcome.raised
        counts, name = outcome.counts if is_judged else [size], self.name
        if not any(counts[1:]):
            return outcome, report(name, counts, size)
        causes = outcome.explained(OF_ODES if program.has_systems() else {})
        return outcome, report(f"{name}, with its derivatives", counts, size, causes)


class _Values(Request):
    """A function on every element."""

    name = "vectorize"
    reports: Sequence[str] = ()  # the fields that follow the status, if it has one

    def kind(self) -> Hashable:
        return None

    def solve(self, f: Function, values: Sequence[Any], device: str) -> Any:
        return drive(Elementwise(()), f, values, device, self.progress)

    def forms(self) -> list[Form]:
        plan = self.source.plan
        return [self.form(plan.shape[plan.is_in_chunks :], plan.dtype.kind == "c")]

    def fill(self, values: Sequence[Any], outputs: Sequence[DeviceArray], device: str) -> None:
        f, (output,) = self.source.pinned, outputs
        if output.dtype == self.source.plan.dtype:
            drive(Elementwise(()), f, values, device, self.progress, output)
        else:
            deliver(output, self.solve(f, values, device))

    def of_element(self, ranks: Sequence[int | None], has_reports: bool) -> Function:
        """Return the function to differentiate. Any reports follow its value, on a last axis."""
        return self.source.pinned.function

    def _function(self, row: Row, values: Sequence[Any]) -> Pinned:
        def make() -> Function:
            ranks = [value.ndim if isinstance(value, Whole) else None for value in values]
            extra = len(self.reports) * row.has_value
            f = self.of_element(ranks, bool(extra))
            for group in row.groups:
                f = functools.partial(seeds.side_by_side, f, group)
            depth = sum(len(group) > 1 for group in row.groups)
            return functools.partial(_without_zeros, f, depth) if extra else f

        return self.source.derived(row.groups, make)

    def _launch(self, row: Row, values: Sequence[Any], device: str) -> tuple[Outcome, str]:
        shape = self.arguments.batch_of(values)
        problem, f = _Rows(self.name, bool(self.reports)), self._function(row, values)
        return launch(problem, f, values, shape, device, self.progress)

    def plan_jacobians(self, orders: Orders, values: Sequence[Any]) -> None:
        for row in self.rows(orders):
            rehearse(functools.partial(self._launch, row, values, "cpu"))

    def fill_jacobians(
        self, orders: Orders, values: Sequence[Any], outputs: Sequence[DeviceArray], device: str
    ) -> None:
        status = None
        for row in self.rows(orders):
            outcome, message = self._launch(row, values, device)
            result, extra = outcome.value, len(self.reports) * row.has_value
            for block in row.blocks:
                scatter(outputs[block.output], result, row.width + extra, block)
            if row.has_value:
                status, self.message = outcome.status, message
                each = math.prod(self.source.plan.shape[self.source.plan.is_in_chunks :])
                for k, name in enumerate(self.reports[:extra]):
                    width = (row.width + extra) * (each if name == "nfev" else 1)
                    scatter(outputs[k - extra], result, width, Block(0, row.width + k, (), ()))
            elif self.reports and any(outcome.counts[1:]):
                status, self.message = worst(status, outcome.status, device), message
        if self.reports:
            deliver(outputs[-1 - len(self.reports)], status)


def _without_zeros(f: Function, depth: int, *values: Any) -> Any:
    """Return f's row for the value, and then each report alone. `depth` axes hold derivatives."""
    full = f(*values)
    count, *own = full.shape[full.ndim - depth - 1 :]
    columns = [full[(..., 0, *index)] for index in np.ndindex(*own)]
    columns += [full[(..., k, *[0] * depth)] for k in range(1, count)]
    return arrays.stack(full.graph, columns, -1)


class _Integral(_Values):
    """An integral in one dimension."""

    joins = True  # at a singular end that moves, the derivatives by a limit and an arg are infinite

    def __init__(
        self, problem: Fixed | Quadrature, device: str | None, progress: bool | None
    ) -> None:
        super().__init__(device, progress)
        self.problem, self.name = problem, problem.name
        self.reports = ("nfev",) if isinstance(problem, Fixed) else ("error", "nfev")

    def kind(self) -> Hashable:
        if isinstance(problem := self.problem, Fixed):
            return problem.n, problem.rule
        return problem.goal, contents(problem.points), problem.guard, problem.form

    def solve(self, f: Function, values: Sequence[Any], device: str) -> Any:
        return drive(self.problem, f, values, device, self.progress)

    def forms(self) -> list[Form]:
        (value,) = super().forms()
        return [value, STATUS, *[self.form(value.shape)] * ("error" in self.reports), COUNT]

    def fill(self, values: Sequence[Any], outputs: Sequence[DeviceArray], device: str) -> None:
        result = self.solve(self.source.pinned, values, device)
        self.message = result.message
        for output, name in zip(outputs, ("value", "status", *self.reports), strict=True):
            deliver(output, getattr(result, name))

    def of_element(self, ranks: Sequence[int | None], has_reports: bool) -> Function:
        f, problem, reports = self.source.pinned.function, self.problem, self.reports
        twins = self.arguments.twins

        def integral(*given: Any) -> Any:
            seen = [given[twins.get(place, place)] for place in range(len(given))]
            graph, pairs = current_graph(), zip(seen, ranks, strict=True)
            assert graph is not None
            result = problem.nest(graph, f, [Whole(x, rank) if rank else x for x, rank in pairs])
            if not has_reports:
                return result.value
            # An infinite error is no failure of its own.
            fields = [
                tnp.clip(arrays.lift(graph, getattr(result, name)), -_LARGEST, _LARGEST)
                for name in reports
            ]
            columns = [tnp.broadcast_to(each, result.value.shape) for each in fields]
            return arrays.stack(graph, [result.value, *columns], -1)

        return integral

    def result(self, library: Library, f: Function, own: Sequence[Any], args: Any) -> Result:
        """Make the call."""
        limits = dict(zip(self.problem.leading, own, strict=True))
        value, status, *error, nfev = self.answer(library, f, limits, named_args(args))
        return Result(value, error[0] if error else None, status, ~status.any(), self.message, nfev)


def vectorize(library: Library, f: Function) -> Callable[..., Any]:
    """`gpuint.vectorize`, with derivatives by the arguments."""
    check_callable(f)
    f = f._f if type(f) is Vectorized else f

    def vectorized(
        *given: Any,
        device: str | None = None,
        out: Any = None,
        progress: bool | None = None,
        **named: Any,
    ) -> Any:
        if current_graph() is not None:
            return Vectorized(f)(*given, device=device, out=out, progress=progress, **named)
        refuse_out(out)
        args = {f"argument {k + 1}": value for k, value in enumerate(given)} | named
        return _Values(device, progress).answer(library, f, {}, args, tuple(named))[0]

    return library.shield(functools.update_wrapper(vectorized, f, updated=()))


def fixed_quad(
    library: Library, f: Function, a: Any, b: Any, args: Any = (), *, n: int, **given: Any
) -> Result:
    """`gpuint.fixed_quad`, with derivatives by `a`, `b` and `args`."""
    options = with_defaults("fixed_quad", _quad.fixed_quad, given)
    request = _Integral(
        pose_fixed(a, b, n, options["rule"]), options["device"], options["progress"]
    )
    return request.result(library, f, (a, b), args)


def quad(library: Library, f: Function, a: Any, b: Any, args: Any = (), **given: Any) -> Result:
    """`gpuint.quad`, with derivatives by `a`, `b`, `args` and `wvar`."""
    options = with_defaults("quad", _quad.quad, given)
    device, progress = options.pop("device"), options.pop("progress")
    points = unmarked(options["points"])[0]
    if is_input := library.holds(points):
        points, options["points"] = library.asarray(points, "points"), None
        points = points if points.ndim else points[None]
    problem, own = pose(a, b, RTOL, **options)
    if is_input and points.shape[-1]:
        problem.form = problem.form._replace(points=points.shape[-1])
        own = (*own, Whole(points, 1))
    return _Integral(problem, device, progress).result(library, f, own, args)
