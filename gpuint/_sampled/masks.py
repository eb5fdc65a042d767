"""Masked samples, which are omitted: each line is integrated over the samples that it has left."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpuint._device.inputs import as_array, on_host, unlabelled
from gpuint._device.lazy import any_lazy
from gpuint._device.spacing import (
    POINTS,
    as_coordinates,
    check_initial,
    one_axis,
    one_for_each,
    several_axes,
)


class Samples(NamedTuple):
    """The arguments of a sampled rule that may have masks or units, and their axes."""

    y: Any
    x: Any
    dx: Any
    axis: Any
    initial: Any = None


Rule = Callable[[Samples, object], Any]  # a public rule with its options bound; it takes `out`


def is_masked(value: object) -> bool:
    """Say whether this is NumPy's or astropy's masked array, without importing either."""
    numpys, astropys = map(sys.modules.get, ["numpy.ma", "astropy.utils.masked"])
    return isinstance(value, (getattr(numpys, "MaskedArray", ()), getattr(astropys, "Masked", ())))


def split(value: Any) -> tuple[Any, Any]:
    """Return a masked array's data and mask, and anything else with False."""
    if not is_masked(array := unlabelled(value)):
        return value, False
    if isinstance(array, np.ma.MaskedArray):
        return np.ma.getdata(array), np.ma.getmaskarray(array)
    return array.unmasked, array.mask


def over_several_axes(rule: Rule, given: Samples, out: object) -> Any:
    """Return a total over a sequence of axes, which has gaps only if there is one of them."""
    y, mask = split(given.y)
    count = np.ndim(y) if given.axis is None else len(given.axis)
    x, masks = zip(*map(split, one_for_each(given.x, count)), strict=True) if count else ((), ())
    plain = given._replace(y=y, x=list(x))
    if not any(np.any(each) for each in (mask, *masks)):
        return rule(plain, out)
    _refuse_lazy(plain)
    (index, *_), *others = several_axes(as_array(y, "y"), plain.x, given.dx, given.axis)
    if others:
        raise ValueError(
            f"axis is {given.axis}, but masked samples are bridged along one axis only. Integrate "
            "the axes in turn, or use y.filled(0) to count masked values as 0"
        )
    dx = next(iter(given.dx)) if np.iterable(given.dx) else given.dx
    return rule(Samples(given.y, one_for_each(given.x, 1)[0], dx, index), out)


def without_gaps(given: Samples) -> Samples | None:
    """Return the arguments for one axis without their masks, unless a sample is masked."""
    (y, y_mask), (x, x_mask) = split(given.y), split(given.x)
    return None if np.any(y_mask) or np.any(x_mask) else given._replace(y=y, x=x)


def integrate(rule: Rule, given: Samples, *, runs: bool, keepdims: bool) -> Any:
    """Return a result along one axis. A running one is masked, and NaN, where its sample is."""
    _refuse_lazy(given)
    (y, y_mask), (x, x_mask) = split(given.y), split(given.x)
    y, (index, kind, _, _) = one_axis(on_host(as_array(y, "y")), x, given.dx, given.axis)
    lines = (*y.shape[:index], 1, *y.shape[index + 1 :])

    def as_rows(array: Any, shape: tuple[int, ...] = y.shape) -> Any:
        return np.moveaxis(np.broadcast_to(array, shape), index, -1).reshape(-1, shape[index])

    def along_axis(array: Any) -> Any:
        return array[(..., *[None] * (y.ndim - 1 - index))] if np.ndim(array) == 1 else array

    is_kept = ~as_rows(y_mask | along_axis(x_mask))
    ones = np.ones((*lines[:index], 2, *lines[index + 1 :]), y.dtype)
    if kind == POINTS:
        points, steps = along_axis(on_host(as_coordinates(x, "x")[0])), None
    else:  # the rule itself gives each line's step, in seconds and in the result's dtype
        points = along_axis(np.arange(y.shape[index]))
        steps = np.reshape(np.asarray(rule(Samples(ones, None, given.dx, index), None)), (-1, 1))
    values = _by_counts(rule, as_rows(y), as_rows(points), is_kept, runs)
    with np.errstate(all="ignore"):
        values = values if steps is None else (values * steps).astype(steps.dtype)
    if given.initial is not None:
        start = on_host(as_array(given.initial, "initial"))
        check_initial(start.shape, lines)
        dtype = np.result_type(values, 1j if start.dtype.kind == "c" else 1)
        values = (values + as_rows(start, lines)).astype(dtype)

    def from_rows(rows: Any) -> Any:
        array = rows.reshape(*lines[:index], *lines[index + 1 :], rows.shape[1])
        array = array[..., 1:] if runs and given.initial is None else array
        return np.moveaxis(array, -1, index) if runs or keepdims else array[..., 0][()]

    return np.ma.array(from_rows(values), mask=from_rows(~is_kept)) if runs else from_rows(values)


def _by_counts(rule: Rule, y: Any, x: Any, is_kept: Any, runs: bool) -> Any:
    """Return a row of results for each row. Those with equally many samples make one call."""
    counts = is_kept.sum(1)
    dtype = rule(Samples(np.zeros(2, y.dtype), np.zeros(2, x.dtype), 1.0, 0), None).dtype
    values = np.full((len(y), y.shape[1] if runs else 1), np.nan, dtype)
    for count in np.unique(counts[counts > 0]):
        has_count = counts == count
        rows = slice(None) if has_count.all() else np.flatnonzero(has_count)
        kept = is_kept[rows]
        y_left, x_left = (each[rows][kept].reshape(-1, count) for each in (y, x))
        result = np.asarray(rule(Samples(y_left, x_left, 1.0, 1, 0 if runs else None), None))
        block = values[rows]
        block[kept if runs else np.ones(block.shape, bool)] = result.ravel()
        values[rows] = block
    return values


def _refuse_lazy(given: Samples) -> None:
    if any_lazy(given):
        raise TypeError(
            "masked samples cannot be combined with a Dask array. Compute that first, or use "
            'filled(np.nan), which trapz bridges if nan_policy="omit"'
        )
