"""Derivatives of distribution functions by their shapes, which have no closed form.

Each is the integral of the density times its score, over the tail that has less mass.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from gpuint._ir.expressions import Expr, total
from gpuint._ir.nodes import Field, Integrand, Quad
from gpuint._ir.operations import Op
from gpuint._passes import derivatives
from gpuint._passes.forward import Dual, Forward, Reader, Rules

_RTOL, _MOST_PANELS = 1e-11, 2000
_PSI = Op["PSI"]


class _Distribution(NamedTuple):
    """Its support, and the derivative of its log density by each shape, given them and x."""

    low: float
    high: float
    scores: tuple[Callable[..., Expr], ...]


def _student(df: Expr, t: Expr) -> Expr:
    ratio = t * t / df
    rest = (1 + 1 / df) * (ratio / (1 + ratio)) - Op.LOG1P(ratio) - 1 / df
    return 0.5 * (_PSI(0.5 * (df + 1)) - _PSI(0.5 * df) + rest)


_GAMMA = _Distribution(0, math.inf, (lambda a, x: Op.LOG(x) - _PSI(a),))
_BETA = _Distribution(
    0,
    1,
    (
        lambda a, b, x: Op.LOG(x) + (_PSI(a + b) - _PSI(a)),
        lambda a, b, x: Op.LOG1P(-x) + (_PSI(a + b) - _PSI(b)),
    ),
)
_DISTRIBUTIONS = {
    **dict.fromkeys([Op["GAMMAINC"], Op["GAMMAINCC"]], _GAMMA),
    **dict.fromkeys([Op["BETAINC"], Op["BETAINCC"]], _BETA),
    Op["STDTR"]: _Distribution(-math.inf, math.inf, (_student,)),
}


def _by_shape(y: Expr, shapes: list[Expr], x: Expr, which: int) -> Expr:
    graph, op = y.graph, y.graph[y.node].op
    assert isinstance(op.derivative, tuple)
    own, slope, t = _DISTRIBUTIONS[op], op.derivative[-1], Expr(graph, graph.new_variable())
    assert callable(slope)
    is_lower = y > 0.5 if op.name.endswith("CC") else y <= 0.5
    start = Op.SELECT(is_lower, own.low, own.high)
    term = slope(y, *shapes, t) * own.scores[which](*shapes, t)
    rtol, never = graph.literal(_RTOL), graph.literal(math.inf)
    goal = rtol, rtol, graph.literal(0), graph.literal(_MOST_PANELS)
    wanted = Op.SELECT(Op.ISNAN(y), 0, 1)
    quad = Quad(t.node, wanted.node, start.node, x.node, *goal, never, (term.node,))
    solver = graph.add(Op.QUAD, *quad.operands(), attribute=Integrand(1, True))
    return Expr(graph, graph.add(Op.FIELD, solver, attribute=Field.REAL))


def _of_function(scope: Forward, number: int) -> Reader:
    graph, op = scope.graph, scope.graph[number].op
    *shapes, x = map(scope, graph[number].operands)
    values = [each.value for each in shapes]
    y = op(*values, x.value)
    slopes = {
        k: _by_shape(y, values, x.value, k) for k, own in enumerate(shapes) if any(own.tangents)
    }

    def tangent(d: int) -> Expr | None:
        by_x = derivatives.tangent(graph, y.node, [*[None] * len(shapes), x.tangents[d]], False)
        own = ((slope, shapes[k].tangents[d]) for k, slope in slopes.items())
        return total([by_x, *(speed and slope * speed for slope, speed in own)])

    dual = Dual(y, tuple(map(tangent, range(len(scope.scales)))))
    return lambda _: dual


RULES: Rules = dict.fromkeys(_DISTRIBUTIONS, _of_function)
