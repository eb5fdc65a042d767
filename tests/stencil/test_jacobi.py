import pickle

import numpy as np
import pytest

import gpuint
from gpuint import AccuracyWarning, Status
from gpuint.stencil import jacobi
from tests.helpers import assert_within
from tests.reference.poisson import solved_directly

WAVE = np.sin(np.pi * np.arange(65) / 64)
SOURCE = 2 * np.pi**2 * np.outer(WAVE, WAVE)


def test_1000_sweeps_from_zero(fast_device):
    with pytest.warns(AccuracyWarning, match="did not converge. Raise max_iterations"):
        result = jacobi(SOURCE, dx=1 / 64, max_iterations=1000, device=fast_device)
    assert float(result.u[32, 32]) == pytest.approx(0.700529512063574, abs=1e-13)
    assert result.residual == pytest.approx(np.cos(np.pi / 64) ** 1000, rel=1e-10)
    assert (result.nit, result.status, result.success) == (1000, Status.LIMIT, False)


def test_converges_to_the_discrete_solution(fast_device):
    u, residual, nit = jacobi(SOURCE, dx=1 / 64, rtol=1e-11, device=fast_device)
    assert float(u[32, 32]) == pytest.approx(1.0002008218097, abs=2e-11)
    assert residual <= 1e-11
    assert 0.99 < nit / (np.log(1e-11) / np.log(np.cos(np.pi / 64))) < 1.07


@pytest.mark.parametrize(
    ("shape", "dtype"), [((5,), "d"), ((4, 6), "D"), ((3, 40), "d"), ((4, 5, 4), "d")]
)
def test_the_edge_is_the_boundary(device, shape, dtype):
    rng = np.random.default_rng(0)
    rhs, u0 = (rng.normal(size=(*shape, 2)).view("D")[..., 0] for _ in range(2))
    rhs, u0 = (rhs, u0) if dtype == "D" else (rhs.real, u0.real)
    steps, kept = [0.5, 0.75, 1][: len(shape)], u0.copy()
    result = jacobi(rhs, u0, dx=steps, rtol=1e-12, device=device)
    assert result.success
    assert_within(result.u, solved_directly(rhs, u0, steps), 1e-10)
    np.testing.assert_array_equal(u0, kept)


def test_a_constant_in_u_does_not_end_it_early(fast_device):
    pressure = np.full(SOURCE.shape, 101325.0)
    result = jacobi(SOURCE, pressure, dx=1 / 64, rtol=1e-6, device=fast_device)
    assert float(result.u[32, 32]) - 101325 == pytest.approx(1.0002008218097, abs=2e-6)


def test_float32_goes_on_while_the_residual_falls(fast_device):
    """The error gets within rtol, though float32's residual is too coarse to prove it."""
    with pytest.warns(AccuracyWarning, match="rounding"):
        result = jacobi(SOURCE.astype("f"), dx=1 / 64, rtol=1.3e-4, device=fast_device)
    assert float(result.u[32, 32]) == pytest.approx(1.0002008218097, abs=1.3e-4)


def test_a_hot_plate_is_not_left_cold(fast_device):
    """By symmetry, its centre has a quarter of the hot side's temperature."""
    plate = np.zeros((61, 61))
    plate[0] = 100
    result = jacobi(0, plate, rtol=1e-3, device=fast_device)
    assert float(result.u[30, 30]) == pytest.approx(25, abs=0.1)
    with pytest.warns(AccuracyWarning, match="Raise max_iterations"):
        result = jacobi(0, plate, rtol=1e-3, max_iterations=500, device=fast_device)
    assert result.residual < 1e-3


