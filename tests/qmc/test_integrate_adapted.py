"""Adaptive importance sampling. Most tests vary the numbers of one function, to save compiling."""

import numpy as np
import pytest
from scipy.special import i0e, ndtr, ndtri

import gpuint
from gpuint import Status, whole
from gpuint.qmc import integrate
from tests.helpers import assert_within, same_bits, threads
from tests.quad.checks import quietly
from tests.reference import options, peaks

inf = np.inf


def assert_solved(result, exact, rtol):
    """The intervals are at 99%, so a seeded test allows them half as much again."""
    assert result.success, result.message
    value, error = map(np.asarray, result)
    assert_within(value, exact, 1.5 * error)
    assert np.all(error <= 1.01 * rtol * np.abs(exact))


def normal(x, mean, sigma):
    return np.prod(np.exp(-(((x - mean) / sigma) ** 2) / 2) / (sigma * np.sqrt(2 * np.pi)))


def two_modes(x, means, sigmas, weight):
    return normal(x, means[0], sigmas[0]) + weight * normal(x, means[1], sigmas[1])


def solve_modes(means, sigmas, weight, upper=1.0, **keywords):
    """Integrate two modes over a box in four dimensions. Return the result and the exact value."""
    means, sigmas = (np.array(a, float) for a in np.broadcast_arrays(means, sigmas, np.ones(4))[:2])
    lower, upper = -1e-30 * np.ones(4), upper * np.ones(4)  # never the unit cube's own program
    masses = np.prod(ndtr((upper - means) / sigmas) - ndtr((lower - means) / sigmas), -1)
    args = whole(means, ndim=2), whole(sigmas, ndim=2), np.asarray(weight, float)
    keywords = {"rtol": 1e-3, "rng": 0, "device": "cpu", **keywords}
    exact = masses[..., 0] + weight * masses[..., 1]
    return integrate(two_modes, lower, upper, args, **keywords), exact


APART = [[0.3], [0.7]]


@pytest.mark.parametrize(
    ("means", "sigmas", "weight"),
    [
        pytest.param([[0.4], [0.73]], [[0.1], [0.002]], 1, id="behind a broad mode"),
        pytest.param([[0.5], [0.5]], [[0.02], [1e-4]], 1, id="within a broad mode"),
        pytest.param(APART, [[0.01], [1e-5]], 0.01, id="unequal"),
        pytest.param(APART, [[0.003], [0.002]], -0.5, id="signed"),
        pytest.param([[0, 0.3, 1, 0.5], [1] * 4], 0.002, 1, id="at a face and a corner"),
        pytest.param([[1.02, -0.03, 0.5, 0.5], [0.5] * 4], 0.01, 0, id="outside"),
        pytest.param(APART, [1e-7, 1e-4, 0.01, 1], 1, id="unlike widths"),
    ],
)
def test_two_modes(means, sigmas, weight):
    result, exact = solve_modes(means, sigmas, weight)
    assert_solved(result, exact, 1e-3)
    assert result.nfev < 2**22


def test_a_hidden_mode_is_sought_while_there_is_time_to_adapt():
    """Plain points need all of max_nfev for the broad mode."""
    result, exact = solve_modes([[0.5], [0.73]], [[0.18], [1e-3]], 1, rtol=1e-4, max_nfev=2**20)
    assert_solved(result, exact, 1e-4)


def test_every_product_of_spikes_and_slabs():
    """The middle of the box is on all spikes at once, which in the last case has little mass."""

    def prior(x, share, width):
        spike = np.log(share / width) - (x / width) ** 2 / 2
        return np.sum(np.logaddexp(spike, np.log1p(-share) - (x - 0.5) ** 2 / 2))

    args = np.array([0.9, 0.5, 0.01]), np.array([1e-6, 1e-9, 1e-9])
    result = integrate(prior, -inf, [inf] * 4, args, log=True, rtol=3e-3, rng=0, device="cpu")
    assert result.success
    assert_within(np.exp(result.value), [(2 * np.pi) ** 2] * 3, 1.5 * np.exp(result.error))


