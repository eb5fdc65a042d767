"""Fields that a user's rule steps through time."""

import math
import reprlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuint._base.aliases import Integers, Shape
from gpuint._base.numbers import as_count
from gpuint._device.inputs import Array, as_array, broadcast_shapes, broadcast_to, on_host
from gpuint._trace.arguments import (
    MAX_WHOLE_DIMS,
    Whole,
    aligned,
    as_args,
    batch_shape,
    classify,
    refuse_if_tracing,
)
from gpuint.stencil._grid import Grid, PerStep, is_single, type_of
from gpuint.stencil._modes import as_cval, as_modes

_MOST_STAGES = 16


def per_step(a: Any) -> PerStep:
    """Mark an argument of `evolve`, whose rule then gets ``a[k]`` at step k.

    Examples
    --------
    >>> import gpuint
    >>> from gpuint.stencil import evolve, per_step
    >>> evolve(lambda u, kick: u[-1] + kick, [0, 0, 5], 2, args=(per_step([10, 100]),))
    array([110., 115., 110.])
    """
    array = as_array(a, "a")
    if not 1 <= array.ndim <= MAX_WHOLE_DIMS:
        raise ValueError(
            f"a has shape {array.shape}, but must have an axis of steps, and at most "
            f"{MAX_WHOLE_DIMS - 1} more"
        )
    return PerStep(array)


def evolve(
    f: Callable[..., Any] | Sequence[Callable[..., Any]],
    fields: Any,
    steps: int = 1,
    args: Any = (),
    *,
    mode: Any = "wrap",
    cval: Any = 0.0,
    record: Any = None,
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
) -> Any:
    """Step fields by your own rule. All steps run on the device.

    Parameters
    ----------
    f : callable, or a list of them that run in order within each step
        ``f(*fields, *args)`` returns each field's new value at one cell. It reads neighbours by
        their offsets, as in ``u[1, 0] - u[0, 0]``. See docs/functions.md for what it may use.
    fields : array_like or DeviceArray, or a tuple of them
        The grid is the last axes, as many as the offsets have. The others are a batch. They
        broadcast, so a field at rest may be given as 0.
    steps : int
    args : tuple
        An array broadcasts with the fields, and is read as they are. See also `per_step`.
    mode, cval
        As in `correlate`. `cval` is a value of the fields: beyond a constant edge, a grid in `args`
        goes on with its nearest value.
    record : tuple of arrays of int, optional
        An index for each of the last axes, as in NumPy.
    device, out, progress
        See docs/devices.md. `out` is for a single field.

    Returns
    -------
    fields
        New, and in the same form.
    traces
        Only with `record`: for each field, ``field[..., *record]`` after each step, along a new
        first axis.

    Examples
    --------
    >>> import gpuint
    >>> def heat(u, rate):
    ...     return u[0] + rate * (u[-1] - 2 * u[0] + u[1])
    >>> gpuint.stencil.evolve(heat, [0, 0, 16, 0, 0], 2, args=(0.25,), mode="fixed")
    array([0., 4., 6., 4., 0.])
    """
    from gpuint.stencil._run import run

    refuse_if_tracing("stencil.evolve", "Give it a batch instead")
    stages: list[Any] = list(f) if isinstance(f, list | tuple) else [f]
    if not all(map(callable, stages)) or not 1 <= len(stages) <= _MOST_STAGES:
        raise TypeError(
            f"f is {reprlib.repr(f)}, but must be a function, or a list of 1 to {_MOST_STAGES}"
        )
    steps, is_tuple = as_count(steps, "steps", 0, 10**15), isinstance(fields, tuple)
    named = {f"fields[{k}]": u for k, u in enumerate(fields)} if is_tuple else {"fields": fields}
    if not named or (out is not None and len(named) > 1):
        raise ValueError(
            f"there are {len(named)} fields, but {'out takes' if named else 'a rule needs'} one"
        )
    if isinstance(args, list) and any(isinstance(value, PerStep | Whole) for value in args):
        raise TypeError("args is a list, which counts as one array. Pass a tuple")
    grids, args = aligned(named, (args,) if isinstance(args, PerStep) else args, is_grid=True)
    states = _as_fields(dict(zip(named, grids, strict=True)))
    given: dict[str, object] = dict(states)
    for k, value in enumerate(as_args(args)):
        given[f"args[{k}]"] = _as_argument(value, f"args[{k}]", steps)
    shape = batch_shape(given.items(), sum(isinstance(v, PerStep) for v in given.values()))
    if not shape:
        raise ValueError(f"fields is {reprlib.repr(fields)}, but a grid needs at least one axis")
    ends = as_modes(mode, len(mode) if isinstance(mode, list | tuple) else 1)
    beyond = as_cval(cval, any(u.array.dtype.kind == "c" for u in states.values()))
    cells = None if record is None else _as_cells(record, shape)
    values = [
        _as_grid(value.array, shape, k < len(named))
        if isinstance(value, Whole) and not value.ndim
        else value
        for k, value in enumerate(given.values())
    ]
    results = run(
        stages, values, len(named), steps, mode, ends, beyond, cells, device, out, progress
    )
    parts = [results[k : k + len(named)] for k in range(0, len(results), len(named))]
    forms = tuple(part if is_tuple else part[0] for part in parts)
    return forms[0] if record is None else forms


