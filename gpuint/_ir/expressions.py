"""Formulas on nodes, for the table of operations and the passes. A float in one is a literal."""

from collections.abc import Callable, Iterable
from typing import ClassVar

from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op

_Operator = Callable[["Expr", "Expr | float"], "Expr"]


def _operator(op: Op, reflected: bool = False) -> _Operator:
    return lambda a, b: a.apply(op, b, a) if reflected else a.apply(op, a, b)


class Expr:
    """A node with Python's operators. Comparisons give nodes too, which & and | combine."""

    def __init__(self, graph: Graph, node: int) -> None:
        self.graph, self.node = graph, node

    def constant(self, value: float) -> "Expr":
        """Return a literal of the same graph."""
        return Expr(self.graph, self.graph.literal(value))

    def apply(self, op: Op, *operands: "Expr | float") -> "Expr":
        """Return an operation of the same graph."""
        nodes = [x.node if isinstance(x, Expr) else self.graph.literal(x) for x in operands]
        if op is Op.SELECT and nodes[1] == nodes[2]:
            return Expr(self.graph, nodes[1])
        if op is Op.MULTIPLY and nodes[0] == nodes[1]:
            op, nodes = Op.SQUARE, nodes[:1]
        return Expr(self.graph, self.graph.add(op, *nodes))

    __add__: ClassVar[_Operator] = _operator(Op.ADD)
    __radd__: ClassVar[_Operator] = _operator(Op.ADD, reflected=True)
    __sub__: ClassVar[_Operator] = _operator(Op.SUBTRACT)
    __rsub__: ClassVar[_Operator] = _operator(Op.SUBTRACT, reflected=True)
    __mul__: ClassVar[_Operator] = _operator(Op.MULTIPLY)
    __rmul__: ClassVar[_Operator] = _operator(Op.MULTIPLY, reflected=True)
    __truediv__: ClassVar[_Operator] = _operator(Op.DIVIDE)
    __rtruediv__: ClassVar[_Operator] = _operator(Op.DIVIDE, reflected=True)
    __gt__: ClassVar[_Operator] = _operator(Op.LESS, reflected=True)
    __le__: ClassVar[_Operator] = _operator(Op.LESS_EQUAL)
    __eq__: ClassVar[_Operator] = _operator(Op.EQUAL)  # type: ignore[assignment]

    def __neg__(self) -> "Expr":
        return Op.NEGATIVE(self)

    def __abs__(self) -> "Expr":
        return Op.ABSOLUTE(self)

    def __and__(self, other: "Expr") -> "Expr":
        return Op.SELECT(self, other, 0)

    def __or__(self, other: "Expr") -> "Expr":
        return Op.SELECT(self, 1, other)


def total(terms: Iterable[Expr | None]) -> Expr | None:
    """Return the sum of the terms that are not None, if there are any."""
    present = [term for term in terms if term is not None]
    return sum(present[1:], present[0]) if present else None
