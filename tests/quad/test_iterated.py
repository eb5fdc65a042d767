"""dblquad, tplquad and nquad."""

import math

import dask.array as da
import numpy as np
import pytest
from numpy import inf, pi
from scipy import integrate

import gpuint
from gpuint import Status, dblquad, nquad, tplquad
from tests.quad.checks import assert_meets, quietly

C = np.array([0.1, 1, 10])


def moment(y, x, c):
    return c * x * y * y


def hypotenuse(x):
    return 1 - x


def test_a_triangle_in_a_batch(fast_device):
    assert_meets(dblquad(moment, 0, 1, 0, hypotenuse, (C,), device=fast_device), C / 60, 1e-8)


def test_one_integral_that_is_spread_out_is_as_in_a_large_batch(device):
    def f(y, x, c):
        return 1 / ((c + x) * (c + y))

    one = dblquad(f, 0, 1, 0, 1, ([0.125],), device=device)
    many = dblquad(f, 0, 1, 0, 1, (np.full(17, 0.125),), device="cpu")
    assert_meets(one, np.log([9]) ** 2, 1e-8)
    assert np.asarray(one.nfev)[0] > 23
    assert np.asarray(one.value)[0] == pytest.approx(np.asarray(many.value)[0], 1e-13)


def test_limits_of_each_level_join_the_batch():
    b, h = np.array([[[1]], [[-2.0]]]), np.array([[1], [3], [-1.0]])
    assert_meets(dblquad(moment, 0, b, 0, h, (C,), device="cpu"), C * b**2 * h**3 / 6, 1e-8)


def test_tplquad_has_scipys_order():
    def f(z, y, x, c):
        return x + c * y * y + z**3

    region = 1, 2, lambda x: x, lambda x: 3 * x, lambda x, y: x - y, lambda x, y: x + 2 * y
    exact = integrate.tplquad(f, *region, (5.0,))[0]
    assert_meets(tplquad(f, *region, (5.0,), device="cpu"), exact, 1e-8)


def test_balls_of_any_size(fast_device):
    def edge(x, r):
        return math.sqrt(r * r - x * x)

    ranges = [lambda x, r: (-edge(x, r), edge(x, r)), lambda r: (-r, r)]
    radii = np.array([1e-15, 0.1, 1, 7e8])
    result = nquad(lambda y, x, r: 2 * edge(y, edge(x, r)), ranges, (radii,), device=fast_device)
    assert_meets(result, 4 * pi / 3 * radii**3, 1e-8)


def test_ranges_may_branch_and_get_whole_data():
    def inner(x, data):
        return (0, data[0]) if x < 1 else (0, data[1])

    data = gpuint.whole([[1.0, 2], [3, 5]])
    result = nquad(lambda y, x, data: data.sum(), [inner, (0, 3)], (data,), device="cpu")
    assert_meets(result, np.array([15.0, 104]), 1e-8)


def test_an_absolute_tolerance_is_shared_out_over_wide_and_infinite_ranges():
    def f(y, x, s):
        return np.exp(-abs(y - 0.3)) / (1 + (x / s) ** 2)

    s, b = np.array([1e4, 1, 1e3]), np.array([1e4, inf, inf])
    result = dblquad(f, 0, b, -inf, inf, (s,), epsabs=1e-4, epsrel=0, device="cpu")
    assert_meets(result, 2 * s * np.arctan(b / s), 0, 1e-4)


def test_opts_give_each_level_its_weight_and_points():
    def f(y, x, c):
        return abs(x - c / 20) ** -0.5

    opts = [{"weight": "cauchy", "wvar": C / 16}, lambda c: {"points": [c / 20, 2], "epsrel": 1e-9}]
    exact = 2 * (np.sqrt(C / 20) + np.sqrt(1 - C / 20)) * np.log(16 / C - 1)
    assert_meets(nquad(f, [(0, 1), (0, 1)], (C,), opts=opts, device="cpu"), exact, 1e-9)


def test_inner_opts_may_depend_on_the_outer_variable():
    opts = [lambda x: {"points": [x]}, {}]
    result = nquad(lambda y, x: abs(y - x) ** -0.5, [(0, 1), (0, 1)], opts=opts, device="cpu")
    assert_meets(result, 8 / 3, 1e-8)


