"""A quick proof that the guard has nothing to find in a step of an ODE: see csrc/ode/guard.h.

The guard's bounds take one trajectory at a time, and cost several steps. The screen is ball
arithmetic (a centre and a radius), in plain nodes that vectorise. It passes a step if no operand
moves by more than its operation's own scale. An operation that it does not know fails it, and so
goes to the guard. Arithmetic has no scale, so a polynomial has no screen and no guard.
"""

from collections.abc import Callable
from typing import Any

import numpy

from gpuint._ir.graph import CHOICES, STEPS, Graph, Ode
from gpuint._passes import dependence, derivatives, singularities, switches
from gpuint._trace.scalars import HALF, INF, ONE, TWO, ZERO, Exact, Real, exact, operate, select

np: Any = numpy  # whose stubs take every result for an array

_SHARE = HALF  # of the distance to a singular point: its ends then differ threefold at most
_QUARTER, _THREE = Exact(0.25), Exact(3)

_PRODUCTS = ("multiply", "square", "negative", "divide")
_ROOTS = ("sqrt", "cbrt", "log", "log2", "log10")
_WAVES = ("sin", "cos", "j0", "j1")


def _flat_beyond(limit: float, scale: Callable[[Any], Any] = lambda x: ONE) -> Callable[[Any], Any]:
    """Return the scale of a function that float64 holds constant where |x| exceeds a limit."""
    return lambda x: np.maximum(abs(x) - Exact(limit), scale(x))


# The greatest radius about x within which a smooth function of one operand is resolved.
_SCALES: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(_ROOTS, lambda x: _SHARE * abs(x)),
    **dict.fromkeys(_WAVES, lambda x: ONE),
    **dict.fromkeys(["exp", "expm1", "expit", "sinh", "cosh"], _flat_beyond(750)),
    **dict.fromkeys(["erf", "erfc", "ndtr"], _flat_beyond(40, lambda x: HALF / (ONE + abs(x)))),
    **dict.fromkeys(["arctan", "arcsinh"], lambda x: HALF * np.maximum(abs(x), ONE)),
    **dict.fromkeys(["arcsin", "arccos", "arctanh"], lambda x: HALF * (ONE - abs(x))),
    "exp2": _flat_beyond(1080),
    "tanh": _flat_beyond(20, lambda x: HALF),
    "log1p": lambda x: _SHARE * (ONE + x),
    "tan": lambda x: HALF * abs(np.cos(x)),
}


