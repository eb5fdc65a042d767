"""Where a grid's cells lie: `dx`, or the coordinates `x`."""

import math
import reprlib

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._base.numbers import as_real
from gpuint._device.inputs import Array, on_host


def _as_step(step: float, name: str, order: int, single: bool) -> float:
    """Return a step whose power the grid's precision can hold."""
    if not math.isfinite(step) or step == 0:
        raise ValueError(f"{name} is {step}, but must be finite and not 0")
    if order * abs(math.log10(abs(step))) > (37 if single else 300):
        raise ValueError(
            f"{name} is {step}, whose power {order} is out of the range of "
            f"float{32 if single else 64}. Choose other units{', or float64' * single}"
        )
    return step


def as_steps(dx: object, count: int, order: int, single: bool) -> list[float]:
    """Return the step along each of `count` axes."""
    if type(dx) is float or isinstance(dx, str) or not np.iterable(dx):
        return [_as_step(as_real(dx, "dx"), "dx", order, single)] * count
    if len(steps := list(dx)) != count:
        raise ValueError(
            f"dx is {reprlib.repr(dx)}, but must be a number, or have one for each of the {count} "
            f"axes{'. For uneven steps, derivative takes x' * (len(steps) > 3)}"
        )
    return [
        _as_step(as_real(step, f"dx[{k}]"), f"dx[{k}]", order, single)
        for k, step in enumerate(steps)
    ]


def as_places(given: Array, unit: float, length: int, order: int, single: bool) -> Floats:
    """Return what `as_coordinates` gave as float64. Integers and times count from the first."""
    if given.dtype.kind == "c":
        raise TypeError(f"x has dtype {given.dtype}, but must be real")
    if given.shape != (length,):
        raise ValueError(f"x has shape {given.shape}, but u has {length} cells along its axis")
    values = on_host(given)
    if values.dtype.kind in "mM":
        values = np.where(np.isnat(values), np.nan, (values - values[0]).astype(float))
    elif values.dtype.kind in "iu" and values.dtype.itemsize == 8 and np.ptp(values) > 0:
        values = values - values.min()
    places: Floats = np.require(values if unit == 1 else values * unit, float, ["C", "A"])
    with np.errstate(all="ignore"):
        steps = np.diff(places) if places[-1] > places[0] else -np.diff(places)
    goes_on = steps > 0
    if not goes_on.all():
        at = int(goes_on.argmin())
        first, second = on_host(given)[at : at + 2]
        raise ValueError(
            f"x[{at}] and x[{at + 1}] are {first} and {second}, but x must rise or fall throughout"
        )
    for step in steps.min(), steps.max():
        _as_step(float(step), "a step of x", order, single)
    return places
