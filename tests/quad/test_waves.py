"""Sines, cosines and Bessel functions as weights. test_random_integrals.py has many more."""

import numpy as np
import pytest
from numpy import cos, exp, inf, pi, sin, sqrt
from scipy import special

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


def test_the_work_on_a_finite_range_does_not_grow_with_the_frequency(fast_device):
    """Far up, the integral is the first two terms of its integration by parts."""
    w = 10.0 ** np.arange(6, 14)
    result = gpuint.quad(line_and_bump, 0, 1, (w, 0.0, 0.0), rtol=1e-8, device=fast_device)
    assert_meets(result, sin(w) / (2 * w) - cos(w) / (2 * w * w), 1e-8)
    assert np.max(np.asarray(result.nfev)) < 200


def test_a_step_beyond_the_last_period_that_float64_shows_is_flagged(device):
    def f(x, end):
        return np.where(x < end, cos(x), 0)

    ends = [10, 2.0**60, 1e200]
    status = quietly(gpuint.quad, f, 0, inf, (ends,), limit=20_000, device=device)[2]
    assert status.tolist() == [Status.OK, Status.ROUNDOFF, Status.ROUNDOFF]


def test_an_amplitude_that_overflows_as_it_dies_does_not_diverge(fast_device):
    def f(x, a):
        return np.sinh(a * x) / np.cosh(a * x) / np.tanh(a * x) * x / (1 + x * x) ** 2 * sin(x)

    value, _, status = quietly(gpuint.quad, f, 0, inf, ([1e-9, 0.01],), device=fast_device)
    assert status.tolist() == [Status.OK, Status.NOT_FINITE]
    assert value[0] == pytest.approx(pi / 4 / np.e, rel=1e-10)


def test_waves_that_cancel_each_other_do_not_diverge(fast_device):
    def f(x, share):
        return sqrt(x) * special.j0(x) - share * sqrt(2 / pi) * cos(x - pi / 4)

    value, _, status = quietly(gpuint.quad, f, 0, inf, ([1, 0.9],), device=fast_device)
    assert status.tolist() == [Status.ROUNDOFF, Status.DIVERGENT]
    exact = sqrt(2) * special.gamma(0.75) / special.gamma(0.25) - 1 / sqrt(pi)
    assert value[0] == pytest.approx(exact, rel=1e-9)


KNOTS = np.linspace(0, 10, 50)


def spellings(x, w):
    return [
        np.sinc(w * x) ** 2,
        exp((-1 + 1j * w) * x),
        (cos(w * x) - cos(2 * w * x)) / x,
        (sin(w * x) / x) ** 3,
        abs((exp(1j * w * x) - 1) / x) ** 2,
        special.hankel1(0, abs(w) * x),
        (3 * (sin(0.3 * x) - 0.3 * x * cos(x * 0.3)) / (0.3 * x) ** 3) ** 2,
        np.interp(x, KNOTS, 10 - KNOTS) * sin(w * x),
    ]


def test_waves_as_users_write_them_in_any_units(fast_device):
    w = np.array([0.1, -7, 1e3, 1e9])
    exact = [
        0.5 / abs(w),
        1 / (1 - 1j * w),
        np.log(2) + 0 * w,
        3 * pi / 8 * w * abs(w),
        pi * abs(w),
        1 / abs(w),
        2 * pi + 0 * w,
        10 / w - sin(10 * w) / w**2,
    ]
    result = gpuint.quad(spellings, 0, inf, (w,), rtol=1e-9, device=fast_device)
    assert_meets(result, np.stack(exact, -1), 1e-9)


def test_a_hankel_transform_within_a_function_under_jit(fast_device):
    """One plan serves the calls that need the rule for waves, and those that do not."""

    @gpuint.vectorize
    @gpuint.jit
    def hankel(k, end):
        return gpuint.quad(lambda x: x * special.j0(k * x) / (1 + x * x) ** 1.5, 0, end).value

    k = np.array([1e-3, 0.5, 4])
    for rates, end, exact in [(0 * k, 0.75, 0.2), (k, inf, exp(-k)), (0 * k, 4 / 3, 0.4)]:
        values = np.asarray(hankel(rates, end, device=fast_device))
        np.testing.assert_allclose(values, exact, rtol=1e-10)
