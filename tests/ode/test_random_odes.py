"""A small draw of random systems with closed-form solutions."""

import pytest

from tests.reference.random_odes import TOLERANCES, families, score, solve

COUNT = 100

# Each family and method is a kernel of its own. benchmarks/ode/accuracy.py has all of them.
CHOSEN = {
    "dopri5": "chain|tank|(Gaussian|triangle) pulse in y|(arctan|table) pulse in t|Eckart|thin|"
    "Lorentzian hill|ripples|three zeros",
    "dop853": "regrowth|threshold",
    "rodas": "Kepler|triangle pulse in y",
}
CASES = [
    pytest.param(family, method, id=f"{family.name}-{method}")
    for method, pattern in CHOSEN.items()
    for family in families(pattern)
]


@pytest.mark.parametrize(("family", "method"), CASES)
def test_no_random_system_is_wrong_and_few_are_flagged(fast_device, family, method):
    draws = family.draw(0, COUNT)
    for rtol in TOLERANCES:
        wrong, flagged = score(draws, *solve(draws, method, rtol, fast_device), rtol)
        assert not len(wrong), f"{len(wrong)} wrong at {rtol=}, as {draws.describe(wrong[0])}"
        assert len(flagged) <= 0.02 * COUNT, f"at {rtol=}, as {draws.describe(flagged[0])}"


def test_dop853_takes_no_step_whose_estimate_vanishes_by_chance(fast_device):
    """Trusting the estimate leaves three of these off by 300 to 760 times the tolerance."""
    draws = families("Eckart")[0].draw(1, 1000)
    wrong, flagged = score(draws, *solve(draws, "dop853", 1e-8, fast_device), 1e-8)
    assert not len(wrong), draws.describe(wrong[0])
    assert not len(flagged), draws.describe(flagged[0])
