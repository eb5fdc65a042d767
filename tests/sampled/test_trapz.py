import numpy as np
import pytest

import gpuint
from tests.helpers import assert_within, same_bits, threads
from tests.reference import sampled as reference
from tests.sampled.cases import FLOATS, LAYOUTS, check_total, points, samples


def test_a_line_is_integrated_exactly(device):
    assert float(gpuint.trapz([0, 1, 3, 7], [0, 1, 3, 7], device=device)) == 24.5
    assert float(gpuint.trapezoid([1, 2, 3], dx=0.5, device=device)) == 2


def test_the_error_on_a_sine_is_the_rules_own(device):
    x = np.linspace(0, np.pi, 101)
    h = np.pi / 100
    assert_within(gpuint.trapz(np.sin(x), x, device=device), h / np.tan(h / 2), 2e-15)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("shape", "axis"), LAYOUTS, ids=str)
def test_every_layout(device, shape, axis, dtype):
    y = samples(shape, dtype)
    x, grid = points(shape[axis], dtype), points(shape, dtype, axis)
    check_total(gpuint.trapz(y, dx=0.25, axis=axis, device=device), y, {axis: 0.25})
    check_total(gpuint.trapz(y, x, axis=axis, device=device), y, {axis: x})
    check_total(gpuint.trapz(y, grid, axis=axis, device=device), y, {axis: grid})


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", range(1, 17))
def test_the_cpu_keeps_narrow_columns_apart_at_every_length(width, dtype):
    for n in (*range(18, 54), 2049, 2063):
        y, x = samples((5, n, width), dtype), points(n, dtype)
        got = gpuint.trapz(y, x, axis=1, device="cpu")
        check_total(got, y, {1: x})
        y[2, :, 0] = got[2, 0] = np.nan
        assert np.array_equal(gpuint.trapz(y, x, axis=1, device="cpu"), got, equal_nan=True)


@pytest.mark.parametrize("lines", [63, 64, 65, 66, 130, 131, 195])
@pytest.mark.parametrize("axis", [0, 1])
def test_lines_that_do_not_come_in_fours_are_all_written_and_nothing_else(device, lines, axis):
    y = np.moveaxis(samples((21, lines)), 0, axis).copy()
    for x in points(21), points(y.shape, axis=axis):
        padded = gpuint.to_device(np.full(lines + 2, 7.0), device)
        gpuint.trapz(gpuint.to_device(y, device), x, axis=axis, out=padded[1:-1])
        check_total(padded[1:-1], y, {axis: x})
        assert padded.numpy()[[0, -1]].tolist() == [7, 7]


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize(
    "view",
    [
        lambda a: a.T,
        lambda a: a[::-1, ::-1, ::-1],
        lambda a: a[1::2, 3:, ::3],
        lambda a: a[:, 5:40, 1:3].T,
    ],
)
def test_strided_views(device, view, axis):
    whole = samples((21, 45, 70))
    y = view(whole)
    x = points(2 * y.shape[axis])[::-2]
    check_total(gpuint.trapz(y, x, axis=axis, device=device), y, {axis: x})
    check_total(gpuint.trapz(view(gpuint.to_device(whole, device)), x, axis=axis), y, {axis: x})


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("kept", [(), (0,), (1,), (2,)])
def test_x_broadcasts_to_y(device, axis, kept):
    y = samples((40, 5, 50), np.complex128)
    x = points([n if d in (axis, *kept) else 1 for d, n in enumerate(y.shape)], axis=axis)
    check_total(gpuint.trapz(y, x, axis=axis, device=device), y, {axis: x})


def test_x_of_fewer_dimensions_is_aligned_with_ys_last(device):
    y, x = samples((4, 6, 6)), points((6, 6), axis=0)
    check_total(gpuint.trapz(y, x, axis=1, device=device), y, {1: x})


def test_y_broadcasts_to_x_as_in_numpy(device):
    y, x = samples(50), points((3, 50))
    check_total(gpuint.trapz(y, x, device=device), np.broadcast_to(y, x.shape), {1: x})


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("axes", [(0, 1), (2, 0), (1, 3), (3, 1, 2), (0, 1, 2, 3)])
def test_several_axes(device, axes, dtype):
    y = samples((7, 40, 3, 33), dtype)
    xs = [points(y.shape[a], dtype) if a % 2 else None for a in axes]
    steps = [0.5 + a for a in axes]
    spacings = {a: dx if x is None else x for a, x, dx in zip(axes, xs, steps, strict=True)}
    check_total(gpuint.trapz(y, xs, steps, axes, device=device), y, spacings)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((1001, 3, 2), (1, 2)),
        ((8, 301, 5), (2, 0)),
        ((2, 7, 3), (0, 1)),
        ((63, 64, 70), (0, 1)),
        ((5, 64, 63), (1, 2)),
        ((4, 3, 70, 4, 2), (0, 1, 3, 4)),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.complex128, np.int32])
