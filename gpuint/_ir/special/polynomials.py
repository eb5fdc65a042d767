"""Records of the orthogonal polynomials. csrc/special/orthogonal.h defines their parameter."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from gpuint._ir.records import ALWAYS, FOLDS, OTHER, REFUSED, SMOOTH, Operation, function, loose
from gpuint._ir.records import by_name as op

if TYPE_CHECKING:
    from gpuint._ir.expressions import Expr


def _polynomial(parameter: str, slope: Callable[[Expr, Expr, Expr], Expr]) -> Operation:
    """Return a record, given the derivative by x for degrees above 0."""

    def partial(y: Expr, n: Expr, a: Expr, x: Expr) -> Expr:
        return op.SELECT(n == 0, 0, slope(n, a, x))

    return function(
        f"n {parameter} x", 20, OTHER, SMOOTH, loose(ALWAYS), [FOLDS], None, None, REFUSED, partial,
        header="polynomials",
    )  # fmt: skip


RECORDS = {
    "GEGENBAUER": _polynomial(
        "a", lambda n, a, x: n * (n + a) / (a + 1) * op.GEGENBAUER(n - 1, a + 2, x)
    ),
    "CHEBYSHEV": _polynomial("a", lambda n, a, x: n * n * op.GEGENBAUER(n - 1, 2, x)),
    "HERMITE": _polynomial("a", lambda n, a, x: a * n * op.HERMITE(n - 1, a, x)),
    "LAGUERRE": _polynomial("alpha", lambda n, a, x: -op.LAGUERRE(n - 1, a + 1, x)),
}
