"""Large systems in the forms that people write: long arrays stay loops, and zeros cost nothing."""

import numpy as np
import pytest
from scipy import linalg, sparse

import gpuint
from gpuint._compilers import kernels
from gpuint._launch import program
from gpuint.ode import solve
from tests.ode.checks import miss
from tests.reference import odes

RNG = np.random.default_rng(0)
LINKS = RNG.integers(0, 40, (2, 90))
BAND = np.eye(40, k=1) + np.eye(40, k=-1) - 2 * np.eye(40)
SCATTERED = np.where(RNG.random((40, 40)) < 0.08, RNG.normal(size=(40, 40)), 0)
AS_ARRAY, AS_MATRIX = sparse.dia_array(BAND), sparse.csc_matrix(SCATTERED)
WEIGHTS = RNG.normal(size=(40, 40)) / 6


@pytest.fixture
def programs(monkeypatch):
    """Return the list that collects the text of each program."""
    find, texts = program.find, []

    def noting(graph, recipe):
        found = find(graph, recipe)
        texts.append(kernels.header_of(found.number))
        return found

    monkeypatch.setattr(program, "find", noting)
    return texts


@pytest.mark.parametrize("is_matrix", [False, True])
def test_mass_action_in_either_form(device, is_matrix, programs):
    f = odes.by_matrices(odes.POLLU, 20) if is_matrix else odes.by_loops(odes.POLLU)
    options = {"method": "rodas", "rtol": 1e-7, "atol": 1e-20, "device": device}
    got = solve(f, (0, 60), odes.POLLU_START, ([1, 2],), **options).y
    expected = [
        odes.by_scipy(f, (0, 60), odes.POLLU_START, (k,), "LSODA", 1e-10, 1e-22) for k in (1, 2)
    ]
    np.testing.assert_allclose(np.asarray(got), expected, 2e-6)
    assert "gi_ode_columns" in programs[0]
    assert "pow(" not in programs[0]


def test_thirty_bodies_make_a_short_program(device, programs):
    rng = np.random.default_rng(0)
    y0, masses = rng.normal(size=180), rng.uniform(0, 1, 30)
    got = solve(odes.bodies, (0, 0.1), y0, (gpuint.whole(masses),), rtol=1e-10, device=device).y
    assert miss(got, odes.by_scipy(odes.bodies, (0, 0.1), y0, (masses,))) < 1e-7
    assert programs[0].count("\n") < 3000


def network(t, y, gain):
    hidden = np.tanh(WEIGHTS[:25] @ np.sin(gain * y))
    return WEIGHTS[:, :25] @ hidden - WEIGHTS @ (WEIGHTS @ y)


@pytest.mark.parametrize("method", ["auto", "rodas"])
def test_what_every_row_needs_is_computed_once(device, method, programs):
    y0, gains = np.cos(np.arange(40.0)), [0.5, 2]
    got = solve(network, (0, 1), y0, (gains,), method=method, atol=1e-9, limit=200, device=device).y
    assert miss(got, [odes.by_scipy(network, (0, 1), y0, (gain,)) for gain in gains]) < 1e-7
    rhs = programs[0].split("gi_ode_rhs(")[1].split("\n}")[0]
    assert rhs.count("gi_copy_lanes") == 3


def test_such_values_of_an_inner_solve_keep_clear_of_its_results(device):
    y0, gains = np.cos(np.arange(40.0)), np.linspace(0.5, 2, 3)

    def twice(gain):
        half = solve(network, (0, 0.5), y0, (gain,), t_eval=[0.25, 0.5]).y
        return half[:, 0] + solve(network, (0.5, 1), half[:, 1], (gain,)).y

    paths = [odes.by_scipy(network, (0, 1), y0, (gain,), t_eval=[0.25, 1]) for gain in gains]
    assert miss(gpuint.vectorize(twice)(gains, device=device), np.sum(paths, -1)) < 1e-7


def test_rodas_takes_thousands_of_sparse_equations():
    cells = np.arange(3000)
    y0, waves = np.cos(2 * np.pi * cells / 30), -4e3 * np.sin(np.pi / 30) ** 2
    got = solve(lambda t, y: 1e3 * (np.roll(y, 1) - 2 * y + np.roll(y, -1)), (0, 0.1), y0,
                method="rodas", atol=1e-9, device="cpu").y  # fmt: skip
    assert miss(got, y0 * np.exp(0.1 * waves)) < 1e-8


def assigned(y):
    change = np.zeros(40)
    change[1:-1] = y[:-2] - 2 * y[1:-1] + y[2:]
    change[0] = y[-1] - y[0]
    return change


def on_a_grid(y):
    u = y.reshape(5, 8)
    return (u[::-1] - 3 * u + u[:, ::-1]).T.ravel()


def interleaved(y):
    u, v = y.reshape(-1, 2).T
    return np.stack([v - u, u[::-1] - 2 * v], 1).ravel()