def test_several_short_axes(device, shape, axes, dtype):
    y = (10 * samples(shape, np.result_type(dtype, np.float32))).astype(dtype)
    result = np.result_type(dtype, np.float32)
    xs = [points(shape[a], result) * (a + 1) for a in axes]
    steps = [0.5 + a for a in axes]
    for x in xs, [None] * len(axes), [None, *xs[1:]]:
        spacings = {a: dx if p is None else p for a, p, dx in zip(axes, x, steps, strict=True)}
        check_total(gpuint.trapz(y, x, steps, axes, device=device), y, spacings, result)


def test_short_axes_of_times_keep_their_own_units(device):
    seconds, hours = np.array([0, 1, 3], "m8[s]"), np.array([0, 2], "m8[h]")
    got = gpuint.trapz(np.ones((100, 3, 2)), [seconds, hours], axis=(1, 2), device=device)
    assert_within(got, np.full(100, 3 * 7200), 0)


def test_all_axes(device):
    x, y = np.linspace(0, 1, 11), np.linspace(0, 3, 7)
    assert_within(gpuint.trapz(np.outer(x, y), [x, y], axis=None, device=device), 2.25, 2e-15)
    assert_within(gpuint.trapz(x, x, axis=None, device=device), 0.5, 1e-15)
    assert float(gpuint.trapz(np.ones((2,) * 18), dx=2, axis=None, device=device)) == 2**18


def test_many_sums_between_two_axes_are_taken_in_slabs(device):
    y, x = samples((3, 400_001, 2, 2), np.float32), np.float32([0, 2])
    check_total(gpuint.trapz(y, axis=(2, 3), device=device), y, {2: 1.0, 3: 1.0})
    check_total(gpuint.trapz(y, [None, x], axis=(2, 3), device=device), y, {2: 1.0, 3: x})


def test_keepdims(device):
    y = samples((3, 4, 5))
    got = gpuint.trapz(y, axis=(0, -1), keepdims=True, device=device)
    assert_within(got, reference.total("trapezoid", y, {0: 1, 2: 1})[0], 1e-14)


@pytest.mark.parametrize(
    ("y_type", "x_type", "result"),
    [
        ("f4", None, "f4"),
        ("f4", "f8", "f8"),
        ("f8", "f4", "f8"),
        ("c8", "f8", "c16"),
        ("f2", None, "f4"),
        ("f2", "f2", "f4"),
        ("f4", "i2", "f4"),
        ("f4", "i8", "f8"),
        *[(integer, "f8", "f8") for integer in "BhH"],
        (">f8", ">f4", "f8"),
        *[(integer, integer, "f8") for integer in "bhilqBHILQ"],
    ],
)
@pytest.mark.parametrize("axis", [0, 1])
def test_result_types(device, y_type, x_type, result, axis):
    y = abs(20 * samples((40, 41))).astype(y_type)
    x = x_type and points(y.shape[axis])[::-1].astype(x_type)
    got = gpuint.trapz(y, x, axis=axis, device=device)
    check_total(got, y, {axis: 1.0 if x is None else x}, np.dtype(result))


def test_every_float16_is_read_as_numpy_reads_it(device):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    got = gpuint.trapz(np.broadcast_to(halves, (2, 2**16)), axis=0, device=device)
    np.testing.assert_array_equal(got, halves.astype(np.float32))


def test_integers_do_not_overflow_or_lose_their_steps(device):
    def integral(*arguments):
        return float(gpuint.trapz(*arguments, device=device))

    assert integral([True, True, True]) == 2
    assert integral(np.int8([100] * 3)) == 200
    assert integral(np.uint8([200] * 3)) == 400
    assert integral(np.int16([-30_000] * 3)) == -60_000
    assert integral(np.uint16([60_000] * 3)) == 120_000
    assert integral([1, 1, 1], np.uint8([2, 1, 0])) == -2
    assert integral([1, 3, 1], 1_700_000_000_000_000_000 + np.arange(3)) == 4
    assert integral([1, 1], np.int64([-(2**63), 2**63 - 1])) == 2.0**64
    assert integral([1, 1], np.uint64([2**64 - 1, 2**64 - 4])) == -3


