"""xarray's dimension names as axes. xarray itself is imported only by the user."""

from typing import Any

import numpy as np

from gpuint._dask import is_lazy
from gpuint._inputs import is_labelled
from gpuint._spacing import one_for_each


def names_axes(y: object, axis: object) -> bool:
    """Say whether `axis` holds names of y's dimensions."""
    names = axis if isinstance(axis, list | tuple) else [axis]
    return is_labelled(y) and any(isinstance(name, str) for name in names)


def number(y: Any, x: Any, dx: Any, axis: Any) -> tuple[Any, Any, Any]:
    """Return `x`, `dx` and `axis` as they would be given for the unlabelled array."""
    names = [axis] if isinstance(axis, str) else list(axis)
    for name in names:
        if name not in y.dims:
            raise ValueError(f"axis is {name!r}, but y's dimensions are {y.dims}")
    given = [x] if isinstance(axis, str) else one_for_each(x, len(names))
    steps = dx if isinstance(dx, list | tuple) and len(dx) == len(names) else [dx] * len(names)
    points = [_points(y, *each) for each in zip(names, given, steps, strict=True)]
    indices = y.get_axis_num(names)
    if isinstance(axis, str):
        return points[0], aligned(y, dx, "dx"), indices[0]
    return points, dx, indices


def _points(y: Any, name: str, x: Any, dx: Any) -> Any:
    if isinstance(x, str):
        if x not in y.coords:
            raise ValueError(f"x is {x!r}, but y's coordinates are {tuple(y.coords)}")
        x = y.coords[x]
    if x is None and name in y.coords:
        if not (isinstance(dx, int | float) and dx == 1):
            raise ValueError(f"dx is {dx!r}, but would go unused: {name!r} has a coordinate")
        x = y.coords[name]
    if is_labelled(x) and name not in x.dims:
        raise ValueError(f"x has the dimensions {x.dims}, but must vary along {name!r}")
    return x if is_labelled(x) and x.ndim == 1 else aligned(y, x, "x")


def aligned(y: Any, value: Any, argument: str) -> Any:
    """Give a labelled array y's dimensions, in y's order."""
    if not (is_labelled(y) and is_labelled(value)):
        return value
    if not set(value.dims) <= set(y.dims):
        raise ValueError(f"{argument} has the dimensions {value.dims}, but y has {y.dims}")
    return value.expand_dims([dim for dim in y.dims if dim not in value.dims]).transpose(*y.dims)


def label(result: Any, y: Any, axis: Any, cumulative: bool) -> Any:
    """Return a result as a DataArray, lazy or on the host, with the labels that still apply."""
    values = result if is_lazy(result) else np.asarray(result)
    names = [axis] if isinstance(axis, str) else axis
    if cumulative:  # each value belongs to its interval's end
        skipped = y.sizes[names[0]] - values.shape[y.get_axis_num(names[0])]
        coords = y.isel({names[0]: slice(skipped, None)}).coords
    else:
        coords = y.drop_vars(
            [key for key, c in y.coords.items() if set(c.dims) & set(names)]
        ).coords
    dims = [dim for dim in y.dims if values.ndim == y.ndim or dim not in names]
    return type(y)(values, coords, dims, y.name)
