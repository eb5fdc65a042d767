"""The Faddeeva function, the Voigt profile, and erf of a complex number."""

import mpmath as mp
import numpy as np
import pytest
from scipy import special

import gpuint
from gpuint import Status
from tests.maths.cases import Case, by_ratio, evenly, grid, pairs
from tests.special.harness import Family, check_bounds, check_slopes

INF, NAN = np.inf, np.nan


def wofz(x, y):
    z = mp.mpc(x, y)
    if abs(z) > 1e6 and y >= 0:
        return 1j / mp.sqrt(mp.pi) / z * (1 + 1 / (2 * z * z))
    with mp.extradps(60):  # for the smaller part, and for the phase
        return mp.exp(-z * z) * mp.erfc(-1j * z)


def voigt(x, sigma, gamma):
    if sigma == 0 or gamma == 0:
        return mp.npdf(x, 0, sigma) if sigma else gamma / mp.pi / (x * x + gamma * gamma)
    with mp.extradps(10):
        width = mp.sqrt(2) * sigma
        return wofz(x / width, gamma / width).real / mp.sqrt(mp.pi) / width


def parts(function, reference, points, exact=(), is_relative=False):
    """Return a case for each part of a function of x + iy. Their errors are of its modulus."""

    def case(part, k):
        def library(x, y):
            return getattr(function(x + 1j * y), part)

        def modulus(x, y):
            return abs(function(x + 1j * y))

        rows = [(x, y, answers[k]) for x, y, *answers in exact]
        envelope = None if is_relative else modulus
        return Case(
            library, lambda *z: getattr(reference(*z), part), 40, points, (), rows, envelope
        )

    name = function.__name__ + "_above" * is_relative
    return {f"{name}.{part}": case(part, k) for k, part in enumerate(("real", "imag"))}


def of_z(reference):
    return lambda x, y: reference(mp.mpc(x, y))


ABOVE = [
    *pairs(evenly(-8, 8, 20), evenly(0, 8, 21)),
    *pairs(evenly(0, 12, 12), by_ratio(1e-40, 1, 12)),
    *grid([1e-20, 0.125, 0.25, 6.5, 26], [1e-20, 6.28, 6.29]),
    *grid([1, -1e7, 2e9, 1e150], [1e-5, 1e8, 1e150]),
]
PLANE = [
    *pairs(evenly(-4, 4, 16), evenly(-4, 4, 17)),
    *grid([-0.14, 1e-20, 0.15], [-0.14, 1e-21]),
    *[(-20, -25), (25, -3), (1e3 + 0.1, -1e3 - 0.101), (1e7 + 0.3, -1e7 - 0.3)],
]
NO_NUMBER = [(NAN, 1, NAN, NAN), (1, NAN, NAN, NAN)]
LINES = [
    *grid([0, 0.3, -2.5, 11, 1e4, 1e100], [(0.3, 0.2), (0.3, 0), (0, 0.2), (1e-12, 1), (2, 1e-30)]),
    *[(4.1e-20, (3e-21, 1e-65)), (3.85e-19, (1e-20, 0)), (1, (0, 1e-200)), (1e200, (1e199, 1))],
]
LINE_EDGES = [(0, 0, 0, INF), (1, 0, 0, 0.0), (INF, 1, 1, 0.0), (1, INF, 1, 0.0), (1, 1, INF, 0.0)]
NO_LINE = [(1, -1, 1), (1, 1, -1), (NAN, 1, 1), (NAN, 0, 0), (1, NAN, 0), (1, 0, NAN)]

# fmt: off
CASES = {
    **parts(special.wofz, wofz, ABOVE, [*NO_NUMBER, (INF, 1, 0.0, 0.0)], is_relative=True),
    **parts(special.wofz, wofz, PLANE, [(0, -40, INF, 0.0), (1e9, -1e9, NAN, NAN)]),
    **parts(special.erf, of_z(mp.erf), PLANE, [*NO_NUMBER, (0, 40, 0.0, INF)]),
    "erf beside the axis": parts(special.erf, of_z(mp.erf), grid([-1e-9, 1e-3, 0.1], [0.3, 4.8]),
                                 is_relative=True)["erf_above.real"],
    "erfc": parts(special.erfc, of_z(mp.erfc), PLANE, [(INF, 1, 0.0, 0.0)])["erfc.real"],
    "erfi": parts(special.erfi, of_z(mp.erfi), PLANE)["erfi.real"],
    "erfcx": parts(special.erfcx, lambda x, y: wofz(-y, x), PLANE)["erfcx.imag"],
    "voigt_profile": Case(special.voigt_profile, voigt, 12, [(x, *widths) for x, widths in LINES],
                          (), [*LINE_EDGES, *((*row, NAN) for row in NO_LINE)]),
}
# fmt: on
FAMILY = Family(CASES)

SWEEPS = {
    "voigt_profile": lambda x: special.voigt_profile(4 * x - 5, 0.7, 0.1),
    "its widths": lambda x: special.voigt_profile(1.5, x, 0.3 * x),
    "wofz.real": lambda x: special.wofz(3 * x - 4 + 1j * (x - 1)).real,
    "wofz.imag": lambda x: special.wofz(4 * x - 5 + 0.1j * x).imag,
    "erf.real": lambda x: special.erf((1 - 1j) * x).real,
    "erf.imag": lambda x: special.erf(x - 1 + 1j * x).imag,
    "erfc.real": lambda x: special.erfc(2 * x - 3 + 1j * x).real,
}


@pytest.mark.parametrize("name", CASES)
def test_values_match_mpmath(name, device):
    FAMILY.check_values(name, device)


def test_bounds_hold_the_values(fast_device):
    check_bounds(SWEEPS, fast_device)


def test_derivatives_match_differences():
    def wings(x):  # where the differential equation would cancel
        far = [1e8 * special.wofz(1e8 * x + 1j).imag, special.wofz(12 * x + 2j).real]
        return far + [special.voigt_profile(x, sigma * x, x * x) for sigma in (0, 1e-7, 0.1)]

    check_slopes(lambda x: [*(f(x) for f in SWEEPS.values()), *wings(x)])


def test_quad_finds_a_narrow_line_in_any_units(fast_device):
    centre = np.array([0.37, 0.37, 0.37, 100, 3e-19, 1e21])
    sigma, gamma = [1e-6, 1e-6, 0, 1e-6, 1e-20, 1e20], [1e-6, 0, 1e-6, 1e-2, 1e-21, 1e18]

    def f(x, centre, sigma, gamma):
        return np.exp(-x * x) + special.voigt_profile(x - centre, sigma, gamma)

    result = gpuint.quad(f, -INF, INF, (centre, sigma, gamma), device=fast_device)
    np.testing.assert_allclose(np.asarray(result.value), 1 + np.sqrt(np.pi), 1e-9)
    assert np.all(np.asarray(result.nfev) < 6000)


def test_qmc_reports_a_line_that_its_points_have_missed():
    def f(x, gamma):
        return 3 * x[0] ** 2 + special.voigt_profile(x[0] - 0.37, 1e-9, gamma)

    with pytest.warns(gpuint.AccuracyWarning):
        result = gpuint.qmc.integrate(f, 0, [1], ([1e-9, 0],), n=1024, rng=1, device="cpu")
    assert np.all(result.status == Status.LIMIT)
    assert np.all(abs(result.value - 2) < 3 * result.error)