@pytest.mark.parametrize("shape", [(10**8,), (10**8, 2)])
def test_long_float32_sums_do_not_stall(fast_device, shape):
    got = gpuint.trapz(np.broadcast_to(np.float32(1), shape), axis=0, device=fast_device)
    assert np.all(np.asarray(got) == np.float32(10**8 - 1))


def test_more_than_2_to_the_32_samples(fast_device):
    y = np.broadcast_to(1.0, 2**32 + 6)
    assert float(gpuint.trapz(y, device=fast_device)) == 2**32 + 5


@pytest.mark.parametrize("length", [0, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_an_axis_without_an_interval_gives_zero(device, length, dtype):
    y = np.full((3, length, 40), np.nan, dtype)
    x = np.full(length, np.nan, np.float32)
    assert same_bits(gpuint.trapz(y, x, axis=1, device=device), np.zeros((3, 40), dtype))
    assert same_bits(gpuint.trapz(y, dx=np.inf, axis=(2, 1), device=device), np.zeros(3, dtype))


def test_an_empty_batch_gives_an_empty_result(device):
    assert gpuint.trapz(np.ones((0, 5)), device=device).shape == (0,)
    assert float(gpuint.trapz([], device=device)) == 0


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize(("shape", "axis"), [s for s in LAYOUTS if len(s[0]) > 1], ids=str)
def test_a_bad_value_reaches_only_its_own_result(device, shape, axis, bad):
    for corner in (0, -1):
        where = (corner,) * len(shape)
        touched = np.zeros(shape, bool)
        touched[where] = True
        y, x = samples(shape), points(shape, axis=axis)
        for got in (
            gpuint.trapz(np.where(touched, bad, y), axis=axis, device=device),
            gpuint.trapz(y, np.where(touched, bad, x), axis=axis, device=device),
        ):
            assert np.array_equal(
                ~np.isfinite(got.numpy() if device != "cpu" else got), touched.any(axis)
            )


@pytest.mark.parametrize(("shape", "axis"), LAYOUTS, ids=str)
def test_results_repeat_on_any_number_of_threads(device, shape, axis):
    y, x = samples(shape), points(shape[axis])
    with threads(1):
        first = gpuint.trapz(y, x, axis=axis, device=device)
    with threads(5):
        assert same_bits(gpuint.trapz(y, x, axis=axis, device=device), first)


Y = np.ones((4, 5))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"axis": 2}, np.exceptions.AxisError, "axis is 2, but y has 2 dimensions"),
        ({"axis": (0, -3)}, np.exceptions.AxisError, "axis is -3"),
        ({"axis": (1, -1)}, ValueError, "twice"),
        ({"axis": ()}, ValueError, "no axis"),
        ({"axis": 1.0}, TypeError, "axis is 1.0"),
        ({"axis": True}, TypeError, "axis is True"),
        ({"y": 3.0}, np.exceptions.AxisError, "0 dimensions"),
        ({"x": [0, 1]}, ValueError, "x has 2 points, but y has 5 along axis 1"),
        ({"x": [0]}, ValueError, "x has 1 points"),
        ({"x": np.ones((4, 1))}, ValueError, "x has 1 points"),
        ({"x": np.ones((3, 5))}, ValueError, r"x has shape \(3, 5\)"),
        ({"x": np.ones((2, 4, 5)), "axis": 0}, ValueError, "x has shape"),
        ({"x": 0.5}, ValueError, r"x has shape \(\)"),
        ({"x": np.ones(5), "axis": None}, TypeError, "each of the 2 axes"),
        ({"x": [np.ones(4)], "axis": None}, ValueError, "x has 1 entries"),
        ({"x": [np.ones(5), None], "axis": None}, ValueError, r"x\[0\] has 5 points"),
        ({"x": [Y, None], "axis": None}, ValueError, "must be 1-D"),
        ({"dx": (1, 2, 3), "axis": None}, ValueError, "dx has 3 entries"),
        ({"dx": np.ones(4)}, ValueError, "For uneven steps, pass x"),
        ({"dx": {0: 2, 1: 3}, "axis": None}, TypeError, "dx is {0: 2"),
        ({"dx": "1"}, TypeError, "dx is .*must hold numbers"),
        ({"y": ["1", "2"]}, TypeError, "must hold numbers"),
        ({"y": [1, None]}, TypeError, "must hold numbers"),
        ({"y": [[1, 2], [3]]}, ValueError, "not a rectangular array"),
        ({"y": [np.ma.masked_less(Y, 0)]}, TypeError, "masked array"),
    ],
)
def test_bad_arguments_are_named(device, arguments, error, message):
    with pytest.raises(error, match=message):
        gpuint.trapz(**{"y": Y, **arguments}, device=device)
