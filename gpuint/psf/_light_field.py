"""The image of point sources behind a microlens array."""

import math
from typing import Any

import numpy as np

from gpuint import _core
from gpuint._base.aliases import Floats
from gpuint._base.numbers import as_count, as_positive
from gpuint._base.progress import Progress
from gpuint._device.inputs import on_host
from gpuint._device.libraries import CUBLAS, place_with
from gpuint._device.placement import Work
from gpuint.psf._light_propagator import Lenslets, propagator
from gpuint.psf._optics import as_aperture, as_sources, as_wavelength, suspect_unit

# With these, the buffers of csrc/psf/light.c stay under 256 MB.
_MOST_SIDE, _MOST_NODES, _MOST_FRINGES, _MOST_ENTRIES = 2048, 768, 400, 12_000_000
_MOST_RADIANS = 1e5  # of a source's offset and defocus


def light_field(
    source: Any,
    *,
    NA: float,
    wvl: float,
    ni: float,
    magnification: float,
    pitch: float,
    f_ml: float,
    pixels_per_lenslet: int,
    lenslets: int,
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
) -> Any:
    """Return the sensor's image of each point source in a light-field microscope.

    The scalar Debye field meets a square array of square lenslets in the native image plane, and
    goes on by Fresnel diffraction to a sensor `f_ml` behind it. The array is opaque outside. Each
    pixel holds its mean intensity, within 1e-4 of the image's brightest pixel.

    Parameters
    ----------
    source : array_like, shape (..., 3)
        Positions (x, y, z) in the sample, in micrometres, with z towards the objective. Neighbours
        at the same depth share some work. One that is not finite gives an image of NaN.
    NA : float
        The numerical aperture, below `ni`.
    wvl : float
        The wavelength in vacuum, in micrometres.
    ni : float
        The immersion medium's refractive index.
    magnification : float
        From the sample to the lenslets.
    pitch, f_ml : float
        A lenslet's width and focal length, in micrometres.
    pixels_per_lenslet : int
        Along one axis.
    lenslets : int
        Along one axis. It is odd, so that one is centred on the optical axis.
    device : str, optional
        "cpu", "cuda" or "cuda:1". By default where `source` is, or else the faster one.
    out : ndarray or DeviceArray, optional
        Takes the result, and must have its shape and dtype.
    progress : bool, optional
        Show a bar. By default one appears after two seconds, on a terminal or in Jupyter.

    Returns
    -------
    ndarray or DeviceArray
        float64, of shape ``source.shape[:-1] + (side, side)`` with the axes (y, x) last, where
        ``side = lenslets * pixels_per_lenslet``. The native field is `debye`'s integral, without
        the factor in front of it.

    Examples
    --------
    >>> import gpuint
    >>> objective = dict(NA=0.95, wvl=0.52, ni=1.0, magnification=40)
    >>> array = dict(pitch=150, f_ml=3000, pixels_per_lenslet=15, lenslets=7)
    >>> image = gpuint.psf.light_field((0, 0, 5), **objective, **array)
    >>> print(image.shape, f"{image.max():.2e}")
    (105, 105) 1.36e-02
    """
    NA, ni = as_aperture(NA, ni)
    wvl, magnification = as_wavelength(wvl, "wvl"), as_positive(magnification, "magnification")
    if magnification <= NA:
        raise ValueError(
            f"magnification is {magnification}, but must be above NA, {NA}, for the light to "
            "reach the lenslets"
        )
    pitch = suspect_unit(as_positive(pitch, "pitch"), "pitch", (5e-3, 5, 5e3))
    f_ml = suspect_unit(as_positive(f_ml, "f_ml"), "f_ml", (0.05, 50, 2e5))
    array = Lenslets(
        band=NA * pitch / (magnification * wvl),
        fresnel=pitch * pitch / (wvl * f_ml),
        pixels=as_count(pixels_per_lenslet, "pixels_per_lenslet", 1, _MOST_SIDE),
        lenslets=as_count(lenslets, "lenslets", 1, _MOST_SIDE),
    )
    _check_array(array)
    source = as_sources(source)

    shape = (*source.shape[:-1], array.side, array.side)
    rows = array.side * array.most_rank
    seconds = 6e-11 * math.prod(shape[:-2]) * rows * array.nodes * (rows + array.nodes)
    # Less does not repay loading cuBLAS.
    work = Work(seconds, bytes_out=8 * math.prod(shape)) if seconds > 0.2 else None
    where, cublas = place_with(CUBLAS, "light_field", device, out, (source,), work)
    positions = on_host(source).astype(float, order="C").reshape(-1, 3)  # `out` may overlap it
    _check_reach(positions, NA, wvl, ni)
    optics = (NA, wvl, ni, magnification, math.sqrt(magnification) / wvl)  # a factor of 1
    with Progress("light_field", progress) as bar, np.errstate(all="ignore"):  # a NaN source
        nodes, matrix = propagator(array)
        return _core.light_field(
            where, bar, optics, pitch * nodes, matrix, positions, shape, np.matmul, cublas
        )


def _check_array(array: Lenslets) -> None:
    given = f"lenslets is {array.lenslets}"
    if array.lenslets % 2 == 0:
        raise ValueError(f"{given}, but must be odd, so that one is centred on the axis")
    if array.side > _MOST_SIDE:
        raise ValueError(
            f"{given} and pixels_per_lenslet {array.pixels}, but their product must be at most "
            f"{_MOST_SIDE}"
        )
    if not _fits(array):
        counts = range(array.lenslets - 2, 0, -2)
        if most := next((n for n in counts if _fits(array._replace(lenslets=n))), None):
            raise ValueError(f"{given}, but with these optics and pixels must be at most {most}")
        raise ValueError(
            f"even one lenslet is past the limits: NA pitch / (magnification wvl) is "
            f"{array.band:.3g}, and pitch^2 / (wvl f_ml) is {array.fresnel:.3g}, where both are "
            "usually under 50. All lengths are micrometres"
        )


def _fits(array: Lenslets) -> bool:
    entries = array.side * array.most_rank * max(array.nodes, 3 * array.most_rank)
    return (
        array.nodes <= _MOST_NODES and array.fringes <= _MOST_FRINGES and entries <= _MOST_ENTRIES
    )


def _check_reach(positions: Floats, NA: float, wvl: float, ni: float) -> None:
    """Refuse a source that is too far, before any image is written."""
    path = _MOST_RADIANS * wvl / (2 * math.pi)
    limits = (path / NA, path / NA, path * (ni + math.sqrt(ni * ni - NA * NA)) / (NA * NA))
    distances = abs(positions)
    if (distances > limits).any():
        farthest = distances[np.isfinite(distances).all(1)].max(0, initial=0)
        for axis, distance, limit in zip("xyz", farthest, limits, strict=True):
            if distance > limit:
                raise ValueError(
                    f"source is {distance:.3g} um from the focus along {axis}; with these optics "
                    f"the limit is {limit:.3g} um. All lengths are micrometres"
                )
