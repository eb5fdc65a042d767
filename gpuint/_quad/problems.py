"""What `fixed_quad`, `quad` and `cubature` ask of the driver."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuint import _core
from gpuint._base.aliases import Shape
from gpuint._base.result import OF_ODES, Result, Status, verdict
from gpuint._driver import Problem, contents
from gpuint._launch.call import Call
from gpuint._launch.jit import Function
from gpuint._launch.plan import bind
from gpuint._quad.forms import PLAIN, Form
from gpuint._trace.arguments import MAX_WHOLE_DIMS, Whole, aligned, as_batch, as_limit
from gpuint._trace.values import current_graph

if TYPE_CHECKING:
    from gpuint._ir.graph import Graph
    from gpuint._trace.tracing import Trace

_OF_BOXES = {
    Status.LIMIT: "reached max_nfev, or the memory for boxes. Raise max_nfev or loosen rtol. For "
    "sharp peaks, kinks, steps or many dimensions, gpuint.qmc.integrate does better"
}


class _OnInterval(Problem[Result]):
    """An integral in one dimension."""

    __slots__ = ()
    leading: tuple[str, ...] = ("a", "b")
    is_chunked = True

    def align(self, given: Sequence[Any]) -> Sequence[Any]:
        own = dict(zip(self.leading, given, strict=False))
        values, args = aligned(own, tuple(given[len(own) :]))
        return (*values, *args)

    def classify(self, given: Sequence[Any]) -> tuple[Sequence[Any], Shape]:
        own = {name: as_limit(x, name) for name, x in zip(self.leading, given, strict=False)}
        return as_batch(own, tuple(given[len(own) :]))


@dataclass(slots=True)
class Fixed(_OnInterval):
    """A fixed rule. A few long sums are cut into chunks, to occupy many threads, and then added."""

    name = "fixed_quad"

    n: int
    rule: str

    def nest(self, graph: "Graph", f: Function, given: Sequence[Any]) -> Result:
        from gpuint._quad.trace import fixed_sum

        return Result(fixed_sum(graph, f, given, self.n, self.rule), None, 0, True, "", self.n)

    def _chunks(self, shape: Shape) -> int:
        n, size = self.n, max(math.prod(shape), 1)
        chunks = min(n // 64, 4 * math.isqrt(n), 2**17 // size) if n >= 4096 else 1
        return chunks if chunks >= 8 else 1

    def kind(self, shape: Shape) -> Hashable:
        return self.name, self.n, self.rule, self._chunks(shape), bool(shape)

    def trace(self, f: Function, shape: Shape, values: Sequence[Any]) -> "Trace":
        from gpuint._quad.trace import fixed_sum
        from gpuint._trace.tracing import trace_values

        def weighted_sum(*seen: Any) -> Any:
            graph = current_graph()
            assert graph is not None
            pairs = zip(seen, values, strict=True)  # these are one element's, so they go on whole
            given = [Whole(x, value.ndim) if isinstance(value, Whole) else x for x, value in pairs]
            return fixed_sum(graph, f, given, self.n, self.rule, chunks)

        chunks = self._chunks(shape)
        trace = trace_values(weighted_sum, values, bool(shape))
        if chunks > 1 and len(trace.shape) > MAX_WHOLE_DIMS:
            chunks = 1
            trace = trace_values(weighted_sum, values, bool(shape))
        return trace._replace(is_in_chunks=chunks > 1)

    def solve(self, call: Call) -> Result:
        plan, shape = call.plan, call.shape
        outcome = call.launch(_core.map_function, status=True)
        value, _, _, status, _, counts, _ = outcome
        if plan.is_in_chunks:
            from gpuint._trace.tracing import trace_values

            total = trace_values(lambda part: part.sum(0), [Whole(value, len(plan.shape))], False)
            adding = Call(self.name, bind(total), shape, call.where, None)
            value = adding.launch(_core.map_function).value
        causes = outcome.explained(OF_ODES if plan.program.has_systems() else {})
        nfev = np.broadcast_to(self.n, shape) if shape else self.n
        return Result(
            value, None, *verdict(self.name, status, counts, causes, plan.program.nests), nfev
        )


@dataclass(slots=True)
class _Adaptive(Problem[Result]):
    """An adaptive rule."""

    dimensions: int
    goal: tuple[float, float, int]  # rtol, atol, and the most regions
    points: Any
    guard: bool
    form: Form = PLAIN

    def kind(self, shape: Shape) -> Hashable:
        return self.name, self.goal[0], contents(self.points), self.guard, self.form

    def trace(self, f: Function, shape: Shape, values: Sequence[Any]) -> "Trace":
        from gpuint._quad.trace import trace_integrand

        options = self.dimensions, self.goal[0], self.points, self.guard, self.form
        count = len(self.form.names)
        return trace_integrand(f, values[:count], values[count:], *options)

    def samples(self) -> tuple[int, int]:
        if self.form.is_log:
            return 1000, 1
        return 25 * 8**self.dimensions, 32 * self.dimensions**3

    def solve(self, call: Call) -> Result:
        program = call.plan.program
        breaks = sum(map(call.plan.count, program.knots)) if program.knots else 0
        breaks += self.form.breaks
        rtol, atol, limit = self.goal
        solver: Callable[..., Any] = _core.adapt_logarithm
        goal: tuple[object, ...] = rtol, atol, limit
        if not self.form.is_log:
            limit += sum(map(call.plan.count, program.curves))
            solver = _core.adapt_function
            goal = self.dimensions, rtol, atol, limit, breaks, call.plan.backoff, program.nests
        outcome = call.launch(solver, *goal, error=True, status=True, nfev=True)
        causes = {} if self.dimensions == 1 else _OF_BOXES
        return outcome.as_integral(self.name, causes, program.nests)


class Quadrature(_OnInterval, _Adaptive):
    """An adaptive integral in one dimension."""

    __slots__ = ()
    name = "quad"

    @property
    def leading(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.form.names

    def nest(self, graph: "Graph", f: Function, given: Sequence[Any]) -> Result:
        from gpuint._quad.trace import quad

        return quad(graph, f, given, self.goal, self.points, self.guard, self.form)


class Cubature(_Adaptive):
    """An adaptive integral over a box."""

    __slots__ = ()
    name = "cubature"
    leading = ("lower", "upper")
