"""Data that is larger than the memory that gpuint may use on the GPU."""

import numpy as np
import pytest

import gpuint
from tests.helpers import assert_within
from tests.reference import sampled as reference
from tests.sampled.cases import SCANS, SUMS, check_close, check_total, points, samples

LIMIT = 2_000_000
SHAPES = [
    ((400_000,), 0),
    ((400_001,), 0),
    ((100_000, 4), 0),
    ((4, 100_000), 0),
    ((4, 100_000), 1),
    ((700, 600), 0),
    ((700, 601), 0),  # lines that do not come in fours
    ((700, 600), 1),
    ((3, 3, 45_000), 1),
]


@pytest.fixture(autouse=True)
def small_card(gpu):
    gpuint.set_memory_limit(gpuint.memory_info(gpu).used + LIMIT)
    yield
    gpuint.set_memory_limit(None)


def test_pieces_fit_beside_the_arrays_that_are_there(gpu):
    gpuint.set_memory_limit(gpuint.memory_info(gpu).used + 50 * LIMIT)
    with gpuint.empty(49 * LIMIT, np.uint8, gpu):
        assert float(gpuint.trapz(np.ones(10**6), device=gpu)) == 10**6 - 1


def test_the_limit_holds(gpu):
    with pytest.raises(MemoryError, match="set_memory_limit"):
        gpuint.to_device(np.ones(400_000), gpu)


@pytest.mark.parametrize(("shape", "axis"), SHAPES, ids=str)
@pytest.mark.parametrize("rule", SUMS)
def test_sums(gpu, rule, shape, axis):
    y = samples(shape)
    for x in (points(shape[axis]), points(shape, axis=axis)):
        out = np.empty(y.sum(axis).shape)
        SUMS[rule](y, x, axis=axis, device=gpu, out=out)
        check_total(out, y, {axis: x}, rule=rule)


@pytest.mark.parametrize(("shape", "axis"), SHAPES, ids=str)
@pytest.mark.parametrize(("rule", "initial"), [("trapezoid", None), ("simpson", 0), ("simpson", 3)])
def test_scans(gpu, rule, initial, shape, axis):
    y, x = samples(shape), points(shape[axis])
    value, scale = reference.running(rule, y, x, axis, initial)
    out = np.empty(value.shape)
    SCANS[rule](y, x=x, axis=axis, initial=initial, device=gpu, out=out)
    check_close(out, value, scale)


@pytest.mark.parametrize("axes", [(0, 1, 2), (0, 2), (1, 2)])
def test_several_axes_in_float32(gpu, axes):
    y = samples((81, 70, 90), np.complex64)
    xs = [points(y.shape[axis], np.float32) for axis in axes]
    got = gpuint.simpson(y, xs, axis=axes, device=gpu)
    check_total(got, y, dict(zip(axes, xs, strict=True)), rule="simpson")


def test_complex_x(gpu):
    y, z = samples(300_000), points(300_000) * (1 + 1j)
    check_total(gpuint.simpson(y, z, device=gpu), y, {0: z}, complex, "simpson")
    out = gpuint.cumulative_trapezoid(y, z, device=gpu, out=np.empty(299_999, complex))
    check_close(out, *reference.running("trapezoid", y, z, 0))


@pytest.mark.parametrize("shape", [(400_000,), (200_000, 2)])
def test_a_gap_wider_than_a_piece(gpu, shape):
    y = samples(shape)
    y[:40_000] = y[90_000:170_000] = y[-1] = np.nan
    index = np.arange(shape[0], dtype=float).reshape(-1, *[1] * (y.ndim - 1))
    got = gpuint.trapz(y, axis=0, nan_policy="omit", device=gpu)
    check_close(got, *reference.omitting(y, index, 0))


def test_infinities_where_pieces_meet(gpu):
    y = np.full(400_000, np.inf)
    assert float(gpuint.trapz(y, nan_policy="omit", device=gpu)) == np.inf


def test_a_later_piece_is_not_overwritten_before_it_is_read(gpu):
    y = np.ones(400_000)
    gpuint.cumulative_trapezoid(y[::-1], initial=0, device=gpu, out=y)
    assert_within(y, np.arange(400_000), 0)


def test_the_cpu_takes_a_large_array_from_a_gpu(gpu):
    gpuint.set_memory_limit(None)
    there = gpuint.to_device(np.ones(4_000_001), gpu)
    assert gpuint.simpson(there, dx=3, device="cpu") == 12_000_000
