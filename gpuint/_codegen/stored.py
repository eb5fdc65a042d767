"""Values that an inner loop of an ODE's f would compute anew in each pass of an outer one.

In ``W @ np.tanh(y)`` every row needs the same tanh. Such a value is computed once for each index,
into the workspace, and the inner loop reads it from there.
"""

from collections.abc import Iterable, Mapping

from gpuint._codegen.statements import Writer, indent
from gpuint._ir.graph import Graph
from gpuint._ir.operations import LIBRARY, LOOPS, SOLVERS, Op

_COSTLY = (LIBRARY | LOOPS | {Op.DIVIDE, Op.TABLE, Op.GRID}) - {Op.RUNNING}


def find(graph: Graph, vector: int, bound: int) -> dict[int, int]:
    """Return a vector's such nodes in order, with their indices. `bound` is all but its loops."""
    nodes = graph.varying([vector], ~bound | graph.free[graph[vector].operands[0]])
    if graph.among(nodes, Op.RUNNING, *SOLVERS):
        return {}
    indices = {graph.free[n]: n for n in graph.among(nodes, Op.COUNTER)}
    costly, found = set[int](), {}
    for number in nodes:
        node, loops = graph[number], graph.free[number] & ~bound
        if loops and (node.op in _COSTLY or not costly.isdisjoint(node.operands)):
            costly.add(number)
        depth = max((graph[n].get(int) for bit, n in indices.items() if bit & loops), default=0)
        for operand in costly.intersection(node.operands):
            index = indices.get(graph.free[operand] & ~bound)
            if index is not None and graph[index].get(int) < depth and graph.free[operand] & bound:
                found[operand] = index
    return dict(sorted(found.items()))


class StoringWriter(Writer):
    """Writes a function that has such values, given the C for where each begins."""

    def __init__(self, graph: Graph, lanes: int, places: Mapping[int, str]) -> None:
        super().__init__(graph, lanes)
        self.places = places
        self.ready: dict[int, int] = {}

    def address(self, number: int, index: int) -> str:
        """Return where a value lies in the present pass."""
        return f"gi_workspace(job) + ({self.places[number]} + i{index}) * GI_WORK_STRIDE"

    def store(self, values: Mapping[int, int], known: set[int]) -> list[str]:
        """Compute and store some values, by their indices."""
        lines = []
        for number, index in values.items():
            lines += self.block([number], self.lanes, known)
            lines += self.storing_loop(number, index, known)
            self.ready[number] = index
        return lines

    def storing_loop(self, number: int, index: int, known: set[int]) -> list[str]:
        """Store one of them."""
        body = [f"GI_MAYBE_UNUSED const double v{index} = (double)i{index};"]
        body += self.block_within([number], self.lanes | self.graph.free[index], known | {index})
        body += [f"gi_copy_lanes({self.address(number, index)}, v{number});"]
        return [self.opening(index, 64), *indent(body), "}"]

    def block(self, roots: Iterable[int], bound: int, known: set[int]) -> list[str]:
        """Point at the stored values whose loop this is, and compute only what is left."""
        roots, waiting = list(roots), self.ready.keys() - known
        if not waiting:
            return super().block(roots, bound, known)
        lines, needed = [], self.graph.reach(roots, lambda n: n not in known and n not in waiting)
        for number in sorted(waiting & {*roots, *self.graph.operands_of(needed)}):
            if not self.graph.free[number] & ~bound:
                address = self.address(number, self.ready[number])
                lines.append(f"GI_MAYBE_UNUSED const double *v{number} = {address};")
                known.add(number)
        return lines + super().block(roots, bound, known)
