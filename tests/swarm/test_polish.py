import numpy as np
import pytest
from scipy import special

import gpuint
from gpuint import Status
from gpuint.swarm import minimize
from tests.helpers import same_bits

BRIEFLY = {"particles": 4, "iterations": 2, "rng": 0}


def rosenbrock(x, steepness=100.0):
    return np.sum(steepness * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def valley(x, steepness, unit, scale, offset):
    """Its least value is at (unit, 1 / unit, 1)."""
    return offset + scale * rosenbrock(x * np.array([1 / unit, unit, 1]), steepness)


def rough(x, kink, step, wall, stair, saddle):
    """Each argument weighs one difficulty."""
    a, b = x
    total = kink * (30 * abs(a - 2 * b) + np.maximum(a + b - 1.5, 3 - 2 * (a + b)))
    total += step * (a * a + b * b + 5 * (a + 2 * b < 1))
    total += wall * (a + 2 * b) + np.where(wall * (a * a + b * b) > 1, np.nan, 0)
    total += stair * (np.round(4 * a - 2) ** 2 + np.round(4 * b) ** 2)
    return total + saddle * (5 + a * a + 1e-3 * (b * b - 1) ** 2)


def assert_found(found, expected, tolerance):
    assert found.success
    assert abs(np.asarray(found.x) - expected).max() <= tolerance


@pytest.mark.parametrize("dimensions", [4, 10])
def test_rosenbrocks_function_for_every_seed(fast_device, dimensions):
    """Each element of a batch has its own random numbers. There is a false minimum too."""
    boxes = np.broadcast_to((-5, 5), (50, dimensions, 2))
    assert_found(minimize(rosenbrock, boxes, rng=0, device=fast_device), 1, 1e-10)


def test_a_curved_valley_in_any_units(device):
    steepness, unit, scale, offset = np.array(
        [[1e4, 1, 1, 0], [100, 1e-9, 1e-200, 0], [100, 1e12, 1e200, 0], [100, 1, 1, 1e9]]
    ).T
    sizes = np.stack([unit, 1 / unit, 1 + 0 * unit], -1)
    problem = valley, sizes[..., None] * [-5, 5], (steepness, unit, scale, offset)
    found = minimize(*problem, **BRIEFLY, device=device)
    assert found.success
    assert abs(np.asarray(found.x) / sizes - 1).max() < 1e-10
    assert same_bits(np.asarray(found.history)[:, -1], np.asarray(found.fun))
    assert same_bits(np.asarray(found.x), minimize(*problem, **BRIEFLY, device="cpu").x)


def test_minima_on_walls_and_in_a_box_without_width(device):
    """With x[0] at 0.25 and x[2] at 0, x[1] solves a cubic."""
    boxes = [[(-5, 0.25), (0, 5), (-1, 0)], [(0.25, 0.25), (0, 5), (0, 0)]]
    middle = np.roots([400, 0, 202, -14.5]).real.max()
    found = minimize(valley, boxes, ([100.0], [1.0], [1.0], [0.0]), **BRIEFLY, device=device)
    assert_found(found, [0.25, middle, 0], 1e-8)
    assert np.asarray(found.x)[:, ::2].tolist() == [[0.25, 0]] * 2


def test_kinks_steps_edges_plateaus_and_saddles(device):
    """The last box has the saddle in its corner."""
    boxes = [[(-1, 2)] * 2] * 4 + [[(0, 2)] * 2]
    boxes[1] = [(0.1, 2)] * 2
    found = minimize(rough, boxes, tuple(np.eye(5)), **BRIEFLY, device=device)
    expected = np.array([[1, 0.5], [0.2, 0.4], [-(0.2**0.5), -(0.8**0.5)], [0.5, 0], [0, 1]])
    assert_found(found, expected, 0.125)
    assert abs(np.asarray(found.x) - expected)[[0, 1, 2, 4]].max() < 1e-6


def test_a_swarm_that_is_caught_on_a_saddle_leaves_it():
    problem = rough, np.broadcast_to((0, 2), (200, 2, 2)), tuple(np.eye(5)[:, 4:])
    options = {"particles": 2, "iterations": 4, "rng": 0, "device": "cpu"}
    assert (minimize(*problem, **options, polish=False).x == 0).all(1).any()
    assert_found(minimize(*problem, **options), [0, 1], 1e-6)


def test_it_is_never_worse_than_the_swarm():
    problem = rough, [(-1, 2)] * 2, tuple(np.random.default_rng(0).uniform(size=(5, 40)))
    options = {"particles": 16, "iterations": 200, "rng": 0, "device": "cpu"}
    alone, found = (minimize(*problem, **options, polish=each) for each in (False, True))
    assert (found.fun <= alone.fun).all()
    assert same_bits(found.history[:, :-1], alone.history[:, :-1])
    np.testing.assert_allclose(found.fun, rough(found.x.T, *problem[2]), 1e-14)


def test_the_polish_may_reach_a_target():
    args = ([1e4], [1.0], [1.0], [0, 1.0])
    with pytest.warns(gpuint.AccuracyWarning, match="1 of 2.*did not reach the target"):
        found = minimize(valley, [(-5, 5)] * 3, args, target=1e-20, **BRIEFLY, device="cpu")
    assert found.status.tolist() == [Status.OK, Status.LIMIT]
    assert abs(found.x - 1).max() < 1e-9


def test_a_function_without_a_gradient():
    def f(x):
        return rosenbrock(x) + (special.jv(x[0], 2.0) - special.jv(1, 2.0)) ** 2

    with pytest.raises(gpuint.TraceError):
        gpuint.grad(f)(gpuint.whole(np.ones(3)))
    assert_found(minimize(f, [(0, 5)] * 3, **BRIEFLY, device="cpu"), 1, 1e-9)


@pytest.mark.parametrize(("rtol", "tolerance"), [(1e-3, 1e-2), (1e-9, 1e-7)])
def test_the_noise_of_an_inner_solver(rtol, tolerance):
    times = np.linspace(0, 3, 20)

    def misfit(x):
        path = gpuint.ode.solve(lambda t, y: -x[1] * y, (0, 3), [x[0]], t_eval=times, rtol=rtol)
        return np.sum((path.y[0] - 2 * np.exp(-0.7 * times)) ** 2)

    assert_found(minimize(misfit, [[(0, 5)] * 2] * 8, **BRIEFLY, device="cpu"), [2, 0.7], tolerance)


def test_many_dimensions(fast_device):
    centre, weights = np.linspace(-2, 2, 300), np.linspace(1, 10, 300)
    found = minimize(
        lambda x: np.sum(weights * (x - centre) ** 2), [(-1, 1)] * 300, rng=0, device=fast_device
    )
    assert_found(found, centre.clip(-1, 1), 1e-10)


def test_a_polish_that_does_not_end_falls_short():
    def sharp(x):
        return np.sum(1e3 * abs(x[1:] - x[:-1] ** 2)) + (1 - x[0]) ** 2

    with pytest.warns(gpuint.AccuracyWarning, match="did not reach a minimum. Raise iterations"):
        found = minimize(sharp, [(-3, 3)] * 4, rng=0, device="cpu")
    assert (found.status, found.success) == (Status.LIMIT, False)
    assert abs(found.x - 1).max() > 1e-6
