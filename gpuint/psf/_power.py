"""All the light that reaches the camera, which by Parseval's theorem is that in the pupil."""

import numpy as np

from gpuint._base.aliases import Complexes, Floats
from gpuint.psf._masks import Mask
from gpuint.psf._optics import Layers
from gpuint.psf._tangents import AMPLITUDES, PER_DEPTH

_ORDERS = np.arange(-2, 3)  # of the channels' factors
_ANGLES, _RINGS_AT_ONCE = 4096, 64


def _overlaps(mask: Mask | None, heights: Floats) -> Complexes:
    """Return each ring's means of |mask|^2 exp(i (k - l) phi), for all orders k and l."""
    if mask is None or mask.function is None:
        return np.eye(len(_ORDERS), dtype=complex)[None]
    mask, phi = mask._replace(waves={}), 2 * np.pi * (np.arange(_ANGLES) + 0.5) / _ANGLES
    waves = np.exp(1j * phi[:, None] * np.subtract.outer(_ORDERS, _ORDERS).ravel()) / _ANGLES
    parts = np.array_split(heights, -(-len(heights) // _RINGS_AT_ONCE))
    means = np.concatenate([abs(mask.at(part, phi)) ** 2 @ waves for part in parts])
    return means.reshape(-1, len(_ORDERS), len(_ORDERS))


def total_power(
    layers: Layers, rings: Complexes, plain: Complexes, mix: Complexes, mask: Mask | None, z: Floats
) -> Floats:
    """Return the integral of the intensity over the plane of v, for each depth.

    A ring's amplitudes hold its weight in the rule. `plain` has the same rings in the scalar model,
    where they hold nothing else but a phase, and any decay in the coverslip.
    """
    heights = rings[:, 0].real
    decay = np.sqrt(np.maximum((layers.NA * heights) ** 2 - layers.ng**2, 0)) * 2 * np.pi
    weights = abs(plain[:, AMPLITUDES]) * np.exp(np.minimum(layers.tg / layers.wvl * decay, 300))
    factors = rings[:, AMPLITUDES + abs(_ORDERS)]
    products = factors[:, :, None] * factors[:, None].conj() * (mix.T @ mix.conj())
    squares = (products * _overlaps(mask, heights)).sum((1, 2)).real
    shares = 2 * np.pi * squares / np.maximum(weights, 1e-300)
    return np.array([shares @ np.exp(-2 * depth * rings[:, PER_DEPTH].imag) for depth in z])
