"""Y, K, the Bessel functions of real order, and the Airy functions."""

import functools

import mpmath as mp
import numpy as np
import pytest
from numpy import inf, nan, pi
from scipy import special

import gpuint
from tests.maths.cases import (
    SPECIAL,
    TINY,
    Case,
    around,
    bessel_envelope,
    bessel_j,
    by_ratio,
    evenly,
    grid,
    pairs,
)
from tests.special.harness import Family, check_bounds, check_slopes
from tests.trace.harness import unoptimised


def off_whole(v):
    """Spare mpmath a slow limit."""
    return mp.fadd(v, (v == int(v)) * mp.mpf(2) ** -80, exact=True)


def bessel_y(v, x):
    with mp.extraprec(max(0, mp.mag(x))):
        return mp.bessely(off_whole(v), x, maxprec=40000, maxterms=10**5)


@functools.cache
def bessel_k(v, x):
    """Return DLMF 10.27.4 with room to cancel, since mpmath's own is wrong at some large orders."""
    if x > 650:
        return mp.besselk(v, x)
    with mp.extraprec(100 + 3 * int(x)):
        v = off_whole(v)
        return mp.pi / 2 * (mp.besseli(-v, x) - mp.besseli(v, x)) / mp.sinpi(v)


def bessel_i(v, x):
    return mp.re(mp.besseli(abs(v) if v == int(v) else v, x))


def spherical(function):
    return lambda n, x: mp.sqrt(mp.pi / (2 * x)) * function(n + 0.5, x)


def envelope(v, x):
    return bessel_envelope(v, np.fmax(x, 1.01) * (x > 0.5))


def airy_case(kind):
    function = functools.partial(mp.airybi if kind > 1 else mp.airyai, derivative=kind % 2)
    points = [*evenly(-13, 13, 24), *around(-10, 10), 0.25, TINY, 60, 104.2, 107, 200, -1e3, -1e10]
    power = 0.25 if kind % 2 else -0.25
    limit = [0.0, -0.0, inf, inf][kind]
    return Case(
        lambda x: special.airy(x)[kind],
        function,
        16,
        points,
        [nan, -inf, 0.0, -0.0],
        [(inf, limit), (1e300, limit), (-1.1e10, nan)],
        lambda x: 0.5 * (x < 0) * np.fmax(-x, 1) ** power,
    )


LINE = [*evenly(0, 12, 16), *around(2, 8), *by_ratio(1e-300, 1, 4), TINY, 30, 700, 740, 1e7, 1e9]
LINE += [1e300]
EDGES = [*SPECIAL, -1, -9, -1e9]
# Each method, the borders between them, orders close to whole ones, and the ends of float64.
PLANE = [
    *pairs(evenly(-6, 6, 14), evenly(0, 7, 15)),
    *pairs(evenly(-40, 90, 14), evenly(0, 80, 15)),
    *grid([0, 0.5, -0.5, 1e-9, 3 - 1e-12, -2, 7.5], [1e-300, 1e-4, 2, 3.99, 4, 24, 26, 1e20]),
    *grid([0.3, 24.9, 45.2, 60.5, 62, 75.7], [1e-3, 0.7, 17, 63.9, 64.1]),
    *[(301.3, 301.3 * ratio) for ratio in (0.1, 0.66, 0.8, 0.99, 1, 1.01, 1.2, 1.3, 2, 30)],
    *[(0.01, TINY), (0.9, 1e-320), (1.7, 713.9), (1.7, 715), (1.7, 740), (2000.5, 1e300)],
]
NOWHERE = [(v, x, nan) for v, x in [(nan, 1), (nan, 0), (0.3, nan), (0.3, -1), (0.3, -inf)]]
NOWHERE_IN_WAVES = [*NOWHERE, (0.3, inf, nan), (2e6, 2e6, nan), (2e6, 3e6, nan), (-inf, 1, nan)]
FALLING = [
    (0, 0, 1),
    (0.3, 0, 0),
    (-2, 0, 0),
    (2e6, 0, 0),
    (-0.3, 0, inf),
    (-1.3, 0, -inf),
    (1e300, 5, 0),
]
RISING = [*NOWHERE, (0, 0, inf), (-0.3, 0, inf), (0.3, inf, 0), (1e300, 5, inf), (2, -1, nan)]
NEGATIVE = grid([0, 3, -3, 4], [-0.7, -40])
SPHERES = grid([0, 1, 2, 9, 60, 61, 150], [1e-200, 1e-4, 0.7, 5, 70, 716])
NO_SPHERE = [(-1, 1, nan), (1, nan, nan), (nan, 1, nan)]

