"""Arguments for each function of csrc/maths/functions.h, with answers and bounds.

    case = CASES["sin"]
    case.check(my_sin(*case.args))

Answers come from mpmath, and at special arguments from NumPy or SciPy. They are computed at first
use. Where the GPU calls CUDA's own function, the bound is no less than the one CUDA documents.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import mpmath as mp
import numpy as np
from scipy import special

TINY, HUGE = 5e-324, np.finfo(float).max
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0]


@dataclass
class Case:
    """A function's points: `usual`, then `edges`, then `exact`."""

    library: Callable  # NumPy's or SciPy's function
    reference: Callable  # the same in mpmath
    ulps: float
    usual: Sequence
    edges: Sequence = tuple(SPECIAL)  # where `library` gives the answer
    exact: Sequence = ()  # arguments, then an answer that must be met to the bit
    envelope: Callable | None = None  # the least size whose ulps count

    @functools.cached_property
    def args(self):
        rows = [*self.usual, *self.edges, *(row[:-1] for row in self.exact)]
        return tuple(np.array([np.atleast_1d(row) for row in rows], float).T.copy())

    @functools.cached_property
    def expected(self):
        with mp.workdps(30):
            usual = [
                float(self.reference(*map(mp.mpf, np.atleast_1d(row).tolist())))
                for row in self.usual
            ]
        with np.errstate(all="ignore"):  # on arrays, since NumPy takes a scalar power 0.5 for sqrt
            edges = self.library(*(arg[len(usual) :][: len(self.edges)] for arg in self.args))
        return np.array([*usual, *edges, *(row[-1] for row in self.exact)], float)

    @functools.cached_property
    def bound(self):
        """The absolute error allowed at each point. Where it is 0, a zero's sign counts too."""
        size, index = np.abs(self.expected), np.arange(len(self.expected))
        exact = (index >= len(self.usual)) & (size == 0) | ~np.isfinite(size)
        exact |= index >= len(self.usual) + len(self.edges)
        with np.errstate(all="ignore"):
            if self.envelope:
                size = np.fmax(size, self.envelope(*self.args))
            return np.where(exact, 0, self.ulps * np.spacing(np.fmin(size, 2.0**1023)))

    def check(self, found):
        expected, bound = self.expected, self.bound
        assert found.shape == expected.shape
        with np.errstate(all="ignore"):
            close = np.abs(found - expected) <= bound
        same = (found == expected) & (np.signbit(found) == np.signbit(expected))
        good = np.where(bound > 0, close, same | np.isnan(found) & np.isnan(expected))
        assert good.all(), "\n".join(
            f"{[float(arg[i]) for arg in self.args]} gives {found[i]}, not {expected[i]}"
            f" within {bound[i]:.1e}"
            for i in np.flatnonzero(~good)[:10]
        )


def evenly(low, high, count=150):
    return [*np.random.default_rng(count).uniform(low, high, count)]


def by_ratio(low, high, count=60):
    return [low, high, *np.exp(evenly(np.log(low), np.log(high), count))]


def around(*points):
    return [np.nextafter(x, to) for x in points for to in (-np.inf, x, np.inf)]


def both_signs(points):
    return [*points, *(-x for x in points)]


def pairs(first, second):
    """Pair the points at random, as far as the shorter list goes."""
    return [*zip(first, np.random.default_rng(0).permutation(second), strict=False)]


def grid(first, second):
    return [*itertools.product(first, second)]


def saturating(reference, limit):
    """Spare mpmath the arguments beyond `limit`, where the double no longer changes."""
    return lambda x: reference(max(-limit, min(x, limit)))


def erfcx(x):
    if x > 1e10:
        return 1 / (x * mp.sqrt(mp.pi))
    x = max(x, -30)
    return mp.erfc(x) * mp.exp(mp.fmul(x, x, exact=True))


def ndtri(p):
    if 0.01 < p < 0.99:
        return mp.sqrt(2) * mp.erfinv(2 * p - 1)
    tail = mp.log(min(p, 1 - p))
    return mp.sign(0.5 - p) * mp.findroot(lambda x: mp.log(mp.ncdf(x)) - tail, -mp.sqrt(-2 * tail))


def power(a, b):
    sign = -1 if a < 0 and b % 2 else 1
    return sign * mp.exp(max(-800, min(b * mp.log(abs(a)), 800)))


def logaddexp(a, b):
    return mp.log(mp.exp(a) + mp.exp(b))


def fmod(a, b):
    with mp.workprec(2200):
        return mp.sign(a) * (abs(a) % abs(b))


