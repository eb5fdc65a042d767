"""The tables of Y and K of orders 0 and 1."""

import functools

import mpmath as mp

from scripts.coefficients.fits import fit, fit_ratio

HEADER = "special/bessel_tables.h"
Y_SPLIT, K_SPLIT = 8, 2  # as in bessel_y.h and bessel_k.h


def regular_part(order: int, square: mp.mpf) -> mp.mpf:
    """Return K less its logarithm and its pole, over x^order, at x^2 (DLMF 10.31.1).

    At -x^2 it is the same part of Y, over -2 / pi for order 0 and 2 / pi for order 1.
    """
    term, weight, total = mp.mpf(2) ** -order, mp.ln2 - mp.euler + mp.mpf(order) / 2, mp.mpf(0)
    for k in range(1, 45):
        total += term * weight
        term *= square / (4 * k * (k + order))
        weight += (mp.mpf(1) / k + mp.mpf(1) / (k + order)) / 2
    return -total if order else total


def order_tables(order: int) -> list[str]:
    centre, over = Y_SPLIT**2 // 2, " / x" * order

    def y_near(t: mp.mpf) -> mp.mpf:
        return (2 if order else -2) / mp.pi * regular_part(order, -(t + centre))

    def k_far(u: mp.mpf) -> tuple[mp.mpf, mp.mpf]:
        inverse = max(((u + 1) / 2) ** 1.5 / K_SPLIT, mp.mpf("1e-30"))
        x = 1 / inverse
        with mp.workdps(40):  # a whole order would have mpmath take a slow limit
            return inverse, mp.besselk(order + mp.mpf("1e-35"), x) * mp.exp(x) * mp.sqrt(x)

    y, k = (f"({name}{order} less its logarithm and pole){over}" for name in "YK")
    k_near = functools.partial(regular_part, order)
    return [
        fit(f"gi_y{order}_near_fit", f"{y} in x^2 - {centre}", y_near, -centre, centre, 2e-17),
        fit(f"gi_k{order}_near_fit", f"{k} in x^2", k_near, 0, K_SPLIT**2, 1e-17),
        fit_ratio(f"gi_k{order}_far", f"K{order}(x) exp(x) sqrt(x) in 1 / x", k_far, 3e-17),
    ]


def tables() -> list[str]:
    return [*order_tables(0), *order_tables(1)]
