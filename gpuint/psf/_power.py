"""All the light that reaches the camera, which by Parseval's theorem is that in the pupil."""

from collections.abc import Callable

import numpy as np

from gpuint._base.aliases import Complexes, Floats
from gpuint.psf._masks import evaluate_at
from gpuint.psf._optics import Layers
from gpuint.psf._tangents import AMPLITUDES, PER_DEPTH

_ORDERS = np.arange(-2, 3)  # of the channels' factors
MOST_ORDER = 4  # of the mask's squared modulus, that meets a product of two of those


def squared(function: Callable[..., object]) -> Callable[[Floats, Floats], Floats]:
    """Return the squared modulus of a mask's function."""
    return lambda rho, phi: abs(evaluate_at(function, rho, phi).astype(complex)) ** 2


def total_power(
    layers: Layers, rings: Complexes, plain: Complexes, mix: Complexes, terms: Complexes, z: Floats
) -> Floats:
    """Return the integral of the intensity over the plane of v, for each depth.

    A ring's amplitudes hold its weight in the rule. `plain` has the same rings in the scalar model,
    where they hold nothing else but a phase, and any decay in the coverslip. `terms` are the
    Fourier terms of the mask's squared modulus, on each ring.
    """
    heights = rings[:, 0].real
    decay = np.sqrt(np.maximum((layers.NA * heights) ** 2 - layers.ng**2, 0)) * 2 * np.pi
    weights = abs(plain[:, AMPLITUDES]) * np.exp(np.minimum(layers.tg / layers.wvl * decay, 300))
    factors = rings[:, AMPLITUDES + abs(_ORDERS)]
    products = factors[:, :, None] * factors[:, None].conj() * (mix.T @ mix.conj())
    terms = np.pad(terms, [(0, 0), (MOST_ORDER - terms.shape[1] // 2,) * 2])
    squares = (products * terms[:, MOST_ORDER + _ORDERS - _ORDERS[:, None]]).sum((1, 2)).real
    shares = 2 * np.pi * squares / np.maximum(weights, 1e-300)
    return np.array([shares @ np.exp(-2 * depth * rings[:, PER_DEPTH].imag) for depth in z])
