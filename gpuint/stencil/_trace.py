"""Tracing the functions of `stencil.evolve`, whose fields are numbers that take offsets."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gpuint._base.errors import TraceError
from gpuint._codegen import emit_stencil
from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Cell
from gpuint._ir.operations import Op
from gpuint._ir.recipe import FIRST_ARGUMENT, Plane, Recipe
from gpuint._trace import arrays, branches, complexes, copies, scalars, signatures, tracing
from gpuint._trace.values import Scalar, Traced, Value, items_of
from gpuint.stencil._grid import MOST_AXES, Grid, PerStep, is_single

_MOST_REACH = 64


class _Grids:
    """The tracers of one trace. A grid's is its value at the cell itself."""

    def __init__(self, graph: Graph, ndim: int) -> None:
        self.graph, self.ndim = graph, ndim
        self.dims = 0  # until an offset says
        self.has_indexed_number = False
        self.planes: list[Plane] = []
        self.inputs: list[Any] = []
        self._centres: dict[tuple[int, ...], tuple[int, str]] = {}  # the first plane, and the kind

    def tracer(self, value: object, is_field: bool) -> object:
        graph, source = self.graph, FIRST_ARGUMENT + len(self.inputs)
        if not isinstance(value, Grid | PerStep):
            return tracing.tracer_of(graph, value, self.inputs)
        self.inputs.append(value)
        kind = value.array.dtype.kind
        if isinstance(value, PerStep):
            step, *strides = arrays.strides_of(graph, source, value.array.ndim)
            start = graph.add(Op.MULTIPLY, graph.add(Op.TIME_STEP), step)
            return arrays.stored(graph, source, start, strides, value.array.shape[1:], kind)
        grid, parts = (len(self.planes), value.dtype.kind if is_field else kind), 1 + (kind == "c")
        single, step = is_single(value.dtype), 0 if value.is_uniform else parts
        self.planes += [Plane(source, single, step, part) for part in range(parts)]
        centre = self._read(*grid, (0, 0, 0))
        self._centres[tuple(arrays.nodes_of(centre))] = grid
        return centre

    def _read(self, plane: int, kind: str, offset: tuple[int, ...]) -> Scalar:
        add = partial(self.graph.add, Op.CELL)
        return arrays.of_kind(self.graph, kind, lambda k: add(attribute=Cell(plane + k, offset)))

    def neighbour(self, centre: Scalar, key: tuple[Any, ...]) -> Scalar:
        """Return centre[key]."""
        if (grid := self._centres.get(tuple(arrays.nodes_of(centre)))) is None:
            self.has_indexed_number = True
            raise blame.refuse(
                "indexes a number that is no field. Read the neighbours first, and then compute; "
                "or keep the value in a field of its own, which an earlier function of a list sets"
            )
        if not all(isinstance(n, int | np.integer) and not isinstance(n, bool) for n in key):
            what = "is not a constant" if any(isinstance(n, Traced) for n in key) else "is no int"
            raise blame.refuse(
                f"reads a field at an offset that {what}. Write each one out, as in u[1, 0], and "
                "choose between the values with numpy.where"
            )
        self.dims, most = self.dims or len(key), min(self.ndim, MOST_AXES)
        if len(key) != self.dims or not 1 <= len(key) <= most:
            right = f"{self.dims}, as earlier" if len(key) != self.dims else f"1 to {most}"
            raise blame.refuse(f"reads a field with {len(key)} offsets, but must give {right}")
        if (furthest := max(abs(int(n)) for n in key)) > _MOST_REACH:
            raise blame.refuse(
                f"reads a field {furthest} cells away, but the limit is {_MOST_REACH}"
            )
        return self._read(*grid, (*map(int, key[::-1]), 0, 0)[:MOST_AXES])


def _new_values(value: Value, fields: Sequence[Any]) -> dict[int, int]:
    """Return the node of each plane of the fields that a function changes."""
    if value.size != len(fields) or value.ndim > 1:
        given = f"{value.size} values" if value.ndim < 2 else f"shape {value.shape}"
        raise ValueError(
            f"f returns {given}, but must return one for each of the {len(fields)} fields, changed "
            "or not. A grid that f reads must be a field, or be in args"
        )
    graph, new = value.graph, {}
    items = items_of(arrays.unroll(value)).flat
    for k, (item, field) in enumerate(zip(items, fields, strict=True)):
        old, nodes = arrays.nodes_of(field), [part.node for part in complexes.parts(item)]
        if len(old) == 1 and nodes.pop() != graph.literal(0):
            raise TypeError(
                f"f returns a complex value for field {k}, which is real. Make it complex"
            )
        if nodes != old:
            new.update({graph[a].get(Cell).plane: b for a, b in zip(old, nodes, strict=True)})
    return new


def _cure(grids: _Grids, f: Callable[..., object], seen: Sequence[object]) -> str:
    """Return advice on a call that has failed, if it has made one of the common slips."""
    if signatures.mismatch(f, *seen):
        return "f gets the fields and then args, and each must be a tuple of them"
    graph = grids.graph  # a traced number shows whether it is indexed, so try again with those
    traced = [scalars.lift(graph, x) if isinstance(x, scalars.NUMBERS) else x for x in seen]
    with contextlib.suppress(Exception):
        branches.explore(graph, partial(copies.call, f, *traced))
    return "A number in args has no neighbours: pass [number]" if grids.has_indexed_number else ""


def trace_stencil(
    stages: Sequence[Callable[..., object]],
    values: Sequence[Any],
    cvals: Sequence[tuple[float, float]],
) -> tracing.Trace:
    """Trace each f(*values). The first values are the fields, and each has its parts in `cvals`."""
    fields = len(cvals)

    def make(graph: Graph) -> tracing.Trace:
        grids = _Grids(graph, values[0].array.ndim)
        seen = [grids.tracer(value, k < fields) for k, value in enumerate(values)]
        graph.neighbour = grids.neighbour
        changes = []
        try:
            for f in stages:
                value = branches.explore(graph, partial(copies.call, f, *seen))
                changes.append(_new_values(value, seen[:fields]))
        except (IndexError, TypeError) as error:
            if not isinstance(error, TraceError) and (cure := _cure(grids, f, seen)):
                raise TypeError(f"{str(error).rstrip('.')}. {cure}") from error
            raise
        finally:
            graph.neighbour = None  # or the graph would hold the user's arrays in a cycle
        dims = grids.dims or min(grids.ndim, 2)
        first_cval = len(graph.numbers)
        for plane in grids.planes:
            if (field := plane.input - FIRST_ARGUMENT) < fields:
                graph.new_number(cvals[field][plane.part])
        stencil = emit_stencil.plan(graph, dims, fields, grids.planes, changes, first_cval)
        outputs = tuple(tuple(new.values()) for new in changes)
        recipe = Recipe(outputs, len(grids.inputs), False, stencil=stencil)
        return tracing.Trace(graph, recipe, grids.inputs, (), 1, False)

    return tracing.record(make)
