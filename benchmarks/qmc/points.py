"""Sobol points, which must be the right ones, and pi, whose every count must be the exact one."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import gpuint
from benchmarks import floors
from benchmarks.harness import (
    Row,
    add_peer,
    checked_error,
    measure,
    measure_numpy,
    measure_ours,
    peer,
    scratch,
)
from tests.reference import curand, sobol

SEED = 1

_COUNT = """
extern "C" __global__ void count(const uint4 *x, const uint4 *y, unsigned long long *total) {
    unsigned inside = 0;
    for (int k = 0; k < 16; k++) {
        unsigned long i = (blockIdx.x * 16ul + k) * 256 + threadIdx.x;
        uint4 a = x[i], b = y[i];
#define INSIDE(c) (1ul * a.c * a.c <= ~(1ul * b.c * b.c))
        inside += INSIDE(x) + INSIDE(y) + INSIDE(z) + INSIDE(w);
    }
    for (int distance = 16; distance > 0; distance /= 2)
        inside += __shfl_down_sync(~0u, inside, distance);
    if (threadIdx.x % 32 == 0)
        atomicAdd(total, inside);
}"""


def curand_seconds(cupy: Any, n: int, inside: int) -> float:
    """Time cuRAND's fastest form, 32-bit integers, and a kernel that reads and counts them."""
    piece = 2**27
    points, kernel = cupy.empty((2, piece), np.uint32), cupy.RawKernel(_COUNT, "count")

    def call() -> int:
        total = cupy.zeros(1, np.uint64)
        generator.seek(0)
        for _ in range(n // piece):
            generator.fill(points)
            kernel((piece // 16384,), (256,), (points[0], points[1], total))
        return int(total.item())

    with curand.Generator(curand.SOBOL32, dim=2) as generator:
        seconds, count = measure(call)
    checked_error(count, inside, 0)
    return seconds


def scipy_seconds(qmc: Any, n: int, inside: int) -> float:
    """Time SciPy's points, in pieces that stay in the cache, and a count."""

    def call() -> int:
        engine, count = qmc.Sobol(2, scramble=False), 0
        for _ in range(n // 2**15):
            x, y = engine.random(2**15).T
            count += np.count_nonzero(x * x + y * y < 1)
        return count

    seconds, count = measure(call)
    checked_error(count, inside, 0)
    return seconds


def curand_points_seconds(cupy: Any, kind: int, n: int, dim: int, dtype: Any) -> float:
    """Time unscrambled points, from a generator that is set up, into an array that exists."""
    points = cupy.empty((dim, n), dtype)
    with curand.Generator(kind, dim=dim) as generator:
        last = generator.fill(points)[:, -4:].get().T
        checked_error(last, sobol.combine(sobol.directions(dim), n - 4, 4) * 2.0**-64, 2e-7, 1)
        return measure(partial(generator.fill, points), cupy.cuda.Stream.null.synchronize, 0.05)[0]


def scipy_points_seconds(qmc: Any, n: int, dim: int) -> float:
    """Time scrambled points, from an engine that exists. Each eighth of a side has its share."""
    engine = qmc.Sobol(dim)
    seconds, points = measure_numpy(lambda: engine.reset().random(n))
    checked_error(np.bincount((8 * points[:, -1]).astype(int)), n // 8, 0)
    return seconds


def points_row(device: str, dim: int, dtype: Any = np.float64) -> Row:
    power = (25 if device == "cpu" else 27) - math.ceil(math.log2(dim))
    n = 2**power
    call = partial(gpuint.qmc.sobol, n, dim, rng=SEED, dtype=dtype, device=device)
    seconds, points = measure_ours(call, device)
    row = Row(f"`sobol(2**{power}, {dim})`, {dtype.__name__}", seconds)
    width, bound = min(dim, 1024), 0 if dtype == np.float64 else 2**-24
    expected = sobol.scrambled_words(SEED, n - 100, 100, width) * 2.0**-64
    row.error = checked_error(points[-100:, :width], expected, bound, 1)
    del points
    row.scratch = scratch(call, device)
    fill = floors.threaded_fill if device == "cpu" else floors.gpu_fill
    row.floor = fill((n, dim), dtype)
    if device == "cpu" and (qmc := peer("scipy.stats.qmc")):
        add_peer(row, "SciPy", partial(scipy_points_seconds, qmc, n, dim))
    if device != "cpu" and dim <= 20_000 and (cupy := peer("cupy")):
        for name, kind in (("cuRAND 32-bit", curand.SOBOL32), ("cuRAND 64-bit", curand.SOBOL64)):
            add_peer(row, name, partial(curand_points_seconds, cupy, kind, n, dim, dtype))
    return row


def pi_rows(device: str, power: int, inside: int, label: str, **options: Any) -> Iterator[Row]:
    for method in ("inline", "stored"):
        call = partial(gpuint.qmc.estimate_pi, 2**power, method=method, device=device, **options)
        seconds, result = measure_ours(call, device)
        row = Row(f"`estimate_pi(2**{power})`, {label}, {method}", seconds)
        row.error, row.scratch = checked_error(result.inside, inside, 0), scratch(call, device)
        yield row


def philox_count(n: int, piece: int = 2**22) -> int:
    """Count the points of cuRAND's host generator."""
    count = 0
    for first in range(0, n, piece):
        x, y = curand.philox_words(SEED, first, piece).astype(np.uint64).T
        count += np.count_nonzero(x * x <= ~(y * y))
    return count


def scrambled_count(n: int, piece: int = 2**18) -> int:
    """Count the reference's points. Each aligned piece is the first, XORed with one point."""
    words = sobol.scrambled_words(SEED, 0, piece, 2)
    starts = (sobol.scrambled_words(SEED, first, 1, 2) for first in range(0, n, piece))
    return sum(np.count_nonzero(sobol.in_disc(words ^ (words[0] ^ start))) for start in starts)


def run(device: str) -> Iterator[Row]:
    yield from (points_row(device, dim) for dim in (8, 1024))
    power = 26 if device == "cpu" else 32
    n = 2**power
    inside = sobol.COUNTS.get(n) or next(sobol.scipy_counts([n]))
    peers = {}
    if device == "cpu" and (qmc := peer("scipy.stats.qmc")):
        peers["SciPy"] = scipy_seconds(qmc, n, inside)
    if device != "cpu" and (cupy := peer("cupy")):
        peers["cuRAND"] = curand_seconds(cupy, n, inside)
    for row in pi_rows(device, power, inside, "Sobol"):
        row.peers = peers
        yield row


def more(device: str) -> Iterator[Row]:
    yield from (points_row(device, dim) for dim in (1, 3, 21201))
    yield from (points_row(device, dim, np.float32) for dim in (8, 1024))
    power = 24 if device == "cpu" else 28
    yield from pi_rows(device, power, scrambled_count(2**power), "scrambled", rng=SEED)
    yield from pi_rows(device, power, philox_count(2**power), "Philox", sequence="philox", rng=SEED)
