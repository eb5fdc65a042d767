"""Batches, trajectories that fail, and calls that are refused."""

import functools
import pickle

import numpy as np
import pytest
import scipy.special

import gpuint
from gpuint import Status
from gpuint.ode import solve
from tests.helpers import same_bits, threads
from tests.ode import checks
from tests.ode.checks import miss
from tests.reference import odes


def decay(t, y, k):
    return -k * y


def test_times_states_and_args_broadcast(device):
    t1, k = np.array([1, 2, -1, 0])[:, None, None], np.linspace(0, 2, 70, dtype="f")[::-2, None]
    y0 = np.arange(12).reshape(2, 6)[:, ::2].T
    solution = solve(decay, (0, t1), y0, (k,), rtol=1e-11, device=device)
    assert miss(solution.y, y0 * np.exp(-k.astype(float) * t1)[..., None]) < 1e-8
    assert np.array_equal(np.asarray(solution.t), np.broadcast_to(t1, (4, 35, 3)))
    assert np.array_equal(np.asarray(solution.y)[3], np.broadcast_to(y0, (35, 3, 2)))
    assert solution.nsteps.shape == solution.status.shape == (4, 35, 3)
    assert (solution.success, solution.t_event, solution.y_event) == (True, None, None)


def test_one_trajectory_gives_plain_numbers():
    solution = pickle.loads(pickle.dumps(solve(decay, np.array([0, 1]), 2, 1.0, device="cpu")))
    assert miss(solution.y, [2 / np.e]) < 1e-8
    assert (type(solution.t), type(solution.nsteps)) == (np.float64, int)
    assert solution.status is Status.OK
    assert repr(solution).startswith(f"       t: {np.float64(1)!r}\n       y: array([0.7357")


def test_device_arrays_stay_where_they_are(device):
    t1, y0, k = (gpuint.to_device(a, device) for a in ([1.0, 2], [[1.0, 2], [3, 4]], [1.0, 0.5]))
    solution = solve(decay, (0, t1), y0, (gpuint.whole(k, 0),))
    assert solution.y.device == solution.status.device == y0.device
    assert miss(solution.y, np.asarray(y0) / np.e) < 1e-7


def test_an_empty_batch(device):
    solution = solve(decay, (0, np.ones(0)), np.ones((0, 2)), (np.ones(0),), device=device)
    assert (solution.y.shape, solution.t.shape, solution.success) == ((0, 2), (0,), True)


def test_a_trajectory_does_not_depend_on_its_batch_or_the_threads(device):
    k = np.geomspace(0.1, 300, 301)

    def ends(k):
        return np.asarray(solve(decay, (0, 0 * k + 1), np.ones((len(k), 2)), (k,), device=device).y)

    together = ends(k)
    with threads(1):
        assert same_bits(ends(k[::-7]), together[::-7])


def troubled(t, y, kind):
    choices = [-y, y * y, 1e7 * np.sqrt(1 - t) + 0 * y, 1 - 1e9 * y, -0.5 / y, 1000 * y]
    return np.select([kind == k for k in range(6)], choices, np.nan)


