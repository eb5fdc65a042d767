"""An integrand as a sum of amplitudes times waves, for csrc/quad/filon.h.

A *wave* is a sine, a cosine or a Bessel function of a straight line in the variable, which may
be *folded* once by `abs`. Sums and products are multiplied out as far as they hold waves. All else
stays whole within an amplitude.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from gpuint._ir.expressions import Expr
from gpuint._ir.graph import Graph
from gpuint._ir.operations import SOLVERS, Op
from gpuint._passes.lines import Line, straight_lines

MOST_FACTORS = 4  # of a term, as GI_MOST_FACTORS
_MOST_TERMS, _MOST_WAVES = 24, 16
_PI_REST = 1.2246467991473532e-16  # pi - math.pi

# Each one's kind, as in csrc/quad/waves.h, and its order unless that is its first operand.
KINDS: dict[Op, tuple[str, float | None]] = {
    Op.COS: ("GI_COSINE", 0),
    Op.SIN: ("GI_SINE", 0),
    Op.SINC: ("GI_SPHERICAL_J", 0),
    Op.J0: ("GI_BESSEL_J", 0),
    Op.J1: ("GI_BESSEL_J", 1),
    Op["JN"]: ("GI_BESSEL_J", None),
    Op["JV"]: ("GI_BESSEL_J", None),
    Op["Y0"]: ("GI_BESSEL_Y", 0),
    Op["Y1"]: ("GI_BESSEL_Y", 1),
    Op["YV"]: ("GI_BESSEL_Y", None),
    Op["SPHERICAL_JN"]: ("GI_SPHERICAL_J", None),
    Op["SPHERICAL_YN"]: ("GI_SPHERICAL_Y", None),
}
_ALGEBRA = {Op.ADD, Op.SUBTRACT, Op.NEGATIVE, Op.MULTIPLY, Op.DIVIDE, Op.SQUARE, Op.SELECT}

# The amplitude of each product of waves, whose nodes are sorted.
_Sum = dict[tuple[int, ...], Expr]
_Pair = tuple[Expr, Expr]  # a number, and what rounding has taken from it


class Wave(NamedTuple):
    """A wave of rate * x + shift. Those two are pairs, so that a large phase keeps its digits.

    A folded wave's depend on x.
    """

    op: Op
    order: int
    rate: tuple[int, int]
    shift: tuple[int, int]


class Term(NamedTuple):
    """A product of waves and an amplitude, in one part of one output."""

    output: int
    part: int
    factors: tuple[int, ...]  # places among the waves
    amplitude: int


class Expansion(NamedTuple):
    """An integrand's waves and terms."""

    waves: list[Wave]
    terms: list[Term]


def expand(graph: Graph, x: int, outputs: Sequence[Sequence[int]]) -> Expansion | None:
    """Return the expansion of an integrand, or None if it has no waves, or too many."""
    mask, parts = graph.free[x], [part for output in outputs for part in output]
    nodes = graph.varying(parts, mask)
    if not graph.among(nodes, *KINDS) or graph.among(graph.reach(parts), *SOLVERS):
        return None
    sums, found_waves = dict[int, _Sum](), dict[int, Wave]()
    outside = graph.bits(parts)

    def expanded(number: int) -> _Sum:
        return sums.get(number) or {(): Expr(graph, number)}

    for number in nodes:
        node = graph[number]
        if graph.free[number] & ~outside:  # within a loop
            continue
        if node.op in KINDS:
            if wave := _wave(graph, x, number):
                found_waves[number] = wave
                sums[number] = {(number,): Expr(graph, graph.literal(1))}
            continue
        operands = node.operands
        if node.op is Op.SQUARE and graph[operands[0]].op in (Op.ABSOLUTE, Op.HYPOT):
            operands = graph[operands[0]].operands
        if node.op in _ALGEBRA and not sums.keys().isdisjoint(operands):
            wholes = [Expr(graph, each) for each in operands]
            found = _combine(node.op, wholes, [*map(expanded, operands)])
            if len(found) <= _MOST_TERMS and 0 < max(map(len, found)) <= MOST_FACTORS:
                sums[number] = found

    used = sorted({wave for part in parts for product in expanded(part) for wave in product})
    terms = [
        Term(k, which, tuple(map(used.index, product)), amplitude.node)
        for k, output in enumerate(outputs)
        for which, part in enumerate(output)
        for product, amplitude in expanded(part).items()
    ]
    if not 0 < len(used) <= _MOST_WAVES or len(terms) > _MOST_TERMS:
        return None
    return Expansion([found_waves[number] for number in used], terms)


