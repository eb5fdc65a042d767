"""The sampled rules on Dask arrays.

Along an integrated axis, each chunk also gets the first sample of the next, and the chunks' results
are added. Cuts lie at even indices, so that they fall between Simpson's parabolas.
"""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dask.array as da
import numpy as np

from gpuint._dask import workers
from gpuint._device.inputs import as_array, on_host, unlabelled
from gpuint._device.lazy import is_lazy, sized
from gpuint._device.spacing import (
    EVEN,
    POINTS,
    Axis,
    as_coordinates,
    check_initial,
    is_one_axis,
    one_axis,
    one_for_each,
    several_axes,
)

Rule = Callable[..., object]
Samples = tuple[object, object, Any, object]  # the user's y, x, dx and axis


def _placeholder(value: Any, name: str) -> object:
    """Replace Dask arrays, in a list too, by zeros that take no memory."""
    if isinstance(value, list | tuple) and any(map(is_lazy, value)):
        return [_placeholder(item, name) for item in value]
    if not is_lazy(value):
        return value
    return np.broadcast_to(np.zeros((), value.dtype), sized(value, name).shape)


def _as_dask(value: object, name: str) -> da.Array:
    return sized(value, name) if is_lazy(value) else da.asarray(on_host(as_array(value, name)))


def _spacing(axis: Axis, x: object, dx: object, ndim: int) -> da.Array | float:
    """Return an axis's x or dx, as a number or a Dask array of `ndim` dimensions."""
    (index, kind, step, _), value = axis, dx if x is None else x
    if kind == EVEN:
        return unlabelled(value) if is_lazy(value) else step
    array = sized(value, "x") if is_lazy(value) else on_host(as_coordinates(value, "x")[0])
    if kind == POINTS and array.ndim == 1:
        array = array[(..., *[None] * (ndim - 1 - index))]
    return da.asarray(array[(None,) * (ndim - array.ndim) + (...,)])


def _even_cuts(chunks: Sequence[int]) -> tuple[int, ...]:
    """Return chunks like these that start at even indices. The last has 3 samples, if it can."""
    length = sum(chunks)
    cuts = {cut - cut % 2 for cut in itertools.accumulate(chunks)}
    return tuple(np.diff([0, *sorted(c for c in cuts if 0 < c <= length - 3), length]).tolist())


def _overlapped(array: Any, y: da.Array, indices: Sequence[int]) -> da.Array:
    """Cut an array as y is cut, where it is not broadcast, and add the shared samples."""
    if not is_lazy(array) or not array.ndim:
        return array
    array = array.rechunk(
        [c if m == n else -1 for c, m, n in zip(y.chunks, array.shape, y.shape, strict=True)]
    )
    depth = {d: (0, 1) for d in indices if array.numblocks[d] > 1}
    return da.overlap.overlap(array, depth, "none") if depth else array


def _on_block(
    rule: Rule, has_x: Mapping[int, bool], device: str | None, y: np.ndarray, *spacings: Any
) -> np.ndarray:
    if len(has_x) == 1:
        (axis,), (spacing,) = has_x, spacings
        is_shared = has_x[axis] and spacing.size == spacing.shape[axis]
        spacing = spacing.ravel() if is_shared else spacing
        options = {"x" if has_x[axis] else "dx": spacing, "axis": axis}
    else:
        pairs = list(zip(spacings, has_x.values(), strict=True))
        x = [each.ravel() if is_x else None for each, is_x in pairs]
        dx = [1.0 if is_x else each for each, is_x in pairs]
        options = {"x": x, "dx": dx, "axis": tuple(has_x)}
    with workers.task(device) as device:
        return np.asarray(rule(y, **options, device=device, progress=False))


