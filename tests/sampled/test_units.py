"""Quantities of astropy and Pint give the product of their units, or an error."""

import functools

import dask.array as da
import numpy as np
import pytest
import xarray as xr

import gpuint

ONES, HOURS = np.ones(3), np.arange(3.0)


@functools.cache
def registry():
    return pytest.importorskip("pint").UnitRegistry()


@pytest.fixture
def u():
    return pytest.importorskip("astropy.units")


@pytest.fixture(params=["astropy", "pint"])
def Q(request):
    """Make a quantity from numbers and a unit's name."""
    return registry().Quantity if request.param == "pint" else request.getfixturevalue("u").Quantity


def value(quantity, unit):
    converted = quantity.to(unit)
    return np.round(converted.m if hasattr(converted, "m_as") else converted.value, 9).tolist()


@pytest.mark.parametrize("rule", [gpuint.trapz, gpuint.simpson])
def test_totals(Q, rule, device):
    power = Q(ONES, "W")
    assert value(rule(power, Q(HOURS, "h"), device=device), "J") == 7200
    assert value(rule(power, dx=Q(1, "h")), "J") == 7200
    assert value(rule(power, HOURS, dx=Q(1, "m")), "W") == 2
    assert value(rule(ONES, Q(HOURS, "h")), "s") == 7200
    assert value(rule(Q([ONES, ONES], "W"), dx=Q([[1], [2]], "s")), "J") == [2, 4]
    assert rule(Q(ONES.astype(np.float32), "W")).dtype == np.float32


def test_times_count_as_seconds(Q):
    assert value(gpuint.trapz(Q(ONES, "W"), np.arange(3).astype("datetime64[h]")), "J") == 7200
    assert value(gpuint.trapz(Q(ONES, "W"), dx=np.timedelta64(1, "h")), "J") == 7200


@pytest.mark.parametrize(
    ("spacing", "unit", "expected"),
    [
        (lambda Q: {"dx": Q(2, "m")}, "kg*m**2", 16),
        (lambda Q: {"dx": Q([1, 2], "m")}, "kg*m**2", 8),
        (lambda Q: {"dx": (Q(1, "m"), Q(1, "min"))}, "kg*m*s", 240),
        (lambda Q: {"x": [Q(HOURS, "h"), None], "dx": Q(1, "m")}, "kg*m*h", 4),
        (lambda Q: {"x": [HOURS, Q(HOURS, "h")], "dx": Q(1, "m")}, "kg*h", 4),
    ],
)
def test_several_axes(Q, spacing, unit, expected):
    assert value(gpuint.trapz(Q(np.ones((3, 3)), "kg"), **spacing(Q), axis=None), unit) == expected


def test_running_integrals_convert_initial(Q):
    y, x = Q(ONES, "W"), Q(HOURS, "s")
    assert value(gpuint.cumulative_trapezoid(y, x), "J") == [1, 2]
    for zero in (0, Q(0, "kJ")):
        assert value(gpuint.cumulative_trapezoid(y, x, initial=zero), "J") == [0, 1, 2]
    assert value(gpuint.cumulative_simpson(y, x=x, initial=Q(1, "kJ")), "J") == [1000, 1001, 1002]
    for wrong in (1, Q(1, "m")):
        with pytest.raises(ValueError, match="initial must convert"):
            gpuint.cumulative_simpson(y, x=x, initial=wrong)
    with pytest.raises(ValueError, match="initial has units"):
        gpuint.cumulative_simpson(ONES, initial=Q(1, "m"))
    with pytest.raises(ValueError, match="must be None or 0"):
        gpuint.cumulative_trapezoid(y, x, initial=Q(1, "J"))


