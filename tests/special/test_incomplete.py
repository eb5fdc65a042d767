"""The incomplete gamma and beta functions, and the distributions that they give."""

import mpmath as mp
import numpy as np
import pytest
from scipy import special, stats

import gpuint
from tests.maths.cases import HUGE, TINY, Case, by_ratio, evenly, grid, pairs
from tests.special.harness import ULPS, Family, check_bounds, check_slopes, slopes_of

INF, NAN = np.inf, np.nan


def lower_beta(a, b, x):
    """Return I by DLMF 8.17.22 as it stands, with digits to spare."""
    value, ahead, behind, steps = mp.mpf(1), mp.mpf(1), 0, []
    while len(steps) < 2 or max(steps[-2:]) > 1e-36:
        k = len(steps) + 1
        m = k // 2
        top = (-(a + m) * (a + b + m) if k % 2 else m * (b - m)) * x / ((a + k - 1) * (a + k))
        ahead, behind = 1 + top / ahead, 1 / (1 + top * behind)
        value *= ahead * behind
        steps.append(abs(ahead * behind - 1))
    return mp.exp(a * mp.log(x) + b * mp.log1p(-x)) / (a * mp.beta(a, b) * value)


@mp.workdps(100)
def beta_tail(a, b, x, upper=False):
    is_below = x < (a + 1) / (a + b + 2)
    tail = lower_beta(a, b, x) if is_below else lower_beta(b, a, 1 - x)
    return 1 - tail if is_below == upper else tail


@mp.workdps(100)
def gamma_tail(a, x, upper=False):
    if a < 1e-30 and upper:  # mpmath's own is slow here, and may not converge for a large a
        return a * mp.e1(x)
    if a > 500:
        return beta_tail(a, mp.mpf(1e60), x / 1e60, upper)
    with mp.workdps(30):
        return mp.gammainc(a, *((x, mp.inf) if upper else (0, x)), regularized=True)


@mp.workdps(100)
def stdtr(df, t):
    tail = beta_tail(df / 2, mp.mpf(0.5), df / (df + t * t)) / 2
    return tail if t < 0 else 1 - tail


def scored(a, b, scores):
    return [(a, b, (a + z * np.sqrt(a * b / (a + b))) / (a + b)) for z in scores]


# fmt: off
GAMMA_POINTS = [
    *pairs(evenly(0, 30, 30), evenly(0, 50, 30)), *pairs(by_ratio(1e-20, 1, 12), evenly(0, 4, 14)),
    *grid([1e-300, 0.3, 7.9, 8], [TINY, 1e-30, 1.99, 2, 690]), *grid([19.9, 20], range(6, 48, 4)),
    *[(a, a + z * a**0.5) for a in (2e3, 1e6, 1e15, 1e26) for z in (-26, -5, 4, 37)],
    (1e4, 1e4), (1e6, 1e6 + 300),
]
BETA_POINTS = [
    *zip(evenly(0, 20, 20), evenly(0, 20, 21), evenly(0, 1, 22), strict=False),
    *[(a, b, x) for a, b in grid([1e-18, 4e-4, 1.9], [1e-9, 0.5, 30]) for x in (1e-200, 0.06, 0.6)],
    *[(a, 1e12, x / 1e12) for a, x in grid([1e-6, 0.7, 12], [1e-3, 1.9, 2.1, 600])],
    *[(1e9, b, 1 - y / 1e9) for b, y in grid([1e-6, 0.5, 3], [0.1, 2.1, 500])],
    *scored(90, 110, [-6, -3, 0.1, 3.4, 4]), *scored(100, 110, [-3.5, 0.1, 3.5]),
    *scored(2e3, 1e8, [-25, 0, 30]), *scored(1e18, 3e17, [-36, 5]), (0.5, 3, TINY),
    *[(a, b, x) for a, b in grid([1, 32], [1, 5]) for x in (1e-7, 0.4, 0.999)],
]
STUDENT_POINTS = [
    *pairs(evenly(0, 30, 15), evenly(-6, 6, 15)), (0.5, -1e300), (1e-9, 3), (3, -1e90),
    *grid([1, 150, 1e7, 1e30], [-37, -2.1, -1.9, 1e-9, 3]),
]
# These are written out, since SciPy's answers vary with its version.
GAMMA_EDGES = [(0, 1, 1), (2, 0, 0), (2, INF, 1), (INF, 2, 0), (HUGE, 3, 0), (3, HUGE, 1),
               *[(a, x, NAN) for a, x in [(0, 0), (INF, INF), (-1, 1), (1, -1), (NAN, 1)]]]
BETA_EDGES = [(2, 3, 0, 0), (2, 3, 1, 1), (0, 2, 0.3, 1), (2, 0, 0.3, 0), (INF, 2, 0.3, 0),
              (2, INF, 0.3, 1), (HUGE, HUGE, 0.4, 0),
              *[(*each, NAN) for each in [(0, 0, 0.5), (-1, 2, 0.5), (2, 3, 1.1), (2, 3, NAN)]]]
