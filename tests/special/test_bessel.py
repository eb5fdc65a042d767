"""Bessel functions of any order."""

import mpmath as mp
import numpy as np
import pytest
from scipy import special

from tests.maths.cases import (
    SPECIAL,
    TINY,
    Case,
    bessel_envelope,
    bessel_j,
    both_signs,
    evenly,
    grid,
)
from tests.special.harness import Family, check_bounds, check_slopes


def spherical_jn(n, x):
    return mp.sign(x) ** n * mp.sqrt(mp.pi / (2 * abs(x))) * bessel_j(n + 0.5, abs(x))


def spherical_envelope(n, x):
    return bessel_envelope(n + 0.5, x) * np.sqrt(np.pi / 2 / np.abs(x))


# These are written out, since SciPy's answers vary with its version.
ODD_ORDERS = [(n, x, zero) for n in (1, 3) for x, zero in ((-np.inf, -0.0), (-0.0, 0.0))]
ORDERS = [
    *grid([0, 1, 2, 3, 7, 20], [*both_signs(evenly(0, 30, 12)), 1, 2, 2.404825557695773, np.pi]),
    *grid([0, 1, 2, 3, 4, 30], [TINY, 1e-200, 1e-103, 1e-102, 1e-30, 1e-5, 1e4, 1e9, 1e300]),
    *[(n, n * ratio) for n in (5, 50, 301) for ratio in (0.1, 0.5, 0.9, 0.999, 1, 1.1, 2, 10)],
    *grid([10000], [1e-300, 1, 9000, 9999.5, 10050, 1e12]),
]
NO_ORDER = [(n, 1, np.nan) for n in (np.nan, np.inf, -np.inf, 10001, -10001, 1e300)]

# fmt: off
CASES = {
    "jv": Case(lambda n, x: special.jv(np.rint(n), x), bessel_j, 12,
               ORDERS + grid([-1, -2, -7], [-9.5, -0.5, 0.5, 9.5]),
               grid([0, 1, 2, 3, -1, -2], SPECIAL), NO_ORDER, bessel_envelope),
    "spherical_jn": Case(lambda n, x: special.spherical_jn(n.astype(int), x), spherical_jn, 6,
                         ORDERS, grid([0, 2], SPECIAL) + grid([1, 3], [np.nan, np.inf, 0.0]),
                         [*NO_ORDER, (-1, 1, np.nan), *ODD_ORDERS], spherical_envelope),
}
# fmt: on
FAMILY = Family(CASES)

SWEEPS = {
    "jv": lambda x: special.jv(3, 6 * x - 5),
    "spherical_jn": lambda x: special.spherical_jn(2, 5 * x),
}


@pytest.mark.parametrize("name", CASES)
def test_values_match_mpmath(name, device):
    FAMILY.check_values(name, device)


def test_bounds_hold_the_values(fast_device):
    check_bounds(SWEEPS, fast_device)


def test_derivatives_match_differences():
    check_slopes(lambda x: [f(x) for f in SWEEPS.values()])
