"""Running `vectorize`, `fixed_quad`, `quad` and `cubature` on classified values."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuint import _core
from gpuint._base.result import OF_ODES, Result, Status, report, verdict
from gpuint._launch import program
from gpuint._launch.plan import Run, Shape, prepare
from gpuint._quad.trace import fixed_sum, trace_integrand
from gpuint._trace import tracing
from gpuint._trace.arguments import MAX_WHOLE_DIMS, Whole
from gpuint._trace.values import current_graph

_OF_BOXES = {
    Status.LIMIT: "reached max_nfev, or the memory for boxes. Raise max_nfev or loosen rtol. For "
    "kinks, steps or many dimensions, gpuint.qmc.integrate does better"
}


def evaluate(
    f: Callable[..., Any], values: Sequence[Any], shape: Shape, device: Any, out: Any, progress: Any
) -> Any:
    """Return f on every element."""
    trace = tracing.trace_values(f, values, bool(shape))
    run = prepare("vectorize", trace, shape, values, device, out)
    value, *_, counts = run.launch(progress)
    inner, causes = ("solvers", OF_ODES) if run.code.has_systems() else ("integrals", {})
    report(f"vectorize's inner {inner}", counts, math.prod(shape) * trace.components, causes)
    return value


def integrate_fixed(
    f: Callable[..., Any],
    values: Sequence[Any],
    shape: Shape,
    n: int,
    rule: str,
    device: Any,
    progress: Any,
) -> Result:
    """Return a fixed rule's result, given its limits and args."""
    size = math.prod(shape)
    # A few long sums are cut into chunks, to occupy many threads, and the chunks are then added.
    chunks = min(n // 64, 4 * math.isqrt(n), 2**17 // max(size, 1)) if n >= 4096 else 1
    chunks = chunks if chunks >= 8 else 1

    def weighted_sum(*seen: Any) -> Any:
        graph = current_graph()
        assert graph is not None
        pairs = zip(seen, values, strict=True)  # these are one element's, so they go on whole
        arguments = [Whole(x, given.ndim) if isinstance(given, Whole) else x for x, given in pairs]
        return fixed_sum(graph, f, arguments, n, rule, chunks)

    trace = tracing.trace_values(weighted_sum, values, bool(shape))
    if len(trace.shape) > MAX_WHOLE_DIMS:
        chunks = 1
        trace = tracing.trace_values(weighted_sum, values, bool(shape))
    name = "fixed_quad"
    run = prepare(name, trace, shape, values, device)
    value, _, _, status, _, counts = run.launch(progress, status=True)
    if chunks > 1:
        parts = Whole(value, len(trace.shape))
        total = tracing.trace_values(lambda part: part.sum(0), [parts], False)
        code = program.find(total.graph, total.recipe)
        value = Run(name, total, shape, code, run.where).launch(None).value
    causes = OF_ODES if run.code.has_systems() else {}
    nfev = np.broadcast_to(n, shape) if shape else n
    return Result(value, None, *verdict(name, status, counts, causes, run.code.nests), nfev)


def integrate(
    f: Callable[..., Any],
    values: Sequence[Any],
    shape: Shape,
    dimensions: int,
    goal: tuple[float, float, int],
    points: Any,
    guard: bool,
    device: Any,
    progress: Any,
) -> Result:
    """Return an adaptive rule's result, given its limits and args."""
    name, causes = ("quad", {}) if dimensions == 1 else ("cubature", _OF_BOXES)
    trace = trace_integrand(f, values[:2], values[2:], dimensions, goal[0], points, guard)
    ordinary = 25 * 8**dimensions, 32 * dimensions**3
    run = prepare(name, trace, shape, values, device, None, *ordinary)
    breaks = sum(int(trace.graph.numbers[place]) for place in run.code.knots)

    def solve(call: tuple[Any, ...]) -> tuple[Any, ...]:
        return _core.adapt_function(call, dimensions, *goal, breaks)

    outcome = run.launch(progress, solve, error=True, status=True, nfev=True)
    return outcome.as_integral(name, causes, run.code.nests)