def test_units_are_never_dropped(Q):
    y = Q(ONES, "W")
    for call in [
        lambda: gpuint.trapz(y, out=np.zeros(())),
        lambda: gpuint.cumulative_trapezoid(ONES, out=Q(np.zeros(2), "J")),
        lambda: gpuint.trapz([*y]),
        lambda: gpuint.trapz(ONES, [*y]),
        lambda: gpuint.to_device(y, "cpu"),
        lambda: gpuint.quad(np.sin, 0, y),
        lambda: gpuint.vectorize(np.sin)(y),
        lambda: gpuint.vectorize(lambda k: gpuint.trapz(k * ONES, y))(1.0),
        lambda: gpuint.vectorize(lambda k: gpuint.trapz(k * ONES, dx=y[0]))(1.0),
        lambda: gpuint.stencil.correlate(y, [1, 1, 1]),
        lambda: gpuint.tabulate(lambda x: Q(x, "W"), 0, 1),
        lambda: gpuint.tabulate(np.cos, 0, 1)(y),
    ]:
        with pytest.raises(TypeError, match="units"):
            call()


def test_quantities_in_xarray(Q):
    y = xr.DataArray(Q(np.ones((2, 3)), "W"), dims=("site", "t"))
    assert value(gpuint.trapz(y, Q(HOURS, "h")), "J") == [7200] * 2
    got = gpuint.trapz(y.assign_coords(t=np.arange(3).astype("datetime64[h]")), axis="t")
    assert (got.dims, value(got.data, "J")) == (("site",), [7200] * 2)
    got = gpuint.cumulative_trapezoid(y[0], xr.DataArray(Q(HOURS, "s"), dims="t"), axis="t")
    assert value(got.data, "J") == [1, 2]
    assert value(gpuint.trapz(y[0], axis="t").data, "W") == 2
    with pytest.raises(TypeError, match="only in attrs"):
        gpuint.trapz(y.assign_coords(t=("t", HOURS, {"units": "h"})), axis="t")


def test_pints_offsets_and_logarithms():
    Q = registry().Quantity
    assert value(gpuint.trapz(Q(ONES, "J/K"), Q(20 + 9 * HOURS, "degF")), "J") == 10
    for arguments, message in [
        ({"y": Q(ONES, "degC")}, "y has the offset unit"),
        ({"y": ONES, "dx": Q(1, "degC")}, "dx has the offset unit"),
        ({"y": Q(ONES, "dBm")}, "y has the logarithmic unit"),
        ({"y": ONES, "x": Q(HOURS, "dB")}, "x has the logarithmic unit"),
    ]:
        with pytest.raises(ValueError, match=message):
            gpuint.trapz(**arguments)


def test_pints_masked_and_lazy_magnitudes():
    Q = registry().Quantity
    y = Q(np.ma.array([1.0, 9, 1], mask=[0, 1, 0]), "W")
    assert value(gpuint.trapz(y, dx=Q(1, "s")), "J") == 2
    assert gpuint.cumulative_trapezoid(y).magnitude.tolist() == [None, 2]
    lazy = gpuint.trapz(Q(da.ones(9, chunks=4), "W"), dx=Q(1, "s"))
    assert isinstance(lazy.magnitude, da.Array)
    assert value(lazy.compute(), "J") == 8


def test_astropys_tables_and_masks(u):
    from astropy.table import Column, MaskedColumn
    from astropy.utils.masked import Masked

    x, mask, power = Column(HOURS, unit="h"), [False, True, False], [1.0, 9, 1]
    assert value(gpuint.trapz(Column(ONES, unit="W"), x), "J") == 7200
    assert gpuint.trapz(MaskedColumn(power, mask=mask), Column(HOURS)) == 2
    assert gpuint.trapz(Masked(power, mask)) == 2
    for y in [
        MaskedColumn(power, mask=mask, unit="W"),
        Masked(power * u.W, mask),
        np.ma.array(power * u.W, mask=mask),
    ]:
        assert value(gpuint.trapz(y, x), "J") == 7200
        running = gpuint.cumulative_trapezoid(y, x)
        assert (running.mask.tolist(), value(running.unmasked[1], "J")) == ([True, False], 7200)


def test_what_astropy_cannot_multiply_is_refused(u):
    with pytest.raises(ValueError, match=r"logarithmic unit mag\(AB\).*y.physical"):
        gpuint.trapz(ONES * u.ABmag)
    with pytest.raises(TypeError, match="Dask"):
        gpuint.trapz(da.ones(3), HOURS * u.h)
    with pytest.raises(TypeError, match="mix astropy's units with Pint's"):
        gpuint.trapz(ONES * u.W, registry().Quantity(HOURS, "h"))
