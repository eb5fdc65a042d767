"""The edges of an integrand: the places where it jumps, or is singular."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gpuint._ir import blame
from gpuint._ir.expressions import Expr, total
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import EXPECT_ONE, Ode, Settings, Table, Walk
from gpuint._ir.operations import SOLVERS, Op
from gpuint._ir.records import Family, Trait
from gpuint._passes import dependence, derivatives, gaps, knots

_KEEPING_SIGN = (Op.MULTIPLY, Op.DIVIDE, Op.SQRT, Op.CBRT)
_SHARP = 2.0**36  # an offset over the width of a transition that floats cannot resolve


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
    """Return its edges. A product or a root that is compared with 0 has those of its operand."""
    if graph.literal(derivatives.HUGE) in graph[number].operands:  # only a guard against overflow
        return []
    for own, other in (graph[number].operands, graph[number].operands[::-1]):
        is_zero = graph[other].literal == 0 or graph.value_of(other) == 0
        level = own
        while is_zero and graph[level].op in _KEEPING_SIGN and len(graph.moving(level, mask)) == 1:
            (level,) = graph.moving(level, mask)
        if level != own:
            return [Edge(number, _sign(Expr(graph, level)), level, True)]
    return [Edge(number, number, graph.add(Op.SUBTRACT, *graph[number].operands), True)]


def _of_equality(graph: Graph, number: int, mask: int) -> Iterator[Edge]:
    """Yield the kinks at which an equality may start to hold for a stretch, as max(x, p) == p."""
    if graph.literal(math.inf) in graph[number].operands:
        return
    for kink in graph.varying([number], mask):
        op, x = graph[kink].op, [Expr(graph, each) for each in graph[kink].operands]
        if op.family is Family.EXTREME:
            yield from _of_comparison(graph, (x[1] > x[0]).node, mask)
        elif op is Op.ABSOLUTE:  # which is flat only with another term, as in x + |x|
            (rest,) = graph.rewrite(
                [number], {kink: graph.literal(1)}, lambda n: graph.free[n] & mask
            )
            if graph.free[rest] & mask:
                yield from _of_comparison(graph, (x[0] > 0).node, mask)
        elif op is Op.TABLE and graph[kink].get(Table).degree == 1:
            (lookup,) = knots.lookups(graph, kink)
            yield Edge(kink, knots.knots_passed(graph, lookup).node, lookup.point, True)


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
    elif node.op is Op.EQUAL or (node.op is Op.POWER and graph.value_of(x[0].node) == 0):
        yield from _of_equality(graph, number, mask)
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


def _offset(graph: Graph, u: int, mask: int) -> Expr:
    """Return the size of a node's constant term. Its rounding is in proportion to that."""
    linear = graph.reach(
        [u], lambda n: graph.free[n] & mask and dependence.is_linear(graph, n, mask)
    )
    rest = {n for n in {u, *graph.operands_of(linear)} - {*linear} if graph.free[n] & mask}
    zeros = dict.fromkeys(rest, graph.literal(0))
    return abs(Expr(graph, *graph.rewrite([u], zeros, lambda n: graph.free[n] & mask)))


def _terms(graph: Graph, number: int, mask: int) -> list[int]:
    """Return the terms of a sum. One that is constant stays whole."""
    sums = graph.reach([number], lambda n: graph.free[n] & mask and graph[n].op is Op.ADD)
    return sorted({number, *graph.operands_of(sums)} - {*sums})


def _base_of_square(graph: Graph, number: int) -> int | None:
    op, operands = graph[number].op, graph[number].operands
    is_square = op is Op.SQUARE or (op is Op.MULTIPLY and operands[0] == operands[1])
    return operands[0] if is_square else None


def _is_sum_of_squares(graph: Graph, number: int) -> bool:
    return all(_base_of_square(graph, n) is not None for n in _terms(graph, number, -1))


def _transitions(graph: Graph, number: int, mask: int, inner: int) -> Iterator[tuple[int, Expr]]:
    """Yield nodes across whose zeros an operation changes fast, each with that change's width.

    An inner integral of a function of u * u + y * y may jump where u is 0, as a sheet's field does.
    """
    op, operands, one = graph[number].op, graph[number].operands, Expr(graph, graph.literal(1))
    if op.family is Family.SIGMOID:
        yield operands[0], one
    elif op in (Op.HYPOT, Op.ARCTAN2):
        for u, other in (operands[::-1], operands)[: 1 + (op is Op.HYPOT)]:
            if other in graph.zeros or graph.free[other] & inner:
                yield u, one.constant(0)
            elif not graph.free[other] & mask:
                yield u, abs(Expr(graph, other))
    for distance in gaps.distances(graph, number, has_divisors=True):
        for zero in _zeros(graph, distance.node, mask):
            terms = _terms(graph, zero, mask | inner)
            own = [n for n in terms if graph.free[n] & mask and not graph.free[n] & inner]
            fixed = total(Expr(graph, n) for n in terms if not graph.free[n] & (mask | inner))
            if len(own) == 1 and graph[own[0]].op is Op.EXP:  # as in 1 / (1 + exp(u))
                yield graph[own[0]].operands[0], one
            elif len(own) == 1 and (base := _base_of_square(graph, own[0])) is not None:
                yield base, Op.SQRT(abs(fixed)) if fixed else one.constant(0)