def _by_chunks(
    rule: Rule, call: Samples, device: str | None, runs: bool, may_cut: bool
) -> tuple[da.Array, list[int]]:
    """Return the chunks' results, and the axes. Along those, a total has a value per chunk."""
    workers.check_name(device)
    y, (x, dx, axis) = _as_dask(call[0], "y"), call[1:]
    given = as_array(_placeholder(y, "y"), "y"), _placeholder(x, "x"), _placeholder(dx, "dx"), axis
    if runs or is_one_axis(axis):
        broadcast, *axes = one_axis(*given)
        y, xs, steps = da.broadcast_to(y, broadcast.shape), [x], [dx]
    else:
        axes = several_axes(*given)
        xs = one_for_each(x, len(axes))
        steps = list(dx) if np.iterable(given[2]) else [dx] * len(axes)
    indices = [each[0] for each in axes]
    if may_cut:
        y = y.rechunk({d: _even_cuts(y.chunks[d]) for d in indices})
    elif any(y.numblocks[d] > 1 for d in indices):
        y = y.rechunk({d: -1 if d in indices else "auto" for d in range(y.ndim)})

    spacings = [_spacing(*each, y.ndim) for each in zip(axes, xs, steps, strict=True)]
    operands = [_overlapped(each, y, indices) for each in (y, *spacings)]
    has_x = {d: each is not None for d, each in zip(indices, xs, strict=True)}
    samples = [  # which give the dtype, or the rule's own refusal of an empty axis
        np.ones([min(n, 1) for n in each.shape], each.dtype) if is_lazy(each) else each
        for each in operands
    ]
    dtype = _on_block(rule, has_x, "cpu", *samples).dtype
    chunks = [
        tuple(n - 1 if runs else 1 for n in along) if d in indices else along
        for d, along in enumerate(operands[0].chunks)
    ]
    on_block = functools.partial(_on_block, rule, has_x, device)
    meta = np.empty((0,) * y.ndim, dtype)
    return da.map_blocks(on_block, *operands, chunks=chunks, meta=meta), indices


def total(rule: Rule, call: Samples, keepdims: bool, may_cut: bool, device: str | None) -> da.Array:
    """Return an integral. Unless it `may_cut` lines, each is gathered in one chunk."""
    rule = functools.partial(rule, keepdims=True)
    parts, indices = _by_chunks(rule, call, device, False, may_cut)
    wide = np.promote_types(parts.dtype, float)
    return parts.sum(tuple(indices), wide, keepdims).astype(parts.dtype)


def _raised(part: np.ndarray, start: np.ndarray) -> np.ndarray:
    return np.asarray(part + start, np.result_type(part, 1j if np.iscomplexobj(start) else 1))


def running(rule: Rule, call: Samples, initial: object, device: str | None) -> da.Array:
    """Return a running integral, given `initial` as it is in `cumulative_simpson`."""
    parts, (index,) = _by_chunks(rule, call, device, True, True)
    line = (*parts.shape[:index], 1, *parts.shape[index + 1 :])
    start = _as_dask(0.0 if initial is None else initial, "initial")
    check_initial(start.shape, line)
    dtype = np.result_type(parts.dtype, 1j if start.dtype.kind == "c" else 1)
    one_each = [(1,) * len(c) if d == index else c for d, c in enumerate(parts.chunks)]
    starts = start = da.broadcast_to(start, line).rechunk(
        [*one_each[:index], 1, *one_each[index + 1 :]]
    )
    if parts.numblocks[index] > 1:
        last = functools.partial(np.take, indices=[-1], axis=index)
        ends = parts.map_blocks(last, chunks=one_each, dtype=parts.dtype)
        earlier = ends.blocks[(slice(None),) * index + (slice(-1),)]
        starts = da.concatenate([start, earlier], index).cumsum(
            index, np.promote_types(dtype, float)
        )
    meta = np.empty((0,) * parts.ndim, dtype)
    result = da.map_blocks(_raised, parts, starts, chunks=parts.chunks, meta=meta)
    return result if initial is None else da.concatenate([start.astype(dtype), result], index)
