"""The sampled rules, with x, on each layout."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import gpuint
from benchmarks import floors
from benchmarks.harness import Row, checked_error, measure, measure_ours, peer, scratch

SHAPES = [
    ((2**27,), 0),
    ((16384, 8192), 1),
    ((16384, 8192), 0),
    ((2**24, 8), 1),
    ((8, 2**24), 0),
    ((2**25, 4), 0),
    ((512, 512, 512), 1),
]

numpy_trapezoid = getattr(np, "trapezoid", None) or np.trapz  # noqa: NPY201


def gpu_peers(y: np.ndarray, x: np.ndarray, axis: int, expected: Any) -> dict[str, float]:
    times = {}

    def add(name: str, call: Any, wait: Any, fetch: Any) -> None:
        times[name], result = measure(call, wait, 0.05)
        checked_error(fetch(result), expected, 1e-10)

    if torch := peer("torch"):
        tensors = torch.from_numpy(y).cuda(), torch.from_numpy(x).cuda()
        torch.compiler.reset()
        compiled = torch.compile(lambda y, x: torch.trapezoid(y, x, dim=axis), dynamic=False)
        for name, call in (
            ("torch", lambda: torch.trapezoid(*tensors, dim=axis)),
            ("torch.compile", lambda: compiled(*tensors)),
        ):
            add(name, call, torch.cuda.synchronize, torch.Tensor.cpu)
    if jax := peer("jax"):
        arrays = jax.device_put(y), jax.device_put(x)
        jitted = jax.jit(lambda y, x: jax.numpy.trapezoid(y, x, axis=axis))
        add("jax.jit", lambda: jitted(*arrays).block_until_ready(), lambda: None, np.asarray)
    if cupy := peer("cupy"):
        ours = cupy.asarray(y), cupy.asarray(x)
        wait = cupy.cuda.Stream.null.synchronize
        add("CuPy", lambda: cupy.trapezoid(*ours, axis=axis), wait, cupy.asnumpy)
    return times


def trapz_row(y: np.ndarray, axis: int, device: str) -> Row:
    x = np.random.default_rng(1).uniform(0.5, 1.5, y.shape[axis]).cumsum()
    weights = np.convolve(np.diff(x), [0.5, 0.5])
    expected = np.moveaxis(y, axis, -1) @ weights
    inputs = (y, x) if device == "cpu" else (gpuint.to_device(y), gpuint.to_device(x))

    def call() -> Any:
        return gpuint.trapz(*inputs, axis=axis)

    seconds, result = measure_ours(call, device)
    row = Row(f"trapz {y.shape}, axis {axis}", seconds, scratch=scratch(call, device))
    row.error = checked_error(result, expected, 1e-12)
    if device == "cpu":
        row.floor = floors.threaded_read(y, x) if y.size > 1000 else None
        if peer("numpy"):
            row.peers["NumPy"], result = measure(lambda: numpy_trapezoid(y, x, axis=axis))
            checked_error(result, expected, 1e-10)
    else:
        moved = y.nbytes + x.nbytes + result.nbytes
        row.floor = floors.gpu_traffic(moved) if y.size > 1000 else None
        row.peers = gpu_peers(y, x, axis, expected)
    return row


def run(device: str) -> Iterator[Row]:
    samples = np.random.default_rng(0).random(2**27)
    for shape, axis in SHAPES:
        yield trapz_row(samples.reshape(shape), axis, device)
    yield trapz_row(samples[:1000], 0, device)
