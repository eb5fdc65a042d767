"""The steps that calls with a user's function share: trace it, place it, run it and report."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuint._arguments import MAX_WHOLE_DIMS, Whole
from gpuint._inputs import stored_bytes
from gpuint._placement import Placement, Work, place
from gpuint._progress import Progress
from gpuint._result import Result, Status, report
from gpuint._trace import nested, program, tracing
from gpuint._trace.values import current_graph

Shape = tuple[int, ...]

MAX_COMPONENTS = 1 << 22

_OUT_OF_BOXES = (
    "reached max_nfev, or the memory for boxes. Raise max_nfev or loosen rtol. For kinks, steps or "
    "many dimensions, gpuint.qmc.integrate does better"
)


def _run(
    name: str,
    trace: tracing.Trace,
    shape: Shape,
    placing: tuple[Any, Any, Any] | Placement,
    progress: bool | None,
    reports: int = program.NOTHING,
    goal: tuple[Any, ...] | None = None,
) -> tuple[Placement, bool, tuple[Any, ...]]:
    """Return where the trace ran, whether it has inner integrals, and what `program.run` gives."""
    if trace.components > MAX_COMPONENTS:
        raise ValueError(
            f"f returns {trace.components} values, but the limit is {MAX_COMPONENTS}. Make that "
            "axis part of the batch"
        )
    graph, dtype = trace.graph, np.dtype(complex if trace.is_complex else float)
    code = program.find(graph, trace.recipe)
    if len(placing) == 3:
        device, out, values = placing
        arrays = [value.array for value in values if isinstance(value, Whole)]
        size = math.prod(shape)
        # The samples of an ordinary integral. Its threads must also be many, to fill a GPU.
        samples = 1 if goal is None else 200 * 8 ** (goal[0] - 1)
        items = size * trace.components
        seconds = items * samples * (code.seconds(graph.numbers) + 1e-9)
        bytes_out = size * math.prod(trace.shape) * (dtype.itemsize + 20 * (goal is not None))
        threads = items * (1 if goal is None else 32 * goal[0] ** 3)
        work = Work(seconds, sum(map(stored_bytes, arrays)), bytes_out, True, threads, True)
        placing = place(name, device, out, arrays, work)
    where: Placement = placing  # type: ignore[assignment]
    if goal is not None:
        goal = (*goal, sum(int(graph.numbers[k]) for k in code.knots))
    result = (shape + trace.shape, dtype, max(reports, program.COUNTS * code.nests))
    with Progress(name, progress) as bar:
        done = program.run(
            code, graph, trace.inputs, where, bar, (shape, trace.components), result, goal
        )
    return where, code.nests, done


def evaluate(
    f: Callable[..., Any], values: Sequence[Any], shape: Shape, device: Any, out: Any, progress: Any
) -> Any:
    """Return f on every element of classified values."""
    trace = tracing.trace_values(f, values, bool(shape))
    _, _, (value, *_, counts) = _run("vectorize", trace, shape, (device, out, values), progress)
    report("vectorize's inner integrals", counts, math.prod(shape) * trace.components, False)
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
    """Return a fixed rule's result, given the classified limits and args."""
    size = math.prod(shape)
    # A few long sums are cut into chunks, to occupy many threads, and the chunks are then added.
    chunks = min(n // 64, 4 * math.isqrt(n), 2**17 // max(size, 1)) if n >= 4096 else 1
    chunks = chunks if chunks >= 8 else 1

    def weighted_sum(*seen: Any) -> Any:
        graph = current_graph()
        assert graph is not None
        return nested.fixed_sum(graph, f, seen, n, rule, chunks)

    def protected(*seen: Any) -> Any:  # the args are already one element's, so they go on whole
        return weighted_sum(
            *[
                Whole(x, v.ndim) if isinstance(v, Whole) else x
                for x, v in zip(seen, values, strict=True)
            ]
        )

    trace = tracing.trace_values(protected, values, bool(shape))
    if len(trace.shape) > MAX_WHOLE_DIMS:
        chunks = 1
        trace = tracing.trace_values(protected, values, bool(shape))
    where, nests, (value, _, status, _, counts) = _run(
        "fixed_quad", trace, shape, (device, None, values), progress, program.STATUS
    )
    if chunks > 1:
        parts = Whole(value, len(trace.shape))
        total = tracing.trace_values(lambda part: part.sum(0), [parts], False)
        value = _run("fixed_quad", total, shape, where, None)[2][0]
    message = report("fixed_quad", counts, size, nests)
    nfev = np.broadcast_to(n, shape) if shape else n
    return Result(
        value, None, status if shape else _only(counts), not any(counts[1:]), message, nfev
    )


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
    """Return an adaptive rule's result, given the classified limits and args."""
    name = "quad" if dimensions == 1 else "cubature"
    trace = tracing.trace_integrand(f, values[:2], values[2:], dimensions, points, guard)
    _, nests, (value, error, status, nfev, counts) = _run(
        name, trace, shape, (device, None, values), progress, program.STATUS, (dimensions, *goal)
    )
    causes = {Status.LIMIT: _OUT_OF_BOXES} if dimensions > 1 else {}
    message = report(name, counts, math.prod(shape), nests, causes)
    if not shape:
        status, nfev = _only(counts), int(nfev.item())
        error = error[()] if isinstance(error, np.ndarray) else error
    return Result(value, error, status, not any(counts[1:]), message, nfev)


def _only(counts: Sequence[int]) -> Status:
    return max(status for status in Status if counts[status] or status == Status.OK)
