"""The form in which f and the event of a system of ODEs are enclosed over one step."""

import math

from gpuint._ir.graph import CHOICES, SOLVERS, Graph
from gpuint._ir.operations import NONLINEAR
from gpuint._passes import dependence, singularities
from gpuint._trace.scalars import HALF, ONE, Exact, Real

_SAMPLES = 9  # of a step, at Chebyshev's points


def ends(graph: Graph) -> tuple[int, int]:
    """Return the variables for a step's first and last time."""
    return graph.add("variable", "first"), graph.add("variable", "last")


def _samples(graph: Graph, time: int, nodes: list[int], equations: int) -> tuple[int, list[int]]:
    """Return the index of a step's samples, and some nodes at that sample."""
    index, (first, last) = graph.add("index", 0, graph.literal(_SAMPLES)), ends(graph)
    angle = Real(graph, index) * Exact(math.pi / (_SAMPLES - 1))
    u = HALF - HALF * Real(graph, graph.add("cos", None, angle.node))
    new = {time: (Real(graph, first) * (ONE - u) + Real(graph, last) * u).node}
    for number in nodes:
        operation, attribute, *operands = graph.nodes[number]
        operands = [new.get(each, each) for each in operands]
        if operation == "state":
            places = (Real(graph, operands[1]) + Exact(k * equations) for k in range(4))
            y, rise, early, late = (
                Real(graph, graph.add("state", None, first, place.node)) for place in places
            )
            new[number] = (y + u * (rise + (ONE - u) * (early + u * late))).node
        elif number != time:
            new[number] = graph.add(operation, attribute, *operands)
    return index, [new[number] for number in nodes]


def prepare(graph: Graph, time: int, roots: list[int], equations: int) -> list[int]:
    """Return the roots as they are to be enclosed.

    Samples tighten the operands that interval arithmetic may overestimate. A quotient is told what
    is known of its singularity, and an inner solver is not looked into.
    """

    def varies(number: int) -> int:
        return graph.free[number] & graph.free[time]

    def gap_of(number: int) -> int:
        return graph.add("subtract", None, *graph.nodes[number][2:])

    nodes = graph.reach(roots, lambda n: varies(n) and graph.nodes[n][0] not in SOLVERS)
    opaque = dependence.opaque(graph, graph.reach(roots, varies))
    nodes = sorted({*nodes, *(gap_of(n) for n in nodes if graph.nodes[n][0] in CHOICES)})
    opaque |= {n for n in nodes if not opaque.isdisjoint(graph.nodes[n][2:])}
    plain = [number for number in nodes if number not in opaque]
    loose = dependence.loose(graph, plain, graph.free[time])
    with graph.reopened():
        index, values = _samples(graph, time, plain, equations)
    sampled, new = dict(zip(plain, values, strict=True)), dict[int, int]()

    def copied(number: int) -> int:
        operation, attribute, *operands = graph.nodes[number]
        return graph.add(operation, attribute, *(new.get(each, each) for each in operands))

    def tightened(number: int) -> int:
        bound = new[number] if number in new else copied(number) if varies(number) else number
        if number not in loose:
            return bound
        extremes = (graph.add(loop, None, index, sampled[number]) for loop in ("amin", "amax"))
        return graph.add("tightened", None, bound, *extremes)

    for number in nodes:
        operation, attribute, *operands = graph.nodes[number]
        if operation in ("field", "solved"):
            new[number] = graph.add("opaque", None, time)
        elif number in opaque:
            new[number] = copied(number)
        elif operation in CHOICES:
            sides = [new.get(n, n) for n in operands] if operation in ("maximum", "minimum") else []
            new[number] = graph.add(f"{operation}_by", None, *sides, tightened(gap_of(number)))
        elif operation == "divide" and varies(operands[1]):
            known = singularities.find(graph, time, number)
            kind = known.is_removable if known else graph.literal(-1)
            dividend = new.get(operands[0], operands[0])
            new[number] = graph.add("quotient", None, dividend, tightened(operands[1]), kind)
        elif operation in NONLINEAR:
            new[number] = graph.add(operation, attribute, *map(tightened, operands))
        else:
            new[number] = copied(number)
    return [new.get(root, root) for root in roots]
