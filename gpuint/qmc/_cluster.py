"""`qmc.integrate` on a cluster.

The rounds are those of csrc/qmc/integrate.c. The batch is cut into blocks, and a round's indices
into ranges. A task returns its range's binned sums, which merge to the same bits however the
ranges were cut. Tasks keep no state, so Dask can repeat those of a worker that dies. The client
only traces the function: it needs neither a GPU nor a compiler.
"""

import functools
import itertools
import math
import operator
import reprlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuint._base.aliases import Flags, Floats, Shape
from gpuint._base.errors import warn
from gpuint._base.numbers import as_seed
from gpuint._base.optional import require
from gpuint._base.progress import Progress
from gpuint._base.result import Result, count_each
from gpuint._dask import workers
from gpuint._dask.sameness import Likeness, likeness, require_same, watching
from gpuint._device.devices import default_home, device_name
from gpuint._device.inputs import on_host
from gpuint._driver import launch
from gpuint._launch.call import Outcome
from gpuint._launch.jit import Function
from gpuint._launch.plan import bind
from gpuint._trace.arguments import Whole
from gpuint.qmc._problem import Integral, Part

_FIRST_POINTS, _LONGEST_RUN, _SUM_WORDS = 256, 4096, 8  # as in csrc/qmc/
_BLOCK_WORDS, _MERGED_WORDS = 1 << 20, 1 << 25  # of the sums that a task makes, and takes
_LEAST_SECONDS, _MOST_SECONDS = 0.05, 600  # of a task, if one core did it
_TASKS_PER_THREAD = 4

_Verdict = tuple[np.ndarray, ...]  # which items are open, and the value, error, status and nfev
_Sums = tuple[Floats, _Verdict | None, set[str]]  # what a task returns, with the errors met


class Batch(NamedTuple):
    """An integral with its function and its classified values."""

    problem: Integral
    f: Function
    values: Sequence[object]
    shape: Shape


class _Block:
    """Some elements of the batch. Dask sends it to each worker once, and does not look inside."""

    def __init__(
        self, batch: Batch, seed: int, device: str | None, words: int, expected: Likeness
    ) -> None:
        self.batch, self.seed, self.device, self.words = batch, seed, device, words
        self.expected = expected

    def itself(self) -> "_Block":
        return self

    def advance(
        self, is_open: Flags, earlier: Sequence[_Sums], first: int, end: int, judges: bool
    ) -> _Sums:
        """Add a range to what earlier tasks returned. Return the sums, and any verdict."""
        sums = np.stack([each[0] for each in earlier] or [np.empty(self.words)])
        is_open = np.array(is_open)
        part = (first, end, judges, is_open, sums, len(earlier))
        with (
            watching(lambda seen: require_same(seen, self.expected)),
            workers.task(self.device) as device,
        ):
            device = device_name(default_home(device))  # the same for small tasks and large
            whole, f, values, shape = self.batch
            problem = Part(whole.box, whole.sampling, whole.goal, self.seed, part)
            outcome = launch(problem, f, values, shape, device, False)
        results = outcome.value, outcome.error, outcome.status, outcome.nfev
        verdict = (is_open, *map(np.asarray, results)) if judges else None
        return sums[0].copy(), verdict, set(outcome.raised).union(*(each[2] for each in earlier))


def _elements(batch: Batch, first: int, end: int) -> Batch:
    """Return some elements of a batch, counted in C order."""

    def cut(value: object) -> object:
        if not isinstance(value, Whole):
            return value
        array, own = on_host(value.array), value.array.shape[len(value.batch) :]
        if math.prod(value.batch) == 1:
            return Whole(array.reshape(value.batch[:1] + own), value.ndim)
        places = np.unravel_index(np.arange(first, end), batch.shape)
        return Whole(np.broadcast_to(array, batch.shape + own)[places], value.ndim)

    shape = (end - first,) if batch.shape else ()
    return batch._replace(values=[*map(cut, batch.values)], shape=shape)


