"""The transpose of the trapezoidal rule, which gpuint.torch's backward pass calls."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gpuint
from gpuint import _core
from gpuint._device.placement import place

SHAPES = [(1,), (2,), (70_001,), (3, 1, 2), (5, 7, 3), (2, 9, 8), (301, 517), (4, 0)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_sample_gets_its_weight_times_its_lines_number(device, dtype):
    rng = np.random.default_rng(2)
    for shape in SHAPES:
        for axis, n in enumerate(shape):
            lines = rng.normal(size=(*shape[:axis], 1, *shape[axis + 1 :])[::-1]).astype(dtype).T
            x = np.cumsum(rng.integers(1, 4, 2 * n)).astype(dtype)[::2]
            for points, steps in ((x, np.diff(x)), (None, np.full(max(n - 1, 0), 0.5))):
                weights = (np.r_[0, steps] + np.r_[steps, 0])[:n] / 2
                out = gpuint.empty(shape, dtype, device)
                _core.spread(place("trapz", device, out, ()), lines, shape, axis, 0.5, points)
                expected = lines * weights.reshape(n, *[1] * (len(shape) - axis - 1))
                assert_allclose(out.numpy(), expected, np.finfo(dtype).eps)
