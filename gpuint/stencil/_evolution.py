"""Fields that a user's rule steps through time."""

import reprlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuint._base.aliases import Shape
from gpuint._base.numbers import as_count
from gpuint._device.inputs import Array, as_array, broadcast_to
from gpuint._trace.arguments import (
    MAX_ARRAYS,
    MAX_WHOLE_DIMS,
    Whole,
    aligned,
    as_args,
    batch_shape,
    classify,
    refuse_if_tracing,
)
from gpuint.stencil._grid import Grid, PerStep, is_single, type_of
from gpuint.stencil._modes import as_cvals, as_modes
from gpuint.stencil._record import as_cells

_MOST_STAGES, _MOST_ARRAYS = 16, 48  # as in csrc/stencil/rule.h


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
    every: int | None = None,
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
        As in `correlate`. `cval` is one number, or one for each field. Beyond a constant edge, a
        grid in `args` goes on with its nearest value.
    record : tuple of int, slice or array of int, optional
        An index for each of the last axes, as in NumPy: ``np.s_[3, ::2]`` is a line of receivers.
    every : int, optional
        Return snapshots: each field after every so many steps.
    device, out, progress
        See docs/devices.md. `out` is for a single field, or its snapshots.

    Returns
    -------
    fields
        New, and in the same form. With `every`, each has a new first axis of ``steps // every``
        snapshots, so the last is the final state only if `every` divides `steps`.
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
    >>> gpuint.stencil.evolve(heat, [0, 0, 16, 0, 0], 4, args=(0.25,), mode="fixed", every=2)
    array([[0.  , 4.  , 6.  , 4.  , 0.  ],
           [0.  , 3.  , 4.25, 3.  , 0.  ]])
    """
    from gpuint.stencil._run import run

    refuse_if_tracing("stencil.evolve", "Give it a batch instead")
    stages: list[Any] = list(f) if isinstance(f, list | tuple) else [f]
    if not all(map(callable, stages)) or not 1 <= len(stages) <= _MOST_STAGES:
        raise TypeError(
            f"f is {reprlib.repr(f)}, but must be a function, or a list of 1 to {_MOST_STAGES}"
        )
    steps, is_tuple = as_count(steps, "steps", 0, 10**15), isinstance(fields, tuple)
    every = None if every is None else as_count(every, "every", 1, 10**15)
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
    if (arrays := sum(isinstance(v, Whole | PerStep) for v in given.values())) > _MOST_ARRAYS:
        raise ValueError(f"fields and args hold {arrays} arrays, but the limit is {_MOST_ARRAYS}")
    shape = batch_shape(given.items(), MAX_ARRAYS - _MOST_ARRAYS)  # a rule has more room
    if not shape:
        raise ValueError(f"fields is {reprlib.repr(fields)}, but a grid needs at least one axis")
    ends = as_modes(mode, len(mode) if isinstance(mode, list | tuple) else 1)
    beyond = as_cvals(cval, [u.array.dtype.kind == "c" for u in states.values()])
    cells = None if record is None else as_cells(record, shape)
    values = [
        _as_grid(value.array, shape, k < len(named))
        if isinstance(value, Whole) and not value.ndim
        else value
        for k, value in enumerate(given.values())
    ]
    results = run(stages, values, steps, every, mode, ends, beyond, cells, device, out, progress)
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
