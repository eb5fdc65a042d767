"""Timing, checking and printing."""

import contextlib
import dataclasses
import functools
import importlib
import math
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import gpuint
from gpuint import _core

WITH_PEERS = True
HEADING = (
    "| Work | On | gpuint | Floor | × floor | The best peers | Speed-up | Error | Scratch |\n"
    "|---|---|--:|--:|--:|---|--:|--:|--:|"
)

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_ENABLE_X64", "true")


@functools.cache
def optional(name: str) -> Any:
    """Return a module, or None if it is not installed."""
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


def peer(name: str) -> Any:
    """Return a peer's module, or None if it is not installed or not wanted."""
    return optional(name) if WITH_PEERS else None


def placed(array: np.ndarray, device: str) -> Any:
    """Return an array where the device reads it without a copy."""
    return array if device == "cpu" else gpuint.to_device(array, device)


def measure(
    call: Callable[[], Any], wait: Callable[[], Any] = lambda: None, budget: float = 0.2
) -> tuple[float, Any]:
    """Return the median seconds of whole calls, after one to warm up, and the last result.

    There are at least 3 calls, and more until `budget` seconds are spent; but a call that takes
    over 0.2 s is timed only once more. A result is dropped between calls, outside the timing.
    """
    result = call()
    wait()
    times: list[float] = []
    deadline = time.perf_counter() + budget
    while len(times) < (1 if times and times[0] > 0.2 else 3) or time.perf_counter() < deadline:
        result = None
        start = time.perf_counter()
        result = call()
        wait()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def measure_numpy(call: Callable[[], Any]) -> tuple[float, Any]:
    """Measure NumPy or SciPy. They compile nothing, so a first call of over a second counts."""
    start = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - start
    return (seconds, result) if seconds > 1 else measure(call)


def measure_ours(call: Callable[[], Any], device: str) -> tuple[float, Any]:
    return measure(call) if device == "cpu" else measure(call, gpuint.synchronize, 0.1)


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    gpuint.set_num_threads(1)
    try:
        yield
    finally:
        gpuint.set_num_threads(None)


def _host_peak() -> int:
    with open("/proc/self/status") as status:
        return next(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM"))


def scratch(call: Callable[[], Any], device: str) -> int | None:
    """Return the bytes that a call takes at its peak, beyond its result."""
    if device != "cpu":
        _core.gpu_usage(0)
        _result = call()
        used, peak, *_ = _core.gpu_usage(0)
        return max(peak - used, 0)
    gpuint.release_memory()  # or the host's pool would hide the scratch
    try:
        with open("/proc/self/clear_refs", "w") as file:
            file.write("5")  # resets the peak of resident memory
    except OSError:
        return None
    before = _host_peak()
    result = call()
    is_record = dataclasses.is_dataclass(result)
    parts = [getattr(result, f.name) for f in dataclasses.fields(result)] if is_record else [result]
    return max(_host_peak() - before - sum(getattr(part, "nbytes", 0) for part in parts), 0)


def checked_error(got: Any, expected: Any, bound: float, scale: float | None = None) -> float:
    """Return the largest error over `scale` (by default the largest value), or raise."""
    error = np.max(abs(np.asarray(got) - expected)) / (scale or np.max(abs(expected)))
    if not error <= bound:
        raise AssertionError(f"a result is off by {error:.1e}; the bound is {bound:.0e}")
    return float(error)


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = (1e6, "µs") if seconds < 1e-4 else (1e3, "ms") if seconds < 0.999 else (1, "s")
    return f"{seconds * scale:.3g} {unit}" if seconds < 999 else f"{seconds:.0f} s"


def _ratio(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 10 else 1 if ratio < 100 else 0}f}"


def _processor(device: str) -> str:
    return "CPU" if device == "cpu" else "GPU"


def _table_line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


@dataclasses.dataclass
class Row:
    """One line of the table. Times are seconds."""

    work: str
    ours: float
    floor: float | None = None
    peers: dict[str, float] = dataclasses.field(default_factory=dict)
    error: float | None = None
    scratch: int | None = None

    def line(self, device: str) -> str:
        peers = sorted(self.peers.items(), key=lambda item: item[1])[:3]
        cells = [
            self.work,
            _processor(device),
            _duration(self.ours),
            _duration(self.floor),
            _ratio(self.ours / self.floor) if self.floor else "",
            ", ".join(f"{name} {_duration(seconds)}" for name, seconds in peers),
            _ratio(peers[0][1] / self.ours) if peers else "",
            "" if self.error is None else f"{self.error:.0e}" if self.error else "0",
            "" if self.scratch is None else f"{self.scratch / 1e6:.0f} MB",
        ]
        return _table_line(cells)


@dataclasses.dataclass
class Tally:
    """One line of a table of accuracy. A subclass scores its own kind of draws."""

    group: str
    rtol: float
    by: str
    draws: int = 0
    wrong: int = 0
    flagged: int = 0

    def share(self, count: int) -> str:
        return f"{count:,} ({count / self.draws:.2%})" if count else "0"

    def last_cells(self) -> list[str]:
        return [self.share(self.flagged)]

    def line(self, device: str) -> str:
        by = self.by if self.by == "SciPy" else f"{self.by}, {_processor(device)}"
        cells = [self.group, f"1e{math.log10(self.rtol):.0f}", by, f"{self.draws:,}"]
        return _table_line([*cells, self.share(self.wrong), *self.last_cells()])


def add_peer(row: Row, name: str, seconds: Callable[[], float]) -> None:
    """Enter a peer's time, if peers are wanted. If it fails or is wrong, say so on stderr."""
    if not WITH_PEERS:
        return
    try:
        row.peers[name] = seconds()
    except Exception as error:
        print(f"{row.work}: no time for {name}. {type(error).__name__}: {error}", file=sys.stderr)
