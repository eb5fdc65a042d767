"""Turning what users pass into arrays that the extension can read. An array is never copied."""

import itertools
import numbers
import reprlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuint._base.aliases import Shape
from gpuint._core import Handle
from gpuint._device import watched
from gpuint._device.devices import CPU
from gpuint._device.exchange import BFLOAT16, borrow

Array = np.ndarray | Handle

_NATIVE = frozenset([*map(np.dtype, "?bhilqBHILQefdFD"), BFLOAT16])
_READABLE = _NATIVE | {dtype.newbyteorder() for dtype in _NATIVE - {BFLOAT16}}
_PLAIN = frozenset([int, float])  # alone or in a list, they hide nothing that needs a check
BARE = _PLAIN | {np.ndarray, np.float64, list, tuple, type(None)}  # these have no labels


def as_array(value: object, name: str) -> Array:
    """Return a DeviceArray if the data is one or is on a GPU, or else a NumPy array of numbers."""
    if type(value) is np.ndarray and value.dtype in _READABLE:
        return value
    if isinstance(value, Handle) and not value._freed:
        return value
    array = as_any_array(value, name)
    if array.dtype not in _READABLE:
        cure = " Round it with astype." if array.dtype.kind in "fc" else ""
        raise TypeError(
            f"{name} is {reprlib.repr(value)} (dtype {array.dtype}), but must hold numbers of at "
            f"most double precision.{cure}"
        )
    return array


def as_real_array(value: object, name: str) -> Array:
    """Return as `as_array` does, but refuse complex numbers."""
    array = as_array(value, name)
    if array.dtype.kind == "c":
        raise TypeError(f"{name} has dtype {array.dtype}, but must be real")
    return array


def as_any_array(value: Any, name: str) -> Array:
    """Return as `as_array` does, whatever the elements are."""
    if isinstance(value, Handle):
        if value._freed:
            raise ValueError(f"{name} is a DeviceArray that has been freed")
        return value
    if _PLAIN.issuperset(map(type, value if type(value) in (list, tuple) else [value])):
        array = np.asarray(value)
        return _from_objects(array) if array.dtype.kind == "O" else array
    value = unlabelled(value)
    refuse_annotated(value, name)
    if hasattr(type(value), "__dask_graph__") and value.__dask_graph__() is not None:
        value = value.compute()  # np.asarray would too, but would drop a mask or units
        refuse_annotated(value, name)
    if _is_nest(type(value)):
        _refuse_annotated_items(value, name)
    elif not isinstance(value, np.ndarray | np.generic):
        handle = borrow(value, name)
        if handle is not None:
            return handle._on_host() if handle._index == CPU else handle
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind == "V" and array.dtype.name == "bfloat16":  # from ml_dtypes
        return array.view(BFLOAT16)
    if array.dtype == object and hasattr(value, "isna"):  # pandas.NA
        array = np.where(np.asarray(value.isna()), np.nan, array)
    return _from_objects(array) if array.dtype == object else array


def _from_objects(array: np.ndarray) -> np.ndarray:
    if not all(map(_is_number, array.flat)):
        return array
    if all(isinstance(item, numbers.Integral) and abs(int(item)) < 2**63 for item in array.flat):
        return array.astype(np.int64)
    return array.astype(complex if any(map(np.iscomplexobj, array.flat)) else float)


def _is_nest(kind: type) -> bool:
    """Say whether a type is a sequence that could hold arrays."""
    return issubclass(kind, Sequence) and not issubclass(kind, str | bytes | range | memoryview)


def _is_number(item: object) -> bool:
    return isinstance(item, numbers.Number | np.bool_) and not isinstance(item, np.timedelta64)


def is_labelled(value: object) -> bool:
    """Say whether this is an xarray DataArray, without importing xarray."""
    return isinstance(value, getattr(sys.modules.get("xarray"), "DataArray", ()))


def is_indexed(value: object) -> bool:
    """Say whether this is a pandas Series or DataFrame, without importing pandas."""
    pandas = sys.modules.get("pandas")
    return isinstance(value, (getattr(pandas, "Series", ()), getattr(pandas, "DataFrame", ())))


def has_labels(value: object) -> bool:
    """Say whether this is either."""
    return type(value) not in BARE and (is_labelled(value) or is_indexed(value))


def unlabelled(value: Any) -> Any:
    """Return the array within a DataArray, and anything else as it is."""
    return value.data if is_labelled(value) else value


