"""A quick proof that the guard has nothing to find in a step of an ODE: see csrc/ode/guard.h.

The guard's bounds take one trajectory at a time, and cost several steps. The screen is ball
arithmetic (a centre and a radius), in plain nodes that vectorise. It passes a step if no operand
moves by more than its operation's own scale. An operation without a scale fails it, and so goes to
the guard. Arithmetic needs none, so a polynomial has no screen and no guard.

Balls overestimate where the terms of a sum cancel, as in the energy under a root. Those terms also
get a signed slope along the step, as in affine arithmetic, so that they cancel in the ball too.
"""

import math

from gpuint._ir.expressions import Expr, total
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Ode
from gpuint._ir.operations import CHOICES, NONLINEAR, STEPS, SWITCHES, Op
from gpuint._ir.records import Family, Trait, proportional
from gpuint._passes import dependence, knots, singularities, switches, vectors

_PRODUCTS = (Op.MULTIPLY, Op.SQUARE, Op.NEGATIVE, Op.DIVIDE)
_SWITCHES = SWITCHES - {Op.ARCTAN2}  # which is smooth but for its cut


class _Screen:
    """The balls of a system's nodes over a step, and the tests on which they rest."""

    def __init__(self, graph: Graph, ode: Ode, equations: int) -> None:
        self.graph, self.time, self.equations = graph, ode.time, equations
        self.zero = Expr(graph, graph.literal(0))
        self.centres: dict[int, Expr] = {}
        self.radii: dict[int, Expr] = {}
        self.slopes: dict[int, Expr] = {}  # the part of a radius that is linear in the time
        self.tests: dict[int, None] = {}  # truth values, in order
        self.nonzero: set[int] = set()  # what the tests keep from 0, in proportion to its size
        self.sampled: set[int] = set()  # those whose radius is `by_ends`
        self.is_tested = True

    def varies(self, number: int) -> int:
        return self.graph.free[number] & self.graph.free[self.time]

    def moving(self, number: int) -> list[int]:
        return self.graph.moving(number, self.graph.free[self.time])

    def spread(self, number: int) -> Expr:
        """Return the sum of the radii of a node's operands."""
        first, *others = (self.radii[each] for each in self.moving(number))
        return sum(others, first)

    def require(self, truth: Expr) -> None:
        if self.is_tested:
            self.tests[truth.node] = None

    def fail(self) -> Expr:
        self.require(self.zero)
        return self.zero.constant(math.inf)

    def keep_from_zero(self, number: int, unless: Expr | None = None) -> None:
        if self.varies(number) and number not in self.nonzero:
            truth = self.radii[number] <= proportional(self.centres[number])
            self.require(truth if unless is None else truth | unless)
            if unless is None and self.is_tested:
                self.nonzero.add(number)

    def of_state(self, position: Expr) -> tuple[Expr, Expr, Expr]:
        """Return the ball and slope of csrc/ode/dense.h's cubic, whose terms follow y in memory."""
        first, shifts = self.graph[position.node].literal, [k * self.equations for k in range(4)]
        places = [position + k if first is None else position.constant(first + k) for k in shifts]
        y, rise, early, late = (Op.STATE(Expr(self.graph, self.time), n) for n in places)
        slope = 0.5 * rise
        return y + slope, 0.5 * abs(rise) + 0.25 * (abs(early) + abs(late)), slope

    def by_ends(self, number: int, variable: int) -> Expr:
        """Return the radius of a smooth function of one variable, from three values."""
        centre, radius = self.centres[variable], self.radii[variable]
        self.sampled.add(number)
        low, high = (
            Expr(self.graph, self.graph.rewrite([number], {variable: end.node}, self.varies)[0])
            for end in (centre - radius, centre + radius)
        )
        return abs(low - self.centres[number]) + abs(high - self.centres[number])

    def add(self, number: int) -> None:
        graph, node = self.graph, self.graph[number]
        if number == self.time:
            self.centres[number] = Expr(graph, number)
            self.radii[number] = Op.CURSOR(self.centres[number])
            return
        x = [self.centres.get(each, Expr(graph, each)) for each in node.operands]
        if node.op is Op.STATE:
            self.centres[number], self.radii[number], self.slopes[number] = self.of_state(x[1])
            return
        centre = graph.add(node.op, *(each.node for each in x), attribute=node.attribute)
        self.centres[number] = Expr(graph, centre)
        r = [self.radii.get(each, self.zero) for each in node.operands]
        self.radii[number] = (self.of_switch if node.op in _SWITCHES else self.of_smooth)(
            number, x, r
        )
        if node.op in _PRODUCTS and self.nonzero.issuperset(self.moving(number)):
            self.nonzero.add(number)

    def add_slope(self, number: int) -> None:
        """Give a slope to a node whose radius is its first-order change and a bound on the rest."""
        op, operands, y = self.graph[number].op, self.graph[number].operands, self.centres[number]
        x = [self.centres.get(each, Expr(self.graph, each)) for each in operands]
        slopes = [*map(self.slopes.get, operands)]
        if op.family is Family.LINEAR:
            terms = slopes if op is Op.ADD else [*slopes[:-1], slopes[-1] and -slopes[-1]]
        elif op in _PRODUCTS or (op.scale and op.family is not Family.WAVE):
            assert isinstance(op.derivative, tuple)
            pairs = zip(op.derivative, slopes, strict=True)
            terms = [by(y, *x) * slope for by, slope in pairs if callable(by) and slope]
        else:
            return
        if number not in self.sampled and (slope := total(terms)):
            self.slopes[number] = slope
            if op.family is Family.LINEAR and len(terms) == 2 and terms[0] and terms[1]:
                self.radii[number] -= abs(terms[0]) + abs(terms[1]) - abs(slope)

    def of_switch(self, number: int, x: list[Expr], r: list[Expr]) -> Expr:
        """Require that a switch stays on one side, and return its radius there."""
        node, y = self.graph[number], self.centres[number]
        op, only_first_moves = node.op, self.moving(number) == [node.operands[0]]
        if op in CHOICES:
            self.require(self.spread(number) <= abs(x[0] - x[1]))
            return self.zero if op in STEPS else Op.SELECT(y == x[0], r[0], r[1])
        if op in STEPS:
            self.require(op(x[0] - r[0]) == op(x[0] + r[0]))
            return self.zero
        if op in (Op.ABSOLUTE, Op.COPYSIGN):
            for centre, radius in zip(x, r, strict=True):
                self.require(radius <= abs(centre))
            return r[0]
        if op is Op.FMOD and only_first_moves:
            self.require(r[0] <= Op.MINIMUM(abs(y), abs(x[1]) - abs(y)))
            return r[0]
        return self.of_lookup(number)

    def of_lookup(self, number: int) -> Expr:
        """Require that a node is a table whose coordinates pass no knot, and return its radius."""
        graph, y, radius = self.graph, self.centres[number], self.zero
        lookups = [each for each in knots.lookups(graph, number) if self.varies(each.point)]
        if not {each.point for each in lookups}.issuperset(self.moving(number)):
            return self.fail()
        self.sampled.add(number)
        centres = {each: self.centres[each].node for each in self.moving(number)}
        for lookup in lookups:
            x, r = self.centres[lookup.point], self.radii[lookup.point]
            self.require(x + r <= knots.after(lookup, x - r, x.constant(1), self.zero))
            for end in (x - r, x + r):
                at_end = graph.copy(number, centres | {lookup.point: end.node})
                radius = radius + abs(Expr(graph, at_end) - y)
        return radius

    def of_smooth(self, number: int, x: list[Expr], r: list[Expr]) -> Expr:
        """Require that an operation is resolved, and return its radius if so."""
        op, y = self.graph[number].op, self.centres[number]
        moves = [*map(self.varies, self.graph[number].operands)]
        if op.family is Family.LINEAR:
            return self.spread(number)
        if op in (Op.MULTIPLY, Op.SQUARE):
            if not all(moves):
                return abs(x[1]) * r[0] if moves[0] else abs(x[0]) * r[1]
            return abs(x[0]) * r[-1] + (abs(x[-1]) + r[-1]) * r[0]
        if op is Op.DIVIDE:
            return self.of_quotient(number, x, r) if moves[1] else r[0] / abs(x[1])
        if op is Op.SELECT:
            return Op.SELECT(x[0], r[1], r[2])
        if op is Op.SUM:
            return Op.SUM(x[0], r[1])
        if op is Op.PROD:
            return Op.PROD(x[0], abs(x[1]) + r[1]) - abs(y)
        if op in (Op.ISNAN, Op.LOAD, Op.RAISE, Op.SUM_ERROR, Op.PRODUCT_ERROR):
            return self.zero
        if op in (Op.HYPOT, Op.ARCTAN2):
            length = y if op is Op.HYPOT else Op.HYPOT(*x)
            self.require(r[0] + r[1] <= 0.5 * length)
            if op is Op.HYPOT:
                self.nonzero.add(number)
                return r[0] + r[1]
            self.require((r[0] <= abs(x[0])) | (r[1] <= x[1]))  # away from the cut
            return 2 * (r[0] + r[1]) / length
        return (
            self.of_power(number, x, r) if op is Op.POWER else self.of_function(number, x[0], r[0])
        )

    def of_function(self, number: int, x: Expr, r: Expr) -> Expr:
        op, y = self.graph[number].op, self.centres[number]
        slope = op.derivative[0] if isinstance(op.derivative, tuple) else None
        if op.scale is None or not callable(slope):
            return self.fail()
        scale = op.scale(x)
        if op.scale is proportional:
            self.keep_from_zero(self.graph[number].operands[0])
        else:
            self.require(r <= scale)
        if Trait.NONZERO in op.traits:
            self.nonzero.add(number)
            if op.family is Family.EXPONENTIAL:
                return y * r * (1 + r)
        if op.family is Family.WAVE:
            return r
        if op is Op.SQRT:  # a closer bound on the second order, since roots often cancel
            return Op.SELECT(r == 0, 0, 0.5 * y * (r / x) * (1 + 0.5 * (r / x)))
        return Op.SELECT(r == 0, 0, abs(slope(y, x)) * r * (1 + 3 * r / scale))

    def of_power(self, number: int, x: list[Expr], r: list[Expr]) -> Expr:
        base, exponent = self.graph[number].operands
        change = self.zero  # of its logarithm, to first order
        if self.varies(base):
            self.keep_from_zero(base)
            change = Op.SELECT(r[0] == 0, 0, (abs(x[1]) + r[1]) * r[0] / abs(x[0]))
        if self.varies(exponent):
            change = change + abs(Op.LOG(x[0])) * r[1]
        self.require(change <= 1.5)
        self.nonzero.add(number)
        return abs(self.centres[number]) * change * (1 + 3 * change)

    def of_quotient(self, number: int, x: list[Expr], r: list[Expr]) -> Expr:
        graph, divisor = self.graph, self.graph[number].operands[1]
        radius = (r[0] + abs(self.centres[number]) * r[1]) / Op.MAXIMUM(abs(x[1]) - r[1], 0)
        if (known := singularities.find(graph, self.time, number)) is None:
            self.keep_from_zero(divisor)
            return radius
        is_removable = Expr(graph, known.is_removable)
        self.keep_from_zero(divisor, is_removable)
        if singularities.variables_of(graph, self.time, number) != [known.variable]:
            return radius
        return Op.SELECT(is_removable, self.by_ends(number, known.variable), radius)