def test_each_failure_has_its_status_and_spares_the_rest(device):
    kinds, y0, t1 = [0, 1, 2, 3, 4, 5, 6, 0, 0, 0], np.ones((10, 1)), np.full(10, 2.0)
    y0[7], t1[8] = np.nan, np.inf
    options = {"method": "dopri5", "t_eval": [0.25, 2], "limit": 9000, "device": device}
    with pytest.warns(gpuint.AccuracyWarning, match=r'8 of 10.*\(LIMIT\).*method="rodas"') as said:
        solution = solve(troubled, (0, t1), y0, (kinds,), **options)
    assert (len(said), solution.success, solution.message) == (1, False, str(said[0].message))
    names = "OK DIVERGENT NOT_FINITE LIMIT ROUNDOFF DIVERGENT NOT_FINITE NOT_FINITE NOT_FINITE OK"
    assert [Status(each).name for each in np.asarray(solution.status)] == names.split()
    y = np.asarray(solution.y)[:, 0]
    assert miss(y[[0, 9]], np.exp([[-0.25, -2]] * 2)) < 1e-8
    assert miss(y[[1, 4], 0], [4 / 3, 0.75**0.5]) < 1e-7  # from before they failed
    assert np.isnan(y[1:9, 1]).all()
    assert miss(np.asarray(solution.t_end)[[1, 2, 4, 6]], [1, 1, 1, 0]) < 1e-6
    assert np.asarray(solution.nsteps)[3] == 9000


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"method": "rodas", "limit": 3}, "Raise limit, or"),
        ({"method": "rk4", "dt": 0.1}, "Shorten dt"),
        ({"max_step": 1e-5}, "raise max_step"),
    ],
    ids=["rodas", "rk4", "max_step"],
)
def test_a_failed_end_is_nan_and_the_advice_suits_the_method(options, advice):
    with pytest.warns(gpuint.AccuracyWarning, match=advice):
        solution = solve(decay, (0, 100), [1], (1e4,), **options, device="cpu")
    assert np.isnan(solution.y).all()
    assert 0 < solution.t < 100


marked = functools.partial(checks.marked, lambda t, y, k: y[0])


