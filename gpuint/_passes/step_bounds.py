"""The form in which f and the event of a system of ODEs are enclosed over one step."""

import math

from gpuint._ir.expressions import Expr
from gpuint._ir.graph import Graph
from gpuint._ir.operations import CHOICES, NONLINEAR, SOLVERS, Op
from gpuint._ir.records import Family
from gpuint._passes import dependence, singularities

_SAMPLES = 9  # of a step, at Chebyshev's points


def ends(graph: Graph) -> tuple[int, int]:
    """Return the variables for a step's first and last time."""
    return graph.add(Op.VARIABLE, attribute="first"), graph.add(Op.VARIABLE, attribute="last")


def _samples(
    graph: Graph, time: int, nodes: list[int], equations: int
) -> tuple[int, dict[int, int]]:
    """Return the index of a step's samples, and some nodes at that sample."""
    index = graph.add(Op.COUNTER, graph.literal(_SAMPLES), attribute=0)
    first, last = (Expr(graph, end) for end in ends(graph))
    u = 0.5 - 0.5 * Op.COS(Expr(graph, index) * (math.pi / (_SAMPLES - 1)))
    new = {time: (first * (1 - u) + last * u).node}
    for number in nodes:
        if graph[number].op is Op.STATE:
            position = graph[number].operands[1]
            places = (Expr(graph, new.get(position, position)) + k * equations for k in range(4))
            y, rise, early, late = (Op.STATE(first, place) for place in places)
            new[number] = (y + u * (rise + (1 - u) * (early + u * late))).node
        elif number != time:
            new[number] = graph.copy(number, new)
    return index, new


def prepare(graph: Graph, time: int, roots: list[int], equations: int) -> list[int]:
    """Return the roots as they are to be enclosed.

    Samples tighten the operands that interval arithmetic may overestimate. A quotient is told what
    is known of its singularity, and an inner solver is not looked into.
    """

    def varies(number: int) -> int:
        return graph.free[number] & graph.free[time]

    def gap_of(number: int) -> int:
        return graph.add(Op.SUBTRACT, *graph[number].operands)

    nodes = graph.reach(roots, lambda n: varies(n) and graph[n].op not in SOLVERS)
    opaque = dependence.resting_on(graph, graph.reach(roots, varies))
    nodes = sorted({*nodes, *map(gap_of, graph.among(nodes, *CHOICES))})
    opaque |= {n for n in nodes if not opaque.isdisjoint(graph[n].operands)}
    plain = [number for number in nodes if number not in opaque]
    loose = dependence.loose(graph, plain, graph.free[time])
    (index, sampled), new = _samples(graph, time, plain, equations), dict[int, int]()

    def tightened(n: int) -> int:
        bound = new[n] if n in new else graph.copy(n, new) if varies(n) else n
        if n not in loose:
            return bound
        extremes = (graph.add(loop, index, sampled[n]) for loop in (Op.AMIN, Op.AMAX))
        return graph.add(Op.TIGHTENED, bound, *extremes)

    for number in nodes:
        op, operands = graph[number].op, graph[number].operands
        if op in (Op.FIELD, Op.SOLVED):
            new[number] = graph.add(Op.OPAQUE, time)
        elif number in opaque:
            new[number] = graph.copy(number, new)
        elif op in CHOICES:
            sides = [new.get(n, n) for n in operands if op.family is Family.EXTREME]
            new[number] = graph.add(Op.CHOICE_BY, *sides, tightened(gap_of(number)), attribute=op)
        elif op is Op.DIVIDE and varies(operands[1]):
            known = singularities.find(graph, time, number)
            kind = known.is_removable if known else graph.literal(-1)
            dividend = new.get(operands[0], operands[0])
            new[number] = graph.add(Op.QUOTIENT, dividend, tightened(operands[1]), kind)
        else:
            changes = {n: tightened(n) for n in operands} if op in NONLINEAR else new
            new[number] = graph.copy(number, changes)
    return [new.get(root, root) for root in roots]
