import copy
import pickle

import numpy as np
import pytest

import gpuint
from tests.helpers import same_bits

SIZE = 16 * 2**20


def test_memory_is_counted_kept_and_released(device):
    gpuint.release_memory()
    before = gpuint.memory_info(device)
    there = gpuint.zeros(SIZE, np.uint8, device)
    assert gpuint.memory_info(device).used == before.used + SIZE
    there.free()
    kept = gpuint.memory_info(device)
    assert kept.used == before.used
    assert kept.cached >= SIZE
    gpuint.release_memory()
    assert gpuint.memory_info(device).cached == before.cached
    assert 0 < before.free <= before.total


def test_release_leaves_live_arrays_alone(device):
    there = gpuint.empty(SIZE, np.uint8, device).copy_from(3)
    here = there.numpy()
    gpuint.release_memory()
    assert np.all(here == 3)
    assert np.all(there.numpy() == 3)


def test_a_reused_block_is_cleared_for_zeros():
    gpuint.empty(SIZE, np.uint8, "cpu").copy_from(3).free()
    assert not gpuint.zeros(SIZE, np.uint8, "cpu").numpy().any()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda a: pickle.loads(pickle.dumps(a))])
def test_a_pickle_holds_the_values_and_the_device(device, duplicate):
    values = np.arange(24, dtype=np.complex64).reshape(4, 6)
    view = gpuint.to_device(values, device)[::-2, 1:].T
    twin = duplicate(view)
    view.copy_from(0)
    assert twin.device == view.device
    assert same_bits(twin, values[::-2, 1:].T)


def test_a_pickle_from_a_missing_gpu_opens_on_the_cpu():
    restore, (values, _) = gpuint.to_device([1.0, 2.0], "cpu").__reduce__()
    with pytest.warns(RuntimeWarning, match="pickled on cuda:63 was loaded on the CPU"):
        assert restore(values, "cuda:63").numpy().tolist() == [1, 2]
