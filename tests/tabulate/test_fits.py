"""A table against its function, at points that the fit has never seen."""

import math
import pickle
import re

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

import gpuint

KNOTS, HEIGHTS = np.linspace(0, 1, 12) ** 2, 2 + np.cos(np.arange(12) ** 2)

# A function, its range, and the most pieces that it may take.
WITHOUT_ZEROS = {
    "hypergeometric": (lambda x: special.hyp2f1(0.3, 1.2, 2.5, -x), 0, 30, 8),
    "kernel density": (stats.gaussian_kde(np.sin(np.arange(40))), -8, 8, 30),
    "to underflow": (lambda x: np.exp(-x), 0, 800, 30),
    "to overflow": (lambda x: np.exp(x), 0, 709, 30),
    "60 decades": (lambda x: x * x / (1 + x) ** 3, 1e-30, 1e30, 30),
    "decades from 0": (lambda x: 1 + x * x, -1e30, 1e30, 70),
    "a kink among decades": (lambda x: np.minimum(x, 9 / x), 1e-30, 1e30, 45),
    "steep among decades": (lambda x: np.exp(-x / 2.0**90), 1, 600 * 2.0**90, 45),
    "tiny": (lambda x: 1e-200 * (2 + np.cos(1e40 * x)), 0, 1e-39, 8),
    "huge": (lambda x: 1e200 * np.exp(x / 1e100), -1e101, 1e101, 10),
    "a few floats": (np.exp, 1 - 1e-15, 1, 1),
    "a zero at 0": (np.sin, -1, 1, 1),
    "a high power": (lambda x: x**10, 0, 1, 15),
    "a root": (lambda x: np.cos(x) / np.sqrt(x), 0, 1, 20),
    "a logarithm": (special.k0, 0, 100, 30),
    "singular on both sides of 0": (lambda x: abs(x) ** -0.3, -1, 2, 25),
    "singular at both ends": (lambda x: (x - 2) ** -0.5 * (3 - x) ** -0.9, 2, 3, 35),
    "kinks": (lambda x: np.interp(x, KNOTS, HEIGHTS), 0, 1, 22),
    "jumps": (lambda x: np.floor(x) + 1, 0, 7.5, 15),
    "a faint jump": (lambda x: np.exp(x) + 1e-10 * (x > 0.3), 0, 1, 6),
    "a narrow peak": (lambda x: 1 + np.exp(-((3000 * (x - 0.37)) ** 2)), 0, 1, 25),
    "a peak on nothing": (lambda x: np.exp(-((1e6 * (x - 0.37)) ** 2)), 0, 1, 80),
    "complex": (lambda x: special.hankel1(0, x) * np.exp(-x), 0, 60, 45),
    "NaN below 0": (lambda x: 1 + np.sqrt(x), -1, 1, 25),
    "a gap of NaN": (lambda x: np.where(abs(x - 0.5) < 0.01, np.nan, np.exp(x)), 0, 1, 3),
}


def fresh_points(a, b):
    rng = np.random.default_rng(0)
    near = (b - a) * 10 ** rng.uniform(-60, 0, 300)
    x = np.r_[rng.uniform(a, b, 1000), a + near, b - near, near, -near]
    x = np.r_[x, 0.37 + 1e-4 * rng.normal(size=50) ** 3]
    return x[(x > a) & (x < b)]


def pieces(table):
    return int(re.search(r"(\d+) piece", repr(table))[1])


class Counted:
    def __init__(self, g):
        self.g, self.calls, self.points = g, 0, 0

    def __call__(self, x):
        self.calls, self.points = self.calls + 1, self.points + np.size(x)
        return self.g(x)


@pytest.mark.parametrize("name", WITHOUT_ZEROS)
def test_values_are_within_rtol(name):
    g, a, b, most = WITHOUT_ZEROS[name]
    table, x = gpuint.tabulate(g, a, b), fresh_points(a, b)
    with np.errstate(all="ignore"):
        expected = g(x)
    slack = 1e-300 + 0 * x
    if name == "a peak on nothing":  # all of which is nearby
        slack += 1e-12
    assert not (abs(table(x) - expected) > 1e-12 * abs(expected) + slack).any()
    assert_array_equal(np.isnan(table(x)), np.isnan(expected))
    assert pieces(table) <= most


@pytest.mark.parametrize("rtol", [1e-13, 1e-8, 1e-3])
@pytest.mark.parametrize("g", [special.j0, lambda x: abs(x - 3), lambda x: (x - 3) ** 4 / 1e5])
def test_zeros_are_measured_against_their_surroundings(g, rtol):
    x = fresh_points(0, 20)
    around = abs(g(x + np.linspace(-2.5, 2.5, 21)[:, None])).max(0)
    assert (abs(gpuint.tabulate(g, 0, 20, rtol=rtol)(x) - g(x)) <= rtol * around).all()


def test_a_jump_is_placed_exactly():
    x = np.array([np.nextafter(0.3, 0), 0.3, np.nextafter(0.3, 1)])
    assert_array_equal(gpuint.tabulate(lambda x: np.sign(x - 0.3), 0, 1)(x), [-1, 0, 1])
    assert_array_equal(gpuint.tabulate(np.sign, -1, 1)([-1e-200, 0, 1e-200]), [-1, 0, 1])


