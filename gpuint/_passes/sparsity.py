"""Which entries of an ODE's Jacobian can be other than 0.

Indices may rest on the user's numbers and arrays, so this runs at each trace. It computes them with
NumPy, for all rows and all passes of each loop at once.
"""

import functools
from typing import Any

import numpy as np

from gpuint._base.aliases import Flags
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Source
from gpuint._ir.operations import Op
from gpuint._ir.recipe import ARRAYS
from gpuint._ir.records import Derivative, Family
from gpuint._passes import vectors

_MOST_READS = 1 << 22  # of y by one node, over all its loops
_UFUNCS = {Op.MULTIPLY, Op.DIVIDE, Op.FMOD, Op.ABSOLUTE, Op.COPYSIGN}
_UFUNCS |= {
    op
    for op in Op
    if op.family in (Family.LINEAR, Family.COMPARISON, Family.ROUNDING, Family.EXTREME)
}


class _UnknownError(Exception):
    """An index is known only to the kernel, or there are too many."""


class _Constants:
    """The values of the nodes that rest only on numbers, captured arrays and loops' indices."""

    def __init__(self, graph: Graph, nodes: list[int]) -> None:
        self.graph = graph
        self.values: dict[int, Any] = {}
        self.sizes: dict[int, int] = {}  # of the loops, by their bits
        self.axes: dict[int, int] = {}  # likewise
        for number in nodes:
            if (value := self._evaluate(number)) is not None:
                self.values[number] = value

    @functools.cached_property
    def _captured(self) -> Any:
        return np.concatenate(self.graph.arrays)

    def _evaluate(self, number: int) -> Any:
        node, x = self.graph[number], [*map(self.values.get, self.graph[number].operands)]
        if node.op is Op.LITERAL:
            return node.literal
        if node.op is Op.NUMBER:
            return self.graph.value_of(number)
        if any(each is None for each in x):
            return None
        if node.op is Op.COUNTER:  # those that nest have different depths
            self.sizes[self.graph.free[number]] = count = int(self.values[node.operands[0]])
            self.axes[self.graph.free[number]] = -1 - node.get(int)
            return np.arange(count, dtype=float).reshape(-1, *[1] * node.get(int))
        if self.count_passes(number) > _MOST_READS:
            return None
        operands: list[Any] = x
        if node.op is Op.LOAD and node.get(Source).input == ARRAYS:
            offset = operands[0] + sum(map(np.multiply, operands[1::2], operands[2::2]))
            return self._captured.take(np.int64(offset) // 8, mode="clip")
        if node.op is Op.SELECT:
            return np.where(*operands)
        return 1.0 * getattr(np, str(node.op))(*operands) if node.op in _UFUNCS else None

    def count_passes(self, number: int) -> int:
        passes = 1
        for bit, size in self.sizes.items():
            passes *= size if self.graph.free[number] & bit else 1
        return passes


def _both(a: Any, b: Any) -> Any:
    if np.broadcast(a, b).size > _MOST_READS:
        raise _UnknownError
    return a & b


def _reads(graph: Graph, known: _Constants, time: int, root: int, rows: Any) -> list[Any]:
    """Return the rows, the places in y, and which of those count, for each of a value's reads."""
    found = []
    is_live: dict[int, Flags | bool] = {root: True}
    for number in reversed(graph.varying([root], graph.free[time])):
        op, operands = graph[number].op, graph[number].operands
        if number not in is_live or (op.derivative is Derivative.FLAT and op is not Op.SOLVED):
            continue
        live = is_live.pop(number)
        if op is Op.STATE and operands[0] == time:
            if operands[1] not in known.values:
                raise _UnknownError
            found.append((rows, known.values[operands[1]], live))
            continue
        shares = [live] * len(operands)
        if op is Op.SELECT and (condition := known.values.get(operands[0])) is not None:
            shares[1:] = _both(live, condition != 0), _both(live, condition == 0)
        elif op is Op.MULTIPLY:
            for factor in graph.among(known.values.keys() & operands, Op.LOAD):
                shares = [_both(live, known.values[factor] != 0)] * 2
        for operand, share in zip(operands, shares, strict=True):
            if type(share) is np.ndarray:  # in any pass of the loops that it does not vary with
                own = {axis for bit, axis in known.axes.items() if bit & graph.free[operand]}
                others = set(range(-share.ndim, 0)) - own - {-np.ndim(rows)}
                share = np.asarray(share.any(tuple(others), keepdims=True))
            is_live[operand] = share if operand not in is_live else is_live[operand] | share
    return found


def pattern(graph: Graph, time: int, rhs: int, equations: int) -> bytes | None:
    """Return row * equations + column of those entries, as sorted int32, or None if not known."""
    with np.errstate(all="ignore"):
        known = _Constants(graph, graph.reach([rhs]))
    singles, arrays = [], []
    try:
        for item, first in vectors.places(graph, rhs):
            node, roots, rows = graph[item], [item], first
            if node.op is Op.FILL:
                roots, rows = (
                    [*node.items],
                    first + len(node.items) * known.values[node.operands[0]],
                )
            for k, root in enumerate(roots):
                for row, column, live in _reads(graph, known, time, root, rows + k):
                    if live is True and type(row) is int and type(column) is float:
                        singles.append(row * equations + column)
                    elif np.broadcast(row, column, live).size > _MOST_READS:
                        raise _UnknownError
                    else:
                        entries, live = np.broadcast_arrays(row * equations + column, live)
                        arrays.append(entries[live])
    except _UnknownError:
        return None
    return np.unique(np.concatenate([singles, *arrays])).astype(np.int32).tobytes()
