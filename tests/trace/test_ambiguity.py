"""An array in `args` joins the batch. Where SciPy's reading would run too, there is one warning."""

import dask.array as da
import numpy as np
import pytest

import gpuint
from gpuint import whole
from gpuint._quad.trace import trace_integrand
from gpuint._trace.arguments import as_batch
from tests.trace.harness import assert_close, assert_refused, unoptimised

DATA, SIGMA = np.arange(3.0), np.ones(3)


def likelihood(mean, data):
    return np.exp(-0.5 * np.sum(((data - mean) / SIGMA) ** 2))


def trace(f, *args):
    return trace_integrand(f, [0, 1], as_batch({}, args)[0], 1, 1e-8, None, True)


def test_the_warning_names_both_readings_and_each_is_then_right(fast_device):
    def integral(data):
        with unoptimised():
            return gpuint.fixed_quad(likelihood, -8, 10, (data,), n=99, device=fast_device).value

    with pytest.warns(UserWarning, match=r"args\[0\].*whole\(array\).*whole\(array, 0\)") as caught:
        unmarked = integral(DATA)
    assert [each.filename for each in caught] == [__file__]
    width = np.sqrt(2 * np.pi / 3)
    assert_close(unmarked, [width] * 3, 1e-12)
    assert_close(integral(whole(DATA, 0)), [width] * 3, 1e-12)
    assert_close(integral(whole(DATA)), width / np.e, 1e-12)


def test_rates_as_many_as_the_equations_warn(fast_device):
    def chain(t, y, k):
        flux = k * y
        return -flux[0], flux[0] - flux[1]

    with pytest.warns(UserWarning, match="its 2 values would fit"):
        gpuint.ode.solve(chain, (0, 1), [1, 0], ([1.0, 2],), device=fast_device)


def test_a_lazy_array_warns_by_its_whole_length():
    with pytest.warns(UserWarning, match="its 3 values would fit") as caught:
        gpuint.quad(likelihood, 0, 1, (da.from_array(DATA, 2),))
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("f", "args"),
    [
        (lambda x, a, b: np.sum(a * x * SIGMA + b * SIGMA), (DATA, DATA)),
        (lambda x, a, b: np.sum((a - x) / b), (DATA, whole(SIGMA))),
        (lambda x, a: np.sum(np.exp(a * x) * np.ones(40)), (np.ones((2, 40)),)),
        (lambda x, a: np.sum(np.atleast_1d(a) * x), (DATA,)),
        (lambda x: gpuint.quad(likelihood, 0, x, (DATA,)).value, ()),
    ],
)
def test_one_warning_serves_a_call(f, args):
    with pytest.warns(UserWarning, match="joined the batch") as caught:
        trace(f, *args)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("f", "a"),
    [
        (likelihood, np.arange(4.0)),
        (likelihood, DATA[:, None]),
        (likelihood, whole(DATA, 0)),
        (lambda x, a: a * np.sum(x * SIGMA), DATA),
        (lambda x, a: np.array([a * x, x, x]) * SIGMA, DATA),
        (lambda x, a: np.polyval([a, 1, 2], x), DATA),
        (lambda x, a: np.sum(a * SIGMA) if a > 0 else x, DATA),
        (lambda x, a: gpuint.fixed_quad(lambda y: a * y, 0, x, n=3).value, DATA),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_call_with_one_reading_does_not_warn(f, a):
    trace(f, a)


def test_a_sum_of_an_inner_calls_element_is_refused():
    def f(x):
        return gpuint.quad(lambda y, a: np.sum(a * y), 0, x, (DATA,)).value

    assert_refused(lambda: trace(f), r"gpuint\.whole", "np.sum")
