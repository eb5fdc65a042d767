"""The weights of the trapezoidal rules for the Faddeeva function."""

import mpmath as mp

from scripts.coefficients.fits import split, table

HEADER = "special/faddeeva_tables.h"
NODES = 13  # beyond them, the Gaussian is below rounding


def tables() -> list[str]:
    weights = [mp.exp(-((mp.mpf(k) / 4) ** 2)) / mp.pi for k in range(2 * NODES)]
    weights[0] /= 2  # its node has no mirror image
    return [
        table("gi_faddeeva_even", "exp(-t^2) / pi at t = 0, 1/2, 1, ...", weights[::2]),
        table("gi_faddeeva_odd", "The same at t = 1/4, 3/4, ...", weights[1::2]),
        table("gi_inverse_pi", "1 / pi as a sum.", split(1 / mp.pi, 53, 53)),
        table("gi_root_two", "sqrt(2) as a sum.", split(mp.sqrt(2), 53, 53)),
    ]
