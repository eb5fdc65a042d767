"""Minima and covariances, against SciPy and closed forms."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

import gpuint
from gpuint._fit import problem
from tests.fit.checks import X, by_scipy, fields, jacobian, noisy_peaks, peak

START = [2, 5, 1, 0.3]


@pytest.mark.parametrize("busy", [1, 24, 1 << 16])  # so that 1, 4 or 32 threads share a fit
def test_a_batch_has_scipys_minima_and_covariances(device, busy, monkeypatch):
    monkeypatch.setattr(problem, "_BUSY_THREADS", busy)
    _, y = noisy_peaks(6)
    fit = gpuint.curve_fit(peak, X, y.reshape(2, 3, -1), START, device=device)
    params, covariance, cost, status = fields(fit)
    assert fit.success
    assert status.shape == np.shape(fit.nit) == (2, 3)
    for k, place in enumerate(np.ndindex(2, 3)):
        expected = by_scipy(peak, X, y[k], START)
        assert_allclose(params[place], expected[0], 1e-8)
        assert_allclose(covariance[place], expected[1] * 2 * expected[2] / (len(X) - 4), 1e-6)
        assert_allclose(cost[place], expected[2], 1e-12)


def test_one_fit_unpacks_as_scipys_does():
    _, (y,) = noisy_peaks(1)
    sigma = np.linspace(0.02, 0.1, len(X))
    for options in {}, {"sigma": sigma}, {"sigma": sigma, "absolute_sigma": True}:
        fit = gpuint.curve_fit(peak, list(X), list(y), START, **options)
        expected = optimize.curve_fit(peak, X, y, START, **options)
        assert fit.status is gpuint.Status.OK
        assert isinstance(fit.cost, float)
        assert isinstance(fit.nit, int)
        assert_allclose(fit[0], expected[0], 1e-6)
        assert_allclose([*fit][1], expected[1], 1e-3, 1e-6 * expected[1].max())


@pytest.mark.parametrize(
    ("of_x", "of_y", "origin"), [(1e-9, 1e12, 0), (1e30, 1e-40, 0), (1, 1, 2e9)]
)
def test_units_and_origins_do_not_matter(of_x, of_y, origin):
    _, (y,) = noisy_peaks(1)
    x, units = origin + of_x * X, np.array([of_y, of_x, of_x, of_y])
    shift = [0, origin, 0, 0]
    fit = gpuint.curve_fit(peak, x, of_y * y, START * units + shift)
    expected = by_scipy(peak, (x - origin) / of_x, y, START)[0]
    assert fit.success
    assert_allclose((fit.params - shift) / units, expected, 1e-8 + 1e-16 * origin)


def test_bounds_hold_and_equal_ones_fix(device):
    _, y = noisy_peaks(3)
    lower, upper = (
        np.array([0, 0, 0.1, 0.55]),
        np.array([[1.2, 10, 5, 1], [9, 10, 0.7, 1], [9] * 4]),
    )
    start = [1, 5, 0.6, 0.6]
    params = fields(gpuint.curve_fit(peak, X, y, start, bounds=(lower, upper), device=device))[0]
    for own, data, high in zip(params, y, upper, strict=True):
        assert_allclose(own, by_scipy(peak, X, data, start, bounds=(lower, high))[0], 1e-7)
    assert params[0, 0] == 1.2
    assert params[1, 2] == 0.7

    bounds = optimize.Bounds([0, 0, 1, 0], [9, 9, 1, 9])
    params, covariance, *_ = fields(
        gpuint.curve_fit(peak, X, y[0], START, bounds=bounds, device=device)
    )
    expected, inverse, cost = by_scipy(lambda x, a, b, c: peak(x, a, b, 1, c), X, y[0], [2, 5, 0.3])
    assert_allclose(params, np.insert(expected, 2, 1), 1e-8)
    padded = np.insert(np.insert(inverse, 2, 0, 0), 2, 0, 1)
    assert_allclose(covariance, padded * 2 * cost / (len(X) - 3), 1e-6)


def spot(xy, height, x0, y0, width, level):
    x, y = xy
    return height * np.exp(-((x - x0) ** 2 + (y - y0) ** 2) / (2 * width**2)) + level


@pytest.mark.parametrize("dtype", [np.uint16, np.float32, np.int64])
def test_counts_in_images_have_the_greatest_likelihood(device, dtype):
    grid, start = np.ogrid[:5, :7][::-1], np.array([20, 3, 2, 1, 1.0])
    images = np.random.default_rng(0).poisson(spot(grid, 30, 3.2, 1.8, 1.1, 0.7), (2, 5, 7))
    fit = gpuint.curve_fit(spot, grid, images.astype(dtype), start, loss="poisson", device=device)
    assert (images == 0).any()
    for image, params, covariance, cost, status in zip(images, *fields(fit), strict=True):
        mean, slopes = spot(grid, *params).ravel(), jacobian(spot, grid, params)
        score, information = slopes.T @ (image.ravel() / mean - 1), slopes.T / mean @ slopes
        assert status == 0
        assert abs(np.linalg.solve(information, score) / params).max() < 1e-9
        assert_allclose(covariance, np.linalg.inv(information), 1e-6)
        assert_allclose(cost, special.kl_div(image.ravel(), mean).sum(), 1e-9)


def test_a_background_reaches_0_or_leaves_it():
    grid, rng = np.ogrid[:21, :21][::-1], np.random.default_rng(0)
    images = rng.poisson(
        spot(grid, 9, 10, 10, 1, 0) + 0.1 * (spot(grid, 1, 10, 10, 1, 0) > 1e-4), (20, 21, 21)
    )
    images[::2, 10, 16] += 1  # as unlikely as 1e-7 without a background
    for level in 0, 1:
        options = {"bounds": (0, np.inf), "loss": "poisson", "max_iterations": 150, "device": "cpu"}
        fit = gpuint.curve_fit(spot, grid, images, [9, 10, 10, 1, level], **options)
        assert fit.success
        for image, params in zip(images, fit.params, strict=True):
            score = (image / spot(grid, *params) - 1).ravel() @ jacobian(spot, grid, params)
            assert abs(score[:4]).max() < 1e-5
            assert abs(score[4]) < 1e-4 if params[4] else score[4] < 0


def test_nan_is_omitted_from_y_sigma_and_each_fits_own_x(device):
    _, y = noisy_peaks(2)
    x, sigma = np.stack([X, X + 1]), np.full(y.shape, 0.05)
    y[0, 3], sigma[0, 20], x[1, 30:] = np.nan, np.nan, np.nan
    fit = gpuint.curve_fit(peak, gpuint.whole(x), y, START, sigma, nan_policy="omit", device=device)
    params, covariance, *_ = fields(fit)
    for k, kept in enumerate(~np.isnan(x + y + sigma)):
        expected, inverse, cost = by_scipy(peak, x[k, kept], y[k, kept], START, 0.05)
        assert_allclose(params[k], expected, 1e-8)
        assert_allclose(covariance[k], inverse * 2 * cost / (kept.sum() - 4), 1e-6)


def polynomial(x, *coefficients):
    return np.polyval(coefficients, x)


@pytest.mark.parametrize("chunk_seconds", [1, 1e-9])
@pytest.mark.parametrize(("count", "low"), [(4, 300), (10, -1), (10, 1)])
def test_ill_conditioned_and_wide_fits_keep_their_digits(
    device, count, low, chunk_seconds, monkeypatch
):
    """The first and the last have condition numbers near 1e9, whose squares leave nothing."""
    monkeypatch.setattr(problem, "_CHUNK_SECONDS", chunk_seconds)
    x = np.linspace(low, low + 2, 131)
    y = np.sin(3 * (x - low)) + 1e-3 * np.cos(50 * x)
    with mpmath.workdps(60):
        design = mpmath.matrix([[mpmath.mpf(t) ** k for k in range(count)[::-1]] for t in x])
        inverse = (design.T * design) ** -1
        exact = np.array((inverse * (design.T * mpmath.matrix(y))).tolist(), float)[:, 0]
    fit = gpuint.curve_fit(polynomial, x, y, np.zeros(count), 1, True, device=device)
    assert fit.success
    assert_allclose(fields(fit)[0], exact, 1e-6, 1e-9)
    assert_allclose(fields(fit)[1].diagonal(), np.array(inverse.tolist(), float).diagonal(), 1e-5)


def test_a_long_fit_is_shared_and_repeats_on_any_number_of_threads(fast_device):
    x = np.linspace(0, 10, 100_003)
    _, y = noisy_peaks(2, x)
    params = fields(gpuint.curve_fit(peak, x, y, START, device=fast_device))[0]
    assert_allclose(params[1], by_scipy(peak, x, y[1], START)[0], 1e-8)
    gpuint.set_num_threads(1)
    try:
        again = fields(gpuint.curve_fit(peak, x, y, START, device=fast_device))[0]
    finally:
        gpuint.set_num_threads(None)
    assert np.array_equal(params, again)


def in_blood(t, absorption, clearance):
    def rates(_, y):
        return -absorption * y[0], absorption * y[0] - clearance * y[1]

    return gpuint.ode.solve(rates, (0, 8), [1, 0], t_eval=t).y[1]


def bateman(t, absorption, clearance):
    return (
        absorption / (absorption - clearance) * (np.exp(-clearance * t) - np.exp(-absorption * t))
    )


def test_a_model_may_solve_an_ode(device):
    t, rng = np.linspace(0.5, 8, 12), np.random.default_rng(0)
    rates = rng.uniform([1, 0.1], [3, 0.5], (4, 2))
    y = bateman(t, *rates.T[..., None]) + rng.normal(size=(4, 12)) * [[0], [0], [0.01], [0.03]]
    fit = gpuint.curve_fit(in_blood, t, y, [2, 0.3], device=device)
    assert fit.success
    assert_allclose(fields(fit)[0], [by_scipy(bateman, t, each, [2, 0.3])[0] for each in y], 1e-6)


def test_a_model_may_integrate_to_each_point(device):
    def rise(x, height, rate):
        return gpuint.quad(lambda t: height * rate * np.exp(-rate * t), 0, x).value

    y = 2 * (1 - np.exp(-0.5 * X)) + 0.01 * np.cos(7 * X)
    expected = by_scipy(lambda x, a, k: a * (1 - np.exp(-k * x)), X, y, [1, 1])[0]
    assert_allclose(fields(gpuint.curve_fit(rise, X, y, None, device=device))[0], expected, 1e-8)


def test_a_model_may_treat_x_as_numpys_or_join_its_values():
    def two_parts(x, a, b):
        return np.concatenate([a * x[x < 2], [b + t if t > 4 else b * a for t in x[x >= 2]]])

    x = np.arange(7.0)
    assert_allclose(
        gpuint.curve_fit(two_parts, x, two_parts(x, 2, 3), [1, 1]).params, [2, 3], 1e-12
    )


def test_a_model_may_convolve_join_and_fill_long_arrays():
    """The second hands NumPy's interp a list of parameters, and so needs a traced x."""
    x = np.linspace(0, 10, 300)
    response = np.exp(-(((x[:80] - 1) / 0.4) ** 2))

    def parts(x, height, rate):
        decay, late = height * np.exp(-rate * x), np.zeros_like(x)
        late[100:] = decay[:200]
        smeared = [np.convolve(response, decay, mode) for mode in ("full", "same", "valid")]
        return np.concatenate([*smeared, late])

    def ramp(x, a, b, c):
        return np.interp(x, [0, 4, 10], [a, b, c])

    for f, truth in (parts, [2, 0.5]), (ramp, [1, 3, 2]):
        fit = gpuint.curve_fit(f, x, [f(x, *truth)], np.ones(len(truth)), device="cpu")
        assert_allclose(fit.params, [truth], 1e-10)


