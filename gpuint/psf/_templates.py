"""The images that `localize` takes its first guesses from. See csrc/psf/spots.h."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuint._base.aliases import Floats, Integers
from gpuint.psf._interpolant import Interpolant

_BLOCK = 12  # GI_SPOT_BLOCK
_MOST_VALUES, _MOST_DEPTHS, _MOST_STEPS = 1 << 23, 64, 5  # the last to each side of the centre
_SEARCHED = 0.3  # of an image's side, to each side of the centre

# As angles between images, less their means: the steps along z and across, and the most to a twin.
_DEPTH_STEP, _SIDE_STEP, _TWIN = 0.25, 0.65, 0.25


class Templates(NamedTuple):
    """The gi_template and the gi_template_pixels of each depth and block."""

    records: Floats
    pixels: NDArray[np.float32]


def reach(h: Interpolant, count: int) -> float:
    """Return how far from the centre of `count` pixels an emitter may be sought."""
    return min(h.nx - count + 1, count + 1) * h.dxy / 2


def _images(h: Interpolant, shape: tuple[int, int], x: Floats, y: Floats, z: float) -> Floats:
    """Return a row of pixels for each y and each x of the emitter."""
    down, across = (
        ((np.arange(count) - (count - 1) / 2) * h.dxy - places[:, None]).ravel()
        for count, places in zip(shape, (y, x), strict=True)
    )
    images = h.on_grid(across, down, z).reshape(len(y), shape[0], len(x), shape[1])
    return images.swapaxes(1, 2).reshape(len(y) * len(x), -1)


def _standardised(images: Floats) -> tuple[Floats, Floats, Floats]:
    """Return rows with a mean of 0 and a norm of 1, with the norms and the means that they had."""
    means = images.mean(1)
    norms = np.maximum(np.linalg.norm(images - means[:, None], axis=1), 1e-30)
    return (images - means[:, None]) / norms[:, None], norms, means


def _angles(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.arccos(np.clip((a * b).sum(-1), -1, 1)))


def _even_depths(centred: Floats) -> Integers:
    """Choose among the images of many depths, at even angles from each other."""
    path = np.append(0, np.cumsum(_angles(centred[1:], centred[:-1])))
    count = min(2 * int(path[-1] / _DEPTH_STEP / 2) + 2, _MOST_DEPTHS)  # none in a symmetric focus
    return np.unique(np.searchsorted(path, (np.arange(count) + 0.5) / count * path[-1]))


def _twin(centred: Floats, depths: Floats, own: int) -> float:
    """Return the depth beyond a change that looks most like one's own again, or NaN."""
    angles = np.pad(_angles(centred, centred[own]), 1, constant_values=np.inf)
    is_dip = (angles[1:-1] <= angles[:-2]) & (angles[1:-1] < angles[2:])
    angles = np.where(is_dip & (np.arange(len(depths)) != own), angles[1:-1], np.inf)
    return float(depths[angles.argmin()]) if angles.min() < _TWIN else np.nan


def _places(h: Interpolant, shape: tuple[int, int], depths: Floats, most: int) -> list[Floats]:
    """Return the emitter's places along x and y, as close as the sharpest image calls for."""
    probe, places = np.array([0, h.dxy / 4]), []
    images = np.array([_standardised(_images(h, shape, probe, probe, z))[0] for z in depths])
    for axis, count in enumerate(shape[::-1]):
        rate = max(_angles(images[:, 0], images[:, 1 + axis]).max() / probe[1], 1e-9)
        end = min(_SEARCHED * count * h.dxy, reach(h, count) - h.dxy / 4)
        step = min(_SIDE_STEP / rate, end)
        steps = min(int(end / step + 0.5), most)
        places.append(np.linspace(-1, 1, 2 * steps + 1) * min(steps * step, end))
    return places


def make_templates(h: Interpolant, shape: tuple[int, int]) -> Templates:
    """Return those for images of some shape."""
    size, zero = shape[0] * shape[1], np.zeros(1)
    depths = np.linspace(*h.z_range, min(max(h.planes, 32), max(_MOST_VALUES // 4 // size, 2)))
    centred = _standardised(np.concatenate([_images(h, shape, zero, zero, z) for z in depths]))[0]
    chosen = _even_depths(centred)
    side = (_MOST_VALUES / size / len(chosen)) ** 0.5
    x, y = _places(h, shape, depths[chosen], min(max(int(side - 1) // 2, 0), _MOST_STEPS))
    blocks = -(-len(x) * len(y) // _BLOCK)
    padded = np.arange(blocks * _BLOCK) % (len(x) * len(y))
    records = np.empty((len(chosen), blocks * _BLOCK, 6))
    pixels = np.empty((len(chosen), blocks, size, _BLOCK), np.float32)
    for own, record, pixel in zip(chosen, records, pixels, strict=True):
        images, norms, means = _standardised(_images(h, shape, x, y, depths[own])[padded])
        place = x[padded % len(x)], y[padded // len(x)], depths[own], _twin(centred, depths, own)
        record.T[...] = np.broadcast_arrays(*place, norms, means)
        pixel[...] = images.reshape(blocks, _BLOCK, size).swapaxes(1, 2)
    return Templates(records, pixels)
