"""NumPy's elementwise functions on real traced scalars, in terms of the graph's operations."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Protocol, TypeVar, cast

import numpy

from gpuint._ir import blame
from gpuint._ir.graph import LEAST_ROUNDED, Graph
from gpuint._ir.nodes import IS_ZERO
from gpuint._ir.operations import LIBRARY, SPECIAL, Op
from gpuint._ir.records import INDEX, Family
from gpuint._trace import differences
from gpuint._trace.values import Scalar, TracedComplex, TracedReal, Value

Real = TracedReal
_T = TypeVar("_T", covariant=True)


class _NumPy(Protocol[_T]):
    """NumPy as it acts on tracers. Its own stubs take every result for an ndarray."""

    def __getattr__(self, name: str) -> Callable[..., _T]: ...


np = cast(_NumPy[Real], numpy)  # where the result is a real scalar
tnp = cast(_NumPy[Value], numpy)  # where it is any tracer

MAX_UNROLLED_POWER = 16


class Exact(float):
    """A constant of one of our own formulas, which may be written into the source."""


ZERO, HALF, ONE, TWO = map(Exact, (0, 0.5, 1, 2))
INF, NAN = Exact("inf"), Exact("nan")

# Python is slow to look up an enum's member.
_ADD, _SUBTRACT, _MULTIPLY, _NEGATIVE = Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.NEGATIVE

NUMBERS = (float, int, complex, numpy.number, numpy.bool_)


def lift(graph: Graph, value: complex | numpy.number | numpy.bool_) -> Scalar:
    """Return a Python or NumPy number as a traced scalar."""
    if type(value) is float or type(value) is numpy.float64:
        return Real(graph, graph.number(float(value)))
    if type(value) is Exact:
        return Real(graph, graph.literal(value), "w" if value.is_integer() else "f")
    if type(value) is int or isinstance(value, numpy.integer):
        return Real(graph, graph.number(float(value), INDEX), "i")
    if isinstance(value, (complex, numpy.complexfloating)):
        re, im = graph.number(float(value.real)), graph.number(float(value.imag))
        if value.real == 0:  # as in 1j * x, which then takes one product
            re = graph.add(_MULTIPLY, re, graph.literal(0), attribute=IS_ZERO)
        return TracedComplex(Real(graph, re), Real(graph, im))
    kind = "b" if isinstance(value, bool | numpy.bool_) else "i" if isinstance(value, int) else "f"
    return Real(graph, graph.number(float(value)), kind)


def operate(op: Op, a: Real, b: Real | None = None, kind: str = "f") -> Real:
    """Return one operation of the graph."""
    graph = a.graph
    return Real(graph, graph.add(op, a.node) if b is None else graph.add(op, a.node, b.node), kind)


def exact(like: Scalar, value: float) -> Real:
    """Return a constant of one of our own formulas."""
    return Real(like.graph, like.graph.literal(value), "w" if float(value).is_integer() else "f")


def _wider(a: Real, b: Real) -> str:
    return a.kind if a.kind == b.kind else max(a.kind, b.kind, key="biwf".index)


def _counted(a: Real, b: Real) -> str:
    """Return the kind of a sum, in which truth values count as integers."""
    return "f" if a.kind == "f" else _wider(a, b).replace("b", "i")


def as_integer(x: Real) -> Real:
    """Return a whole float as an integer. Adding 0 takes the sign from -0."""
    return operate(Op.ADD, x, exact(x, 0), kind="i")


def as_float(x: Real) -> Real:
    """Return a truth value or an integer as a float."""
    return x if x.kind in "wf" else Real(x.graph, x.node, "w")


def _signed(x: Real) -> Real:
    """Return the result of an operation that can make -0, which an integer must not be."""
    return as_integer(x) if x.kind == "i" else x


def _plain(op: Op, kind: str = "f") -> Callable[..., Real]:
    return lambda a, b=None: operate(op, a, b, kind)


def _needs_digits(op: Op, a: Real, b: Real) -> None:
    """Note an operation on two integers that their rounding would ruin, for `integers`."""
    graph = a.graph
    for operand in (a,) if op is Op.FMOD else (a, b):
        value = graph.value_of(operand.node)
        is_small = value is not None and abs(value) <= LEAST_ROUNDED / 2
        if is_small or graph[operand.node].op is Op.LITERAL:
            return
    graph.integer_operations[op, a.node, b.node] = blame.users_line()


def _add(a: Real, b: Real) -> Real:
    if a.kind == b.kind == "b":
        raise blame.refuse(
            "adds two comparisons, which gives up to 2 in Python but at most True in NumPy. Write "
            "a | b for either, or 1 * a + b to count"
        )
    if a.kind == b.kind == "i":
        _needs_digits(Op.ADD, a, b)
    return operate(_ADD, a, b, _counted(a, b))


def _subtract(a: Real, b: Real) -> Real:
    graph = a.graph
    if graph.is_in_integrand and (node := differences.stable(graph, a.node, b.node)) is not None:
        return Real(graph, node)
    if a.kind == b.kind == "i":
        _needs_digits(Op.SUBTRACT, a, b)
    return operate(_SUBTRACT, a, b, _counted(a, b))


def _comparison(op: Op, reflected: bool = False) -> Callable[[Real, Real], Real]:
    def function(a: Real, b: Real) -> Real:
        if a.kind == b.kind == "i":
            _needs_digits(op, a, b)
        return operate(op, b, a, "b") if reflected else operate(op, a, b, "b")

    return function


def truth(x: Scalar) -> Real:
    """Return whether x is not zero."""
    return x if type(x) is Real and x.kind == "b" else x != ZERO


def select(condition: Scalar, a: Real, b: Real) -> Real:
    """Return a where the condition holds, and b elsewhere."""
    is_same = a.node == b.node
    node = a.node if is_same else a.graph.add(Op.SELECT, truth(condition).node, a.node, b.node)
    return Real(a.graph, node, _wider(a, b))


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


def _bitwise(logical: Callable[..., Real], *operands: Real) -> Real:
    if any(each.kind != "b" for each in operands):
        raise blame.refuse(
            "uses &, |, ^ or ~ on a traced number, but they work on comparisons only. Put each "
            "comparison in brackets: (x > 0) & (x < 1)"
        )
    return logical(*operands)


def multiply(a: Real, b: Real) -> Real:
    """Return a * b."""
    if a.node == b.node:
        return operate(Op.SQUARE, a, kind=_wider(a, b))
    return _signed(operate(_MULTIPLY, a, b, _wider(a, b)))


def sum_with_error(terms: Sequence[Real], errors: Sequence[Real] = ()) -> tuple[Real, Real]:
    """Return a sum and what it lacks, given the terms' errors (Ogita, Rump and Oishi, 2005)."""
    total, errors = terms[0], list(errors)
    for term in terms[1:]:
        errors.append(operate(Op.SUM_ERROR, total, term))
        total = operate(_ADD, total, term)
    return total, reduce(operator.add, errors) if errors else exact(total, 0)


