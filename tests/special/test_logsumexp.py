"""logsumexp of lists and of lazy arrays."""

import numpy as np
import pytest
from scipy import special

import gpuint
from tests.special.harness import check_bounds, check_slopes
from tests.trace.harness import assert_close, expressions, loop, trace, unoptimised

GRID = np.linspace(-3, 3, 40)
NAMES = {"v": GRID, "m": np.outer(GRID, [1, 2, 3]), "w": np.cos(np.arange(40))}
FUNCTIONS = expressions(
    "x",
    """
    special.logsumexp([x, 2, -np.inf])
    special.logsumexp(1e3 * x * v)
    special.logsumexp(x + m, axis=0)
    special.logsumexp(x + m, -1, keepdims=True)[7]
    special.logsumexp(x + m, (0, 1), keepdims=True)
    special.logsumexp(x + v, b=np.fmax(w, 0))
    special.logsumexp(x + v, b=0.025)
    special.logsumexp(x * v, b=w)
    special.logsumexp(x * v, b=w, return_sign=True)
    special.logsumexp([1, 2], b=[x, 1 - x])
    special.logsumexp([x, x], return_sign=True)
    """,
    **NAMES,
)


def test_values_match_scipy(device):
    def every(x):
        return np.concatenate([np.ravel(np.array(f(x))) for f in FUNCTIONS.values()])

    x = np.array([0, 0.3, 1, -2, 5])
    with unoptimised():
        assert_close(gpuint.vectorize(every)(x, device=device), loop(every, x), 1e-12)


def test_infinities_and_tiny_terms():
    def f(x):
        lazy = special.logsumexp(np.where(GRID == 3, 0, x))
        return [special.logsumexp([x, x]), lazy, special.logsumexp([x, 1], b=[0, 1])]

    found = gpuint.vectorize(f)([np.inf, -np.inf, -50], device="cpu")
    tiny = [np.log(2) - 50, 39 * np.exp(-50), 1]
    assert_close(found, [[np.inf, np.inf, 1], [-np.inf, 0, 1], tiny])


def test_bounds_hold_the_values(fast_device):
    def lazy(x):
        return special.logsumexp(-9 * (x[..., None] - 7 * GRID) ** 2, axis=-1)

    check_bounds({"lazy": lazy}, fast_device)


def test_derivatives_match_differences():
    def f(x):
        idle = special.logsumexp([1, 2], b=[1, x - 0.61])  # a weight passes through 0
        return [special.logsumexp(x * GRID), special.logsumexp([x, 1], b=[x, 2]), idle]

    check_slopes(f)


def test_qmc_reports_a_narrow_component_of_a_mixture():
    widths = np.where(GRID == 3, 1e-8, 1)

    def f(x):
        return special.logsumexp(-(((x[0] - 0.37) / widths) ** 2) - np.log(widths))

    with pytest.warns(gpuint.AccuracyWarning):
        gpuint.qmc.integrate(f, 0, [1], n=1024, log=True, rng=1, device="cpu")


def test_complex_terms_are_refused():
    with pytest.raises(gpuint.TraceError, match="logsumexp on complex"):
        trace(lambda x: special.logsumexp([1j * x, 1]), np.ones(2))
