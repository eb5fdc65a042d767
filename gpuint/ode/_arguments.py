"""Checks of the arguments of `ode.solve`."""

import math
import reprlib
from typing import Any

import numpy as np

from gpuint._base.aliases import Floats, Shape
from gpuint._base.numbers import as_real, as_tolerance, as_tolerances, check_choice
from gpuint._device.inputs import as_array, as_real_array, broadcast_to, on_host
from gpuint._ir.nodes import MOST_EQUATIONS
from gpuint._trace.arguments import Whole, aligned, as_limit, as_traced
from gpuint.ode._schedules import AMOUNTS

_LEAST_RTOL, _LEAST_ATOL = 1e-15, 1e-300

_METHODS = ("auto", "dopri5", "dop853", "rodas", "rk4")
_FOR_SCIPYS = {"RK23": "dopri5", "RK45": "dopri5", "DOP853": "dop853", "LSODA": "auto"}
_FOR_SCIPYS |= {"Radau": "rodas", "BDF": "rodas"}


def as_aligned(
    t_span: Any, y0: object, schedules: dict[str, Any], args: object
) -> tuple[list[Any], Any, dict[str, Any], Any]:
    """Return t0 and t1, and the others, with any labels checked and broadcast by name."""
    try:
        t0, t1 = t_span
    except (TypeError, ValueError):
        raise ValueError(
            f"t_span is {reprlib.repr(t_span)}, but must be a pair (t0, t1). Pass the times at "
            "which y is wanted as t_eval"
        ) from None
    own = dict.fromkeys(["y0", *schedules], 1)
    own[AMOUNTS] = 1 + (y0.ndim if isinstance(y0, Whole) else 1)
    batched = {name: x for name, x in schedules.items() if getattr(x, "ndim", 0) > own[name]}
    named = {"t_span[0]": t0, "t_span[1]": t1, "y0": y0, **batched}
    (t0, t1, y0, *views), args = aligned(named, args, own)
    return [t0, t1], y0, schedules | dict(zip(batched, views, strict=True)), args


def as_ends(t_span: list[object], may_stop: bool) -> tuple[object, object]:
    """Return t0 and t1, classified."""
    t0, t1 = as_limit(t_span[0], "t_span[0]"), as_limit(t_span[1], "t_span[1]")
    if isinstance(t0, float) and not math.isfinite(t0):
        raise ValueError(f"t_span[0] is {t0}, but must be finite")
    if isinstance(t1, float) and (math.isnan(t1) or (math.isinf(t1) and not may_stop)):
        raise ValueError(
            f"t_span[1] is {t1}, but must be finite, or infinite with an event that stops"
        )
    return t0, t1


def as_initial(y0: Any) -> Whole:
    """Return y0, whose last axis or `whole` axes hold the equations. A number is one equation."""
    y0, ndim = y0 if isinstance(y0, Whole) else (y0, 1)
    traced = as_traced(y0)
    try:
        array: Any = as_array(y0, "y0") if traced is None else traced
    except ValueError as error:
        cure = "For a batch, use numpy.stack(numpy.broadcast_arrays(*y0), -1)"
        raise ValueError(f"{str(error).rstrip('.')}. {cure}") from None
    if array.ndim < ndim:
        array = broadcast_to(array, (1,)) if traced is None else array[None]
    initial = Whole(array, ndim)
    if not 1 <= math.prod(state_of(initial)) <= MOST_EQUATIONS:
        raise ValueError(
            f"y0 has shape {array.shape}, but its last {'axis' if ndim == 1 else 'axes'} must hold "
            f"1 to {MOST_EQUATIONS} equations. A batch goes along the axes before that"
        )
    return initial


def state_of(y0: Whole) -> Shape:
    """Return the shape of one trajectory's y."""
    shape: Shape = y0.array.shape[len(y0.batch) :]
    return shape


def as_scale(rtol: object, atol: Any, state: Shape) -> tuple[float, float | Floats]:
    """Return rtol and atol, so that the error has a scale. A single atol of 0 stands for none."""
    if atol is None and as_tolerance(rtol, "rtol") == 0:
        raise ValueError("rtol is 0, and there is no atol by default. Make one of them positive")
    each, atol = None, 0.0 if atol is None else atol
    if type(atol) is not float and (isinstance(atol, list | tuple) or np.ndim(atol)):
        each = on_host(as_real_array(atol, "atol")).astype(float)
        if each.shape != state:
            raise ValueError(
                f"atol has shape {each.shape}, but must be a number or have one for each of the "
                f"{math.prod(state)} equations, in the shape {state}"
            )
        as_tolerances(rtol, each.max())
    rtol, atol = as_tolerances(rtol, atol if each is None else each.min())
    if 0 < rtol < _LEAST_RTOL:
        raise ValueError(f"rtol is {rtol}, but float64 cannot do better than {_LEAST_RTOL}")
    if each is not None:
        return max(rtol, _LEAST_RTOL), np.maximum(each.ravel(), _LEAST_ATOL)
    return max(rtol, _LEAST_RTOL), max(atol, _LEAST_ATOL) if atol else 0.0


def as_method(method: object) -> str:
    """Return a method's own name, given that or SciPy's."""
    name = _FOR_SCIPYS.get(method, method) if isinstance(method, str) else method
    check_choice(name, "method", _METHODS)
    return str(name)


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
