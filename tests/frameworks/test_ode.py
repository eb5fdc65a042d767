"""`ode.solve` under both libraries. Values are closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gpuint
from gpuint import Status

W = np.array([1.0, 2.0])


@gpuint.jit
def spring(t, y, w):
    return y[1], -w * w * y[0]


def test_a_trajectory_by_all_that_it_is_given(library):
    def position(t0, t1, start, w, times):
        solution = library.gpuint.ode.solve(
            spring, (t0, t1), [start, 0], (w,), t_eval=times, rtol=1e-10
        )
        return solution.y[..., 0, :] + solution.t_end[..., None]

    values = 0.25, 3.0, 2.0, W, np.array([1.0, 2.5])
    expected = 2 * np.cos(W[:, None] * (values[-1] - 0.25)) + 3
    assert_allclose(library.numpy(position(*map(library.array, values))), expected, 1e-8)
    library.check(position, *values)


def test_transforms_reach_a_captured_parameter_and_an_event(library):
    def fall(height, g):
        def ground(t, y):
            return y[0]

        f = lambda t, y: (y[1], -g)  # noqa: E731
        return library.gpuint.ode.solve(f, (0, 9), [height, 0], event=ground).t_event

    height, g = library.array(W), library.array(10.0)
    by_height, by_g = library.compile(library.vmap(library.grad(fall, (0, 1)), (0, None)))(
        height, g
    )
    assert_allclose(library.numpy(by_height), 1 / np.sqrt(20 * W), 1e-7)
    assert_allclose(library.numpy(by_g), -np.sqrt(W / 5) / 20, 1e-7)


def test_a_second_derivative_and_lists_of_events(library):
    def crossing(t, y, w):
        return y[0]

    def solve(w):
        return library.gpuint.ode.solve(
            spring, (0, 3), [1, 0], (w,), events=[crossing], max_events=3
        )

    zeros = np.array([[0.5, np.nan, np.nan], [0.25, 0.75, np.nan]]) * np.pi
    solution = solve(library.array(W))
    assert_allclose(library.numpy(solution.t_events[0]), zeros, 1e-7)
    assert solution.y_events[0].shape == (2, 3, 2)
    curvature = library.vmap(library.hessian(lambda w: solve(w).t_events[0][0]))(library.array(W))
    assert_allclose(library.numpy(curvature), np.pi / W**3, 1e-6)


def test_impulses_by_their_times_and_amounts(library):
    def end(times, amounts):
        doses = times, amounts[:, None]
        return library.gpuint.ode.solve(lambda t, y: -y, (0, 3), [1], impulses=doses, rtol=1e-10).y

    amounts = np.array([0.5, 2])
    expected = np.exp(-3) + amounts @ np.exp(W - 3)
    assert_allclose(library.numpy(end(library.array(W), library.array(amounts))), [expected], 1e-8)
    library.check(end, W, amounts)


def test_statuses_survive_compiling_and_a_failure_warns(library):
    def end(w):
        solution = library.gpuint.ode.solve(spring, (0, 1), [1, 0], (w,))
        return solution.y[0, 0], (solution.status, solution.success)

    w = library.array([2.0, np.nan])
    for f, first in ((end, np.cos(2)), (library.grad(end, has_aux=True), -np.sin(2))):
        with pytest.warns(gpuint.AccuracyWarning, match="ode.solve: 1 of 2 fell short"):  # noqa: PT031
            value, reports = library.compile(f)(w)
            status, success = map(library.numpy, reports)
        assert_allclose(library.numpy(value).flat[0], first, 1e-7)
        assert (status.tolist(), success) == ([Status.OK, Status.NOT_FINITE], False)


def test_a_complex_start_is_not_differentiated(library):
    def end(a):
        return library.gpuint.ode.solve(lambda t, y: -y, (0, 1), a[None] * 1j).y.imag.sum()

    with pytest.raises(TypeError, match="complex array that is not in args"):
        library.grad(end)(library.array(1.0))
