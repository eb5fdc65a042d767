"""psf.interpolant against make_psf, between its knots."""

import pickle

import numpy as np
import pytest

import gpuint
from gpuint import psf
from tests.reference import localize as reference
from tests.reference.psf import gauss

WATER = {"NA": 1.3, "dxy": 0.1, "wvl": 0.67, "ns": 1.33}
OIL = {"NA": 1.49, "ni": 1.518, "ni0": 1.518, "wvl": 0.5, "dxy": 0.1}
CASES = {
    "astigmatic": ((0.1, 1.7), 13, 1.0, WATER | {"zernike": {(2, 2): 0.1}}),
    "supercritical": ((0, 0.8), 9, 0.2, OIL | {"ns": 1.33}),
    "in air": ((0, 1), 7, 0.2, OIL | {"ns": 1.0}),
    "deep": ((19, 20.5), 11, 22, {"ns": 1.33, "dxy": 0.1}),
    "tetrapod": ((1, 4), 21, 2.8, WATER | {"zernike": {(2, 2): 0.6, (4, 2): -0.3, (3, 1): 0.2}}),
    "vortex": ((0.5, 1), 7, 0.8, WATER | {"mask": lambda rho, phi: np.exp(1j * phi)}),
    "coarse": ((0.5, 1.5), 5, 1, {"dxy": 0.4}),
    "fine": ((0.5, 1.5), 30, 1, {"dxy": 0.01, "model": "scalar"}),
    "low aperture": ((0, 100), 7, 50, {"dxy": 1.0, "NA": 0.2, "ni": 1.0, "ni0": 1.0}),
}


@pytest.fixture(scope="module")
def h():
    z_range, nx, focus, optics = CASES["astigmatic"]
    return psf.interpolant(z_range, nx, focus=focus, device="cpu", **optics)


def points(count):
    return np.random.default_rng(0).uniform([-0.65, -0.65, 0.1], [0.65, 0.65, 1.7], (count, 3)).T


def assert_within_1e_5(got, expected):
    assert np.all(abs(got - expected) <= 1e-5 * expected.max((1, 2), keepdims=True))


@pytest.mark.parametrize("name", CASES)
def test_it_is_within_1e_5_of_each_depths_peak(name):
    z_range, nx, focus, optics = CASES[name]
    z = np.append(z_range, np.random.default_rng(0).uniform(*z_range, 8))
    x = np.linspace(-0.5, 0.5, 5 * nx + 1) * nx * optics["dxy"]
    h = psf.interpolant(z_range, nx, focus=focus, device="cpu", **optics)
    assert_within_1e_5(
        h(x, x[:, None], z[:, None, None]), reference.shifted(z, nx, focus, 5, **optics)
    )


@pytest.mark.parametrize("factor", [1, 2])
def test_a_pixel_may_be_a_few_samples(factor, fast_device):
    optics, z = WATER | {"dxy": 0.2, "oversample_factor": factor}, np.array([0.61, 0.93])
    x = np.arange(-2.5, 3) * 0.2
    h = psf.interpolant((0.5, 1), 5, focus=1, device=fast_device, **optics)
    assert_within_1e_5(h(x, x[:, None], z[:, None, None]), reference.shares(z, 6, 1, **optics))


@pytest.mark.parametrize("dipole", [None, (1, 2, 1)])
def test_the_shares_of_a_soft_pupil_add_up_to_one(dipole):
    def mask(rho, phi):
        return (1 - rho**2) ** 3 * (1 + rho * np.cos(phi - 0.4) + 1j * rho**2 * np.sin(2 * phi + 1))

    optics = WATER | {"NA": 1.1, "dxy": 0.3, "dipole": dipole, "mask": mask, "device": "cpu"}
    x = np.arange(-10, 11) * 0.3
    total = psf.interpolant((0.9, 1), 21, focus=1, **optics)(x, x[:, None], 0.93).sum()
    assert abs(total - 1) < 1e-5


def test_the_light_of_a_pupil_with_edges():
    def slit(rho, phi):
        return abs(rho * np.cos(phi - 0.3)) < 0.4

    optics, x = WATER | {"model": "scalar", "mask": slit}, np.array([-0.1, 0, 0.1])
    passed = (np.arcsin(0.4) + 0.4 * np.sqrt(1 - 0.4**2)) * 2 / np.pi
    expected = reference.shares([0.95], 3, 1, **optics)[0] / passed
    got = psf.interpolant((0.9, 1), 3, focus=1, device="cpu", **optics)(x, x[:, None], 0.95)
    assert abs(got - expected).max() < 1e-4 * expected.max()


def test_it_is_nan_out_of_range_and_only_there(h):
    assert np.isfinite(h([-0.65, 0.65], [0.65, -0.65], [0.1, 1.7])).all()
    assert np.isnan(h([0.651, 0, 0, 0, np.nan], [0, -np.inf, 0, 0, 0], [1, 1, 0.09, 1.71, 1])).all()
    assert isinstance(h(0, 0, 1), float)
    assert h([], 0, 1).shape == (0,)


def test_it_survives_pickling(h):
    assert np.array_equal(pickle.loads(pickle.dumps(h))(*points(50)), h(*points(50)))


def test_traced_values_and_derivatives(h, device):
    at = np.append(points(40), [[0.65, 0.7, 0], [-0.65, 0, 0], [1.7, 1, np.nan]], 1)
    value, slopes = gpuint.value_and_grad(gpuint.jit(h), (0, 1, 2))(*at, device=device)
    np.testing.assert_allclose(value, h(*at), rtol=0, atol=1e-15)
    for slope, step in zip(slopes, 1e-6 * np.eye(3)[..., None], strict=True):
        expected = (h(*at + step) - h(*at - step)) / 2e-6
        np.testing.assert_allclose(np.asarray(slope)[:40], expected[:40], rtol=0, atol=1e-9)
        assert np.isnan(np.asarray(slope)[41:]).all()


def test_it_can_be_an_integrand(h):
    def along_a_curve(t):
        return h(0.6 * np.sin(t), 0.1 * t, 1 + t / 3)

    t, weights = gauss(-1, 1, 400)
    assert abs(gpuint.quad(along_a_curve, -1, 1).value - weights @ along_a_curve(t)) < 1e-9


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"z_range": (-0.5, 0.5)}, ValueError, "not distances from the focus"),
        ({"z_range": (1, 1)}, ValueError, "low < high"),
        ({"z_range": 1}, ValueError, r"must be \(low, high\)"),
        ({"focus": np.inf}, ValueError, "focus is inf"),
        ({"nx": 0}, ValueError, "nx is 0"),
        ({"nx": 4000}, ValueError, "Lower nx, or narrow z_range"),
        ({"z_range": (0, 900)}, ValueError, "Lower nx, or narrow z_range"),
        ({"pz": 1}, TypeError, "takes no pz"),
    ],
)
def test_bad_arguments_are_refused(change, error, words):
    with pytest.raises(error, match=words):
        psf.interpolant(**{"z_range": (0, 1), "nx": 9, "focus": 1} | change)
