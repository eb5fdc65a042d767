"""Mass that lies far from a rule's samples: at extreme scales, at ends, and in inner integrals.

Expected values are closed forms.
"""

import numpy as np
import pytest
from numpy import exp, inf, log, pi, sqrt
from scipy import integrate, special

import gpuint
from gpuint import Status, cubature, quad
from tests.quad.checks import assert_meets, assert_right_or_flagged, quietly

SCALES = 10.0 ** np.arange(-90, 91, 9)


def normal(x, mean, sigma):
    return exp(-(((x - mean) / sigma) ** 2) / 2) / (sigma * sqrt(2 * pi))


def lognormal(x, median, sigma):
    return normal(log(x / median), 0, sigma) / x


def power(x, p, core, weight, q):
    return (x + core) ** -p + weight * x**-q


def logarithmic_end(x, a):
    return 1 / (x * (-log(x)) ** a)


@pytest.mark.essential
def test_a_peak_in_the_logarithm_is_found_on_a_wide_range(device):
    medians = np.geomspace(10, 1e5, 23)
    assert_meets(quad(lognormal, 1, 1e6, (medians, 0.05), device=device), np.ones(23), 1e-10)
    in_metres = quad(lognormal, 1e-9, inf, (medians * 1e-9, 0.05), device=device)
    assert_meets(in_metres, np.ones(23), 1e-10)
    assert_meets(quad(lognormal, 0, inf, (SCALES, 0.5), device=device), SCALES**0, 1e-10)


def test_a_peak_in_a_root_is_found(fast_device):
    def maxwell(energy, speed):
        return exp(-4 * (sqrt(energy) - speed) ** 2) / sqrt(energy)

    result = quad(maxwell, 0, 1e7, (np.linspace(10, 1000, 50),), device=fast_device)
    assert_meets(result, np.full(50, sqrt(pi)), 1e-10)


def test_a_peak_is_found_under_a_power_law_that_has_underflowed(fast_device):
    def two_peaks(x, far):
        u = x**0.35
        return (normal(u, 10 * far, 10) + normal(u, 5e-3, 1e-6)) * 0.35 * x**-0.65

    far = np.linspace(37, 39, 41)  # widths, so that its tail is subnormal at 0
    assert_meets(quad(two_peaks, 0, inf, (far,), device=fast_device), 2 + 0 * far, 1e-10)


def test_mass_is_found_in_any_units(fast_device):
    scales = 10.0 ** np.arange(-240, 241, 20)
    decay = quad(lambda x, s: exp(-x / s), 0, inf, (scales,), device=fast_device)
    assert_meets(decay, scales, 1e-10)
    masses = quad(normal, 0, inf, (SCALES, 0.02 * SCALES), device=fast_device)
    assert_meets(masses, SCALES**0, 1e-10)


def test_samples_that_an_overflow_has_made_0_are_not_trusted(fast_device):
    kt = 1.380649e-23 * np.array([1e-10, 2.725, 1e7])
    photons = quad(lambda e, kt: e**2 / np.expm1(e / kt), 0, inf, (kt,), device=fast_device)
    assert_meets(photons, 2 * special.zeta(3) * kt**3, 1e-10)

    def tilted(x):
        return exp(0.97 * x) * (exp(x) / (1 + exp(x)) ** 2)

    outcome = quietly(quad, tilted, -700, 700, rtol=1e-8, device=fast_device)
    assert_right_or_flagged(outcome, special.beta(1.97, 0.03), 1e-8)


@pytest.mark.essential
def test_a_power_law_is_followed_only_as_far_as_it_holds(device):
    lower, upper, p = [1e-60, 1, 0, 0], [1, 1e40, 1, 1], [0.99, 0.9, 0.9, 0.99]
    result = quad(power, lower, upper, (p, [0, 0, 1e-39, 0], 0.0, 0.5), device=device)
    assert_meets(result, [100 * (1 - 10**-0.6), 10 * (1e4 - 1), 10 * (1 - 10**-3.9), 100], 1e-10)
    second = quietly(quad, power, 0, 1, (0.5, 0.0, 1e-7, 0.99), rtol=1e-6, device=device)
    assert_right_or_flagged(second, 2.00001, 1e-6)


@pytest.mark.parametrize("rtol", [1e-2, 1e-3, 1e-10])
def test_a_logarithmic_end_is_no_power_law(fast_device, rtol):
    a = np.linspace(1.5, 6, 46)
    outcome = quietly(quad, logarithmic_end, 0, 0.5, (a,), rtol=rtol, device=fast_device)
    assert_right_or_flagged(outcome, log(2) ** (1 - a) / (a - 1), rtol)
    divergent = quietly(quad, logarithmic_end, 0, 0.5, ([0.5, 1],), rtol=rtol, device=fast_device)
    assert np.all(divergent[2] != Status.OK)


