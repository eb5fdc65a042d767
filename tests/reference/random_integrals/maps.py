"""Changes of variable from x to u."""

import dataclasses
from collections.abc import Callable

import numpy as np
from numpy import exp, log, sqrt

from tests.reference.random_integrals.draws import either, log_uniform


@dataclasses.dataclass(frozen=True)
class Map:
    integrand: Callable  # (g(u), x, *parameters) -> g(u) |du/dx|, as a user would write it
    u: Callable  # (x, *parameters)
    x: Callable  # (u, *parameters)
    spacing: Callable  # (u, *parameters) -> |x du/dx|, which turns x's rounding into u's
    sample: Callable  # (rng, scales, the least u of a feature) -> parameters
    count: int = 1  # of parameters
    factor: Callable = lambda *parameters: 1  # the integral in x over that in u
    bottom: float = 0.0  # of u
    top: float = 1e60  # features lie below it, and finite limits below twice it
    keeps_power_laws: bool = True
    is_straight: bool = False  # so that a wave in u is one in x


def _sample_shift(rng, s, place):
    signs = rng.choice([-1, 1], (2, len(s)))
    return signs[0] * s * place * log_uniform(rng, 1e-3, 1e3, len(s)), signs[1] * s


def _sample_power(rng, s, place):
    p = log_uniform(rng, 1 / 3, 3, len(s))
    return s ** np.minimum(1 / p, 1), p


MAPS = {
    "scale": Map(
        lambda g, x, s: g,
        lambda x, s: x / s,
        lambda u, s: s * u,
        lambda u, s: abs(u),
        lambda rng, s, place: (either(rng, 0.1, 1, s),),
        factor=lambda s: s,
        bottom=-np.inf,
        is_straight=True,
    ),
    "shift": Map(
        lambda g, x, c, s: g / abs(s),
        lambda x, c, s: (x - c) / s,
        lambda u, c, s: c + s * u,
        lambda u, c, s: abs(u + c / s),
        _sample_shift,
        count=2,
        bottom=-np.inf,
        is_straight=True,
    ),
    "log": Map(
        lambda g, x, s: g / x,
        lambda x, s: log(x / s),
        lambda u, s: s * exp(u),
        lambda u, s: 2,
        lambda rng, s, place: (s,),
        bottom=-np.inf,
        top=200,
        keeps_power_laws=False,
    ),
    "root": Map(
        lambda g, x, s: g / (2 * sqrt(x * s)),
        lambda x, s: sqrt(x / s),
        lambda u, s: s * u**2,
        lambda u, s: u / 2,
        lambda rng, s, place: (s,),
        top=1e40,
    ),
    "power": Map(
        lambda g, x, s, p: g * p * (x / s) ** (p - 1) / s,
        lambda x, s, p: (x / s) ** p,
        lambda u, s, p: s * u ** (1 / p),
        lambda u, s, p: 2 * p * u,
        _sample_power,
        count=2,
    ),
    "reciprocal": Map(
        lambda g, x, s: g * s / x**2,
        lambda x, s: s / x,
        lambda u, s: s / u,
        lambda u, s: u,
        lambda rng, s, place: (s,),
        top=1e40,
    ),
}
