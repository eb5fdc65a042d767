"""The tables of the Airy functions."""

import mpmath as mp

from scripts.coefficients.fits import table

HEADER = "special/airy_tables.h"
SPLIT = 10  # as in airy.h
TERMS = 20  # of the asymptotic series, whose next is 7e-17 at SPLIT


def tables() -> list[str]:
    nodes = [mp.mpf(k) / 2 for k in range(-2 * SPLIT, 2 * SPLIT + 1)]
    with mp.workdps(25):
        values = [f(x, slope) for x in nodes for f in (mp.airyai, mp.airybi) for slope in (0, 1)]
    u = [mp.rf(k + 0.5, 2 * k) / (54**k * mp.factorial(k)) for k in range(TERMS)]
    v = [each * (1 + 6 * k) / (1 - 6 * k) for k, each in enumerate(u)]
    return [
        table("gi_airy_nodes", f"Ai, Ai', Bi and Bi' at each half from {-SPLIT} on.", values),
        table("gi_airy_u_even", "u_0, u_2 and so on, of DLMF 9.7.2.", u[::2]),
        table("gi_airy_u_odd", "u_1, u_3 and so on.", u[1::2]),
        table("gi_airy_v_even", "v_0, v_2 and so on.", v[::2]),
        table("gi_airy_v_odd", "v_1, v_3 and so on.", v[1::2]),
    ]
