"""Records of the gamma function and its kin."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from gpuint._ir.records import (
    ALWAYS,
    CUT,
    FOLDS,
    JUMP,
    ODD_POLE,
    OTHER,
    POLE,
    REFUSED,
    SINGULAR,
    SMOOTH,
    Operation,
    function,
    loose,
)
from gpuint._ir.records import by_name as op
from gpuint._ir.special import saddle_point

if TYPE_CHECKING:
    from gpuint._ir.expressions import Expr

    Parts = tuple[Expr, Expr]

_MOST_FREEDOM = 1e25  # as in incomplete_beta.h
_ON_NODES = saddle_point.Arithmetic(float, lambda x: op.SQRT(x))


def _psi_rise(x: Expr, step: Expr) -> Expr:
    """Return psi(x + step) - psi(x). Far out, where that cancels, it takes DLMF 5.11.2 by terms."""
    r, s = 1 / x, 1 / (x + step)
    series = 0.5 + (r + s) * (1 / 12 - (r * r + s * s) / 120)
    far = op.LOG1P(step * r) + step * r * s * series
    return op.SELECT((x > 100) & (step > -0.5 * x), far, op.PSI(x + step) - op.PSI(x))


def _rgamma_slope(y: Expr, x: Expr) -> Expr:
    """Return it by reflection below 1/2, where -y psi(x) would be 0 times infinity at the zeros."""
    reflected = op.GAMMA(1 - x) * op.COS(math.pi * x) - y * op.PSI(1 - x)
    return op.SELECT(x > 0.5, -y * op.PSI(x), reflected)


def _binom_slope(y: Expr, n: Expr, k: Expr) -> Expr:
    """Return the slope of y = n! / (k! (n - k)!) through k! alone, at its zeros too."""
    reflected = -op.COS(math.pi * k) * op.BETA(n + 1, -k) - y * op.PSI(-k)
    return op.SELECT(k > -0.5, -y * op.PSI(k + 1), reflected)


def _binom_slope_by_n(y: Expr, n: Expr, k: Expr) -> Expr:
    beyond = y * op.PSI(n + 1) + _binom_slope(y, n, n - k)
    return op.SELECT(n - k > -0.5, y * _psi_rise(n - k + 1, k), beyond)


def _value(density: saddle_point.Density, *shapes: Expr) -> Expr:
    pairs = zip(density.ratios, shapes, strict=True)
    logarithms = (op.SELECT(a == 1, 0, (a - 1) * op.LOG(ratio)) for ratio, a in pairs)
    return op.MULTIPLY(density.factor, op.EXP(sum(logarithms, density.rest) - density.series))


def _gamma_density(a: Expr, x: Expr) -> Expr:
    return op.SELECT(x == math.inf, 0, _value(saddle_point.gamma(x, a, _ON_NODES), a))


def _beta_density(a: Expr, b: Expr, x: Expr) -> Expr:
    return _value(saddle_point.beta(x, a, b, _ON_NODES), a, b)


def _student_density(y: Expr, df: Expr, t: Expr) -> Expr:
    df = op.MINIMUM(df, _MOST_FREEDOM)
    return op.EXP(-0.5 * (df + 1) * op.LOG1P(t * t / df)) / (op.SQRT(df) * op.BETA(0.5 * df, 0.5))


def _psi(n: Expr | float, x: Expr, y: Expr) -> Parts:
    return op.POLYGAMMA_REAL(n, x, y), op.POLYGAMMA_IMAG(n, x, y)


def _gamma_slope(x: Expr, y: Expr) -> Parts:
    a, b, (c, d) = op.GAMMA_REAL(x, y), op.GAMMA_IMAG(x, y), _psi(0, x, y)
    return a * c - b * d, a * d + b * c


def _analytic(
    name: str, operands: str, cost: float, slope: Callable[..., Parts], header: str
) -> dict[str, Operation]:
    """Return the records of both parts of a function of x + i y, whose derivative is `slope`."""

    def re(_: Expr, *given: Expr) -> Expr:
        return slope(*given)[0]

    def im(_: Expr, *given: Expr) -> Expr:
        return slope(*given)[1]

    def record(has_cut: bool, *partials: Callable[..., Expr]) -> Operation:
        traits = [SINGULAR, POLE, FOLDS, *[CUT] * has_cut]
        order = [None] * operands.startswith("n")
        switch = JUMP if has_cut else SMOOTH
        return function(
            operands, cost, OTHER, switch, _LOOSE, traits, None, *order, *partials, header=header
        )

    return {
        f"{name}_REAL": record(False, re, lambda *given: -im(*given)),
        f"{name}_IMAG": record(name == "LOGGAMMA", im, re),
    }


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
                     lambda y, a, b: -y * _psi_rise(a, b),
                     lambda y, a, b: -y * _psi_rise(b, a), header="beta"),
    "BETALN": function("a b", 20, OTHER, SMOOTH, _LOOSE, [SINGULAR], None,
                       lambda y, a, b: -_psi_rise(a, b),
                       lambda y, a, b: -_psi_rise(b, a), header="beta"),
    "BINOM": function("a b", 20, OTHER, SMOOTH, _LOOSE, [SINGULAR, POLE, FOLDS], None,
                      _binom_slope_by_n,
                      lambda y, n, k: _binom_slope(y, n, k) - _binom_slope(y, n, n - k),
                      header="beta"),

    "GAMMAINC": function("a x", 60, OTHER, SMOOTH, ALWAYS, [SINGULAR], None, REFUSED,
                         lambda y, a, x: _gamma_density(a, x), header="incomplete_gamma"),
    "GAMMAINCC": function("a x", 60, OTHER, SMOOTH, ALWAYS, [SINGULAR], None, REFUSED,
                          lambda y, a, x: -_gamma_density(a, x), header="incomplete_gamma"),
    "BETAINC": function("a b x", 200, OTHER, SMOOTH, ALWAYS, [SINGULAR], None, REFUSED, REFUSED,
                        lambda y, a, b, x: _beta_density(a, b, x), header="incomplete_beta"),
    "BETAINCC": function("a b x", 200, OTHER, SMOOTH, ALWAYS, [SINGULAR], None, REFUSED, REFUSED,
                         lambda y, a, b, x: -_beta_density(a, b, x), header="incomplete_beta"),
    "STDTR": function("df t", 200, OTHER, SMOOTH, ALWAYS, [], None, REFUSED, _student_density,
                      header="incomplete_beta"),

    **_analytic("LOGGAMMA", "a b", 40, lambda x, y: _psi(0, x, y), "gamma_complex"),
    **_analytic("GAMMA", "a b", 40, _gamma_slope, "gamma_complex"),
    **_analytic("POLYGAMMA", "n a b", 100, lambda n, x, y: _psi(n + 1, x, y), "polygamma"),
}
# fmt: on
