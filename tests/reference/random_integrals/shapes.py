"""Integrands in u with closed forms. Antiderivatives are given long doubles."""

import dataclasses
from collections.abc import Callable

import numpy as np
from numpy import cos, cosh, exp, inf, log, pi, sin, sqrt, tanh
from scipy import special

from tests.reference.random_integrals.draws import either, log_uniform


@dataclasses.dataclass(frozen=True)
class Shape:
    g: Callable  # (u, *parameters)
    antiderivative: Callable  # the same; not finite at a limit where the integral diverges
    sample: Callable  # (rng, count, largest usable u) -> lower, upper, parameters
    features: Callable  # (lower, upper, *parameters) -> [(place, total variation of g there)]
    count: int  # of parameters
    breaks: Callable = lambda *parameters: []  # more places where a reference rule should break
    is_heavy: bool = False  # it has no zeros, and may have mass very near 0 or very far out
    is_power_law: bool = False  # to rounding, towards 0 and infinity
    is_wave: bool = False
    poles: Callable = lambda *parameters: []  # inside the range: [(place, exponent, factor)]


def _double(function, *arguments):
    """Call one of SciPy's functions, which take no long doubles."""
    return function(*(np.asarray(argument, float) for argument in arguments))


# Features at the place m with the width w.


def _width(rng, m):
    return m * log_uniform(rng, 1e-6, 2, len(m))


def _around(chance_of_infinity, farthest):
    """Return a sampler of ranges around m. A finite one ends within `farthest` widths."""

    def sample(rng, count, top):
        m = log_uniform(rng, 1e-2, min(top, 1e3), count)
        w = np.minimum(_width(rng, m), top / 40)
        below, above = np.minimum(w * log_uniform(rng, 0.3, farthest, (2, count)), top)
        lower = either(rng, chance_of_infinity, -inf, either(rng, 0.3, 0, m - below))
        return lower, either(rng, chance_of_infinity, inf, m + above), (m, w)

    return sample


def _located(g, antiderivative, sample, variation=2, **traits):
    """Return g(z) with z = (u - m) / w as a shape."""
    return Shape(
        lambda u, m, w: g((u - m) / w),
        lambda u, m, w: w * antiderivative((u - m) / w),
        sample,
        lambda lower, upper, m, w: [(m, variation)],
        2,
        lambda m, w: [m - w, m + w],
        **traits,
    )


_ANY_RANGE, _FINITE_RANGE = _around(0.45, 1e9), _around(0, 1e6)
gaussian = _located(
    lambda z: exp(-(z**2) / 2),
    lambda z: sqrt(pi / 2) * _double(special.erf, z / sqrt(2)),
    _ANY_RANGE,
)
lorentzian = _located(lambda z: 1 / (1 + z**2), np.arctan, _ANY_RANGE, is_heavy=True)
sech = _located(lambda z: 1 / cosh(z), lambda z: 2 * np.arctan(tanh(z / 2)), _ANY_RANGE)
laplace = _located(lambda z: exp(-abs(z)), lambda z: -np.sign(z) * np.expm1(-abs(z)), _ANY_RANGE)
window = _located(lambda z: np.where(abs(z) < 1, 1.0, 0.0), lambda z: np.clip(z, -1, 1), _ANY_RANGE)
tent = _located(
    lambda z: np.maximum(1 - abs(z), 0),
    lambda z: np.sign(z) * (1 - np.maximum(1 - abs(z), 0) ** 2) / 2,
    _ANY_RANGE,
)
step = Shape(
    lambda u, m, w: np.where(u > m, 1.0, 0.0),
    lambda u, m, w: np.maximum(u - m, 0),
    _FINITE_RANGE,
    lambda lower, upper, m, w: [(m, 1)],
    2,
)
smooth_step = _located(lambda z: 1 / (1 + exp(-z)), lambda z: np.logaddexp(0, z), _FINITE_RANGE, 1)
kink = Shape(
    lambda u, m, w: abs(u - m),
    lambda u, m, w: (u - m) * abs(u - m) / 2,
    _FINITE_RANGE,
    lambda lower, upper, m, w: [(m, upper - lower)],
    2,
)
constant = Shape(
    lambda u, m, w: 1.0,
    lambda u, m, w: u - m,
    _FINITE_RANGE,
    lambda lower, upper, m, w: [(m, 0)],
    2,
)


# Poles. An exponent is drawn as its distance from -1, where the integral ceases to exist.


def _power_integral(u, a):
    return np.where(a == -1, log(u), u ** (a + 1) / (a + 1))


def _margin(rng, count, chance_of_divergence=0.0):
    beyond = either(rng, 0.4, 0, -log_uniform(rng, 0.01, 1, count))
    return either(rng, chance_of_divergence, beyond, log_uniform(rng, 0.01, 3, count))


