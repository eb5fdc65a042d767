"""Sums and means of samples, in place, into the rows that an index names."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from gpuint import _core
from gpuint._base.aliases import Shape
from gpuint._base.errors import warn
from gpuint._base.numbers import check_flag
from gpuint._device.alignment import by_name
from gpuint._device.array import DeviceArray
from gpuint._device.buffers import empty
from gpuint._device.devices import CPU
from gpuint._device.inputs import (
    Array,
    as_array,
    as_output,
    as_real_array,
    broadcast_shapes,
    broadcast_to,
)
from gpuint._device.placement import place

__all__ = ["add", "mean"]


def mean(
    target: Any,
    index: Any,
    values: Any,
    *,
    counts: Any = None,
    value_index: Any = None,
    update_counts: bool = True,
    device: str | None = None,
) -> Any:
    """Average the samples that land on each row, or fold them into running means, in place.

    A row i on which m samples land becomes their mean, whatever it held. With `counts` it becomes
    ``(target[i] * counts[i] + their sum) / (counts[i] + m)``, where a count of 0 ignores the old
    value, even a NaN. Rows with no samples keep their bits, so start from NaN to tell them apart.

    Parameters
    ----------
    target, index, values, value_index, device
        As in `add`.
    counts : array, optional
        The weight of each row's mean so far, with shape ``(len(target),)``. To be updated, it must
        be writable and hold integers or floats of 32 or 64 bits. Otherwise it may be any real
        array_like, or one number for all rows.
    update_counts : bool
        Add m to any `counts`, so that two calls equal one with the samples of both.

    Returns
    -------
    array
        `target` itself.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> gpuint.scatter.mean(np.full(3, np.nan), [0, 2, 0], [1, 5, 2])
    array([1.5, nan, 5. ])
    >>> means, counts = np.array([10.0, 20.0]), np.array([1, 1])
    >>> gpuint.scatter.mean(means, [0, 0], [2, 9], counts=counts)
    array([ 7., 20.])
    >>> counts
    array([3, 1])
    """
    check_flag(update_counts, "update_counts")
    rows, is_updated = _as_target(target), counts is not None and bool(update_counts)
    weights = None if counts is None else _as_counts(counts, rows, is_updated)
    _scatter(rows, index, values, value_index, device, True, weights, is_updated)
    return target


def add(
    target: Any, index: Any, values: Any, *, value_index: Any = None, device: str | None = None
) -> Any:
    """Add samples to the rows that `index` names, in place, as ``np.add.at`` does.

    Each row's samples are summed in float64, and the result repeats bit for bit.

    Parameters
    ----------
    target : array
        Writable, of float32, float64, complex64 or complex128: from NumPy, a DeviceArray, or
        another library's array. Its rows lie along the first axis, and may be numbers or arrays.
    index : array_like of int
        Each sample's row of `target`. Negative ones count from the end.
    values : array_like
        A row for each element of `index`, or one row or number for all.
    value_index : array_like of int, optional
        Each sample's row of `values`, which may then have any length. It has the shape of `index`.
    device : str, optional
        "cpu", "cuda" or "cuda:1". By default the call runs where its arrays are.

    Returns
    -------
    array
        `target` itself.

    Raises
    ------
    IndexError
        If an index is out of range. Nothing has then been written.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> gpuint.scatter.add(np.zeros(3), [0, -1, 0], [1, 2, 3])
    array([4., 0., 2.])
    >>> gpuint.scatter.add(np.zeros((2, 2)), [1, 1], [[1, 2], [3, 4]], value_index=[0, 0])
    array([[0., 0.],
           [2., 4.]])
    """
    _scatter(_as_target(target), index, values, value_index, device)
    return target


def _scatter(
    target: Array,
    index: object,
    values: object,
    value_index: object,
    device: str | None,
    is_mean: bool = False,
    counts: Array | None = None,
    update_counts: bool = False,
) -> None:
    if value_index is None:
        index, values = by_name({"index": index, "values": values}, {"values": target.ndim - 1})
    else:
        index, value_index = by_name({"index": index, "value_index": value_index})
    index, values = _as_index(index, "index"), as_array(values, "values")
    shape = index.shape
    if values.dtype.kind == "c" and target.dtype.kind != "c":
        raise TypeError(
            f"values has dtype {values.dtype}, which a {target.dtype} target cannot hold"
        )
    if value_index is None:
        values = _flatten(_as_rows(values, shape, target), len(shape))
    else:
        value_index = _as_index(value_index, "value_index")
        if value_index.shape != shape:
            raise ValueError(
                f"value_index has shape {value_index.shape}, but must have that of index, {shape}"
            )
        if values.ndim != target.ndim:
            raise ValueError(
                f"values has shape {values.shape}, but with value_index it must be a list of rows "
                f"like target, of shape {target.shape}"
            )
        values = _as_rows(values, values.shape[:1], target)
        value_index = _flatten(value_index, len(shape))
    index = _flatten(index, len(shape))

    name = "scatter.mean" if is_mean else "scatter.add"
    where = place(name, device, None, (target, index, values, value_index, counts))
    outside, is_full = _core.scatter(
        where, target, index, values, value_index, is_mean, counts, update_counts
    )
    if outside >= 0:
        position = str(list(map(int, np.unravel_index(outside, shape)))) if shape else ""
        _check_range(f"index{position}", index, outside, "target", target)
        if value_index is not None:
            _check_range(f"value_index{position}", value_index, outside, "values", values)
        raise ValueError("the indices were changed during the call")
    if is_full and counts is not None:
        warn(
            f"a count has outgrown {counts.dtype}, so later means will weigh its row wrongly. "
            "Use int64 or float64 counts",
            RuntimeWarning,
        )


def _check_range(subject: str, index: Array, sample: int, name: str, array: Array) -> None:
    assert isinstance(index, np.ndarray | DeviceArray)
    row, length = index[sample].item(), array.shape[0]
    if not -length <= row < length:
        right = f"it must be from {-length} to {length - 1}" if length else "none is in range"
        raise IndexError(f"{subject} is {row}, but {name} has length {length}, so {right}")


def _as_written(value: object, name: str) -> Array:
    """Return a view of an argument that is changed in place."""
    array = as_output(value, name)
    reach = array.dtype.itemsize
    for stride, length in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if length > 1 and stride < reach and 0 not in array.shape:
            raise ValueError(f"the elements of {name} share memory, as a broadcast array's do")
        reach += (length - 1) * stride
    return array


def _as_target(value: object) -> Array:
    target = _as_written(value, "target")
    if target.dtype.char not in "fdFD":
        raise TypeError(
            f"target has dtype {target.dtype}, but must be float32, float64, complex64 or "
            "complex128"
        )
    if target.ndim == 0:
        raise ValueError("target has no dimensions, but needs an axis to index. Use reshape(1)")
    return target


def _as_counts(value: object, target: Array, is_updated: bool) -> Array:
    counts = _as_written(value, "counts") if is_updated else as_real_array(value, "counts")
    shape = target.shape[:1]
    if counts.shape != shape and (is_updated or counts.ndim):
        raise ValueError(
            f"counts has shape {counts.shape}, but must have {shape}: one for each row of target"
        )
    if not is_updated:
        return counts if counts.ndim else broadcast_to(counts, shape)
    if counts.dtype.kind not in "iuf" or counts.dtype.itemsize < 4:
        raise TypeError(
            f"counts has dtype {counts.dtype}, but must hold integers or floats of 32 or 64 bits "
            "to be updated"
        )
    if _share_memory(target, counts):
        raise ValueError("counts shares memory with target, but both are to be written")
    return counts


def _share_memory(a: Array, b: Array) -> bool:
    """Say whether two arrays have a byte in common. Columns of one table do not."""

    def addresses(array: Array) -> np.ndarray:
        """Return an ndarray that lies where `array` does. It must never be read."""
        if isinstance(array, np.ndarray):
            return array
        layout = {"shape": array.shape, "strides": array.strides, "typestr": array.dtype.str}
        return np.asarray(
            SimpleNamespace(__array_interface__={"data": (array.ptr, True), **layout})
        )

    homes = {getattr(array, "_index", CPU) for array in (a, b)}
    return len(homes) == 1 and 0 not in a.shape and np.shares_memory(addresses(a), addresses(b))


def _as_index(value: object, name: str) -> Array:
    if isinstance(value, tuple):
        raise TypeError(
            f"{name} is a tuple, which NumPy would read as an index for each axis, but only the "
            "first axis is indexed. Pass a list, or use np.ravel_multi_index and a flat view"
        )
    index = as_array(value, name)
    if index.dtype.kind not in "iu" and 0 not in index.shape:
        cure = " For a mask, use np.flatnonzero." if index.dtype.kind == "b" else ""
        raise TypeError(f"{name} has dtype {index.dtype}, but must hold integers.{cure}")
    return index


def _as_rows(values: Array, samples: Shape, target: Array) -> Array:
    """Broadcast to a row for each sample. An axis of samples is never stretched from length 1."""
    shape = (*samples, *target.shape[1:])
    given = values.shape[: max(values.ndim - target.ndim + 1, 0)]
    if values.shape == shape:
        return values
    if (
        broadcast_shapes(values.shape, shape) != shape
        or given != samples[len(samples) - len(given) :]
    ):
        raise ValueError(
            f"values has shape {values.shape}, but must have {shape}: a row of target, of shape "
            f"{target.shape[1:]}, for each sample"
        )
    return broadcast_to(values, shape)


def _flatten(array: Array, ndim: int) -> Array:
    """Make one axis of the first `ndim`, by a copy if no view can."""
    if ndim == 1:
        return array
    shape = (math.prod(array.shape[:ndim]), *array.shape[ndim:])
    if isinstance(array, np.ndarray):
        return array.reshape(shape)
    assert isinstance(array, DeviceArray)  # as every handle is
    try:
        return array.reshape(shape)
    except ValueError:
        return empty(array.shape, array.dtype, array.device).copy_from(array).reshape(shape)
