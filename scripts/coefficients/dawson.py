"""The tables of Dawson's integral."""

import mpmath as mp

from scripts.coefficients.fits import fit, fit_ratio

HEADER = "special/dawson_tables.h"
DAWSN_SPLIT = 5  # as in dawson.h


def tables() -> list[str]:
    def over_x(square: mp.mpf) -> mp.mpf:
        return mp.hyp1f1(1, 1.5, -square)

    def near(u: mp.mpf) -> tuple[mp.mpf, mp.mpf]:
        square = DAWSN_SPLIT**2 * ((u + 1) / 2) ** 1.5
        return square, over_x(square)

    def far(w: mp.mpf) -> mp.mpf:
        square = 1 / (4 * max(w, mp.mpf("1e-30")))
        return 2 * square * over_x(square)

    reach = (2 * DAWSN_SPLIT) ** -2
    return [
        fit_ratio("gi_dawsn_near", "dawsn(x) / x in x^2, for x <= 5", near, 2e-18),
        fit("gi_dawsn_far_fit", "2 x dawsn(x) in 1 / (2 x)^2", far, 0, reach, 3e-17),
    ]
