import numpy as np
import pytest

import gpuint
from gpuint import Status
from gpuint.orbits import _families, lyapunov
from tests.reference import orbits

MOON = 0.0121551
BOX = [(0.75, 0.836893), (2, 5)]
AT_3 = np.array([0.768713810099343, 0.481640029066482, 4.334958846070432])


def rows(orbit):
    return np.stack([np.asarray(each) for each in (orbit.x0, orbit.vy0, orbit.period)], -1)


def test_the_orbit_is_reached_from_99_of_100_seeds(fast_device, monkeypatch):
    """Each element of a batch has its own random numbers. Following the family may not help."""
    monkeypatch.setattr(_families, "bracket", lambda cases, _: np.nan * np.array([cases.mu] * 2))
    found = lyapunov(MOON, np.full(100, 3), bounds=BOX, rng=0, device=fast_device)
    assert np.sum(abs(rows(found) - AT_3).max(1) < 1e-9) >= 99
    assert np.nanmax(np.asarray(found.residual)) < 1e-10


@pytest.mark.parametrize("bounds", [[(0.765, 0.77), (4.3, 4.4)], None], ids=["box", "family"])
def test_one_orbit(device, bounds):
    found = lyapunov(MOON, 3, bounds=bounds, particles=8, rng=1, device=device)
    assert abs(rows(found) - AT_3).max() < 1e-12
    assert (found.status, found.success) == (Status.OK, True)
    assert isinstance(found.x0, np.float64 if device == "cpu" else gpuint.DeviceArray)


@pytest.mark.parametrize(("mu", "point", "reach"), orbits.FAMILIES)
def test_a_family_is_the_one_that_grows_from_its_point(fast_device, mu, point, reach):
    """For the last two, other orbits of the same constants circle the point as well."""
    expected = np.array(orbits.FAMILIES[mu, point, reach])
    found = lyapunov(mu, expected[:, 0], point=point, rng=0, device=fast_device)
    assert abs(rows(found) - expected[:, 1:]).max() < 1e-9


@pytest.mark.parametrize(
    ("mu", "jacobi", "bounds", "x0", "period"),
    [
        (3.0035e-6, 3.0005, [(0.98, 0.99), (2, 5)], 0.98761719, 3.44208240),
        (MOON, 3.18, [(0.5, 0.83), (2, 8)], 0.82613235, 2.72178545),
        (MOON, 1.6, None, -0.00717218, 6.432279),
    ],
    ids=["the Sun", "a wide box", "past the Earth"],
)
def test_hard_orbits(mu, jacobi, bounds, x0, period):
    """The values are from shooting with SciPy."""
    found = lyapunov(mu, jacobi, bounds=bounds, rng=0, device="cpu")
    assert abs(found.x0 - x0) < 1e-8
    assert abs(found.period - period) < 1e-6


def test_a_tiny_orbit_has_the_linear_period():
    centre = orbits.libration_point(MOON, 1)
    tide = (1 - MOON) / (centre + MOON) ** 3 + MOON / (1 - MOON - centre) ** 3
    period = 2 * np.pi / np.sqrt((2 - tide + np.sqrt(9 * tide**2 - 8 * tide)) / 2)
    found = lyapunov(MOON, 2 * orbits.omega(centre, 0, MOON) - 1e-13, device="cpu")
    assert 0 < centre - found.x0 < 1e-7
    assert found.period == pytest.approx(period, abs=1e-7)


def test_constants_without_an_orbit_fall_short_and_spare_the_rest():
    with pytest.warns(
        gpuint.AccuracyWarning, match="6 of 8.*near to a body.*no such orbit"
    ) as said:
        found = lyapunov([[MOON], [0.01]], [3, 3.5, np.nan, -4], rng=0, device="cpu")
    expected = [Status.OK, Status.DIVERGENT, Status.NOT_FINITE, Status.LIMIT]
    assert (len(said), found.success, found.status.tolist()) == (1, False, [expected] * 2)
    assert abs(rows(found)[0, 0] - AT_3).max() < 1e-12
    assert np.isnan(rows(found)[:, 1:]).all()


@pytest.mark.parametrize(
    "options",
    [
        {"bounds": [(0.78, 0.83), (2, 5)]},
        {"bounds": [(0.768, 0.769), (0.1, 0.2)]},
        {"bounds": BOX, "point": 2},
    ],
)
def test_bounds_that_hold_no_such_orbit(options):
    with pytest.warns(gpuint.AccuracyWarning, match="bounds may not hold it"):
        found = lyapunov(MOON, 3, **options, particles=16, rng=0, device="cpu")
    assert np.isnan(rows(found)).all()


def test_no_constants_give_no_orbits():
    assert lyapunov(MOON, [], device="cpu").period.shape == (0,)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mu": 0}, "mu is 0"),
        ({"mu": [0.1, 0.7]}, "mu is 0.7"),
        ({"mu": [0.1, 0.2], "jacobi": [1, 2, 3]}, "do not broadcast"),
        ({"point": 3}, "point is 3"),
        ({"bounds": BOX[:1]}, "two pairs"),
        ({"bounds": [BOX[0], (0, 5)]}, "positive"),
        ({"bounds": [(0.8, 0.7), (2, 5)]}, "low <= high"),
        ({"particles": 0, "jacobi": 4}, "particles is 0"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        lyapunov(**{"mu": MOON, "jacobi": 3, **changes})
