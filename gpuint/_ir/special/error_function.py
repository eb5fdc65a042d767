"""Records of the error function's kin."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from gpuint._ir.records import (
    ALWAYS,
    FOLDS,
    OTHER,
    SIGMOID,
    SINGULAR,
    SMOOTH,
    SPREAD,
    UNSIGNED,
    function,
    loose,
)
from gpuint._ir.records import by_name as op
from gpuint._ir.special.series import unless_near_zero

if TYPE_CHECKING:
    from gpuint._ir.expressions import Expr

_ROOT_PI = math.sqrt(math.pi)


def _dawsn_slope(y: Expr, x: Expr) -> Expr:
    asymptotic = [0, *(-math.prod(range(1, 2 * k, 2)) / 2**k for k in range(1, 15))]
    return unless_near_zero(1 - 2 * x * y, 1 / (x * x), 0.01, asymptotic)


def erfcx_slope(y: Expr, x: Expr) -> Expr:
    """Return it, by the asymptotic series where its two terms cancel."""
    t = 1 / (x * x)
    far = t * (t * (1.5 - 3.75 * t) - 1) / _ROOT_PI
    return op.SELECT(x > 200, far, 2 * x * y - 2 / _ROOT_PI)


def _log_ndtr_scale(x: Expr) -> Expr:
    return op.SELECT(x > 0, op.MAXIMUM(x - 40, 0.5 / (1 + x)), 0.5 * op.MAXIMUM(-x, 1))


def _erf_slope(part: str, x: Expr, y: Expr) -> Expr:
    """Return the real part of erf'(x + iy) for "COS", and minus the imaginary one for "SIN"."""
    wave: Expr = getattr(op, part)(2 * x * y)
    return 2 / _ROOT_PI * op.EXP((y - x) * (y + x)) * wave


def _voigt_slope(part: str, n: int, x: Expr, sigma: Expr, gamma: Expr) -> Expr:
    """Return a part of the complex profile's n-th derivative by x. It is widened as in voigt.h."""
    width = op.MAXIMUM(math.sqrt(2) * sigma, 2.0**-30 * (abs(x) + gamma))
    slope: Expr = getattr(op, part)(n, x / width, gamma / width) / _ROOT_PI
    for _ in range(n + 1):
        slope /= width
    return slope


# fmt: off
RECORDS = {
    "DAWSN": function("x", 3, OTHER, SMOOTH, ALWAYS, [FOLDS], None, _dawsn_slope, header="dawson"),
    "ERFI": function("x", 5, OTHER, SMOOTH, ALWAYS, [], lambda x: 0.5 / (1 + abs(x)),
                     lambda y, x: 2 / _ROOT_PI * op.EXP(x * x), header="dawson"),
    "LOG_NDTR": function("x", 5, SIGMOID, SMOOTH, ALWAYS, [], _log_ndtr_scale,
                         lambda y, x: math.sqrt(2 / math.pi) / op.ERFCX(-math.sqrt(0.5) * x),
                         header="log_ndtr"),
    "ERFINV": function("x", 3, OTHER, SMOOTH, ALWAYS, [SINGULAR, SPREAD],
                       lambda x: 0.5 * (1 - abs(x)), lambda y, x: _ROOT_PI / 2 * op.EXP(y * y),
                       header="erfinv"),
    "ERFCINV": function("x", 3, OTHER, SMOOTH, ALWAYS, [SINGULAR, SPREAD],
                        lambda x: 0.5 * op.MINIMUM(x, 2 - x),
                        lambda y, x: -_ROOT_PI / 2 * op.EXP(y * y), header="erfinv"),
    # It solves the heat equation in the time sigma^2 / 2, and is harmonic in x and gamma.
    "VOIGT_PROFILE": function(
        "x sigma gamma", 8, OTHER, SMOOTH, ALWAYS, [SINGULAR, FOLDS, UNSIGNED], None,
        lambda y, *x: _voigt_slope("WOFZ_REAL", 1, *x),
        lambda y, *x: x[1] * _voigt_slope("WOFZ_REAL", 2, *x),
        lambda y, *x: -_voigt_slope("WOFZ_IMAG", 1, *x), header="voigt"),

    # Parts of complex functions of x + iy. Of wofz, they are those of its n-th derivative.
    "WOFZ_REAL": function("n x y", 8, OTHER, SMOOTH, loose(ALWAYS), [FOLDS, UNSIGNED], None, None,
                          lambda _, n, x, y: op.WOFZ_REAL(n + 1, x, y),
                          lambda _, n, x, y: -op.WOFZ_IMAG(n + 1, x, y), header="wofz"),
    "WOFZ_IMAG": function("n x y", 8, OTHER, SMOOTH, loose(ALWAYS), [FOLDS], None, None,
                          lambda _, n, x, y: op.WOFZ_IMAG(n + 1, x, y),
                          lambda _, n, x, y: op.WOFZ_REAL(n + 1, x, y), header="wofz"),
    "ERF_REAL": function("x y", 12, SIGMOID, SMOOTH, loose(ALWAYS), [], None,
                         lambda _, x, y: _erf_slope("COS", x, y),
                         lambda _, x, y: _erf_slope("SIN", x, y), header="complex_erf"),
    "ERFC_REAL": function("x y", 12, SIGMOID, SMOOTH, loose(ALWAYS), [], None,
                          lambda _, x, y: -_erf_slope("COS", x, y),
                          lambda _, x, y: -_erf_slope("SIN", x, y), header="complex_erf"),
    "ERF_IMAG": function("x y", 12, SIGMOID, SMOOTH, loose(ALWAYS), [FOLDS], None,
                         lambda _, x, y: -_erf_slope("SIN", x, y),
                         lambda _, x, y: _erf_slope("COS", x, y), header="complex_erf"),
}
# fmt: on
