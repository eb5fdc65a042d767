import numpy as np
import pytest

import gpuint
from tests.helpers import assert_within
from tests.reference import sampled as reference
from tests.sampled.cases import check_close, points, samples


def with_gaps(array, share, seed=2):
    return np.where(np.random.default_rng(seed).random(array.shape) < share, np.nan, array)


def test_ones_with_a_tenth_missing_give_one(device):
    y, x = with_gaps(np.ones(10_001), 0.1), np.linspace(0, 1, 10_001)
    y[[0, -1]] = 1
    assert_within(gpuint.trapz(y, x, nan_policy="omit", device=device), 1, 1e-15)
    assert_within(gpuint.trapz(y, dx=1e-4, nan_policy="omit", device=device), 1, 1e-15)
    assert np.isnan(float(gpuint.trapz(y, x, device=device)))


@pytest.mark.parametrize("share", [0.1, 0.995])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize(("shape", "axis"), [((300_000,), 0), ((5000, 7), 0), ((30, 5000), 1)])
def test_gaps_in_y_and_in_x_are_bridged(device, shape, axis, dtype, share):
    y = with_gaps(samples(shape, dtype), share)
    x = with_gaps(points(shape, dtype, axis), 0.1, seed=3)
    got = gpuint.trapz(y, x, axis=axis, nan_policy="omit", device=device)
    assert got.dtype == dtype
    check_close(got, *reference.omitting(y, x, axis))


def test_one_sample_left_gives_zero_and_none_gives_nan(device):
    nan = np.nan
    y = [[nan, 2, nan, 4, nan], [nan, nan, 5, nan, nan], [nan] * 5, [1, np.inf, nan, 1, 1]]
    got = gpuint.trapz(y, nan_policy="omit", device=device)
    np.testing.assert_array_equal(got, [6, 0, nan, np.inf])
    np.testing.assert_array_equal(gpuint.trapz([[1], [nan]], nan_policy="omit"), [0, nan])
    assert gpuint.trapz([], nan_policy="omit") == 0


def test_time_stamps_keep_their_steps_across_gaps(device):
    x = np.array([0, 1, 2, 3, 5]) + np.datetime64("2024-01-01", "ns")
    x[3] = "NaT"
    assert_within(
        gpuint.trapz([1, np.nan, 1, 9, 1], x, nan_policy="omit", device=device), 5e-9, 1e-24
    )
    assert np.isnan(float(gpuint.trapz(np.ones(5), x, device=device)))


@pytest.mark.parametrize("name", ["y", "x"])
def test_raise_refuses_nan_and_leaves_out_alone(device, name):
    arrays = {"y": np.ones((3, 3000), complex), "x": np.arange(3000.0)}
    out = np.zeros(3, complex)
    assert_within(gpuint.trapz(**arrays, nan_policy="raise", device=device), [2999] * 3, 0)
    arrays[name].view(float)[..., -1] = np.nan
    for place in (np.asarray, lambda a: gpuint.to_device(a, device)):
        with pytest.raises(ValueError, match=f"{name} holds NaN"):
            gpuint.trapz(*map(place, arrays.values()), nan_policy="raise", out=out, device=device)
    assert not out.any()


def test_bad_policies():
    with pytest.raises(ValueError, match="nan_policy is 'skip', but must be 'propagate' or"):
        gpuint.trapz([1, 2], nan_policy="skip")
    with pytest.raises(ValueError, match="one axis only"):
        gpuint.trapz(np.ones((2, 2)), axis=None, nan_policy="omit")
