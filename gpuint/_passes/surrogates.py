"""Other ways to write parts of an integrand, which show the guard's search more of its terms.

A SURROGATE has the value of its first operand and the terms of its second. Only a probe has them.
"""

import math

from gpuint._ir.expressions import Expr
from gpuint._ir.graph import ELEMENT, Graph
from gpuint._ir.nodes import Field, Quad
from gpuint._ir.operations import LOOPS, SOLVERS, Op
from gpuint._passes.terms import EXTREMES

_EXP1, _EXPI, _VOIGT = Op["EXP1"], Op["EXPI"], Op["VOIGT_PROFILE"]
_LINE_SHAPES = (_VOIGT, Op["WOFZ_REAL"], Op["WOFZ_IMAG"])


def rewrite(graph: Graph, roots: list[int]) -> list[int]:
    """Return the roots of an integrand on the cube, as its probe computes them."""
    point = graph.free[graph.add(Op.POINT)]
    nodes = graph.reach(roots, lambda n: graph.free[n] & point and graph[n].op not in SOLVERS)
    stored = set(graph.reach(graph.among(nodes, Op.MATERIALISE)))  # memory goes by the node
    new: dict[int, int] = {}
    for number in nodes:
        if number not in stored:
            new[number] = _improve(graph, graph.copy(number, new))
    return [new.get(root, root) for root in roots]


def _improve(graph: Graph, number: int) -> int:
    op, operands = graph[number].op, graph[number].operands
    if op is Op.LOGADDEXP:
        total = graph.add(Op.ADD, *(graph.add(Op.EXP, each) for each in operands))
        return graph.add(Op.SURROGATE, number, graph.add(Op.LOG, total))
    if op is Op.LOGSUMEXP:
        total = graph.add(Op.SUM, operands[0], graph.add(Op.EXP, operands[1]))
        return graph.add(Op.SURROGATE, number, graph.add(Op.LOG, total))
    if op in (_EXP1, _EXPI):  # for where they underflow
        x = Expr(graph, operands[0])
        return graph.add(Op.SURROGATE, number, Op.EXP(-x if op is _EXP1 else x).node)
    if op in _LINE_SHAPES:
        return _line_shape(Expr(graph, number)).node
    if op is Op.FIELD and graph[number].get(Field) < Field.ERROR:
        return _slice(graph, number)
    for place in (0, 1) if op in (Op.ADD, Op.LESS, Op.LESS_EQUAL) else ():
        own, other = graph[operands[place]], operands[1 - place]
        if op is Op.ADD and own.op is Op.ABSOLUTE and own.operands == (other,):
            twice = graph.add(Op.MULTIPLY, graph.literal(2), other)
            return graph.add(Op.MAXIMUM, twice, graph.literal(0))
        if op is not Op.ADD and own.op in EXTREMES and not graph.free[other] & ~ELEMENT:
            return _split(graph, op, operands, place)
    return number


def _line_shape(line: Expr) -> Expr:
    """Give a line the pole of its Lorentzian, and where it underflows the term of its Gaussian."""
    node = line.graph[line.node]
    first, second, gamma = (Expr(line.graph, each) for each in node.operands)
    x, sigma = (first, second) if node.op is _VOIGT else (second, line.constant(0.5**0.5))
    distance, score = Op.HYPOT(x, sigma + abs(gamma)), x / sigma
    return Op.SURROGATE(line * distance, Op.EXP(-0.5 * (score * score))) / distance


def _slice(graph: Graph, field: int) -> int:
    """Give an inner integral the terms of its integrand, at one value of the inner variable."""
    quad = Quad.of(graph[graph[field].operands[0]])
    integrand = quad.parts[min(graph[field].get(int), len(quad.parts) - 1)]
    if graph.among(graph.reach([integrand]), Op.QUAD):
        return field

    def finite(end: int, other: int) -> int:
        step = graph.add(Op.COPYSIGN, graph.literal(2), end)
        return if_finite(end, graph.add(Op.ADD, if_finite(other, graph.literal(0)), step))

    def if_finite(number: int, otherwise: int) -> int:
        holds = graph.add(Op.LESS, graph.add(Op.ABSOLUTE, number), graph.literal(math.inf))
        return graph.add(Op.SELECT, holds, number, otherwise)

    start = finite(quad.a, quad.b)
    length = graph.add(Op.SUBTRACT, finite(quad.b, quad.a), start)
    inside = graph.add(Op.ADD, start, graph.add(Op.MULTIPLY, length, graph.literal(0.47)))
    (sample,) = rewrite(graph, graph.substitute([integrand], {quad.variable: inside}))
    return graph.add(Op.SURROGATE, field, sample)


def _split(graph: Graph, comparison: Op, sides: tuple[int, ...], place: int) -> int:
    """Compare each operand of the extreme at `place`.

    max(a, b) < c says nothing of b while a is the larger, so the search would stall on it.
    """
    extreme = graph[sides[place]]
    needs_all = (extreme.op in (Op.MAXIMUM, Op.AMAX)) == (place == 0)

    def compare(item: int) -> int:
        return graph.add(comparison, *((sides[0], item) if place else (item, sides[1])))

    if extreme.op in LOOPS:
        index, term = extreme.operands
        return graph.add(Op.AMIN if needs_all else Op.AMAX, index, compare(term))
    chain = graph.reach([sides[place]], lambda number: graph[number].op is extreme.op)
    whole, *others = map(compare, sorted(graph.operands_of(chain).difference(chain)))
    for truth in others:
        branches = (whole, graph.literal(0)) if needs_all else (graph.literal(1), whole)
        whole = graph.add(Op.SELECT, truth, *branches)
    return whole
