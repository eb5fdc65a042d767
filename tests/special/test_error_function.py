"""The error function's kin."""

import mpmath as mp
import pytest
from scipy import special

from tests.maths.cases import TAILS, Case, around, evenly
from tests.special.harness import Family, check_bounds, check_slopes


def log_ndtr(x):
    if x < -1e20:
        return -x * x / 2
    return mp.log1p(-mp.ncdf(-min(x, 50))) if x > 0 else mp.log(mp.ncdf(x))


# fmt: off
CASES = {
    "dawsn": Case(special.dawsn, lambda x: x * mp.hyp1f1(1, 1.5, -x * x), 8, TAILS + around(5)),
    "log_ndtr": Case(special.log_ndtr, log_ndtr, 8,
                     [*TAILS, *evenly(10, 39, 20), *around(-1.0625, 1.0625), -1.8e154]),
}
# fmt: on
FAMILY = Family(CASES)

SWEEPS = {
    "dawsn": lambda x: special.dawsn(1.9 * x - 2.7),
    "log_ndtr": lambda x: special.log_ndtr(5 * x - 9),
}


@pytest.mark.parametrize("name", CASES)
def test_values_match_mpmath(name, device):
    FAMILY.check_values(name, device)


def test_bounds_hold_the_values(fast_device):
    check_bounds(SWEEPS, fast_device)


def test_derivatives_match_differences():
    check_slopes(lambda x: [f(x) for f in SWEEPS.values()])
