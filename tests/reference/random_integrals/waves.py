"""Waves with closed forms, at any frequency and in any units, and their twins that diverge.

The integrals of Bessel functions are those of DLMF 10.22.
"""

import numpy as np
from numpy import cos, exp, inf, nan, pi, sin, sqrt
from scipy import special
from scipy.special import gamma, gammaln, rgamma

from tests.reference.random_integrals.draws import Draws, Family, either, log_uniform

FAMILIES: list[Family] = []


def _family(bundle, f):
    """Register a sampler. It gives limits, args, exact values, and the size of what cancels."""

    def register(sampler):
        def sample(rng, count):
            lower, upper, args, exact, mass = sampler(rng, count)
            lower, upper, exact, *args = np.broadcast_arrays(lower, upper, exact, *args)
            exact = exact.astype(float)
            exact[exact == 0] = 1e-300  # so that accuracies can be relative to it
            noise = (1e-13 + 2e-14 * mass / abs(exact)).astype(float)
            return Draws(lower, upper, tuple(args), exact, noise, 10 * noise, np.zeros(count, bool))

        FAMILIES.append(Family(f"waves/{sampler.__name__[1:]}", "waves", bundle, f, sample))
        return sampler

    return register


def _sign(rng, count):
    return rng.choice([-1.0, 1.0], count)


def _rate(rng, count):
    return either(
        rng, 0.8, log_uniform(rng, 1e-3, 1e4, count), log_uniform(rng, 1e-20, 1e20, count)
    )


def _nearby(rng, count):
    """Return the ratio of two rates, which may be equal or nearly so."""
    near = 1 + _sign(rng, count) * log_uniform(rng, 1e-15, 0.1, count)
    return either(rng, 0.3, 1.0, either(rng, 0.4, near, log_uniform(rng, 1e-4, 1e4, count)))


def _power(rng, least, most, count):
    """Return a power well within the range in which an integral exists, or else outside it."""
    beyond = either(rng, 0.5, 0.0, rng.uniform(0, 0.5, count))
    outside = either(rng, 0.7, most + beyond, least - beyond - 1e-9)
    exists = rng.random(count) < 0.8
    return np.where(exists, rng.uniform(least + 0.1, most - 0.05, count), outside), exists


def _order(rng, count):
    order = either(rng, 0.85, rng.uniform(0, 5, count), rng.uniform(5, 60, count))
    return either(rng, 0.5, np.floor(order), order)


@_family("sines", lambda x, w, phase, p: x**p * cos(w * x + phase))
def _powers(rng, count):
    w, phase = _sign(rng, count) * _rate(rng, count), rng.uniform(-1.5, 1.5, count)
    w = either(rng, 0.03, 0.0, w)
    p, exists = _power(rng, -1, 0, count)
    size = gamma(p + 1) * abs(w) ** (-p - 1)
    exact = size * cos(np.sign(w) * pi * (p + 1) / 2 + phase)
    return 0.0, inf, (w, phase, p), np.where(exists & (w != 0), exact, nan), 10 * size


def _line_and_bump(x, w, origin, c, g, level, height, m, s):
    amplitude = level + g / ((x - c) ** 2 + g * g) + height * exp(-(((x - m) / s) ** 2))
    return amplitude * cos(w * (x - origin))


@_family("sines", _line_and_bump)
def _far_bump(rng, count):
    g = log_uniform(rng, 1e-6, 1e6, count)
    w = either(rng, 0.05, 0.0, _sign(rng, count) * log_uniform(rng, 1e-4, 10, count)) / g
    c, origin = (g * either(rng, 0.5, 0.0, rng.normal(0, 30, count)) for _ in range(2))
    s = log_uniform(rng, 0.01, 10, count) / np.maximum(abs(w), 1e-4 / g)
    m = _sign(rng, count) * s * log_uniform(rng, 1, 1e6, count)
    height = either(rng, 0.3, 0.0, log_uniform(rng, 1e-8, 10, count)) / s
    level = either(rng, 0.85, 0.0, log_uniform(rng, 1e-30, 1, count)) / g
    start, bump = np.longdouble(origin), height * s * sqrt(pi)
    exact = pi * exp(-abs(w) * g) * cos(w * (c - start))
    exact += bump * exp(-((w * s) ** 2) / 4) * cos(w * (m - start))
    mass = 3 * (1 + abs(c / g)) + bump * (1 + abs(m / s) / 30)
    args = w, origin, c, g, level, height, m, s
    return -inf, inf, args, np.where(level == 0, exact, nan), mass


