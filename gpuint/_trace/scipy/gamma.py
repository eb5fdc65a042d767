"""SciPy's gamma function and its kin."""

from collections.abc import Callable
from typing import Any

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._trace.complexes import Complex, parts
from gpuint._trace.numpy_api import elementwise
from gpuint._trace.scalars import HALF, NAN, ONE, ZERO, Real, exact, np, select
from gpuint._trace.scipy.ufuncs import call, ufunc
from gpuint._trace.substitutes import replaces
from gpuint._trace.values import Value

MAX_POLYGAMMA = 100  # as in polygamma.h


def _loggamma(x: Real) -> Real:
    return select(x < ZERO, exact(x, NAN), call("gammaln", x))


def _of_parts(name: str, *operands: Real) -> Complex:
    return Complex(call(f"{name}_real", *operands), call(f"{name}_imag", *operands))


def _gammasgn(x: Real) -> Real:
    between_poles = select(np.floor(HALF * x) == HALF * np.floor(x), exact(x, 1), exact(x, -1))
    negative = select(x > np.floor(x), between_poles, exact(x, NAN))
    return select(x >= ZERO, np.copysign(ONE, x), negative)


def _poisson(name: str) -> Callable[[Real, Real], Real]:
    return lambda k, mean: select(k < ZERO, exact(k, NAN), call(name, np.floor(k) + ONE, mean))


for _name in ("gammaln", "beta", "betaln", "binom"):
    ufunc(_name)
for _name in ("gammainc", "gammaincc", "betainc", "betaincc", "stdtr"):
    ufunc(_name)
ufunc("gamma", None, lambda z: _of_parts("gamma", *parts(z)))
ufunc("rgamma")
ufunc("loggamma", _loggamma, lambda z: _of_parts("loggamma", *parts(z)))
ufunc("psi", None, lambda z: _of_parts("polygamma", exact(z, 0), *parts(z)))
ufunc("gammasgn", _gammasgn)
ufunc("chdtr", lambda df, x: call("gammainc", HALF * df, HALF * x))
ufunc("chdtrc", lambda df, x: call("gammaincc", HALF * df, HALF * x))
ufunc("pdtr", _poisson("gammaincc"))
ufunc("pdtrc", _poisson("gammainc"))


def _of_order(n: Real, x: Real) -> Real:
    order = n.graph.value_of(n.node)
    if order is not None and not (order.is_integer() and 0 <= order <= MAX_POLYGAMMA):
        raise blame.refuse(
            f"calls polygamma with the order {order:g}, but it must be a whole number from 0 to "
            f"{MAX_POLYGAMMA}"
        )
    return call("polygamma", n, x)


@replaces("scipy.special", "polygamma")
def _polygamma(graph: Graph, n: object, x: object) -> Value:
    return elementwise("polygamma", _of_order, None)(graph, n, x)


def _refuse_options(name: str, exact: bool, extend: str = "zero") -> None:
    if exact:
        raise blame.refuse(
            f"calls {name} with exact=True, but a traced value is a float. Leave `exact` out"
        )
    if extend != "zero":
        raise blame.refuse(f"calls {name} with extend={extend!r}. Write gamma(n + 1) instead")


@replaces("scipy.special", "factorial")
def _factorial(graph: Graph, n: object, exact: bool = False, extend: str = "zero") -> Value:
    _refuse_options("factorial", exact, extend)
    return elementwise("factorial", _real_factorial, None)(graph, n)


def _real_factorial(n: Real) -> Real:
    return select(n < ZERO, exact(n, 0), call("gamma", n + ONE))


def _choices(n: Real, k: Real) -> Real:
    return select((k <= n) & (k >= ZERO), call("binom", n, k), exact(n, 0))


def _choices_with_repetition(n: Real, k: Real) -> Real:
    return select((k == ZERO) & (n == ZERO), exact(n, 1), _choices(n + k - ONE, k))


@replaces("scipy.special", "comb")
def _comb(graph: Graph, N: Any, k: Any, *, exact: bool = False, repetition: bool = False) -> Value:
    _refuse_options("comb", exact)
    formula = _choices_with_repetition if repetition else _choices
    return elementwise("comb", formula, None)(graph, N, k)
