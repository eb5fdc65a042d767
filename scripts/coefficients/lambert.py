"""The tables of Lambert's W."""

import mpmath as mp

from scripts.coefficients.fits import fit_ratio, split, table

HEADER = "special/lambert_tables.h"


def tables() -> list[str]:
    def curve(u: mp.mpf) -> tuple[mp.mpf, mp.mpf]:
        """Run over w, from a little below p = -1 to a little above p = 1."""
        w = -1.45 + 1.25 * u
        return 1 + mp.sign(w + 1) * mp.sqrt(2 * (w * mp.exp(w + 1) + 1)), w

    return [
        table("gi_lambert_start", "-1 / e as a sum.", split(-1 / mp.e, 53, 53)),
        fit_ratio("gi_lambert", "W in 1 + p, for |p| <= 1", curve, 2e-17),
    ]