def test_a_divergent_inner_integral_is_flagged():
    value, _, status = quietly(dblquad, lambda y, x, p: x * y**p, 0, 1, 0, 1, ([-1, -0.5],))
    assert status.tolist() == [Status.DIVERGENT, Status.OK]
    assert value[1] == pytest.approx(1, 1e-8)


def test_jit_traces_once_and_follows_new_limits_and_functions():
    calls = []

    @gpuint.jit
    def f(y, x, c):
        calls.append(c)
        return moment(y, x, c)

    counts = []
    for g in (0.0, -1.0):
        result = dblquad(f, 0, 1, g, lambda x: 1 - x, (2 + g,), device="cpu")
        assert_meets(result, (2 + g) * (1 / 60 - g**3 / 6), 1e-8)
        counts.append(len(calls))
    assert counts[0] == counts[1]
    for top in (1.0, 2.0):
        result = dblquad(f, 0, 1, 0.0, lambda x, top=top: top - x, (1.0,), device="cpu")
        exact = integrate.dblquad(moment, 0, 1, 0, lambda x, top=top: top - x, (1,))[0]
        assert_meets(result, exact, 1e-8)


def test_inside_a_traced_function():
    values = gpuint.vectorize(lambda c: dblquad(moment, 0, 1, 0, hypotenuse, (c,)).value)
    np.testing.assert_allclose(values(C, device="cpu"), C / 60, 1e-8)


def test_an_inner_exponent_may_hold_a_logarithm_of_the_outer_variable():
    def f(y, x, p):
        return np.exp(p * np.log(x) - x - y)

    result = dblquad(f, 0, 1, 0, 1, ([1.0],), device="cpu")
    assert_meets(result, [(1 - 2 / np.e) * (1 - 1 / np.e)], 1e-8)


def test_a_resonance_is_found_where_an_inner_frequency_passes_0():
    def f(t, w, centre):
        return 1 + np.cos((w - centre) * t) * np.exp(-((t / 1000) ** 2))

    result = dblquad(f, 0, 1, 0, 7000, ([0.3, 0.37],), device="cpu")
    assert_meets(result, np.full(2, 7000 + np.pi), 1e-8)


def test_dask_arrays_give_a_lazy_result():
    lazy = dblquad(moment, 0, 1, 0, hypotenuse, (da.from_array(C, 2),), device="cpu")
    assert_meets(lazy.compute(scheduler="sync"), C / 60, 1e-8)


UNIT = [(0, 1), (0, 1)]


@pytest.mark.parametrize(
    ("ranges", "options", "error", "message"),
    [
        ([], {}, ValueError, "ranges is \\[\\], but must list the limits of 1 to 8"),
        ([(0, 1)] * 9, {}, ValueError, "use gpuint.qmc.integrate"),
        ((0, 1), {}, ValueError, r"ranges\[1\] is 1, but must be a pair"),
        ([(0, hypotenuse), (0, 1)], {}, ValueError, "or one function that returns a pair"),
        ([hypotenuse, (0, 1)], {}, ValueError, r"ranges\[0\] returns shape \(\), but must"),
        ([(0, 1j), (0, 1)], {}, TypeError, r"ranges\[0\]\[1\]"),
        ([(0, [1, 2]), (0, C)], {}, ValueError, r"ranges\[1\]\[1\] has shape \(3,\), ranges\[0\]"),
        (UNIT, {"opts": [{}]}, ValueError, "an entry for each of the 2 ranges"),
        (UNIT, {"opts": [{}, 3]}, TypeError, r"opts\[1\] gives 3, but must give a dict"),
        (UNIT, {"opts": {"wopts": 1}}, TypeError, "has 'wopts', but takes only"),
        (UNIT, {"rtol": 1e-3, "epsrel": 1e-3}, TypeError, "two names"),
        (UNIT, {"opts": {"limit": 0}}, ValueError, "limit is 0"),
    ],
)
def test_bad_arguments_are_named(ranges, options, error, message):
    with pytest.raises(error, match=message):
        nquad(lambda y, x: x * y, ranges, **options)
