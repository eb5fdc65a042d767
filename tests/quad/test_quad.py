"""quad's interface: batches, limits, results, failures, tables and nesting."""

import pickle

import numpy as np
import pytest
from numpy import inf, nan, pi
from scipy import interpolate, special

import gpuint
from gpuint import Status
from tests.helpers import assert_within, same_bits, threads
from tests.quad.checks import assert_meets, quietly


def decay(x, k):
    return np.exp(-k * x)


def wave(x, k):
    """cos(k x), in a form that is not taken for a weight, so that the panels grow with k."""
    return np.cos(k * np.maximum(x, -1))


@pytest.mark.essential
def test_limits_and_args_broadcast_and_may_be_infinite_reversed_or_equal(device):
    a, b = np.array([[0], [2], [1], [inf], [inf]]), np.array([[1], [0], [inf], [0], [inf]])
    k = np.array([1, 2, 3], np.int8)
    result = gpuint.quad(decay, a, b, (k,), device=device)
    assert_meets(result, (decay(a, k) - decay(b, k)) / k, 1e-10, atol=1e-300)
    assert np.asarray(result.status).shape == np.asarray(result.nfev).shape == (5, 3)
    assert isinstance(result.value, np.ndarray if device == "cpu" else gpuint.DeviceArray)


def test_one_integral_gives_scalars_and_unpacks_as_scipys_pair():
    result = gpuint.quad(decay, 0, inf, 2.0, device="cpu")
    value, error = result
    assert (type(value), type(error), type(result.nfev)) == (np.float64, np.float64, int)
    assert abs(value - 0.5) <= error <= 0.5e-10
    assert (result[0], result[-1], len(result)) == (value, error, 2)
    assert result.status is Status.OK
    assert result.success is True
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_an_empty_batch_gives_empty_results(device):
    result = gpuint.quad(
        decay, np.zeros((0, 1)), np.ones((0, 1)), (np.ones(3, np.int8),), device=device
    )
    assert result.success
    assert result.value.shape == result.error.shape == result.status.shape == (0, 3)


def test_complex_and_vector_values_get_a_last_axis_and_one_status(device):
    k = np.array([1.0, 30.0])
    result = gpuint.quad(lambda x, k: [np.exp(1j * k * x), x**-0.5], 0, 1, (k,), device=device)
    assert_meets(result, np.stack([np.expm1(1j * k) / (1j * k), [2, 2]], -1), 1e-10)
    assert np.asarray(result.error).dtype == float
    assert np.asarray(result.status).shape == (2,)


def test_a_long_vector_of_values_is_integrated_value_by_value(fast_device):
    n = np.arange(300).reshape(3, 100)
    assert_meets(gpuint.quad(lambda x: x**n, 0, 1, device=fast_device), 1 / (n + 1), 1e-10)


@pytest.mark.parametrize("rtol", 10.0 ** -np.arange(2, 13, 2))
def test_the_error_reached_follows_the_tolerance(fast_device, rtol):
    k = np.linspace(0.1, 300, 100)
    result = gpuint.quad(wave, 0, 1, (k,), rtol=0, atol=rtol, device=fast_device)
    assert_meets(result, np.sin(k) / k, 0, atol=rtol)
    assert_within(result.value, np.sin(k) / k, np.asarray(result.error))


def test_an_integral_that_cancels_is_ok_with_an_honest_error(device):
    result = gpuint.quad(wave, 0, 2 * pi, (np.arange(1.0, 9),), device=device)
    assert result.success
    assert_within(result.value, np.zeros(8), np.asarray(result.error))
    assert np.all(np.asarray(result.error) <= 1e-10 * 4)  # rtol times the integral of |f|


def test_an_unreachable_atol_is_flagged(device):
    with pytest.warns(gpuint.AccuracyWarning, match="ROUNDOFF"):
        result = gpuint.quad(wave, 0, 1, ([1.0],), rtol=0, atol=1e-30, device=device)
    assert_within(result.value, [np.sin(1)], np.asarray(result.error))


def test_a_few_hard_integrals_among_many_easy_ones(device):
    k = np.full(2100, 2.0)
    k[[7, 2000]] = 3e3, (4e4 if device == "cpu" else 1e3)
    result = gpuint.quad(wave, 0, 1, (k,), atol=1e-12, limit=10**5, device=device)
    assert_meets(result, np.sin(k) / k, 1e-10, atol=1e-12)


