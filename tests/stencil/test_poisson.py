import numpy as np
import pytest
from scipy import ndimage

import gpuint
from gpuint import AccuracyWarning, Status
from gpuint.stencil import jacobi, laplacian, poisson
from tests.helpers import assert_within
from tests.reference.poisson import free_cells, solved_by_transforms, solved_directly

FIXED, REFLECT, WRAP = "fixed", "reflect", "wrap"
ENDS = [FIXED, REFLECT, WRAP, (FIXED, REFLECT), (REFLECT, FIXED)]


def noise(shape, seed=0):
    """Return random numbers whose mean is 0."""
    values = np.random.default_rng(seed).normal(size=shape)
    return values - values.mean()


def check(result, expected, rtol):
    assert result.success
    assert_within(result.u, expected, rtol * min(abs(expected).max(), np.ptp(expected)))


def test_a_wave_on_1000_by_1000(fast_device):
    side = np.linspace(0, 1, 1000)
    wave = np.outer(np.sin(np.pi * side), np.sin(3 * np.pi * side))
    eigenvalue = sum((2 * np.sin(k * np.pi * side[1] / 2) / side[1]) ** 2 for k in (1, 3))
    check(poisson(eigenvalue * wave, dx=side[1], device=fast_device), wave, 1e-8)


def check_a_random_problem(seed, longest, device):
    rng = np.random.default_rng(seed)
    axes = 1 + seed % 3
    shape = 2 + np.geomspace(1, longest[axes - 1], 100)[rng.integers(100, size=axes)].astype(int)
    mode = [ENDS[k] for k in rng.integers(len(ENDS), size=axes)]
    steps, rtol = 10 ** (rng.choice([0, 0.2, 1]) * rng.random(axes)), 10 ** rng.uniform(-9, -1)
    rhs, u0 = noise(shape, seed) * rng.choice([1, 1e-3]), noise(shape, seed + 1) + 3
    result = poisson(rhs, u0, dx=steps, rtol=rtol, mode=mode, device=device)
    expected = solved_directly(rhs, u0, steps, mode)
    check(result, expected, rtol)
    first_error = max(abs(u0 - expected).max() / np.ptp(expected), 1)
    assert result.nit <= 3 + np.log10(first_error / rtol)


def test_rtol_bounds_the_error_for_any_sizes_steps_and_edges(fast_device):
    for seed in range(120):
        check_a_random_problem(seed, (200, 40, 12), fast_device)


def test_small_problems_on_a_gpu(gpu):
    for seed in range(12):
        check_a_random_problem(seed, (40, 12, 6), gpu)


@pytest.mark.parametrize(
    ("shape", "steps", "mode"),
    [
        ((513, 513), (1, 1), (FIXED, FIXED)),
        ((499, 503), (1, 1.25), (WRAP, REFLECT)),
        ((300, 300), (1, 1e-3), (FIXED, FIXED)),
        ((300, 300), (1, 1e-3), (FIXED, REFLECT)),
        ((200, 200), (1e-6, 1), (WRAP, WRAP)),
        ((50_001, 3), (1, 1), (FIXED, WRAP)),
        ((2, 100_000), (1, 1), (REFLECT, WRAP)),
        ((3, 40_001), (1, 1), (FIXED, FIXED)),
        ((2**18 + 1,), (1,), (FIXED,)),
        ((65, 66, 67), (1, 1, 1), (WRAP, FIXED, REFLECT)),
        ((5, 300, 100), (30, 1, 0.1), (REFLECT, WRAP, FIXED)),
    ],
)
def test_large_grids_take_a_cycle_for_each_digit(fast_device, shape, steps, mode):
    rhs = noise(shape)
    result = poisson(rhs, dx=steps, mode=mode, device=fast_device)
    check(result, solved_by_transforms(rhs, steps, mode), 1e-8)
    assert result.nit <= 11


