"""Integrals of users' own functions, by fixed and adaptive rules."""

import math
from collections.abc import Callable
from typing import Any, NoReturn

from gpuint._base import keywords
from gpuint._base.numbers import as_count, as_tolerance, as_tolerances, check_choice
from gpuint._base.result import Result
from gpuint._driver import drive
from gpuint._quad.forms import as_form
from gpuint._quad.problems import Cubature, Fixed, Quadrature
from gpuint._trace.arguments import (
    as_args,
    as_box,
    box_limits,
    check_callable,
    refuse_if_tracing,
)

MAX_DIMENSIONS = 8
MAX_LIMIT = 10**6

# quad's defaults. They are made at run time, so that no number of the user's is the same object.
RTOL, ATOL = float("1e-10"), float("0")
_SCIPYS_EPSABS = 1.49e-8


@keywords.hide_unknown
def fixed_quad(
    f: Callable[..., Any],
    a: Any,
    b: Any,
    args: Any = (),
    *,
    n: int,
    rule: str = "gauss",
    device: str | None = None,
    progress: bool | None = None,
    **unknown: NoReturn,
) -> Result:
    """Integrate ``f(x, *args)`` from `a` to `b` by a rule with `n` nodes. It gives no error.

    Parameters
    ----------
    f, args, device, progress
        As in `quad`.
    a, b : array_like or DeviceArray
        Finite limits, which broadcast with `args`.
    n : int
        Up to 10^7 for "gauss". From 2 to 10^12 for the others, whose nodes include both ends.
    rule : "gauss", "trapezoid" or "simpson"
        Gauss-Legendre is exact for polynomials of degree 2 n - 1.

    Examples
    --------
    >>> import gpuint
    >>> gpuint.fixed_quad(lambda x: x**3, 0, [1, 2], n=2).value.round(12)
    array([0.25, 4.  ])
    """
    if unknown:
        raise keywords.refusal("fixed_quad", unknown)
    check_callable(f)
    return drive(pose_fixed(a, b, n, rule), f, (a, b, *as_args(args)), device, progress)


def pose_fixed(a: Any, b: Any, n: int, rule: str) -> Fixed:
    """Check `fixed_quad`'s options, and return its problem."""
    from gpuint._quad.fixed_rules import RULES

    check_choice(rule, "rule", RULES)
    n = as_count(n, "n", 2 if RULES[rule].has_ends else 1, RULES[rule].most_nodes)
    for name, limit in (("a", a), ("b", b)):
        if isinstance(limit, float) and math.isinf(limit):
            raise ValueError(f"{name} is {limit}, but a fixed rule needs finite limits. Use quad")
    return Fixed(n, rule)


@keywords.hide_unknown
def quad(
    f: Callable[..., Any],
    a: Any,
    b: Any,
    args: Any = (),
    *,
    rtol: float = RTOL,
    atol: float = ATOL,
    points: Any = None,
    limit: int = 2000,
    guard: bool = True,
    weight: str | None = None,
    wvar: Any = None,
    log: bool = False,
    epsabs: float | None = None,
    epsrel: float | None = None,
    device: str | None = None,
    progress: bool | None = None,
    **unknown: NoReturn,
) -> Result:
    """Integrate ``f(x, *args)`` from `a` to `b` adaptively, once or for a whole batch.

    Parameters
    ----------
    f : callable
        Written for one point, with NumPy and `scipy.special`: see docs/functions.md. Its value may
        be real or complex, or a sequence of such, which becomes a last axis.
    a, b : array_like or DeviceArray
        The limits, which may be infinite or reversed. `f` may be singular at them, or between.
    args : tuple
        Arrays broadcast with the limits and form the batch, unless marked by `whole`. Anything
        else is passed as it is.
    rtol, atol : float
        Each value's error is to be at most ``max(atol, rtol * abs(value))``. With ``atol=0``, an
        integral that cancels so far that only rounding errors remain is OK too.
    points : array_like or DeviceArray, shape (..., m), optional
        Places where `f` jumps, bends or is singular, in any order. Leading axes join the batch.
        NaN, and places outside an element's range, are ignored.
    limit : int
        The most panels for one integral, beyond those that break points make; up to 10^6.
    guard : bool
        Also bound `f` on each panel, to find peaks and steps that the samples miss.
    weight : str, optional
        A factor of `f`: "cos" or "sin" for cos(wvar x) or sin(wvar x); "cauchy" for the principal
        value with 1 / (x - wvar); "alg" for (x - a)^alpha (b - x)^beta, which "alg-loga",
        "alg-logb" and "alg-log" multiply by log(x - a), log(b - x) or both. See docs/quad_forms.md.
    wvar : array_like or DeviceArray, or the pair (alpha, beta) of such, optional
        The weight's parameters, which join the batch.
    log : bool
        Whether `f` returns the integrand's logarithm. Then `value` and `error` are logarithms too,
        and the tolerances apply to the integral itself.
    epsabs, epsrel : float, optional
        SciPy's names for `atol` and `rtol`. One that is left out keeps gpuint's tighter default,
        but ``epsrel=0`` alone takes SciPy's `epsabs`, 1.49e-8.
    device : str, optional
        "cpu", "cuda" or "cuda:1". By default where the inputs are, or else the faster one.
    progress : bool, optional
        Show a bar. By default one appears after two seconds, on a terminal or in Jupyter.

    Returns
    -------
    Result
        If any element falls short, the others stay valid and there is one `AccuracyWarning`.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> value, error = gpuint.quad(lambda x, k: np.exp(-k * x), 0, np.inf, args=([1, 2, 4],))
    >>> value.round(10)
    array([1.  , 0.5 , 0.25])
    """
    if unknown:
        raise keywords.refusal("quad", unknown)
    check_callable(f)
    options = rtol, atol, epsrel, epsabs, limit, guard, log, points, weight, wvar
    problem, own = pose(a, b, RTOL, *options)
    return drive(problem, f, (*own, *as_args(args)), device, progress)


