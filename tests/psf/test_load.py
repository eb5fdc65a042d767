"""load gives back a volume, and keywords that make it again."""

import json

import numpy as np
import pytest
import tifffile

from gpuint.psf import _tiff, confocal_psf, excitation_psf, load, make_psf, save
from tests.psf.test_excitation import WAVES, vortex
from tests.psf.test_rough_masks import sampled
from tests.psf.test_save import VOLUME, VOXEL

CASES = {
    "plain": (make_psf, {"zernike": {}, "ni0": None, "dtype": np.float32, "normalize": "sum"}),
    "aberrated": (make_psf, {"zernike": WAVES, "dipole": (1, 0, 1), "pz": np.array([0, 0.1])}),
    "measured": (make_psf, {"mask": sampled(vortex, 12), "oversample_factor": 2}),
    "jones": (excitation_psf, {"polarization": np.array([1, -0.5j]), "photons": 2}),
    "confocal": (
        confocal_psf,
        {"ex_wvl": 0.5, "em_wvl": 0.6, "pinhole_au": np.inf, "polarization": "radial"},
    ),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "psf.tif"


@pytest.mark.parametrize("case", CASES)
def test_the_keywords_make_the_volume_again(path, case):
    function, optics = CASES[case]
    volume = function(2, 4, ny=3, device="cpu", **VOXEL, **optics)
    save(path, volume, device="cuda:7", bead={"size": 0.1}, **VOXEL, **optics)
    stored, keywords = load(path)
    assert stored.dtype == np.float32
    assert np.array_equal(stored, volume.astype(np.float32))
    assert np.array_equal(function(device="cpu", **keywords), volume)


@pytest.mark.parametrize("z", [[0.1], [0, 0.3], np.array([0, 1, 2])], ids=str)
def test_positions_come_back_as_positions(path, z):
    save(path, make_psf(z, 1), z=z, dxy=0.05)
    volume, keywords = load(path)
    assert volume.shape == (len(z), 1, 1)
    assert keywords == {"z": list(z), "nx": 1, "dxy": 0.05}


@pytest.mark.parametrize("dtype", [bool, ">f4", complex])
@pytest.mark.parametrize("side", [3, 129])
def test_an_array_mask_comes_back_exactly(path, side, dtype):
    mask = sampled(lambda rho, phi: np.floor(9 * phi) / 7, side).astype(dtype).T
    save(path, VOLUME, mask=mask, **VOXEL)
    np.testing.assert_array_equal(load(path)[1]["mask"], mask)


def test_a_function_must_be_given_again_and_keeps_its_name(path):
    save(path, VOLUME, mask=vortex, **VOXEL)
    volume, keywords = load(path)
    save(path, volume, **keywords)
    with pytest.raises(ValueError, match="mask was the function vortex"):
        make_psf(**load(path)[1])


def test_a_file_with_one_directory_is_read_whole(path, monkeypatch):
    monkeypatch.setattr(_tiff, "_TIFF_BYTES", 1)
    save(path, VOLUME, **VOXEL)
    assert np.array_equal(load(path)[0], VOLUME.astype(np.float32))


def edit(path, change=lambda volume: volume, **fields):
    """Write it again as Fiji would, in its own byte order and with the Info."""
    with tifffile.TiffFile(path) as file:
        volume, record = file.asarray(), json.loads(file.imagej_metadata["Info"])
    metadata = {"axes": "ZYX", "Info": json.dumps(record | fields)}
    tifffile.imwrite(path, change(volume), imagej=True, byteorder=">", metadata=metadata)


def test_only_changed_pixels_warn(path):
    save(path, VOLUME, **VOXEL)
    edit(path)
    load(path)
    edit(path, np.negative)
    with pytest.warns(UserWarning, match="pixels .* have changed"):
        assert np.array_equal(load(path)[0], -VOLUME.astype(np.float32))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.write_bytes(b""), "no TIFF that psf.save wrote"),
        (lambda path: tifffile.imwrite(path, VOLUME[0]), "no TIFF that psf.save wrote"),
        (lambda path: edit(path, format="other"), "no TIFF that psf.save wrote"),
        (lambda path: edit(path, version=3), "version 3 .* Upgrade"),
        (lambda path: edit(path, lambda volume: volume[:2]), r"no volume of shape \(3, 5, 6\)"),
        (lambda path: edit(path, lambda volume: volume.swapaxes(1, 2)), "no volume of shape"),
        (lambda path: edit(path, optics={"zernike": [1]}), "optics that no PSF takes"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(path, harm, message):
    save(path, VOLUME, **VOXEL)
    harm(path)
    with pytest.raises(ValueError, match=message):
        load(path)


def test_a_bad_path_is_named(path):
    with pytest.raises(FileNotFoundError, match=r"psf\.tif"):
        load(path)
    with pytest.raises(TypeError, match="path is 1"):
        load(1)
