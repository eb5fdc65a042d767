"""The vectorial integrals, and volumes by the model of Gibson and Lanni."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuint import _core
from gpuint._base.numbers import as_count, as_real
from gpuint._base.progress import Progress
from gpuint._device.inputs import as_real_array, on_host
from gpuint._device.placement import Work, place
from gpuint.psf._channels import is_default_beam
from gpuint.psf._grid import as_pixels, plane_table
from gpuint.psf._optics import Layers, as_aperture, as_layers, as_wavelength
from gpuint.psf._pupil import Aperture, as_pupil, make_rings
from gpuint.psf._stack import Confocal, Microscope, compute

_AIRY_RADIUS = 0.61 * 2 * math.pi  # in v
_WIDEST_PINHOLE = 1000


def richards_wolf(
    r: Any,
    z: Any,
    *,
    NA: float,
    wvl: float,
    ni: float,
    device: str | None = None,
    progress: bool | None = None,
) -> tuple[Any, Any, Any]:
    """Return the three integrals of the vectorial field near a focus, in one medium.

    With k = 2 pi ni / wvl and sin(alpha) = NA / ni, I_m is the integral from 0 to alpha of ::

        sqrt(cos t) sin t  g_m  J_m(k r sin t)  exp(i k z cos t),

    where g is (1 + cos t, sin t, 1 - cos t). For light polarised along x, the field at the azimuth
    psi is proportional to (I0 + I2 cos 2 psi, I2 sin 2 psi, -2i I1 cos psi).

    Parameters
    ----------
    r, z : array_like or DeviceArray, 1-D or a number
        Distances from the axis, and downstream of the focus, in micrometres. One that is not
        finite gives NaN.
    NA, wvl, ni, device, progress
        As in `debye`.

    Returns
    -------
    I0, I1, I2 : ndarray or DeviceArray
        Complex, each of shape ``(len(z), len(r))``.

    Examples
    --------
    >>> import gpuint
    >>> I0, I1, I2 = gpuint.psf.richards_wolf([0, 0.2], 0, NA=1.4, wvl=0.5, ni=1.518)
    >>> I0.real.round(4)
    array([[0.8693, 0.0573]])
    """
    NA, ni = as_aperture(NA, ni)
    layers = Layers(NA, as_wavelength(wvl, "wvl"), ni, ni, ni, ni, ni, 0, 0, 0)
    given = {"r": as_real_array(r, "r"), "z": as_real_array(z, "z")}
    for name, array in given.items():
        if array.ndim > 1:
            raise ValueError(f"{name} has shape {array.shape}, but must be 1-D. Pass its ravel()")
    radii, heights = (on_host(array).astype(float).ravel() for array in given.values())
    radii *= layers.v_per_length()
    farthest, deepest = (np.max(abs(a), initial=0, where=np.isfinite(a)) for a in (radii, heights))
    rings = make_rings(layers, farthest, np.array([[deepest, 0], [-deepest, 0]]), True)

    shape = (3, len(heights), len(radii))
    seconds = len(rings) * len(radii) * (1e-8 + 1e-9 * len(heights))
    work = Work(seconds, radii.nbytes, 16 * math.prod(shape), float64=True)
    where = place("richards_wolf", device, None, given.values(), work)
    planes, axial = plane_table(-heights, np.array(0.0)), -2 * math.pi * ni / layers.wvl
    with Progress("richards_wolf", progress) as bar:
        arguments = (Aperture(rings, 3), planes, radii, axial, shape, np.dtype(complex))
        fields = _core.psf_fields(where, bar, *arguments)
    return fields[0], fields[1], fields[2]


def make_psf(
    z: Any = 51,
    nx: int = 51,
    *,
    ny: int | None = None,
    dxy: float = 0.05,
    dz: float = 0.05,
    pz: Any = 0.0,
    NA: float = 1.4,
    wvl: float = 0.6,
    ns: float = 1.47,
    ni: float = 1.515,
    ni0: float | None = None,
    tg: float = 170,
    tg0: float = 170,
    ng: float = 1.515,
    ng0: float = 1.515,
    ti0: float = 150,
    oversample_factor: int | None = None,
    normalize: bool | str = True,
    model: str = "vectorial",
    dipole: Any = None,
    zernike: Mapping[tuple[int, int], float] | None = None,
    mask: Any = None,
    center: str = "paraxial",
    origin: str = "symmetric",
    dtype: DTypeLike = float,
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
) -> Any:
    """Return the image of a point in a widefield microscope, to 1e-10 of its peak.

    All lengths are micrometres. docs/psf.md defines the model.

    Parameters
    ----------
    z : int or sequence of float
        A number of planes, `dz` apart and centred on `pz`; or their positions from the
        coverslip.
    nx, ny : int
        Pixels along x and y. By default `ny` is `nx`.
    dxy, dz : float
        A pixel's size in the sample, and the step between planes.
    pz : float or array_like
        The point's depth beyond the coverslip. An array gives a volume for each.
    NA, wvl : float
        The numerical aperture, and the wavelength in vacuum.
    ns, ng, ni : float
        The refractive indices of the sample, the coverslip and the immersion.
    tg : float
        The coverslip's thickness.
    ni0, ng0, tg0, ti0 : float
        What the objective was designed for; `ti0` is its working distance. By default `ni0` is
        `ni`.
    oversample_factor : int, optional
        A pixel is the mean of this many samples along each side. By default it is the exact mean
        over its area.
    normalize : True, "peak", "sum" or False
        Makes each volume's maximum 1, or its sum, or leaves the model's own scale.
    model : "vectorial" or "scalar"
        The first has polarisation and the interfaces' transmission, which matter at a high NA.
    dipole : (px, py, pz), optional
        A fixed emitter's direction. By default it rotates freely.
    zernike : dict, optional
        Aberrations, as ``{(n, m): waves RMS}``. See `zernike_index`.
    mask : callable or array_like, optional
        Multiplies the field in the pupil. ``mask(rho, phi)`` takes arrays, with rho below 1 and phi
        from 0 to 2 pi. A square array, with the axes (y, x), just spans the pupil, and is
        interpolated. With an array, or edges such as a slit's, the error is within 1e-4.
    center : "paraxial" or "peak"
        With "peak", the planes are centred on the brightest, and not on `pz`. Otherwise a
        number of planes that misses the focus gives a warning.
    origin : "symmetric" or "fft"
        The centre is at index ``(n - 1) / 2``, or ``n // 2``, on each axis.
    dtype : float64 or float32
        The work is in double precision either way.
    device, out, progress
        As in `debye`.

    Returns
    -------
    ndarray or DeviceArray
        Of shape ``np.shape(pz) + (nz, ny, nx)``.

    Examples
    --------
    >>> import gpuint
    >>> psf = gpuint.psf.make_psf(31, 63, NA=1.2, ni=1.33, ns=1.33, wvl=0.52)
    >>> print(psf.shape, psf[15, 31, 31])
    (31, 63, 63) 1.0
    """
    layers = as_layers(as_wavelength(wvl, "wvl"), NA, ns, ni, ni0, ng, ng0, tg, tg0, ti0)
    pixels = as_pixels(nx, ny, dxy, oversample_factor, origin, layers)
    pupil = as_pupil(layers, model, dipole, zernike, mask)
    rest = (center, normalize, dtype, device, out, progress)
    return compute("make_psf", Microscope(pupil, pixels), (z, dz, pz, origin), *rest)


def excitation_psf(
    z: Any = 51,
    nx: int = 51,
    *,
    polarization: Any = (1, 1j),
    photons: int = 1,
    ny: int | None = None,
    dxy: float = 0.05,
    dz: float = 0.05,
    pz: Any = 0.0,
    NA: float = 1.4,
    wvl: float = 0.6,
    ns: float = 1.47,
    ni: float = 1.515,
    ni0: float | None = None,
    tg: float = 170,
    tg0: float = 170,
    ng: float = 1.515,
    ng0: float = 1.515,
    ti0: float = 150,
    oversample_factor: int | None = None,
    normalize: bool | str = True,
    model: str = "vectorial",
    dipole: Any = None,
    zernike: Mapping[tuple[int, int], float] | None = None,
    mask: Any = None,
    center: str = "paraxial",
    origin: str = "symmetric",
    dtype: DTypeLike = float,
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
) -> Any:
    """Return the intensity in the focus of a polarised laser, to 1e-10 of its peak.

    The beam fills the pupil evenly, unless `mask` shapes it, and passes through the layers of
    `make_psf`. docs/excitation.md defines the model.

    Parameters
    ----------
    polarization : (Ex, Ey), "radial" or "azimuthal"
        A Jones vector in the pupil, whose length does not matter, or a cylindrical beam. The
        default is circular, with the handedness that keeps the vortex ``exp(1j * phi)`` dark on
        the axis. The scalar model takes no other.
    photons : 1 or 2
        With 2, the intensity is squared before pixels are averaged.
    wvl : float
        The laser's wavelength in vacuum, in micrometres.
    dipole : (px, py, pz), optional
        A fixed absorber's direction, which takes only that part of the field.
    z, nx, ny, dxy, dz, pz, NA, ns, ni, ni0, tg, tg0, ng, ng0, ti0
        As in `make_psf`.
    oversample_factor, normalize, model, zernike, mask, center, origin, dtype, device, out, progress
        Likewise.

    Returns
    -------
    ndarray or DeviceArray
        Of shape ``np.shape(pz) + (nz, ny, nx)``.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> beam = dict(wvl=0.775, oversample_factor=1, mask=lambda rho, phi: np.exp(1j * phi))
    >>> doughnut = gpuint.psf.excitation_psf(1, 31, **beam)
    >>> print(doughnut[0, 15, 15].round(10), doughnut.max())
    0.0 1.0
    """
    layers = as_layers(as_wavelength(wvl, "wvl"), NA, ns, ni, ni0, ng, ng0, tg, tg0, ti0)
    photons = as_count(photons, "photons", 1, 2)
    pixels = as_pixels(nx, ny, dxy, oversample_factor, origin, layers)
    is_unused = is_default_beam(polarization) and model == "scalar"
    beam = None if is_unused else polarization
    pupil = as_pupil(layers, model, dipole, zernike, mask, polarization=beam)
    microscope = Microscope(pupil, pixels, photons=photons)
    rest = (center, normalize, dtype, device, out, progress)
    return compute("excitation_psf", microscope, (z, dz, pz, origin), *rest)


def confocal_psf(
    z: Any = 51,
    nx: int = 51,
    *,
    ex_wvl: float,
    em_wvl: float,
    pinhole_au: float = 1.0,
    polarization: Any = None,
    ny: int | None = None,
    dxy: float = 0.05,
    dz: float = 0.05,
    pz: Any = 0.0,
    NA: float = 1.4,
    ns: float = 1.47,
    ni: float = 1.515,
    ni0: float | None = None,
    tg: float = 170,
    tg0: float = 170,
    ng: float = 1.515,
    ng0: float = 1.515,
    ti0: float = 150,
    oversample_factor: int | None = None,
    normalize: bool | str = True,
    model: str = "vectorial",
    dipole: Any = None,
    zernike: Mapping[tuple[int, int], float] | None = None,
    mask: Any = None,
    center: str = "paraxial",
    origin: str = "symmetric",
    dtype: DTypeLike = float,
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
) -> Any:
    """Return a confocal microscope's PSF: the excitation's, times the emission's over the pinhole.

    Parameters
    ----------
    ex_wvl, em_wvl : float
        The wavelengths of excitation and emission, in micrometres.
    pinhole_au : float
        The pinhole's diameter, in Airy units of 1.22 `em_wvl` / `NA`. It may be 0, up to 1000, or
        infinite.
    polarization : (Ex, Ey), "radial" or "azimuthal", optional
        The laser's, as in `excitation_psf`. By default it is unpolarised. The detector takes
        both polarisations.
    z, nx, ny, dxy, dz, pz, NA, ns, ni, ni0, tg, tg0, ng, ng0, ti0
        As in `make_psf`.
    dipole, zernike, mask
        Likewise, and for both ways through the objective: `zernike` is in waves of each.
    oversample_factor, normalize, model, center, origin, dtype, device, out, progress
        Likewise. Before it is normalised, the emission is its mean over the pinhole, or 1 if that
        is infinite.

    Examples
    --------
    >>> import gpuint
    >>> psf = gpuint.psf.confocal_psf(31, 63, ex_wvl=0.488, em_wvl=0.52, pinhole_au=0.6)
    >>> print(psf.shape, psf[15, 31, 31])
    (31, 63, 63) 1.0
    """
    layers = as_layers(as_wavelength(ex_wvl, "ex_wvl"), NA, ns, ni, ni0, ng, ng0, tg, tg0, ti0)
    pupil = (model, dipole, zernike, mask)
    back = as_pupil(layers._replace(wvl=as_wavelength(em_wvl, "em_wvl")), *pupil)
    size = as_real(pinhole_au, "pinhole_au")
    if not (0 <= size <= _WIDEST_PINHOLE or size == math.inf):
        raise ValueError(f"pinhole_au is {size}, but must be from 0 to {_WIDEST_PINHOLE}, or inf")
    pixels = as_pixels(nx, ny, dxy, oversample_factor, origin, layers)
    emission = Confocal(back, size * _AIRY_RADIUS) if size < math.inf else None
    microscope = Microscope(as_pupil(layers, *pupil, polarization=polarization), pixels, emission)
    rest = (center, normalize, dtype, device, out, progress)
    return compute("confocal_psf", microscope, (z, dz, pz, origin), *rest)
