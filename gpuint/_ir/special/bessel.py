"""Records of the Bessel and Airy functions. The derivatives are in DLMF 10.6, 10.29 and 10.51."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from gpuint._ir.records import (
    ALWAYS,
    OTHER,
    POLE,
    REFUSED,
    SINGULAR,
    SMOOTH,
    WAVE,
    Operation,
    function,
    loose,
)
from gpuint._ir.records import by_name as op

if TYPE_CHECKING:
    from gpuint._ir.expressions import Expr

# The weights of the orders below and above in a derivative.
WEIGHTS = {"j": (1, -1), "y": (1, -1), "i": (1, 1), "k": (-1, -1)}


def _slope(name: str) -> Callable[[Expr, Expr, Expr], Expr]:
    """Return the derivative of a cylindrical function, less that of any scale."""
    below, above = WEIGHTS[name[0].lower()]

    def slope(y: Expr, v: Expr, x: Expr) -> Expr:
        f: Callable[..., Expr] = getattr(op, name)
        return below / 2 * f(v - 1, x) + above / 2 * f(v + 1, x)

    return slope


def unless_far(slope: Expr, y: Expr, x: Expr, second: float) -> Expr:
    """Return a scaled function's slope, whose terms cancel far out. There it is by DLMF 10.40."""
    return op.SELECT(abs(x) > 1e5, y / x * (second / abs(x) - 0.5), slope)


def spherical_slope(name: str, n: Expr, x: Expr) -> Expr:
    """Return the derivative of SPHERICAL_JN or one of its kin, which is NaN for a negative n."""
    f: Callable[..., Expr] = getattr(op, name)
    below, above = WEIGHTS[name[-2].lower()]
    lower = op.SELECT(n == 0, 0, below * n * f(n - 1, x))
    return (lower + above * (n + 1) * f(n + 1, x)) / (2 * n + 1)


def _spherical(name: str) -> Callable[[Expr, Expr, Expr], Expr]:
    return lambda y, n, x: spherical_slope(name, n, x)


def _of_real_order(cost: float, slope: Callable[..., Expr], header: str) -> Operation:
    """Return a record. Each has a pole at 0 for some orders, and a loose bound for some."""
    traits = [SINGULAR, POLE]
    return function(
        "v x", cost, OTHER, SMOOTH, loose(ALWAYS), traits, None, REFUSED, slope, header=header
    )


def _airy(slope: Callable[[Expr, Expr], Expr]) -> Operation:
    return function("x", 20, OTHER, SMOOTH, loose(ALWAYS), [], None, slope, header="airy")


# fmt: off
RECORDS = {
    "JN": function("n x", 40, WAVE, SMOOTH, loose(ALWAYS), [], None, None, _slope("JN"),
                   header="bessel_j"),
    "Y0": function("x", 4, OTHER, SMOOTH, loose(ALWAYS), [SINGULAR], None,
                   lambda y, x: -op.Y1(x), header="bessel_y"),
    "Y1": function("x", 4, OTHER, SMOOTH, loose(ALWAYS), [SINGULAR, POLE], None,
                   lambda y, x: op.Y0(x) - y / x, header="bessel_y"),
    "K0": function("x", 4, OTHER, SMOOTH, ALWAYS, [SINGULAR], None,
                   lambda y, x: -op.K1(x), header="bessel_k"),
    "K1": function("x", 4, OTHER, SMOOTH, ALWAYS, [SINGULAR, POLE], None,
                   lambda y, x: -op.K0(x) - y / x, header="bessel_k"),
    "K0E": function("x", 4, OTHER, SMOOTH, ALWAYS, [SINGULAR], None,
                    lambda y, x: unless_far(y - op.K1E(x), y, x, 1 / 8), header="bessel_k"),
    "K1E": function("x", 4, OTHER, SMOOTH, ALWAYS, [SINGULAR, POLE], None,
                    lambda y, x: unless_far(y - op.K0E(x) - y / x, y, x, -3 / 8),
                    header="bessel_k"),

    "JV": _of_real_order(100, _slope("JV"), "bessel_jv"),
    "YV": _of_real_order(100, _slope("YV"), "bessel_jv"),
    "IV": _of_real_order(70, _slope("IV"), "bessel_iv"),
    "KV": _of_real_order(70, _slope("KV"), "bessel_iv"),
    "IVE": _of_real_order(70, lambda y, v, x: _slope("IVE")(y, v, x) - op.COPYSIGN(1, x) * y,
                          "bessel_iv"),
    "KVE": _of_real_order(70, lambda y, v, x: _slope("KVE")(y, v, x) + y, "bessel_iv"),

    "SPHERICAL_JN": function("n x", 40, WAVE, SMOOTH, loose(ALWAYS), [], None, None,
                             _spherical("SPHERICAL_JN"), header="bessel_j"),
    "SPHERICAL_YN": function("n x", 20, OTHER, SMOOTH, loose(ALWAYS), [SINGULAR, POLE], None, None,
                             _spherical("SPHERICAL_YN"), header="bessel_jv"),
    "SPHERICAL_IN": function("n x", 70, OTHER, SMOOTH, ALWAYS, [], None, None,
                             _spherical("SPHERICAL_IN"), header="bessel_iv"),
    "SPHERICAL_KN": function("n x", 30, OTHER, SMOOTH, ALWAYS, [SINGULAR, POLE], None, None,
                             _spherical("SPHERICAL_KN"), header="bessel_iv"),

    "AIRY_AI": _airy(lambda y, x: op.AIRY_AIP(x)),
    "AIRY_AIP": _airy(lambda y, x: x * op.AIRY_AI(x)),
    "AIRY_BI": _airy(lambda y, x: op.AIRY_BIP(x)),
    "AIRY_BIP": _airy(lambda y, x: x * op.AIRY_BI(x)),
}
# fmt: on