def _cancelling(graph: Graph, nodes: list[int]) -> set[int]:
    """Return the tested sums whose terms share a component of y, and all that those rest on."""
    components: dict[int, int] = {}  # a bit for each that a node depends on
    sums, tested = [], list[int]()
    for k, number in enumerate(nodes):
        op, operands = graph[number].op, graph[number].operands
        first, last = (components.get(operands[i], 0) if operands else 0 for i in (0, -1))
        components[number] = 1 << k if op is Op.STATE else first | last
        if op in (Op.ADD, Op.SUBTRACT) and first & last:
            sums.append(number)
        elif op is Op.DIVIDE or op in NONLINEAR:
            tested += operands[op is Op.DIVIDE :]
    return set(graph.reach({*sums}.intersection(graph.reach(tested))))


def find(graph: Graph, ode: Ode, equations: int) -> int | None:
    """Return a node that is 0 if a step passes, or None if every step does.

    Its time is the step's middle, and its cursor half the step's length. The solver's stops take
    care of switches in time alone.
    """
    screen, outside = _Screen(graph, ode, equations), graph.bits([ode.rhs, ode.event, ode.time])
    roots = [*vectors.leaves(graph, ode.rhs), *vectors.leaves(graph, ode.event)]
    ordered = sorted({n for root in roots for n in switches.own_nodes(graph, ode.time, root)})
    timed, opaque = (
        set(switches.of_time_alone(graph, ordered)),
        dependence.resting_on(graph, ordered),
    )
    sloped = _cancelling(graph, ordered)
    for number in ordered:
        screen.is_tested = number not in timed or graph[number].op not in _SWITCHES
        if number not in opaque:
            screen.add(number)
            if number in sloped:
                screen.add_slope(number)
    failures, one = graph.literal(0), graph.literal(1)
    for test in screen.tests:
        if graph.free[test] & ~outside:
            failed = graph.add(Op.SELECT, test, graph.literal(0), one)
            failures = graph.add(
                Op.ADD, failures, switches.over_loops(graph, Op.SUM, failed, outside)
            )
        else:
            failures = graph.add(Op.SELECT, test, failures, one)
    return failures if screen.tests else None
