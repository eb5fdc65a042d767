"""Masks with edges, and measured ones. Each reference's rule follows the edges."""

import numpy as np
import pytest
from scipy import ndimage

import gpuint
from gpuint import AccuracyWarning
from gpuint.psf import _pupil, _rough, confocal_psf, excitation_psf, make_psf
from gpuint.psf._derivatives import psf_derivatives
from tests.psf.test_aberrations import RAW, Z
from tests.psf.test_excitation import LAYERS, WAVES
from tests.psf.test_focus import lens
from tests.psf.test_models import assert_close
from tests.reference import excitation, psf
from tests.reference.psf import Optics

STATED = 1e-4
ON_CPU = {"device": "cpu", **RAW}


def slit(low, high):
    return lambda rho, phi: (low < rho * np.cos(phi)) & (rho * np.cos(phi) < high)


def sampled(mask, side, outside=np.nan):
    x = (np.arange(side) + 0.5) * 2 / side - 1
    points = x + 1j * x[:, None]
    return np.where(abs(points) < 1, mask(abs(points), np.angle(points)), outside)


def unpolarised(z, nx, dxy, optics, **pupil):
    return sum(excitation.volume(z, nx, dxy, optics, p, **pupil) for p in [(1, 0), (0, 1)]) / 2


@pytest.mark.parametrize("edges", [(-0.1, 0.1), (0.4, 0.45)], ids=str)
def test_the_slit_of_a_light_sheet(fast_device, edges):
    z, options = [0, 6], {"dxy": 0.4, "polarization": (0, 1), "device": fast_device, **RAW}
    got = excitation_psf(z, 9, mask=slit(*edges), **options)
    rule = excitation.strip(*edges)
    assert_close(got, excitation.volume(z, 9, 0.4, Optics(), (0, 1), rule=rule), STATED)


def test_an_aberrated_slit_and_its_derivative():
    def image(change):
        mask = psf.zernike_mask(WAVES | {(4, 4): change})
        return unpolarised(Z, 3, 0.3, Optics(), mask=mask, rule=excitation.strip(-0.5, 0.3))

    got = psf_derivatives([(4, 4)], Z, 3, dxy=0.3, zernike=WAVES, mask=slit(-0.5, 0.3), **ON_CPU)
    assert_close(got[0], image(0), STATED)
    assert_close(got[1], (image(1e-5) - image(-1e-5)) / 2e-5, STATED)


def test_a_small_spot_beyond_the_critical_angle():
    def spot(rho, phi):
        return abs(rho * np.exp(1j * phi) - 0.95j) < 0.04

    radii, weights = psf.gauss(0, 0.04, 16)
    points = (0.95j + np.outer(radii, np.exp(2j * np.pi * np.arange(32) / 32))).ravel()
    rule = abs(points), np.angle(points), np.repeat(radii * weights * 2 * np.pi / 32, 32)
    got = excitation_psf(Z, 2, dxy=0.3, mask=spot, **LAYERS, **ON_CPU)
    assert_close(got, excitation.volume(Z, 2, 0.3, Optics(**LAYERS), (1, 1j), rule=rule), STATED)


def test_a_measured_pupil_gives_what_was_sampled(device):
    mask = psf.zernike_mask(WAVES)
    array = gpuint.to_device(sampled(mask, 96), device)
    got = make_psf(Z, 3, dxy=0.3, mask=array, device=device, **RAW, **LAYERS)
    assert_close(got, unpolarised(Z, 3, 0.3, Optics(**LAYERS), mask=mask), STATED)


def test_noise_is_interpolated_by_a_cubic_spline():
    noise = np.exp(2j * np.pi * np.random.default_rng(0).random((40, 40)))
    array = sampled(lambda rho, phi: rho < 0.7, 40, 0) * noise

    def spline(rho, phi):
        return ndimage.map_coordinates(array, 20 * rho * [np.sin(phi), np.cos(phi)] + 19.5)

    got = excitation_psf(Z, 3, dxy=0.5, mask=array, **ON_CPU)
    pupil = {"mask": spline, "rule": excitation.disc(Optics(), 256, 400)}
    assert_close(got, excitation.volume(Z, 3, 0.5, Optics(), (1, 1j), **pupil), STATED)


@pytest.mark.parametrize(("side", "outside"), [(1, 0), (4, 7), (9, 0), (32, np.inf)])
def test_the_rim_is_sharp_whatever_lies_outside(side, outside):
    got = make_psf(Z, 3, mask=sampled(lambda *_: 1, side, outside), **ON_CPU)
    assert_close(got, psf.volume(Z, 3, 0.05, Optics()))


def test_a_confocal_microscope_takes_a_measured_pupil():
    options = {"z": Z, "nx": 3, "dxy": 0.2, "ex_wvl": 0.5, "em_wvl": 0.6, **ON_CPU}
    got = confocal_psf(mask=sampled(psf.zernike_mask(WAVES), 96), **options)
    assert_close(got, confocal_psf(zernike=WAVES, **options), STATED)


def test_center_peak_finds_a_focus_that_a_measured_pupil_has_moved_far():
    options = {"z": 3, "nx": 1, "center": "peak", **ON_CPU}
    expected = make_psf(zernike={(2, 0): 6 / 12**0.5}, **options)
    assert_close(make_psf(mask=sampled(lens(6), 256), **options), expected, STATED)


def test_a_mask_that_the_samples_cannot_follow_warns(monkeypatch):
    monkeypatch.setattr(_rough, "_MOST_PANELS", 100)
    with pytest.warns(AccuracyWarning, match=r"too rough to resolve.* not 1e-04"):
        make_psf(1, 1, mask=lambda rho, phi: rho * 1e9 % 1, **ON_CPU)


def test_orders_that_have_no_room_warn(monkeypatch):
    monkeypatch.setattr(_pupil, "_MOST_ROUGH_BYTES", 2**17)
    with pytest.warns(AccuracyWarning, match="too rough to resolve"):
        make_psf(1, 3, dxy=1, mask=sampled(slit(-0.1, 0.1), 64), **ON_CPU)


@pytest.mark.parametrize(
    ("mask", "error", "message"),
    [
        (np.ones((8, 9)), ValueError, r"shape \(8, 9\), but must be a square"),
        (np.ones(9), ValueError, "must be a square"),
        (np.ones((0, 0)), ValueError, "must be a square"),
        (np.broadcast_to(1, (5000, 5000)), ValueError, "1 to 4096 samples"),
        (np.full((9, 9), np.nan), ValueError, "nan within the pupil"),
        (np.zeros((9, 9)), ValueError, "no light"),
        (np.ma.ones((9, 9)), TypeError, "masked array"),
        (0.5, TypeError, "a function of rho and phi, or a square array"),
    ],
)
def test_bad_input_is_refused(mask, error, message):
    with pytest.raises(error, match=message):
        make_psf(1, 1, mask=mask)
