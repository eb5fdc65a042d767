"""Fits of functions, as tables of C.

Each polynomial interpolates its function at Chebyshev points, which is within a few per cent of
the best fit. Its length is the shortest whose error is below float64's rounding. Rational functions
interpolate likewise.
"""

import functools
import textwrap
from collections.abc import Callable, Iterable

import mpmath as mp


def table(name: str, comment: str, values: Iterable[mp.mpf]) -> str:
    numbers = [repr(float(value)) for value in values]
    text = ", ".join(numbers) + "};"
    rows = textwrap.fill(text, 100, initial_indent="    ", subsequent_indent="    ")
    return f"/* {comment} */\nGI_TABLE double {name}[{len(numbers)}] = {{\n{rows}\n"


def fit(name: str, comment: str, f: Callable, low: float, high: float, error: float) -> str:
    f = functools.cache(f)  # chebyfit asks for each point once for every term
    for terms in range(4, 30):
        coefficients, reached = mp.chebyfit(f, [low, high], terms, error=True)
        if reached < error:
            return table(name, f"{comment}; error {float(reached):.0e}.", coefficients[::-1])
    raise ArithmeticError(f"{name} does not reach {error}")


def fit_ratio(name: str, comment: str, curve: Callable, error: float) -> str:
    """Fit top(t) / bottom(t) to the points (t, y) = curve(u), for u in [-1, 1]."""
    checks = [curve(mp.cospi(mp.mpf(k) / 50)) for k in range(51)]
    for degree in range(6, 15):
        count = 2 * degree + 1
        points = [curve(mp.cospi((k + mp.mpf(0.5)) / count)) for k in range(count)]
        rows = [
            [t**k for k in range(degree + 1)] + [-y * t**k for k in range(1, degree + 1)]
            for t, y in points
        ]
        solved = list(mp.lu_solve(mp.matrix(rows), [y for _, y in points]))
        top, bottom = solved[: degree + 1], [1, *solved[degree + 1 :]]
        reached = max(abs(polynomial(top, t) / polynomial(bottom, t) - y) for t, y in checks)
        if reached < error:
            first = table(f"{name}_top", f"{comment}; error {float(reached):.0e}.", top)
            return first + "\n" + table(f"{name}_bottom", "Its denominator.", bottom)
    raise ArithmeticError(f"{name} does not reach {error}")


def polynomial(coefficients: list[mp.mpf], x: mp.mpf) -> mp.mpf:
    return mp.fsum(c * x**k for k, c in enumerate(coefficients))


def split(value: mp.mpf, *widths: int) -> list[mp.mpf]:
    """Return terms that add up to `value`, with so many bits each."""
    parts = []
    for bits in widths:
        with mp.workprec(bits):
            parts.append(+value)
        value -= parts[-1]
    return parts