class _Screen:
    """The balls of a system's nodes over a step, and the tests on which they rest."""

    def __init__(self, graph: Graph, ode: Ode, equations: int) -> None:
        self.graph, self.time, self.equations = graph, ode.time, equations
        self.centres: dict[int, Any] = {}
        self.radii: dict[int, Any] = {}
        self.tests: dict[int, None] = {}  # truth values, in order
        self.nonzero: set[int] = set()  # what the tests keep from 0, in proportion to its size
        self.is_tested = True

    def varies(self, number: int) -> int:
        return self.graph.free[number] & self.graph.free[self.time]

    def require(self, truth: Any) -> None:
        if self.is_tested:
            self.tests[truth.node] = None

    def keep_from_zero(self, number: int, unless: Any = None) -> None:
        if self.varies(number) and number not in self.nonzero:
            truth = self.radii[number] <= _SHARE * abs(self.centres[number])
            self.require(truth if unless is None else truth | unless)
            if unless is None and self.is_tested:
                self.nonzero.add(number)

    def of_state(self, position: int) -> tuple[Any, Any]:
        """Return a ball around the cubic of csrc/ode/dense.h, whose terms follow y in memory."""
        graph, (operation, value, *_) = self.graph, self.graph.nodes[position]
        places = [
            graph.literal(float(value) + k * self.equations)
            if operation == "literal"
            else graph.add("add", None, position, graph.literal(k * self.equations))
            for k in range(4)
        ]
        y, rise, early, late = (Real(graph, graph.add("state", None, self.time, n)) for n in places)
        return y + HALF * rise, HALF * abs(rise) + _QUARTER * (abs(early) + abs(late))

    def by_ends(self, number: int, variable: int) -> Any:
        """Return the radius of a smooth function of one variable, from three values."""
        centre, radius = self.centres[variable], self.radii[variable]
        low, high = (
            Real(self.graph, self.graph.rewrite([number], {variable: end.node}, self.varies)[0])
            for end in (centre - radius, centre + radius)
        )
        return abs(low - self.centres[number]) + abs(high - self.centres[number])

    def add(self, number: int) -> None:
        graph, (operation, attribute, *operands) = self.graph, self.graph.nodes[number]
        if number == self.time:
            cursor = graph.add("cursor", None, number)
            self.centres[number], self.radii[number] = Real(graph, number), Real(graph, cursor)
            return
        x = [self.centres.get(each, Real(graph, each)) for each in operands]
        if operation == "state":
            self.centres[number], self.radii[number] = self.of_state(x[1].node)
            return
        self.centres[number] = Real(graph, graph.add(operation, attribute, *(c.node for c in x)))
        r = [self.radii.get(each, exact(x[0], 0)) for each in operands]
        is_switch = operation in switches.SWITCHES and operation != "arctan2"
        self.radii[number] = (self.of_switch if is_switch else self.of_smooth)(number, x, r)
        moving = [*filter(self.varies, operands)]
        if operation in _PRODUCTS and self.nonzero.issuperset(moving):
            self.nonzero.add(number)

    def of_switch(self, number: int, x: list[Any], r: list[Any]) -> Any:
        """Require that a switch stays on one side, and return its radius there."""
        graph, (operation, attribute, *operands) = self.graph, self.graph.nodes[number]
        y, moving = self.centres[number], [*filter(self.varies, operands)]
        if operation in CHOICES:
            spread = derivatives.total([self.radii[each] for each in moving])
            self.require(spread <= abs(x[0] - x[1]))
            return exact(y, 0) if operation in STEPS else select(y == x[0], r[0], r[1])
        if operation in STEPS:
            self.require(operate(operation, x[0] - r[0]) == operate(operation, x[0] + r[0]))
            return exact(y, 0)
        if operation in ("absolute", "copysign"):
            for centre, radius in zip(x, r, strict=True):
                self.require(radius <= abs(centre))
            return r[0]
        if operation == "fmod" and moving == operands[:1]:
            self.require(r[0] <= np.minimum(abs(y), abs(x[1]) - abs(y)))
            return r[0]
        if operation == "table" and moving == operands[:1]:
            line = graph.literal(1), graph.literal(0)
            knot = graph.add("next_knot", attribute[0], (x[0] - r[0]).node, *operands[1:4], *line)
            self.require(x[0] + r[0] <= Real(graph, knot))
            return self.by_ends(number, operands[0])
        self.require(exact(y, 0))
        return exact(y, INF)

    def of_smooth(self, number: int, x: list[Any], r: list[Any]) -> Any:
        """Require that an operation is resolved, and return its radius if so."""
        operation, _, *operands = self.graph.nodes[number]
        y, moving = self.centres[number], [*filter(self.varies, operands)]
        if operation in ("add", "subtract", "negative"):
            return derivatives.total([self.radii[each] for each in moving])
        if operation in ("multiply", "square"):
            if len(moving) < len(operands):
                return abs(x[1]) * r[0] if moving == operands[:1] else abs(x[0]) * r[1]
            return abs(x[0]) * r[-1] + (abs(x[-1]) + r[-1]) * r[0]
        if operation == "divide":
            return self.of_quotient(number, x, r) if self.varies(operands[1]) else r[0] / abs(x[1])
        if operation == "select":
            return select(Real(self.graph, x[0].node, "b"), r[1], r[2])
        if operation == "sum":
            return operate("sum", x[0], r[1])
        if operation == "prod":
            return operate("prod", x[0], abs(x[1]) + r[1]) - abs(y)
        if operation in ("isnan", "load"):
            return exact(y, 0)
        if operation in ("hypot", "arctan2"):
            length = y if operation == "hypot" else np.hypot(*x)
            self.require(r[0] + r[1] <= _SHARE * length)
            if operation == "hypot":
                self.nonzero.add(number)
                return r[0] + r[1]
            self.require((r[0] <= abs(x[0])) | (r[1] <= x[1]))  # away from the cut
            return TWO * (r[0] + r[1]) / length
        if operation == "power":
            return self.of_power(number, x, r)
        if operation not in _SCALES:
            self.require(exact(y, 0))
            return exact(y, INF)
        return self.of_function(number, x[0], r[0])

    def of_function(self, number: int, x: Any, r: Any) -> Any:
        operation, _, operand = self.graph.nodes[number]
        y, scale = self.centres[number], _SCALES[operation](x)
        if operation in _ROOTS:
            self.keep_from_zero(operand)
        else:
            self.require(r <= scale)
        if operation in ("sqrt", "cbrt", "exp", "exp2", "cosh"):
            self.nonzero.add(number)
        if operation in _WAVES:
            return r
        if operation in ("exp", "exp2", "cosh"):
            return y * r * (ONE + r)
        slope: Any = derivatives.PARTIALS[operation][0]
        return np.where(r == ZERO, ZERO, abs(slope(y, x)) * r * (ONE + _THREE * r / scale))

    def of_power(self, number: int, x: list[Any], r: list[Any]) -> Any:
        base, exponent = self.graph.nodes[number][2:]
        change = exact(x[0], 0)  # of its logarithm, to first order
        if self.varies(base):
            self.keep_from_zero(base)
            change = np.where(r[0] == ZERO, ZERO, (abs(x[1]) + r[1]) * r[0] / abs(x[0]))
        if self.varies(exponent):
            change = change + abs(np.log(x[0])) * r[1]
        self.require(change <= Exact(1.5))
        self.nonzero.add(number)
        return abs(self.centres[number]) * change * (ONE + _THREE * change)

    def of_quotient(self, number: int, x: list[Any], r: list[Any]) -> Any:
        graph, divisor = self.graph, self.graph.nodes[number][3]
        radius = (r[0] + abs(self.centres[number]) * r[1]) / np.maximum(abs(x[1]) - r[1], ZERO)
        if (known := singularities.find(graph, self.time, number)) is None:
            self.keep_from_zero(divisor)
            return radius
        is_removable = Real(graph, known.is_removable, "b")
        self.keep_from_zero(divisor, is_removable)
        if singularities.variables_of(graph, self.time, number) != [known.variable]:
            return radius
        return select(is_removable, self.by_ends(number, known.variable), radius)


