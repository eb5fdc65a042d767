"""Long vectors that depend on a point of the cube: running sums, and values worth storing.

A lazy vector's item is computed wherever it is used. That would make `cumsum(z)`, or `matrix @ z`
for a costly z, compute all of z for each item. So one loop materialises such a vector, and its
users load it. A running sum that a single loop reads in order needs no memory.
"""

import collections

from gpuint._ir.graph import ELEMENT, Graph
from gpuint._ir.operations import COSTLY, LOOPS, Op

_WORTH_STORING = COSTLY | LOOPS | {Op.RUNNING, Op.DIVIDE, Op.SQRT}


def arrange(graph: Graph, roots: list[int]) -> list[int]:
    """Return the roots, whose loops are complete, with just that in memory which is worth it."""
    while (load := _read_in_order(graph, roots)) is not None:
        vector, position = graph[load].operands
        index, term = graph[vector].operands
        direct = graph.substitute([term], {index: position})[0]
        roots = graph.rewrite(roots, {load: direct}, lambda _: True)
    while repeated := _repeated(graph, roots):
        loads = {
            number: graph.add(Op.LOAD_ITEM, graph.add(Op.MATERIALISE, index, number), index)
            for number, index in repeated.items()
        }
        roots = graph.rewrite(roots, loads, lambda _: True)
    return roots


def _read_in_order(graph: Graph, roots: list[int]) -> int | None:
    """Find the only load of some vector, at the index of a loop as long as the vector."""
    loads = collections.defaultdict(list)
    for number in graph.among(graph.reach(roots), Op.LOAD_ITEM):
        loads[graph[number].operands[0]].append(number)
    for vector, (load, *others) in loads.items():
        index, position = graph[graph[vector].operands[0]], graph[graph[load].operands[1]]
        if not others and position.op is Op.COUNTER and position.operands == index.operands:
            return load
    return None


def _repeated(graph: Graph, roots: list[int]) -> dict[int, int]:
    """Find costly nodes that an inner loop computes again for each pass of an outer one."""
    point, found = graph.free[graph.add(Op.POINT)], {}
    for loop in graph.among(graph.reach(roots), *LOOPS):
        if not graph.free[loop] & ~(ELEMENT | point):
            continue
        index, term = graph[loop].operands
        for number in graph.frontier([term], ELEMENT | point | graph.free[index]):
            steps = graph.varying([number], graph.free[index])
            if graph.free[number] & point and graph.among(steps, *_WORTH_STORING):
                found[number] = index
    return found