def test_a_light_mode_with_heavy_tails():
    def spectrum(x, width, weight):
        return normal(x, 0.3, 1e-3) + weight * np.prod(width / np.pi / (width**2 + (x - 0.7) ** 2))

    widths, weights = np.array([1e-4, 1e-3]), np.array([0.1, 5])
    exact = 1 + weights * ((np.arctan(0.3 / widths) + np.arctan(0.7 / widths)) / np.pi) ** 4
    result = integrate(spectrum, 0, [1] * 4, (widths, weights), rtol=1e-3, rng=0, device="cpu")
    assert_solved(result, exact, 1e-3)
    assert np.all(result.nfev < 2**21)


def test_awkward_units():
    units = np.array([3e8, 1e-10, 6e23, 1e-19])
    assert_solved(*solve_modes(APART * units, 1e-3 * units, 2, units), 1e-3)


def adapt_briefly(device):
    return solve_modes(APART, 0.002, 3, n=512, replicates=8, adapt=True, device=device)


@pytest.mark.essential
def test_adapting_on_each_device(device):
    assert_solved(*adapt_briefly(device), 0.02)


def test_philox_points_adapt_too():
    assert_solved(*solve_modes(APART, 0.002, 3, sequence="philox"), 1e-3)


def test_the_interval_holds_over_seeds():
    rng = np.random.default_rng(0)
    misses = 0
    for seed in range(60):
        means, sigmas = rng.uniform(0, 1, (2, 4)), 10 ** rng.uniform(-4, -1.5, (2, 4))
        result, exact = solve_modes(means, sigmas, 1, n=256, adapt=True, rng=seed)
        assert result.success
        assert result.error < 0.05
        misses += abs(result.value - exact) > result.error
    assert misses <= 2


def test_each_element_adapts_by_itself_to_the_same_bits():
    sigmas = np.array([0.5, 0.002, 1e-5])[:, None, None]
    with threads(3):
        batch, exact = solve_modes(APART, sigmas, 1)
    assert_solved(batch, exact, 1e-3)
    for k, sigma in enumerate(sigmas):
        with threads(1):
            alone, _ = solve_modes(APART, sigma, 1, adapt=None if k else False)
        assert same_bits([*alone, alone.nfev], [batch.value[k], batch.error[k], batch.nfev[k]])


def test_plain_points_can_be_forced():
    with pytest.warns(gpuint.AccuracyWarning, match="max_nfev"):
        result, _ = solve_modes(APART, 0.002, 1, adapt=False, max_nfev=2**20)
    assert result.status is Status.LIMIT


def test_a_mode_that_float64_cannot_sample_is_flagged():
    with pytest.warns(gpuint.AccuracyWarning):
        result, exact = solve_modes(APART, [[0.01], [1e-15]], 1, max_nfev=2**20)
    assert abs(result.value - exact) <= result.error


def test_a_step_at_the_peak():
    peak = peaks.step()
    assert_solved(integrate(peak.f, 0, [1] * 6, rtol=1e-3, rng=0, device="cpu"), peak.exact, 1e-3)


def test_two_modes_in_twenty_dimensions(fast_device):
    peak = peaks.gaussians("two", 20, 400, (0.3, 0.7))
    result = integrate(peak.f, 0, [1] * 20, rtol=2e-3, rng=0, device=fast_device)
    assert_solved(result, peak.exact, 2e-3)


def test_the_evidence_of_a_correlated_posterior(fast_device):
    log_joint, exact = peaks.evidence(4)
    result = integrate(log_joint, -inf, [inf] * 4, log=True, rtol=1e-3, rng=0, device=fast_device)
    assert result.success
    assert abs(np.expm1(float(result.value) - exact)) < 1.5 * np.exp(float(result.error) - exact)


