"""Whether a quotient in a system of ODEs is 0 / 0 where its divisor vanishes, or has a pole.

Bounds cannot tell x / (1 - exp(-x)) from x / (1e-9 + x). The zero of a straight line in the
quotient can, and it is the same at every step.
"""

import functools
from typing import NamedTuple

from gpuint._ir.expressions import Expr
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._passes import dependence, lines, rounding

_MOST_LINES = 6
_ROUNDING = 2.0**-50
_FACTORS = {Op.MULTIPLY: 2, Op.SQUARE: 1, Op.NEGATIVE: 1, Op.DIVIDE: 1}  # among the first operands


class Singularity(NamedTuple):
    """What is known of a quotient whose divisor depends on one variable: t, or one of y."""

    variable: int
    is_removable: int  # the node of a truth value


def variables_of(graph: Graph, time: int, number: int) -> list[int]:
    """Return the time and the STATE nodes that a node depends on."""
    mask = graph.free[time]
    inside = graph.reach([number], lambda n: graph.free[n] & mask and graph[n].op is not Op.STATE)
    ends = (n for n in {number, *graph.operands_of(inside)} if graph.free[n] & mask)
    return sorted(n for n in ends if n == time or graph[n].op is Op.STATE)


def _factors(graph: Graph, number: int) -> list[int]:
    """Return the nodes whose zeros are those of a product."""
    found, pending = set[int](), [number]
    while pending:
        if (each := pending.pop()) not in found:
            found.add(each)
            pending += graph[each].operands[: _FACTORS.get(graph[each].op, 0)]
    return sorted(each for each in found if graph[each].op not in _FACTORS)


def find(graph: Graph, time: int, quotient: int) -> Singularity | None:
    """Return what is known of a DIVIDE node, if anything."""

    def varies(number: int) -> int:
        return graph.free[number] & graph.free[time]

    dividend, divisor = graph[quotient].operands
    if len(variables := variables_of(graph, time, divisor)) != 1:
        return None
    (x,) = variables
    factors = [n for n in _factors(graph, dividend) if variables_of(graph, time, n) == variables]
    nodes = graph.reach([divisor, *factors], varies)
    loops = graph.free[x] & ~graph.free[quotient]
    is_fixed = x == time or not varies(graph[x].operands[1])
    if not factors or loops or dependence.resting_on(graph, nodes) or not is_fixed:
        return None
    straight = lines.straight_lines(graph, x, nodes)
    candidates = [n for n in (divisor, *factors) if n in straight] or sorted(straight)
    candidates = [n for n in candidates if not graph.free[n] & ~graph.free[quotient]]
    errors = rounding.bounds(graph, [divisor, *factors], time)
    vanishing = [
        abs(Expr(graph, number)) <= _ROUNDING * Expr(graph, error)
        for number, error in zip([divisor, *factors], errors, strict=True)
    ]
    both = vanishing[0] & functools.reduce(Expr.__or__, vanishing[1:])
    answers = []
    for scale, shift in (straight[n] for n in candidates[:_MOST_LINES]):
        zero = -Expr(graph, shift) / Expr(graph, scale)
        answers.append(Expr(graph, graph.rewrite([both.node], {x: zero.node}, varies)[0]))
    return Singularity(x, functools.reduce(Expr.__or__, answers).node)
