"""A counted number of planes that misses the focus warns. Any other warning fails a test."""

import re

import numpy as np
import pytest

from gpuint.psf import confocal_psf, make_psf
from tests.reference import psf as reference

DEEP = {"wvl": 0.52, "ns": 1.33, "pz": 20}


@pytest.mark.parametrize(
    ("planes", "optics"),
    [
        (51, DEEP),  # whose last plane is the brightest
        (1, DEEP),
        (21, {"NA": 0.8, "ni": 1.0, "ni0": 1.0, "ns": 1.5, "pz": 60}),
        (11, {"NA": 1.2, "ni": 1.33, "ni0": 1.33, "ns": 1.33, "tg": 130}),
        (11, {"ni0": 1.5}),
    ],
)
def test_the_warning_says_where_the_focus_is(planes, optics):
    with pytest.warns(UserWarning, match='miss the focus.*center="peak"') as caught:
        make_psf(planes, 1, device="cpu", **optics)
    assert [each.filename for each in caught] == [__file__]
    told = float(re.search(r"near (\S+)\. ", str(caught[0].message))[1])
    z = optics.get("pz", 0) + np.arange(-4, 4, 0.05)
    on_axis = reference.intensity([0], z, reference.Optics(**optics), n=120)
    assert told == pytest.approx(z[on_axis.argmax()], abs=0.15)


def test_one_depth_of_a_batch_a_confocal_stack_and_defocus_warn(device):
    with pytest.warns(UserWarning, match="at pz=20 they"):
        make_psf(5, 1, **DEEP | {"pz": [0, 20, 0.1]}, device=device)
    with pytest.warns(UserWarning, match="miss the focus"):
        confocal_psf(5, 1, ex_wvl=0.488, em_wvl=0.52, ns=1.33, pz=20, device="cpu")
    with pytest.warns(UserWarning, match="miss the focus"):
        make_psf(21, 1, zernike={(2, 0): 1}, device="cpu")


def lens(waves):
    return lambda rho, phi: np.exp(2j * np.pi * waves * rho**2)


@pytest.mark.parametrize("waves", [3, -3])
def test_a_mask_that_moves_the_focus_warns(waves):
    with pytest.warns(UserWarning, match="miss the focus") as caught:
        make_psf(21, 1, mask=lens(waves), device="cpu")
    told = float(re.search(r"near (\S+)\. ", str(caught[0].message))[1])
    z = np.arange(-4, 4, 0.05)
    on_axis = reference.masked_scalar(np.zeros(1), np.zeros(1), z, reference.Optics(), lens(waves))
    assert told == pytest.approx(z[abs(on_axis).argmax()], abs=0.15)


def test_center_peak_finds_a_focus_that_a_mask_has_moved_far():
    options = {"center": "peak", "normalize": False, "device": "cpu"}
    expected = make_psf(21, 1, zernike={(2, 0): 20 / 12**0.5}, **options)
    np.testing.assert_allclose(make_psf(21, 1, mask=lens(20), **options), expected, 1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {**DEEP, "center": "peak"},
        {**DEEP, "z": 101},
        {**DEEP, "z": [20.0]},
        {**DEEP, "pz": 5},
        {**DEEP, "ns": 1.515, "z": 1},
        {"z": 1, "pz": 1},
        {"z": 1, "zernike": {(2, 0): 1}},
        {"z": 3, "zernike": {(2, 2): 0.5}},
        {"z": 1, "mask": lens(3)},
        {"z": 101, "mask": lens(2)},
        {"z": 3, "mask": lambda rho, phi: np.where(rho**2 < 0.5, -1, 1)},
        {"z": 3, "mask": lambda rho, phi: np.exp(1j * phi)},
    ],
)
def test_planes_that_hold_the_focus_or_are_chosen_do_not(options):
    make_psf(nx=1, device="cpu", **options)
