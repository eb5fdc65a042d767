"""The ways to call a distribution, and those that are refused."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gpuint
from tests.trace.harness import Suite, assert_close, expressions, trace

X = np.array([0.2, 0.55, 0.9])
DATA, COUNTS = np.linspace(0.1, 4, 40), np.array([0, 1, 2, 7, 9, -1, 2.5, *range(12)])
COV = np.array([[2, 0.5, 0.1], [0.5, 1, -0.3], [0.1, -0.3, 1.5]])
POINTS = np.sin(np.arange(60.0)).reshape(20, 3)


def prior(mean):
    return stats.norm(mean, scale=2)


class Doubled(type(stats.norm)):
    def _pdf(self, x):
        return 2 * super()._pdf(x)


class ByHand(stats.rv_continuous):
    def pdf(self, x, rate):
        return rate * np.exp(-rate * x)

    def _pdf(self, x, rate):
        return 0 * x


CALLS = """
    stats.gamma.pdf(x, 2.5, 0.1, 2)
    stats.gamma.pdf(x=x, scale=2, a=1 + x)
    stats.binom.pmf(k=3, n=7, p=x, loc=1)
    stats.expon.ppf(q=x, scale=x)
    stats.norm(x, 1 + x).pdf(DATA)
    stats.norm(scale=x).logcdf(x=-1)
    prior(x).logpdf(DATA).sum()
    stats.t.logpdf(pd.Series(DATA), 3 + x, x)
    stats.truncnorm(-x, np.inf, x).pdf([-1, 0.5, x])
    stats.uniform.pdf(DATA[:3], [[0], [0.2]], x)
    stats.expon.pdf(x, scale=DATA)
    stats.gamma.pdf(x, [2, -1, 100])
    stats.bernoulli.pmf([1, 1], x)
    stats.poisson.logpmf(COUNTS, x)
    stats.poisson(200 * x).pmf(20 * COUNTS)
    stats.binom.logpmf(COUNTS, 9, x)
    stats.binom.pmf(20 * COUNTS, 180, x)
    stats.nbinom.logpmf(COUNTS, 2.5, x)
    stats.bernoulli.logpmf(COUNTS == 1, x)
    by_hand.pdf(x)
    normal.pdf([x, 2 * x, 1], [0, 1, 0], COV)
    normal.logpdf(x, cov=2)
    normal.pdf([x, 1, -x], 0.5, [[2]])
    normal.pdf(x, [0, 1])
    normal.logpdf(x * POINTS[:4].reshape(2, 1, 2, 3), cov=COV)
    normal.logpdf(POINTS, [x, 0, 1], [1, 2, 3])
    normal.logpdf(POINTS, [0, 0, 1], x)
    normal.logpdf(DATA, x, x)
    normal(cov=[x, 1, 2], mean=[0, 0, 0]).pdf(POINTS[0])
    normal([x, 0, 1], COV * (1 + x)).logpdf(POINTS)
    normal.pdf([0.3, 0.4], [0, 0], [[1, x], [x, 1]], allow_singular=True)
    normal.logpdf([[0.3, 0], [0.3, 1]], [0, 0], [x, 0], allow_singular=True)
    correlated.pdf(np.array([x, 0, 1]))
    factored.logpdf([x, 0, 1])
    singular.logpdf([[x, x], [x, 2]])
"""
VARIABLES = """
    standard.pdf(x)
    shifted.logccdf(x)
    shifted.icdf(x)
    flat.cdf(x)
