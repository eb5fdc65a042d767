import numpy as np
import pytest
import xarray as xr
from scipy import integrate

import gpuint
from tests.helpers import assert_within
from tests.sampled.cases import points, samples

CUBE = xr.DataArray(
    samples((4, 5, 6)),
    {
        "time": np.datetime64("2024-01-01", "ns") + np.array([0, 1, 3, 7], "m8[h]"),
        "depth": points(5),
        "pressure": (("station", "depth"), points((6, 5))),
        "latitude": ("station", points(6)),
    },
    ("time", "depth", "station"),
    name="salt",
    attrs={"units": "g/kg"},
)


def assert_same(got, expected):
    xr.testing.assert_allclose(got, expected, rtol=1e-13)
    assert got.name == "salt"


@pytest.mark.parametrize("axis", ["time", "depth", ("depth", "time")])
def test_a_name_takes_its_coordinate_and_keeps_the_other_labels(device, axis):
    expected = CUBE
    for name in [axis] if isinstance(axis, str) else axis:
        expected = expected.integrate(name, datetime_unit="s")
    assert_same(gpuint.trapz(CUBE, axis=axis, device=device), expected)


def test_a_running_integral_is_labelled_by_each_intervals_end(device):
    expected = CUBE.cumulative_integrate("depth")
    assert_same(gpuint.cumulative_trapezoid(CUBE, axis="depth", initial=0, device=device), expected)
    assert_same(gpuint.cumulative_trapezoid(CUBE, axis="depth", device=device), expected[:, 1:])


def test_a_dimension_without_a_coordinate_takes_dx():
    got = gpuint.simpson(CUBE, dx=2, axis="station", keepdims=True)
    assert (got.dims, list(got.coords)) == (CUBE.dims, ["time", "depth"])
    assert_within(got[..., 0], integrate.simpson(CUBE.values, dx=2), 1e-14)


@pytest.mark.parametrize("x", ["pressure", CUBE.pressure])
def test_another_coordinate_is_aligned_by_its_dimensions(x):
    expected = integrate.trapezoid(CUBE.values, CUBE.pressure.values.T[None], axis=1)
    assert_within(gpuint.trapz(CUBE, x, axis="depth"), expected, 1e-14)


def test_a_numbered_axis_ignores_the_labels():
    got = gpuint.trapz(CUBE, axis=1)
    assert type(got) is np.ndarray
    assert_within(got, integrate.trapezoid(CUBE.values, axis=1), 1e-14)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"axis": "height"}, ValueError, "axis is 'height', but y's dimensions are"),
        ({"axis": ("time", "time")}, ValueError, "twice"),
        ({"axis": "depth", "dx": 2}, ValueError, "would go unused"),
        ({"axis": "depth", "x": CUBE.latitude}, ValueError, "must vary along 'depth'"),
        ({"axis": "depth", "x": "height"}, ValueError, "y's coordinates are"),
        ({"axis": "depth", "y": CUBE.values}, TypeError, "Names work with an xarray DataArray"),
    ],
)
def test_bad_names(arguments, error, message):
    with pytest.raises(error, match=message):
        gpuint.trapz(**{"y": CUBE, **arguments})
