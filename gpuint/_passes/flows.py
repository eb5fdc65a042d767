"""The formulas of a system of ODEs at other points, and their rates along its path."""

from collections.abc import Callable, Sequence

from gpuint._ir.expressions import Expr
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import LATER
from gpuint._ir.operations import Op
from gpuint._passes import vectors
from gpuint._passes.forward import Dual, Forward, Rules

Column = Callable[[Expr], Expr]  # a vector like y: it gives the value at a position


def shifted(position: Expr, offset: int) -> Expr:
    """Return a later position. A literal stays one."""
    known = position.graph[position.node].literal
    return position + offset if known is None else position.constant(known + offset)


class Flow:
    """A system's time and state, and what can be done to the nodes that depend on them."""

    def __init__(self, graph: Graph, time: int, rules: Rules) -> None:
        self.graph, self.rules, self.mask = graph, rules, graph.free[time]
        self.time = Expr(graph, time)
        self.cursor = Op.CURSOR(self.time)

    def state(self, offset: int = 0, is_later: bool = False) -> Column:
        """Return y from a position on; or that at the later of two points, as in crossings.h."""

        def read(position: Expr) -> Expr:
            operands = self.time.node, (shifted(position, offset) if offset else position).node
            attribute = LATER if is_later else None
            return Expr(self.graph, self.graph.add(Op.STATE, *operands, attribute=attribute))

        return read

    def is_state(self, number: int) -> bool:
        """Say whether a node reads this system's y."""
        node = self.graph[number]
        return node.op is Op.STATE and node.operands[0] == self.time.node

    def column(self, vector: int, leaves: Sequence[Expr | None] | None = None) -> Column:
        """Return a vector's values, or those of one like it with other leaves."""
        if leaves is not None:
            nodes = (leaf.node if leaf else self.graph.literal(0) for leaf in leaves)
            vector = vectors.like(self.graph, vector, nodes)
        return lambda position: vectors.item(self.graph, vector, position)

    def leaves(self, vector: int) -> list[Expr]:
        """Return those of a vector."""
        return [Expr(self.graph, leaf) for leaf in vectors.leaves(self.graph, vector)]

    def at(
        self, roots: Sequence[Expr], time: Expr, state: Column, cursor: Expr | None = None
    ) -> list[Expr]:
        """Return some formulas at another point."""
        graph = self.graph
        new = {self.time.node: time.node, self.cursor.node: (cursor or self.cursor).node}
        for number in graph.varying([root.node for root in roots], self.mask):
            if self.is_state(number):
                position = graph[number].operands[1]
                new[number] = state(Expr(graph, new.get(position, position))).node
            elif number not in new:
                new[number] = graph.copy(number, new)
        return [Expr(graph, new.get(root.node, root.node)) for root in roots]

    def later(self, roots: Sequence[Expr]) -> list[Expr]:
        """Return them at the later of two points, whose time is the cursor."""
        return self.at(roots, self.cursor, self.state(is_later=True))

    def rates(
        self, roots: Sequence[Expr], velocity: Column, has_later: bool = False
    ) -> list[Expr | None]:
        """Return their derivatives by the time, along a path on which y has a velocity."""
        graph, one = self.graph, self.time.constant(1)

        def seed(scope: Forward, number: int) -> Dual | None:
            own = Expr(graph, number)
            if self.is_state(number):
                return Dual(own, (velocity(Expr(graph, graph[number].operands[1])),))
            if number == self.cursor.node:
                return Dual(own, (one if has_later else None,))
            return Dual(own, (one,)) if number == self.time.node else None

        scope = Forward(graph, self.time.node, [one], seed, self.rules)
        scope.swept = scope.own
        return [scope(root.node).tangents[0] for root in roots]
