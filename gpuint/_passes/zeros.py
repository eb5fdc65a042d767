"""Dead-code elimination for the signs of zeros.

NumPy makes a real operand complex, and computes with its imaginary 0. That changes no value, but it
gives each zero of the result a sign, which picks the side of a branch cut. The tracer records this
work, and tags it. Here it is removed wherever nothing can tell -0 from 0, as in most integrands.
"""

from collections.abc import Iterable, Mapping

from gpuint._ir.graph import IS_ZERO, SIGN_ONLY, SOLVERS, Graph, Recipe
from gpuint._trace import complexes

# The operands whose zeros have two sides: at a cut, or at an odd pole.
_CUTS = {"arctan2": (0, 1), "copysign": (1,)}
_POLES = {"divide": (1,), "power": (0,), "gamma": (0,)}

# Their result is the same for either zero.
_EVEN = SOLVERS | {"absolute", "square", "hypot", "exp", "exp2", "cos", "cosh", "log", "table"}
_EVEN |= {"less", "less_equal", "equal", "isnan", "sum"}


def prune(graph: Graph, recipe: Recipe) -> list[int]:
    """Return a recipe's roots, with only the work on zeros' signs that can show."""
    roots = recipe.roots()
    nodes = graph.reach(roots)
    at_cuts = _signed(graph, _sides(graph, nodes, _CUTS))
    if any(graph.nodes[number][0] == "power_part" for number in nodes):
        roots = _lower_powers(graph, roots, at_cuts)
        nodes = graph.reach(roots)
    shown = _sides(graph, nodes, _CUTS)
    if recipe.rule:
        shown += roots if shown else []  # the next step may take them to a cut
    elif not (recipe.variables or recipe.sampling or recipe.is_system):
        shown += roots + _sides(graph, nodes, _POLES)
    signed, new = _signed(graph, shown), dict[int, int]()
    for number in nodes:
        operation, attribute, *operands = graph.nodes[number]
        news = [new[each] for each in operands]
        if attribute not in (IS_ZERO, SIGN_ONLY):
            new[number] = graph.add(operation, attribute, *news)
        elif number in signed:
            new[number] = graph.add(operation, None, *news)
        elif attribute == IS_ZERO:
            new[number] = graph.literal(0)
        elif graph.is_zero(operands[1]):
            new[number] = news[0]
        else:
            new[number] = news[1] if operation == "add" else _negative(graph, news[1])
    return [new[root] for root in roots]


def _sides(graph: Graph, nodes: Iterable[int], table: Mapping[str, tuple[int, ...]]) -> list[int]:
    return [graph.nodes[n][2 + k] for n in nodes for k in table.get(graph.nodes[n][0], ())]


def _signed(graph: Graph, shown: list[int]) -> set[int]:
    """Return the nodes on which the signs of some nodes' zeros depend."""
    return set(graph.reach(shown, lambda number: graph.nodes[number][0] not in _EVEN))


def _negative(graph: Graph, number: int) -> int:
    node = graph.nodes[number]
    return int(node[2]) if node[0] == "negative" else graph.add("negative", None, number)


def _lower_powers(graph: Graph, roots: list[int], at_cuts: set[int]) -> list[int]:
    """Give a complex power its polar form, or on the way to a cut NumPy's, which costs more."""
    new: dict[int, int] = {}
    with graph.reopened():
        for number in graph.reach(roots):
            operation, attribute, *operands = graph.nodes[number]
            news = [new[each] for each in operands]
            if operation != "power_part":
                new[number] = graph.add(operation, attribute, *news)
            elif number in at_cuts:
                new[number] = complexes.power_part(graph, attribute, *news)
            else:
                new[number] = news[0]
    return [new[root] for root in roots]