def test_a_point_may_make_part_of_the_model_infinite():
    """Both terms are 0 at a dose of 0, whatever the parameters are. The model names x's column."""

    def response(table, top, middle, slope, barrier):
        dose = table["dose"].to_numpy()
        return top / (1 + np.exp(slope * (middle - np.log(dose)))) + np.exp(-barrier / dose)

    table, truth = pytest.importorskip("pandas").DataFrame({"dose": X}), [2, 1, 3, 0.5]
    with np.errstate(divide="ignore"):
        fit = gpuint.curve_fit(response, table, response(table, *truth), None, device="cpu")
    assert_allclose(fit.params, truth, 1e-9)


def test_large_residuals_do_not_slow_the_last_steps():
    """Gauss and Newton's own steps take 0.5 in 100 off the error, or overshoot by as much."""
    curvatures = np.array([[0.995], [-0.995]])
    y = np.hstack([0 * curvatures, curvatures])
    fit = gpuint.curve_fit(
        lambda x, a: np.where(x, a * a / 2, a), [0, 1], y, 0.1, max_iterations=40, device="cpu"
    )
    assert_allclose(fit.params, 0, atol=1e-7)


def test_a_far_start_does_not_leap_to_where_a_rate_has_no_effect():
    def rise(x, height, rate):
        return height * (1 - np.exp(-rate * x))

    x, truth = np.array([1, 2, 3, 5, 7, 10]), np.linspace([20, 0.2], [500, 1], 20)
    fit = gpuint.curve_fit(rise, x, rise(x, *truth.T[..., None]), None, device="cpu")
    assert_allclose(fit.params, truth, 1e-10)