def _from_zero(parameters, chance_of_stopping_short=0.0, longest=100):
    def sample(rng, count, top):
        upper = log_uniform(rng, 0.01, longest, count)
        short = upper * log_uniform(rng, 1e-58, 0.1, count)
        return either(rng, chance_of_stopping_short, short, 0), upper, parameters(rng, count)

    return sample


def _pole(g, antiderivative, sample, count, **traits):
    def features(lower, upper, *parameters):
        return [(upper / 2, abs(g(upper / 2, *parameters)))]

    return Shape(g, antiderivative, sample, features, count, is_heavy=True, **traits)


def _two_exponents(rng, count):
    """A term that diverges takes over by u = 1e-10. Else no float64 might ever show it."""
    weight = log_uniform(rng, 1e-9, 1e3, count)
    a, b = _margin(rng, count) - 1, _margin(rng, count, 0.1) - 1
    return a, b, np.where(b <= -1, np.maximum(weight, 10 * 1e-10 ** (a - b)), weight)


def _logarithm_exponent(rng, count):
    return (
        1 + either(rng, 0.15, either(rng, 0.5, 0, -rng.random(count)), rng.uniform(0.5, 7, count)),
    )


def _sample_pole_inside(rng, count, top):
    lower, upper, (m, _) = _FINITE_RANGE(rng, count, top)
    return lower, upper, (m, either(rng, 0.1, -1, rng.uniform(-1.2, -0.05, count)))


power = _pole(
    lambda u, a: u**a,
    _power_integral,
    _from_zero(lambda rng, count: (_margin(rng, count, 0.2) - 1,), 0.4),
    1,
    is_power_law=True,
)
softened_power = _pole(
    lambda u, a, core: (u + core) ** a,
    lambda u, a, core: _power_integral(u + core, a),
    _from_zero(lambda rng, n: (_margin(rng, n, 0.2) - 1, log_uniform(rng, 1e-60, 0.1, n))),
    2,
)
two_powers = _pole(
    lambda u, a, b, weight: u**a + weight * u**b,
    lambda u, a, b, weight: _power_integral(u, a) + weight * _power_integral(u, b),
    _from_zero(_two_exponents, 0.2),
    3,
)
logarithmic_end = _pole(
    lambda u, a: 1 / (u * (-log(u)) ** a),
    lambda u, a: -_power_integral(-log(u), -a),
    _from_zero(_logarithm_exponent, 0.4, longest=0.8),
    1,
)
power_times_log = _pole(
    lambda u, a: -(u**a) * log(u),
    lambda u, a: np.where(u > 0, _power_integral(u, a) * (1 / (a + 1) - log(u)), 0),
    _from_zero(lambda rng, count: (_margin(rng, count) - 1,), 0.2, longest=1),
    1,
)


# Singularities inside the range.


def _across(v, a):
    """Return the integral of |v|^a."""
    return np.where(a > -1, np.sign(v) * _power_integral(abs(v), a), np.nan)


def _inside(g, antiderivative, poles, sample=_sample_pole_inside, count=2):
    def features(lower, upper, *parameters):
        return [(place, 0) for place, _, _ in poles(*parameters)]

    return Shape(g, antiderivative, sample, features, count, poles=poles)


def _sample_two_poles(rng, count, top):
    lower, upper, (m, a) = _sample_pole_inside(rng, count, top)
    n, b = m + (upper - m) * rng.uniform(0.01, 0.99, count), rng.uniform(-0.9, -0.05, count)
    return lower, upper, (m, a, n, b, log_uniform(rng, 1e-3, 1e3, count) * (n - m) ** (a - b))


def _sample_arc(rng, count, top):
    _, _, (_, a) = _sample_pole_inside(rng, count, top)
    return (
        rng.uniform(0, 0.3, count),
        rng.uniform(2.8, 3.1, count),
        (rng.uniform(-0.9, 0.9, count), a),
    )


pole_inside = _inside(
    lambda u, m, a: abs(u - m) ** a, lambda u, m, a: _across(u - m, a), lambda m, a: [(m, a, 1)]
)
one_sided_pole = _inside(
    lambda u, m, a: np.where(u > m, (u - m) ** a, 0.0),
    lambda u, m, a: _across(np.maximum(u - m, 0), a),
    lambda m, a: [(m, a, 1)],
)
logarithm_inside = _inside(
    lambda u, m, a: -log(abs(u - m) / (1e7 * m)),
    lambda u, m, a: (u - m) * (1 - log(abs(u - m) / (1e7 * m))),
    lambda m, a: [(m, 0 * a, 1)],
)
two_poles = _inside(
    lambda u, m, a, n, b, weight: abs(u - m) ** a + weight * abs(u - n) ** b,
    lambda u, m, a, n, b, weight: _across(u - m, a) + weight * _across(u - n, b),
    lambda m, a, n, b, weight: [(m, a, 1), (n, b, weight)],
    _sample_two_poles,
    5,
)
pole_at_a_root = _inside(
    lambda u, c, a: abs(cos(u) - c) ** a * sin(u),
    lambda u, c, a: _across(c - cos(u), a),
    lambda c, a: [(np.arccos(c), a, 3)],
    _sample_arc,
)


