"""The axes of a sampled rule, and where the samples lie along each: `axis`, `x` and `dx`."""

import datetime
import numbers
from collections.abc import Iterable, Mapping, Set
from typing import Any, TypeGuard

import numpy as np

from gpuint._base.aliases import Shape
from gpuint._core import Handle
from gpuint._device.inputs import Array, as_any_array, as_array, broadcast_shapes, broadcast_to

EVEN, POINTS, LINE_STEP = range(3)  # gi_spacing

# The axis, its kind of spacing, dx or what one unit of x stands for, and x.
Axis = tuple[int, int, float, Array | None]

_SECONDS = {"W": 604800, "D": 86400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6}
_SECONDS |= {"ns": 1e-9, "ps": 1e-12, "fs": 1e-15, "as": 1e-18}


def axis_index(axis: object, ndim: int, name: str = "y") -> int:
    """Return an axis counted from 0."""
    if type(axis) is not int:
        if isinstance(axis, bool) or not isinstance(axis, int | np.integer):
            hint = ". Names work with an xarray DataArray" * (isinstance(axis, str) and name == "y")
            raise TypeError(f"axis is {axis!r}, but must be an integer{hint}")
        axis = int(axis)
    if not -ndim <= axis < ndim:
        raise np.exceptions.AxisError(f"axis is {axis}, but {name} has {ndim} dimensions")
    return axis % ndim


def _is_iterable(value: object) -> TypeGuard[Iterable[object]]:
    """Answer as np.iterable, which takes a microsecond for a float or a DeviceArray."""
    if type(value) is float:
        return False
    return value.ndim > 0 if isinstance(value, Handle) else bool(np.iterable(value))


def is_one_axis(axis: object) -> bool:
    """Say whether `axis` is for `one_axis`, and not for `several_axes`."""
    return isinstance(axis, str) or not (axis is None or np.iterable(axis))


def one_axis(y: Array, x: object, dx: object, axis: Any) -> tuple[Array, Axis]:
    """Return y, broadcast if x is the larger, and the axis."""
    index = axis_index(axis, y.ndim)
    if x is None:
        return y, _even(y, dx, index)
    x, unit = as_coordinates(x, "x")
    if x.ndim == 1:
        if x.shape[0] != y.shape[index]:
            raise _wrong_length("x", x.shape[0], y, index)
        return y, (index, POINTS, unit, x)
    from_end = index - y.ndim
    if x.ndim >= -from_end and x.shape[from_end] != y.shape[index]:
        raise _wrong_length("x", x.shape[from_end], y, index)
    shape = broadcast_shapes(x.shape, y.shape)
    # If x adds dimensions, an axis counted from the front would differ between the two.
    if shape is None or x.ndim < -from_end or (x.ndim > y.ndim and axis >= 0):
        raise ValueError(
            f"x has shape {x.shape}, but must be 1-D, or broadcast to y's shape {y.shape} and "
            f"have its length along axis {index}"
        )
    return broadcast_to(y, shape), (len(shape) + from_end, POINTS, unit, broadcast_to(x, shape))


def several_axes(y: Array, x: object, dx: object, axis: Any) -> list[Axis]:
    """Return the axes that a sequence, or None for all, names."""
    indices = [axis_index(item, y.ndim) for item in (range(y.ndim) if axis is None else axis)]
    count = len(indices)
    if count == 0:
        raise ValueError(f"axis is {axis}, which names no axis of y, of shape {y.shape}")
    if len(set(indices)) < count:
        raise ValueError(f"axis is {axis}, which names an axis twice")

    axes: list[Axis] = []
    steps = [dx] * count
    if _is_iterable(dx):
        if isinstance(dx, Mapping | Set | str | bytes):
            raise TypeError(f"dx is {dx!r}, but must be a number, or a list with one for each axis")
        steps = list(dx)
    if len(steps) != count:
        raise ValueError(f"dx has {len(steps)} entries, but there are {count} axes")
    for k, (index, points) in enumerate(zip(indices, one_for_each(x, count), strict=True)):
        if points is None:
            if _is_iterable(steps[k]) and not isinstance(steps[k], str):
                raise TypeError(f"dx[{k}] is an array, but with several axes must be a number")
            axes.append(_even(y, steps[k], index))
            continue
        points, unit = as_coordinates(points, f"x[{k}]")
        if points.ndim != 1:
            raise ValueError(f"x[{k}] has shape {points.shape}, but must be 1-D")
        if points.shape[0] != y.shape[index]:
            raise _wrong_length(f"x[{k}]", points.shape[0], y, index)
        axes.append((index, POINTS, unit, points))
    return axes


