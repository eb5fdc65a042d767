"""One hard integral at a time, beside SciPy on one core."""

import functools
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import integrate

import gpuint
from benchmarks.harness import Row, add_peer, checked_error, measure_numpy, measure_ours, scratch
from benchmarks.quad import problems

PATIENCE = 3  # seconds for SciPy's cubature, which can need hours


def compare(
    work: str, call: Any, exact: float, rtol: float, device: str, peers: dict[str, Any]
) -> Row:
    """Time a call and its peers. Each must come within `rtol` of the exact value."""

    def peer_seconds(theirs: Callable[[], float]) -> float:
        seconds, value = measure_numpy(theirs)
        checked_error(value, exact, rtol)
        return seconds

    call = functools.partial(call, rtol=rtol, device=device)
    seconds, result = measure_ours(call, device)
    work += f", {np.asarray(result.nfev).item():,} evaluations"
    work += "" if result.success else f", {result.status.name}"
    error = checked_error(result.value, exact, rtol if result.success else 1e-2)
    row = Row(work, seconds, None, {}, error, scratch(call, device))
    for name, theirs in peers.items():
        add_peer(row, f"{name} on the CPU", functools.partial(peer_seconds, theirs))
    return row


def scipy_cubature(f: Callable[[Any], Any], dimensions: int, rule: str) -> float:
    deadline = time.perf_counter() + PATIENCE

    def watched(x: np.ndarray) -> np.ndarray:
        if time.perf_counter() > deadline:
            raise TimeoutError(f"it had not finished after {PATIENCE} s")
        return f(x)

    box = [0] * dimensions, [1] * dimensions
    return integrate.cubature(watched, *box, rule=rule, rtol=1e-6).estimate


def many_panels(device: str) -> Row:
    end, limit = 2e5, 10**5

    def theirs() -> float:
        options = {"epsabs": 0, "epsrel": 1e-10, "limit": limit}
        return integrate.quad(lambda x: math.sin(x) ** 2, 0, end, **options)[0]

    def f(x: Any) -> Any:
        return np.sin(np.maximum(x, -1)) ** 2  # sin(x) itself would be a weight, on one panel

    call = functools.partial(gpuint.quad, f, 0, end, limit=limit)
    exact = end / 2 - math.sin(2 * end) / 4
    return compare(
        "one `quad` of sin²x to 2e5", call, exact, 1e-10, device, {"SciPy's quad": theirs}
    )


def iterated(device: str) -> Row:
    end = 100.0

    def inner(x: Any) -> Any:
        return gpuint.quad(lambda y: np.sin(x - y) ** 2, 0, x).value

    def theirs() -> float:
        region = (0, end, 0, lambda x: x)
        return integrate.dblquad(lambda y, x: math.sin(x - y) ** 2, *region, (), 0, 1e-10)[0]

    call = functools.partial(gpuint.quad, inner, 0, end)
    exact = end**2 / 4 + (math.cos(2 * end) - 1) / 8
    work = "one `quad` in a `quad`"
    return compare(work, call, exact, 1e-10, device, {"SciPy's dblquad": theirs})


def genz(device: str) -> Row:
    f = functools.partial(problems.gaussian, width=1.5)
    call = functools.partial(gpuint.cubature, f, 0, [1] * 8)
    peers = {"SciPy's cubature": lambda: scipy_cubature(f, 8, "genz-malik")}
    exact = problems.gaussian_integral(8, 1.5)
    return compare("cubature of Genz's 8-D Gaussian", call, exact, 1e-6, device, peers)


def quarter_disc(device: str) -> Row:
    def f(x: Any) -> Any:
        return np.where(np.sum(x * x, axis=-1) < 1, 1.0, 0.0)

    def dblquad() -> float:
        return integrate.dblquad(lambda y, x: x * x + y * y < 1, 0, 1, 0, 1, (), 0, 1e-6)[0]

    call = functools.partial(gpuint.cubature, f, 0, [1, 1])
    peers = {"SciPy's cubature": lambda: scipy_cubature(f, 2, "gk21"), "SciPy's dblquad": dblquad}
    return compare("cubature of the quarter disc", call, math.pi / 4, 1e-6, device, peers)


def run(device: str) -> Iterator[Row]:
    return (row(device) for row in (many_panels, iterated))


def more(device: str) -> Iterator[Row]:
    return (row(device) for row in (genz, quarter_disc))
