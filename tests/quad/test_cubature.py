import itertools

import numpy as np
import pytest
from numpy import exp, inf, nan, pi, sqrt
from scipy import special

import gpuint
from gpuint import Status, whole
from tests.helpers import assert_within, same_bits, threads
from tests.quad.checks import assert_meets, quietly
from tests.reference.integrals import MULTI_D

ROUGH = ("c0", "discontinuous", "keister")


def gaussian(x, centre):
    return exp(-np.sum((x - centre) ** 2))


def gaussian_exact(lower, upper, centre):
    return np.prod(sqrt(pi) / 2 * (special.erf(upper - centre) - special.erf(lower - centre)), -1)


@pytest.mark.parametrize("dim", [2, 3, 8])
def test_the_battery_is_met(fast_device, dim):
    cases = [c for c in MULTI_D if c.dim == dim and (dim < 8 or not c.name.startswith(ROUGH))]
    result = gpuint.cubature(lambda x: [c.f(x) for c in cases], 0, [1] * dim, device=fast_device)
    assert_meets(result, [case.exact for case in cases], 1e-6)


@pytest.mark.parametrize("dim", [5, 8])
def test_rough_cases_in_many_dimensions_are_flagged_with_an_honest_error(fast_device, dim):
    cases = [case for case in MULTI_D if case.dim == dim and case.name.startswith(ROUGH)]
    with pytest.warns(gpuint.AccuracyWarning, match=r"max_nfev.*qmc\.integrate"):
        result = gpuint.cubature(
            lambda x: [c.f(x) for c in cases], 0, [1] * dim, max_nfev=1e6, device=fast_device
        )
    assert result.status is Status.LIMIT
    assert 0.9e6 < result.nfev / len(cases) <= 1e6
    assert_within(result.value, [case.exact for case in cases], np.asarray(result.error))


@pytest.mark.essential
def test_limits_broadcast_and_may_be_infinite_reversed_or_equal(device):
    lower = np.array([[0, 0], [1, -inf], [-inf, -inf], [2, 3], [0, inf]])[:, None]
    upper = np.array([[1, 2], [0, 1], [inf, inf], [2, inf], [1, 0]])[:, None]
    centre = np.array([[0, 0], [0.5, -1]])
    result = gpuint.cubature(gaussian, lower, upper, (whole(centre),), rtol=1e-4, device=device)
    assert_meets(result, gaussian_exact(lower, upper, centre), 1e-4, atol=1e-300)


def test_a_far_peak_and_a_nan_limit(fast_device):
    lower, upper = np.array([[[0, 0]], [[nan, 0]]]), np.full((2, 1, 2), inf)
    args = (whole(np.array([[116.0, 3e3]])),)
    value, _, status = quietly(gpuint.cubature, gaussian, lower, upper, args, device=fast_device)
    assert status.tolist() == [[Status.OK], [Status.NOT_FINITE]]
    assert_within(value[0], [pi], 1e-6 * pi)


def test_the_scale_of_an_infinite_box_needs_no_hint(fast_device):
    def f(x, s):
        return [gaussian(x / s, 0), gaussian(x / s, np.array([50, 0]))]

    scale = np.array([1e-25, 1e-16, 1e13, 1e25])
    result = gpuint.cubature(f, -inf, [inf, inf], (scale,), device=fast_device)
    assert_meets(result, pi * scale[:, None] ** 2 * [1, 1], 1e-6)


def test_a_divergent_tail_is_flagged(fast_device):
    with pytest.warns(gpuint.AccuracyWarning, match="DIVERGENT"):
        gpuint.cubature(lambda x: x[0] / (1 + x[0] ** 2) * x[1], 0, [inf, 1], device=fast_device)


def test_a_step_along_a_curve_is_met_and_repeats(device):
    def run():
        return gpuint.cubature(lambda x: 4.0 * (x @ x < 1), 0, [1, 1], rtol=1e-3, device=device)

    with threads(1):
        alone = run()
    assert_meets(alone, pi, 1e-3)
    with threads(3):
        assert same_bits(run().value, alone.value)


def test_what_the_samples_miss_is_found(fast_device):
    def f(x, c):
        distance = np.sum((x - c) ** 2)
        return [1 + 1e4 * exp(-1e8 * distance), 1 + 1e6 * (distance < 1e-8), x[0] + (x[0] < c[0])]

    c = np.random.default_rng(2).uniform(0.1, 0.9, (20, 2))
    exact = np.stack(np.broadcast_arrays(1 + pi * 1e-4, 1 + pi * 1e-2, 0.5 + c[:, 0]), -1)
    assert_meets(gpuint.cubature(f, 0, [1, 1], (whole(c),), device=fast_device), exact, 1e-6)


