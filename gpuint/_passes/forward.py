"""Forward-mode differentiation of a graph, in several directions at once.

derivatives.py has the rules of plain operations, and each solver has a module for its own.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from gpuint._ir import blame
from gpuint._ir.expressions import Expr
from gpuint._ir.graph import ELEMENT, Graph
from gpuint._ir.operations import Op
from gpuint._ir.records import Family, Trait, Type
from gpuint._passes import derivatives

_LEVEL_OFF = Family.EXPONENTIAL, Family.SIGMOID, Family.OTHER  # and so may be finite at infinity

Tangents = tuple[Expr | None, ...]  # one for each direction. One that is 0 by its form is None


class Dual(NamedTuple):
    """What a node becomes. Its value is another node, since a solver gives both together."""

    value: Expr
    tangents: Tangents


Seed = Callable[["Forward", int], Dual | None]  # gives the nodes at which the tangents start
Reader = Callable[[int], Dual]  # gives the nodes that read a solver's results
Rules = Mapping[Op, Callable[["Forward", int], Reader]]  # for solvers, and functions that need one


class Forward:
    """Differentiates the nodes that depend on a binder. Those of a solver have their own scope."""

    def __init__(
        self,
        graph: Graph,
        binder: int,
        scales: Sequence[Expr],
        seed: Seed,
        rules: Rules,
        outer: "Forward | None" = None,
    ) -> None:
        self.graph, self.seed, self.rules, self.outer = graph, seed, rules, outer
        self.scales = scales  # the size of each direction's parameter, which is positive
        self.own = graph.free[binder]
        self.mask: int = self.own | (outer.mask if outer else 0)
        # The variables of solvers. A tie that depends on one is only a point of its range.
        self.swept: int = self.own | outer.swept if outer else 0
        self.zero: Tangents = (None,) * len(scales)
        self._duals: dict[int, Dual] = {}
        self._readers: dict[int, Reader] = {}

    def within(self, binder: int, seed: Seed = lambda scope, number: None) -> "Forward":
        """Return the scope of a solver's variable."""

        def either(scope: Forward, number: int) -> Dual | None:
            return seed(scope, number) or self.seed(scope, number)

        return Forward(self.graph, binder, self.scales, either, self.rules, self)

    def __call__(self, root: int) -> Dual:
        """Return a node's value and tangents."""
        if (known := self._find(root)) is not None:
            return known
        pending = [root]
        while pending:
            number = pending.pop()
            if number in self._duals:
                continue
            if (dual := self.seed(self, number) or self._of_solver(number)) is None:
                operands = self.graph[number].operands
                duals = [each for each in map(self._find, operands) if each is not None]
                if len(duals) < len(operands):
                    pending += [number, *(n for n in operands if self._find(n) is None)]
                    continue
                dual = self._of_operation(number, duals)
            self._duals[number] = dual
        return self._duals[root]

    def _find(self, number: int) -> Dual | None:
        if self.graph.free[number] & self.own:
            return self._duals.get(number)
        return self.outer(number) if self.outer else Dual(Expr(self.graph, number), self.zero)

    def values(self, numbers: Iterable[int]) -> list[int]:
        """Return the nodes that some become."""
        return [self(number).value.node for number in numbers]

    def _of_solver(self, number: int) -> Dual | None:
        node = self.graph[number]
        if node.op in (Op.FIELD, Op.SOLVED):
            return self.reader(node.operands[0])(number)
        return self.reader(number)(number) if node.op.code and node.op in self.rules else None

    def reader(self, solver: int) -> Reader:
        """Differentiate a solver, once for all that read it."""
        if self.outer and not self.graph.free[solver] & self.own:
            return self.outer.reader(solver)
        if solver not in self._readers:
            if (rule := self.rules.get(self.graph[solver].op)) is None:
                raise blame.refuse(
                    'uses method="rodas", which cannot differentiate an inner quad or ode.solve '
                    "that depends on t or y. Use fixed_quad or a table there, or an explicit method"
                )
            self._readers[solver] = rule(self, solver)
        return self._readers[solver]

    def _of_operation(self, number: int, duals: list[Dual]) -> Dual:
        graph, node = self.graph, self.graph[number]
        if not duals:
            return Dual(Expr(graph, number), self.zero)
        value = graph.add(node.op, *(each.value.node for each in duals), attribute=node.attribute)
        directions = [*zip(*(each.tangents for each in duals), strict=True)]
        if node.op is Op.SELECT:
            return Dual(Expr(graph, value), self._of_choice(number, directions))
        is_point = not graph.free[number] & (self.swept | graph.systems)
        if graph.is_fit and is_point and node.op.family in _LEVEL_OFF:
            directions = self._off_poles(node.operands, directions)
        tangents = (derivatives.tangent(graph, value, each, is_point) for each in directions)
        return Dual(Expr(graph, value), tuple(tangents))

    def _off_poles(self, operands: Sequence[int], directions: list[Tangents]) -> list[Tangents]:
        """Zero the tangents of operands that a point of a fit makes infinite, as 0 does a / x."""
        poles = [abs(self(n).value) == math.inf if self._has_pole(n) else None for n in operands]
        return [
            tuple(
                Op.SELECT(pole, 0, d) if d and pole else d
                for pole, d in zip(poles, each, strict=True)
            )
            for each in directions
        ]

    def _has_pole(self, number: int) -> bool:
        graph = self.graph
        shared = functools.reduce(operator.or_, (graph.free[x.node] for x in self.scales))
        return graph.holds_infinity or any(
            graph.free[each] & ~(shared | self.mask | ELEMENT)
            for node in map(graph.__getitem__, graph.reach([number]))
            if node.op is Op.DIVIDE or Trait.SINGULAR in node.op.traits
            for each in node.operands[node.op is Op.DIVIDE :]
        )

    def _of_choice(self, number: int, directions: list[Tangents]) -> Tangents:
        """Take the tangent of the branch that is taken nearby. A tie holds at a single point."""
        graph, (condition, _, otherwise) = self.graph, self.graph[number].operands
        if not any(yes or no for _, yes, no in directions):
            return self.zero
        if factors := derivatives.chained(graph, number):  # a tangent that is 0 here may move
            partial, (_, moves) = self(factors[0]).value, self(factors[1])
            return tuple(
                no
                and Op.SELECT(self(condition).value, derivatives.chain(partial, d) if d else 0, no)
                for d, (_, _, no) in zip(moves, directions, strict=True)
            )
        truths = graph.reach([condition], self._is_truth)
        ties = {each: [each] for each in graph.among(truths, Op.EQUAL)}
        ties |= {
            each: derivatives.trichotomy(graph, each, otherwise)
            for each in {condition} & {*truths} - ties.keys()
        }
        tangents = []
        for d, (_, yes, no) in enumerate(directions):
            near: dict[int, int] = {}
            for each in truths:
                operands = (near.get(n, self(n).value.node) for n in graph[each].operands)
                near[each] = graph.add(graph[each].op, *operands, attribute=graph[each].attribute)
                if ties.get(each) and (leaves := self._leaves_tie(ties[each], d)):
                    near[each] = Op.SELECT(
                        leaves, graph[each].op is Op.LESS, Expr(graph, near[each])
                    ).node
            chosen = Expr(graph, near[condition]) if truths else self(condition).value
            tangents.append((yes or no) and Op.SELECT(chosen, yes or 0, no or 0))
        return tuple(tangents)

    def _is_truth(self, number: int) -> bool:
        """Say whether a node is logic on the parameters, and on no solver's variable."""
        node, free = self.graph[number], self.graph.free[number]
        is_logic = node.type is not Type.REAL and node.op.code
        return bool(is_logic and free & self.mask and not free & (self.swept | self.graph.systems))

    def _leaves_tie(self, comparisons: list[int], direction: int) -> Expr | None:
        """Return whether the sides of some comparisons are equal here, and not nearby."""
        sides = [[*map(self, self.graph[each].operands)] for each in comparisons]
        left, right = (side.tangents[direction] for side in sides[0])
        if (
            not (left or right)
            or self.graph.literal(math.inf) in self.graph[comparisons[0]].operands
        ):
            return None
        zero = Expr(self.graph, self.graph.literal(0))
        is_tied = functools.reduce(operator.and_, (a.value == b.value for a, b in sides))
        return Op.SELECT((left or zero) == (right or zero), 0, is_tied)


def differentiate(
    graph: Graph,
    roots: Sequence[int],
    binder: int,
    seed: Callable[[int], int | None],
    rules: Rules | None = None,
) -> list[int | None]:
    """Return the roots' derivatives, given those of a variable and of its STATE nodes."""

    def start(scope: Forward, number: int) -> Dual | None:
        node = graph[number]
        if number != binder and not (node.op is Op.STATE and node.operands[0] == binder):
            return None
        given = seed(number)
        return Dual(Expr(graph, number), (None if given is None else Expr(graph, given),))

    scope = Forward(graph, binder, [Expr(graph, graph.literal(1))], start, rules or {})
    scope.swept = scope.own
    tangents = (scope(root).tangents[0] for root in roots)
    return [tangent.node if tangent else None for tangent in tangents]
