"""Where the coordinates of tables pass their knots: the break points of integrals and ODEs."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gpuint._ir.expressions import Expr
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Grid, Source, Table
from gpuint._ir.operations import Op
from gpuint._ir.recipe import ARRAYS
from gpuint._ir.records import Family
from gpuint._passes import lines
from gpuint._passes.dependence import is_linear

# Functions that rise, with their inverses.
_INVERSES: dict[Op, Callable[[Expr], Expr]] = {
    Op.LOG: Op.EXP,
    Op.LOG2: Op.EXP2,
    Op.LOG10: lambda y: Op.POWER(10, y),
    Op.LOG1P: Op.EXPM1,
    Op.EXP: lambda y: Op.LOG(Op.MAXIMUM(y, 0)),
    Op.EXPM1: lambda y: Op.LOG1P(Op.MAXIMUM(y, -1)),
    Op.SQRT: lambda y: y * abs(y),
}


class Lookup(NamedTuple):
    """A coordinate of a table, and the knots among which it is looked up."""

    point: int
    knots: tuple[int, ...]  # their count, offset and stride
    input: int
    degree: int  # of the pieces between them


def lookups(graph: Graph, number: int) -> list[Lookup]:
    """Return a node's coordinates, if it is a table."""
    node, operands = graph[number], graph[number].operands
    if node.op is Op.TABLE:
        table = node.get(Table)
        return [Lookup(operands[0], operands[1:4], table.knots, table.degree)]
    if node.op is not Op.GRID:
        return []
    return [
        Lookup(operands[3 * d], (*operands[3 * d + 1 : 3 * d + 3], graph.literal(8)), ARRAYS, k - n)
        for d, (k, n) in enumerate(zip(*node.get(Grid)[:2], strict=True))
    ]


def after(lookup: Lookup, x: Expr, scale: Expr, shift: Expr) -> Expr:
    """Return the least y > x at which scale * y + shift is a knot, or infinity."""
    operands = x.node, *lookup.knots, scale.node, shift.node
    return Expr(x.graph, x.graph.add(Op.NEXT_KNOT, *operands, attribute=lookup.input))


def staircase(graph: Graph, lookup: Lookup) -> int:
    """Return a node that jumps at each inner knot, however smooth the table is there."""
    table = Table(lookup.input, lookup.input, 1)
    return graph.add(Op.TABLE, lookup.point, *lookup.knots, *lookup.knots[1:], attribute=table)


def _knot(graph: Graph, lookup: Lookup, index: Expr) -> Expr:
    place = lookup.knots[1], index.node, lookup.knots[2]
    return Expr(graph, graph.add(Op.LOAD, *place, attribute=Source(lookup.input, 0)))


def knots_passed(graph: Graph, lookup: Lookup) -> Expr:
    """Return a node that jumps at each knot, the outermost too, and is constant between them."""
    point, count = Expr(graph, lookup.point), Expr(graph, lookup.knots[0])
    first, last = _knot(graph, lookup, count.constant(0)), _knot(graph, lookup, count - 1)
    inner = Expr(graph, staircase(graph, lookup))
    return Op.SELECT(first > point, first - (last - first), Op.SELECT(last > point, inner, last))


def has_repeats(graph: Graph, lookup: Lookup) -> Expr:
    """Return whether a knot is given twice, which makes a step between straight lines."""
    index = Expr(graph, graph.new_counter(lookup.knots[0], [lookup.point, *lookup.knots]))
    before = _knot(graph, lookup, Op.MAXIMUM(index - 1, 0))
    return Op.AMAX(index, (index > 0) & (_knot(graph, lookup, index) == before))


def _unclipped(graph: Graph, number: int, mask: int) -> int:
    """Return what a node is equal to wherever that lies between some constants."""
    while graph[number].op.family is Family.EXTREME and len(graph.moving(number, mask)) == 1:
        (number,) = graph.moving(number, mask)
    return number


def along_line(
    graph: Graph, x: int, lookup: Lookup, straight: dict[int, lines.Line], sign: int | None = None
) -> int | None:
    """Return the first knot after x, if a coordinate is one of the `straight` lines in x.

    With `sign`, that and x are multiples by it of the lines' variable.
    """
    point = _unclipped(graph, lookup.point, graph.free[x])
    if point not in straight or graph.bits(lookup.knots) & graph.free[x]:
        return None
    scale, shift = (Expr(graph, each) for each in straight[point])
    scale = scale if sign is None else scale * Expr(graph, sign)
    return after(lookup, Expr(graph, x), scale, shift).node


def _along_curve(
    graph: Graph, x: int, lookup: Lookup, straight: dict[int, lines.Line]
) -> int | None:
    """Return the same, to rounding, for a line in a logarithm or the like of a straight line."""
    mask = graph.free[x]
    curve = point = _unclipped(graph, lookup.point, mask)
    while len(moving := graph.moving(curve, mask)) == 1 and is_linear(graph, curve, mask):
        (curve,) = moving
    inverse = _INVERSES.get(graph[curve].op)
    if not inverse or moving[0] not in straight or graph.bits(lookup.knots) & mask:
        return None
    between = graph.reach([point], lambda n: n > curve)
    outer = lines.straight_lines(graph, curve, between, mask)[point]
    scale, shift, rate, start = (Expr(graph, n) for n in (*outer, *straight[moving[0]]))
    sign, here = Op.COPYSIGN(1, rate), Expr(graph, x)
    # Outside its domain the function is as good as -infinity.
    value = Expr(graph, curve)
    near = after(lookup, sign * Op.SELECT(Op.ISNAN(value), -math.inf, value), scale * sign, shift)
    far = after(lookup, near, scale * sign, shift)  # by rounding, the near one may be x itself
    near, far = ((inverse(sign * knot) - start) / rate for knot in (near, far))
    return Op.SELECT(near > here, near, Op.SELECT(far > here, far, math.inf)).node


def next_knot(graph: Graph, x: int, lookup: Lookup, straight: dict[int, lines.Line]) -> int | None:
    """Return the first knot after x, if it has a formula and is worth a break point.

    Along a curve, only kinks and steps are: the guard passes many smooth pieces at once.
    """
    knot = along_line(graph, x, lookup, straight)
    return _along_curve(graph, x, lookup, straight) if knot is None and lookup.degree < 2 else knot


def first_break(graph: Graph, x: int, parts: Sequence[int], first: int, others: int = 0) -> int:
    """Return the earlier of `first` and the next knot of each axis that is read along x.

    Knots that move with the binders in `others` are left out.
    """
    nodes = graph.varying(parts, graph.free[x])
    if not (found := [lookup for number in nodes for lookup in lookups(graph, number)]):
        return first
    outside, straight = graph.bits([x, *parts]) & ~others, lines.straight_lines(graph, x, nodes)
    for lookup in dict.fromkeys(found):
        knot = next_knot(graph, x, lookup, straight)
        if knot is not None and not graph.free[knot] & ~outside:
            first = graph.add(Op.MINIMUM, first, knot)
    return first


def on_axes(graph: Graph, variables: Sequence[int], parts: Sequence[int]) -> dict[int, int]:
    """Return the next knot on each axis of a box that has knots all across the other axes."""
    if len(variables) < 2:
        return {}
    never, mask = graph.literal(math.inf), graph.bits(variables)
    found = (first_break(graph, x, parts, never, mask & ~graph.free[x]) for x in variables)
    return {axis: knot for axis, knot in enumerate(found) if knot != never}