@pytest.mark.parametrize(
    ("shape", "steps", "mode", "dtype"),
    [
        ((67, 70), (1, 1), (WRAP, FIXED), "d"),
        ((66, 41), (1, 1), (FIXED, WRAP), "f"),
        ((48, 50), (5, 1), (REFLECT, FIXED), "D"),
        ((9, 32, 11), (1, 1, 1), (FIXED, REFLECT, FIXED), "d"),
        ((17, 18, 15), (1, 1, 1e-5), (REFLECT, WRAP, REFLECT), "d"),
        ((9, 20, 37), (1, 1, 1), (WRAP, FIXED, FIXED), "d"),
    ],
)
def test_levels_too_large_for_one_block(gpu, shape, steps, mode, dtype):
    """Later cycles would mend a wrong transfer, so the CPU's iterates must be met too."""
    factors = np.reshape([1, 2 + 1j if dtype == "D" else -2], (2, *[1] * len(shape)))
    rhs, options = noise(shape), {"dx": steps, "mode": mode, "axes": range(1, 1 + len(shape))}
    result, same = (
        poisson((factors * rhs).astype(dtype), rtol=1e-2, device=device, **options)
        for device in (gpu, "cpu")
    )
    expected = solved_by_transforms(rhs, steps, mode)
    assert np.all(result.success)
    assert_within(np.asarray(result.u) / factors, [expected] * 2, 1e-2 * abs(expected).max())
    assert_within(result.u, same.u, 1e-6 * abs(same.u).max())


@pytest.mark.parametrize(("shape", "mode"), [((257,), FIXED), ((256,), WRAP), ((19, 19), FIXED)])
def test_the_worst_error_is_within_its_multiple_of_the_correction(shape, mode):
    """Form a cycle's iteration matrix, which the test of convergence relies on."""
    cells, axes = np.prod(shape), range(1, 1 + len(shape))
    errors, free = np.zeros((cells, *shape)), (..., *free_cells(shape, mode))
    errors[free] = np.eye(cells).reshape(errors.shape)[free] - (mode == WRAP) / cells
    rhs = -laplacian(errors, axes=axes, mode=mode, device="cpu")
    result = poisson(rhs, rtol=60, mode=mode, axes=axes, device="cpu")
    assert result.nit == 1
    cycle = (errors - result.u).reshape(cells, cells).T
    left = np.linalg.solve(np.eye(cells) - cycle, cycle)
    assert np.linalg.norm(left, np.inf) < 1 + 0.6 * int(np.log2(shape[0]))


@pytest.mark.parametrize(("shape", "rtol"), [((601, 500), 1e-3), ((32, 49, 2050), 10)])
def test_results_do_not_depend_on_the_threads(shape, rtol):
    """Few threads take several passes at once, and large planes in bands. Many take one."""
    rhs, results = noise(shape), []
    try:
        for threads in (1, 2, 16):
            gpuint.set_num_threads(threads)
            results.append(poisson(rhs, mode=WRAP, rtol=rtol, device="cpu").u)
    finally:
        gpuint.set_num_threads(None)
    assert results[0].any()
    assert all(np.array_equal(each, results[0]) for each in results[1:])


def test_it_solves_the_problem_of_jacobi(fast_device):
    rhs, u0, steps = noise((9, 12)), noise((9, 12), 1), (0.5, -0.7)
    kept = rhs.copy(), u0.copy()
    result = poisson(rhs, u0, dx=steps, rtol=1e-4, device=fast_device)
    check(result, np.asarray(jacobi(rhs, u0, dx=steps, rtol=1e-12, device="cpu").u), 1e-4)
    np.testing.assert_array_equal((rhs, u0), kept)
    same = jacobi(rhs, np.asarray(result.u), dx=steps, rtol=0.1, device="cpu")
    assert (same.nit, same.residual) == (0, pytest.approx(result.residual, rel=1e-6))


@pytest.mark.parametrize("mode", [FIXED, WRAP])
@pytest.mark.parametrize(
    ("unit", "dx"), [(1e-200, 1e-9), (1e200, 1e9), (1e300, 1e-140), (1e-300, 1e140)]
)
def test_units_do_not_matter(device, unit, dx, mode):
    rhs = noise((7, 10))
    result = poisson(rhs * unit, dx=dx, mode=mode, device=device)
    check(result, solved_by_transforms(rhs, (1, 1), (mode, mode)) * (unit * dx**2), 1e-8)


