"""Records of the Bessel functions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpuint._ir.records import (
    ALWAYS,
    SMOOTH,
    WAVE,
    function,
    loose,
)
from gpuint._ir.records import by_name as op

if TYPE_CHECKING:
    from gpuint._ir.expressions import Expr


def _spherical_slope(y: Expr, n: Expr, x: Expr) -> Expr:
    below, above = (op.SPHERICAL_JN(order, x) for order in (abs(n - 1), n + 1))
    return (n * below - (n + 1) * above) / (2 * n + 1)


# fmt: off
RECORDS = {
    "JV": function("n x", 40, WAVE, SMOOTH, loose(ALWAYS), [], None, None,
                   lambda y, n, x: 0.5 * (op.JV(n - 1, x) - op.JV(n + 1, x)), header="bessel_j"),
    "SPHERICAL_JN": function("n x", 40, WAVE, SMOOTH, loose(ALWAYS), [], None, None,
                             _spherical_slope, header="bessel_j"),
}
# fmt: on