# fmt: off
CASES = {
    "y0": Case(special.y0, lambda x: bessel_y(0, x), 16, LINE, EDGES, (),
               lambda x: envelope(0, x)),
    "y1": Case(special.y1, lambda x: bessel_y(1, x), 16, LINE, EDGES, (),
               lambda x: envelope(1, x)),
    "k0": Case(special.k0, lambda x: bessel_k(0, x), 24, LINE, EDGES),
    "k1": Case(special.k1, lambda x: bessel_k(1, x), 24, LINE, EDGES),
    "k0e": Case(special.k0e, lambda x: bessel_k(0, x) * mp.exp(x), 24, LINE, EDGES),
    "k1e": Case(special.k1e, lambda x: bessel_k(1, x) * mp.exp(x), 24, LINE, EDGES),
    "jv": Case(special.jv, bessel_j, 50, PLANE + NEGATIVE, (), NOWHERE_IN_WAVES + FALLING,
               lambda v, x: envelope(v, abs(x))),
    "yv": Case(special.yv, bessel_y, 50, PLANE, grid([0, 0.3, -1, -1.3], [0.0]),
               [*NOWHERE_IN_WAVES, (-0.5, 0, 0), (1e300, 5, -inf), (2, -1, nan)], envelope),
    "iv": Case(special.iv, bessel_i, 50, PLANE + NEGATIVE, (),
               [*NOWHERE, *FALLING, (0.3, inf, inf), (2e6, 1325486.8, nan)]),
    "ive": Case(special.ive, lambda v, x: bessel_i(v, x) * mp.exp(-abs(x)), 50,
                PLANE + NEGATIVE, (), [*NOWHERE, *FALLING, (0.3, inf, 0)]),
    "kv": Case(special.kv, bessel_k, 50, PLANE, (), RISING),
    "kve": Case(special.kve, lambda v, x: bessel_k(v, x) * mp.exp(x), 50, PLANE, (), RISING),
    "spherical_yn": Case(special.spherical_yn, spherical(bessel_y), 50, SPHERES, (),
                         [*NO_SPHERE, (0, 0, -inf), (3, 0, -inf), (1, inf, 0)],
                         lambda n, x: envelope(n + 0.5, x) * np.sqrt(pi / 2 / x)),
    "spherical_in": Case(special.spherical_in, spherical(bessel_i), 50, SPHERES, (),
                         [*NO_SPHERE, (0, 0, 1), (3, 0, 0), (1, inf, inf), (1, -inf, -inf)]),
    "spherical_kn": Case(special.spherical_kn, spherical(bessel_k), 50, SPHERES, (),
                         [*NO_SPHERE, (0, 0, inf), (1, inf, 0), (1, -1, nan)]),
    **{name: airy_case(kind) for kind, name in enumerate(["ai", "aip", "bi", "bip"])},
}
# fmt: on
FAMILY = Family(CASES)

SWEEPS = {
    "y0": lambda x: special.y0(4 * x),
    "y1": lambda x: special.y1(4 * x),
    "k0": special.k0,
    "k1": special.k1,
    "k0e": special.k0e,
    "k1e": special.k1e,
    "jv": lambda x: special.jv(2.3, 5 * x),
    "yv": lambda x: special.yv(-1.3, 5 * x),
    "iv": lambda x: special.iv(3, 2 * x - 2.5),
    "ive": lambda x: special.ive(0.8, x),
    "kv": lambda x: special.kv(5 / 3, x),
    "kve": lambda x: special.kve(-0.4, x),
    "spherical_yn": lambda x: special.spherical_yn(2, -5 * x),
    "spherical_in": lambda x: special.spherical_in(1, x - 1),
    "spherical_kn": lambda x: special.spherical_kn(2, x),
    **{f"airy {k}": lambda x, k=k: special.airy(4 * x - 9)[k] for k in range(4)},
}
BY_ORDER = {
    "jv by order": lambda x: special.jv(5 * x - 4, 3 + x),
    "iv by order": lambda x: special.iv(2 * x - 4, 1.5),
    "kv by order": lambda x: special.kv(x - 1, 0.5),
}


@pytest.mark.parametrize("name", CASES)
def test_values_match_mpmath(name, device):
    FAMILY.check_values(name, device)


def test_bounds_hold_the_values():
    check_bounds(SWEEPS | BY_ORDER, "cpu")


