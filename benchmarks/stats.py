"""Densities of scipy.stats, each beside SciPy and its own formula, which is the floor.

The formulas are the shortest ones: they check neither the support nor the parameters.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy import exp, inf, log, pi, sqrt
from scipy import special, stats

import gpuint
from benchmarks.harness import Row, add_peer, checked_error, measure_numpy, measure_ours, placed

POINTS, INTEGRALS, SCALE = 4_000_000, 4000, 1.7
ROOT = sqrt(2 * pi)
USUAL = ["norm", "gamma", "beta", "t"]

# Shapes, and the density in z = x / s, given the scale s.
# fmt: off
FORMULAS: dict[str, tuple[tuple[float, ...], Callable[..., Any]]] = {
    "norm": ((), lambda z, s: exp(-0.5 * z**2) / (ROOT * s)),
    "lognorm": ((0.4,), lambda z, s, w: exp(-0.5 * (log(z) / w) ** 2) / (z * (w * ROOT * s))),
    "expon": ((), lambda z, s: exp(-z) / s),
    "uniform": ((), lambda z, s: np.where((z >= 0) & (z <= 1), 1 / s, 0)),
    "gamma": ((2.5,), lambda z, s, a: z ** (a - 1) * exp(-z) / (s * special.gamma(a))),
    "invgamma": ((2.5,), lambda z, s, a: z ** (-a - 1) * exp(-1 / z) / (s * special.gamma(a))),
    "chi2": ((5,), lambda z, s, k: z ** (k / 2 - 1) * exp(-z / 2)
             / (s * 2 ** (k / 2) * special.gamma(k / 2))),
    "beta": ((2.5, 3.5), lambda z, s, a, b: z ** (a - 1) * (1 - z) ** (b - 1)
             / (s * special.beta(a, b))),
    "t": ((4.5,), lambda z, s, n: (1 + z * z / n) ** (-(n + 1) / 2)
          / (s * sqrt(n) * special.beta(n / 2, 0.5))),
    "cauchy": ((), lambda z, s: 1 / (pi * s) / (1 + z * z)),
    "laplace": ((), lambda z, s: exp(-abs(z)) / (2 * s)),
    "logistic": ((), lambda z, s: 0.25 / s / np.cosh(z / 2) ** 2),
    "weibull_min": ((1.7,), lambda z, s, c: c / s * z ** (c - 1) * exp(-(z**c))),
    "gumbel_r": ((), lambda z, s: exp(-z - exp(-z)) / s),
    "rayleigh": ((), lambda z, s: z * exp(-0.5 * z**2) / s),
    "pareto": ((2.5,), lambda z, s, b: b / s * z ** (-b - 1)),
    "truncnorm": ((-1, 2), lambda z, s, a, b: exp(-0.5 * z**2)
                  / (s * (ROOT * (special.ndtr(b) - special.ndtr(a))))),
}
# fmt: on


def pair(name: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Return a density of x and the scale, as SciPy's and by hand."""
    (shapes, formula), distribution = FORMULAS[name], getattr(stats, name)
    return (
        lambda x, s: distribution.pdf(x, *shapes, scale=s),
        lambda x, s: formula(x / s, s, *shapes),
    )


def values_row(name: str, device: str) -> Row:
    ours, by_hand = pair(name)
    x = getattr(stats, name).rvs(*FORMULAS[name][0], scale=SCALE, size=POINTS, random_state=0)
    there, out = placed(x, device), placed(np.empty_like(x), device)
    floor, _ = measure_ours(lambda: gpuint.vectorize(by_hand)(there, SCALE, out=out), device)
    seconds, values = measure_ours(lambda: gpuint.vectorize(ours)(there, SCALE, out=out), device)
    theirs, expected = measure_numpy(lambda: ours(x, SCALE))
    row = Row(f"`{name}.pdf` at 4 million points", seconds, floor)
    row.error = checked_error(values, expected, 1e-13)
    add_peer(row, "SciPy", lambda: theirs)
    return row


def integrals_row(name: str, device: str) -> Row:
    scales = np.linspace(0.5, 2, INTEGRALS)
    ends = getattr(stats, name).support(*FORMULAS[name][0], scale=scales)
    a, b, s = (placed(each, device) for each in (*ends, scales))
    (seconds, result), (floor, _) = (
        measure_ours(lambda f=f: gpuint.quad(f, a, b, (s,)), device) for f in pair(name)
    )
    error = checked_error(result.value, np.ones(INTEGRALS), 1e-10)
    return Row(f"4,000 integrals of `{name}.pdf`", seconds, floor, error=error)


def likelihood_row(device: str) -> Row:
    counts = np.random.default_rng(0).poisson(4, 50)
    factorials, widths = special.gammaln(counts + 1), placed(np.linspace(0.2, 2, 1000), device)

    def ours(u: Any, s: Any) -> Any:
        return exp(np.sum(stats.poisson.logpmf(counts, exp(u))) + stats.norm.logpdf(u, 1, s))

    def by_hand(u: Any, s: Any) -> Any:
        prior = -0.5 * ((u - 1) / s) ** 2 - log(ROOT * s)
        return exp(np.sum(counts * log(exp(u)) - exp(u) - factorials) + prior)

    (seconds, result), (floor, expected) = (
        measure_ours(lambda f=f: gpuint.quad(f, -inf, inf, (widths,)), device)
        for f in (ours, by_hand)
    )
    error = checked_error(result.value, np.asarray(expected.value), 1e-10)
    return Row("1,000 likelihoods of 50 counts with a random effect", seconds, floor, error=error)


def rows(names: list[str], device: str) -> Iterator[Row]:
    return (row(name, device) for name in names for row in (values_row, integrals_row))


def run(device: str) -> Iterator[Row]:
    yield from rows(USUAL, device)
    yield likelihood_row(device)


def more(device: str) -> Iterator[Row]:
    return rows([name for name in FORMULAS if name not in USUAL], device)
