"""`grad` and `value_and_grad` of plain functions: their arguments, shapes, ties and refusals."""

import pickle

import dask.array as da
import mpmath
import numpy as np
import pytest
from numpy import cos, exp, sin, sqrt
from scipy import special

import gpuint
from gpuint import AccuracyWarning, TraceError, grad, value_and_grad, whole

RNG = np.random.default_rng(0)
LONG = RNG.normal(size=(2, 40))


def assert_close(got, expected):
    assert np.shape(got) == np.shape(expected)
    np.testing.assert_allclose(np.asarray(got), expected, 1e-13, 1e-14, equal_nan=False)


def test_the_values_axes_come_before_a_whole_arguments(device):
    def f(scale, matrix, unused, shift=0):
        return scale * matrix[0] * matrix[1] + shift

    matrices, scales = RNG.normal(size=(4, 2, 3)), np.arange(4)
    pair = value_and_grad(f, (1, 0, -1))(scales, whole(matrices, 2), 1, shift=2, device=device)
    value, (by_matrix, by_scale, by_unused) = pair
    assert_close(value, scales[:, None] * matrices.prod(1) + 2)
    assert_close(by_scale, matrices.prod(1))
    assert_close(by_unused, np.zeros((4, 3)))
    assert_close(by_matrix, np.einsum("b,bij,kj->bkij", scales, matrices[:, ::-1], np.eye(3)))


def test_long_arrays_beside_a_number(device):
    def f(u, v, scale):
        return scale * np.sum(sin(u) * v[1]) + u[3] ** 2

    u, v = LONG, LONG
    value, slopes = value_and_grad(f, (0, 1, 2))(whole(u), whole(v, 2), 2, device=device)
    assert_close(value, 2 * sin(u) @ v[1] + u[:, 3] ** 2)
    assert_close(slopes[0], 2 * cos(u) * v[1] + 2 * u * (np.arange(40) == 3))
    assert_close(slopes[1], np.stack([0 * u, 2 * sin(u)], 1))
    assert_close(slopes[2], sin(u) @ v[1])


@pytest.mark.parametrize("n", [3, 40])
def test_hessians(n):
    x = LONG[0, :n]
    expected = np.diag(6 * x)
    expected[0, 1] = expected[1, 0] = 1
    assert_close(grad(grad(lambda v: np.sum(v**3) + v[0] * v[1]))(whole(x)), expected)


def test_the_second_derivative_of_a_long_product_where_factors_are_0():
    roots = np.r_[0, 0.25, 0.25, 0.5, 0.5, 0.5, np.full(14, -1)]
    x = np.array([0, 0.25, 0.5, -0.25])
    expected = np.polyval(np.polyder(np.poly(roots), 2), x)
    got = grad(grad(lambda x: np.prod(x - roots)))(x)
    np.testing.assert_allclose(np.asarray(got), expected, 1e-11, 1e-10)


def test_an_inner_derivative_is_by_its_own_argument_alone():
    def f(x):
        value, slopes = value_and_grad(lambda y, z: x * y * y + z, (0, 1))(x, [x, 2])
        return x * slopes[0][0] + value[1]

    assert_close(grad(f)([1, 2]), [9, 36])


def test_complex_values_loops_and_special_functions_on_the_way():
    def f(x):
        z, terms = x + 0.5j, LONG[0] * x
        loops = np.max(terms) + np.prod(1 + terms / 9) + special.logsumexp(terms)
        return abs(sqrt(z) / z**2.5) + loops + special.digamma(x) + 1j * np.log(z).imag

    x = np.array([0.3, 2])
    terms = x[:, None] * LONG[0]
    loops = LONG[0].max() + np.prod(1 + terms / 9, 1) * np.sum(LONG[0] / (9 + terms), 1)
    loops += special.softmax(terms, 1) @ LONG[0]
    size = x * x + 0.25
    assert_close(grad(f)(x), loops - 2 * x / size**2 + special.polygamma(1, x) - 0.5j / size)


