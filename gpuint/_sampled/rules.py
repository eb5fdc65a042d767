"""Rules for sampled data."""

import functools
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from gpuint import _core
from gpuint._base import keywords
from gpuint._base.numbers import check_choice
from gpuint._base.progress import Progress
from gpuint._device import labels
from gpuint._device.inputs import BARE, Array, as_array, has_labels, on_host, stored_bytes
from gpuint._device.lazy import any_lazy, refuse_out
from gpuint._device.placement import Placement, Work, place
from gpuint._device.spacing import (
    LINE_STEP,
    Axis,
    check_initial,
    is_one_axis,
    one_axis,
    several_axes,
)
from gpuint._trace.values import current_graph

_TRAPEZOID, _SIMPSON = range(2)  # gi_rule
_NAN_POLICIES = ("propagate", "omit", "raise")  # gi_nan_policy
_LEAST_WATCHED = 1 << 20  # samples; fewer are not worth the microsecond that a bar costs

Axes = int | str | Sequence[int] | Sequence[str] | None


def trapz(
    y: Any,
    x: Any = None,
    dx: Any = 1.0,
    axis: Axes = -1,
    *,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
) -> Any:
    """Integrate samples by the trapezoidal rule, along one axis, several or all.

    Parameters
    ----------
    y : array_like
        The samples, real or complex: from NumPy, pandas or xarray, a DeviceArray, or another
        library's GPU array. A Dask array gives a lazy result: see docs/dask.md. A sample that is
        masked, here or in `x`, is omitted. Quantities of astropy or Pint, here and in `x` or `dx`,
        give a result with the product of their units: see docs/sampled.md.
    x : array_like, optional
        Where they lie: 1-D along `axis`, or an array that broadcasts against `y`. For several
        axes, a list with a 1-D array or None for each. It may decrease, or be complex for a
        contour. Dates and durations count in seconds.
    dx : number, or sequence or array of them
        The spacing where there is no `x`. For several axes, one for all or one for each. For one
        axis, an array that is 1 long on it gives each line its own.
    axis : int, tuple of int or None
        None means all axes. An axis with fewer than two samples integrates to 0. For an xarray
        DataArray a dimension's name works too: its coordinate is `x`, and the result is labelled.
    keepdims : bool
        Keep the integrated axes, with length 1.
    nan_policy : "propagate", "omit" or "raise"
        "omit" skips samples whose `y` or `x` is NaN and joins their neighbours, along one axis; a
        line with none left gives NaN. "raise" refuses NaN with ValueError.
    device : str, optional
        "cpu", "cuda" or "cuda:1". By default the call runs where its inputs are.
    out : array, optional
        Takes the result, and must have its shape and dtype.
    progress : bool, optional
        Show a bar. By default one appears after two seconds, on a terminal or in Jupyter.

    Returns
    -------
    ndarray, scalar or DeviceArray
        Of NumPy's result type; integers give float64, and float16 and bfloat16 give float32.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> gpuint.trapz([[1, 2, 3], [4, 5, 6]], x=[0, 1, 3])
    array([ 6.5, 15.5])
    >>> float(gpuint.trapz(np.ones((11, 21)), dx=(0.5, 0.25), axis=None))
    25.0
    >>> float(gpuint.trapz([1, np.nan, 3], nan_policy="omit"))
    4.0
    """
    policy = 0
    if type(nan_policy) is not str or nan_policy != "propagate":
        check_choice(nan_policy, "nan_policy", _NAN_POLICIES)
        policy = _NAN_POLICIES.index(nan_policy)
    return _total("trapz", _TRAPEZOID, y, x, dx, axis, keepdims, policy, device, out, progress)


trapezoid = trapz


@keywords.hide_unknown
def simpson(
    y: Any,
    x: Any = None,
    *,
    dx: Any = 1.0,
    axis: Axes = -1,
    keepdims: bool = False,
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
    **unknown: NoReturn,
) -> Any:
    """Integrate samples by Simpson's rule, along one axis, several or all.

    As in SciPy, a parabola is fitted to each pair of intervals, an interval left over at the end
    uses the last three samples, and two samples give the trapezoidal rule. So do two intervals
    that have no parabola because `x` repeats in them. The arguments are those of `trapz`.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> x = np.array([0, 1, 1.5, 3])
    >>> print(f"{gpuint.simpson(x**2, x):.12f}")
    9.000000000000
    """
    if unknown:
        raise keywords.refusal("simpson", unknown)
    return _total("simpson", _SIMPSON, y, x, dx, axis, keepdims, 0, device, out, progress)


