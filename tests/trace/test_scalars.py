"""Elementwise functions of real, integer and complex numbers."""

import numpy as np
import pytest
from scipy.special import spherical_jn

import gpuint
from tests.maths.cases import CASES
from tests.special.harness import Family
from tests.trace.harness import Suite, assert_close, expressions, grid

VALUES = [np.nan, -np.inf, -7.5, -2, -1, -0.5, -0.0, 0.0, 0.3, 0.5, 1, 2.5, 3, np.inf]

EXACT = Suite(
    expressions(
        "x, y",
        """
        [x + y, x - y, x * y, x / y, -x, +x, abs(x), 2 - x, 2 / x, x * x, np.sqrt(x)]
        [x // y, x % y, *divmod(x, y), 7 // x, 7 % x, np.fmod(x, y)]
        [x < y, x <= y, x > y, x >= y, x == y, x != y, 1 < x, 1 >= x]
        [(x > 0) & (y > 0), (x > 0) | (y > 0), (x > 0) ^ (y > 0), ~(x > 0), True & (x > 0)]
        [np.logical_and(x, y), np.logical_or(x, y), np.logical_xor(x, y), np.logical_not(x)]
        [np.floor(x), np.ceil(x), np.trunc(x), np.rint(x), np.round(x, 1), np.round(10 * x, -1)]
        [np.sign(x), np.copysign(x, y), np.heaviside(x, y), np.fabs(x)]
        [np.isnan(x), np.isinf(x), np.isfinite(x), np.isclose(x, y), np.signbit(np.fmin(x, 9))]
        [np.maximum(x, y + 9), np.minimum(x, y + 9), np.fmax(x, y + 9), np.fmin(x, y + 9)]
        [np.clip(x, -1, 2), np.clip(x, None, 1), np.clip(1, x + 9, y + 9), x.clip(0.25)]
        [np.where(x, y, 2), np.where(x > y, x, y), np.where(x > 0, 1, -1)]
        np.select([x > 1, x > 0, y > 0], [x, y, 5], -1)
        np.piecewise(x, [x > 0, x > 1], [lambda t: 2 * t, 7, lambda t: -t])
        [np.nan_to_num(x), np.nan_to_num(x, nan=1, posinf=2, neginf=3)]
        [x**0, x**1, x**2, x**-1, np.square(x), np.reciprocal(x), np.deg2rad(x), np.degrees(x)]
        [x.real, x.imag, np.conj(x), np.zeros_like(x), np.ones_like(x), np.full_like(x, 3)]
        [1 * (x > 0) + (y > 0), sum(x > t for t in range(3)), (x > 0) * y, (x > 0) * (y > 0)]
        [np.isscalar(x), np.ndim(x), x == None, x != "text", np.iterable(x), x + 0.0]
        """,
    ),
    *grid(VALUES, VALUES),
    is_optimised=True,
)


@pytest.mark.parametrize("name", EXACT.names)
def test_arithmetic_is_numpys_to_the_sign_of_zero(name, device):
    got, expected = EXACT.check(name, device, rtol=0)
    assert np.array_equal(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))


ROUNDED = Suite(
    expressions(
        "x, y",
        """
        [x**3, x**-3, x**16, x**17, x**2.0, x**y, 2**x, np.float_power(x, 3)]
        [*(x ** np.arange(-1, 3)), *(np.array([0.5, 2]) ** x)]
        [np.logaddexp(x, y), np.logaddexp2(x, y), np.angle(x), np.angle(x, deg=True)]
        [special.xlogy(x, y), special.xlog1py(x, y), special.logit(x), special.expm1(x)]
        [np.polyval([1, -2, 0.5], np.clip(x, -9, 9)), np.polyval([x, y, 1], np.clip(y, -9, 9))]
        [np.poly1d([3, 1])(np.clip(x, -9, 9)), Chebyshev([1, 2, 3])(np.clip(x, -9, 9))]
        """,
        Chebyshev=np.polynomial.Chebyshev,
    ),
    *grid(VALUES, VALUES),
)


@pytest.mark.parametrize("name", ROUNDED.names)
def test_composite_functions_match_numpy(name, fast_device):
    ROUNDED.check(name, fast_device, rtol=4e-15)


INTEGERS = Suite(
    expressions(
        "n, m",
        """
        [-n, n * m, n * -1, n - m, n // m, n % m, n / m, 1 / -n, np.arctan2(-n, -1), n**3]
        [(n * 0.3).astype(int), np.floor(n * 0.3), (n > 0).astype(float) + (m > 0), n * -1.0]
        np.where(n % 2 == 0, n, -n) * 1.0
        """,
    ),
    *grid(np.arange(-3, 4, dtype=np.int8), [-2, 1, 3]),
)


@pytest.mark.parametrize("name", INTEGERS.names)
def test_an_integer_zero_has_no_sign(name, fast_device):
    got, expected = INTEGERS.check(name, fast_device, rtol=1e-15)
    assert np.array_equal(np.signbit(got), np.signbit(expected))


def plane():
    """Return points on both sides of the axes, which hold every branch cut."""
    re, im = grid(*[[-3, -0.6, -0.0, 0.0, 1e-9, 0.4, 2]] * 2)
    z = np.stack([re, im], -1).view(complex)[:, 0]
    return z[z != 0]


