"""From a call with a user's function, once its arguments are checked, to its result.

Each module here is named after the one that it serves, which imports it at the first call, to keep
the tracer out of `import gpuint`. It traces the function, places the program, launches it and gives
the verdict. These are the steps that they share.
"""

import contextvars
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuint import _core
from gpuint._base.progress import Progress
from gpuint._base.result import Result, Status, verdict
from gpuint._codegen.statements import NUMBERS_IN_JOB
from gpuint._device.inputs import stored_bytes
from gpuint._device.placement import Placement, Work, place
from gpuint._ir.graph import Graph
from gpuint._launch import integers, program
from gpuint._launch.program import Program
from gpuint._trace.arguments import Whole
from gpuint._trace.tracing import Trace

Shape = tuple[int, ...]
Kind = tuple[Shape, np.dtype[Any]]  # of an array
Solver = Callable[[tuple[Any, ...]], tuple[Any, ...]]  # of the extension, with its goal bound

FLOAT, _COMPLEX, _STATUS, _COUNT = map(np.dtype, (float, complex, np.int32, np.int64))
_MOST_COMPONENTS = 1 << 22

# What is shown each trace before it runs, for gpuint/_dask/sameness.py.
witness: contextvars.ContextVar[Callable[[Trace, Program], None] | None]
witness = contextvars.ContextVar("witness", default=None)


class Outcome(NamedTuple):
    """What a launch gives. A result that was not asked for is None."""

    value: Any
    error: Any
    extras: tuple[Any, ...]
    status: Any
    nfev: Any
    counts: Sequence[int]  # of the elements with each status

    def judge(
        self, name: str, causes: Mapping[Status, str], nests: bool = False
    ) -> tuple[Any, Any, bool, str]:
        """Return the count of work, and then the `verdict`."""
        nfev = self.nfev if self.nfev.shape else int(self.nfev.item())
        return nfev, *verdict(name, self.status, self.counts, causes, nests)

    def as_integral(self, name: str, causes: Mapping[Status, str], nests: bool) -> Result:
        """Return the result of an integral with an error."""
        nfev, status, success, message = self.judge(name, causes, nests)
        return Result(self.value, unboxed(self.error), status, success, message, nfev)


class Run(NamedTuple):
    """A traced call that has a program and a place."""

    name: str
    trace: Trace
    shape: Shape  # of the batch
    code: Program
    where: Placement

    def launch(
        self,
        progress: bool | None,
        solve: Solver = _core.map_function,
        *,
        error: bool = False,
        extras: tuple[Kind | None, ...] = (None, None, None),
        status: bool = False,
        nfev: bool = False,
    ) -> Outcome:
        """Compute the value, and the other results that are asked for."""
        name, trace, shape, code, where = self
        value = (shape + trace.shape, _COMPLEX if trace.is_complex else FLOAT)
        others = (
            (value[0], FLOAT) if error else None,
            *extras,
            (shape, _STATUS) if status else None,
            (shape, _COUNT) if nfev else None,
        )
        with Progress(name, progress) as bar:
            job = _job(code, trace.graph, trace.inputs, where[0], bar)
            call = (where, bar, job, shape, trace.components, value, others, code.nests or status)
            return Outcome(*solve(call))


def prepare(
    name: str,
    trace: Trace,
    shape: Shape,
    values: Sequence[Any],
    device: Any,
    out: Any = None,
    samples: int = 1,
    threads: int = 1,
) -> Run:
    """Find a trace's program, and place it. An item's `threads` share its `samples`."""
    if trace.components > _MOST_COMPONENTS:
        raise ValueError(
            f"f returns {trace.components} values, but the limit is {_MOST_COMPONENTS}. Make that "
            "axis part of the batch"
        )
    code = program_of(trace)
    if show := witness.get():
        show(trace, code)
    arrays, work = [value.array for value in values if isinstance(value, Whole)], None
    if device is None:
        size, extra = math.prod(shape), 20 * (samples > 1)  # the bytes of an integral's report
        items = size * trace.components
        seconds = items * samples * (code.seconds(trace.graph.numbers) + 1e-9)
        bytes_out = size * math.prod(trace.shape) * (8 + 8 * trace.is_complex + extra)
        sent = sum(map(stored_bytes, arrays))
        work = Work(seconds, sent, bytes_out, streams=True, threads=items * threads, compiles=True)
    return Run(name, trace, shape, code, place(name, device, out, arrays, work))


def program_of(trace: Trace) -> Program:
    """Check a trace's data, and return its program."""
    if trace.graph.integer_operations:
        integers.check(trace.graph, trace.inputs)
    return program.find(trace.graph, trace.recipe)


def captured(graph: Graph) -> tuple[Any, list[Any]]:
    """Return a graph's numbers, and the first two operands of its programs."""
    numbers, kept = np.array(graph.numbers, float), graph.arrays
    if len(kept) > 1:
        kept[:] = [np.concatenate(kept)]
    far = (numbers, 1) if len(numbers) > NUMBERS_IN_JOB else None
    return numbers, [(kept[0], 1) if kept else None, far]


def _job(
    code: Program, graph: Graph, inputs: Sequence[Whole | None], index: int, bar: Progress
) -> tuple[Any, ...]:
    """Return a program's job for csrc/python/function.c, after running those that feed it."""
    numbers, operands = captured(graph)
    operands += inputs
    failed = words = 0
    for feed, count, columns in code.shared:
        rows = 1 if count is None else int(graph.numbers[count])
        unbatched = [each if each and not each.batch else None for each in inputs]
        job, table = _job(feed, graph, unbatched, index, bar), ((rows, columns), FLOAT)
        there, waiting = (index, True, None, None), lambda _: bar(0)  # a bar cannot go back
        call = (there, waiting, job, (), rows, table, (None,) * 6, feed.nests)
        values, *_, counts = _core.map_function(call)
        operands.append((values, 2))
        failed = max(failed, *(status * (count > 0) for status, count in enumerate(counts)))
    for fixed, equations, times in code.rooms:
        words += fixed + (0 if times is None else equations * int(graph.numbers[times]))
    seconds = code.seconds(graph.numbers)
    return code.number, seconds, code.lanes, words, numbers, tuple(operands), failed


def unboxed(result: Any) -> Any:
    """Return a NumPy array without axes as a scalar."""
    return result[()] if isinstance(result, np.ndarray) and not result.ndim else result
