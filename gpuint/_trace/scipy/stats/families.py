"""The distributions that can be traced, by their names in scipy.stats."""

import math
from collections.abc import Callable

import numpy as np

from gpuint._trace.scalars import HALF, INF, ONE, ZERO
from gpuint._trace.scipy.stats import truncated_normal
from gpuint._trace.scipy.stats.densities import are_small, beta, gamma, student
from gpuint._trace.scipy.stats.distribution import (
    Distribution,
    Formula,
    Tails,
    by_hazard,
    by_log_odds,
    by_tails,
    mirrored,
    symmetric,
)
from gpuint._trace.scipy.stats.operands import Operand, at_infinity, special, where
from gpuint._trace.scipy.stats.terms import Terms, power
from gpuint._trace.scipy.stats.truncated_normal import log_mass

_LOG_2, _LOG_PI, _LOG_ROOT_2PI = math.log(2), math.log(math.pi), math.log(2 * math.pi) / 2
_ROOT_HALF = math.sqrt(0.5)


def _between(low: float, high: float) -> Callable[..., tuple[float, float]]:
    return lambda *shapes: (low, high)


_LINE, _POSITIVE, _UNIT = _between(-INF, INF), _between(ZERO, INF), _between(ZERO, ONE)


def _inverse(z: Operand) -> Operand:
    return np.reciprocal(z + ZERO)  # adding 0 takes the sign from -0


def _gamma_tails(change: Formula) -> Tails:
    """Return the tails of z, if `change` makes of it and the shapes a gamma variate's a and z."""
    return by_tails(
        lambda *given: special.gammainc(*change(*given)),
        lambda *given: special.gammaincc(*change(*given)),
    )


def _beta_tails(change: Formula) -> Tails:
    """Return the same for a beta variate's a, b and z."""
    return by_tails(
        lambda *given: special.betainc(*change(*given)),
        lambda *given: special.betaincc(*change(*given)),
    )


def _swapped(tails: Tails) -> Tails:
    return by_tails(tails["sf"], tails["cdf"])


_NORMAL = symmetric(special.ndtr, logcdf=special.log_ndtr, ppf=special.ndtri)
_GUMBEL_L = by_hazard(np.exp, np.log)


def _of_lognormal(name: str) -> Formula:
    if name in ("ppf", "isf"):
        return lambda q, s: np.exp(s * _NORMAL[name](q))
    return lambda z, s: _NORMAL[name](np.log(z) / s)


def _lognormal(z: Operand, s: Operand) -> Terms:
    w = np.log(z) / s
    return Terms(-np.log(s) - _LOG_ROOT_2PI, w * (-0.5 * w - s))


def _logistic(z: Operand) -> Terms:
    log_sf = -np.logaddexp(ZERO, z)
    return Terms(ZERO, z + log_sf + log_sf, far=z)


def _laplace_cdf(z: Operand) -> Operand:
    return HALF * (np.exp(np.minimum(z, ZERO)) - np.expm1(-np.maximum(z, ZERO)))


