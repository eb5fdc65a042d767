"""What importing does not do, and the settings that a process starts with."""

import importlib
import os
import sys
from pathlib import Path

import pytest

fresh = pytest.mark.fresh

# gpuint is imported inside each test, since the import is what they watch.


@fresh
def test_importing_and_small_calls_start_nothing(control):
    assert "gpuint" not in sys.modules
    import numpy  # noqa: F401  (it starts threads of its own)

    threads = count_threads()
    import gpuint
    from tests.faults.scenario import ROOT
    from tests.helpers import OPTICS

    assert ROOT in Path(gpuint.__file__).resolve().parents
    gpuint.trapz([1.0] * 1000)
    gpuint.psf.debye([0, 1], 0, **OPTICS)
    gpuint.qmc.estimate_pi(1000)
    gpuint.zeros(3, device="cpu").numpy()
    gpuint.synchronize()
    assert control.calls == 0
    assert count_threads() == threads
    assert not {"tqdm", "cuda.pathfinder", "scipy"} & set(sys.modules)


def count_threads():
    return len(os.listdir("/proc/self/task"))


def check_threads_used(count):
    import gpuint

    before = count_threads()
    assert gpuint.qmc.estimate_pi(2**24, device="cpu").inside == 13176805
    assert count_threads() - before == count - 1
    assert gpuint.info()["cpu"].startswith(f"{count} threads")


@fresh
@pytest.mark.parametrize("count", [1, 5])
def test_num_threads_is_honoured(count):
    os.environ["GPUINT_NUM_THREADS"] = str(count)
    check_threads_used(count)


@fresh(env={"GPUINT_NUM_THREADS": None})
def test_affinity_is_honoured():
    allowed = sorted(os.sched_getaffinity(0))[:3]
    os.sched_setaffinity(0, allowed[:1])
    check_threads_used(1)
    os.sched_setaffinity(0, allowed)
    check_threads_used(len(allowed))


@fresh
@pytest.mark.parametrize("level", ["baseline", "avx2"])
def test_simd_is_capped(level):
    os.environ["GPUINT_SIMD"] = level
    import gpuint

    has_avx2 = {"avx2", "fma", "bmi2"} <= set(Path("/proc/cpuinfo").read_text().split())
    assert gpuint.info()["cpu"].endswith(level if has_avx2 else "baseline")
    assert gpuint.qmc.estimate_pi(100000).inside == 78546


@fresh
def test_a_bad_setting_is_named():
    for name, value in [("NUM_THREADS", "0"), ("NUM_THREADS", "many"), ("SIMD", "sse")]:
        os.environ[f"GPUINT_{name}"] = value
        with pytest.raises(ValueError, match=f"GPUINT_{name} is '?{value}'?, but must be"):
            importlib.import_module("gpuint")
        del os.environ[f"GPUINT_{name}"]