def _combine(op: Op, wholes: list[Expr], sums: list[_Sum]) -> _Sum:
    """Apply an operation to operands that are given both whole and expanded."""
    if op is Op.NEGATIVE:
        return _negative(sums[0])
    if op is Op.DIVIDE:
        return {product: amplitude / wholes[1] for product, amplitude in sums[0].items()}
    if op is Op.SELECT:
        _, a, b = sums
        return {key: Op.SELECT(wholes[0], a.get(key, 0), b.get(key, 0)) for key in a | b}
    if op is Op.MULTIPLY:
        return _product(*sums)
    if op is Op.SQUARE:
        return _total([_product(each, each) for each in sums])
    return _total([sums[0], sums[1] if op is Op.ADD else _negative(sums[1])])


def _negative(terms: _Sum) -> _Sum:
    return {product: -amplitude for product, amplitude in terms.items()}


def _total(sums: Sequence[_Sum]) -> _Sum:
    total: _Sum = {}
    for product, amplitude in itertools.chain.from_iterable(each.items() for each in sums):
        total[product] = total[product] + amplitude if product in total else amplitude
    return total


def _product(left: _Sum, right: _Sum) -> _Sum:
    def times(a: Expr, b: Expr) -> Expr:
        one = a.graph.literal(1)
        return b if a.node == one else a if b.node == one else a * b

    pairs = itertools.product(left.items(), right.items())
    return _total([{tuple(sorted(p + q)): times(a, b)} for (p, a), (q, b) in pairs])


def _wave(graph: Graph, x: int, number: int) -> Wave | None:
    op, operands = graph[number].op, graph[number].operands
    order = KINDS[op][1]
    if graph.moving(number, graph.free[x]) != [operands[-1]]:
        return None
    if not (pairs := _line(graph, x, operands[-1]) or _folded_line(graph, x, operands[-1])):
        return None
    if op is Op.SINC:
        pairs = [
            (high * math.pi, Op.PRODUCT_ERROR(high, math.pi) + (high * _PI_REST + low * math.pi))
            for high, low in pairs
        ]
    rate, shift = ((high.node, low.node) for high, low in pairs)
    return Wave(op, operands[0] if order is None else graph.literal(order), rate, shift)


def _line(graph: Graph, x: int, angle: int) -> list[_Pair]:
    """Return an angle's rate and shift, or nothing if it is no straight line."""
    lines = straight_lines(graph, x, graph.varying([angle], graph.free[x]))
    return [_exactly(graph, angle, lines, which) for which in (0, 1) if angle in lines]


def _folded_line(graph: Graph, x: int, angle: int) -> list[_Pair]:
    """Return the same on x's side of the fold, for a straight line in abs of another."""
    mask = graph.free[x]
    folds = graph.among(graph.varying([angle], mask), Op.ABSOLUTE)
    if len(folds) != 1:
        return []
    inside = Expr(graph, graph[folds[0]].operands[0])
    if not _line(graph, x, inside.node):
        return []
    below, above = (
        _line(
            graph, x, *graph.rewrite([angle], {folds[0]: side.node}, lambda n: graph.free[n] & mask)
        )
        for side in (-inside, inside)
    )
    is_below = Op.LESS(inside, 0)
    return [
        (Op.SELECT(is_below, a, b), Op.SELECT(is_below, a_low, b_low))
        for (a, a_low), (b, b_low) in zip(below, above, strict=True)
    ]


def _exactly(graph: Graph, line: int, lines: dict[int, Line], which: int) -> _Pair:
    """Return a line's rate, or with `which` of 1 its shift, to twice the precision."""
    zero, pairs = Expr(graph, graph.literal(0)), dict[int, _Pair]()
    for number in graph.reach([line], lines.__contains__):
        op, operands = graph[number].op, graph[number].operands
        high, low = Expr(graph, lines[number][which]), zero
        is_sum = op in (Op.ADD, Op.SUBTRACT)
        given = [
            pairs.get(each, (zero if is_sum and not which else Expr(graph, each), zero))
            for each in operands
        ]
        if op is Op.NEGATIVE:
            low = -given[0][1]
        elif given:
            (a, a_low), (b, b_low) = given
            if op is Op.MULTIPLY:
                low = Op.PRODUCT_ERROR(a, b) + (a_low * b if operands[0] in lines else a * b_low)
            elif op is Op.DIVIDE:
                low = (a - high * b - Op.PRODUCT_ERROR(high, b) + a_low) / b
            else:
                low = Op.SUM_ERROR(a, b if op is Op.ADD else -b) + op(a_low, b_low)
        pairs[number] = high, low
    return pairs[line]
