"""The switches of a system of ODEs, or of its event, that depend on time alone.

One whose operand is a straight line in time has a formula. For the rest, the solver searches with
the guard's bounds: see csrc/ode/stops.h.
"""

from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Ode, Settings
from gpuint._ir.operations import CHOICES, SOLVERS, SWITCHES, Op
from gpuint._passes import dependence, knots, lines


def own_nodes(graph: Graph, time: int, root: int) -> list[int]:
    """Return the nodes of f or the event that depend on t or y, and on no inner variable."""
    inner = graph.bits(graph.among(graph.reach([root]), Op.VARIABLE)) & ~graph.bits([root, time])
    return [n for n in graph.varying([root], graph.free[time]) if not graph.free[n] & inner]


def of_time_alone(graph: Graph, nodes: list[int]) -> list[int]:
    """Return those of such nodes that depend on neither y nor an inner solver."""
    others = dependence.resting_on(graph, nodes, {Op.STATE, *SOLVERS})
    return [number for number in nodes if number not in others]


def over_loops(graph: Graph, loop: Op, number: int, outside: int) -> int:
    """Return a node reduced over the indices of the loops of f that it lies in."""
    indices = graph.among(graph.varying([number], graph.free[number] & ~outside), Op.COUNTER)
    for index in sorted(indices, key=lambda n: (graph[n].get(int), graph[n].operands)):
        number = graph.add(loop, index, number)
    return number


def find(graph: Graph, ode: Ode) -> tuple[int, list[int]]:
    """Return the next break point, and a flag for each switch that has no formula.

    The first is in terms of the time multiplied by its sign. A flag is bounded by 0 between two
    times unless its switch may lie there.
    """
    time, (first,) = ode.time, graph[ode.next_break].items
    sign, outside = Settings(*graph[ode.settings].items).sign, graph.bits([ode.rhs, ode.event])
    nodes = {*own_nodes(graph, time, ode.rhs), *own_nodes(graph, time, ode.event)}
    timed = of_time_alone(graph, sorted(nodes))
    gaps = {n: graph.add(Op.SUBTRACT, *graph[n].operands) for n in graph.among(timed, *CHOICES)}
    gaps |= {n: graph[n].operands[0] for n in graph.among(timed, Op.ABSOLUTE)}
    straight = lines.straight_lines(graph, time, sorted({*timed, *gaps.values()}))
    points, searched = [], []
    for number in timed:
        if gaps.get(number) in straight:
            points.append(lines.next_zero(graph, time, straight[gaps[number]], sign))
        elif graph[number].op in SWITCHES - {Op.TABLE, Op.GRID}:
            searched.append(number)
    for number in sorted(nodes):  # a grid's other coordinates may depend on y
        for lookup in knots.lookups(graph, number):
            if (point := knots.along_line(graph, time, lookup, straight, sign)) is not None:
                points.append(point)
            elif graph[number].op is Op.TABLE:
                searched += [number] * (number in timed)
            elif lookup.point in timed:
                searched.append(knots.staircase(graph, lookup))
    for point in dict.fromkeys(points):
        first = graph.add(Op.MINIMUM, first, over_loops(graph, Op.AMIN, point, outside))
    flags = (graph.add(Op.SWITCHES, number) for number in dict.fromkeys(searched))
    return first, [over_loops(graph, Op.SUM, flag, outside) for flag in flags]
