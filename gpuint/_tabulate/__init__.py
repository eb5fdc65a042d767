"""Any Python function of one number as piecewise polynomials: see docs/tabulate.md."""

import math
import reprlib
from collections.abc import Callable
from typing import Any

from gpuint._base.numbers import as_real
from gpuint._tabulate.table import Tabulated

__all__ = ["Tabulated", "tabulate"]

_LARGEST_END = 1e300
_LEAST_RTOL, _MOST_RTOL = 1e-14, 0.1


def tabulate(
    g: Callable[..., Any], a: float, b: float, *, rtol: float = 1e-12
) -> Callable[[Any], Any]:
    """Return a table of `g` from `a` to `b`, which can be traced although `g` cannot.

    Parameters
    ----------
    g : callable
        Takes a number and returns a real or complex one. It is called here, on arrays if it takes
        them, and never by the table. It may have kinks and jumps, and be singular at `a`, `b` or 0.
    a, b : float
        The finite range, with ``a < b``. Outside it the table gives NaN.
    rtol : float
        The error is to be at most this share of the size of `g` nearby; from 1e-14 to 0.1.

    Returns
    -------
    callable
        It takes a number or an array, traced or not. If it misses `rtol` anywhere, there is one
        `AccuracyWarning`. Its error is no part of an integral's. See docs/tabulate.md.

    Examples
    --------
    >>> import gpuint
    >>> from scipy import special
    >>> g = gpuint.tabulate(lambda x: special.hyp2f1(1, 1, 2, -x), 0, 30)
    >>> print(f"{g(1.0):.10f} {gpuint.quad(g, 0, 1).value:.10f}")
    0.6931471806 0.8224670334
    """
    from gpuint._tabulate.build import build

    if not callable(g):
        raise TypeError(
            f"g is {reprlib.repr(g)}, but must be a function. For samples, use np.interp"
        )
    a, b, rtol = _as_end(a, "a"), _as_end(b, "b"), as_real(rtol, "rtol")
    if not a < b:
        raise ValueError(f"a is {a} and b is {b}, but a must be less than b")
    if not _LEAST_RTOL <= rtol <= _MOST_RTOL:
        raise ValueError(f"rtol is {rtol}, but must be from {_LEAST_RTOL} to {_MOST_RTOL}")
    return build(g, a, b, rtol)


def _as_end(value: object, name: str) -> float:
    end = as_real(value, name)
    if math.isinf(end):
        raise ValueError(
            f"{name} is {end}, but a table needs a finite range. It may span many decades, so end "
            "it where g has ceased to matter"
        )
    if not abs(end) <= _LARGEST_END:
        raise ValueError(f"{name} is {end}, but must be at most {_LARGEST_END} in size")
    return end
