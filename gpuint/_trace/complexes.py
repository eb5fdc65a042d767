"""NumPy's elementwise functions on complex traced scalars, in terms of their real parts.

So the graph, the C source and the guard know only real numbers. Branch cuts are NumPy's. The side
of a cut depends on the sign of a zero, so arithmetic gives each zero the sign that NumPy's formulas
do, and `zeros` removes that work where it cannot show. Where a part is infinite, the result may be
NaN although NumPy's is not.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

from gpuint._ir.graph import Graph
from gpuint._ir.nodes import IS_ZERO, SIGN_ONLY
from gpuint._ir.operations import Op
from gpuint._trace import scalars
from gpuint._trace.scalars import HALF, ONE, TWO, ZERO, Exact, Real, exact, np, select
from gpuint._trace.values import Scalar, TracedComplex

Complex = TracedComplex

_LEAST_POLAR_POWER = 100  # NumPy multiplies out whole powers below this


def parts(z: Scalar) -> tuple[Real, Real]:
    """Return the real and the imaginary part."""
    if isinstance(z, Real):
        return scalars.as_float(z), exact(z, 0)
    return scalars.as_float(z.re), scalars.as_float(z.im)


# Arithmetic is most of a trace, so it works on nodes.
_ADD, _SUBTRACT, _MULTIPLY, _DIVIDE = Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE
_TAGS = (None, SIGN_ONLY, IS_ZERO)


def _nodes(z: Scalar) -> tuple[int, int]:
    return (z.re.node, z.im.node) if type(z) is TracedComplex else (z.node, z.graph.literal(0))


def _of_nodes(graph: Graph, re: int, im: int) -> Complex:
    return Complex(Real(graph, re), Real(graph, im))


def plus(graph: Graph, a: int, b: int, op: Op = _ADD) -> int:
    """Return the node of a sum or a difference, tagged by how many of its terms are zeros."""
    return graph.add(op, a, b, attribute=_TAGS[(a in graph.zeros) + (b in graph.zeros)])


def _minus(graph: Graph, a: int, b: int) -> int:
    return graph.add(_SUBTRACT, a, b, attribute=_TAGS[(a in graph.zeros) + (b in graph.zeros)])


def _times(graph: Graph, a: int, b: int) -> int:
    if a in graph.zeros or b in graph.zeros:
        return graph.add(_MULTIPLY, a, b, attribute=IS_ZERO)
    return graph.add(Op.SQUARE, a) if a == b else graph.add(_MULTIPLY, a, b)


def _over(graph: Graph, a: int, b: int) -> int:
    return _times(graph, a, b) if a in graph.zeros else graph.add(_DIVIDE, a, b)


def _opposite(x: Real) -> Real:
    tag = IS_ZERO if x.node in x.graph.zeros else None
    return Real(x.graph, x.graph.add(Op.NEGATIVE, x.node, attribute=tag))


def _negative(z: Complex) -> Complex:
    return Complex(_opposite(z.re), _opposite(z.im))


def _linear(op: Op) -> Callable[[Scalar, Scalar], Complex]:
    def function(z: Scalar, w: Scalar) -> Complex:
        graph, (a, b), (c, d) = z.graph, _nodes(z), _nodes(w)
        return _of_nodes(graph, plus(graph, a, c, op), plus(graph, b, d, op))

    return function


def _multiply(z: Scalar, w: Scalar) -> Complex:
    if type(z) is Real:
        z, w = w, z
    graph, (a, b), (c, d) = z.graph, _nodes(z), _nodes(w)
    re = _minus(graph, _times(graph, a, c), _times(graph, b, d))
    return _of_nodes(graph, re, plus(graph, _times(graph, a, d), _times(graph, b, c)))


def _divide(z: Scalar, w: Scalar) -> Complex:
    """Divide as NumPy does, by Smith's method, but with no branch for the guard to doubt."""
    graph, (a, b), (c, d) = z.graph, _nodes(z), _nodes(w)
    zero = graph.literal(0)
    if (c in graph.zeros) != (d in graph.zeros):  # its branch is known
        if d in graph.zeros:
            ratio, size = _times(graph, d, c), c
            re = plus(graph, a, _times(graph, b, ratio))
            im = _minus(graph, b, _times(graph, a, ratio))
        else:
            ratio, size = _times(graph, c, d), d
            re = plus(graph, _times(graph, a, ratio), b)
            im = _minus(graph, _times(graph, b, ratio), a)
        return _of_nodes(graph, _over(graph, re, size), _over(graph, im, size))
    size = graph.add(Op.HYPOT, c, d)  # dividing by it twice, where |w|^2 could overflow
    c, d = _over(graph, c, size), _over(graph, d, size)
    # Smith's sums are ours times the sign of w's larger part, or at a tie its real one.
    sign = plus(graph, c, _times(graph, d, graph.literal(1 - 2**-53)))
    signed_zero = _times(graph, zero, sign)

    def part(p: int, q: int, op: Op) -> int:
        smiths = plus(graph, _times(graph, sign, p), _times(graph, sign, q), op)
        negative = _minus(graph, zero, plus(graph, p, q, op))  # never -0
        return _over(graph, _minus(graph, _times(graph, signed_zero, smiths), negative), size)

    re = part(_times(graph, a, c), _times(graph, b, d), _ADD)
    return _of_nodes(graph, re, part(_times(graph, b, c), _times(graph, a, d), _SUBTRACT))


