"""The scalar field of point sources in one medium."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuint import _core
from gpuint._base.aliases import Shape
from gpuint._base.numbers import as_dtype, as_positive, as_real
from gpuint._base.progress import Progress
from gpuint._device.alignment import by_name
from gpuint._device.inputs import as_real_array, broadcast_shapes, on_host, stored_bytes
from gpuint._device.placement import Work, place
from gpuint.psf._optics import as_aperture, as_sources, as_wavelength


def debye(
    x: Any,
    y: Any,
    *,
    NA: float,
    wvl: float,
    ni: float,
    magnification: float,
    f_obj: float,
    source: Any = (0, 0, 0),
    tol: float = 1e-12,
    dtype: DTypeLike = complex,
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
) -> Any:
    """Return the scalar Debye field of point sources, at points on the camera.

    With M the magnification, k = 2 pi ni / wvl, and sin(alpha) = NA / ni, the field of a source at
    (p1, p2, p3) is M / (f_obj wvl)^2 times the integral over t, from 0 to alpha, of ::

        sqrt(cos t) (1 + cos t) sin t  J0(k r sin t)  exp(-i k p3 cos t),

    where r = hypot(x / M + p1, y / M + p2). The intensity is its squared modulus.

    Parameters
    ----------
    x, y : array_like or DeviceArray
        Camera coordinates in micrometres, which broadcast against each other. They need be no
        grid. One that is not finite gives NaN at its points.
    NA : float
        The numerical aperture, below `ni`.
    wvl : float
        The wavelength in vacuum, in micrometres.
    ni : float
        The immersion medium's refractive index.
    magnification : float
        From the sample to the camera.
    f_obj : float
        The objective's focal length, in micrometres. It only scales the field.
    source : array_like, shape (..., 3)
        Positions in the sample, in micrometres. Neighbours at the same depth share their work.
    tol : float
        A bound on the error, relative to the in-focus peak; at least 1e-14.
    dtype : complex128 or complex64
        With complex64, the result is rounded to single precision as it is stored.
    device : str, optional
        "cpu", "cuda" or "cuda:1". By default where the inputs are, or else the faster one.
    out : ndarray or DeviceArray, optional
        Takes the result, and must have its shape and dtype.
    progress : bool, optional
        Show a bar. By default one appears after two seconds, on a terminal or in Jupyter.

    Returns
    -------
    ndarray, scalar or DeviceArray
        Of shape ``source.shape[:-1]`` followed by the shape of `x` and `y`.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> x = np.arange(-64, 65) * 6.5
    >>> optics = dict(NA=1.4, wvl=1.064, ni=1.518, magnification=100, f_obj=1800)
    >>> field = gpuint.psf.debye(x, x[:, None], **optics)
    >>> print(field.shape, f"{field[64, 64].real:.6e}")
    (129, 129) 2.369913e-05
    """
    optics = (NA, wvl, ni, magnification, f_obj)
    return compute_field(x, y, source, optics, tol, dtype, device, out, progress)


def grid_of(x: Shape, y: Shape) -> Shape:
    """Return the shape of the points, from those of their coordinates."""
    grid = broadcast_shapes(x, y)
    if grid is None:
        raise ValueError(
            f"x has shape {x} and y {y}, which do not broadcast. For a grid, pass x and y[:, None]"
        )
    return grid


def compute_field(
    x: Any,
    y: Any,
    source: Any,
    given: tuple[object, ...],
    tol: float,
    dtype: DTypeLike,
    device: str | None,
    out: object,
    progress: bool | None,
    has_gradient: bool = False,
) -> Any:
    """Do the work of `debye`. With `has_gradient`, a first axis has the field and its gradient."""
    NA, wvl, ni, magnification, f_obj = given
    NA, ni = as_aperture(NA, ni)
    wvl = as_wavelength(wvl, "wvl")
    optics = (NA, wvl, ni, as_positive(magnification, "magnification"), as_positive(f_obj, "f_obj"))
    if not 1e-14 <= (tol := as_real(tol, "tol")) < 1:
        raise ValueError(f"tol is {tol}, but must be at least 1e-14 and below 1")
    dtype = as_dtype(dtype, np.complex128, np.complex64)
    y, x = by_name({"y": y, "x": x})
    x, y, source = as_real_array(x, "x"), as_real_array(y, "y"), as_sources(source)
    grid = grid_of(x.shape, y.shape)

    batch = (4,) * has_gradient + source.shape[:-1]
    shape = batch + grid
    points, sources = math.prod(shape), math.prod(batch)
    # A lookup for each point, and integrals for a table of ordinary length or for the few points.
    seconds = 5e-9 * points + 4e-7 * min(points, 2000 * sources)
    work = Work(seconds, stored_bytes(x) + stored_bytes(y), points * dtype.itemsize, float64=True)
    where = place("debye", device, out, (x, y, source), work)
    positions = on_host(source).reshape(-1, 3)
    with Progress("debye", progress) as bar:
        return _core.debye(
            where, bar, optics, tol, x, y, positions, grid, has_gradient, shape, dtype
        )
