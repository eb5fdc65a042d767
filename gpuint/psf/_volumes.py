"""What `save` and `show` share: the checks of a volume."""

import numpy as np

from gpuint._base.numbers import as_positive
from gpuint._device.inputs import as_array, on_host


def as_volume(volume: object, most_axes: int, right: str) -> np.ndarray:
    """Return a real image or stack on the host. `right` describes the shapes that are taken."""
    array = as_array(volume, "volume")
    if array.dtype.kind == "c":
        raise TypeError(
            f"volume has dtype {array.dtype}, but must be real. A field's intensity is "
            "abs(np.asarray(field)) ** 2"
        )
    if not 2 <= array.ndim <= most_axes:
        raise ValueError(f"volume has shape {array.shape}, but must have the axes {right}")
    if 0 in array.shape:
        raise ValueError(f"volume has shape {array.shape}, but must not be empty")
    return on_host(array)


def as_step(value: object, name: str) -> float:
    """Return a voxel's edge, in the range that a TIFF's 32-bit fractions hold well."""
    step = as_positive(value, name)
    if not 1e-6 <= step <= 1e6:
        raise ValueError(f"{name} is {step:g}, but must be from 1e-6 to 1e6, in micrometres")
    return step
