"""Derivatives of solutions. Those expected are of closed forms, by a complex step, or SciPy's."""

from inspect import signature

import numpy as np
import pytest
from numpy import cos, exp, log, sin, sqrt
from numpy.testing import assert_allclose
from scipy import linalg

import gpuint
from gpuint import AccuracyWarning, TraceError, grad, value_and_grad, whole
from gpuint._driver import drive
from gpuint.ode import solve
from gpuint.ode._problem import pose
from gpuint.ode._sensitivities import Sensitivities
from tests.ode.checks import by, marked, miss
from tests.reference import odes


def derivatives(f, cases, device):
    """Return f's values and its derivatives by each argument, with the cases on the first axis."""
    columns = np.array(cases, float).T
    value, slopes = value_and_grad(f, tuple(range(len(columns))))(*columns, device=device)
    return np.stack([np.asarray(each) for each in (value, *slopes)], 1)


def by_complex_step(exact, case):
    steps = [1e-30 * (abs(x) or 1) for x in case]
    moved = np.array(case) + 1j * np.diag(steps)
    slopes = (np.imag(exact(*row)) / step for row, step in zip(moved, steps, strict=True))
    return [np.real(exact(*case)), *slopes]


def check(f, exact, cases, device, rtol=2e-7, atol=0):
    expected = [by_complex_step(exact, case) for case in cases]
    assert_allclose(derivatives(f, cases, device), expected, rtol, atol)


def test_by_the_start_an_argument_both_ends_and_t_eval_in_any_units(device):
    def swing(a, w, t0, t1, t):
        path = solve(lambda t, y: (y[1], -w * w * y[0]), (t0, t1), [a, 0], t_eval=[t, t1])
        return np.append(path.y[0], path.t_end)

    def exact(a, w, t0, t1, t):
        return [a * cos(w * (t - t0)), a * cos(w * (t1 - t0)), t1]

    cases = [
        (1, 2, 0, 3, 1),
        (1, 2, 3, 0.5, 1),
        (1e-9, 1e12, 0, 4e-12, 1e-12),
        (1e12, 1e-9, 1e9, 5e9, 2e9),
        (0, 2, 0, 3, 1),
        (1, 0, 0, 3, 1),
        (1, 2, 1, 1, 1),
    ]
    check(swing, exact, cases, device)


@pytest.mark.parametrize("atol", [None, 1e-10])
def test_a_sensitivity_is_controlled_where_y_is_easy(fast_device, atol):
    """The second equation is all in proportion to the amplitude, however small that is."""

    def driven(a, start):
        f = lambda t, y: (a * cos(50 * t) - y[0], a)  # noqa: E731
        return solve(f, (0, 3), [start, 0], atol=atol).y[0]

    def exact(a, start):
        return start * exp(-3) + a * (cos(150) + 50 * sin(150) - exp(-3)) / 2501

    cases = [(0, 0), (0, 1), (1e-17, 1), (1e-9, 1), (1e12, 1)]
    largest = 3  # of the sensitivities: with an atol, none is held to less than rtol of that
    check(driven, exact, cases, fast_device, atol=1e-8 * largest if atol else 0)


def test_one_that_is_0_by_symmetry_does_not_stall(fast_device):
    def relaxed(w):
        def f(t, y):
            return w * y[1], -w * y[0], y[0] ** 2 + y[1] ** 2 - y[2], y[2] - y[3]

        return solve(f, (0, 20), [1, 0, 2, 1], method="dopri5", limit=5000).y

    def exact(w):
        return [cos(20 * w), -sin(20 * w), 1 + exp(-20), 1 + 20 * exp(-20)]

    check(relaxed, exact, [(1,), (3,)], fast_device, atol=1e-7)


def test_robertsons_reactions_against_their_variational_equations(device):
    def by_hand(t, state, k):
        (_, b, c), s = state[:3], state[3:]
        changes = np.array([[-1, 1, 0], [1, -1, -1], [0, 0, 1]])
        rates = np.array([[k, 0, 0], [0, 1e4 * c, 1e4 * b], [0, 6e7 * b, 0]])
        return [*reactions(t, state, k), *changes @ (rates @ s + [state[0], 0, 0])]

    def reactions(t, y, k):
        slow, medium, fast = k * y[0], 1e4 * y[1] * y[2], 3e7 * y[1] ** 2
        return medium - slow, slow - medium - fast, fast

    def end(k):
        return solve(reactions, (0, 40), [1, 0, 0], (k,), method="rodas").y

    expected = odes.by_scipy(by_hand, (0, 40), np.eye(6)[0], (0.04,), "LSODA", 1e-11, 1e-18)
    assert_allclose(derivatives(end, [(0.04,)], device).ravel(), expected, 2e-7)


