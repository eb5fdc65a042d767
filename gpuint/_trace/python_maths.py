"""Python's math and cmath, and its conversions between kinds of numbers, on tracers.

Outside its domain a function gives NaN, as NumPy's does. It raises Python's error only where the
user's code may be waiting for that, since a test of the domain costs time and raises doubts.
"""

import cmath
import functools
import math
import operator
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

import numpy

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._trace import arrays, raising, scalars
from gpuint._trace.scalars import NAN, ONE, TWO, ZERO, Real, np, tnp
from gpuint._trace.values import FUNCTIONS, Scalar, Traced, TracedComplex, Value, current_graph

Function = Callable[..., Any]

# What takes the same arguments as a built-in function, whether or not any is traced.
SUBSTITUTES: dict[object, Function] = {}

_RENAMED = {"lgamma": "gammaln", "pow": "power", "phase": "angle", "atan2": "arctan2"} | {
    f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
}
_OF_BOTH = "sqrt exp log10 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh"
_TESTS = "isnan isinf isfinite"
_REAL_ONLY = "exp2 expm1 log2 log1p cbrt pow atan2 fabs fmod copysign degrees radians erf erfc"

_OUTSIDE: dict[str, Callable[..., Value]] = {
    "sqrt": lambda x: x < ZERO,
    **dict.fromkeys(["log", "log2", "log10"], lambda x, base=ONE: (x <= ZERO) | (base <= ZERO)),
    "factorial": lambda n: n < ZERO,
    "comb": lambda n, k: (n < ZERO) | (k < ZERO),
    "log1p": lambda x: x <= -1.0,
    **dict.fromkeys(["asin", "acos"], lambda x: abs(x) > ONE),
    "acosh": lambda x: x < ONE,
    "atanh": lambda x: abs(x) >= ONE,
    **dict.fromkeys(["sin", "cos", "tan"], numpy.isinf),
    **dict.fromkeys(["gamma", "lgamma"], lambda x: (x <= ZERO) & (x == np.floor(x))),
    **dict.fromkeys(["fmod", "remainder"], lambda x, y: (y == ZERO) | np.isinf(x)),
    "pow": lambda x, y: ((x < ZERO) & (y != numpy.floor(y))) | ((x == ZERO) & (y < ZERO)),
}
_POLES: dict[str, Callable[..., Value]] = {  # of cmath's functions
    **dict.fromkeys(["log", "log10"], lambda z, *_: z == ZERO),
    "atan": lambda z: (z == 1j) | (z == -1j),
    "atanh": lambda z: (z == ONE) | (z == -1.0),
}
_OVERFLOWING = ("exp", "exp2", "expm1", "sinh", "cosh", "pow", "gamma", "lgamma", "ldexp")


def _scalar(graph: Graph, value: object, caller: str) -> Scalar:
    lifted = arrays.lift(graph, value)
    if lifted.size != 1:
        raise blame.refuse(f"calls {caller} on an array, but it takes one number. Use NumPy")
    return arrays.first_item(arrays.unroll(lifted))


def _real(graph: Graph, value: object, caller: str) -> Real:
    if not isinstance(x := _scalar(graph, value, caller), Real):
        raise blame.refuse(f"calls {caller} on a complex value. Use cmath, or pass the real part")
    return x


def _complex(graph: Graph, value: object, caller: str) -> Scalar:
    return arrays.first_item(arrays.convert(_scalar(graph, value, caller), numpy.dtype(complex)))


def _substitute(original: Function, formula: Function) -> None:
    """Have a formula, which takes the graph first, stand for a function if it is given a tracer."""

    def substitute(*arguments: object, **keywords: object) -> object:
        graph = current_graph()
        if graph is None or not arrays.holds_traced([*arguments, *keywords.values()]):
            return original(*arguments, **keywords)
        return formula(graph, *arguments, **keywords)

    SUBSTITUTES[original] = substitute


def _by_numpy(name: str) -> Function:
    def formula(*operands: object) -> Value:
        first = next(each for each in operands if isinstance(each, Traced))
        return first.call(_RENAMED.get(name, name), *operands)

    return formula


def _add(module: ModuleType, name: str, formula: Function | None = None) -> None:
    """Trace a function of numbers, by a formula or else by NumPy's or SciPy's of the same name."""
    compute, convert = formula or _by_numpy(name), _real if module is math else _complex
    caller = f"{module.__name__}.{name}"
    is_outside = (_OUTSIDE if module is math else _POLES).get(name)

    def traced(graph: Graph, *arguments: object, **options: object) -> object:
        x: list[Any] = [convert(graph, each, caller) for each in arguments]
        if name == "pow" and type(arguments[1]) is int:
            x[1] = arguments[1]  # which is multiplied out
        y = compute(*(scalars.as_float(n) if type(n) is Real else n for n in x), **options)
        if (is_outside or name in _OVERFLOWING) and raising.may_be_caught():
            if is_outside:
                raising.raise_if(is_outside(*x), ValueError("math domain error"))
            if name in _OVERFLOWING:
                overflows = np.isinf(y) & np.isfinite(x[0])
                raising.raise_if(overflows, OverflowError("math range error"))
        return y

    if hasattr(module, name):  # some are newer than Python 3.10
        _substitute(getattr(module, name), traced)


