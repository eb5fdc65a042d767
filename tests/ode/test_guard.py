"""Features in y that a step's stages would miss, poles, and what looking for them costs."""

import numpy as np
import pytest
from numpy import exp
from scipy import integrate, optimize

import gpuint
from gpuint import Status
from gpuint.ode import solve
from tests.ode.checks import miss
from tests.reference import odes


def test_a_particle_bounces_off_a_barrier(device):
    def bounce(t, y):
        return y[1], 20 * y[0] * exp(-(y[0] ** 2))

    expected = odes.by_scipy(bounce, (0, 60), [-30, 1], max_step=0.5)
    assert expected[1] == pytest.approx(-1)
    solution = solve(bounce, (0, 200), [-30, 1], device=device)
    np.testing.assert_allclose(np.asarray(solution.y), expected - [140, 0], 1e-6)


def test_a_bump_is_found_where_its_terms_cancel(fast_device):
    """Its square is multiplied out. The second component adds up the bump as the first passes."""

    def passing(t, y, centre):
        return 1, exp(2 * centre * y[0] - y[0] * y[0] - centre**2)

    centres = np.linspace(40, 160, 50)
    solution = solve(passing, (0, 200), [0, 1], (centres,), atol=1e-9, device=fast_device)
    np.testing.assert_allclose(np.asarray(solution.y)[:, 1], 1 + np.sqrt(np.pi), 1e-6)


def test_a_shell_hits_a_hill(device):
    def clearance(t, y):
        return y[1] - 300 * exp(-(((y[0] - 250) / 10) ** 2))

    def flight(t, y):
        return y[2], y[3], 0, -9.81

    place = optimize.brentq(lambda x: clearance(0, [x, 1 + x - 9.81 / 2 * (x / 50) ** 2]), 200, 250)
    solution = solve(flight, (0, 20), [0, 1, 50, 50], event=clearance, device=device)
    assert np.asarray(solution.y_event)[0] == pytest.approx(place, rel=1e-10)


def saturable(t, y, half):
    return -10 * y / (half + y)


def test_a_concentration_does_not_pass_its_pole(device):
    half = np.logspace(-6, -1, 8)
    solution = solve(saturable, (0, 24), [100], (half,), method="rodas", rtol=1e-6, device=device)
    assert miss(solution.y, np.zeros((8, 1))) < 1e-100


def test_an_explicit_method_finds_that_concentration_stiff(fast_device):
    with pytest.warns(gpuint.AccuracyWarning, match="rodas"):
        solution = solve(saturable, (0, 24), [100], (1e-5,), method="dopri5", device=fast_device)
    assert float(solution.t_end) > 10


@pytest.mark.parametrize("rtol", [1e-2, 1e-8])
def test_no_step_crosses_a_pole(fast_device, rtol):
    def singular(t, y, place, kind):
        return np.where(kind == 0, 1 / (t - place), np.where(kind == 1, np.tan(t), -place / y[0]))

    place, kind = np.linspace(0.3, 1.7, 20), np.arange(3)[:, None]
    with pytest.warns(gpuint.AccuracyWarning):
        solution = solve(singular, (0, 2), [1], (place, kind), rtol=rtol, device=fast_device)
    assert np.all(np.asarray(solution.status) != Status.OK)
    assert miss(solution.t_end, [place, np.full(20, np.pi / 2), 0.5 / place]) < 10 * rtol


def test_zero_over_zero_is_no_pole(fast_device):
    def removable(t, y, place):
        x = y[0] + y[1] - place
        return 0.5, 0.5, np.sin(x) / x, x * (1 / (1 - exp(-x)))

    place = np.linspace(0.31, 1.7, 20)
    solution = solve(removable, (0, 2), [0, 0, 0, 0], (place,), device=fast_device)
    expected = [
        integrate.quad_vec(lambda t, p=p: np.array(removable(t, [t, 0], p)), 0, 2)[0] for p in place
    ]
    assert miss(solution.y, expected) < 1e-7


def test_a_block_with_dry_friction_reverses_and_then_sticks(fast_device):
    """Each half swing is a cosine about friction's offset, and the last ends within that of 0."""

    def block(t, y, friction):
        return y[1], -y[0] - friction * np.sign(y[1])

    friction = np.linspace(0.23, 0.28, 20)
    options = {"args": (friction,), "device": fast_device}
    swinging = solve(block, (0, 3.5 * np.pi), [2, 0], **options)
    assert miss(swinging.y, np.c_[-friction, 2 - 7 * friction]) < 1e-6
    assert np.asarray(swinging.nsteps).max() < 500
    stuck = solve(block, (0, 4 * np.pi + 0.5), [2, 0], rtol=1e-4, **options)
    assert miss(stuck.y, np.c_[2 - 8 * friction, 0 * friction]) < 2e-3
    assert np.asarray(stuck.nsteps).max() < 20_000


@pytest.mark.parametrize(
    "problem",
    [
        (odes.hodgkin_huxley, (0, 50), odes.AXON_AT_REST, (10,)),
        (odes.arenstorf, (0, odes.ARENSTORF_PERIOD), odes.ARENSTORF_START, ()),
    ],
    ids=["axon", "orbit"],
)
def test_a_smooth_system_takes_no_more_steps_than_without_a_guard(fast_device, problem):
    f, t_span, y0, args = problem
    theirs = integrate.solve_ivp(f, t_span, y0, args=args or None, rtol=1e-8, atol=1e-10)
    ours = solve(*problem, device=fast_device)
    assert miss(ours.y, odes.by_scipy(*problem)) < 1e-3
    assert ours.nsteps < 1.15 * len(theirs.t)


def test_a_pulse_in_time_is_found_while_a_switch_chatters(fast_device):
    def heated(t, y, when, width):
        return np.where(y[0] < 20, 10.0, -5.0), np.exp(-(((t - when) / width) ** 2)) / width

    args = np.linspace(2, 9, 8), np.array([[1e-5], [1e-6], [1e-7]])
    solution = solve(heated, (0, 10), [19, 1], args, rtol=1e-5, device=fast_device)
    np.testing.assert_allclose(np.asarray(solution.y)[..., 1], 1 + np.sqrt(np.pi), 1e-3)
