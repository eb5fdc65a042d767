"""Single molecules in images of 13 x 13 pixels, through an astigmatic PSF."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import gpuint
from benchmarks import harness
from benchmarks.harness import Row
from gpuint import psf

OPTICS = {"NA": 1.3, "dxy": 0.1, "wvl": 0.67, "ns": 1.33, "zernike": {(2, 2): 0.1}}
PIXELS = np.arange(-6, 7) * 0.1
DISTINCT = 2**14  # images, which a larger batch repeats


def interpolant() -> Any:
    return psf.interpolant((0.1, 1.7), 21, focus=1.0, device="cpu", **OPTICS)


def spots(h: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return emitters within 0.5 µm of the focus and a pixel of the centre, and their images."""
    rng = np.random.default_rng(0)
    position = rng.uniform([-0.1, -0.1, 0.35], [0.1, 0.1, 1.35], (DISTINCT, 3))
    x, y, z = position.T[..., None, None]
    shares = gpuint.vectorize(h)(PIXELS - x, PIXELS[:, None] - y, z, device="cpu")
    return position, rng.poisson(3000 * np.asarray(shares) + 10).astype(np.uint16)


def scipy_seconds(h: Any, position: np.ndarray, images: np.ndarray) -> float:
    """Time one fit by SciPy, of the same deviance and spline, from the true depth."""
    from scipy import optimize, special

    def fit(image: np.ndarray, z: float) -> np.ndarray:
        def residuals(p: np.ndarray) -> np.ndarray:
            model = p[3] * h(PIXELS - p[0], PIXELS[:, None] - p[1], p[2]) + p[4]
            return (np.sign(image - model) * np.sqrt(2 * special.kl_div(image, model))).ravel()

        return optimize.least_squares(residuals, [0, 0, z, 3000, 10], x_scale="jac", ftol=1e-5).x

    depths = position[:20, 2]
    seconds, found = harness.measure_numpy(lambda: list(map(fit, images[:20], depths)))
    harness.checked_error(np.array(found)[:, :3], position[:20], 0.1, 1)
    return seconds / 20


def row(work: str, h: Any, position: np.ndarray, images: Any, device: str) -> Row:
    """Time a call. Its error is the share by which the positions miss the Cramér-Rao bound."""

    def call() -> psf.Localization:
        return psf.localize(images, h, device=device)

    seconds, found = harness.measure_ours(call, device)
    misses = np.asarray(found.position).reshape(-1, DISTINCT, 3) - position
    scores = misses.reshape(-1, 3) / np.asarray(found.deviation)[:, :3]
    assert found.success, found.message
    error = harness.checked_error(np.sqrt(np.mean(scores**2, 0)), 1, 0.05)
    return Row(work, seconds, error=error, scratch=harness.scratch(call, device))


def run(device: str) -> Iterator[Row]:
    h = interpolant()
    position, images = spots(h)
    if device == "cpu":
        with harness.one_thread():
            one = row("`localize`, 2¹⁴ images of 13 × 13, one core", h, position, images, device)
        harness.add_peer(one, "SciPy", lambda: DISTINCT * scipy_seconds(h, position, images))
        yield one
        yield row(
            "`localize`, 2¹⁶ images of 13 × 13", h, position, np.tile(images, (4, 1, 1)), device
        )
    else:
        images, work = np.tile(images, (64, 1, 1)), "`localize`, 2²⁰ images of 13 × 13"
        yield row(work, h, position, gpuint.to_device(images, device), device)
        yield row(f"{work}, from the host", h, position, images, device)


def more(device: str) -> Iterator[Row]:
    if device == "cpu":
        yield Row("`interpolant`, 21 × 21 pixels and 1.6 µm", harness.measure(interpolant)[0])