COMPLEX_FUNCTIONS = (
    "sqrt exp exp2 expm1 log log2 log10 sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh "
    "arccosh arctanh sinc square reciprocal conj rint abs angle real imag isnan isfinite"
)
COMPLEX = Suite(
    expressions(
        "z, x",
        "\n".join(f"np.{name}(z)" for name in COMPLEX_FUNCTIONS.split())
        + """
        special.log1p(z + 0.5j)
        [z + x, x - z, z * x, z / x, x / z, z * z.conjugate(), z / (z + 1j), -z, 1j * z, z / 2j]
        [z**0, z**2, z**-3, z**0.5, z**x, x**z, (z + 5) ** z, 2**z, 0**(z + 4)]
        [z == z.real, z != 0, np.isclose(z, 2)]
        [np.where(x > 0, z, 1), np.exp(1j * x), np.zeros_like(z), x.astype(complex)]
        """,
    ),
    plane(),
    np.resize([-1.5, 0.7, 2.0], len(plane())),
)


@pytest.mark.parametrize("name", COMPLEX.names)
def test_complex_functions_have_numpys_branch_cuts(name, fast_device):
    COMPLEX.check(name, fast_device, rtol=1e-14, atol=1e-16)


CUTS = Suite(
    expressions(
        "x",
        """
        [np.sqrt(x + 0j), np.sqrt(x - 0j), np.sqrt(-(x + 0j)), np.sqrt(x.astype(complex))]
        [np.sqrt(1 - (x + 0j) ** 2), np.sqrt(-((x + 0j) ** 2) + 1), np.sqrt(1 + -(x + 0j))]
        [np.sqrt(-2 * (x + 0j)), np.sqrt((x + 0j) * x - 5), np.sqrt(x * (1 + 0j))]
        [np.sqrt((x + 0j) / -2), np.sqrt(-(x + 0j) / 2), np.sqrt(1 / (x + 0j))]
        [np.sqrt((1j * x) ** 2), np.sqrt(1 + (1j * x) ** 2), np.log(x * (1.5 + 0j) ** 2 - 1)]
        """,
    ),
    np.array([-3, -0.5, 0.5, 3]),
)


@pytest.mark.parametrize("name", CUTS.names)
def test_a_real_number_made_complex_falls_on_numpys_side_of_a_cut(name, fast_device):
    CUTS.check(name, fast_device, atol=1e-16)


# Each keeps values of order one, away from poles and cuts, so that errors cannot grow large.
STEPS = "({} + {})|({} - {})|({} * {} / 2)|({} / (2 + abs({})))|np.sin({} / 2)|np.exp(-abs({}))"
STEPS += "|np.sqrt(1 + abs({}))|np.where(x > y, {}, {})|({} ** 2 / 3)|-{}"
REAL_STEPS = STEPS + "|np.maximum({}, {})|np.hypot({}, {})|np.tanh({})|special.erf({})"
COMPLEX_STEPS = STEPS + "|(1j * {})|np.conj({})|np.real({})|np.exp(1j * np.imag({}))"


def random_expression(rng, steps, leaves, depth):
    if depth == 0:
        return rng.choice(leaves).format(rng.uniform(0.1, 1))
    step = rng.choice(steps.split("|"))
    depths = [depth - 1, rng.integers(depth)]
    return step.format(*(random_expression(rng, steps, leaves, d) for d in depths))


def random_suite():
    rng = np.random.default_rng(5)
    real = ["x", "y", "{:.2f}", "np.mean(np.cos(x * t))"]
    lines = [random_expression(rng, REAL_STEPS, real, 4) + " + x" for _ in range(25)]
    lines += [
        random_expression(rng, COMPLEX_STEPS, [*real, "z", "z", "{:.2f}j"], 4) + " + z"
        for _ in range(25)
    ]
    x, y, re, im = rng.uniform(-1, 1, (4, 50))
    return Suite(expressions("x, y, z", "\n".join(lines), t=rng.random(20)), x, y, re + 1j * im)


RANDOM = random_suite()


@pytest.mark.parametrize("name", RANDOM.names, ids=range(len(RANDOM.names)))
def test_random_expressions_match_numpy(name, fast_device):
    RANDOM.check(name, fast_device, atol=1e-14)


LIBRARY = Family(CASES)


@pytest.mark.parametrize("name", CASES)
def test_library_functions_match_mpmath(name, device):
    LIBRARY.check_values(name, device)


BESSEL = Suite(
    expressions(
        "n, x",
        """
        [special.jv(n, x), special.jn(2, x), special.jv(-3.0, x), special.jv(2 * n + 1, x)]
        special.jv(np.arange(30), x).sum()
        [spherical_jn(n, x), special.spherical_jn(2, z=x), spherical_jn(n, 2.0)]
        [spherical_jn(n, x, derivative=True), *spherical_jn([0, 1], x, True)]
        """,
        spherical_jn=spherical_jn,
    ),
    *grid([0, 1, 4], [0.0, 0.5, 3, 20]),
)


@pytest.mark.parametrize("name", BESSEL.names)
def test_bessel_orders_may_be_captured_or_traced(name, fast_device):
    BESSEL.check(name, fast_device, atol=1e-14)


def test_small_integers_do_not_wrap_around(fast_device):
    n = np.array([200, 3], np.uint8)
    square = gpuint.vectorize(lambda n: n * n - 100)
    assert_close(square(n, device=fast_device), [39900, -91], 0)
