"""quad on integrals that defeat sampling. Each family is one batch, with seeded parameters."""

import numpy as np
import pytest
from numpy import cos, exp, inf, log, pi, sin, sqrt, tanh
from scipy import special

import gpuint
from tests.quad.checks import assert_meets, quietly
from tests.reference.integrals import ONE_D

ROOT_PI = sqrt(pi)
_rng = np.random.default_rng(5)
PLACE = _rng.uniform(0.1, 0.9, 1000)
SHARP = 10 ** _rng.uniform(1, 6, 1000)
POWER = _rng.uniform(-0.9, 2, 1000)
WAVE = _rng.uniform(1, 200, 1000)
TINY = 10 ** _rng.uniform(-28, -2, 1000)
DATA = _rng.normal(size=200)


def battery(x):
    return [case.f(x) for case in ONE_D]


@pytest.mark.parametrize("rtol", [1e-4, 1e-8, 1e-10])
def test_the_whole_battery_is_met_without_break_points(fast_device, rtol):
    ranges = sorted({(case.a, case.b) for case in ONE_D})
    a, b = np.transpose(ranges)
    value, error, _ = quietly(gpuint.quad, battery, a, b, rtol=rtol, device=fast_device)
    for k, case in enumerate(ONE_D):
        at = ranges.index((case.a, case.b)), k
        assert abs(value[at] - case.exact) <= error[at] <= 1.01 * rtol * abs(case.exact), case.name


def test_a_far_normal_density_and_a_long_range_need_no_hint(device):
    def normal(x, mean, sigma):
        return exp(-(((x - mean) / sigma) ** 2) / 2) / (sigma * sqrt(2 * pi))

    arguments = ([0, 116, -3e5], [sqrt(0.5), 3.81, 1])
    result = gpuint.quad(normal, [-inf, 0, -inf], [38, inf, inf], arguments, device=device)
    assert_meets(result, np.ones(3), 1e-10)


def test_peaks_steps_and_kinks_need_no_hint(device):
    def features(x, c):
        peak = exp(-((1e4 * (x - c)) ** 2))
        return [1 + peak, x + peak, 1 + 0.04 * peak, np.where(x > c, 1.0, 0.0), abs(x - c)]

    c, area = PLACE[: 1000 if device == "cpu" else 10], 1e-4 * ROOT_PI
    exact = [1 + area, 0.5 + area, 1 + 0.04 * area, 1 - c, (c**2 + (1 - c) ** 2) / 2]
    result = gpuint.quad(features, 0, 1, (c,), device=device)
    assert_meets(result, np.stack(np.broadcast_arrays(*exact), -1), 1e-10)


def test_without_the_guard_most_narrow_peaks_are_missed():
    def f(x, c):
        return 1 + exp(-((1e4 * (x - c)) ** 2))

    result = gpuint.quad(f, 0, 1, (PLACE,), guard=False, device="cpu")
    assert np.mean(abs(result.value - 1) < 1e-6) > 0.9


def narrow(x, c, s):
    return [
        1e-4 * exp(-((s * (x - c)) ** 2)) + x,
        exp(-((1e4 * (x - c)) ** 2)),
        1 + exp(-1e5 * (x * x - 2 * c * x + c * c)),
        1 + 1 / (1 + (s * (x - c)) ** 2),
        x + tanh(1e3 * s * (x - c)) - tanh(1e3 * s * (x - c - 0.05 / s)),
        x + (x > c) / s,
        1.0 + ((x > c) & (x < c + 0.1 / s)),
        1 + cos(x - c) ** 100_000,
        1 + exp(-((1e4 * (x - c)) ** 2)) * np.sinc(x - c),
        1.0 + ~np.isnan(sqrt(1e-6 - (x - c) ** 2)),
        1 + 1e-10 * x / (x * x - 2 * c * x + c * c + 1e-10),
    ]


def narrow_exact(c, s):
    return [
        0.5 + 1e-4 * ROOT_PI / s * (special.erf(s * c) + special.erf(s * (1 - c))) / 2,
        1e-4 * ROOT_PI,
        1 + sqrt(pi / 1e5),
        1 + (np.arctan(s * c) + np.arctan(s * (1 - c))) / s,
        0.5 + 0.1 / s,
        0.5 + (1 - c) / s,
        1 + 0.1 / s,
        1 + special.beta(0.5, 50_000.5),
        1 + special.erf(pi / 2e4),
        1.002,
        1 + 1e-10 * log((1 - c) / c) + 1e-5 * c * (pi - 1e-5 / c - 1e-5 / (1 - c)),
    ]