@pytest.mark.parametrize("cause", ["side", "point", "noise"])
@pytest.mark.parametrize(
    ("shape", "steps", "unit", "offset", "rtol"),
    [
        ((60,), [1e-9], 1e12, 0, 1e-2),
        ((30, 24), [1e3, 4e3], 1e-9, 300, 1e-4),
        ((21, 21), [1, 1], 1 - 2j, 50j, 1e-10),
        ((12, 9, 11), [0.1, 0.2, 0.1], -1, 0, 1e-6),
    ],
)
def test_rtol_bounds_the_error(fast_device, shape, steps, unit, offset, rtol, cause):
    rhs, u0 = np.zeros((2, *shape))
    if cause == "point":
        rhs[tuple(n // 2 for n in shape)] = steps[0] ** -2
    elif cause == "side":
        u0[..., -1] = 1
    else:
        u0 = np.random.default_rng(0).random(shape)
    expected = solved_directly(rhs * steps[0] ** 2, u0, np.divide(steps, steps[0]))
    result = jacobi(rhs * unit, (u0 + offset) * unit, dx=steps, rtol=rtol, device=fast_device)
    assert_within(np.asarray(result.u) / unit - offset, expected, rtol * np.ptp(expected))


@pytest.mark.parametrize("level", [0, 20])
def test_a_plate_cools_to_its_level_edge(fast_device, level):
    u0 = np.pad(np.full((30, 30), level + 1.0), 1, constant_values=level)
    result = jacobi(0, u0, rtol=1e-3, device=fast_device)
    assert_within(result.u, np.full(u0.shape, level), 1e-3 * (level or 1))


def test_a_residual_that_rounds_to_zero_is_no_success(fast_device):
    u0 = np.zeros(65, np.float32)
    u0[-1] = 0.7
    with pytest.warns(AccuracyWarning, match="rounding"):
        result = jacobi(0, u0, rtol=1e-6, device=fast_device)
    assert abs(np.asarray(result.u) - np.linspace(0, 0.7, 65)).max() > 1e-6


@pytest.mark.filterwarnings("ignore:.*rounding")
def test_a_cycle_of_roundings_does_not_use_up_the_sweeps(fast_device):
    result = jacobi(np.ones((65, 65), np.float32), rtol=2e-4, device=fast_device)
    assert result.nit < 4 * 65**2


def test_a_batch_has_a_status_for_each_grid(device):
    u0 = np.zeros((3, 4, 4))
    u0[1], u0[2, 0, 1] = np.add.outer(range(4), [0, 2, 4, 6]), np.nan
    u0[1, 1:3, 1:3] = 0
    with pytest.warns(AccuracyWarning, match="1 of 3 .*NaN"):
        result = jacobi(0, gpuint.to_device(u0, device), axes=(1, 2))
    assert result.u.device == result.status.device == gpuint.zeros(1, device=device).device
    assert result.status.numpy().tolist() == [Status.OK, Status.OK, Status.NOT_FINITE]
    assert_within(result.u[:2], [np.zeros((4, 4)), np.add.outer(range(4), [0, 2, 4, 6])], 1e-7)


def test_float32_says_when_rounding_stops_it(device):
    with pytest.warns(AccuracyWarning, match="rounding"):
        result = jacobi(np.float32([0, 0.1, 0.7, 0.3, 0.9, 0]), rtol=1e-10, device=device)
    assert (result.u.dtype, result.status) == (np.float32, Status.ROUNDOFF)
    assert_within(result.u, np.array([0, 4, 7.5, 7.5, 6, 0]) / 5, 1e-5)


def test_a_solution_needs_no_sweep_and_pickles(device):
    result = pickle.loads(pickle.dumps(jacobi(0, [1, 2, 3, 4], device=device)))
    assert (np.asarray(result.u).tolist(), result.residual, result.nit) == ([1, 2, 3, 4], 0, 0)


@pytest.mark.parametrize(("top", "dx"), [(1e-6, 3e18), (1e-9, 3e18), (1e-30, 1e11), (1e30, 1e-9)])
def test_the_laplacian_need_not_fit_in_float32(device, top, dx):
    plate = np.zeros((21, 21), np.float32)
    plate[-1] = top
    result = jacobi(0, plate, dx=dx, rtol=1e-3, device=device)
    assert result.success
    assert_within(np.asarray(result.u)[10, 10] / top, 0.25, 1e-3)
