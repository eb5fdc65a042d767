"""excitation_psf and a polarised confocal_psf, against a direct sum of plane waves."""

import numpy as np
import pytest

from gpuint.psf import confocal_psf, excitation_psf, make_psf
from tests.psf.test_aberrations import RAW, Z
from tests.psf.test_models import WATER, assert_close
from tests.reference import excitation, psf
from tests.reference.psf import Optics

LAYERS = {**WATER, "pz": 0.5, "ng": 1.52, "tg": 171}
WAVES = {(2, 2): 0.1, (3, -1): 0.15}
BEAMS = [(1, 0), (1, 1j), (2, -2j), (0.3 - 1j, 0.5), "radial", "azimuthal"]


def vortex(rho, phi):
    return np.exp(1j * phi)


@pytest.mark.parametrize("polarization", BEAMS, ids=str)
def test_a_plain_beam_matches_the_plane_waves(device, polarization):
    got = excitation_psf(Z, 4, dxy=0.2, polarization=polarization, device=device, **RAW, **LAYERS)
    assert_close(got, excitation.volume(Z, 4, 0.2, Optics(**LAYERS), polarization))


@pytest.mark.parametrize("dipole", [None, (1, 2, -2)], ids=str)
@pytest.mark.parametrize("polarization", BEAMS[2:], ids=str)
def test_a_shaped_beam_matches_the_plane_waves(fast_device, polarization, dipole):
    def both(rho, phi):
        return vortex(rho, phi) * psf.zernike_mask(WAVES)(rho, phi)

    options = {"polarization": polarization, "dipole": dipole, "zernike": WAVES, "mask": vortex}
    got = excitation_psf(Z, 3, dxy=0.3, device=fast_device, **options, **RAW, **LAYERS)
    optics = Optics(**LAYERS)
    assert_close(got, excitation.volume(Z, 3, 0.3, optics, polarization, mask=both, dipole=dipole))


@pytest.mark.parametrize("polarization", [(1, 0.5j), "radial"], ids=str)
def test_two_photons_square_the_intensity_before_pixels_are_averaged(device, polarization):
    options = {"polarization": polarization, "photons": 2, "normalize": False, "device": device}
    got = excitation_psf(Z, 3, dxy=0.2, **options, **LAYERS)
    assert_close(got, excitation.volume(Z, 3, 0.2, Optics(**LAYERS), polarization, 2, sub=12))


@pytest.mark.parametrize("polarization", [(1, 1), (1, 1j)], ids=str)
def test_two_photons_keep_the_detail_of_a_wide_image(polarization):
    options = {"dxy": 0.04, "polarization": polarization, "origin": "fft", "device": "cpu"}
    options |= {"z": [0, 3], "nx": 180, "ny": 7, "pz": [0, 3], "oversample_factor": 1}
    assert_close(excitation_psf(photons=2, **options), excitation_psf(**options) ** 2)


@pytest.mark.parametrize("dipole", [None, (1, -2, 2)], ids=str)
def test_two_crossed_beams_make_the_unpolarised_psf(dipole):
    options = {"z": Z, "nx": 5, "dipole": dipole, "zernike": WAVES, "device": "cpu", **RAW}
    one, other = (excitation_psf(polarization=p, **options) for p in [(2, 1j), (1j, 2)])
    assert_close((one + other) / 2, make_psf(**options))


def test_only_one_handedness_keeps_a_doughnut_dark(fast_device):
    options = {"dxy": 0.03, "oversample_factor": 1, "mask": vortex, "device": fast_device}
    dark, filled = (
        np.asarray(excitation_psf(1, 21, polarization=(1, turn), **options))[0, 10, 10]
        for turn in (1j, -1j)
    )
    assert dark < 1e-20
    assert filled > 0.5


def test_the_scalar_model_has_no_polarisation():
    options = {"z": Z, "nx": 4, "model": "scalar", "device": "cpu", **RAW}
    assert_close(
        excitation_psf(photons=2, **options), psf.volume(Z, 4, 0.05, Optics(), "scalar") ** 2
    )


@pytest.mark.parametrize("size", [1e-320, 1e308])
def test_a_jones_vectors_length_does_not_matter(size):
    got = excitation_psf(Z, 2, polarization=(size, size + size * 1j), device="cpu", **RAW)
    assert_close(got, excitation.volume(Z, 2, 0.05, Optics(), (1, 1 + 1j)))


def test_the_brightest_plane_of_two_photons_is_found():
    options = {"pz": [1, 8], "ns": 1.33, "photons": 2, "polarization": (1, 0), "device": "cpu"}
    stack = excitation_psf(7, 3, dz=0.02, center="peak", **options)
    assert stack[:, 3, 1, 1].tolist() == [1, 1]


@pytest.mark.parametrize("polarization", [(1, 0.5j), "radial"], ids=str)
def test_a_confocal_microscope_polarises_only_its_laser(device, polarization):
    options = {"ex_wvl": 0.488, "em_wvl": 0.56, "pinhole_au": 0.5, "dxy": 0.15, **RAW}
    got = confocal_psf(Z, 2, ny=1, polarization=polarization, device=device, **options)
    x, laser = np.array([-0.075, 0.075]), Optics(wvl=0.488)
    detected = psf.confocal_intensity(abs(x), Z, laser, Optics(wvl=0.56), 0.5)
    detected /= psf.intensity(abs(x), Z, laser)
    assert_close(got, excitation.intensity(x, [0], Z, laser, polarization) * detected[:, None])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"polarization": "linear"}, ValueError, r"'linear', but .* Linear along x is \(1, 0\)"),
        ({"polarization": (0, 0)}, ValueError, "finite and not 0"),
        ({"polarization": (1, np.nan)}, ValueError, "finite and not 0"),
        ({"polarization": (1, 0, 0)}, ValueError, "must be a Jones vector"),
        ({"polarization": None}, TypeError, "use make_psf"),
        ({"polarization": ("x", "y")}, TypeError, "polarization is"),
        ({"polarization": "radial", "model": "scalar"}, ValueError, "would go unused"),
        ({"photons": 3}, ValueError, "photons is 3"),
        ({"photons": 1.5}, ValueError, "photons is 1.5"),
        ({"photons": 2, "mask": lambda *_: 1e90}, ValueError, "Scale the mask"),
    ],
)
def test_bad_input_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        excitation_psf(1, 1, **options)
