"""Rules for sampled data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuint import _core
from gpuint._inputs import Array, as_array, as_real_array, broadcast_shapes, broadcast_to
from gpuint._numbers import as_real
from gpuint._placement import place


def trapz(
    y: Any,
    x: Any = None,
    dx: float | Sequence[float] = 1.0,
    axis: int | Sequence[int] | None = -1,
    *,
    keepdims: bool = False,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """Integrate samples by the trapezoidal rule, along one axis, several or all.

    Parameters
    ----------
    y : array_like or DeviceArray
        The samples, real or complex, with any strides.
    x : array_like or DeviceArray, optional
        Where they lie: 1-D along `axis`, or an array that broadcasts against `y`. For several
        axes, a list with a 1-D array or None for each.
    dx : float or sequence of float
        The spacing where there is no `x`: one for all the axes, or one for each.
    axis : int, tuple of int or None
        None means all axes. An axis with fewer than two samples integrates to 0.
    keepdims : bool
        Keep the integrated axes, with length 1.
    device : str, optional
        "cpu", "cuda" or "cuda:1". By default the call runs where its inputs are.
    out : ndarray or DeviceArray, optional
        Takes the result, and must have its shape and dtype.

    Returns
    -------
    ndarray, scalar or DeviceArray
        Of NumPy's result type; integers give float64, and float16 gives float32.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> gpuint.trapz([[1, 2, 3], [4, 5, 6]], x=[0, 1, 3])
    array([ 6.5, 15.5])
    >>> float(gpuint.trapz(np.ones((11, 21)), dx=(0.5, 0.25), axis=None))
    25.0
    """
    y = as_array(y, "y")
    if type(axis) is int or not (axis is None or np.iterable(axis)):
        if x is None:
            index, spacing = _axis_index(axis, y.ndim), as_real(dx, "dx")
        else:
            y, index, spacing = _match(y, as_real_array(x, "x"), axis)
        where = place("trapz", device, out, (y, spacing))
        return _core.trapezoid(where, y, bool(keepdims), (index, spacing))
    axes = _several_axes(y, x, dx, axis)
    where = place("trapz", device, out, (y, *axes.values()))
    return _core.trapezoid(where, y, bool(keepdims), *axes.items())


trapezoid = trapz


def _axis_index(axis: Any, ndim: int) -> int:
    if type(axis) is not int:
        if isinstance(axis, bool) or not isinstance(axis, int | np.integer):
            raise TypeError(f"axis is {axis!r}, but must be an integer, a tuple of them or None")
        axis = int(axis)
    if not -ndim <= axis < ndim:
        raise np.exceptions.AxisError(f"axis is {axis}, but y has {ndim} dimensions")
    index: int = axis % ndim
    return index


def _check_length(name: str, points: int, y: Array, index: int) -> None:
    if points != y.shape[index]:
        raise ValueError(
            f"{name} has {points} points, but y has {y.shape[index]} along axis {index}."
        )


def _match(y: Array, x: Array, axis: Any) -> tuple[Array, int, Any]:
    """Return y, the axis and x, where x is 1-D or has y's shape."""
    index = _axis_index(axis, y.ndim)
    if x.ndim == 1:
        _check_length("x", x.shape[0], y, index)
        return y, index, x
    from_end = index - y.ndim
    if x.ndim >= -from_end:
        _check_length("x", x.shape[from_end], y, index)
    shape = broadcast_shapes(x.shape, y.shape)
    # If x adds dimensions, an axis counted from the front would differ between the two.
    if shape is None or x.ndim < -from_end or (x.ndim > y.ndim and axis >= 0):
        raise ValueError(
            f"x has shape {x.shape}, but must be 1-D, or broadcast to y's shape {y.shape} and "
            f"have its length along axis {index}"
        )
    return broadcast_to(y, shape), len(shape) + from_end, broadcast_to(x, shape)


def _several_axes(y: Array, x: Any, dx: Any, axis: Any) -> dict[int, Any]:
    """Return each axis with its spacing: a float or a 1-D array."""
    indices = [_axis_index(item, y.ndim) for item in (range(y.ndim) if axis is None else axis)]
    count = len(indices)
    if count == 0:
        raise ValueError(f"axis is {axis}, which names no axis of y, of shape {y.shape}")
    if len(set(indices)) < count:
        raise ValueError(f"axis is {axis}, which names an axis twice")

    listed = isinstance(x, list | tuple) and any(
        item is None or np.iterable(item) for item in x[:1]
    )
    if x is not None and not listed and count > 1:
        raise TypeError(f"x must be a list with a 1-D array or None for each of the {count} axes")
    xs = x if listed else [x] * count
    steps = list(dx) if np.iterable(dx) and not isinstance(dx, str) else [dx] * count
    for name, entries in (("x", xs), ("dx", steps)):
        if len(entries) != count:
            raise ValueError(f"{name} has {len(entries)} entries, but there are {count} axes")

    axes: dict[int, Any] = {}
    for k, index in enumerate(indices):
        if xs[k] is None:
            axes[index] = as_real(steps[k], "dx")
            continue
        axes[index] = points = as_real_array(xs[k], f"x[{k}]")
        if points.ndim != 1:
            raise ValueError(f"x[{k}] has shape {points.shape}, but must be 1-D")
        _check_length(f"x[{k}]", points.shape[0], y, index)
    return axes
