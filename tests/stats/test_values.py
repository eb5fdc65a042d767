"""Every method of every distribution against SciPy, and against mpmath where SciPy loses digits."""

import functools
import itertools

import mpmath as mp
import numpy as np
import pytest
from numpy import inf, nan
from scipy import stats

import gpuint
from gpuint._trace.scipy.stats.families import FAMILIES
from tests.trace.harness import assert_close

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # SciPy's own

# Valid shapes, of which the first serve as fixed ones, and invalid shapes.
POSITIVE = [(2.5,), (1,), (0.5,), (70,)], [(0,), (-1,), (nan,)]
SHAPES = {
    "beta": ([(2.5, 3), (1, 1), (0.5, 2), (1, 70)], [(0, 1), (2, -1)]),
    "truncnorm": ([(-1, 2), (0.5, inf), (-inf, -3), (40, 41)], [(1, 1), (2, 1), (nan, 1)]),
    "t": ([(4.5,), (1,), (0.5,), (inf,)], POSITIVE[1]),
    "poisson": ([(2.5,), (0,), (70,)], [(-1,), (nan,)]),
    "binom": ([(7, 0.3), (7, 0), (7, 1), (0, 0.3), (70, 0.9)], [(-1, 0.3), (7, 2), (7, -1)]),
    "nbinom": ([(2.5, 0.3), (3, 1), (70, 0.9)], [(0, 0.3), (2, 0), (2, 2)]),
    "bernoulli": ([(0.3,), (0,), (1,)], [(-1,), (2,), (nan,)]),
}
PLACES = [-30, -3, -1, -0.25, 0, 0.25, 0.5, 1, 1.5, 2, 3, 7, 30, 40.5, nan]
LEVELS = [-1, 0, 1e-3, 0.3, 0.5, 0.9, 1, 1.5, nan]
DENSITIES = ("pdf", "logpdf", "pmf", "logpmf")
METHODS = [(name, method) for name, family in FAMILIES.items() for method in family.methods()]


def shapes_of(name):
    return SHAPES.get(name, POSITIVE if getattr(stats, name).numargs else ([()], []))


def together(cases, device):
    """Return each method's values on its rows of arguments, all of them traced, from one kernel."""
    table = np.ones((max(map(len, cases.values())), len(cases), 5))
    for k, rows in enumerate(cases.values()):
        table[: len(rows), k, : len(rows[0])] = rows

    def every(row):
        return [
            getattr(getattr(stats, name), method)(*[row[k, j] for j in range(len(rows[0]))])
            for k, ((name, method), rows) in enumerate(cases.items())
        ]

    values = np.asarray(gpuint.vectorize(every)(gpuint.whole(table, 2), device=device))
    return {key: values[: len(rows), k] for k, (key, rows) in enumerate(cases.items())}


def usual_rows(name, method):
    valid, invalid = shapes_of(name)
    places = [(-2,)] if FAMILIES[name].is_discrete else [(-2, 0.5), (0, 0), (0, -1), (nan, 1)]
    rows = [(*shapes, *places[0]) for shapes in valid + invalid]
    rows += [(*valid[0], *place) for place in places[1:]]
    xs = np.multiply(PLACES, 1 if FAMILIES[name].is_discrete else 0.5) - 2
    return [(x, *row) for row in rows for x in (LEVELS if method in ("ppf", "isf") else xs)]


def limit_rows(name, method):
    """Return the ends of float64's range, with the first valid shapes."""
    rest = (*shapes_of(name)[0][0], *((0,) if FAMILIES[name].is_discrete else (0, 1)))
    return [(x, *rest) for x in (-inf, inf, -1e308, 1e308)]


def gamma(x, a):
    return (a - 1) * mp.log(x) - x - mp.loggamma(a)


def beta(x, a, b):
    return (a - 1) * mp.log(x) + (b - 1) * mp.log1p(-x) - mp.log(mp.beta(a, b))


def student(x, df):
    return -(df + 1) / 2 * mp.log1p(x * x / df) - mp.log(mp.sqrt(df) * mp.beta(df / 2, 0.5))


def binomial(k, n, p):
    return mp.log(mp.binomial(n, k)) + k * mp.log(p) + (n - k) * mp.log1p(-p)


def negative_binomial(k, n, p):
    return mp.log(mp.binomial(n + k - 1, k)) + n * mp.log(p) + k * mp.log1p(-p)


def truncated_sf(x, a, b):
    return (mp.ncdf(-x) - mp.ncdf(-b)) / (mp.ncdf(-a) - mp.ncdf(-b))


def truncated_isf(q, a, b):
    return mp.findroot(lambda x: mp.log(truncated_sf(x, a, b) / q), a - mp.log(q) / a)


