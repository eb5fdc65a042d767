"""The ways to call a vectorized function, and when it compiles."""

import collections
import fractions
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.special

import gpuint
from gpuint._compilers import kernels
from tests.trace.harness import assert_close, loop, trapezoid

X = np.linspace(-1, 2, 7)


@gpuint.vectorize
def line(x, y):
    """Twice x, less y."""
    return 2 * x - y


@pytest.mark.essential
def test_the_field_of_a_lens(device):
    alpha, k, M, u = 1.1, 9.0, 100, 3.0
    theta = np.linspace(0, alpha, 10_000)

    @gpuint.vectorize
    def field(x, y):
        v = k * np.sin(alpha) * np.hypot(x, y) / M
        Y = (
            np.sqrt(np.cos(theta))
            * (1 + np.cos(theta))
            * np.sin(theta)
            * np.exp(0.5j * u * np.sin(theta / 2) ** 2 / np.sin(alpha / 2) ** 2)
            * scipy.special.j0(v * np.sin(theta) / np.sin(alpha))
        )
        return trapezoid(Y, theta)

    x = np.linspace(-200, 300, 5)
    expected = np.vectorize(field.__wrapped__)(x[:, None], x)
    assert_close(field(x[:, None], x, device=device), expected, 0, 1e-14)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f4", ">f8", ">i4"])
def test_every_real_type_is_computed_in_double_precision(dtype, device):
    x = np.array([0, 1, 100.1]).astype(dtype)
    got = np.asarray(line(x, X[:3], device=device))
    assert got.dtype == float
    assert_close(got, 2 * x.astype(float) - X[:3], 0)


BLOCK = np.arange(120.0).reshape(4, 5, 6)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (BLOCK[::-1, :, ::2], BLOCK[0, :, :1]),
        (BLOCK.T, np.broadcast_to(1.5, (5, 4))),
        (np.arange(1001.0)[:, None], X),
        ([[1], [2]], (0.5, 1.5)),
        (range(3), [1, 2, 3]),
        (np.empty((0, 3)), X[:3]),
        ([], []),
    ],
)
def test_arguments_broadcast_in_any_layout(x, y, device):
    assert_close(line(x, y, device=device), 2 * np.asarray(x) - np.asarray(y), 0)


@pytest.mark.parametrize("x", [1.5, np.float32(1.5), np.array(1.5), 3, fractions.Fraction(3, 2)])
def test_numbers_give_a_number(x):
    got = line(x, 0.25, device="cpu")
    assert type(got) is np.float64
    assert got == 2 * x - 0.25


def test_a_decorated_function_keeps_its_name_and_takes_keywords(fast_device):
    assert (line.__name__, line.__doc__) == ("line", "Twice x, less y.")
    assert_close(line(y=X[:, None], x=X, device=fast_device), 2 * X - X[:, None], 0)


def test_other_arguments_are_passed_as_they_are(fast_device):
    Record = collections.namedtuple("Record", "scale count")
    others = (Record(2.0, 1), {"key": 1}, "text", None, np.sin, 3)

    def f(x, y, *seen):
        assert all(a is b for a, b in zip(seen, others, strict=True))
        return seen[0].scale * x - y

    assert_close(gpuint.vectorize(f)(X, X**2, *others, device=fast_device), 2 * X - X**2, 0)


class Model:
    def __init__(self, slope):
        self.slope = slope

    @gpuint.vectorize
    def predict(self, x, y):
        return self.slope * x - y


def test_a_method_sees_its_instance(fast_device):
    for slope in (2, 5):
        assert_close(Model(slope).predict(X, X, device=fast_device), slope * X - X, 0)


@pytest.mark.parametrize(
    ("f", "twin"),
    [
        (line, lambda x, y: 2 * x - y),
        (Model(3).predict, lambda x, y: 3 * x - y),
        (gpuint.vectorize(np.subtract), np.subtract),
    ],
)
def test_a_vectorized_function_pickles(f, twin):
    assert_close(pickle.loads(pickle.dumps(f))(X, X**2, device="cpu"), twin(X, X**2), 0)


def test_a_sequence_becomes_the_last_axes(fast_device):
    def f(x):
        return (x, 1), [1j * x, x > 0]

    got = np.asarray(gpuint.vectorize(f)(X, device=fast_device))
    assert got.dtype == complex
    assert_close(got, loop(f, X), 0)


