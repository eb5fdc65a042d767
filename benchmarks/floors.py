"""What the hardware can do, measured in the same run. The GPU's floors need CuPy."""

import functools
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from benchmarks.harness import measure, optional
from gpuint import _core

_READ = """
extern "C" __global__ void read(const uint4 *data, unsigned *sink) {
    const uint4 *mine = data + blockIdx.x * 1024ul + threadIdx.x;
    unsigned bits = 0;
    for (int i = 0; i < 4; i++) {
        uint4 word = mine[256 * i];
        bits ^= word.x ^ word.y ^ word.z ^ word.w;
    }
    if (bits == 0x12345678)
        *sink = bits;
}"""


@functools.cache
def _gpu_rates() -> tuple[float, float]:
    """Return the bytes a second of a bare read of 1 GiB, and of a copy, read plus written."""
    cupy = optional("cupy")
    data = cupy.random.random(2**27)
    other, kernel = cupy.empty_like(data), cupy.RawKernel(_READ, "read")
    wait = cupy.cuda.Stream.null.synchronize
    read, _ = measure(lambda: kernel((data.nbytes // 16384,), (256,), (data, other)), wait)
    copy, _ = measure(lambda: other.data.copy_from_device_async(data.data, data.nbytes), wait)
    return data.nbytes / read, 2 * data.nbytes / copy


def gpu_traffic(size: int) -> float | None:
    """Return the seconds to move `size` bytes at the better of the card's read and copy rates."""
    return size / max(_gpu_rates()) if optional("cupy") else None


def gpu_copy(size: int) -> float | None:
    """Return the seconds of a copy that reads and writes `size` bytes in all."""
    return size / _gpu_rates()[1] if optional("cupy") else None


def gpu_fill(shape: tuple[int, ...], dtype: Any) -> float | None:
    """Return the seconds of a memset of such an array."""
    cupy = optional("cupy")
    if not cupy:
        return None
    array = cupy.empty(shape, dtype)
    wait = cupy.cuda.Stream.null.synchronize
    return measure(lambda: array.data.memset_async(1, array.nbytes), wait, 0.05)[0]


def gpu_launch(count: int) -> float | None:
    """Return the seconds for each of `count` launches of an empty kernel, with one wait for all."""
    cupy = optional("cupy")
    if not cupy:
        return None
    kernel = cupy.RawKernel('extern "C" __global__ void rest() {}', "rest").kernel
    launch = functools.partial(cupy.cuda.driver.launchKernel, kernel.ptr, *[1] * 6, *[0] * 4)
    wait = cupy.cuda.Stream.null.synchronize
    return measure(lambda: [launch() for _ in range(count)], wait, 0.05)[0] / count


def link(size: int, up: bool) -> float | None:
    """Return the seconds of a copy of `size` bytes between pinned memory and the card."""
    cupy = optional("cupy")
    if not cupy:
        return None
    card, host = cupy.empty(size, np.uint8), cupy.cuda.alloc_pinned_memory(size)
    move = card.data.copy_from_host if up else card.data.copy_to_host
    return measure(lambda: move(host.ptr, size), cupy.cuda.Stream.null.synchronize)[0]


def threaded_read(*arrays: np.ndarray) -> float:
    """Return the seconds in which as many threads as gpuint uses find the arrays' largest byte."""
    threads = _core.count_threads()
    shares = [np.array_split(array.reshape(-1).view(np.uint8), threads) for array in arrays]

    def read(k: int) -> None:
        for share in shares:
            share[k].max(initial=0)

    with ThreadPoolExecutor(threads) as pool:
        return measure(lambda: list(pool.map(read, range(threads))))[0]


def threaded_fill(shape: tuple[int, ...], dtype: Any) -> float:
    """Return the seconds in which as many threads as gpuint uses fill an array that exists."""
    shares = np.array_split(np.empty(shape, dtype).reshape(-1), _core.count_threads())
    with ThreadPoolExecutor(len(shares)) as pool:
        return measure(lambda: list(pool.map(lambda share: share.fill(1), shares)))[0]


def threaded_copy(array: np.ndarray) -> float:
    """Return the seconds in which as many threads as gpuint uses copy into an array that exists."""
    threads = _core.count_threads()
    shares = [np.array_split(each.reshape(-1), threads) for each in (np.empty_like(array), array)]
    with ThreadPoolExecutor(threads) as pool:
        return measure(lambda: list(pool.map(np.copyto, *shares)))[0]


def threaded_add(x: np.ndarray, y: np.ndarray) -> float:
    """Return the seconds in which as many threads as gpuint uses add two arrays into a new one."""
    threads = _core.count_threads()

    def add() -> np.ndarray:
        total = np.empty_like(x)
        list(pool.map(np.add, *(np.array_split(array, threads) for array in (x, y, total))))
        return total

    with ThreadPoolExecutor(threads) as pool:
        return measure(add)[0]
