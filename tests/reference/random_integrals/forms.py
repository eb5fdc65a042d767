"""Integrals with a weight, and of logarithms. Most families have twins that diverge.

A weight's parameters are the last of a draw's args. The answer for a logarithm is taken relative
to its last arg, which is the exact one, so that `exact` is 1.
"""

import dataclasses
import warnings

import numpy as np
from numpy import inf, nan, pi
from scipy import special

import gpuint
from tests.reference.random_integrals.draws import ROUNDOFF, Draws, Family, either, log_uniform

FAMILIES = []


@dataclasses.dataclass(frozen=True)
class Posed(Family):
    weight: str | None = None  # None for log=True

    def solve(self, draws, rtol, device):
        """Return the values and the statuses of some of its draws."""
        count = 2 if self.weight and self.weight.startswith("alg") else 1
        args, last = draws.args[:-count], draws.args[-count:]
        form = {"weight": self.weight, "wvar": last if count == 2 else last[0]}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", gpuint.AccuracyWarning)
            options = {"rtol": rtol, "device": device, **(form if self.weight else {"log": True})}
            result = gpuint.quad(self.f, draws.lower, draws.upper, args, **options)
        value = np.asarray(result.value)
        with np.errstate(all="ignore"):
            return value if self.weight else np.exp(value - last[0]), np.asarray(result.status)


def family(weight, f):
    """Register a function that returns limits, args, exact values and their condition numbers."""

    def register(draw):
        def sample(rng, count):
            lower, upper, args, exact, condition = draw(rng, count)
            if weight is None:
                condition = condition + 16 * abs(exact)
                args, exact = (*args, np.nan_to_num(exact)), np.where(np.isfinite(exact), 1, nan)
            lower, upper, exact, condition, *args = (
                np.broadcast_to(x, count).astype(float)
                for x in (lower, upper, exact, condition, *args)
            )
            noise = ROUNDOFF * (16 + condition)
            exact = np.where(np.isfinite(exact), exact, nan)
            never = np.zeros(count, bool)
            return Draws(lower, upper, tuple(args), exact, 1e-13 + 8 * noise, 256 * noise, never)

        name = f"{weight or 'log'}/{draw.__name__}"
        FAMILIES.append(Posed(name, "forms", f.__name__, f, sample, weight=weight))
        return draw

    return register


def scales(rng, count, decades=60):
    wide = log_uniform(rng, 10.0**-decades, 10.0**decades, count)
    return either(rng, 0.4, log_uniform(rng, 1e-3, 1e3, count), wide)


def signed(rng, low, high, count):
    return rng.choice([-1, 1], count) * log_uniform(rng, low, high, count)


def centres(rng, count, most=1e4):
    """Return a place, in widths from 0."""
    return either(rng, 0.4, 0.0, signed(rng, 1e-2, most, count))


def bell(x, m, s, p, step):
    """Return a Gaussian, which steps at m + p s, or for p = inf a Lorentzian."""
    u = (x - m) / s
    return np.where(p < inf, np.exp(-u * u) * (1 + step * (x > m + p * s)), 1 / (1 + u * u))


@family("cauchy", bell)
def gaussian(rng, count):
    s, u, p = scales(rng, count), centres(rng, count), signed(rng, 1e-2, 1e3, count)
    step = either(rng, 0.8, 0.0, log_uniform(rng, 1e-3, 1, count) * (abs(p) < 2))
    m = u * s
    pole = m + p * s
    exact = np.where(step > 0, nan, -2 * np.sqrt(pi) * special.dawsn((pole - m) / s))
    return -inf, inf, (m, s, p, step, pole), exact, 4 * (1 + abs(u)) * (1 + 1 / abs(p))


@family("cauchy", bell)
def lorentzian(rng, count):
    """The pole lies inside or outside the range, next to a limit, or on one."""
    s, u = scales(rng, count), centres(rng, count, 1e2)
    a, b = (s * (u + x) for x in np.sort(signed(rng, 1e-1, 1e3, (2, count)), axis=0))
    beside = either(rng, 0.5, a, b) + s * either(rng, 0.2, 0.0, signed(rng, 1e-10, 1, count))
    pole = either(rng, 0.5, s * (u + signed(rng, 1e-2, 1e3, count)), beside)
    a, b, m = either(rng, 0.2, -inf, a), either(rng, 0.2, inf, b), u * s
    c = (np.longdouble(pole) - m) / s

    def antiderivative(x):
        t, gap = (np.longdouble(x) - m) / s, (np.longdouble(x) - pole) / s
        logarithm = np.where(np.isinf(x), 0, np.log(abs(gap)) - np.log1p(t * t) / 2)
        return (logarithm - c * np.arctan(t)) / (1 + c * c)

    exact = antiderivative(b) - antiderivative(a)
    mass = 8 / (1 + abs(c))
    return a, b, (m, s, inf, 0, pole), exact, (1 + abs(u)) * mass / abs(exact)


def power(x, s, p):
    return (x / s) ** p