def pose(
    a: Any,
    b: Any,
    default_rtol: float,
    rtol: float,
    atol: float,
    epsrel: object,
    epsabs: object,
    limit: int,
    guard: bool,
    log: bool,
    points: Any = None,
    weight: str | None = None,
    wvar: Any = None,
) -> tuple[Quadrature, tuple[Any, ...]]:
    """Check `quad`'s options. Return its problem, and the values that come before f's args."""
    if epsrel is not None:
        if rtol is not default_rtol:
            raise TypeError("rtol and epsrel are two names for one tolerance. Give only one")
        rtol = as_tolerance(epsrel, "epsrel")
        atol = _SCIPYS_EPSABS if atol is ATOL and rtol == 0 and epsabs is None else atol
    if epsabs is not None:
        if atol is not ATOL:
            raise TypeError("atol and epsabs are two names for one tolerance. Give only one")
        atol = as_tolerance(epsabs, "epsabs")
        if epsrel is not None and rtol == atol == 0:
            raise ValueError("epsabs and epsrel are both 0, but one of them must be positive")
    goal = (*as_tolerances(rtol, atol), as_count(limit, "limit", 1, MAX_LIMIT))
    form, own, points = as_form(a, b, weight, wvar, points, log)
    return Quadrature(1, goal, points, bool(guard), form), own


@keywords.hide_unknown
def cubature(
    f: Callable[..., Any],
    lower: Any,
    upper: Any,
    args: Any = (),
    *,
    rtol: float = 1e-6,
    atol: float = 0.0,
    max_nfev: int = 10**8,
    guard: bool = True,
    device: str | None = None,
    progress: bool | None = None,
    **unknown: NoReturn,
) -> Result:
    """Integrate ``f(x, *args)`` over a box in 2 to 8 dimensions, adaptively.

    Parameters
    ----------
    f : callable
        As in `quad`, but `x` is a vector of shape ``(dim,)``.
    lower, upper : array_like or DeviceArray, shape (..., dim)
        The box, whose limits may be infinite or reversed. Leading axes broadcast with `args`. One
        of the two may be a number.
    max_nfev : int
        The most evaluations for one integral.
    args, rtol, atol, guard, device, progress
        As in `quad`.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> result = gpuint.cubature(lambda x: np.exp(-x @ x), [-np.inf] * 2, [np.inf] * 2)
    >>> print(f"{result.value:.5f}")
    3.14159
    """
    if unknown:
        raise keywords.refusal("cubature", unknown)
    check_callable(f)
    refuse_if_tracing("cubature", "Nest calls of quad instead")
    tolerances = as_tolerances(rtol, atol)
    ends, dimensions, args = as_box(lower, upper, args)
    if dimensions is None:
        raise ValueError("lower and upper are numbers, but need one limit for each dimension")
    if not 2 <= dimensions <= MAX_DIMENSIONS:
        cure = "quad" if dimensions < 2 else "gpuint.qmc.integrate"
        raise ValueError(
            f"the limits' last axis gives {dimensions} dimensions, but cubature takes 2 to "
            f"{MAX_DIMENSIONS}. Use {cure}"
        )
    per_box = 2**dimensions + 2 * dimensions * (dimensions + 1) + 1
    splits = (as_count(max_nfev, "max_nfev", per_box, 10**15) // per_box - 1) // 2
    problem = Cubature(dimensions, (*tolerances, splits + 1), None, bool(guard))
    return drive(problem, f, (*box_limits(ends, dimensions), *as_args(args)), device, progress)