# fmt: off
_CONTINUOUS = {
    "norm": Distribution(_LINE, lambda z: Terms(-_LOG_ROOT_2PI, -0.5 * (z * z)), _NORMAL),
    "lognorm": Distribution(
        _POSITIVE, _lognormal, {name: _of_lognormal(name) for name in _NORMAL}),
    "halfnorm": Distribution(
        _POSITIVE, lambda z: Terms(_LOG_2 - _LOG_ROOT_2PI, -0.5 * (z * z)),
        by_tails(lambda z: special.erf(_ROOT_HALF * z), lambda z: special.erfc(_ROOT_HALF * z))),
    "truncnorm": Distribution(
        lambda a, b: (a, b),
        lambda z, a, b: Terms(-_LOG_ROOT_2PI - log_mass(a, b), -0.5 * (z * z)),
        by_log_odds(lambda z, a, b: log_mass(a, z) - log_mass(z, b), ppf=truncated_normal.ppf,
                    isf=lambda q, a, b: -truncated_normal.ppf(q, -b, -a)),
        conditions=lambda a, b: [a < b]),
    "uniform": Distribution(
        _UNIT, lambda z: Terms(ZERO, ZERO * z),  # a NaN must get through
        by_tails(lambda z: z, lambda z: ONE - z, ppf=lambda q: q, isf=lambda q: ONE - q),
        lambda factor, z: factor + ZERO * z),
    "expon": Distribution(
        _POSITIVE, lambda z: Terms(ZERO, -z), by_hazard(lambda z: z, lambda h: h)),
    "gamma": Distribution(_POSITIVE, gamma, _gamma_tails(lambda z, a: (a, z))),
    "chi2": Distribution(
        _POSITIVE, lambda z, df: gamma(HALF * z, HALF * df).times(-_LOG_2),
        _gamma_tails(lambda z, df: (HALF * df, HALF * z))),
    "invgamma": Distribution(
        _POSITIVE, lambda z, a: gamma(_inverse(z), a + 2).times(np.log(a * (a + ONE))),
        _swapped(_gamma_tails(lambda z, a: (a, _inverse(z))))),
    "maxwell": Distribution(
        _POSITIVE,
        lambda z: Terms(_LOG_2 - _LOG_ROOT_2PI, -0.5 * (z * z), (power(z, 2.0),), z),
        _gamma_tails(lambda z: (1.5, HALF * (z * z))),
        lambda factor, z: at_infinity(z, ZERO, z * (z * np.exp(-0.5 * (z * z))))
        * (math.sqrt(2 / math.pi) * factor)),
    "beta": Distribution(_UNIT, beta, _beta_tails(lambda z, a, b: (a, b, z))),
    "t": Distribution(_LINE, student, symmetric(lambda z, df: special.stdtr(df, z))),
    "cauchy": Distribution(
        _LINE, lambda z: Terms(-_LOG_PI, -2 * np.log(np.hypot(ONE, z))),
        symmetric(lambda z: np.arctan2(ONE, -z) / math.pi,
                  ppf=lambda q: np.sin(math.pi * (q - HALF))
                  / np.sin(math.pi * np.minimum(q, ONE - q))),
        lambda factor, z: factor / math.pi / (ONE + z * z)),
    "laplace": Distribution(
        _LINE, lambda z: Terms(-_LOG_2, -abs(z)),
        symmetric(_laplace_cdf,
                  logcdf=lambda z: np.minimum(z, ZERO)
                  + np.log1p(-0.5 * np.exp(-np.maximum(z, ZERO))),
                  ppf=lambda q: np.log(2 * np.minimum(q, HALF))
                  - np.log(2 * np.minimum(ONE - q, HALF)))),
    "logistic": Distribution(
        _LINE, _logistic,
        by_log_odds(lambda z: z, ppf=special.logit, isf=lambda q: -special.logit(q)),
        lambda factor, z: factor * (HALF / np.cosh(HALF * z)) ** 2),
    "weibull_min": Distribution(
        _POSITIVE,
        lambda z, c: Terms(np.log(c), -(z**c), (power(z, c - ONE),), z),
        by_hazard(lambda z, c: z**c, lambda h, c: h ** np.reciprocal(c))),
    "gumbel_r": Distribution(
        _LINE, lambda z: Terms(ZERO, -z - np.exp(-z), far=-z), mirrored(_GUMBEL_L)),
    "gumbel_l": Distribution(
        _LINE, lambda z: Terms(ZERO, z - np.exp(z), far=z), _GUMBEL_L),
    "rayleigh": Distribution(
        _POSITIVE, lambda z: Terms(ZERO, np.log(z) - HALF * (z * z), far=z),
        by_hazard(lambda z: HALF * (z * z), lambda h: np.sqrt(2 * h)),
        lambda factor, z: at_infinity(z, ZERO, z * np.exp(-0.5 * (z * z))) * factor),
    "pareto": Distribution(
        _between(ONE, INF), lambda z, b: Terms(np.log(b), -(b + ONE) * np.log(z)),
        by_hazard(lambda z, b: b * np.log(z), lambda h, b: np.exp(h / b)),
        lambda factor, z, b: factor * b * z ** -(b + ONE)),
}
# fmt: on


def _poisson(k: Operand, mu: Operand) -> Terms:
    terms = gamma(mu, k + ONE)
    return terms if are_small(k + ONE) else terms._replace(cases=((k == ZERO, -mu),))


def _binomial(k: Operand, n: Operand, p: Operand) -> Terms:
    a, b = k + ONE, n - k + ONE
    terms = beta(p, a, b).times(-np.log1p(n))
    if are_small(a, b):
        return terms._replace(constant=where((k == 0) | (k == n), ZERO, terms.constant))
    ends = (k == ZERO, n * np.log1p(-p)), (k == n, where(n == ZERO, ZERO, n * np.log(p)))
    return terms._replace(cases=ends)


def _negative_binomial(k: Operand, n: Operand, p: Operand) -> Terms:
    a, b = n + ONE, k + ONE
    terms = beta(p, a, b).times(np.log(n / (n + k)) - np.log(n + b))
    if are_small(a, b):
        return terms._replace(constant=where(k == 0, ZERO, terms.constant))
    return terms._replace(cases=((k == ZERO, n * np.log(p)),))


# fmt: off
_DISCRETE = {
    "poisson": Distribution(
        _POSITIVE, _poisson, _swapped(_gamma_tails(lambda k, mu: (k + ONE, mu))),
        conditions=lambda mu: [mu >= ZERO]),
    "binom": Distribution(
        lambda n, p: (ZERO, n), _binomial,
        _swapped(_beta_tails(lambda k, n, p: (k + ONE, n - k, p))),
        conditions=lambda n, p: [n >= ZERO, np.floor(n) == n, p >= ZERO, p <= ONE]),
    "nbinom": Distribution(
        _POSITIVE, _negative_binomial, _beta_tails(lambda k, n, p: (n, k + ONE, p)),
        conditions=lambda n, p: [n > ZERO, p > ZERO, p <= ONE]),
    "bernoulli": Distribution(
        _UNIT, lambda k, p: Terms(ZERO, where(k == 0, np.log1p(-p), np.log(p))),
        by_tails(lambda k, p: ONE - p, lambda k, p: p),
        lambda factor, k, p: factor * where(k == 0, ONE - p, p),
        conditions=lambda p: [p >= ZERO, p <= ONE]),
}
# fmt: on

FAMILIES = _CONTINUOUS | {name: x._replace(is_discrete=True) for name, x in _DISCRETE.items()}
