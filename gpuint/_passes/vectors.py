"""The vectors that an ODE's solver asks for.

Each item of a VECTOR is a value, or a FILL: a loop that gives its own items once for each index.
"""

from collections.abc import Callable, Iterable, Iterator

from gpuint._ir.expressions import Expr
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


def _of_pass(graph: Graph, fill: int, index: Expr) -> list[Expr]:
    """Return a FILL's items in one pass. Their own loops must not capture what that rests on."""
    own, items = graph[fill].operands[0], graph[fill].items
    changes, clashing = {own: index.node}, graph.free[index.node] & ~graph.bits([own, *items])
    for number in graph.among(graph.reach(items), Op.COUNTER, Op.VARIABLE) if clashing else ():
        if graph.free[number] & clashing:
            count = graph[number].operands
            changes[number] = (
                graph.new_counter(count[0], [*items, *changes.values()])
                if count
                else graph.new_variable()
            )
    return [Expr(graph, each) for each in graph.substitute(items, changes)]


def item(graph: Graph, vector: int, position: Expr) -> Expr:
    """Return the value at a position, which lies within the vector."""
    known, found = graph[position.node].literal, [*places(graph, vector)]
    if known is not None:
        number, first = [each for each in found if each[1] <= known][-1]
        if graph[number].op is not Op.FILL:
            return Expr(graph, number)
        passes, part = divmod(int(known) - first, len(graph[number].items))
        return _of_pass(graph, number, position.constant(passes))[part]
    value = None
    for number, first in found:
        own, node = Expr(graph, number), graph[number]
        if node.op is Op.FILL:
            place, parts = position - first if first else position, len(node.items)
            index = place if parts == 1 else Op.FLOOR(place / parts)
            if len(found) > 1:  # it is computed for the others' positions too
                index = Op.MINIMUM(Op.MAXIMUM(index, 0), node.get(int) - 1)
            own, *others = _of_pass(graph, number, index)
            for part, other in enumerate(others, 1):
                own = Op.SELECT(place - parts * index == part, other, own)
        value = Op.SELECT(Op.LESS(position, first), value, own) if value else own
    assert value is not None
    return value


def tabulated(time: Expr, count: int, at: Callable[[Expr], Expr], is_long: bool) -> int:
    """Return the vector of a function of the position, which is a loop if it `is_long`."""
    graph = time.graph
    if not is_long:
        return graph.add(Op.VECTOR, time.node, *(at(time.constant(i)).node for i in range(count)))
    value = at(position := Expr(graph, graph.new_variable())).node
    index = graph.new_counter(graph.loop_length(count), [value])
    (value,) = graph.substitute([value], {position.node: index})
    fill = graph.add(Op.FILL, index, time.node, value, attribute=count)
    return graph.add(Op.VECTOR, time.node, fill)
