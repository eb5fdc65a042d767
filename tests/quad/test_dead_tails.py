"""inf / inf and 0 * inf count as 0 where bounds show that nothing is left, and only there."""

import numpy as np
from numpy import exp, inf, log, pi, sqrt
from scipy import special

from gpuint import Status, quad
from tests.quad.checks import assert_meets, quietly

H, C, KB, ELECTRONVOLT = 6.62607015e-34, 299792458.0, 1.380649e-23, 1.602176634e-19


def test_the_derivative_of_a_fermi_function_is_found_in_si_units(device):
    def window(energy, level, temperature):
        z = (energy - level) / (KB * temperature)
        return exp(z) / (exp(z) + 1) ** 2 / (KB * temperature)

    level, temperature = 5 * ELECTRONVOLT, np.logspace(0, 5, 6)
    result = quad(window, 0, inf, (level, temperature), device=device)
    assert_meets(result, special.expit(level / (KB * temperature)), 1e-10)
    assert np.max(np.asarray(result.nfev)) < 4000


def test_the_derivative_of_plancks_law_holds_in_wavelength(fast_device):
    def slope(length, temperature):
        z = H * C / (length * KB * temperature)
        return 2 * H * C**2 / length**5 * exp(z) / (exp(z) - 1) ** 2 * z / temperature

    temperature = np.array([2.7, 300, 5772, 1e8])
    exact = 8 * (pi * KB * temperature) ** 4 / (15 * H**3 * C**2 * temperature)
    assert_meets(quad(slope, 0, inf, (temperature,), device=fast_device), exact, 1e-10)


def test_an_overflow_where_there_is_mass_is_not_finite(fast_device):
    def quotient(x, a):
        return np.sinh(a * x) / np.sinh(x)

    a = np.array([0.1, 0.5, 0.9, 0.999, 1, 2])
    value, _, status = quietly(quad, quotient, 0, inf, (a,), device=fast_device)
    assert status.tolist() == [Status.OK] * 3 + [Status.NOT_FINITE] * 3
    np.testing.assert_allclose(value[:3], pi / 2 * np.tan(pi * a[:3] / 2), rtol=1e-10)


def test_a_tail_that_comes_back_beyond_an_overflow_has_not_died(fast_device):
    def revived(x, height, place):
        return exp(x) * (1 + height * exp(x - (x - place) ** 2)) / (1 + exp(x)) ** 2

    args = [0, 1, 1], [2000, 2000, 1e6]
    value, _, status = quietly(quad, revived, -inf, inf, args, device=fast_device)
    assert status.tolist() == [Status.OK, Status.NOT_FINITE, Status.NOT_FINITE]
    np.testing.assert_allclose(value[0], 1, rtol=1e-10)


def test_a_high_power_may_overflow_once_the_exponential_has_won(fast_device):
    n = np.array([5, 50, 100, 150])
    value, _, status = quietly(quad, lambda x, n: x**n * exp(-x), 0, inf, (n,), device=fast_device)
    assert status.tolist() == [Status.OK] * 3 + [Status.NOT_FINITE]
    np.testing.assert_allclose(value[:3], special.factorial(n[:3]), rtol=1e-10)


def test_a_nan_outside_a_domain_is_no_dead_tail(fast_device):
    _, _, status = quietly(quad, lambda x: sqrt(100 - x) * exp(-x), 0, inf, device=fast_device)
    assert status == Status.NOT_FINITE


def test_entropies_hold_where_a_probability_underflows_or_rounds_to_1(fast_device):
    def entropy(x):
        p = 1 / (exp(x) + 1)
        return -p * log(p) - (1 - p) * log(1 - p)

    assert_meets(quad(entropy, -inf, inf, device=fast_device), pi**2 / 3, 1e-10)


def test_a_vague_prior_may_be_written_in_logarithms(fast_device):
    def density(x, a):
        return exp(special.xlogy(a - 1, x) - x - special.gammaln(a))

    result = quad(density, 0, inf, ([0.01, 0.5, 300],), rtol=1e-8, device=fast_device)
    assert_meets(result, np.ones(3), 1e-8)


def test_a_peak_is_found_beyond_a_tail_that_looked_like_a_power(fast_device):
    def f(x, place):
        u = log(x)
        return (
            exp(-(((u - 134.6) / 5) ** 2) / 2) / 1600 + exp(-(((u - place) / 7e-4) ** 2) / 2)
        ) / x

    start = 10 ** np.linspace(63, 68, 11)
    result = quad(f, start, inf, (251.8,), atol=1e-5, device=fast_device)
    exact = sqrt(2 * pi) * (7e-4 + special.ndtr((134.6 - log(start)) / 5) / 320)
    assert_meets(result, exact, 0, 1e-5)


def test_a_faint_tail_that_does_not_fall_is_flagged_where_it_overflows(fast_device):
    def f(x, knee, p):
        u = x**2.5
        return np.where(u < knee, u**-1.6, knee**-1.6 * (u / knee) ** p) * 2.5 * x**1.5

    value, _, status = quietly(quad, f, 1, inf, (1e40, [-1, -2]), device=fast_device)
    assert status[0] != Status.OK
    assert status[1] == Status.OK
    np.testing.assert_allclose(value[1], 1 / 0.6, rtol=1e-10)


def test_a_trace_of_mass_does_not_end_the_search_at_an_overflow(fast_device):
    def logistic(x, place, width):
        z = (x - place) / width
        return exp(z) / (1 + exp(z)) ** 2 / abs(width)

    width = np.outer([1, -1], np.logspace(60, 90, 61))
    result = quad(logistic, -inf, inf, (72 * width, width), rtol=1e-3, device=fast_device)
    assert_meets(result, np.ones(width.shape), 1e-3)


def test_a_tail_may_be_sampled_before_the_mass_is_found(fast_device):
    def f(x, unit):
        u = sqrt(x / unit)
        return np.sinh(u) / np.cosh(u) ** 1.25 * u / (2 * x)

    result = quad(f, 0, inf, (np.logspace(-60, -50, 21),), device=fast_device)
    assert_meets(result, np.full(21, 4.0), 1e-10)
