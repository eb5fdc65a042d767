import numpy as np
import pytest
from scipy import integrate

import gpuint
from tests.helpers import assert_within
from tests.sampled.cases import LAYOUTS, check_total, points, samples


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 6, 7, 8, 9, 40, 41])
@pytest.mark.parametrize("axis", [0, 1])
def test_odd_and_even_counts_follow_scipy(device, n, axis):
    y = np.moveaxis(samples((n, 20)), 0, axis).copy()
    for spacing in ({"dx": 0.3}, {"x": points(n)}, {"x": -points(y.shape, axis=axis)}):
        got = gpuint.simpson(y, **spacing, axis=axis, device=device)
        assert_within(got, integrate.simpson(y, **spacing, axis=axis), 1e-13)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize(("shape", "axis"), LAYOUTS, ids=str)
def test_every_layout(device, shape, axis, dtype):
    y = samples(shape, dtype)
    for x in (None, points(shape[axis], dtype), points(shape, dtype, axis)):
        got = gpuint.simpson(y, x, dx=0.25, axis=axis, device=device)
        check_total(got, y, {axis: 0.25 if x is None else x}, rule="simpson")


@pytest.mark.parametrize(("shape", "axis"), [((1030, 1026), 1), ((6, 180_000), 0)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_many_lines_that_share_their_weights(device, shape, axis, dtype):
    y, x = samples(shape, dtype), points(shape[axis], dtype)
    check_total(gpuint.simpson(y, x, axis=axis, device=device), y, {axis: x}, rule="simpson")
    check_total(gpuint.trapz(y, axis=axis, device=device), y, {axis: 1.0})


def test_a_cubic_is_exact_on_even_steps_and_a_parabola_on_any(device):
    x = np.linspace(0, 2, 9)
    assert_within(gpuint.simpson(x**3, x, device=device), 4, 4e-15)
    x = np.array([0, 0.1, 1, 1.25, 2.5, 3])
    assert_within(gpuint.simpson(x**2, x, device=device), 9, 1e-14)


def test_the_error_falls_as_the_fourth_power(device):
    grids = [np.linspace(0, 1, n) for n in (33, 65)]
    coarse, fine = (float(gpuint.simpson(np.exp(x), x, device=device)) - np.e + 1 for x in grids)
    assert 15.9 < coarse / fine < 16.1


def test_two_axes(device):
    x, y = np.linspace(0, 1, 6), np.array([0, 0.5, 2, 2.5, 3])
    values = np.einsum("i,j,k->ijk", x**2, [1, 2], y**2)
    assert_within(gpuint.simpson(values, [x, y], axis=(0, 2), device=device), [3, 6], 1e-14)


@pytest.mark.parametrize("copies", [1, 10])
@pytest.mark.parametrize("x", [[0, 0, 1], [0, 1, 1], [0, 1, 2, 2], [0, 1, 0, 1, 2], [3, 3, 3]])
def test_a_line_is_right_where_x_repeats_or_turns(device, x, copies):
    x = np.concatenate([np.add(x, 4 * k) for k in range(copies)]).astype(float)
    for kind in (float, complex):
        got = gpuint.simpson(1 + 2 * x, x.astype(kind), device=device)
        assert_within(got, x[-1] + x[-1] ** 2 - x[0] - x[0] ** 2, 1e-12)


@pytest.mark.parametrize("n", [3, 4, 34, 101])
def test_float32_beside_a_very_short_step(device, n):
    x = np.sort(np.random.default_rng(0).random((300, n))).astype(np.float32)
    x[:, 0], x[:, -1] = 0, 1
    y = np.ones_like(x)
    assert_within(gpuint.simpson(y, x, device=device), np.ones(300), 4e-7)
    assert_within(gpuint.cumulative_simpson(y, x=x, device=device), x[:, 1:], 4e-7)
    for short in (1e-6, 1e-7, 1e-9):
        assert_within(gpuint.simpson(y[0, :3], np.float32([0, short, 1]), device=device), 1, 2e-7)


@pytest.mark.parametrize("step", [1e-30, 1e30])
def test_float32_steps_of_any_size(device, step):
    y, x = samples(100, np.float32), points(100, np.float32) * np.float32(step)
    check_total(gpuint.simpson(y, x, device=device), y, {0: x}, rule="simpson")
