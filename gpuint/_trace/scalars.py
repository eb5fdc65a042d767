"""NumPy's elementwise functions on real traced scalars, in terms of the graph's operations."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy

from gpuint._ir import blame
from gpuint._ir.graph import IS_ZERO, LEAST_ROUNDED, Graph
from gpuint._ir.operations import LIBRARY
from gpuint._trace.values import Scalar, TracedComplex, TracedReal

np: Any = numpy  # whose stubs take every result for an array
Real = TracedReal

MAX_UNROLLED_POWER = 16
MAX_ORDER = 10_000


class Exact(float):
    """A constant of one of our own formulas, which may be written into the source."""


ZERO, HALF, ONE, TWO = map(Exact, (0, 0.5, 1, 2))
INF, NAN = Exact("inf"), Exact("nan")

_node = operator.attrgetter("node")

NUMBERS = (float, int, complex, np.number, np.bool_)


def lift(graph: Graph, value: Any) -> Scalar:
    """Return a Python or NumPy number as a traced scalar."""
    if type(value) is float or type(value) is np.float64:
        return Real(graph, graph.number(float(value)))
    if type(value) is Exact:
        return Real(graph, graph.literal(value), "w" if value.is_integer() else "f")
    if isinstance(value, complex | np.complexfloating):
        re, im = graph.number(float(value.real)), graph.number(float(value.imag))
        if value.real == 0:  # as in 1j * x, which then takes one product
            re = graph.add("multiply", IS_ZERO, re, graph.literal(0))
        return TracedComplex(Real(graph, re), Real(graph, im))
    is_truth = isinstance(value, bool | np.bool_)
    kind = "b" if is_truth else "i" if isinstance(value, int | np.integer) else "f"
    return Real(graph, graph.number(float(value)), kind)


def operate(name: str, *operands: Real, kind: str = "f") -> Real:
    """Return one operation of the graph."""
    graph = operands[0].graph
    return Real(graph, graph.add(name, None, *map(_node, operands)), kind)


def exact(like: Scalar, value: float) -> Real:
    """Return a constant of one of our own formulas."""
    return Real(like.graph, like.graph.literal(value), "w" if float(value).is_integer() else "f")


def _wider(a: Real, b: Real) -> str:
    return a.kind if a.kind == b.kind else max(a.kind, b.kind, key="biwf".index)


def _counted(*operands: Real) -> str:
    """Return the kind of a sum, in which truth values count as integers."""
    return _wider(operands[0], operands[-1]).replace("b", "i")


def as_integer(x: Real) -> Real:
    """Return a whole float as an integer. Adding 0 takes the sign from -0."""
    return operate("add", x, exact(x, 0), kind="i")


def as_float(x: Real) -> Real:
    """Return a truth value or an integer as a float."""
    return x if x.kind in "wf" else Real(x.graph, x.node, "w")


def _signed(x: Real) -> Real:
    """Finish an operation that can make -0."""
    return as_integer(x) if x.kind == "i" else x


def _plain(name: str) -> Callable[..., Real]:
    return lambda *operands: operate(name, *operands)


def _arithmetic(name: str) -> Callable[..., Real]:
    """Return an operation under which whole numbers stay whole."""
    return lambda *x: operate(name, *x, kind=_counted(*x))


def _needs_digits(operation: str, a: Real, b: Real) -> None:
    """Note an operation on two integers that their rounding would ruin, for `integers`."""
    graph = a.graph
    for operand in (a,) if operation == "fmod" else (a, b):
        value = graph.value_of(operand.node)
        is_small = value is not None and abs(value) <= LEAST_ROUNDED / 2
        if is_small or graph.nodes[operand.node][0] == "literal":
            return
    graph.integer_operations[operation, a.node, b.node] = blame.users_line()


def _add(a: Real, b: Real) -> Real:
    if a.kind == b.kind == "b":
        raise blame.refuse(
            "adds two comparisons, which gives up to 2 in Python but at most True in NumPy. Write "
            "a | b for either, or 1 * a + b to count"
        )
    if a.kind == b.kind == "i":
        _needs_digits("add", a, b)
    return operate("add", a, b, kind=_counted(a, b))


def _subtract(a: Real, b: Real) -> Real:
    """In an integrand, exp(u) - 1 is expm1(u). Planck's law would else be infinite near 0."""
    graph = a.graph
    for first, second in ((a, b), (b, a)) if graph.is_in_integrand else ():
        power = graph.nodes[first.node]
        if power[0] == "exp" and graph.value_of(second.node) == 1:
            excess = operate("expm1", Real(graph, power[2]))
            return excess if first is a else operate("negative", excess)
    if a.kind == b.kind == "i":
        _needs_digits("subtract", a, b)
    return operate("subtract", a, b, kind=_counted(a, b))


