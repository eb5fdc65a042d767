"""The error that an integrand inherits from its inner integrals.

It is how far the integrand moves when one of them is moved by its own error. That repeats the
arithmetic around them, but not the integrals.
"""

from collections.abc import Sequence

from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Field
from gpuint._ir.operations import SOLVERS, Op

_MOST_GROUPS = 8  # beyond so many inner integrals, some are moved together


def _outside_integrals(graph: Graph, parts: Sequence[int]) -> list[int]:
    return graph.reach(parts, lambda number: graph[number].op not in SOLVERS)


def sources(graph: Graph, parts: Sequence[int]) -> list[int]:
    """Return the parts of inner integrals' values that an integrand reads."""
    fields = graph.among(_outside_integrals(graph, parts), Op.FIELD)
    return [n for n in fields if graph[n].get(Field) < Field.ERROR]


def errors(graph: Graph, parts: Sequence[int]) -> tuple[int, int]:
    """Return the nodes of an integrand's inherited error, and of the rounding within that."""
    values, is_outside = sources(graph, parts), set(_outside_integrals(graph, parts)).__contains__

    def change(field: Field) -> int:
        total = graph.literal(0)
        for first in range(min(len(values), _MOST_GROUPS)):
            moved = {
                n: graph.add(Op.ADD, n, graph.add(Op.FIELD, *graph[n].operands, attribute=field))
                for n in values[first::_MOST_GROUPS]
            }
            for old, new in zip(parts, graph.rewrite(parts, moved, is_outside), strict=True):
                if new != old:
                    size = graph.add(Op.ABSOLUTE, graph.add(Op.SUBTRACT, new, old))
                    total = graph.add(Op.ADD, total, size)
        return total

    return change(Field.ERROR), change(Field.ROUNDING)
