"""Which waits are asked for. tests/card shows on a real GPU that they are enough."""

import types

import numpy as np
import pytest

import gpuint
from tests.faults.jobs import Lender


def side_stream(device=0):
    return types.SimpleNamespace(__cuda_stream__=lambda: (0, 100 + device))


def waits(control):
    assert control.events == 0
    return control.waits_for_side, control.waits_by_side


@pytest.mark.fresh
def test_calls_in_a_stream_block_wait_for_it_and_are_waited_for(control):
    there = gpuint.zeros(5)
    with gpuint.stream(side_stream()):
        gpuint.trapz([1, 2])
        assert waits(control) == (0, 0)
        gpuint.trapz(there)
        assert waits(control) == (1, 1)
        there.numpy()
        assert waits(control) == (2, 2)
    gpuint.trapz(there)
    assert waits(control) == (2, 2)
    with gpuint.stream(side_stream(1)), pytest.raises(ValueError, match="not one of cuda:0"):
        gpuint.trapz(there)


@pytest.mark.fresh
def test_both_protocols_order_their_streams(control):
    there = gpuint.zeros(5)
    for stream in (None, -1, 1, 2):
        there.__dlpack__(stream=stream)
    assert waits(control) == (0, 0)
    there.__dlpack__(stream=100)
    assert waits(control) == (0, 1)
    interface = {**there.__cuda_array_interface__, "stream": 100}
    gpuint.trapz(types.SimpleNamespace(__cuda_array_interface__=interface))
    assert waits(control) == (1, 1)


@pytest.mark.fresh
def test_only_lent_memory_waits_for_every_stream_before_it_is_freed(control):
    gpuint.zeros(5).free()
    assert control.context_waits == 0
    gpuint.zeros(5).__dlpack__()
    assert (control.context_waits, control.allocations) == (1, 0)


@pytest.mark.fresh
def test_a_borrowed_array_is_used_on_its_own_gpu(control):
    there = gpuint.to_device([1.0, 3.0], "cuda:1")
    interface = types.SimpleNamespace(__cuda_array_interface__=there.__cuda_array_interface__)
    for borrowed in (Lender(there), interface):
        result = gpuint.trapz(borrowed)
        assert (result.device, float(result)) == ("cuda:1", 2)
        assert float(gpuint.trapz(borrowed, device="cuda:0")) == 2
        with pytest.raises(ValueError, match="cuda:1 and cuda:0"):
            gpuint.trapz(borrowed, gpuint.to_device(np.arange(2), "cuda:0"))