def cumulative_trapezoid(
    y: Any,
    x: Any = None,
    dx: Any = 1.0,
    axis: int | str = -1,
    initial: float | None = None,
    *,
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
) -> Any:
    """Return the running integral by the trapezoidal rule, up to each sample after the first.

    Parameters
    ----------
    y, x, dx, axis, device, out, progress
        As in `trapz`, for one axis with at least one sample.
    initial : 0, optional
        Put a 0 in front, so that the result has y's shape. As in SciPy, other values are refused.

    Examples
    --------
    >>> import gpuint
    >>> gpuint.cumulative_trapezoid([1, 2, 3], initial=0)
    array([0. , 1.5, 4. ])
    """
    if type(zero := initial) not in BARE:
        from gpuint._sampled.units import magnitude

        zero = magnitude(initial)
    if zero is not None and (np.ndim(zero) or complex(on_host(as_array(zero, "initial")))):
        raise ValueError(f"initial is {initial!r}, but must be None or 0. Add it to the result")
    return _running(
        "cumulative_trapezoid", _TRAPEZOID, y, x, dx, axis, initial, device, out, progress
    )


def cumulative_simpson(
    y: Any,
    *,
    x: Any = None,
    dx: Any = 1.0,
    axis: int | str = -1,
    initial: Any = None,
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
) -> Any:
    """Return the running integral by Simpson's rule, up to each sample after the first.

    Its parabolas are those of `simpson`, so its last value is that function's.

    Parameters
    ----------
    y, x, dx, axis, device, out, progress
        As in `trapz`, for one axis with at least one sample.
    initial : number or array, optional
        Put this in front and add it to the rest, so that the result has y's shape. An array is 1
        long on `axis`.

    Examples
    --------
    >>> import gpuint
    >>> gpuint.cumulative_simpson([0, 3, 12], initial=10).round(12)
    array([10., 11., 18.])
    """
    return _running("cumulative_simpson", _SIMPSON, y, x, dx, axis, initial, device, out, progress)


def _total(
    name: str,
    rule: int,
    y: object,
    x: object,
    dx: object,
    axis: object,
    keepdims: bool,
    policy: int,
    device: str | None,
    out: object,
    progress: bool | None,
) -> object:
    if (graph := current_graph()) is not None:
        from gpuint._trace import arrays, sampled

        if arrays.holds_traced(given := (y, x, dx)):
            return sampled.total(graph, name, given, axis, keepdims, policy != 0 or out is not None)
    if type(axis) is not int and labels.names_axes(axis, y):
        x, dx, numbered = labels.number(y, x, dx, axis)
        y = labels.widened(y, x, dx)
        result = _total(name, rule, y, x, dx, numbered, keepdims, policy, device, out, progress)
        return labels.label(result, y, axis, cumulative=False) if out is None else out
    if type(y) is not np.ndarray and has_labels(y):
        x, dx = labels.aligned(y, axis, x, dx=dx)
    try:
        if any_lazy((y, x, dx)):
            from gpuint._sampled import chunks

            refuse_out(out)
            nans = _NAN_POLICIES[policy]
            whole = functools.partial(trapz, nan_policy=nans) if rule == _TRAPEZOID else simpson
            return chunks.total(whole, (y, x, dx, axis), keepdims, nans != "omit", device)
        samples, keepdims = as_array(y, "y"), bool(keepdims)
        if type(axis) is int or is_one_axis(axis):
            samples, single = one_axis(samples, x, dx, axis)
            work = _estimate(rule, policy, False, samples, single)
            where = place(name, device, out, (samples, single[3]), work)
            return _run(
                name, progress, where, samples, (rule, policy, False, keepdims, None, single)
            )
        axes = several_axes(samples, x, dx, axis)
        if len(axes) > 1 and _NAN_POLICIES[policy] == "omit":
            raise ValueError(
                f'axis is {axis}, but nan_policy="omit" bridges gaps along one axis only'
            )
        work = _estimate(rule, policy, False, samples, axes[0])
        where = place(name, device, out, [samples] + [each[3] for each in axes], work)
        return _run(name, progress, where, samples, (rule, policy, False, keepdims, None, *axes))
    except TypeError:  # masks and units are looked for only now, so that they cost others nothing
        from gpuint._sampled import annotated

        if not annotated.are_annotated(call := annotated.Samples(y, x, dx, axis)):
            raise
    again = functools.partial(
        _total, name, rule, keepdims=keepdims, policy=policy, device=device, progress=progress
    )
    return annotated.total(again, call, keepdims, device, out)


