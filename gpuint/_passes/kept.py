"""Long vectors that depend on a point of the cube: running sums, and values worth keeping.

A lazy vector's item is computed wherever it is used. That would make `cumsum(z)`, or `matrix @ z`
for a costly z, compute all of z for each item. So one loop keeps such a vector in memory, and its
users recall it. A running sum that a single loop reads in order needs no memory.
"""

import collections

from gpuint._ir.graph import ELEMENT, LOOPS, Graph
from gpuint._ir.operations import LIBRARY

_COSTLY = LIBRARY | LOOPS | {"running", "table", "divide", "sqrt"}


def _outside_loops(graph: Graph) -> int:
    return ELEMENT | graph.free[graph.add("point", None)]


def arrange(graph: Graph, roots: list[int]) -> list[int]:
    """Return the roots, whose loops are complete, keeping in memory just what is worth it."""
    while (recall := _read_in_order(graph, roots)) is not None:
        keep, position = graph.nodes[recall][2:]
        index, term = graph.nodes[keep][2:]
        direct = graph.substitute([term], {index: position})[0]
        roots = graph.rewrite(roots, {recall: direct}, lambda _: True)
    while repeated := _repeated(graph, roots):
        recalls = {
            number: graph.add("recall", None, graph.add("keep", None, index, number), index)
            for number, index in repeated.items()
        }
        roots = graph.rewrite(roots, recalls, lambda _: True)
    return roots


def _read_in_order(graph: Graph, roots: list[int]) -> int | None:
    """Find the only recall of some vector, at the index of a loop as long as the vector."""
    recalls = collections.defaultdict(list)
    for number in graph.reach(roots):
        if graph.nodes[number][0] == "recall":
            recalls[graph.nodes[number][2]].append(number)
    for keep, (recall, *others) in recalls.items():
        index, position = graph.nodes[graph.nodes[keep][2]], graph.nodes[graph.nodes[recall][3]]
        if not others and position[0] == "index" and position[2] == index[2]:
            return recall
    return None


def _repeated(graph: Graph, roots: list[int]) -> dict[int, int]:
    """Find costly nodes that an inner loop computes again for each pass of an outer one."""
    outside, point = _outside_loops(graph), graph.free[graph.add("point", None)]
    found = {}
    for loop in graph.reach(roots):
        if graph.nodes[loop][0] not in LOOPS or not graph.free[loop] & ~outside:
            continue
        index, term = graph.nodes[loop][2:]
        for number in graph.frontier([term], outside | graph.free[index]):
            if graph.free[number] & point and _is_costly(graph, number, index):
                found[number] = index
    return found


def _is_costly(graph: Graph, root: int, index: int) -> bool:
    steps = graph.reach([root], lambda number: graph.free[number] & graph.free[index])
    return any(graph.nodes[number][0] in _COSTLY for number in steps)
