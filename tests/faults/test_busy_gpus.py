"""A GPU that another process holds, or that is full, gives way unless the call names it."""

import time
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

import gpuint
from gpuint._base.context import setting
from gpuint._device import devices, placement

pytestmark = pytest.mark.fresh

MB = 1 << 20
OUT_OF_MEMORY, EXCLUSIVE, PROHIBITED = 2, 46, 999


def chosen():
    """Return where a long call on host data would run."""
    gpuint.set_num_threads(1)
    work = placement.Work(100.0, streams=True)
    return devices.device_name(placement.place("call", None, None, (), work)[0])


def occupy(control, device, free):
    control.occupy(device, (4 << 30) - free)
    time.sleep(0.011)  # for which gpuint trusts the driver's last answer


@pytest.mark.parametrize("code", [OUT_OF_MEMORY, EXCLUSIVE, PROHIBITED])
def test_a_gpu_without_a_context_gives_way_to_the_next_until_it_is_named(control, code):
    control.refuse_context(0, code)
    assert gpuint.devices() == ["cpu", "cuda:0", "cuda:1"]
    assert control.contexts == 0
    with pytest.warns(RuntimeWarning, match=f"cuda:0 cannot be opened.*error {code}") as caught:
        assert {chosen(), gpuint.zeros(1).device, chosen()} == {"cuda:1"}
    assert [warning.filename for warning in caught] == [__file__]
    assert gpuint.devices() == ["cpu", "cuda:1"]
    assert control.contexts == 2
    with pytest.raises(gpuint.DeviceError, match="exclusive mode"):
        gpuint.zeros(1, device="cuda")
    control.refuse_context(0, 0)
    assert gpuint.zeros(1, device="cuda").device == chosen() == "cuda:0"


def test_the_cpu_takes_over_when_every_gpu_is_busy_or_full(control):
    control.refuse_context(0, EXCLUSIVE)
    occupy(control, 1, free=MB)
    gpuint.set_num_threads(1)  # so that a GPU would be the faster
    with pytest.warns(RuntimeWarning, match="not using a GPU") as caught:
        assert gpuint.qmc.estimate_pi(2**24).inside == 13176805
    assert len(caught) == 1
    assert gpuint.to_device([1.0, 2.0]).device == "cpu"


def test_a_gpu_gives_way_for_as_long_as_it_is_full(control):
    assert chosen() == "cuda:0"
    assert control.contexts == 1
    occupy(control, 0, free=100 * MB)
    with pytest.warns(RuntimeWarning, match="cuda:0 is too full"):
        assert chosen() == "cuda:1"
    held = gpuint.empty(60 * MB, np.uint8)
    assert (held.device, gpuint.empty(60 * MB, np.uint8).device) == ("cuda:0", "cuda:1")
    with pytest.raises(MemoryError, match="no room"):
        gpuint.empty(60 * MB, np.uint8, "cuda:0")
    with mock.patch.dict("os.environ", GPUINT_DEVICE="cuda:0"):
        assert chosen() == "cuda:0"
    occupy(control, 0, free=1024 * MB)
    assert chosen() == "cuda:0"


def test_a_busy_first_gpu_stops_neither_a_pickle_nor_an_array_on_the_second(control):
    control.refuse_context(0, EXCLUSIVE)
    there = gpuint.to_device([1.0, 2.0], "cuda:1")
    restore, (values, _) = there.__reduce__()
    with pytest.warns(RuntimeWarning, match="cuda:0 cannot be opened"):
        assert restore(values, "cuda:0").device == "cpu"
    lent = SimpleNamespace(__cuda_array_interface__=there.__cuda_array_interface__)
    assert gpuint.from_dlpack(lent).device == "cuda:1"


def test_the_memory_limit_still_raises(control):
    gpuint.set_memory_limit(10**6)
    with pytest.raises(MemoryError, match="set_memory_limit"):
        gpuint.empty(10**6)


def test_a_workers_own_gpu_comes_first_and_gives_way_too(control):
    with setting(devices.own_gpu, 1):
        assert chosen() == "cuda:1"
        occupy(control, 1, free=0)
        with pytest.warns(RuntimeWarning, match="cuda:1 is too full"):
            assert chosen() == "cuda:0"
