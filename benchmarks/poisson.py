"""Poisson's equation to 1e-8, on one thread or a GPU. The floor is one copy of the grid.

The source is white noise, which takes more cycles than a smooth one. Every cell is checked against
SciPy's sine transform, which is also the peer.
"""

import contextlib
import functools
from collections.abc import Iterator

import numpy as np
from scipy import fft

from benchmarks import floors
from benchmarks.harness import (
    Row,
    add_peer,
    checked_error,
    measure,
    measure_ours,
    one_thread,
    placed,
    scratch,
)
from gpuint import stencil


def by_sine_transform(rhs: np.ndarray) -> np.ndarray:
    """Solve for the cells inside a square or a cube whose edges are 0."""
    steps = len(rhs) - 1
    eigenvalues = (2 * np.sin(np.pi / 2 * np.arange(1, steps) / steps)) ** 2
    spectrum = fft.dstn(rhs[(slice(1, -1),) * rhs.ndim], 1)
    spectrum /= sum(np.ix_(*[eigenvalues] * rhs.ndim))
    return fft.idstn(spectrum, 1, overwrite_x=True)


def row(device: str, shape: tuple[int, ...]) -> Row:
    rhs, on_cpu = np.random.default_rng(0).normal(size=shape), device == "cpu"
    call = functools.partial(stencil.poisson, placed(rhs, device), device=device)
    with one_thread() if on_cpu else contextlib.nullcontext():
        copy = floors.threaded_copy(rhs) if on_cpu else floors.gpu_copy(2 * rhs.nbytes)
        spare = scratch(call, device)
        seconds, result = measure_ours(call, device)
    theirs, expected = measure(lambda: by_sine_transform(rhs))
    inner, largest = np.asarray(result.u)[(slice(1, -1),) * rhs.ndim], abs(expected).max()
    planes = zip(inner, expected, strict=True)
    error = max(checked_error(got, plane, 1e-8, largest) for got, plane in planes)
    work = f"`poisson`, {result.nit} cycles{', one thread' * on_cpu}, {' × '.join(map(str, shape))}"
    timed = Row(work, seconds, copy, error=error, scratch=spare)
    add_peer(timed, "SciPy's DST" + " on the CPU" * (not on_cpu), lambda: theirs)
    return timed


def run(device: str) -> Iterator[Row]:
    yield row(device, (4097, 4097))
    yield row(device, (513, 513, 513))


def more(device: str) -> Iterator[Row]:
    yield row(device, (1000, 1000))
    yield row(device, (257, 257, 257))
