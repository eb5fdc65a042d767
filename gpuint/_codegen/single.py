"""Statements in float32, for the nodes that differ between lanes.

Arithmetic, choices, roots, exp, log and packed grids have that form. Any other operation is done in
float64, and so are the totals of loops, which then do not drift, and indices, which must be
exact.
"""

from collections.abc import Sequence

from gpuint._codegen.statements import Writer
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Grid, Node
from gpuint._ir.operations import JUMPS, Op
from gpuint._ir.records import INDEX

_AS_THEY_ARE = Op.ADD, Op.SUBTRACT, Op.NEGATIVE, Op.MULTIPLY, Op.SQUARE, Op.DIVIDE
_CODES = {op: op.code for op in _AS_THEY_ARE} | {
    Op.SQRT: "sqrtf({0})",
    Op.ABSOLUTE: "fabsf({0})",
    Op.MAXIMUM: "gi_maximumf({0}, {1})",
    Op.MINIMUM: "gi_minimumf({0}, {1})",
    Op.SELECT: "gi_selectf({0}, {1}, {2})",
    Op.EXP: "gi_expf({0})",
    Op.LOG: "gi_logf({0})",
}
_TESTS = {Op.LESS: "{0} < {1}", Op.LESS_EQUAL: "{0} <= {1}", Op.EQUAL: "{0} == {1}"}
_CODES |= {op: f"{test} ? 1.0f : 0.0f" for op, test in _TESTS.items()}


def _has_single_form(node: Node) -> bool:
    return node.op in _CODES or (node.op is Op.GRID and node.get(Grid).is_packed)


class SingleWriter(Writer):
    """Writes the same body, with arrays of floats where it can. The `given` nodes are doubles."""

    def __init__(self, graph: Graph, lanes: int, roots: Sequence[int], given: set[int]) -> None:
        super().__init__(graph, lanes)
        nodes = graph.reach(roots, lambda n: n not in given and self.varies(n))
        places = graph.operands_of(graph.among(nodes, Op.LOAD, Op.SOLVED))
        exact = set(graph.reach(places, lambda n: graph[n].op not in JUMPS))
        self._singles = {
            n
            for n in nodes
            if _has_single_form(graph[n]) and graph[n].type is not INDEX and n not in exact
        }
        # An index is compared as it is.
        self._singles -= {
            n
            for n in graph.among(nodes, *_TESTS)
            if any(graph[each].type is INDEX and self.varies(each) for each in graph[n].operands)
        }

    def type_of(self, number: int) -> str:
        return "float" if number in self._singles else super().type_of(number)

    def is_plain(self, number: int) -> bool:
        return (number in self._singles and self.graph[number].op in _CODES) or super().is_plain(
            number
        )

    def value(self, number: int) -> str:
        return "(double)" * (number in self._singles) + super().value(number)

    def narrowed(self, number: int) -> str:
        """Return the C for a node as a float."""
        return "(float)" * (number not in self._singles) + super().value(number)

    def expression(self, number: int) -> str:
        if number not in self._singles:
            return super().expression(number)
        node = self.graph[number]
        if node.op is Op.GRID:
            return self.packed("gi_cubic_valuef", number, self.narrowed)
        return _CODES[node.op].format(*map(self.narrowed, node.operands))