def whole_power(x: Real, n: int) -> Real:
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
    """Return a ** b, as a float even for integers, since b may be negative."""
    a.graph.has_integer_power |= a.kind == b.kind == "i"
    return operate(Op.POWER, a, b)


def _fmod(a: Real, b: Real) -> Real:
    if b.kind == "i" and (a.kind == "i" or a.graph.has_integer_power):
        _needs_digits(Op.FMOD, a, b)
    return operate(Op.FMOD, a, b)


def _divmod(a: Real, b: Real) -> tuple[Real, Real]:
    """Round as NumPy does: the remainder is exact, and has the divisor's sign."""
    rest = _fmod(a, b)
    wraps = select(b < ZERO, rest > ZERO, rest < ZERO)
    ratio, kind = a / b, _counted(a, b)
    quotient = select(b == ZERO, ratio, np.rint((a - rest) / b) - wraps)
    return (
        _signed(operate(Op.COPYSIGN, quotient, ratio, kind=kind.replace("f", "w"))),
        _signed(operate(Op.COPYSIGN, select(wraps, rest + b, rest), b, kind=kind)),
    )


def _skipping_nan(op: Op) -> Callable[[Real, Real], Real]:
    return lambda a, b: select(np.isnan(a), b, select(np.isnan(b), a, operate(op, a, b)))


def _logaddexp2(a: Real, b: Real) -> Real:
    ln2 = Exact(math.log(2))
    return operate(Op.DIVIDE, operate(Op.LOGADDEXP, a * ln2, b * ln2), exact(a, ln2))


