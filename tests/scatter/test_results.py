"""What scatter.add and scatter.mean compute."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpuint
from gpuint import scatter
from tests.helpers import assert_within, same_bits, threads
from tests.reference import scatter as reference
from tests.scatter.cases import check_mean, draw_index
from tests.strategies import strided_arrays


def test_repeats_are_averaged_together(device):
    target, counts = np.array([10.0]), np.array([1])
    assert scatter.mean(target, [0, 0], [2, 9], counts=counts, device=device) is target
    assert (target[0], counts[0]) == (7, 3)


@pytest.mark.parametrize("counts", [2, [2, 2], np.full(2, 2, ">u2"), np.broadcast_to(2.0, 2)])
def test_fixed_counts_may_be_anything_real(device, counts):
    target = np.array([1.0, 4.0])
    scatter.mean(target, [1], [7], counts=counts, update_counts=False, device=device)
    assert target.tolist() == [1, 5]
    assert np.all(np.equal(counts, 2))


@pytest.mark.parametrize(
    ("pattern", "targets", "samples", "row"),
    [
        ("random", 1, 513, ()),
        ("random", 1000, 8193, ()),  # the widest digit, over three tiles
        ("distinct", 4096, 4096, ()),
        ("sorted", 300, 1024, ()),
        ("hot", 20_000, 5000, ()),
        ("random", 2**20 + 1, 600, ()),  # three passes, and sparse buckets
        ("hot", 9, 9000, (3,)),
        ("random", 5000, 700, (2,)),
        ("random", 2000, 100, (9,)),
        ("hot", 40, 2100, (17,)),  # three lists of sums
        ("random", 30, 70, (5, 13)),  # several groups of columns on a GPU
        ("random", 70, 20, (513,)),  # and on the CPU
        ("random", 5, 600, (0,)),
    ],
)
def test_sizes_on_both_sides_of_each_threshold(device, pattern, targets, samples, row):
    check_mean(device, pattern, targets, samples, row)


@pytest.mark.parametrize("row", [(), (3,)])
@pytest.mark.parametrize("targets", [1000, 70_000])
def test_many_chunks(fast_device, targets, row):
    check_mean(fast_device, "hot", targets, 140_001, row, np.float32)


@settings(max_examples=40)
@given(data=st.data())
def test_any_types_and_strides(device, data):
    def draw(*choices):
        return data.draw(st.sampled_from(choices))

    def array(shape, *dtypes, broadcast=True):
        return data.draw(strided_arrays(shape, draw(*dtypes), device, broadcast))

    row, samples = draw((), (), (1,), (3,), (2, 3), (18,)), draw((7,), (130,), (4, 9), (1,))
    target, its_view = array((100, *row), "f8", "f4", "c16", "c8", broadcast=False)
    counts, counts_view = array((100,), "i8", "f8", "i4", "f4", "u4", "u8", broadcast=False)
    index, index_view = array(samples, "i8", "i4", "u1", "i2", "u8")
    kinds = ["f8", "f4", "f2", "i4", "?", *["c16", "c8"] * 2 * (target.dtype.kind == "c")]
    value_index, value_index_view = array(samples, "i8", "i4", "u2") if draw(0, 1) else (None, None)
    values, values_view = array((*(samples if value_index is None else (34,)), *row), *kinds)

    options = {"value_index": value_index_view, "device": device}
    if draw("mean", "add") == "add":
        expected, new_counts = reference.add(target, index, values, value_index), counts.copy()
        assert scatter.add(its_view, index_view, values_view, **options) is its_view
    else:
        expected, new_counts = reference.mean(target, index, values, counts, value_index)
        scatter.mean(its_view, index_view, values_view, counts=counts_view, **options)
    rounding = max(np.finfo(target.dtype).eps, math.prod(samples) * 2**-52)
    assert_within(its_view, expected, rounding * abs(expected))
    assert same_bits(counts_view, new_counts)


@pytest.mark.parametrize(("targets", "row"), [(40, ()), (40, (3,)), (5000, ()), (5000, (17,))])
def test_without_counts_a_row_is_the_mean_of_its_samples(device, targets, row):
    rng = np.random.default_rng(0)
    index, values = 2 * rng.integers(0, 20, 700), rng.integers(1, 99, (700, *row))
    target = np.resize([np.nan, 7, np.inf], (targets, *row))
    expected = target.copy()
    for i in set(index):
        expected[i] = values[index == i].mean(0)
    assert scatter.mean(target, index, values, device=device) is target
    assert same_bits(target, expected)


def test_two_calls_equal_one(device):
    rng = np.random.default_rng(0)
    index, values = rng.permutation(400) % 50, rng.random(400)
    target, counts = gpuint.zeros(50, device=device), gpuint.zeros(50, np.int32, device)
    for part in (slice(90), slice(90, None)):
        scatter.mean(target, index[part], values[part], counts=counts)
    assert_within(target, np.bincount(index, values) / 8, 1e-15)
    assert counts.numpy().tolist() == [8] * 50


def test_untouched_rows_keep_their_bits(device):
    signalling_nan, negative_zero = 0x7FA00001, 0x80000000
    target = np.array([signalling_nan, 0, negative_zero, 1], np.uint32).view(np.float32)
    counts, before = target.copy(), target.copy()
    scatter.mean(target, [1] * 9, 3, counts=counts, device=device)
    for array, value in ((target, 3), (counts, 9)):
        before[1] = value
        assert same_bits(array, before)


def test_special_values_stay_in_their_rows(device):
    target = np.array([1, 1, 1, 1, -0.0])
    values = [np.nan, 1, np.inf, 2, np.inf, -np.inf, -0.0]
    scatter.add(target, [0, 0, 1, 2, 3, 3, 4], values, device=device)
    np.testing.assert_equal(target.tolist(), [np.nan, np.inf, 3, np.nan, -0.0])


def test_a_row_with_no_count_has_no_old_value(device):
    target = np.full(3, np.nan)
    scatter.mean(target, [0, 1, 0], [1, 5, 2], counts=np.array([0, 1, 0]), device=device)
    np.testing.assert_equal(target, [1.5, np.nan, np.nan])


@pytest.mark.parametrize("targets", [1, 5000])
def test_float32_is_summed_in_float64(device, targets):
    target = np.full(targets, 2**24, np.float32)
    scatter.add(target, [0] * 602, np.float32([2**30, *[1] * 600, -(2**30)]), device=device)
    assert target[0] == 2**24 + 600


@pytest.mark.parametrize("targets", [100, 70_000])
def test_results_repeat_on_any_number_of_threads(fast_device, targets):
    rng = np.random.default_rng(0)
    index, values = draw_index("hot", targets, 200_000, rng), rng.normal(size=200_000)
    results = []
    for count in (1, 2, 5):
        with threads(count):
            results.append(scatter.add(np.zeros(targets), index, values, device=fast_device))
    assert all(same_bits(result, results[0]) for result in results)
    assert_within(results[0], np.bincount(index % targets, values, targets), 1e-10)


@pytest.mark.parametrize(("dtype", "most"), [("i4", 2**31 - 1), ("u4", 2**32 - 1), ("f4", 2**24)])
def test_a_count_that_outgrows_its_type_warns(device, dtype, most):
    target, counts = np.ones(1), np.array([most - 1], dtype)
    scatter.mean(target, [0], [1], counts=counts, device=device)
    with pytest.warns(RuntimeWarning, match="outgrown .*32"):
        scatter.mean(target, [0], [1], counts=counts, device=device)
    assert (target[0], counts[0]) == (1, most)
