"""Dead-code elimination for the signs of zeros.

NumPy makes a real operand complex, and computes with its imaginary 0. That changes no value, but it
gives each zero of the result a sign, which picks the side of a branch cut. The tracer records this
work, and tags it. Here it is removed wherever nothing can tell -0 from 0, as in most integrands.
"""

from collections.abc import Iterable

from gpuint._ir.graph import Graph
from gpuint._ir.nodes import IS_ZERO, SIGN_ONLY
from gpuint._ir.operations import Op
from gpuint._ir.recipe import Recipe
from gpuint._ir.records import Trait
from gpuint._trace import complexes

# The operands whose zeros have two sides, where that is not so of all.
_SIDED = {Op.COPYSIGN: slice(1, 2), Op.DIVIDE: slice(1, 2), Op.POWER: slice(1)}


def prune(graph: Graph, recipe: Recipe) -> list[int]:
    """Return a recipe's roots, with only the work on zeros' signs that can show."""
    roots = recipe.roots()
    nodes = graph.reach(roots)
    if graph.among(nodes, Op.POWER_PART):
        roots = _lower_powers(graph, roots, _signed(graph, _sides(graph, nodes, Trait.CUT)))
        nodes = graph.reach(roots)
    shown = _sides(graph, nodes, Trait.CUT)
    if recipe.stencil:
        shown += roots if shown else []  # the next step may take them to a cut
    elif not (recipe.variables or recipe.sampling or recipe.is_system):
        shown += roots + _sides(graph, nodes, Trait.ODD_POLE)
    signed, new = _signed(graph, shown), dict[int, int]()
    for number in nodes:
        node = graph[number]
        news = [new[each] for each in node.operands]
        if node.attribute not in (IS_ZERO, SIGN_ONLY):
            new[number] = graph.copy(number, new)
        elif number in signed:
            new[number] = graph.add(node.op, *news)
        elif node.attribute == IS_ZERO:
            new[number] = graph.literal(0)
        elif node.operands[1] in graph.zeros:
            new[number] = news[0]
        else:
            new[number] = news[1] if node.op is Op.ADD else _negative(graph, news[1])
    return [new[root] for root in roots]


def _sides(graph: Graph, numbers: Iterable[int], trait: Trait) -> list[int]:
    nodes = [graph[number] for number in numbers if trait in graph[number].op.traits]
    return [each for node in nodes for each in node.operands[_SIDED.get(node.op, slice(None))]]


def _signed(graph: Graph, shown: list[int]) -> set[int]:
    """Return the nodes on which the signs of some nodes' zeros depend."""

    def shows_sign(number: int) -> bool:
        node = graph[number]
        return Trait.UNSIGNED not in (node.get(Op) if node.op is Op.REDUCE else node.op).traits

    return set(graph.reach(shown, shows_sign))


def _negative(graph: Graph, number: int) -> int:
    node = graph[number]
    return node.operands[0] if node.op is Op.NEGATIVE else graph.add(Op.NEGATIVE, number)


def _lower_powers(graph: Graph, roots: list[int], at_cuts: set[int]) -> list[int]:
    """Give a complex power its polar form, or on the way to a cut NumPy's, which costs more."""
    new: dict[int, int] = {}
    was_open, graph.is_open = graph.is_open, True  # for tracers, which capture no numbers here
    for number in graph.reach(roots):
        node = graph[number]
        if node.op is not Op.POWER_PART:
            new[number] = graph.copy(number, new)
        elif number in at_cuts:
            new[number] = complexes.power_part(
                graph, node.get(int), *(new[n] for n in node.operands)
            )
        else:
            new[number] = new[node.operands[0]]
    graph.is_open = was_open
    return [new[root] for root in roots]
