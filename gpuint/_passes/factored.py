"""An integrand's *factored form*, whose bounds show that a tail has died where its own do not.

From L to 2 L, interval arithmetic lets exp(x) / (1 + exp(x))^2 be as large as 1. So each node is
written as m exp(rate |t| + shift), where t is what the exponents are straight lines in. Rates then
cancel as numbers, and m is moderate. This form is only ever enclosed, and never sampled.
"""

import collections
import functools
import math
from typing import NamedTuple

from gpuint._ir.expressions import Expr
from gpuint._ir.graph import Graph
from gpuint._ir.operations import SOLVERS, Op
from gpuint._ir.records import Family
from gpuint._passes import dependence, lines

_MOST_NODES = 200

# Each with its scaled form, and whether it grows with the size of its last operand.
_BESSEL = {Op[n]: (Op[f"{n}E"], n[0] == "I") for n in ("I0", "I1", "IV", "K0", "K1", "KV")}


class Factored(NamedTuple):
    """The nodes of that form. It holds where t has one sign."""

    value: int
    t: int
    sign: int  # a binder, so that the rates are numbers and not intervals
    fastest: int  # the largest rate of any one exponential


class _Scaled(NamedTuple):
    mantissa: Expr
    rate: Expr
    shift: Expr

    def power(self, mantissa: Expr, p: Expr | float) -> "_Scaled":
        return _Scaled(mantissa, self.rate * p, self.shift * p)

    def over(self, rate: Expr, shift: Expr, size: Expr) -> Expr:
        """Return the mantissa that it has with another exponent, at |t| = size."""
        return self.mantissa * Op.EXP((self.rate - rate) * size + (self.shift - shift))


def _exponent(graph: Graph, number: int, mask: int) -> int | None:
    """Return the operand in which a node grows or decays exponentially, if it does."""
    op, last = graph[number].op, graph[number].operands[-1:]
    is_one = op.family is Family.EXPONENTIAL or op in (Op.EXPIT, Op.POWER) or op in _BESSEL
    return last[0] if is_one and tuple(graph.moving(number, mask)) == last else None


def _lines(graph: Graph, number: int, mask: int) -> list[int]:
    """Return a node, and in turn each that it is a straight line in."""
    moving = graph.moving(number, mask)
    is_line = len(moving) == 1 and dependence.is_linear(graph, number, mask)
    return [number, *(_lines(graph, moving[0], mask) if is_line else ())]


def _together(a: _Scaled, b: _Scaled, size: Expr) -> tuple[Expr, Expr, Expr, Expr]:
    """Return two mantissas for the exponent that prevails far out, and that exponent.

    One mantissa stays as it is. If both could underflow, 1 over their sum would have no bound.
    """
    prevails = (a.rate > b.rate) | ((a.rate == b.rate) & (a.shift > b.shift))
    rate, shift = Op.MAXIMUM(a.rate, b.rate), Op.SELECT(prevails, a.shift, b.shift)
    return a.over(rate, shift, size), b.over(rate, shift, size), rate, shift


def _of_exponential(y: Expr, size: Expr, scale: Expr, shift: Expr) -> _Scaled:
    """Return the form of a function whose last operand is scale * size + shift."""
    node, one, zero = y.graph[y.node], y.constant(1), y.constant(0)
    operands = [Expr(y.graph, each) for each in node.operands]
    rising = _Scaled(one, scale, shift)
    if node.op in _BESSEL:
        scaled, grows = _BESSEL[node.op]
        return rising.power(scaled(*operands), Op.COPYSIGN(1, operands[-1]) if grows else -1)
    if node.op in (Op.EXP2, Op.POWER):
        return rising.power(one, math.log(2) if node.op is Op.EXP2 else Op.LOG(operands[0]))
    if node.op is Op.EXP:
        return rising
    other = _Scaled(one, zero, zero) if node.op in (Op.EXPM1, Op.EXPIT) else rising.power(one, -1)
    a, b, rate, shift = _together(rising, other, size)
    if node.op is Op.EXPIT:
        return _Scaled(1 / (a + b), rising.rate - rate, rising.shift - shift)
    total = a + b if node.op is Op.COSH else a - b
    return _Scaled(total if node.op is Op.EXPM1 else total * 0.5, rate, shift)


def _of_arithmetic(y: Expr, size: Expr, given: list[_Scaled], mask: int) -> _Scaled | None:
    """Return a node's form from those of its operands, if it has one."""
    op, a, b = y.graph[y.node].op, given[0], given[-1]
    if op in (Op.NEGATIVE, Op.ABSOLUTE):
        return a._replace(mantissa=op(a.mantissa))
    if op in (Op.SQUARE, Op.SQRT):
        return a.power(op(a.mantissa), 2 if op is Op.SQUARE else 0.5)
    if op is Op.POWER and not y.graph.free[y.graph[y.node].operands[1]] & mask:
        return a.power(op(a.mantissa, b.mantissa), b.mantissa)
    if op in (Op.MULTIPLY, Op.DIVIDE):
        add = Op.ADD if op is Op.MULTIPLY else Op.SUBTRACT
        return _Scaled(op(a.mantissa, b.mantissa), add(a.rate, b.rate), add(a.shift, b.shift))
    if op in (Op.ADD, Op.SUBTRACT, Op.SELECT):
        first, second, rate, shift = _together(given[-2], b, size)
        condition = [Expr(y.graph, n) for n in y.graph[y.node].operands[:-2]]
        return _Scaled(op(*condition, first, second), rate, shift)
    return None


def find(graph: Graph, x: int, part: int) -> Factored | None:
    """Return that form of a real value, if exponentials in it are multiplied or divided."""
    mask = graph.free[x]
    nodes = graph.varying([part], mask)
    exponents = {n: u for n in nodes if (u := _exponent(graph, n, mask)) is not None}
    if not exponents or len(nodes) > _MOST_NODES or graph.among(nodes, *SOLVERS):
        return None
    chains = {number: _lines(graph, u, mask) for number, u in exponents.items()}
    uses = collections.Counter(n for chain in chains.values() for n in chain)
    t = Expr(graph, max(uses, key=lambda n: (uses[n], n)))
    straight = lines.straight_lines(graph, t.node, [n for n in nodes if n > t.node], mask)
    sign = Expr(graph, graph.add(Op.VARIABLE, attribute=graph.literal(-1)))
    size, rates = sign * t, list[Expr]()
    forms, zero, cancels = dict[int, _Scaled](), t.constant(0), False
    for number in nodes:
        y, operands, form = Expr(graph, number), graph[number].operands, None
        if t.node in chains.get(number, ()):
            scale, shift = (Expr(graph, n) for n in straight[exponents[number]])
            form = _of_exponential(y, size, scale * sign, shift)
            is_power = graph[number].op is Op.POWER
            rates.append(abs(scale * Op.LOG(Expr(graph, operands[0])) if is_power else scale))
        elif scaled := sum(each in forms for each in operands):
            given = [forms.get(n) or _Scaled(Expr(graph, n), zero, zero) for n in operands]
            form = _of_arithmetic(y, size, given, mask)
            cancels |= scaled == 2 and graph[number].op in (Op.MULTIPLY, Op.DIVIDE)
        if form:
            forms[number] = form
    if not cancels or part not in forms:
        return None
    value, fastest = forms[part].over(zero, zero, size), functools.reduce(Op.MAXIMUM, rates)
    return Factored(value.node, t.node, sign.node, fastest.node)
