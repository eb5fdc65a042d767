"""A sparse factorisation and its solves as levels of tasks, for csrc/ode/group_sparse.h.

Each task is put in the first level at which its operands are final.
"""

import collections
from collections.abc import Iterable
from typing import NamedTuple

from gpuint._passes.elimination import Elimination

_NONE = 0xFFFF  # in place of a cell
_MOST_UPDATES = 200_000


class Schedule(NamedTuple):
    """The tasks of the factorisation, and then those of a solve."""

    levels: list[list[int]]
    factor_levels: int


def fits(sparse: Elimination) -> bool:
    """Say whether its cells can be numbered in a task, and its tasks are few enough to compile."""
    return len(sparse.columns) + len(sparse.order) < _NONE and sparse.updates <= _MOST_UPDATES


class _Sweep:
    """Levels of tasks, in which each cell is finished once."""

    def __init__(self) -> None:
        self.levels: list[list[int]] = []
        self.ready = collections.defaultdict[int, int](int)  # the first level that may read a cell

    def finish(self, cell: int, products: Iterable[tuple[int, int]], scale: int = _NONE) -> None:
        """Subtract the products of pairs of cells from one, and then scale it."""
        tasks, level = [], 0
        for soonest, a, b in sorted((max(self.ready[a], self.ready[b]), a, b) for a, b in products):
            tasks.append([max(level, soonest), cell, a, b, _NONE])
            level = max(level, soonest) + 1
        if scale != _NONE and level <= self.ready[scale]:
            tasks.append([self.ready[scale], cell, _NONE, _NONE, scale])
        elif tasks:
            tasks[-1][-1] = scale
        for level, *cells in tasks:
            self.levels += [[] for _ in range(len(self.levels), level + 1)]
            self.levels[level].append(sum(each << 16 * k for k, each in enumerate(cells)))
            self.ready[cell] = level + 1


def of(sparse: Elimination) -> Schedule:
    """Return the schedule of Doolittle's elimination, and of the two substitutions."""
    columns, diagonals, unknowns = sparse.columns, sparse.diagonals, len(sparse.columns)
    rows = dict(zip(sparse.order, map(range, sparse.starts, sparse.starts[1:]), strict=False))
    factor, forward, backward = _Sweep(), _Sweep(), _Sweep()
    for i, row in rows.items():
        products: dict[int, list[tuple[int, int]]] = {columns[e]: [] for e in row}
        for entry in row:
            pivot = diagonals[k := columns[entry]]
            factor.finish(entry, products[k], pivot if entry <= diagonals[i] else _NONE)
            for upper in range(pivot + 1, rows[k].stop) if entry < diagonals[i] else ():
                products[columns[upper]].append((entry, upper))
        lower = range(row.start, diagonals[i])
        forward.finish(unknowns + i, ((e, unknowns + columns[e]) for e in lower))
    for i, row in reversed(rows.items()):
        later = range(diagonals[i] + 1, row.stop)
        backward.finish(unknowns + i, ((e, unknowns + columns[e]) for e in later), diagonals[i])
    return Schedule(factor.levels + forward.levels + backward.levels, len(factor.levels))
