"""In every call, DataArrays broadcast by name, and labels that disagree are refused."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import gpuint
from gpuint import ode, psf, scatter, stencil, whole
from tests.trace.harness import assert_close, unoptimised

A = xr.DataArray([1.0, 2], {"a": [10, 20]}, "a")
B = xr.DataArray([10.0, 20], dims="b")
GRID = xr.DataArray(np.arange(9.0).reshape(3, 3) ** 2, {"y": [0, 1, 2], "x": [0, 1, 3]}, ("y", "x"))
OPTICS = {"NA": 0.5, "wvl": 0.5, "ni": 1, "magnification": 20, "f_obj": 1e4}


def product(x, a, b):
    return a * b * x


def test_arguments_on_two_dimensions_give_every_pair(fast_device):
    with unoptimised():
        got = gpuint.quad(product, 0, 1, (A, B), device=fast_device).value
    assert_close(got, [[5, 10], [10, 20]])


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (A, B, [[-9, -19], [-8, -18]]),
        (B, A, [[9, 8], [19, 18]]),
        (A.chunk(1), B, [[-9, -19], [-8, -18]]),
        (GRID, GRID.T, np.zeros((3, 3))),
        (GRID.x * 1.0, GRID, GRID.x.values - GRID.values),
        (GRID, GRID.y * 1.0, GRID.values - GRID.y.values[:, None]),
        (A, B.values, [-9, -18]),
        (A.to_series(), 2 * A.to_series(), [-1, -2]),
    ],
)
def test_the_batch_has_the_order_of_the_first_that_spans_it_or_of_appearance(a, b, expected):
    assert_close(gpuint.vectorize(lambda a, b: a - b)(a, b=b), expected)


def test_the_axes_of_whole_data_stay_out_of_the_batch():
    got = gpuint.vectorize(lambda a, row: a * row.sum())(A, whole(GRID))
    assert_close(got, A * GRID.sum("x"))


def test_an_odes_end_and_args_broadcast_by_name():
    with unoptimised():
        got = ode.solve(lambda t, y, k: -k * y, (0, A), [1.0], (B / 10,), atol=1e-12).y
    assert_close(got[..., 0], np.exp(-A * B / 10), 1e-6)


def test_a_grid_keeps_its_axes_last():
    got = stencil.evolve(lambda u, k, a: a * (u[0, 1] - k), GRID, 1, (GRID.T, A))
    assert_close(got, A * (GRID.roll(x=-1) - GRID))


def test_a_source_is_read_by_name():
    u = stencil.jacobi(GRID.roll(x=1).T, GRID * 0).u
    assert_close(u[1, 1], GRID.values[1, 0] / 4, 1e-7)


def test_a_cameras_coordinates_span_its_grid():
    x, y = GRID.x * 1.0, GRID.y[:2] * 2.0
    assert_close(psf.debye(x, y, **OPTICS), psf.debye(x.values, y.values[:, None], **OPTICS))


def test_samples_are_scattered_by_name():
    is_large = (GRID > 4).astype(int)
    assert_close(scatter.add(np.zeros(2), is_large, GRID.T), [5, 199])


CALLS = {
    "vectorize": lambda a, b: gpuint.vectorize(np.add)(a, b),
    "whole": lambda a, b: gpuint.vectorize(np.dot)(whole(a), whole(b)),
    "inner": lambda a, b: gpuint.vectorize(lambda x: gpuint.quad(product, 0, x, (a, b)).value)(1.0),
    "quad": lambda a, b: gpuint.quad(np.sin, a, b),
    "fixed_quad": lambda a, b: gpuint.fixed_quad(product, 0, a, (1, b), n=2),
    "cubature": lambda a, b: gpuint.cubature(np.sum, a, b),
    "qmc": lambda a, b: gpuint.qmc.integrate(product, 0, 1, (a, b)),
    "ode": lambda a, b: ode.solve(lambda t, y, k: k * y, (0, 1), a, (whole(b),)),
    "swarm": lambda a, b: gpuint.swarm.minimize(product, [(0, 1)], (a, b)),
    "orbits": lambda a, b: gpuint.orbits.lyapunov(a / 100, b),
    "evolve": lambda a, b: stencil.evolve(lambda u, k: u[0] * k, a, 1, (b,)),
    "jacobi": lambda a, b: stencil.jacobi(a, b),
    "poisson": lambda a, b: stencil.poisson(a, b),
    "derivative": lambda a, b: stencil.derivative(a, x=b),
    "debye": lambda a, b: psf.debye(a, b, **OPTICS),
    "scatter": lambda a, b: scatter.add(np.zeros(3), a.astype(int), b),
}


@pytest.mark.parametrize("a", [A, A.to_series()], ids=["xarray", "pandas"])
@pytest.mark.parametrize("name", CALLS)
def test_labels_in_another_order_are_refused(name, a):
    with pytest.raises(ValueError, match=r"another order.*reindex_like.*to_numpy"):
        CALLS[name](a, a[::-1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CALLS["quad"](A, A[:1]), "a and b have 2 and 1 values along 'a'"),
        (lambda: CALLS["quad"](pd.Series([1, 2]), A.to_series()), "different labels"),
        (lambda: CALLS["vectorize"](whole(GRID, 2), whole(GRID.T, 2)), "sees no names"),
        (lambda: ode.solve(product, (0, 1), A, (A,)), "taken whole along 'a'.*gpuint.whole"),
        (lambda: CALLS["evolve"](GRID.y, GRID), r"make \('y',\) the last axes"),
        (lambda: stencil.correlate(GRID, GRID.T), "one order"),
    ],
)
def test_dimensions_that_cannot_be_matched_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
