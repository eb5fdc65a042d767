"""The gamma function and its kin."""

import math

import mpmath as mp
import numpy as np
import pytest
from scipy import special, stats

import gpuint
from tests.maths.cases import HUGE, LARGE, SMALL, SPECIAL, Case, by_ratio, evenly, grid, pairs
from tests.special.harness import ULPS, Family, check_bounds, check_slopes
from tests.trace.harness import trace

INF, NAN = np.inf, np.nan

GAMMAS = [*SMALL, *evenly(0, 10), *evenly(-10, 0), *evenly(-170, 171), -1.5, -1e-300, 171.6, 172]
POLES = [*SPECIAL, -1, -2, -171, -1e300, HUGE]
# These are written out, since SciPy's answers vary with its version.
GAMMA_POLES = [(-0.0, -INF), *[(x, NAN) for x in (-INF, -1, -2, -171, -1e300)]]

POSITIVE_PAIRS = [
    *pairs(evenly(0, 20, 30), evenly(0, 20, 31)),
    *grid([1e-300, 1e-9, 0.5, 7.9, 8, 30], [1e-12, 0.3, 500, 1e9, 1e17, 1e45]),
]
BETAS = [
    *POSITIVE_PAIRS,
    *pairs(evenly(-40, 40, 30), evenly(-40, 40, 31)),
    (480, 500),
    (-0.5, 1e20),
]
BETA_EDGES = [(0, 2), (2, -1.0), (NAN, 1), (1.5, -1.5)]
BINOMS = [
    *[(n, n * share) for n, share in pairs(evenly(0, 1020, 20), evenly(0, 1, 20))],
    *pairs(evenly(-30, 30, 30), evenly(-30, 30, 31)),
    *grid([1e-10, 0.5, 1e9, 1e27], [0.5, 3, 7.01]),
]
COMPLEX = [
    *pairs(evenly(-12, 12, 40), evenly(-12, 12, 41)),
    *pairs(evenly(-170, 170, 12), evenly(-400, 400, 13)),
    *grid([-7 + 1e-9, -1e-200, 0, 1 + 1e-9, 2, 2.29], [1e-200, -1e-10, 0.24]),
    (-2.5, 0),
]


@mp.workdps(340)
def betaln(a, b):
    return (mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)).real


def parts(name, reference, points, exact=()):
    """Return a case for each part, whose error counts against the modulus."""
    f = getattr(special, name)

    def case(part):
        return Case(
            lambda x, y: getattr(f(x + 1j * y), part),
            lambda x, y: getattr(reference(mp.mpc(x, y)), part),
            ULPS,
            points,
            [],
            [(0, 0, NAN), (-3, 0, NAN), (NAN, 1, NAN), *exact],
            envelope=lambda x, y: abs(f(x + 1j * y)),
        )

    return {f"{name} {part}": case(part) for part in ("real", "imag")}


def at_least(size):
    return lambda x, *_: np.full_like(x, size)


# fmt: off
CASES = {
    "gamma": Case(special.gamma, mp.gamma, 10, GAMMAS, [NAN, INF, 0.0, HUGE], GAMMA_POLES),
    # Between the poles, terms of a few units cancel at its zeros.
    "gammaln": Case(special.gammaln, lambda x: mp.loggamma(x).real, 5, GAMMAS + LARGE,
                    [*POLES, 1, 2], envelope=lambda x: np.where((x > -12) & (x < -2), 8, 0)),
    "factorial": Case(lambda n: special.factorial(n), mp.factorial, 10, [0.5, 3.7, 170],
                      [-1, -0.5, 171]),
    "loggamma": Case(special.loggamma, mp.loggamma, 5, [0.1, 3, 1e9], [-1.5, 0, INF, NAN]),
    "rgamma": Case(special.rgamma, mp.rgamma, 12, evenly(-170, 171, 40),
                   [-2, 1e-320, 200, INF, NAN]),
    "gammasgn": Case(special.gammasgn, lambda x: mp.sign(mp.gamma(x)), 0.5, evenly(-9, 2, 20), [],
                     [(0.0, 1), (-0.0, -1), (-2, NAN), (NAN, NAN)]),
    "psi": Case(special.digamma, mp.digamma, 10,
                [*evenly(-30, 12, 80), *by_ratio(1e-300, 1e300, 20), 1.4616321449683623, -1e-20],
                [0.0, INF, NAN], [(-2, NAN), (-INF, NAN)], lambda x: np.where(x < 0, 4, 0)),
    "polygamma": Case(lambda n, x: special.polygamma(n, x), lambda n, x: mp.psi(int(n), x), ULPS,
                      grid([0, 1, 2, 7, 100], [-3.8, -0.1, 0.3, 9.5, 80, 3e3]),
                      [*grid([1, 2], [0, -2, INF, NAN, 1e-200]), (0.5, 1)], [(101, 1, NAN)]),
    "beta": Case(special.beta, lambda a, b: mp.workdps(340)(mp.beta)(a, b), ULPS, BETAS,
                 [*BETA_EDGES, (-3, 2), (2, INF)]),
    "betaln": Case(special.betaln, betaln, 100, [*BETAS, (1e250, 1e180), (1e20, 1e20)], BETA_EDGES,
                   envelope=at_least(1)),
    "binom": Case(special.binom, lambda n, k: mp.workdps(70)(mp.binomial)(n, k), ULPS, BINOMS,
                  [(3, 5), (3, -1), (-2, 1), (NAN, 1), (INF, 2)], [(40, 17, 88732378800)]),
    "comb": Case(lambda n, k: special.comb(n, k), mp.binomial, ULPS, [(5.5, 2.2)],
                 [(2.5, 3), (2, -0.5), (-1.5, 1), (NAN, 1)], [(10, 3, 120), (0, 0, 1)]),
    "multisets": Case(lambda n, k: special.comb(n, k, repetition=True), None, ULPS, [], [],
                      [(10, 3, 220), (0, 0, 1), (0, 2, 0)]),
    **parts("gamma", mp.gamma, [*COMPLEX, (1000, 4665)], [(1, 1e308, 0)]),
    **parts("loggamma", mp.loggamma, [*COMPLEX, (1e300, -1e290), (-1e12 - 0.5, 3)]),
    **parts("psi", mp.digamma, COMPLEX[:52]),
}
# fmt: on
FAMILY = Family(CASES)