@pytest.mark.parametrize("limit", [1, 2, 4, 7, 8, 32, 50])
def test_a_batch_of_unresolved_waves_is_right_or_flagged_at_any_limit(device, limit):
    k = np.linspace(20, 120, 2100)
    value, error, status = quietly(
        gpuint.quad, wave, 0, 1, (k,), atol=1e-9, limit=limit, device=device
    )
    assert set(status) <= ({Status.OK} if limit == 50 else {Status.OK, Status.LIMIT})
    assert np.all(np.isfinite(error))
    assert np.all(abs(value - np.sin(k) / k)[status == Status.OK] <= 1e-9)


def test_many_hard_integrals(fast_device):
    k = np.linspace(1e3, 1e4, 2500)
    assert_meets(
        gpuint.quad(wave, 0, 1, (k,), atol=1e-12, device=fast_device), np.sin(k) / k, 0, 1e-12
    )


@pytest.mark.essential
def test_one_integral_of_a_hundred_thousand_panels(fast_device):
    result = gpuint.quad(wave, 0, 1, ([1e6],), atol=1e-9, limit=10**6, device=fast_device)
    assert_meets(result, [np.sin(1e6) / 1e6], 0, atol=1e-9)


def test_results_repeat_whatever_the_threads(device):
    def run():
        return gpuint.quad(
            wave, 0, 1, ([3.0, 7e2, 9e4],), limit=2e4 if device == "cpu" else 60, device=device
        )

    runs = []
    for count in (1, 3):
        with threads(count):
            runs.append(quietly(run))
    assert all(map(same_bits, *runs))


def test_failures_set_their_own_status_and_give_one_warning(device):
    def f(x, p, c, k):
        return x**p * wave(x, k) + np.sqrt(x - c) - np.sqrt(x)

    p, c, k = [0.5, -1, 0, 0, 0, 2], [0, 0, 0.3, 0, 0, 0], [0, 0, 0, 1e6, 0, 0]
    b = [1, 1, 1, 1, nan, 1]
    with pytest.warns(gpuint.AccuracyWarning, match="4 of 6") as caught:
        result = gpuint.quad(f, 0, b, (p, c, k), device=device)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert result.success is False
    assert result.message == str(caught[0].message)
    names = [Status(status).name for status in np.asarray(result.status)]
    assert names == ["OK", "DIVERGENT", "NOT_FINITE", "LIMIT", "NOT_FINITE", "OK"]
    value = np.asarray(result.value)
    assert_within(value[[0, 5]], [2 / 3, 1 / 3], 1e-10)
    assert np.isnan(value[[1, 2, 4]]).all()


def test_every_kind_of_divergence_is_flagged(fast_device):
    a, b = [0, 0, 0, -1, -1, 1, 1, 1], [1, 1, 1, 1, 2, inf, inf, inf]
    p = [-1, -1.01, -3, -1, -2, -1, -0.5, 1]
    _, _, status = quietly(gpuint.quad, lambda x, p: x**p, a, b, (p,), device=fast_device)
    assert np.all(status == Status.DIVERGENT)


@pytest.mark.parametrize("rtol", [1e-1, 1e-10])
def test_an_overflow_does_not_pass_for_the_end_of_a_divergent_tail(fast_device, rtol):
    def f(x, p):
        return x ** (p - 1) / (1 + x**p) if p else 1 / (x * np.log(x))

    a, p = [0, -inf, 0, 0, 2], [2, 2, 4, 8, 0]
    _, _, status = quietly(gpuint.quad, f, a, inf, (p,), rtol=rtol, device=fast_device)
    assert np.all(status == Status.DIVERGENT)


def test_limit_counts_panels(device):
    with pytest.warns(gpuint.AccuracyWarning, match="Raise limit"):
        result = gpuint.quad(wave, 0, 1, ([1e4],), limit=10, device=device)
    assert np.asarray(result.nfev) == 23 * (2 * 10 - 1)


def test_points_spare_the_search_and_may_lie_outside(device):
    b = np.array([3.5, 1.5, -0.5])
    result = gpuint.quad(np.floor, 0, b, points=[3, 1, 2, 2, 77], device=device)
    assert_meets(result, [4.5, 0.5, 0.5], 1e-13)
    assert list(np.asarray(result.nfev)) == [4 * 23, 2 * 23, 23]


def test_a_singularity_at_a_point_is_integrated(fast_device):
    result = gpuint.quad(lambda x: abs(x - 0.3) ** -0.9, 0, 1, points=[0.3], device=fast_device)
    assert_meets(result, 10 * (0.3**0.1 + 0.7**0.1), 1e-10)


KNOTS = np.sort(np.random.default_rng(1).uniform(0, 3, 60))
SPLINE = interpolate.CubicSpline(KNOTS, np.sin(3 * KNOTS))