# Tails.


def _to_infinity(parameters, chance=0.7, start=0.0):
    """Return a sampler of ranges from `start`, which are infinite with that chance."""

    def sample(rng, count, top):
        upper = either(rng, chance, inf, log_uniform(rng, 3, top, count))
        return np.full(count, start), upper, parameters(rng, count, top)

    return sample


def _tail(g, antiderivative, sample, count, **traits):
    def features(lower, upper, *parameters):
        return [(lower + 1, abs(g(lower + 1, *parameters)))]

    return Shape(g, antiderivative, sample, features, count, **traits)


def _incomplete_gamma(u, a):
    return _double(special.gamma, a) * _double(special.gammainc, a, u)


def _cut_off_far_out(rng, count, top):
    return -rng.uniform(0, 0.99, count), log_uniform(rng, 1, top / 20, count)


def _broken_far_out(rng, count, top):
    slope = -1 - either(rng, 0.5, 1, np.full(count, -1)) * log_uniform(rng, 0.01, 0.9, count)
    return slope, -1 - _margin(rng, count, 0.1), log_uniform(rng, 2, top, count)


def _broken_integral(u, a, b, knee):
    beyond = _power_integral(np.maximum(u / knee, 1), b) - _power_integral(knee / knee, b)
    return _power_integral(np.minimum(u, knee), a) + knee ** (a + 1) * beyond


exponential = _tail(lambda u: exp(-u), lambda u: -exp(-u), _to_infinity(lambda *_: ()), 0)
gamma = _tail(
    lambda u, a: u**a * exp(-u),
    lambda u, a: _incomplete_gamma(u, a + 1),
    _to_infinity(lambda rng, count, top: (_margin(rng, count) - 1,)),
    1,
    is_heavy=True,
    is_power_law=True,
)
# This antiderivative is exact at 0 and infinity, the only limits. Between, it is a rough one.
bose = _tail(
    lambda u, a: u**a / np.expm1(u),
    lambda u, a: _double(special.zeta, a + 1) * a * _incomplete_gamma(u, a),
    _to_infinity(lambda rng, count, top: (rng.uniform(0.5, 3, count),), chance=1),
    1,
)
power_tail = _tail(
    lambda u, a: (1 + u) ** a,
    lambda u, a: _power_integral(1 + u, a),
    _to_infinity(lambda rng, count, top: (-1 - _margin(rng, count, 0.2),)),
    1,
    is_heavy=True,
    is_power_law=True,
)
logarithmic_tail = _tail(
    lambda u, a: 1 / (u * log(u) ** a),
    lambda u, a: _power_integral(log(u), -a),
    _to_infinity(lambda rng, count, top: _logarithm_exponent(rng, count), 0.6, start=1.5),
    1,
    is_heavy=True,
)
cut_off_power = Shape(
    lambda u, a, far: u**a * exp(-u / far),
    lambda u, a, far: far ** (a + 1) * _incomplete_gamma(u / far, a + 1),
    _to_infinity(_cut_off_far_out),
    lambda lower, upper, a, far: [(np.minimum(far, upper / 2), np.minimum(far, upper) ** a)],
    2,
    is_heavy=True,
    is_power_law=True,
)
broken_power = Shape(
    lambda u, a, b, knee: np.where(u < knee, u**a, knee**a * (u / knee) ** b),
    _broken_integral,
    _to_infinity(_broken_far_out, start=1.0),
    lambda lower, upper, a, b, knee: [(lower + 1, 1), (np.minimum(knee, upper), 0)],
    3,
    is_heavy=True,
    is_power_law=True,
)


# Tails in which terms overflow. A rate is drawn as that at which their quotient decays.


def _sample_rate(rng, count, top):
    rate = either(
        rng, 0.15, -rng.random(count) * (rng.random(count) < 0.5), rng.uniform(0.2, 3, count)
    )
    return np.zeros(count), np.full(count, inf), (rate,)


