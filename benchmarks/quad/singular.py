"""Batches with singular points and overflowing tails, beside SciPy, which is told the points."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import integrate

import gpuint
from benchmarks.harness import (
    Row,
    add_peer,
    checked_error,
    measure_numpy,
    measure_ours,
    placed,
    scratch,
)

RTOL = 1e-8
PLACES = np.linspace(0.1, 0.9, 2**16)
STEP = 256  # SciPy gets one element in so many, and its time is scaled
scipy_quad = functools.partial(integrate.quad, epsabs=0, epsrel=RTOL, limit=200)


def batch(
    work: str, f: Any, end: float, exact: Any, theirs: Callable[[float], Any], device: str
) -> Row:
    """Time the integrals of f(x, c) from 0 to `end`, for each c of the places."""

    def peer_seconds() -> float:
        seconds, values = measure_numpy(lambda: [theirs(c)[0] for c in PLACES[::STEP].tolist()])
        checked_error(values, exact[::STEP], 3 * RTOL)
        return seconds * STEP

    args = (placed(PLACES, device),)
    call = functools.partial(gpuint.quad, f, 0, end, args, rtol=RTOL, device=device)
    seconds, result = measure_ours(call, device)
    assert result.success, result.message
    work = f"2^16 integrals of {work}, {np.mean(np.asarray(result.nfev)):.0f} evaluations each"
    error = checked_error(result.value, exact, RTOL)
    row = Row(work, seconds, None, {}, error, scratch(call, device))
    add_peer(row, "a loop of SciPy's quad on the CPU", peer_seconds)
    return row


def run(device: str) -> Iterator[Row]:
    yield batch(
        "1 / √abs(x - c)",
        lambda x, c: 1 / np.sqrt(abs(x - c)),
        1,
        2 * np.sqrt(PLACES) + 2 * np.sqrt(1 - PLACES),
        lambda c: scipy_quad(lambda x: abs(x - c) ** -0.5, 0, 1, points=[c]),
        device,
    )
    yield batch(
        "log abs(cos x - c)",
        lambda x, c: np.log(abs(np.cos(x) - c)),
        math.pi,
        np.full(len(PLACES), -math.pi * math.log(2)),
        lambda c: scipy_quad(
            lambda x: math.log(abs(math.cos(x) - c)), 0, math.pi, points=[math.acos(c)]
        ),
        device,
    )
    yield batch(
        "a logistic density to ∞",
        lambda x, c: np.exp(x - c) / (1 + np.exp(x - c)) ** 2,
        math.inf,
        1 / (1 + np.exp(-PLACES)),
        lambda c: scipy_quad(lambda x: math.exp(c - x) / (1 + math.exp(c - x)) ** 2, 0, math.inf),
        device,
    )