REFUSALS = [
    ({"f": lambda t, y, k: [y[0]] * 3}, ValueError, "returns 3 derivatives, but y0 has 2"),
    ({"f": lambda t, y, k: y[0]}, ValueError, "returns 1 derivatives, but y0 has 2"),
    ({"f": lambda t, y, k: y[:, None]}, ValueError, r"returns shape \(2, 1\)"),
    ({"f": lambda t, y, k: 1j * y}, TypeError, "Pass a complex y0"),
    ({"f": lambda t, y, k: [*range(y[0]), 0]}, gpuint.TraceError, "test_batches.py:.*Python int"),
    ({"f": [1, 2]}, TypeError, "must be a function"),
    ({"t_span": (0, 1, 2)}, ValueError, "must be a pair.*t_eval"),
    ({"t_span": 1}, ValueError, "must be a pair"),
    ({"t_span": (0, np.inf)}, ValueError, r"t_span\[1\] is inf"),
    ({"t_span": (np.nan, 1)}, ValueError, r"t_span\[0\] is nan"),
    ({"t_span": (0, 1j)}, TypeError, r"t_span\[1\]"),
    ({"t_span": (0, [1, 2, 3]), "args": ([1, 2],)}, ValueError, "do not broadcast"),
    ({"y0": []}, ValueError, "1 to 10000 equations"),
    (
        {"f": lambda t, y, k: y + y.sum(), "y0": np.ones(1001), "method": "rodas"},
        ValueError,
        "rodas takes 1000 at most",
    ),
    ({"y0": "ab"}, TypeError, "y0"),
    ({"t_eval": [0, 0.7, 0.5]}, ValueError, "not sorted"),
    ({"t_eval": [1, 0]}, ValueError, "direction of t_span"),
    ({"t_eval": [0, 1.5]}, ValueError, r"lie within t_span, which is \(0.0, 1.0\)"),
    ({"t_eval": [0.7], "t_span": (0, [1, 0.5])}, ValueError, r"\(0.0, 0.5\) for one of the batch"),
    ({"t_eval": [0, np.inf]}, ValueError, "t_eval holds infinity"),
    ({"t_eval": [[0, 0.5, 1], [0.5, np.nan, 0]]}, ValueError, r"direction of t_span.*at \[1\]"),
    ({"t_eval": [[0, 0.5, 1], [0.5, 1, 0]]}, ValueError, r"t_eval\[1\] is not sorted"),
    ({"t_eval": np.ones((3, 1)), "args": ([1, 2],)}, ValueError, "t_eval.*do not broadcast"),
    ({"t_eval": []}, ValueError, "at least one time"),
    ({"t_eval": 0.5}, ValueError, r"t_eval has shape \(\)"),
    ({"impulses": [1, 2, 3]}, ValueError, r"must be a pair \(times, amounts\)"),
    ({"impulses": ([0, 0.1, 0.2], [1, 2, 3])}, ValueError, r"broadcast to \(..., 3, 2\)"),
    ({"impulses": [(0.1, 5), (0.5, 7)]}, ValueError, "all the times in one array"),
    ({"atol": [[1], [1, 2]]}, ValueError, "atol"),
    ({"impulses": ([0], [1j, 0])}, TypeError, r"impulses\[1\] is complex"),
    ({"impulses": ([1j], 1)}, TypeError, r"impulses\[0\].*must be real"),
    ({"impulses": (None, 1)}, TypeError, r"impulses\[0\] is None"),
    ({"y0": np.eye(2), "f": lambda t, y, k: np.outer(y, y)}, ValueError, r"whole\(y0, 2\)"),
    ({"f": lambda t, y, a, b: y, "args": [1, 2]}, TypeError, "Only a tuple holds several args"),
    ({"f": odes.lorenz, "y0": np.ones((3, 5))}, ValueError, "5 equations, along its last axis"),
    ({"y0": [np.ones(3), 0]}, ValueError, "broadcast_arrays"),
    ({"method": "euler"}, ValueError, "'dopri5' or 'dop853' or 'rodas' or 'rk4'"),
    ({"method": "rk4"}, ValueError, "needs the length of its steps as dt"),
    ({"dt": 0.1}, ValueError, "auto chooses its own steps"),
    ({"method": "rk4", "dt": -0.1}, ValueError, "dt is -0.1"),
    ({"max_step": 0}, ValueError, "max_step is 0"),
    ({"rtol": 1e-20}, ValueError, "float64 cannot"),
    ({"rtol": 0, "atol": [1, 0]}, ValueError, "both 0"),
    ({"atol": [1, np.nan]}, ValueError, "atol is nan"),
    ({"atol": [1, 1, 1]}, ValueError, "each of the 2 equations"),
    ({"limit": 0}, ValueError, "limit is 0"),
    ({"points": [1j]}, TypeError, "points.*must be real"),
    ({"event": [marked()]}, TypeError, "must be one function"),
    ({"event": marked(), "events": [marked()]}, TypeError, "both given"),
    ({"event": marked(jump=decay)}, ValueError, "event has a jump"),
    ({"events": [marked(), 3]}, TypeError, r"events\[1\] is 3"),
    ({"events": [marked(terminal=-1)]}, ValueError, r"events\[0\].terminal is -1"),
    ({"events": [marked(jump=0)]}, TypeError, r"events\[0\].jump is 0"),
    ({"events": [marked(jump=marked())]}, ValueError, r"events\[0\].jump returns 1 values"),
    ({"events": [marked()], "max_events": 0}, ValueError, "max_events is 0"),
    ({"events": [marked()], "t_span": (0, np.inf)}, ValueError, "an event that stops"),
    ({"event": marked(terminal=False)}, ValueError, "always stops"),
    ({"event": marked(direction="up")}, TypeError, "event.direction"),
    ({"event": lambda t, y, k: y}, ValueError, "one real number"),
    ({"event": lambda t, y, k: y[0] < 0}, ValueError, "write a - b"),
    (
        {"f": lambda t, y, k: scipy.special.jv(y, 1), "method": "rodas"},
        gpuint.TraceError,
        "derivative of jv by its parameter v",
    ),
]


@pytest.mark.parametrize(("changes", "error", "message"), REFUSALS, ids=[r[2] for r in REFUSALS])
def test_bad_input_is_refused(changes, error, message):
    with pytest.raises(error, match=message):
        solve(**{"f": decay, "t_span": (0, 1), "y0": [1, 2], "args": (1.0,), **changes})