def bessel_j(n, x):
    with mp.extraprec(max(0, mp.mag(x))):
        return mp.besselj(n, x, maxprec=40000, maxterms=10**5)


def bessel_envelope(n, x):
    """The size of J_n's oscillations, which start beyond x = n."""
    n, x = np.abs(n), np.abs(x)
    waves = np.sqrt(2 / np.pi / x) / (1 - (n / x) ** 2) ** 0.25
    return np.where(x > np.fmax(n, 1), np.fmin(waves, 0.675 / np.cbrt(n)), 0)


SMALL = by_ratio(TINY, 1e-9, 10) + by_ratio(1e-9, 0.5, 40)
LARGE = by_ratio(10, 1e9, 40) + by_ratio(1e9, HUGE, 15)
POSITIVE = SMALL + evenly(0, 10) + LARGE
ANY = both_signs(POSITIVE)
NEAR_ONE = [1 - x for x in by_ratio(2.0**-53, 0.5)]
ABOVE_ONE = [1 + x for x in by_ratio(2.0**-52, 1)]
UNIT = both_signs(SMALL + evenly(0, 1) + NEAR_ONE)
OUTSIDE = [*SPECIAL, *both_signs([1, 1 + 2.0**-52, 2, HUGE])]
LOGS = POSITIVE + NEAR_ONE + ABOVE_ONE + around(0.5**0.5, 2**0.5, 2.0**-1022)
NEGATIVE = [*SPECIAL, -TINY, -1, -HUGE]
EXPONENTS = ANY + both_signs(evenly(0, 750) + around(708, 709.782712893384) + [710.4, 745, 746])
CLOSE_TO_RIGHT_ANGLES = [45.553093477052, 14461176.67027838]  # within 2e-18 of a multiple
EIGHTHS = around(*(k * np.pi / 4 for k in (1, 2, 3, 4, 6, 8, 1000, 10**8 + 2)))
ANGLES = ANY + both_signs([*CLOSE_TO_RIGHT_ANGLES, *EIGHTHS, *around(1e8), 1e22, 1e300])
TAILS = ANY + both_signs(evenly(0, 2, 100) + evenly(0, 40) + around(0.75, 1.0625, 2.0**1000))
WAVES = ANY + both_signs(evenly(8, 50, 50) + around(2.0**-13, 2.404825557695773, 8, 1e8) + [1e30])
GROWTHS = ANY + both_signs(evenly(8, 40, 40) + around(8) + [700, 709.9, 713.9, 714.1])
ASSORTED = [*SPECIAL, *both_signs([TINY, 0.5, 1, 2, 3, 2.0**53, HUGE])]
PLANE = pairs(ANY, ANY)

POWERS = [
    *pairs(evenly(0, 10), evenly(-10, 10)),
    *pairs(POSITIVE, evenly(-2, 2, 250)),
    *pairs(evenly(-30, 0), np.rint(evenly(-200, 200))),
    *[(a, t / np.log(a)) for a, t in pairs(NEAR_ONE + ABOVE_ONE, evenly(-750, 712))],
    *[(a, t / np.log(a)) for a, t in pairs(evenly(0.6, 1.5), evenly(-750, 712))],
    *grid([-1 - 2.0**-52], [2.0**51 - 1, 2.0**51 + 1, 2.0**52 + 1]),
]
EXACT_POWERS = [
    *[(a, b, a**b) for a in range(-30, 31) for b in range(34) if abs(a**b) < 2**53],
    *[(a * a, b / 2, a**b) for a in range(2, 100) for b in (1, 3)],
    *[(2, b, 2.0**b) for b in range(-1074, 1024, 9)],
    *[(a, 1, a) for a in ANY],
    (TINY, 0.5, 2.0**-537),
]

