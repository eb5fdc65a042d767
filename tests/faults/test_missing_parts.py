"""A machine whose driver, GPU, NVRTC, cuRAND or cuBLAS is missing or unsuitable."""

import ctypes
import importlib.metadata
import os
import re
import runpy
import shutil
import sys
import warnings
from unittest import mock

import numpy as np
import pytest

import gpuint
from gpuint._compilers import kernels, wheels
from tests import emulator
from tests.faults import scenario
from tests.faults.jobs import JOBS
from tests.helpers import ONE_LENSLET

fresh = pytest.mark.fresh


def hide_nvrtc():
    from cuda import pathfinder

    missing = pathfinder.DynamicLibNotFoundError("nvrtc")
    pathfinder.load_nvidia_dynamic_lib = mock.Mock(side_effect=missing)


def hide_wheels():
    """Leave only the emulator's libraries, whatever is installed here."""
    wheels.find_library = lambda *_: None


def install_wheel(control, folder, distribution, library, **settings):
    """Put a second copy of one of the emulator's libraries where pip would."""
    record = folder / f"{distribution.replace('-', '_')}-1.dist-info/RECORD"
    record.parent.mkdir()
    record.write_text(f"{library},,\n")
    sys.path.insert(0, str(folder))
    importlib.metadata.MetadataPathFinder().invalidate_caches()
    copy = ctypes.CDLL(shutil.copy(control.folder / library, folder))
    for name, value in settings.items():
        ctypes.c_long.in_dll(copy, f"emu_{name}").value = value


