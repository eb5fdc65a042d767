"""The tables of the Bessel functions of real order."""

from fractions import Fraction

import mpmath as mp

from scripts.coefficients.fits import fit, split, table

HEADER = "special/bessel_real_tables.h"
DEBYE_TERMS, TANGENTS = 18, 16  # as in bessel_debye.h


def debye_polynomials() -> list[mp.mpf]:
    """Return the coefficients of U_k(p) / p^k in p^2, for one k after another (DLMF 10.41.9)."""
    rows = [[Fraction(1)]]
    for k in range(DEBYE_TERMS - 1):
        row = [Fraction(0)] * (k + 2)
        for j, c in enumerate(rows[-1]):
            power = k + 2 * j
            row[j] += c * (Fraction(power, 2) + Fraction(1, 8 * (power + 1)))
            row[j + 1] -= c * (Fraction(power, 2) + Fraction(5, 8 * (power + 3)))
        rows.append(row)
    return [mp.mpf(c.numerator) / c.denominator for row in rows for c in row]


def tables() -> list[str]:
    def even(square: mp.mpf) -> mp.mpf:
        m = mp.sqrt(square)
        return (mp.rgamma(1 + m) + mp.rgamma(1 - m)) / 2

    def odd(square: mp.mpf) -> mp.mpf:
        m = mp.sqrt(max(square, mp.mpf("1e-40")))
        return (mp.rgamma(1 + m) - mp.rgamma(1 - m)) / (2 * m)

    angles = [mp.atan(mp.mpf(k) / TANGENTS) for k in range(TANGENTS + 1)]
    return [
        fit("gi_temme_even_fit", "The even part of 1 / gamma(1 + m), in m^2", even, 0, 0.25, 2e-17),
        fit("gi_temme_odd_fit", "Its odd part over m", odd, 0, 0.25, 2e-17),
        table("gi_debye_polynomials", "U_k(p) / p^k in p^2, from k = 0 on.", debye_polynomials()),
        table(
            "gi_debye_angles",
            f"arctan(k / {TANGENTS}), each as a sum of two.",
            [part for angle in angles for part in split(angle, 53, 53)],
        ),
    ]
