"""Making DeviceArrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuint import _core
from gpuint._device_array import DeviceArray
from gpuint._devices import first_gpu, resolve
from gpuint._inputs import as_array
from gpuint._numbers import as_count


def _home(device: str | None) -> int:
    if device is not None:
        return resolve(device)
    preferred = _core.default_device()
    return resolve(preferred, "GPUINT_DEVICE") if preferred else first_gpu()


def _allocate(shape: Any, dtype: DTypeLike, device: str | None, zeroed: bool) -> DeviceArray:
    lengths = shape if np.iterable(shape) else [shape]
    checked = tuple(as_count(length, "a length in shape", 0, 2**63 - 1) for length in lengths)
    return _core.empty(checked, np.dtype(dtype), _home(device), zeroed)


def to_device(array: Any, device: str | None = None) -> DeviceArray:
    """Copy an array to a device, where it stays for later calls.

    Parameters
    ----------
    array : array_like or DeviceArray
        The copy keeps its shape, its dtype and the order of its axes in memory.
    device : str, optional
        "cpu", "cuda" or "cuda:1". By default ``GPUINT_DEVICE``, or else the first GPU, or else
        "cpu".

    Examples
    --------
    >>> import gpuint
    >>> gpuint.to_device([1.0, 2.0], "cpu")
    DeviceArray(shape=(2,), dtype=float64, device='cpu')
    """
    source = as_array(array, "array")
    result: DeviceArray = _core.copy((_home(device), True, None), source)
    return result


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
