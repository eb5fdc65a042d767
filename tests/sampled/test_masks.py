"""Masked samples are omitted: each line must give SciPy's result for the samples that are left."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate

import gpuint

RNG = np.random.default_rng(0)
Y = RNG.normal(size=(3, 9, 4))
POINTS = np.cumsum(RNG.uniform(0.5, 1.5, Y.shape), 1)
MASK = RNG.random(Y.shape) < 0.3
MASK[0, :, 0], MASK[0, :, 1], MASK[0, 1:, 2] = True, False, True
GAP = np.ma.array([1, 1, 9, 1], mask=[0, 0, 1, 0])
SPACINGS = {
    "dx": ({"dx": 0.5}, 0.5 * np.arange(9)[:, None]),
    "dx by line": ({"dx": POINTS[:, :1]}, POINTS[:, :1] * np.arange(9)[:, None]),
    "shared x": ({"x": POINTS[0, :, 0]}, POINTS[0, :, :1]),
    "x by line": ({"x": POINTS}, POINTS),
    "masked x": ({"x": np.ma.array(POINTS, mask=MASK[::-1])}, POINTS),
    "masked shared x": ({"x": np.ma.array(POINTS[0, :, 0], mask=MASK[1, :, 0])}, POINTS[0, :, :1]),
}


def lines(spacing):
    """Yield each line's index, which of its samples are left, and their y and x."""
    options, points = SPACINGS[spacing]
    x_mask = np.ma.getmask(options.get("x"))
    mask = MASK | (x_mask[:, None] if x_mask.ndim == 1 else x_mask)
    for i, j in np.ndindex(3, 4):
        left = ~mask[i, :, j]
        yield (i, j), left, Y[i, left, j], np.broadcast_to(points, Y.shape)[i, left, j]


@pytest.mark.parametrize("spacing", SPACINGS)
@pytest.mark.parametrize("name", ["trapezoid", "simpson"])
def test_totals(name, spacing, fast_device):
    y, options = np.ma.array(Y, mask=MASK), SPACINGS[spacing][0]
    got = np.asarray(getattr(gpuint, name)(y, **options, axis=1, device=fast_device))
    for index, left, y, x in lines(spacing):
        expected = getattr(integrate, name)(y, x=x) if left.any() else np.nan
        assert_allclose(got[index], expected, 1e-12, 1e-13)


@pytest.mark.parametrize("spacing", SPACINGS)
@pytest.mark.parametrize("name", ["cumulative_trapezoid", "cumulative_simpson"])
def test_running_integrals_are_masked_where_their_samples_are(name, spacing, fast_device):
    y, options = np.ma.array(Y, mask=MASK), SPACINGS[spacing][0]
    got, short = (
        getattr(gpuint, name)(y, **options, axis=1, initial=initial, device=fast_device)
        for initial in (0, None)
    )
    assert_array_equal(short.filled(7), got[:, 1:].filled(7))
    for (i, j), left, y, x in lines(spacing):
        assert_array_equal(got.mask[i, :, j], ~left)
        assert np.isnan(got.data[i, ~left, j]).all()
        expected = getattr(integrate, name)(y, x=x, initial=0) if len(y) > 1 else 0 * y
        assert_allclose(got.data[i, left, j], expected, 1e-12, 1e-13)


def test_an_unmasked_nan_follows_the_policy():
    y = np.ma.array([[1, np.nan, 1, 1], [1, np.nan, np.nan, 1]], mask=[[0, 1, 0, 0]] * 2)
    assert_array_equal(gpuint.trapz(y), [3, np.nan])
    assert_array_equal(gpuint.trapz(y, nan_policy="omit"), [3, 3])
    assert gpuint.trapz(y[0], nan_policy="raise") == 3
    with pytest.raises(ValueError, match="NaN"):
        gpuint.trapz(y, nan_policy="raise")


@pytest.mark.parametrize("kind", [bool, np.int8, np.float16, np.float32, np.complex64])
@pytest.mark.parametrize("x", [None, np.arange(4), np.arange(4, dtype=np.float32)])
def test_dtypes_are_those_without_a_mask(kind, x):
    y = GAP.astype(kind)
    got = gpuint.trapz(y, x)
    assert (got, type(got)) == (3, type(gpuint.trapz(y.data, x)))


def test_integers_and_times_keep_their_exact_steps():
    ticks = 17 * 10**17 + np.array([0, 1, 2, 4])
    assert gpuint.trapz(GAP, ticks) == 4
    assert gpuint.trapz(GAP, ticks.astype("datetime64[s]")) == 4
    assert gpuint.trapz(GAP, dx=np.timedelta64(1, "m")) == 180


def test_options(device):
    assert gpuint.simpson(GAP[None], keepdims=True).shape == (1, 1)
    assert gpuint.trapz(GAP, axis=None, dx=[2]) == gpuint.trapz(GAP, [[0, 2, 4, 6]], axis=(0,)) == 6
    assert_allclose(gpuint.cumulative_simpson(GAP, initial=1j).compressed(), [1j, 1 + 1j, 3 + 1j])
    assert type(gpuint.trapz(GAP, device=device)) is type(gpuint.trapz(GAP.data, device=device))
    out = gpuint.empty(3, device=device)
    assert gpuint.cumulative_trapezoid(GAP, out=out) is out
    assert_array_equal(out.numpy(), [1, np.nan, 3])
    out = np.zeros(())
    assert gpuint.trapz(GAP, out=out) is out
    assert out == 3
    for wrong in (np.zeros(2), np.zeros((), np.float32)):
        with pytest.raises((TypeError, ValueError), match="out has"):
            gpuint.trapz(GAP, out=wrong)


def test_a_mask_that_hides_nothing_changes_nothing():
    ones = np.ma.array(np.ones((3, 4)), mask=False)
    assert gpuint.trapz(ones, [np.ma.arange(3), None], axis=None) == 6
    assert gpuint.cumulative_trapezoid(ones[0]).mask.sum() == 0


def test_what_cannot_be_bridged_is_refused():
    with pytest.raises(ValueError, match="along one axis only"):
        gpuint.trapz(np.ma.array(Y, mask=MASK), axis=(0, 1))
    with pytest.raises(TypeError, match="Dask"):
        gpuint.trapz(GAP, da.arange(4))
    with pytest.raises(TypeError, match="out is a masked array"):
        gpuint.cumulative_trapezoid(GAP, out=np.ma.zeros(3))
