"""Recognising Dask arrays, without importing Dask: see docs/dask.md."""

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from gpuint._device.inputs import refuse_annotated, unlabelled

_MOST_AXES = 64


def is_lazy(value: object) -> bool:
    """Say whether this is a Dask array, or a DataArray of one."""
    module = sys.modules.get("dask.array")
    return module is not None and isinstance(unlabelled(value), getattr(module, "Array", ()))


def any_lazy(values: Iterable[object]) -> bool:
    """Say whether any is a Dask array, or a list with one for some axis."""
    return "dask.array" in sys.modules and any(
        any(map(is_lazy, value[:_MOST_AXES])) if isinstance(value, list | tuple) else is_lazy(value)
        for value in values
    )


def sized(value: object, name: str) -> Any:
    """Return a Dask array whose shape is known, and whose chunks are plain."""
    array = unlabelled(value)
    if array.size != array.size:
        raise ValueError(f"{name} has chunks of unknown size. Call its compute_chunk_sizes()")
    if isinstance(array._meta, np.ma.MaskedArray):
        raise TypeError(f"{name} is masked, and its mask would be lost. Use dask.array.ma.filled")
    refuse_annotated(array._meta, name)
    return array


def refuse_out(out: object) -> None:
    """Raise unless `out` is None."""
    if out is not None:
        raise TypeError("out is given, but the result is a lazy Dask array. Use dask.array.store")