def _line_and_shoulder(x, w, c, g, height, is_flat):
    u = (w * x - c) / g
    shape = np.where(is_flat, np.arctan2(6, u * u - 8), 1 / (1 + u * u))
    return w * (1 / (1 + (w * x) ** 2) + height / g * shape) * cos(w * x)


@_family("sines", _line_and_shoulder)
def _broad_bump(rng, count):
    """A far bump of some periods' width, whose poles add little, but more than the tolerance."""
    w, is_flat = 2.0 ** rng.integers(-40, 40, count), rng.integers(0, 2, count)
    c, g = _sign(rng, count) * log_uniform(rng, 300, 1e5, count), rng.uniform(3, 40, count)
    height = log_uniform(rng, 1e-3, 1e4, count)
    exact = pi / np.e + height * pi * exp(-g) * cos(c) * np.where(is_flat, 2 * sin(3 * g) / g, 1)
    return -inf, inf, (w, c, g, height, is_flat), exact, 3 + height * (1 + abs(c) / g / 5)


@_family("sines", lambda x, w, r, c, jump: exp(-r * x) * np.where(x < c, 1, jump) * sin(w * x))
def _step(rng, count):
    width = log_uniform(rng, 1e-9, 1e9, count)
    w = either(rng, 0.03, 0.0, _sign(rng, count) * log_uniform(rng, 1, 1e7, count)) / width
    a = width * either(rng, 0.5, 0.0, rng.uniform(-2, 2, count))
    r, b, c = rng.uniform(-3, 9, count) / width, a + width, a + width * rng.random(count)
    jump = either(rng, 0.5, 1.0, 1 + _sign(rng, count) * log_uniform(rng, 1e-8, 1, count))
    z = np.clongdouble(1j * w - r)
    low, middle, high = ((exp(z * x) / z).imag for x in (a, c, b))
    top = np.maximum(exp(-r * a), exp(-r * b)) * width
    mass = top * np.where(jump == 1, np.minimum(3e3 / abs(w * width), 1), 1)
    return a, b, (w, r, c, jump), middle - low + jump * (high - middle), mass


@_family("sines", lambda x, a, b, p: sin(a * x) * sin(b * x) * x**p)
def _two_sines(rng, count):
    a, ratio = _rate(rng, count), _nearby(rng, count)
    p, exists = _power(rng, -2.8, np.where(ratio == 1, -1.0, 0.0), count)
    p, b, sign = np.where(~exists & (p < -2), p - 0.2, p), a * ratio, _sign(rng, count)
    low, high = (rate ** (-p - 1) for rate in (abs(np.longdouble(a) - b), np.longdouble(a) + b))
    factor = pi / 4 * rgamma(-p) / cos(np.longdouble(pi) * p / 2)
    exact = np.where(exists, sign * factor * (low - high), nan)
    return 0.0, inf, (a, sign * b, p), exact, abs(factor) * (low + high)


@_family("sines", lambda x, w, p: (1 - cos(w * x)) * x**p)
def _versine(rng, count):
    w, (p, exists) = _sign(rng, count) * _rate(rng, count), _power(rng, -2.8, -1.0, count)
    p = np.where(~exists & (p < -2), p - 0.2, p)
    exact = -pi / 2 * rgamma(-p) / cos(np.longdouble(pi) * p / 2) * abs(w) ** (-p - 1)
    return 0.0, inf, (w, p), np.where(exists, exact, nan), 10 * abs(exact)


@_family("sines", lambda x, w, phase, c, r: exp(-r * abs(x - c)) * cos(w * abs(x - c) + phase))
def _folded(rng, count):
    w, phase = _sign(rng, count) * _rate(rng, count), rng.uniform(-3, 3, count)
    c = either(rng, 0.2, 0.0, _sign(rng, count) * log_uniform(rng, 1e-3, 1e6, count)) / w
    growth = either(rng, 0.5, 0.0, -np.ones(count))
    r = abs(w) * either(rng, 0.85, 1.0, growth) * log_uniform(rng, 1e-9, 10, count)
    z = 2 * exp(1j * phase) / (r - 1j * w)
    return (
        -inf,
        inf,
        (w, phase, c, r),
        np.where(r > 0, z.real, nan),
        abs(z) * (30 + 10 * abs(c * w)),
    )


def _weber(v, k, p):
    return 2**p * k ** (-p - 1) * gamma((v + p + 1) / 2) * rgamma((v - p + 1) / 2)


