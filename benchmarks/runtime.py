"""Importing, and moving data to the card and back."""

import statistics
import subprocess
import sys
from collections.abc import Iterator

import numpy as np

import gpuint
from benchmarks import floors
from benchmarks.harness import Row, checked_error, measure_ours

_IMPORT = "import numpy, time; t = time.perf_counter(); import gpuint; print(time.perf_counter()-t)"


def run(device: str) -> Iterator[Row]:
    if device == "cpu":
        times = [float(subprocess.check_output([sys.executable, "-c", _IMPORT])) for _ in range(5)]
        yield Row("`import gpuint`, after NumPy", statistics.median(times))
        return
    host = np.random.default_rng(0).random(125_000_000)
    seconds, there = measure_ours(lambda: gpuint.to_device(host), device)
    error = checked_error(there, host, 0)
    yield Row("to_device, 1 GB of ordinary memory", seconds, floors.link(10**9, True), {}, error)
    for work, out in (("a new array", None), ("ordinary memory", np.zeros_like(host))):
        seconds, back = measure_ours(lambda out=out: there.numpy(out), device)
        error = checked_error(back, host, 0)
        yield Row(f"numpy(), 1 GB into {work}", seconds, floors.link(10**9, False), {}, error)
