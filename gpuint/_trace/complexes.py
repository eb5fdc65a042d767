"""NumPy's elementwise functions on complex traced scalars, in terms of their real parts.

So the graph, the C source and the guard know only real numbers. Branch cuts are NumPy's. The side
of a cut along the real axis depends on the sign of an imaginary zero, so arithmetic keeps that.
Where a part is infinite, the result may be NaN although NumPy's is not.
"""

import math
from collections.abc import Callable
from typing import Any

from gpuint._trace import scalars
from gpuint._trace.graph import Graph
from gpuint._trace.scalars import HALF, ONE, TWO, ZERO, Exact, Real, exact, np, operate, select
from gpuint._trace.values import Scalar, TracedComplex

Complex = TracedComplex
Part = Real | None  # None is a zero that takes no work


def _sparse(z: Scalar) -> tuple[Part, Part]:
    return (scalars.as_float(z), None) if isinstance(z, Real) else (z.re, z.im)


def parts(z: Scalar) -> tuple[Real, Real]:
    """Return the real and the imaginary part."""
    re, im = _sparse(z)
    return (
        exact(z, 0) if re is None else scalars.as_float(re),
        exact(z, 0) if im is None else scalars.as_float(im),
    )


def _plus(a: Part, b: Part) -> Any:
    return b if a is None else a if b is None else a + b


def _minus(a: Part, b: Part) -> Any:
    return a if b is None else -b if a is None else a - b


def _times(a: Part, b: Part) -> Any:
    return None if a is None or b is None else scalars.multiply(a, b)


def _linear(combine: Callable[[Part, Part], Any]) -> Callable[[Scalar, Scalar], Complex]:
    def function(z: Scalar, w: Scalar) -> Complex:
        (a, b), (c, d) = _sparse(z), _sparse(w)
        zero = exact(z, 0)  # 0 - 0 and 0 + -0 are +0
        return Complex(combine(a, c), combine(zero if b is None else b, zero if d is None else d))

    return function


def _plus_zero(im: Real, sign: Part) -> Any:
    """Add 0 * sign, as NumPy does when it makes a real operand complex."""
    if sign is None:
        return im
    return operate("subtract", im, operate("multiply", exact(im, -0.0), sign))


def without_zeros(graph: Graph, number: int, depth: int = 8) -> int:
    """Return a node less the work of `_plus_zero`, for a sum, to which a zero's sign is nothing."""
    operation, _, *operands = graph.nodes[number]
    if depth and operation == "subtract":
        zero = graph.nodes[operands[1]]
        if zero[0] == "multiply" and graph.nodes[zero[2]] == ("literal", "-0.0"):
            return without_zeros(graph, operands[0], depth - 1)
    if depth and operation in ("multiply", "divide"):  # the complex factor comes first
        first = without_zeros(graph, operands[0], depth - 1)
        return graph.add(operation, None, first, operands[1])
    return number


def _multiply(z: Any, w: Any) -> Complex:
    if isinstance(z, Real):
        z, w = w, z
    if isinstance(w, Real):
        return Complex(_times(z.re, w), _plus_zero(_times(z.im, w), z.re))
    im = _plus(_times(z.re, w.im), _times(z.im, w.re))
    return Complex(_minus(_times(z.re, w.re), z.im * w.im), exact(z, 0) if im is None else im)


def _divide(z: Any, w: Any) -> Complex:
    if isinstance(w, Real):
        if z.re is None:
            return Complex(None, z.im / w)
        re = z.re / w
        return Complex(re, _plus_zero(z.im, -re) / w)
    (a, b), (c, d) = parts(z), parts(w)
    size = abs(w)  # dividing by it twice, where |w|^2 could overflow
    c, d = c / size, d / size
    return Complex((a * c + b * d) / size, (b * c - a * d) / size)


def _absolute(z: Complex) -> Any:
    return abs(z.im) if z.re is None else np.hypot(z.re, z.im)


def _exp(z: Complex) -> Any:
    cosine, sine = np.cos(z.im), np.sin(z.im)
    if z.re is None:
        return Complex(cosine, sine)
    size = np.exp(z.re)
    return Complex(size * cosine, size * sine)


def _expm1(z: Complex) -> Complex:
    x, y = parts(z)
    return Complex(np.expm1(x) * np.cos(y) - TWO * np.sin(HALF * y) ** 2, np.exp(x) * np.sin(y))


def _log(z: Scalar) -> Complex:
    return Complex(np.log(abs(z)), np.angle(z))


def _log1p(z: Complex) -> Complex:
    x, y = parts(z)
    near = HALF * np.log1p(x * (TWO + x) + y * y)
    return Complex(select(abs(z) < HALF, near, np.log(abs(z + ONE))), np.arctan2(y, ONE + x))


def _sqrt(z: Complex) -> Complex:
    x, y = parts(z)
    large = np.sqrt(HALF * abs(x) + HALF * abs(z))
    small = select(large == ZERO, large, HALF * abs(y) / large)
    return Complex(select(x < ZERO, small, large), np.copysign(select(x < ZERO, large, small), y))


