"""The vectors that an ODE's solver asks for.

Each item of a VECTOR is a value, or a FILL: a loop that gives its own items once for each index.
"""

from collections.abc import Iterable, Iterator

from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op


def leaves(graph: Graph, vector: int) -> list[int]:
    """Return a vector's values, with those of each FILL once. One that is absent has none."""
    groups = (graph[n].items if graph[n].op is Op.FILL else (n,) for n in graph[vector].items)
    return [leaf for group in groups for leaf in group]


def like(graph: Graph, vector: int, values: Iterable[int]) -> int:
    """Return a vector with other leaves."""
    new, time = iter(values), graph[vector].operands[0]

    def replace(number: int) -> int:
        node = graph[number]
        if node.op is not Op.FILL:
            return next(new)
        items = [next(new) for _ in node.items]
        return graph.add(Op.FILL, *node.operands[:2], *items, attribute=node.attribute)

    return graph.add(Op.VECTOR, time, *map(replace, graph[vector].items))


def places(graph: Graph, vector: int) -> Iterator[tuple[int, int]]:
    """Yield each item with the place of its first value."""
    place = 0
    for number in graph[vector].items:
        node = graph[number]
        yield number, place
        place += node.get(int) * len(node.items) if node.op is Op.FILL else 1
