"""Large systems, whose equations a GPU's threads share.

What decides a step is put into the last equation, so that the other threads must hear of it.
"""

import numpy as np
import pytest
from scipy import linalg

import gpuint
from gpuint import Status
from gpuint.ode import solve
from tests.helpers import same_bits
from tests.ode.checks import marked, miss
from tests.reference import odes


@pytest.mark.parametrize(("n", "size"), [(13, 2), (300, 64), (2100, 256)])
def test_part_of_a_warp_a_block_and_rows_beyond_the_registers(gpu, groups, n, size):
    y0 = np.random.default_rng(n).normal(8, 1, (20 if n < 20 else 2, n))
    y = solve(odes.lorenz96, (0, 0.05), y0, (8,), device=gpu).y
    assert groups == [size]
    assert miss(y, [odes.by_scipy(odes.lorenz96, (0, 0.05), row, (8,)) for row in y0]) < 1e-6


def test_a_python_loop_is_shared_with_new_numbers_and_irregular_neighbours(gpu, groups):
    rng = np.random.default_rng(0)
    others, y0 = rng.permutation(20), rng.normal(size=40)

    def springs(t, y, stiffness):
        pairs = [
            (y[2 * i + 1], y[2 * j] - stiffness * k[i] * y[2 * i]) for i, j in enumerate(others)
        ]
        return [value for pair in pairs for value in pair]

    for k in rng.uniform(1, 2, (2, 20)):  # noqa: B007, as springs reads it
        matrix = np.array([springs(0, column, 3) for column in np.eye(40)]).T
        assert miss(solve(springs, (0, 1), y0, (3,), device=gpu).y, linalg.expm(matrix) @ y0) < 1e-7
    assert groups == [8, 8]


def test_sums_extremes_and_a_matrix_are_shared(gpu, groups):
    rng = np.random.default_rng(0)
    weights, y0 = rng.normal(size=(37, 37)) / 6, rng.normal(size=37) + 5 * (np.arange(37) == 35)

    def network(t, y):
        return weights @ np.tanh(y) - y.mean() + 0.1 * y.max() - np.prod(np.cos(y / 9))

    y = solve(network, (0, 0.3), y0, device=gpu).y
    assert groups == [16]
    assert miss(y, odes.by_scipy(network, (0, 0.3), y0)) < 1e-7


def test_one_equations_narrow_pulse_pole_and_nan_are_heard(gpu, groups):
    is_last = np.arange(24) == 23

    def f(t, y, pulse, growth):
        bump = pulse * np.exp(-(((y - 0.7) / 1e-4) ** 2))
        return 1 - is_last * bump + is_last * growth * y**2

    args = (np.array([0.5, 0, 0]), np.array([0, 9, np.nan]))
    with pytest.warns(gpuint.AccuracyWarning):
        solution = solve(f, (0, 1), np.where(is_last, 0, 2), args, device=gpu)
    assert groups == [8]
    assert list(np.asarray(solution.status)) == [Status.OK, Status.DIVERGENT, Status.NOT_FINITE]
    delay = 1e-4 * sum(0.5**k * np.sqrt(np.pi / k) for k in range(1, 60))
    assert miss(np.asarray(solution.y)[0], np.where(is_last, 1 - delay, 3)) < 0.01 * delay


def test_events_jumps_impulses_and_times(gpu, groups):
    rates, times = np.linspace(0.1, 1, 21), np.array([0.2, 1, 1.9])
    refill = marked(lambda t, y: y[-1] - 0.5, direction=-1, jump=lambda t, y: 2 * y)
    options = {"events": [refill], "impulses": ([1.5], np.arange(21) == 3), "t_eval": times}
    solution = solve(lambda t, y: -rates * y, (0, 2), np.ones(21), **options, device=gpu)
    expected = np.exp(-np.outer(rates, times)) * [1, 2, 4]
    expected[3, 2] += np.exp(-0.4 * rates[3])
    assert groups == [8]
    assert miss(solution.y, expected) < 1e-7
    assert miss(np.asarray(solution.y_events[0])[0], 0.5**rates) < 1e-7


def test_more_events_than_equations(gpu, groups):
    levels, y0 = np.linspace(0.9, 0.3, 20), np.linspace(1, 1.5, 16)[:, None] * np.ones(13)
    events = [marked(lambda t, y, c=c: y[-1] - c, direction=-1) for c in levels]
    solution = solve(lambda t, y: -y, (0, 2), y0, events=events, max_events=1, device=gpu)
    assert groups == [4]
    assert miss(np.hstack(solution.t_events), np.log(y0[:, :1] / levels)) < 1e-7


def test_a_mild_trajectory_keeps_its_bits_beside_a_stiff_one(gpu, groups):
    def ring(t, y, k):
        return k * (np.roll(y, 1) - 2 * y + np.roll(y, -1)) - y[0]

    y0, options = np.cos(np.arange(30)), {"rtol": 1e-5, "atol": 1e-6, "device": gpu}
    mild, both = (
        np.asarray(solve(ring, (0, 1), y0, (k,), **options).y) for k in ([1, 2], [1, 1e5])
    )
    assert groups == [4, 4, 8]
    assert same_bits(mild[0], both[0])
    matrix = np.array([ring(0, column, 1e5) for column in np.eye(30)]).T
    assert miss(both[1], linalg.expm(matrix) @ y0) < 1e-5


def test_a_dense_matrix_that_is_too_large_for_shared_memory(gpu, groups):
    """Large entries lie below the diagonal, so rows are exchanged."""
    rng = np.random.default_rng(0)
    matrix = np.tril(rng.normal(size=(80, 80)), -1) / 80 - np.eye(80)
    matrix[50, 2] = matrix[79, 3] = 1e4
    args, options = (gpuint.whole(matrix, 2),), {"rtol": 1e-4, "method": "rodas", "device": gpu}
    y = solve(lambda t, y, a: a @ y, (0, 0.1), np.ones(80), args, **options).y
    assert groups == [128]
    assert miss(np.asarray(y) / linalg.expm(0.1 * matrix).sum(1), np.ones(80)) < 1e-3