def _cut_range(first: int, end: int, seconds: float, wanted: int, words: int) -> list[int]:
    count = max(min(wanted, seconds / _LEAST_SECONDS), seconds / _MOST_SECONDS)
    runs = (end - first) // _LONGEST_RUN
    count = max(min(int(count), runs, _MERGED_WORDS // words, 1024 * wanted), 1)
    return [*(first + runs * k // count * _LONGEST_RUN for k in range(count)), end]


class _Rounds:
    """The state of a call on the client."""

    def __init__(self, client: Any, batch: Batch) -> None:
        problem, f, values, shape = _elements(batch, 0, 1)
        self.client, self.batch, self.goal = client, batch, problem.goal
        self.plan = bind(problem.trace(f, shape, values))[0]
        self.submit: Callable[..., Any] = functools.partial(client.submit, pure=False)
        size, components = math.prod(batch.shape), self.plan.components
        self.replicates = problem.goal.replicates
        self.item_words = self.replicates * len(self.plan.recipe.roots()) * _SUM_WORDS
        self.is_open = np.ones((size, components), bool)
        self.value = np.zeros((size, components, len(self.plan.recipe.outputs)), self.plan.dtype)
        self.error = np.zeros(self.value.shape)
        self.status, self.nfev = np.zeros(size, np.int32), np.zeros(size, np.int64)
        self.raised: set[str] = set()
        self.blocks: dict[range, Any] = {}  # the futures of those that are not finished
        self.totals: dict[range, list[Any]] = {}
        self.queued: list[Any] = []

    def wanted_tasks(self) -> int:
        return _TASKS_PER_THREAD * max(int(sum(self.client.nthreads().values())), 1)

    def send_blocks(self, seed: int, device: str | None) -> None:
        size, words = len(self.is_open), self.item_words * self.plan.components
        step = max(min(-(-size // self.wanted_tasks()), _BLOCK_WORDS // words), 1)
        expected = likeness(self.plan)
        for first in range(0, size, step):
            rows = range(first, min(first + step, size))
            some = _elements(self.batch, first, rows.stop)
            block = _Block(some, seed, device, len(rows) * words, expected)
            self.blocks[rows] = self.submit(_Block.itself, block)

    def submit_round(self, rows: range, first: int, end: int, wanted: int) -> Any:
        """Return the future of a block's verdict."""
        is_open = self.is_open[rows]
        advance = functools.partial(self.submit, _Block.advance, self.blocks[rows], is_open)
        seconds = self.plan.code.seconds + 1e-9
        seconds *= int(is_open.sum()) * self.replicates * (end - first)
        cuts = _cut_range(first, end, seconds, wanted, is_open.size * self.item_words)
        parts = [advance([], a, b, False) for a, b in itertools.pairwise(cuts) if len(cuts) > 2]
        last = advance(self.totals.get(rows, []) + parts, end if parts else first, end, True)
        self.totals[rows] = [last]
        self.queued += [*parts, last]
        return self.submit(operator.itemgetter(1, 2), last)

    def take_verdict(self, rows: range, verdict: _Verdict) -> None:
        """Keep the results of the items that have finished. The other results are undefined."""
        is_open, value, error, status, nfev = verdict
        own = slice(rows.start, rows.stop)
        ends = self.is_open[own] & ~is_open
        for kept, new in (self.value[own], value), (self.error[own], error):
            kept[ends] = new.reshape(kept.shape)[ends]
        self.status[own] = np.maximum(self.status[own], status * ends.any(1))
        self.nfev[own] += nfev * ends.any(1)
        self.is_open[own] = is_open
        if not is_open.any():
            del self.blocks[rows], self.totals[rows]

    def run(self, bar: Progress, as_completed: Callable[..., Any]) -> None:
        most, is_fixed = self.goal.most, self.goal.is_fixed and not self.goal.adapts
        first, end = 0, most if is_fixed else min(_FIRST_POINTS, most)
        while self.blocks:
            wanted, left = -(-self.wanted_tasks() // len(self.blocks)), self.is_open.mean()
            self.queued = []
            verdicts = {rows: self.submit_round(rows, first, end, wanted) for rows in self.blocks}
            for count, future in enumerate(as_completed(self.queued, self.client.loop), 1):
                if future.status == "error":
                    future.result()
                bar(1 - left * (1 - (first + (end - first) * count / len(self.queued)) / most))
            gathered = self.client.gather([*verdicts.values()])
            for rows, (verdict, raised) in zip(verdicts, gathered, strict=True):
                self.raised |= raised
                self.take_verdict(rows, verdict)
            first, end = end, 2 * end

    def outcome(self) -> Outcome:
        shape = self.batch.shape
        value, error = (a.reshape(shape + self.plan.shape)[()] for a in (self.value, self.error))
        status, nfev = self.status.reshape(shape), self.nfev.reshape(shape)
        return Outcome(value, error, (), status, nfev, count_each(status), sorted(self.raised))


def sample(client: Any, batch: Batch, device: str | None, progress: bool | None) -> Result:
    """Return what one worker would alone, as NumPy arrays."""
    distributed = require("distributed", "client=", "dask")
    if not isinstance(client, distributed.Client):
        raise TypeError(f"client is {reprlib.repr(client)}, but must be a dask.distributed.Client")
    workers.check_name(device)
    if client.status != "running":
        raise ValueError(f"client is {client.status}, but must be running")
    if 0 in batch.shape or not (rounds := _Rounds(client, batch)).value.size:
        return launch(*batch, "cpu", progress)
    if not client.nthreads():
        warn(
            "client has no workers yet, so this waits for the first. The points are cut up for "
            "those that are there: call client.wait_for_workers(n) to wait for all"
        )
        client.wait_for_workers(1)
    with Progress(batch.problem.name, progress) as bar:
        rounds.send_blocks(as_seed(batch.problem.rng), device)
        try:
            rounds.run(bar, distributed.as_completed)
        finally:
            client.cancel([*rounds.blocks.values(), *rounds.queued])
    return batch.problem.finish(rounds.outcome(), rounds.plan.program.nests)