def test_a_solution_out_of_range_is_no_success(fast_device):
    with pytest.warns(AccuracyWarning, match="rounding"):
        poisson(np.full((9, 9), 1e-200), dx=1e-100, device=fast_device)
    with pytest.warns(AccuracyWarning, match="overflow"):
        poisson(np.full((9, 9), 1e200), dx=1e100, device=fast_device)


def test_a_constant_in_u_does_not_end_it_early(fast_device):
    rhs, level = noise((40, 40)), 101325.0
    expected = solved_by_transforms(rhs, (1, 1), (FIXED, FIXED)) + level
    check(poisson(rhs, level, device=fast_device), expected, 1e-8)
    with pytest.warns(AccuracyWarning, match="rounding"):
        result = poisson(rhs, level, rtol=1e-13, device=fast_device)
    assert result.status == Status.ROUNDOFF
    assert_within(result.u, expected, 1e-10)


def test_a_good_first_guess_is_used_and_a_wild_one_is_dropped(device):
    rhs = noise((12, 11))
    expected, first = solved_by_transforms(rhs, (1, 1), (FIXED, FIXED)), poisson(rhs, device="cpu")
    assert poisson(rhs, expected, device=device).nit == 0
    wild = poisson(rhs, np.pad(1e200 * noise((10, 9)), 1), device=device)
    check(wild, expected, 1e-8)
    assert wild.nit == first.nit


def test_a_level_edge_gives_a_level_plate(device):
    result = poisson(0, np.pad(noise((5, 5)), 1, constant_values=0.1), device=device)
    assert (result.success, result.residual) == (True, 0)
    np.testing.assert_array_equal(result.u, 0.1)


@pytest.mark.parametrize("shape", [(2,), (1, 5), (4, 2, 4), (0, 3)])
def test_a_grid_with_no_free_cell_is_its_boundary(device, shape):
    u0 = np.random.default_rng(0).random(shape)
    result = poisson(1, u0, device=device)
    assert result.success
    np.testing.assert_array_equal(result.u, u0)


@pytest.mark.parametrize("shape", [(1,), (2,), (3, 1), (1, 2, 1), (2, 3, 2)])
@pytest.mark.parametrize("mode", [REFLECT, WRAP])
def test_tiny_grids_with_no_fixed_edge(fast_device, shape, mode):
    rhs, steps = noise(shape), [1] * len(shape)
    result = poisson(rhs, mode=mode, device=fast_device)
    check(result, solved_by_transforms(rhs, steps, [mode] * len(shape)), 1e-8)


def test_with_no_fixed_edge_u_has_the_mean_of_u0(device):
    rhs, u0 = noise((9, 14)), noise((9, 14), 1) + 5
    for start, mean in (None, 0), (u0, 5):
        result = poisson(rhs, start, mode=[WRAP, REFLECT], rtol=1e-2, device=device)
        assert np.mean(result.u) == pytest.approx(mean, abs=1e-14)


def test_a_level_guess_with_no_source_and_no_fixed_edge_is_the_solution(device):
    """Its mean is rounded, so it may differ from the cells themselves."""
    u0 = np.ones((8, 7, 11)) * noise((8, 1, 1))
    result = poisson(0, u0, mode=WRAP, axes=(1, 2), device=device)
    assert np.all(result.success)
    np.testing.assert_array_equal(result.u, u0)


@pytest.mark.parametrize("excess", [1, 1e-11])
def test_a_source_with_no_outlet_is_flagged(device, excess):
    rhs = noise((10, 13))
    with pytest.warns(AccuracyWarning, match="no edge is fixed and rhs does not sum to 0"):
        result = poisson(rhs + excess, mode=REFLECT, device=device)
    assert result.status == Status.DIVERGENT
    assert_within(result.u, solved_by_transforms(rhs, (1, 1), (REFLECT, REFLECT)), 1e-7)


