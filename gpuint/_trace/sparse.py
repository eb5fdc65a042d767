"""Captured matrices that are mostly 0, where they meet the state of an ODE.

A stoichiometry, the orders of reactions or a Laplacian would cost its whole size at each call of f,
and hide which entries of the Jacobian are 0. So the places of the others join the graph.
"""

import functools
import itertools
import operator
from typing import Any

import numpy as np

from gpuint._ir.graph import Graph
from gpuint._trace import arrays, scalars
from gpuint._trace.scalars import Real
from gpuint._trace.values import TracedArray, Value, items_of

_MOST_TERMS = 4000  # that are written out


def _meet(graph: Graph, constant: Any, traced: Any) -> bool:
    return (
        bool(graph.systems)
        and isinstance(constant, np.ndarray)
        and constant.dtype.kind in "biuf"
        and type(traced) is TracedArray
        and arrays.follows_state(traced)
    )


def product(graph: Graph, a: Any, b: Any) -> Value | None:
    """Return a @ b if one is such a matrix and the other a vector, and else None."""
    matrix, vector = (a, b) if isinstance(a, np.ndarray) else (b, a)
    if not _meet(graph, matrix, vector) or (matrix.ndim, vector.ndim) != (2, 1):
        return None
    matrix = np.asarray(matrix if matrix is a else matrix.T)
    is_large = matrix.size > arrays.MAX_UNROLLED and matrix.shape[1] == len(vector)
    total = np.count_nonzero(matrix)
    if not is_large or not 0 < 2 * total <= matrix.size:
        return None
    if total > _MOST_TERMS and not arrays.is_lazy(vector, 0):
        return None
    rows, columns = np.nonzero(matrix)
    return by_entries(graph, len(matrix), rows, columns, matrix[rows, columns], vector)


def by_entries(
    graph: Graph, height: int, rows: Any, columns: Any, values: Any, vector: Any
) -> Value:
    """Return the product of a matrix, given as its entries row by row, and a vector."""
    starts = np.searchsorted(rows, np.arange(height + 1))
    total, width = len(rows), np.diff(starts).max(initial=0)
    is_even = width * height <= 2 * total and total > 100 and arrays.is_lazy(vector, 0)
    if is_even or max(total, len(vector)) > _MOST_TERMS:
        places = starts[:-1, None] + np.arange(width)  # the rows are padded, as in ELLPACK
        weights = np.where(places < starts[1:, None], values.take(places, mode="clip"), 0)
        places = np.minimum(places, starts[1:, None] - 1)
        sums: Value = (vector[columns.take(places, mode="clip")] * weights).sum(1)
        return sums
    terms = [
        item if factor == 1 else -item if factor == -1 else factor * item
        for factor, item in zip(
            values.tolist(), items_of(arrays.unroll(vector))[columns], strict=True
        )
    ]
    nothing = [scalars.lift(graph, scalars.ZERO)]
    spans = itertools.pairwise(starts)
    return arrays.stack(
        graph, [functools.reduce(operator.add, terms[a:b] or nothing) for a, b in spans]
    )


def power(graph: Graph, x: Any, orders: Any) -> Value | None:
    """Return x ** orders if those are small whole numbers, and few or mostly 0, and else None."""
    if not _meet(graph, orders, x) or x.dtype.kind != "f":
        return None
    shape = np.broadcast_shapes(x.shape, orders.shape)
    orders = np.broadcast_to(np.asarray(orders), shape)
    places = np.nonzero(orders)
    powers, most = orders[places].tolist(), scalars.MAX_UNROLLED_POWER
    if len(powers) > min(max(orders.size // 2, arrays.MAX_UNROLLED), _MOST_TERMS):
        return None
    if x.size > _MOST_TERMS or not all(0 < n <= most and n == int(n) for n in powers):
        return None
    bases = np.broadcast_to(items_of(arrays.unroll(x)), shape)[places]
    items = np.empty(shape, object)
    items.fill(Real(graph, graph.literal(1)))
    raised = map(scalars.whole_power, bases, map(int, powers))
    items[places] = arrays.boxed(raised, bases.shape)
    return arrays.build(graph, shape, items)
