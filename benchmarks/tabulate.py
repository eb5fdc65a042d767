"""Making a table of a function that cannot be traced, and integrating it in a batch."""

from collections.abc import Iterator

import numpy as np
from scipy import integrate, special

import gpuint
from benchmarks.harness import (
    Row,
    checked_error,
    measure,
    measure_numpy,
    measure_ours,
    peer,
    placed,
)

FEW = 64  # integrals, that SciPy is timed on


def hypergeometric(x: np.ndarray) -> np.ndarray:
    return special.hyp2f1(0.3, 1.2, 2.5, -x)


def by_scipy(scales: np.ndarray) -> np.ndarray:
    def one(k: float) -> float:
        return integrate.quad(lambda x: x * hypergeometric(k * x), 0, 1, epsabs=0, epsrel=1e-10)[0]

    return np.array([one(k) for k in scales])


def run(device: str) -> Iterator[Row]:
    seconds, table = measure(lambda: gpuint.tabulate(hypergeometric, 0, 30))
    if device == "cpu":
        x = np.linspace(0, 30, 10**4)
        error = checked_error(table(x), hypergeometric(x), 1e-12)
        yield Row("`tabulate` of `hyp2f1` on [0, 30]", seconds, error=error)

    power = 16 if device == "cpu" else 20
    scales = np.linspace(1, 30, 2**power)
    there, step = placed(scales, device), len(scales) // FEW
    seconds, result = measure_ours(
        lambda: gpuint.quad(lambda x, k: x * table(k * x), 0, 1, (there,), device=device), device
    )
    theirs, expected = measure_numpy(lambda: by_scipy(scales[::step]))
    error = checked_error(np.asarray(result.value)[::step], expected, 1e-10)
    peers = {"SciPy": theirs * step} if peer("scipy") else {}
    yield Row(f"2^{power} integrals of that table", seconds, peers=peers, error=error)
