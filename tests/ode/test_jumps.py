"""Lists of events, which record, stop or jump."""

import numpy as np
import pytest
from scipy import integrate

import gpuint
from gpuint import AccuracyWarning, Status
from gpuint.ode import solve
from tests.ode.checks import METHODS, by, marked, miss
from tests.reference import odes


def spring(t, y, *_):
    return y[1], -y[0]


def fall(t, y, g, bounce):
    return y[1], -g


def height(t, y, *_):
    return y[0]


def speed(t, y, *_):
    return y[1]


GROUND = marked(height, jump=lambda t, y, g, bounce: (y[0], -bounce * y[1]))


def bounces(drop, g, bounce, count):
    flights = 2 * np.asarray(bounce)[..., None] ** np.arange(count)
    return np.sqrt(2 * drop / g) * (np.cumsum(flights, -1) - 1)


def padded(values, length):
    return np.r_[values, [np.nan] * (length - len(values))]


@pytest.mark.parametrize("method", METHODS)
def test_each_event_records_its_zeros_until_one_stops(device, method):
    events = [height, marked(speed, direction=1), marked(height, direction=-1, terminal=3)]
    options = {"events": events, "max_events": 6, "device": device, **by(method)}
    solution = solve(spring, (0, [4, 100]), [1, 0], **options)
    for k, short, long in [(0, [0.5], [0.5, 1.5, 2.5, 3.5, 4.5]), (1, [1], [1, 3])]:
        times = np.pi * np.array([padded(short, 6), padded(long, 6)])
        np.testing.assert_allclose(np.asarray(solution.t_events[k]), times, 1e-7)
        states = np.stack([np.cos(times), -np.sin(times)], -1)
        np.testing.assert_allclose(np.asarray(solution.y_events[k]), states, 0, 1e-6)
    assert miss(solution.t_end, [4, 4.5 * np.pi]) < 1e-6


def test_a_section_agrees_with_scipys():
    plane = marked(lambda t, y, rho: y[2] - 27, direction=-1)
    arguments = (odes.lorenz, (0, 5), [1.0, 1, 1])
    options = {"args": (28,), "events": plane, "method": "DOP853", "rtol": 1e-12, "atol": 1e-12}
    ours, theirs = solve(*arguments, **options), integrate.solve_ivp(*arguments, **options)
    found = ~np.isnan(ours.t_events[0])
    assert miss(ours.t_events[0][found], theirs.t_events[0]) < 1e-9
    assert miss(ours.y_events[0][found], theirs.y_events[0]) < 1e-8


def test_a_zero_beyond_max_events_is_flagged(device):
    with pytest.warns(AccuracyWarning, match="max_events=2"):
        solution = solve(spring, (0, [7, 8]), [1, 0], events=[height], max_events=2, device=device)
    assert np.asarray(solution.status).tolist() == [Status.OK, Status.LIMIT]
    assert miss(solution.t_events[0], [[np.pi / 2, 1.5 * np.pi]] * 2) < 1e-7


@pytest.mark.parametrize(("drop", "g"), [(1, 10), (1e-9, 1e12), (1e15, 1e-3)])
def test_a_ball_bounces_in_any_units(device, drop, g):
    bounce = np.array([0.5, 0.8, 1, 1.2])
    times = bounces(drop, g, bounce, 6)
    end, seen = times[:, 4:].mean(1), times[:, 1:3].mean(1, keepdims=True)
    options = {"events": [GROUND, speed], "t_eval": seen, "max_events": 6, "device": device}
    solution = solve(fall, (0, end), [drop, 0], (g, bounce), **options)
    np.testing.assert_allclose(np.asarray(solution.t_events[0])[:, :5], times[:, :5], 1e-11)
    assert np.isnan(np.asarray(solution.t_events[0])[:, 5]).all()
    tops = (
        times[:, 1:5] + times[:, :4]
    ) / 2  # a bounce reverses the speed, but is no turning point
    np.testing.assert_allclose(np.asarray(solution.t_events[1])[:, :4], tops, 1e-11)
    np.testing.assert_allclose(np.asarray(solution.y)[:, 0, 0], drop * bounce**4, 1e-10)
    arriving = -np.sqrt(2 * g * drop) * bounce[:, None] ** np.arange(5)
    np.testing.assert_allclose(np.asarray(solution.y_events[0])[:, :5, 1], arriving, 1e-10)


@pytest.mark.parametrize("method", METHODS)
def test_a_ball_that_comes_to_rest_does_not_fall_through_the_floor(device, method):
    bounce = np.array([0, 1e-9, 0.1, 0.5, 0.9])
    options = {"events": [GROUND], "max_events": 1000, "device": device, **by(method)}
    with pytest.warns(AccuracyWarning, match="pile up"):
        solution = solve(fall, (0, 50), [5, 0], (10, bounce), **options)
    assert np.isin(np.asarray(solution.status), [Status.ROUNDOFF, Status.LIMIT]).all()
    rest = (1 + bounce) / (1 - bounce)
    assert miss(solution.t_end, rest) < (0.1 if method == "rk4" else 1e-5)
    assert np.nanmin(np.asarray(solution.y_events[0])[..., 0]) > -1e-12