def test_a_sum_that_is_only_rounding_is_not_flagged(fast_device):
    u = np.cos(np.linspace(0, np.pi, 3000)) + 3
    rhs = ndimage.correlate1d(u, np.array([-1, 2, -1]) / 0.3**2)
    assert abs(rhs.mean()) > 1e-13 * abs(rhs).mean()
    check(poisson(rhs, 3, dx=0.3, mode=REFLECT, rtol=1e-6, device=fast_device), u, 1e-6)
    single = noise((20, 20)).astype(np.float32)
    assert poisson(single, np.zeros(20), mode=WRAP, device=fast_device).success


def test_a_batch_has_a_status_for_each_grid(device):
    rhs, u0 = noise((2, 3, 6, 7)), np.zeros((2, 3, 6, 7))
    rhs[0, 1] *= 1e-100
    rhs[0, 2, 0, 3] = np.nan  # which is not used
    rhs[1, 0, 2, 2], u0[1, 1, 0, 3], u0[1, 2, 3, 3] = np.nan, np.inf, np.nan
    with pytest.warns(AccuracyWarning, match="3 of 6 .*NaN"):
        result = poisson(gpuint.to_device(rhs, device), u0, axes=(2, 3))
    assert result.u.device == result.status.device == gpuint.zeros(1, device=device).device
    assert result.status.numpy().tolist() == [[Status.OK] * 3, [Status.NOT_FINITE] * 3]
    for k in range(3):
        expected = solved_by_transforms(rhs[0, k], (1, 1), (FIXED, FIXED))
        assert_within(result.u[0, k], expected, 1e-8 * abs(expected).max())


def test_a_batch_of_large_grids_that_end_at_different_times(fast_device):
    rhs = noise((300, 280)) * np.reshape([1, 0, 1e30], (3, 1, 1))
    result = poisson(rhs, mode=WRAP, axes=(1, 2), device=fast_device)
    expected = solved_by_transforms(rhs[0], (1, 1), (WRAP, WRAP))
    got = np.asarray(result.u) / np.reshape([1, 1e-300, 1e30], (3, 1, 1))
    assert_within(got, [expected, 0 * expected, expected], 1e-8 * abs(expected).max())


@pytest.mark.parametrize(("dtype", "rtol"), [("D", 1e-10), ("f", 1e-5), ("F", 1e-5)])
def test_types_are_kept(device, dtype, rtol):
    rhs, u0 = (noise((6, 9, 2), seed).view("D")[..., 0] for seed in (0, 1))
    rhs, u0 = ((each if dtype != "f" else each.real).astype(dtype) for each in (rhs, u0))
    result = poisson(rhs, u0, rtol=rtol, mode=[FIXED, WRAP], device=device)
    assert (result.success, result.u.dtype) == (True, dtype)
    expected = solved_directly(rhs.astype("D"), u0.astype("D"), (1, 1), [FIXED, WRAP])
    assert_within(result.u, expected, rtol * abs(expected).max())


def test_float32_gets_all_its_digits_and_says_that_they_are_too_few(fast_device):
    rhs = np.ones((400, 400), np.float32)
    expected = solved_by_transforms(rhs.astype(float), (1, 1), (FIXED, FIXED))
    with pytest.warns(AccuracyWarning, match="rounding"):
        result = poisson(rhs, device=fast_device)
    assert_within(result.u, expected, 2e-7 * expected.max())
    check(poisson(rhs, rtol=2e-6, device=fast_device), expected, 2e-6)


@pytest.mark.parametrize("rhs", [3, np.arange(5), np.arange(40.0).reshape(5, 8).T[::-1]])
def test_rhs_may_broadcast_and_have_any_strides(device, rhs):
    u0 = np.asfortranarray(noise((8, 5)))
    expected = solved_directly(np.broadcast_to(rhs, u0.shape), u0, (1, 1))
    check(poisson(rhs, u0, device=device), expected, 1e-8)
