"""The default method on stiff systems, and transients that are shorter than the rounding of t."""

from unittest import mock

import numpy as np
import pytest
import scipy.special

import gpuint
from gpuint import AccuracyWarning, Status
from gpuint._passes import systems
from gpuint.ode import solve
from tests.helpers import same_bits
from tests.ode.checks import marked, miss
from tests.reference import odes

RATES = np.array([0.1, 1e9, 3, 1e5, 10, 1e12] * 4)


def relaxing(t, y, k):
    """From 1 at t = 0, its solution is cos t."""
    return -k * (y - np.cos(t)) - np.sin(t)


def test_stiff_trajectories_are_solved_and_the_others_keep_their_bits(device):
    def by(method, rates):
        return solve(relaxing, (0, 5), [1], (rates,), method=method, t_eval=[1, 5], device=device)

    mixed, is_mild = by("auto", RATES), RATES <= 10
    assert miss(mixed.y, np.broadcast_to(np.cos([1, 5]), (len(RATES), 1, 2))) < 1e-7
    assert same_bits(np.asarray(mixed.y)[is_mild], np.asarray(by("dopri5", RATES[is_mild]).y))
    assert np.asarray(mixed.nsteps).max() < 5000


def test_a_mild_system_is_not_differentiated():
    with mock.patch.object(systems, "_with_jacobian", side_effect=AssertionError):
        solution = solve(lambda t, y: relaxing(t, y, 1) * 1 + 0 * t**5, (0, 300), [1])
    assert miss(solution.y, [np.cos(300)]) < 1e-7


@pytest.mark.parametrize(
    ("f", "end", "y0", "k"),
    [(odes.robertson, 1e5, [1, 0, 0], 0.04), (odes.van_der_pol, 2000, [2, 0], 1000)],
)
def test_the_classical_stiff_systems_need_no_method(device, f, end, y0, k):
    expected = odes.by_scipy(f, (0, end), y0, (k,), "LSODA", 1e-12, 1e-20)
    got = solve(f, (0, end), y0, (k,), device=device).y
    np.testing.assert_allclose(np.asarray(got), expected, 1e-6)


def test_the_second_attempt_leaves_no_zeros_of_the_first(device):
    late = marked(lambda t, y, k: y[0], terminal=2)
    options = {"events": [late], "max_events": 3, "impulses": ([0.0], 1), "device": device}
    solution = solve(relaxing, (0, np.inf), [0], (RATES,), **options)
    expected = np.broadcast_to([np.pi / 2, 1.5 * np.pi, np.nan], (len(RATES), 3))
    np.testing.assert_allclose(np.asarray(solution.t_events[0]), expected, 1e-7)


def test_an_inner_solve_may_prove_stiff_in_place_and_under_jit(device):
    ends = gpuint.vectorize(lambda k: k * solve(relaxing, (0, 5), [1], (k,)).y[0])
    rates = gpuint.to_device(RATES, device)
    ends(rates, out=rates)
    np.testing.assert_allclose(np.asarray(rates), RATES * np.cos(5), 1e-6)
    kept = gpuint.jit(relaxing)
    for rates in np.ones(3), RATES[:3], np.ones(3):
        assert miss(solve(kept, (0, 5), [1], (rates,), device=device).y, [[np.cos(5)]] * 3) < 1e-7


def test_a_swarm_fits_a_stiff_system():
    def cost(x):
        return (
            solve(lambda t, y: 1e8 * (x[0] * np.cos(t) - y), (0, 1), [0], rtol=1e-5).y[0] - 1
        ) ** 2

    found = gpuint.swarm.minimize(cost, [(0, 5)], target=1e-8, rng=0, device="cpu")
    assert miss(found.x, [1 / np.cos(1)]) < 1e-3


def test_what_cannot_be_differentiated_stays_with_the_first_method():
    def f(t, y, k):
        return relaxing(t, y * scipy.special.gammainc(2 + y, 1e3), k)

    with pytest.warns(AccuracyWarning, match="1 of 2"):
        solution = solve(f, (0, 1), [1], ([1, 1e9],), limit=1000, device="cpu")
    assert solution.status.tolist() == [Status.OK, Status.LIMIT]
    assert miss(solution.y[0], [np.cos(1)]) < 1e-7


@pytest.mark.parametrize("method", ["auto", "dop853", "rodas"])
def test_first_steps_may_be_shorter_than_the_spacing_of_t(device, method):
    k, t0 = 10.0 ** np.arange(0, 151, 10), np.array([[0], [1], [-1e6]])
    options = {"method": method, "device": device}
    root = solve(lambda t, y, k: k / y, (t0, t0 + 1), [1e6], (k,), **options)
    np.testing.assert_allclose(np.asarray(root.y)[..., 0], np.sqrt(1e12 + 2 * k) + 0 * t0, 1e-6)
    log = solve(lambda t, y, k: k * np.exp(-y), (t0, t0 + 1), [1], (k,), **options)
    np.testing.assert_allclose(np.asarray(log.y)[..., 0], np.log(np.e + k) + 0 * t0, 1e-6)


def test_a_slow_mode_that_is_lost_in_rounding_is_flagged(device):
    def exchange(t, y, k):
        return k * (y[1] - y[0]), k * (y[0] - y[1]) - y[1]

    rates = np.r_[1e12, np.geomspace(1e24, 1e40, 40)]
    with pytest.warns(AccuracyWarning, match="40 of 41"):
        solution = solve(
            exchange, (0, 5), [1, 1], (rates,), method="rodas", limit=900, device=device
        )
    assert miss(np.asarray(solution.y)[0], [np.exp(-2.5)] * 2) < 1e-7
