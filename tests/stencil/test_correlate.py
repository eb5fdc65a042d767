"""Small whole numbers make every sum exact, so most results must equal their reference's."""

import itertools

import numpy as np
import pytest
from scipy import ndimage

import gpuint
from gpuint._compilers import kernels
from gpuint.stencil import correlate
from tests.helpers import assert_within, same_bits, threads
from tests.reference import stencils
from tests.stencil.cases import SCIPY_MODES, draw, draw_layout, draw_modes


@pytest.mark.parametrize("mode", SCIPY_MODES)
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((700,), (5,)),
        ((9,), (4,)),
        ((51, 150), (3, 3)),
        ((11, 12), (2, 6)),
        ((5, 10, 70), (3, 3, 3)),
        ((4, 40, 33), (5, 4, 6)),
        ((3, 9000), (5, 3)),
        ((4, 5, 6), (4, 1, 2)),
        ((2,), (7,)),
        ((1, 3), (5, 4)),
        ((2, 1, 2), (3, 4, 5)),
    ],
)
def test_equals_ndimage(device, mode, shape, size):
    rng = np.random.default_rng(0)
    u, weights = draw(rng, shape), draw(rng, size)
    expected = ndimage.correlate(u, weights, mode=mode, cval=3)
    np.testing.assert_array_equal(correlate(u, weights, mode=mode, cval=3, device=device), expected)


@pytest.mark.parametrize("seed", range(4))
def test_any_layout_type_and_modes(device, seed):
    rng = np.random.default_rng(seed)
    for dims, dtype in itertools.product((1, 2, 3), "fdFD"):
        shape = (*rng.integers(1, 4, rng.integers(3)), *rng.choice([1, 2, 5, 9, 37], dims))
        u = draw(rng, shape, dtype)
        weights = draw(rng, rng.integers(1, 5, dims), "D" if rng.random() < 0.3 else "d")
        mode, cval = draw_modes(rng, dims), 2 - 1j if u.dtype.kind == "c" else 2
        got = correlate(draw_layout(rng, u, device), weights, mode=mode, cval=cval, device=device)
        np.testing.assert_array_equal(got, stencils.correlate(u, weights, mode, cval), str(mode))
        assert got.dtype == np.result_type(
            dtype, weights.dtype.char.replace("D", "F").replace("d", "f")
        )


def test_more_weights_than_one_pass_takes(device):
    rng = np.random.default_rng(0)
    for u, weights in (draw(rng, (20, 40)), draw(rng, (15, 14))), (draw(rng, 300), draw(rng, 201)):
        got = correlate(u, weights, device=device)
        np.testing.assert_array_equal(got, ndimage.correlate(u, weights))


def test_many_tiles_in_three_dimensions(device):
    rng = np.random.default_rng(0)
    u, weights = draw(rng, (7, 50, 130)), draw(rng, (3, 2, 2))
    np.testing.assert_array_equal(
        correlate(u, weights, device=device), ndimage.correlate(u, weights)
    )


def test_complex_weights_are_conjugated_as_in_scipy(device):
    rng = np.random.default_rng(0)
    u, weights = draw(rng, (6, 7), "D"), draw(rng, (3, 2), "D")
    for grid in u, u.real:
        got = correlate(grid, weights, device=device)
        np.testing.assert_array_equal(got, ndimage.correlate(grid, weights))


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", ">f8", "f2"])
def test_other_types_do_not_overflow(device, dtype):
    u = np.array([0, 100, 100, 0]).astype(dtype)
    got = correlate(u, [1000, 1000], mode="wrap", device=device)
    assert got.dtype == (np.float32 if dtype == "f2" else np.float64)
    assert np.asarray(got).tolist() == [1000 * k * float(u[1]) for k in (0, 1, 2, 1)]


def test_a_zero_weight_reads_nothing(device):
    u = np.ones((20, 70))
    u[10, 40] = np.nan
    cross = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    spoilt = np.argwhere(np.isnan(np.asarray(correlate(u, cross, device=device))))
    assert spoilt.tolist() == [[9, 40], [10, 39], [10, 41], [11, 40]]
    assert not np.asarray(correlate(u, np.zeros((3, 3)), device=device)).any()


def test_other_weights_compile_nothing(gpu, monkeypatch):
    rng = np.random.default_rng(0)
    u = draw(rng, (9, 9))
    correlate(u, [1], device=gpu)
    monkeypatch.setattr(kernels, "_fetch", lambda *_: pytest.fail("a kernel was compiled"))
    for size in (3,), (3, 3), (5, 2):
        weights = draw(rng, size)
        expected = stencils.correlate(u, weights, "reflect")
        np.testing.assert_array_equal(correlate(u, weights, device=gpu), expected)


def test_fixed_cells_keep_their_bits(device):
    u = np.array([-0.0, 1, 2, 4, np.inf])
    got = correlate(u, [1, 1, 0], mode="fixed", device=device)
    assert same_bits(got, [-0.0, 1, 3, 6, np.inf])


@pytest.mark.parametrize("on_device", [False, True])
def test_out_may_be_the_grid_or_strided(device, on_device):
    rng = np.random.default_rng(0)
    u, weights = draw(rng, (30, 40)), draw(rng, (3, 3))
    expected = ndimage.correlate(u, weights)
    put = (lambda a: gpuint.to_device(a, device)) if on_device else np.copy
    strided, own = put(np.zeros((40, 60)))[:, ::2].T, put(u)
    for grid, out in (put(u), strided), (own, own):
        assert correlate(grid, weights, out=out, device=device) is out
        np.testing.assert_array_equal(out, expected)


def test_an_empty_grid(device):
    assert correlate(np.ones((0, 4)), [1, 2], device=device).shape == (0, 4)
    assert correlate(np.ones((4, 0)), [1, 2], device=device).shape == (4, 0)


@pytest.mark.parametrize("shape", [(400_000,), (70, 9000), (40, 50, 300)])
def test_many_tasks_give_the_same_bits_on_any_threads(shape):
    rng = np.random.default_rng(0)
    u, weights = rng.normal(size=shape), rng.normal(size=(3,) * len(shape))
    with threads(1):
        alone = correlate(u, weights, mode="wrap", device="cpu")
    with threads(3):
        assert same_bits(correlate(u, weights, mode="wrap", device="cpu"), alone)
    assert_within(alone, ndimage.correlate(u, weights, mode="wrap"), 1e-13)
