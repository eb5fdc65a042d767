"""Lookups in tables of several axes, as tensor products of B-splines, by special/grid.h."""

from collections.abc import Sequence

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._ir import blame
from gpuint._ir.nodes import MAX_GRID_AXES, MAX_GRID_DEGREE, Grid
from gpuint._ir.operations import Op
from gpuint._trace import arrays, tables
from gpuint._trace.scalars import Real
from gpuint._trace.values import Value

_BLOCK = 16  # GI_GRID_BLOCK


def _by_blocks(extreme: np.ufunc, values: Floats) -> Floats:
    """Reduce each block, along all axes but the first."""
    for axis in range(1, values.ndim):
        lines = np.moveaxis(values, axis, 0)
        blocks = lines[::_BLOCK].copy("K")
        for k in range(1, min(_BLOCK, len(lines))):
            part = lines[k::_BLOCK]
            extreme(blocks[: len(part)], part, out=blocks[: len(part)])
        values = np.moveaxis(blocks, 0, axis)
    return values


def _rows(c: Floats, ndim: int) -> Floats:
    """Return a row for each value: its coefficients, then the least and most of each block."""
    c = np.moveaxis(np.asarray(c, float).reshape(*c.shape[:ndim], -1), -1, 0)
    extremes = np.stack([_by_blocks(np.fmin, c), _by_blocks(np.fmax, c)], -1)
    return np.concatenate([c.reshape(len(c), -1), extremes.reshape(len(c), -1)], 1)


def look_up(name: str, x: Sequence[Value], knots: Sequence[Floats], c: Floats, grid: Grid) -> Value:
    """Trace a spline, or its derivative. Any further axes of its coefficients `c` come last."""
    graph = x[0].graph
    if len(x) > MAX_GRID_AXES:
        raise blame.refuse(f"calls {name} with {len(x)} axes, but the limit is {MAX_GRID_AXES}")
    if max(grid.degrees) > MAX_GRID_DEGREE:
        raise blame.refuse(
            f"calls {name} of degree {max(grid.degrees)}, but the limit is {MAX_GRID_DEGREE}"
        )
    for axis, t, degree, count in zip(x, knots, grid.degrees, c.shape, strict=False):
        tables.require_real(axis)
        if len(t) != count + degree + 1 or count <= degree or not (t[1:] >= t[:-1]).all():
            raise ValueError(f"{name} has knots that are out of order, or do not fit its values")
    if c.dtype.kind == "c":
        return arrays.from_parts(*[look_up(name, x, knots, p, grid) for p in (c.real, c.imag)])
    axes = [(graph.length(len(t)), graph.store(t)) for t in knots]

    def read(offset: int, *point: Real) -> Real:
        operands = [n for at, axis in zip(point, axes, strict=True) for n in (at.node, *axis)]
        return Real(graph, graph.add(Op.GRID, *operands, offset, attribute=grid))

    return tables.each_row(graph, _rows(c, len(x)), c.shape[len(x) :], x, read)
