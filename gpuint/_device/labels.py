"""Labelled samples: xarray's dimension names as axes, and an `x` or a `dx` that must agree."""

import reprlib
from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np

from gpuint._core import Handle
from gpuint._device.alignment import require_aligned, require_same
from gpuint._device.inputs import has_labels, is_indexed, is_labelled
from gpuint._device.spacing import axis_index, is_one_axis, one_for_each


def names_axes(axis: object, y: object) -> TypeGuard[str | Sequence[str]]:
    """Say whether `axis` holds names of y's dimensions."""
    names = axis if isinstance(axis, list | tuple) else [axis]
    return is_labelled(y) and any(isinstance(name, str) for name in names)


def number(
    y: Any, x: object, dx: object, axis: str | Sequence[str]
) -> tuple[object, object, int | tuple[int, ...]]:
    """Return `x`, `dx` and `axis` with coordinates and numbers in place of names."""
    names = [axis] if isinstance(axis, str) else list(axis)
    for name in names:
        if name not in y.dims:
            raise ValueError(f"axis is {name!r}, but y's dimensions are {y.dims}")
    given = [x] if isinstance(axis, str) else one_for_each(x, len(names))
    steps = dx if isinstance(dx, list | tuple) and len(dx) == len(names) else [dx] * len(names)
    points = [_points(y, *each) for each in zip(names, given, steps, strict=True)]
    indices = y.get_axis_num(names)
    return (points[0], dx, indices[0]) if isinstance(axis, str) else (points, dx, indices)


def _points(y: Any, name: str, x: object, dx: object) -> object:
    if isinstance(x, str):
        if x not in y.coords:
            raise ValueError(f"x is {x!r}, but y's coordinates are {tuple(y.coords)}")
        x = y.coords[x]
    if x is None and name in y.coords:
        if not (isinstance(dx, int | float) and dx == 1):
            raise ValueError(
                f"dx is {reprlib.repr(dx)}, but would go unused: {name!r} has a coordinate"
            )
        x = y.coords[name]
    if is_labelled(x):
        _require_along(x, name)
    return x


def _require_along(x: Any, dim: object) -> None:
    if dim not in x.dims:
        raise ValueError(f"x has the dimensions {x.dims}, but must vary along {dim!r}")


def widened(y: Any, *others: Any) -> Any:
    """Return a DataArray with any dimensions that only others have, after its own."""
    for other in filter(is_labelled, others):
        if new := {dim: n for dim, n in other.sizes.items() if dim not in y.dims}:
            y = y.expand_dims(new, list(range(y.ndim, y.ndim + len(new))))
            y = y.assign_coords({dim: other[dim].variable for dim in new if dim in other.coords})
    return y


def aligned(y: Any, axis: Any, x: object, subject: str = "y", **by_line: object) -> list[object]:
    """Check labels against y's, given numbered axes. Return x and the others with y's axes.

    Messages call y by `subject`.
    """
    if not is_one_axis(axis):
        axes = range(y.ndim) if axis is None else list(axis)
        if isinstance(x, list | tuple) and len(x) == len(axes):
            x = [aligned(y, each, points)[0] for each, points in zip(axes, x, strict=True)]
        elif len(axes) == 1:
            x = aligned(y, axes[0], x)[0]
    elif any(map(has_labels, [x, *by_line.values()])):
        index = axis_index(axis, y.ndim, subject)
        fit = _like_data_array if is_labelled(y) else _like_table
        return [fit(y, subject, index, name, value) for name, value in {"x": x, **by_line}.items()]
    return [x, *by_line.values()]


def _like_data_array(y: Any, subject: str, index: int, name: str, value: Any) -> object:
    if not is_labelled(value) or not value.ndim:
        return value
    if name == "x" and value.ndim == 1 and value.dims[0] not in y.dims:
        return value  # its name says nothing
    if not set(value.dims) <= set(y.dims):
        raise ValueError(f"{name} has the dimensions {value.dims}, but {subject} has {y.dims}")
    along = y.dims[index]
    if name == "x":
        _require_along(value, along)
    shared = [dim for dim in value.dims if name == "x" or dim != along]
    require_aligned(y, value, f"{subject} and {name}", shared)
    if name == "x" and value.ndim == 1:
        return value
    return value.expand_dims([dim for dim in y.dims if dim not in value.dims]).transpose(*y.dims)


def _like_table(y: Any, subject: str, index: int, name: str, value: Any) -> object:
    if not is_indexed(value):
        return value
    names = f"{subject} and {name}"
    if value.ndim == 1 and name == "x":
        require_same(y.axes[index], value.index, names)
    elif value.ndim == 1 and y.ndim == 2:  # a value for each line, whichever way they run
        require_same(y.axes[1 - index], value.index, names)
        return np.expand_dims(value.to_numpy(), index)
    elif value.ndim == y.ndim:
        for d in (d for d in range(y.ndim) if name == "x" or d != index):
            if value.shape[d] > 1 or d == index:
                require_same(y.axes[d], value.axes[d], names)
    return value


def label(result: Any, y: Any, axis: str | Sequence[str], cumulative: bool) -> object:
    """Return a result as a DataArray, lazy or on the host, with the labels that still apply."""
    values = np.asarray(result) if isinstance(result, Handle) else result
    names = [axis] if isinstance(axis, str) else axis
    if cumulative:  # each value belongs to its interval's end
        skipped = y.sizes[names[0]] - values.shape[y.get_axis_num(names[0])]
        coords = y.isel({names[0]: slice(skipped, None)}).coords
    else:
        coords = y.drop_vars(
            [key for key, c in y.coords.items() if set(c.dims) & set(names)]
        ).coords
    dims = [dim for dim in y.dims if values.ndim == y.ndim or dim not in names]
    labelled = type(y)(values, coords, dims, y.name)
    if hasattr(values, "unit") and not hasattr(labelled.data, "unit"):
        raise TypeError("this xarray would drop the result's astropy unit. Give axis as a number")
    return labelled