@family("cauchy", power)
def mellin(rng, count):
    s, c = scales(rng, count), signed(rng, 1e-6, 1e6, count)
    p = either(rng, 0.8, rng.uniform(-0.9, -0.1, count), rng.choice([-1.5, -1, 0, 0.3], count))
    exact = pi * abs(c) ** p * np.where(c > 0, -np.cos(pi * p), -1) / np.sin(pi * p)
    exact = np.where((p > -1) & (p < 0), exact, nan)
    return 0, inf, (s, p, c * s), exact, 30 * abs(c) ** p / abs(exact)


def _fourier(rng, count, wave):
    s, c = scales(rng, count), log_uniform(rng, 1e-4, 1e4, count)
    p = either(rng, 0.8, rng.uniform(-0.9, -0.1, count), rng.choice([-2.5, -2, 0, 0.3], count))
    exact = s * special.gamma(p + 1) * wave(pi * (p + 1) / 2) / c ** (p + 1)
    return 0, inf, (s, p, c / s), np.where((p > -1) & (p < 0), exact, nan), 100


@family("cos", power)
def cosine(rng, count):
    return _fourier(rng, count, np.cos)


@family("sin", power)
def sine(rng, count):
    return _fourier(rng, count, np.sin)


def decay(x, a, rate):
    return np.exp(rate * (a - x))


def _jacobi(rng, count):
    """Return two limits, their distance, and the powers at them."""
    width = scales(rng, count, 30)
    a = width * either(rng, 0.2, -1.0, centres(rng, count))
    powers = either(rng, 0.3, -1 + log_uniform(rng, 1e-4, 1, (2, count)), 0.0)
    powers = np.where(powers == 0, rng.uniform(-1, 3, (2, count)), powers)
    powers = either(rng, 0.9, powers, rng.choice([-1.5, -1, 0, 1], (2, count)))
    b = a + width
    return a, b, b - a, *powers


@family("alg", decay)
def kummer(rng, count):
    a, b, width, alpha, beta = _jacobi(rng, count)
    rate, total = log_uniform(rng, 1e-2, 300, count), alpha + beta + 2
    exact = width ** (total - 1) * special.beta(alpha + 1, beta + 1)
    exact *= special.hyp1f1(alpha + 1, total, -rate)
    exact = np.where(np.minimum(alpha, beta) > -1, exact, nan)
    return a, b, (a, rate / width, alpha, beta), exact, 500 + (4 + rate) * abs(a) / width


@family("alg-log", decay)
def derivatives_of_beta(rng, count):
    a, b, width, alpha, beta = _jacobi(rng, count)
    total = alpha + beta + 2
    first, second = (special.psi(p + 1) - special.psi(total) + np.log(width) for p in (alpha, beta))
    factor = first * second - special.polygamma(1, total)
    exact = width ** (total - 1) * special.beta(alpha + 1, beta + 1) * factor
    exact = np.where(np.minimum(alpha, beta) > -1, exact, nan)
    size = (1 + abs(first)) * (1 + abs(second)) + special.polygamma(1, total)
    return a, b, (a, 0, alpha, beta), exact, (200 + 4 * abs(a) / width) * size / abs(factor)


def mixture(x, top, m, s, other, n, t):
    return np.logaddexp(top - ((x - m) / s) ** 2 / 2, other - ((x - n) / t) ** 2 / 2)


@family(None, mixture)
def two_modes(rng, count):
    s, top = scales(rng, count, 150), signed(rng, 1, 1e5, count)
    t, (u, v) = s * log_uniform(rng, 1e-4, 1e4, count), (centres(rng, count, 1e6) for _ in "uv")
    other = top + np.log(s / t) + signed(rng, 0.1, 2000, count)
    exact = np.logaddexp(top + np.log(s), other + np.log(t)) + np.log(2 * pi) / 2
    return -inf, inf, (top, u * s, s, other, v * t, t), exact, abs(u) + abs(v)


def beta_prime(x, top, s, p, q):
    return top + (p - 1) * np.log(x / s) - (p + q) * np.log1p(x / s)


@family(None, beta_prime)
def heavy_ends(rng, count):
    s, top = scales(rng, count, 30), signed(rng, 1, 1e4, count)
    shapes = log_uniform(rng, 0.2, 1e4, (2, count))
    p, q = either(rng, 0.9, shapes, rng.choice([0, -0.5], (2, count)))
    exact = np.where(np.minimum(p, q) > 0, top + np.log(s) + special.betaln(p, q), nan)
    return 0, inf, (top, s, p, q), exact, 30 * (abs(p) + abs(q))


def two_gammas(x, top, s, p, other, t, q):
    return np.logaddexp(top + p * np.log(x / s) - x / s, other + q * np.log(x / t) - x / t)


@family(None, two_gammas)
def skewed_modes(rng, count):
    s, top = scales(rng, count, 30), signed(rng, 1, 1e4, count)
    t, (p, q) = s * log_uniform(rng, 1e-6, 1e6, count), log_uniform(rng, 0.1, 1e7, (2, count))
    p = either(rng, 0.9, p, rng.choice([-1, -1.5], count))
    first, second = np.log(s) + special.gammaln(p + 1), np.log(t) + special.gammaln(q + 1)
    first, total = np.where(p > -1, first, np.log(s)), top + signed(rng, 0.1, 300, count)
    exact = np.where(p > -1, np.logaddexp(top, total), nan)
    args = top - first, s, p, total - second, t, q
    return 0, inf, args, exact, 8 * (abs(first) + abs(second))
