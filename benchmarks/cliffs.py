"""Awkward twins of the main jobs. The floor is the usual job's time, scaled to the same work."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import ndimage

import gpuint
from benchmarks import stencil
from benchmarks.harness import Row, checked_error, measure_ours, placed
from benchmarks.psf import debye
from benchmarks.quad import problems
from benchmarks.sampled import rules
from tests.reference import odes

Job = Callable[..., tuple[float, float, float]]  # returns the seconds, the work and the error


def twins(job: Job, usual: Any, others: dict[str, Any]) -> Iterator[Row]:
    seconds, work, _ = job(usual)
    for name, problem in others.items():
        taken, own_work, error = job(problem)
        yield Row(name, taken, seconds * own_work / work, error=error)


def sums(device: str) -> Iterator[Row]:
    y = placed(rules.samples("float32"), device)

    def job(view: Any) -> tuple[float, float, float]:
        seconds, got = measure_ours(lambda: gpuint.trapz(view, axis=0), device)
        expected = rules.REFERENCES["trapz"](np.asarray(view[:, -3:], float), axis=0)
        return seconds, view.nbytes, checked_error(got[-3:], expected, 3e-7)

    plane = y.reshape(16384, 8192)
    large = gpuint.empty((10, *plane.shape), np.float32, device).copy_from(plane).reshape(-1, 8192)
    others = {
        "`trapz` down odd columns, 16383 × 8191, float32": y[: 16383 * 8191].reshape(16383, 8191),
        "`trapz` down the unaligned view `[1:, 1:]`, float32": plane[1:, 1:],
        "`trapz` down ten times the rows, float32": large,
    }
    pixels = 4 * rules.samples("float32").reshape(plane.shape)
    for dtype in "uint16", "float16":
        others[f"`trapz` down columns of {dtype}"] = placed(pixels.astype(dtype), device)
    yield from twins(job, plane, others)


def fields(device: str) -> Iterator[Row]:
    def job(side: int) -> tuple[float, float, float]:
        x = np.linspace(debye.X[0], debye.X[-1], side)
        there = placed(x, device)
        call = functools.partial(gpuint.psf.debye, there[:, None], there, **debye.OPTICS)
        seconds, got = measure_ours(lambda: call(device=device), device)
        return seconds, side**2, debye.error_of(got[side // 2, ::29], x[side // 2], x[::29])

    yield from twins(job, 3072, {"Debye field, 3071²": 3071, "Debye field, 9715²": 9715})


def integrals(device: str) -> Iterator[Row]:
    def job(k: np.ndarray) -> tuple[float, float, float]:
        options = {"limit": 10**5, "device": device, **problems.BESSEL_TOLERANCES}
        call = functools.partial(gpuint.quad, problems.bessel, 0, 1, (placed(k, device),))
        seconds, got = measure_ours(lambda: call(**options), device)
        error = checked_error(got.value, problems.bessel_integral(k), 1e-10, 1)
        return seconds, np.asarray(got.nfev).sum(), error

    k = problems.WAVENUMBERS[:: 16 if device == "cpu" else 1]
    others = {
        "the Bessel integrals, one with k = 50,000": np.r_[k[1:], 5e4],
        "the Bessel integrals, shuffled": np.random.default_rng(0).permutation(k),
        "the Bessel integrals, ten times as many": np.repeat(k, 10),
    }
    yield from twins(job, k, others)


def trajectories(device: str) -> Iterator[Row]:
    rho = np.linspace(0, 21, 2**16 if device == "cpu" else 2**20)
    expected = odes.by_scipy(odes.lorenz, (0, 1), [1, 0, 0], (21.0,))

    def job(end: np.ndarray) -> tuple[float, float, float]:
        problem = (odes.lorenz, (0, placed(end, device)), [1, 0, 0], (placed(rho, device),))
        call = functools.partial(gpuint.ode.solve, *problem, atol=1e-8, device=device)
        seconds, got = measure_ours(call, device)
        return seconds, np.asarray(got.nsteps).sum(), checked_error(got.y[-1], expected, 1e-6)

    ends = np.ones_like(rho)
    long = np.r_[ends[2:], 1000, 1]
    yield from twins(job, ends, {"the Lorenz systems, one of them to t = 1000": long})


def stencils(device: str) -> Iterator[Row]:
    weights = 1.5 * ndimage.generate_binary_structure(3, 1)

    def job(side: int) -> tuple[float, float, float]:
        row = stencil.linear_row(
            "",
            device,
            stencil.grid((side,) * 3),
            functools.partial(gpuint.stencil.correlate, weights=weights),
            functools.partial(ndimage.correlate, weights=weights),
        )
        return row.ours, side**3, row.error

    side = 256 if device == "cpu" else 512
    yield from twins(job, side, {f"`correlate`, 7 points, {side - 1}³": side - 1})


def run(device: str) -> Iterator[Row]:
    for rows in sums, fields, integrals, trajectories, stencils:
        yield from rows(device)
