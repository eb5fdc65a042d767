"""A batch of solutions with their derivatives, for gpuint.jax and gpuint.torch.

The system and its sensitivities are the outermost solver of one launch. A sequel for each result
then reads what that has left, and adds the terms of the times that move.
"""

import itertools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from gpuint import _core
from gpuint._base.aliases import Shape
from gpuint._base.result import Status, report, with_sensitivities
from gpuint._device.devices import CPU
from gpuint._driver import Problem
from gpuint._ir.expressions import Expr
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Solved, Source, System
from gpuint._ir.operations import Op
from gpuint._ir.recipe import FIRST_ARGUMENT, Recipe
from gpuint._launch import retrace
from gpuint._launch.call import Call
from gpuint._launch.jit import Function
from gpuint._launch.plan import FLOAT
from gpuint._passes import variational
from gpuint._passes.forward import Dual, Forward
from gpuint._trace import arrays
from gpuint._trace.arguments import Whole
from gpuint._trace.scalars import Exact, Real
from gpuint._trace.tracing import Trace, components_of, record, tracer_of
from gpuint._trace.values import Value, items_of
from gpuint.ode import _trace
from gpuint.ode._problem import InitialValues

MOST_DIRECTIONS = 256  # of one order
_MOST_UNROLLED = 16  # values of an argument, which then have their own seeds

# What a sequel reads, after the call's own inputs.
_LEFT = (Solved.STATES, Solved.REACHED, Solved.STATUS, Solved.EVENT_TIMES, Solved.EVENT_STATES)


class Rows(NamedTuple):
    """A batch's results with their derivatives."""

    # y, t_end, and with events their times and states. Each has a last axis with an outer product
    # in C order, of the value and its derivatives for each order.
    results: list[Any]
    status: Any
    nsteps: Any
    message: str


class _Order:
    """The directions of one order of derivative."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.variable, self.scales = graph, graph.new_variable(), list[Expr]()

    def seeded(self, value: Value) -> Value:
        """Return an argument, with a direction for each of its values."""
        graph, span = self.graph, range(len(self.scales), len(self.scales) + value.size)
        for item in items_of(unrolled := arrays.unroll(value)).flat:
            size = abs(Expr(graph, item.node))
            is_usable = (size > 2.0**-500) & Op.LESS(size, 2.0**500)
            self.scales.append(Op.FROZEN(Op.SELECT(is_usable, size, 1)))
        if value.size > _MOST_UNROLLED:
            places = _trace.places(graph, value.shape) + Exact(span.start)
        else:
            items = arrays.boxed((Real(graph, graph.literal(k), "i") for k in span), value.shape)
            value, places = unrolled, arrays.build(graph, value.shape, items)

        def seed(item: Real, place: Real) -> Real:
            operands = self.variable, item.node, place.node
            return Real(graph, graph.add(Op.SEED, *operands, attribute=span))

        return arrays.elementwise(graph, seed, [value, places])

    def _seed(self, scope: Forward, number: int) -> Dual | None:
        node = self.graph[number]
        if node.op is not Op.SEED or node.operands[0] != self.variable:
            return None
        value, place = (scope(each).value for each in node.operands[1:])
        tangents, known = list(scope.zero), self.graph[place.node].literal
        for d in node.get(range) if known is None else [int(known)]:
            tangents[d] = place == d if known is None else place.constant(1)
        return Dual(value, tuple(tangents))

    def applied(self, parts: Sequence[Sequence[int]]) -> list[list[int]]:
        """Return some rows, in which each node is followed by its tangents."""
        scope = Forward(self.graph, self.variable, self.scales, self._seed, variational.RULES)
        zero = self.graph.literal(0)
        return [
            [x.node if x else zero for dual in map(scope, row) for x in (dual[0], *dual[1])]
            for row in parts
        ]


def _as_left(graph: Graph, roots: list[int], solver: int, first: int, is_batch: bool) -> list[int]:
    """Return some roots that read a solver's results from the inputs, from the `first` on."""
    new: dict[int, int] = {}
    for number in graph.reach(roots, lambda each: each != solver):
        node = graph[number]
        if node.op is not Op.SOLVED or node.operands[0] != solver:
            new[number] = graph.copy(number, new)
            continue
        source = FIRST_ARGUMENT + first + _LEFT.index(node.get(Solved))
        start = graph.add(Op.START, attribute=source) if is_batch else graph.literal(0)
        row, column = (Expr(graph, new[each]) for each in node.operands[1:])
        if node.attribute is Solved.EVENT_STATES:
            row, column = column, row
        elif node.attribute is Solved.STATES and graph[solver].get(System).parts == 2:
            row, column = Op.FLOOR(row / 2), 2 * column + Op.FMOD(row, 2)
        indices = row.node, column.node
        place = itertools.chain(*zip(indices, arrays.strides_of(graph, source, 2), strict=True))
        new[number] = graph.add(Op.LOAD, start, *place, attribute=Source(source, 0))
    return [new[root] for root in roots]