STUDENT_EDGES = [(3, 0, 0.5), (3, INF, 1), (3, -INF, 0), (INF, -99, 0), (0, 1, NAN), (3, NAN, NAN)]


def complements(rows):
    return [(*row[:-1], 1 - row[-1]) for row in rows]


COUNTS = grid([0, 2.7, 40], [0.5, 35])
CASES = {
    "gammainc": Case(special.gammainc, gamma_tail, ULPS, GAMMA_POINTS, [], GAMMA_EDGES),
    "gammaincc": Case(special.gammaincc, lambda a, x: gamma_tail(a, x, True), ULPS, GAMMA_POINTS,
                      [], complements(GAMMA_EDGES)),
    "betainc": Case(special.betainc, beta_tail, ULPS, BETA_POINTS, [], BETA_EDGES),
    "betaincc": Case(special.betaincc, lambda a, b, x: beta_tail(a, b, x, True), ULPS, BETA_POINTS,
                     [], complements(BETA_EDGES)),
    "stdtr": Case(special.stdtr, stdtr, ULPS, STUDENT_POINTS, [(INF, -2)], STUDENT_EDGES),
    "chdtr": Case(special.chdtr, lambda k, x: gamma_tail(k / 2, x / 2), ULPS, COUNTS[2:], []),
    "chdtrc": Case(special.chdtrc, lambda k, x: gamma_tail(k / 2, x / 2, True), ULPS, COUNTS[2:],
                   []),
    "pdtr": Case(special.pdtr, lambda k, m: gamma_tail(int(k) + 1, m, True), ULPS, COUNTS,
                 [(-0.5, 1), (2, 0)]),
    "pdtrc": Case(special.pdtrc, lambda k, m: gamma_tail(int(k) + 1, m), ULPS, COUNTS,
                  [(-0.5, 1), (2, 0)]),
}
# fmt: on
FAMILY = Family(CASES)

BY_ARGUMENT = {
    "gammainc": lambda x: special.gammainc(2.5, 2 * x),
    "gammaincc": lambda x: special.gammaincc(30, 25 + 9 * x),
    "betainc": lambda x: special.betainc(0.4, 3.5, x / 6),
    "betaincc": lambda x: special.betaincc(200, 300, 0.38 + x / 30),
    "stdtr": lambda x: special.stdtr(3.5, 2 * x - 3),
}
BY_SHAPE = {
    "gammainc by a": lambda x: special.gammainc(3 * x, 2),
    "gammaincc by both": lambda x: special.gammaincc(1 + x * x, 2 * x),
    "betainc by a": lambda x: special.betainc(3 * x, 2, 0.6),
    "betaincc by all": lambda x: special.betaincc(x, 3 - x, 0.2 + x / 9),
    "stdtr by df": lambda x: special.stdtr(x, -2) + special.stdtr(2 * x, 1) / 9,
}


@pytest.mark.parametrize("name", CASES)
def test_values_match_mpmath(name, device):
    FAMILY.check_values(name, device)


def test_bounds_hold_the_values(fast_device):
    check_bounds(BY_ARGUMENT | BY_SHAPE, fast_device)


def test_derivatives_match_differences():
    check_slopes(lambda x: [f(x) for f in BY_ARGUMENT.values()])


def test_derivatives_hold_at_the_ends_and_for_huge_shapes():
    def f(x):
        ends = special.gammainc(1, x), special.betainc(1, 3, x), special.betaincc(2, 1, x)
        return [*ends, special.gammainc(1e12, 1e12 + x), special.betainc(1e12, 3e12, x)]

    x = np.array([0, 0.2500001, 1])
    ends = np.exp(-x), 3 * (1 - x) ** 2, -2 * x
    expected = [*ends, np.full(3, (2e12 * np.pi) ** -0.5), stats.beta.pdf(x, 1e12, 3e12)]
    np.testing.assert_allclose(slopes_of(f, x).T, expected, 1e-8)


def test_a_derivative_by_a_shape_is_refused():
    with pytest.raises(gpuint.TraceError, match="gammainc by its parameter a"):
        check_slopes(lambda x: [special.gammainc(x, 2)])


def test_sharp_steps_and_long_tails_are_integrated():
    def f(x, a):
        gamma = special.gammainc(a, x) * special.gammaincc(a, x) + np.exp(-x)
        student = special.stdtr(30, x - a - 40) - special.stdtr(30, x - a - 41) + np.exp(-x)
        beta = special.betaincc(a, 3, x / (1 + x)) / (1 + x) ** 2
        return [gamma, student, beta, special.gammaincc(a, x * 1e19) * 1e19]

    a = np.array([0.01, 2.5, 40, 1e5])
    result = gpuint.quad(f, 0, INF, (a,), rtol=1e-8, device="cpu")
    expected = [1 + 1 / special.beta(a, 0.5), 2 + 0 * a, a / (a + 3), a]
    np.testing.assert_allclose(result.value.T, expected, 1e-8)
