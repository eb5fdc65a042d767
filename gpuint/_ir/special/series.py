"""What the derivatives of special functions share."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gpuint._ir.records import by_name as op

if TYPE_CHECKING:
    from gpuint._ir.expressions import Expr


def unless_near_zero(formula: Expr, x: Expr, radius: float, taylor: Sequence[float]) -> Expr:
    """Return a formula that cancels at x = 0, and within a radius of that its power series."""
    series = functools.reduce(lambda y, c: y * x + c, taylor[-2::-1], x.constant(taylor[-1]))
    return op.SELECT(abs(x) <= radius, series, formula)
