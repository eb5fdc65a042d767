"""The arrays of `curve_fit`, checked and classified."""

import inspect
from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np

from gpuint._base.aliases import Shape
from gpuint._device.alignment import by_name
from gpuint._device.inputs import (
    Array,
    as_real_array,
    broadcast_to,
    has_labels,
    is_indexed,
    on_host,
)
from gpuint._launch.jit import Function, plain
from gpuint._trace.arguments import MAX_WHOLE_DIMS, Rebound, Whole, classify

MOST_PARAMETERS = 32
_MOST_POINTS = 1 << 30


def _is_on_host(value: object) -> bool:
    return (
        type(value) in (list, tuple) or isinstance(value, Number | np.ndarray) or has_labels(value)
    )


def _is_ragged(values: Sequence[Any]) -> bool:
    return len({() if type(each) is float else np.shape(each) for each in values}) > 1


def as_unmarked(value: Any, name: str) -> Array:
    """Return a real array, without any mark of `whole`."""
    return as_real_array(value.array if isinstance(value, Whole) else value, name)


def as_start(p0: Any, f: Function) -> Whole:
    """Return p0 with the parameters on its last axis. None gives ones, as in SciPy."""
    if p0 is None:
        kinds = [each.kind for each in inspect.signature(plain(f)).parameters.values()]
        p0 = np.ones(
            max(sum(kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD for kind in kinds) - 1, 0)
        )
        if inspect.Parameter.VAR_POSITIONAL in kinds or not p0.size:
            raise TypeError(
                "p0 is None, but f's signature does not tell how many parameters it has"
            )
    if isinstance(p0, list | tuple) and _is_ragged(p0):
        raise ValueError(
            "p0 mixes shapes, but must be an array with the parameters on its last axis. Join them "
            "by np.stack(np.broadcast_arrays(*p0), axis=-1)"
        )
    start = as_unmarked(p0, "p0")
    start = start if start.ndim else broadcast_to(start, (1,))
    if not 1 <= start.shape[-1] <= MOST_PARAMETERS:
        raise ValueError(
            f"p0 has shape {start.shape}, but its last axis must hold 1 to {MOST_PARAMETERS} "
            "parameters"
        )
    return Rebound(start, 1)


def as_bounds(bounds: Any, start: Whole) -> list[Whole]:
    """Return the lower and the upper ones."""
    pair = (bounds.lb, bounds.ub) if hasattr(bounds, "lb") else bounds
    count = start.array.shape[-1]
    if not isinstance(pair, list | tuple | np.ndarray) or len(pair) != 2:
        raise ValueError("bounds must be a pair: all the lower bounds, and all the upper ones")
    ends = [as_unmarked(each, "bounds") for each in pair]
    if any(end.shape[-1:] not in ((), (1,), (count,)) for end in ends):
        raise ValueError(
            f"bounds have shapes {ends[0].shape} and {ends[1].shape}, but p0 has {count} parameters"
        )
    return [Rebound(broadcast_to(end, (*end.shape[:-1], count)), 1) for end in ends]


def check_order(start: Whole, lower: Whole, upper: Whole) -> None:
    """Refuse bounds that cross or exclude p0, if all three serve the whole batch."""
    if lower.batch or upper.batch:
        return
    low, high = on_host(lower.array), on_host(upper.array)
    if not (is_ordered := low <= high).all():
        k = int(is_ordered.argmin())
        raise ValueError(f"the bounds of parameter {k} are {low[k]} and {high[k]}, out of order")
    p0 = low if start.batch else on_host(start.array)
    if (is_outside := (p0 < low) | (p0 > high)).any():
        k = int(is_outside.argmax())
        raise ValueError(f"p0[{k}] is {p0[k]}, outside its bounds, {low[k]} and {high[k]}")


def as_coordinates(x: Any) -> tuple[list[Any], bool]:
    """Return x's classified parts, and whether f gets a tuple of them.

    A sequence of like arrays becomes one array, as in SciPy.
    """
    if is_indexed(x) and x.ndim == 2:  # f names the columns of a DataFrame
        return [x], False
    is_tuple = type(x) in (list, tuple) and (not all(map(_is_on_host, x)) or _is_ragged(x))
    parts = []
    for given in x if is_tuple else [x]:
        part = classify(given, "x")
        if isinstance(part, Whole) and not isinstance(given, Whole):
            array = part.array
            if array.ndim > MAX_WHOLE_DIMS:
                array = on_host(array)
            part = Whole(array, array.ndim)
        parts.append(part)
    return parts, is_tuple


def matched(x: Any, y: Any, p0: Any, sigma: Any, ndim: int) -> list[Any]:
    """Check the labels of pandas and xarray, and return y, p0 and sigma with like batches."""
    axes = getattr(x, "ndim", 0)
    named = {"x": None if is_indexed(x) and axes > 1 else x, "y": y, "p0": p0, "sigma": sigma}
    own = {"x": axes, "y": ndim, "p0": 1, "sigma": min(getattr(sigma, "ndim", 0), ndim)}
    return by_name(named, own)[1:]


def as_data(y: Array, sigma: Any, ndim: int) -> tuple[list[Whole], Shape]:
    """Return y and any sigma, whose last `ndim` axes are one fit's, and the shape of those."""
    shape = y.shape[y.ndim - ndim :]
    if not 0 < np.prod(shape) <= _MOST_POINTS:
        raise ValueError(f"y has shape {y.shape}, but a fit must have 1 to 2**30 points")
    if sigma is None:
        return [Rebound(y, ndim)], shape
    sigma = as_unmarked(sigma, "sigma")
    if sigma.ndim > y.ndim:
        raise ValueError(
            f"sigma has shape {sigma.shape}, and y only {y.shape}. A covariance matrix is not "
            "taken: whiten y and the model by its Cholesky factor. For a batch, broadcast y"
        )
    try:
        spread = broadcast_to(sigma, sigma.shape[: max(sigma.ndim - ndim, 0)] + shape)
    except ValueError:
        raise ValueError(f"sigma has shape {sigma.shape}, but y has {y.shape}") from None
    return [Rebound(y, ndim), Rebound(spread, ndim)], shape