def check_diagnosis(pattern, warns):
    """The error, info() and the only warning all match `pattern`, and the CPU takes over."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            with pytest.raises(gpuint.DeviceError, match=pattern):
                gpuint.trapz([1, 2], device="cuda")
            assert re.search(pattern, str(gpuint.info()))
            gpuint.set_num_threads(1)  # so that a GPU would be the faster
            assert gpuint.qmc.estimate_pi(2**24).inside == 13176805
            assert len(caught) == warns
            assert gpuint.devices() == ["cpu"]
            assert gpuint.to_device([1, 2]).device == "cpu"
    assert len(caught) == warns
    for warning in caught:
        assert (warning.category, warning.filename) == (RuntimeWarning, __file__)
        assert re.search(pattern, str(warning.message))


def searched_first(folder):
    return {"LD_LIBRARY_PATH": f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")}


def test_no_driver(tmp_path):
    (tmp_path / "libcuda.so.1").touch()  # the search ends here, short of any real driver
    pattern = 'no NVIDIA driver .* install driver 525 .* device="cpu"'
    env = searched_first(tmp_path)
    scenario.run(check_diagnosis, {"pattern": pattern, "warns": 0}, env=env)


def test_a_driver_without_the_functions(tmp_path, host):
    (tmp_path / "libcuda.so.1").symlink_to(host.library)
    pattern = "driver lacks cu.* update the NVIDIA driver to 525"
    env = searched_first(tmp_path)
    scenario.run(check_diagnosis, {"pattern": pattern, "warns": 1}, env=env)


@fresh(env={"CUDA_VISIBLE_DEVICES": ""})
def test_hidden_gpus(gpu):
    check_diagnosis('CUDA_VISIBLE_DEVICES="" hides every GPU. Unset it', warns=0)
    assert scenario.in_fork(gpuint.devices) == ["cpu"]


@fresh(init_result=100, env={"CUDA_VISIBLE_DEVICES": None})
def test_a_driver_without_a_gpu(control):
    check_diagnosis("found no GPU. See what nvidia-smi says", warns=0)


def case(name, pattern, **machine):
    return pytest.param(pattern, id=name, marks=fresh(**machine))


CUDA12 = r'pip install "gpuint\[cuda12\]"'
CUDA13 = r'pip install "gpuint\[cuda13\]"'


@pytest.mark.parametrize(
    "pattern",
    [
        case("old driver", "CUDA 11.8.* update the NVIDIA driver to 525", driver_version=11080),
        case("driver mismatch", "cuInit failed with CUDA error 803.* reboot", init_result=803),
        case("old GPU", 'compute capability 6.0.* device="cpu"', compute_capability=(5, 2)),
        case("new NVRTC", f"NVRTC 13.0 .* newer than the driver.* {CUDA12}", driver_version=12040),
        case("old NVRTC", f"NVRTC 11.8 .* cannot compile.* {CUDA13}", nvrtc_version=(11, 8)),
        case("dropped GPU", f"cannot compile .*sm_70.* {CUDA12}", compute_capability=(7, 0)),
    ],
)
def test_an_unusable_gpu(control, pattern):
    hide_wheels()
    check_diagnosis(pattern, warns=1)


@pytest.mark.parametrize(
    "pattern",
    [
        case("CUDA 13", f"CUDA 13.0.* no NVRTC. Run: {CUDA13}"),
        case("CUDA 12", f"CUDA 12.4.* no NVRTC. Run: {CUDA12}", driver_version=12040),
    ],
)
def test_no_nvrtc(control, pattern):
    hide_nvrtc()
    hide_wheels()
    check_diagnosis(pattern, warns=1)


@pytest.mark.parametrize(
    "wheel",
    [
        case("CUDA 12 driver", ("nvidia-cuda-nvrtc-cu12", 12), driver_version=12040),
        case("old NVRTC is loaded", ("nvidia-cuda-nvrtc", 13), nvrtc_version=(11, 8)),
    ],
)
def test_the_nvrtc_that_works_is_taken(control, wheel, tmp_path):
    distribution, major = wheel
    install_wheel(control, tmp_path, distribution, emulator.NVRTC, nvrtc_major=major)
    with (
        mock.patch.object(kernels, "run_compiler", side_effect=InterruptedError) as run,
        pytest.raises(InterruptedError),
    ):
        gpuint.qmc.estimate_pi(1000, device="cuda")
    assert run.call_args.args[0].version == (major, 0)
    assert gpuint.info()["nvrtc"] == f"NVRTC {major}.0 at {tmp_path / emulator.NVRTC}"


@fresh(driver_version=12080, compute_capability=(12, 0))
def test_a_wheel_that_is_too_old_for_the_gpu_is_to_be_upgraded(control, tmp_path):
    install_wheel(control, tmp_path, "nvidia-cuda-nvrtc-cu12", emulator.NVRTC, nvrtc_major=12)
    with pytest.raises(gpuint.DeviceError, match="Run: pip install --upgrade nvidia-cuda-nvrtc-cu"):
        gpuint.synchronize("cuda")


@pytest.mark.parametrize(
    "cause",
    [
        case("old driver", "11.8", driver_version=11080),
        case("driver mismatch", "error 803", init_result=803),
    ],
)
def test_a_forked_child_hears_the_true_cause(control, cause):
    before = gpuint.info()["driver"]
    assert cause in before
    control.fail_call(2, 3)  # a driver may refuse cuInit in any child of a process that called it
    assert scenario.in_fork(lambda: gpuint.info()["driver"]) == before


@fresh
def test_installing_nvrtc_takes_effect_without_a_restart(control):
    with mock.patch("cuda.pathfinder.load_nvidia_dynamic_lib", side_effect=OSError):
        assert "no NVRTC" in gpuint.info()["cuda:0"]
    assert float(gpuint.trapz([1, 2], device="cuda")) == 1.5


def check_stored_is_refused(pattern):
    """A named GPU raises, a chosen one gives way with a warning, and the inline count works."""
    rng, twin = np.random.default_rng(0), np.random.default_rng(0)
    with pytest.raises(gpuint.DeviceError, match=pattern):
        gpuint.qmc.estimate_pi(1000, method="stored", rng=rng, device="cuda")
    assert rng.random() == twin.random()
    gpuint.set_num_threads(1)  # so that a GPU would be the faster
    with pytest.warns(RuntimeWarning, match=pattern):
        assert gpuint.qmc.estimate_pi(2**24, method="stored").inside == 13176805
    assert gpuint.qmc.estimate_pi(1000, device="cuda").inside == 786


@pytest.mark.parametrize(
    "install",
    [
        case("CUDA 13", CUDA13),
        case("CUDA 12", CUDA12, driver_version=12040, nvrtc_version=(12, 4)),
    ],
)
def test_no_curand_until_it_is_installed(control, install):
    gpuint.synchronize("cuda")  # finds NVRTC
    with mock.patch("cuda.pathfinder.load_nvidia_dynamic_lib", side_effect=OSError):
        check_stored_is_refused(f"needs cuRAND .* Run: {install}")
        assert gpuint.info()["curand"].startswith("not found")
    assert gpuint.qmc.estimate_pi(1000, method="stored", device="cuda").inside == 786
    assert gpuint.info()["curand"].startswith("cuRAND 10.3 at /")


@fresh(driver_version=12040, nvrtc_version=(12, 4), curand_version=10401)
def test_a_curand_newer_than_the_driver(control):
    hide_wheels()
    check_stored_is_refused(f"cuRAND 10.4 .* too new .* driver. Run: {CUDA12}$")


def check_light_field_is_refused(pattern):
    """A GPU that is named or holds the sources raises, and a chosen one gives way."""
    for source, device in (([0, 0, 0], "cuda"), (gpuint.zeros(3, device="cuda"), None)):
        with pytest.raises(gpuint.DeviceError, match=pattern):
            gpuint.psf.light_field(source, **ONE_LENSLET, device=device)
    gpuint.set_num_threads(1)  # so that a GPU would be the faster
    optics = {**ONE_LENSLET, "magnification": 1, "pixels_per_lenslet": 15, "lenslets": 15}
    with pytest.warns(RuntimeWarning, match=pattern):
        assert gpuint.psf.light_field(np.zeros((40, 3)), **optics).min() > 0


@fresh
def test_no_cublas_until_it_is_installed(control):
    gpuint.synchronize("cuda")  # finds NVRTC
    with mock.patch("cuda.pathfinder.load_nvidia_dynamic_lib", side_effect=OSError):
        check_light_field_is_refused(f"light_field needs cuBLAS .* Run: {CUDA13}")
        assert gpuint.info()["cublas"].startswith("not found")
    JOBS["light_field_into_strided_out"].check("cuda")
    assert gpuint.info()["cublas"].startswith("cuBLAS 12.4 at /")


@fresh(driver_version=12040, nvrtc_version=(12, 4), cublas_version=130100)
def test_a_cublas_newer_than_the_driver_until_the_older_is_installed_too(control, tmp_path):
    with mock.patch.object(wheels, "find_library", return_value=None):
        check_light_field_is_refused(f"cuBLAS 13.1 .* too new .* driver. Run: {CUDA12}$")
    install_wheel(control, tmp_path, "nvidia-cublas-cu12", emulator.CUBLAS, cublas_version=120400)
    JOBS["light_field_into_strided_out"].check("cuda")
    assert gpuint.info()["cublas"] == f"cuBLAS 12.4 at {tmp_path / emulator.CUBLAS}"


@pytest.mark.parametrize(
    ("has_nvrtc", "package"),
    [
        pytest.param(False, "for-13", marks=fresh, id="CUDA 13"),
        pytest.param(False, "for-12", marks=fresh(driver_version=12080), id="CUDA 12"),
        pytest.param(False, "for-12", marks=fresh(compute_capability=(7, 0)), id="Volta"),
        pytest.param(True, "for-13", marks=fresh(nvrtc_version=(11, 8)), id="old NVRTC"),
        pytest.param(True, None, marks=fresh, id="all is well"),
        pytest.param(False, None, marks=fresh(driver_version=11080), id="old driver"),
        pytest.param(False, None, marks=fresh(init_result=100), id="no GPU"),
    ],
)
def test_the_installer_picks_the_extra(control, has_nvrtc, package):
    hide_wheels()
    if not has_nvrtc:
        hide_nvrtc()
    requirements = ["numpy", 'for-12; extra == "cuda12"', 'for-13; extra == "cuda13"']
    importlib.metadata.requires = {"gpuint": requirements}.get
    gpuint.info()  # the search for NVRTC may run programs of its own
    with mock.patch("subprocess.run") as run:
        runpy.run_path(str(scenario.ROOT / "scripts/install_nvrtc.py"), run_name="__main__")
    commands = [call.args[0] for call in run.call_args_list]
    assert commands == ([[sys.executable, "-m", "pip", "install", package]] if package else [])