def singular(x, a, tiny):
    return [
        x**a * exp(x),
        (1 - x) ** a * exp(1 - x),
        x**a * log(x),
        x**a + 1e3 * x ** (a / 2),
        (x + tiny) ** a,
        1 / sqrt(x - x * x),
        log(abs(x - 0.3 - a / 10)),
    ]


def singular_exact(a, tiny):
    c, smooth = 0.3 + a / 10, special.hyp1f1(a + 1, a + 2, 1) / (a + 1)
    return [
        smooth,
        smooth,
        -1 / (a + 1) ** 2,
        1 / (a + 1) + 1e3 / (a / 2 + 1),
        ((1 + tiny) ** (a + 1) - tiny ** (a + 1)) / (a + 1),
        pi,
        c * log(c) + (1 - c) * log(1 - c) - 1,
    ]


def loose(x, c, k):
    before, legendre = 1, 2 * x - 1
    for n in range(1, 30):
        before, legendre = legendre, ((2 * n + 1) * (2 * x - 1) * legendre - n * before) / (n + 1)
    return [
        sin(k * x) / x,
        sin(k * (x - c)) / (x - c),
        sin(k * (x - 0.5)) / (x - 0.5),
        (1 - cos(5 * c * x + x)) / x**2,
        abs(sin(x) - x),
        legendre**2,
    ]


def loose_exact(c, k):
    def si(x):
        return special.sici(x)[0]

    w = 5 * c + 1
    return [
        si(k),
        si(k * c) + si(k * (1 - c)),
        2 * si(k / 2),
        w * si(w) - 1 + cos(w),
        cos(1) - 0.5,
        1 / 61,
    ]


def tails(x, c, s):
    return [
        (1 + x) ** (-1 - c),
        x / (s**3 + x**3),
        x**3 / (exp(x / s) - 1),
        exp(100 * c * log(x) - x),
        cos(c * x) / (1 + x * x) ** 2,
        x * x / ((x * x - c * c) ** 2 + (x / s) ** 2),
        exp(-((x - s - 50) ** 2)),
        exp(-((log(x) - 60 * c) ** 2) * 100) / x,
    ]


def tails_exact(c, s):
    return [
        1 / c,
        2 * pi / sqrt(27) / s,
        s**4 * pi**4 / 15,
        special.gamma(100 * c + 1),
        pi / 4 * (1 + c) * exp(-c),
        pi / 2 * s,
        ROOT_PI,
        ROOT_PI / 10,
    ]


FAMILIES = {
    "narrow": (narrow, narrow_exact, 1, (PLACE, SHARP)),
    "singular": (singular, singular_exact, 1, (POWER, TINY)),
    "loose enclosures": (loose, loose_exact, 1, (PLACE, WAVE)),
    "tails": (tails, tails_exact, inf, (PLACE, sqrt(SHARP))),
}


@pytest.mark.parametrize("rtol", [1e-3, 1e-6, 1e-9])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_is_met(fast_device, family, rtol):
    f, exact, b, args = FAMILIES[family]
    result = gpuint.quad(f, 0, b, args, rtol=rtol, device=fast_device)
    assert_meets(result, np.stack(np.broadcast_arrays(*exact(*args)), -1), rtol)


@pytest.mark.parametrize("rtol", [1e-3, 1e-6, 1e-10])
def test_what_float64_cannot_sample_is_right_or_flagged(fast_device, rtol):
    def f(x, a, c, is_inside):
        return abs(x - c) ** a if is_inside else (1 - x) ** a * log(1 - x)

    a, c = POWER, PLACE
    exact = np.array([(c ** (a + 1) + (1 - c) ** (a + 1)) / (a + 1), -1 / (a + 1) ** 2])
    args = (a, c, [[True], [False]])
    value, _, status = quietly(gpuint.quad, f, 0, 1, args, rtol=rtol, device=fast_device)
    is_right = abs(value - exact) <= rtol * abs(exact)
    assert np.all(is_right | (status != 0))
    assert np.all(status[:, a > 0] == 0)


