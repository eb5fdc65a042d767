"""Weights, logarithms and iterated integrals, beside SciPy on one core."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import integrate, special

import gpuint
from benchmarks import harness
from benchmarks.harness import Row, add_peer, checked_error, measure_numpy, measure_ours, placed
from benchmarks.quad.integrals import compare

COUNT, RTOL = 2**14, 1e-8
C = np.linspace(0.1, 5, COUNT)
STEP = 256  # a loop of SciPy's is timed on an evenly spread sample
OPTIONS = {"epsabs": 0, "epsrel": RTOL}


def batch(name: str, ours: Any, theirs: Any, exact: np.ndarray, device: str) -> Row:
    """Time `ours` on all of C, and `theirs` on a sample of it, which it may take as one array."""
    call = functools.partial(ours, placed(C, device), rtol=RTOL, device=device)
    with harness.one_thread():
        seconds, result = measure_ours(call, device)
    assert result.success, result.message
    error = checked_error(np.asarray(result.value) / exact, 1, RTOL)
    work = f"2¹⁴ {name}" + ", one core" * (device == "cpu")
    row = Row(work, seconds, None, {}, error, harness.scratch(call, device))

    def peer_seconds(peer: Callable[[np.ndarray], Any], step: int) -> float:
        seconds, values = measure_numpy(lambda: peer(C[::step]))
        checked_error(values / exact[::step], 1, 3 * RTOL)
        return seconds * step

    for peer, (function, step) in theirs.items():
        add_peer(row, f"SciPy's {peer} on the CPU", functools.partial(peer_seconds, function, step))
    return row


def looped(one: Callable[[float], Any]) -> tuple[Callable[[np.ndarray], Any], int]:
    return lambda values: [one(value)[0] for value in values.tolist()], STEP


def principal_values(device: str) -> Row:
    def ours(c: Any, **options: Any) -> Any:
        return gpuint.quad(lambda x: np.exp(-x * x), -9, 9, weight="cauchy", wvar=c, **options)

    def theirs(c: float) -> Any:
        f = lambda x: math.exp(-x * x)  # noqa: E731
        return integrate.quad(f, -9, 9, weight="cauchy", wvar=c, **OPTIONS)

    exact = -2 * np.sqrt(np.pi) * special.dawsn(C)
    return batch("principal values", ours, {"quad": looped(theirs)}, exact, device)


def jacobi_weights(device: str) -> Row:
    def ours(c: Any, **options: Any) -> Any:
        return gpuint.quad(np.exp, 0, 1, weight="alg", wvar=(c, -0.9), **options)

    def theirs(c: float) -> Any:
        return integrate.quad(math.exp, 0, 1, weight="alg", wvar=(c, -0.9), **OPTIONS)

    exact = special.beta(C + 1, 0.1) * special.hyp1f1(C + 1, C + 1.1, 1)
    return batch("algebraic weights", ours, {"quad": looped(theirs)}, exact, device)


def evidences(device: str) -> Row:
    def f(x: Any, c: Any) -> Any:
        return -2000 - c * (x - c) ** 2

    def ours(c: Any, **options: Any) -> Any:
        return gpuint.quad(f, -np.inf, np.inf, (c,), log=True, **options)

    def theirs(c: np.ndarray) -> Any:
        options = {"args": (c,), "log": True, "rtol": math.log(RTOL), "minlevel": 6}  # or it errs
        return integrate.tanhsinh(f, -np.inf, np.inf, **options).integral

    exact = np.log(np.pi / C) / 2 - 2000
    return batch("integrals with `log=True`", ours, {"tanhsinh": (theirs, 16)}, exact, device)


def triangles(device: str) -> Row:
    region = 0, 1, 0, lambda x: 1 - x

    def ours(c: Any, **options: Any) -> Any:
        return gpuint.dblquad(lambda y, x, c: np.exp(c * (x + y)), *region, (c,), **options)

    def theirs(c: float) -> Any:
        return integrate.dblquad(lambda y, x: math.exp(c * (x + y)), *region, **OPTIONS)

    exact = (np.exp(C) * (C - 1) + 1) / C**2
    return batch("`dblquad` on a triangle", ours, {"dblquad": looped(theirs)}, exact, device)


def one_triple(device: str) -> Row:
    def f(z: Any, y: Any, x: Any) -> Any:
        return 1 / (0.1 + x + y + z) ** 4

    region = 0, 1, 0, lambda x: 1 - x, 0, lambda x, y: 1 - x - y
    peers = {"SciPy's tplquad": lambda: integrate.tplquad(f, *region, **OPTIONS)[0]}
    call = functools.partial(gpuint.tplquad, f, *region)
    return compare("one `tplquad` on a simplex", call, 1 / (0.6 * 1.1**3), RTOL, device, peers)


def run(device: str) -> Iterator[Row]:
    rows = principal_values, jacobi_weights, evidences, triangles, one_triple
    return (row(device) for row in rows)