def _reciprocal(z: Complex) -> Complex:
    graph, size = z.graph, _absolute(z).node
    re, im = (_over(graph, _over(graph, x.node, size), size) for x in (z.re, _opposite(z.im)))
    return _of_nodes(graph, re, im)


def _absolute(z: Scalar) -> Real:
    if type(z) is not TracedComplex:
        return abs(z)
    return abs(z.im) if z.re.node in z.graph.zeros else np.hypot(z.re, z.im)


def _exp(z: Complex) -> Complex:
    cosine, sine = np.cos(z.im), np.sin(z.im)
    if z.re.node in z.graph.zeros:
        return Complex(cosine, sine)
    size = np.exp(z.re)
    return Complex(size * cosine, size * sine)


def _expm1(z: Complex) -> Complex:
    x, y = parts(z)
    return Complex(np.expm1(x) * np.cos(y) - TWO * np.sin(HALF * y) ** 2, np.exp(x) * np.sin(y))


def _log(z: Scalar) -> Complex:
    return Complex(np.log(_absolute(z)), np.angle(z))


def _log1p(z: Complex) -> Complex:
    x, y = parts(z)
    near = HALF * np.log1p(x * (TWO + x) + y * y)
    return Complex(select(_absolute(z) < HALF, near, np.log(abs(z + ONE))), np.arctan2(y, ONE + x))


def _sqrt(z: Complex) -> Complex:
    x, y = parts(z)
    large = np.sqrt(HALF * abs(x) + HALF * _absolute(z))
    small = select(large == ZERO, large, HALF * abs(y) / large)
    return Complex(select(x < ZERO, small, large), np.copysign(select(x < ZERO, large, small), y))


def whole_power(z: Scalar, n: int) -> Complex:
    """Return z to a whole power, by NumPy's products."""
    if n in (1, 2):
        return Complex(*parts(z)) if n == 1 else _multiply(z, z)
    if n == 3:
        return _unsigned_at_zero(z, _multiply(z, _multiply(z, z)))
    product = _power_by_bits(z, [bit == "1" for bit in f"{abs(n):b}"[::-1]])
    return _divide(exact(z, 1), product) if n < 0 else _unsigned_at_zero(z, product)


def _unsigned_at_zero(z: Scalar, power: Complex) -> Complex:
    """Return a power of z, whose parts are +0 where z is 0. Elsewhere they have -0 added."""
    graph, zero = z.graph, z.graph.literal(0)
    size = graph.add(Op.ADD, *(graph.add(Op.ABSOLUTE, part) for part in _nodes(z)))
    signed_zero = _times(graph, zero, _minus(graph, zero, size))
    return _of_nodes(graph, *(plus(graph, part, signed_zero) for part in _nodes(power)))


def _power_by_bits(z: Scalar, bits: Sequence[bool | Real]) -> Complex:
    """Return z to a power, given its bits from the lowest. They may be traced."""
    product = Complex(exact(z, 1), exact(z, 0))
    for k, bit in enumerate(bits):
        z = _multiply(z, z) if k else z
        if bit is not False:
            more = _multiply(product, z)
            product = more if bit is True else _where(bit, more, product)
    return product


def power_part(graph: Graph, which: int, polar: int, *operands: int) -> int:
    """Return the value of a POWER_PART node. NumPy multiplies out an exponent that is whole."""
    z, w = _of_nodes(graph, *operands[:2]), _of_nodes(graph, *operands[2:])
    n = w.re
    places = range(_LEAST_POLAR_POWER.bit_length())
    product = _power_by_bits(z, [np.fmod(abs(n), Exact(2 << k)) >= Exact(1 << k) for k in places])
    product = _where(n < ZERO, _divide(exact(z, 1), product), product)
    product = _unsigned_at_zero(z, product)
    for k in (1, 2, 3):
        product = _where(n == Exact(k), whole_power(z, k), product)
    is_whole = (w == np.rint(n)) & (abs(n) < Exact(_LEAST_POLAR_POWER))
    return select(is_whole, parts(product)[which], Real(graph, polar)).node