def test_turning_points_that_are_known_only_to_rounding(fast_device):
    def inverse_speed(x, e, is_orbit):
        return 1 / sqrt(-1 + 2 / x - (1 - e * e) / x**2 if is_orbit else cos(x) - cos(e))

    e = PLACE - 0.09
    a, b, args = [1 - e, 0 * e], [1 + e, e], (e, [[True], [False]])
    result = gpuint.quad(inverse_speed, a, b, args, rtol=1e-8, device=fast_device)
    assert_meets(result, [pi + 0 * e, sqrt(2) * special.ellipk(sin(e / 2) ** 2)], 1e-8)


def test_the_scale_of_an_infinite_range_needs_no_hint(fast_device):
    scale = 10.0 ** np.arange(-28, 33)
    result = gpuint.quad(lambda x, s: x * x * exp(-x / s), 0, inf, (scale,), device=fast_device)
    assert_meets(result, 2 * scale**3, 1e-10)


def test_peaks_are_found_inside_sums_and_products(fast_device):
    def f(x):
        lines = np.sum(exp(-((1e4 * (x - PLACE[:30])) ** 2)))
        return [lines, np.prod(1.6 * exp(-((DATA + 40 - 100 * x) ** 2) / 2))]

    evidence = sqrt(2 * pi / 200) * exp(-100 * DATA.var()) * 1.6**200 / 100
    assert_meets(gpuint.quad(f, 0, 1, device=fast_device), [30e-4 * ROOT_PI, evidence], 1e-10)


@pytest.mark.parametrize("rtol", [1e-3, 1e-4])
def test_two_rules_that_agree_by_chance_do_not_pass_a_peak(fast_device, rtol):
    def line(x, centre, width):
        return 1 / (1 + ((x - centre) / width) ** 2)

    rng = np.random.default_rng(0)
    centre = rng.random(300_000)
    width = np.maximum(centre, 1 - centre) / sqrt(rng.uniform(3, 99, len(centre)))
    exact = width * (np.arctan(centre / width) + np.arctan((1 - centre) / width))
    result = gpuint.quad(line, 0, 1, (centre, width), rtol=rtol, device=fast_device)
    assert_meets(result, exact, rtol)


def test_a_peak_in_the_reciprocal_is_met_at_a_loose_tolerance(fast_device):
    def line(x, scale, centre, width):
        return scale / x**2 / (1 + ((scale / x - centre) / width) ** 2)

    centre, width = 23.82878926481717, 0.001752325749419192
    result = gpuint.quad(
        line, 0, inf, (716.0264084907207, centre, width), rtol=1e-3, device=fast_device
    )
    assert_meets(result, width * (pi / 2 + np.arctan(centre / width)), 1e-3)


@pytest.mark.parametrize("square", [np.square, lambda u: 0.5 * u * u * 2])
def test_a_minor_peak_in_the_reciprocal_is_found(fast_device, square):
    """It lies about the first nodes of some panel at 0, where samples are far apart in 1 / x."""

    def lines(x, centre, width, share):
        minor = share / width * exp(-square((1 / x - centre) / width))
        return (minor + exp(-((5 / x - 5) ** 2))) / x**2

    centre, ratio, share = (
        10 ** np.random.default_rng(0).uniform([1, 0, -3], [6, 1.2, -1], (2000, 3)).T
    )
    exact = sqrt(pi) / 2 * (share * special.erfc(-ratio) + special.erfc(-5) / 5)
    args = (centre, centre / ratio, share)
    assert_meets(gpuint.quad(lines, 0, inf, args, rtol=1e-3, device=fast_device), exact, 1e-3)


def test_minor_features_in_the_first_gaps_are_found(fast_device):
    def gumbel(x, centre, width, share):
        u = (1 / x - centre) / width
        return 1 / 89 + share / width * exp(u - exp(u)) / x**2

    def expanded(x, centre, width):
        q = x**3
        return 1 + 3 * x * x / width * exp((2 * centre * q - q * q - centre**2) / width**2)

    rng = np.random.default_rng(0)
    centre, width, share = rng.uniform([0.6, 0.03, 0.01], [0.85, 0.05, 0.1], (2000, 3)).T
    below, above = (exp(-exp((end - centre) / width)) for end in (1 / 90, 1))
    result = gpuint.quad(gumbel, 1, 90, (centre, width, share), rtol=1e-3, device=fast_device)
    assert_meets(result, 1 + share * (below - above), 1e-3)
    centre = 10 ** rng.uniform(-9, -4, 2000)
    result = gpuint.quad(expanded, 0, 1, (centre, centre / 25), rtol=1e-3, device=fast_device)
    assert_meets(result, np.full(2000, 1 + sqrt(pi)), 1e-3)


