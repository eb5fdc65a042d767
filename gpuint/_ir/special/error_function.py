"""Records of the error function's kin."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from gpuint._ir.records import ALWAYS, FOLDS, OTHER, SIGMOID, SMOOTH, function
from gpuint._ir.records import by_name as op

if TYPE_CHECKING:
    from gpuint._ir.expressions import Expr


def _log_ndtr_scale(x: Expr) -> Expr:
    return op.SELECT(x > 0, op.MAXIMUM(x - 40, 0.5 / (1 + x)), 0.5 * op.MAXIMUM(-x, 1))


# fmt: off
RECORDS = {
    "DAWSN": function("x", 3, OTHER, SMOOTH, ALWAYS, [FOLDS], None, lambda y, x: 1 - 2 * x * y,
                      header="dawson"),
    "LOG_NDTR": function("x", 5, SIGMOID, SMOOTH, ALWAYS, [], _log_ndtr_scale,
                         lambda y, x: math.sqrt(2 / math.pi) / op.ERFCX(-math.sqrt(0.5) * x),
                         header="log_ndtr"),
}
# fmt: on
