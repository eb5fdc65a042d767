"""Tables in kernels. Those with the same kinds of segments share one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import gpuint


def test_a_kernel_gives_the_functions_values(device):
    functions = [
        (special.k0, 0, 700),
        (lambda x: (1 - x) ** -0.5 * np.exp(1j * x), -1, 1),
        (lambda x: np.sin(1e30 * x), 0, 1e-29),
    ]
    tables = [gpuint.tabulate(*each) for each in functions]
    x = np.array([-2, -1, 1e-90, 1e-30, 0.5, 1 - 1e-9, 600, 700, 701, np.nan])
    got = gpuint.vectorize(lambda x: [table(x) for table in tables])(x, device=device)
    for (g, a, b), column in zip(functions, np.asarray(got).T, strict=True):
        is_inside = (a <= x) & (x <= b)
        assert_allclose(column[is_inside], g(x[is_inside]), 1e-12)
        assert np.isnan(column[~is_inside]).all()


@pytest.mark.parametrize(
    ("g", "b", "expected"),
    [
        (lambda x: x**-0.5, 1, 2),
        (lambda x: x**-0.9 * np.exp(-x), 3, special.gamma(0.1) * special.gammainc(0.1, 3)),
        (lambda x: (1 - x) ** -0.9, 1, 10),
        (lambda x: 1 / np.sqrt(1 - x * x), 1, np.pi / 2),
        (np.log, 1, -1),
    ],
)
def test_integrals_from_singular_ends(g, b, expected, fast_device):
    result = gpuint.quad(gpuint.tabulate(g, 0, b), 0, b, device=fast_device)
    assert_allclose(float(result.value), expected, 1e-10)
    assert int(result.nfev) < 3000


def test_a_divergent_integral_stays_one():
    with pytest.warns(gpuint.AccuracyWarning, match="DIVERGENT"):
        gpuint.quad(gpuint.tabulate(lambda x: 1 / x, 0, 1), 0, 1, device="cpu")


def test_pieces_do_not_count_towards_the_limit(fast_device):
    table = gpuint.tabulate(np.cos, 0, 1000)
    result = gpuint.quad(gpuint.jit(table), 0, 1000, limit=20, device=fast_device)
    assert_allclose(float(result.value), np.sin(1000), 1e-10)
    assert int(result.nfev) > 200 * 23


def test_an_integral_beyond_the_range_is_flagged():
    with pytest.warns(gpuint.AccuracyWarning, match="NOT_FINITE"):
        gpuint.quad(gpuint.tabulate(np.cos, 0, 1), 0, 1.001, device="cpu")


def test_a_stiff_solver_takes_its_derivative(fast_device):
    rate = gpuint.tabulate(lambda y: 1e6 * (y - 1), 0, 3)
    got = gpuint.ode.solve(lambda t, y: -rate(y), (0, 9), [2], method="rodas", device=fast_device)
    assert_allclose(np.asarray(got.y), 1, 1e-8)
    assert int(got.nsteps) < 500
