"""Pi from Sobol points. Every count must be the exact one."""

import ctypes
from collections.abc import Iterator
from typing import Any

import numpy as np

import gpuint
from benchmarks.harness import Row, checked_error, measure, measure_ours, peer, scratch
from tests.reference import sobol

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
    from cuda.pathfinder import load_nvidia_dynamic_lib

    curand, generator = ctypes.CDLL(load_nvidia_dynamic_lib("curand").abs_path), ctypes.c_void_p()
    piece, sobol32 = 2**27, 201
    points, kernel = cupy.empty((2, piece), np.uint32), cupy.RawKernel(_COUNT, "count")
    assert curand.curandCreateGenerator(ctypes.byref(generator), sobol32) == 0
    assert curand.curandSetQuasiRandomGeneratorDimensions(generator, 2) == 0

    def call() -> int:
        total = cupy.zeros(1, np.uint64)
        assert curand.curandSetGeneratorOffset(generator, ctypes.c_uint64(0)) == 0
        for _ in range(n // piece):
            address, size = ctypes.c_void_p(points.data.ptr), ctypes.c_size_t(points.size)
            assert curand.curandGenerate(generator, address, size) == 0
            kernel((piece // 16384,), (256,), (points[0], points[1], total))
        return int(total.item())

    seconds, count = measure(call)
    curand.curandDestroyGenerator(generator)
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


def run(device: str) -> Iterator[Row]:
    power = 26 if device == "cpu" else 32
    n = 2**power
    inside = sobol.COUNTS.get(n) or next(sobol.scipy_counts([n]))

    def call() -> Any:
        return gpuint.qmc.estimate_pi(n, device=device)

    seconds, result = measure_ours(call, device)
    row = Row(f"estimate_pi(2**{power})", seconds, scratch=scratch(call, device))
    row.error = checked_error(result.inside, inside, 0)
    if device == "cpu" and (qmc := peer("scipy.stats.qmc")):
        row.peers["SciPy"] = scipy_seconds(qmc, n, inside)
    if device != "cpu" and (cupy := peer("cupy")):
        row.peers["cuRAND"] = curand_seconds(cupy, n, inside)
    yield row
