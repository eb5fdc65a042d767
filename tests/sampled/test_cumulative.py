import functools

import numpy as np
import pytest
from scipy import integrate

import gpuint
from tests.helpers import assert_within, same_bits, threads
from tests.reference import sampled as reference
from tests.sampled.cases import LAYOUTS, SCANS, check_close, points, samples

# Many lines, so that a GPU's blocks walk them; and enough windows for three levels of look-back.
WALKED = [((50, 4200), 1), ((130, 1600), 0), ((8400, 20), 0)]


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 8, 9, 40, 41])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("rule", SCANS)
def test_odd_and_even_counts_follow_scipy(device, rule, n, axis):
    y = np.moveaxis(samples((n, 20)), 0, axis).copy()
    for spacing in ({"dx": 0.3}, {"x": points(n)}, {"x": points(y.shape, axis=axis)}):
        for initial in (None, 0):
            arguments = {**spacing, "axis": axis, "initial": initial}
            expected = getattr(integrate, f"cumulative_{rule}")(y, **arguments)
            assert_within(SCANS[rule](y, **arguments, device=device), expected, 1e-13)


@functools.lru_cache(maxsize=1)  # for the next device
def layout_cases(rule, shape, axis, dtype):
    y, x = samples(shape, dtype), points(shape[axis], dtype)
    even, uneven = reference.running(rule, y, 0.25, axis, 0), reference.running(rule, y, x, axis)
    return y, [(None, 0, even), (x, None, uneven)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("shape", "axis"), LAYOUTS + WALKED, ids=str)
@pytest.mark.parametrize("rule", SCANS)
def test_every_layout(device, rule, shape, axis, dtype):
    y, cases = layout_cases(rule, shape, axis, dtype)
    for x, initial, expected in cases:
        got = SCANS[rule](y, x=x, dx=0.25, axis=axis, initial=initial, device=device)
        assert got.dtype == dtype
        check_close(got, *expected)


@pytest.mark.parametrize(("shape", "axis"), [((140_001, 2), 0), ((3000, 100), 0), ((3, 9), 1)])
def test_an_array_of_starts_and_each_lines_own_x(device, shape, axis):
    y, x = samples(shape, np.complex128), points(shape, axis=axis)
    initial = 100 * y.take([0], axis)
    got = gpuint.cumulative_simpson(y, x=x, axis=axis, initial=initial, device=device)
    check_close(got, *reference.running("simpson", y, x, axis, initial))


def test_each_line_may_have_its_own_dx(device):
    y, dx = samples((4, 200)), points((4, 1))
    expected = integrate.cumulative_simpson(y, dx=dx)
    assert_within(gpuint.cumulative_simpson(y, dx=dx, device=device), expected, 1e-12)
    assert_within(gpuint.simpson(y, dx=dx, device=device), expected[:, -1], 1e-12)


@pytest.mark.parametrize("shape", [(3 * 10**7,), (10**7, 3)])
def test_long_float32_integrals_do_not_stall(fast_device, shape):
    y = np.broadcast_to(np.float32(1), shape)
    got = np.asarray(gpuint.cumulative_trapezoid(y, axis=0, initial=0, device=fast_device))
    assert np.all(np.arange(shape[0], dtype=float).astype(np.float32) == got.T)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("shape", "axis"), [((2, 140_000), 1), ((5000, 40), 0), ((900, 8), 1)])
def test_a_bad_sample_reaches_only_later_results_of_its_line(device, shape, axis, dtype, bad):
    y = np.ones(shape, dtype)
    np.moveaxis(y, axis, -1)[1, shape[axis] // 2] = bad
    got = gpuint.cumulative_trapezoid(y, axis=axis, device=device)
    np.testing.assert_array_equal(got, integrate.cumulative_trapezoid(y, axis=axis))


def test_a_nan_of_all_ones_does_not_stall_the_look_back(device):
    y = np.full(20_000, -1, np.int64).view(np.float64)
    assert np.isnan(np.asarray(gpuint.cumulative_trapezoid(y, device=device))).all()


@pytest.mark.parametrize(("shape", "axis"), [((700_001,), 0), ((9001, 70), 0)], ids=str)
def test_results_repeat_bit_for_bit(device, shape, axis):
    y = samples(shape)
    with threads(1):
        first = gpuint.cumulative_simpson(y, axis=axis, device=device)
    for count in (2, 3, 7):
        with threads(count):
            assert same_bits(gpuint.cumulative_simpson(y, axis=axis, device=device), first)


def test_out_may_be_the_samples(device):
    y = samples((3, 10_000))
    there = gpuint.to_device(y, device)
    assert gpuint.cumulative_simpson(there, initial=there[:, 5:6], out=there) is there
    check_close(there, *reference.running("simpson", y, 1.0, 1, y[:, 5:6]))


@pytest.mark.parametrize(
    ("rule", "arguments", "error", "message"),
    [
        ("trapezoid", {"initial": 1}, ValueError, "initial is 1, but must be None or 0"),
        ("trapezoid", {"initial": [0, 0]}, ValueError, "must be None or 0"),
        ("trapezoid", {"y": []}, ValueError, "no samples along axis 0"),
        ("trapezoid", {"axis": None}, TypeError, "axis is None"),
        ("trapezoid", {"out": np.zeros((2, 5))}, ValueError, r"result has shape \(2, 4\)"),
        ("simpson", {"axis": (0, 1)}, TypeError, "axis is"),
        ("simpson", {"x": [0, 1]}, ValueError, "x has 2 points, but y has 5"),
        ("simpson", {"initial": [1, 2]}, ValueError, r"must broadcast to \(2, 1\)"),
        ("simpson", {"initial": 1j}, TypeError, "initial is complex"),
        ("simpson", {"initial": "0"}, TypeError, "initial is"),
    ],
)
def test_bad_arguments_are_named(device, rule, arguments, error, message):
    with pytest.raises(error, match=message):
        SCANS[rule](**{"y": np.ones((2, 5)), **arguments}, device=device)
