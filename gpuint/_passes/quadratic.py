"""Completed squares, whose interval bounds do not overestimate as a correlated Gaussian's would.

A quadratic form becomes a COMPLETED node. Its value is that of the form as the user wrote it, and
its bound is also held within those of the other ways to write it.
"""

import collections
import functools
import itertools
import math
from collections.abc import Sequence

from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._ir.records import Family

# The coefficient of each product of atoms, which are nodes that are no polynomials in others.
Polynomial = dict[tuple[int, ...], int]

_MOST_ATOMS = 8
_MOST_ORDERS = 4  # atoms up to which each has a form in which it is eliminated last


def _add_term(graph: Graph, total: Polynomial, atoms: tuple[int, ...], coefficient: int) -> None:
    key = tuple(sorted(atoms))
    total[key] = graph.add(Op.ADD, total[key], coefficient) if key in total else coefficient


def _degrees(graph: Graph, nodes: list[int], mask: int) -> dict[int, int]:
    """Return the degrees of the nodes that are linear or quadratic in atoms."""
    degrees: dict[int, int] = {}
    for number in nodes:
        op, operands = graph[number].op, graph[number].operands
        own = [degrees.get(each, 1) if graph.free[each] & mask else 0 for each in operands]
        if op.family is Family.LINEAR or (op is Op.DIVIDE and not own[1]):
            degrees[number] = max(own)
        elif op in (Op.MULTIPLY, Op.SQUARE) and own[0] + own[-1] <= 2:
            degrees[number] = own[0] + own[-1]
    return degrees


def _expand(graph: Graph, nodes: list[int], mask: int) -> Polynomial:
    """Multiply out the last of some ordered nodes. All else they use is an atom or constant."""
    done: dict[int, Polynomial] = {}
    for number in nodes:
        op, operands = graph[number].op, graph[number].operands
        first, last = (
            done.get(n) or ({(n,): graph.literal(1)} if graph.free[n] & mask else {(): n})
            for n in (operands[0], operands[-1])
        )
        total = done[number] = dict(first) if op in (Op.ADD, Op.SUBTRACT) else {}
        if op in (Op.MULTIPLY, Op.SQUARE, Op.DIVIDE):
            combine = Op.MULTIPLY if op is Op.SQUARE else op
            for (atoms, a), (more, b) in itertools.product(first.items(), last.items()):
                _add_term(graph, total, atoms + more, graph.add(combine, a, b))
        else:
            for atoms, b in last.items():
                signed = b if op is Op.ADD else graph.add(Op.NEGATIVE, b)
                _add_term(graph, total, atoms, signed)
    return done[nodes[-1]]


def _sum_of(graph: Graph, polynomial: Polynomial) -> int:
    times, plus = (functools.partial(graph.add, op) for op in (Op.MULTIPLY, Op.ADD))
    terms = [functools.reduce(times, atoms, factor) for atoms, factor in polynomial.items()]
    return functools.reduce(plus, terms) if terms else graph.literal(0)


def _complete(graph: Graph, polynomial: Polynomial, order: list[int]) -> tuple[int, int]:
    """Return a sum of squares by Lagrange's reduction, and how far rounding may have moved it.

    That margin is not finite if a pivot has cancelled, or a coefficient has overflowed.
    """
    node = graph.add
    rest, squares, margin = dict(polynomial), [], graph.literal(0)
    for atom in order:
        if (pivot := rest.pop((atom, atom), None)) is None:
            continue
        least = node(Op.MULTIPLY, graph.literal(1e-9), polynomial.get((atom, atom), pivot))
        is_sound = node(Op.LESS, node(Op.ABSOLUTE, least), node(Op.ABSOLUTE, pivot))
        margin = node(Op.SELECT, is_sound, margin, graph.literal(math.inf))
        shift: Polynomial = {}
        for atoms in [atoms for atoms in rest if atom in atoms]:
            others = tuple(each for each in atoms if each != atom)
            shift[others] = node(Op.DIVIDE, rest.pop(atoms), node(Op.ADD, pivot, pivot))
        for (atoms, a), (more, b) in itertools.product(shift.items(), repeat=2):
            term = node(Op.MULTIPLY, node(Op.MULTIPLY, pivot, a), b)
            _add_term(graph, rest, atoms + more, node(Op.NEGATIVE, term))
            share = graph.literal(0 if atoms or more else 2.0**-44)
            margin = node(Op.ADD, margin, node(Op.MULTIPLY, share, node(Op.ABSOLUTE, term)))
        margin = node(Op.ADD, margin, node(Op.SUBTRACT, pivot, pivot))
        moved = node(Op.ADD, atom, _sum_of(graph, shift)) if shift else atom
        squares.append(node(Op.MULTIPLY, pivot, node(Op.SQUARE, moved)))
    total = _sum_of(graph, rest)
    for square in reversed(squares):
        total = node(Op.ADD, square, total)
    return total, margin


def complete_squares(graph: Graph, parts: Sequence[int], own: int, outer: int = 0) -> list[int]:
    """Return an integrand with COMPLETED nodes.

    `own` has the bits of its variables, and `outer` those of the integrals around it.
    """
    mask = own | outer

    def varies(number: int) -> int:
        return graph.free[number] & mask

    nodes = graph.reach(parts, varies)
    degrees = _degrees(graph, nodes, mask)
    used = graph.operands_of(n for n in nodes if n not in degrees).union(parts)
    changes: dict[int, int] = {}
    for form in sorted(n for n in used if degrees.get(n) == 2 and graph.free[n] & own):
        inside = graph.reach([form], degrees.__contains__)
        uses = collections.Counter(each for n in inside for each in graph[n].operands)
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
            best = graph.add(Op.COMPLETED, best, other, margin)
        changes[form] = graph.rewrite([best], changes, varies)[0]
    return graph.rewrite(parts, changes, varies) if changes else list(parts)
