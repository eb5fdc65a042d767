"""Every ordinary form of input, through each of the four rules."""

import datetime
import tracemalloc
from collections import deque
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import gpuint
from tests.helpers import assert_within, same_bits
from tests.reference import sampled as reference
from tests.sampled.cases import SCANS, SUMS, check_close, check_total, points, samples

RULES = [*SUMS.values(), *SCANS.values()]


def unaligned(array):
    records = np.zeros(array.shape, [("flag", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


@pytest.fixture(params=RULES, ids=lambda rule: rule.__name__)
def integral(request, device):
    """The whole integral of one line, by each rule."""
    return lambda y, **more: np.asarray(request.param(y, **more, device=device)).flat[-1]


@pytest.mark.parametrize(
    ("y", "x", "right"),
    [
        ([True, True, True], None, 2),
        (np.int8([100] * 3), None, 200),
        (np.uint8([200] * 3), None, 400),
        ([1, 1, 1], np.uint8([2, 1, 0]), -2),
        ([1, 1, 1], 1_700_000_000_000_000_001 + np.arange(3), 2),
        ([1, 1, 1], (1_700_000_000_000_000_001 + np.arange(3)).view("M8[ns]"), 2e-9),
        ([1, 1, 1], np.array([17 * 10**17 + k for k in range(3)], object), 2),
        ([1, 1], pd.Series([-(2**63), 2**63 - 1], dtype="Int64"), 2.0**64),
        (range(5), range(0, 10, 2), 16),
        ((Fraction(1, 2), Decimal("0.5"), 0.5), [0, 10**30, 2 * 10**30], 1e30),
        (pd.Series([1, 2, 3], [7, 8, 20]), pd.Index([0.0, 1, 2]), 4),
        (pd.Series([1, 2, 3], dtype="Int64"), None, 4),
    ],
)
def test_cases_that_go_wrong_elsewhere(integral, y, x, right):
    got = integral(y, x=x)
    assert got.dtype == np.float64
    assert_within(got, right, 4e-16 * abs(right))


def test_a_short_x_is_not_broadcast(integral):
    with pytest.raises(ValueError, match="x has 2 points, but y has 5"):
        integral(np.ones(5), x=[0, 1])


DAY = 86400
DATES = ["2024-03-30", "2024-03-31", "2024-04-01"]  # the last day of winter time has 23 hours


@pytest.mark.parametrize(
    ("spacing", "seconds"),
    [
        ({"x": np.array(DATES, "M8[D]")}, 2 * DAY),
        ({"x": np.array(DATES, ">M8[ms]")[::-1]}, -2 * DAY),
        ({"x": np.array(["2024-01", "2024-02", "2024-03"], "M8[M]")}, 60 * DAY),
        ({"x": np.array([0, 1, 2], "m8[15m]")}, 1800),
        ({"x": pd.to_datetime(DATES)}, 2 * DAY),
        ({"x": pd.to_datetime(DATES).tz_localize("Europe/Paris")}, 2 * DAY - 3600),
        ({"x": pd.Series(pd.to_datetime(DATES).tz_localize("Europe/Paris"))}, 2 * DAY - 3600),
        ({"x": list(pd.to_datetime(DATES).tz_localize("Europe/Paris"))}, 2 * DAY - 3600),
        ({"x": [datetime.date.fromisoformat(date) for date in DATES]}, 2 * DAY),
        ({"x": [datetime.timedelta(hours=k) for k in range(3)]}, 7200),
        ({"dx": np.timedelta64(250, "ms")}, 0.5),
        ({"dx": datetime.timedelta(minutes=1)}, 120),
        ({"dx": pd.Timedelta(3, "ns")}, 6e-9),
    ],
)
def test_times_count_in_seconds(integral, spacing, seconds):
    assert_within(integral([1, 1, 1], **spacing), seconds, 1e-15 * abs(seconds))


@pytest.mark.parametrize(
    "arguments",
    [
        {"x": np.array([0, 1, 2], "m8[M]")},
        {"dx": np.datetime64("2024-01-01")},
        {"y": np.array(DATES, "M8[D]")},
        {"y": np.ones(3, np.longdouble)},
    ],
)
def test_types_without_a_clear_meaning_are_refused(integral, arguments):
    with pytest.raises(TypeError, match=f"^{next(iter(arguments))} "):
        integral(**{"y": [1, 1, 1], **arguments})


def test_a_contour_integral(integral):
    z = np.exp(2j * np.pi * np.linspace(0, 1, 20_001))
    assert_within(integral(1 / z, x=z), 2j * np.pi, 2e-7)  # the rule's own error is 1e-7
    assert_within(integral([0, 1, 2], dx=1 + 2j), 2 + 4j, 1e-15)


def test_simpson_is_exact_for_a_complex_parabola(device):
    z = np.array([0, 1, 1 + 1j, 3j, -2, -1 - 1j])
    assert_within(gpuint.cumulative_simpson(z**2, x=z, device=device), z[1:] ** 3 / 3, 1e-14)


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "c16", "c8", "i8", "u4", "i2"])
@pytest.mark.parametrize(
    "store", [unaligned, lambda a: a.astype(a.dtype.newbyteorder()), np.asfortranarray]
)
def test_byte_order_alignment_and_memory_order(device, dtype, store):
    y, x = (abs(samples((37, 41))) * 20).astype(dtype), (3 * points(41)).astype(dtype).real
    result = np.result_type(y, np.float32) if y.dtype.kind in "fc" else np.dtype(float)
    check_total(gpuint.trapz(store(y), store(x), device=device), y, {1: x}, result)
    got = gpuint.cumulative_simpson(store(y), axis=0, device=device)
    check_close(got, *reference.running("simpson", y, 1.0, 0))
    assert same_bits(gpuint.to_device(store(y), device), y)


def test_an_unaligned_out(device):
    out = unaligned(np.zeros(2))
    assert gpuint.trapz([[1, 3], [2, 6]], out=out, device=device).tolist() == [2, 4]


def test_32_dimensions(device):
    y = samples((2, 1, 1, 1) * 7 + (1, 1, 3, 5), np.complex128)
    check_total(gpuint.simpson(y, axis=(0, 30), device=device), y, {0: 1, 30: 1}, rule="simpson")
    got = gpuint.cumulative_trapezoid(y, device=device)
    check_close(got, *reference.running("trapezoid", y, 1.0, 31))


@pytest.mark.parametrize("dtype", [">f4", "u2", "?"])
def test_a_read_only_memory_map_is_read_in_place(fast_device, tmp_path, dtype):
    np.ones((500, 4000), dtype).tofile(tmp_path / "cube")
    cube = np.memmap(tmp_path / "cube", dtype, "r", shape=(500, 4000))
    gpuint.trapz(cube, axis=0, device=fast_device)  # compiles
    tracemalloc.start()
    got = gpuint.trapz(cube, axis=0, device=fast_device)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.all(np.asarray(got) == 499)
    assert peak < cube.nbytes / 10


def test_a_data_frame(device):
    frame = pd.DataFrame({"unit": [1.0, 2, 3], "b": [4, 5, 6]})
    assert_within(gpuint.trapz(frame, frame.index, axis=0, device=device), [4, 10], 0)


def test_missing_values_in_nullable_columns(device):
    frame = pd.DataFrame({"a": [1, None, 1, 1], "b": [1.5] * 4}).astype({"a": "Int64"})
    x = pd.Series([17 * 10**17, 17 * 10**17 + 1, None, 17 * 10**17 + 4], dtype="Int64")
    assert_within(gpuint.trapz(frame, x, axis=0, nan_policy="omit", device=device), [4, 6], 0)


MASKED = np.ma.array([1.0, 9, 1], mask=[0, 1, 0])


@pytest.mark.parametrize(
    "arguments",
    [
        {"dx": MASKED[:1]},
        {"y": [[MASKED], [MASKED]]},
        {"y": [1, np.ma.masked, 1]},
        {"y": deque([MASKED])},
    ],
)
def test_a_mask_is_never_dropped(integral, arguments):
    with pytest.raises(TypeError, match="masked array"):
        integral(**{"y": [1, 1, 1], **arguments})


class Quantity(np.ndarray):
    """Like astropy's, an array with a `unit`."""

    unit = object()


@pytest.mark.parametrize("name", ["y", "x", "dx"])
def test_units_are_refused_with_the_cure(integral, name):
    with pytest.raises(TypeError, match=f"{name} has units.*Pass {name}.value"):
        integral(**{"y": [1, 1, 1], name: np.ones(3).view(Quantity)})


class PintQuantity:
    """Like Pint's, it has Dask's protocol even around a NumPy array, and then no graph."""

    units, magnitude = object(), np.ones(3)

    def __dask_graph__(self):
        return None


class Time:
    """Like astropy's, it has a mask although nothing is masked."""

    jd1 = to_value = None
    mask = np.zeros(3, bool)


@pytest.mark.parametrize(
    ("x", "message"),
    [(PintQuantity(), r"x has units.*x\.magnitude"), (Time(), "x is astropy's Time.*to_value")],
)
def test_quantities_and_times_are_named_for_what_they_are(integral, x, message):
    with pytest.raises(TypeError, match=message):
        integral([1, 1, 1], x=x)
