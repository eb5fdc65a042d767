"""What users stored with a release opens whole in every later one. kept/ is never rewritten."""

import json
import pickle
import pickletools
import pkgutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

import gpuint
from gpuint import Status
from tests.helpers import assert_within
from tests.reference import psf

KEPT = Path(__file__).with_name("kept")


@pytest.fixture(scope="module")
def kept():
    return pickle.loads((KEPT / "results-0.1.pickle").read_bytes())


@pytest.fixture(scope="module")
def objects():
    return pickle.loads((KEPT / "objects-0.1.pickle").read_bytes())


def test_a_saved_psf():
    """It is from `gpuint psf --NA 1.4 --wvl 0.6 --z 3 --nx 5 --dz 0.2 --oversample-factor 1`."""
    with tifffile.TiffFile(KEPT / "psf-0.1.tif") as file:
        record, volume = json.loads(file.imagej_metadata["Info"]), file.asarray()
        assert (file.imagej_metadata["spacing"], file.imagej_metadata["unit"]) == (0.2, "um")
    assert (record["format"], record["version"], record["shape"]) == ("gpuint.psf", 1, [3, 5, 5])
    row = psf.intensity([0, 0.05, 0.1], [-0.2, 0, 0.2], psf.Optics())
    assert_within(volume[:, 2, 2:], row / row.max(), 1e-6)
    again = gpuint.psf.make_psf(dxy=record["dxy"], dz=record["dz"], **record["optics"])
    assert_within(volume, again, 1e-6)


def test_a_saved_psf_of_format_1_had_three_samples_by_default():
    """It is from `psf.save`, given only z=3, nx=5, dxy=0.325, dz=0.2 and wvl=0.52."""
    with tifffile.TiffFile(KEPT / "psf-format-1-defaults.tif") as file:
        record, volume = json.loads(file.imagej_metadata["Info"]), file.asarray()
    assert (record["version"], record["optics"]) == (1, {"z": 3, "nx": 5, "wvl": 0.52})
    expected = psf.volume([-0.2, 0, 0.2], 5, 0.325, psf.Optics(wvl=0.52), sub=3, n=60)
    assert_within(volume, expected / expected.max(), 1e-6)
    keywords = {"dxy": record["dxy"], "dz": record["dz"], **record["optics"]}
    assert_within(volume, gpuint.psf.make_psf(oversample_factor=3, **keywords), 1e-6)


def test_a_saved_psf_of_format_2():
    """It is from `gpuint psf --NA 1.4 --wvl 0.6 --z 3 --nx 5 --dz 0.2 --center paraxial`."""
    with tifffile.TiffFile(KEPT / "psf-format-2.tif") as file:
        record, volume = json.loads(file.imagej_metadata["Info"]), file.asarray()
    assert (record["version"], record["defaults"]) == (2, {"oversample_factor": None})
    expected = psf.volume([-0.2, 0, 0.2], 5, 0.05, psf.Optics(), sub=6, kind="gauss", n=60)
    assert_within(volume, expected / expected.max(), 1e-6)
    again = gpuint.psf.make_psf(dxy=record["dxy"], dz=record["dz"], **record["optics"])
    assert_within(volume, again, 1e-6)


@pytest.mark.parametrize("path", sorted(KEPT.glob("psf-*.tif")), ids=lambda path: path.name)
def test_every_saved_psf_is_loaded_and_made_again(path):
    volume, keywords = gpuint.psf.load(path)
    assert np.array_equal(volume, tifffile.imread(path))
    assert_within(gpuint.psf.make_psf(**keywords), volume, 1e-4 if "mask" in keywords else 1e-6)


def test_a_saved_psf_with_a_packed_mask():
    """It is from `psf.save`, given z=3, nx=5, dxy=0.1, dz=0.2 and this mask."""
    mask = gpuint.psf.load(KEPT / "psf-format-2-mask.tif")[1]["mask"]
    assert np.array_equal(mask, np.where(np.tri(130), 1, 0.5j))