logistic = _located(
    lambda z: exp(z) / (1 + exp(z)) ** 2, lambda z: tanh(z / 2) / 2, _ANY_RANGE, 0.5
)
hyperbolic_quotient = _tail(
    lambda u, rate: np.sinh(u) / cosh(u) ** (1 + rate),
    lambda u, rate: _power_integral(cosh(u), -1 - rate),
    _sample_rate,
    1,
)
entropy = _tail(
    lambda u: -exp(-u) * log(exp(-u)),
    lambda u: np.where(u < inf, -(1 + u) * exp(-u), 0),
    _to_infinity(lambda *_: ()),
    0,
)
gamma_in_logarithms = dataclasses.replace(
    gamma,
    g=lambda u, a: exp(a * log(u) - u),
    antiderivative=lambda u, a: np.where(a > -1, _incomplete_gamma(u, a + 1), np.nan),
    sample=_to_infinity(lambda rng, count, top: (_margin(rng, count, 0.15) - 1,)),
)


# Waves.


def _sample_wave(rng, count, top):
    upper = log_uniform(rng, 0.1, 100, count)
    k, phase = log_uniform(rng, 1, 500, count) / upper, rng.uniform(0, 2 * pi, count)
    lower = either(rng, 0.5, 0, upper * rng.uniform(0, 0.5, count))
    return lower, upper, (k, phase, either(rng, 0.5, 0, log_uniform(rng, 0.01, 10, count)))


def _sample_endless_wave(rng, count, top):
    k, is_damped = log_uniform(rng, 0.1, 10, count), rng.random(count) < 0.7
    return np.zeros(count), np.full(count, inf), (k, 1.0 * is_damped)


wave = Shape(
    lambda u, k, phase, mean: mean + cos(k * u + phase),
    lambda u, k, phase, mean: mean * u + sin(k * u + phase) / k,
    _sample_wave,
    lambda lower, upper, k, phase, mean: [((lower + upper) / 2, 2 / pi * k * (upper - lower))],
    3,
    is_wave=True,
)
damped_wave = Shape(
    lambda u, k: exp(-u) * cos(k * u),
    lambda u, k: np.where(u < inf, exp(-u) * (k * sin(k * u) - cos(k * u)) / (1 + k * k), 0),
    _to_infinity(lambda rng, count, top: (log_uniform(rng, 0.1, 30, count),)),
    lambda lower, upper, k: [(lower + 1, 1 + 2 / pi * k)],
    1,
    is_wave=True,
)
endless_wave = Shape(
    lambda u, k, a: sin(k * u) / u**a,  # a is 1, or 0 for the twin that has no integral
    lambda u, k, a: np.where(a == 1, _double(special.sici, k * u)[0], -cos(k * u) / k),
    _sample_endless_wave,
    lambda lower, upper, k, a: [(1 / k, k)],
    2,
    is_wave=True,
)


def plus(first, second):
    """Add a located shape anywhere in the range of another, with 1e-8 to 1e3 times its mass."""
    split = first.count

    def added(name):
        one, other = getattr(first, name), getattr(second, name)
        return lambda u, *p: one(u, *p[:split]) + p[-1] * other(u, *p[split:-1])

    def sample(rng, count, top):
        lower, upper, p = first.sample(rng, count, top)
        start, end = np.maximum(lower, 0), np.minimum(upper, min(top, 1e15))
        m = start + (end - start) * log_uniform(rng, np.minimum(1e-3, 1e-4 / end), 1, count)
        w = np.minimum(_width(rng, m), top / 40)
        # A pole's mass nearer to 0 is left out. A shifted limit may round to 0, and a shape that
        # large would hide from float64 that the integral then diverges.
        seen = np.maximum(start, 1e-8 * np.minimum(upper, 1))
        mass = first.antiderivative(upper, *p) - first.antiderivative(seen, *p)
        mass = np.where(np.isfinite(mass) & (mass != 0), abs(mass), 1)
        own = second.antiderivative(upper, m, w) - second.antiderivative(start, m, w)
        return lower, upper, (*p, m, w, log_uniform(rng, 1e-8, 1e3, count) * mass / own)

    def features(lower, upper, *p):
        more = second.features(lower, upper, *p[split:-1])
        return first.features(lower, upper, *p[:split]) + [(m, p[-1] * size) for m, size in more]

    def breaks(*p):
        return first.breaks(*p[:split]) + second.breaks(*p[split:-1])

    sums = {"g": added("g"), "antiderivative": added("antiderivative"), "breaks": breaks}
    return dataclasses.replace(first, **sums, sample=sample, features=features, count=split + 3)


SHAPES = {name: shape for name, shape in globals().items() if isinstance(shape, Shape)}
SHAPES |= {
    f"{first}+{second}": plus(SHAPES[first], SHAPES[second])
    for first, second in [
        ("gaussian", "gaussian"),
        ("lorentzian", "laplace"),
        ("constant", "sech"),
        ("exponential", "window"),
        ("power", "gaussian"),
        ("power_tail", "lorentzian"),
        ("wave", "step"),
    ]
}
del SHAPES["constant"]
