"""The exponential and elliptic integrals, exprel, and Lambert's W."""

import mpmath as mp
import numpy as np
import pytest
from scipy import special

import gpuint
from tests.maths.cases import HUGE, SPECIAL, TINY, Case, around, both_signs, by_ratio, evenly
from tests.special.harness import Family, check_bounds, check_slopes
from tests.trace.harness import trace

INF, NAN = np.inf, np.nan
START = -np.exp(-1)  # of W
WIDE = [*by_ratio(TINY, 1e-3, 6), *evenly(0, 10, 30), *by_ratio(10, 1e9, 12), 1e150, HUGE]
GROWING = [*WIDE[:38], *evenly(8, 40, 12), 100, 707, 709, 716, 720, 745]
WAVES = both_signs([*WIDE[:-1], *around(4, 1e8)])
PARAMETERS = [*(1 - x for x in WIDE[7:]), 1 - 2**-53, 1e-20, 0]
NEGATIVE = [*evenly(START, 0, 20), *around(-0.1875), *(START + x for x in by_ratio(1e-16, 0.1, 8))]

# fmt: off
CASES = {
    "exprel": Case(special.exprel, lambda x: mp.expm1(x) / x, 4, [*both_signs(GROWING), -HUGE]),
    "exp1": Case(special.exp1, mp.e1, 10, GROWING + around(1), [*SPECIAL, -0.5, -2]),
    "expi": Case(special.expi, mp.ei, 10,
                 both_signs(GROWING) + around(0.3725074107813666, 8, 32)),
    "si": Case(lambda x: special.sici(x)[0], mp.si, 4, WAVES, SPECIAL[:4]),
    "ci": Case(lambda x: special.sici(x)[1], lambda x: mp.ci(abs(x)), 24, WAVES,
               envelope=lambda x: np.fmin(1 / abs(x), 0.4)),
    "ellipk": Case(special.ellipk, mp.ellipk, 4, PARAMETERS, [*SPECIAL, 1, 1.5, 3]),
    "ellipe": Case(special.ellipe, mp.ellipe, 4, PARAMETERS, [*SPECIAL, 1, 1.5, 3]),
    "ellipkm1": Case(special.ellipkm1, lambda p: mp.pi / 2 / mp.agm(1, mp.sqrt(p)), 4,
                     WIDE + around(1), [*SPECIAL, -0.5, -2]),
    "lambertw": Case(lambda x: special.lambertw(x).real, mp.lambertw, 10, [*WIDE, *NEGATIVE, -TINY],
                     SPECIAL[:2], [(0, 0.0), (START, -1), (-0.37, NAN), (-0.7, NAN), (-INF, NAN)]),
    "lower branch": Case(lambda x: special.lambertw(x, -1).real, lambda x: mp.lambertw(x, -1).real,
                         10, [*NEGATIVE, -1e-9, -TINY], [NAN],
                         [(0, -INF), (START, -1), (-0.37, NAN), (-0.7, NAN), (1e-9, NAN)]),
    "traced branch": Case(lambda x, k: abs(special.lambertw(x, k)), None, 0, [], [],
                          [(0, 0, 0.0), (0, -1, INF), (-0.1, 1, NAN)]),
    "imaginary part": Case(lambda x: special.lambertw(x).imag, None, 0, [], [],
                           [(1, 0.0), (INF, 0.0), (-1, NAN)]),
}
# fmt: on
FAMILY = Family(CASES)

SWEEPS = {
    "exprel": lambda x: special.exprel(5 * x - 3.2),
    "exp1": lambda x: special.exp1(3 * x),
    "expi": lambda x: special.expi(4 * x - 1),
    "si": lambda x: special.sici(7 * x - 5)[0],
    "ci": lambda x: special.sici(5 * x)[1],
    "ellipk": lambda x: special.ellipk(1.1 * x - 2.2),
    "ellipe": lambda x: special.ellipe(1.1 * x - 2.2),
    "lambertw": lambda x: special.lambertw(x - 0.46).real,
    "lower branch": lambda x: special.lambertw(-0.126 * x, -1).real,
}


@pytest.mark.parametrize("name", CASES)
def test_values_match_mpmath(name, device):
    FAMILY.check_values(name, device)


def test_bounds_hold_the_values(fast_device):
    check_bounds(SWEEPS, fast_device)


def test_derivatives_match_differences():
    def near_zero(x):  # where the closed forms cancel
        functions = special.exprel, special.ellipk, special.ellipe
        return [f(0.4 * (x - 0.61)) for f in functions]

    check_slopes(lambda x: [*(f(x) for f in SWEEPS.values()), *near_zero(x)])


def test_singular_ends_and_tails_raise_no_flag(fast_device):
    def f(x):
        waves = np.exp(-x) * special.sici(x)[1]
        lambert = special.lambertw(x).real / x**1.5
        return [special.exp1(x) ** 2, waves, lambert, special.exprel(-x) ** 2]

    expected = [np.log(4), -np.log(2) / 2, np.sqrt(8 * np.pi), np.log(4)]
    result = gpuint.quad(f, 0, INF, device=fast_device)
    np.testing.assert_allclose(np.asarray(result.value), expected, 1e-9)


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x: special.lambertw(x, 1), "lambertw with k=1, but only the real branches"),
        (lambda x: special.lambertw(1j * x), "lambertw on a complex"),
        (lambda x: special.sici(1j * x), "sici on a complex"),
    ],
    ids=["branch", "lambertw", "sici"],
)
def test_what_is_not_real_is_refused(f, message):
    with pytest.raises(gpuint.TraceError, match=message):
        trace(f, np.ones(2))
