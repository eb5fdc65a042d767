"""Making DeviceArrays."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuint import _core
from gpuint._base.numbers import as_count
from gpuint._device.array import DeviceArray
from gpuint._device.devices import default_home
from gpuint._device.exchange import borrow
from gpuint._device.inputs import as_array, refuse_annotated


def _allocate(shape: object, dtype: DTypeLike, device: str | None, zeroed: bool) -> DeviceArray:
    lengths = shape if np.iterable(shape) else [shape]
    checked = tuple(as_count(length, "a length in shape", 0, 2**63 - 1) for length in lengths)
    kind = np.dtype(dtype)
    home = default_home(device, math.prod(checked) * kind.itemsize)
    return _core.empty((home, True, None, None), checked, kind, zeroed)


def to_device(array: Any, device: str | None = None) -> DeviceArray:
    """Copy an array to a device, where it stays for later calls.

    Parameters
    ----------
    array : array_like or DeviceArray
        The copy keeps its shape, its dtype and the order of its axes in memory.
    device : str, optional
        "cpu", "cuda" or "cuda:1". By default ``GPUINT_DEVICE``, or else the first GPU that has
        room, or else "cpu".

    Examples
    --------
    >>> import gpuint
    >>> gpuint.to_device([1.0, 2.0], "cpu")
    DeviceArray(shape=(2,), dtype=float64, device='cpu')
    """
    source = as_array(array, "array")
    home = default_home(device, math.prod(source.shape) * source.dtype.itemsize)
    return _core.copy((home, True, None, None), source)


def from_dlpack(array: Any) -> DeviceArray:
    """Return a DeviceArray that shares another library's memory, and keeps it alive.

    Every gpuint function takes such arrays as they are. A handle saves each call the exchange, and
    lets calls run ahead of the host. Later work on the lender's side streams is then
    yours to order, with `stream`.

    Parameters
    ----------
    array : an array with ``__dlpack__`` or ``__cuda_array_interface__``

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> array = np.zeros(2)
    >>> _ = gpuint.from_dlpack(array).copy_from(7)
    >>> array
    array([7., 7.])
    """
    refuse_annotated(array, "array")
    handle = array[...] if isinstance(array, DeviceArray) else borrow(array, "array")
    if handle is None:
        raise TypeError(
            f"array is a {type(array).__name__}, which has no DLPack or is sharded. Use to_device"
        )
    assert isinstance(handle, DeviceArray)  # as every handle is
    return handle


def empty(
    shape: int | Sequence[int], dtype: DTypeLike = float, device: str | None = None
) -> DeviceArray:
    """Return a DeviceArray whose elements are not set, for ``out=``. See `to_device`."""
    return _allocate(shape, dtype, device, zeroed=False)


def zeros(
    shape: int | Sequence[int], dtype: DTypeLike = float, device: str | None = None
) -> DeviceArray:
    """Return a DeviceArray of zeros. See `to_device`."""
    return _allocate(shape, dtype, device, zeroed=True)