def along_links(y):
    change = np.zeros(40)
    np.add.at(change, LINKS[0], y[LINKS[1]] / 4)
    return change - np.bincount(LINKS[1], y[LINKS[0]], 40) / 4


LINEAR = {
    "band": lambda y: BAND @ y,
    "scattered, from the left": lambda y: y @ SCATTERED,
    "SciPy's array": lambda y: AS_ARRAY @ y,
    "SciPy's matrices": lambda y: AS_MATRIX * y - AS_MATRIX.T.dot(y) / 2,
    "joined": lambda y: np.concatenate([y[20:], -y[:19] - y[21:], [y[3]]]),
    "gathered": lambda y: y[LINKS[0, :40]] - y[LINKS[1, :40]] - y,
    "masked": lambda y: np.where(np.arange(40) % 3 == 0, y[::-1], -y),
    "einsum": lambda y: np.einsum("ij,jk->ik", BAND[:5, :5], y.reshape(5, 8)).ravel(),
    "an arrow": lambda y: np.hstack([-y.mean(), y[0] - y[1:]]),
    **{f.__name__: f for f in (assigned, on_a_grid, interleaved, along_links)},
}


@pytest.mark.parametrize("name", LINEAR)
def test_the_jacobian_has_every_entry(fast_device, name):
    """A Rosenbrock method keeps its order, and so its few steps, only with the exact Jacobian."""
    f, y0 = LINEAR[name], np.cos(np.arange(40.0))
    matrix = np.array([f(column) for column in np.eye(40)]).T
    options = {"method": "rodas", "atol": 1e-9, "limit": 150, "device": fast_device}
    assert miss(solve(lambda t, y: f(y), (0, 1), y0, **options).y, linalg.expm(matrix) @ y0) < 1e-7


def inside(u):
    change = np.zeros((9, 12))
    change[1:-1, 1:-1] = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] - 3 * u[1:-1, 1:-1]
    change[0] = u[:, 0].sum() - u[-1]
    return change


ON_A_GRID = {
    "roll": lambda u: np.roll(u, 1, 0) + np.roll(u, (2, -1), (0, 1)) - np.roll(u, 5),
    "pad": lambda u: np.pad(u, 1)[2:, :-2] - np.pad(u, (0, 2), "reflect")[2:, 2:],
    "joins": lambda u: np.vstack([np.hstack([u[1:, 4:], -u[:-1, :4]]), u[3]]),
    "tiles": lambda u: np.tile(u[:3], (3, 1)),
    "columns": lambda u: np.column_stack([*u.reshape(4, 27)[1:], np.repeat(u[:, 0], 3)]),
    "orders": lambda u: u.reshape(4, -1, order="F").take([3, 0, 2, 2], 0).T.flatten("F"),
    "differences": lambda u: np.diff(u, prepend=0) + np.diff(u, 2, 0, u[:1], u[-1:]),
    "gradients": lambda u: np.gradient(u, 2, 3)[0] + np.gradient(u, 2, axis=1, edge_order=2),
    "filters": lambda u: np.convolve(u.ravel(), [1, -2, 0.5, 1], "same"),
    "dot": lambda u: np.append(BAND.dot(u.ravel()[:40]), u.ravel()[40:]),
    "inside": inside,
}


@pytest.mark.parametrize("name", ON_A_GRID)
def test_moving_a_long_state_about_keeps_it_a_loop(fast_device, name, programs):
    def f(t, y):
        return ON_A_GRID[name](y.reshape(9, 12)).ravel()

    y0, matrix = np.cos(np.arange(108.0)), np.array([f(0, column) for column in np.eye(108)]).T
    options = {"method": "rodas", "atol": 1e-9, "limit": 100, "device": fast_device}
    assert miss(solve(f, (0, 0.2), y0, **options).y, linalg.expm(matrix / 5) @ y0) < 1e-7
    assert programs[0].count("\n") < 2500


def test_a_formula_that_doubles_at_each_move_is_written_out():
    def f(t, y):
        for _ in range(12):
            y = np.concatenate([y[5:], y[:5] / 2]).reshape(8, 3).T.ravel()
        return y

    y0, matrix = np.cos(np.arange(24.0)), np.array([f(0, column) for column in np.eye(24)]).T
    assert miss(solve(f, (0, 1), y0, device="cpu").y, linalg.expm(matrix) @ y0) < 1e-7


def test_a_captured_matrix_may_change_its_zeros_between_calls():
    matrix, y0 = BAND.copy(), np.cos(np.arange(40.0))
    for _ in range(2):
        got = solve(lambda t, y: matrix @ y, (0, 1), y0, method="rodas", atol=1e-9, device="cpu").y
        assert miss(got, linalg.expm(matrix) @ y0) < 1e-7
        matrix[:] = np.roll(matrix, 3, 1)
