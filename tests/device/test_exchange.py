"""DLPack against NumPy and a lender made here, and the CUDA array interface against itself."""

import ctypes
import gc
import pickle
import types
import weakref
from typing import ClassVar

import numpy as np
import pytest

import gpuint
from tests.helpers import same_bits


class Tensor(ctypes.Structure):
    """DLPack's DLManagedTensorVersioned."""

    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


NAME = b"dltensor_versioned"
new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))
capsule_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Lender:
    """Lends the bytes of `values` on a device, `offset` bytes into a buffer and with no strides."""

    alive: ClassVar = []  # a borrower may outlive the test's own reference

    def __init__(self, values, device, code=2, offset=0, flags=0, major=1):
        raw = np.frombuffer(bytes(offset) + values.tobytes(), np.uint8)
        self.buffer = gpuint.to_device(raw, device)
        self.alive.append(self)
        self.deletions, self.asked = [], None
        self.deleter = Tensor._fields_[3][1](self.deletions.append)
        self.shape = (ctypes.c_int64 * values.ndim)(*values.shape)
        self.tensor = Tensor(major, 0, None, self.deleter, flags, self.buffer.ptr)
        self.tensor.device[:] = self.buffer.__dlpack_device__()
        self.tensor.ndim, self.tensor.shape = values.ndim, self.shape
        self.tensor.code, self.tensor.bits, self.tensor.lanes = code, 8 * values.itemsize, 1
        self.tensor.byte_offset = offset

    def __setitem__(self, key, value):
        raise NotImplementedError

    def __dlpack_device__(self):
        return self.buffer.__dlpack_device__()

    def __dlpack__(self, **arguments):
        self.asked = arguments
        return new_capsule(ctypes.addressof(self.tensor), NAME, None)


class Only:
    """Shows one protocol of an array, in its older form for DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def by_interface(array, **changes):
    interface = {**array.__cuda_array_interface__, **changes}
    return types.SimpleNamespace(owner=array, __cuda_array_interface__=interface)


Y = np.arange(12.0).reshape(3, 4)
SUMS = np.array([4.5, 16.5, 28.5])


@pytest.mark.parametrize("dtype", "?bhilBHILefdFD")
def test_numpy_shares_memory_both_ways(dtype):
    array = np.arange(24).reshape(4, 6).astype(dtype)[1:, 1::2].T
    handle = gpuint.from_dlpack(array)
    assert (handle.ptr, handle.strides) == (array.ctypes.data, array.strides)
    back = np.from_dlpack(handle)
    assert (back.ctypes.data, back.strides) == (array.ctypes.data, array.strides)
    assert same_bits(back, array)


def test_negative_strides_are_lent_only_when_a_copy_is_forbidden():
    array = np.arange(4.0)[::-1]
    handle = gpuint.from_dlpack(array)
    assert (handle.ptr, handle.strides) == (array.ctypes.data, (-8,))
    back = np.from_dlpack(handle)
    assert (back.tolist(), back.strides) == ([3, 2, 1, 0], (8,))
    capsule = handle.__dlpack__(max_version=(1, 0), copy=False)
    assert Tensor.from_address(capsule_address(capsule, NAME)).data == handle.ptr


def test_the_lender_lives_as_long_as_the_last_borrower():
    array = np.arange(5.0)
    alive = weakref.ref(array)
    with gpuint.from_dlpack(array) as handle:
        back, unused = np.from_dlpack(handle[1:]), handle.__dlpack__()
    del array
    assert back.tolist() == [1, 2, 3, 4]
    del back
    assert alive() is not None
    del unused
    assert alive() is None


@pytest.mark.parametrize("offset", [0, 16, 3])
def test_an_offset_no_strides_and_no_alignment(device, offset):
    lender = Lender(Y, device, offset=offset)
    result = gpuint.trapz(lender)
    assert same_bits(result, SUMS)
    assert isinstance(result, np.ndarray) == (device == "cpu")
    assert lender.asked == {"max_version": (1, 0)} | ({} if device == "cpu" else {"stream": 1})
    assert lender.deletions == [ctypes.addressof(lender.tensor)]
    assert same_bits(gpuint.from_dlpack(lender).T[::-1], Y.T[::-1])

    out = Lender(np.zeros(3), device, offset=offset)
    assert gpuint.trapz(Y, out=out) is out
    assert out.buffer.numpy().tobytes() == bytes(offset) + SUMS.tobytes()


def test_bfloat16(device):
    bits = (np.float32([1, -2.5, 3e38, 384]).view(np.uint32) >> 16).astype(np.uint16)
    values = (bits.astype(np.uint32) << 16).view(np.float32)
    lender = Lender(bits, device, code=4)
    assert same_bits(gpuint.cumulative_trapezoid(lender)[:1], np.float32([-0.75]))
    handle = gpuint.from_dlpack(lender)
    assert "bfloat16" in repr(handle)
    assert same_bits(handle.numpy(), values)
    assert same_bits(pickle.loads(pickle.dumps(handle)).numpy(), values)
    capsule = handle.__dlpack__(max_version=(1, 0))
    assert Tensor.from_address(capsule_address(capsule, NAME)).code == 4


def test_read_only_memory_is_never_written(device):
    lender = Lender(SUMS, device, flags=1)
    handle = gpuint.from_dlpack(lender)[1:]
    for write in (lambda: gpuint.trapz(Y, out=lender), lambda: handle.copy_from(0)):
        with pytest.raises(ValueError, match="read-only"):
            write()
    capsule = handle.__dlpack__(max_version=(1, 3))
    assert Tensor.from_address(capsule_address(capsule, NAME)).flags == 1
    with pytest.raises(BufferError, match="read-only"):
        handle.__dlpack__(copy=False)
    assert gpuint.from_dlpack(Only(handle)).ptr != handle.ptr


@pytest.mark.parametrize(
    ("changes", "error"), [({"major": 2}, BufferError), ({"code": 10}, TypeError)]
)
def test_what_cannot_be_read_stays_with_its_lender(changes, error):
    lender = Lender(Y, "cpu", **changes)
    with pytest.raises(error):
        gpuint.trapz(lender)
    assert lender.deletions == []


class Sharded:
    """Like an array of JAX's on two devices, which NumPy can gather but DLPack cannot share."""

    addressable_shards, is_fully_addressable = (), True
    sharding = types.SimpleNamespace(device_set={0, 1})

    def __dlpack__(self, **arguments):
        raise BufferError("only for unsharded arrays")

    def __dlpack_device__(self):
        raise BufferError("only for unsharded arrays")

    def __array__(self, dtype=None, copy=None):
        return Y


