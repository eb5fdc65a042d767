"""`cubature` and `qmc.integrate` under both libraries. Values are closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gpuint

P = np.array([0.5, 2.0])


@gpuint.jit
def wave(x, k, centre):
    return np.exp(1j * k * x[0] - (x[1] - centre) ** 2)


def test_cubature_by_limits_and_args_with_a_derivative_that_is_zero(library):
    def integral(b, k, centre):
        result = library.gpuint.cubature(wave, [0, -np.inf], [b, np.inf], (k, centre), rtol=1e-8)
        return library.xp.stack([result.value.real, result.value.imag], -1)

    b, k, root = 1.5, P, np.sqrt(np.pi)
    value, end = np.expm1(1j * k * b) / (1j * k) * root, np.exp(1j * k * b) * root
    given = [*map(library.array, (b, k, 0.3))]
    slopes = library.vmap(library.jacrev(integral, (0, 1, 2)), (None, 0, None))
    wanted = value, end, (b * end - value) / k, 0 * k
    for got, expected in zip([integral(*given), *slopes(*given)], wanted, strict=True):
        assert_allclose(library.numpy(got) @ [1, 1j], expected, 1e-7, 1e-7)
    library.check(integral, b, k, 0.3)


def test_qmc_passes_the_librarys_check_to_second_order(library):
    f = gpuint.jit(lambda x, p: np.exp(-p * x))

    def integral(b, p):
        return library.gpuint.qmc.integrate(f, 0, b, (p,), n=256, rng=1).value

    got = integral(library.array(1.5), library.array(P))
    assert_allclose(library.numpy(got), -np.expm1(-1.5 * P) / P, 1e-4)
    library.check(integral, 1.5, P, order=2)


def test_the_gradient_of_a_logarithm_that_would_underflow_by_a_long_argument(library):
    def evidence(c):
        f = lambda x, c: np.sum(c * x) - 2000  # noqa: E731
        return library.gpuint.qmc.integrate(f, 0, [1] * 20, (gpuint.whole(c),), log=True, rng=2)[0]

    c = np.linspace(0.05, 0.3, 20)
    given = library.array(c)
    assert abs(library.numpy(evidence(given)) + 2000 - np.log(np.expm1(c) / c).sum()) < 1e-4
    slope = library.compile(library.grad(evidence))(given)
    assert_allclose(library.numpy(slope), -1 / np.expm1(-c) - 1 / c, 3e-4)
    with pytest.raises(TypeError, match="first derivatives only"):
        library.hessian(evidence)(given)


@pytest.mark.parametrize("name", ["cubature", "qmc"])
def test_a_moving_edge_is_refused(library, name):
    integrate = library.gpuint.cubature if name == "cubature" else library.gpuint.qmc.integrate

    def disc(radius, side):
        return integrate(lambda x, r: x @ x < r * r, [0, 0], [side, 1], (radius,)).value

    def kink(p):
        return integrate(lambda x, p: abs(x[0] - p), 0, [1, 1], (p,)).value

    radius, side = library.array(0.5), library.array(1.0)
    for derivative in (
        lambda: library.grad(disc)(radius, 1.0),
        lambda: library.grad(disc, 1)(radius, side),
        lambda: library.hessian(kink)(radius),
    ):
        with pytest.raises(gpuint.TraceError, match=r"test_boxes.py:.* step moves"):
            derivative()


def test_a_jump_at_a_pole_or_at_the_end_of_a_domain_is_flagged_where_it_lies_in_the_box(library):
    def f(x, p):
        return np.arctan(1 / (x[0] - p[0])) + np.isnan(np.log(p[1] - x[1]))

    def integral(p):
        return library.gpuint.cubature(f, [0, 0], [1, 1], (gpuint.whole(p),)).value

    for place in [0.3, 2], [2, 0.3]:
        with pytest.warns(gpuint.AccuracyWarning, match="f jumps at a place that moves"):
            assert np.isnan(library.numpy(library.grad(integral)(library.array(place)))).all()
    beyond = library.array([2.0, 2.0])
    slopes, bends = library.grad(integral)(beyond), library.hessian(integral)(beyond)
    np.testing.assert_allclose(library.numpy(slopes), [np.pi / 4 - np.arctan(0.5), 0], 1e-8)
    np.testing.assert_allclose(library.numpy(bends), [[1 / 5 - 1 / 2, 0], [0, 0]], 1e-8)
