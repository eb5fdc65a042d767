"""From a traced graph to the one that is compiled: loops, break points and hoisted work.

Arithmetic is never rearranged, so a function rounds as it does in NumPy.
"""

import collections
from typing import NamedTuple

from gpuint._ir.expressions import Expr
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Integrand, Ode, Quad, Source, System
from gpuint._ir.operations import COSTLY, LOOPS, SOLVERS, Op
from gpuint._ir.recipe import FIRST_ARGUMENT, Recipe
from gpuint._passes import (
    dependence,
    entropies,
    inherited,
    knots,
    materialise,
    quadratic,
    systems,
    zeros,
)

MAX_HOISTED = 4  # inputs that a program reserves for hoisted work
_MAX_HOISTED_VALUES = 8
_COSTLY = COSTLY | LOOPS | SOLVERS


class Hoisted(NamedTuple):
    """Work that is the same for all elements. Its values become an input, a row for each index."""

    recipe: Recipe
    rows: int | None  # the place of their count in the graph's numbers; None for one row


def _with_roots(recipe: Recipe, roots: list[int]) -> Recipe:
    new = iter(roots)
    outputs = tuple(tuple(next(new) for _ in output) for output in recipe.outputs)
    errors = tuple(tuple(next(new) for _ in nodes) for nodes in recipe.inherited)
    lower, upper = (tuple(next(new) for _ in limit) for limit in (recipe.lower, recipe.upper))
    return recipe._replace(
        outputs=outputs, inherited=errors, lower=lower, upper=upper, next_break=next(new, 0)
    )


def simplify(graph: Graph, recipe: Recipe) -> tuple[Recipe, list[Hoisted]]:
    """Return the recipe to compile, and the work to do before it."""
    roots = _complete(graph, zeros.prune(graph, recipe))
    if len(recipe.variables) == 1:
        roots = entropies.completed(graph, roots, graph.bits(recipe.variables))
    elif recipe.variables and recipe.guard:
        roots = quadratic.complete_squares(graph, roots, graph.bits(recipe.variables))
    recipe = _with_roots(recipe, roots)
    if recipe.sampling:
        recipe = _with_roots(recipe, materialise.arrange(graph, recipe.roots()))
    if recipe.variables and inherited.sources(graph, recipe.parts()):
        errors = tuple(inherited.errors(graph, parts) for parts in recipe.outputs)
        recipe = recipe._replace(inherited=errors)
    if len(recipe.variables) == 1:
        first = knots.first_break(graph, recipe.variables[0], recipe.parts(), recipe.next_break)
        recipe = recipe._replace(next_break=first)
    return _hoist(graph, recipe) if recipe.repeats else (recipe, [])


def _with_switches(graph: Graph, quad: Quad, kind: Integrand) -> tuple[Quad, Integrand]:
    """Let a joint integral's solver take any part alone, and in the place of the first.

    The switches are fields of its closure, and 0 until it sets them: one for that, and one for each
    part after the first. See csrc/quad/joint.h.
    """
    if not kind.is_joint:
        return quad, kind
    x, names = Expr(graph, quad.variable), (f"{k} of {quad.variable}" for k in range(kind.parts))
    switches = [graph.add(Op.NEGATIVE, graph.literal(0), attribute=name) for name in names]
    # A choice between constants would be made outside the closure.
    own = [Expr(graph, n) for n in quad.parts]
    first, *others = (
        n if graph.free[n.node] & graph.free[x.node] else Op.SELECT(0, x, n) for n in own
    )
    is_alone, *are_chosen = (Expr(graph, each) for each in switches)
    for is_chosen, part in zip(are_chosen, others, strict=True):
        first = Op.SELECT(is_chosen, part, first)
    parts = (first.node, *(Op.SELECT(is_alone, 0, part).node for part in others))
    return quad._replace(parts=parts), kind._replace(switches=tuple(switches))


def _complete_quad(graph: Graph, quad: Quad, outer: int) -> Quad:
    """Add break points and inherited errors. `outer` has the variables of integrals around it."""
    x = quad.variable
    parts = tuple(entropies.completed(graph, quad.parts, graph.free[x]))
    if outer:
        parts = tuple(quadratic.complete_squares(graph, parts, graph.free[x], outer))
    first = knots.first_break(graph, x, parts, quad.next_break)
    errors = inherited.errors(graph, parts) if inherited.sources(graph, parts) else ()
    return quad._replace(next_break=first, parts=parts, errors=errors)


def _complete(graph: Graph, roots: list[int]) -> list[int]:
    """Give reductions their loops, and solvers their break points and derivatives."""
    new: dict[int, int] = {}
    nodes = graph.reach(roots)
    variables = graph.bits(graph.among(nodes, Op.VARIABLE))
    for number in nodes:
        node = graph[number]._replace(operands=tuple(new[n] for n in graph[number].operands))
        if node.op is Op.REDUCE:
            axis, count, term = node.operands
            index = graph.new_counter(count, [term])
            new[number] = graph.add(node.get(Op), index, *graph.substitute([term], {axis: index}))
        elif node.op is Op.QUAD:
            quad, kind = _with_switches(graph, Quad.of(node), node.get(Integrand))
            quad = _complete_quad(graph, quad, graph.free[number] & variables)
            new[number] = graph.add(Op.QUAD, *quad.operands(), attribute=kind)
        elif node.op is Op.ODE:
            new[number] = systems.complete(graph, node.get(System), Ode(*node.operands))
        else:
            new[number] = graph.copy(number, new)
    return [new[root] for root in roots]


def _hoist(graph: Graph, recipe: Recipe) -> tuple[Recipe, list[Hoisted]]:
    """Hoist costly nodes that depend on nothing, or only on the index of a loop."""
    roots = recipe.roots()
    nodes = graph.reach(roots)
    indices = {graph.free[n]: n for n in graph.among(nodes, Op.COUNTER)}
    calls: set[int] = set()  # nodes that take a function to compute
    loops = dependence.resting_on(graph, nodes, LOOPS | SOLVERS)  # and those that take a loop
    pieces = dependence.resting_on(graph, nodes, [Op.WALK])  # which are found one after another
    for number in nodes:
        if graph[number].op in _COSTLY or not calls.isdisjoint(graph.moving(number, ~0)):
            calls.add(number)

    def is_hoisted(number: int) -> bool:
        free = graph.free[number]
        if graph[number].op in SOLVERS or (free and number in pieces):
            return False
        return number in loops if not free else number in calls and free in indices

    staying = graph.reach(roots, lambda number: not is_hoisted(number))
    wanted = {*roots, *graph.operands_of(staying)}
    groups = collections.defaultdict(list)
    for number in sorted(filter(is_hoisted, wanted)):
        groups[graph.free[number]].append(number)

    hoisted: list[Hoisted] = []
    loads = {}
    for free, members in list(groups.items())[:MAX_HOISTED]:
        source = Source(FIRST_ARGUMENT + recipe.arguments + len(hoisted), 0)
        values, count, steps = members, None, []
        if free:
            members = members[:_MAX_HOISTED_VALUES]
            index = indices[free]
            values = graph.substitute(members, {index: graph.add(Op.COMPONENT)})
            count = graph.place(index)
            steps = [index, graph.literal(8 * len(members))]
        for column, number in enumerate(members):
            loads[number] = graph.add(Op.LOAD, graph.literal(8 * column), *steps, attribute=source)
        outputs = tuple((value,) for value in values)
        hoisted.append(Hoisted(Recipe(outputs, recipe.arguments, bool(free)), count))
    return _with_roots(recipe, graph.rewrite(roots, loads, lambda _: bool(loads))), hoisted
