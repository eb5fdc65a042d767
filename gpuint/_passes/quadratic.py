"""Completed squares, whose interval bounds do not overestimate as a correlated Gaussian's would.

A quadratic form becomes a `completed` node. Its value is that of the form as the user wrote it, and
its bound is also held within those of the other ways to write it.
"""

import collections
import functools
import itertools
import math

from gpuint._ir.graph import Graph

# The coefficient of each product of atoms, which are nodes that are no polynomials in others.
Polynomial = dict[tuple[int, ...], int]

_MOST_ATOMS = 8
_MOST_ORDERS = 4  # atoms up to which each has a form in which it is eliminated last


def _add_term(graph: Graph, total: Polynomial, atoms: tuple[int, ...], coefficient: int) -> None:
    key = tuple(sorted(atoms))
    total[key] = graph.add("add", None, total[key], coefficient) if key in total else coefficient


def _degrees(graph: Graph, nodes: list[int], mask: int) -> dict[int, int]:
    """Return the degrees of the nodes that are linear or quadratic in atoms."""
    degrees: dict[int, int] = {}
    for number in nodes:
        operation, _, *operands = graph.nodes[number]
        own = [degrees.get(each, 1) if graph.free[each] & mask else 0 for each in operands]
        if operation in ("add", "subtract", "negative") or (operation == "divide" and not own[1]):
            degrees[number] = max(own)
        elif operation in ("multiply", "square") and own[0] + own[-1] <= 2:
            degrees[number] = own[0] + own[-1]
    return degrees


def _expand(graph: Graph, nodes: list[int], mask: int) -> Polynomial:
    """Multiply out the last of some ordered nodes. All else they use is an atom or constant."""
    done: dict[int, Polynomial] = {}
    for number in nodes:
        operation, _, *operands = graph.nodes[number]
        first, last = (
            done.get(n) or ({(n,): graph.literal(1)} if graph.free[n] & mask else {(): n})
            for n in (operands[0], operands[-1])
        )
        total = done[number] = dict(first) if operation in ("add", "subtract") else {}
        if operation in ("multiply", "square", "divide"):
            combine = operation.replace("square", "multiply")
            for (atoms, a), (more, b) in itertools.product(first.items(), last.items()):
                _add_term(graph, total, atoms + more, graph.add(combine, None, a, b))
        else:
            for atoms, b in last.items():
                signed = b if operation == "add" else graph.add("negative", None, b)
                _add_term(graph, total, atoms, signed)
    return done[nodes[-1]]


def _sum_of(graph: Graph, polynomial: Polynomial) -> int:
    times, plus = (functools.partial(graph.add, name, None) for name in ("multiply", "add"))
    terms = [functools.reduce(times, atoms, factor) for atoms, factor in polynomial.items()]
    return functools.reduce(plus, terms) if terms else graph.literal(0)


def _complete(graph: Graph, polynomial: Polynomial, order: list[int]) -> tuple[int, int]:
    """Return a sum of squares by Lagrange's reduction, and how far rounding may have moved it.

    That margin is not finite if a pivot has cancelled, or a coefficient has overflowed.
    """

    def node(operation: str, *operands: int) -> int:
        return graph.add(operation, None, *operands)

    rest, squares, margin = dict(polynomial), [], graph.literal(0)
    for atom in order:
        if (pivot := rest.pop((atom, atom), None)) is None:
            continue
        least = node("multiply", graph.literal(1e-9), polynomial.get((atom, atom), pivot))
        is_sound = node("less", node("absolute", least), node("absolute", pivot))
        margin = node("select", is_sound, margin, graph.literal(math.inf))
        shift = {
            tuple(each for each in atoms if each != atom): node(
                "divide", rest.pop(atoms), node("add", pivot, pivot)
            )
            for atoms in list(rest)
            if atom in atoms
        }
        for (atoms, a), (more, b) in itertools.product(shift.items(), repeat=2):
            term = node("multiply", node("multiply", pivot, a), b)
            _add_term(graph, rest, atoms + more, node("negative", term))
            share = graph.literal(0 if atoms or more else 2.0**-44)
            margin = node("add", margin, node("multiply", share, node("absolute", term)))
        margin = node("add", margin, node("subtract", pivot, pivot))
        moved = node("add", atom, _sum_of(graph, shift)) if shift else atom
        squares.append(node("multiply", pivot, node("square", moved)))
    total = _sum_of(graph, rest)
    for square in reversed(squares):
        total = node("add", square, total)
    return total, margin


def complete_squares(graph: Graph, parts: list[int], own: int, outer: int = 0) -> list[int]:
    """Return an integrand with `completed` nodes.

    `own` has the bits of its variables, and `outer` those of the integrals around it.
    """
    mask = own | outer

    def varies(number: int) -> int:
        return graph.free[number] & mask

    nodes = graph.reach(parts, varies)
    degrees = _degrees(graph, nodes, mask)
    used = {each for n in nodes if n not in degrees for each in graph.nodes[n][2:]}.union(parts)
    changes: dict[int, int] = {}
    for form in sorted(n for n in used if degrees.get(n) == 2 and graph.free[n] & own):
        inside = graph.reach([form], degrees.__contains__)
        uses = collections.Counter(each for n in inside for each in graph.nodes[n][2:])
        atoms = sorted(n for n in uses if n not in degrees and varies(n))
        atoms.sort(key=lambda atom: not graph.free[atom] & own)
        if len(atoms) > _MOST_ATOMS or all(uses[n] < 2 for n in uses if graph.free[n] & own):
            continue
        polynomial = _expand(graph, inside, mask)
        if not any((atom, atom) in polynomial for atom in atoms if graph.free[atom] & own):
            continue
        turns = len(atoms) if not outer and len(atoms) <= _MOST_ORDERS else 1
        ways = [_complete(graph, polynomial, atoms[k:] + atoms[:k]) for k in range(turns)]
        best = form
        for other, margin in ways:
            best = graph.add("completed", None, best, other, margin)
        changes[form] = graph.rewrite([best], changes, varies)[0]
    return graph.rewrite(parts, changes, varies) if changes else parts
