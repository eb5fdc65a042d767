"""Nodes that are straight lines in a variable, and the break points that follow from them."""

import math
from collections.abc import Iterable

from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._ir.records import Family
from gpuint._passes.dependence import is_linear

Line = tuple[int, int]  # the nodes of a scale and a shift


def straight_lines(graph: Graph, x: int, nodes: Iterable[int], mask: int = 0) -> dict[int, Line]:
    """Return the scale and shift of each of some ordered nodes that is scale * x + shift.

    If x is no binder itself, `mask` has the bit of the one that moves it.
    """
    zero, mask = graph.literal(0), mask or graph.free[x]
    lines = {x: (graph.literal(1), zero)}
    for number in nodes:
        node, moving = graph[number], graph.moving(number, mask)
        if moving and all(each in lines for each in moving) and is_linear(graph, number, mask):
            is_sum = node.op.family is Family.LINEAR
            rows = [lines.get(each, (zero if is_sum else each, each)) for each in node.operands]
            scale, shift = (graph.add(node.op, *column) for column in zip(*rows, strict=True))
            lines[number] = scale, shift
    return lines


def next_zero(graph: Graph, x: int, line: Line, sign: int) -> int:
    """Return a line's zero in the same terms, or infinity unless that comes after x."""
    scale, shift = line
    zero = graph.add(Op.DIVIDE, shift, graph.add(Op.NEGATIVE, graph.add(Op.MULTIPLY, scale, sign)))
    return graph.add(Op.SELECT, graph.add(Op.LESS, x, zero), zero, graph.literal(math.inf))
