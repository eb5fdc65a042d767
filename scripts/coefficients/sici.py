"""The tables of the sine and cosine integrals."""

import functools

import mpmath as mp

from scripts.coefficients.fits import fit, fit_ratio

HEADER = "special/sici_tables.h"
SICI_SPLIT = 4  # as in sici.h


def tables() -> list[str]:
    def si(square: mp.mpf) -> mp.mpf:
        return mp.hyp1f2(0.5, 1.5, 1.5, -square / 4)

    def ci(square: mp.mpf) -> mp.mpf:
        return mp.euler - square / 4 * mp.hyp2f3(1, 1, 2, 2, 1.5, -square / 4)

    @functools.cache
    def auxiliary(u: mp.mpf) -> tuple[mp.mpf, mp.mpf, mp.mpf]:
        """Return 1 / x^2, x f(x) and x^2 g(x), by DLMF 6.5.7."""
        x = SICI_SPLIT / max(((u + 1) / 2) ** 1.25, mp.mpf("1e-15"))
        both = mp.e1(1j * x) * mp.expj(x)
        return x**-2, -x * both.imag, x * x * both.real

    reach = SICI_SPLIT**2
    return [
        fit("gi_si_near_fit", "Si(x) / x in x^2, for x <= 4", si, 0, reach, 1e-17),
        fit("gi_ci_near_fit", "Ci(x) - log(x) in x^2, for x <= 4", ci, 0, reach, 1e-17),
        fit_ratio("gi_sici_f", "x f(x) in 1 / x^2", lambda u: auxiliary(u)[:2], 1e-16),
        fit_ratio("gi_sici_g", "x^2 g(x) in 1 / x^2", lambda u: auxiliary(u)[::2], 4e-16),
    ]
