"""The way of every call that takes a user's function.

The public function checks its options, and describes what it wants as a `Problem`. Then `drive`
makes that part of an outer trace, a Dask graph or a launch.
"""

import functools
import math
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from gpuint._base.aliases import Shape
from gpuint._base.context import setting
from gpuint._device.array import DeviceArray
from gpuint._device.devices import CPU
from gpuint._device.inputs import stored_bytes
from gpuint._device.lazy import refuse_out
from gpuint._device.placement import GPU_LATENCY, Work, place
from gpuint._launch.call import Call
from gpuint._launch.jit import Function, Jitted, plain
from gpuint._launch.plan import Plan, bind, witness
from gpuint._launch.retrace import RetraceError
from gpuint._trace.arguments import NUMBERS, Whole, as_batch, is_lazy_batch
from gpuint._trace.values import current_graph

if TYPE_CHECKING:
    from gpuint._ir.graph import Graph
    from gpuint._trace.tracing import Trace

Answer = TypeVar("Answer")


class Problem(Generic[Answer]):
    """What a call is to do with a function: its checked options, and each step that is its own."""

    __slots__ = ()

    name: str
    leading: tuple[str, ...] = ()  # the names of the values that come before f's args
    reserved = 0  # how many of a kernel's inputs it needs for itself
    is_chunked = False  # whether Dask arrays give a lazy answer, or are computed

    def names(self, count: int) -> list[str]:
        """Return what messages call its values."""
        return [*self.leading, *(f"args[{k}]" for k in range(count - len(self.leading)))]

    def align(self, given: Sequence[Any]) -> Sequence[Any]:
        """Match the values' labels, unless its checks have needed that done already."""
        return given

    def classify(self, given: Sequence[Any]) -> tuple[Sequence[Any], Shape]:
        """Return the classified values, and the shape of their batch."""
        own = dict(zip(self.leading, given, strict=False))
        return as_batch(own, tuple(given[len(own) :]), self.reserved)

    def nest(self, graph: "Graph", f: Function, given: Sequence[Any]) -> Answer:
        """Add the call to an outer function's trace. One that cannot has refused by now."""
        raise NotImplementedError

    def kind(self, shape: Shape) -> Hashable:
        """Return all that its trace depends on, beside f and the values."""
        raise NotImplementedError

    def trace(self, f: Function, shape: Shape, values: Sequence[Any]) -> "Trace":
        """Trace one element."""
        raise NotImplementedError

    def samples(self) -> tuple[int, int]:
        """Guess how often f is evaluated for one value, and by how many threads."""
        return 1, 1

    def work(self, plan: Plan, shape: Shape, sent: int) -> Work:
        """Size up a call whose arrays have `sent` bytes."""
        (samples, threads), size = self.samples(), math.prod(shape)
        items, report = size * plan.components, 20 * (samples > 1)  # an integral's bytes
        seconds = items * samples * (plan.code.seconds + 1e-9)
        returned = size * math.prod(plan.shape) * (plan.dtype.itemsize + report)
        return Work(seconds, sent, returned, streams=True, threads=items * threads, compiles=True)

    def solve(self, call: Call) -> Answer:
        """Launch, and give the verdict."""
        raise NotImplementedError


def contents(option: Any) -> Hashable:
    """Return an option that may be an array, as part of a problem's kind."""
    return (option.dtype, option.tobytes()) if isinstance(option, np.ndarray) else option


def drive(
    problem: Problem[Answer],
    f: Function,
    given: Sequence[Any],
    device: str | None,
    progress: bool | None,
    out: object = None,
) -> Answer:
    """Answer a problem for f, given the problem's leading values and then f's args."""
    graph = current_graph()
    if graph is None and NUMBERS.issuperset(map(type, given)):
        return launch(problem, f, given, (), device, progress, out)
    given = problem.align(given)
    if graph is not None:
        if out is not None:
            raise TypeError("out is given inside a traced function. Use the value that is returned")
        return problem.nest(graph, plain(f), given)
    if problem.is_chunked and is_lazy_batch(given):
        from gpuint._dask import batches

        refuse_out(out)
        named = dict(zip(problem.names(len(given)), given, strict=True))
        on_chunk = functools.partial(drive, problem, plain(f))
        lazy: Answer = batches.evaluate(problem.name, on_chunk, named, device)
        return lazy
    return launch(problem, f, *problem.classify(given), device, progress, out)


def launch(
    problem: Problem[Answer],
    f: Function,
    values: Sequence[Any],
    shape: Shape,
    device: str | None,
    progress: bool | None,
    out: object = None,
) -> Answer:
    """Answer it in this process, given classified values: plan, bind, place and solve."""
    if isinstance(f, Jitted):
        bound = f.bind(problem, shape, values)
    else:
        bound = bind(problem.trace(f, shape, values))
    plan, work = bound[0], None
    arrays = [value.array for value in values if isinstance(value, Whole)]
    if device is None and plan.tiny_batch != shape and DeviceArray not in map(type, arrays):
        work = problem.work(plan, shape, sum(map(stored_bytes, arrays)))
    where = place(problem.name, device, out, arrays, work)
    try:
        answer = problem.solve(Call(problem.name, bound, shape, where, progress))
    except RetraceError as error:
        answer, (flag,) = None, error.args
    if answer is None:  # outside the handler, whose traceback holds the first results
        with setting(flag, True), setting(witness, None):
            return launch(problem, f, values, shape, device, progress, out)
    if work and where[0] == CPU and work.core_seconds < GPU_LATENCY:
        plan.tiny_batch = shape
    return answer
