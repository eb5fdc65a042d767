import functools

import mpmath
import numpy as np
import pytest
from scipy import integrate

import gpuint
from tests.helpers import assert_within
from tests.quad.checks import quietly

B, K = np.array([[1.0], [-2.5]]), np.array([0.5, 1.0, 3.0])


def f(x, k):
    return np.exp(1j * k * x) * np.sqrt(1 + x * x)


@functools.cache
def gauss_rule(n):
    with mpmath.workdps(25):
        return [np.array(list(column), float) for column in mpmath.gauss_quadrature(n, "legendre")]


def expected(rule, n, b, k):
    if rule == "gauss":
        nodes, weights = gauss_rule(int(n))
        return b / 2 * weights @ f(b * (nodes + 1) / 2, k)
    x = np.linspace(0, b, n)
    return getattr(integrate, rule)(f(x, k), x=x)


@pytest.mark.parametrize("rule", ["gauss", "trapezoid", "simpson"])
@pytest.mark.parametrize("n", [2, 3, 4, 5, 6, 51])
def test_the_rules_are_those_of_mpmath_and_scipy(fast_device, rule, n):
    result = gpuint.fixed_quad(f, 0, B, (K,), n=n, rule=rule, device=fast_device)
    assert_within(result.value, np.vectorize(expected)(rule, n, B, K), 1e-14)
    assert result.success
    assert result.error is None
    assert np.all(result.nfev == n)


@pytest.mark.essential
def test_work_on_shared_nodes_is_done_apart_and_is_right(device):
    result = gpuint.fixed_quad(f, 0, 2, (K,), n=40, device=device)
    assert_within(result.value, np.vectorize(expected)("gauss", 40, 2, K), 1e-14)


def test_one_gauss_node_is_the_midpoint():
    value, error = gpuint.fixed_quad(lambda x: x * x, 1, 3, n=1, device="cpu")
    assert (value, error) == (8, None)


@pytest.mark.parametrize("rule", ["gauss", "simpson"])
def test_a_long_rule_is_summed_in_chunks(device, rule):
    result = gpuint.fixed_quad(
        lambda x: [np.exp(x), x], 0, [1, 2], n=10_008, rule=rule, device=device
    )
    assert_within(result.value, [[np.e - 1, 0.5], [np.e**2 - 1, 2]], 1e-14)


def test_a_sum_that_is_not_finite_sets_its_status(device):
    def rule(*arguments):
        result = gpuint.fixed_quad(*arguments, n=3, rule="trapezoid", device=device)
        result.error = 0
        return result

    value, _, status = quietly(rule, lambda x: 1 / x, [0, 1], 3)
    assert list(status) == [gpuint.Status.NOT_FINITE, gpuint.Status.OK]
    assert_within(value[1], 0.5 + 0.5 + 1 / 6, 1e-15)


def test_fixed_rules_nest_with_traced_limits_and_branches(fast_device):
    def inner(x, data):
        return gpuint.fixed_quad(lambda y: np.sum(data * y) if x > 0 else 0, 0, x, n=4).value

    data = np.arange(40.0).reshape(2, 20)
    result = gpuint.fixed_quad(
        inner, 0, [[1], [-1]], (gpuint.whole(data),), n=5, device=fast_device
    )
    assert_within(result.value, [data.sum(1) / 6, [0, 0]], 1e-13)


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"n": 0}, "n is 0"),
        ({"n": 1, "rule": "simpson"}, "at least 2"),
        ({"n": 2.5}, "whole number"),
        ({"n": 10**8}, "at most"),
        ({"rule": "midpoint"}, "rule is 'midpoint'"),
        ({"b": np.inf}, "Use quad"),
    ],
)
def test_bad_arguments_are_named(change, text):
    with pytest.raises(ValueError, match=text):
        gpuint.fixed_quad(**{"f": np.sin, "a": 0, "b": 1, "n": 5, **change})
