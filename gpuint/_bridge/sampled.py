"""The rules for sampled data. gpuint computes their values, and `formulas` their derivatives."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuint import _core, _sampled
from gpuint._base import keywords
from gpuint._bridge import formulas
from gpuint._bridge.library import Library, precision, refuse_out
from gpuint._bridge.operation import Form, Operation, deliver, placeholder
from gpuint._device import spacing
from gpuint._device.array import DeviceArray
from gpuint._device.devices import resolve

_FLOATS = np.dtype(np.float32), np.dtype(np.float64)


class Method(NamedTuple):
    """A public function, with its options."""

    function: Callable[..., Any]
    is_simpson: bool
    is_cumulative: bool
    options: dict[str, Any]  # all but those of the axes and their spacing


class _Rule(Operation):
    """A rule along even axes, or along one axis with its `x` as a second input.

    `axes` count from the end, and x has as many as y. A total keeps them, with length 1.
    """

    has_formula = True

    def __init__(
        self, method: Method, axes: Sequence[int], steps: Sequence[float], forms: Sequence[Form]
    ) -> None:
        self.method, self.axes, self.steps = method, axes, steps
        self.name = method.function.__name__
        y, *x = forms
        shape = [*np.broadcast_shapes(y.shape, x[0].shape)] if x else [*y.shape]
        for axis in axes:
            lacks_first = method.options.get("initial") is None
            shape[axis] = shape[axis] - lacks_first if method.is_cumulative else 1
        is_single = y.dtype.kind in "fcV" and all(map(_fits_float32, forms))
        dtype = _FLOATS[not is_single]
        if any(form.dtype.kind == "c" for form in forms):
            dtype = np.result_type(dtype, np.complex64)
        self.ranks, self.outputs = [len(shape)] * len(forms), [Form(tuple(shape), dtype)]

    def prepare(self, inputs: Sequence[Form]) -> None:
        resolve(self.method.options["device"] or "cpu")
        self.method.function(np.zeros(2), **{**self.method.options, "device": "cpu"})  # for errors

    def run(self, inputs: Sequence[DeviceArray], outputs: Sequence[DeviceArray]) -> None:
        (y, *x), (output,), method = inputs, outputs, self.method
        out = output if output.dtype == self.outputs[0].dtype else None
        options = {**method.options, "device": method.options["device"] or output.device}
        if len(self.axes) > 1:
            result = method.function(y, dx=self.steps, axis=self.axes, out=out, **options)
        else:
            points = x[0] if x else None
            if points is not None and points.size == points.shape[self.axes[0]]:
                points = points.reshape(-1)
            axis, dx = self.axes[0], self.steps[0]
            result = method.function(y, x=points, dx=dx, axis=axis, out=out, **options)
        if out is None:
            deliver(output, result)

    def formula(self, library: Library, *inputs: Any) -> Any:
        (y, *x), method = inputs, self.method
        rule = formulas.Rule(
            method.is_simpson,
            method.is_cumulative,
            method.options.get("initial") is not None,
            method.options.get("nan_policy") == "omit",
        )
        y = library.astype(y, self.outputs[0].dtype)
        for axis, step in zip(self.axes, self.steps, strict=True):
            y = formulas.along(library, rule, y, x[0] if x else step, axis)
        return y

    def transposed(self, inputs: Sequence[Form]) -> Operation | None:
        (y, *x), method, axis = inputs, self.method, self.axes[0]
        is_plain = not (method.is_simpson or method.is_cumulative or len(self.axes) > 1)
        if not is_plain or method.options["nan_policy"] == "omit" or y.dtype not in _FLOATS:
            return None
        if x and (x[0].dtype != y.dtype or np.prod(x[0].shape) != y.shape[axis]):
            return None
        return _Spread(y, axis, self.steps[0], [len(form.shape) for form in inputs])


class _Spread(Operation):
    """The transpose of the trapezoidal rule: each line's gradient, times each sample's weight."""

    name = "trapz"

    def __init__(self, y: Form, axis: int, step: float, ranks: Sequence[int]) -> None:
        self.axis, self.step, self.ranks, self.outputs = axis, step, ranks, [y]

    def run(self, inputs: Sequence[DeviceArray], outputs: Sequence[DeviceArray]) -> None:
        (gradient, *x), (output,) = inputs, outputs
        where = output._index, True, output, output
        points = x[0].reshape(-1) if x else None
        _core.spread(where, gradient, output.shape, output.ndim + self.axis, self.step, points)


def _fits_float32(form: Form) -> bool:
    return form.dtype.itemsize <= 2 or form.dtype in (np.float32, np.complex64)


def _is_number(value: object) -> bool:
    return type(value) is float or isinstance(value, numbers.Real)


def _scaled(library: Library, result: Any, factor: Any) -> Any:
    """Multiply by a step. One without axes leaves the precision as it is, as a number does."""
    forms = library.form(result), library.form(factor)
    if not forms[1].shape and forms[1].dtype.kind != "c":
        factor = library.astype(factor, precision([forms[0].dtype]))
    return result * factor


def _on_one_axis(library: Library, method: Method, y: Any, x: Any, dx: Any, axis: Any) -> Any:
    """Return the result with the axis kept, and that axis, counted from the end."""
    form, factor = library.form(y), None
    end = spacing.axis_index(axis, len(form.shape)) - len(form.shape)
    if method.is_cumulative and form.shape[end] == 0:
        name = method.function.__name__
        raise ValueError(f"y has no samples along axis {axis}, but {name} needs at least one")
    if x is None:
        if not _is_number(dx):  # the result is proportional to it
            factor, dx = library.asarray(dx, "dx", y), 1.0
            if (steps := library.form(factor)).shape:
                spacing.one_axis(placeholder(form), None, placeholder(steps), axis)  # to check it
        operation = _Rule(method, [end], [float(dx)], [form])
        (result,) = library.apply(operation, [y], method.options["device"])
        return (result if factor is None else _scaled(library, result, factor)), end
    x = library.asarray(x, "x", y)
    ndim = spacing.one_axis(placeholder(form), placeholder(library.form(x)), 1.0, axis)[0].ndim
    shape = (*x.shape, *(1,) * (-1 - end)) if x.ndim == 1 else tuple(x.shape)
    inputs = [
        array if len(own) == array.ndim == ndim else array.reshape((1,) * (ndim - len(own)) + own)
        for array, own in ((y, form.shape), (x, shape))
    ]
    operation = _Rule(method, [end], [1.0], [*map(library.form, inputs)])
    return library.apply(operation, inputs, method.options["device"])[0], end


def _on_several_axes(library: Library, method: Method, y: Any, x: Any, dx: Any, axis: Any) -> Any:
    """Return as `_on_one_axis` does. The axes with a number for their step take one pass."""
    count = y.ndim if axis is None else len(axis := tuple(axis))
    if library.owns(dx):
        dx = [*dx] if dx.ndim else [dx] * count
    steps = [*dx] if np.iterable(dx) else [dx] * count
    if isinstance(x, list | tuple) and x and library.owns(x[0]) and x[0].ndim:
        points = [*x]
    else:
        points = spacing.one_for_each(x, count)

    def to_check(value: Any) -> Any:
        return placeholder(library.form(value)) if library.owns(value) else value

    given = [*map(to_check, points)], [*map(to_check, steps)]
    ends = [each[0] - y.ndim for each in spacing.several_axes(to_check(y), *given, axis)]
    if count > 1 and method.options.get("nan_policy") == "omit":
        raise ValueError(f'axis is {axis}, but nan_policy="omit" bridges gaps along one axis only')
    even = [k for k in range(count) if points[k] is None and _is_number(steps[k])]
    if even:
        own = [ends[k] for k in even], [float(steps[k]) for k in even]
        (y,) = library.apply(_Rule(method, *own, [library.form(y)]), [y], method.options["device"])
    for k in sorted({*range(count)} - {*even}, key=lambda k: -y.shape[ends[k]]):
        y, _ = _on_one_axis(library, method, y, points[k], steps[k], ends[k])
    return y, tuple(ends)


def _samples(library: Library, y: Any, x: Any, dx: Any) -> Any:
    like = next((value for value in (y, x, dx) if library.owns(value)), None)
    return library.asarray(y, "y", like)


def _total(
    library: Library, method: Method, y: Any, x: Any, dx: Any, axis: Any, keeps: bool
) -> Any:
    way = _on_one_axis if type(axis) is int or spacing.is_one_axis(axis) else _on_several_axes
    result, axes = way(library, method, _samples(library, y, x, dx), x, dx, axis)
    return result if keeps else result.squeeze(axes)


def trapz(
    library: Library,
    y: Any,
    x: Any = None,
    dx: Any = 1.0,
    axis: Any = -1,
    *,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
) -> Any:
    """`gpuint.trapz`, with derivatives by `y`, `x` and `dx`."""
    refuse_out(out)
    options = {"keepdims": True, "nan_policy": nan_policy, "device": device, "progress": progress}
    return _total(library, Method(_sampled.trapz, False, False, options), y, x, dx, axis, keepdims)


def simpson(
    library: Library,
    y: Any,
    x: Any = None,
    *,
    dx: Any = 1.0,
    axis: Any = -1,
    keepdims: bool = False,
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
    **unknown: Any,
) -> Any:
    """`gpuint.simpson`, with derivatives by `y`, `x` and `dx`."""
    if unknown:
        raise keywords.refusal("simpson", unknown)
    refuse_out(out)
    options = {"keepdims": True, "device": device, "progress": progress}
    return _total(library, Method(_sampled.simpson, True, False, options), y, x, dx, axis, keepdims)


def cumulative_trapezoid(
    library: Library,
    y: Any,
    x: Any = None,
    dx: Any = 1.0,
    axis: int = -1,
    initial: float | None = None,
    *,
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
) -> Any:
    """`gpuint.cumulative_trapezoid`, with derivatives by `y`, `x` and `dx`."""
    refuse_out(out)
    if initial is not None and not (_is_number(initial) and initial == 0):
        raise ValueError(f"initial is {initial!r}, but must be None or 0. Add it to the result")
    options = {"initial": initial, "device": device, "progress": progress}
    method = Method(_sampled.cumulative_trapezoid, False, True, options)
    return _on_one_axis(library, method, _samples(library, y, x, dx), x, dx, axis)[0]


def cumulative_simpson(
    library: Library,
    y: Any,
    *,
    x: Any = None,
    dx: Any = 1.0,
    axis: int = -1,
    initial: Any = None,
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
) -> Any:
    """`gpuint.cumulative_simpson`, with derivatives by `y`, `x`, `dx` and `initial`."""
    refuse_out(out)
    options = {"initial": None if initial is None else 0, "device": device, "progress": progress}
    method = Method(_sampled.cumulative_simpson, True, True, options)
    result, end = _on_one_axis(library, method, _samples(library, y, x, dx), x, dx, axis)
    if initial is None or (_is_number(initial) and initial == 0):
        return result
    start, (shape, dtype) = library.asarray(initial, "initial", result), library.form(result)
    spacing.check_initial(tuple(start.shape), (*shape[:end], 1, *shape[end:][1:]))
    if library.form(start).dtype.kind == "c" and dtype.kind != "c":
        raise TypeError("initial is complex, but the integral is real")
    return result + library.astype(start, dtype)