SWEEPS = {
    "gamma": lambda x: special.gamma(1.9 * x - 2.4),
    "gammaln": lambda x: special.gammaln(1.9 * x - 2.4),
    "rgamma": lambda x: special.rgamma(3 * x - 1.9),
    "psi": lambda x: special.psi(1.9 * x - 2.4),
    "trigamma": lambda x: special.polygamma(1, 1.9 * x - 2.4),
    "tetragamma": lambda x: special.polygamma(2, x - 1.1),
    "beta": lambda x: special.beta(x, 4 - x),
    "beta beside poles": lambda x: special.beta(x - 1.7, 2 + x),
    "betaln": lambda x: special.betaln(3 * x, 90 + 20 * x),
    "binom": lambda x: special.binom(4.5, 4 * x - 3),
    "binom by n": lambda x: special.binom(6 * x, 3.5),
    "real part": lambda x: special.gamma(x - 2 + 1j * (0.8 - x)).real,
    "imaginary part": lambda x: special.gamma(0.3 + x / 9 + 2j * x).imag,
    "log modulus": lambda x: special.loggamma(2 * x - 3 + 0.2j * x).real,
    "phase": lambda x: special.loggamma(-1.3 + x / 9 + 1j * (x - 1)).imag,
    "complex psi": lambda x: (special.psi(x - 1.5 + 0.3j * x) * (1 + 2j)).real,
}


@pytest.mark.parametrize("name", CASES)
def test_values_match_mpmath(name, device):
    FAMILY.check_values(name, device)


def test_bounds_hold_the_values(fast_device):
    check_bounds(SWEEPS, fast_device)


def test_derivatives_match_differences():
    check_slopes(lambda x: [f(x) for f in SWEEPS.values()])


def test_whole_factorials_are_exact():
    found = gpuint.vectorize(lambda n: special.factorial(n))(np.arange(23), device="cpu")
    assert found.tolist() == [math.factorial(n) for n in range(23)]


def test_the_sign_of_zero_picks_the_side_of_the_cut():
    z = np.array([complex(-1.5, 0.0), complex(-1.5, -0.0)])
    found = gpuint.vectorize(lambda z: special.loggamma(z).imag)(z, device="cpu")
    np.testing.assert_allclose(found, [-2 * np.pi, 2 * np.pi], 1e-15)


def test_tails_and_far_peaks_are_integrated():
    def f(x, a):
        far = stats.gamma.pdf(x, a) / x * (a - 1)
        line = abs(special.gamma(2 + 1j * (x - a))) ** 2 + np.exp(-x)
        return [far, line, special.rgamma(x), special.binom(9, x + 4.5), special.beta(1 + x, 2)]

    result = gpuint.quad(f, 0, INF, ([1e4, 3.2e4],), rtol=1e-8, device="cpu")
    expected = [1, 1 + 0.75 * np.pi, 2.8077702420285193, 256, np.log(2)]  # the third is Fransén's
    np.testing.assert_allclose(result.value, [expected] * 2, 1e-8)


@pytest.mark.parametrize(
    ("f", "words"),
    [
        (lambda x: special.polygamma(0.5, x), "whole number from 0 to 100"),
        (lambda x: special.factorial(x, exact=True), "exact=True"),
        (lambda x: special.comb(x, 2, exact=True), "exact=True"),
        (lambda x: special.betaln(1j * x, 2), "betaln on a complex"),
    ],
    ids=["order", "factorial", "comb", "complex"],
)
def test_refusals_name_the_cause(f, words):
    with pytest.raises(gpuint.TraceError, match=words):
        trace(f, np.ones(2))