def _log(x: Scalar, base: Scalar | None = None) -> Value:
    return tnp.log(x) if base is None else tnp.log(x) / tnp.log(base)


def _isclose(a: Scalar, b: Scalar, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> Value:
    tolerance = tnp.maximum(rel_tol * tnp.maximum(abs(a), abs(b)), abs_tol)
    return tnp.logical_or(a == b, tnp.isfinite(a - b) & (abs(a - b) <= tolerance))


def _remainder(x: Real, y: Real) -> Real:
    """Return IEEE 754's. Every step is exact, and a tie goes to the even multiple."""
    size, rest = abs(y), np.fmod(abs(x), TWO * abs(y))
    once = rest - size
    nearer = scalars.select(TWO * once >= size, once - size, once)
    return np.copysign(ONE, x) * scalars.select(TWO * rest > size, nearer, rest)


def _factorial(n: Real) -> Real:
    is_whole = (n >= ZERO) & (n == np.floor(n))
    return np.where(is_whole, np.rint(n.call("gamma", n + ONE)), NAN)


def _comb(n: Real, k: Real) -> Real:
    are_whole = (n >= ZERO) & (n == np.floor(n)) & (k >= ZERO) & (k == np.floor(k))
    return np.where(are_whole, np.where(k > n, ZERO, n.call("binom", n, k)), NAN)


def _modf(x: Real) -> tuple[Real, Real]:
    return np.copysign(np.where(np.isinf(x), ZERO, x - np.trunc(x)), x), np.trunc(x)


def _fsum(graph: Graph, values: list[object]) -> Real:
    total, error = scalars.sum_with_error([_real(graph, value, "math.fsum") for value in values])
    return np.where(np.isnan(error), total, total + error)  # as it is beside an infinite term


def _hypot(*x: Real) -> Real:
    return functools.reduce(np.hypot, x) if len(x) > 1 else abs(x[0])


def _on_lists(name: str, formula: Function) -> None:
    """Trace a function of iterables, which must be run through to show whether they are traced."""
    if original := getattr(math, name, None):
        _substitute(original, formula)
        on_lists = SUBSTITUTES[original]
        SUBSTITUTES[original] = lambda *given: on_lists(*map(list, given))


def _pairs(combine: Function, p: Iterable[object], q: Iterable[object]) -> list[Any]:
    return [combine(a, b) for a, b in zip(p, q, strict=True)]


for _name in f"{_OF_BOTH} {_TESTS} {_REAL_ONLY} gamma lgamma".split():
    _add(math, _name)
for _name in f"{_OF_BOTH} {_TESTS} phase".split():
    _add(cmath, _name)
for _module in (math, cmath):
    _add(_module, "log", _log)
    _add(_module, "isclose", _isclose)
_add(math, "hypot", _hypot)
_add(math, "remainder", _remainder)
_add(math, "modf", _modf)
_add(math, "ldexp", lambda x, n: x * np.exp2(np.floor(n / TWO)) * np.exp2(np.ceil(n / TWO)))
_add(math, "factorial", _factorial)
_add(math, "comb", _comb)
_add(cmath, "polar", lambda z: (abs(z), tnp.angle(z)))
_add(cmath, "rect", lambda r, phi: TracedComplex(r.re * np.cos(phi.re), r.re * np.sin(phi.re)))
_on_lists("fsum", _fsum)
_on_lists("sumprod", lambda graph, p, q: sum(_pairs(operator.mul, p, q)))
_on_lists("dist", lambda graph, p, q: SUBSTITUTES[math.hypot](*_pairs(operator.sub, p, q)))


def _to_complex(graph: Graph, real: object = 0.0, imag: object = None) -> Value:
    re = _scalar(graph, real, "complex")
    if imag is None:
        return _complex(graph, re, "complex")
    im = _scalar(graph, imag, "complex")
    if isinstance(re, Real) and isinstance(im, Real):
        return TracedComplex(scalars.as_float(re), scalars.as_float(im))
    return re + 1j * im


def _raise_as_python(graph: Graph, name: str, a: object, b: object, y: Value) -> None:
    """Raise what an operator would on Python's floats, if the user's code may catch that."""
    if y.shape or not raising.may_be_caught():
        return
    a, b = arrays.lift(graph, a), arrays.lift(graph, b)
    if name == "power":
        raising.raise_if((a == ZERO) & (b.real < ZERO), ZeroDivisionError("0 to a negative power"))
        overflows = np.isinf(y) & np.isfinite(a) & np.isfinite(b)
        raising.raise_if(overflows, OverflowError("Numerical result out of range"))
    else:
        raising.raise_if(b == ZERO, ZeroDivisionError("division by zero"))


FUNCTIONS["raise_as_python"] = _raise_as_python
_substitute(float, lambda graph, x: scalars.as_float(_real(graph, x, "float")))
_substitute(int, lambda graph, x: scalars.as_integer(np.trunc(_real(graph, x, "int"))))
_substitute(complex, _to_complex)
