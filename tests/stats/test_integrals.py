"""Densities as integrands."""

import numpy as np
import pytest
from numpy import inf
from scipy import integrate, stats

import gpuint
from gpuint._trace.scipy.stats.families import FAMILIES
from tests.stats.test_values import shapes_of
from tests.trace.harness import assert_close

CONTINUOUS = [name for name, family in FAMILIES.items() if not family.is_discrete]
LOCS, SCALES = np.transpose([(0, 1), (3, 2), (5e-9, 1e-9), (0, 1e-30), (-2e30, 3e29)])


def assert_integrates(result, expected, rtol=1e-9):
    assert np.all(np.asarray(result.status) == gpuint.Status.OK)
    assert_close(result.value, np.broadcast_to(expected, np.shape(result.value)), rtol)


@pytest.mark.parametrize("names", [CONTINUOUS[::2], CONTINUOUS[1::2]], ids=["even", "odd"])
def test_densities_have_unit_mass_on_the_whole_line_in_any_units(names):
    def densities(x, loc, scale):
        return [getattr(stats, name).pdf(x, *shapes_of(name)[0][0], loc, scale) for name in names]

    assert_integrates(gpuint.quad(densities, -inf, inf, (LOCS, SCALES), device="cpu"), 1)


def test_a_singular_end_of_the_support_may_lie_inside_the_range(fast_device):
    a = np.array([[0.1], [0.5], [1], [2.5], [17.5], [1e4]])
    arguments = a, LOCS, SCALES
    assert_integrates(gpuint.quad(stats.gamma.pdf, -inf, inf, arguments, device=fast_device), 1)


def test_the_ends_of_a_beta_density_are_powers_to_the_guard():
    result = gpuint.quad(stats.beta.pdf, 0, 1, ([0.1, 0.5, 2, 8], [0.3, 0.5, 3, 4]), device="cpu")
    assert_integrates(result, 1)
    assert np.all(result.nfev[2:] == 23)  # one panel, for a polynomial


def test_an_inner_integral_breaks_at_ends_that_move():
    def convolution(y):
        inner = gpuint.quad(lambda t: stats.uniform.pdf(t) * stats.expon.pdf(y - t), -inf, inf)
        return inner.value, inner.nfev

    value, nfev = gpuint.vectorize(convolution)([0.5, 3], device="cpu").T
    assert_close(value, [1 - np.exp(-0.5), np.exp(-2) - np.exp(-3)], 1e-10)
    assert np.all(nfev < 200)  # closing in on one jump takes over 1,000


def test_a_shape_may_be_the_variable():
    def likelihood(a):
        return np.prod(stats.gamma(a, scale=0.1).pdf([1.2, 1.9, 1.5])) * stats.expon.pdf(a, 0, 9)

    expected = integrate.quad(likelihood, 0, 100, epsabs=0, epsrel=1e-12)[0]
    result = gpuint.quad(likelihood, 0, inf, device="cpu")
    assert_integrates(result, expected)
    assert result.nfev < 1000


def test_a_random_effect_is_integrated_out_of_counts():
    counts = np.random.default_rng(3).poisson(4, 30)

    def joint(u, s):
        return np.exp(stats.poisson.logpmf(counts, np.exp(1 + u)).sum()) * stats.norm(0, s).pdf(u)

    expected = integrate.quad(joint, -2, 2, (0.7,), epsabs=0, epsrel=1e-12)[0]
    assert_integrates(gpuint.quad(joint, -inf, inf, (0.7,), device="cpu"), expected)


def test_an_orthant_of_a_correlated_normal():
    density = stats.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]]).pdf
    result = gpuint.cubature(density, [0, 0], [inf, inf], rtol=1e-8, device="cpu")
    assert_integrates(result, 0.25 + np.arcsin(0.6) / (2 * np.pi), 1e-8)