def _rounding(name: str) -> Callable[[Real], Real]:
    return lambda x: operate(name, x, kind="w")


def _comparison(name: str, reflected: bool = False) -> Callable[[Real, Real], Real]:
    def function(a: Real, b: Real) -> Real:
        if a.kind == b.kind == "i":
            _needs_digits(name, a, b)
        return operate(name, *((b, a) if reflected else (a, b)), kind="b")

    return function


def truth(x: Scalar) -> Real:
    """Return whether x is not zero."""
    is_truth = isinstance(x, Real) and x.kind == "b"
    result: Real = x if is_truth else x != ZERO  # type: ignore[assignment]
    return result


def select(condition: Scalar, a: Real, b: Real) -> Real:
    """Return a where the condition holds, and b elsewhere."""
    if a.node == b.node:
        return Real(a.graph, a.node, _wider(a, b))
    return operate("select", truth(condition), a, b, kind=_wider(a, b))


def _constant_truth(like: Scalar, value: bool) -> Real:
    return Real(like.graph, like.graph.literal(value), "b")


def logical_not(x: Scalar) -> Real:
    """Return whether x is zero."""
    return select(x, _constant_truth(x, False), _constant_truth(x, True))


def logical_and(a: Scalar, b: Scalar) -> Real:
    """Return whether neither is zero."""
    return select(a, truth(b), _constant_truth(a, False))


def logical_or(a: Scalar, b: Scalar) -> Real:
    """Return whether either is not zero."""
    return select(a, _constant_truth(a, True), truth(b))


def _logical_xor(a: Scalar, b: Scalar) -> Real:
    return select(a, logical_not(b), truth(b))


def _bitwise(logical: Callable[..., Real]) -> Callable[..., Real]:
    def function(*operands: Real) -> Real:
        if any(each.kind != "b" for each in operands):
            raise blame.refuse(
                "uses &, |, ^ or ~ on a traced number, but they work on comparisons only. Put each "
                "comparison in brackets: (x > 0) & (x < 1)"
            )
        return logical(*operands)

    return function


def multiply(a: Real, b: Real) -> Real:
    """Return a * b."""
    if a.node == b.node:
        return operate("square", a, kind=_wider(a, b))
    return _signed(operate("multiply", a, b, kind=_wider(a, b)))


