"""Other ways to write parts of an integrand, which show the guard's search more of its terms.

A node ("surrogate", None, a, b) has the value of a and the terms of b. Only a probe has such nodes.
"""

import math

from gpuint._ir.graph import ELEMENT, LOOPS, NEXT_BREAK, Graph, limits_of

_EXTREMES = ("maximum", "minimum", "amax", "amin")


def rewrite(graph: Graph, roots: list[int]) -> list[int]:
    """Return the roots of an integrand on the cube, as its probe computes them."""
    point = graph.free[graph.add("point", None)]
    nodes = graph.reach(roots, lambda n: graph.free[n] & point and graph.nodes[n][0] != "quad")
    kept = set(graph.reach(n for n in nodes if graph.nodes[n][0] == "keep"))
    new: dict[int, int] = {}
    for number in nodes:
        if number not in kept:  # a kept vector's memory goes by its node
            operation, attribute, *operands = graph.nodes[number]
            operands = [new.get(each, each) for each in operands]
            new[number] = _improve(graph, graph.add(operation, attribute, *operands))
    return [new.get(root, root) for root in roots]


def _improve(graph: Graph, number: int) -> int:
    operation, attribute, *operands = graph.nodes[number]
    if operation == "logaddexp":
        total = graph.add("add", None, *(graph.add("exp", None, each) for each in operands))
        return graph.add("surrogate", None, number, graph.add("log", None, total))
    if operation == "field" and attribute < 2:
        return _slice(graph, number)
    for place in (0, 1) if operation in ("add", "less", "less_equal") else ():
        own, other = graph.nodes[operands[place]], operands[1 - place]
        if operation == "add" and own == ("absolute", None, other):
            twice = graph.add("multiply", None, graph.literal(2), other)
            return graph.add("maximum", None, twice, graph.literal(0))
        if operation != "add" and own[0] in _EXTREMES and not graph.free[other] & ~ELEMENT:
            return _split(graph, operation, operands, place)
    return number


def _slice(graph: Graph, field: int) -> int:
    """Give an inner integral the terms of its integrand, at one value of the inner variable."""
    _, part, quad = graph.nodes[field]
    node, (a, b) = graph.nodes[quad], limits_of(graph, quad)[1:3]
    integrand = node[NEXT_BREAK + 1 + min(part, node[1][0] - 1)]
    if any(graph.nodes[each][0] == "quad" for each in graph.reach([integrand])):
        return field

    def finite(end: int, other: int) -> int:
        step = graph.add("copysign", None, graph.literal(2), end)
        near = graph.add("add", None, if_finite(other, graph.literal(0)), step)
        return if_finite(end, near)

    def if_finite(number: int, otherwise: int) -> int:
        size = graph.add("absolute", None, number)
        holds = graph.add("less", None, size, graph.literal(math.inf))
        return graph.add("select", None, holds, number, otherwise)

    start = finite(a, b)
    length = graph.add("subtract", None, finite(b, a), start)
    inside = graph.add("add", None, start, graph.add("multiply", None, length, graph.literal(0.47)))
    (sample,) = rewrite(graph, graph.substitute([integrand], {node[2]: inside}))
    return graph.add("surrogate", None, field, sample)


def _split(graph: Graph, comparison: str, sides: list[int], place: int) -> int:
    """Compare each operand of the extreme at `place`.

    max(a, b) < c says nothing of b while a is the larger, so the search would stall on it.
    """
    extreme, _, *operands = graph.nodes[sides[place]]
    needs_all = (extreme in ("maximum", "amax")) == (place == 0)

    def compare(item: int) -> int:
        return graph.add(comparison, None, *((sides[0], item) if place else (item, sides[1])))

    if extreme in LOOPS:
        return graph.add("amin" if needs_all else "amax", None, operands[0], compare(operands[1]))
    chain = graph.reach([sides[place]], lambda number: graph.nodes[number][0] == extreme)
    items = {item for link in chain for item in graph.nodes[link][2:]}.difference(chain)
    whole, *others = map(compare, sorted(items))
    for truth in others:
        branches = (whole, graph.literal(0)) if needs_all else (graph.literal(1), whole)
        whole = graph.add("select", None, truth, *branches)
    return whole
