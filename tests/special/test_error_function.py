"""The error function's kin."""

import mpmath as mp
import pytest
from scipy import special

from tests.maths.cases import SMALL, SPECIAL, TAILS, TINY, Case, around, by_ratio, evenly, ndtri
from tests.special.harness import Family, check_bounds, check_slopes


def log_ndtr(x):
    if x < -1e20:
        return -x * x / 2
    return mp.log1p(-mp.ncdf(-min(x, 50))) if x > 0 else mp.log(mp.ncdf(x))


# fmt: off
CASES = {
    "dawsn": Case(special.dawsn, lambda x: x * mp.hyp1f1(1, 1.5, -x * x), 8, TAILS + around(5)),
    "erfi": Case(special.erfi, mp.erfi, 12, [*SMALL, *evenly(-26, 26, 40), *around(5), 26.71, 27]),
    "log_ndtr": Case(special.log_ndtr, log_ndtr, 8,
                     [*TAILS, *evenly(10, 39, 20), *around(-1.0625, 1.0625), -1.8e154]),
    "erfinv": Case(special.erfinv, mp.erfinv, 6,
                   [*SMALL[::5], *evenly(-1, 1, 20), *around(0.84375), 1 - 1e-9, 2**-53 - 1],
                   [*SPECIAL[:4], 1, -1, 1.5], [(-0.0, -0.0)]),
    "erfcinv": Case(special.erfcinv, lambda x: -ndtri(x / 2) / mp.sqrt(2), 6,
                    [*by_ratio(TINY, 0.1, 6), 3 * TINY, *evenly(0, 2, 20), 1 + 1e-12, 2 - 1e-15],
                    [*SPECIAL, 2, -1, 3], [(1, 0.0)]),
}
# fmt: on
FAMILY = Family(CASES)

SWEEPS = {
    "dawsn": lambda x: special.dawsn(1.9 * x - 2.7),
    "erfi": lambda x: special.erfi(1.9 * x - 2.7),
    "log_ndtr": lambda x: special.log_ndtr(5 * x - 9),
    "erfinv": lambda x: special.erfinv(0.7 * x - 1.05),
    "erfcinv": lambda x: special.erfcinv(0.68 * x),
}


@pytest.mark.parametrize("name", CASES)
def test_values_match_mpmath(name, device):
    FAMILY.check_values(name, device)


def test_bounds_hold_the_values(fast_device):
    check_bounds(SWEEPS, fast_device)


def test_derivatives_match_differences():
    def tails(x):
        return [1e9 * special.dawsn(1e9 * x), 9 * special.dawsn(17 * x), special.log_ndtr(-99 * x)]

    check_slopes(lambda x: [*(f(x) for f in SWEEPS.values()), *tails(x)])