def whole_power(x: Any, n: int) -> Any:
    """Return x to a small whole power, by squaring."""
    if n < 0:
        return ONE / whole_power(x, -n)
    if n < 2:
        return x if n else np.ones_like(x)
    half = whole_power(x, n // 2)
    return half * half * x if n % 2 else half * half


def _sign(x: Real) -> Real:
    return select(x > ZERO, exact(x, 1), select(x < ZERO, exact(x, -1), abs(x)))


def _power(a: Real, b: Real) -> Real:
    """Return a ** b. That of integers counts as a float, since b may be negative."""
    a.graph.has_integer_power |= a.kind == b.kind == "i"
    return operate("power", a, b)


def _fmod(a: Real, b: Real) -> Real:
    if b.kind == "i" and (a.kind == "i" or a.graph.has_integer_power):
        _needs_digits("fmod", a, b)
    return operate("fmod", a, b)


def _divmod(a: Real, b: Real) -> tuple[Real, Real]:
    """Round as NumPy does: the remainder is exact, and has the divisor's sign."""
    rest = _fmod(a, b)
    wraps = select(b < ZERO, rest > ZERO, rest < ZERO)
    ratio, kind = a / b, _counted(a, b)
    quotient = select(b == ZERO, ratio, np.rint((a - rest) / b) - wraps)
    return (
        _signed(operate("copysign", quotient, ratio, kind=kind.replace("f", "w"))),
        _signed(operate("copysign", select(wraps, rest + b, rest), b, kind=kind)),
    )


def _skipping_nan(name: str) -> Callable[[Real, Real], Real]:
    return lambda a, b: select(np.isnan(a), b, select(np.isnan(b), a, operate(name, a, b)))


def _logaddexp2(a: Real, b: Real) -> Any:
    return np.logaddexp(a * Exact(math.log(2)), b * Exact(math.log(2))) / Exact(math.log(2))


def _log1p(x: Real) -> Real:
    """In an integrand, log1p(exp(t)) becomes logaddexp, which does not overflow in the tails."""
    node = x.graph.nodes[x.node]
    if node[0] == "exp" and x.graph.is_in_integrand:
        return operate("logaddexp", exact(x, 0), Real(x.graph, node[2]))
    return operate("log1p", x)


def _log(x: Real) -> Real:
    """So does log(1 + exp(t))."""
    graph = x.graph
    operation, _, *terms = graph.nodes[x.node]
    for one, other in (terms, terms[::-1]) if operation == "add" and graph.is_in_integrand else ():
        if graph.value_of(one) == 1 and graph.nodes[other][0] == "exp":
            return _log1p(Real(graph, other))
    return operate("log", x)


def _times_log(log: str) -> Callable[[Real, Real], Real]:
    return lambda x, y: select((x == ZERO) & ~np.isnan(y), exact(x, 0), x * operate(log, y))


def _bessel(name: str) -> Callable[[Real, Real], Real]:
    def function(order: Real, x: Real) -> Real:
        value = order.graph.value_of(order.node)
        is_whole = order.kind != "f" if value is None else value.is_integer()
        if not is_whole or abs(value or 0) > MAX_ORDER:
            raise blame.refuse(
                f"calls {name} with {'a traced order' if value is None else f'the order {value}'}, "
                f"but it must be a whole number up to {MAX_ORDER}. Pass orders in an array of "
                "integers. For half-integer orders of jv, use spherical_jn"
            )
        return operate(name, order, x)

    return function


def _scaled(factor: float) -> Callable[[Real], Any]:
    return lambda x: x * Exact(factor)


REAL: dict[str, Callable[..., Any]] = {
    **{name: _plain(name) for name in [*LIBRARY, "sqrt", "copysign", "divide"]},
    "absolute": _arithmetic("absolute"),
    "subtract": _subtract,
    **{name: _rounding(name) for name in ("floor", "ceil", "trunc", "rint")},
    **{name: _comparison(name) for name in ("less", "less_equal", "equal")},
    **{name: _bessel(name) for name in ("jv", "spherical_jn")},
    "add": _add,
    "negative": lambda x: _signed(operate("negative", x, kind=_counted(x))),
    "multiply": multiply,
    "square": lambda x: x * x,
    "reciprocal": lambda x: ONE / x,
    "positive": lambda x: x,
    "conjugate": lambda x: x,
    "real": lambda x: x,
    "imag": lambda x: exact(x, 0),
    "angle": lambda x: np.arctan2(ZERO, x),
    "fabs": abs,
    "power": _power,
    "float_power": _plain("power"),
    "greater": _comparison("less", reflected=True),
    "greater_equal": _comparison("less_equal", reflected=True),
    "not_equal": lambda a, b: logical_not(a == b),
    "maximum": lambda a, b: operate("maximum", a, b, kind=_wider(a, b)),
    "minimum": lambda a, b: operate("minimum", a, b, kind=_wider(a, b)),
    "fmax": _skipping_nan("maximum"),
    "fmin": _skipping_nan("minimum"),
    "where": select,
    "sign": _sign,
    "signbit": lambda x: np.copysign(ONE, x) < ZERO,
    "heaviside": lambda x, at_0: select(x == ZERO, at_0, np.maximum(_sign(x), ZERO)),
    "fix": np.trunc,
    "fmod": _fmod,
    "floor_divide": lambda a, b: _divmod(a, b)[0],
    "remainder": lambda a, b: _divmod(a, b)[1],
    "isnan": lambda x: operate("isnan", x, kind="b"),
    "isinf": lambda x: abs(x) == INF,
    "isfinite": lambda x: ~(np.isnan(x) | np.isinf(x)),
    "logical_not": logical_not,
    "logical_and": logical_and,
    "logical_or": logical_or,
    "logical_xor": _logical_xor,
    "invert": _bitwise(logical_not),
    "bitwise_and": _bitwise(logical_and),
    "bitwise_or": _bitwise(logical_or),
    "bitwise_xor": _bitwise(_logical_xor),
    "log": _log,
    "log1p": _log1p,
    "logaddexp2": _logaddexp2,
    "deg2rad": _scaled(math.pi / 180),
    "radians": _scaled(math.pi / 180),
    "rad2deg": _scaled(180 / math.pi),
    "degrees": _scaled(180 / math.pi),
    "xlogy": _times_log("log"),
    "xlog1py": _times_log("log1p"),
    "logit": lambda p: select(
        abs(p - HALF) < Exact(0.25), TWO * np.arctanh(TWO * p - ONE), np.log(p / (ONE - p))
    ),
}