def test_a_faint_line_on_a_slope_is_not_passed_by_chance(fast_device):
    def f(x, height, centre, width):
        return exp(3 * x) * 3 / np.expm1(3) + height * width / ((x - centre) ** 2 + width**2)

    height, centre, width = args = 5.0808e-8, 0.53697, 0.054085
    exact = 1 + height * (np.arctan((1 - centre) / width) + np.arctan(centre / width))
    assert_meets(gpuint.quad(f, 0, 1, args, device=fast_device), exact, 1e-10)


def gaussian_as_a_product(u):
    return exp(-u * u) / sqrt(pi)


def gaussian_expanded(u):
    return exp(2 * (u + 1) - (u + 1) * (u + 1) - 1) / sqrt(pi)


def box_by_a_square(u):
    return 0.5 if u * u < 1 else 0


def box_by_its_edges(u):
    return 0.5 if (u - 1) * (u + 1) < 0 else 0


@pytest.mark.parametrize(
    ("shape", "change", "slope", "limits", "places"),
    [
        (gaussian_as_a_product, lambda x: 1 / x, lambda x: 1 / x**2, (1, 90), (1.2, 3)),
        (gaussian_expanded, lambda x: 1 / x, lambda x: 1 / x**2, (1, 90), (1.2, 3)),
        (gaussian_as_a_product, lambda x: x**3, lambda x: 3 * x**2, (0, 1), (1e-3, 0.1)),
        (box_by_a_square, lambda x: x - 1 / x, lambda x: 1 + 1 / x**2, (0, 1), (1e-5, 0.1)),
        (box_by_its_edges, lambda x: 1 / x, lambda x: 1 / x**2, (0, 1), (1e-5, 0.1)),
    ],
)
def test_a_square_turns_where_its_samples_do_not(fast_device, shape, change, slope, limits, places):
    """The feature holds a mass of 1, between two samples at which the square is much the same."""

    def f(x, centre, width):
        return 1 + shape((change(x) - centre) / width) * slope(x) / width

    place = np.geomspace(*places, 500)
    args = (change(place), 0.01 * place * slope(place))
    result = gpuint.quad(f, *limits, args, rtol=1e-3, device=fast_device)
    assert_meets(result, np.full(500, limits[1] - limits[0] + 1), 1e-3)


@pytest.mark.parametrize("rtol", [1e-3, 1e-6])
def test_a_faint_pole_is_told_from_zero_over_zero(fast_device, rtol):
    def f(x, c, residue, rate):
        return (sin(8 * (x - c)) + residue) / (x - c) * exp(-rate * (x - c) ** 2)

    c = np.r_[0, 0.5, 1, np.random.default_rng(0).uniform(-0.9, 1.9, 2000)]
    options = {"rtol": rtol, "device": fast_device}
    exact = special.sici(8 * (2 - c))[0] + special.sici(8 * (1 + c))[0]
    assert_meets(gpuint.quad(f, -1, 2, (c, 0.0, 0.0), **options), exact, rtol)
    exact = np.full(len(c), pi * special.erf(2))
    assert_meets(gpuint.quad(f, -inf, inf, (c, 0.0, 4.0), **options), exact, rtol)
    for upper, rate in (2, 0.0), (inf, 0.5):
        status = quietly(gpuint.quad, f, -1, upper, (c, 1e-6, rate), **options)[2]
        assert not np.any(status == gpuint.Status.OK), c[status == gpuint.Status.OK]


def test_a_faint_pole_at_0_is_not_given_its_principal_value(device):
    def f(x, residue):
        return (sin(x) + residue) / x

    value, _, status = quietly(
        gpuint.quad, f, -1, 2, (np.array([0, 1e-6]),), rtol=1e-3, device=device
    )
    assert status.tolist() == [gpuint.Status.OK, gpuint.Status.DIVERGENT]
    assert value[0] == pytest.approx(special.sici(1)[0] + special.sici(2)[0], rel=1e-3)


def test_the_guard_adds_no_panels_to_smooth_bessel_integrals():
    k = np.linspace(1, 100, 500)
    guarded, plain = (
        gpuint.quad(
            lambda r, k: special.j0(k * r) * r, 0, 1, (k,), atol=1e-10, guard=on, device="cpu"
        )
        for on in (True, False)
    )
    assert_meets(guarded, special.j1(k) / k, 0, atol=1e-10)
    assert np.array_equal(guarded.nfev, plain.nfev)
