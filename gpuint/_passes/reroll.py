"""Loop rerolling: runs of an ODE's equations that have one formula become loops again.

A Python loop, or a short array, is traced as a formula for each equation. The threads of a group
can share the work only if they run the same code on different indices.
"""

import collections
import itertools
from collections.abc import Sequence

from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Ode, Source
from gpuint._ir.operations import Op
from gpuint._ir.recipe import MORE_NUMBERS
from gpuint._ir.records import Type

_LEAST_PASSES = 4
_LONGEST_PERIOD = 8
_CONSTANTS = (Op.LITERAL, Op.NUMBER)
_Rows = tuple[int, ...]  # a node for each pass


def _fixed_operands(op: Op) -> slice | None:
    """Return the operands that must be the same in all passes, or None if the whole node must."""
    if op.code or op in (Op.STATE, Op.LOAD):
        return slice(0)
    return {Op.REDUCE: slice(2), Op.TABLE: slice(1, None)}.get(op)


class Reroller:
    """Rerolls the vectors of one graph. What differs between passes is added to its numbers."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.copies: dict[int, int] = {}  # the place of the number that each new one stands for
        self._counts: dict[int, int] = {}

    def system(self, solver: int) -> Ode:
        """Return an ODE's operands, with loops in the vectors that are like y."""
        ode = Ode(*self.graph[solver].operands)
        names = ("initial", "rhs", "jump", "amounts", "scales")
        return ode._replace(**{name: self._vector(getattr(ode, name)) for name in names})

    def _shapes(self, roots: Sequence[int]) -> list[int]:
        """Return a number for each formula, which is equal where only constants differ."""
        graph, shapes = self.graph, dict[int, int]()
        known = collections.defaultdict[object, int](itertools.count().__next__)
        for number in graph.reach(roots):
            op, operands, attribute, _ = graph[number]
            if op in _CONSTANTS:
                shapes[number] = known[None]
            elif (fixed := _fixed_operands(op)) is None:
                shapes[number] = known[number]
            else:
                shapes[number] = known[
                    op, attribute, operands[fixed], (*map(shapes.get, operands),)
                ]
        return [shapes[root] for root in roots]

    def _vector(self, vector: int) -> int:
        graph = self.graph
        if graph[vector].op is not Op.VECTOR:
            return vector
        time, *items = graph[vector].operands
        shapes, new, at = self._shapes(items), [], 0
        while at < len(items):
            periods = range(1, _LONGEST_PERIOD + 1)
            runs = [(_passes(shapes, at, period), period) for period in periods]
            passes, period = max(runs, key=lambda run: (run[0] >= _LEAST_PASSES) * run[0] * run[1])
            if passes < _LEAST_PASSES or graph.among(items[at : at + period], Op.FILL):
                new.append(items[at])
                at += 1
                continue
            run = items[at : (at := at + passes * period)]
            if passes not in self._counts:  # not `length`, whose node may hold another next time
                self._counts[passes] = graph.new_number(float(passes), Type.INDEX)
            index = graph.new_counter(self._counts[passes], run)
            body = self._merge([tuple(run[k::period]) for k in range(period)], index)
            new.append(graph.add(Op.FILL, index, time, *body, attribute=passes))
        return graph.add(Op.VECTOR, time, *new)

    def _merge(self, roots: list[_Rows], index: int) -> list[int]:
        """Return for each root the formula, in an index, of its nodes."""
        graph, merged, pending = self.graph, dict[_Rows, int](), list(roots)
        while pending:
            rows, first = pending[-1], graph[pending[-1][0]]
            if rows in merged:
                pending.pop()
            elif len(set(rows)) == 1:
                merged[rows] = rows[0]
            elif first.op in _CONSTANTS:
                merged[rows] = self._constants(rows, index)
            else:
                operands = [*zip(*(graph[n].operands for n in rows), strict=True)]
                if missing := [each for each in operands if each not in merged]:
                    pending += missing
                else:
                    own = map(merged.__getitem__, operands)
                    merged[rows] = graph.add(first.op, *own, attribute=first.attribute)
        return [merged[root] for root in roots]

    def _constants(self, rows: _Rows, index: int) -> int:
        """Return a formula for indices that go round a ring, and else a look into a table."""
        graph, count = self.graph, len(rows)
        values = [graph[number].literal for number in rows]
        if (ring := _ring(values)) is not None:
            low, step, shift = map(graph.literal, ring)
            place = index
            if ring[2]:
                place, end = graph.add(Op.ADD, index, shift), graph.literal(count)
                wrapped = graph.add(Op.SUBTRACT, place, end)
                place = graph.add(Op.SELECT, graph.add(Op.LESS, place, end), place, wrapped)
            place = place if ring[1] == 1 else graph.add(Op.MULTIPLY, place, step)
            return graph.add(Op.ADD, place, low) if ring[0] else place
        start = len(graph.numbers)
        for number, value in zip(rows, values, strict=True):
            if value is None:
                self.copies[len(graph.numbers)] = graph.place(number)
            graph.numbers.append(0.0 if value is None else value)
        place_of_table = graph.literal(8 * start), index, graph.literal(8)
        return graph.add(Op.LOAD, *place_of_table, attribute=Source(MORE_NUMBERS, 0))


def _passes(shapes: list[int], at: int, period: int) -> int:
    """Return how often the shapes from a place on repeat, with a period."""
    end = at + period
    while end < len(shapes) and shapes[end] == shapes[end - period]:
        end += 1
    return (min(end, len(shapes)) - at) // period


def _ring(values: list[float | None]) -> tuple[float, float, int] | None:
    """Return low, step and shift, if value i is low + step * ((i + shift) % count), and whole."""
    whole = [x for x in values if x is not None and x.is_integer() and repr(x) != "-0.0"]
    if len(whole) < len(values):
        return None
    low, second = sorted(whole)[:2]
    shift, count = -whole.index(low) % len(whole), len(whole)
    is_ring = whole == [low + (second - low) * ((i + shift) % count) for i in range(count)]
    return (low, second - low, shift) if is_ring else None
