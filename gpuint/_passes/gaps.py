"""Where quad should cut a panel: at singular points, and at the knots of tables along curves.

A *gap* is a function of x that is 0 where an operation is singular. csrc/quad/cuts.h finds its
zeros. A quotient has none of its own: its pole has no integral, unless a root softens it.
"""

from collections.abc import Iterator, Sequence

from gpuint._ir.expressions import Expr
from gpuint._ir.graph import Graph
from gpuint._ir.operations import COSTLY, LOOPS, SOLVERS, Op
from gpuint._ir.records import Family, Trait
from gpuint._passes import dependence, knots, lines
from gpuint._passes.switches import over_loops

MAX_GAPS = 32  # of one value

# The singular points of a last operand, where that is not just 0.
_POINTS: dict[Op, tuple[float, ...]] = {
    **dict.fromkeys([Op.DIVIDE, Op.TAN, Op.HYPOT, Op["VOIGT_PROFILE"]], ()),
    **dict.fromkeys([Op.ARCSIN, Op.ARCCOS, Op.ARCTANH, Op["ERFINV"]], (-1, 1)),
    **dict.fromkeys([Op.NDTRI, Op["BETAINC"], Op["BETAINCC"]], (0, 1)),
    Op.LOG1P: (-1,),
    Op.ARCCOSH: (1,),
    Op["ERFCINV"]: (0, 2),
}
_ONE_SIDED = (Op.SQRT, Op.POWER, Op.LOG, Op.LOG2, Op.LOG10, Op.LOG1P)  # NaN beyond that point


def factors(graph: Graph, number: int, mask: int) -> Iterator[tuple[int, bool]]:
    """Yield the nodes whose zeros are a node's zeros and poles, and whether each is folded.

    A folded one may change its sign while the node does not, as under abs.
    """
    seen, pending = set[tuple[int, bool]](), [(number, False)]
    while pending:
        number, is_folded = entry = pending.pop()
        op, operands = graph[number].op, graph[number].operands
        if entry in seen or not graph.free[number] & mask:
            continue
        seen.add(entry)
        if op is Op.TAN:
            yield from ((graph.add(wave, *operands), is_folded) for wave in (Op.SIN, Op.COS))
        elif op is Op.SELECT or op.family is Family.EXTREME:
            pending += [(each, True) for each in operands[-2:]]
        elif Trait.KEEPS_ZEROS in op.traits or op is Op.DIVIDE:
            inner = operands[:1] if op is Op.POWER else operands
            is_folded |= Trait.FOLDS in op.traits or len(graph.moving(number, mask)) > 1
            pending += [(each, is_folded) for each in inner]
        elif not (op.family is Family.EXPONENTIAL and Trait.NONZERO in op.traits):
            yield entry


def distances(graph: Graph, number: int, has_divisors: bool = False) -> list[Expr]:
    """Return how far an operation's operand is from each of its singular points."""
    op = graph[number].op
    if Trait.SINGULAR not in op.traits:
        return []
    u = Expr(graph, graph[number].operands[0 if op is Op.POWER else -1])
    if has_divisors and op is Op.DIVIDE:
        return [u]
    return [u - point if point else u for point in _POINTS.get(op, (0,))]


def _of_all_terms(gap: Expr, outside: int) -> int:
    """Return one gap with the zeros that another has in any pass of the loops that it lies in."""
    graph = gap.graph
    if not graph.free[gap.node] & ~outside:
        return gap.node
    least = over_loops(graph, Op.AMIN, abs(gap).node, outside)
    sign = over_loops(graph, Op.PROD, Op.COPYSIGN(1, gap).node, outside)
    return graph.add(Op.COPYSIGN, least, sign)


def _is_worth_searching(graph: Graph, x: int, gap: int, may_cross: bool, outside: int) -> bool:
    """Say whether a gap could vanish inside the range, and costs little beside the integrand.

    One that may not cross 0, since f is NaN beyond, may still touch it.
    """
    nodes = graph.varying([gap], graph.free[x])
    if gap in lines.straight_lines(graph, x, nodes):
        return may_cross
    is_slow = graph.among(nodes, *LOOPS) or graph.free[gap] & ~outside
    return not is_slow or (may_cross and not graph.among(nodes, *COSTLY))


def _own_nodes(graph: Graph, x: int, parts: Sequence[int], outside: int) -> list[int]:
    """Return the nodes that depend on x, and can be computed without an inner solver."""
    nodes = graph.varying(parts, graph.free[x])
    inner = graph.bits(graph[n].operands[0] for n in graph.among(nodes, *SOLVERS)) & ~outside
    costly = dependence.resting_on(graph, nodes, {Op.RUNNING, *SOLVERS})
    return [n for n in nodes if n not in costly and not graph.free[n] & inner]


def find(graph: Graph, x: int, parts: Sequence[int], outside: int) -> list[int]:
    """Return the gaps of one value of an integrand. `outside` has the binders around it."""
    mask = graph.free[x]
    outside |= mask
    has_choice = bool(graph.among(graph.varying(parts, mask), Op.SELECT))
    found: list[Expr] = []
    for number in _own_nodes(graph, x, parts, outside):
        op, last = graph[number].op, graph[number].operands[-1:]
        for distance in distances(graph, number):
            for factor, is_folded in factors(graph, distance.node, mask):
                may_cross = is_folded or has_choice or op not in _ONE_SIDED
                if _is_worth_searching(graph, x, factor, may_cross, outside):
                    gap = Expr(graph, factor)
                    if op is Op.POWER and not graph.bits(last) & mask:
                        p = Expr(graph, *last)
                        gap = Op.SELECT(p == Op.FLOOR(abs(p)), 1, gap)
                    found.append(gap)
    return list(dict.fromkeys(_of_all_terms(gap, outside) for gap in found))[:MAX_GAPS]


def curves(graph: Graph, x: int, parts: Sequence[int], outside: int) -> list[knots.Lookup]:
    """Return the coordinates of tables whose knots are no break points from the start."""
    mask = graph.free[x]
    nodes = _own_nodes(graph, x, parts, outside | mask)
    if not (found := [lookup for number in nodes for lookup in knots.lookups(graph, number)]):
        return []
    straight = lines.straight_lines(graph, x, nodes)
    return [
        lookup
        for lookup in dict.fromkeys(found)
        if graph.free[lookup.point] & ~outside == mask and not graph.bits(lookup.knots) & ~outside
        if knots.next_knot(graph, x, lookup, straight) is None
    ][:MAX_GAPS]
