"""When an ODE's path meets a switch of f or a zero of an event, and how fast that time moves.

If level(t, y) is 0 there, the time's speed is minus the level's tangent over its rate. The solver
shows a switch as two points, a negligible time apart on either side: see csrc/ode/crossings.h.
"""

import math
from collections.abc import Sequence

from gpuint._ir import blame
from gpuint._ir.expressions import Expr, total
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._passes import edges, rounding
from gpuint._passes.edges import Edge
from gpuint._passes.flows import Column, Flow
from gpuint._passes.forward import Forward, Tangents
from gpuint._passes.switches import over_loops
from gpuint._trace import raising

_NOISE = 2.0**-44  # times a running error bound
_AGREEMENT = 2.0**-16  # of the speeds of switches that are one


def jumps_of(graph: Graph, roots: Sequence[int], mask: int) -> list[Edge]:
    """Return the places where some formulas jump."""
    for number in graph.among(graph.varying(roots, mask), Op.EQUAL):
        if graph.among(graph.moving(number, mask), Op.AMAX, Op.AMIN):
            raise blame.refuse(
                "differentiates ode.solve of which of a long array's values is the largest or the "
                "least, or twice one of that value. Use scipy.special.logsumexp, or a short array"
            )
    return edges.find(graph, roots, mask, has_poles=False)


def _noise(flow: Flow, values: Sequence[Expr]) -> list[Expr]:
    bounds = rounding.bounds(flow.graph, [each.node for each in values], flow.time.node)
    return [_NOISE * Expr(flow.graph, each) for each in bounds]


def _is_finite(x: Expr) -> Expr:
    return Op.LESS(abs(x), math.inf)


def _speed(tangent: Expr, rate: Expr) -> Expr:
    return Op.SELECT((tangent == 0) & (rate == 0), 0, -tangent / rate)


class Switches:
    """The switches of f, between a point and a later one."""

    def __init__(self, flow: Flow, scope: Forward, found: Sequence[Edge], rhs: int) -> None:
        self.flow, self.scope, self.found, self.rhs = flow, scope, found, rhs
        self.outside = flow.graph.free[rhs]

    def _over_all(self, terms: Sequence[Expr], outside: int = 0) -> Expr:
        graph, outside = self.flow.graph, outside | self.outside
        sums = (Expr(graph, over_loops(graph, Op.SUM, term.node, outside)) for term in terms)
        return total(sums) or self.flow.time.constant(0)

    def _changes(self, edge: Edge) -> Expr:
        side = self.scope(edge.side).value
        (later,) = self.flow.later([side])
        return (side > later) | (later > side)

    def count(self, watched: Sequence[Edge]) -> Expr:
        """Return how many of some switches are passed."""
        return self._over_all([*map(self._changes, watched)])

    def _is_cause(self, edge: Edge) -> Expr:
        """Return whether a switch is passed, and not just because its level has jumped."""
        graph, level = self.flow.graph, self.scope(edge.level).value
        within = edges.find(graph, [edge.level], self.flow.mask, has_poles=False)
        inner = self._over_all([*map(self._changes, within)], graph.free[edge.level])
        return self._changes(edge) & (inner == 0) & _is_finite(level - self.flow.later([level])[0])

    def speeds(self) -> tuple[Tangents, Expr]:
        """Return those of the time at which they are passed; and NaN if the path slides, else 0.

        They are NaN too where switches that move apart are passed together.
        """
        flow, levels = self.flow, [self.scope(edge.level) for edge in self.found]
        rates = flow.rates([level.value for level in levels], flow.column(self.rhs))
        rows = [
            (self._is_cause(edge), level.tangents, rate)
            for edge, level, rate in zip(self.found, levels, rates, strict=True)
            if rate
        ]
        turns = [cause & Op.LESS(rate * flow.later([rate])[0], 0) for cause, _, rate in rows]
        sliding = Op.SELECT(self._over_all(turns) > 0, math.nan, 0)
        count = Op.MAXIMUM(self._over_all([cause for cause, _, _ in rows]), 1)

        def mean(values: Sequence[Expr]) -> Expr:
            pairs = zip(rows, values, strict=True)
            return self._over_all([Op.SELECT(row[0], x, 0) for row, x in pairs]) / count

        def common(d: int) -> Expr | None:
            if not any(tangents[d] for _, tangents, _ in rows):
                return None
            own = [_speed(x[d] or rate.constant(0), rate) for _, x, rate in rows]
            speed = mean(own)
            spread = mean([abs(each - speed) for each in own])
            return Op.SELECT(spread <= _AGREEMENT * abs(speed), speed, math.nan) + sliding

        return tuple(map(common, range(len(self.scope.zero)))), sliding

    def drift(self) -> Column:
        """Return how far f may differ between the points if it does not jump."""
        flow, values = self.flow, self.flow.leaves(self.rhs)
        length = 4 * abs(flow.cursor - flow.time)
        rates = [x or length.constant(0) for x in flow.rates(values, flow.column(self.rhs))]
        sums = (abs(a) + abs(b) for a, b in zip(rates, flow.later(rates), strict=True))
        pairs = zip(sums, _noise(flow, values), strict=True)
        return flow.column(
            self.rhs, [Op.SELECT(_is_finite(x), length * x, 0) + e for x, e in pairs]
        )


def event_speeds(
    flow: Flow, scope: Forward, events: int, velocity: Column, start: Expr, clock: int | None
) -> Tangents:
    """Return the speeds of a zero of the event at the cursor.

    One that a leap has carried past 0 moves with that, whose time is in the row `clock` of y.
    """
    graph, event = flow.graph, flow.column(events)(flow.cursor)
    (value, tangents), zero = scope(event.node), event.constant(0)
    rate = flow.rates([value], velocity)[0] or zero
    speeds = tuple(tangent and -tangent / rate for tangent in tangents)
    jumps = jumps_of(graph, [event.node], flow.mask)
    if not jumps and clock is None:
        return speeds
    instant = 2.0**-30 * abs(flow.time - start) + _NOISE * abs(flow.time)
    is_past = abs(value) > instant * abs(rate) + _noise(flow, [value])[0]
    has_leapt, carried = zero, scope.zero
    if clock is not None:
        then, carried = scope(flow.state()(zero.constant(clock)).node)
        has_leapt = abs(flow.time - then) <= instant
    unknown = zero.constant(math.nan)
    if jumps:
        error = ValueError("an event jumps past 0, so the derivative of its time cannot be formed")
        is_taken = (is_past & (1 - has_leapt)).node
        earlier = graph.last_error
        unknown = Expr(graph, raising.failure(graph, error, blame.users_line(), is_taken).node)
        graph.last_error = earlier
    levels = [scope(edge.level).tangents for edge in jumps]
    return tuple(
        Op.SELECT(is_past, Op.SELECT(has_leapt, carried[d] or 0, unknown), own or 0)
        if own or carried[d] or any(each[d] for each in levels)
        else None
        for d, own in enumerate(speeds)
    )
