"""Exact counts of 2-D Sobol points in the quarter disc.

`python -m tests.reference.sobol` derives COUNTS again, in a few minutes.
"""

import numpy as np
from scipy.stats import qmc

COUNTS = {
    2**30 + 999: 843_315_673,
    2**32: 3_373_259_289,
    2**32 + 2**20 + 77: 3_374_082_919,
    2**33 + 12345: 6_746_528_507,
}


def scipy_counts(sizes, piece=2**20):
    """Yield the count for each of the rising sizes, from SciPy's points."""
    engine = qmc.Sobol(2, scramble=False, bits=52)
    inside = done = 0
    for size in sizes:
        while done < size:
            points = engine.random(min(piece, size - done) if done else 1)
            excess = points[:, 0] ** 2 + points[:, 1] ** 2 - 1
            inside += int(np.count_nonzero(excess < -1e-12))
            for x, y in points[abs(excess) <= 1e-12]:
                inside += int(x * 2**52) ** 2 + int(y * 2**52) ** 2 < 2**104
            done += len(points)
        yield inside


def point(index):
    """Return a point's coordinates times 2^64, from the direction numbers' recurrence."""
    gray, x, y, direction = index ^ index >> 1, 0, 0, 1 << 63
    for bit in range(64):
        if gray >> bit & 1:
            x, y = x ^ 1 << 63 - bit, y ^ direction
        direction ^= direction >> 1
    return x, y


def count(first, end):
    return sum(x * x + y * y < 1 << 128 for x, y in map(point, range(first, end)))


if __name__ == "__main__":
    print(dict(zip(COUNTS, scipy_counts(COUNTS), strict=True)))
