"""The functions of `stencil.evolve` as C. csrc/stencil/rule.h describes what that defines."""

from collections.abc import Iterable, Mapping, Sequence
from string import Template

from gpuint._codegen.statements import Writer, indent
from gpuint._ir import blame
from gpuint._ir.graph import ELEMENT, Graph
from gpuint._ir.nodes import Cell
from gpuint._ir.operations import COSTLY, LOOPS, SOLVERS, Op
from gpuint._ir.recipe import FIRST_ARGUMENT, Layout, Plane, Recipe, Stencil

_MOST_READS = 512  # each takes room on a CPU thread's stack
_MOST_HELD = 32  # new values of a GPU thread's run: more would spill by the kilobyte
_FUSED_THREADS, _FUSED_WIDTH, _SHARED_WORDS = 512, 64, 48 * 1024 // 8

_STENCIL = Template("""
#include "stencil/rule.h"
$constants
GI_FOLDED gi_plane gi_planes[] = $planes;
GI_FOLDED gi_neighbour gi_reads[] = $reads;
GI_FOLDED gi_stage gi_stages[] = $stages;
#include "stencil/cells.h"

GI_INLINE void gi_rule(const gi_function_job *job, int stage, double step, const gi_cells *cells,
                       double *out) {
$body
}""")


def _reads(graph: Graph, roots: Iterable[int]) -> list[int]:
    return graph.among(graph.reach(roots), Op.CELL)


def _reach(graph: Graph, reads: Sequence[int]) -> list[tuple[int, int]]:
    """Return how far some reads go to each side, along x, y and z."""
    offsets = zip((0, 0, 0), *(graph[number].get(Cell).offset for number in reads), strict=True)
    return [(-min(along), max(along)) for along in offsets]


def plan(
    graph: Graph,
    dims: int,
    fields: int,
    planes: Sequence[Plane],
    changes: Sequence[Mapping[int, int]],
    first_cval: int,
) -> Stencil:
    """Lay out a stencil, given each stage's new nodes by plane. A long one gets short runs."""
    ops = [graph[n].op for new in changes for n in graph.reach(new.values())]
    if not SOLVERS.isdisjoint(ops):
        raise blame.refuse(
            "is given a rule that calls quad or ode.solve. Use fixed_quad, or a table"
        )
    reads = [_reads(graph, new.values()) for new in changes]
    if (most := max(map(len, reads))) > _MOST_READS:
        raise blame.refuse(
            f"is given a rule that reads {most} values, but the limit is {_MOST_READS}. Split it "
            "into a list of functions"
        )
    reaches = [[max(sides) for sides in _reach(graph, each)] for each in reads]
    reach, spread = (tuple(map(total, zip(*reaches, strict=True))) for total in (max, sum))
    size = sum(300 if op in LOOPS or op is Op.REDUCE else 30 if op in COSTLY else 1 for op in ops)
    cells = 1 if dims == 1 or size > 300 else 2 if size > 120 else 4 if size > 40 else 8
    while cells > 1 and cells * max(map(len, changes)) > _MOST_HELD:
        cells //= 2
    room = _SHARED_WORDS // len(planes) - 2 * (reach[1] * _FUSED_WIDTH + reach[0])
    fused = min(room // _FUSED_THREADS, 600 // max(size, 1), 8) if dims < 3 else 0
    masks = tuple(sum({1 << planes[k].input - FIRST_ARGUMENT for k in new}) for new in changes)
    layout = Layout(dims, fields, masks, reach, cells, max(fused, 0), spread[:2])
    return Stencil(layout, tuple(planes), tuple(map(tuple, changes)), first_cval)


class _StencilWriter(Writer):
    def __init__(self, graph: Graph, reads: Sequence[int]) -> None:
        super().__init__(graph, ELEMENT)
        self.places = {number: k for k, number in enumerate(reads)}

    def expression(self, number: int) -> str:
        node = self.graph[number]
        if node.op is Op.CELL:
            return f"GI_CELL({self.places[number]}, {node.get(Cell).plane:d})"
        return "step" if node.op is Op.TIME_STEP else super().expression(number)


def _braced(value: object) -> str:
    return f"{{{', '.join(map(_braced, value))}}}" if isinstance(value, Sequence) else f"{value:d}"


def text(graph: Graph, recipe: Recipe, stencil: Stencil) -> str:
    """Return the stencil's tables and its function."""
    layout, body = stencil.layout, []
    reads: list[Cell] = []
    stages: list[tuple[int, int, int, list[tuple[int, int]]]] = []
    for stage, (planes, roots) in enumerate(zip(stencil.changes, recipe.outputs, strict=True)):
        own = _reads(graph, roots)
        stages.append((len(reads), len(own), layout.changes[stage], _reach(graph, own)))
        reads += [graph[number].get(Cell) for number in own]
        writer = _StencilWriter(graph, own)
        lines = writer.block(roots, ELEMENT, set())
        for plane, root in zip(planes, roots, strict=True):
            lines.append(f"GI_EACH out[{plane} * GI_LANES + l] = {writer.value(root)};")
        body += [f"if (stage == {stage}) {{", *indent(lines), "}"]
    constants = {
        "GRID_DIMS": layout.dims,
        "STAGES": len(stages),
        "PLANES": len(stencil.planes),
        "FIELD_PLANES": sum(each.input < FIRST_ARGUMENT + layout.fields for each in stencil.planes),
        "FIRST_CVAL": stencil.first_cval,
        "MOST_READS": max(1, *(stage[1] for stage in stages)),
        **{f"REACH_{axis}": reach for axis, reach in zip("XYZ", layout.reach, strict=True)},
        "CELLS": layout.cells,
        "FUSED_CELLS": layout.fused_cells,
    }
    return _STENCIL.substitute(
        constants="\n".join(f"#define GI_{name} {value:d}" for name, value in constants.items()),
        planes=_braced(stencil.planes),
        reads=_braced(reads or [(0, (0, 0, 0))]),
        stages=_braced(stages),
        body="\n".join(indent(body)),
    )