def find(graph: Graph, ode: Ode, equations: int) -> int | None:
    """Return a node that is 0 if a step passes, or None if every step does.

    Its time is the step's middle, and its cursor half the step's length. The solver's stops take
    care of switches in time alone.
    """
    screen, outside = _Screen(graph, ode, equations), graph.free[ode.slope] | graph.free[ode.event]
    nodes = {n for root in (ode.slope, ode.event) for n in graph.nodes[root][2:]}
    ordered = sorted({n for root in nodes for n in switches.own_nodes(graph, ode.time, root)})
    timed, opaque = set(switches.of_time_alone(graph, ordered)), dependence.opaque(graph, ordered)
    with graph.reopened():
        for number in ordered:
            operation = graph.nodes[number][0]
            is_stop = number in timed and operation in switches.SWITCHES - {"arctan2"}
            screen.is_tested = not is_stop
            if number not in opaque:
                screen.add(number)
    failures = graph.literal(0)
    for test in screen.tests:
        if graph.free[test] & ~outside & ~graph.free[ode.time]:
            failed = graph.add("select", None, test, graph.literal(0), graph.literal(1))
            total = switches.over_loops(graph, "sum", failed, outside | graph.free[ode.time])
            failures = graph.add("add", None, failures, total)
        else:
            failures = graph.add("select", None, test, failures, graph.literal(1))
    return failures if screen.tests else None
