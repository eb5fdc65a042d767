"""Integrals with their derivatives. The floor is `quad` of the values alone."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import gpuint
from benchmarks.harness import Row, add_peer, checked_error, measure, measure_ours, peer, placed
from benchmarks.quad.workloads import inverse_hubble

CHECKED = 100


def distance(z: Any, matter: Any, w: Any) -> Any:
    return gpuint.quad(inverse_hubble, 0, z, (matter, w)).value


def by_complex_steps(z: Any, matter: Any, w: Any) -> np.ndarray:
    """Return distances and their two derivatives, by Gauss-Legendre's 60 nodes."""
    nodes, weights = np.polynomial.legendre.leggauss(60)
    places = z * (nodes[:, None] + 1) / 2
    steps = (matter + 1e-30j, w), (matter, w + 1e-30j)
    first, second = (weights @ inverse_hubble(places, *step) * z / 2 for step in steps)
    return np.array([first.real, 1e30 * first.imag, 1e30 * second.imag])


def by_quadax(given: np.ndarray, device: str) -> tuple[float, Any]:
    jax, quadax = peer("jax"), peer("quadax")

    def integrand(z: Any, matter: Any, w: Any) -> Any:
        return (matter * (1 + z) ** 3 + (1 - matter) * (1 + z) ** (3 * (1 + w))) ** -0.5

    def one(z: Any, *args: Any) -> Any:
        return quadax.quadgk(
            integrand, jax.numpy.stack([0 * z, z]), args, epsabs=0.0, epsrel=1e-10
        )[0]

    arrays = [jax.device_put(each, jax.devices(device)[0]) for each in given]
    compiled = jax.jit(jax.vmap(jax.value_and_grad(one, (1, 2))))
    return measure(lambda: jax.block_until_ready(compiled(*arrays)))


def row(device: str, wrap: Callable[..., Any], note: str) -> Row:
    power = 13 if device == "cpu" else 20
    given = (
        np.random.default_rng(0).uniform([0.01, 0.2, -1.3], [3, 0.4, -0.7], (2**power, 3)).T.copy()
    )
    z, *args = (placed(each, device) for each in given)
    expected = by_complex_steps(*given[:, :CHECKED])

    def error(pair: Any) -> float:
        got = [np.asarray(each)[:CHECKED] for each in (pair[0], *pair[1])]
        return checked_error(np.divide(got, expected), 1, 1e-10)

    def theirs() -> float:
        seconds, pair = by_quadax(given, device)
        error(pair)
        return seconds

    integrand, both = wrap(inverse_hubble), gpuint.value_and_grad(wrap(distance), (1, 2))
    alone, _ = measure_ours(
        lambda: gpuint.quad(integrand, 0, z, tuple(args), device=device), device
    )
    seconds, pair = measure_ours(lambda: both(z, *args, device=device), device)
    timed = Row(f"2^{power} distances with 2 derivatives{note}", seconds, alone, error=error(pair))
    if not note:
        add_peer(timed, "quadax", theirs)
    return timed


def run(device: str) -> Iterator[Row]:
    yield row(device, lambda f: f, "")
    yield row(device, gpuint.jit, ", under `jit`")