def _log1p(x: Real) -> Real:
    """In an integrand, log1p(exp(t)) becomes logaddexp, which does not overflow in the tails."""
    node = x.graph[x.node]
    if node.op is Op.EXP and x.graph.is_in_integrand:
        return operate(Op.LOGADDEXP, exact(x, 0), Real(x.graph, node.operands[0]))
    return operate(Op.LOG1P, x)


def _log(x: Real) -> Real:
    """In an integrand, log(1 + exp(t)) becomes logaddexp too."""
    graph, node = x.graph, x.graph.nodes[x.node]
    is_sum = node.op is _ADD and graph.is_in_integrand
    for one, other in (node.operands, node.operands[::-1]) if is_sum else ():
        if graph[other].op is Op.EXP and graph.value_of(one) == 1:
            return _log1p(Real(graph, other))
    return operate(Op.LOG, x)


def _times_log(log: Op) -> Callable[[Real, Real], Real]:
    return lambda x, y: select((x == ZERO) & ~np.isnan(y), exact(x, 0), x * operate(log, y))


REAL: dict[str, Callable[..., Real]] = {
    **{str(op): _plain(op) for op in LIBRARY - SPECIAL},
    **{str(op): _plain(op) for op in (Op.SQRT, Op.COPYSIGN, Op.DIVIDE)},
    **{str(op): _plain(op, "w") for op in Op if op.family is Family.ROUNDING},
    **{str(op): _comparison(op) for op in Op if op.family is Family.COMPARISON},
    "absolute": lambda x: operate(Op.ABSOLUTE, x, kind=_counted(x, x)),
    "subtract": _subtract,
    "add": _add,
    "negative": lambda x: _signed(operate(_NEGATIVE, x, kind=_counted(x, x))),
    "multiply": multiply,
    "square": lambda x: x * x,
    "reciprocal": lambda x: ONE / x,
    **dict.fromkeys(["positive", "conjugate", "real"], lambda x: x),
    "imag": lambda x: exact(x, 0),
    "angle": lambda x: np.arctan2(ZERO, x),
    "fabs": abs,
    "power": _power,
    "float_power": _plain(Op.POWER),
    "greater": _comparison(Op.LESS, reflected=True),
    "greater_equal": _comparison(Op.LESS_EQUAL, reflected=True),
    "not_equal": lambda a, b: logical_not(a == b),
    "maximum": lambda a, b: operate(Op.MAXIMUM, a, b, kind=_wider(a, b)),
    "minimum": lambda a, b: operate(Op.MINIMUM, a, b, kind=_wider(a, b)),
    "fmax": _skipping_nan(Op.MAXIMUM),
    "fmin": _skipping_nan(Op.MINIMUM),
    "where": select,
    "sign": _sign,
    "signbit": lambda x: np.copysign(ONE, x) < ZERO,
    "heaviside": lambda x, at_0: select(x == ZERO, at_0, np.maximum(_sign(x), ZERO)),
    "fix": np.trunc,
    "fmod": _fmod,
    "floor_divide": lambda a, b: _divmod(a, b)[0],
    "remainder": lambda a, b: _divmod(a, b)[1],
    "isnan": lambda x: operate(Op.ISNAN, x, kind="b"),
    "isinf": lambda x: abs(x) == INF,
    "isfinite": lambda x: ~(np.isnan(x) | np.isinf(x)),
    "logical_not": logical_not,
    "logical_and": logical_and,
    "logical_or": logical_or,
    "logical_xor": _logical_xor,
    "invert": partial(_bitwise, logical_not),
    "bitwise_and": partial(_bitwise, logical_and),
    "bitwise_or": partial(_bitwise, logical_or),
    "bitwise_xor": partial(_bitwise, _logical_xor),
    "log": _log,
    "log1p": _log1p,
    "logaddexp2": _logaddexp2,
    **dict.fromkeys(["deg2rad", "radians"], lambda x: x * Exact(math.pi / 180)),
    **dict.fromkeys(["rad2deg", "degrees"], lambda x: x * Exact(180 / math.pi)),
    "xlogy": _times_log(Op.LOG),
    "xlog1py": _times_log(Op.LOG1P),
    "logit": lambda p: select(
        abs(p - HALF) < Exact(0.25), TWO * np.arctanh(TWO * p - ONE), np.log(p / (ONE - p))
    ),
}
