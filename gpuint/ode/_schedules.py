"""Checks of the times that `ode.solve` is given: t_eval, points and impulses."""

import reprlib
from typing import Any

import numpy as np

from gpuint._base.aliases import Shape
from gpuint._base.errors import warn
from gpuint._device.inputs import as_array, as_real_array, broadcast_shapes, broadcast_to, on_host
from gpuint._trace.arguments import MAX_WHOLE_DIMS, Whole, as_traced, batch_shape
from gpuint._trace.values import Traced

TIMES, POINTS, IMPULSES, AMOUNTS = "t_eval", "points", "impulses[0]", "impulses[1]"


def by_name(t_eval: object, points: object, impulses: Any) -> dict[str, Any]:
    """Return those that are given, without any mark of `whole`, which they need not have."""
    given = {TIMES: t_eval, POINTS: points}
    if impulses is not None:
        is_pair = isinstance(impulses, tuple | list) and len(impulses) == 2
        if is_pair and type(impulses) is list:  # else it may be a list of two (time, dose)
            is_pair = not all(type(each) is tuple and len(each) == 2 for each in impulses)
        if not is_pair:
            raise ValueError(
                f"impulses is {reprlib.repr(impulses)}, but must be a pair (times, amounts), with "
                "all the times in one array"
            )
        given[IMPULSES], given[AMOUNTS] = impulses
    return {
        name: getattr(value, "source", value.array) if isinstance(value, Whole) else value
        for name, value in given.items()
        if value is not None or name in (IMPULSES, AMOUNTS)
    }


def _as_reals(value: object, name: str) -> Any:
    if (traced := as_traced(value)) is None:
        return as_real_array(value, name)
    if traced.dtype.kind == "c":
        raise TypeError(f"{name} is complex, but must be real")
    return traced


def as_times(t_eval: object, t0: object, t1: object) -> Any:
    """Return t_eval. The kernel checks what is traced, or is a batch on a device."""
    times = _as_reals(t_eval, TIMES)
    if not times.ndim or not times.shape[-1]:
        raise ValueError(
            f"t_eval has shape {times.shape}, but its last axis must hold at least one time"
        )
    if isinstance(times, Traced) or (times.ndim > 1 and not isinstance(times, np.ndarray)):
        return times
    times = on_host(times).astype(float)
    if np.isinf(times).any():
        raise ValueError("t_eval holds infinity, but must hold times within t_span, or NaN")
    # Along a first axis NumPy is quick, however few the times are.
    by_time = np.ascontiguousarray(np.moveaxis(times, -1, 0))
    least, most = np.fmin.accumulate(by_time), np.fmax.accumulate(by_time)
    rises, falls = (by_time > least).any(0), (by_time < most).any(0)
    if (wrong := rises & falls).any():
        raise ValueError(f"t_eval{_where(wrong)} is not sorted, but must run from t0 towards t1")
    limits = [getattr(t, "array", t) for t in (t0, t1)]
    if any(isinstance(t, Traced) for t in limits):
        return times
    batch_shape([("t_span[0]", t0), ("t_span[1]", t1), (TIMES, Whole(times, 1))])  # for its error
    ends = (on_host(as_array(t, "t_span")) for t in limits)
    start, end, low, high = np.broadcast_arrays(*ends, least[-1], most[-1])
    is_outside = (np.minimum(start, end) > low) | (np.maximum(start, end) < high)
    is_reversed = (rises & (end < start)) | (falls & (start < end))
    for wrong, right in (
        (is_outside, "lie within"),
        (is_reversed, "be sorted in the direction of"),
    ):
        if wrong.any():
            first, last, *span = (float(each[wrong][0]) for each in (low, high, start, end))
            raise ValueError(
                f"t_eval spans {first} to {last}, but must {right} t_span, which is "
                f"{tuple(span)}{' for one of the batch' * bool(start.ndim)}{_where(wrong, ', at ')}"
            )
    return times


def _where(wrong: Any, opening: str = "") -> str:
    return f"{opening}{np.argwhere(wrong)[0].tolist()}" if wrong.ndim else ""


def as_impulses(times: object, amounts: object, state: Shape, kind: str) -> dict[str, Whole]:
    """Return the impulses' times and amounts by name, or nothing if there are none."""
    at = _as_reals(times, IMPULSES)
    if not at.ndim:
        at = at[None] if isinstance(at, Traced) else broadcast_to(at, (1,))
    added = traced if (traced := as_traced(amounts)) is not None else as_array(amounts, AMOUNTS)
    if added.dtype.kind == "c" and kind != "c":
        raise TypeError(f"{AMOUNTS} is complex, but y0 is real. Pass a complex y0")
    shape = (at.shape[-1], *state)
    ndim = min(added.ndim, len(shape))
    if broadcast_shapes(shape, added.shape[added.ndim - ndim :]) != shape:
        raise ValueError(
            f"{AMOUNTS} has shape {added.shape}, but the amounts must broadcast to "
            f"(..., {', '.join(map(str, shape))}): a row for each time, with what it adds to each "
            "equation. To give equation i a dose of each size, pass "
            "doses[..., None] * numpy.eye(n)[i]"
        )
    is_square = len(shape) == 2 and added.shape == shape[:1] == state and state[0] > 1
    if is_square and isinstance(added, np.ndarray) and added.all():
        warn(
            f"{AMOUNTS} has a value for each of the {state[0]} equations, and each impulse adds "
            "all. If so, pass it as one row, [amounts], to silence this. If it has a dose for each "
            "time, pass doses[..., None] * numpy.eye(n)[i] for equation i",
            UserWarning,
        )
    if ndim > MAX_WHOLE_DIMS:
        raise ValueError(f"{AMOUNTS} differs between times, so y0 may have at most 2 whole axes")
    return {IMPULSES: Whole(at, 1), AMOUNTS: Whole(added, ndim)} if at.shape[-1] else {}
