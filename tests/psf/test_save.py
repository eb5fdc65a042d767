import errno
import functools
import json
import os
import resource
import subprocess
import sys
import zlib

import numpy as np
import pytest
import tifffile

import gpuint
from gpuint.psf import _tiff, save

VOLUME = np.random.default_rng(0).random((3, 5, 6))
VOXEL = {"dxy": 0.065, "dz": 0.2}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "psf.tif"


def read(path):
    with tifffile.TiffFile(path) as file:
        metadata = file.imagej_metadata
        return file.asarray(), metadata, json.loads(metadata["Info"], parse_constant=pytest.fail)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((5, 6), "YX"),
        ((3, 5, 6), "ZYX"),
        ((4, 5, 3), "ZYX"),  # which could pass for colour
        ((1, 5, 6), "YX"),
        ((3, 5, 1), "ZYX"),
        ((2, 3, 5, 4), "TZYX"),
        ((2, 1, 5, 6), "TYX"),
    ],
)
def test_values_axes_and_voxel_size(path, shape, axes, device):
    volume = np.random.default_rng(1).random(shape)
    save(path, gpuint.to_device(volume, device), **VOXEL)
    values, metadata, record = read(path)
    assert values.dtype == np.float32
    assert np.array_equal(values.reshape(record["shape"]), volume.astype(np.float32))
    assert (metadata["unit"], metadata["spacing"]) == ("um", 0.2)
    assert (metadata["min"], metadata["max"]) == (volume.min(), volume.max())
    with tifffile.TiffFile(path) as file:
        assert file.series[0].axes == axes
        tags = file.pages[0].tags
        assert tags["XResolution"].value == tags["YResolution"].value == (200, 13)


@pytest.mark.parametrize("dxy", [1e-6, 6.5 / 63, np.pi, 1e6])
def test_any_pitch_fits_signed_integers(path, dxy):
    save(path, VOLUME[0], dxy=dxy)
    with tifffile.TiffFile(path) as file:
        pixels, length = file.pages[0].tags["XResolution"].value
    assert max(pixels, length) < 2**31
    assert length / pixels == pytest.approx(dxy, rel=1e-12)


@pytest.mark.parametrize("dtype", [">f8", "f2", "u2", "i8", bool])
def test_any_type_and_layout(path, dtype):
    volume = np.arange(60).reshape(3, 4, 5).astype(dtype).T[::-1]
    save(str(path), volume, **VOXEL)
    assert np.array_equal(read(path)[0], volume)


def test_zeros_faint_tails_and_gaps_are_no_error(path):
    for row, stored in [
        ([0.0, 0.0], [0, 0]),
        ([-1, 1e-300], [-1, 0]),
        ([np.nan, np.inf], [np.nan, np.inf]),
    ]:
        with np.errstate(all="raise"):
            save(path, [row, row], dxy=1)
        np.testing.assert_array_equal(read(path)[0], [stored, stored])


def test_version_2_of_the_format(path, device):
    def vortex(rho, phi, charge):
        return np.exp(1j * charge * phi)

    optics = {
        "z": np.array([-0.5, 0, 0.5]),
        "pz": gpuint.to_device([0.0, 2.0], device),
        "nx": np.int64(6),
        "NA": np.float32(1.25),
        "wvl": 0.1 + 0.2,
        "ni0": None,
        "normalize": np.True_,
        "zernike": {(2, -2): 0.05, (np.int64(4), 0): np.float64(-0.1)},
        "dipole": (1, 1j, 0),
        "mask": functools.partial(vortex, charge=1),
        "pinhole_au": np.inf,
        "dtype": float,
        "device": "cpu",
        "notes": {"bead": '0.1 µm\n"red"'},
    }
    save(path, [VOLUME, VOLUME], dxy=0.05, out=VOLUME, progress=False, **optics)
    _, metadata, record = read(path)
    assert record == {
        "format": "gpuint.psf",
        "version": 2,
        "gpuint": gpuint.__version__,
        "axes": ["pz", "z", "y", "x"],
        "shape": [2, 3, 5, 6],
        "dxy": 0.05,
        "dz": 0.5,
        "defaults": {"oversample_factor": None},
        "crc32": zlib.crc32(tifffile.imread(path).astype("<f4").tobytes()),
        "optics": {
            "z": [-0.5, 0, 0.5],
            "pz": [0, 2],
            "nx": 6,
            "NA": 1.25,
            "wvl": 0.30000000000000004,
            "ni0": None,
            "normalize": True,
            "zernike": [[2, -2, 0.05], [4, 0, -0.1]],
            "dipole": [1, {"real": 0, "imag": 1}, 0],
            "mask": {"function": "vortex"},
            "pinhole_au": "inf",
            "dtype": "float64",
            "device": "cpu",
            "notes": {"bead": '0.1 µm\n"red"'},
        },
    }
    assert '    "NA": 1.25,' in metadata["Info"].splitlines()
    assert metadata["Labels"][2:5] == ["pz=0 z=0.5", "pz=2 z=-0.5", "pz=2 z=0"]


