"""The tables of the exponential integrals."""

import mpmath as mp

from scripts.coefficients.fits import fit, fit_ratio, split, table

HEADER = "special/exponential_integrals_tables.h"
EXPI_SPLIT, EXPI_ASYMPTOTIC = 8, 32  # as in exponential_integrals.h


def tables() -> list[str]:
    zero = mp.findroot(mp.ei, 0.37)
    low, high = mp.mpf(1) / EXPI_ASYMPTOTIC, mp.mpf(1) / EXPI_SPLIT

    def entire(x: mp.mpf) -> mp.mpf:
        """Return Ei(x) - log |x|."""
        return mp.euler + x * mp.hyp2f2(1, 1, 2, 2, x)

    def scaled(t: mp.mpf) -> mp.mpf:
        """Return x exp(-x) Ei(x) at x = 1 / t."""
        return mp.ei(1 / t) * mp.exp(-1 / t) / t if abs(t) > 1e-30 else mp.mpf(1)

    def exp1_far(u: mp.mpf) -> tuple[mp.mpf, mp.mpf]:
        t = ((u + 1) / 2) ** 2
        return t, scaled(-t)

    def expi_near(x: mp.mpf) -> mp.mpf:
        return (entire(x) - entire(zero)) / (x - zero)

    def expi_middle(u: mp.mpf) -> tuple[mp.mpf, mp.mpf]:
        t = (high - low) * ((u + 1) / 2) ** 1.5
        return t, scaled(low + t)

    parts = [*split(zero, 53, 53), mp.log(zero)]
    return [
        fit("gi_exp1_near_fit", "E1(x) + log(x), for x <= 1", lambda x: -entire(-x), 0, 1, 2e-17),
        fit_ratio("gi_exp1_far", "x exp(x) E1(x) in 1 / x, for x >= 1", exp1_far, 5e-17),
        table("gi_expi_zero", "The zero z of Ei as a sum of two terms, and then log(z).", parts),
        fit("gi_expi_near_fit", "(Ei(x) - log(x / z)) / (x - z)", expi_near, 0, EXPI_SPLIT, 1e-16),
        fit_ratio("gi_expi_middle", "x exp(-x) Ei(x) in 1 / x - 1 / 32", expi_middle, 1e-16),
        fit("gi_expi_far_fit", "x exp(-x) Ei(x) in 1 / x, for x >= 32", scaled, 0, low, 1e-16),
    ]
