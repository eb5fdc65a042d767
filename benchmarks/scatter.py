"""Indexed means and sums, with their checks of the indices.

The floor reads every array once and writes the target, in order; on the CPU it only reads.
"""

import functools
from collections.abc import Callable, Iterator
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

N = 2**25


def time_ours(
    work: str, call: Callable[..., Any], arrays: list[np.ndarray], expected: np.ndarray, device: str
) -> Row:
    """Check one call, which changes the first array, and time further ones."""
    placed = [a.copy() if device == "cpu" else gpuint.to_device(a, device) for a in arrays]
    error = checked_error(call(*placed), expected, 1e-6 if expected.dtype == np.float32 else 1e-11)
    row = Row(work, measure_ours(lambda: call(*placed), device)[0], error=error)
    row.scratch = scratch(lambda: [call(*placed)], device)
    if device == "cpu":
        row.floor = floors.threaded_read(*arrays)
    else:
        row.floor = floors.gpu_traffic(arrays[0].nbytes + sum(a.nbytes for a in arrays))
    return row


def permutations(device: str) -> Row:
    rng = np.random.default_rng(0)
    arrays = [rng.random(N), rng.permutation(N), rng.random(N), rng.permutation(N)]
    arrays.append(rng.integers(1, 9, N).astype(float))

    def ours(p: Any, i: Any, q: Any, j: Any, d: Any) -> Any:
        return gpuint.scatter.mean(p, i, q, value_index=j, counts=d, update_counts=False)

    def indexing(p: Any, i: Any, q: Any, j: Any, d: Any) -> Any:
        weights = d[i]
        p[i] = (p[i] * weights + q[j]) / (weights + 1)
        return p

    expected = indexing(arrays[0].copy(), *arrays[1:])
    row = time_ours("`scatter.mean`, 2^25 through two permutations", ours, arrays, expected, device)

    def on_gpu(upload: Callable[..., Any], wait: Callable[[], Any]) -> float:
        theirs = list(map(upload, arrays))
        checked_error(gpuint.from_dlpack(indexing(*theirs)), expected, 1e-11)
        return measure(lambda: indexing(*theirs), wait)[0]

    if device == "cpu":
        add_peer(row, "NumPy", lambda: measure_numpy(lambda: indexing(*arrays))[0])
        return row
    if cupy := peer("cupy"):
        add_peer(row, "CuPy", lambda: on_gpu(cupy.asarray, cupy.cuda.Stream.null.synchronize))
    if torch := peer("torch"):
        upload = functools.partial(torch.tensor, device="cuda")
        add_peer(row, "torch", lambda: on_gpu(upload, torch.cuda.synchronize))
    return row


def index_add(arrays: list[np.ndarray], expected: np.ndarray, deterministic: bool) -> float:
    """Time PyTorch, which is not held to our accuracy in float32."""
    torch = peer("torch")
    target, index, values = (torch.tensor(array, device="cuda") for array in arrays)
    torch.use_deterministic_algorithms(deterministic)
    try:
        bound = 1e-3 if expected.dtype == np.float32 else 1e-9
        checked_error(target.index_add_(0, index, values).cpu(), expected, bound)
        return measure(lambda: target.index_add_(0, index, values), torch.cuda.synchronize)[0]
    finally:
        torch.use_deterministic_algorithms(False)


def sums(
    work: str, device: str, samples: int, shape: tuple[int, ...], hot: float = 0, dtype: Any = float
) -> Row:
    """Add samples to random rows, except for the share `hot`, which all go to one."""
    rng = np.random.default_rng(0)
    index, values = rng.integers(0, shape[0], samples), rng.random((samples, *shape[1:]), dtype)
    if hot:
        index[rng.random(samples) < hot] = shape[0] // 3
    columns = [np.bincount(index, column, shape[0]) for column in values.reshape(samples, -1).T]
    expected = np.stack(columns, -1).reshape(shape).astype(dtype)
    arrays = [np.zeros(shape, dtype), index, values]
    row = time_ours(f"`scatter.add`, {work}", gpuint.scatter.add, arrays, expected, device)
    if device == "cpu":
        add_peer(row, "np.add.at", lambda: measure_numpy(lambda: np.add.at(*arrays))[0])
    elif peer("torch"):
        add_peer(row, "torch with atomics", lambda: index_add(arrays, expected, False))
        if not hot:  # a long run of repeats could hold it for many seconds
            add_peer(row, "torch deterministic", lambda: index_add(arrays, expected, True))
    return row


def run(device: str) -> Iterator[Row]:
    yield permutations(device)
    yield sums("2^25 into 1000", device, N, (1000,))
    yield sums("2^25 into 2^20", device, N, (2**20,))
    yield sums("2^25 into 2^20, 90% into one", device, N, (2**20,), hot=0.9)


def more(device: str) -> Iterator[Row]:
    yield sums("2^25 into 1000, float32", device, N, (1000,), dtype=np.float32)
    yield sums("2^23 rows of 3 into 2^20", device, 2**23, (2**20, 3))
    yield sums("2^18 rows of 128 into 2^14, float32", device, 2**18, (2**14, 128), dtype=np.float32)
    yield sums("1000 into 1000", device, 1000, (1000,))