def test_derivatives_keep_their_digits_in_tails():
    def ours(x):
        scaled = (
            special.i0e(1e9 * x),
            special.i1e(-1e9 * x),
            special.k0e(1e4 * x),
            special.k1e(1e4 * x),
        )
        return np.tanh(x), special.expit(2 * x), np.expm1(-2 * x), special.erfcx(x**7), *scaled

    def exact(x):
        scaled = [
            mpmath.besseli(n, sign * 1e9 * x) / mpmath.exp(1e9 * x) for n, sign in ((0, 1), (1, -1))
        ]
        scaled += [mpmath.besselk(n, 1e4 * x) * mpmath.exp(1e4 * x) for n in (0, 1)]
        erfcx = mpmath.erfc(x**7) * mpmath.exp(x**14)
        return mpmath.tanh(x), mpmath.sigmoid(2 * x), mpmath.expm1(-2 * x), erfcx, *scaled

    for x in 2.0, 2.2, 20.0:
        with mpmath.workdps(90):
            above, below = (np.array(exact(x + side * mpmath.mpf(1e-20))) for side in (1, -1))
            expected = ((above - below) / 2e-20).astype(float)
        np.testing.assert_allclose(grad(ours)(x, device="cpu"), expected, 1e-10)


def test_a_special_case_for_one_point_does_not_make_the_derivative_0():
    def curved(k):
        return np.sinh(sqrt(k)) / sqrt(k) if k > 0 else sin(sqrt(-k)) / sqrt(-k) if k < 0 else 1

    def f(x):
        return exp(x * x) + sqrt(1 + x * x) + special.xlogy(x, 2 + x), 1 if x == 0 else exp(x)

    assert_close(grad(f)(0), [np.log(2), 1])
    assert_close(grad(grad(f))(0), [4, 1])
    assert np.isnan(grad(curved)(0))


def test_overflow_in_a_divisor_and_a_value_that_is_nan():
    got = grad(lambda x: (1 / (1 + exp(x)), np.log(x)))([800, -800])
    assert_close(got[:, 0], [0, 0])
    assert got[0, 1] == 1 / 800
    assert np.isnan(got[1, 1])


def test_an_error_that_some_elements_raise_is_reported():
    def square(x):
        if x < 0:
            raise ValueError("negative")
        return x * x

    with pytest.warns(AccuracyWarning, match="grad: 1 of 2 .* ValueError: negative"):
        assert grad(square)([-1, 2])[1] == 4


def cube(x):
    return x**3


def test_with_jit_pickle_and_dask():
    for made in (
        gpuint.jit(grad(cube)),
        grad(gpuint.jit(cube)),
        pickle.loads(pickle.dumps(grad(cube))),
    ):
        assert [made(x) for x in (1, 2.0)] == [3, 12]
    value, slope = value_and_grad(cube)(da.arange(4.0, chunks=2))
    assert_close(np.array(da.compute(value, slope)), [[0, 1, 8, 27], [0, 3, 12, 27]])


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: grad(sin, 0.0), TypeError, "argnums is 0.0, but must be an int"),
        (lambda: grad(sin, ()), TypeError, "argnums is"),
        (lambda: grad(sin, 1)(1), TypeError, "argnums is 1, but 1 arguments come by position"),
        (lambda: grad(sin, (0, -1))(1), ValueError, "names an argument twice"),
        (lambda: grad(sin)(1j), TypeError, "argument 1 .* must be real, but is complex"),
        (lambda: grad(len)("text"), TypeError, "must be real, but is a str"),
        (lambda: grad(np.sum)(whole(np.ones(4097))), ValueError, "4097 values whole"),
        (lambda: value_and_grad(sin)(1, out=np.empty(())), TypeError, "several results"),
        (lambda: grad(lambda v: special.kv(v, 1))(1), TraceError, "kv by its parameter v"),
    ],
)
def test_refusals(call, kind, words):
    with pytest.raises(kind, match=words):
        call()
