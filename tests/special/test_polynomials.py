"""Orthogonal polynomials."""

import mpmath as mp
import numpy as np
import pytest
from scipy import special

import gpuint
from tests.maths.cases import Case, evenly, grid
from tests.special.harness import Family, check_bounds, check_slopes
from tests.trace.harness import trace

INF, NAN = np.inf, np.nan


def any_degree(function):
    """SciPy's own takes only integers, even in an empty array."""
    return lambda n, x: function(n, x) if np.size(n) else x


def by_angle(n, x):
    return mp.cos(n * mp.acos(x)).real


def second_kind(n, x):
    return (
        (n + 1) * x**n if abs(x) == 1 else (mp.sin((n + 1) * mp.acos(x)) / mp.sqrt(1 - x * x)).real
    )


def hermitenorm(n, x):
    return mp.hermite(n, x / mp.sqrt(2)) / mp.sqrt(2) ** n


def laguerre(n, alpha, x):
    return mp.laguerre(n, alpha, x, maxprec=20000, maxterms=10**5)


INTERVAL = [
    *grid([0, 1, 2, 3, 10, 41, -1, -2, -5], [*evenly(-1, 1, 4), 1, -1, 1.5, -1e5]),
    *grid([3000], [1 - 1e-9, 1 - 1e-4, 1 + 1e-7]),
]
LINE = [*grid([0, 1, 2, 7, 30, 150], [*evenly(-9, 9, 4), 1e-200, 25]), (250, 0.3), (2, 1e153)]
HALF_LINE = [*grid([0, 1, 2, 7, 60], [*evenly(0, 50, 4), 0, -3, 500]), (2000, 1e-4), (2000, 0.3)]
NO_DEGREE = [(n, 0.5, NAN) for n in (2.5, NAN, INF, 100_001, -1e300)] + [(0, NAN, NAN)]
OVERFLOWS = [(2, -1e300, INF), (3, -INF, -INF), (901, -30, -INF), (1, INF, INF), (0, INF, 1)]
EDGES = [*NO_DEGREE, *OVERFLOWS[:2], *OVERFLOWS[3:]]

# fmt: off
CASES = {
    "legendre": Case(special.eval_legendre, mp.legendre, 2, INTERVAL, (), NO_DEGREE + OVERFLOWS),
    "chebyt": Case(special.eval_chebyt, by_angle, 2, [*INTERVAL, (100_000, 0.3)], (),
                   NO_DEGREE + OVERFLOWS),
    "chebyu": Case(special.eval_chebyu, second_kind, 3, INTERVAL, (), NO_DEGREE + OVERFLOWS),
    "hermite": Case(any_degree(special.eval_hermite), mp.hermite, 2, LINE, (),
                    [*EDGES, (-1, 1, NAN), (901, -50, -INF), (901, 0, 0.0)]),
    "hermitenorm": Case(any_degree(special.eval_hermitenorm), hermitenorm, 2, LINE, (), EDGES),
    "laguerre": Case(special.eval_laguerre, lambda n, x: laguerre(n, 0, x), 2, HALF_LINE, (),
                     [*NO_DEGREE, (3, INF, -INF), (1, 1e300, -1e300)]),
    "genlaguerre": Case(special.eval_genlaguerre, laguerre, 2,
                        [(n, alpha, x) for n, x in HALF_LINE for alpha in (-0.9, 40.1)], (),
                        [(2, -1, 1, NAN), (2, NAN, 1, NAN), (2, INF, 1, NAN)]),
    "negative degree": Case(lambda n, x: special.eval_laguerre(n.astype(int), x), None, 0, [], (),
                            [(-1, 0.5, 0.0), (1, 0.5, 0.5)]),
}
# fmt: on
FAMILY = Family(CASES)

SWEEPS = {
    "legendre": lambda x: special.eval_legendre(21, 0.75 * x - 1.12),
    "chebyt": lambda x: special.eval_chebyt(5, x - 1.5),
    "chebyu": lambda x: special.eval_chebyu(4, x - 1.5),
    "hermite": lambda x: special.eval_hermite(6, 2 * x - 3),
    "hermitenorm": lambda x: special.eval_hermitenorm(3, 2 * x - 3),
    "genlaguerre": lambda x: special.eval_genlaguerre(8, 2.5, 9 * x - 2),
}


@pytest.mark.parametrize("name", CASES)
def test_values_match_mpmath(name, device):
    FAMILY.check_values(name, device)


def test_bounds_hold_the_values(fast_device):
    by_alpha = {"alpha": lambda x: special.eval_genlaguerre(5, 3 * x - 1, 4 + x)}
    check_bounds(SWEEPS | by_alpha, fast_device)


def test_derivatives_match_differences():
    check_slopes(lambda x: [*(f(x) for f in SWEEPS.values()), x + special.eval_legendre(0, x)])


def test_norms_over_an_infinite_range(fast_device):
    """The polynomials overflow where their weights underflow."""

    def f(x, n):
        hermite = special.eval_hermite(n, x) ** 2 * np.exp(-x * x)
        return [hermite, special.eval_genlaguerre(n, 3, x) ** 2 * np.exp(-x) * x**3]

    n = np.array([0, 1, 5, 60])
    result = gpuint.quad(f, 0, INF, (n,), device=fast_device)
    norms = [2.0 ** (n - 1) * special.factorial(n) * np.sqrt(np.pi), (n + 1) * (n + 2) * (n + 3)]
    np.testing.assert_allclose(np.asarray(result.value), np.transpose(norms), 1e-9)


@pytest.mark.parametrize("degree", [2.5, 100_001, np.nan])
def test_a_bad_constant_degree_is_refused(degree):
    with pytest.raises(gpuint.TraceError, match=r"eval_legendre with the degree .* a whole number"):
        trace(lambda x: special.eval_legendre(degree, x), np.ones(2))
