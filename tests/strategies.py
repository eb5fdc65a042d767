"""Hypothesis strategies for arrays of any layout."""

import math

import numpy as np
from hypothesis import strategies as st

import gpuint

# Lengths on both sides of those where a loop or a block changes its shape.
LENGTHS = st.sampled_from([2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65, 130, 257, 2049, 1, 0])


def shapes(most=40_000):
    lengths = st.lists(LENGTHS, min_size=1, max_size=4)
    return lengths.filter(lambda s: math.prod(max(n, 1) for n in s) <= most).map(tuple)


@st.composite
def strided_arrays(draw, shape, dtype, device, broadcast=True, rising=None):
    """Draw a NumPy array, with either itself or the same view of a copy on the device.

    With `rising`, it holds coordinates that are monotonic along that axis.
    """
    steps = [draw(st.sampled_from([1, 1, 1, 1, -1, 2, -2])) for _ in shape]
    starts = [draw(st.sampled_from([0, 0, 0, 1])) for _ in shape]
    order = draw(st.permutations(range(len(shape))))
    whole_shape = [start + n * abs(s) for n, s, start in zip(shape, steps, starts, strict=True)]
    rng = np.random.default_rng(draw(st.integers(0, 9)))
    values = rng.integers(0, 100, [2] + [whole_shape[d] for d in order]) / 3
    if rising is not None:
        values = (values / 20 + 2).cumsum(1 + order.index(rising))
    values = values[0] + 1j * values[1] if np.dtype(dtype).kind == "c" else values[0]
    whole = values.astype(dtype).transpose(np.argsort(order))

    def view(array):
        array = array[tuple(slice(start, None) for start in starts)]
        return array[tuple(slice(None, None, step) for step in steps)]

    if draw(st.booleans()):
        return view(whole), view(gpuint.to_device(whole, device))
    array = view(whole)
    if broadcast and draw(st.integers(0, 4)) == 0:
        flat = draw(st.integers(0, len(shape) - 1))
        array = np.broadcast_to(array[(slice(None),) * flat + (slice(1),)], shape)
    return array, array
