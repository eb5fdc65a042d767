"""Adaptive importance sampling, on integrands that plain points cannot do.

vegas runs on one core, and so does gpuint beside it. A peer is given more points until it is as
accurate as gpuint's default asks. If it is not within its time, stderr says how far it got.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

import gpuint
from benchmarks.harness import Row, add_peer, one_thread, peer
from benchmarks.qmc.integrate import row_of
from tests.reference import options, peaks

RTOL = 1e-4
PEER_SECONDS = 5  # a try that takes longer is a peer's last


def seconds_to_tolerance(estimate: Callable[[int], tuple[float, float]], exact: float) -> float:
    """Time the first number of points whose 99% interval and true error meet the tolerance."""
    for power in range(14, 28):
        start = time.perf_counter()
        value, deviation = estimate(2**power)
        seconds, off = time.perf_counter() - start, abs(value / exact - 1)
        if 2.576 * deviation <= RTOL * exact and off <= 2 * RTOL:
            return seconds
        if seconds > PEER_SECONDS:
            break
    raise TimeoutError(f"off by {off:.0e}, deviation {deviation / exact:.0e}, in {seconds:.2g} s")


def by_vegas(vegas: Any, peak: peaks.Peak, points: int) -> tuple[float, float]:
    """Ten short iterations train, and ten more count."""
    f = vegas.lbatchintegrand(peak.f)
    uniform = np.random.default_rng(1).random
    integrator = vegas.Integrator([[0, 1]] * peak.dim, ran_array_generator=uniform)
    integrator(f, nitn=10, neval=max(points // 4, 2**14))
    result = integrator(f, nitn=10, neval=points)
    return result.mean, result.sdev


def by_torchquad(torchquad: Any, torch: Any, peak: peaks.Peak, points: int) -> tuple[float, float]:
    """Return its value. It gives no deviation, so the true error decides."""
    with torch.device("cuda"):
        value = torchquad.VEGAS().integrate(
            lambda x: torch.exp(peak.log(x, torch)),
            dim=peak.dim,
            N=20 * points,
            integration_domain=torch.tensor([[0, 1]] * peak.dim, dtype=torch.float64),
            seed=1,
        )
    return float(value), 0.0


def run(device: str) -> Iterator[Row]:
    for peak in peaks.PEAKS:
        with one_thread() if device == "cpu" else nullcontext():
            work = f"{peak.dim}-D {peak.name}" + ", one thread" * (device == "cpu")
            row = row_of(work, device, peak.exact, peak.f, 0, np.ones(peak.dim))
        if device == "cpu" and (vegas := peer("vegas")):
            estimate = partial(by_vegas, vegas, peak)
            add_peer(row, "vegas", partial(seconds_to_tolerance, estimate, peak.exact))
        elif device != "cpu" and (torchquad := peer("torchquad")):
            estimate = partial(by_torchquad, torchquad, peer("torch"), peak)
            add_peer(row, "torchquad", partial(seconds_to_tolerance, estimate, peak.exact))
        yield row


def more(device: str) -> Iterator[Row]:
    log_joint, exact = peaks.evidence(15)
    ends = -np.inf, np.full(15, np.inf)
    yield row_of("15-D evidence, rtol=1e-3", device, exact, log_joint, *ends, log=True, rtol=1e-3)
    yield row_of(
        "Asian call on 64 dates, strike 160, rtol=1e-3",
        device,
        options.geometric_asian_price(64, strike=160),
        partial(options.geometric_asian, strike=160),
        0,
        np.ones(64),
        rtol=1e-3,
    )
    centres = gpuint.whole(np.random.default_rng(0).uniform(0.2, 0.8, (100, 6)))
    yield row_of(
        "100 narrow peaks in 6-D",
        device,
        (np.pi / 1e4) ** 3,
        lambda x, centre: np.exp(-1e4 * np.sum((x - centre) ** 2)),
        0,
        np.ones(6),
        (centres,),
    )