def _polar_power(z: Scalar, w: Scalar) -> Complex:
    graph, (n, im) = z.graph, parts(w)
    if im.node not in graph.zeros:
        at_zero = select(w == ZERO, exact(z, 1), select(n > ZERO, exact(z, 0), exact(z, math.nan)))
        return _where(z == ZERO, at_zero, _exp(_multiply(w, _log(z))))
    size = _absolute(z)  # the angle is that of w log z, in which log |z| has the sign of |z| - 1
    zero = _times(graph, im.node, graph.add(Op.SUBTRACT, size.node, graph.literal(1)))
    angle, size = Real(graph, plus(graph, (n * np.angle(z)).node, zero)), size**n
    return _unsigned_at_zero(z, Complex(size * np.cos(angle), size * np.sin(angle)))


def _power(z: Scalar, w: Scalar) -> Complex:
    graph, polar, operands = z.graph, _polar_power(z, w), (*_nodes(z), *_nodes(w))
    both = (
        graph.add(Op.POWER_PART, x, *operands, attribute=k) for k, x in enumerate(_nodes(polar))
    )
    return _of_nodes(graph, *both)


def _where(condition: Scalar, z: Scalar, w: Scalar) -> Complex:
    (a, b), (c, d) = parts(z), parts(w)
    return Complex(select(condition, a, c), select(condition, b, d))


def _sinh(z: Complex) -> Complex:
    x, y = parts(z)
    return Complex(np.sinh(x) * np.cos(y), np.cosh(x) * np.sin(y))


def _cosh(z: Complex) -> Complex:
    x, y = parts(z)
    return Complex(np.cosh(x) * np.cos(y), np.sinh(x) * np.sin(y))


def _tanh(z: Complex) -> Complex:
    x, y = parts(z)
    real, tangent = np.tanh(x), np.tan(y)
    secant = ONE / np.cosh(x)
    below = ONE + (real * tangent) ** 2
    return Complex(real * (ONE + tangent**2) / below, tangent * secant * secant / below)


def _turned(function: Callable[[Complex], Complex], z: Complex, back: bool = True) -> Complex:
    """Return function(i z), divided by i if `back`."""
    x, y = parts(z)
    result = function(Complex(-y, x))
    return Complex(result.im, -parts(result)[0]) if back else result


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


def _arctanh(z: Complex) -> Complex:
    (a, b), (c, d) = parts(_log1p(z)), parts(_log1p(_negative(z)))
    return Complex(np.copysign(HALF * (a - c), z.re), HALF * (b - d))


def _scaled_log(base: float) -> Callable[[Complex], Complex]:
    return lambda z: Complex(*(part / Exact(math.log(base)) for part in parts(_log(z))))


def _equal(z: Scalar, w: Scalar) -> Real:
    (a, b), (c, d) = parts(z), parts(w)
    return scalars.logical_and(a == c, b == d)


def _sinc(z: Complex) -> Complex:
    angle = _multiply(z, exact(z, math.pi))
    return _where(z == ZERO, exact(z, 1), _divide(COMPLEX["sin"](angle), angle))


_LOGICAL = ("logical_not", "logical_and", "logical_or", "logical_xor")
_SHARED = ("square", "positive", "not_equal", "isfinite", *_LOGICAL)

COMPLEX: dict[str, Callable[..., Scalar]] = {
    **{name: scalars.REAL[name] for name in _SHARED},
    "add": _linear(_ADD),
    "subtract": _linear(_SUBTRACT),
    "multiply": _multiply,
    "divide": _divide,
    "reciprocal": _reciprocal,
    "negative": _negative,
    "conjugate": lambda z: Complex(z.re, _opposite(z.im)),
    "real": lambda z: parts(z)[0],
    "imag": lambda z: z.im,
    "absolute": _absolute,
    "angle": lambda z: np.arctan2(z.im, z.real),
    "power": _power,
    "float_power": _power,
    "sqrt": _sqrt,
    "exp": _exp,
    "exp2": lambda z: _exp(Complex(*(part * Exact(math.log(2)) for part in parts(z)))),
    "expm1": _expm1,
    "log": _log,
    "log2": _scaled_log(2),
    "log10": _scaled_log(10),
    "log1p": _log1p,
    "sinh": _sinh,
    "cosh": _cosh,
    "tanh": _tanh,
    "sin": partial(_turned, _sinh),
    "cos": partial(_turned, _cosh, back=False),
    "tan": partial(_turned, _tanh),
    "arcsin": _arcsin,
    "arccos": _arccos,
    "arctan": partial(_turned, _arctanh),
    "arcsinh": partial(_turned, _arcsin),
    "arccosh": _arccosh,
    "arctanh": _arctanh,
    "sinc": _sinc,
    "rint": lambda z: Complex(np.rint(z.real), np.rint(z.im)),
    "where": lambda c, z, w: (select if type(z) is type(w) is Real else _where)(c, z, w),
    "equal": _equal,
    "isnan": lambda z: np.isnan(z.real) | np.isnan(z.im),
    "isinf": lambda z: np.isinf(z.real) | np.isinf(z.im),
}
