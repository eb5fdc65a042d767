"""Singular points and knots inside the range, which quad finds for each element."""

import numpy as np
import pytest
from numpy import cos, exp, inf, log, pi, sin, sqrt
from scipy import special

from gpuint import Status, quad
from tests.quad.checks import assert_meets, assert_right_or_flagged, quietly

PLACE, POWER = np.random.default_rng(0).uniform([0.1, -0.8], [0.9, -0.1], (200, 2)).T
K = np.array([0.1, 0.5, 0.77, 0.95])
ELECTRONVOLT = 1.602176634e-19


def pole(x, c, p):
    return abs(x - c) ** p


@pytest.mark.parametrize("count", [3, 200])
def test_each_element_has_a_pole_of_its_own(device, count):
    c, p = PLACE[:count], POWER[:count]
    result = quad(pole, 0, 1, (c, p), device=device)
    assert_meets(result, (c ** (p + 1) + (1 - c) ** (p + 1)) / (p + 1), 1e-10)
    assert np.max(np.asarray(result.nfev)) < 200


def test_only_a_pole_that_has_no_integral_diverges(fast_device):
    p = np.array([[-2], [-1.001], [-1], [-0.99], [-0.95]])
    outcome = quietly(quad, pole, 0, 1, (PLACE, p), device=fast_device)
    assert np.all((outcome[2] == Status.DIVERGENT) == (p <= -1))
    rate = np.where(p > -1, p + 1, np.nan)
    assert_right_or_flagged(outcome, (PLACE**rate + (1 - PLACE) ** rate) / rate, 1e-10)


def test_a_power_that_is_written_as_an_exponential_does_not_diverge(fast_device):
    p = np.array([0.1, 0.9, 0.999, 1, 1.1])
    value, _, status = quietly(
        quad, lambda x, p: exp(-p * log(1 - x)), 0, 1, (p,), device=fast_device
    )
    assert status.tolist() == [Status.OK] * 3 + [Status.DIVERGENT] * 2
    np.testing.assert_allclose(value[:3], 1 / (1 - p[:3]), rtol=1e-10)


def barely(x, c, p, k, softening, height):
    d = abs(x - c)
    return d**p * (-log(d)) ** k + height / (d + softening)


def test_mass_beyond_the_reach_of_float64_is_no_divergence(fast_device):
    c, k = np.array([0, 0.3, 1])[:, None, None], np.array([[1], [2]])
    p = [-0.94, -0.97, -0.99, -0.999, -1.3]
    status = quietly(quad, barely, 0, 1, (c, p, k, 1.0, 0.0), device=fast_device)[2]
    assert np.all((status == Status.DIVERGENT) == (np.array(p) < -1))
    arguments = 1.0, 0.0, 0.0, [1e-17, 1e-30, 1e-100, 0], 1.0
    status = quietly(quad, barely, 0, 1, arguments, device=fast_device)[2]
    assert status.tolist() == [Status.ROUNDOFF] * 3 + [Status.DIVERGENT]


def test_a_faint_pole_on_a_background_diverges(fast_device):
    def f(x, height):
        return exp(-x) + height / abs(x - 3.3)

    status = quietly(quad, f, 0, 10, ([1e-10, 1e-13, 1e-16],), device=fast_device)[2]
    assert np.all(status == Status.DIVERGENT)


def test_many_logarithms_are_found_at_the_zeros_of_a_wave(fast_device):
    periods = np.array([[1], [2], [30]])
    result = quad(lambda x, k: log(abs(cos(x) - k)), 0, 2 * pi * periods, (K,), device=fast_device)
    assert_meets(result, -2 * pi * log(2) * periods + 0 * K, 1e-10)


def test_a_pole_may_lie_between_two_floats(fast_device):
    result = quad(
        lambda x, k: 1 / sqrt(abs(cos(x) - k)), 0, pi, (K,), rtol=1e-9, device=fast_device
    )
    assert_meets(
        result, sqrt(2) * (special.ellipk((1 - K) / 2) + special.ellipk((1 + K) / 2)), 1e-9
    )


def test_a_divisor_may_touch_0_without_crossing_it(fast_device):
    result = quad(lambda x, c: log(1 - cos(x - c)), 0, 2 * pi, (K,), device=fast_device)
    assert_meets(result, np.full(4, -2 * pi * log(2)), 1e-10)


def test_the_band_edges_of_a_chain_are_found_in_joules(fast_device):
    def states(e, t):
        return np.where(abs(e) < 2 * t, 1 / (pi * sqrt(4 * t * t - e * e)), 0)

    assert_meets(
        quad(states, -inf, inf, (K * ELECTRONVOLT,), device=fast_device), np.ones(4), 1e-10
    )


def test_the_van_hove_singularity_of_a_square_lattice_is_found(fast_device):
    def states(e, centre):
        return special.ellipk(1 - (e - centre) ** 2 / 16) / (2 * pi**2)

    centre = np.append(K, 0)
    result = quad(states, centre - 4, centre + 4, (centre,), device=fast_device)
    assert_meets(result, np.ones(5), 1e-10)


def test_an_inner_integral_finds_a_pole_that_moves(fast_device):
    def potential(x):
        return quad(lambda y: abs(x - y) ** -0.5, 0, 1).value

    assert_meets(quad(potential, 0, 1, device=fast_device), 8 / 3, 1e-10)


KNOTS = np.linspace(-18, 18, 3000)
LOGS = sin(3 * KNOTS) - KNOTS**2 / 20


def test_the_knots_of_a_table_on_logarithmic_axes_are_break_points(fast_device):
    result = quad(
        lambda k: exp(np.interp(log(k), KNOTS, LOGS)), exp(-18), exp(18), device=fast_device
    )
    exact = np.sum(np.diff(exp(LOGS + KNOTS)) / np.diff(LOGS + KNOTS) * np.diff(KNOTS))
    assert_meets(result, exact, 1e-10)
    assert result.nfev < 1.1 * 23 * len(KNOTS)


def test_a_table_is_cut_at_its_knots_along_any_monotone_curve(fast_device):
    def f(x, sign):
        return np.interp(sign * (x + x**3), KNOTS, LOGS) * (1 + 3 * x**2)

    end = np.roots([1, 0, 1, -18]).real.max()
    result = quad(f, -end, end, ([1, -1],), device=fast_device)
    exact = np.sum((LOGS[1:] + LOGS[:-1]) / 2 * np.diff(KNOTS))
    assert_meets(result, np.full(2, exact), 1e-10)
    assert np.max(np.asarray(result.nfev)) < 3 * 23 * len(KNOTS)