@_family("bessel", lambda x, v, k, p: x**p * special.jv(v, k * x))
def _weber_j(rng, count):
    v, k = _order(rng, count), _rate(rng, count)
    p, exists = _power(rng, -1.0, 0.5, count)
    exists |= (p < 0) & (p + v > -1)
    sign = np.where(v % 1 == 0, _sign(rng, count), 1)
    p = np.where(exists & (p + v < -0.9), -0.5, p)
    exact = _weber(v, k, p) * np.where(sign < 0, (-1) ** np.floor(v), 1)
    return 0.0, inf, (v, sign * k, p), np.where(exists, exact, nan), 100 * abs(exact)


@_family("bessel", lambda x, n, k, p: x**p * special.spherical_jn(n, k * x))
def _weber_spherical(rng, count):
    n, k = np.floor(_order(rng, count)), _rate(rng, count)
    p, exists = _power(rng, -1.0, 1.0, count)
    n = np.where(p < -1, 0, n)
    exact = sqrt(pi / 2 / k) * _weber(n + 0.5, k, p - 0.5)
    return 0.0, inf, (n, k, p), np.where(exists, exact, nan), 100 * abs(exact)


@_family("bessel", lambda x, k, p: x**p * special.y0(k * x))
def _weber_y(rng, count):
    k, (p, exists) = _rate(rng, count), _power(rng, -1.0, 0.5, count)
    p = np.where(exists, np.maximum(p, -0.7), p)
    size = 2**p / pi * k ** (-p - 1) * gamma((p + 1) / 2) ** 2
    return 0.0, inf, (k, p), np.where(exists, size * sin(p * pi / 2), nan), 100 * size


def _schafheitlin(v, u, k, p):
    ratio = exp(gammaln((u + v + p + 1) / 2) - gammaln((u + v - p + 1) / 2))
    ratio *= rgamma((u - v - p + 1) / 2) * rgamma((v - u - p + 1) / 2)
    return (k / 2) ** (-p - 1) / 2 * gamma(-p) * ratio


@_family("bessel", lambda x, r, p: x**p * ((sin(r * x) - r * x * cos(r * x)) / (r * x) ** 3) ** 2)
def _top_hat(rng, count):
    r, (p, exists) = _rate(rng, count), _power(rng, -1.0, 3.0, count)
    p = np.where(exists, np.clip(p, -0.5, 2.7), p)
    exact = pi / 2 / r**3 * _schafheitlin(1.5, 1.5, r, p - 3)
    return 0.0, inf, (r, p), np.where(exists, exact, nan), 10 * exact


@_family("bessel", lambda x, v, u, k, p: x**p * special.jv(v, k * x) * special.jv(u, k * x))
def _equal_rates(rng, count):
    v, k = _order(rng, count), _rate(rng, count)
    step = either(rng, 0.6, rng.integers(0, 4, count), rng.uniform(0, 4, count))
    u, is_odd = v + step, step % 2 == 1  # then the product has no mean to the first order
    p, exists = _power(rng, -1.0, 0.0, count)
    p = np.where(~exists, abs(p) + is_odd, p)
    exact = _schafheitlin(v, u, k, p)
    mass = 100 * (k / (1 + v)) ** (-p - 1) / (1 + v) + 10 * abs(exact)
    return 0.0, inf, (v, u, k, p), np.where(exists, exact, nan), mass


@_family("bessel", lambda x, a, b: special.j1(a * x) * special.j0(b * x))
def _discontinuous(rng, count):
    a = _rate(rng, count)
    b = either(rng, 0.05, 0.0, a * _nearby(rng, count))
    return 0.0, inf, (a, _sign(rng, count) * b), (1 + np.sign(a - b)) / 2 / a, 30 / a


@_family("bessel", lambda x, k, w, r: exp(-r * x) * special.j0(k * x) * cos(w * x))
def _damped(rng, count):
    k = _rate(rng, count)
    w = either(rng, 0.3, 0.0, k * _nearby(rng, count))
    r = k * either(rng, 0.9, 1.0, -np.ones(count)) * log_uniform(rng, 1e-9, 10, count)
    z = 1 / sqrt(r - 1j * (w - k)) / sqrt(r - 1j * (w + k))
    return 0.0, inf, (k, w, r), np.where(r > 0, z.real, nan), 30 * (abs(z) + 1 / (k + w))


@_family("bessel", lambda x, k: x * special.j0(k * x))
def _disc(rng, count):
    b = 2.0 ** rng.integers(-30, 30, count)  # so that k b is exact
    k = log_uniform(rng, 1, 1e7, count) / b
    exact = b * special.jv(1, k * b) / k
    return 0.0, b, (k,), exact, 10 * b * b * (k * b) ** -1.5
