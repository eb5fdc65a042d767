"""The arrays that stencils read: their axes and their types."""

import reprlib
from typing import NamedTuple

import numpy as np

from gpuint._device.exchange import BFLOAT16
from gpuint._device.inputs import Array, as_array
from gpuint._device.spacing import axis_index

MOST_AXES = 3

_FLOAT, _DOUBLE, _COMPLEX64, _COMPLEX128 = map(np.dtype, "fdFD")


class PerStep(NamedTuple):
    """An array whose first axis is the step."""

    array: Array


class Grid(NamedTuple):
    """A field of `evolve`, or an array that is read as one."""

    array: Array  # of the result's shape
    dtype: np.dtype  # that the kernel reads
    is_uniform: bool  # whether one value stands for each row


def as_grid(u: object, name: str) -> Array:
    """Return an array with at least one axis."""
    grid = as_array(u, name)
    if not grid.ndim:
        raise ValueError(f"{name} is {reprlib.repr(u)}, but must have at least one axis")
    return grid


def as_axes(axes: object, ndim: int, name: str) -> list[int]:
    """Return one to three axes, counted from 0."""
    given = range(ndim) if axes is None else axes if np.iterable(axes) else [axes]
    indices = [axis_index(axis, ndim, name) for axis in given]
    if not 1 <= len(indices) <= MOST_AXES or len(set(indices)) < len(indices):
        raise ValueError(
            f"axes is {axes}, but must name 1 to {MOST_AXES} different ones of {name}'s {ndim} axes"
        )
    return indices


def is_single(dtype: np.dtype) -> bool:
    """Say whether a type is a float, or a complex number, of at most single precision."""
    return dtype.char in "efF" or dtype == BFLOAT16


def type_of(single: bool, is_complex: bool) -> np.dtype:
    """Return the type that a stencil computes."""
    if is_complex:
        return _COMPLEX64 if single else _COMPLEX128
    return _FLOAT if single else _DOUBLE
