"""Derivatives of integrals: by limits and parameters, and with steps and singular points that move.

Each function holds several integrals, since most of a test's time is compilation.
"""

import mpmath
import numpy as np
import pytest
from numpy import cos, exp, inf, log, pi, sin, sqrt
from scipy import interpolate, special, stats

import gpuint
from gpuint import AccuracyWarning, TraceError, grad, value_and_grad, whole

P = np.linspace(0.2, 0.8, 7)
KNOTS = np.linspace(-1, 2, 61)


def integral(f, a, b, **options):
    return gpuint.quad(f, a, b, **options).value


def assert_close(got, expected, rtol=3e-10, atol=0):
    np.testing.assert_allclose(np.asarray(got), expected, rtol, atol, equal_nan=False)


def check(cases, device, p=P, rtol=3e-10):
    """Differentiate each of some integrals, given its expected slope."""
    got = grad(lambda p: [f(p) for f, _ in cases])(p, device=device)
    assert_close(got, np.transpose([slope + 0 * p for _, slope in cases]), rtol)


@pytest.mark.essential
def test_a_value_and_three_derivatives_share_their_samples(device):
    def moment(k, scale, top):
        result = gpuint.quad(lambda x: scale * exp(-k * x), 0, top)
        return result.value, result.nfev

    value, slopes = value_and_grad(moment, (0, 1, 2))(P, 1e-30, 2, device=device)
    rest, (by_k, by_scale, by_top) = exp(-2 * P), (np.asarray(each)[:, 0] for each in slopes)
    assert_close(np.asarray(value)[:, 0], 1e-30 * (1 - rest) / P)
    assert_close(by_k, 1e-30 * (2 * rest / P - (1 - rest) / P**2))
    assert_close(by_scale, (1 - rest) / P)
    assert_close(by_top, 1e-30 * rest)
    assert (np.asarray(value)[:, 1] == 23).all()


def test_infinite_ranges_limits_and_a_singular_power():
    sine = (3 * P**2 * sin(P**3) - 2 * P * sin(P**2)) / P - (cos(P**2) - cos(P**3)) / P**2
    cases = [
        (lambda p: integral(lambda x: exp(-p * x * x), -inf, inf), -sqrt(pi) / 2 * P**-1.5),
        (lambda p: integral(lambda x: sin(p * x), p, p * p), sine),
        (lambda p: integral(lambda x: x**-p, 0, 1), (1 - P) ** -2),
    ]
    check(cases, "cpu")


def test_a_derivative_of_0_or_of_rounding_ends_soon_and_a_faint_one_is_found():
    def f(p, faint):
        def integrand(x):
            noise = sin(p * x) ** 2 + cos(p * x) ** 2 + sin(p * x) * exp(p) / exp(p) - sin(p * x)
            return exp(-((x - p) ** 2)) * noise + faint * exp(-(((x - 0.3) / 1e-4) ** 2)) * 1e-14

        result = gpuint.quad(integrand, -30, 30)
        return result.value, result.nfev

    value, (by_p, by_faint) = value_and_grad(f, (0, 1))(P, 1, device="cpu")
    assert abs(by_p[:, 0]).max() < 1e-13
    assert_close(by_faint[:, 0], 1e-18 * sqrt(pi))
    assert value[:, 1].max() < 10_000


@pytest.mark.essential
def test_a_small_derivative_among_rounding_errors_ends_soon():
    def misfit(t):
        found = gpuint.quad(lambda s: (1 + t + 2 * s + s * s - (1 + s) ** 2) ** 2 + 1, 0, 1)
        return found.value, found.nfev

    t = np.geomspace(1e-12, 1e-3, 30)
    values, slopes = value_and_grad(misfit)(t, device="cpu")
    np.testing.assert_allclose(slopes[:, 0], 2 * t, 0, 1e-14)
    assert values[:, 1].max() < 10_000


