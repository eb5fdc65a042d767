"""qmc.integrate. Every value must lie within twice its error of the exact one."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import gpuint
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
from tests.reference import curand, integrals, options

REPLICATES = 16
CASES = {case.name: case for case in integrals.MULTI_D}
GAUSSIAN = CASES["gaussian8"]
CENTRES, *_, RATES, _, _ = integrals.genz_parameters(8)

Total = Callable[[Any], Any]  # the integrand's sum over a CuPy array of shape (8, n)


def exponent(*x: Any) -> Any:
    """Return the Gaussian's exponent, given each coordinate's array, of any library."""
    terms = zip(x, RATES.tolist(), CENTRES.tolist(), strict=True)
    return sum(-(c * c) * ((xd - w) * (xd - w)) for xd, c, w in terms)


def fused_total(cupy: Any, scale: float) -> Total:
    fused = cupy.fuse(kernel_name="gaussian")(
        lambda *x: cupy.exp(exponent(*(xd.astype(float) * scale for xd in x)))
    )
    return lambda points: fused(*points).sum()


def compiled_total(cupy: Any, torch: Any) -> Total:
    torch.compiler.reset()
    compiled = torch.compile(lambda x: torch.exp(exponent(*x.unbind())).sum(), dynamic=False)
    return lambda points: compiled(torch.from_dlpack(points))


def curand_seconds(cupy: Any, n: int, kind: int, dtype: Any, total: Total) -> float:
    """Time one replicate of all the points, in pieces, from a generator that is set up."""
    points = cupy.empty((8, 2**24), dtype)

    def call() -> float:
        generator.seek(0)
        return float(sum(total(generator.fill(points)) for _ in range(n // 2**24))) / n

    with curand.Generator(kind, dim=8) as generator:
        seconds, value = measure(call)
    checked_error(value, GAUSSIAN.exact, 1e-7)
    return seconds


def add_gpu_peers(row: Row, n: int) -> None:
    if not (cupy := peer("cupy")):
        return
    seconds = partial(curand_seconds, cupy, n, curand.SCRAMBLED_SOBOL32)
    add_peer(row, "cuRAND + cupy.fuse", lambda: seconds(float, fused_total(cupy, 1)))
    add_peer(
        row,
        "cuRAND's integers + cupy.fuse",
        lambda: seconds(np.uint32, fused_total(cupy, 2.0**-32)),
    )
    if torch := peer("torch"):
        add_peer(row, "cuRAND + torch.compile", lambda: seconds(float, compiled_total(cupy, torch)))


def scipy_seconds(n: int) -> float:
    from scipy import integrate, stats

    def call() -> Any:
        return integrate.qmc_quad(
            lambda x: np.exp(-(RATES**2 @ (x.T - CENTRES).T ** 2)),
            np.zeros(8),
            np.ones(8),
            n_estimates=REPLICATES,
            n_points=n // REPLICATES,
            qrng=stats.qmc.Sobol(8, seed=1),
        )

    seconds, result = measure_numpy(call)
    checked_error(result.integral, GAUSSIAN.exact, 6 * result.standard_error, 1)
    return seconds


def row_of(work: str, device: str, exact: Any, *arguments: Any, **keywords: Any) -> Row:
    call = partial(gpuint.qmc.integrate, *arguments, **keywords, rng=1, device=device)
    seconds, result = measure_ours(call, device)
    value, error = map(np.asarray, result)
    if keywords.get("log"):
        value, error, exact = np.exp(value - exact), np.exp(error - exact), 1.0
    checked_error((value - exact) / error, 0, 2, 1)
    work = f"`qmc.integrate`, {work}"
    return Row(work, seconds, error=checked_error(value, exact, 1), scratch=scratch(call, device))


def evidence_row(device: str, power: int) -> Row:
    data = np.random.default_rng(0).normal(0.3, 1, 1000)
    exact = (data.sum() ** 2 / 1001 - data @ data + np.log(2 * np.pi / 1001)) / 2
    return row_of(
        f"evidence of 1000 data, 2^{power} points",
        device,
        exact,
        lambda mean: -0.5 * (np.sum((data - mean) ** 2) + mean**2),
        -np.inf,
        np.inf,
        n=2**power // REPLICATES,
        log=True,
    )


def case_row(device: str, work: str, case: Any, **keywords: Any) -> Row:
    return row_of(work, device, case.exact, case.f, 0, np.ones(case.dim), **keywords)


def run(device: str) -> Iterator[Row]:
    power = 22 if device == "cpu" else 28
    work, n = f"8-D Gaussian, 2^{power} points", 2**power
    row = case_row(device, work, GAUSSIAN, n=n // REPLICATES)
    if device != "cpu":
        add_gpu_peers(row, n)
    else:
        add_peer(row, "qmc_quad", partial(scipy_seconds, n))
    yield row


def more(device: str) -> Iterator[Row]:
    power = 22 if device == "cpu" else 28
    n = 2**power
    yield case_row(device, "8-D Gaussian, Philox", GAUSSIAN, n=n // REPLICATES, sequence="philox")
    yield case_row(device, "8-D Gaussian, 2^12 points", GAUSSIAN, n=256)
    yield case_row(device, "8-D Gaussian, rtol=1e-7", GAUSSIAN, rtol=1e-7)
    yield case_row(device, f"25-D Keister, 2^{power - 4} points", CASES["keister25"], n=n // 256)
    yield row_of(
        f"Asian option on 360 dates, 2^{power - 6} points",
        device,
        options.geometric_asian_price(360),
        options.geometric_asian,
        0,
        np.ones(360),
        n=n // 1024,
    )
    yield evidence_row(device, power - 4)
    k = np.linspace(1, 3, n >> 11)
    yield row_of(
        f"2^{power - 11} integrals in 4-D, rtol=1e-4",
        device,
        (-np.expm1(-k) / k) ** 4,
        lambda x, k: np.exp(-k * x.sum()),
        0,
        np.ones(4),
        (k,),
    )
