"""Derivatives of inner integrals, by Leibniz's rule.

Where no edge moves, that is the integral of the integrand's derivative, and a term at each limit
that moves. But a step that moves adds a term too, and at a singular point those are infinite. So
then the range is cut at all edges, and x is carried along with the ends of its piece, at the speed
v(x). That is the same as mapping the piece to (0, 1), and leaves the integral of

    df/dp + v df/dx + f dv/dx.

Any divisor or root could have a zero that moves, and few do. So at first a program only checks
that, and the call is traced again, with pieces, if it fails: see gpuint/_launch/retrace.py.
"""

import functools
import math
from collections.abc import Callable, Sequence

from gpuint._ir import blame
from gpuint._ir.expressions import Expr, total
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import COUNT_PIECES, EXPECT_ONE, PASS_COUNT, Field, Integrand, Quad, Walk
from gpuint._ir.operations import Op
from gpuint._ir.records import Type
from gpuint._passes import dependence, derivatives, edges, forward
from gpuint._passes.edges import Edge
from gpuint._passes.forward import Dual, Forward, Reader, Rules, Tangents
from gpuint._passes.switches import over_loops
from gpuint._trace import raising

_MOST_PIECES = 4096  # as in csrc/quad/pieces.h
_AROUND = 2.0**-45  # of an edge's place: twice GI_ONE_PLACE
_SAME_SPEED = 1e-9
_PARTING = (
    "two edges of an integrand coincide and move apart, where its integral may have no derivative. "
    "Move the parameter off that point"
)
_BEYOND = 2.0**-36  # of a limit: a singular point this near may be meant to lie on it


def _field(graph: Graph, solver: int, field: Field) -> Expr:
    return Expr(graph, graph.add(Op.FIELD, solver, attribute=field))


def _at(x: int, place: Expr, value: Expr) -> Expr:
    return Expr(place.graph, *place.graph.substitute([value.node], {x: place.node}))


def _is_finite(x: Expr) -> Expr:
    return Op.LESS(abs(x), math.inf)


class _Results:
    """The values of an integral's parts with their tangents, and its other fields."""

    def __init__(self, scope: Forward, parts: list[Dual], others: dict[Field, Expr]) -> None:
        self.scope, self.parts, self.others = scope, parts, others

    def __call__(self, number: int) -> Dual:
        field = self.scope.graph[number].get(Field)
        if field < Field.ERROR:
            return self.parts[field]
        return Dual(self.others[field], self.scope.zero)

    def add(self, terms: Sequence[Tangents]) -> "_Results":
        """Add to the tangents of each part."""
        self.parts = [
            part._replace(tangents=tuple(map(total, zip(part.tangents, own, strict=True))))
            for part, own in zip(self.parts, terms, strict=True)
        ]
        return self


def _jointly(scope: Forward, quad: Quad, kind: Integrand, parts: Sequence[Dual]) -> _Results:
    """Integrate some parts with their tangents, in as few solves as there is room for."""
    graph = scope.graph
    places = [(k, d) for k, part in enumerate(parts) for d, own in enumerate(part.tangents) if own]
    rest = [
        (tangent * scale).node
        for part in parts
        for tangent, scale in zip(part.tangents, scope.scales, strict=True)
        if tangent
    ]
    first, solvers, found = [part.value.node for part in parts], list[int](), list[Expr]()
    while rest or not solvers:
        room = graph.most_parts - len(first)
        own, rest = first + rest[:room], rest[room:]
        is_joint = kind.is_joint or len(own) > len(first)
        attribute = kind._replace(parts=len(own), is_joint=is_joint)
        operands = quad._replace(parts=tuple(own), errors=()).operands()
        solvers.append(graph.add(Op.QUAD, *operands, attribute=attribute))
        found += (_field(graph, solvers[-1], Field(k)) for k in range(len(first), len(own)))
        first = first[:1]  # the others need the integral's scale
    tangents = dict(zip(places, found, strict=True))
    duals = [
        Dual(
            _field(graph, solvers[0], Field(k)),
            tuple(
                tangents[k, d] / scale if (k, d) in tangents else None
                for d, scale in enumerate(scope.scales)
            ),
        )
        for k in range(len(parts))
    ]
    others = {each: _field(graph, solvers[0], each) for each in (Field.ERROR, Field.ROUNDING)}
    for each, fold in ((Field.STATUS, Op.MAXIMUM), (Field.NFEV, Op.ADD)):
        others[each] = functools.reduce(fold, [_field(graph, n, each) for n in solvers])
    return _Results(scope, duals, others)


