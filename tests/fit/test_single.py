"""Models that are computed in float32."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import gpuint
from gpuint import AccuracyWarning
from tests.fit.checks import X, by_scipy, fields, noisy_peaks, peak

START, STEPS = np.array([2, 5, 1, 0.3]), np.cos(np.arange(40.0))


@pytest.mark.parametrize("points", [40, 5000])
def test_results_are_within_a_thousandth_of_a_deviation(device, points):
    x = np.linspace(0, 10, points)
    _, y = noisy_peaks(2, x)
    fit = gpuint.curve_fit(peak, x, y, START, 0.05, True, dtype=np.float32, device=device)
    for data, params, covariance, cost, status in zip(y, *fields(fit), strict=True):
        expected, inverse, least = by_scipy(peak, x, data, START, 0.05)
        assert status == 0
        assert 1e-9 < np.max(abs(params - expected) / np.sqrt(inverse.diagonal())) < 1e-3
        assert_allclose(covariance.diagonal(), inverse.diagonal(), 1e-4)
        assert_allclose(cost, least, 1e-5)


def test_exp_and_log_hold_over_their_range():
    for x, exact in (np.linspace(-87, 88, 3001), np.exp), (np.geomspace(1e-44, 3e38, 3001), np.log):
        x = x.astype(np.float32).astype(float)[:, None]
        given = gpuint.whole(x), gpuint.whole(np.full(1, exact is np.exp)[None])

        def scaled(parts, slope):
            value, is_exp, factor = parts
            return factor * np.where(is_exp, np.exp(value * slope), np.log(value * slope))

        parts = (*given, gpuint.whole(1 / exact(x)))
        fit = gpuint.curve_fit(scaled, parts, [1.0], 1, bounds=(1, 1), dtype="f4", device="cpu")
        assert np.sqrt(2 * fit.cost).max() < 4e-7


def test_other_functions_and_lookups_join_in():
    def edge(x, height, place):
        return height * special.erf(x - place) + STEPS[np.floor(x * 100 + 0 * place).astype(int)]

    x = np.linspace(0.013, 0.2, 30)
    fit = gpuint.curve_fit(edge, x, edge(x, 2, 0.1), [1, 0.3], dtype="f4", device="cpu")
    assert_allclose(fit.params, [2, 0.1], 1e-5)


@pytest.mark.parametrize(("origin", "unit"), [(3e6, 1), (0, 1e-22)])
def test_what_float32_cannot_hold_is_flagged(origin, unit):
    _, (y,) = noisy_peaks(1)
    start = START * [unit, 1, 1, unit] + [0, origin, 0, 0]
    with pytest.warns(AccuracyWarning):
        fit = gpuint.curve_fit(peak, X + origin, unit * y, start, dtype="f4", device="cpu")
    assert not fit.success


def test_a_tolerance_out_of_reach_is_refused():
    with pytest.raises(ValueError, match="float32 cannot reach"):
        gpuint.curve_fit(peak, X, X, START, rtol=1e-10, dtype=np.float32)
