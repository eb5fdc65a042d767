"""A branch that raises fails only the elements that take it, and the warning quotes it."""

import warnings

import numpy as np
import pytest
from scipy.interpolate import interp1d

import gpuint
from gpuint import Status
from tests.trace.harness import assert_close

NAN = np.nan


def checked(x):
    if x < 0:
        raise ValueError(f"x = {x:.3f} is negative")
    assert x <= 1, "too large"
    if x == 0.25:
        raise KeyError("%g is unlucky" % x)  # noqa: UP031
    return np.array([x, 2 * x])


def run(call):
    """Return a call's result, and the text of its only warning or None."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call()
    assert [each.category for each in caught] in ([], [gpuint.AccuracyWarning])
    return result, str(caught[0].message) if caught else None


@pytest.mark.parametrize(
    ("x", "quoted"),
    [(-1, "ValueError: x = ... is negative"), (2, "AssertionError: too large"), (0.25, "unlucky")],
)
def test_only_the_error_that_is_met_is_quoted(x, quoted, device):
    got, text = run(lambda: gpuint.vectorize(checked)([0.5, x, 1.0], device=device))
    assert_close(got, [[0.5, 1], [NAN, NAN], [1, 2]])
    assert "1 of 3" in text
    assert quoted in text
    assert text.count("test_raising.py") == 1


def test_a_nan_of_another_cause_gives_no_warning():
    got, text = run(lambda: gpuint.vectorize(lambda x: np.log(-checked(x)))([0.5], device="cpu"))
    assert np.isnan(got).all()
    assert text is None


def test_an_error_that_every_branch_raises_is_raised():
    def f(x):
        raise KeyError("low") if x < 0 else KeyError("high")

    with pytest.raises(KeyError):
        gpuint.vectorize(f)([1.0, 2.0])


def test_an_inner_calls_error_is_not_lost():
    def f(x):
        return 1.0 if gpuint.vectorize(checked)(x)[0] > 0.7 else 0.0

    def catching(x):
        try:
            return f(x)
        except (ValueError, AssertionError, KeyError):
            return -1.0

    got, text = run(lambda: gpuint.vectorize(f)([0.5, 0.9, -1], device="cpu"))
    assert_close(got, [0, 1, NAN])
    assert "is negative" in text
    got, text = run(lambda: gpuint.vectorize(catching)([0.5, 0.9, -1], device="cpu"))
    assert (got.tolist(), text) == ([0, 1, -1], None)


def limited(x, end=1.0):
    if x > end:
        raise ValueError("outside the model's range")
    return x


@pytest.mark.parametrize(
    "solve",
    [
        lambda b, device: gpuint.quad(limited, 0, b, device=device),
        lambda b, device: gpuint.fixed_quad(limited, 0, b, n=40, device=device),
        lambda b, device: gpuint.qmc.integrate(
            lambda x: limited(x[0]), 0, b[:, None], rng=0, device=device
        ),
        lambda b, device: gpuint.ode.solve(lambda t, y: [limited(t)], (0, b), [0], device=device),
    ],
    ids=["quad", "fixed_quad", "qmc", "ode"],
)
def test_a_solver_fails_only_where_its_range_passes_the_models(solve, fast_device):
    result, text = run(lambda: solve(np.array([0.5, 1, 1.01]), fast_device))
    values = np.ravel(result.y if hasattr(result, "y") else result.value)
    assert_close(values, [0.125, 0.5, NAN], 1e-4)
    assert np.asarray(result.status).tolist() == [0, 0, Status.NOT_FINITE]
    assert "ValueError: outside the model's range" in text


def test_a_stencil_has_no_status_to_report_it():
    with pytest.raises(gpuint.TraceError, match=r"Return numpy\.nan"):
        gpuint.stencil.evolve(limited, np.zeros(4))


def test_a_stencil_warns_of_a_table_out_of_range(fast_device):
    table = interp1d([0, 4], [0, 8])

    def evolve(steps):
        return gpuint.stencil.evolve(lambda u: table(u), [0.5, 3], steps, device=fast_device)

    assert_close(evolve(1), [1, 6])
    with pytest.warns(gpuint.AccuracyWarning, match="cells are NaN.*ValueError.*above"):
        assert_close(evolve(2), [2, NAN])