def test_a_singularity_inside_the_range_is_right_or_flagged(fast_device):
    rng = np.random.default_rng(0)
    c = np.append(rng.uniform(0, 1, 200), 0.9833347065534214)
    p = np.append(rng.uniform(0.1, 0.9, 200), 0.4085910274685207)
    outcome = quietly(quad, lambda x, c, p: abs(x - c) ** -p, 0, 1, (c, p), device=fast_device)
    assert_right_or_flagged(outcome, (c ** (1 - p) + (1 - c) ** (1 - p)) / (1 - p), 1e-10)


def test_a_peak_in_the_outer_variable_is_found_through_the_inner_integral(fast_device):
    def marginal(x, mean):
        return quad(lambda y: normal(x, mean, 1) * normal(y, 0, 1), -inf, inf).value

    result = quad(marginal, -inf, inf, (np.linspace(0, 200, 9),), device=fast_device)
    assert_meets(result, np.ones(9), 1e-10)


@pytest.mark.essential
def test_a_spot_on_a_triangle_is_found(fast_device):
    def strip(x, c):
        return quad(lambda y: 1 + normal(np.hypot(x - c, y - 0.2), 0, 1e-3), 0, 1 - x).value

    result = quad(strip, 0, 1, (np.linspace(0.05, 0.45, 7),), device=fast_device)
    assert_meets(result, np.full(7, 0.5 + 1e-3 * sqrt(2 * pi)), 1e-10)


def test_a_small_disc_is_found(fast_device):
    def chord(x, c):
        return quad(lambda y: 1.0 if (x - c) ** 2 + (y - 0.4) ** 2 < 0.02**2 else 0.0, 0, 1).value

    result = quad(chord, 0, 1, (np.linspace(0.1, 0.9, 5),), rtol=1e-6, device=fast_device)
    assert_meets(result, np.full(5, pi * 0.02**2), 1e-6)


def test_inner_errors_are_part_of_the_outer_one(fast_device):
    def rough(x):
        return quad(lambda y: abs(y - x), 0, 1, rtol=0, atol=1e-4).value

    value, error, status = quietly(quad, rough, 0, 1, device=fast_device)
    assert status != Status.OK
    assert 1e-10 < abs(value - 1 / 3) <= error < 1e-3


def test_a_pole_of_a_cubature_is_right_or_flagged(fast_device):
    def pole(x, p):
        return (x @ x) ** (-p / 2)

    p = np.array([1, 1.5, 1.8, 1.9])
    exact = [
        8 / (2 - q) * integrate.quad(lambda t, q: np.cos(t) ** (q - 2), 0, pi / 4, q)[0] for q in p
    ]
    outcome = quietly(cubature, pole, -1, [1, 1], (p,), max_nfev=10**7, device=fast_device)
    assert_right_or_flagged(outcome, exact, 1e-6)
    assert np.all(outcome[2][:2] == Status.OK)
    divergent = quietly(cubature, pole, 0, [1, 1], ([2, 2.5],), device=fast_device)
    assert np.all(divergent[2] == Status.DIVERGENT)


def test_a_divergent_power_of_hypot_is_flagged(fast_device):
    outcome = quietly(cubature, lambda x: np.hypot(*x) ** -2, 0, [1, 1], device=fast_device)
    assert outcome[2] == Status.DIVERGENT


@pytest.mark.essential
def test_a_cubature_finds_mass_in_any_units(fast_device):
    def decay(x, s):
        return exp(-(x[0] + x[1]) / s) / s**2

    result = cubature(decay, 0, [inf, inf], ([1e-90, 1e-40, 1, 1e40],), device=fast_device)
    assert_meets(result, np.ones(4), 1e-6)


def test_a_logit_written_out_does_not_overflow(fast_device):
    def softplus(x):
        return log(1 + exp(x)) * normal(x, 0, 1000)

    exact = 1000 / sqrt(2 * pi) + pi**2 / 6 * normal(0, 0, 1000)  # to a part in 1e12
    assert_meets(quad(softplus, -inf, inf, device=fast_device), exact, 1e-10)


def test_the_message_of_a_fixed_rule_is_no_verdict():
    message = gpuint.fixed_quad(lognormal, 1, 1e6, (1000, 0.05), n=5, device="cpu").message
    assert "estimates no error" in message
    assert "OK" not in message


def test_a_window_of_fermi_factors_is_found_far_out(fast_device):
    def window(energy, edge):
        def fermi(z):
            return 1 / (1 + exp(z))

        rise, fall = (edge - energy) / (1e-3 * edge), (energy - 1.2 * edge) / (1e-3 * edge)
        return exp(-energy) + fermi(rise) * fermi(fall) / edge

    result = quad(window, 0, inf, (SCALES,), device=fast_device)
    assert_meets(result, np.full(len(SCALES), 1.2), 1e-10)


def test_a_table_is_found_at_a_reciprocal_on_a_wide_range(fast_device):
    def band(frequency, c):
        return np.interp(c / frequency, [500, 501, 502], [0, 1, 0]) * c / frequency / frequency

    assert_meets(quad(band, 0, inf, (SCALES,), device=fast_device), SCALES**0, 1e-10)


