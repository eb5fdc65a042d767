"""Derivatives of a graph's nodes, in forward mode. One that is zero by its form is None."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from gpuint._ir import blame
from gpuint._ir.graph import STEPS, Graph
from gpuint._trace.scalars import HALF, ONE, TWO, ZERO, Exact, Real, exact, operate, select

np: Any = numpy  # whose stubs take every result for an array

_ROOT_PI = math.sqrt(math.pi)
_FLAT = STEPS | {"isnan", "load", "solved"}  # the last two read at a whole index


def _sign(x: Real) -> Any:
    return np.copysign(ONE, x)


def _over(value: Any, x: Real) -> Any:
    """Return value / x, for a value that goes as x / 2 near 0."""
    return np.where(x == ZERO, HALF, value / x)


def _digamma(x: Real) -> Any:
    """Return it to about 1e-9, by a central difference."""
    step = Exact(1e-5) * np.where(x > ZERO, x, abs(x - np.rint(x)))
    return (operate("gammaln", x + step) - operate("gammaln", x - step)) / (TWO * step)


def _spherical(n: Real, x: Real) -> Any:
    below, above = (operate("spherical_jn", order, x) for order in (abs(n - ONE), n + ONE))
    return (n * below - (n + ONE) * above) / (TWO * n + ONE)


# For each operand, the partial derivative from the node's value y and its operands.
PARTIALS: dict[str, Sequence[Callable[..., Any] | None]] = {
    "square": [lambda y, x: TWO * x],
    "sqrt": [lambda y, x: HALF / y],
    "cbrt": [lambda y, x: Exact(1 / 3) / (y * y)],
    "absolute": [lambda y, x: _sign(x)],
    "exp": [lambda y, x: y],
    "exp2": [lambda y, x: y * Exact(math.log(2))],
    "expm1": [lambda y, x: y + ONE],
    "log": [lambda y, x: ONE / x],
    "log2": [lambda y, x: Exact(1 / math.log(2)) / x],
    "log10": [lambda y, x: Exact(1 / math.log(10)) / x],
    "log1p": [lambda y, x: ONE / (ONE + x)],
    "sin": [lambda y, x: np.cos(x)],
    "cos": [lambda y, x: -np.sin(x)],
    "tan": [lambda y, x: ONE + y * y],
    "arcsin": [lambda y, x: ONE / np.sqrt(ONE - x * x)],
    "arccos": [lambda y, x: Exact(-1) / np.sqrt(ONE - x * x)],
    "arctan": [lambda y, x: ONE / (ONE + x * x)],
    "sinh": [lambda y, x: np.cosh(x)],
    "cosh": [lambda y, x: np.sinh(x)],
    "tanh": [lambda y, x: ONE - y * y],
    "arcsinh": [lambda y, x: ONE / np.hypot(ONE, x)],
    "arccosh": [lambda y, x: ONE / np.sqrt(x * x - ONE)],
    "arctanh": [lambda y, x: ONE / (ONE - x * x)],
    "sinc": [
        lambda y, x: Exact(-math.pi) * operate("spherical_jn", exact(x, 1), Exact(math.pi) * x)
    ],
    "j0": [lambda y, x: -operate("j1", x)],
    "j1": [lambda y, x: operate("j0", x) - _over(y, x)],
    "i0": [lambda y, x: operate("i1", x)],
    "i1": [lambda y, x: operate("i0", x) - _over(y, x)],
    "i0e": [lambda y, x: operate("i1e", x) - _sign(x) * y],
    "i1e": [lambda y, x: operate("i0e", x) - _over(y, x) - _sign(x) * y],
    "erf": [lambda y, x: Exact(2 / _ROOT_PI) * np.exp(-x * x)],
    "erfc": [lambda y, x: Exact(-2 / _ROOT_PI) * np.exp(-x * x)],
    "erfcx": [lambda y, x: TWO * x * y - Exact(2 / _ROOT_PI)],
    "ndtr": [lambda y, x: Exact(math.sqrt(0.5) / _ROOT_PI) * np.exp(-x * x * HALF)],
    "ndtri": [lambda y, x: Exact(math.sqrt(2) * _ROOT_PI) * np.exp(y * y * HALF)],
    "gamma": [lambda y, x: y * _digamma(x)],
    "gammaln": [lambda y, x: _digamma(x)],
    "expit": [lambda y, x: y * (ONE - y)],
    "multiply": [lambda y, a, b: b, lambda y, a, b: a],
    "divide": [lambda y, a, b: ONE / b, lambda y, a, b: -y * (ONE / b)],
    "power": [
        lambda y, a, b: np.where(b == ZERO, ZERO, b * operate("power", a, b - ONE)),
        lambda y, a, b: np.where(y == ZERO, ZERO, y * np.log(a)),
    ],
    "arctan2": [lambda y, a, b: b / (a * a + b * b), lambda y, a, b: -a / (a * a + b * b)],
    "hypot": [lambda y, a, b: a / y, lambda y, a, b: b / y],
    "logaddexp": [lambda y, a, b: operate("expit", a - b), lambda y, a, b: operate("expit", b - a)],
    "fmod": [lambda y, a, b: exact(a, 1), lambda y, a, b: np.rint((y - a) / b)],
    "copysign": [lambda y, a, b: _sign(a) * _sign(b), None],
    "jv": [None, lambda y, n, x: HALF * (operate("jv", n - ONE, x) - operate("jv", n + ONE, x))],
    "spherical_jn": [None, lambda y, n, x: _spherical(n, x)],
}


def total(terms: Sequence[Any]) -> Any:
    """Return the sum of the terms that are not None, if there are any."""
    present = [term for term in terms if term is not None]
    return sum(present[1:], present[0]) if present else None


def _chain(partial: Real, tangent: Real, may_be_infinite: bool) -> Any:
    """Return their product. A tangent of 0 stays 0, where the root of 0 would make it NaN."""
    if tangent.node == exact(tangent, 1).node:
        return partial
    product = partial * tangent
    return select(tangent == ZERO, exact(tangent, 0), product) if may_be_infinite else product


def _of_loop(loop: str, y: Real, index: Real, term: Real, tangent: Real) -> Any:
    def over(operation: str, each: Any) -> Any:
        return operate(operation, index, each)

    if loop == "sum":
        return over("sum", tangent)
    if loop != "prod":
        return over("sum", np.where(term == y, tangent, ZERO)) / over("sum", term == y)
    is_zero = term == ZERO
    others, zeros = over("prod", np.where(is_zero, ONE, term)), over("sum", is_zero)
    shares = over("sum", np.where(is_zero, ZERO, tangent / term))
    at_zero = over("sum", np.where(is_zero, tangent, ZERO))
    return others * np.select([zeros == ZERO, zeros == ONE], [shares, at_zero], ZERO)


def _tangent(graph: Graph, number: int, tangents: list[Any]) -> Any:
    operation, attribute, *operands = graph.nodes[number]
    y, x = Real(graph, number), [Real(graph, each) for each in operands]
    full = [exact(y, 0) if each is None else each for each in tangents]
    if operation in PARTIALS:
        is_tame = operation in ("multiply", "square", "sin", "cos", "tanh")
        return total(
            [
                _chain(rule(y, *x), tangent, not is_tame)
                for rule, tangent in zip(PARTIALS[operation], tangents, strict=True)
                if rule is not None and tangent is not None
            ]
        )
    if operation == "add":
        return total(tangents)
    if operation in ("subtract", "negative"):
        return total([*tangents[:-1], None if tangents[-1] is None else -tangents[-1]])
    if operation == "select":
        return select(Real(graph, operands[0], "b"), full[1], full[2])
    if operation in ("maximum", "minimum"):
        return select(y == x[0], full[0], full[1])
    if operation in ("sum", "prod", "amax", "amin"):
        return _of_loop(operation, y, x[0], x[1], full[1])
    if operation == "table":
        return Real(graph, graph.add("table_slope", attribute, *operands)) * full[0]
    assert operation in ("quad", "ode", "vector", "fill", "next_knot", "table_slope"), operation
    raise blame.refuse(
        'uses method="rodas", which cannot differentiate an inner quad or ode.solve that depends '
        "on t or y. Use fixed_quad or a table there, or an explicit method"
    )


def differentiate(
    graph: Graph, roots: Sequence[int], binder: int, seed: Callable[[int], int | None]
) -> list[int | None]:
    """Return the roots' derivatives, given those of a system's time and of its "state" nodes."""
    found: dict[int, Any] = {}
    with graph.reopened():
        for number in graph.reach(roots, lambda each: graph.free[each] & graph.free[binder]):
            operation, _, *operands = graph.nodes[number]
            tangents = [*map(found.get, operands)]
            if number == binder or (operation == "state" and operands[0] == binder):
                found[number] = None if (given := seed(number)) is None else Real(graph, given)
            elif operation not in _FLAT and any(each is not None for each in tangents):
                found[number] = _tangent(graph, number, tangents)
    return [None if found.get(root) is None else found[root].node for root in roots]
