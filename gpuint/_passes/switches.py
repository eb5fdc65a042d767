"""The switches of a system of ODEs, or of its event, that depend on time alone.

One whose operand is a straight line in time has a formula. For the rest, the solver searches with
the guard's bounds: see csrc/ode/stops.h.
"""

from gpuint._ir.graph import CHOICES, JUMPS, Graph, Ode, Settings
from gpuint._passes import dependence, lines

SWITCHES = JUMPS | {"maximum", "minimum", "absolute", "amax", "amin", "table"}


def own_nodes(graph: Graph, time: int, root: int) -> list[int]:
    """Return the nodes of f or the event that depend on t or y, and on no inner variable."""
    inner = 0
    for number in graph.reach([root]):
        inner |= graph.free[number] if graph.nodes[number][0] == "variable" else 0
    inner &= ~graph.free[root] & ~graph.free[time]
    nodes = graph.reach([root], lambda each: graph.free[each] & graph.free[time])
    return [number for number in nodes if not graph.free[number] & inner]


def of_time_alone(graph: Graph, nodes: list[int]) -> list[int]:
    """Return those of such nodes that depend on neither y nor an inner solver."""
    others = dependence.opaque(graph, nodes)
    for number in nodes:
        operation, _, *operands = graph.nodes[number]
        if operation == "state" or not others.isdisjoint(operands):
            others.add(number)
    return [number for number in nodes if number not in others]


def over_loops(graph: Graph, loop: str, number: int, outside: int) -> int:
    """Return a node reduced over the indices of the loops of f that it lies in."""
    indices = graph.reach([number], lambda each: graph.free[each] & graph.free[number] & ~outside)
    for index in sorted(
        (n for n in indices if graph.nodes[n][0] == "index"), key=graph.nodes.__getitem__
    ):
        number = graph.add(loop, None, index, number)
    return number


def find(graph: Graph, ode: Ode) -> tuple[int, list[int]]:
    """Return the next break point, and a flag for each switch that has no formula.

    The first is in terms of the time multiplied by its sign. A flag is bounded by 0 between two
    times unless its switch may lie there.
    """
    time, first = ode.time, graph.nodes[ode.next_break][3]
    sign = Settings(*graph.nodes[ode.settings][3:]).sign
    outside = graph.free[ode.slope] | graph.free[ode.event]
    nodes = {*own_nodes(graph, time, ode.slope), *own_nodes(graph, time, ode.event)}
    timed = of_time_alone(graph, sorted(nodes))
    gaps = {
        number: graph.add("subtract", None, *graph.nodes[number][2:])
        if graph.nodes[number][0] in CHOICES
        else graph.nodes[number][2]
        for number in timed
        if graph.nodes[number][0] in (*CHOICES, "absolute")
    }
    straight = lines.straight_lines(graph, time, sorted({*timed, *gaps.values()}))
    flags = []
    for number in timed:
        point = lines.next_knot(graph, time, number, straight, sign)
        if gaps.get(number) in straight:
            point = lines.next_zero(graph, time, straight[gaps[number]], sign)
        if point is not None:
            first = graph.add("minimum", None, first, over_loops(graph, "amin", point, outside))
        elif graph.nodes[number][0] in SWITCHES:
            flags.append(over_loops(graph, "sum", graph.add("switches", None, number), outside))
    return first, flags
