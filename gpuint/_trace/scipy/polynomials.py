"""SciPy's orthogonal polynomials, of whole degrees. Negative ones are as SciPy has them."""

from collections.abc import Callable

from gpuint._ir import blame
from gpuint._trace.scalars import ONE, ZERO, Real, exact, select
from gpuint._trace.scipy.ufuncs import call, ufunc

MAX_DEGREE = 100_000  # GI_MAX_DEGREE


def _polynomial(name: str, formula: Callable[..., Real]) -> None:
    """Refuse a degree that is known to be bad. A traced one gives NaN."""

    def checked(n: Real, *others: Real) -> Real:
        degree = n.graph.value_of(n.node)
        if degree is not None and not (degree.is_integer() and abs(degree) <= MAX_DEGREE):
            raise blame.refuse(
                f"calls {name} with the degree {degree:g}, but it must be a whole number up to "
                f"{MAX_DEGREE}. For another, wrap the call with gpuint.tabulate"
            )
        return formula(n, *others)

    ufunc(name, checked)


def _legendre(n: Real, x: Real) -> Real:
    return call("gegenbauer", select(n < ZERO, -n - ONE, n), exact(x, 1), x)


def _chebyu(n: Real, x: Real) -> Real:
    degree = select(n + ONE == ZERO, exact(n, 0), abs(n + ONE) - ONE)
    return (n + ONE) * call("gegenbauer", degree, exact(x, 2), x)


def _genlaguerre(n: Real, alpha: Real, x: Real) -> Real:
    if n.kind != "i":
        return call("laguerre", n, alpha, x)
    return (n >= ZERO) * call("laguerre", select(n < ZERO, exact(n, 0), n), alpha, x)


_polynomial("eval_legendre", _legendre)
_polynomial("eval_chebyt", lambda n, x: call("chebyshev", abs(n), exact(x, 0), x))
_polynomial("eval_chebyu", _chebyu)
_polynomial("eval_hermite", lambda n, x: call("hermite", n, exact(x, 2), x))
_polynomial("eval_hermitenorm", lambda n, x: call("hermite", n, exact(x, 1), x))
_polynomial("eval_genlaguerre", _genlaguerre)
_polynomial("eval_laguerre", lambda n, x: _genlaguerre(n, exact(x, 0), x))
