"""Turning what users pass into arrays that the extension can read."""

import numbers
import reprlib
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuint._core import Handle

Array = NDArray[Any] | Handle

_READABLE = frozenset(map(np.dtype, "?bhilqBHILQefdFD"))


def as_array(value: Any, name: str) -> Array:
    """Return a DeviceArray, or an aligned NumPy array of numbers. An array is seldom copied."""
    if type(value) is np.ndarray and value.dtype in _READABLE and value.flags.aligned:
        return value
    if isinstance(value, Handle):
        if value._freed:
            raise ValueError(f"{name} is a DeviceArray that has been freed")
        return value
    _refuse_annotated(value, name)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype == object and all(isinstance(item, numbers.Number) for item in array.flat):
        array = array.astype(complex if any(map(np.iscomplexobj, array.flat)) else float)
    dtype = array.dtype.newbyteorder("=") if array.dtype.kind in "iufc" else array.dtype
    if dtype not in _READABLE:
        cure = " Round it with astype." if dtype.kind in "fc" else ""
        raise TypeError(
            f"{name} is {reprlib.repr(value)} (dtype {array.dtype}), but must hold numbers of at "
            f"most double precision.{cure}"
        )
    return np.require(array, dtype, "A")


def as_real_array(value: Any, name: str) -> Array:
    """Return as `as_array` does, but refuse complex numbers."""
    array = as_array(value, name)
    if array.dtype.kind == "c":
        raise TypeError(f"{name} has dtype {array.dtype}, but must be real")
    return array


def _refuse_annotated(value: object, name: str) -> None:
    """Refuse arrays that carry something which converting them would drop."""
    masked = sys.modules.get("numpy.ma")
    if masked and isinstance(value, masked.MaskedArray):
        raise TypeError(
            f"{name} is a masked array, whose mask would be lost. Pass {name}.filled(value)"
        )
    for marker, cure in (("unit", "to_value(unit)"), ("magnitude", "m_as(unit)")):
        if hasattr(type(value), marker):
            raise TypeError(f"{name} has units, which would be lost. Pass {name}.{cure}")


def check_out(out: object) -> None:
    """Refuse an `out` that no call could write. The extension checks its shape and type."""
    if isinstance(out, Handle):
        as_array(out, "out")
        return
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out is a {type(out).__name__}, but must be a NumPy array or DeviceArray")
    _refuse_annotated(out, "out")
    if out.dtype not in _READABLE:
        raise TypeError(f"out has dtype {out.dtype}, but must have the result's, in native order")
    if not out.flags.writeable or not out.flags.aligned:
        raise ValueError(f"out is {'not aligned' if out.flags.writeable else 'read-only'}")


def broadcast_to(array: Array, shape: tuple[int, ...]) -> Array:
    """View an array of either kind with a shape that it broadcasts to, or raise ValueError."""
    if isinstance(array, np.ndarray):
        return np.broadcast_to(array, shape)
    if broadcast_shapes(array.shape, shape) != shape:
        raise ValueError(f"shape {array.shape} does not broadcast to {shape}")
    strides = [
        0 if n == 1 else stride for n, stride in zip(array.shape, array.strides, strict=True)
    ]
    return array._view(0, shape, (0,) * (len(shape) - array.ndim) + tuple(strides))


def broadcast_shapes(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...] | None:
    """Return the shape that two shapes broadcast to, however large, or None if there is none."""
    pairs = list(zip((1,) * (len(b) - len(a)) + a, (1,) * (len(a) - len(b)) + b, strict=True))
    if any(1 != m != n != 1 for m, n in pairs):
        return None
    return tuple(n if m == 1 else m for m, n in pairs)


def stored_bytes(array: Array) -> int:
    """Return the bytes of an array's elements, counting broadcast ones once."""
    count: int = array.dtype.itemsize
    for length, stride in zip(array.shape, array.strides, strict=True):
        count *= length if stride else 1
    return count
