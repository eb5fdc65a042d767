"""Records of the gamma function and its kin."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpuint._ir.records import (
    ALWAYS,
    ODD_POLE,
    OTHER,
    POLE,
    SINGULAR,
    SMOOTH,
    function,
    loose,
)
from gpuint._ir.records import by_name as op

if TYPE_CHECKING:
    from gpuint._ir.expressions import Expr


def _digamma(x: Expr) -> Expr:
    """Return it to about 1e-9, by a central difference."""
    step = 1e-5 * op.SELECT(x > 0, x, abs(x - op.RINT(x)))
    return (op.GAMMALN(x + step) - op.GAMMALN(x - step)) / (2 * step)


# fmt: off
RECORDS = {
    "GAMMA": function("x", 3, OTHER, SMOOTH, loose(ALWAYS), [SINGULAR, POLE, ODD_POLE], None,
                      lambda y, x: y * _digamma(x), header="gamma"),
    "GAMMALN": function("x", 3, OTHER, SMOOTH, loose(ALWAYS), [SINGULAR], None,
                        lambda y, x: _digamma(x), header="gamma"),
}
# fmt: on
