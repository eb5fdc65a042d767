"""What cannot be traced raises a TraceError with the user's line and the cure."""

import contextlib
import functools
import math
import sys
import time

import mpmath
import numpy as np
import pytest
from numpy import array  # by name, it holds traced values as objects
from scipy import integrate, ndimage, optimize, signal, special, stats

import gpuint
from tests.trace.harness import assert_close, assert_refused

X = np.array([0.5, 2.0])
T = np.linspace(0, 1, 30)
BUFFER = np.zeros(2)
KERNEL_DENSITY = stats.gaussian_kde(T)
MASKED = np.ma.masked_greater(T, 0.5)


def halves(x):
    while x > 1:
        x = x / 2
    return x


def waits_for_ever(x):
    is_large = x > 1
    while is_large:
        pass


def branches_too_often(x):
    return sum(k if x > k else 0 for k in range(40))


def loops_too_long(x):
    for _ in range(10**9):
        x = np.sin(x)


def fills_a_captured_array(x):
    BUFFER[0] = x


def accumulates_in_a_captured_array(x):
    values = BUFFER
    values += x


def assigns_by_mask(x):
    y = np.zeros_like(x)
    y[x > 0] = 1


def changes_a_part(x):
    z = x * T * 1j
    z.imag[0] = 1


def widens_in_place(x):
    v = x * T
    v *= 1j


def lacks_an_else(x):
    if x < 0:
        return x


def keeps_count(x, calls=[]):  # noqa: B006
    calls.append(1)
    y = x * len(calls)
    return y if x > 0 else -y


def leaks_from_an_integrand(x):
    seen = []
    gpuint.fixed_quad(lambda t: seen.append(t) or t, 0, x, n=3)
    return seen[0]


def real_part(values):
    return values.real


def imaginary_part_of_a_product(x):
    return (array([x, x]) * 1j).imag


def fills_objects(x):
    values = np.empty(2, object)
    values[0] = values[1] = 1j * x
    return values.real


def changes_an_alias_of_objects(x):
    alias = np.asarray(x * T)
    alias *= 2


def changes_an_outer_array(x):
    total = x * T

    def inner(t):
        total[0] += 1
        return t

    return gpuint.fixed_quad(inner, 0, x, n=2).value


def swallowing(f):
    def careless(x):
        with contextlib.suppress(Exception):
            return f(x)
        return 0.0

    return careless


# Each with a part of the cure, and a part of the line that is blamed.
REFUSED = [
    (lambda x: math.nextafter(x, 1), r"calls math\.nextafter.*tabulate", "nextafter"),
    (lambda x: math.exp(1j * x), "Use cmath", "math.exp"),
    (lambda x: math.exp(x * T), "Use NumPy", "math.exp"),
    (lambda x: np.float32(x), r"numpy\.stack", "float32"),
    (lambda x: [1, 2][int(x)], r"gpuint\.whole\(table\)", "int(x)"),
    (lambda x: np.stack([int(x), 2]).fill(x), "array of integers", "fill"),
    (lambda x: len("%g" % x), "f-string", "%g"),  # noqa: UP031
    (lambda x: (x * T)[x], r"numpy\.floor", "[x]"),
    (lambda x: (x * T)[x * T > 1], r"numpy\.where", "> 1"),
    (halves, "`while` cannot depend", "while"),
    (waits_for_ever, "`while` cannot depend", "while"),
    (branches_too_often, "limit of 256 ways.*numpy.where", "range(40)"),
    (loops_too_long, "limit of 20000 operations", "np.sin"),
    (lambda x: np.cumsum(x * np.ones(10**6)), "limit for that is 5000", "cumsum"),
    (fills_a_captured_array, r"numpy\.stack", "BUFFER[0]"),
    (accumulates_in_a_captured_array, r"a = a \+ b", "+="),
    (assigns_by_mask, r"numpy\.where", "y[x > 0]"),
    (changes_a_part, "Make a new array", "z.imag"),
    (widens_in_place, "complex value into a real", "*="),
    (lambda x: special.zeta(x), r"scipy\.special\.zeta,.*tabulate", "zeta"),
    (lambda x: special.struve(0, x), "struve.*tabulate", "struve"),
    (lambda x: np.sort(x * T), "sort.*tabulate", "sort"),
    (lambda x: (x * T).argmax(), "argmax.*tabulate", "argmax"),
    (lambda x: np.emath.sqrt(x), "sqrt.*tabulate", "emath"),
    (lambda x: special.hyp2f1(1, 2, 3, x), r"scipy\.special\.hyp2f1,.*tabulate", "hyp2f1"),
    (lambda x: KERNEL_DENSITY(x), r"stats\.gaussian_kde\)?,.*tabulate", "KERNEL_DENSITY"),
    (lambda x: stats.skewnorm(2).pdf(x), r"scipy\.stats\.skewnorm\.pdf,.*tabulate", "skewnorm"),
    (lambda x: np.linalg.eigh(np.array([[x, 1], [1, x]])), r"numpy\.linalg\.eigh,", "eigh"),
    (lambda x: mpmath.besselk(1, x), "besselk.*tabulate", "mpmath"),
    (lambda x: optimize.brentq(np.sin, x, 4), r"scipy\.optimize\.brentq,", "brentq"),
    (
        lambda x: integrate.quad(np.sin, 0, x)[0],
        r"scipy\.integrate\.quad,.*gpuint's own",
        "integrate.quad",
    ),
    (lambda x: special.erf(array([x, x])), r"numpy\.stack", "special.erf"),
    (lambda x: special.ndtri(1j * x), "real part", "special.ndtri"),
    (lambda x: 1j * x < 1, "real part", "< 1"),
    (lambda x: special.jv(0.5, 1j * x), "real part.*tabulate", "jv"),
    (lambda x: special.factorial2(x), r"special\.factorial2,.*tabulate", "factorial2"),
    (lambda x: signal.square(x), r"signal\.square,.*tabulate", "signal"),
    (lambda x: ndimage.map_coordinates(T, [[x]]), r"ndimage\.map_coordinates,", "ndimage"),
    (lambda x: stats.norm(x).rvs(), r"stats\.norm\.rvs,", "rvs"),
    (lambda x: np.interp(x, T, T, period=1), "period", "interp"),
    (lambda x: np.sin(x, where=x > 0), "Leave that out", "where="),
    (lambda x: x.astype(np.float32), "float64", "astype"),
    (lambda x: 0 < x & x < 1, "brackets", "&"),
    (lambda x: (x > 0) + (x > 1), r"a \| b", "(x > 0)"),
    (lambda x: 1 if x * T > 1 else 0, r"any\(\) or all\(\)", "if x"),
    (lambda x: x.sum(), r"gpuint\.whole", "sum"),
    (lambda x: np.mean(2 * x), r"gpuint\.whole", "mean"),
    (lambda x: x[0], r"gpuint\.whole", "x[0]"),
    (lambda x: len(x), r"gpuint\.whole", "len"),
    (lambda x: sum(x), r"gpuint\.whole", "sum"),
    (lambda x: gpuint.trapz(x), r"gpuint\.whole", "trapz"),
    (lambda x: np.sum(x * MASKED), "mask would be lost", "MASKED"),
    (lambda x: functools.cache(np.sin)(x), "Leave out the cache", "cache"),
    (lacks_an_else, "`else`", "if x < 0"),
    (lambda x: [x, x] if x > 0 else x, "same number of values", "if x"),
    (keeps_count, "keep state", "len(calls)"),
    (leaks_from_an_integrand, "call that has ended", "vectorize"),
    (lambda x: [], "no values", "vectorize"),
    (lambda x: gpuint.quad(np.sin, 0, x), "Return its value", "vectorize"),
    (lambda x: real_part(array([1j * x, x])), r"numpy\.stack", "values.real"),
    (lambda x: np.real(np.exp(1j * array([x, x]))), r"numpy\.stack", "np.real"),
    (fills_objects, r"numpy\.stack", "values.real"),
    (changes_an_alias_of_objects, "Make a new array", "*= 2"),
    (changes_an_outer_array, "outer function's array", "+= 1"),
    (lambda x: np.piecewise(x * T, [T < 1], [np.mean]).sum(), "reduces a traced", "piecewise"),
    (swallowing(lambda x: math.nextafter(x, 1)), "tabulate", "nextafter"),
    (swallowing(lambda x: special.jv(0.5, 1j * x)), "real part", "jv"),
    (swallowing(lambda x: x.sum()), r"gpuint\.whole", "sum"),
]