def test_auto_turns_stiff_and_the_slope_at_the_end_keeps_its_digits(fast_device):
    def follower(k, t1):
        return solve(lambda t, y: -k * (y - sin(t)), (0, t1), [0]).y[0]

    def exact(k, t1):
        return k * (k * sin(t1) - cos(t1) + exp(-k * t1)) / (k * k + 1)

    check(follower, exact, [(1, 2), (1e7, 2)], fast_device, atol=1e-18)  # y / k times rtol / 1000


def test_rodas_calls_an_inner_quad(fast_device):
    def end(k):
        f = lambda t, y: [-k * gpuint.quad(np.exp, 0, np.log1p(y[0] ** 2)).value]  # noqa: E731
        return solve(f, (0, 2), [1], method="rodas").y[0]

    check(end, lambda k: 1 / (1 + 2 * k), [(1,), (1e4,)], fast_device)


def test_an_impulse_by_its_time_and_amount(device):
    def dosed(when, amount, t0, t1, t):
        doses = [when], [[amount]]
        return solve(lambda t, y: -y * y, (t0, t1), [1], impulses=doses, t_eval=[t]).y[0, 0]

    def exact(when, amount, t0, t1, t):
        sign = np.sign(np.real(t1 - t0))
        if not sign * np.real(t0) <= sign * np.real(when) < sign * np.real(t):
            return 1 / (1 + t - t0)
        return 1 / (t - when + 1 / (amount + 1 / (1 + when - t0)))

    inside, at_t0, at_t_eval = (1, 2, 0, 3, 2), (0, 2, 0, 3, 2), (2, 2, 0, 3, 2)
    cases = [inside, at_t0, at_t_eval, (1, 0, 0, 3, 2), (0.3, -0.5, 0.5, 0, 0.1)]
    check(dosed, exact, cases, device, atol=1e-9)


def test_a_bouncing_ball_and_the_time_at_which_it_stops(device):
    def ball(height, g, bounce, t1):
        def rebound(t, y):
            return y[0], -bounce * y[1]

        ground = marked(lambda t, y: y[0], direction=-1, jump=rebound)
        top = marked(lambda t, y: y[1], direction=-1, terminal=2)
        path = solve(lambda t, y: (y[1], -g), (0, t1), [height, 0], events=[ground, top])
        return np.array([path.y[0], path.t_end, path.t_events[0][0], path.y_events[0][0, 1]])

    def exact(height, g, bounce, t1):
        fall = sqrt(2 * height / g)
        top, since = fall * (1 + 2 * bounce + bounce**2), t1 - fall
        end = (height * bounce**4, top)
        if np.real(t1) < np.real(top):
            end = g * since * (bounce * fall - since / 2), t1
        return [*end, fall, -g * fall]

    cases = [(10, 9.8, 0.8, 2), (10, 9.8, 0.8, 9), (1e-8, 9.8e-9, 0.5, 9)]
    found = derivatives(ball, cases, device)
    expected = np.array([by_complex_step(exact, case) for case in cases])
    for k, case in enumerate(cases):  # in the units of the values, since some are 0
        units = np.outer([1, *case], 1 / expected[k, 0])
        assert miss(found[k] * units, expected[k] * units) < 1e-9


def test_an_event_that_is_grazed_or_never_met(fast_device):
    def arrival(v, level):
        reach = lambda t, y: y[0] - level  # noqa: E731
        return solve(lambda t, y: (y[1], -1), (0, 9), [0, v], event=reach).t_event

    check(arrival, lambda v, level: v - sqrt(v * v - 2 * level), [(1, 0.499999)], fast_device)
    assert np.isnan(derivatives(arrival, [(1, 0.6)], fast_device)).all()


def growth(a, b, level, start=1, method="dopri5"):
    f = lambda t, y: [b * y[0] if y[0] > level else a * y[0]]  # noqa: E731
    return solve(f, (0, 3), [start], **by(method)).y[0]


