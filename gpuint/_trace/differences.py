"""Stable forms of the differences that cancel near 0, where an adaptive rule is sure to look."""

from gpuint._ir.expressions import Expr
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op

_FUNCTIONS = frozenset([Op.EXP, Op.COS, Op.SIN])


def stable(graph: Graph, a: int, b: int) -> int | None:
    """Return a - b if it is exp(u) - 1, cos(u) - 1 or sin(u) - u cos(u), or the reverse of one."""
    for first, second in ((a, b), (b, a)):
        node = graph.nodes[first]
        if node.op not in _FUNCTIONS:
            continue
        u = Expr(graph, node.operands[0])
        if node.op is Op.SIN:
            if not _is_times_cosine(graph, second, u.node):
                continue
            difference = u * (u * Op["SPHERICAL_JN"](1, u))
        elif graph.value_of(second) != 1:
            continue
        elif node.op is Op.EXP:
            difference = Op.EXPM1(u)
        else:
            difference = -2 * Op.SQUARE(Op.SIN(0.5 * u))
        return (difference if first == a else -difference).node
    return None


def _is_times_cosine(graph: Graph, number: int, u: int) -> bool:
    """Say whether a node is u cos(u)."""
    node = graph[number]
    return node.op is Op.MULTIPLY and any(
        graph[cosine].op is Op.COS
        and _are_same(graph, graph[cosine].operands[0], u)
        and _are_same(graph, factor, u)
        for factor, cosine in (node.operands, node.operands[::-1])
    )


def _are_same(graph: Graph, a: int, b: int, depth: int = 4) -> bool:
    """Compare two products. Each use of one of the user's numbers is a node of its own."""
    value, left, right = graph.value_of(a), graph[a], graph[b]
    if a == b or (value is not None and value == graph.value_of(b)):
        return True
    if not depth or left.op is not right.op or left.op not in (Op.MULTIPLY, Op.DIVIDE):
        return False
    orders = [right.operands, right.operands[::-1]][: 1 + (left.op is Op.MULTIPLY)]
    p, q = left.operands
    return any(
        _are_same(graph, p, r, depth - 1) and _are_same(graph, q, s, depth - 1) for r, s in orders
    )