def test_a_background_leaves_0_for_a_count_far_from_the_peak():
    rng = np.random.default_rng(0)
    y = rng.poisson(peak(X, 20, 5, 0.4, 0.05), (200, len(X)))
    options = {"bounds": (0, np.inf), "loss": "poisson", "device": "cpu"}
    fit = gpuint.curve_fit(peak, X, y, [20, 5, 0.4, 0], **options)
    score = (y / np.where(y, peak(X, *fit.params.T[..., None]), 1) - 1).sum(-1)
    assert fit.success
    assert np.where(fit.params[:, 3] > 0, abs(score), score).max() < 1e-5


def test_a_minimum_may_lie_on_a_kink():
    def hinge(x, level, slope, corner):
        return level + slope * np.maximum(x - corner, 0)

    y = hinge(X, 1, 2, X[20]) + np.random.default_rng(0).normal(0, 0.01, (8, len(X)))
    y[:, 20] -= 0.3  # which holds the corner there
    fit = gpuint.curve_fit(hinge, X, y, [0, 1, 4], device="cpu")
    linear = np.polyfit(np.maximum(X - X[20], 0), y.T, 1)[::-1].T
    assert fit.success
    assert_allclose(fit.params, np.c_[linear, [X[20]] * 8], atol=1e-4)


def test_jit_takes_new_data():
    model = gpuint.jit(peak)
    for shift in 0, 1:
        truth, y = noisy_peaks(3, X + shift, noise=0)
        assert_allclose(gpuint.curve_fit(model, X + shift, y, START).params, truth, 1e-10)
