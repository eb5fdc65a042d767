"""Lookups in tables of several axes, as tensor products of B-splines, by special/grid.h."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gpuint._base.aliases import Floats, Shape
from gpuint._ir import blame
from gpuint._ir.nodes import MAX_GRID_AXES, MAX_GRID_DEGREE, Grid
from gpuint._ir.operations import Op
from gpuint._ir.records import INDEX
from gpuint._trace import arrays, tables
from gpuint._trace.scalars import Real
from gpuint._trace.values import Value

_BLOCK = 16  # GI_GRID_BLOCK


def _by_blocks(extreme: np.ufunc, values: np.ndarray) -> np.ndarray:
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


def pack(c: NDArray[np.float32]) -> Floats:
    """Return a table for special/cubic_grid.h: coefficients, blocks' extremes and knots."""
    extremes = np.stack([_by_blocks(np.fmin, c[None]), _by_blocks(np.fmax, c[None])], -1)
    start, knots = (c.size + 1) // 2, np.arange(-3, max(c.shape) + 1)
    table = np.zeros(start + extremes.size + len(knots))
    table[:start].view(np.float32)[: c.size] = c.ravel()
    table[start:] = np.append(extremes, knots)
    return table


def look_up_packed(x: Sequence[Value], table: Floats, shape: Shape) -> Value:
    """Trace the spline that `pack` made of coefficients of some shape. It is never copied."""
    graph = x[0].graph
    offset = graph.store(table, may_change=False)
    knots = graph.add(Op.ADD, offset, graph.number(8.0 * (len(table) - max(shape) - 4), INDEX))
    axes = [(graph.number(count + 4.0, INDEX), knots) for count in shape]
    grid = Grid((3, 3, 3), (0, 0, 0), is_packed=True)

    def read(*point: Real) -> Real:
        operands = [n for at, axis in zip(point, axes, strict=True) for n in (at.node, *axis)]
        return Real(graph, graph.add(Op.GRID, *operands, offset, attribute=grid))

    return arrays.elementwise(graph, read, x)
