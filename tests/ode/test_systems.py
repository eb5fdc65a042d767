"""Large and complex systems, the ways in which people write them, and Jacobians."""

import numpy as np
import pytest
from scipy import interpolate, linalg, special

import gpuint
from gpuint._ir.operations import LIBRARY, SPECIAL
from gpuint.ode import solve
from tests.ode.checks import miss
from tests.reference import odes
from tests.special.harness import check_slopes

N = 100
RNG = np.random.default_rng(0)
START = RNG.normal(size=N)


def heat(t, y):
    change = np.zeros_like(y)
    change[1:-1] = 1e4 * (y[2:] - 2 * y[1:-1] + y[:-2])
    return change


def lorenz96_by_a_loop(t, y):
    change = np.empty(len(y))
    for i in range(len(y)):
        change[i] = (y[(i + 1) % N] - y[i - 2]) * y[i - 1] - y[i] + 8
    return change


def kuramoto(t, y):
    return START + np.sin(y - y[:, None]).mean(1)


@pytest.mark.parametrize(
    ("f", "method"), [(lorenz96_by_a_loop, "dopri5"), (kuramoto, "dop853")], ids=["loop", "pairs"]
)
def test_a_hundred_equations(device, f, method):
    solution = solve(f, (0, 1), START, method=method, rtol=1e-10, device=device)
    assert miss(solution.y, odes.by_scipy(f, (0, 1), START)) < 1e-7


@pytest.mark.essential
def test_a_batch_of_a_hundred_stiff_equations(device):
    y0, times = np.outer([1, -2, 3, 4, 5], np.sin(np.linspace(0, 7, N)) + 1), np.array([0.02, 0.1])
    matrix = np.array([heat(0, column) for column in np.eye(N)]).T
    expected = np.stack([y0 @ linalg.expm(t * matrix).T for t in times], -1)
    solution = solve(
        heat, (0, 0.1), y0, method="rodas", t_eval=times, rtol=1e-5, atol=1e-5, device=device
    )
    assert miss(solution.y, expected) < 1e-4
    assert np.asarray(solution.nsteps).max() < 60  # an explicit method needs over 1000


@pytest.mark.parametrize("n", [3, 20])
def test_each_trajectory_has_its_own_pivots(device, n):
    """Large entries lie below the diagonal, where a step's matrix needs its rows exchanged."""
    orders = np.random.default_rng(n).random((6, n)).argsort()
    chain = np.diag(np.r_[1e6, np.ones(n - 2)], -1) - np.diag(np.r_[1, 1e3, np.ones(n - 2)])
    matrices = np.array([chain[np.ix_(order, order)] for order in orders])
    args = (gpuint.whole(matrices, 2),)
    solution = solve(lambda t, y, a: a @ y, (0, 1), np.ones(n), args, method="rodas", device=device)
    expected = np.array([linalg.expm(matrix).sum(1) for matrix in matrices])
    assert miss(solution.y, expected) < 1e-7 * abs(expected).max()


@pytest.mark.parametrize(("n", "method"), [(2, "rodas"), (20, "dopri5")])
def test_complex_states(device, n, method):
    rates, times = 1j * np.linspace(1, 3, n) - 0.1, np.array([0, 0.7, 1, 2])

    def event(t, y):
        return y[0].real - 0.25 * np.exp(-0.1 * t)

    options = {"method": method, "t_eval": times, "event": event, "device": device}
    solution = solve(lambda t, y: rates * y, (0, 2), np.ones(n, complex), **options)
    assert miss(np.asarray(solution.y)[:, :3], np.exp(np.outer(rates, times[:3]))) < 1e-7
    assert np.isnan(np.asarray(solution.y)[:, 3]).all()
    assert miss(solution.y_event, np.exp(rates * np.arccos(0.25))) < 1e-7


def test_a_matrix_may_be_filled_and_y_changed(device):
    def coupled(t, y, k):
        matrix = np.zeros((2, 2))
        matrix[0, 1], matrix[1, 0] = k, -k
        y *= 2
        return matrix @ y

    k = np.array([0.5, 1])
    assert (
        miss(
            solve(coupled, (0, 1), [0, 1], (k,), device=device).y,
            np.c_[np.sin(2 * k), np.cos(2 * k)],
        )
        < 1e-7
    )
    assert isinstance(np.zeros(2), np.ndarray)
    assert np.zeros.__module__ == "numpy"


def test_an_infinite_derivative_at_the_start_is_left_behind(device):
    solution = solve(lambda t, y: (1, np.sqrt(y[0])), (0, 4), [0, 0], method="rodas", device=device)
    assert miss(solution.y, [4, 16 / 3]) < 1e-7


GRID = np.linspace(0.1, 2, 20)
SPLINE = interpolate.CubicSpline(GRID, np.cos(3 * GRID))
PAIRS = ("power", "arctan2", "hypot", "fmod", "copysign", "maximum", "minimum", "divide")
PAIRS += ("logaddexp",)


def everything(x):
    """Use each operation that has a derivative, on each of its operands."""
    names = {*map(str, LIBRARY - SPECIAL), *PAIRS}
    named = {name: getattr(np, name, None) or getattr(special, name) for name in names}
    values = [named.pop(name)(x, 0.3 - x / 7) for name in PAIRS]
    values += [named.pop("arccosh")(1 + x), *(named[name](x) for name in sorted(named))]
    values += [np.sqrt(x), abs(0.5 - x), x * x, -x * np.floor(4 * x), np.where(x > 0.5, x**3, 2)]
    values += [special.i0e(-x), special.i1e(-x), np.copysign(x, -1.0)]
    values += [np.interp(x, GRID, GRID**2), SPLINE(x), np.sum(np.sin(GRID * x))]
    values += [np.prod(GRID + x), np.prod(np.r_[0, GRID] + (x - 0.37))]
    return [*values, np.max(np.sin(4 * GRID * x)), np.min(np.cos(4 * GRID * x))]


def test_the_derivative_of_every_operation():
    check_slopes(everything)
