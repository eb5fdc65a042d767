"""Records of the exponential and elliptic integrals, of exprel, and of Lambert's W."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from gpuint._ir.records import (
    ALWAYS,
    FOLDS,
    IF_NEAR_ZERO,
    KEEPS_MODES,
    OTHER,
    SINGULAR,
    SMOOTH,
    SPREAD,
    UNSIGNED,
    function,
    loose,
    proportional,
)
from gpuint._ir.records import by_name as op
from gpuint._ir.special.series import unless_near_zero

if TYPE_CHECKING:
    from gpuint._ir.expressions import Expr

# K and E as series in m (DLMF 19.5.1, 19.5.2).
_ELLIPK = [math.pi / 2 * (math.comb(2 * k, k) / 4**k) ** 2 for k in range(20)]
_ELLIPE = [c / (1 - 2 * k) for k, c in enumerate(_ELLIPK)]


def _elliptic_slope(by_m: Expr, p: Expr, taylor: list[float]) -> Expr:
    """Return a derivative by p = 1 - m, given 2 m times that by m, and the function's series."""
    m = 1 - p
    return -unless_near_zero(by_m / (2 * m), m, 0.1, [k * c for k, c in enumerate(taylor)][1:])


def _exprel_slope(y: Expr, x: Expr) -> Expr:
    taylor = [(k + 1) / math.factorial(k + 2) for k in range(16)]
    return unless_near_zero((op.EXP(x) - y) / x, x, 0.5, taylor)


def _lambert_slope(y: Expr, x: Expr) -> Expr:
    return op.EXP(-y) / (1 + y)


def _up_to_one(x: Expr) -> Expr:
    """Return the scale of a function that is singular at 0, and exponential or a wave beyond."""
    return 0.5 * op.MINIMUM(abs(x), 1)


# fmt: off
RECORDS = {
    "EXPREL": function("x", 3, OTHER, SMOOTH, ALWAYS, [UNSIGNED, KEEPS_MODES],
                       lambda x: op.MAXIMUM(-0.5 * x, 1), _exprel_slope, header="exprel"),
    "EXP1": function("x", 4, OTHER, SMOOTH, ALWAYS, [SINGULAR, UNSIGNED], _up_to_one,
                     lambda y, x: -op.EXP(-x) / x, header="exponential_integrals"),
    "EXPI": function("x", 6, OTHER, SMOOTH, ALWAYS, [SINGULAR, FOLDS, UNSIGNED], _up_to_one,
                     lambda y, x: op.EXP(x) / x, header="exponential_integrals"),
    "SI": function("x", 4, OTHER, SMOOTH, loose(ALWAYS), [FOLDS], None,
                   lambda y, x: op.SPHERICAL_JN(0, x), header="sici"),
    "CI": function("x", 4, OTHER, SMOOTH, loose(ALWAYS), [SINGULAR, FOLDS, UNSIGNED], None,
                   lambda y, x: op.COS(x) / x, header="sici"),
    "ELLIPKM1": function("p", 3, OTHER, SMOOTH, IF_NEAR_ZERO, [SINGULAR, UNSIGNED], proportional,
                         lambda y, p: _elliptic_slope(op.ELLIPEM1(p) / p - y, p, _ELLIPK),
                         header="elliptic"),
    "ELLIPEM1": function("p", 3, OTHER, SMOOTH, IF_NEAR_ZERO, [SINGULAR, UNSIGNED, SPREAD],
                         proportional,
                         lambda y, p: _elliptic_slope(y - op.ELLIPKM1(p), p, _ELLIPE),
                         header="elliptic"),
    "LAMBERTW": function("x", 8, OTHER, SMOOTH, ALWAYS, [SINGULAR, KEEPS_MODES, SPREAD],
                         lambda x: 0.5 * (x + 1 / math.e), _lambert_slope, header="lambert"),
    "LAMBERTWM1": function("x", 8, OTHER, SMOOTH, ALWAYS, [SINGULAR, SPREAD],
                           lambda x: 0.5 * op.MINIMUM(x + 1 / math.e, -x), _lambert_slope,
                           header="lambert"),
}
# fmt: on