def test_knots_become_break_points(device):
    def f(x, scale, table):
        return [SPLINE(scale * x - 1), np.interp(x, KNOTS, table)]

    scale, tables = np.array([1.0, -0.7]), np.array([np.sin(KNOTS), KNOTS**2])
    a, b = KNOTS[[0, -1]]
    result = gpuint.quad(f, a, b, (scale, gpuint.whole(tables)), limit=1, device=device)
    spline = [SPLINE.integrate(s * a - 1, s * b - 1) / s for s in scale]
    linear = (tables[:, 1:] + tables[:, :-1]) @ np.diff(KNOTS) / 2
    assert_meets(result, np.transpose([spline, linear]), 1e-10)


def test_a_table_read_along_a_curve_hides_no_spike(fast_device):
    xp, fp = [0, 0.5, 0.5 + 1e-6, 0.5 + 2e-6, 1], [1, 1, 1e3, 1, 1]
    result = gpuint.quad(lambda x: np.interp(x * x, xp, fp) * 2 * x, 0, 1, device=fast_device)
    assert_meets(result, 1 + 999e-6, 1e-10)


@pytest.mark.essential
def test_an_inner_integral_takes_traced_limits(device):
    def slab(x, radius):
        half = np.sqrt(radius**2 - x**2)
        return gpuint.quad(lambda y: x * x + y * y, -half, half).value

    radius = np.array([1.0, 2.0])
    result = gpuint.quad(slab, -radius, radius, (radius,), rtol=1e-8, device=device)
    assert_meets(result, pi * radius**4 / 2, 1e-8)


def test_integrals_nest_three_deep_and_guard_themselves(fast_device):
    def over_z(y, x):
        return gpuint.quad(lambda z: x + np.exp(-((1e4 * (z - y / 2 - 0.2)) ** 2)), 0, 1)[0]

    result = gpuint.quad(lambda x: gpuint.quad(over_z, 0, x, x)[0], 0, 1, device=fast_device)
    assert_meets(result, 1 / 3 + 0.5e-4 * np.sqrt(pi), 1e-10)


def test_an_inner_failure_reaches_the_outer_status_unless_its_branch_is_not_taken(fast_device):
    def f(x, k):
        return gpuint.quad(wave, 0, 1, (k + x,), limit=5).value if k < 1e5 else 1.0

    k = np.array([1.0, 1e4, 1e6])
    value, _, status = quietly(gpuint.quad, f, 0, 1, (k,), limit=5, device=fast_device)
    assert list(status) == [Status.OK, Status.LIMIT, Status.OK]
    assert_within(value[::2], [special.sici(2)[0] - special.sici(1)[0], 1], 1e-10)
    with pytest.warns(gpuint.AccuracyWarning, match="1 of 3"):
        gpuint.vectorize(f)(0.0, k, device=fast_device)


def test_a_shared_inner_integral_is_right_and_its_failure_reaches_all(fast_device):
    def f(x, p):
        return x / gpuint.quad(lambda t: t**p, 0, 1).value

    b = np.array([1.0, 2.0])
    assert_meets(gpuint.quad(f, 0, b, (0.5,), device=fast_device), 0.75 * b**2, 1e-10)
    status = quietly(gpuint.quad, f, 0, b, (-2.0,), device=fast_device)[2]
    assert np.all(status == Status.DIVERGENT)


def test_other_numbers_need_no_compilation(device, monkeypatch):
    def run(k, rtol):
        return gpuint.quad(lambda x: np.exp(-k * x), 0, k, rtol=rtol, device=device)

    run(1.5, 1e-6)
    monkeypatch.setattr(gpuint._compilers.kernels, "run_compiler", None)
    assert_meets(run(2.0, 1e-9), -np.expm1(-4) / 2, 1e-9)


@pytest.mark.parametrize(
    ("change", "error", "text"),
    [
        ({"f": [1, 2]}, TypeError, "must be a function"),
        ({"a": 1j}, TypeError, "a has dtype complex128"),
        ({"b": "one"}, TypeError, "b is 'one'"),
        ({"b": [1, 2], "args": ([1, 2, 3],)}, ValueError, r"b has shape \(2,\), args\[0\] has"),
        ({"rtol": -1}, ValueError, "rtol is -1"),
        ({"atol": nan}, ValueError, "atol is nan"),
        ({"rtol": 0}, ValueError, "both 0"),
        ({"limit": 0}, ValueError, "limit is 0"),
        ({"limit": 10**7}, ValueError, "at most 1000000"),
        ({"b": [1, 2], "points": [[1]] * 3}, ValueError, r"points has shape \(3,\)"),
        ({"points": [[1j]]}, TypeError, "points has dtype complex128"),
    ],
)
def test_bad_arguments_are_named(change, error, text):
    with pytest.raises(error, match=text):
        gpuint.quad(**{"f": decay, "a": 0, "b": 1, "args": (1.0,), **change})
