"""The forms that scatter's arguments may take, and those that are refused."""

import logging
import signal
from types import SimpleNamespace

import numpy as np
import pytest

import gpuint
from gpuint import scatter
from tests.reference import scatter as reference


@pytest.mark.parametrize(
    ("index", "values"),
    [(1, 5), ([0, 0, 2], 5), ([0, 2], [1, 2]), ([0, 2, 2], [[1], [2], [3]]), (range(3), [1, 2])],
)
def test_numbers_and_single_rows_broadcast(device, index, values):
    expected = np.ones((3, 2))
    np.add.at(expected, index, values)
    assert np.array_equal(scatter.add(np.ones((3, 2)), index, values, device=device), expected)


@pytest.mark.parametrize("targets", [0, 2])
def test_no_samples_change_nothing(device, targets):
    target, counts = np.ones(targets), np.ones(targets)
    assert scatter.mean(target, [], [], counts=counts, device=device) is target
    assert scatter.add(target, [], [1, 2], value_index=[], device=device) is target
    assert target.tolist() == counts.tolist() == [1] * targets


def test_unaligned_and_big_endian_arrays(device):
    table = np.ones(3, [("pad", "u1"), ("mean", "f8"), ("count", "i4"), ("index", "i8")])
    values = np.array([2, 4, 9], ">f4")
    options = {"counts": table["count"], "value_index": np.array([0, 1, -1], ">i8")}
    scatter.mean(table["mean"], table["index"], values, **options, device=device)
    assert table.tolist() == [(1, 1, 1, 1), (1, 4, 4, 1), (1, 1, 1, 1)]


def test_the_target_comes_back_wherever_the_call_runs(gpu, caplog):
    there, here = gpuint.zeros(2, device=gpu), np.zeros(2)
    lender = SimpleNamespace(__cuda_array_interface__=there.__cuda_array_interface__)
    with caplog.at_level(logging.DEBUG, "gpuint"):
        assert scatter.add(lender, [0], [1]) is lender
        assert scatter.add(there, [1], [2], device="cpu") is there
        assert scatter.add(here, [1, 0], there) is here
        assert scatter.add(here, [0], [1]) is here
    ran = [message.split()[-1] for message in caplog.messages if "scatter.add runs" in message]
    assert ran == ["cuda:0", "cpu", "cuda:0", "cpu"]
    assert here.tolist() == [3, 1]


def test_inputs_that_overlap_the_target_are_read_first(device):
    rng = np.random.default_rng(0)
    host, index = rng.integers(1, 9, (300, 2)).astype(float), rng.permutation(300)
    target = gpuint.to_device(host, device)
    scatter.mean(target, index, target, counts=target[::-1, 0], update_counts=False)
    assert np.array_equal(target.numpy(), reference.mean(host, index, host, host[::-1, 0])[0])


def test_counts_may_be_a_column_beside_the_target(device):
    table = gpuint.zeros((2, 3), device=device)
    scatter.mean(table[:, :2], [1, 1], [[1, 2], [3, 6]], counts=table[:, 2])
    with pytest.raises(ValueError, match="counts shares memory with target"):
        scatter.mean(table[:, :2], [0], 1, counts=table[:, 1])
    assert table.numpy().tolist() == [[0, 0, 0], [2, 4, 2]]


@pytest.mark.parametrize("targets", [10, 70_000])
@pytest.mark.parametrize("name", ["index", "value_index"])
def test_the_first_index_out_of_range_is_named_and_nothing_is_written(device, name, targets):
    target, counts = gpuint.zeros(targets, device=device), np.zeros(targets)
    indices = {key: np.zeros(5000, int) for key in ("index", "value_index")}
    indices["index"][-1] = indices["value_index"][-1] = 2**62
    indices[name][4500] = bad = targets if name == "index" else -4
    with pytest.raises(IndexError, match=rf"^{name}\[4500\] is {bad}, but .* must be from -"):
        scatter.mean(target, values=[1, 2, 3], counts=counts, **indices)
    assert not target.numpy().any()
    assert not counts.any()


@pytest.mark.parametrize(
    ("targets", "index", "message"),
    [
        (3, [[0, 1], [2**32, 0]], r"index\[1, 0\] is 4294967296, .* from -3 to 2"),
        (3, np.array([2**64 - 1], np.uint64), "is 18446744073709551615"),
        (3, [-(2**63)], "is -9223372036854775808"),
        (3, np.int32(-4), "index is -4"),
        (0, [0], "target has length 0"),
    ],
)
def test_no_index_wraps_into_range(device, targets, index, message):
    with pytest.raises(IndexError, match=message):
        scatter.add(np.zeros(targets), index, 1, device=device)


def test_ctrl_c_stops_a_long_call():
    target, endless = np.zeros(3), np.broadcast_to(0, 2**45)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            scatter.add(target, endless, 1.0)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert not target.any()


def test_a_call_with_no_room_for_its_scratch_changes_nothing(device):
    target = np.zeros(2**17)
    with pytest.raises(MemoryError):
        scatter.add(target, np.broadcast_to(0, 2**45), 1.0, device=device)
    assert not target.any()


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"target": [0.0] * 3}, TypeError, "target is a list"),
        ({"target": np.zeros(3, int)}, TypeError, "target has dtype int64"),
        ({"target": np.zeros(3, "f2")}, TypeError, "target has dtype float16"),
        ({"target": np.zeros(3, ">f8")}, TypeError, "target has dtype >f8"),
        ({"target": np.zeros(())}, ValueError, "target has no dimensions"),
        ({"target": read_only(np.zeros(3))}, ValueError, "target is read-only"),
        ({"target": np.ndarray(3, float, bytearray(8), 0, [0])}, ValueError, "share memory"),
        ({"target": np.ma.zeros(3)}, TypeError, "target is a masked array"),
        ({"index": [0.0, 1.0]}, TypeError, "index has dtype float64"),
        ({"index": [True, False]}, TypeError, "flatnonzero"),
        ({"index": (0, 1)}, TypeError, "index is a tuple"),
        ({"values": [1, 2, 3]}, ValueError, r"values has shape \(3,\), but must have \(2,\)"),
        ({"values": [1]}, ValueError, r"values has shape \(1,\)"),
        ({"values": [[1, 2]]}, ValueError, r"values has shape \(1, 2\)"),
        ({"values": [1j, 2]}, TypeError, "values has dtype complex128"),
        ({"value_index": [0]}, ValueError, r"value_index has shape \(1,\)"),
        ({"value_index": [0.0, 1.0]}, TypeError, "value_index has dtype float64"),
        ({"value_index": [0, 0], "values": 1}, ValueError, "with value_index"),
        ({"counts": [0, 0, 0]}, TypeError, "counts is a list"),
        ({"counts": np.zeros(2)}, ValueError, r"counts has shape \(2,\), but must have \(3,\)"),
        ({"counts": np.zeros(3, "u1")}, TypeError, "counts has dtype uint8"),
        ({"counts": read_only(np.zeros(3))}, ValueError, "counts is read-only"),
        ({"counts": [1j] * 3, "update_counts": False}, TypeError, "counts has dtype complex128"),
        ({"update_counts": "no"}, TypeError, "update_counts is 'no'"),
        ({"device": "gpu"}, ValueError, "device is 'gpu'"),
    ],
)
def test_bad_arguments_are_refused(change, error, message):
    target, counts = np.zeros(3), np.zeros(3)
    arguments = {"target": target, "index": [0, 1], "values": [1, 2], "counts": counts}
    with pytest.raises(error, match=message):
        scatter.mean(**arguments | change)
    assert not target.any()
    assert not counts.any()
