"""The error function's kin."""

import mpmath as mp
import pytest
from scipy import special

from tests.maths.cases import TAILS, Case, around
from tests.special.harness import Family, check_bounds, check_slopes

# fmt: off
CASES = {
    "dawsn": Case(special.dawsn, lambda x: x * mp.hyp1f1(1, 1.5, -x * x), 8, TAILS + around(5)),
}
# fmt: on
FAMILY = Family(CASES)

SWEEPS = {
    "dawsn": lambda x: special.dawsn(1.9 * x - 2.7),
}


@pytest.mark.parametrize("name", CASES)
def test_values_match_mpmath(name, device):
    FAMILY.check_values(name, device)


def test_bounds_hold_the_values(fast_device):
    check_bounds(SWEEPS, fast_device)


def test_derivatives_match_differences():
    check_slopes(lambda x: [f(x) for f in SWEEPS.values()])