@pytest.mark.parametrize(
    ("z", "spacing"), [(3, 0.2), ([0.1, 0.4, 0.7], 0.3), (range(4, -1, -2), 2)]
)
def test_positions_override_dz(path, z, spacing):
    save(path, VOLUME, z=z, **VOXEL)
    assert read(path)[1]["spacing"] == spacing


@pytest.mark.parametrize("z", [[0, 1, 3], [1, 1, 1]])
def test_uneven_planes_claim_no_spacing(path, z):
    with pytest.warns(UserWarning, match="z is not evenly spaced") as caught:
        save(path, VOLUME, z=z, **VOXEL)
    assert caught[0].filename == __file__
    _, metadata, record = read(path)
    assert "spacing" not in metadata
    assert (metadata["zunit"], record["dz"], record["optics"]["z"]) == ("plane", None, z)


def test_a_file_past_the_offsets_reach_has_one_directory(path, monkeypatch):
    for reach, directories in [(2**32, 3), (4 * VOLUME.size, 1)]:
        monkeypatch.setattr(_tiff, "_TIFF_BYTES", reach)
        save(path, VOLUME, **VOXEL)
        with tifffile.TiffFile(path) as file:
            assert len(file.pages) == directories
        assert np.array_equal(read(path)[0], VOLUME.astype(np.float32))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"volume": VOLUME * 1j}, TypeError, "volume has dtype complex128"),
        ({"volume": [1.0]}, ValueError, r"volume has shape \(1,\)"),
        ({"volume": VOLUME[None, None]}, ValueError, "volume has shape"),
        ({"volume": VOLUME[:0]}, ValueError, "volume .* empty"),
        ({"volume": [[np.nan, -1e39]]}, ValueError, r"volume's .* 1e\+39"),
        ({"volume": [[0, 1e-40]]}, ValueError, "volume's .* 1e-40"),
        ({"volume": np.broadcast_to(0.0, (2**15, 2**14))}, ValueError, "volume .* 2 GiB"),
        ({"dxy": 0}, ValueError, "dxy is 0"),
        ({"dxy": 5e-8}, ValueError, "dxy is 5e-08.*micrometres"),
        ({"dz": np.nan}, ValueError, "dz is nan"),
        ({"dz": None}, TypeError, "needs dz"),
        ({"z": [0, 1]}, ValueError, "z has shape .* length 3"),
        ({"z": [0, 1, np.inf]}, ValueError, "z is .* finite"),
        ({"volume": VOLUME[None], "pz": [0, 1]}, ValueError, "pz has shape .* length 1"),
        ({"camera": object()}, TypeError, "camera is <object"),
        ({}, FileExistsError, "did not write. Pass overwrite=True"),
        ({"overwrite": "no"}, TypeError, "overwrite is 'no'"),
        ({"path": 1}, TypeError, "path is 1"),
        ({"path": ""}, ValueError, "path is ''"),
        ({"path": "new/"}, ValueError, "path is 'new/'"),
        ({"path": "."}, IsADirectoryError, "path is a folder"),
        ({"path": "absent/a.tif"}, FileNotFoundError, "folder .*absent' does not exist"),
        ({"path": "psf.tif/a.tif"}, NotADirectoryError, "psf.tif/a.tif"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(path, monkeypatch, change, error, message):
    monkeypatch.chdir(path.parent)
    path.write_bytes(b"old")
    with pytest.raises(error, match=message):
        save(**{"path": path, "volume": VOLUME, **VOXEL, **change})
    assert contents(path.parent) == {"psf.tif": b"old"}


@pytest.mark.parametrize("step", ["tifffile.imwrite", "os.fsync", "os.replace"])
def test_ctrl_c_leaves_the_old_file_and_no_other(path, monkeypatch, step):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    path.write_bytes(b"old")
    monkeypatch.setattr(step, interrupt)
    with pytest.raises(KeyboardInterrupt):
        save(path, VOLUME, overwrite=True, **VOXEL)
    assert contents(path.parent) == {"psf.tif": b"old"}


def test_running_out_of_room_leaves_the_old_file_and_no_other(path):
    path.write_bytes(b"old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"psf\.tif") as caught:
            save(path, np.ones((40, 16, 16)), overwrite=True, **VOXEL)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert contents(path.parent) == {"psf.tif": b"old"}


@pytest.mark.parametrize(
    "kind", ["plain", "other Info", "from Fiji", "cropped", "cut short", "edited", "appended to"]
)
def test_another_programs_tiff_is_replaced_only_if_asked(path, kind):
    save(path, VOLUME, **VOXEL)
    values, metadata, _ = read(path)
    if kind == "cut short":
        path.write_bytes(path.read_bytes()[:6])
    elif kind == "edited":
        tifffile.memmap(path)[1, 2, 3] += 1
    elif kind == "appended to":
        tifffile.imwrite(path, np.ones((9, 9), "u2"), append="force")
    else:
        tifffile.imwrite(
            path,
            values[:, 1:] if kind == "cropped" else values,
            imagej=kind != "plain",
            photometric="minisblack",
            software=False if kind == "from Fiji" else None,
            metadata={"Info": "[1]" if kind == "other Info" else metadata["Info"]},
        )
    before = contents(path.parent)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        save(path, VOLUME, **VOXEL)
    assert contents(path.parent) == before
    save(path, VOLUME, overwrite=True, **VOXEL)
    assert read(path)[2]["optics"] == {}


@pytest.mark.parametrize("shape", [(5, 6), (1, 1), (1, 5, 1), (3, 5, 3), (2, 3, 5, 6)])
def test_its_own_file_is_replaced(path, shape):
    save(path, np.full(shape, np.nan), **VOXEL)
    save(path, VOLUME, **VOXEL)
    assert read(path)[0].shape == VOLUME.shape


def test_a_file_that_appears_meanwhile_is_kept(path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: path.write_bytes(b"new"))
    with pytest.raises(FileExistsError, match="overwrite=True"):
        save(path, VOLUME, **VOXEL)
    assert contents(path.parent) == {"psf.tif": b"new"}


def test_an_empty_file_and_our_own_of_any_shape_are_replaced(path):
    path.touch()
    for shape in (1, 1), (3, 5, 1), (2, 1, 4, 3), (5, 6):
        save(path, np.ones(shape), **VOXEL)
        assert read(path)[2]["shape"] == list(shape)


def test_permissions_are_ordinary_and_then_kept(path):
    umask = os.umask(0o027)
    try:
        save(path, VOLUME, **VOXEL)
        assert path.stat().st_mode & 0o777 == 0o640
        path.chmod(0o664)
        save(path, VOLUME, **VOXEL)
        assert path.stat().st_mode & 0o777 == 0o664
    finally:
        os.umask(umask)


def test_a_read_only_file_and_a_pipe_are_not_replaced(path, monkeypatch):
    os.mkfifo(pipe := path.with_name("pipe"))
    with pytest.raises(ValueError, match="not a regular file"):
        save(pipe, VOLUME, **VOXEL)
    path.touch(0o444)
    if os.geteuid() == 0:  # who may write anything
        monkeypatch.setattr(os, "access", lambda *args: False)
    with pytest.raises(PermissionError, match="read-only"):
        save(path, VOLUME, **VOXEL)


def test_a_link_is_followed_to_a_new_or_an_old_file(path):
    target = path.with_name("x" * 250 + ".tif")
    path.symlink_to(target.name)
    for value in (1, 2):
        save(path, np.full((2, 2), value), dxy=1)
        assert path.is_symlink()
        assert (read(target)[0] == value).all()


def test_a_missing_tifffile_names_the_extra(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tifffile", None)
    with pytest.raises(ImportError, match=r"gpuint\[tiff\]"):
        save(path, VOLUME, **VOXEL)


def test_importing_gpuint_leaves_the_optional_libraries_alone():
    code = "import sys, gpuint; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"tifffile", "matplotlib"} & set(imported)
