"""u log(u) is 0 where a difference u has been rounded to 0, as 1 - p is in a binary entropy.

An integrand gets that limit in place of NaN. Where u has underflowed, the guard's bounds give it.
"""

import itertools
from collections.abc import Sequence

from gpuint._ir.expressions import Expr
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._passes import dependence


def _scaled_from(graph: Graph, number: int, mask: int) -> int:
    """Return what a node is a constant multiple of."""
    while graph[number].op in (Op.NEGATIVE, Op.MULTIPLY, Op.DIVIDE):
        if not graph.free[number] & mask or not dependence.is_linear(graph, number, mask):
            break
        (number,) = graph.moving(number, mask)
    return number


def _differences(graph: Graph, product: int, mask: int) -> list[int]:
    """Return u and v, if a node is a constant times u log(v), and both are differences.

    They are seldom one node, since each 1 that the user writes is a number of its own.
    """
    factors = [_scaled_from(graph, each, mask) for each in graph.moving(product, mask)]
    for u, log in itertools.permutations(factors, 2):
        if graph[log].op in (Op.LOG, Op.LOG2, Op.LOG10):
            pair = [u, _scaled_from(graph, graph[log].operands[0], mask)]
            return pair if graph.among(pair, Op.SUBTRACT) == pair else []
    return []


def completed(graph: Graph, roots: Sequence[int], mask: int) -> list[int]:
    """Return the roots with those limits. `mask` has the variables of integration."""
    new: dict[int, int] = {}
    for number in graph.varying(roots, mask):
        if not new.keys().isdisjoint(graph[number].operands):
            new[number] = graph.copy(number, new)
        if graph[number].op is Op.MULTIPLY and (pair := _differences(graph, number, mask)):
            u, v, product = (Expr(graph, new.get(each, each)) for each in (*pair, number))
            new[number] = Op.SELECT((u == 0) & (v == 0), 0, product).node
    return [new.get(root, root) for root in roots]