# fmt: off
CASES = {
    "exp": Case(np.exp, saturating(mp.exp, 800), 1, EXPONENTS, exact=[(0, 1)]),
    "exp2": Case(np.exp2, saturating(lambda x: mp.power(2, x), 1100), 1, ANY + evenly(-1080, 1030),
                 exact=[(3, 8), (-1074, TINY)]),
    "expm1": Case(np.expm1, saturating(mp.expm1, 800), 2, EXPONENTS),
    "log": Case(np.log, mp.log, 1, LOGS, NEGATIVE, [(1, 0)]),
    "log2": Case(np.log2, lambda x: mp.log(x, 2), 1, LOGS, NEGATIVE,
                 [(2.0**k, k) for k in range(-1074, 1024, 3)]),
    "log10": Case(np.log10, mp.log10, 1, LOGS, NEGATIVE, [(10**k, k) for k in range(23)]),
    "log1p": Case(np.log1p, mp.log1p, 1, POSITIVE + UNIT, OUTSIDE),
    "sin": Case(np.sin, mp.sin, 2, ANGLES, exact=[(np.pi / 2, 1)]),
    "cos": Case(np.cos, mp.cos, 2, ANGLES, exact=[(0, 1), (np.pi, -1)]),
    "tan": Case(np.tan, mp.tan, 3, ANGLES),
    "arcsin": Case(np.arcsin, mp.asin, 2, UNIT, OUTSIDE),
    "arccos": Case(np.arccos, mp.acos, 2, UNIT, OUTSIDE),
    "arctan": Case(np.arctan, mp.atan, 2, ANY + UNIT + around(0.4142, 1, 2.4142)),
    "sinh": Case(np.sinh, saturating(mp.sinh, 800), 2, EXPONENTS),
    "cosh": Case(np.cosh, saturating(mp.cosh, 800), 2, EXPONENTS, exact=[(0, 1)]),
    "tanh": Case(np.tanh, saturating(mp.tanh, 800), 3, ANY + UNIT + evenly(15, 25, 20)),
    "arcsinh": Case(np.arcsinh, mp.asinh, 3, ANY),
    "arccosh": Case(np.arccosh, mp.acosh, 3, ABOVE_ONE + evenly(1, 10) + LARGE, OUTSIDE),
    "arctanh": Case(np.arctanh, mp.atanh, 2, UNIT, OUTSIDE),
    "cbrt": Case(np.cbrt, lambda x: mp.sign(x) * mp.cbrt(abs(x)), 4, ANY),
    "sinc": Case(np.sinc, mp.sincpi, 4, ANY + NEAR_ONE + around(2.0**50, 2.0**51),
                 exact=[(0, 1)]),
    "j0": Case(special.j0, lambda x: bessel_j(0, x), 8, WAVES, exact=[(0, 1), (1e-9, 1)],
               envelope=lambda x: bessel_envelope(0, x)),
    "j1": Case(special.j1, lambda x: bessel_j(1, x), 8, WAVES,
               envelope=lambda x: bessel_envelope(1, x)),
    "i0": Case(special.i0, saturating(lambda x: mp.besseli(0, x), 800), 6, GROWTHS,
               exact=[(0, 1)]),
    "i0e": Case(special.i0e, lambda x: mp.besseli(0, abs(x)) * mp.exp(-abs(x)), 6, GROWTHS,
                exact=[(0, 1)]),
    "i1": Case(special.i1, saturating(lambda x: mp.besseli(1, x), 800), 6, GROWTHS),
    "i1e": Case(special.i1e, lambda x: mp.besseli(1, x) * mp.exp(-abs(x)), 6, GROWTHS),
    "erf": Case(special.erf, saturating(mp.erf, 40), 2, TAILS),
    "erfc": Case(special.erfc, saturating(mp.erfc, 40), 5, TAILS, exact=[(0, 1)]),
    "erfcx": Case(special.erfcx, erfcx, 5, TAILS),
    "ndtr": Case(special.ndtr, saturating(mp.ncdf, 50), 6, TAILS, exact=[(0, 0.5)]),
    "ndtri": Case(special.ndtri, ndtri, 8, SMALL + evenly(0, 1) + NEAR_ONE + around(5 / 64),
                  [*OUTSIDE, -TINY]),
    "expit": Case(special.expit, saturating(mp.sigmoid, 800), 3, EXPONENTS, exact=[(0, 0.5)]),
    "power": Case(np.power, power, 1, POWERS, grid(ASSORTED, ASSORTED), EXACT_POWERS),
    "arctan2": Case(np.arctan2, mp.atan2, 2, PLANE, grid(ASSORTED, ASSORTED)),
    "hypot": Case(np.hypot, mp.hypot, 2, PLANE + [(x, 0.7 * x) for x in POSITIVE],
                  grid(ASSORTED, ASSORTED)),
    # Where the result is near 0, its two terms cancel.
    "logaddexp": Case(np.logaddexp, logaddexp, 3, pairs(evenly(-50, 50), evenly(-50, 50)),
                      [pair for pair in grid(ASSORTED, ASSORTED) if not np.isfinite(pair).all()],
                      envelope=lambda a, b:
                          np.abs(np.maximum(a, b)) + np.exp(-abs(a - b)) * abs(a - b)),
    "fmod": Case(np.fmod, fmod, 0, [(a, b) for a, b in PLANE if np.fmod(a, b)],
                 grid(ASSORTED, ASSORTED)),
}
# fmt: on
