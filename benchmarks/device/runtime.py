"""Starting, the smallest calls, and moving data to the card and back."""

import functools
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

import numpy as np

import gpuint
from benchmarks import floors
from benchmarks.harness import Row, add_peer, checked_error, measure_ours, peer, placed
from benchmarks.sampled import rules

_IMPORT = "import numpy, time; t = time.perf_counter(); import gpuint; print(time.perf_counter()-t)"
_FIRST_RESULTS = {
    "gpuint": "gpuint.trapz(y, device='cuda')",
    "cupy": "cupy.trapezoid(cupy.asarray(y))",
    "torch": "torch.trapezoid(torch.from_numpy(y).cuda())",
}
CALLS = 1000


def first_result(library: str) -> float:
    """Time new processes from their start to a result on the host. The first fills the caches."""
    code = f"import numpy, time, {library}; y = numpy.arange(1001.0)\n"
    code += f"print(float({_FIRST_RESULTS[library]}), time.time())"
    times = []
    for _ in range(3):
        start = time.time()
        value, end = map(float, subprocess.check_output([sys.executable, "-c", code]).split())
        checked_error(value, 500_000, 0)
        times.append(end - start)
    return statistics.median(times[1:])


def small_calls(device: str) -> Iterator[Row]:
    """Time a call that is waited for, and then calls in a loop that waits only at its end."""
    y, x = rules.samples("float64")[:1000], rules.points(1000, "float64")
    row = rules.one_axis("trapz", y, 0, device)
    row.work = "a small call: `trapz` of 1000 samples"
    if device == "cpu":
        yield row
        return
    row.floor = floors.gpu_launch(1)
    yield row
    call = functools.partial(gpuint.trapz, placed(y, device), placed(x, device))
    for note, out in ("", None), (", with `out`", gpuint.empty((), device=device)):

        def loop(out: object = out) -> object:
            for _ in range(CALLS):
                result = call(out=out)
            return result

        seconds, result = measure_ours(loop, device)
        error = checked_error(result, rules.REFERENCES["trapz"](y, x), 1e-14)
        work = f"a small call, in a loop of {CALLS}{note}"
        yield Row(work, seconds / CALLS, floors.gpu_launch(CALLS), error=error)


def transfers(device: str) -> Iterator[Row]:
    host = rules.samples("float64")[:125_000_000]
    seconds, there = measure_ours(lambda: gpuint.to_device(host), device)
    error = checked_error(there[::997], host[::997], 0)
    yield Row("`to_device`, 1 GB of ordinary memory", seconds, floors.link(10**9, True), {}, error)
    for work, out in (("a new array", None), ("ordinary memory", np.zeros_like(host))):
        seconds, back = measure_ours(lambda out=out: there.numpy(out), device)
        error = checked_error(back[::997], host[::997], 0)
        yield Row(f"`numpy()`, 1 GB into {work}", seconds, floors.link(10**9, False), {}, error)


def run(device: str) -> Iterator[Row]:
    yield from small_calls(device)
    if device == "cpu":
        times = [float(subprocess.check_output([sys.executable, "-c", _IMPORT])) for _ in range(5)]
        yield Row("`import gpuint`, after NumPy", statistics.median(times))
        return
    row = Row("the first result in a new process, cache warm", first_result("gpuint"), error=0)
    for name, library in ("CuPy", "cupy"), ("torch", "torch"):
        if peer(library):
            add_peer(row, name, functools.partial(first_result, library))
    yield row
    yield from transfers(device)
