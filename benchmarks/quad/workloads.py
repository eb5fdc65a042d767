"""Batches of integrals from applications, each with SciPy's answer for one element.

`call(guard=..., device=...)` is the public call. `expected(k)` is element k of its value.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import exp, inf, log, pi, sqrt
from scipy import integrate, interpolate

import gpuint


@dataclasses.dataclass(frozen=True)
class Workload:
    name: str
    call: Callable[..., gpuint.Result]
    expected: Callable[[int], float]
    rtol: float


def _scipy_quad(f: Callable[..., Any], a: float, b: float, *args: Any) -> float:
    return integrate.quad(f, a, b, args, epsabs=0, epsrel=1e-11, limit=500)[0]


def inverse_hubble(z: Any, matter: Any, w: Any) -> Any:
    """Return 1 / E(z) in a flat universe whose dark energy has the equation of state w."""
    return 1 / sqrt(matter * (1 + z) ** 3 + (1 - matter) * (1 + z) ** (3 * (1 + w)))


def distances(count: int = 2**17) -> Workload:
    rng = np.random.default_rng(0)
    z, matter, w = rng.uniform([0.01, 0.2, -1.3], [3, 0.4, -0.7], (count, 3)).T.copy()
    return Workload(
        f"{count:,} cosmological distances",
        functools.partial(gpuint.quad, inverse_hubble, 0, z, (matter, w), rtol=1e-10),
        lambda k: _scipy_quad(inverse_hubble, 0, z[k], matter[k], w[k]),
        1e-10,
    )


def heston(u: Any, strike: Any, maturity: Any) -> Any:
    """Return Lewis's integrand. At no interest, a call costs the spot price less its integral."""
    spot, variance, mean, reversion, sigma, rho = 100.0, 0.04, 0.05, 1.5, 0.5, -0.7
    z = u - 0.5j
    beta = reversion - 1j * rho * sigma * z
    d = sqrt(beta**2 + sigma**2 * (z**2 + 1j * z))
    g, decay = (beta - d) / (beta + d), exp(-d * maturity)
    drift = reversion * mean * ((beta - d) * maturity - 2 * log((1 - g * decay) / (1 - g)))
    characteristic = exp((drift + variance * (beta - d) * (1 - decay) / (1 - g * decay)) / sigma**2)
    wave = exp(1j * u * log(spot / strike))
    return sqrt(spot * strike) / pi * np.real(wave * characteristic) / (u**2 + 0.25)


def option_prices(strikes: int = 40, maturities: int = 16) -> Workload:
    grid = np.meshgrid(np.linspace(70, 140, strikes), np.linspace(0.25, 3, maturities))
    strike, maturity = (axis.ravel() for axis in grid)
    return Workload(
        f"{len(strike):,} of Heston's option prices",
        functools.partial(gpuint.quad, heston, 0, inf, (strike, maturity), rtol=1e-8),
        lambda k: _scipy_quad(heston, 0, inf, strike[k], maturity[k]),
        1e-8,
    )


def group_likelihood(effect: Any, x: Any, y: Any) -> Any:
    """Return a normal density times the likelihood of a group's outcomes y in a logit model."""
    sigma, logit = 1.2, -0.3 + 0.8 * x + effect
    density = exp(-((effect / sigma) ** 2) / 2) / (sigma * sqrt(2 * pi))
    return density * exp(np.sum(y * logit - np.logaddexp(0, logit)))


def random_effects(groups: int = 500, size: int = 20) -> Workload:
    rng = np.random.default_rng(0)
    x, effects = rng.normal(size=(groups, size)), rng.normal(0, 1.2, (groups, 1))
    y = 1.0 * (rng.logistic(size=x.shape) < -0.3 + 0.8 * x + effects)
    data = gpuint.whole(x), gpuint.whole(y)
    return Workload(
        f"a random-effects likelihood, {groups:,} groups of {size}",
        functools.partial(gpuint.quad, group_likelihood, -inf, inf, data, rtol=1e-8),
        lambda k: _scipy_quad(group_likelihood, -inf, inf, x[k], y[k]),
        1e-8,
    )


def limber(count: int = 40) -> Workload:
    """Return an angular power spectrum. `guard` acts on the outer integral alone."""
    wavenumber, ells = np.logspace(-4, 2, 500), np.logspace(1, 3.3, count)
    spectrum = wavenumber / (1 + (wavenumber / 0.02) ** 2) ** 1.8
    log_power = interpolate.CubicSpline(log(wavenumber), log(spectrum))

    def slowness(z: Any) -> Any:
        return 1 / sqrt(0.3 * (1 + z) ** 3 + 0.7)

    def f(z: Any, ell: Any, quad: Any = lambda *posed: gpuint.quad(*posed).value) -> Any:
        distance = 3000 * quad(slowness, 0, z)
        weight = z**4 * exp(-2 * (2 * z) ** 1.5) / distance**2 / slowness(z)
        return weight * exp(log_power(log(ell / distance)))

    def expected(k: int) -> float:
        args = ells[k], _scipy_quad
        return integrate.quad(f, 0.01, 3, args, epsabs=0, epsrel=1e-9, limit=500)[0]

    call = functools.partial(gpuint.quad, f, 0.01, 3, (ells,), rtol=1e-8)
    return Workload(f"Limber's integral, {count:,} multipoles", call, expected, 1e-8)


WORKLOADS = [distances, option_prices, random_effects, limber]