@pytest.mark.parametrize(("f", "cure", "line"), REFUSED, ids=[row[2] for row in REFUSED])
def test_what_cannot_be_traced_is_refused_quickly(f, cure, line):
    start = time.process_time()
    assert_refused(lambda: gpuint.vectorize(f)(X), cure, line)
    assert time.process_time() - start < 5


def test_masked_values_stay_out_of_a_sum(fast_device):
    got = gpuint.vectorize(lambda x: (MASKED * x).sum())(X, device=fast_device)
    assert_close(got, MASKED.sum() * X)


def test_whole_data_cannot_be_changed():
    def f(x, data):
        data[1:] *= 2

    data = np.ones((2, 3))
    assert_refused(lambda: gpuint.vectorize(f)(X, gpuint.whole(data)), "new array", "*= 2")
    assert_refused(lambda: gpuint.vectorize(f)(X, gpuint.whole(data[0])), "new array", "*= 2")
    assert (data == 1).all()


def test_a_value_kept_from_an_earlier_call_is_refused():
    kept = []
    with pytest.raises(gpuint.TraceError):
        gpuint.vectorize(kept.append)(X)
    cure = "call that has ended"
    assert_refused(lambda: gpuint.vectorize(lambda x: x + kept[0])(X), cure, "kept[0]")
    assert_refused(lambda: gpuint.vectorize(np.sin)(kept[0]), cure, "kept[0]")
    assert_refused(lambda: kept[0] * 2, cure, "kept[0]")


@pytest.mark.parametrize(
    ("f", "error"),
    [
        (lambda x: {}["missing"], KeyError),
        (lambda x: (x * T)[30], IndexError),
        (lambda x: x * T + T[1:], ValueError),
        (lambda x: np.sum(x * T, axis=1), np.exceptions.AxisError),
    ],
)
def test_a_functions_own_errors_are_those_of_numpy(f, error):
    with pytest.raises(error):
        f(1.0)
    with pytest.raises(error):
        gpuint.vectorize(f)(X)


def test_a_debuggers_hook_is_put_back():
    def hook(frame, event, argument):
        return None

    previous = sys.gettrace()
    sys.settrace(hook)
    try:
        with pytest.raises(gpuint.TraceError):
            gpuint.vectorize(fills_objects)(X)
        assert sys.gettrace() is hook
    finally:
        sys.settrace(previous)


@pytest.mark.parametrize(
    "f", [imaginary_part_of_a_product, lambda x: np.asarray(x * T * 1j).imag], ids=["array", "view"]
)
def test_parts_of_an_unnamed_array_of_objects_are_right_or_refused(f):
    if np.array([1j], object).imag[0] == 1:  # from NumPy 2.5, which asks each object
        assert np.array_equal(gpuint.vectorize(f)(X, device="cpu"), [f(x) for x in X])
    else:
        with pytest.raises(gpuint.TraceError, match=r"numpy\.stack"):
            gpuint.vectorize(f)(X)
