"""A sparse factorisation and its solves as rounds of tasks, for csrc/ode/group_sparse.h.

Each task is put in the first round at which its operands are final, and that has a thread free.
"""

import collections
from collections.abc import Iterable
from typing import NamedTuple

from gpuint._passes.elimination import Elimination

_MOST_CELLS, _MOST_UPDATES = 1 << 16, 200_000

# A cell, two pairs whose products are taken from it, and its scale; or itself, to be inverted.
Task = tuple[int, ...]


class Schedule(NamedTuple):
    """The tasks of the factorisation, and then those of a solve."""

    rounds: list[list[Task]]
    factor_rounds: int


def cells(sparse: Elimination) -> int:
    """Count the entries, the unknowns, and the two cells that hold 0 and 1."""
    return len(sparse.columns) + len(sparse.order) + 2


def fits(sparse: Elimination) -> bool:
    """Say whether its cells can be numbered in a task, and its tasks are few enough to compile."""
    return cells(sparse) <= _MOST_CELLS and sparse.updates <= _MOST_UPDATES


class _Sweep:
    """Rounds of tasks, in which each cell is finished once."""

    def __init__(self, threads: int, zero: int) -> None:
        self.threads, self.zero, self.one = threads, zero, zero + 1
        self.rounds = collections.defaultdict[int, list[Task]](list)
        self.ready = collections.defaultdict[int, int](int)  # the first round that may read a cell

    def finish(self, cell: int, products: Iterable[tuple[int, int]], scale: int | None) -> None:
        """Subtract the products of pairs of cells from one, and then scale it."""
        pairs = sorted(products, key=lambda pair: max(map(self.ready.__getitem__, pair)))
        pairs += [(self.zero, self.zero)] * (len(pairs) % 2 if pairs or scale is None else 2)
        for k in range(0, len(pairs), 2):
            is_last = k + 2 == len(pairs)
            factor = scale if is_last and scale is not None else self.one
            task = cell, *pairs[k], *pairs[k + 1], factor
            soonest = max(map(self.ready.__getitem__, task))
            while len(self.rounds[soonest]) == self.threads:
                soonest += 1
            self.rounds[soonest].append(task)
            self.ready[cell] = soonest + 1


def of(sparse: Elimination, threads: int) -> Schedule:
    """Return the schedule of Doolittle's elimination, and of the two substitutions."""
    columns, diagonals, unknowns = sparse.columns, sparse.diagonals, len(sparse.columns)
    rows = dict(zip(sparse.order, map(range, sparse.starts, sparse.starts[1:]), strict=False))
    factor, forward, backward = sweeps = [_Sweep(threads, cells(sparse) - 2) for _ in range(3)]
    for i, row in rows.items():
        products: dict[int, list[tuple[int, int]]] = {columns[e]: [] for e in row}
        for entry in row:
            pivot = diagonals[k := columns[entry]]
            factor.finish(entry, products[k], pivot if entry <= diagonals[i] else None)
            for upper in range(pivot + 1, rows[k].stop) if entry < diagonals[i] else ():
                products[columns[upper]].append((entry, upper))
        lower = range(row.start, diagonals[i])
        forward.finish(unknowns + i, ((e, unknowns + columns[e]) for e in lower), None)
    for i, row in reversed(rows.items()):
        later = range(diagonals[i] + 1, row.stop)
        backward.finish(unknowns + i, ((e, unknowns + columns[e]) for e in later), diagonals[i])
    rounds = [sweep.rounds[k] for sweep in sweeps for k in range(len(sweep.rounds))]
    return Schedule(rounds, len(factor.rounds))
