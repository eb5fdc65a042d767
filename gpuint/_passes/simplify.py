"""From a traced graph to the one that is compiled: loops, break points and shared work.

Arithmetic is never rearranged, so a function rounds as it does in NumPy.
"""

import collections
from collections.abc import Callable
from typing import NamedTuple

from gpuint._ir.graph import FIRST_ARGUMENT, LOOPS, NEXT_BREAK, SOLVERS, Graph, Ode, Recipe, System
from gpuint._ir.operations import LIBRARY
from gpuint._passes import (
    derivatives,
    inherited,
    kept,
    lines,
    quadratic,
    rounding,
    screen,
    switches,
    zeros,
)

MAX_SHARED = 4  # inputs that a program keeps for shared work
_MAX_SHARED_VALUES = 8
_COSTLY = LIBRARY | LOOPS | SOLVERS | {"table"}


class Shared(NamedTuple):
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


def simplify(graph: Graph, recipe: Recipe) -> tuple[Recipe, list[Shared]]:
    """Return the recipe to compile, and the work to do before it."""
    roots = _complete(graph, zeros.prune(graph, recipe))
    if len(recipe.variables) > 1 and recipe.guard:
        own = sum(graph.free[variable] for variable in recipe.variables)
        roots = quadratic.complete_squares(graph, roots, own)
    recipe = _with_roots(recipe, roots)
    if recipe.sampling:
        recipe = _with_roots(recipe, kept.arrange(graph, recipe.roots()))
    if recipe.variables and inherited.sources(graph, recipe.parts()):
        errors = tuple(inherited.errors(graph, list(parts)) for parts in recipe.outputs)
        recipe = recipe._replace(inherited=errors)
    if len(recipe.variables) == 1:
        first = _break_at_knots(graph, recipe.variables[0], recipe.parts(), recipe.next_break)
        recipe = recipe._replace(next_break=first)
    return _share(graph, recipe) if recipe.repeats else (recipe, [])


def _break_at_knots(graph: Graph, x: int, parts: list[int], first: int) -> int:
    """Return the earlier of `first` and the next knot of each table that is read along x."""
    nodes = graph.reach(parts, lambda number: graph.free[number] & graph.free[x])
    tables = [number for number in nodes if graph.nodes[number][0] == "table"]
    if not tables:
        return first
    outside = graph.free[x]
    for part in parts:
        outside |= graph.free[part]
    straight = lines.straight_lines(graph, x, nodes)
    for number in tables:
        knot = lines.next_knot(graph, x, number, straight)
        if knot is not None and not graph.free[number] & ~outside:
            first = graph.add("minimum", None, first, knot)
    return first


def _with_switches(graph: Graph, ode: Ode) -> Ode:
    """Add the places where steps must end."""
    first, flags = switches.find(graph, ode)
    if flags:
        ode = ode._replace(switches=graph.add("vector", None, ode.time, *flags))
    return ode._replace(next_break=graph.add("vector", None, ode.time, first))


def _with_error_control(graph: Graph, system: System, ode: Ode) -> Ode:
    """Add what an adaptive method needs: the guard's screen, and the rounding of the slope."""
    node = graph.nodes[ode.slope]
    head = node[: node.index(ode.time, 2) + 1]
    if (failures := screen.find(graph, ode, system.equations)) is not None:
        ode = ode._replace(screen=graph.add("vector", None, ode.time, failures))
    if system.is_relative:
        errors = rounding.bounds(graph, node[len(head) :], ode.time)
        ode = ode._replace(rounding=graph.add(*head, *errors))
    return ode


def _with_jacobian(graph: Graph, system: System, ode: Ode) -> Ode:
    """Add the derivatives of the slope."""
    zero, one, node = graph.literal(0), graph.literal(1), graph.nodes[ode.slope]
    head = node[: node.index(ode.time, 2) + 1]

    def column(seed: Callable[[int], int | None]) -> list[int]:
        found = derivatives.differentiate(graph, node[len(head) :], ode.time, seed)
        return [zero if each is None else each for each in found]

    def along(j: int) -> list[int]:
        def seed(number: int) -> int | None:
            if number == ode.time:
                return None
            position = graph.nodes[number][3]
            if graph.nodes[position][0] == graph.nodes[j][0] == "literal":
                return one if position == j else None
            return graph.add("equal", None, position, j)

        return column(seed)

    if system.is_by_column:
        entries = along(graph.add("cursor", None, ode.time))
    else:
        entries = [each for j in range(system.equations) for each in along(graph.literal(j))]
    drift = column(lambda number: one if number == ode.time else None)
    ode = ode._replace(jacobian=graph.add(*head, *entries))
    return ode if set(drift) == {zero} else ode._replace(drift=graph.add(*head, *drift))


