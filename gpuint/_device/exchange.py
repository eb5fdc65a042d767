"""Arrays shared with other libraries, without a copy: DLPack and ``__cuda_array_interface__``."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpuint import _core
from gpuint._core import Handle
from gpuint._device import watched
from gpuint._device.devices import CPU, cuda_has_started, device_name, resolve

# NumPy has no bfloat16, so a record of its bits stands for it.
BFLOAT16: np.dtype[np.void] = np.dtype([("bfloat16", np.uint16)])

_DL_CPU, _DL_CUDA, _DL_CUDA_HOST, _DL_CUDA_MANAGED = 1, 2, 3, 13
_LEGACY_STREAM = 1  # gpuint's own, as both protocols number it


def borrow(value: Any, name: str) -> Handle | None:
    """Return a handle to another library's array, or None if it cannot be shared."""
    if hasattr(type(value), "__dlpack__"):
        if _is_sharded(value):
            if not value.is_fully_addressable:
                raise ValueError(f"{name} is sharded over several processes. Gather it in this one")
            return None  # NumPy gathers it
        try:
            return _borrow_by_dlpack(value, name)
        except BufferError as error:
            raise BufferError(
                f"{name} cannot be shared by DLPack ({error}). Convert it, as with numpy.asarray"
            ) from error
    interface = getattr(value, "__cuda_array_interface__", None)
    return None if interface is None else _borrow_by_interface(value, interface, name)


def _is_sharded(value: Any) -> bool:
    """Say whether this is an array of JAX's that lies on several devices."""
    return hasattr(type(value), "addressable_shards") and len(value.sharding.device_set) > 1


def _borrow_by_dlpack(value: Any, name: str) -> Handle:
    library = type(value).__module__.partition(".")[0]
    if getattr(value, "requires_grad", False) is True:
        raise TypeError(f"{name} requires gradients, which would be lost. Pass {name}.detach()")
    if watched.library_of(value) == "torch":
        value = watched.unwrapped(value)  # `refuse_annotated` has let it pass
    try:
        kind, index = value.__dlpack_device__()
    except ValueError:  # PyTorch's devices that DLPack has no name for
        kind = index = None
    on_gpu = kind in (_DL_CUDA, _DL_CUDA_MANAGED)
    if on_gpu:
        resolve(device_name(index))
    elif kind not in (_DL_CPU, _DL_CUDA_HOST):
        raise ValueError(f"{name} is on neither the CPU nor a CUDA GPU. Move it to one of them")
    # JAX's arrays are immutable, which its capsules do not say.
    readonly = library in ("jax", "jaxlib") or not hasattr(type(value), "__setitem__")
    if hasattr(value, "resolve_neg") and (value.is_neg() or value.is_conj()):
        value, readonly = value.resolve_conj().resolve_neg(), True  # PyTorch's lazy signs

    stream = {"stream": _LEGACY_STREAM} if on_gpu else {}
    with _selected(library, index) if on_gpu else contextlib.nullcontext():
        try:
            capsule = value.__dlpack__(**stream, max_version=(1, 0))
        except TypeError:  # from before DLPack 1.0
            capsule = value.__dlpack__(**stream)
    return _core.from_capsule(capsule, readonly)


def _selected(library: str, index: int) -> contextlib.AbstractContextManager[object]:
    """PyTorch and CuPy order an export after the current stream of their current GPU."""
    select = {"torch": "device", "cupy": "Device"}.get(library)
    return getattr(sys.modules[library].cuda, select)(index) if select else contextlib.nullcontext()


def _borrow_by_interface(value: object, interface: dict[str, Any], name: str) -> Handle:
    if interface.get("mask") is not None:
        raise TypeError(f"{name} has a mask, which would be lost. Fill its masked elements first")
    shape, strides = tuple(interface["shape"]), interface.get("strides")
    if min(shape, default=0) < 0 or (strides is not None and len(strides) != len(shape)):
        raise ValueError(f"{name} gives the shape {shape} and the strides {strides}")
    address, readonly = interface["data"]
    if 0 in shape or not cuda_has_started():  # cuda:0 may be busy, and the array elsewhere
        index = resolve("cuda")
    if 0 not in shape:
        index = resolve(device_name(_core.find_gpu(address)))
    _core.order_streams(index, interface.get("stream") or 0, 0)
    strides = None if strides is None else tuple(strides)
    dtype = np.dtype(interface["typestr"])
    return _core.from_address(address or 0, shape, strides, dtype, index, readonly, value)