def _running(
    name: str,
    rule: int,
    y: object,
    x: object,
    dx: object,
    axis: object,
    initial: object,
    device: str | None,
    out: object,
    progress: bool | None,
) -> object:
    if isinstance(axis, str) and labels.names_axes(axis, y):
        x, dx, numbered = labels.number(y, x, dx, axis)
        y = labels.widened(y, x, dx, initial)
        result = _running(name, rule, y, x, dx, numbered, initial, device, out, progress)
        return labels.label(result, y, axis, cumulative=True) if out is None else out
    if type(y) is not np.ndarray and has_labels(y):
        x, dx, initial = labels.aligned(y, axis, x, dx=dx, initial=initial)
    try:
        if any_lazy((y, x, dx, initial)):
            from gpuint._sampled import chunks

            refuse_out(out)
            whole = cumulative_trapezoid if rule == _TRAPEZOID else cumulative_simpson
            return chunks.running(whole, (y, x, dx, axis), initial, device)
        samples, single = one_axis(as_array(y, "y"), x, dx, axis)
        index, shape = single[0], samples.shape
        if shape[index] == 0:
            raise ValueError(f"y has no samples along axis {index}, but {name} needs at least one")
        given = start = None
        if initial is not None:
            given, first = as_array(initial, "initial"), (*shape[:index], 1, *shape[index + 1 :])
            check_initial(given.shape, first)
            values = on_host(given)
            start = True if values.ndim == 0 and values == 0 else values
        work = _estimate(rule, 0, True, samples, single)
        where = place(name, device, out, (samples, single[3], given), work)
        return _run(name, progress, where, samples, (rule, 0, True, True, start, single))
    except TypeError:  # as in _total
        from gpuint._sampled import annotated

        if not annotated.are_annotated(call := annotated.Samples(y, x, dx, axis, initial)):
            raise
    again = functools.partial(_running, name, rule, device=device, progress=progress)
    return annotated.running(again, call, device, out)


def _run(
    name: str, progress: bool | None, where: Placement, y: Array, rest: "_core._Method"
) -> object:
    if progress is None and y.size < _LEAST_WATCHED:
        return _core.integrate(where, None, y, *rest)
    with Progress(name, progress) as bar:
        return _core.integrate(where, bar, y, *rest)


def _estimate(rule: int, policy: int, running: bool, y: Array, axis: Axis) -> Work | None:
    """Size up a call on host data, unless it is too small for a GPU to matter."""
    if not isinstance(y, np.ndarray) or y.size < 2**16:
        return None
    index, spacing, _, x = axis
    item = y.itemsize if y.dtype.kind in "fc" else 8
    x_bytes = 0 if x is None else stored_bytes(x)
    # Nanoseconds on one core, for each real sample and for each coordinate.
    per_sample = 1.3 + 0.2 * min(item, 8) if running else 0.4 + 0.09 * min(y.itemsize, 8)
    per_point = ((0.65, 2.5), (2.5, 7))[running][rule]
    if spacing == LINE_STEP or (x is not None and x.dtype.kind == "c"):
        per_sample, per_point = 22, 0
    elif _NAN_POLICIES[policy] == "omit":
        per_sample = 4.2
    nanoseconds = per_sample * y.size * (2 if y.dtype.kind == "c" else 1)
    nanoseconds += 0 if x is None else per_point * x_bytes / x.dtype.itemsize
    results = y.size if running else y.size // y.shape[index]
    return Work(1e-9 * nanoseconds, stored_bytes(y) + x_bytes, results * item, streams=True)
