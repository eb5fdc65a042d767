"""`vectorize`, `fixed_quad` and `quad` under both libraries. Values are closed forms."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose

import gpuint
from gpuint import Status

P = np.array([0.5, 1.0, 2.0])


def decay(x, p):
    return np.exp(-p * x)


def test_every_transform_of_an_integral(library):
    xp, p = library.xp, library.array(P)

    def area(p):
        return library.gpuint.quad(lambda x, p: xp.exp(-p * x), 0, np.inf, (p,)).value

    def close(got, expected):
        assert_allclose(library.numpy(got), expected, 1e-9, 1e-12)

    close(library.compile(area)(p), 1 / P)
    close(library.vmap(area)(p), 1 / P)
    close(library.compile(library.vmap(library.grad(area)))(p), -1 / P**2)
    close(library.grad(lambda p: library.vmap(area)(p).sum())(p), -1 / P**2)
    close(library.jacfwd(area)(p), np.diag(-1 / P**2))
    close(library.jacrev(area)(p), np.diag(-1 / P**2))
    for outer in (library.jacfwd, library.jacrev):
        for inner in (library.jacfwd, library.jacrev):
            close(library.vmap(outer(inner(area)))(p), 2 / P**3)


def test_limits_a_step_and_whole_data_pass_the_librarys_check(library):
    @gpuint.jit
    def f(x, edge, c):
        return [c[0] + c[1] * x if x > edge else 0, x * c[1]]

    def integral(a, b, edge, c):
        return library.gpuint.quad(f, a, b, (gpuint.whole(edge, 0), gpuint.whole(c))).value

    a, b, edge, c = 0.1, np.array([[1.0], [2.0]]), P / 4, np.array([2.0, 3.0])
    above = c[0] * (b - edge) + c[1] * (b**2 - edge**2) / 2
    expected = np.stack(np.broadcast_arrays(above, c[1] * (b**2 - a**2) / 2), -1)
    assert_allclose(library.numpy(integral(*map(library.array, (a, b, edge, c)))), expected, 1e-10)
    library.check(integral, a, b, edge, c)


def test_a_singular_end_moves_with_a_limit_that_is_also_an_arg(library):
    def area(p):
        return library.gpuint.quad(lambda x, p: (p - x) ** -0.5, 0, p, (p,)).value.sum()

    assert_allclose(library.numpy(library.grad(area)(library.array(P))), P**-0.5, 1e-9)


def test_a_fixed_rule_with_complex_values_passes_to_second_order(library):
    wave = gpuint.jit(lambda x, k: np.exp(1j * k * x))

    def integral(b, k):
        return library.gpuint.fixed_quad(wave, 0, b, (k * (1 + 0.5j),), n=12).value

    k = P * (1 + 0.5j)
    result = integral(library.array(1.5), library.array(P))
    assert_allclose(library.numpy(result), np.expm1(1.5j * k) / (1j * k), 1e-12)
    library.check(integral, 1.5, P, order=2)


def test_a_long_argument_and_a_keyword(library):
    t, c = np.linspace(0, 1, 20), np.cos(np.arange(20))
    series = library.gpuint.vectorize(gpuint.jit(lambda c, *, x: np.sum(c * np.exp(t * x))))
    by_c, by_x = library.jacrev(lambda c, x: series(gpuint.whole(c), x=x), (0, 1))(
        library.array(c), library.array(P)
    )
    assert_allclose(library.numpy(by_c), np.exp(t * P[:, None]), 1e-13)
    assert_allclose(library.numpy(by_x), np.diag(np.exp(t * P[:, None]) @ (c * t)), 1e-12)
    total = library.gpuint.vectorize(np.sum)
    with pytest.raises(ValueError, match="5000 values whole, but the limit is 4096"):
        library.grad(lambda c: total(gpuint.whole(c)))(library.array(np.ones(5000)))


def test_statuses_survive_compiling_and_a_shortfall_warns(library):
    def integral(p):
        result = library.gpuint.quad(decay, 0, np.inf, (p,))
        return result.value[0], (result.status, result.success, result.error, result.nfev)

    p = library.array([2.0, np.nan])
    for f, first in ((integral, 0.5), (library.grad(integral, has_aux=True), -0.25)):
        with pytest.warns(gpuint.AccuracyWarning, match="quad.*: 1 of 2 fell short") as caught:  # noqa: PT031
            value, reports = library.compile(f)(p)
            status, success, error, nfev = map(library.numpy, reports)
        assert [each.filename for each in caught] == [__file__]
        assert_allclose(library.numpy(value).flat[0], first, 1e-10)
        assert (status.tolist(), success) == ([Status.OK, Status.NOT_FINITE], False)
        assert error[0] <= 0.5e-10
        assert nfev[0] >= 21
        assert nfev.dtype.kind == "i"


def test_the_librarys_elementwise_functions_are_traced(library):
    xp, special, scale = library.xp, library.special, library.array(2.0)

    def f(x):
        terms = xp.where(x > 1, xp.log1p(x), xp.arctan(x)), scale * special.erf(x), special.expit(x)
        return xp.stack([*terms, special.gammaln(x), xp.clip(xp.abs(-x), 0.7, 1.5) * math.pi])

    expected = [np.where(P > 1, np.log1p(P), np.arctan(P)), 2 * scipy.special.erf(P)]
    expected += [scipy.special.expit(P), scipy.special.gammaln(P), P.clip(0.7, 1.5) * math.pi]
    before = dict(vars(xp)), dict(vars(special))
    assert_allclose(gpuint.vectorize(f)(P).T, expected, 1e-14, 1e-15)
    assert all(
        vars(m)[k] is v
        for m, was in zip((xp, special), before, strict=True)
        for k, v in was.items()
    )
    assert_allclose(gpuint.vectorize(xp.exp)(P), np.exp(P), 1e-15)
    with pytest.raises(gpuint.TraceError, match=r"test_integrals.py:\d+ calls .*multigammaln"):
        gpuint.vectorize(lambda x: special.multigammaln(x, 2))(P)


def test_a_captured_array_is_differentiated(library):
    class Model:
        def __init__(self, rate):
            self.parameters = {"rate": rate}

        def rate(self):
            return self.parameters["rate"]

    def area(p, scale):
        model = Model(p)
        f = lambda x: math.exp(scale[1]) * library.xp.exp(-model.rate() * x)  # noqa: E731
        return library.gpuint.quad(f, 0, np.inf).value

    by_p, by_scale = library.compile(library.vmap(library.grad(area, (0, 1)), (0, None)))(
        library.array(P), library.array([5.0, 1.0])
    )
    assert_allclose(library.numpy(by_p), -math.e / P**2, 1e-9)
    assert_allclose(library.numpy(by_scale), np.stack([0 * P, math.e / P], -1), 1e-9)


def test_the_plain_functions_name_the_module(library):
    calls = [
        gpuint.trapz,
        lambda p: gpuint.trapz([p[0], p[1]]),
        lambda p: gpuint.quad(decay, 0, p, (1.0,)).value,
        lambda p: gpuint.quad(decay, 0, 1, (gpuint.whole(p),)).value,
        lambda p: gpuint.quad(lambda x: x * p, 0, 1).value,
        lambda p: gpuint.ode.solve(lambda t, y: -y, (0, 1), p).y,
    ]
    for call in calls:
        for transform in (library.jacrev, library.jacfwd, library.vmap):
            with pytest.raises(TypeError, match=f"gpuint.{library.name}"):
                transform(call)(library.array([[1.0, 2.0]] * 2))


def test_the_manuals_example_runs(library):
    page = (Path(__file__).parents[2] / "docs/frameworks.md").read_text()
    (block,) = re.findall(rf"```python\n(import {library.name}.*?)```", page, re.DOTALL)
    exec(block, names := {})
    if library.name == "torch":
        assert_allclose(names["rate"].grad, [-1, -0.25], 1e-9)
    else:
        misfits = [names["misfit"](0.4 + h, names["z"], names["seen"]) for h in (-1e-5, 1e-5)]
        assert_allclose(names["slope"], np.diff(misfits)[0] / 2e-5, 1e-7)