def _unmoved(scope: Forward, quad: Quad) -> Quad:
    """Return an integral as it is without the tangents."""
    values = scope.within(quad.variable).values(quad._replace(errors=()).operands())
    return Quad.from_operands(values, len(quad.parts))


def _at_limits(scope: Forward, quad: Quad, parts: Sequence[int]) -> list[Tangents]:
    """Return for each part its value at each limit, times that limit's speed."""

    def terms(limit: int, part: int) -> Tangents:
        place, speeds = scope(limit)
        if not any(speeds):
            return scope.zero
        height = _at(quad.variable, place, Expr(scope.graph, part))
        return tuple(
            speed and Op.SELECT(_is_finite(place), derivatives.chain(height, speed), 0)
            for speed in speeds
        )

    pairs = (zip(terms(quad.b, n), terms(quad.a, n), strict=True) for n in parts)
    return [tuple(total([upper, lower and -lower]) for upper, lower in each) for each in pairs]


def _walk(
    graph: Graph, quad: Quad, found: Sequence[Edge], low: Expr, high: Expr, index: int
) -> int:
    """Return the node that finds one of the pieces between some edges."""
    x, outside = graph.new_variable(), graph.bits([quad.variable, *quad.parts])
    jumps = dict.fromkeys(edge.side for edge in found if edge.is_jump)
    sides = []
    for side in {**jumps, **dict.fromkeys(edge.side for edge in found)}:
        if dependence.resting_on(graph, graph.varying([side], graph.free[quad.variable])):
            raise blame.refuse(
                "differentiates an integral whose integrand compares or rounds an inner integral "
                "or solution. Integrate between limits that you have found, or use a table"
            )
        loops = graph.among(graph.varying([side], ~outside), Op.COUNTER)
        for each in (n for n in loops if graph.free[n] & graph.free[side] & ~outside):
            side = (Expr(graph, side) * (Expr(graph, each) + 1)).node  # so that two do not cancel
        sides.append(over_loops(graph, Op.SUM, side, outside))
    sides = graph.substitute(sides, {quad.variable: x})
    walk = Walk(x, quad.wanted, low.node, high.node, index, tuple(sides))
    return graph.add(Op.WALK, *walk[:-1], *walk.sides, attribute=len(jumps))


def _speeds(scope: Forward, walk: Walk, place: Expr) -> Tangents:
    """Return how fast the edge at a place moves. That is NaN where several are about to part."""
    graph, x = scope.graph, walk.variable
    inner, found = scope.within(x), edges.find(graph, walk.sides, graph.free[x], has_poles=False)
    outside = graph.bits([place.node, *inner.values(walk.sides)])
    radius = Op.MAXIMUM(_AROUND * abs(place), 2.0**-999)
    changes, speeds = dict[int, Expr](), list[tuple[Expr, Expr, Tangents]]()
    for edge in found:
        side, (level, tangents) = inner(edge.side).value, inner(edge.level)
        passes = _at(x, place - radius, side) == _at(x, place + radius, side)
        for operand in changes.keys() & graph.varying([edge.level], graph.free[x]):
            passes |= changes[operand]  # then its level jumps across, and has no say
        changes[edge.node] = 1 - passes
        # Where its domain ends, the root or the logarithm within has an edge of its own.
        passes |= Op.ISNAN(_at(x, place - radius, level) + _at(x, place + radius, level))
        if (slope := forward.differentiate(graph, [level.node], x, _unit(graph))[0]) is not None:
            is_here = Op.SELECT(passes, 0, _is_finite(_at(x, place, level)))
            speeds.append((is_here, -1 / Expr(graph, slope), tangents))

    def extreme(loop: Op, direction: int, none: float) -> Expr:
        terms = []
        for is_here, factor, tangents in speeds:
            own = tangents[direction]
            speed = _at(x, place, derivatives.chain(factor, own)) if own else 0
            terms.append(
                Expr(graph, over_loops(graph, loop, Op.SELECT(is_here, speed, none).node, outside))
            )
        return functools.reduce(Op.MAXIMUM if loop is Op.AMAX else Op.MINIMUM, terms)

    def speed(direction: int) -> Expr | None:
        if not any(tangents[direction] for _, _, tangents in speeds):
            return None
        most, least = extreme(Op.AMAX, direction, -math.inf), extreme(Op.AMIN, direction, math.inf)
        parts = most - least > _SAME_SPEED * (abs(most) + abs(place) / scope.scales[direction])
        unknown = Expr(graph, raising.flagged(graph, _PARTING, parts.node))
        return Op.SELECT(parts, unknown, Op.SELECT(least > most, 0, most))

    return tuple(map(speed, range(len(scope.scales))))