def _as_fields(named: dict[str, object]) -> dict[str, Whole]:
    """Classify the fields. A Python number takes the precision of the arrays among them."""
    arrays = {name: as_array(u, name) for name, u in named.items()}
    numbers = [name for name, u in named.items() if type(u) in (int, float, complex)]
    if all(is_single(u.dtype) for name, u in arrays.items() if name not in numbers):
        for name in numbers:
            arrays[name] = np.asarray(named[name], type_of(True, type(named[name]) is complex))
    return {name: Whole(array, 0) for name, array in arrays.items()}


def _as_argument(value: object, name: str, steps: int) -> object:
    if isinstance(value, PerStep):
        if value.array.shape[0] < steps:
            raise ValueError(
                f"{name} has {value.array.shape[0]} values, but there are {steps} steps"
            )
        return value
    value = classify(value, name)
    if isinstance(value, Whole) and value.ndim and value.batch:
        raise ValueError(
            f"{name} has shape {value.array.shape} and ndim={value.ndim}, but a rule takes whole "
            "data only with all its axes. Pass each value that differs between cells as a grid"
        )
    return value


def _as_grid(array: Array, shape: Shape, is_field: bool) -> Grid:
    """Describe an array. A mask or short integers fit float32, but a field's new values may not."""
    single = is_single(array.dtype) or (not is_field and array.dtype.itemsize <= 2)
    array = array if array.shape == shape else broadcast_to(array, shape)
    is_uniform = not is_field and array.strides[-1] == 0
    return Grid(array, type_of(single, array.dtype.kind == "c"), is_uniform)


def _as_cells(record: object, shape: Shape) -> Integers:
    """Return the places in C order of the recorded cells, in the shape that they would index."""
    if not isinstance(record, tuple) or not 1 <= len(record) <= len(shape):
        raise TypeError(
            f"record is {reprlib.repr(record)}, but must be a tuple with an array of indices for "
            f"each of the last 1 to {len(shape)} axes"
        )
    batch, cells = shape[: -len(record)], np.zeros((), np.int64)
    for k, length in enumerate(shape[-len(record) :]):
        index = on_host(as_array(record[k], f"record[{k}]"))
        if index.dtype.kind not in "iu" and index.size:
            raise TypeError(f"record[{k}] has dtype {index.dtype}, but must hold integers")
        if index.size and not -length <= int(index.min()) <= int(index.max()) < length:
            wrong = index.min() if int(index.min()) < -length else index.max()
            raise IndexError(f"record[{k}] holds {wrong}, but its axis has {length} cells")
        if broadcast_shapes(cells.shape, index.shape) is None:
            raise ValueError(
                f"record[{k}] has shape {index.shape}, but those before it {cells.shape}"
            )
        cells = cells * length + index.astype(np.int64) % max(length, 1)
    starts = np.arange(math.prod(batch)) * math.prod(shape[len(batch) :])
    return np.array(np.add.outer(starts.reshape(batch), cells), np.int64, order="C")
