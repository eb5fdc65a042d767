"""Whether a quotient in a system of ODEs is 0 / 0 where its divisor vanishes, or has a pole.

Bounds cannot tell x / (1 - exp(-x)) from x / (1e-9 + x). The zero of a straight line in the
quotient can, and it is the same at every step.
"""

import functools
from typing import NamedTuple

from gpuint._ir.graph import Graph
from gpuint._passes import dependence, lines, rounding
from gpuint._trace.scalars import Exact, Real, logical_and, logical_or

_MOST_LINES = 6
_ROUNDING = Exact(2.0**-50)


class Singularity(NamedTuple):
    """What is known of a quotient whose divisor depends on one variable: t, or one of y."""

    variable: int
    is_removable: int  # the node of a truth value


def variables_of(graph: Graph, time: int, number: int) -> list[int]:
    """Return the time and the "state" nodes that a node depends on."""

    def goes_on(each: int) -> bool:
        return bool(graph.free[each] & graph.free[time]) and graph.nodes[each][0] != "state"

    inside = graph.reach([number], goes_on)
    ends = {number, *(each for n in inside for each in graph.nodes[n][2:])}
    leaves = [n for n in ends if n == time or graph.nodes[n][0] == "state"]
    return sorted(n for n in leaves if graph.free[n] & graph.free[time])


def _factors(graph: Graph, number: int) -> list[int]:
    """Return the nodes whose zeros are those of a product."""

    def operands(each: int) -> tuple[int, ...]:
        operation, _, *all_of_them = graph.nodes[each]
        count = {"multiply": 2, "square": 1, "negative": 1, "divide": 1}.get(operation, 0)
        return tuple(all_of_them[:count])

    found, pending = set[int](), [number]
    while pending:
        if (each := pending.pop()) not in found:
            found.add(each)
            pending += operands(each)
    return sorted(each for each in found if not operands(each))


def find(graph: Graph, time: int, quotient: int) -> Singularity | None:
    """Return what is known of a "divide" node, if anything."""

    def varies(number: int) -> int:
        return graph.free[number] & graph.free[time]

    _, _, dividend, divisor = graph.nodes[quotient]
    if len(variables := variables_of(graph, time, divisor)) != 1:
        return None
    (x,) = variables
    factors = [n for n in _factors(graph, dividend) if variables_of(graph, time, n) == variables]
    nodes = graph.reach([divisor, *factors], varies)
    loops = graph.free[x] & ~graph.free[quotient]
    if not factors or loops or dependence.opaque(graph, nodes) or varies(graph.nodes[x][-1]):
        return None
    straight = lines.straight_lines(graph, x, nodes)
    candidates = [n for n in (divisor, *factors) if n in straight] or sorted(straight)
    candidates = [n for n in candidates if not graph.free[n] & ~graph.free[quotient]]
    with graph.reopened():
        errors = rounding.bounds(graph, [divisor, *factors], time)
        vanishing = [
            abs(Real(graph, number)) <= _ROUNDING * Real(graph, error)
            for number, error in zip([divisor, *factors], errors, strict=True)
        ]
        both = logical_and(vanishing[0], functools.reduce(logical_or, vanishing[1:]))
        answers = []
        for scale, shift in (straight[n] for n in candidates[:_MOST_LINES]):
            zero = -Real(graph, shift) / Real(graph, scale)
            answers.append(Real(graph, graph.rewrite([both.node], {x: zero.node}, varies)[0], "b"))
        return Singularity(x, functools.reduce(logical_or, answers).node)
