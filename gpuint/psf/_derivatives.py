"""`debye` and `make_psf` with their derivatives, for `gpuint.jax` and `gpuint.torch`.

A result is one array, of the kind that the plain function would give. Its first axis holds the
value and then each derivative, and `out` must have that shape.
"""

import inspect
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from gpuint._base.aliases import Shape
from gpuint._base.numbers import as_count, as_dtype
from gpuint.psf._debye import compute_field, debye, grid_of
from gpuint.psf._grid import MAX_PIXELS, MAX_PLANES, as_pixels
from gpuint.psf._masks import as_orders
from gpuint.psf._models import make_psf
from gpuint.psf._optics import as_layers, as_wavelength
from gpuint.psf._pupil import as_pupil
from gpuint.psf._stack import Microscope, compute
from gpuint.psf._tangents import Variable

_SIGNATURES = {function: inspect.signature(function) for function in (debye, make_psf)}


def bind(function: Callable[..., Any], /, *args: Any, **keywords: Any) -> SimpleNamespace:
    """Return all the arguments of a call of `debye` or `make_psf`, by name."""
    bound = _SIGNATURES[function].bind(*args, **keywords)
    bound.apply_defaults()
    return SimpleNamespace(**bound.arguments)


def shape_of(value: Any) -> Shape:
    """Return the shape of any library's array, or of what NumPy takes for one."""
    return tuple(value.shape if hasattr(value, "shape") else np.shape(value))


def debye_form(*args: Any, **keywords: Any) -> tuple[Shape, np.dtype]:
    """Return the shape and dtype of `debye`'s result. Of its arrays, only shapes are read."""
    a = bind(debye, *args, **keywords)
    if (source := shape_of(a.source))[-1:] != (3,):
        raise ValueError(f"source has shape {source}, but must have shape (..., 3)")
    shape = source[:-1] + grid_of(shape_of(a.x), shape_of(a.y))
    return shape, as_dtype(a.dtype, np.complex128, np.complex64)


def debye_derivatives(*args: Any, **keywords: Any) -> Any:
    """Return `debye`'s fields, and each one's derivatives by the three parts of its own source."""
    a = bind(debye, *args, **keywords)
    optics, rest = (a.NA, a.wvl, a.ni, a.magnification, a.f_obj), (a.device, a.out, a.progress)
    return compute_field(a.x, a.y, a.source, optics, a.tol, a.dtype, *rest, has_gradient=True)


def psf_form(*args: Any, **keywords: Any) -> tuple[Shape, np.dtype]:
    """Return the shape and dtype of `make_psf`'s result. Of its arrays, only shapes are read."""
    a = bind(make_psf, *args, **keywords)
    planes = shape_of(a.z)[:1] or (as_count(a.z, "z", 1, MAX_PLANES),)
    sides = {"ny": a.nx if a.ny is None else a.ny, "nx": a.nx}
    nx, ny = (as_count(sides[name], name, 1, MAX_PIXELS) for name in ("nx", "ny"))
    return (*shape_of(a.pz), *planes, ny, nx), as_dtype(a.dtype, np.float64, np.float32)


def refuse_search(center: object) -> None:
    """Refuse to differentiate planes that are centred on the brightest."""
    if center == "peak":
        raise ValueError(
            "center='peak' moves the planes by a search, which cannot be differentiated. Pass the "
            "planes' positions as z"
        )


def _as_variable(name: Variable, has_positions: bool) -> Variable:
    if name == "z" and not has_positions:
        raise TypeError("z counts the planes, so it has no derivative. Pass their positions")
    if name == "pz" and not has_positions:
        return "pz and z"
    return name if name in ("pz", "z", "ns") else as_orders(name)


def psf_derivatives(by: Sequence[Variable], /, *args: Any, **keywords: Any) -> Any:
    """Return `make_psf`'s volumes, and their derivatives by each of `by`, which is not empty.

    Those are "pz", for each volume by its own depth; "z", for each plane by its own position; "ns";
    and a Zernike term's (n, m), which `zernike` need not hold.

    With `normalize`, the derivatives are divided by their volume's peak or sum as if that were
    constant. Its own change ties every plane to every z, so it is left to the caller: a change t of
    the volume v stands for ``t - v * total(t)``, where total is the sum, or the value at v's peak.
    """
    a = bind(make_psf, *args, **keywords)
    variables = [_as_variable(name, bool(shape_of(a.z))) for name in by]
    refuse_search(a.center)
    media = (a.ns, a.ni, a.ni0, a.ng, a.ng0, a.tg, a.tg0, a.ti0)
    layers = as_layers(as_wavelength(a.wvl, "wvl"), a.NA, *media)
    if "ns" in variables and a.model == "vectorial" and layers.ns == layers.ng <= layers.NA:
        raise ValueError(
            f"ns and ng are both {layers.ns}, which is not above NA. Fresnel's transmission jumps "
            "there at the critical angle, so the PSF has no derivative by ns"
        )
    pixels = as_pixels(a.nx, a.ny, a.dxy, a.oversample_factor, a.origin, layers)
    pupil = as_pupil(layers, a.model, a.dipole, a.zernike, a.mask, variables)
    rest = (a.center, a.normalize, a.dtype, a.device, a.out, a.progress)
    return compute("make_psf", Microscope(pupil, pixels), (a.z, a.dz, a.pz, a.origin), *rest)
