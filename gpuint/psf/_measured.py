"""A mask that is given as an array: the bicubic spline through its samples within the pupil."""

import math
import reprlib

import numpy as np

from gpuint import _core
from gpuint._base.aliases import Complexes, Floats
from gpuint._device.inputs import as_array, on_host

MAX_SIDE = 4096
_POLE = math.sqrt(3) - 2  # of the filter that turns samples into B-splines' coefficients
_MARGIN = 24  # samples, over which that filter forgets how it began


class Measured:
    """A function of rho and phi. `side` samples span the pupil, each in the middle of its cell."""

    def __init__(self, mask: object) -> None:
        samples = on_host(as_array(mask, "mask"))
        if samples.ndim == 0:
            raise TypeError(
                f"mask is {reprlib.repr(mask)}, but must be a function of rho and phi, or a square "
                "array"
            )
        self.side = len(samples)
        if samples.shape != (self.side,) * 2 or not 0 < self.side <= MAX_SIDE:
            raise ValueError(
                f"mask has shape {samples.shape}, but must be a square that just spans the pupil, "
                f"with 1 to {MAX_SIDE} samples a side"
            )
        twice = np.arange(1 - self.side - 2 * _MARGIN, self.side + 2 * _MARGIN, 2)
        is_outside = twice**2 > self.side**2 - twice[:, None] ** 2
        values = np.zeros(is_outside.shape, complex)
        values[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN] = samples
        values[is_outside] = 0
        if not (largest := float(np.max(abs(values)))) < 1e100:
            raise ValueError(
                f"mask holds {largest} within the pupil, but must be finite and moderate there"
            )
        _extrapolate(values, is_outside, 3 if self.side >= 8 else 1)
        _filter(values)
        _filter(values.T)
        self._coefficients = values

    def __call__(self, rho: Floats, phi: Floats) -> Complexes:
        points = (np.ascontiguousarray(each, float) for each in (rho, phi))
        return _core.read_measured_pupil(self._coefficients, self.side / 2, *points)


def _extrapolate(values: Complexes, is_outside: np.ndarray, count: int) -> None:
    """Continue the pupil beyond its rim, one square about the axis after another.

    So the rim stays a sharp circle, whatever the array held outside it. A sample comes from
    `count` before it.
    """
    last, back = len(values) - 1, np.arange(1, count + 1)
    sides = [(np.rot90(values, k), np.rot90(is_outside, k)) for k in range(4)]
    for j in range(int(np.argmin(is_outside.diagonal())) - 1, -1, -1):
        for turned, is_unknown in sides:
            columns = j + 1 + np.flatnonzero(is_unknown[j, j + 1 : last - j])
            turned[j, columns] = _next(turned[(j + back)[:, None], columns])
            turned[j, j] = _next(turned[j + back, j + back])


def _next(before: Complexes) -> Complexes:
    """Continue one sample, or three that have the nearest first: a parabola times a plane wave."""
    if len(before) == 1:
        return np.asarray(before[0])
    a, b, c = before
    turn = np.exp(1j * np.angle(a * b.conj() + b * c.conj() + 0))  # -0 would have an angle of pi
    return np.asarray(turn * (3 * a - turn * (3 * b - turn * c)))


def _filter(values: Complexes) -> None:
    """Turn each column's samples into the coefficients of its cubic spline."""
    for rows in (values, values[::-1]):
        for k in range(1, len(rows)):
            rows[k] += _POLE * (rows[k - 1] - rows[k])
