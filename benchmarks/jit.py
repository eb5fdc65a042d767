"""Repeat calls with new numbers, as an optimiser or a sampler makes them."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import integrate

import gpuint
from benchmarks.harness import Row, add_peer, checked_error, measure, measure_ours, peer, placed
from benchmarks.quad import problems
from benchmarks.quad.workloads import inverse_hubble

SUPERNOVAE = 1500


def ten_operations(x: Any, k: Any) -> Any:
    return np.exp(-k * x) * np.cos(x) ** 2 + np.sqrt(1 + x) / np.hypot(k, x)


def small_row(work: str, f: Callable[..., Any], ours: Callable[..., Any]) -> Row:
    """Time an integral of one panel. A call is so short that each time is a hundred's mean."""
    numbers = np.linspace(2, 2.1, 100).tolist()
    seconds, values = measure(lambda: [gpuint.quad(ours, 0, 1, (k,)).value for k in numbers])
    theirs, expected = measure(lambda: [integrate.quad(f, 0, 1, (k,))[0] for k in numbers])
    row = Row(work, seconds / len(numbers), error=checked_error(values, np.array(expected), 1e-12))
    add_peer(row, "SciPy", lambda: theirs / len(numbers))
    return row


def by_jax(z: Any, device: str) -> float:
    """Time Gauss-Legendre's 16 nodes, which give no error."""
    jax, (nodes, weights) = peer("jax"), np.polynomial.legendre.leggauss(16)

    @jax.jit
    def distances(z: Any, matter: Any, w: Any) -> Any:
        a = 1 + z[:, None] * (nodes + 1) / 2
        return z / 2 * ((matter * a**3 + (1 - matter) * a ** (3 * (1 + w))) ** -0.5 @ weights)

    there = jax.device_put(z, jax.devices("cpu" if device == "cpu" else "gpu")[0])
    seconds, values = measure(lambda: distances(there, 0.3, -0.9).block_until_ready())
    checked_error(values[-1], integrate.quad(inverse_hubble, 0, z[-1], (0.3, -0.9))[0], 1e-10)
    return seconds


def distances_row(work: str, f: Callable[..., Any], device: str) -> Row:
    z, numbers = np.linspace(0.01, 2.3, SUPERNOVAE), itertools.count(0.3, 1e-6)
    there = placed(z, device)

    def call() -> tuple[float, Any]:
        matter = next(numbers)
        return matter, gpuint.quad(f, 0, there, (matter, -0.9)).value

    seconds, (matter, values) = measure_ours(call, device)
    expected = [integrate.quad(inverse_hubble, 0, end, (matter, -0.9))[0] for end in z[::100]]
    row = Row(
        work, seconds, error=checked_error(np.asarray(values)[::100], np.array(expected), 1e-10)
    )
    if peer("jax"):
        add_peer(row, "jax.jit of 16 fixed nodes", lambda: by_jax(z, device))
    return row


def run(device: str) -> Iterator[Row]:
    if device == "cpu":
        yield small_row("a small `quad`, with `jit`", problems.bessel, gpuint.jit(problems.bessel))
        yield small_row(
            "the same of ten operations, with `jit`", ten_operations, gpuint.jit(ten_operations)
        )
    work = f"{SUPERNOVAE} cosmological distances"
    yield distances_row(work, inverse_hubble, device)
    yield distances_row(f"{work}, with `jit`", gpuint.jit(inverse_hubble), device)
