"""Batches of cosine and Hankel transforms on (0, ∞), and of fast waves on (0, 1)."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import integrate, special

import gpuint
from benchmarks import harness
from benchmarks.harness import Row, checked_error, measure_numpy, measure_ours, placed, scratch

COUNT, RTOL = 2**16, 1e-8
SLOW, FAST = np.linspace(0.1, 10, COUNT), np.logspace(0, 7, COUNT)
SCIPY_STEP = 256  # SciPy is timed on an evenly spread sample


def lorentzian(x: Any) -> Any:
    return 1 / (1 + x * x)


def cosine(x: Any, w: Any) -> Any:
    return np.cos(w * x) / (1 + x * x)


def hankel(x: Any, k: Any) -> Any:
    return x * special.j0(k * x) / (1 + x * x) ** 1.5


def damped(x: Any, w: Any) -> Any:
    return np.exp(-x) * np.cos(w * x)


def scipy_seconds(amplitude: Callable, upper: float, rates: np.ndarray, exact: np.ndarray) -> float:
    """Time QUADPACK's rules for a cosine. That for a tail takes only an absolute tolerance."""
    rates, exact = rates[::SCIPY_STEP], exact[::SCIPY_STEP]
    cases = list(zip(rates.tolist(), (RTOL * abs(exact)).tolist(), strict=True))
    rule = functools.partial(integrate.quad, amplitude, 0, upper, weight="cos", epsrel=0)
    seconds, values = measure_numpy(lambda: [rule(wvar=w, epsabs=atol)[0] for w, atol in cases])
    checked_error(values / exact, 1, 3 * RTOL)
    return seconds * SCIPY_STEP


def row(
    name: str, f: Callable, upper: float, rates: np.ndarray, exact: np.ndarray, device: str
) -> Row:
    args = (placed(rates, device),)
    call = functools.partial(gpuint.quad, f, 0, upper, args, rtol=RTOL, device=device)
    with harness.one_thread():
        seconds, result = measure_ours(call, device)
    assert result.success, result.message
    error = checked_error(np.asarray(result.value) / exact, 1, 3 * RTOL)
    work = f"2¹⁶ {name}, up to {np.max(np.asarray(result.nfev))} evaluations each"
    work += ", one core" * (device == "cpu")
    return Row(work, seconds, None, {}, error, scratch(call, device))


def run(device: str) -> Iterator[Row]:
    z = 1j * FAST - 1
    for name, f, amplitude, upper, rates, exact in [
        ("cosine transforms", cosine, lorentzian, np.inf, SLOW, np.pi / 2 * np.exp(-SLOW)),
        ("Hankel transforms", hankel, None, np.inf, SLOW, np.exp(-SLOW)),
        (
            "waves of 1 to 10⁷ radians",
            damped,
            lambda x: math.exp(-x),
            1,
            FAST,
            (np.expm1(z) / z).real,
        ),
    ]:
        line = row(name, f, upper, rates, exact, device)
        if amplitude and device == "cpu":
            peer = functools.partial(scipy_seconds, amplitude, upper, rates, exact)
            harness.add_peer(line, 'SciPy, weight="cos"', peer)
        yield line