def _defined(graph: Graph, row: list[int], status: int) -> list[int]:
    """Return a row whose derivatives are NaN if it has failed, and else 0 where NaN only pads."""
    value, is_fine = Expr(graph, row[0]), Expr(graph, status) == 0
    own = (Op.SELECT(Op.ISNAN(value), 0, Expr(graph, each)) for each in row[1:])
    return [value.node, *(Op.SELECT(is_fine, each, math.nan).node for each in own)]


class Sensitivities(Problem[Rows]):
    """A batch of initial-value problems, with derivatives by some of their real values.

    `orders` has for each order the places of those, among t0, t1, y0, the schedules and the args.
    """

    __slots__ = ("leading", "orders", "problem")

    name = "ode.solve"
    reserved = len(_LEFT)

    def __init__(self, problem: InitialValues, orders: tuple[tuple[int, ...], ...]) -> None:
        self.problem, self.orders, self.leading = problem, orders, problem.leading

    def kind(self, shape: Shape) -> Hashable:
        return self.problem.kind(shape), self.orders

    def _with_seeds(self, graph: Graph, seen: list[Any]) -> list[_Order]:
        """Put seeds into one element's values. Those of the first order lie outermost."""
        orders = [_Order(graph) for _ in self.orders]
        for order, places in zip(orders[::-1], self.orders[::-1], strict=True):
            lifted = {k: arrays.lift(graph, seen[k]) for k in places}
            if (count := sum(value.size for value in lifted.values())) > MOST_DIRECTIONS:
                raise ValueError(
                    f"ode.solve is differentiated by {count} values for each trajectory, but the "
                    f"limit is {MOST_DIRECTIONS}. Each adds a copy of the equations"
                )
            for k, value in lifted.items():
                seen[k] = order.seeded(value)
        graph.seeds = graph.bits(order.variable for order in orders)
        graph.has_pieces = retrace.in_pieces.get()
        return orders

    def trace(self, f: Function, shape: Shape, values: Sequence[Any]) -> Trace:
        return record(lambda graph: self._trace(graph, f, values, bool(shape)))

    def _trace(
        self, graph: Graph, f: Callable[..., object], values: Sequence[Any], is_batch: bool
    ) -> Trace:
        problem, inputs = self.problem, list[Whole]()
        seen = [tracer_of(graph, value, inputs) for value in values]
        orders = self._with_seeds(graph, seen)
        solved = _trace.add(graph, f, seen, problem.options)
        results = _trace.results(solved, problem.options, problem.state, problem.times)
        forms = [components_of(graph, each, each.ndim) for each in results]
        (status,) = arrays.nodes_of(arrays.first_item(_trace.read(solved, Solved.STATUS)))
        rows = [[status], *([part] for *_, (parts,) in forms for part in parts)]
        for order in orders:
            rows = order.applied(rows)
        (status, *_), found = rows[0], iter(rows[1:])
        solver, sequels = graph[status].operands[0], []
        for result, (count, is_complex, (parts,)) in zip(results, forms, strict=True):
            own = (_defined(graph, next(found), status) for _ in parts)
            columns = [_as_left(graph, each, solver, len(inputs), is_batch) for each in own]
            recipe = Recipe((*zip(*columns, strict=True),), len(inputs) + len(_LEFT), is_batch)
            shape = (*result.shape, len(recipe.outputs))
            sequels.append(Trace(graph, recipe, inputs, shape, count, is_complex))
        times = 1 if problem.times is None else problem.times.shape[-1]
        system = graph[solver].get(System)
        shape = (system.equations // system.parts, times * system.parts)
        recipe = Recipe(((solver,),), len(inputs), is_batch, is_system=True)
        return Trace(graph, recipe, inputs, shape, 1, False, sequels=tuple(sequels))

    def solve(self, call: Call) -> Rows:
        plan, numbers, operands, batch = call.plan, call.numbers, call.operands, call.shape
        if call.where[0] != CPU:
            call.plan, call.numbers, call.operands = plan.for_groups(numbers, operands)
        options, times = self.problem.options, self.problem.times
        equations = math.prod(plan.shape) // (1 if times is None else times.shape[-1])
        zeros = math.prod(options.zeros)
        found = (((*batch, 1, zeros), FLOAT), ((*batch, zeros, equations), FLOAT))
        extras = (((*batch, 1, 1), FLOAT), *(found if options.events else (None, None)))
        outcome = call.launch(_core.solve_function, extras=extras, status=True, nfev=True)
        causes = with_sensitivities(self.problem.causes()) if any(outcome.counts[1:]) else {}
        message = outcome.judge(self.name, causes)[-1]

        reached, *at_zeros = outcome.extras
        left = outcome.value, reached, outcome.status.reshape((*batch, 1, 1)), *at_zeros
        operands = (*operands, *(None if each is None else Whole(each, 2) for each in left))
        results, raised = [], dict[str, None]()
        for sequel in plan.sequels:
            bound = sequel, numbers, operands
            last = Call(self.name, bound, batch, call.where, False).launch(_core.map_function)
            results.append(last.value)
            raised.update(dict.fromkeys(last.raised))
        if raised and not causes:
            counts = [int(status is Status.NOT_FINITE) for status in Status]
            message = report(self.name, counts, 1, {Status.NOT_FINITE: "; ".join(raised)})
        return Rows(results, outcome.status, outcome.nfev, message)