def test_device_arrays_give_a_device_array(device):
    x = gpuint.to_device(BLOCK, device)
    got = line(x[::2].T, BLOCK[0, 0, :2])
    assert isinstance(got, gpuint.DeviceArray)
    assert got.device == x.device
    assert_close(got, 2 * BLOCK[::2].T - BLOCK[0, 0, :2], 0)


@pytest.mark.essential
def test_out_is_what_comes_back(device):
    for out in (np.zeros(14)[::2], gpuint.zeros(7, device=device)):
        assert line(X, X**2, out=out, device=device) is out
        assert_close(out, 2 * X - X**2, 0)


@pytest.mark.parametrize("is_resident", [False, True])
def test_out_may_overlap_an_input(is_resident, device):
    values = np.arange(3000.0)
    data = gpuint.to_device(values, device) if is_resident else values.copy()
    line(data[:-1], data[:0:-1], out=data[1:], device=device)
    assert_close(data[1:], 2 * values[:-1] - values[:0:-1], 0)


def test_out_may_overlap_whole_or_captured_data(fast_device):
    values = np.arange(40.0)
    data = values.copy()
    f = gpuint.vectorize(lambda x, row: np.sum(x * row) + np.sum(x * data))
    f(data, gpuint.whole(data[None]), out=data, device=fast_device)
    assert_close(data, 2 * values * values.sum(), 0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: gpuint.vectorize(X), TypeError, "must be a function"),
        (lambda: line(X, X[1:]), ValueError, r"argument 2 has shape \(6,\).*gpuint.whole"),
        (lambda: line(X, np.ma.masked_less(X, 0)), TypeError, "argument 2 is a masked array"),
        (lambda: line(X, np.array(["a"])), TypeError, "must hold numbers"),
        (lambda: line(X, X, out=np.zeros(6)), ValueError, "out has shape"),
        (lambda: line(X, X, out=np.zeros(7, int)), TypeError, "out has dtype"),
        (lambda: gpuint.whole(X, 2), ValueError, r"ndim is 2, but the array has shape \(7,\)"),
        (lambda: gpuint.vectorize(max)(*[X] * 19), ValueError, "the limit is 18"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_other_numbers_and_lengths_need_no_compiler_and_are_never_stale(device, monkeypatch):
    def f(x, data):
        y = np.sum(np.exp(-scale * x * samples)) + np.interp(x, samples, samples**2) + shift
        return y * np.sum(data * x) if x > scale else y**scale

    scale, shift, samples = 0.5, 1 + 2j, np.linspace(0, 1, 20)
    vectorized = gpuint.vectorize(f)
    vectorized(X, gpuint.whole(np.ones((7, 3))), device=device)
    headers, compiled, run_compiler = len(kernels._headers), [], kernels.run_compiler
    monkeypatch.setattr(
        kernels, "run_compiler", lambda *given: compiled.append(given) or run_compiler(*given)
    )
    for scale, shift, length in ((1.0, 3 - 1j, 500), (0.0, 0.5 + 0j, 17), (2.5, 1 + 1j, 17)):  # noqa: B007
        samples = np.linspace(0, 1, length)
        for _ in range(2):
            samples *= 1.5
            data = gpuint.whole(np.ones((4, length + 5)))
            assert_close(vectorized(X[:4], data, device=device), loop(f, X[:4], data))
    assert not compiled
    assert len(kernels._headers) == headers


def test_nothing_of_the_users_reaches_the_source():
    def secret_function(secret_argument, secret_text):
        secret_variable = np.cbrt(secret_argument) * 1.23456789 + 987654321
        return secret_variable - len(secret_text)

    before = set(kernels._headers)
    got = gpuint.vectorize(secret_function)(
        secret_argument=X, secret_text="secret */", device="cpu"
    )
    assert_close(got, secret_function(X, "secret */"))
    (number,) = set(kernels._headers) - before
    for word in ("secret", "23456", "98765", "test_vectorize"):
        assert word not in kernels._headers[number]


def test_a_missing_compiler_names_the_extra(tmp_path):
    code = """if True:
        import sys, gpuint
        sys.modules["ziglang"] = None
        gpuint.vectorize(abs)([1.0], device="cpu")
    """
    changes = {"PATH": str(tmp_path), "CC": "", "GPUINT_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | changes, capture_output=True, text=True
    )
    assert "gpuint.CompileError" in done.stderr
    assert 'pip install "gpuint[cc]"' in done.stderr