def test_far_and_wide_modes_on_an_infinite_range():
    """A wide mode at 0 has a top in each orthant of the cube."""
    means = np.array([[0, 48.9], [0, 0], [-3e5, 1e-9]])
    sigmas = np.array([[1, 1], [7e4, 1e5], [1e3, 1e-11]])
    args = whole(means), whole(sigmas), 1.0
    assert_solved(
        integrate(two_modes, -inf, [inf] * 3, args, rtol=2e-3, rng=0, device="cpu"), [2] * 3, 2e-3
    )


def test_a_wide_mode_keeps_its_tail_across_zero():
    sigmas = np.array([[1e5], [1e8], [1e8]]) * np.ones(2)
    args = whole(sigmas * [[2.5], [2.5], [-3]]), whole(sigmas), 1.0
    assert_solved(
        integrate(two_modes, -inf, [inf] * 3, args, rtol=2e-3, rng=0, device="cpu"), [2] * 3, 2e-3
    )


def test_a_wide_and_correlated_mode_keeps_its_flanks_beside_zero():
    def log_density(x, mean, precision):
        return -(x - mean) @ precision @ (x - mean) / 2

    rho = np.array([0.5, 0.5, 0.9])[:, None, None]
    covariance = 1e12 * (rho + (1 - rho) * np.eye(3))
    args = whole([2.7e6, 3.2e6, 3.2e6], 0), whole(np.linalg.inv(covariance), ndim=2)
    exact = np.sqrt(np.linalg.det(2 * np.pi * covariance))
    result = integrate(log_density, -inf, [inf] * 3, args, log=True, rtol=1e-3, rng=3, device="cpu")
    assert result.success
    assert_within(np.exp(result.value), exact, np.exp(result.error))


def test_every_part_of_a_rare_loss():
    def losses(u):
        z = ndtri(u)
        total = z.sum() / np.sqrt(3)
        regions = total > 5, abs(total) > 5, z.max() > 5, np.sum(z**40) > 5.0**40
        return [u[0] + 1e6 * region for region in regions]

    tail = ndtr(-5)  # two axes together change the last one by less than 1e-4
    exact = 0.5 + 1e6 * tail * np.array([1, 2, 3, 6])
    assert_solved(integrate(losses, 0, [1] * 3, rtol=5e-3, rng=0, device="cpu"), exact, 5e-3)


def test_an_asian_call_far_out_of_the_money(fast_device):
    def call(u):
        return options.geometric_asian(u, strike=180)

    result = integrate(call, 0, [1] * 24, rtol=3e-3, rng=0, device=fast_device)
    assert_solved(result, options.geometric_asian_price(24, strike=180), 3e-3)
    assert result.nfev < 2**20


def test_more_modes_than_a_mixture_holds_are_not_lost():
    def wells(x):
        total = np.sum(np.cos(12 * np.pi * (x + np.roll(x, 1) * [2, 0, 0])) - 1)
        return np.exp(400 * total)

    value, error, _ = quietly(
        integrate, wells, 0, [1] * 3, rtol=1e-2, max_nfev=2**20, rng=0, device="cpu"
    )
    assert abs(value - i0e(400) ** 3) <= error


@pytest.mark.parametrize(
    ("dim", "keywords", "error", "message"),
    [
        (2, {"adapt": "yes"}, TypeError, "adapt"),
        (2, {"adapt": True, "max_nfev": 10**5}, ValueError, "max_nfev of at least 1048576"),
        (600, {"adapt": True}, ValueError, "at most 512 dimensions, and there are 600"),
        (500, {"adapt": True, "replicates": 1000}, ValueError, "at most 262 replicates"),
    ],
)
def test_what_cannot_adapt_is_refused(dim, keywords, error, message):
    with pytest.raises(error, match=message):
        integrate(np.sum, 0, [1] * dim, **keywords)
