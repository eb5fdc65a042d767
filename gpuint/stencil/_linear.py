"""Correlations and finite differences."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuint import _core
from gpuint._base.aliases import Complexes, Floats
from gpuint._base.numbers import as_count
from gpuint._base.progress import Progress
from gpuint._device import labels
from gpuint._device.alignment import require_trailing
from gpuint._device.inputs import Array, as_array, has_labels, on_host, stored_bytes
from gpuint._device.placement import Work, place
from gpuint._device.spacing import as_coordinates, axis_index
from gpuint.stencil._grid import MOST_AXES, as_axes, as_grid, is_single, type_of
from gpuint.stencil._modes import FIXED, ONE_SIDED, WITH_ONE_SIDED, as_cval, as_modes
from gpuint.stencil._steps import as_places, as_steps

_MOST_WEIGHTS = 1 << 24
_MOST_POINTS = 64  # order + accuracy
_MOST_ONE_SIDED = 22

Axes = Sequence[tuple[int, int, int, float]]  # each with its two modes and its step


def correlate(
    u: Any,
    weights: Any,
    *,
    mode: Any = "reflect",
    cval: Any = 0.0,
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
) -> Any:
    """Give each cell a weighted sum of its neighbours, as `scipy.ndimage.correlate` does.

    Parameters
    ----------
    u : array_like or DeviceArray
        The stencil lies along its last ``weights.ndim`` axes, and the others are a batch.
    weights : array_like
        Of 1, 2 or 3 dimensions. Along each, the cell lies under index ``n // 2``. Complex ones are
        conjugated.
    mode : str, or a sequence with a str or a (low, high) pair for each axis
        "wrap", "constant", "nearest", "reflect" or "mirror", as in SciPy, or "fixed": cells whose
        stencil would leave the grid keep their value.
    cval : number
        What lies beyond a "constant" edge.
    device, out, progress
        See docs/devices.md.

    Returns
    -------
    ndarray or DeviceArray
        Of `u`'s shape and precision. Integers give float64.

    Examples
    --------
    >>> import gpuint
    >>> gpuint.stencil.correlate([1, 2, 4, 8], [1, 0, -1], mode="wrap")
    array([ 6., -3., -6.,  3.])
    """
    require_trailing(u, weights, "u and weights")
    grid, given = as_grid(u, "u"), as_array(weights, "weights")
    count = math.prod(given.shape)
    if not 1 <= given.ndim <= min(grid.ndim, MOST_AXES) or not 1 <= count <= _MOST_WEIGHTS:
        raise ValueError(
            f"weights has shape {given.shape}, but must have 1 to {min(grid.ndim, MOST_AXES)} axes "
            f"for u of shape {grid.shape}, and 1 to {_MOST_WEIGHTS} values"
        )
    values, single = on_host(given).astype(complex, "C").conj(), is_single(grid.dtype)
    if single and 0 < (largest := abs(values).max()) < np.inf and not 1e-37 < largest < 1e38:
        raise ValueError(
            f"the largest weight is {largest:g}, which float32 cannot hold. Use float64"
        )
    dtype = type_of(single, "c" in (grid.dtype.kind, given.dtype.kind))
    ends = as_modes(mode, given.ndim)
    axes = [(grid.ndim - given.ndim + k, *ends[k], 1.0) for k in range(given.ndim)]
    method = (0, 0, values)
    return _apply("correlate", grid, dtype, axes, cval, method, given, device, out, progress)


def derivative(
    u: Any,
    axis: int = -1,
    *,
    order: int = 1,
    accuracy: int = 2,
    dx: float = 1.0,
    x: Any = None,
    mode: Any = "one-sided",
    cval: Any = 0.0,
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
) -> Any:
    """Differentiate along one axis, by central differences.

    Parameters
    ----------
    u : array_like or DeviceArray
    axis : int
    order : int
        Of the derivative. For a mixed one, call this once for each axis.
    accuracy : int
        The power of the step that the error goes as, which is even.
    dx : float
        The step.
    x : array_like, optional
        The coordinates in its place, which rise or fall throughout. Times count in seconds.
    mode : str or (low, high)
        "one-sided" keeps the accuracy at the edges, and takes ``order + accuracy`` cells. With
        `dx`, those of `correlate` work too.
    cval, device, out, progress
        As in `correlate`.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> gpuint.stencil.derivative(np.arange(5) ** 2)
    array([0., 2., 4., 6., 8.])
    """
    grid = as_grid(u, "u")
    index, single = axis_index(axis, grid.ndim, "u"), is_single(grid.dtype)
    (x,) = labels.aligned(u, index, x, "u") if has_labels(u) else (x,)
    order, accuracy = _as_orders(order, accuracy)
    is_pair = isinstance(mode, list | tuple) and len(mode) == 2
    (ends,) = as_modes([mode] if is_pair else mode, 1, WITH_ONE_SIDED)
    if x is not None and not {*ends} <= {ONE_SIDED, FIXED}:
        raise ValueError(
            f"mode is {mode!r}, but x does not say where cells beyond the edge lie. Use "
            '"one-sided" or "fixed", or pass dx'
        )
    (step,) = as_steps(dx, 1, order, single)
    if x is not None and step != 1:
        raise ValueError(f"dx is {dx!r}, but would go unused: x is given")
    _check_room(grid, index, ends, order, accuracy, x is not None)
    given = places = None
    if x is not None:
        given, unit = as_coordinates(x, "x")
        places = as_places(given, unit, grid.shape[index], order, single)
    dtype, method = type_of(single, grid.dtype.kind == "c"), (order, accuracy, places)
    axes = [(index, *ends, step)]
    return _apply("derivative", grid, dtype, axes, cval, method, given, device, out, progress)


def laplacian(
    u: Any,
    *,
    accuracy: int = 2,
    dx: Any = 1.0,
    axes: Any = None,
    mode: Any = "one-sided",
    cval: Any = 0.0,
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
) -> Any:
    """Add up the second derivatives along one to three axes, in one pass.

    Parameters
    ----------
    u : array_like or DeviceArray
    accuracy : int
        As in `derivative`.
    dx : float, or one for each of `axes`
    axes : int or sequence of int, optional
        By default all. The others are a batch.
    mode, cval, device, out, progress
        As in `correlate`, and a mode may be "one-sided" too.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> y, x = np.ogrid[:4, :5]
    >>> gpuint.stencil.laplacian(x**3 + y**2)[0]
    array([ 2.,  8., 14., 20., 26.])
    """
    grid = as_grid(u, "u")
    indices, single = as_axes(axes, grid.ndim, "u"), is_single(grid.dtype)
    order, accuracy = _as_orders(2, accuracy)
    ends = as_modes(mode, len(indices), WITH_ONE_SIDED)
    steps = as_steps(dx, len(indices), 2, single)
    for index, pair in zip(indices, ends, strict=True):
        _check_room(grid, index, pair, order, accuracy)
    each = [(index, *pair, step) for index, pair, step in zip(indices, ends, steps, strict=True)]
    dtype, method = type_of(single, grid.dtype.kind == "c"), (order, accuracy, None)
    return _apply("laplacian", grid, dtype, each, cval, method, None, device, out, progress)


def _as_orders(order: object, accuracy: object) -> tuple[int, int]:
    order = as_count(order, "order", 1, _MOST_POINTS - 2)
    accuracy = as_count(accuracy, "accuracy", 2, _MOST_POINTS - order)
    if accuracy % 2:
        raise ValueError(f"accuracy is {accuracy}, but must be even")
    return order, accuracy


def _check_room(
    grid: Array, axis: int, ends: Sequence[int], order: int, accuracy: int, is_uneven: bool = False
) -> None:
    if not is_uneven and ONE_SIDED not in ends:
        return
    kind, points = "an uneven" if is_uneven else "a one-sided", (order + accuracy) | is_uneven
    formula = f"{kind} formula of order {order} and accuracy {accuracy} takes {points}"
    if ONE_SIDED in ends and points > _MOST_ONE_SIDED:
        raise ValueError(
            f"{formula} cells, but rounding ruins an edge's of more than {_MOST_ONE_SIDED}. Lower "
            "the accuracy, or choose another mode"
        )
    if grid.shape[axis] < points:
        raise ValueError(f"u has {grid.shape[axis]} cells along axis {axis}, but {formula}")


def _apply(
    name: str,
    grid: Array,
    dtype: np.dtype,
    axes: Axes,
    cval: object,
    method: tuple[int, int, Floats | Complexes | None],
    other: Array | None,
    device: str | None,
    out: object,
    progress: bool | None,
) -> object:
    """Run a stencil, given its order, its accuracy, and its weights or coordinates."""
    name, (order, accuracy, numbers), work = f"stencil.{name}", method, None
    if isinstance(grid, np.ndarray):
        taps = len(axes) * (order + accuracy) if order else np.count_nonzero(np.asarray(numbers))
        size = grid.size * dtype.itemsize
        work = Work(size * (1e-10 + 1.2e-11 * taps), stored_bytes(grid), size, streams=True)
    parts = as_cval(cval, dtype.kind == "c")
    where = place(name, device, out, (grid, other), work)
    with Progress(name, progress) as bar:
        return _core.apply_stencil(where, bar, grid, dtype, tuple(axes), parts, *method)