def one_for_each(x: object, count: int) -> list[object]:
    """Return the entries of an `x` for several axes."""
    if isinstance(x, (list, tuple)) and x and (x[0] is None or _is_iterable(x[0])):
        if len(x) != count:
            raise ValueError(f"x has {len(x)} entries, but there are {count} axes")
        return list(x)
    if x is not None and count > 1:
        raise TypeError(f"x must be a list with a 1-D array or None for each of the {count} axes")
    return [x] * count


def check_initial(shape: Shape, line: Shape) -> None:
    """Raise unless an `initial` of this shape gives each line of a running integral one value."""
    if broadcast_shapes(shape, line) != line:
        raise ValueError(f"initial has shape {shape}, but must broadcast to {line}")


def _wrong_length(name: str, points: int, y: Array, index: int) -> ValueError:
    return ValueError(f"{name} has {points} points, but y has {y.shape[index]} along axis {index}.")


def _even(y: Array, dx: object, index: int) -> Axis:
    """Return an axis with one step for all lines, or for each its own."""
    if type(dx) is float or (isinstance(dx, numbers.Real) and not isinstance(dx, np.timedelta64)):
        return index, EVEN, float(dx), None
    steps, unit = as_coordinates(dx, "dx")
    if steps.dtype.kind == "M":
        raise TypeError("dx is a date, but must be a number or a duration")
    if steps.ndim == 0 and steps.dtype.kind in "biufm":
        value = np.asarray(steps)
        return index, EVEN, unit * float(value.astype(float)) if value == value else np.nan, None
    lines = (*y.shape[:index], 1, *y.shape[index + 1 :])
    if broadcast_shapes(steps.shape, lines) != lines:
        raise ValueError(
            f"dx has shape {steps.shape}, but must be a number, or broadcast to {lines} with a "
            "step for each line. For uneven steps, pass x"
        )
    return index, LINE_STEP, unit, broadcast_to(steps, y.shape)


def as_coordinates(value: Any, name: str) -> tuple[Array, float]:
    """Return an array of numbers or times, and the seconds in one unit of a time, or else 1."""
    if type(value) is np.ndarray and value.dtype.char == "d":
        return value, 1.0
    if isinstance(value, Handle):
        return as_array(value, name), 1.0
    if getattr(getattr(value, "dtype", None), "tz", None) is not None:
        value = value.astype(f"datetime64[{value.dtype.unit}, UTC]")
        value = getattr(value, "dt", value).tz_localize(None)
    elif name != "dx" and str(getattr(value, "dtype", "")) in ("Int64", "UInt64"):
        value = _from_zero(value)
    array = as_any_array(value, name)
    if isinstance(array, np.ndarray):
        if array.dtype == object:
            array = _as_times(array)
        if array.dtype.kind in "mM":
            return _in_seconds(array, name)
    return as_array(array, name), 1.0


def _from_zero(column: Any) -> object:
    """Keep the steps of pandas's nullable integers, which become floats if any is missing."""
    present = column.dropna()
    if len(present) in (0, len(column)) or int(present.max()) - int(present.min()) >= 2**63:
        return column
    return column - present.min()


def _as_times(objects: np.ndarray) -> np.ndarray:
    """Convert Python's or pandas's dates or durations, and leave anything else as it is."""

    def convert(item: Any) -> object:
        if hasattr(item, "to_numpy"):
            return item.to_numpy()
        if isinstance(item, datetime.timedelta):
            return np.timedelta64(item)
        if getattr(item, "tzinfo", None) is not None:
            item = item.astimezone(datetime.timezone.utc).replace(tzinfo=None)
        return np.datetime64(item)

    for kind in (datetime.date, datetime.timedelta):
        if all(isinstance(item, kind) for item in objects.flat):
            return np.array([convert(item) for item in objects.flat]).reshape(objects.shape)
    return objects


def _in_seconds(times: np.ndarray, name: str) -> tuple[Array, float]:
    unit, multiple = np.datetime_data(times.dtype)
    if unit in ("Y", "M") and times.dtype.kind == "M":
        return times.astype("datetime64[D]"), _SECONDS["D"]
    if unit not in _SECONDS:
        raise TypeError(f"{name} has dtype {times.dtype}, whose unit is no fixed number of seconds")
    return times, float(multiple * _SECONDS[unit])
