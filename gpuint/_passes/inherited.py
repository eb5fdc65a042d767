"""The error that an integrand inherits from its inner integrals.

It is how far the integrand moves when one of them is moved by its own error. That repeats the
arithmetic around them, but not the integrals.
"""

from gpuint._ir.graph import Graph

_ERROR, _ROUNDING = 2, 5  # fields of a quad
_MOST_GROUPS = 8  # beyond so many inner integrals, some are moved together


def _outside_integrals(graph: Graph, parts: list[int]) -> list[int]:
    return graph.reach(parts, lambda number: graph.nodes[number][0] not in ("quad", "ode"))


def sources(graph: Graph, parts: list[int]) -> list[int]:
    """Return the parts of inner integrals' values that an integrand reads."""
    nodes = _outside_integrals(graph, parts)
    return [n for n in nodes if graph.nodes[n][0] == "field" and graph.nodes[n][1] < _ERROR]


def errors(graph: Graph, parts: list[int]) -> tuple[int, int]:
    """Return the nodes of an integrand's inherited error, and of the rounding within that."""
    values, nodes = sources(graph, parts), set(_outside_integrals(graph, parts))

    def change(field: int) -> int:
        total = graph.literal(0)
        for first in range(min(len(values), _MOST_GROUPS)):
            moved = {
                n: graph.add("add", None, n, graph.add("field", field, graph.nodes[n][2]))
                for n in values[first::_MOST_GROUPS]
            }
            for old, new in zip(
                parts, graph.rewrite(parts, moved, nodes.__contains__), strict=True
            ):
                if new != old:
                    size = graph.add("absolute", None, graph.add("subtract", None, new, old))
                    total = graph.add("add", None, total, size)
        return total

    return change(_ERROR), change(_ROUNDING)
