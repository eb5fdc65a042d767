"""One binary serves every Python. The wheel's stage builds on the newest, and runs the oldest."""

import sys

import numpy as np

import gpuint


def test_calls_own_the_singletons_that_they_return():
    def call_each():
        for _ in range(1000):
            gpuint.synchronize()
            gpuint.set_memory_limit(None)
            array = gpuint.empty(2, device="cpu")
            array.copy_from(ones)
            array.free()
        return np.array([sys.getrefcount(each) for each in (None, True, False)])

    ones = np.ones(2)
    assert np.all(abs(call_each() - call_each()) < 500)
