"""The edges of an integrand: the places where it jumps, or is singular."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gpuint._ir import blame
from gpuint._ir.expressions import Expr
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import EXPECT_ONE, Ode, Settings, Table, Walk
from gpuint._ir.operations import SOLVERS, Op
from gpuint._ir.records import Family
from gpuint._passes import dependence, gaps, knots


class Edge(NamedTuple):
    """Places at which one operation jumps or is singular."""

    node: int  # that operation
    side: int  # a node that is constant between them
    level: int  # and a smooth one, which keeps its value on each as that moves
    is_jump: bool


def _sign(u: Expr) -> int:
    return ((u > 0) - Op.LESS(u, 0)).node


def _zeros(graph: Graph, number: int, mask: int) -> list[int]:
    return list(dict.fromkeys(factor for factor, _ in gaps.factors(graph, number, mask)))


def _of_comparison(graph: Graph, number: int, mask: int) -> list[Edge]:
    """Return its edges. A product that is compared with 0 has those of its factors."""
    for own, other in (graph[number].operands, graph[number].operands[::-1]):
        is_zero = graph[other].literal == 0 or graph.value_of(other) == 0
        if is_zero and graph[own].op in (Op.MULTIPLY, Op.DIVIDE):
            parts = graph.moving(own, mask)
            if len(parts) == 1:
                return [Edge(number, _sign(Expr(graph, parts[0])), parts[0], True)]
    return [Edge(number, number, graph.add(Op.SUBTRACT, *graph[number].operands), True)]


def _may_jump(graph: Graph, table: int) -> Expr | None:
    """Return whether a table's value jumps at some knot, or None if it is known not to."""
    one = Expr(graph, graph.literal(1))
    if graph[table].op is Op.GRID:
        return None if all(each.degree for each in knots.lookups(graph, table)) else one
    own = graph[table].get(Table)
    if own.terms or own.order:
        return None if own.order < own.joins else one
    return knots.has_repeats(graph, *knots.lookups(graph, table))


def _jumps(graph: Graph, number: int, mask: int) -> Iterator[Edge]:
    node, x = graph[number], [Expr(graph, each) for each in graph[number].operands]
    if node.op in (Op.LESS, Op.LESS_EQUAL):
        yield from _of_comparison(graph, number, mask)
    elif node.op.family is Family.ROUNDING:
        yield Edge(number, number, x[0].node, True)
    elif node.op is Op.FMOD:
        yield Edge(number, Op.TRUNC(x[0] / x[1]).node, (x[0] / x[1]).node, True)
    elif node.op in (Op.COPYSIGN, Op.ARCTAN2):
        level = x[node.op is Op.COPYSIGN]
        yield Edge(number, Op.COPYSIGN(1, level).node, level.node, True)
    elif (lookups := knots.lookups(graph, number)) and (jumps := _may_jump(graph, number)):
        for lookup in lookups:
            point = Op.SELECT(jumps, Expr(graph, lookup.point), 0).node
            side = knots.knots_passed(graph, lookup._replace(point=point))
            yield Edge(number, side.node, lookup.point, True)


def _varying(graph: Graph, roots: Sequence[int], mask: int) -> list[int]:
    """Return the nodes that vary, less those that only steer an ODE whose solution cannot leap."""
    nodes, steering, ends = graph.varying(roots, mask), set[int](), list[int]()
    for ode in (Ode(*graph[number].operands) for number in graph.among(nodes, Op.ODE)):
        if not graph.among([ode.event, ode.amounts], Op.VECTOR):
            settings = Settings(*graph[ode.settings].items)
            steering |= {ode.settings, ode.next_break}
            ends += settings.start, settings.end
    if not steering:
        return nodes
    return graph.reach([*roots, *ends], lambda n: graph.free[n] & mask and n not in steering)


def find(graph: Graph, roots: Sequence[int], mask: int, has_poles: bool = True) -> list[Edge]:
    """Return the edges along the variables in `mask`, with those of operands first."""
    nodes = _varying(graph, roots, mask)
    inner = graph.bits(graph[n].operands[0] for n in graph.among(nodes, *SOLVERS)) & ~mask
    opaque, found = dependence.resting_on(graph, nodes), list[Edge]()
    for number in (n for n in nodes if not graph.free[n] & inner):
        found += _jumps(graph, number, mask)
        if has_poles and number not in opaque:
            for distance in gaps.distances(graph, number, has_divisors=True):
                zeros = _zeros(graph, distance.node, mask)
                found += (Edge(number, _sign(Expr(graph, each)), each, False) for each in zeros)
        elif graph[number].op is Op.DIVIDE:  # as in u / abs(u)
            above, below = ({*gaps.factors(graph, n, mask)} for n in graph[number].operands)
            signs = (n for n, is_folded in above if not is_folded and (n, True) in below)
            found += (Edge(number, _sign(Expr(graph, each)), each, True) for each in sorted(signs))
    return [edge for edge in dict.fromkeys(found) if graph.free[edge.side] & mask]


def check_visible(graph: Graph, roots: Sequence[int], mask: int, seeds: int) -> None:
    """Refuse moving jumps that `find` cannot place."""
    nodes = graph.varying(roots, mask)
    for number in graph.among(nodes, Op.WALK):
        if graph[Walk.of(graph[number]).piece].literal != EXPECT_ONE and graph.free[number] & seeds:
            raise blame.refuse(
                "takes a second derivative of nested integrals, of which the inner has an edge "
                "that moves. Make that edge a limit of the inner integral"
            )
    for number in graph.among(nodes, Op.EQUAL):
        extremes = graph.among(graph.moving(number, mask), Op.AMAX, Op.AMIN)
        if extremes and graph.free[number] & seeds:
            raise blame.refuse(
                "differentiates an integral of which of a long array's values is the largest or "
                "the least, or twice one of that value. Use scipy.special.logsumexp, or a short "
                "array"
            )


def refuse_moving_edges(graph: Graph, roots: Sequence[int], mask: int, rule: str) -> None:
    """Refuse an integrand of `mask`'s variables with a jump that a derivative would have to follow.

    Call it while the parameters are still seeds, from within the function that is differentiated.
    """
    check_visible(graph, roots, mask, graph.seeds)
    if any(graph.free[edge.level] & graph.seeds for edge in find(graph, roots, mask, False)):
        raise blame.refuse(
            f"differentiates {rule} of a function whose step moves with the parameter or with a "
            "limit. Only quad follows such an edge, so nest calls of that; or if the branches "
            "meet, write them with maximum, minimum or abs"
        )
