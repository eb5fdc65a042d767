"""Where a volume's planes and pixels lie."""

import math
import reprlib
from typing import NamedTuple

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._base.numbers import as_count, check_choice
from gpuint._device.inputs import as_real_array, on_host
from gpuint.psf._optics import Layers, as_spacing

MAX_PIXELS = 16_384  # along a side
MAX_PLANES = 2**21  # in a stack
MAX_OVERSAMPLING = 64
_WIDEST_PIXEL = 128  # in wvl / NA, for its exact mean


class Pixels(NamedTuple):
    """An image's pixels. The optical axis is at half of `twice_x` and of `twice_y`."""

    nx: int
    twice_x: int
    ny: int
    twice_y: int
    sub: int  # samples along a pixel's side, or 0 for its exact mean
    pitch: float  # in the optical radius v

    def corner(self) -> float:
        """Return the largest v."""
        return math.hypot(self.twice_x + 1, self.twice_y + 1) / 2 * self.pitch

    def lookups(self) -> int:
        """Return what a pixel of a round pupil costs, as in csrc/psf/volume.c."""
        return self.sub**2 or 6 * (1 + int(self.pitch / 2)) ** 2


def _twice_centre(count: int, origin: str) -> int:
    return count - 1 if origin == "symmetric" else count // 2 * 2


def as_pixels(
    nx: object, ny: object, dxy: object, sub: object, origin: str, layers: Layers
) -> Pixels:
    """Check an image's arguments."""
    check_choice(origin, "origin", ["symmetric", "fft"])
    nx = as_count(nx, "nx", 1, MAX_PIXELS)
    ny = nx if ny is None else as_count(ny, "ny", 1, MAX_PIXELS)
    sub = 0 if sub is None else as_count(sub, "oversample_factor", 1, MAX_OVERSAMPLING)
    dxy = as_spacing(dxy, "dxy", layers.resolution())
    if not sub and dxy > (widest := _WIDEST_PIXEL * layers.resolution()):
        raise ValueError(
            f"dxy is {dxy:g}, but with these optics a pixel's exact mean needs at most "
            f"{widest:.3g}. It is the pixel's size in the sample, in micrometres"
        )
    pitch = layers.v_per_length() * dxy
    return Pixels(nx, _twice_centre(nx, origin), ny, _twice_centre(ny, origin), sub, pitch)


def as_finite(value: object, name: str) -> Floats:
    """Return lengths as floats on the host."""
    if type(value) is float and math.isfinite(value):
        return np.array(value)
    values = on_host(as_real_array(value, name)).astype(float)
    if not np.isfinite(values).all():
        raise ValueError(f"{name} holds {values[~np.isfinite(values)][0]}, but must be finite")
    return values


def as_planes(
    z: object, dz: object, pz: object, origin: str, layers: Layers
) -> tuple[Floats, Floats, bool]:
    """Return the depths, the planes' z, and whether that is counted from each depth."""
    depths = as_finite(pz, "pz")
    if depths.size and (least := depths.min()) < 0:
        raise ValueError(f"pz holds {least}, but a depth beyond the coverslip cannot be negative")
    dz = as_spacing(dz, "dz", layers.depth_of_field())
    positions = np.array(z) if type(z) is int and abs(z) < 2**63 else on_host(as_real_array(z, "z"))
    if positions.ndim > 1 or (positions.ndim == 0 and positions.dtype.kind not in "iu"):
        raise TypeError(
            f"z is {reprlib.repr(z)}, but must be an integer, which counts planes, or a 1-D "
            "sequence of their positions"
        )
    is_count = positions.ndim == 0
    count = as_count(positions.item(), "z", 1, MAX_PLANES) if is_count else positions.size
    if not 0 < count <= MAX_PLANES // max(depths.size, 1):
        raise ValueError(
            f"z has {count} planes and pz {depths.size} depths, but there must be a plane, and at "
            f"most {MAX_PLANES} in all"
        )
    if is_count:
        return depths, (np.arange(count, dtype=float) - _twice_centre(count, origin) / 2) * dz, True
    return depths, as_finite(positions, "z"), False


def plane_table(defocus: Floats, depths: Floats) -> Floats:
    """Return a gi_plane for each depth and each defocus, which is along a last axis."""
    table = np.empty((*depths.shape, defocus.shape[-1], 2), float)
    table[..., 0], table[..., 1] = defocus, depths[..., None]
    return table
