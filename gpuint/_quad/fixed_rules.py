"""The rules of `fixed_quad`, each as a traced function from j to its j-th node and weight."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpuint import _core
from gpuint._base.aliases import Floats
from gpuint._ir.graph import Graph
from gpuint._trace import arrays
from gpuint._trace.scalars import HALF, TWO, ZERO, Real, tnp
from gpuint._trace.values import Value

NodeAndWeight = Callable[[Real], tuple[Value, Value]]  # on [0, 1]

_gauss_rules: dict[int, tuple[Floats, ...]] = {}
_MOST_CACHED_NODES = 1 << 16


def _gauss(graph: Graph, n: int) -> NodeAndWeight:
    table = _gauss_rules.get(n) or _core.gauss_legendre(n)
    if sum(_gauss_rules) + n <= _MOST_CACHED_NODES:
        _gauss_rules[n] = table
    nodes, weights = (arrays.captured(graph, column, may_change=False) for column in table)
    return lambda j: (arrays.pick(nodes, [j]), arrays.pick(weights, [j]))


def _trapezoid(graph: Graph, n: int) -> NodeAndWeight:
    last = n - 1
    return lambda j: (j / last, tnp.where((j == ZERO) | (j == last), 0.5 / last, 1 / last))


def _simpson(graph: Graph, n: int) -> NodeAndWeight:
    last = n - 1

    def weight(j: Real) -> Value:
        odd, third = last % 2, 1 / (3 * last)
        inner = tnp.where(tnp.floor(HALF * j) * TWO == j, 2 * third, 4 * third)
        # An interval left over takes the parabola through the last three nodes.
        ends = np.array([1.25, 3, 3.75] if odd else [1, 4, 2]) * third
        late = tnp.select([j == last, j == last - 1, j == last - 2], list(ends), inner)
        return tnp.where(j == ZERO, third, late)

    return (lambda j: (j / last, weight(j))) if n > 2 else _trapezoid(graph, n)


class Rule(NamedTuple):
    """A family of rules, one for each count of nodes."""

    make: Callable[[Graph, int], NodeAndWeight]
    most_nodes: int
    has_ends: bool  # whether both are nodes


RULES = {
    "gauss": Rule(_gauss, 10**7, has_ends=False),
    "trapezoid": Rule(_trapezoid, 10**12, has_ends=True),
    "simpson": Rule(_simpson, 10**12, has_ends=True),
}