def test_a_sharded_array_is_gathered_or_the_cause_is_named():
    array = Sharded()
    assert np.array_equal(gpuint.trapz(array), SUMS)
    with pytest.raises(TypeError, match="is sharded"):
        gpuint.from_dlpack(array)
    array.is_fully_addressable = False
    with pytest.raises(ValueError, match="y is sharded over several processes"):
        gpuint.trapz(array)
    array.sharding = types.SimpleNamespace(device_set={0})
    with pytest.raises(BufferError, match=r"y cannot be shared.*only for unsharded"):
        gpuint.trapz(array)


def test_gradients_are_refused_with_the_cure():
    lender = Lender(Y, "cpu")
    lender.requires_grad = True
    with pytest.raises(TypeError, match=r"y.detach\(\)"):
        gpuint.trapz(lender)


def test_copy_and_dl_device(device):
    there = gpuint.to_device(Y, device)
    for arguments in ({"copy": True}, {"copy": True, "dl_device": (1, 0)}):
        capsule = there.__dlpack__(max_version=(1, 0), **arguments)
        tensor = Tensor.from_address(capsule_address(capsule, NAME))
        assert tensor.flags == 2
        assert tensor.data != there.ptr
    assert ctypes.string_at(tensor.data, Y.nbytes) == Y.tobytes()
    with pytest.raises(BufferError, match="dl_device"):
        there.__dlpack__(dl_device=(8, 0))


def test_a_gpus_array_reaches_the_host_only_by_a_copy(gpu):
    with pytest.raises(BufferError, match="it is on cuda:0"):
        gpuint.to_device(Y, gpu).__dlpack__(dl_device=(1, 0), copy=False)


@pytest.mark.parametrize("wrap", [Only, by_interface])
def test_both_protocols_share_a_gpus_memory(gpu, wrap):
    used = gpuint.memory_info(gpu).used
    there = gpuint.to_device(Y, gpu)
    view = there[1:].T
    handle = gpuint.from_dlpack(wrap(view))
    assert (handle.ptr, handle.strides, handle.device) == (view.ptr, view.strides, "cuda:0")
    there.free()
    view.free()
    gpuint.zeros(12, device=gpu)
    assert same_bits(gpuint.trapz(handle, axis=0), SUMS[1:])
    del handle, view
    gc.collect()
    assert gpuint.memory_info(gpu).used == used


def test_the_interfaces_other_forms(gpu):
    there = gpuint.to_device(Y, gpu)
    assert same_bits(gpuint.trapz(by_interface(there, strides=None, stream=None)), SUMS)
    assert gpuint.trapz(by_interface(there[:0])).shape == (0,)
    assert not hasattr(gpuint.to_device(Y, "cpu"), "__cuda_array_interface__")
    with pytest.raises(TypeError, match="mask"):
        gpuint.trapz(by_interface(there, mask=there))
    with pytest.raises(ValueError, match="not in a GPU's memory"):
        gpuint.trapz(by_interface(there, data=(Y.ctypes.data, False)))
    with pytest.raises(ValueError, match="read-only"):
        gpuint.trapz(Y, out=by_interface(there[:, 0], data=(there.ptr, True)))


@pytest.mark.parametrize("bad", [None, 7, "stream", np.ones(1)])
def test_only_a_stream_is_taken_for_one(bad):
    with pytest.raises(TypeError, match="must be a CUDA stream"), gpuint.stream(bad):
        pass
