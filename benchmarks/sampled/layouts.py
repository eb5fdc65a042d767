"""`trapz` on seeded random shapes, axes, transpositions and types, of 256 to 512 MB each."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import gpuint
from benchmarks import floors
from benchmarks.harness import Row, checked_error, measure, placed
from benchmarks.sampled.rules import points, samples, spelled

CASES = 100


def draw(seed: int) -> tuple[np.ndarray, tuple[int, ...], bool]:
    """Return a view of the samples, its axes, and whether they have coordinates."""
    rng = np.random.default_rng(seed)
    data, ndim = samples(rng.choice(["float32", "float64"])), int(rng.integers(1, 6))
    size = 256e6 * rng.uniform(1, 1.9) / data.itemsize
    shape = [max(int(size**share), 2) for share in np.sort(rng.dirichlet(np.ones(ndim)))[:-1]]
    shape = rng.permutation([*shape, math.ceil(size / math.prod(shape))])
    y = data[: shape.prod()].reshape(shape).transpose(rng.permutation(ndim))
    count = rng.integers(1, ndim + 1) if rng.random() < 0.5 else 1
    return y, tuple(rng.permutation(ndim)[:count].tolist()), bool(rng.random() < 0.7)


def check(result: Any, y: np.ndarray, axes: tuple[int, ...], xs: list[Any]) -> float:
    """Compare the first and the last result with NumPy's products in float64."""
    kept, bound = y.ndim - len(axes), 3e-7 if y.dtype == np.float32 else 1e-12
    errors = []
    for corner in {(0,) * kept, (-1,) * kept}:
        expected = np.moveaxis(y, axes, range(kept, y.ndim))[corner].astype(float)
        for x in reversed(xs):
            steps = np.ones(expected.shape[-1] - 1) if x is None else np.diff(x.astype(float))
            expected = expected @ np.convolve(steps, [0.5, 0.5])
        errors.append(checked_error(result[corner], expected, bound))
    return max(errors)


@functools.cache
def read_rate() -> float:
    """Return the CPU's seconds for a byte."""
    return floors.threaded_read(samples("float32")) / samples("float32").nbytes


def one_case(seed: int, buffers: dict[Any, Any], device: str, checks: bool = True) -> Row:
    y, axes, has_x = draw(seed)
    xs = [points(y.shape[axis], y.dtype.name) if has_x else None for axis in axes]
    theirs = [x if x is None else placed(x, device) for x in xs]
    view = y if device == "cpu" else buffers[y.dtype]._view(0, y.shape, y.strides)
    seconds, result = measure(
        lambda: gpuint.trapz(view, theirs, axis=axes), gpuint.synchronize, 0.01
    )
    inputs = [y, *(xs if has_x else [])]
    if device == "cpu":
        floor = read_rate() * sum(array.nbytes for array in inputs)
    else:
        floor = floors.gpu_traffic(sum(array.nbytes for array in (*inputs, result)))
    order = np.argsort(y.strides)[::-1].tolist()  # as it lies in memory
    shape = spelled([y.shape[d] for d in order], [order.index(axis) for axis in axes])
    error = check(result, y, axes, xs) if checks else None
    return Row(f"{y.dtype} {shape}{', with x' * has_x}", seconds, floor, error=error)


def each_case(device: str) -> Iterator[Row]:
    buffers = {np.dtype(name): placed(samples(name), device) for name in ("float32", "float64")}
    return (one_case(seed, buffers, device) for seed in range(CASES))


def run(device: str) -> Iterator[Row]:
    rows = sorted(each_case(device), key=lambda row: row.ours / (row.floor or 1))
    for name, row in ("median", rows[CASES // 2]), ("worst", rows[-1]):
        row.work = f"`trapz`, the {name} of {CASES} random layouts: {row.work}"
        yield row


more = each_case
