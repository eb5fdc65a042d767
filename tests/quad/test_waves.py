"""Sines, cosines and Bessel functions as weights. test_random_integrals.py has many more."""

import numpy as np
import pytest
from numpy import cos, exp, inf, pi, sqrt

import gpuint
from gpuint import Status
from tests.quad.checks import assert_meets, quietly


def line_and_bump(x, w, height, level):
    return (level + 1 / (1 + x * x) + height * exp(-((x - 1000) ** 2))) * cos(w * x)


def transform(w, height=0.0, level=0.0, **options):
    return gpuint.quad(line_and_bump, 0, inf, (np.asarray(w, float), height, level), **options)


@pytest.mark.parametrize("count", [4, 2100], ids=["in the pool", "a thread each"])
def test_a_batch_of_cosine_transforms_may_hold_any_frequency(device, count):
    w = np.concatenate([[0, 1e-12, -3], np.linspace(0.1, 10, count - 3)])
    result = transform(w, rtol=1e-8, device=device)
    assert_meets(result, pi / 2 * exp(-abs(w)), 1e-8)
    assert np.all(abs(np.asarray(result.value) - pi / 2 * exp(-abs(w))) <= np.asarray(result.error))


def test_a_far_bump_is_found(device):
    w = np.array([0.01, 1, 5])
    exact = pi / 2 * exp(-w) + sqrt(pi) * exp(-w * w / 4) * cos(1000 * w)
    assert_meets(transform(w, 1.0, device=device), exact, 1e-10)


@pytest.mark.parametrize("level", [1e-3, 1e-30])
def test_a_wave_that_never_dies_diverges(device, level):
    value, _, status = quietly(transform, [0.01, 1, 1e3], level=level, device=device)
    assert np.all(status == Status.DIVERGENT)
    assert np.all(np.isnan(value))
