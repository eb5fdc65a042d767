import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import gpuint
from tests.helpers import same_bits
from tests.strategies import shapes, strided_arrays


@pytest.mark.parametrize("dtype", "?bhilqBHILQefdFD")
def test_every_type_goes_there_and_back(device, dtype):
    array = np.arange(24).reshape(2, 3, 4).astype(dtype)
    there = gpuint.to_device(array, device)
    for name in ("shape", "dtype", "ndim", "size", "nbytes", "strides"):
        assert getattr(there, name) == getattr(array, name)
    assert there.device == {"cuda": "cuda:0"}.get(device, device)
    assert same_bits(there.numpy(), array)
    assert same_bits(there[:, ::-2, 1:].numpy(), array[:, ::-2, 1:])


def test_to_device_and_numpy_copy(device):
    array = np.ones(3)
    there = gpuint.to_device(array, device)
    array[0] = there.numpy()[1] = np.asarray(there)[2] = 5
    assert there.numpy().tolist() == [1, 1, 1]


@pytest.mark.parametrize("size", [32_769, 300_001, 9_000_001])
def test_large_transfers_pass_through_the_staging_buffers(device, size):
    array = np.random.default_rng(0).random(size)
    there = gpuint.to_device(array, device)
    assert same_bits(there.numpy(), array)  # into pinned memory, if large enough
    assert same_bits(there.numpy(out=np.empty(size)), array)
    assert same_bits(there.numpy(out=np.empty(2 * size)[::-2]), array)
    assert same_bits(gpuint.to_device(array[::-3], device), array[::-3])
    assert same_bits(gpuint.to_device(there.numpy()[5:], device), array[5:])


def test_large_results_keep_their_values_while_others_come_and_go(device):
    there = gpuint.empty(300_000, device=device)
    kept = [there.copy_from(k).numpy()[::1000] for k in range(6)][::2]
    kept += [there.copy_from(k).numpy() for k in range(6, 9)]
    assert [set(array) for array in kept] == [{0}, {2}, {4}, {6}, {7}, {8}]


def test_zeros_and_empty(device):
    for shape in (5, (2, 3), (), (0, 4), [np.int64(2)]):
        gpuint.empty(shape, device=device).copy_from(7).free()
        assert same_bits(gpuint.zeros(shape, device=device), np.zeros(shape))
    assert gpuint.empty((2, 3), np.complex64, device).strides == (24, 8)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((-1,), ValueError, "shape is -1"),
        (((2, 2.5),), ValueError, "whole number"),
        (((1,) * 33,), ValueError, "limit is 32"),
        ((3, object), TypeError, "dtype is object"),
        ((3, ">f8"), TypeError, "byte order"),
        ((10**13,), MemoryError, "GB"),
        (((2**40, 2**40),), MemoryError, "GB"),
    ],
)
def test_bad_shapes_and_types(device, arguments, error, message):
    with pytest.raises(error, match=message):
        gpuint.zeros(*arguments, device=device)


@settings(max_examples=150)
@given(st.data())
def test_copies_between_any_layouts(device, data):
    shape, dtype = data.draw(shapes()), data.draw(st.sampled_from(["u1", "f2", "f4", "c8", "c16"]))
    values, source = data.draw(strided_arrays(shape, dtype, device))
    _, target = data.draw(strided_arrays(shape, dtype, device, broadcast=False))
    if isinstance(target, gpuint.DeviceArray):
        assert target.copy_from(source) is target
    else:
        assert gpuint.to_device(source, device).numpy(out=target) is target
    assert same_bits(target, values)


@settings(max_examples=200)
@given(st.data())
def test_views_follow_numpy(device, data):
    array = np.arange(120.0).reshape(4, 5, 6)
    key = data.draw(hnp.basic_indices(array.shape, allow_newaxis=True))
    view, expected = gpuint.to_device(array, device)[key], np.asarray(array[key])
    assert same_bits(view, expected)
    assert same_bits(view.T, expected.T)
    lengths = [n for n in range(1, 13) if expected.size % n == 0]
    shape = data.draw(st.permutations([data.draw(st.sampled_from(lengths)), -1, 1]))
    reshaped = expected.reshape(shape)
    if expected.size and not np.shares_memory(reshaped, expected):
        with pytest.raises(ValueError, match="without a copy"):
            view.reshape(shape)
    else:
        assert same_bits(view.reshape(*shape), reshaped)


@pytest.mark.parametrize("key", [3, -4, (0, 0, 0), (..., ...), [0, 1], True, 1.0, np.arange(2)])
def test_bad_indices(key):
    with pytest.raises(IndexError):
        gpuint.zeros((3, 3), device="cpu")[key]


def test_a_copy_between_overlapping_views(device):
    there = gpuint.to_device(np.arange(5000.0), device)
    there[1:].copy_from(there[:-1])
    assert same_bits(there.copy_from(there[::-1]), np.r_[0, np.arange(4999.0)][::-1])


def test_assigning_to_a_slice(device):
    there = gpuint.zeros(4, device=device)
    there[1::2] = 5
    assert there.numpy().tolist() == [0, 5, 0, 5]


def test_copy_from_converts_but_loses_nothing_silently(device):
    assert gpuint.empty(2, "f4", device).copy_from([1, 2]).numpy().tolist() == [1, 2]
    target = gpuint.zeros(2, "u1", device)
    for bad, error in (([1.5, 2], TypeError), ([1, 300], ValueError), ([1, 2, 3], ValueError)):
        with pytest.raises(error, match="array h"):
            target.copy_from(bad)
    assert target.numpy().tolist() == [0, 0]


def test_one_element_becomes_a_number(device):
    one = gpuint.to_device([[2.5]], device)
    assert (one.item(), float(one), int(one), complex(one), bool(one)) == (2.5, 2.5, 2, 2.5, True)
    assert f"{one:.2f}" == "2.50"
    for convert in (float, bool):
        with pytest.raises(ValueError, match="one element"):
            convert(gpuint.zeros(2, device=device))


@pytest.mark.parametrize("name", ["add", "mul", "truediv", "pow", "matmul", "eq", "ne", "lt"])
def test_arithmetic_points_to_numpy(name):
    there = gpuint.zeros(2, device="cpu")
    for operands in ((there, 1), (1, there), (there, there), (np.ones(2), there)):
        with pytest.raises(TypeError, match=r"numpy\(\).*dlpack"):
            getattr(operator, name)(*operands)


@pytest.mark.parametrize(
    "use",
    [
        gpuint.trapz,
        gpuint.to_device,
        np.asarray,
        lambda a: a.ptr,
        lambda a: a[0],
        lambda a: a.copy_from(1),
        lambda a: gpuint.trapz(np.ones((3, 2)), out=a),
    ],
)
def test_a_freed_array_is_refused(device, use):
    with gpuint.zeros(3, device=device) as there:
        pass
    there.free()
    assert "freed" in repr(there)
    with pytest.raises(ValueError, match="freed"):
        use(there)


def test_a_view_outlives_free(device):
    there = gpuint.to_device(np.arange(1000.0), device)
    view = there[10:13]
    there.free()
    gpuint.zeros(1000, device=device)
    assert view.numpy().tolist() == [10, 11, 12]
