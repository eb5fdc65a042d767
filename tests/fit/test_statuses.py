"""OK means a minimum. Anything else is flagged or refused, with its cause."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import gpuint
from gpuint import AccuracyWarning, Status
from tests.fit.checks import X, fields, jacobian, noisy_peaks, peak

START = [2, 5, 1, 0.3]


def test_bad_fits_leave_the_others_valid(device):
    truth, y = noisy_peaks(5, noise=0)
    starts = np.tile(START, (5, 1))
    y[1, 7] = np.nan
    starts[2, 2] = np.nan
    starts[3, 1] = 200  # a peak so far away that nothing depends on it
    with pytest.warns(AccuracyWarning, match="3 of 5 fell short"):
        fit = gpuint.curve_fit(peak, X, y, starts, nan_policy="propagate", device=device)
    params, covariance, cost, status = fields(fit)
    assert [*status] == [0, Status.NOT_FINITE, Status.NOT_FINITE, Status.DIVERGENT, 0]
    assert_allclose(params[[0, 4]], truth[[0, 4]], 1e-10)
    assert np.isnan([*params[1:3].flat, *covariance[1:3].flat, *cost[1:3]]).all()
    assert np.isinf(covariance[3]).all()


def test_from_any_start_ok_is_a_local_minimum():
    _, (y,) = noisy_peaks(1)
    starts = np.random.default_rng(1).uniform([-3, -20, 0.05, -2], [9, 30, 6, 2], (400, 4))
    with pytest.warns(AccuracyWarning):
        fit = gpuint.curve_fit(peak, X, y, starts, device="cpu")
    assert 100 < np.sum(fit.status == 0) < 400
    for params in fit.params[fit.status == 0]:
        whitener = np.linalg.inv(np.linalg.qr(jacobian(peak, X, params), "r"))

        def gradient(step, params=params, whitener=whitener):
            p = params + whitener @ step
            return (peak(X, *p) - y) @ jacobian(peak, X, p) @ whitener

        hessian = np.array([gradient(step) - gradient(-step) for step in 1e-7 * np.eye(4)]) / 2e-7
        assert abs(gradient(np.zeros(4))).max() < 1e-2
        assert np.linalg.eigvalsh(hessian + hessian.T).min() > 0


def test_too_few_iterations_keep_the_best_point():
    _, (y,) = noisy_peaks(1)
    with pytest.warns(AccuracyWarning, match="Raise max_iterations"):
        fit = gpuint.curve_fit(peak, X, y, START, max_iterations=2)
    assert (fit.status, fit.nit) == (Status.LIMIT, 2)
    assert_allclose(fit.cost, np.sum((peak(X, *fit.params) - y) ** 2) / 2)
    assert fit.cost < np.sum((peak(X, *START) - y) ** 2) / 2


def test_a_redundant_parameter_is_flagged_and_the_rest_is_fitted():
    with pytest.warns(AccuracyWarning, match="do not determine"):
        fit = gpuint.curve_fit(lambda x, a, b, c: a * b * x + c, X, 6 * X + np.cos(X), [1, 2, 0])
    assert fit.status == Status.DIVERGENT
    assert_allclose([fit[0][0] * fit[0][1], fit[0][2]], np.polyfit(X, 6 * X + np.cos(X), 1), 1e-9)


def test_a_stall_at_the_edge_of_the_domain_is_flagged():
    with pytest.warns(AccuracyWarning, match="stalled"):
        fit = gpuint.curve_fit(lambda x, a: a * x if a > 1 else np.nan * x, X, X / 2, 3)
    assert fit.status == Status.ROUNDOFF
    assert_allclose(fit.params, 1)


def test_a_symmetric_start_is_left():
    def two_decays(x, a, k, b, m):
        return a * np.exp(-k * x) + b * np.exp(-m * x)

    params = gpuint.curve_fit(two_decays, X, two_decays(X, 1, 0.2, 2, 1.5), None).params
    assert_allclose(sorted(params.reshape(2, 2).tolist()), [[1, 0.2], [2, 1.5]], 1e-9)

    turn = np.arange(40) * np.pi / 20  # from the greatest misfit, where the gradient is 0
    (phase,) = gpuint.curve_fit(lambda x, a: np.cos(x + a), turn, -np.cos(turn), 0).params
    assert_allclose(np.cos(phase), -1)


def test_an_empty_batch_gives_empty_results():
    params, covariance = gpuint.curve_fit(peak, X, np.empty((0, 40)), START)
    assert (params.shape, covariance.shape) == ((0, 4), (0, 4, 4))


def test_labels_are_matched_or_refused():
    truth, y = noisy_peaks(40, noise=0)
    x, data = xr.DataArray(X, dims="x"), xr.DataArray(y.reshape(2, 20, 40), dims=("a", "b", "x"))
    starts = xr.DataArray(truth.reshape(2, 20, 4), dims=("a", "b", "p")).transpose("b", "a", "p")
    params = gpuint.curve_fit(peak, x, data, 1.01 * starts, device="cpu").params
    assert_allclose(params, truth.reshape(2, 20, 4), 1e-10)
    with pytest.raises(ValueError, match="transpose"):
        gpuint.curve_fit(peak, x, xr.DataArray(y.T, dims=("x", "a")), START)
    with pytest.raises(ValueError, match="labels"):
        gpuint.curve_fit(peak, pd.Series(X), pd.Series(y[0])[::-1], START)


Y = peak(X, *START)


@pytest.mark.parametrize(
    ("changes", "error", "text"),
    [
        ({"y": np.where(X > 9, np.nan, Y)}, ValueError, 'nan_policy="omit"'),
        ({"sigma": X}, ValueError, "sigma has a 0"),
        ({"y": Y - 1, "loss": "poisson"}, ValueError, "negative count"),
        (
            {"y": Y[:-1]},
            ValueError,
            r"f returns shape \(40,\), but the data of one fit have \(39,\)",
        ),
        ({"y": Y[:, None]}, ValueError, r"f returns shape \(40,\)"),
        ({"y": Y[:0], "x": X[:0]}, ValueError, "must have 1 to"),
        ({"y": 1j * Y}, TypeError, "y has dtype complex"),
        ({"f": lambda x, *p: 1j * peak(x, *p)}, TypeError, "Stack their real"),
        ({"f": lambda x, *p: peak(x, *p), "p0": None}, TypeError, "p0 is None"),
        ({"p0": np.ones(33)}, ValueError, "1 to 32 parameters"),
        ({"p0": [np.ones(3), 5, 1, 0]}, ValueError, "np.stack"),
        ({"p0": np.ones((3, 4)), "y": [Y, Y]}, ValueError, "p0, less its last axis, has shape"),
        ({"sigma": np.eye(40)}, ValueError, "covariance matrix"),
        ({"sigma": np.ones(7)}, ValueError, r"sigma has shape \(7,\)"),
        ({"sigma": 1, "loss": "poisson"}, ValueError, "sigma is given"),
        ({"bounds": [(0, 9)] * 4}, ValueError, "bounds must be a pair"),
        ({"bounds": ([0, 0, 0], 9)}, ValueError, "p0 has 4 parameters"),
        ({"bounds": (9, 0)}, ValueError, "out of order"),
        ({"bounds": (0, 3)}, ValueError, r"p0\[1\] is 5"),
        ({"loss": "huber"}, ValueError, "loss"),
        ({"rtol": -1}, ValueError, "rtol"),
    ],
)
def test_bad_input_is_refused(changes, error, text):
    with pytest.raises(error, match=text):
        gpuint.curve_fit(**{"f": peak, "x": X, "y": Y, "p0": START} | changes)
