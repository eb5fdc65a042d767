"""The sampled rules on chunks, against SciPy on the whole array."""

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from scipy import integrate

import gpuint
from tests.helpers import assert_within

RULES = {
    gpuint.trapz: integrate.trapezoid,
    gpuint.simpson: integrate.simpson,
    gpuint.cumulative_trapezoid: integrate.cumulative_trapezoid,
    gpuint.cumulative_simpson: integrate.cumulative_simpson,
}


@pytest.fixture(autouse=True)
def _nothing_is_computed_unasked():
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("a lazy call computed")):
        yield


def check(lazy, expected, bound=1e-12, scheduler="sync"):
    assert isinstance(lazy, da.Array)
    got = lazy.compute(scheduler=scheduler)
    assert (lazy.shape, lazy.dtype) == (got.shape, got.dtype)
    assert_within(got, expected, bound)


def chunked(rng, array):
    cuts = [np.flatnonzero(np.r_[1, rng.random(n - 1) < 0.3, 1]) for n in array.shape]
    return da.from_array(array, [tuple(np.diff(each).tolist()) for each in cuts])


@pytest.mark.parametrize("rule", RULES)
def test_any_chunks_and_spacings(rule):
    rng = np.random.default_rng(0)
    for n in 2, 3, 4, 5, 10, 21:
        y, steps = rng.normal(size=(3, n, 2)), rng.uniform(1, 2, (3, 1, 1))
        x, lines = rng.uniform(1, 2, n).cumsum(), rng.uniform(1, 2, (n, 2)).cumsum(0)
        even = RULES[rule](y, axis=1)
        check(rule(chunked(rng, y), dx=0.5, axis=1), even / 2)
        check(
            rule(chunked(rng, y), dx=steps, axis=1), even * steps.reshape(3, *[1] * (even.ndim - 1))
        )
        check(rule(chunked(rng, y), x=x, axis=1), RULES[rule](y, x=x, axis=1))
        check(rule(y, x=chunked(rng, x), axis=-2), RULES[rule](y, x=x, axis=1))
        expected = RULES[rule](y, x=np.broadcast_to(lines, y.shape), axis=1)
        check(rule(chunked(rng, y), x=chunked(rng, lines), axis=1), expected)


@pytest.mark.essential
@pytest.mark.parametrize("rule", [gpuint.trapz, gpuint.simpson])
def test_several_axes(rule):
    rng = np.random.default_rng(0)
    y, x = rng.normal(size=(12, 2, 9)), rng.uniform(1, 2, 9).cumsum()
    expected = RULES[rule](RULES[rule](y, x=x), dx=3, axis=0)
    for points in x, chunked(rng, x):
        lazy = rule(chunked(rng, y), [points, None], dx=[1, 3], axis=(2, 0), keepdims=True)
        check(lazy, expected.reshape(1, 2, 1))
    check(rule(y, [chunked(rng, x), None], dx=[1, da.full((), 3.0)], axis=(2, 0)), expected)
    check(rule(da.ones((7, 8), chunks=3), axis=None), 42.0)


def test_initial_values():
    y, start = np.arange(22.0).reshape(2, 11) ** 2, np.array([[1j], [2]])
    lazy = da.from_array(y, (1, 3))
    check(
        gpuint.cumulative_trapezoid(lazy, initial=0), integrate.cumulative_trapezoid(y, initial=0)
    )
    expected = integrate.cumulative_simpson(y, initial=0) + start
    check(gpuint.cumulative_simpson(lazy, initial=start), expected, 1e-11)
    check(gpuint.cumulative_simpson(da.ones(1), initial=5), [5.0])


def test_types_and_times():
    check(gpuint.trapz(da.full(9, 100, dtype="i1", chunks=2)), 800.0)
    running = gpuint.cumulative_trapezoid(da.ones(9, dtype="f", chunks=2), initial=0)
    assert running.dtype == gpuint.simpson(da.ones(9, dtype="f", chunks=2)).dtype == np.float32
    check(running, np.arange(9))
    assert gpuint.trapz(np.ones(9, "f"), dx=da.full((), 0.5)).dtype == np.float32
    days = np.datetime64("2020-02-27") + np.arange(9) ** 2
    check(gpuint.trapz(da.ones(9, chunks=4), days), 64 * 86400.0)


def test_gaps_are_bridged_across_chunks():
    y = da.from_array(np.array([np.nan, 1, np.nan, np.nan, np.nan, np.nan, 6, 7]), 2)
    check(gpuint.trapz(y, nan_policy="omit"), 24.0)
    with pytest.raises(ValueError, match="NaN"):
        gpuint.trapz(y, nan_policy="raise").compute(scheduler="sync")


def test_a_dataarray_stays_lazy_and_labelled():
    coords = {"band": [1, 2], "t": np.arange(9.0) ** 2}
    y = xr.DataArray(da.ones((2, 9), chunks=(1, 4)), coords, ("band", "t"))
    total, running = gpuint.trapz(y, axis="t"), gpuint.cumulative_simpson(y, axis="t")
    assert (total.dims, running.dims) == (("band",), ("band", "t"))
    check(total.data, [64.0, 64.0])
    check(running.data[0], running.t.values)


def test_bad_input_is_refused_at_once():
    y = da.ones(9, chunks=4)
    with pytest.raises(ValueError, match="x has 8 points"):
        gpuint.trapz(y, da.ones(8))
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        gpuint.trapz(y[y > 0])
    with pytest.raises(TypeError, match=r"dask\.array\.store"):
        gpuint.trapz(y, out=np.ones(()))
    with pytest.raises(ValueError, match="no samples"):
        gpuint.cumulative_trapezoid(y[:0])
    with pytest.raises(ValueError, match="initial has shape"):
        gpuint.cumulative_simpson(y, initial=[1, 2])
    with pytest.raises(ValueError, match="device is 'gpu'"):
        gpuint.trapz(y, device="gpu")


def test_on_a_cluster(client, device):
    x = da.linspace(0, 2, 1001, chunks=150)
    check(gpuint.simpson(x**3, x, device=device), 4.0, scheduler=client)
    running = gpuint.cumulative_trapezoid(x, x, initial=0, device=device)
    check(running, np.linspace(0, 2, 1001) ** 2 / 2, scheduler=client)
