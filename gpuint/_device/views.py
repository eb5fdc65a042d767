"""The shapes and strides of views, by NumPy's rules for basic indexing."""

import math
import operator

from gpuint._base.aliases import Shape


def index(shape: Shape, strides: Shape, key: object) -> tuple[int, Shape, Shape]:
    """Return the offset in bytes, the shape and the strides of ``array[key]``."""
    keys = list(key) if isinstance(key, tuple) else [key]
    ellipses = [i for i, item in enumerate(keys) if item is Ellipsis]
    used = sum(item is not None for item in keys) - len(ellipses)
    if len(ellipses) > 1:
        raise IndexError("an index can have only one ellipsis (...)")
    if used > len(shape):
        raise IndexError(f"{used} indices were given, but the array has {len(shape)} dimensions")
    gap = ellipses[0] if ellipses else len(keys)
    keys[gap : gap + 1] = [slice(None)] * (len(shape) - used)

    offset, axis, dims = 0, 0, []
    for item in keys:
        if item is None:
            dims.append((1, 0))
            continue
        if isinstance(item, slice):
            taken = range(shape[axis])[item]
            offset += taken.start * strides[axis] if taken else 0
            dims.append((len(taken), strides[axis] * (taken.step if len(taken) > 1 else 1)))
        else:
            offset += _position(item, axis, shape[axis]) * strides[axis]
        axis += 1
    return offset, tuple(dim[0] for dim in dims), tuple(dim[1] for dim in dims)


def _position(item: object, axis: int, length: int) -> int:
    ndim = getattr(item, "ndim", 0)
    if isinstance(item, bool) or not hasattr(item, "__index__") or ndim:
        raise IndexError(
            f"a DeviceArray takes integers, slices, ... and None as indices, not "
            f"{type(item).__name__}. For the others, index its numpy()"
        )
    position = operator.index(item)
    if not -length <= position < length:
        raise IndexError(f"index {position} is out of range for axis {axis}, of length {length}")
    return position % length


def reshape(shape: Shape, strides: Shape, itemsize: int, wanted: Shape) -> tuple[Shape, Shape]:
    """Return the shape and the strides of the same elements, in C order, under another shape."""
    size, known = math.prod(shape), math.prod(n for n in wanted if n != -1)
    new = tuple(size // known if n == -1 and known else n for n in wanted)
    if wanted.count(-1) > 1 or min(new, default=0) < 0 or math.prod(new) != size:
        raise ValueError(f"cannot reshape an array of shape {shape} to {wanted}")

    # From the last axis on, deal out runs of evenly spaced elements.
    old = [(n, stride) for n, stride in zip(shape, strides, strict=True) if n != 1]
    new_strides, left, step = [], 1, itemsize
    for n in reversed(new):
        while size and left % n:
            length, stride = old.pop()
            if left > 1 and stride != left * step:
                raise ValueError(
                    f"this view, with strides {strides}, cannot become {new} without a copy. "
                    "Copy it first: gpuint.empty(a.shape, a.dtype, a.device).copy_from(a)"
                )
            left, step = left * length, stride if left == 1 else step
        new_strides.append(step)
        left, step = left // n if size else 1, step * n
    return new, tuple(reversed(new_strides))