# The answer, and rows of x and the shapes. Each is within 1e-12, for all their conditioning.
# fmt: off
HARD = {
    ("gamma", "logpdf"): (gamma, [(1e6 + 900, 1e6), (1e14, 1e14), (1e-300, 1e-3), (1e-20, 2.5)]),
    ("chi2", "logpdf"): (lambda x, df: gamma(x / 2, df / 2) - mp.log(2), [(1e7 - 3000, 1e7)]),
    ("invgamma", "logpdf"): (lambda x, a: gamma(1 / x, a) - 2 * mp.log(x), [(1.001e-6, 1e6)]),
    ("beta", "logpdf"): (beta, [(0.2503, 1e6, 3e6), (3e-12, 2, 1e12), (1e-200, 1e-3, 5)]),
    ("t", "logpdf"): (student, [(3, 1e5), (30, 1e15), (1e100, 3), (0.1, 1e-5)]),
    ("poisson", "logpmf"): (lambda k, mu: gamma(mu, k + 1), [(1e7, 1e7 + 5e3), (0, 1e-30)]),
    ("binom", "logpmf"): (binomial, [(3e6, 1e7, 0.3001), (0, 9, 1e-30), (9, 9, 1 - 1e-12)]),
    ("nbinom", "logpmf"): (negative_binomial, [(7e6, 3e6, 0.3001), (4, 1e12, 1 - 3e-12)]),
    ("cauchy", "logpdf"): (lambda x: -mp.log(mp.pi * (1 + x * x)), [(1e200,)]),
    ("cauchy", "sf"): (lambda x: mp.acot(x) / mp.pi, [(1e200,)]),
    ("cauchy", "ppf"): (lambda q: -mp.cot(mp.pi * q), [(1e-200,), (0.5 + 1e-12,), (1 - 1e-12,)]),
    ("laplace", "logsf"): (lambda x: mp.log(mp.exp(-x) / 2), [(900,)]),
    ("logistic", "pdf"): (lambda x: mp.sech(x / 2) ** 2 / 4, [(-700,), (700,)]),
    ("expon", "logcdf"): (lambda x: mp.log1p(-mp.exp(-x)), [(1e-20,), (600,)]),
    ("gamma", "logcdf"): (lambda x, a: mp.log1p(-mp.gammainc(a, x) / mp.gamma(a)), [(300, 2.5)]),
    ("pareto", "cdf"): (lambda x, b: 1 - x**-b, [(1 + 1e-12, 2.5)]),
    ("truncnorm", "sf"): (truncated_sf, [(50.1, 50, inf), (20, -1, 21)]),
    ("truncnorm", "isf"): (truncated_isf, [(0.3, 50, inf), (1e-30, 30, 100), (0.9, 900, 901)]),
}
# fmt: on


@functools.cache
def traced(is_density, device):
    """Return values for the usual rows, then the limits, then the hard ones."""
    cases = {}
    for name, method in METHODS:
        place = (0,) if FAMILIES[name].is_discrete else (0, 1)
        hard = [(*row, *place) for row in HARD.get((name, method), (None, []))[1]]
        if (method in DENSITIES) == is_density:
            cases[name, method] = usual_rows(name, method) + limit_rows(name, method) + hard
    return together(cases, device)


def assert_is_scipys(got, name, method, rows):
    """Compare with SciPy. Its logarithms of tails may be those of rounded probabilities."""
    distribution = getattr(stats, name)
    if method in ("logcdf", "logsf"):
        got, method = np.exp(got), method[3:]
    expected = getattr(distribution, method)(*np.transpose(rows))
    # Older SciPy takes a tail for 1 less the other, and has no closed form for every logpdf.
    is_absolute = method != "pdf" and method != "pmf"
    is_lost = (expected == -inf) & (got < -745) | np.isinf(got) & np.isnan(expected)
    assert_close(got[~is_lost], expected[~is_lost], 2e-12, 2e-14 if is_absolute else 1e-300)


@pytest.mark.parametrize("name", FAMILIES)
def test_densities_with_traced_parameters_are_scipys(name, device):
    for method in FAMILIES[name].methods()[:2]:
        rows = usual_rows(name, method)
        assert_is_scipys(traced(True, device)[name, method][: len(rows)], name, method, rows)


@pytest.mark.parametrize("name", FAMILIES)
def test_tails_and_quantiles_with_traced_parameters_are_scipys(name):
    for method in FAMILIES[name].methods()[2:]:
        rows = usual_rows(name, method)
        assert_is_scipys(traced(False, "cpu")[name, method][: len(rows)], name, method, rows)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_farthest_tails_have_their_limits(name):
    limits = {"pdf": (0, 0), "pmf": (0, 0), "cdf": (0, 1), "sf": (1, 0)}
    for method in set(FAMILIES[name].methods()) - {"ppf", "isf"}:
        start = len(usual_rows(name, method))
        got = traced(method in DENSITIES, "cpu")[name, method][start : start + 4]
        got = np.exp(got) if method.startswith("log") else got
        assert_close(got, limits[method.removeprefix("log")] * 2, 0, 1e-300)


@pytest.mark.parametrize(("name", "method"), HARD)
def test_large_shapes_and_far_tails_match_mpmath(name, method):
    answer, rows = HARD[name, method]
    with mp.workdps(60):
        expected = [float(answer(*map(mp.mpf, row))) for row in rows]
    assert_close(traced(method in DENSITIES, "cpu")[name, method][-len(rows) :], expected, 1e-12)


def fixed_cases():
    for name, family in FAMILIES.items():
        valid, invalid = shapes_of(name)
        yield from ((name, method, valid[0]) for method in family.methods())
        yield from itertools.product([name], family.methods()[1:2], valid[1:] + invalid[:1])


def test_frozen_distributions_with_fixed_parameters_are_scipys():
    cases, x = list(fixed_cases()), np.array([*PLACES, 1e-3, 0.9])
    frozen = functools.cache(lambda name, shapes: getattr(stats, name)(*shapes))
    methods = [getattr(frozen(name, shapes), method) for name, method, shapes in cases]
    got = gpuint.vectorize(lambda x: [method(x) for method in methods])(x, device="cpu")
    for column, (name, method, shapes) in zip(got.T, cases, strict=True):
        assert_is_scipys(column, name, method, [(each, *shapes) for each in x])
