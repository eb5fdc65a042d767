"""A process that meets ever more functions keeps a bounded number of them loaded."""

import threading
from pathlib import Path

import numpy as np
import pytest

import gpuint
from gpuint import _core
from gpuint._compilers import kernels
from gpuint._launch import program
from gpuint._launch.plan import witness
from tests.faults.scenario import in_fork

pytestmark = pytest.mark.fresh

X = np.array([1.0, 2.0])


def double(x):
    return 2 * x


def count_libraries():
    lines = Path("/proc/self/maps").read_text().splitlines()
    return len({line.split()[4] for line in lines if "memfd:gpuint" in line})


def crowd_out():
    """Fill the table with other programs, which are never compiled."""
    program._MOST_PROGRAMS = 2

    def stop(*_):
        raise InterruptedError

    token = witness.set(stop)
    for function in (np.sin, np.cos, np.tan, np.exp):
        with pytest.raises(InterruptedError):
            gpuint.vectorize(lambda x, function=function: function(x))(X, device="cpu")
    witness.reset(token)


def test_an_old_function_is_unloaded_and_comes_back():
    for _ in range(3):
        assert np.array_equal(gpuint.vectorize(double)(X, device="cpu"), 2 * X)
        assert count_libraries() == 1
        crowd_out()
        assert count_libraries() == 0
        assert len(program._programs) == len(kernels._programs) == len(kernels._headers) == 2


def test_a_function_stays_loaded_while_another_thread_is_in_its_call():
    entered, crowded, results = threading.Event(), threading.Event(), []
    launch = _core.map_function

    def launch_late(call):
        entered.set()
        crowded.wait()
        return launch(call)

    gpuint.vectorize(double)(X, device="cpu")
    _core.map_function = launch_late
    thread = threading.Thread(
        target=lambda: results.append(gpuint.vectorize(double)(X, device="cpu"))
    )
    thread.start()
    entered.wait()
    crowd_out()
    held = count_libraries()
    crowded.set()
    thread.join()
    assert held == 1
    assert np.array_equal(results, [2 * X])
    crowd_out()
    assert count_libraries() == 0


def test_a_module_outlasts_its_queued_launches_and_is_not_a_childs_to_unload(control):
    x = gpuint.to_device(X, "cuda")
    for _ in range(2):
        queued = gpuint.vectorize(double)(x)
        assert control.modules == 1
        in_fork(crowd_out)
        crowd_out()
        assert control.modules == 0
        assert np.array_equal(queued, 2 * X)
