"""quad with log=True."""

import dask.array as da
import numpy as np
import pytest
from numpy import inf, log, nan, pi
from scipy import special

import gpuint
from gpuint import Status, quad
from tests.quad.checks import quietly

LOG_ROOT = log(2 * pi) / 2


def normal(x, top, mean, width):
    return top - ((x - mean) / width) ** 2 / 2


def two_modes(x, top, mean, width):
    return np.logaddexp(normal(x, -900, 0, 1), normal(x, top, mean, width))


def gamma(x, power):
    return power * log(x) - x - 2000


def assert_meets(result, exact, rtol=1e-10):
    """Require success, and the integral within its error. A logarithm is itself rounded."""
    assert result.success, result.message
    value, error = np.asarray(result.value), np.asarray(result.error)
    rounding = 4 * np.spacing(np.abs(exact))
    assert np.all(abs(value - exact) <= np.exp(error - value) + rounding), value - exact
    assert np.all(np.exp(error - value) <= np.maximum(rtol, 32 * rounding) * 1.1)


def test_peaks_of_any_height_place_and_width(device):
    top, mean, width = np.transpose(
        [(-760, 0, 1), (-1e6, 0, 1), (1e5, 3, 1e-4), (0, 1e5, 1), (-760, 1e200, 1e196)]
    )
    result = quad(normal, -inf, inf, (top, mean, width), log=True, device=device)
    assert_meets(result, top + log(width) + LOG_ROOT)


def test_a_second_mode_is_found_whether_it_is_higher_or_lower(fast_device):
    top, mean, width = np.transpose(
        [(-900, 50, 1), (-800, 1e4, 0.1), (-915, -70, 1), (0, -1e4, 0.1), (-890, 0.3, 1e-6)]
    )
    result = quad(two_modes, -inf, inf, (top, mean, width), log=True, device=fast_device)
    assert_meets(result, np.logaddexp(-900, top + log(width)) + LOG_ROOT)


def test_a_mode_in_the_first_gap_of_the_guards_descent_is_found():
    mean = -np.geomspace(5e3, 2e4, 40)
    result = quad(two_modes, -inf, inf, (np.full(40, -902.0), mean, np.full(40, 9.0)), log=True)
    assert_meets(result, np.logaddexp(-900, log(9) - 902) + LOG_ROOT)


def test_singular_ends_and_huge_powers():
    power = np.array([-0.99, -0.5, 0, 10, 1e3, 1e6])
    result = quad(gamma, 0, inf, (power,), log=True, rtol=1e-7, device="cpu")
    assert_meets(result, special.gammaln(power + 1) - 2000, 1e-7)
    assert result.nfev.max() < 3000


def test_divergent_ends_are_named():
    value, _, status = quietly(quad, gamma, 0, 1, ([-1.0, -1.5, -30],), log=True)
    assert np.isnan(value).all()
    assert (status == Status.DIVERGENT).all()


def test_atol_is_for_the_integral_itself():
    loose, tight = (quad(normal, -9, 9, (-50.0, 0.0, 1.0), log=True, atol=a) for a in (1e-24, 0))
    assert loose.nfev < tight.nfev
    assert loose.error <= log(1e-24)
    assert abs(np.exp(loose.value) - np.exp(-50 + LOG_ROOT)) <= 1e-24


def test_nothing_is_minus_infinity_and_a_narrow_window_is_found():
    def window(x, width):
        return -1000.0 if abs(x - 0.37) < width else -inf

    value, error, status = quietly(quad, window, 0, [1, 1, 0], ([-1, 1e-4, 1],), log=True)
    assert status.tolist() == [0, 0, 0]
    np.testing.assert_allclose(value, [-inf, log(2e-4) - 1000, -inf], rtol=0, atol=1e-10)
    assert error[0] == error[2] == -inf


def test_nan_and_reversed_limits_are_flagged():
    value, _, status = quietly(quad, gamma, [1, -1, 2, nan], [2, 1, 1, 1], ([1.0] * 4,), log=True)
    assert status.tolist() == [Status.OK, *[Status.NOT_FINITE] * 3]
    assert np.isnan(value[1:]).all()


def test_nested(fast_device):
    def joint(y, x, mean, width):
        return normal(x, -900, mean, width) + normal(y, -900, x, width)

    mean, width = np.array([[0, 30, 1e3], [1, 0.1, 1e-2]])
    result = gpuint.dblquad(
        joint, -inf, inf, -inf, inf, (mean, width), log=True, device=fast_device
    )
    assert_meets(result, -1800 + 2 * (LOG_ROOT + log(width)), 1e-8)


def test_under_jit_and_dask():
    f, tops = gpuint.jit(normal), np.array([-2000.0, 0, 2000])
    for top in tops:
        assert_meets(quad(f, -inf, inf, (top, 0.0, 1.0), log=True, device="cpu"), top + LOG_ROOT)
    args = da.from_array(tops, 2), np.zeros(3), np.ones(3)
    lazy = quad(normal, -inf, inf, args, log=True, device="cpu")
    assert_meets(lazy.compute(scheduler="sync"), tops + LOG_ROOT)


@pytest.mark.parametrize(
    ("f", "options", "error", "message"),
    [
        (np.sin, {"log": "yes"}, TypeError, "log is 'yes'"),
        (np.sin, {"weight": "cos", "wvar": 1}, ValueError, "log=True takes none"),
        (np.sin, {"a": 2}, ValueError, "negative and has no logarithm"),
        (lambda x: 1j * x, {}, gpuint.TraceError, "complex function with log=True"),
    ],
)
def test_bad_arguments_are_named(f, options, error, message):
    with pytest.raises(error, match=message):
        quad(f, **{"a": 0, "b": 1, "log": True, **options})


def test_an_improper_posterior_diverges_however_faint_its_plateau(fast_device):
    """Gaussian data of variance 1 + t, under a prior of t^power."""

    def f(t, power, half):
        return power * log(t) - half * (9 / (1 + t) + np.log1p(t))

    arguments = [-1, -2, 0, 300, 299], 300.0
    status = quietly(quad, f, 0, inf, arguments, log=True, device=fast_device)[2]
    assert status.tolist() == [Status.DIVERGENT] * 2 + [Status.OK] + [Status.DIVERGENT] * 2


def test_logarithms_that_cancel_to_noise_are_no_divergence(fast_device):
    def f(x):
        return special.gammaln(x + 1) - special.gammaln(x + 3)

    status = quietly(quad, f, 0, inf, log=True, limit=200, device=fast_device)[2]
    assert status in (Status.ROUNDOFF, Status.LIMIT)