def _attribute(value: object, name: str) -> object:
    """Return a true attribute or None. pandas and xarray also answer with columns and labels."""
    is_own = hasattr(type(value), name) or name in getattr(value, "__dict__", ())
    return getattr(value, name, None) if is_own else None


def refuse_annotated(value: object, name: str, where: str = "") -> None:
    """Refuse arrays that carry something which converting them would drop."""
    mask, subject = _attribute(value, "mask"), f"{where}{name}"
    watched.refuse(value, subject)
    if hasattr(type(value), "jd1") and hasattr(type(value), "to_value"):
        raise TypeError(
            f"{subject} is astropy's {type(value).__name__}, which holds no plain numbers. Pass "
            'durations, as from (t - t[0]).to_value("s")'
        )
    if mask is not None and not callable(mask):
        raise TypeError(
            f"{subject} is a masked array, whose mask would be lost. Use its filled(0) to count "
            "masked values as 0, or its filled(np.nan)"
        )
    for unit in (_attribute(value, "unit"), _attribute(value, "units")):
        if unit is not None and not isinstance(unit, str):  # pandas's times name theirs
            cure = "magnitude" if hasattr(type(value), "magnitude") else "value"
            part = f"its {cure}" if " " in subject else f"{name}.{cure}"
            raise TypeError(
                f"{subject} has units ({unit}), which would be lost. Pass {part}, and give the "
                "result its unit yourself"
            )


def _refuse_annotated_items(items: Any, name: str) -> None:
    """Look through nested lists, level by level. Lists of plain numbers cost one quick pass."""
    for _ in range(64):  # deeper than any array
        kinds = {kind for kind in set(map(type, items)) if not issubclass(kind, numbers.Number)}
        for item in items if kinds - {list, tuple, np.ndarray} else ():
            refuse_annotated(unlabelled(item), name, "an item of ")
        if not any(map(_is_nest, kinds)):
            return
        lists = {id(item): item for item in items if _is_nest(type(item))}
        items = list(itertools.chain.from_iterable(lists.values()))


def as_output(out: object, name: str = "out") -> Array:
    """Return a view of an `out` that can be written. The extension checks its shape and type."""
    if isinstance(out, Handle) and not (out._freed or out._readonly):
        return out
    refuse_annotated(out, name)
    shares = hasattr(type(out), "__dlpack__") or hasattr(out, "__cuda_array_interface__")
    if not shares:
        raise TypeError(
            f"{name} is a {type(out).__name__}, but must be a NumPy array, a DeviceArray or "
            "another library's array with DLPack"
        )
    array = as_any_array(out, name)
    if array.dtype not in _NATIVE:
        raise TypeError(
            f"{name} has dtype {array.dtype}, but must hold numbers of at most double precision, "
            "in native order"
        )
    if array._readonly if isinstance(array, Handle) else not array.flags.writeable:
        raise ValueError(f"{name} is read-only")
    return array


def on_host(array: Array) -> np.ndarray:
    """Return a NumPy array that NumPy can compute with: bfloat16 becomes float32."""
    values = np.asarray(array)
    if values.dtype != BFLOAT16:
        return values
    return np.asarray(values["bfloat16"].astype(np.uint32) << np.uint32(16)).view(np.float32)


def broadcast_to(array: Array, shape: Shape) -> Array:
    """View an array of either kind with a shape that it broadcasts to, or raise ValueError."""
    if isinstance(array, np.ndarray):
        return np.broadcast_to(array, shape)
    if broadcast_shapes(array.shape, shape) != shape:
        raise ValueError(f"shape {array.shape} does not broadcast to {shape}")
    strides = [
        0 if n == 1 else stride for n, stride in zip(array.shape, array.strides, strict=True)
    ]
    return array._view(0, shape, (0,) * (len(shape) - array.ndim) + tuple(strides))


def broadcast_shapes(a: Shape, b: Shape) -> Shape | None:
    """Return the shape that two shapes broadcast to, however large, or None if there is none."""
    if a == b:
        return a
    shape, shorter = (list(a), b) if len(a) > len(b) else (list(b), a)
    for d, length in enumerate(shorter, -len(shorter)):
        if shape[d] == 1:
            shape[d] = length
        elif 1 != length != shape[d]:
            return None
    return tuple(shape)


def stored_bytes(array: Array) -> int:
    """Return the bytes of an array's elements, counting broadcast ones once."""
    count: int = array.dtype.itemsize
    for length, stride in zip(array.shape, array.strides, strict=True):
        count *= length if stride else 1
    return count