def test_save_knows_a_file_of_format_1_for_its_own(tmp_path):
    (path := tmp_path / "psf.tif").write_bytes((KEPT / "psf-0.1.tif").read_bytes())
    gpuint.psf.save(path, np.ones((2, 2)), dxy=1)
    assert tifffile.imread(path).shape == (2, 2)


def test_pickled_integrals(kept):
    one, batch = kept["quad of x**2"], kept["quad of x**k, on the device"]
    assert isinstance(one, gpuint.Result)
    assert abs(one.value - 1 / 3) <= one.error < 1e-13
    assert (one.status, one.success, one.message, one.nfev) == (Status.OK, True, "OK.", 23)
    assert batch.value.device == "cpu"
    np.testing.assert_allclose(batch.value, [1 / 2, 1 / 4, np.nan])
    assert batch.status.numpy().tolist() == [Status.OK, Status.OK, Status.NOT_FINITE]
    assert not batch.success
    assert kept["pi"] == gpuint.qmc.PiEstimate(3.144, 786, 1000)


def test_pickled_solutions(kept):
    decay, least, orbit = kept["decay"], kept["minimum"], kept["orbit"]
    assert_within(decay.y, np.exp(-decay.t)[None], 1e-7)
    assert (decay.t.tolist(), decay.t_end, decay.t_event, decay.success) == (
        [0.5, 1],
        1,
        None,
        True,
    )
    assert_within(least.x, [0.25], 1e-6)
    assert least.history[-1] == least.fun < 1e-12
    assert_within([orbit.x0, orbit.period], [0.768713810099343, 4.334958846070432], 1e-9)
    assert_within(kept["relaxation"].u, [1, 2, 3], 1e-8)


def test_a_pickled_error(kept):
    assert isinstance(kept["error"], gpuint.TraceError)
    assert str(kept["error"]) == "model.py:12 calls math.sin on a traced value."


def test_pickled_public_names(objects):
    for name, value in objects["public names"].items():
        assert value is pkgutil.resolve_name(name)
    assert objects["trapz with dx=0.5"]([1, 3, 5]) == 3


def test_a_pickled_result_of_each_kind(objects):
    assert_within(objects["fixed_quad of x**3"].value, [0.25, 4], 1e-14)
    assert_within(objects["cubature of x y"].value, 1, 1e-14)
    value, error = objects["qmc.integrate of x"]
    assert abs(value - 0.5) <= error < 1e-4
    assert_within([objects["fall"].t_event, *objects["fall"].y_event], [1, 0, -2], 1e-9)
    assert_within(objects["minimum"].x, [0.25], 1e-4)
    assert_within(objects["orbit"].period, 4.334958846070432, 1e-9)
    assert_within(objects["relaxation"].u, [1, 2, 3], 1e-8)
    assert objects["pi"] == gpuint.qmc.PiEstimate(804 / 256, 804, 1024)
    assert objects["memory_info"].total >= objects["memory_info"].free > 0
    assert repr(objects["info"]) == "gpuint  0.1.0\ncpu     2 threads"


def test_pickled_arrays_and_functions(objects):
    array = objects["array"]
    assert (array.dtype, array.numpy().tolist()) == (np.int16, [[0, 1, 2], [3, 4, 5]])
    assert objects["vectorized hypot"]([3, 5], [4, 12]).tolist() == [5, 13]
    assert objects["vectorized product, from a notebook"]([2, 3], 4).tolist() == [8, 12]
    assert gpuint.vectorize(np.trace)(objects["whole"]) == 5
    total = gpuint.stencil.evolve(lambda u, s: u + s, np.zeros(2), 3, (objects["per_step"],))
    assert total.tolist() == [7, 7]


def test_new_pickles_name_only_public_modules(objects):
    strings = {
        text for _, text, _ in pickletools.genops(pickle.dumps(objects)) if type(text) is str
    }
    assert "gpuint.psf" in strings
    assert not [text for text in strings if text.startswith("gpuint.") and "._" in text]


def test_a_pickle_loads_before_gpuint_is_imported():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)(4, 'noll'))"
    old = b"cgpuint._psf.indices\nzernike_index\n."
    done = subprocess.run([sys.executable, "-c", code], input=old, capture_output=True, check=True)
    assert done.stdout.strip() == b"(2, 0)"