@pytest.mark.parametrize(
    ("g", "x", "expected"),
    [
        (lambda x: np.sin(x) / x, 0, 1),
        (lambda x: (x * x - 1) / (x - 1), 1, 2),
        (lambda x: (1 - np.cos(x)) / x**2, 1e-9, 0.5),
        (lambda x: x**3 / (np.exp(x) - 1), 1e-20, 1e-40),
        (lambda x: x * math.log(x), 0, 0),
        (math.log, 0, -np.inf),
        (lambda x: x**-0.5, 0, np.inf),
        (lambda x: x**-0.5, 1e-250, 1e125),
    ],
)
def test_limits_where_g_has_no_good_value(g, x, expected):
    assert_allclose(gpuint.tabulate(g, 0, 1)(x), expected, 1e-10)


def test_calls_of_the_table():
    table = gpuint.tabulate(np.exp, 0, 1)
    assert repr(table).startswith("<table of exp on [0, 1]: 1 piece, relative error")
    assert isinstance(table(1), float)
    assert_allclose(table([[0, 1], [-1e-300, 1 + 3e-16]]), [[1, np.e], [np.nan] * 2], 1e-14)
    assert np.isnan(table([np.nan, np.inf, -np.inf])).all()
    assert table(np.empty((0, 2))).shape == (0, 2)
    with pytest.raises(TypeError, match="x has dtype complex"):
        table(1j)


def test_a_pickle_holds_neither_g_nor_a_private_module():
    table = gpuint.tabulate(lambda x: np.log(x), 0, 2)
    assert b"gpuint._" not in pickle.dumps(table)
    assert_allclose(pickle.loads(pickle.dumps(table))([1e-30, 2]), np.log([1e-30, 2]), 1e-12)


def test_arrays_take_few_calls_and_numbers_few_points():
    on_arrays, on_numbers = Counted(np.exp), Counted(math.exp)
    gpuint.tabulate(on_arrays, 0, 3), gpuint.tabulate(on_numbers, 0, 3)
    assert on_arrays.calls < 30
    assert on_numbers.points < 600


def in_place(x):
    x += 1
    return x


@pytest.mark.parametrize(
    ("g", "expected"),
    [
        (lambda x: mpmath.gamma(x), special.gamma),
        (lambda x: mpmath.expj(x), lambda x: np.exp(1j * x)),
        (lambda x: integrate.quad(np.exp, 0, x)[0], np.expm1),
        (lambda x: np.array([2 * x]), lambda x: 2 * x),
        (lambda x: 3, lambda x: 3),
        (np.sum, lambda x: x),
        (lambda x: np.cumsum(x), lambda x: x),
        (lambda x: np.sort(np.atleast_1d(x)), lambda x: x),
        (lambda x: x * x / np.max(x), lambda x: x),
        (lambda x: x + (np.size(x) > 100), lambda x: x),
        (in_place, lambda x: x + 1),
    ],
)
def test_g_means_what_it_does_for_one_number(g, expected):
    x = np.linspace(1, 2, 11)
    assert_allclose(gpuint.tabulate(g, 1, 2)(x), expected(x), 1e-12)


def noisy(x):
    return np.exp(x) * (1 + 1e-7 * np.sin(1e12 * x))


@pytest.mark.parametrize(
    ("g", "message"),
    [
        (noisy, r"between x = 0 and 1. Its relative error is \d.\de-07 .*pass rtol=\de-06"),
        (lambda x: np.exp(np.float32(x)), "That is noise"),
        (lambda x: np.exp(x) + 1e-9 * np.sin(np.floor(900 * x)), "That is noise"),
        (lambda x: np.sin(1 / x), "varies too fast"),
        (lambda x: abs(x - 0.3) ** -0.5, "next to x = 0.3. .*singular"),
        (lambda x: 1 / (x * np.log(x / 2) ** 2), "singular"),
        (lambda x: math.log(x) if x > 0.5 else math.log(-1), r"NaN .* from 0 to 0.5, .*ValueError"),
    ],
)
def test_a_miss_gives_one_warning_after_few_evaluations(g, message):
    with pytest.warns(gpuint.AccuracyWarning, match=message) as record:
        gpuint.tabulate(counted := Counted(g), 0, 1)
    assert [each.filename for each in record] == [__file__]
    assert counted.points < 30_000


def test_the_cure_for_noise_works():
    x = fresh_points(0, 1)
    assert_allclose(gpuint.tabulate(noisy, 0, 1, rtol=2e-6)(x), np.exp(x), 2e-6)


def test_the_evaluations_are_bounded(monkeypatch):
    from gpuint._tabulate import sampler

    monkeypatch.setattr(sampler, "MOST_ON_ARRAYS", 5000)
    with pytest.warns(gpuint.AccuracyWarning, match="evaluations ran out"):
        gpuint.tabulate(counted := Counted(np.cos), 0, 10**4)
    assert counted.points < 10_000


def always_raises(x):
    raise ValueError("the model is not set up")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"g": [1, 2]}, TypeError, r"g is \[1, 2\]"),
        ({"a": "0"}, TypeError, "a is '0'"),
        ({"b": [1, 2]}, TypeError, r"b is \[1, 2\]"),
        ({"a": np.nan}, ValueError, "a is nan"),
        ({"b": np.inf}, ValueError, "b is inf, but a table needs a finite range"),
        ({"b": 0}, ValueError, "a must be less than b"),
        ({"rtol": 0}, ValueError, "rtol is 0.0"),
        ({"g": lambda x: (x, 0.0)}, TypeError, "must be one number. Tabulate each"),
        ({"g": lambda x: None}, TypeError, "is None, but must be one number"),
        ({"g": lambda x: "1"}, TypeError, "must be one number"),
        ({"g": lambda x: np.nan * x}, ValueError, "NaN or infinite wherever"),
        ({"g": lambda x, k: x}, TypeError, "missing 1 required"),
        ({"g": always_raises}, ValueError, "not set up"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        gpuint.tabulate(**{"g": np.exp, "a": 0, "b": 1} | arguments)