"""
NAMES = {
    **{"stats": stats, "pd": pd, "prior": prior, "by_hand": ByHand()(3)},
    **{"DATA": DATA, "COUNTS": COUNTS, "COV": COV, "POINTS": POINTS},
    "normal": (normal := stats.multivariate_normal),
    "correlated": normal([0, 1, 0], COV),
    "factored": normal(cov=stats.Covariance.from_cholesky(np.linalg.cholesky(COV))),
    "singular": normal([0, 0], np.ones((2, 2)), allow_singular=True),
}
if HAS_VARIABLES := hasattr(stats, "Normal"):
    NAMES |= {"standard": stats.Normal(), "shifted": stats.Normal(mu=[0, 1], sigma=2)}
    NAMES["flat"] = stats.Uniform(a=0.3, b=0.8)
SUITE = Suite(expressions("x", CALLS.rstrip() + VARIABLES * HAS_VARIABLES, **NAMES), X)


@pytest.mark.parametrize("call", SUITE.names)
def test_a_call_gives_scipys_values_and_shape(call):
    SUITE.check(call, "cpu", 1e-12)


def test_a_traced_covariance_that_is_not_definite_gives_nan():
    def density(rho):
        return [normal.pdf([0, 0], [0, 0], [[1, rho], [rho, 1]], allows) for allows in (0, 1)]

    with pytest.warns(gpuint.AccuracyWarning, match="3 of 4.*not positive definite"):
        got = gpuint.vectorize(density)([0.6, 1, 2, 1 - 1e-12], device="cpu")
    assert_close(got, np.repeat([[1 / (1.6 * np.pi)], *[[np.nan]] * 3], 2, 1))


def test_jit_rebinds_parameters_and_sees_another_distribution():
    model = stats.norm(0, 1)

    def density(x, a):
        return stats.gamma(a, scale=a).pdf(x) * model.pdf(x)

    jitted = gpuint.vectorize(gpuint.jit(density))
    for a in (2.5, 1.0, 300.0, -1.0):
        assert_close(jitted(X, a, device="cpu"), density(X, a), 1e-12)
    model = stats.norm(1, 3)
    assert_close(jitted(X, 2.5, device="cpu"), density(X, 2.5))


def altered():
    frozen = stats.norm()
    frozen.dist._pdf = np.square
    return frozen


def test_any_other_density_is_traced_from_its_own_formula(fast_device):
    def densities(x):
        own = [Doubled(name="norm")(0, 1).pdf(x), altered().pdf(x), stats.erlang.logpdf(x, 2)]
        return [*own, stats.rice(0.8, scale=2).pdf(x), stats.nakagami.pdf(1, x), stats.levy.pdf(x)]

    x = np.array([-1, 0, 0.3, 2.5])
    assert_close(gpuint.vectorize(densities)(x, device=fast_device), [*map(densities, x)], 1e-12)


REFUSED = {
    "scipy.stats.ncx2.pdf": lambda x: stats.ncx2.pdf(x, 2, 1),
    "scipy.stats.skewnorm.cdf": lambda x: stats.skewnorm(x).cdf(1),
    "scipy.stats.gamma.ppf": lambda x: stats.gamma.ppf(x, 2),
    "scipy.stats.geom.pmf": lambda x: stats.geom.pmf(2, x),
    "scipy.stats.norm.sf": lambda x: type(stats.norm)(a=0, name="norm").sf(x),
    "scipy.stats.multivariate_normal.cdf": lambda x: normal([x, 0]).cdf([0, 0]),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_not_listed_is_refused_by_name(name):
    with pytest.raises(gpuint.TraceError, match=rf"test_calls.py:\d+ calls {name},.*tabulate"):
        trace(REFUSED[name], X)


@pytest.mark.parametrize(
    ("f", "error", "words"),
    [
        (lambda x: stats.norm.pdf(1j * x), gpuint.TraceError, "norm.pdf on a complex"),
        (lambda x: stats.gamma.pdf(x), TypeError, "argument: 'a'"),
        (lambda x: stats.norm.pdf(x, sigma=2), TypeError, "sigma"),
        (lambda x: normal.pdf([x, x, x], [0, 0]), ValueError, "broadcast"),
        (lambda x: normal.pdf([0, 0], [0, 0], [x, x, x]), ValueError, "has 2 dimensions"),
        (lambda x: normal.pdf([x, x], cov=np.ones((2, 2))), np.linalg.LinAlgError, "singular"),
    ],
    ids=["complex", "no shape", "keyword", "long x", "long cov", "singular"],
)
def test_a_wrong_call_names_its_cause(f, error, words):
    with pytest.raises(error, match=words):
        trace(f, X)


def test_the_tracer_does_not_import_scipy():
    script = "import sys, gpuint._trace.tracing; assert 'scipy' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
