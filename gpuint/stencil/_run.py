"""Running `stencil.evolve`, whose kernels take grids in place of a batch."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuint import _core
from gpuint._base.aliases import Integers
from gpuint._base.errors import AccuracyWarning, warn
from gpuint._base.progress import Progress
from gpuint._device.inputs import stored_bytes
from gpuint._device.placement import Work, place
from gpuint._launch.jit import plain
from gpuint._launch.plan import bind
from gpuint._trace.arguments import Whole
from gpuint.stencil import _trace
from gpuint.stencil._grid import MOST_AXES, Grid, PerStep
from gpuint.stencil._modes import NEAREST, WRAP, check_entries


def run(
    stages: Sequence[Callable[..., object]],
    values: Sequence[Any],
    steps: int,
    every: int | None,
    mode: object,
    ends: list[tuple[int, int]],
    cvals: Sequence[tuple[float, float]],
    cells: Integers | None,
    device: str | None,
    out: object,
    progress: bool | None,
) -> tuple[object, ...]:
    """Return the fields or their snapshots, and then their traces at any `cells`.

    `ends` are the entries of `mode`, and `cvals` has one for each field.
    """
    name, fields, shape = "stencil.evolve", len(cvals), values[0].array.shape
    size = math.prod(shape)
    if every is not None:
        shape = (steps // every, *shape)
        if cells is None:  # nothing would show the steps after the last snapshot
            steps -= steps % every
    trace_shape = () if cells is None else (steps, *cells.shape)
    plan, numbers, inputs = bind(_trace.trace_stencil([*map(plain, stages)], values, cvals))
    assert plan.recipe.stencil is not None
    layout = plan.recipe.stencil.layout
    if not isinstance(mode, list | tuple):
        ends = ends * layout.dims
    elif any(layout.reach):
        check_entries(mode, layout.dims)
    else:  # a rule that reads no neighbour does not say how many axes it has
        ends = [(WRAP, WRAP)] * layout.dims
    edges = (*ends[::-1], *[(NEAREST, NEAREST)] * (MOST_AXES - layout.dims))

    seconds = plan.code.seconds / 3 + 2e-10 * fields
    arrays = [value.array for value in values if isinstance(value, Grid | Whole | PerStep)]
    returned = math.prod(shape) + (0 if cells is None else math.prod(trace_shape))
    returned *= sum(grid.dtype.itemsize for grid in values[:fields])
    sent, rounds = sum(map(stored_bytes, arrays)), steps * len(stages) // 3
    rounds += 0 if every is None else 2 * fields * shape[0]  # the host waits for each snapshot
    work = Work(
        seconds * size * steps, sent, returned, threads=size // 4, compiles=True, rounds=rounds
    )
    where = place(name, device, out, arrays, work)

    operands = tuple(
        each if each is None or isinstance(each, Grid) else (each[0], None, False)
        for each in inputs
    )
    wanted = (steps, every or 0, shape, cells, trace_shape)
    with Progress(name, progress) as bar:
        job = (plan.program.number, seconds, numbers, operands)
        results = _core.evolve(where, bar, job, layout, edges, *wanted)
    if plan.graph.errors and any(np.isnan(result).any() for result in map(np.asarray, results)):
        errors = "; or ".join(plan.graph.errors)
        warn(f"{name}: some cells are NaN, as they are where {errors}", AccuracyWarning)
    return results
