"""Several GPUs, and the context of another library that uses one."""

import ctypes

import numpy as np
import pytest

import gpuint
from tests.faults.jobs import JOBS, check_all
from tests.helpers import OPTICS

pytestmark = pytest.mark.fresh

Y, X = np.array([[1.0, 2, 3], [4, 5, 6]]), np.array([0.0, 1, 3])
AREAS = [6.5, 15.5]


def test_inputs_on_two_gpus_need_an_explicit_device(control):
    y, x = gpuint.to_device(Y, "cuda:0"), gpuint.to_device(X, "cuda:1")
    with pytest.raises(ValueError, match=r"cuda:0 and cuda:1\. Pass device="):
        gpuint.trapz(y, x)
    with pytest.raises(ValueError, match=r"cuda:1 and cuda:0\. Pass device="):
        gpuint.psf.debye(x, y, **OPTICS)
    assert control.launches == 0
    for device in ("cuda:0", "cuda:1"):
        result = gpuint.trapz(y, x, device=device)
        assert result.device == device
        assert np.array_equal(result, AREAS)
        field = gpuint.psf.debye(x, y, **OPTICS, device=device)
        assert field.device == device
        assert np.allclose(field, gpuint.psf.debye(X, Y, **OPTICS), rtol=1e-11, atol=0)
    with pytest.raises(gpuint.DeviceError, match=r"no cuda:2.* cpu, cuda:0, cuda:1"):
        gpuint.trapz(y, device="cuda:2")


def test_out_and_copies_cross_to_the_other_gpu(control):
    y, whole = gpuint.to_device(Y, "cuda:0"), gpuint.zeros(4, device="cuda:1")
    out = whole[::-2]
    assert gpuint.trapz(y, X, out=out) is out
    assert np.array_equal(whole, [0, AREAS[1], 0, AREAS[0]])
    moved = gpuint.to_device(y.T[::-1], "cuda:1")
    assert moved.device == "cuda:1"
    assert np.array_equal(moved, Y.T[::-1])
    assert control.allocations == 3


def test_the_callers_context_is_restored(control):
    check_all("cuda:1")
    assert control.current_device is None
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    for theirs in (0, 1):
        assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), theirs) == 0
        assert driver.cuCtxSetCurrent(context) == 0
        for job in JOBS.values():
            job.check("cuda:0")
            assert control.current_device == theirs
        with pytest.raises(MemoryError):
            gpuint.empty(2**40, device="cuda:0")
        gpuint.synchronize()
        assert control.current_device == theirs