def test_a_switch_in_y_is_followed_and_a_sliding_mode_is_flagged(device):
    def exact(a, b, level, start):
        return level * exp(b * (3 - log(level / start) / a))

    on_it, near_it = (1, 2, 1, 1), (1, 2, 1, 1 - 1e-9)
    cases = [(1, 2, 2, 1), (1, 0, 2, 1), (2, 1, 3e-9, 1e-9), on_it, near_it]
    expected = [by_complex_step(exact, case) for case in cases]
    with pytest.warns(AccuracyWarning, match="1 of 6 fell short.*slides along a switch"):
        found = derivatives(growth, [*cases, (1, -2, 2, 1)], device)
    assert_allclose(found[:-1], expected, 2e-7, 1e-10)
    assert np.isnan(found[-1]).all()


def test_switches_in_time_under_fixed_steps(fast_device):
    def infused(period, width, rate):
        f = lambda t, y: [(rate if t % period < width else 0) - y[0]]  # noqa: E731
        return solve(f, (0, 3), [0], **by("rk4")).y[0]

    def exact(period, width, rate):
        return rate * (exp(width) - 1) * sum(exp(k * period - 3) for k in range(3))

    check(infused, exact, [(1.1, 0.3, 2), (1.2, 1e-3, 0)], fast_device)


def test_second_derivatives_through_a_switch(fast_device):
    def exact(a, b, level):
        return (1 - b / a) * exp(b * (3 - log(level) / a))

    check(grad(growth, 2), exact, [(1, 2, 2), (1, 0.5, 1.5)], fast_device)


def test_a_second_derivative_where_the_first_is_0(fast_device):
    def length(p):
        return solve(lambda t, y: [sqrt(1 + t * p * p)], (0, 1), [0]).y[0]

    assert_allclose(np.asarray(grad(grad(length))(0, device=fast_device)), 0.5, 1e-8)


def test_a_complex_matrix_with_a_table_in_f(fast_device):
    def turned(peak):
        def f(t, u):
            return 1j * np.interp(t, [0, 1, 3], [0, peak, 0]) * u[::-1]

        u = solve(f, (0, 3), whole(np.eye(2, dtype=complex), 2), method="dop853").y
        return np.array([u[0, 0].real, u[0, 1].imag])

    check(turned, lambda peak: [cos(1.5 * peak), sin(1.5 * peak)], [(0.7,), (0,)], fast_device)


def test_a_fixed_rule_of_a_solution_by_its_limit(fast_device):
    def area(end, k):
        at = lambda x: solve(lambda t, y: -k * y, (0, x), [1], method="dopri5").y[0]  # noqa: E731
        return gpuint.fixed_quad(at, 0, end, n=12).value

    check(area, lambda end, k: (1 - exp(-k * end)) / k, [(1, 2)], fast_device)


def test_by_a_long_whole_array(fast_device):
    rates = np.linspace(0, 2, 20)
    end = grad(lambda k: solve(lambda t, y: -k * y, (0, 1), np.ones(20), method="dopri5").y)
    assert miss(end(whole(rates), device=fast_device), np.diag(-exp(-rates))) < 1e-8


def test_a_batch_with_its_jacobians_is_shared_by_a_group_of_threads(gpu, groups):
    def diffusion(t, y, k):
        return k * (np.roll(y, 1) - 2 * y + np.roll(y, -1))

    y0, k = np.random.default_rng(0).uniform(1, 2, 24), np.array([0.5, 1, 2])
    options = dict(solve.__kwdefaults__, method="dopri5")
    options = {name: options[name] for name in list(signature(pose).parameters)[4:]}
    problem, values = pose((0, 1), y0, (k,), {}, **options)
    rows = drive(Sensitivities(problem, ((3,),)), diffusion, values, gpu, False)
    matrix = np.array([diffusion(0, column, 1) for column in np.eye(24)])
    y = np.array([linalg.expm(each * matrix) @ y0 for each in k])
    assert groups[0] > 1
    assert miss(rows.results[0], np.stack([y, y @ matrix], -1)) < 1e-7


def test_what_has_no_derivative_is_flagged_or_refused(fast_device):
    def end(when):
        leap = lambda t, y: 1 if t > when else -1  # noqa: E731
        return solve(lambda t, y: -y, (0, 3), [1], event=leap, method="dopri5").y[0]

    with pytest.warns(AccuracyWarning, match="an event jumps past 0"):
        assert np.isnan(np.asarray(grad(end)(1, device=fast_device)))
    with pytest.raises(TraceError, match="6000 equations in 1 directions, which makes 12000"):
        grad(lambda k: solve(lambda t, y: -k * y, (0, 1), np.ones(6000)).y[0])(1)
    with pytest.raises(TraceError, match="largest or the least"):
        grad(lambda k: solve(lambda t, y: -k * (y == y.max()), (0, 1), np.arange(20)).y[0])(1)