def test_nor_through_one_that_slopes_or_shakes(device):
    def gap(t, y, bounce, slope, shake):
        return y[1] - slope * y[0] - shake * np.sin(7 * t)

    def reflect(t, y, bounce, slope, shake):
        closing = (y[3] - slope * y[2] - 7 * shake * np.cos(7 * t)) / (1 + slope**2)
        return y - (1 + bounce) * closing * np.array([0, 0, -slope, 1])

    rng, count = np.random.default_rng(0), 60
    bounce, slope, shake, speed = rng.uniform(0, [0.6, 1, 0.02, 5], (count, 4)).T
    drop = np.arange(count) % 2  # the others start on the floor, and slide along it
    y0 = np.c_[0 * drop, drop, speed, speed * slope]
    args = bounce.round(1), slope, shake * drop
    options = {"events": [marked(gap, direction=-1, jump=reflect)], "device": device}
    with pytest.warns(AccuracyWarning, match="60 of 60"):
        solve(lambda t, y, *_: (y[2], y[3], 0, -10), (0, 20), y0, args, **options)


def test_a_second_event_on_the_floor_counts_each_bounce_once(device):
    floor = marked(lambda t, y, *_: y[0] - 0.1, direction=-1, jump=GROUND.jump)
    touch, drop = marked(floor, terminal=4), np.linspace(1, 2, 20)
    options = {"events": [floor, touch], "max_events": 4, "device": device}
    solution = solve(fall, (0, 30), np.c_[drop + 0.1, 0 * drop], (10, 1), **options)
    assert miss(solution.t_events[1], np.sqrt(drop / 5)[:, None] * [1, 3, 5, 7]) < 1e-10


def test_a_contact_fires_from_zero_and_after_a_kick(device):
    def contact(i):
        order = [0, 1, 2, *np.array([[4, 3, 5], [3, 5, 4]])[i]]
        return marked(lambda t, y: y[i + 1] - y[i] - 1, direction=-1, jump=lambda t, y: y[order])

    options = {"events": [contact(0), contact(1)], "device": device}
    cradle = solve(lambda t, y: (*y[3:], 0, 0, 0), (0, 3), [-2, 0, 1, 1, 0, 0], **options)
    assert miss(cradle.y, [-1, 0, 3, 0, 0, 1]) < 1e-12
    kicks = 1 + 2.0**-52 * np.arange(2, 9)[:, None], [0, -20]
    options = {"events": [GROUND], "impulses": kicks, "device": device}
    assert miss(solve(fall, (0, 2), [5, 0], (10, 1), **options).y, [[5, 0]] * 7) < 1e-11


@pytest.mark.parametrize(("method", "most"), [("dopri5", 3), ("rodas", 13)])
def test_a_stiff_component_crosses_only_once(device, method, most):
    count = marked(lambda t, y, k: y[0] - 0.5, direction=1, jump=lambda t, y, k: y + np.eye(2)[1])
    options = {"events": [count], "method": method, "rtol": 1e-3, "device": device}
    rates = np.logspace(1, most, 12)
    solution = solve(
        lambda t, y, k: (k * (np.sin(t) - y[0]), 0), (0, 10), [0, 0], (rates,), **options
    )
    assert np.asarray(solution.y)[:, 1].tolist() == [2] * 12


def test_a_neuron_resets_and_a_thermostat_switches(device):
    spike = marked(lambda t, y, i: y[0] - 1, jump=lambda t, y, i: 0 * y)
    current = np.array([1.1, 2, 30])
    period = -np.log1p(-1 / current)
    options = {"events": [spike], "max_events": 7, "rtol": 1e-10, "device": device}
    spikes = solve(lambda t, y, i: i - y, (0, 7.5 * period), [0], (current,), **options)
    np.testing.assert_allclose(np.asarray(spikes.t_events[0]), period[:, None] * np.r_[1:8], 1e-8)

    off = marked(lambda t, y: y[0] - 2, direction=1, jump=lambda t, y: (y[0], 0))
    on = marked(lambda t, y: y[0] - 1, direction=-1, jump=lambda t, y: (y[0], 3))
    options = {"events": [off, on], "max_events": 3, "device": device}
    room = solve(lambda t, y: (y[1] - y[0], 0), (0, 6.5 * np.log(2)), [1, 3], **options)
    assert (
        miss(np.asarray([*map(np.asarray, room.t_events)]).T.ravel(), np.log(2) * np.r_[1:7]) < 1e-7
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_an_infinite_span_ends_at_the_event(device, sign):
    rate = np.array([1e-30, 1, 1e30, -1])
    half = marked(lambda t, y, k: y[0] - 0.5)
    with pytest.warns(AccuracyWarning, match="1 of 4"):
        solution = solve(
            lambda t, y, k: -k * y,
            (0, sign * np.inf),
            [1],
            (sign * rate,),
            event=half,
            device=device,
        )
    expected = sign * np.log(2) / rate * [1, 1, 1, np.nan]
    np.testing.assert_allclose(np.asarray(solution.t_event), expected, 1e-7)


def test_an_event_that_never_comes_is_flagged():
    with pytest.warns(AccuracyWarning, match="may never come"):
        solution = solve(lambda t, y: 0 * y, (0, np.inf), [1], event=height)
    assert solution.status is Status.LIMIT


def test_jumps_and_their_times_inside_a_traced_function(device):
    def third(bounce):
        options = {"events": [marked(height, jump=GROUND.jump, terminal=3)], "max_events": 4}
        solution = solve(fall, (0, np.inf), [5, 0], (10, bounce), **options)
        return [*solution.t_events[0], solution.y_events[0][2, 1]]

    bounce = np.linspace(0.2, 1, 21)
    expected = np.c_[bounces(5, 10, bounce, 3), np.nan * bounce, -10 * bounce**2]
    got = gpuint.vectorize(third)(bounce, device=device)
    np.testing.assert_allclose(np.asarray(got), expected, 1e-11)
