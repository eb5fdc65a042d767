"""Small matrices and running extremes, against NumPy's values."""

import numpy as np
import pytest
from numpy import linalg as by_name
from numpy.linalg import det
from scipy import linalg

import gpuint
from tests.trace.harness import Suite, assert_close, expressions

RANDOM = np.random.default_rng(0)
M = RANDOM.normal(size=(8, 3, 3))
M[0, 0, 0], M[1, :, 0] = 0, [1e-20, 1, 0]  # which need pivots
X = RANDOM.uniform(0.1, 1, 8)
LARGE = RANDOM.normal(size=(20, 20))

SUITE = Suite(
    expressions(
        "m, x",
        """
        [np.linalg.det(m), np.linalg.det(m[:2, :2]), np.linalg.det(m[:1, :1])]
        [*np.linalg.slogdet(m), np.linalg.slogdet(m * x)[1], np.linalg.det([[1, x], [2, 3]])]
        [np.linalg.inv(m), np.linalg.solve(m, m.T), linalg.inv(m, check_finite=False)]
        [np.linalg.solve(m, [1, x, 2]), linalg.solve(m, m[0]), np.linalg.solve(m + 1j * x, m[1])]
        [*np.linalg.solve(large[:4, :4] * np.r_[0, 1, 1, 1] + x * np.eye(4)[::-1], large[5, :4])]
        [np.linalg.det(large[:5, :5] + x), *np.linalg.slogdet(large[:4, :4] + 1j * x)]
        np.linalg.solve(large, x * large[0])
        [np.linalg.cholesky(m @ m.T), linalg.cholesky(m @ m.T), linalg.cholesky(m @ m.T, lower=1)]
        np.linalg.cholesky(np.array([[2, 1j * x], [-1j * x, 3]]))
        [det([[1, x], [2, 3]]), by_name.det(np.asarray([[1, x], [2, 3]]))]
        [*np.linalg.slogdet(1e-150 * m), *np.linalg.slogdet(1e200 * m[1:, 1:])]
        np.linalg.det(m * large[:, :1, None])
        np.linalg.inv(np.stack([m[:2, :2], m[1:, 1:]]))
        [np.maximum.accumulate(m), np.minimum.accumulate(m, axis=1), np.add.accumulate(m)]
        [np.maximum.reduce(m), np.add.reduce(m, 1), np.maximum.accumulate(x * large[0])[:3]]
        """,
        linalg=linalg,
        large=LARGE,
        by_name=by_name,
        det=det,
    ),
    gpuint.whole(M, 2),
    X,
)


@pytest.mark.parametrize("name", SUITE.names, ids=range(len(SUITE.names)))
def test_a_function_gives_numpys_values(name, fast_device):
    SUITE.check(name, fast_device, 1e-11, 1e-12)


def test_only_a_matrix_without_a_factor_fails():
    def f(x):
        m = np.array([[1, x], [x, 1]])
        return np.linalg.inv(m)[0, 0] + np.linalg.cholesky(m + np.eye(2))[0, 0]

    with pytest.warns(gpuint.AccuracyWarning, match="2 of 3.*Singular matrix.*positive definite"):
        got = gpuint.vectorize(f)([0.5, 1, 3], device="cpu")
    assert_close(got, [4 / 3 + np.sqrt(2), np.nan, np.nan])


def test_a_long_path_has_its_running_maximum(fast_device):
    def drawdown(u):
        path = np.cumsum(u - 0.5)
        return np.max(np.maximum.accumulate(path) - path)

    paths = np.cumsum(np.random.default_rng(1).uniform(-0.5, 0.5, (10**5, 40)), 1)
    expected = np.max(np.maximum.accumulate(paths, 1) - paths, 1).mean()  # within 0.002
    got = gpuint.qmc.integrate(drawdown, 0, [1] * 40, n=2**12, rng=0, device=fast_device)
    assert abs(float(got.value) - expected) < 0.02


def test_a_matrix_of_nearly_one_rank_keeps_its_digits(fast_device):
    def determinant(r):
        return np.linalg.det(np.array([[1, r, r], [r, 1, r], [r, r, 1]]))

    r = 1 - np.array([1e-3, 1e-5])
    assert_close(
        gpuint.vectorize(determinant)(r, device=fast_device), (1 - r) ** 2 * (1 + 2 * r), 1e-10
    )


def test_a_nearly_singular_system_has_a_small_residual_and_overflow_is_reported():
    def f(scale, r):
        m, b = scale * np.array([[1, r, r], [r, 1, r], [r, r, 1]]), np.array([0.7, 0.7, 0.7])
        return b @ np.linalg.solve(m, b) * scale

    r = 1 - np.array([1e-7, 1e-12, 0.5])
    with pytest.warns(gpuint.AccuracyWarning, match="1 of 3.*other units"):
        got = gpuint.vectorize(f)([1, 3, 6e102 * 1.2], r, device="cpu")
    assert_close(got, [*1.47 / (1 + 2 * r[:2]), np.nan])


def test_a_smooth_solution_is_no_trouble_to_the_guard(fast_device):
    def f(x):
        return np.linalg.solve(np.array([[1, x, 0], [-x, 1, 0], [0, 0, 2]]), [1, 0, 0])[0]

    result = gpuint.quad(f, 0, 2, device=fast_device)
    assert_close(result.value, np.arctan(2), 1e-10)
    assert result.nfev < 200
