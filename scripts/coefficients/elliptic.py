"""The tables of the complete elliptic integrals."""

from collections.abc import Callable

import mpmath as mp

from scripts.coefficients.fits import polynomial, table

HEADER = "special/elliptic_tables.h"
DEGREE = 11


def _fit(name: str, f: Callable, plain: mp.mpf, log: mp.mpf) -> list[str]:
    """Fit a(p) - log(p) b(p) to f(1 - p) on (0, 1], given the constant terms of a and b."""

    def points(count: int) -> list[mp.mpf]:
        return [mp.sinpi((k + mp.mpf(0.75)) / (2 * count)) ** 4 for k in range(count)]

    powers, nodes = range(1, DEGREE + 1), points(2 * DEGREE)
    rows = [[p**k for k in powers] + [-mp.log(p) * p**k for k in powers] for p in nodes]
    solved = list(mp.lu_solve(mp.matrix(rows), [f(1 - p) - plain + log * mp.log(p) for p in nodes]))
    a, b = [plain, *solved[:DEGREE]], [log, *solved[DEGREE:]]
    checks = [*points(90), mp.mpf(1)]
    error = max(abs(polynomial(a, p) - mp.log(p) * polynomial(b, p) - f(1 - p)) for p in checks)
    if error > 5e-17:
        raise ArithmeticError(f"{name} reaches only {float(error):.0e}")
    comment = f"a, where {name}(1 - p) = a(p) - log(p) b(p); error {float(error):.0e}."
    return [table(f"gi_{name}_plain", comment, a), table(f"gi_{name}_log", "Its b.", b)]


def tables() -> list[str]:
    return [*_fit("ellipk", mp.ellipk, mp.log(4), mp.mpf(0.5)), *_fit("ellipe", mp.ellipe, 1, 0)]