def test_singular_faces_corners_and_removable_points(fast_device):
    def f(x):
        u = 2 * x[0] - 1
        return [
            (x[0] * x[1]) ** -0.5,
            x[1] / sqrt(1 - x[0]),
            1 / sqrt(x @ x),
            np.sin(u) / u,
            x[0] ** -0.9,
            (x[0] + x[1]) ** -1.5,
        ]

    exact = [4, 1, 2 * np.arcsinh(1), special.sici(1)[0], 10, 8 - 4 * sqrt(2)]
    assert_meets(gpuint.cubature(f, 0, [1, 1], device=fast_device), exact, 1e-6)


def test_slow_tails_in_three_dimensions(fast_device):
    def f(x):
        return [1 / (1 + x @ x) ** 3, exp(-np.linalg.norm(x)) / np.linalg.norm(x)]

    assert_meets(gpuint.cubature(f, -inf, [inf] * 3, device=fast_device), [pi**2 / 4, 4 * pi], 1e-6)


@pytest.mark.parametrize("rtol", [1e-2, 1e-4, 1e-6])
def test_random_genz_integrands_meet_the_tolerance(fast_device, rtol):
    def f(x, c, w):
        peak = np.prod(1 / (c**-2 + (x - w) ** 2))
        return [exp(1j * (c @ x)), peak, (1 + c @ x) ** -4.0, exp(-(c**2 @ (x - w) ** 2))]

    rng = np.random.default_rng(3)
    c, w = rng.uniform(0.05, 1, (500, 3)) * rng.uniform(0.5, 5, (500, 1)), rng.random((500, 3))
    corners = np.array(list(itertools.product((0, 1), repeat=3)))
    exact = [
        np.prod(np.expm1(1j * c) / (1j * c), 1),
        np.prod(c * (np.arctan(c * (1 - w)) + np.arctan(c * w)), 1),
        (-1) ** corners.sum(1) @ (1 / (1 + corners @ c.T)) / 6 / c.prod(1),
        gaussian_exact(0, c, c * w) / c.prod(1),
    ]
    result = gpuint.cubature(f, 0, [1] * 3, (whole(c), whole(w)), rtol=rtol, device=fast_device)
    assert_meets(result, np.stack(exact, -1), rtol)


def test_cancellation_nan_and_divergence(fast_device):
    def f(x, c, p):
        return np.sin(2 * pi * x[0]) * sqrt(x[1] - c) + (c == -1) * (x @ x) ** p

    args = ([-2, 0.3, -1], [1, 1, -1])
    value, error, status = quietly(
        gpuint.cubature, f, 0, [1, 1], args, max_nfev=1e6, device=fast_device
    )
    assert list(status[:2]) == [Status.OK, Status.NOT_FINITE]
    assert status[2] != Status.OK
    assert abs(value[0]) <= error[0] < 1e-6


@pytest.mark.parametrize(
    ("change", "error", "text"),
    [
        ({"lower": [0], "upper": [1]}, ValueError, "Use quad"),
        ({"lower": 0, "upper": [1] * 9}, ValueError, r"qmc\.integrate"),
        ({"lower": [0, 0, 0]}, ValueError, r"lower has shape \(3,\) and upper has shape \(2,\)"),
        ({"lower": 0, "upper": 1}, ValueError, "one limit for each dimension"),
        ({"max_nfev": 5}, ValueError, "at least 17"),
        ({"f": lambda x: x[2]}, IndexError, "index 2"),
        ({"f": lambda x: gpuint.cubature(sum, 0, x)}, gpuint.TraceError, "Nest calls of quad"),
    ],
)
def test_bad_arguments_are_named(change, error, text):
    with pytest.raises(error, match=text):
        gpuint.cubature(**{"f": np.sum, "lower": [0, 0], "upper": [1, 1], **change})


def test_a_wave_that_dies_as_a_power_on_an_infinite_strip(fast_device):
    strip = [-np.inf, 0], [np.inf, 1]
    result = gpuint.cubature(lambda x: (np.sin(x[0]) / x[0]) ** 8, *strip, device=fast_device)
    assert abs(float(result.value) - 151 * pi / 315) <= float(result.error) < 2e-6