def _unit(graph: Graph) -> Callable[[int], int]:
    return lambda _: graph.literal(1)


def _of_walk(scope: Forward, solver: int) -> Reader:
    """Return the ends of a piece, with the speeds of the edges there."""
    graph, walk = scope.graph, Walk.of(scope.graph[solver])
    operands = scope.within(walk.variable).values(graph[solver].operands)
    unmoved = graph.add(Op.WALK, *operands, attribute=graph[solver].attribute)

    def read(number: int) -> Dual:
        value = _field(graph, unmoved, field := graph[number].get(Field))
        is_place = field in (Field.START, Field.END)
        return Dual(value, _speeds(scope, walk, value) if is_place else scope.zero)

    return read


def _on_piece(scope: Forward, quad: Quad, kind: Integrand, wanted: Expr) -> _Results:
    """Integrate from a to b, between which there is no edge, with x carried along."""
    x = Expr(scope.graph, quad.variable)
    (start, at_start), (end, at_end), zero = scope(quad.a), scope(quad.b), x.constant(0)
    has_start, has_end = _is_finite(start), _is_finite(end)
    is_bounded = has_start & has_end
    speeds, stretches = list[Expr | None](), list[Expr | None]()
    for first, last in zip(at_start, at_end, strict=True):
        if not first and not last:
            speeds.append(None)
            stretches.append(None)
            continue
        first, last = Op.SELECT(has_start, first or 0, 0), Op.SELECT(has_end, last or 0, 0)
        stretch = Op.SELECT(is_bounded, (last - first) / (end - start), zero)
        # The speed is exact at the end that is nearer to 0, where x itself is finest.
        is_from_start = abs(start) <= abs(end)
        origin = Op.SELECT(is_bounded, Op.SELECT(is_from_start, start, end), 0)
        speeds.append(Op.SELECT(is_from_start, first, last) + stretch * (x - origin))
        stretches.append(stretch)
    moved = Dual(x, tuple(speeds))
    inner = scope.within(x.node, lambda _, number: moved if number == x.node else None)
    parts = []
    for value, tangents in map(inner, quad.parts):
        pairs = zip(tangents, stretches, strict=True)
        parts.append(Dual(value, tuple(total([d, s and s * value]) for d, s in pairs)))
    return _jointly(scope, _unmoved(scope, quad)._replace(wanted=wanted.node), kind, parts)


def _in_pieces(scope: Forward, quad: Quad, kind: Integrand, found: list[Edge]) -> _Results:
    graph, unmoved = scope.graph, _unmoved(scope, quad)
    a, b, index = (Expr(graph, n) for n in (quad.a, quad.b, graph.new_variable()))
    low, high = Op.SELECT(a > b, b, a), Op.SELECT(a > b, a, b)
    counted = _walk(graph, quad, found, low, high, graph.literal(COUNT_PIECES))
    piece, count = (
        _walk(graph, quad, found, low, high, index.node),
        _field(graph, counted, Field.COUNT),
    )
    start = Op.SELECT(index > 0, _field(graph, piece, Field.START), low)
    end = Op.SELECT(count > index + 1, _field(graph, piece, Field.END), high)
    is_due = Expr(
        graph, graph.add(Op.LESS, index.node, scope(count.node).value.node, attribute=PASS_COUNT)
    )
    wanted = is_due & Expr(graph, unmoved.wanted)
    each = _on_piece(
        scope, quad._replace(a=start.node, b=end.node), kind._replace(is_piece=True), wanted
    )

    terms = [
        *each.others.values(),
        *(x for part in each.parts for x in (part.value, *part.tangents) if x),
    ]
    counter = graph.new_counter(graph.number(_MOST_PIECES, Type.INDEX), [x.node for x in terms])

    def summed(term: Expr, loop: Op = Op.SUM) -> Expr:
        return loop(
            Expr(graph, counter), _at(index.node, Expr(graph, counter), Op.SELECT(is_due, term, 0))
        )

    lower, upper = Expr(graph, unmoved.a), Expr(graph, unmoved.b)
    sign = Op.SELECT(lower > upper, -1, 1)
    parts = [
        Dual(sign * summed(value), tuple(x and sign * summed(x) for x in tangents))
        for value, tangents in each.parts
    ]
    others = {
        f: summed(x, Op.AMAX if f is Field.STATUS else Op.SUM) for f, x in each.others.items()
    }
    status = scope(_field(graph, counted, Field.STATUS).node).value
    others[Field.STATUS] = Op.MAXIMUM(others[Field.STATUS], status)
    if scope.outer or graph.is_in_integrand:  # an outer guard cannot look into pieces
        whole = graph.add(Op.QUAD, *unmoved.operands(), attribute=kind)
        parts = [x._replace(value=_field(graph, whole, Field(k))) for k, x in enumerate(parts)]
    # An empty range has no piece that could stretch.
    terms_at_limits = _at_limits(scope, quad._replace(wanted=graph.literal(0)), unmoved.parts)
    empty = [tuple(x and Op.SELECT(lower == upper, x, 0) for x in own) for own in terms_at_limits]
    return _Results(scope, parts, others).add(empty)