def test_plancks_law_as_it_is_typed_holds_at_any_temperature(fast_device):
    kt = 2.08e10 * np.array([1e-6, 2.725, 5772, 1e9])  # in Hz
    result = quad(lambda n, kt: n**3 / (exp(n / kt) - 1), 0, inf, (kt,), device=fast_device)
    assert_meets(result, (pi * kt) ** 4 / 15, 1e-10)


def test_terms_may_cancel_in_a_tail_where_each_overflows(fast_device):
    def rods(x, s):
        return 1 / sqrt(x * x + s * s) - 1 / sqrt(x * x + 4 * s * s)

    result = quad(rods, 0, inf, ([1, 1e7, 1e40],), rtol=1e-8, device=fast_device)
    assert_meets(result, np.full(3, log(2)), 1e-8)


def test_a_feature_that_the_inner_limits_pass_is_found(fast_device):
    def through_a_slit(x, line):
        return quad(lambda y: 1 - 10 * normal(y, line, 5), x - 0.5, x + 0.5).value

    result = quad(through_a_slit, 4000, 7000, ([4861, 5893, 6563],), device=fast_device)
    assert_meets(result, np.full(3, 2990), 1e-10)


@pytest.mark.parametrize("rtol", [1e-2, 1e-3, 1e-4])
def test_a_softened_face_of_a_cubature_is_met(fast_device, rtol):
    core, p = np.array([[1e-40], [1e-12]]), np.array([0.5, 0.9, 0.93, 0.98])
    result = cubature(
        lambda x, core, p: (x[0] + core) ** -p * 2 * x[1],
        0,
        [1, 1],
        (core, p),
        rtol=rtol,
        device=fast_device,
    )
    assert_meets(result, ((1 + core) ** (1 - p) - core ** (1 - p)) / (1 - p), rtol)


def test_a_faint_divergence_of_a_cubature_is_flagged(fast_device):
    def faint(x, at_corner, in_tail):
        return x[0] ** -3.0 + at_corner * (x[0] * x[1] - 1) ** -2.5 + in_tail / x[0]

    upper, weights = [[2, 2], [inf, 2]], ([1e-8, 0], [0, 1e-12])
    outcome = quietly(cubature, faint, 1, upper, weights, rtol=1e-3, device=fast_device)
    assert np.all(outcome[2] == Status.DIVERGENT)


def test_a_cubature_finds_a_far_second_mode(fast_device):
    def pair(x):
        return exp(-x @ x) + exp(-((x[0] - 1e5) ** 2 + (x[1] + 1e5) ** 2) / 1e4) / 1e4

    result = cubature(pair, -inf, [inf, inf], rtol=1e-3, max_nfev=10**6, device=fast_device)
    assert_meets(result, 2 * pi, 1e-3)


def test_a_peak_is_found_where_both_sides_of_a_quotient_vanish(fast_device):
    def peak(x, c, w):
        return 1 + (x - c) / ((x - c) ** 3 / w**2 + (x - c))

    c, w = np.array([[0], [0.3]]), np.array([1e-2, 1e-4, 1e-7])
    exact = 3.2 + w * (np.arctan((2.2 - c) / w) + np.arctan((1 + c) / w))
    assert_meets(quad(peak, -1, 2.2, (c, w), device=fast_device), exact, 1e-10)


def test_a_zero_of_a_divisor_hides_no_peak_of_another_factor(fast_device):
    w = np.array([1e-7, 1e-9, 1e-30])
    result = quad(
        lambda x, w: 1 + w * np.sin(x) / (x * (x * x + w * w)),
        *(-1, 2, (w,)),
        rtol=1e-4,
        device=fast_device,
    )
    assert_meets(result, np.full(3, 3 + pi), 1e-4)


def powers_of_a_logarithm(x, s, m, a, weight, b):
    u = abs(log(x / s) - m)
    return (u**a + weight * u**b) / x


def test_rounding_within_f_hides_neither_a_second_power_nor_a_pole(fast_device):
    s = np.geomspace(1e-60, 1e60, 50)[:, None]

    def outcome(lower, upper, *args):
        args = (s, *args)
        return quietly(
            quad, powers_of_a_logarithm, lower, upper, args, rtol=1e-3, device=fast_device
        )

    assert np.all(outcome(s, 2 * s, 0, [-0.1, 0.9], 1e-8, -1)[2] != Status.OK)

    a, weight, b = -0.75, np.geomspace(1e-5, 1e-3, 7), -0.99
    exact = log(1.04) ** (1 + a) / (1 + a) + weight * log(1.04) ** (1 + b) / (1 + b)
    assert_right_or_flagged(outcome(s, 1.04 * s, 0, a, weight, b), exact, 3e-3)

    # Some dozens of neighbouring x give the same logarithm, and so the pole itself.
    m, a = np.linspace(32, 33, 50)[:, None], np.array([-0.85, -1])
    around = outcome(s * exp(m - 0.1), s * exp(m + 0.1), m, a, 0, 0)
    assert_right_or_flagged(around, [2 * 0.1**0.15 / 0.15, np.nan], 3e-3)
