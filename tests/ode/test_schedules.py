"""Impulses, and times that differ between trajectories."""

import numpy as np
import pytest
from scipy import linalg

import gpuint
from gpuint import AccuracyWarning, Status
from gpuint.ode import solve
from tests.ode.checks import METHODS, by, marked, miss

GUT_AND_BLOOD = np.array([[-1.5, 0], [1.5, -0.2]])


def decay(t, y, k):
    return -k * y


def patients(count, doses=6, visits=5):
    """Return times of doses in no order, their sizes, and times of visits. NaN pads the times."""
    rng = np.random.default_rng(0)
    dosed, seen = rng.uniform(-2, 26, (count, doses)), np.sort(rng.uniform(0, 24, (count, visits)))
    dosed[rng.random(dosed.shape) < 0.2] = np.nan
    seen[np.arange(visits) >= rng.integers(0, visits + 1, (count, 1))] = np.nan
    return dosed, rng.uniform(1, 2, dosed.shape), seen


def superposed(dosed, sizes, seen):
    expected = np.where(np.isnan(seen)[..., None], np.nan, np.zeros(2))
    for i, visit, dose in np.argwhere((seen[..., None] > dosed[:, None]) & (dosed[:, None] >= 0)):
        since = seen[i, visit] - dosed[i, dose]
        expected[i, visit] += sizes[i, dose] * linalg.expm(GUT_AND_BLOOD * since)[:, 0]
    return expected.swapaxes(1, 2)


def absorbed(dosed, sizes, seen, **options):
    impulses = dosed, sizes[..., None] * np.array([1, 0])
    return solve(
        lambda t, y: GUT_AND_BLOOD @ y, (0, 24), [0, 0], t_eval=seen, impulses=impulses, **options
    )


@pytest.mark.parametrize("method", METHODS)
def test_each_patient_has_their_own_doses_and_visits(device, method):
    dosed, sizes, seen = patients(37)
    for times in dosed, np.sort(dosed):
        got = absorbed(times, sizes, seen, device=device, **by(method)).y
        np.testing.assert_allclose(np.asarray(got), superposed(times, sizes, seen), 3e-7)


def test_the_same_inside_a_traced_function(device):
    given = patients(19)
    traced = gpuint.vectorize(lambda *one: absorbed(*one).y)
    got = traced(*map(gpuint.whole, given), device=device)
    np.testing.assert_allclose(np.asarray(got), superposed(*given), 3e-7)


def test_impulses_at_the_ends_at_a_visit_and_at_one_time(device):
    impulses = [0, 1, 1, 2, 3], np.array([1, 10, 100, 1e3, 1e4])[:, None]
    options = {"impulses": impulses, "device": device}
    forth = solve(decay, (0, 2), [0], (0,), t_eval=[0, 0.5, 1, 1.5, 2], **options)
    assert np.asarray(forth.y).tolist() == [[0, 1, 1, 111, 111]]
    back = solve(decay, (2, 0), [0], (0,), t_eval=[2, 1.5, 1, 0.5, 0], **options)
    assert np.asarray(back.y).tolist() == [[0, 1000, 1000, 1110, 1110]]


def test_amounts_that_may_be_one_for_each_time_warn():
    with pytest.warns(UserWarning, match="a dose for each time"):
        solution = solve(decay, (0, 1), [0, 0], (0,), impulses=([0.1, 0.2], [5, 7]))
    same = solve(decay, (0, 1), [0, 0], (0,), impulses=([0.1, 0.2], [[5, 7]]))
    assert solution.y.tolist() == same.y.tolist() == [10, 14]


def test_a_dose_that_is_not_finite_fails_its_trajectory_alone(device):
    amounts = np.array([1, np.nan, np.inf])[:, None, None]
    with pytest.warns(AccuracyWarning, match="2 of 3"):
        solution = solve(decay, (0, 2), [0], (1,), impulses=([1], amounts), device=device)
    assert np.asarray(solution.status).tolist() == [Status.OK, *[Status.NOT_FINITE] * 2]
    np.testing.assert_allclose(np.asarray(solution.y)[:, 0], [1 / np.e, np.nan, np.nan], 1e-7)


def test_an_impulse_may_carry_an_event_across_zero(device):
    toxic = marked(lambda t, y, k: y[0] - 1.5, direction=1)
    doses = np.arange(10), 1
    solution = solve(
        decay, (0, 10), [0], ([0.1, 1, 2],), impulses=doses, event=toxic, device=device
    )
    np.testing.assert_array_equal(np.asarray(solution.t_event), [1, 2, np.nan])


def test_times_on_a_device_are_checked_by_the_kernel(device):
    seen = gpuint.to_device([[0.5, 1], [1, 0.5], [0.5, 3], [-1, 1], [1, np.nan]], device)
    with pytest.warns(AccuracyWarning, match="t_eval is out of order"):
        solution = solve(decay, (0, 2), [1], (1,), t_eval=seen)
    assert (np.asarray(solution.status) == Status.OK).tolist() == [True, False, False, False, True]
    np.testing.assert_allclose(np.asarray(solution.y)[::4, 0], np.exp(-np.asarray(seen)[::4]), 1e-7)


def test_each_trajectory_may_have_its_own_points(device):
    points = np.array([[0.25, 0.5, 0.75], [0.5, np.nan, 7], [np.nan] * 3])
    solution = solve(decay, (0, 1), [1], (0,), points=points, method="rk4", dt=1, device=device)
    assert np.asarray(solution.nsteps).tolist() == [4, 2, 1]


@pytest.mark.parametrize("size", [2, 6])
def test_the_state_may_be_a_matrix(device, size):
    rng = np.random.default_rng(size)
    energy, start, kick = rng.normal(size=(3, size, size)) + 1j * rng.normal(size=(3, size, size))
    energy += energy.conj().T
    solution = solve(
        lambda t, rho: -1j * (energy @ rho - rho @ energy),
        (0, 1),
        gpuint.whole([start, 2 * start], 2),
        t_eval=[0.25, 1],
        impulses=([0.5], kick),
        rtol=1e-10,
        device=device,
    )

    def turned(rho, t):
        return linalg.expm(-1j * energy * t) @ rho @ linalg.expm(1j * energy * t)

    expected = [[turned(n * start, 0.25), turned(n * start, 1) + turned(kick, 0.5)] for n in (1, 2)]
    assert miss(solution.y, np.moveaxis(expected, 1, -1)) < 1e-7
