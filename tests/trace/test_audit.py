"""What one trace cannot show: a refusal that the function catches, and random numbers."""

import contextlib
import functools
import random

import numpy as np
import pandas as pd
import pytest
from scipy import interpolate, stats

import gpuint
from tests.trace.harness import assert_refused, trace
from tests.trace.test_refusals import swallowing

X = np.array([0.5, 2.0])
T = np.linspace(0, 1, 30)
RNG = np.random.default_rng(0)
SETTINGS = {"rng": np.random.default_rng(1)}


class Model:
    def __init__(self):
        self.rng, self.calls = np.random.default_rng(2), 0

    def rarely_flips(self, x):
        return x if self.rng.random() < 0.999 else -x

    def counts_its_calls(self, x):
        self.calls += 1
        return 2 * x

    @functools.cached_property
    def weights(self):
        return self.rng.normal(size=3)

    def draws_once(self, x):
        return np.sum(x * self.weights)


def seeds_itself(x):
    return x * np.random.default_rng(3).normal()


def probes_its_argument(x):
    for probe in (len, iter, lambda x: x.unit, lambda x: x.shape[0], lambda x: (x * T)[30]):
        with contextlib.suppress(TypeError, AttributeError, IndexError):
            return probe(x)
    return x


def catches_errors_of_its_own(x):
    for attempt in (lambda: float("many"), lambda: {}["key"], lambda: np.ones(2) + np.ones(3)):
        with contextlib.suppress(ValueError, KeyError):
            return attempt()
    return x


def test_an_integrand_that_catches_its_refusal_does_not_become_0():
    def f(x):
        try:
            return stats.skewnorm.pdf(x, 2)
        except Exception:
            return 0.0

    assert_refused(lambda: gpuint.quad(f, -np.inf, np.inf), r"stats\.skewnorm\.pdf", "skewnorm")


@pytest.mark.parametrize(
    ("f", "cure", "line"),
    [
        (lambda x: stats.rice(2).cdf(x), r"stats\.rice\.cdf", "rice"),
        (lambda x: interpolate.KroghInterpolator(T[:3], T[:3])(x), "tabulate", "Krogh"),
        (lambda x: np.linalg.pinv([[x, 0], [0, 1]]), r"linalg\.pinv", "pinv"),
        (lambda x: x.tobytes(), "no attribute 'tobytes'", "tobytes"),
        (lambda x: (x * pd.Series(T)).median(), "no attribute 'median'", "median"),
        (lambda x: [1, 2][np.floor(x)], r"gpuint\.whole", "floor"),
    ],
)
def test_a_refusal_surfaces_through_except(f, cure, line):
    trace(swallowing(lambda x: 0.0), X)  # the same graph, from the same outer code
    assert_refused(lambda: trace(swallowing(f), X), cure, line)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x + RNG.normal(),
        lambda x: x + 1e-20 * RNG.normal(),
        lambda x: np.sum(x * RNG.normal(size=100)),
        lambda x: x + np.random.rand(),  # noqa: NPY002
        lambda x: x + random.random(),
        lambda x: x + stats.norm.rvs(),
        # These would most likely draw the same twice.
        lambda x: x * random.choice([1] * 999 + [2]),
        lambda x: x * SETTINGS["rng"].poisson(0.001),
        lambda x: x * stats.bernoulli.rvs(0.001),
        Model().rarely_flips,
    ],
)
def test_random_numbers_are_refused_at_every_call(f):
    trace(lambda x: x + 0.5, X)  # so that the graph is not new
    for _ in range(2):
        assert_refused(lambda: gpuint.vectorize(f)(X), "draws random numbers", "x")


@pytest.mark.parametrize(
    "call",
    [
        lambda: gpuint.quad(lambda x: x + RNG.normal(), 0, 1),
        lambda: gpuint.qmc.integrate(lambda x: x + RNG.normal(), 0, 1),
        lambda: gpuint.ode.solve(lambda t, y: y + RNG.normal(), (0, 1), [1]),
        lambda: gpuint.swarm.minimize(lambda x: x[0] + RNG.normal(), [(0, 1)]),
        lambda: gpuint.stencil.evolve(lambda u: u[0] + RNG.normal(), T),
    ],
)
def test_every_solver_refuses_noise(call):
    assert_refused(call, "Draw an array outside", "RNG")


@pytest.mark.parametrize(
    "f",
    [
        seeds_itself,
        Model().draws_once,
        Model().counts_its_calls,
        probes_its_argument,
        catches_errors_of_its_own,
        lambda x: x * stats.norm(1, 2).pdf(1),
        lambda x: x * stats.norm.rvs(random_state=1),
    ],
)
def test_a_function_that_does_the_same_each_time_is_taken(f):
    assert trace(f, X).shape == ()


def test_a_known_function_is_traced_once_whatever_its_numbers():
    calls = []
    for scale in (1.0, 2.0, 3.0):
        calls.clear()
        trace(lambda x: calls.append(1) or x * scale, X)  # noqa: B023
        assert len(calls) == (2 if scale == 1 else 1)
