"""Random shapes, axes, strides and types, against the slow twin."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import gpuint
from tests.helpers import assert_within
from tests.reference.sampled import trapezoid
from tests.strategies import shapes, strided_arrays

SAMPLE_TYPES = st.sampled_from(["f8", "f4", "c16", "c8", "f2", "i4", "u1", "?"])
POINT_TYPES = st.sampled_from(["f8", "f4", "i8"])


def compare(got, y, spacings):
    value, scale = trapezoid(y, spacings)
    assert_within(got, value, 8 * np.finfo(got.dtype).eps * scale)


@settings(max_examples=300)
@given(st.data())
def test_one_axis(device, data):
    shape = data.draw(shapes())
    axis = data.draw(st.integers(0, len(shape) - 1))
    y, placed_y = data.draw(strided_arrays(shape, data.draw(SAMPLE_TYPES), device))
    x_shape = data.draw(st.sampled_from([None, shape[axis : axis + 1], shape]))
    x = placed_x = None
    if x_shape:
        x, placed_x = data.draw(strided_arrays(x_shape, data.draw(POINT_TYPES), device))
    got = gpuint.trapz(placed_y, placed_x, 0.75, axis, keepdims=True, device=device)
    compare(got, y, {axis: 0.75 if x is None else x})


@settings(max_examples=150)
@given(st.data())
def test_several_axes(device, data):
    shape = data.draw(shapes())
    axes = data.draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, unique=True))
    y, placed_y = data.draw(strided_arrays(shape, data.draw(SAMPLE_TYPES), device))
    spacings, xs = {}, []
    for axis in axes:
        spacings[axis], placed = -1.5, None
        if data.draw(st.booleans()):
            arrays = strided_arrays(shape[axis : axis + 1], data.draw(POINT_TYPES), device)
            spacings[axis], placed = data.draw(arrays)
        xs.append(placed)
    compare(gpuint.trapz(placed_y, xs, -1.5, axes, keepdims=True, device=device), y, spacings)
