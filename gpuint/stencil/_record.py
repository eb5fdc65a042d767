"""The cells that `evolve` records: a NumPy index, as places in a packed grid."""

import functools
import math
import reprlib

import numpy as np

from gpuint._base.aliases import Integers, Shape
from gpuint._device.inputs import as_array, broadcast_shapes, on_host


def as_cells(record: object, shape: Shape) -> Integers:
    """Return the places in C order of the cells ``field[..., *record]``, in that shape."""
    record = (record,) if isinstance(record, slice) else record
    if not isinstance(record, tuple) or not 1 <= len(record) <= len(shape):
        raise TypeError(
            f"record is {reprlib.repr(record)}, but must be a tuple with an index, a slice or an "
            f"array of indices for each of the last 1 to {len(shape)} axes"
        )
    batch, grid = shape[: -len(record)], shape[-len(record) :]
    terms = [np.arange(math.prod(batch)).reshape(batch) * math.prod(grid)]
    points, indexed = np.zeros((), np.int64), []
    for k, (entry, length) in enumerate(zip(record, grid, strict=True)):
        name, stride = f"record[{k}]", math.prod(grid[k + 1 :])
        if isinstance(entry, slice):
            terms.append(_as_range(entry, name, length) * stride)
            continue
        index = _as_index(entry, name, length)
        if broadcast_shapes(points.shape, index.shape) is None:
            raise ValueError(f"{name} has shape {index.shape}, but those before it {points.shape}")
        points = points + index * stride
        indexed.append(k)
    # NumPy puts the axes of the arrays in their place, or first of all if a slice parts them.
    are_adjacent = indexed and indexed[-1] - indexed[0] < len(indexed)
    terms.insert(1 + indexed[0] if are_adjacent else 0, points)
    return np.asarray(functools.reduce(np.add.outer, terms), np.int64, order="C")


def _as_range(entry: slice, name: str, length: int) -> Integers:
    try:
        cells = range(length)[entry]
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"{name} is {entry}, but must hold integers or None, and its step must not be 0"
        ) from None
    return cells.start + np.arange(len(cells)) * (cells.step if len(cells) > 1 else 0)


def _as_index(entry: object, name: str, length: int) -> Integers:
    if entry is None or entry is Ellipsis:
        raise TypeError(f"{name} is {entry}, but must index an axis. The batch needs no entry")
    index = on_host(as_array(entry, name))
    if index.dtype.kind not in "iu" and index.size:
        raise TypeError(f"{name} has dtype {index.dtype}, but must hold integers")
    if index.size and not -length <= int(index.min()) <= int(index.max()) < length:
        wrong = index.min() if int(index.min()) < -length else index.max()
        raise IndexError(f"{name} holds {wrong}, but its axis has {length} cells")
    return index.astype(np.int64) % max(length, 1)
