"""Checks of a microscope's parameters. Lengths are micrometres."""

import math
from typing import Any, NamedTuple

from gpuint._errors import warn
from gpuint._inputs import Array, as_real_array
from gpuint._numbers import as_positive, as_real


class Layers(NamedTuple):
    """The optics of the Gibson-Lanni model, as in gi_layers."""

    NA: float
    wvl: float
    ns: float
    ni: float
    ni0: float
    ng: float
    ng0: float
    tg: float
    tg0: float
    ti0: float

    def v_per_length(self) -> float:
        """Return the optical radius of a micrometre in the sample."""
        return 2 * math.pi * self.NA / self.wvl

    def depth_of_field(self) -> float:
        """Return the defocus that puts the marginal ray a wave behind the central one."""
        return self.wvl * (self.ni + math.sqrt(self.ni**2 - self.NA**2)) / self.NA**2


def as_aperture(NA: object, ni: object) -> tuple[float, float]:
    """Return the numerical aperture and the immersion index."""
    NA, ni = as_positive(NA, "NA"), as_positive(ni, "ni")
    if not ni > NA:
        raise ValueError(f"NA is {NA}, but must be below the immersion index ni, {ni}")
    return NA, ni


def as_sources(value: object) -> Array:
    """Return the positions of point sources."""
    source = as_real_array(value, "source")
    if source.shape[-1:] != (3,):
        raise ValueError(f"source has shape {source.shape}, but must have shape (..., 3)")
    return source


_UNITS = {"metres": 1e6, "millimetres": 1e3, "nanometres": 1e-3}


def suspect_unit(length: float, name: str, *ends: float) -> float:
    """Warn below ends[0] of metres, below ends[1] of millimetres, and above ends[2] of nm."""
    if length and not ends[1] <= length < ends[2]:
        unit = "metres" if length < ends[0] else "millimetres" if length < ends[1] else "nanometres"
        warn(
            f"{name} is {length:g}, which looks like {unit}. Lengths are micrometres: did you "
            f"mean {length * _UNITS[unit]:g}?"
        )
    return length


def as_wavelength(value: object, name: str) -> float:
    """Return a wavelength, with a warning if it looks like another unit."""
    return suspect_unit(as_positive(value, name), name, 1e-4, 2e-3, 50)


def as_spacing(value: object, name: str, resolution: float) -> float:
    """Return the size of a pixel or a step in z, with a warning if it is far from `resolution`."""
    return suspect_unit(as_positive(value, name), name, 1e-5, 5e-4, max(20 * resolution, 8))


def _thickness(value: object, name: str) -> float:
    if not 0 <= (length := as_real(value, name)) <= 1e30:
        raise ValueError(f"{name} is {length}, but must be finite and not negative")
    return suspect_unit(length, name, 0.02, 1, 1e5)


def _index(value: object, name: str) -> float:
    if not 0.1 <= (index := as_real(value, name)) <= 10:
        raise ValueError(f"{name} is {index}, but must be a refractive index, from 0.1 to 10")
    return index


def as_layers(wvl: float, NA: Any, *media: Any) -> Layers:
    """Check the optics that follow a wavelength, which are in the order of `Layers`."""
    ns, ni, ni0, ng, ng0, *thicknesses = media
    NA, ni = as_aperture(NA, _index(ni, "ni"))
    ni0, ng0 = ni if ni0 is None else _index(ni0, "ni0"), _index(ng0, "ng0")
    for name, index in (("ni0", ni0), ("ng0", ng0)):
        if not index > NA:
            raise ValueError(f"NA is {NA}, but must be below the design index {name}, {index}")
    tg, tg0, ti0 = map(_thickness, thicknesses, ("tg", "tg0", "ti0"))
    return Layers(NA, wvl, _index(ns, "ns"), ni, ni0, _index(ng, "ng"), ng0, tg, tg0, ti0)