def test_steps_that_move_and_a_narrow_window(device):
    def integrand(x, p):
        steps = x * np.sum(x > p * np.linspace(0.1, 1, 20)) + np.floor(3.1 * x / p)
        return steps + exp(x) * (abs(x - 0.9 * p - 0.01) < 1e-4) + (exp(x) if x * x > p else 0)

    stairs = [sum(range(1, int(3.1 / p) + 1)) / 3.1 for p in P]
    slope = 1.8 * exp(0.9 * P + 0.01) * np.sinh(1e-4) - exp(sqrt(P)) / (2 * sqrt(P))
    slope -= P * np.sum(np.linspace(0.1, 1, 20) ** 2) + stairs
    check([(lambda p: integral(lambda x: integrand(x, p), 0, 1), slope)], device)


def test_singular_ends_and_points_that_move(device):
    """The first program finds that it needs a second."""

    def integrand(x, p):
        return (2 * p - x) ** -0.5 + log(abs(x - p)) + (x - p / 2) / abs(x - p / 2)

    slope = 2 / sqrt(2 * P) + 2 * log(P) + 1
    check([(lambda p: integral(lambda x: integrand(x, p), 0, 2 * p), slope)], device)


def test_a_derivative_that_rounding_swamps_is_flagged():
    def mean(centre, width):
        return integral(lambda x: stats.norm.pdf(x, centre, width) * x, 0, 3, rtol=1e-6)

    assert_close(grad(mean)(P, 1e-4, device="cpu"), 1, 1e-6)
    with pytest.warns(AccuracyWarning, match=r"7 \(ROUNDOFF\)"):
        grad(mean)(P, 1e-8, device="cpu")


def test_steps_that_are_spelt_as_equalities_or_as_nan():
    def integrand(x, p):
        flat = np.interp(x - p / 4, [-1, 0, 1], [0, 0, 1]) == 0
        ties = exp(x) * (np.maximum(x, p) == p) + 2 * (abs(x - p / 2) == x - p / 2)
        return ties + 8 * flat + np.nan_to_num(1 + sqrt(p * p - 9 * x * x))

    check(
        [
            (
                lambda p: integral(lambda x: integrand(x, p), 0, 1),
                exp(P) - 1 + 2 + 1 / 3 + pi * P / 6,
            )
        ],
        "cpu",
    )


def test_steps_of_smooth_functions_at_a_pole_on_a_cut_and_within_rounding():
    def integrand(x, p):
        u = x - p / 2
        sharp = special.erf((p - x * x) / 1e-30) + u / np.hypot(u, 0)
        return sharp + log(p - x + 0j).imag + np.arctan(np.tan(x + p + 0.65))

    slope = 1 / sqrt(P) - 1 - pi + (1 - pi)
    check([(lambda p: integral(lambda x: integrand(x, p), 0, 1), slope)], "cpu")


def test_the_period_of_a_pendulum_between_its_turning_points():
    angles = np.linspace(0.1, 2.9, 29)
    m = sin(angles / 2) ** 2
    slope = (special.ellipe(m) / (1 - m) - special.ellipk(m)) * sin(angles) / (sqrt(2) * m)
    got = grad(lambda a: integral(lambda t: 1 / sqrt(cos(t) - cos(a)), -a, a))(angles, device="cpu")
    assert_close(got, slope, 1e-8)


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_a_step_on_an_infinite_range_in_any_unit(unit):
    cases = [(lambda p: integral(lambda x: stats.expon.pdf(x, p, p) * x, -inf, inf), 2)]
    check(cases, "cpu", P * unit)


def test_reversed_and_empty_ranges_and_a_fixed_step_beside_a_moving_limit():
    def f(p):
        return integral(lambda x: (x > 0.15) * x + (x < 2 * p), p, 0.5)

    assert_close(grad(f)([0.1, 0.2, 0.5, 0.9], device="cpu"), [1, 0.8, -1.5, -1.9])


def test_edges_that_coincide_and_part_are_flagged():
    with pytest.warns(AccuracyWarning, match="1 of 2 .* two edges of an integrand coincide"):
        got = grad(lambda p: integral(lambda x: (x > 0.5) * (x < p), 0, 1))([0.5, 0.6])
    assert np.isnan(got[0])
    assert_close(got[1], 1)


