"""SciPy's Bessel and Airy functions."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from gpuint._base.numbers import as_count
from gpuint._ir.expressions import Expr
from gpuint._ir.graph import Graph
from gpuint._ir.special.bessel import WEIGHTS, spherical_slope
from gpuint._trace import arrays, numpy_api
from gpuint._trace.scalars import HALF, NAN, ONE, ZERO, Exact, Real, exact, np, select
from gpuint._trace.scipy.ufuncs import call, ufunc
from gpuint._trace.substitutes import replaces
from gpuint._trace.values import FUNCTIONS, TracedComplex, Value

MAX_WHOLE_ORDER = 10_000  # as in bessel_orders.h
MAX_DERIVATIVE = 100
AIRY = ("airy_ai", "airy_aip", "airy_bi", "airy_bip")


def _is_whole(order: Real) -> bool:
    value = order.graph.value_of(order.node)
    return order.kind != "f" if value is None else value.is_integer()


def _truncated(order: Real) -> Real:
    """Return an order as SciPy's functions of whole orders take it."""
    return order if _is_whole(order) else np.trunc(order)


def _jv(v: Real, x: Real) -> Real:
    """Give a whole order to an operation of its own, which compiles faster."""
    is_small = abs(v.graph.value_of(v.node) or 0) <= MAX_WHOLE_ORDER
    return call("jn" if _is_whole(v) and is_small else "jv", v, x)


def _of_whole_order(name: str, n: Real, x: Real) -> Real:
    return call(name, _truncated(n), x)


def _sin_pi(v: Real) -> Real:
    """Return sin(pi v), which is exactly 0 for a whole v."""
    return Exact(math.pi) * v * call("sinc", v)


def _hankel(sign: int, v: Real, x: Real) -> TracedComplex:
    """Return J +- i Y. A negative x lies just above the cut (DLMF 10.11.1 and 10.11.2)."""
    j, y = _jv(v, abs(x)), call("yv", v, abs(x))
    y = y if sign > 0 else -y
    sine, cosine = _sin_pi(v), _sin_pi(HALF - abs(v))
    return TracedComplex(
        select(x < ZERO, Exact(1 - 2 * sign) * cosine * j + sine * y, j),
        select(x < ZERO, sine * j + cosine * y, y),
    )


def _scaled_hankel(sign: int, v: Real, x: Real) -> Any:
    return _hankel(sign, v, x) * TracedComplex(np.cos(x), Exact(-sign) * np.sin(x))


for _name in ("y0", "y1", "k0", "k1", "k0e", "k1e", "yv", "iv", "ive", "kv", "kve"):
    ufunc(_name)
ufunc("jv", _jv)
ufunc("jve", _jv)  # these two are scaled by the imaginary part alone
ufunc("yve", partial(call, "yv"))
ufunc("yn", partial(_of_whole_order, "yv"))
ufunc("kn", partial(_of_whole_order, "kv"))
for _name, _sign in (("hankel1", 1), ("hankel2", -1)):
    ufunc(_name, partial(_hankel, _sign))
    ufunc(f"{_name}e", partial(_scaled_hankel, _sign))


def _spherical(name: str, graph: Graph, n: object, z: object, derivative: bool = False) -> Value:
    def slope(order: Real, x: Real) -> Real:
        operands = Expr(graph, _truncated(order).node), Expr(graph, x.node)
        return Real(graph, spherical_slope(name.upper(), *operands).node)

    formula = slope if derivative else partial(_of_whole_order, name)
    return numpy_api.elementwise(name, formula, None)(graph, n, z)


def _derivative(name: str, graph: Graph, v: object, z: object, n: int = 1) -> object:
    """Apply the first derivative's rule n times (DLMF 10.6.7 and 10.29.5)."""
    n = as_count(n, "n", 0, MAX_DERIVATIVE)
    order, (below, above) = arrays.lift(graph, v), WEIGHTS.get(name[0], WEIGHTS["j"])
    terms = [
        FUNCTIONS[name](graph, order + (2 * k - n), z)
        * Exact(math.comb(n, k) * below ** (n - k) * above**k / 2**n)
        for k in range(n + 1)
    ]
    return sum(terms[1:], terms[0])


for _name in ("spherical_jn", "spherical_yn", "spherical_in", "spherical_kn"):
    replaces("scipy.special", _name)(partial(_spherical, _name))
for _name, _of in zip(
    ("jvp", "yvp", "ivp", "kvp", "h1vp", "h2vp"),
    ("jv", "yv", "iv", "kv", "hankel1", "hankel2"),
    strict=True,
):
    replaces("scipy.special", _name)(partial(_derivative, _of))


def _scaled_airy(name: str, x: Real) -> Real:
    """Beyond 1, where the scale may leave float64, take Bessel functions (DLMF 9.6.2 to 9.6.5)."""
    is_bi, is_slope = "bi" in name, name.endswith("p")
    root = np.sqrt(np.maximum(x, ZERO) if is_bi else x)
    growth, v = Exact(2 / 3) * x * root, exact(x, (1 + is_slope) / 3)
    if is_bi:
        far = call("ive", v, growth) + call("ive", -v, growth)
    else:
        far = call("kve", v, growth) * Exact((-1 if is_slope else 1) / math.pi)
    far = select(np.isinf(growth), exact(x, NAN), far * (x if is_slope else root))
    near = call(name, x) * np.exp(-growth if is_bi else growth)
    return select(x < ONE, near, far / Exact(math.sqrt(3)))


def _provide_airy(name: str, formula: Callable[[str, Real], Real]) -> None:
    parts = [numpy_api.elementwise(name, partial(formula, part), None) for part in AIRY]
    numpy_api.provides(name)(lambda graph, z: tuple(part(graph, z) for part in parts))


_provide_airy("airy", call)
_provide_airy("airye", _scaled_airy)