def _complete(graph: Graph, roots: list[int]) -> list[int]:
    """Give reductions their loops, and solvers their break points and derivatives."""
    new: dict[int, int] = {}
    nodes = graph.reach(roots)
    variables = sum(graph.free[n] for n in nodes if graph.nodes[n][0] == "variable")
    for number in nodes:
        operation, attribute, *operands = graph.nodes[number]
        node = [operation, attribute, *[new[each] for each in operands]]
        if operation == "reduce":
            axis, count, term = node[2:]
            index = graph.new_index(count, [term])
            node = [attribute, None, index, *graph.substitute([term], {axis: index})]
        elif operation == "quad":
            parts = node[NEXT_BREAK + 1 :]
            if outer := graph.free[number] & variables:
                parts = quadratic.complete_squares(graph, parts, graph.free[node[2]], outer)
                node[NEXT_BREAK + 1 :] = parts
            node[NEXT_BREAK] = _break_at_knots(graph, node[2], parts, node[NEXT_BREAK])
            node += inherited.errors(graph, parts) if inherited.sources(graph, parts) else ()
        elif operation == "ode":
            ode = _with_switches(graph, Ode(*node[2:]))
            ode = ode if attribute.method == "rk4" else _with_error_control(graph, attribute, ode)
            node[2:] = _with_jacobian(graph, attribute, ode) if attribute.method == "rodas" else ode
        new[number] = graph.add(*node)
    return [new[root] for root in roots]


def _share(graph: Graph, recipe: Recipe) -> tuple[Recipe, list[Shared]]:
    """Move out costly nodes that depend on nothing, or only on the index of a loop."""
    roots = recipe.roots()
    nodes = graph.reach(roots)
    indices = {graph.free[n]: n for n in nodes if graph.nodes[n][0] == "index"}
    calls: set[int] = set()  # nodes that take a function to compute
    loops: set[int] = set()  # and those that take a loop
    for number in nodes:
        operation, _, *operands = graph.nodes[number]
        own = [each for each in operands if graph.free[each]]
        if operation in LOOPS | SOLVERS or not loops.isdisjoint(operands):
            loops.add(number)
        if operation in _COSTLY or not calls.isdisjoint(own):
            calls.add(number)

    def is_shared(number: int) -> bool:
        free = graph.free[number]
        if graph.nodes[number][0] in SOLVERS:
            return False
        return number in loops if not free else number in calls and free in indices

    staying = graph.reach(roots, lambda number: not is_shared(number))
    wanted = {*roots, *(operand for number in staying for operand in graph.nodes[number][2:])}
    groups = collections.defaultdict(list)
    for number in sorted(filter(is_shared, wanted)):
        groups[graph.free[number]].append(number)

    shared: list[Shared] = []
    loads = {}
    for free, members in list(groups.items())[:MAX_SHARED]:
        source = FIRST_ARGUMENT + recipe.arguments + len(shared)
        values, count, steps = members, None, []
        if free:
            members = members[:_MAX_SHARED_VALUES]
            index = indices[free]
            values = graph.substitute(members, {index: graph.add("component", None)})
            count = graph.nodes[graph.nodes[index][2]][1]
            steps = [index, graph.literal(8 * len(members))]
        for column, number in enumerate(members):
            loads[number] = graph.add("load", (source, 0), graph.literal(8 * column), *steps)
        outputs = tuple((value,) for value in values)
        shared.append(Shared(Recipe(outputs, recipe.arguments, bool(free)), count))
    return _with_roots(recipe, graph.rewrite(roots, loads, lambda _: bool(loads))), shared