def dlpack_device(index: int) -> tuple[int, int]:
    """Return DLPack's name for a device."""
    return (_DL_CPU, 0) if index == CPU else (_DL_CUDA, index)


def lend_by_dlpack(
    array: Handle,
    stream: int | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> object:
    """Return the capsule for ``array.__dlpack__``."""
    index = array._index
    if dl_device is not None:
        if dl_device[0] not in (_DL_CPU, _DL_CUDA):
            raise BufferError(f"dl_device is {dl_device}, but must be the CPU or a CUDA GPU")
        index = CPU if dl_device[0] == _DL_CPU else resolve(device_name(dl_device[1]))
    if stream is not None and (type(stream) is not int or stream < -1):
        raise TypeError(f"stream is {stream!r}, but must be None, -1 or a stream's handle")
    if index == CPU and stream not in (None, -1):
        raise ValueError(f"stream is {stream}, but must be None for an array on the CPU")

    versioned = max_version is not None and max_version[0] >= 1
    itemsize = array.dtype.itemsize
    obstacles = {
        f"it is on {device_name(array._index)}": index != array._index,
        "its strides are not whole elements": any(step % itemsize for step in array.strides),
        "it is read-only, which DLPack cannot say before 1.0": array._readonly and not versioned,
    }
    reasons = [reason for reason, applies in obstacles.items() if applies]
    if reasons and copy is False:
        raise BufferError(f"this array cannot be shared without a copy: {reasons[0]}")
    # PyTorch aborts on negative strides, so only a borrower that forbids a copy gets them.
    backwards = copy is None and min(array.strides, default=0) < 0
    copied = bool(copy or reasons or backwards)
    if copied:
        array = _core.copy((index, True, None, None), array)
    if index != CPU and stream not in (None, -1):
        _core.order_streams(index, 0, stream)
    return _core.to_capsule(array, versioned, copied)


def lend_by_interface(array: Handle) -> dict[str, object]:
    """Return ``array.__cuda_array_interface__``."""
    if array._index == CPU or array.dtype == BFLOAT16:
        raise AttributeError("only a GPU's array of a NumPy type has __cuda_array_interface__")
    address = array.ptr if array.size else 0
    array._lend()
    return {
        "version": 3,
        "shape": array.shape,
        "strides": array.strides,
        "typestr": array.dtype.str,
        "data": (address, array._readonly),
        "stream": _LEGACY_STREAM,
    }


@contextlib.contextmanager
def stream(stream: Any) -> Iterator[None]:
    """Keep this thread's gpuint calls in order with another library's CUDA stream.

    Inside the ``with`` block, each call waits for what is queued on `stream`, and what is queued
    there afterwards waits for the call. The host does not wait for this, but does for a call that
    is given another library's array; `from_dlpack` avoids that.

    Parameters
    ----------
    stream : a stream of PyTorch, CuPy or Numba, or any object with ``__cuda_stream__``
    """
    previous = _core.follow_stream(_stream_handle(stream))
    try:
        yield
    finally:
        _core.follow_stream(previous)


def _stream_handle(stream: object) -> int:
    if protocol := getattr(stream, "__cuda_stream__", None):
        return int((protocol() if callable(protocol) else protocol)[1])
    if "stream" in type(stream).__name__.lower():
        for attribute in ("cuda_stream", "ptr", "handle"):
            if hasattr(stream, attribute):
                handle = getattr(stream, attribute)
                return int(getattr(handle, "value", handle) or 0)
    raise TypeError(f"stream is {stream!r}, but must be a CUDA stream of PyTorch, CuPy or Numba")