def test_tables_that_are_shifted():
    spline = interpolate.CubicSpline(KNOTS, sin(KNOTS))

    def integrand(x, p):
        stairs = np.interp(x - p, [-1, 0, 0, 1], [0, 0, 1, 1]) + np.searchsorted(
            KNOTS, x * p * 1.003
        )
        return stairs + np.interp(x + p, KNOTS, KNOTS**2) + spline(x + p)

    slope = np.array([KNOTS[(KNOTS > 0) & (1.003 * p > KNOTS)].sum() / 1.003 / p**2 for p in P]) - 1
    slope += np.diff(np.interp([P, 1 + P], KNOTS, KNOTS**2) + spline([P, 1 + P]), axis=0)[0]
    check([(lambda p: integral(lambda x: integrand(x, p), 0, 1), slope)], "cpu")


def test_by_the_values_of_a_table():
    def f(values):
        return integral(lambda x: np.interp(x, KNOTS, values) * 20, -1, 2)

    assert_close(grad(f)(whole(sin(KNOTS)), device="cpu"), np.r_[0.5, np.ones(59), 0.5])


def test_waves_logarithms_and_complex_values():
    cases = [
        (
            lambda p: integral(lambda x: cos(p * x) / (1 + x * x) ** 2, 0, inf),
            -pi / 4 * P * exp(-P),
        ),
        (lambda p: integral(lambda x: -1e4 * p - (x / p) ** 2, -inf, inf, log=True), 1 / P - 1e4),
        (
            lambda p: integral(lambda x: (x + 1j * p) ** -2, 0, 1),
            1j / (1 + 1j * P) ** 2 + 1j / P**2,
        ),
    ]
    check(cases, "cpu")


def test_second_derivatives_of_a_smooth_integral_and_of_a_kink():
    def f(p):
        return integral(lambda x: exp(-p * x), 0, inf), integral(lambda x: abs(x * x - p), 0, 1)

    assert_close(grad(grad(f))(P, device="cpu"), np.c_[2 / P**3, 1 / sqrt(P)])


def test_nested_integrals_with_an_edge_in_the_inner():
    def f(p):
        return integral(lambda x: integral(lambda y: p * (x + y < p), 0, 1), 0, 1, rtol=1e-7)

    check([(f, 1.5 * P**2)], "cpu", rtol=1e-7)
    with pytest.raises(TraceError, match="second derivative of nested integrals"):
        grad(grad(f))(P)


def test_a_fixed_rule_is_differentiated_unless_a_step_moves():
    slope = 2 * sin(P * P) - (1 - cos(P * P)) / P**2
    check([(lambda p: gpuint.fixed_quad(lambda x: sin(p * x), 0, p, n=20).value, slope)], "cpu")
    for f, top in (lambda x, p: x < p, lambda p: 1), (lambda x, p: x < 0.1, lambda p: p):
        with pytest.raises(TraceError, match="fixed_quad of a function whose step moves"):
            grad(lambda p, f=f, top=top: gpuint.fixed_quad(f, 0, top(p), (p,), n=20).value)(P)


def test_a_derivative_that_diverges_is_flagged_and_leaves_the_value():
    with pytest.warns(AccuracyWarning, match="1 of 2 fell short"):
        value, slope = value_and_grad(lambda p: integral(lambda x: (x + p) ** -0.5, 0, 1))([0, 3])
    assert_close(value, [2, 4 - 2 * sqrt(3)])
    assert not np.isfinite(slope[0])
    assert_close(slope[1], 0.5 - 3**-0.5)


def test_distribution_functions_by_their_shapes():
    def f(a, x):
        return special.gammaincc(a, x), special.betainc(2, a, x / 50), special.stdtr(a, x - 3)

    def student(a, x):
        tail = mpmath.betainc(a / 2, 0.5, 0, a / (a + (x - 3) ** 2), regularized=True) / 2
        return tail if x < 3 else -tail

    references = (
        lambda a, x: mpmath.gammainc(a, x, regularized=True),
        lambda a, x: mpmath.betainc(2, a, 0, x / 50, regularized=True),
        student,
    )
    points = [(0.3, 0.01), (2.5, 2), (30, 20), (4, 45)]
    with mpmath.workdps(40):
        expected = [[mpmath.diff(g, point, (1, 0)) for g in references] for point in points]
    assert_close(grad(f)(*np.transpose(points), device="cpu"), np.array(expected, float))