def test_derivatives_match_differences():
    check_slopes(lambda x: [f(x) for f in SWEEPS.values()])


def test_a_derivative_by_a_real_order_is_refused():
    with pytest.raises(gpuint.TraceError, match="kv by its parameter v"):
        check_slopes(lambda x: [special.kv(x, 2)])


def test_the_greatest_orders_keep_their_wronskians_and_recurrences():
    """Neighbouring orders come from different runs of a recurrence, or from different methods."""

    def residuals(v, x, z):
        j, y = ([f(v + k, x) for k in (-1, 0, 1)] for f in (special.jv, special.yv))
        i, k = ([f(v + k, z) for k in (0, 1)] for f in (special.iv, special.kv))
        return [
            (j[2] * y[1] - j[1] * y[2]) * pi * x / 2 - 1,
            (i[0] * k[1] + i[1] * k[0]) * z - 1,
            *((f[0] + f[2] - 2 * v / x * f[1]) / np.hypot(j[1], y[1]) for f in (j, y)),
        ]

    v = np.array([[4000.25], [999_998.5]])
    steps = np.r_[-12:12:0.25, 100, 1e4]
    with unoptimised():
        found = gpuint.vectorize(residuals)(
            v, v + steps * np.cbrt(v), 0.66274 * v + steps.clip(max=12), device="cpu"
        )
    assert np.all(abs(found) < 1e-12)  # the first cancels by the cube root of the order


def neighbours(v, x):
    return [
        *(f(v, x) for f in (special.hankel1, special.hankel2, special.hankel1e, special.hankel2e)),
        *(f(v, x) for f in (special.jve, special.yve, special.h1vp, special.h2vp)),
        *(f(v, x, n) for f in (special.jvp, special.yvp, special.ivp, special.kvp) for n in (1, 2)),
        *(f(v, x) for f in (special.yn, special.kn)),
        *(
            f(abs(v), x, derivative=True)
            for f in (special.spherical_yn, special.spherical_in, special.spherical_kn)
        ),
        special.spherical_jn(v, x, derivative=True),
        special.hankel1(1, x),
        *(f(v, -x) for f in (special.hankel1, special.hankel2, special.hankel1e)),
        *special.airye(x - 1),
    ]


@pytest.mark.filterwarnings("ignore:floating point number truncated")
def test_formulas_in_these_functions_match_scipy():
    v, x = np.transpose(grid([0, 0.3, -1.6, 4], [0.4, 1.5, 2.5, 200]))
    with unoptimised():
        found = gpuint.vectorize(neighbours)(v, x, device="cpu")
    np.testing.assert_allclose(found, np.transpose(neighbours(v, x)), 2e-12)


def test_integrals_with_singular_ends_and_tails_match_closed_forms():
    def f(x, v):
        return [
            special.k0(x),
            special.y0(x) * np.exp(-x),
            x ** (v + 0.5) * special.kv(v, x),
            special.jv(v, x) * np.exp(-x),
            special.ive(v, x) * np.exp(-x),
            special.airy(x)[0],
            special.airy(-x)[0] * np.exp(-x) + special.airy(x)[0] * np.exp(x),
        ]

    v = np.array([-0.6, 0, 5 / 3, 12.5])
    expected = [
        pi / 2,
        -np.sqrt(2) / pi * np.arcsinh(1),
        2 ** (v - 0.5) * special.gamma(0.75) * special.gamma(v + 0.75),
        (np.sqrt(2) - 1) ** v / np.sqrt(2),
        (2 - np.sqrt(3)) ** v / np.sqrt(3),
        1 / 3,
        np.exp(1 / 3),
    ]
    result = gpuint.quad(f, 0, inf, (v,), rtol=1e-10, device="cpu")
    assert np.all(result.success)
    np.testing.assert_allclose(result.value, np.transpose(np.broadcast_arrays(*expected)), 1e-9)


def test_a_box_whose_bound_nearly_overflows_is_still_split():
    """Near x = 0 the bound of K reaches the top of float64, for orders a little above 1."""
    result = gpuint.cubature(
        lambda p: special.kv(p[0], p[1]) * p[1] ** 2, [0, 0], [2, inf], rtol=1e-6, device="cpu"
    )
    expected = mp.quad(lambda v: 2 * mp.gamma((3 - v) / 2) * mp.gamma((3 + v) / 2), [0, 2])
    assert result.success
    assert result.value == pytest.approx(float(expected), 1e-6)
