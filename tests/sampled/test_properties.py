"""Random rules, shapes, axes, strides and types, against the slow twins."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reference import sampled as reference
from tests.sampled.cases import SCANS, SUMS, check_close
from tests.strategies import shapes, strided_arrays

RULES = st.sampled_from(list(SUMS))
SAMPLE_TYPES = st.sampled_from(["f8", "f4", "c16", "c8", "f2", "i4", "u1", "?", ">f4", ">c16"])
POINT_TYPES = st.sampled_from(["f8", "f8", "f4", "i8", "c16"])


def draw_line(data, device):
    """Return y and x, each beside what to pass for it, and the axis."""
    shape = data.draw(shapes())
    axis = data.draw(st.integers(0, len(shape) - 1))
    y = data.draw(strided_arrays(shape, data.draw(SAMPLE_TYPES), device))
    x_shape = data.draw(st.sampled_from([None, shape[axis : axis + 1], shape]))
    if x_shape is None:
        return y, (0.75, None), axis
    along = 0 if len(x_shape) == 1 else axis
    return y, data.draw(strided_arrays(x_shape, data.draw(POINT_TYPES), device, rising=along)), axis


@settings(max_examples=300)
@given(RULES, st.data())
def test_one_axis(device, rule, data):
    (y, placed_y), (x, placed_x), axis = draw_line(data, device)
    got = SUMS[rule](placed_y, placed_x, dx=0.75, axis=axis, keepdims=True, device=device)
    check_close(got, *reference.total(rule, y, {axis: x}))


@settings(max_examples=300)
@given(RULES, st.sampled_from([None, 0, 2.5]), st.data())
def test_running_integrals(device, rule, initial, data):
    (y, placed_y), (x, placed_x), axis = draw_line(data, device)
    if y.shape[axis] > 0:
        rule = "simpson" if initial else rule
        got = SCANS[rule](placed_y, x=placed_x, dx=0.75, axis=axis, initial=initial, device=device)
        check_close(got, *reference.running(rule, y, x, axis, initial))


@settings(max_examples=150)
@given(RULES, st.data())
def test_several_axes(device, rule, data):
    shape = data.draw(shapes())
    axes = data.draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, unique=True))
    y, placed_y = data.draw(strided_arrays(shape, data.draw(SAMPLE_TYPES), device))
    spacings, xs = {}, []
    for axis in axes:
        spacings[axis], placed = -1.5, None
        if data.draw(st.booleans()):
            arrays = strided_arrays(shape[axis:][:1], data.draw(POINT_TYPES), device, rising=0)
            spacings[axis], placed = data.draw(arrays)
        xs.append(placed)
    got = SUMS[rule](placed_y, xs, dx=-1.5, axis=axes, keepdims=True, device=device)
    check_close(got, *reference.total(rule, y, spacings))
    assert np.ndim(got) == y.ndim