def _check(scope: Forward, quad: Quad, poles: list[Edge]) -> Expr:
    """Return 0, or NaN if one of some singular points lies in the range or at a moving end."""
    graph = scope.graph
    a, b = Expr(graph, quad.a), Expr(graph, quad.b)
    width = Op.SELECT(_is_finite(b - a), abs(b - a), 0)
    outwards = Op.SELECT(a > b, -_BEYOND, _BEYOND)
    if any(scope(quad.a).tangents):
        a = a - outwards * (abs(a) + width)
    if any(scope(quad.b).tangents):
        b = b + outwards * (abs(b) + width)
    ends = Op.MINIMUM(a, b), Op.MAXIMUM(a, b)
    walk = _walk(graph, quad, poles, *ends, graph.literal(EXPECT_ONE))
    return scope(_field(graph, walk, Field.COUNT).node).value


def _of_logarithm(scope: Forward, solver: int) -> _Results:
    """With log=True, the tangents are those of the integral over itself, at any scale."""
    graph, quad, kind = (
        scope.graph,
        Quad.of(scope.graph[solver]),
        scope.graph[solver].get(Integrand),
    )
    unmoved = graph.add(Op.QUAD, *_unmoved(scope, quad).operands(), attribute=kind)
    logarithm, x = _field(graph, unmoved, Field.REAL), graph.new_variable()
    raw, first = graph.substitute(
        [graph[quad.parts[0]].operands[1], quad.next_break], {quad.variable: x}
    )
    scaled = Op.EXP(Expr(graph, raw) - Op.FROZEN(logarithm))
    plain = quad._replace(variable=x, atol=graph.literal(0), next_break=first, parts=(scaled.node,))
    results = _of_integral(
        scope, graph.add(Op.QUAD, *plain.operands(), attribute=kind._replace(scale=()))
    )
    value, tangents = results.parts[0]
    others = {each: _field(graph, unmoved, each) for each in results.others}
    others[Field.STATUS] = Op.MAXIMUM(others[Field.STATUS], results.others[Field.STATUS])
    return _Results(scope, [Dual(logarithm, tuple(x and x / value for x in tangents))], others)


def _of_integral(scope: Forward, solver: int) -> _Results:
    """Return the results of a QUAD node."""
    graph, quad, kind = (
        scope.graph,
        Quad.of(scope.graph[solver]),
        scope.graph[solver].get(Integrand),
    )
    if kind.scale:
        return _of_logarithm(scope, solver)
    inner, mask = scope.within(quad.variable), graph.free[quad.variable]
    parts, found = [*map(inner, quad.parts)], edges.find(graph, quad.parts, mask)
    edges.check_visible(graph, quad.parts, mask, scope.mask)
    moving = [edge for edge in found if any(inner(edge.level).tangents)]
    if any(edge.is_jump or graph.has_pieces for edge in moving):
        return _in_pieces(scope, quad, kind, found)
    unmoved, checked = _unmoved(scope, quad), _check(scope, quad, moving) if moving else None
    if checked:
        wanted = Op.SELECT(Op.ISNAN(checked), 0, Expr(graph, unmoved.wanted))
        unmoved = unmoved._replace(wanted=wanted.node)
    results = _jointly(scope, unmoved, kind, parts).add(_at_limits(scope, quad, unmoved.parts))
    return results.add([tuple(x and checked for x in part.tangents) for part in results.parts])


RULES: Rules = {Op.QUAD: _of_integral, Op.WALK: _of_walk}
