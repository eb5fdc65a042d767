"""A PSF as a function of an emitter's place: see docs/localize.md."""

import math
import reprlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._base.numbers import as_real
from gpuint._device.inputs import as_real_array, on_host
from gpuint._trace.values import current_graph
from gpuint.psf import _spline, _table
from gpuint.psf._grid import as_finite, as_pixels
from gpuint.psf._models import make_psf
from gpuint.psf._optics import as_layers, as_wavelength
from gpuint.psf._pupil import as_pupil
from gpuint.psf._stack import Microscope

if TYPE_CHECKING:
    from gpuint.psf._localizer import Localizer

_MEDIA = ("NA", "ns", "ni", "ni0", "ng", "ng0", "tg", "tg0", "ti0")
_PUPIL = ("model", "dipole", "zernike", "mask")
_KEYWORDS = ("dxy", "wvl", *_MEDIA, *_PUPIL, "oversample_factor", "device", "progress")
_SLACK = 1e-12  # of a range, by which rounding may take a point beyond it


class Interpolant:
    """A uniform cubic spline on `nx` pixels of `dxy` a side, and on the depths of `z_range`."""

    def __init__(
        self, coefficients: _spline.Coefficients, nx: int, dxy: float, z_range: tuple[float, float]
    ) -> None:
        from gpuint._trace import grids

        self.nx, self.dxy, self.z_range = nx, dxy, z_range
        self._table, self._shape = grids.pack(coefficients), coefficients.shape
        self.planes, self.nbytes = len(coefficients), self._table.nbytes
        self.localizer: Localizer | None = None  # what `localize` last made of it
        half = nx * dxy / 2
        self._ranges = z_range, (-half, half), (-half, half)

    @property
    def _coefficients(self) -> _spline.Coefficients:
        return self._table.view(np.float32)[: math.prod(self._shape)].reshape(self._shape)

    def __call__(self, x: Any, y: Any, z: Any) -> Any:
        if (graph := current_graph()) is not None:
            from gpuint._trace import arrays

            if arrays.holds_traced([x, y, z]):
                x, y, z = (arrays.lift(graph, each) for each in (x, y, z))
                return np.where(self._covers(x, y, z), self.traced(x, y, z), np.nan)
        given = {"x": x, "y": y, "z": z}
        x, y, z = (on_host(as_real_array(*each[::-1])).astype(float) for each in given.items())
        inside = self._covers(x, y, z)
        values = np.full(inside.shape, np.nan)
        point = [each[inside] for each in np.broadcast_arrays(x, y, z)]
        values[inside] = _spline.evaluate(self._coefficients, self._in_pieces(*point))
        return values[()]

    def _covers(self, x: Any, y: Any, z: Any) -> Any:
        (low, high), half = self.z_range, self._ranges[1][1] * (1 + _SLACK)
        slack = _SLACK * high
        return (abs(x) <= half) & (abs(y) <= half) & ((z >= low - slack) & (z <= high + slack))

    def _in_pieces(self, x: Any, y: Any, z: Any) -> list[Any]:
        axes = zip((z, y, x), self._ranges, self._shape, strict=True)
        return [(u - low) * ((count - 3) / (high - low)) for u, (low, high), count in axes]

    def traced(self, x: Any, y: Any, z: Any) -> Any:
        """Trace the spline at a point that is known to be in range."""
        from gpuint._trace import grids

        return grids.look_up_packed(self._in_pieces(x, y, z), self._table, self._shape)

    def on_grid(self, x: Floats, y: Floats, z: float) -> Floats:
        """Return the image at one depth, with a row for each y. All must be in range."""
        places = zip(self._in_pieces(x, y, np.array([z])), self._shape, strict=True)
        depth, down, across = (_spline.design(u, count - 3) for u, count in places)
        (planes,) = depth[0].nonzero()
        image: Floats = down @ np.tensordot(depth[0, planes], self._coefficients[planes], 1)
        return image @ across.T

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self._coefficients, self.nx, self.dxy, self.z_range)

    def __repr__(self) -> str:
        return (
            f"<interpolant of {self.nx} x {self.nx} pixels of {self.dxy:g} um, at depths from "
            f"{self.z_range[0]:g} to {self.z_range[1]:g}: {self.nbytes / 1e6:.1f} MB>"
        )


def _as_range(z_range: object) -> tuple[float, float]:
    ends = as_finite(z_range, "z_range")
    if ends.shape != (2,) or not 0 <= ends[0] < ends[1]:
        raise ValueError(
            f"z_range is {reprlib.repr(z_range)}, but must be (low, high), with 0 <= low < high. "
            "It holds depths beyond the coverslip, and not distances from the focus"
        )
    return float(ends[0]), float(ends[1])


def interpolant(
    z_range: Any, nx: int, *, focus: float, **optics: Any
) -> Callable[[Any, Any, Any], Any]:
    """Return a PSF as a function ``h(x, y, z)``, which can be traced and differentiated.

    It is the share, of all the photons that reach the camera, in the pixel whose centre lies (x, y)
    from an emitter at the depth z. It is within 1e-5 of that depth's peak. All lengths are
    micrometres. See docs/localize.md.

    Parameters
    ----------
    z_range : (low, high)
        The depths beyond the coverslip to cover, as `make_psf`'s `pz`.
    nx : int
        The pixels to cover along each side, so that |x| and |y| may be up to ``nx * dxy / 2``.
    focus : float
        The plane in focus, as `make_psf`'s `z`.
    **optics
        `make_psf`'s dxy, NA, wvl, ns, ni, ni0, tg, tg0, ng, ng0, ti0, oversample_factor, model,
        dipole, zernike, mask, device and progress.

    Returns
    -------
    callable
        It takes numbers or arrays that broadcast, traced or not, and gives NaN out of range.

    Examples
    --------
    >>> import gpuint
    >>> h = gpuint.psf.interpolant((0.5, 1.5), 15, focus=1.2, dxy=0.1, NA=1.3, ns=1.33)
    >>> h([0, 0.1, 1], 0, 1).round(3)
    array([0.087, 0.06 ,   nan])
    """
    for name in optics.keys() - set(_KEYWORDS):
        raise TypeError(f"interpolant takes no {name}. Its optics are {', '.join(_KEYWORDS)}")
    ends, focus = _as_range(z_range), as_real(focus, "focus")
    if not math.isfinite(focus):
        raise ValueError(f"focus is {focus}, but must be finite")
    given = {**(make_psf.__kwdefaults__ or {}), **optics}
    layers = as_layers(as_wavelength(given["wvl"], "wvl"), *map(given.get, _MEDIA))
    pixels = as_pixels(nx, None, given["dxy"], given["oversample_factor"], "symmetric", layers)
    microscope = Microscope(as_pupil(layers, *(given[name] for name in _PUPIL)), pixels)
    coefficients = _table.fit(microscope, ends, focus, given["device"], given["progress"])
    return Interpolant(coefficients, pixels.nx, as_real(given["dxy"], "dxy"), ends)
