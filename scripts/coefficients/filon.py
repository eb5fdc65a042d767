"""The matrix from samples at the Gauss-Kronrod nodes to their polynomial's Legendre series."""

import mpmath as mp

from scripts.coefficients.fits import table
from scripts.coefficients.maths import KRONROD_GAUSS_NODES, kronrod_nodes

HEADER = "quad/filon_tables.h"


def tables() -> list[str]:
    nodes = kronrod_nodes(KRONROD_GAUSS_NODES)
    count = len(nodes)
    inverse = mp.matrix([[mp.legendre(n, 2 * x - 1) for n in range(count)] for x in nodes]) ** -1
    values = [mp.chop(inverse[n, i], 1e-40) for i in range(count // 2 + 1) for n in range(count)]
    comment = "For each node up to the middle one, its weight in each Legendre coefficient."
    return [table("gi_kronrod_to_legendre", comment, values)]
