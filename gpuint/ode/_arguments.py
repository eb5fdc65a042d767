"""Checks of the arguments of `ode.solve`."""

import math
import reprlib
from typing import Any

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._base.numbers import as_real, as_tolerance, as_tolerances
from gpuint._device.inputs import as_array, as_real_array, broadcast_to, on_host
from gpuint._trace.arguments import Whole, aligned, as_limit, as_traced, batch_shape
from gpuint._trace.values import Traced

_MOST_EQUATIONS = 10_000
_MOST_STIFF_EQUATIONS = 1000
_LEAST_RTOL, _LEAST_ATOL = 1e-15, 1e-300


def as_aligned(t_span: Any, y0: object, args: object) -> tuple[list[Any], Any, Any]:
    """Return t0 and t1, y0 and args, with any labels checked and broadcast by name."""
    try:
        t0, t1 = t_span
    except (TypeError, ValueError):
        raise ValueError(
            f"t_span is {reprlib.repr(t_span)}, but must be a pair (t0, t1). Pass the times at "
            "which y is wanted as t_eval"
        ) from None
    (*ends, y0), args = aligned({"t_span[0]": t0, "t_span[1]": t1, "y0": y0}, args, {"y0": 1})
    return ends, y0, args


def as_ends(t_span: list[object]) -> dict[str, object]:
    """Return t0 and t1 by name, classified."""
    t0, t1 = t_span
    limits = {name: as_limit(t, name) for name, t in (("t_span[0]", t0), ("t_span[1]", t1))}
    for name, t in limits.items():
        if isinstance(t, float) and not math.isfinite(t):
            raise ValueError(f"{name} is {t}, but must be finite, with an event too")
    return limits


def as_initial(y0: object, method: str) -> Whole:
    """Return y0, whose last axis holds the equations. A number is one equation."""
    traced = as_traced(y0)
    try:
        array: Any = as_array(y0, "y0") if traced is None else traced
    except ValueError as error:
        cure = "For a batch, use numpy.stack(numpy.broadcast_arrays(*y0), -1)"
        raise ValueError(f"{str(error).rstrip('.')}. {cure}") from None
    if not array.ndim:
        array = broadcast_to(array, (1,)) if traced is None else array[None]
    most = _MOST_STIFF_EQUATIONS if method == "rodas" else _MOST_EQUATIONS
    if not 1 <= array.shape[-1] <= most:
        raise ValueError(
            f"y0 has shape {array.shape}, but its last axis must hold 1 to {most} equations for "
            f"{method}. A batch goes along the axes before it"
        )
    return Whole(array, 1)


def as_times(t_eval: object, t0: object, t1: object) -> Floats | Traced:
    """Return t_eval. What is traced can only be checked by the kernel."""
    traced = as_traced(t_eval)
    times = on_host(as_real_array(t_eval, "t_eval")).astype(float) if traced is None else traced
    if times.ndim != 1 or not times.size or times.dtype.kind == "c":
        raise ValueError(
            f"t_eval has shape {times.shape}, but must be 1-D, real and not empty: it serves the "
            "whole batch"
        )
    if traced is not None:
        return times
    if not np.isfinite(times).all():
        raise ValueError("t_eval holds NaN or infinity, but must hold times within t_span")
    rises, falls = (times[1:] > times[:-1]).any(), (times[1:] < times[:-1]).any()
    if rises and falls:
        raise ValueError("t_eval is not sorted, but must run from t0 towards t1")
    limits = [getattr(t, "array", t) for t in (t0, t1)]
    if any(isinstance(t, Traced) for t in limits):
        return times
    batch_shape([("t_span[0]", t0), ("t_span[1]", t1)])  # for its error
    start, end = np.broadcast_arrays(*(on_host(as_array(t, "t_span")) for t in limits))
    is_outside = (np.minimum(start, end) > times.min()) | (np.maximum(start, end) < times.max())
    is_reversed = (rises & (end < start)) | (falls & (start < end))
    for wrong, right in (
        (is_outside, "lie within"),
        (is_reversed, "be sorted in the direction of"),
    ):
        if wrong.any():
            span = float(start[wrong][0]), float(end[wrong][0])
            raise ValueError(
                f"t_eval runs from {times[0]} to {times[-1]}, but must {right} t_span, which is "
                f"{span}{' for one of the batch' * bool(start.ndim)}"
            )
    return times


def as_scale(rtol: object, atol: Any, equations: int) -> tuple[float, float | Floats]:
    """Return rtol and atol, so that the error has a scale. A single atol of 0 stands for none."""
    if atol is None and as_tolerance(rtol, "rtol") == 0:
        raise ValueError("rtol is 0, and there is no atol by default. Make one of them positive")
    each, atol = None, 0.0 if atol is None else atol
    if type(atol) is not float and np.ndim(atol):
        each = on_host(as_real_array(atol, "atol")).astype(float)
        if each.shape != (equations,):
            raise ValueError(
                f"atol has shape {each.shape}, but must be a number or have one for each of the "
                f"{equations} equations"
            )
        as_tolerances(rtol, each.max())
    rtol, atol = as_tolerances(rtol, atol if each is None else each.min())
    if 0 < rtol < _LEAST_RTOL:
        raise ValueError(f"rtol is {rtol}, but float64 cannot do better than {_LEAST_RTOL}")
    if each is not None:
        return max(rtol, _LEAST_RTOL), np.maximum(each, _LEAST_ATOL)
    return max(rtol, _LEAST_RTOL), max(atol, _LEAST_ATOL) if atol else 0.0


def as_longest_step(method: str, max_step: object, dt: object) -> float:
    """Return the bound on a step, which is also the length of a fixed one."""
    if method == "rk4" and dt is None:
        raise ValueError('method is "rk4", which needs the length of its steps as dt')
    if method != "rk4" and dt is not None:
        raise ValueError(f'dt is given, but {method} chooses its own steps. Use max_step, or "rk4"')
    steps = {"max_step": as_real(max_step, "max_step")}
    steps |= {} if dt is None else {"dt": as_real(dt, "dt")}
    for name, step in steps.items():
        if not step > 0 or (name == "dt" and math.isinf(step)):
            raise ValueError(f"{name} is {step}, but must be a positive length, backwards too")
    return min(steps.values())


def as_direction(event: object) -> float:
    """Check an event, and return the sign of the crossings that count, or 0 for both."""
    if event is None:
        return 0.0
    if not callable(event):
        raise TypeError(
            f"event is {reprlib.repr(event)}, but must be one function. To stop at the first of "
            "several zeros, return the least of values that start positive"
        )
    if (terminal := getattr(event, "terminal", True)) != 1:
        raise ValueError(
            f"event.terminal is {terminal!r}, but an event always stops its trajectory at "
            "the first zero. Solve again from there for the next"
        )
    direction = as_real(getattr(event, "direction", 0), "event.direction")
    if math.isnan(direction):
        raise ValueError("event.direction is nan, but must be positive, negative or 0")
    return direction
