"""The three core jobs at full size, each timed and checked against an independent answer."""

import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np

import gpuint
from gpuint._base.aliases import Floats
from gpuint._base.optional import require

NA, WVL, NI, MAGNIFICATION, F_OBJ = 1.4, 1.064, 1.518, 100, 1800

_Answer = TypeVar("_Answer")


def _timed(job: Callable[[], _Answer], device: str) -> tuple[_Answer, float]:
    """Return the result and the best time of a few runs. On a GPU, the first compiles."""
    times: list[float] = []
    while len(times) < 4 and sum(times[device != "cpu" :]) < 1:
        start = time.perf_counter()
        result = job()
        gpuint.synchronize()
        times.append(time.perf_counter() - start)
    return result, min(times)


def _report(job: str, device: str, seconds: float, error: float, against: str) -> None:
    print(f"{job:32}{device:8}{seconds * 1e3:9.3f} ms   {error:.1e} {against}", flush=True)


def _trapz(device: str) -> None:
    x = np.linspace(0, np.pi, 8192)
    heights = np.linspace(1, 2, 16384)
    y, points = gpuint.to_device(np.outer(heights, np.sin(x)), device), gpuint.to_device(x, device)
    result, seconds = _timed(lambda: gpuint.trapz(y, points), device)
    exact = heights * x[1] / np.tan(x[1] / 2)
    error = np.max(abs(result.numpy() / exact - 1))
    _report("trapz, 16384 x 8192", device, seconds, error, "relative to the sum's closed form")


def _bessel(x: Floats) -> Floats:
    """Return J0 of x up to 400, by the midpoint rule on its periodic integral."""
    return np.asarray(np.cos(x[..., None] * np.sin((np.arange(128) + 0.5) * np.pi / 256)).mean(-1))


def _psf(device: str) -> tuple[Floats, Floats]:
    """Return the camera's coordinates, and the intensity over its peak."""
    x = np.linspace(-1536, 1536, 3072) * 6.5 / 3
    there = gpuint.to_device(x, device)
    result, seconds = _timed(
        lambda: gpuint.psf.debye(
            there[:, None], there, NA=NA, wvl=WVL, ni=NI, magnification=MAGNIFICATION, f_obj=F_OBJ
        ),
        device,
    )
    field = result.numpy()

    alpha = np.arcsin(NA / NI)
    nodes, weights = np.polynomial.legendre.leggauss(400)
    cos, sin = np.cos(alpha * (nodes + 1) / 2), np.sin(alpha * (nodes + 1) / 2)
    pupil = weights * alpha / 2 * np.sqrt(cos) * (1 + cos) * sin * MAGNIFICATION
    pupil /= (F_OBJ * WVL) ** 2
    radii = np.hypot(x, x)[::32] / MAGNIFICATION
    expected = _bessel(2 * np.pi * NI / WVL * np.outer(radii, sin)) @ pupil
    error = np.max(abs(field.diagonal()[::32] - expected)) / pupil.sum()
    _report("Debye PSF, 3072 x 3072", device, seconds, error, "of the peak, against NumPy")
    return x, abs(field / pupil.sum()) ** 2


def draw(x: Floats, intensity: Floats, picture: str) -> None:
    """Draw what `run` returns."""
    require("matplotlib", "the picture", "demo")
    from matplotlib.colors import LogNorm
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4.4), layout="constrained")
    views = (("The whole camera", slice(None)), ("Its centre", slice(1536 - 120, 1536 + 120)))
    for axes, (title, part) in zip(figure.subplots(1, 2), views, strict=True):
        extent = (x[part][0], x[part][-1]) * 2
        norm = LogNorm(1e-9, 1, clip=True)
        image = axes.imshow(intensity[part, part], "magma", norm, origin="lower", extent=extent)
        axes.set(title=title, xlabel="x (µm)", ylabel="y (µm)")
    figure.colorbar(image, ax=figure.axes, label="intensity / peak")
    figure.savefig(picture, dpi=110)


def _pi(device: str) -> None:
    result, seconds = _timed(lambda: gpuint.qmc.estimate_pi(2**32, device=device), device)
    _report("pi from 2^32 Sobol points", device, seconds, abs(result.value - np.pi), "from pi")


def run() -> tuple[Floats, Floats]:
    """Print a line for each job, and return the PSF."""
    device = gpuint.empty(0).device
    print(f"{device}: {gpuint.info()[device]}\n\n{'job':32}{'device':8}{'time':>12}   error")
    _trapz(device)
    image = _psf(device)
    _pi(device)
    return image
