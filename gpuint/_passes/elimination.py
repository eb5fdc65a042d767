"""The symbolic factorisation of a sparse Jacobian, for csrc/ode/sparse.h.

Pivots lie on the diagonal, in the order of Markowitz (1957), which keeps the fill-in small. Columns
that share no row are differentiated together, as by Curtis, Powell and Reid (1974).
"""

import functools
import heapq
from typing import NamedTuple

import numpy as np

from gpuint._ir.nodes import System

MOST_DENSE = 1000  # equations
LEAST_SPARSE = 10
_MOST_UPDATES = 3e7


class Elimination(NamedTuple):
    """The structure of the factors, by rows in the order of their pivots."""

    order: list[int]  # the equation of each row
    starts: list[int]  # of its entries
    columns: list[int]  # of all entries, which within a row are in the pivots' order
    diagonals: list[int]  # the entry of each equation's pivot
    colours: list[int]  # of each column
    nonzeros: list[tuple[int, int, int]]  # of the Jacobian: column, row and entry, by colour
    updates: int  # the multiplications that a factorisation takes


def of(system: System) -> Elimination | None:
    """Return a system's, or None if its Jacobian is best taken as dense."""
    return (
        None
        if system.pattern is None
        else _eliminate(system.equations, system.pattern, system.group > 0)
    )


@functools.lru_cache(64)
def _eliminate(count: int, pattern: bytes, is_parallel: bool) -> Elimination | None:
    entries = np.frombuffer(pattern, np.int32)
    if 2 * len(entries) > count**2:
        return None
    pairs = [divmod(entry, count) for entry in entries.tolist()]
    if (found := _order(count, pairs, is_parallel)) is None:
        return None
    order, filled, updates = found
    rank = {equation: k for k, equation in enumerate(order)}
    starts, columns, places = [0], list[int](), {}
    for row in order:
        for column in sorted(filled[row] | {row}, key=rank.__getitem__):
            places[row, column] = len(columns)
            columns.append(column)
        starts.append(len(columns))
    colours = _colour(count, pairs)
    nonzeros = sorted(((j, i, places[i, j]) for i, j in pairs), key=lambda x: (colours[x[0]], x))
    diagonals = [places[i, i] for i in range(count)]
    return Elimination(order, starts, columns, diagonals, colours, nonzeros, updates)


def _order(
    count: int, pairs: list[tuple[int, int]], is_parallel: bool
) -> tuple[list[int], list[set[int]], int] | None:
    """Return the pivots, each row's columns with the fill-in, and the work, unless it is much.

    If it `is_parallel`, cheap pivots count as equal, and the one that waits for the fewest others
    is next. On a chain that is cyclic reduction.
    """
    rows, columns = ([set[int]() for _ in range(count)] for _ in range(2))  # of what remains
    for i, j in pairs:
        if i != j:
            rows[i].add(j)
            columns[j].add(i)
    depths = [0] * count

    def key(k: int) -> tuple[int, int, int]:
        cost = len(rows[k]) * len(columns[k])
        return (max(cost, 4), depths[k], k) if is_parallel else (cost, 0, k)

    heap = sorted(map(key, range(count)))
    order, lower, updates = dict[int, None](), [set[int]() for _ in range(count)], 0
    while heap:
        k = (least := heapq.heappop(heap))[-1]
        if k in order or least != key(k):
            continue
        order[k] = None
        if (updates := updates + len(rows[k]) * len(columns[k])) > min(count**3 / 6, _MOST_UPDATES):
            return None
        for i in columns[k]:
            rows[i] |= rows[k]
            rows[i] -= {i, k}
            lower[i].add(k)
        for j in rows[k]:
            columns[j] |= columns[k]
            columns[j] -= {j, k}
        for other in rows[k] | columns[k]:
            depths[other] = max(depths[other], depths[k] + 1)
            heapq.heappush(heap, key(other))
    return [*order], [*map(set.union, lower, rows)], updates


def _colour(count: int, pairs: list[tuple[int, int]]) -> list[int]:
    """Give each column the first colour that has none of its rows yet."""
    rows, taken, colours = [0] * count, [0], []  # sets of rows, as bits
    for i, j in pairs:
        rows[j] |= 1 << i
    for own in rows:
        colours.append(next(k for k, others in enumerate(taken) if not own & others))
        taken[colours[-1]] |= own
        taken += [0] * bool(taken[-1])
    return colours
