"""The gamma function and its kin."""

import mpmath as mp
import numpy as np
import pytest
from scipy import special

from tests.maths.cases import HUGE, LARGE, SMALL, SPECIAL, Case, evenly
from tests.special.harness import Family, check_bounds, check_slopes

GAMMAS = [*SMALL, *evenly(0, 10), *evenly(-10, 0), *evenly(-170, 171), -1.5, -1e-300, 171.6, 172]
POLES = [*SPECIAL, -1, -2, -171, -1e300, HUGE]
# These are written out, since SciPy's answers vary with its version.
GAMMA_POLES = [(-0.0, -np.inf), *[(x, np.nan) for x in (-np.inf, -1, -2, -171, -1e300)]]

# fmt: off
CASES = {
    "gamma": Case(special.gamma, mp.gamma, 10, GAMMAS, [np.nan, np.inf, 0.0, HUGE], GAMMA_POLES),
    # Between the poles, terms of a few units cancel at its zeros.
    "gammaln": Case(special.gammaln, lambda x: mp.loggamma(x).real, 5, GAMMAS + LARGE,
                    [*POLES, 1, 2], envelope=lambda x: np.where((x > -12) & (x < -2), 8, 0)),
}
# fmt: on
FAMILY = Family(CASES)

SWEEPS = {
    "gamma": lambda x: special.gamma(1.9 * x - 2.4),
    "gammaln": lambda x: special.gammaln(1.9 * x - 2.4),
}


@pytest.mark.parametrize("name", CASES)
def test_values_match_mpmath(name, device):
    FAMILY.check_values(name, device)


def test_bounds_hold_the_values(fast_device):
    check_bounds(SWEEPS, fast_device)


def test_derivatives_match_differences():
    check_slopes(lambda x: [f(x) for f in SWEEPS.values()])
