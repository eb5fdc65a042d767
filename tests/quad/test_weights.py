"""quad's weights, its points for each element, and random integrals of all its forms."""

import dask.array as da
import numpy as np
import pytest
from numpy import inf, nan, pi
from scipy import integrate, special

import gpuint
from gpuint import Status, quad
from tests.quad.checks import assert_meets, quietly
from tests.reference.random_integrals import forms, score

K = np.linspace(0.1, 10, 5)


@pytest.mark.parametrize("family", forms.FAMILIES, ids=lambda family: family.name)
def test_no_random_integral_is_wrong_and_few_are_flagged(fast_device, family):
    draws = family.draw(0, 300)
    for rtol in (1e-3, 1e-6, 1e-10):
        value, status = family.solve(draws, rtol, fast_device)
        marks = score(draws, value, status == 0, rtol)
        assert not [draws.describe(k) for k in marks.wrong]
        assert len(marks.flagged) <= 0.02 * len(marks.due), draws.describe(marks.flagged[0])
        assert len(marks.due) > (150 if rtol > 1e-10 else 10)


def bell(x):
    return np.exp(-x * x)


def test_principal_values_on_the_whole_line(device):
    result = quad(bell, -inf, inf, weight="cauchy", wvar=K, rtol=1e-8, device=device)
    assert_meets(result, -2 * np.sqrt(pi) * special.dawsn(K), 1e-8)


@pytest.mark.parametrize(
    ("weight", "wvar"),
    [("cauchy", (K,)), ("sin", (30 * K,)), ("alg-loga", (K - 1, 0.5)), ("alg-logb", (-0.5, K - 1))],
)
def test_they_are_scipys_with_limits_either_way(weight, wvar):
    a, b, given = np.array([[-1.0], [3]]), np.array([[3.0], [-1]]), wvar if wvar[1:] else wvar[0]
    each = [np.squeeze(values)[()] for values in zip(*np.broadcast_arrays(*wvar), strict=True)]
    options = {"weight": weight, "epsabs": 1e-11, "epsrel": 1e-11}
    exact = [
        [integrate.quad(bell, *ends, wvar=w, **options)[0] for w in each] for ends in np.c_[a, b]
    ]
    result = quad(bell, a, b, weight=weight, wvar=given, atol=1e-10, device="cpu")
    assert_meets(result, np.array(exact), 1e-10, 1e-10)


def test_a_complex_vector_with_a_removable_singularity_at_the_pole():
    def f(x):
        return [np.sin(x) / x * (1 + x), np.exp(1j * x)]

    sine = 2 * special.sici(1)[0]
    assert_meets(quad(f, -1, 1, weight="cauchy", wvar=0), np.array([sine, 1j * sine]), 1e-10)


def test_bad_elements_are_flagged_alone():
    poles = np.array([0.5, 1, nan, 0.5, 0.5])
    limits = np.array([[-1.0, -1, -1, nan, 2], [1, 1, 1, 1, 2]])
    value, _, status = quietly(quad, bell, *limits, weight="cauchy", wvar=poles, device="cpu")
    assert status.tolist() == [0, Status.DIVERGENT, Status.NOT_FINITE, Status.NOT_FINITE, 0]
    assert value[-1] == 0


def test_wvar_varies_under_jit_dask_and_an_outer_integral():
    f, exact = gpuint.jit(bell), -2 * np.sqrt(pi) * special.dawsn(K)
    for pole, one in zip(K, exact, strict=True):
        assert_meets(quad(f, -inf, inf, weight="cauchy", wvar=pole, device="cpu"), one, 1e-10)
    lazy = quad(bell, -inf, inf, weight="cauchy", wvar=da.from_array(K, 3), device="cpu")
    assert_meets(lazy.compute(scheduler="sync"), exact, 1e-10)

    def transform(c):
        return c * bell(c) * quad(bell, -inf, inf, weight="cauchy", wvar=c).value

    assert_meets(quad(transform, -7, 7, rtol=1e-8, device="cpu"), -pi / 2, 1e-8)


def test_an_outer_guard_sees_a_spot_through_a_singular_limit_that_moves():
    def f(y, x, height):
        return 1 + height * np.exp(-((x - 0.61) ** 2 + (y - 0.25) ** 2) / 1e-8)

    opts, heights = [{"weight": "alg", "wvar": (0, -0.5)}, {}], np.array([0, 1e8])
    result = gpuint.nquad(f, [lambda x, _: (0, x), (0, 1)], (heights,), opts=opts, rtol=1e-6)
    assert_meets(result, 4 / 3 + heights * 1e-8 * pi / 0.6, 1e-6)


def steps(x, places):
    return np.sum(np.where(x > places, 1.0, 0.0))


def test_each_element_has_its_own_points(device):
    places = np.array([[0.3, nan, 0.1], [nan, nan, nan], [0.7, 5, 0.7], [0.2, 0.4, 0.9]])
    options = {"guard": False, "device": device}
    result = quad(steps, 0, 1, (gpuint.whole(places),), points=places, **options)
    assert_meets(result, np.nansum(np.maximum(1 - places, 0), 1), 1e-10)
    assert np.asarray(result.nfev).tolist() == [69, 23, 46, 92]  # a panel for each piece


def test_points_broadcast_and_may_be_lazy():
    places = np.array([[0.3, 0.6, nan], [0.1, 0.2, 1.5]])
    ends, lazy = np.array([[1.0], [2]]), da.from_array(places, (1, 2))
    options = {"guard": False, "device": "cpu"}
    result = quad(steps, 0, ends, (gpuint.whole(places),), points=lazy, **options)
    assert result.compute(scheduler="sync").nfev.tolist() == [[69, 69], [69, 92]]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"weight": "tan", "wvar": 1}, ValueError, "weight is 'tan'"),
        ({"weight": "cos"}, TypeError, "wvar is not given"),
        ({"wvar": 1}, TypeError, "weight is not"),
        ({"weight": "cos", "wvar": 1j}, TypeError, "wvar"),
        ({"weight": "cos", "wvar": "fast"}, TypeError, "wvar"),
        ({"weight": "cos", "wvar": K, "b": [1, 2]}, ValueError, r"wvar has shape \(5,\)"),
        ({"weight": "alg", "wvar": 0.5}, ValueError, "must be a pair"),
        ({"weight": "alg", "wvar": K}, ValueError, "must be a pair"),
        ({"weight": "alg", "wvar": (0, -1)}, ValueError, r"wvar\[1\] is -1, but .* above -1"),
        ({"weight": "alg", "wvar": (0, 0), "b": inf}, ValueError, "needs finite limits"),
        ({"points": [[1j]]}, TypeError, "points"),
        ({"points": np.ones((3, 1)), "b": [1, 2]}, ValueError, r"points has shape \(3,\)"),
    ],
)
def test_bad_arguments_are_named(options, error, message):
    with pytest.raises(error, match=message):
        quad(bell, **{"a": 0, "b": 1, **options})