def _power(z: Scalar, w: Scalar) -> Any:
    if isinstance(w, Real):
        return abs(z) ** w * _exp(Complex(None, w * np.angle(z)))
    at_zero = select(w == ZERO, exact(z, 1), select(w.real > ZERO, exact(z, 0), exact(z, math.nan)))
    return _where(z == ZERO, at_zero, np.exp(w * _log(z)))


def _where(condition: Scalar, z: Scalar, w: Scalar) -> Any:
    if isinstance(z, Real) and isinstance(w, Real):
        return select(condition, z, w)
    (a, b), (c, d) = parts(z), parts(w)
    return Complex(select(condition, a, c), select(condition, b, d))


def _sinh(z: Complex) -> Complex:
    x, y = parts(z)
    return Complex(np.sinh(x) * np.cos(y), np.cosh(x) * np.sin(y))


def _cosh(z: Complex) -> Complex:
    x, y = parts(z)
    return Complex(np.cosh(x) * np.cos(y), np.sinh(x) * np.sin(y))


def _tanh(z: Complex) -> Any:
    x, y = parts(z)
    real, tangent = np.tanh(x), np.tan(y)
    secant = ONE / np.cosh(x)
    below = ONE + (real * tangent) ** 2
    return Complex(real * (ONE + tangent**2) / below, tangent * secant * secant / below)


def _turned(function: Callable[[Complex], Complex], back: bool) -> Callable[[Complex], Complex]:
    """Return function(i z), divided by i if `back`."""

    def turned(z: Complex) -> Complex:
        x, y = parts(z)
        result = function(Complex(-y, x))
        return Complex(result.im, -parts(result)[0]) if back else result

    return turned


def _roots(z: Complex) -> tuple[Real, Real, Real, Real]:
    """Return the parts of sqrt(1 - z) and sqrt(1 + z), as in Kahan's "Branch cuts" (1987)."""
    x, y = parts(z)
    return *parts(_sqrt(Complex(ONE - x, -y))), *parts(_sqrt(Complex(ONE + x, y)))


def _arcsin(z: Complex) -> Complex:
    a, b, c, d = _roots(z)
    return Complex(np.arctan2(z.real, a * c - b * d), np.arcsinh(a * d - b * c))


def _arccos(z: Complex) -> Complex:
    a, b, c, d = _roots(z)
    return Complex(TWO * np.arctan2(a, c), np.arcsinh(c * b - d * a))


def _arccosh(z: Complex) -> Complex:
    angle = _arccos(z)
    return Complex(abs(angle.im), np.copysign(angle.real, z.im))


def _arctanh(z: Complex) -> Any:
    twice = _log1p(z) - _log1p(-z)
    return Complex(HALF * twice.re, HALF * twice.im)


def _scaled_log(base: float) -> Callable[[Complex], Complex]:
    return lambda z: Complex(*(part / Exact(math.log(base)) for part in parts(_log(z))))


def _equal(z: Scalar, w: Scalar) -> Any:
    (a, b), (c, d) = parts(z), parts(w)
    return (a == c) & (b == d)


def _sinc(z: Complex) -> Any:
    angle = z * Exact(math.pi)
    return _where(z == ZERO, exact(z, 1), np.sin(angle) / angle)


_LOGICAL = ("logical_not", "logical_and", "logical_or", "logical_xor")
_SHARED = ("square", "reciprocal", "positive", "not_equal", "isfinite", *_LOGICAL)

COMPLEX: dict[str, Callable[..., Any]] = {
    **{name: scalars.REAL[name] for name in _SHARED},
    "add": _linear(_plus),
    "subtract": _linear(_minus),
    "multiply": _multiply,
    "divide": _divide,
    "negative": lambda z: Complex(_minus(None, z.re), -z.im),
    "conjugate": lambda z: Complex(z.re, -z.im),
    "real": lambda z: parts(z)[0],
    "imag": lambda z: z.im,
    "absolute": _absolute,
    "angle": lambda z: np.arctan2(z.im, z.real),
    "power": _power,
    "float_power": _power,
    "sqrt": _sqrt,
    "exp": _exp,
    "exp2": lambda z: _exp(z * Exact(math.log(2))),
    "expm1": _expm1,
    "log": _log,
    "log2": _scaled_log(2),
    "log10": _scaled_log(10),
    "log1p": _log1p,
    "sinh": _sinh,
    "cosh": _cosh,
    "tanh": _tanh,
    "sin": _turned(_sinh, back=True),
    "cos": _turned(_cosh, back=False),
    "tan": _turned(_tanh, back=True),
    "arcsin": _arcsin,
    "arccos": _arccos,
    "arctan": _turned(_arctanh, back=True),
    "arcsinh": _turned(_arcsin, back=True),
    "arccosh": _arccosh,
    "arctanh": _arctanh,
    "sinc": _sinc,
    "rint": lambda z: Complex(np.rint(z.real), np.rint(z.im)),
    "where": _where,
    "equal": _equal,
    "isnan": lambda z: np.isnan(z.real) | np.isnan(z.im),
    "isinf": lambda z: np.isinf(z.real) | np.isinf(z.im),
}
