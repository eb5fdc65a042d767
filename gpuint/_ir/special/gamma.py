"""Records of the gamma function and its kin."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from gpuint._ir.records import (
    ALWAYS,
    FOLDS,
    ODD_POLE,
    OTHER,
    POLE,
    REFUSED,
    SIGMOID,
    SINGULAR,
    SMOOTH,
    function,
    loose,
)
from gpuint._ir.records import by_name as op

if TYPE_CHECKING:
    from gpuint._ir.expressions import Expr

_MOST_FREEDOM = 1e25  # as in incomplete_beta.h


def _rgamma_slope(y: Expr, x: Expr) -> Expr:
    """Return it by reflection below 1/2, where -y psi(x) would be 0 times infinity at the zeros."""
    reflected = op.GAMMA(1 - x) * op.COS(math.pi * x) - y * op.PSI(1 - x)
    return op.SELECT(x > 0.5, -y * op.PSI(x), reflected)


def _binom_slope(y: Expr, n: Expr, k: Expr) -> Expr:
    """Return the slope of y = n! / (k! (n - k)!) through k! alone, at its zeros too."""
    reflected = -op.COS(math.pi * k) * op.BETA(n + 1, -k) - y * op.PSI(-k)
    return op.SELECT(k > -0.5, -y * op.PSI(k + 1), reflected)


def _log_power_slope(power: Expr, x: Expr) -> Expr:
    return op.SELECT(power == 0, 0, power / x)


def _student_density(y: Expr, df: Expr, t: Expr) -> Expr:
    df = op.MINIMUM(df, _MOST_FREEDOM)
    return op.EXP(-0.5 * (df + 1) * op.LOG1P(t * t / df)) / (op.SQRT(df) * op.BETA(0.5 * df, 0.5))


_LOOSE = loose(ALWAYS)

# fmt: off
RECORDS = {
    "GAMMA": function("x", 4, OTHER, SMOOTH, _LOOSE, [SINGULAR, POLE, ODD_POLE], None,
                      lambda y, x: y * op.PSI(x), header="gamma"),
    "GAMMALN": function("x", 3, OTHER, SMOOTH, _LOOSE, [SINGULAR], None, lambda y, x: op.PSI(x),
                        header="gamma"),
    "RGAMMA": function("x", 4, OTHER, SMOOTH, _LOOSE, [FOLDS], None, _rgamma_slope, header="gamma"),
    "PSI": function("x", 4, OTHER, SMOOTH, ALWAYS, [SINGULAR, POLE, ODD_POLE], None,
                    lambda y, x: op.POLYGAMMA(1, x), header="digamma"),
    "POLYGAMMA": function("n x", 60, OTHER, SMOOTH, _LOOSE, [SINGULAR, POLE], None, None,
                          lambda y, n, x: op.POLYGAMMA(n + 1, x), header="polygamma"),

    "BETA": function("a b", 20, OTHER, SMOOTH, _LOOSE, [SINGULAR, POLE], None,
                     lambda y, a, b: y * (op.PSI(a) - op.PSI(a + b)),
                     lambda y, a, b: y * (op.PSI(b) - op.PSI(a + b)), header="beta"),
    "BETALN": function("a b", 20, OTHER, SMOOTH, _LOOSE, [SINGULAR], None,
                       lambda y, a, b: op.PSI(a) - op.PSI(a + b),
                       lambda y, a, b: op.PSI(b) - op.PSI(a + b), header="beta"),
    "BINOM": function("a b", 20, OTHER, SMOOTH, _LOOSE, [SINGULAR, POLE, FOLDS], None,
                      lambda y, n, k: y * op.PSI(n + 1) + _binom_slope(y, n, n - k),
                      lambda y, n, k: _binom_slope(y, n, k) - _binom_slope(y, n, n - k),
                      header="beta"),

    "GAMMAINC": function("a x", 60, SIGMOID, SMOOTH, ALWAYS, [SINGULAR], None, REFUSED,
                         lambda y, a, x: op.EXP(op.GAMMA_LOGPDF(a, x)), header="incomplete_gamma"),
    "GAMMAINCC": function("a x", 60, SIGMOID, SMOOTH, ALWAYS, [SINGULAR], None, REFUSED,
                          lambda y, a, x: -op.EXP(op.GAMMA_LOGPDF(a, x)),
                          header="incomplete_gamma"),
    "BETAINC": function("a b x", 200, SIGMOID, SMOOTH, ALWAYS, [SINGULAR], None, REFUSED, REFUSED,
                        lambda y, a, b, x: op.EXP(op.BETA_LOGPDF(a, b, x)),
                        header="incomplete_beta"),
    "BETAINCC": function("a b x", 200, SIGMOID, SMOOTH, ALWAYS, [SINGULAR], None, REFUSED, REFUSED,
                         lambda y, a, b, x: -op.EXP(op.BETA_LOGPDF(a, b, x)),
                         header="incomplete_beta"),
    "STDTR": function("df t", 200, SIGMOID, SMOOTH, ALWAYS, [], None, REFUSED, _student_density,
                      header="incomplete_beta"),
    "GAMMA_LOGPDF": function("a x", 40, OTHER, SMOOTH, _LOOSE, [SINGULAR, FOLDS], None,
                             lambda y, a, x: op.LOG(x) - op.PSI(a),
                             lambda y, a, x: _log_power_slope(a - 1, x) - 1, header="densities"),
    "BETA_LOGPDF": function("a b x", 100, OTHER, SMOOTH, _LOOSE, [SINGULAR, FOLDS], None,
                            lambda y, a, b, x: op.LOG(x) + (op.PSI(a + b) - op.PSI(a)),
                            lambda y, a, b, x: op.LOG1P(-x) + (op.PSI(a + b) - op.PSI(b)),
                            lambda y, a, b, x: (_log_power_slope(a - 1, x)
                                                - _log_power_slope(b - 1, 1 - x)),
                            header="densities"),
}
# fmt: on
