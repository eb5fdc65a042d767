"""Microscope point-spread functions. Lengths are micrometres."""

from gpuint.psf._debye import debye
from gpuint.psf._indices import zernike_index
from gpuint.psf._interpolant import interpolant
from gpuint.psf._light_field import light_field
from gpuint.psf._localize import Localization, localize
from gpuint.psf._models import confocal_psf, excitation_psf, make_psf, richards_wolf
from gpuint.psf._sections import show
from gpuint.psf._tiff import load, save

__all__ = [
    "Localization",
    "confocal_psf",
    "debye",
    "excitation_psf",
    "interpolant",
    "light_field",
    "load",
    "localize",
    "make_psf",
    "richards_wolf",
    "save",
    "show",
    "zernike_index",
]
