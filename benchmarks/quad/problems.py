"""The users' functions that are timed, and their answers. Both a run and its children use them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

NA, NI, WVL, M = 1.4, 1.518, 1.064, 100
ALPHA, K = np.arcsin(NA / NI), 2 * np.pi * NI / WVL
ANGLES = np.linspace(0, ALPHA, 10_000)
DEFOCUS = 12.0  # u, in optical units
WAVENUMBERS = np.linspace(1, 100, 2**20)
BESSEL_TOLERANCES = {"atol": 1e-10, "rtol": 1e-10}


def bessel(r: Any, k: Any) -> Any:
    return special.j0(k * r) * r


def bessel_integral(k: Any) -> Any:
    """Return the integral of `bessel` from 0 to 1."""
    return special.j1(k) / k


def pupil(theta: np.ndarray, u: float) -> np.ndarray:
    """Return the factors of the microscope's integrand that depend on the angle alone."""
    defocus = np.exp(0.5j * u * np.sin(theta / 2) ** 2 / np.sin(ALPHA / 2) ** 2)
    return np.sqrt(np.cos(theta)) * (1 + np.cos(theta)) * np.sin(theta) * defocus


def microscope(u: float = DEFOCUS, theta: np.ndarray = ANGLES) -> Callable[[Any, Any], Any]:
    """Return the field at one pixel, as a user would write it."""

    def field(x: Any, y: Any) -> Any:
        v = K * np.sin(ALPHA) * np.hypot(x, y) / M
        bessels = special.j0(v * np.sin(theta) / np.sin(ALPHA))
        return np.trapezoid(pupil(theta, u) * bessels, theta)

    return field


def microscope_tables() -> tuple[np.ndarray, np.ndarray]:
    """Return s and w such that the field at the distance r is the sum of w J0(s r)."""
    weights = np.convolve(np.diff(ANGLES), [0.5, 0.5])
    return K * np.sin(ANGLES) / M, weights * pupil(ANGLES, DEFOCUS)


def gaussian(x: Any, width: Any) -> Any:
    """Return Genz's Gaussian peak, at a point or, for SciPy, at each row of `x`."""
    centre = np.linspace(0.3, 0.7, x.shape[-1])
    return np.exp(-np.sum((x - centre) ** 2, axis=-1) / width**2)


def gaussian_integral(dimensions: int, width: Any) -> Any:
    """Return the integral of `gaussian` over the unit cube."""
    centre, width = np.linspace(0.3, 0.7, dimensions), np.asarray(width)[..., None]
    sides = special.erf(centre / width) + special.erf((1 - centre) / width)
    return np.prod(sides * width * np.sqrt(np.pi) / 2, axis=-1)