def _sharp(graph: Graph, number: int, mask: int, inner: int) -> Iterator[Edge]:
    """Yield the edges of a smooth operation, where it has become a step to within rounding."""
    for u, width in _transitions(graph, number, mask, inner):
        if graph.free[u] & mask and not graph.free[u] & inner:
            is_sharp = _SHARP * width <= _offset(graph, u, mask)
            yield Edge(number, _sign(Op.SELECT(is_sharp, Expr(graph, u), 0)), u, False)


def _bound_within(graph: Graph, nodes: Sequence[int], mask: int) -> int:
    return graph.bits(graph[n].operands[0] for n in graph.among(nodes, *SOLVERS)) & ~mask


def _poles(graph: Graph, number: int, mask: int) -> list[int]:
    """Return the nodes at whose changes of sign an operation is singular."""
    if graph[number].op is Op.TAN:
        return [graph.add(Op.COS, *graph[number].operands)]
    distances = gaps.distances(graph, number, has_divisors=True)
    zeros = (each for distance in distances for each in _zeros(graph, distance.node, mask))
    return [each for each in zeros if not _is_sum_of_squares(graph, each)]


def find(graph: Graph, roots: Sequence[int], mask: int, has_poles: bool = True) -> list[Edge]:
    """Return the edges along the variables in `mask`, with those of operands first."""
    nodes = _varying(graph, roots, mask)
    inner = _bound_within(graph, nodes, mask)
    opaque, found = dependence.resting_on(graph, nodes), list[Edge]()
    for number in (n for n in nodes if not graph.free[n] & inner):
        found += _jumps(graph, number, mask)
        if has_poles and number not in opaque:
            zeros = _poles(graph, number, mask)
            found += (Edge(number, _sign(Expr(graph, each)), each, False) for each in zeros)
        elif graph[number].op is Op.DIVIDE:  # as in u / abs(u)
            above, below = ({*gaps.factors(graph, n, mask)} for n in graph[number].operands)
            signs = (n for n, is_folded in above if not is_folded and (n, True) in below)
            found += (Edge(number, _sign(Expr(graph, each)), each, True) for each in sorted(signs))
    for number in (n for n in nodes if has_poles and n not in opaque):
        found += _sharp(graph, number, mask, inner)
    return [edge for edge in dict.fromkeys(found) if graph.free[edge.side] & mask]


def latent_jumps(graph: Graph, roots: Sequence[int], mask: int) -> list[int]:
    """Return signs that change at the moving jumps which no operation makes by itself.

    Those are a pole that is bounded again, as in arctan(1 / u); the end of a domain, where the NaN
    beyond is replaced; and a transition that is too sharp. Most integrands never reach them.
    """
    nodes = graph.varying(roots, mask)
    inner, opaque = _bound_within(graph, nodes, mask), dependence.resting_on(graph, nodes)
    own = {n for n in nodes if graph.free[n] & graph.seeds and not graph.free[n] & inner} - opaque
    families = Family.SIGMOID, Family.EXTREME, Family.EXPONENTIAL
    bounded = graph.varying([n for n in nodes if graph[n].op.family in families], mask)
    found = [(edge.side, edge.level) for n in sorted(own) for edge in _sharp(graph, n, mask, inner)]
    for number in graph.among(sorted(own & {*bounded}), Op.DIVIDE, Op.TAN, Op.POWER):
        is_power, last = graph[number].op is Op.POWER, Expr(graph, graph[number].operands[-1])
        for u in _poles(graph, number, mask):
            sign = Expr(graph, _sign(Expr(graph, u)))
            found.append(((Op.SELECT(last > 0, 0, sign) if is_power else sign).node, u))
    for number in sorted(own & {*graph.varying(graph.among(nodes, Op.ISNAN), mask)}):
        if Trait.SINGULAR in graph[number].op.traits and graph[number].op is not Op.DIVIDE:
            side = Op.SELECT(Op.ISNAN(Expr(graph, number)), -1, 1).node
            found += ((side, u) for u in _poles(graph, number, mask))
    return [*dict.fromkeys(side for side, level in found if graph.free[level] & graph.seeds)]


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
