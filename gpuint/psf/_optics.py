"""Checks of a microscope's parameters. Lengths are micrometres."""

import math
from typing import NamedTuple

from gpuint._base.errors import warn
from gpuint._base.numbers import as_positive, as_real
from gpuint._device import watched
from gpuint._device.inputs import Array, as_real_array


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

    def resolution(self) -> float:
        """Return the period of the field's finest detail across the axis."""
        return self.wvl / self.NA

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


# A length is likely metres below the first, millimetres below the second, and nanometres from the
# third on.
Ends = tuple[float, float, float]
WAVELENGTH_ENDS, THICKNESS_ENDS = (1e-4, 2e-3, 50.0), (0.02, 1.0, 1e5)

UNITS = {"metres": 1e6, "millimetres": 1e3, "nanometres": 1e-3}


def spacing_ends(resolution: float) -> Ends:
    """Return the ends for a pixel or a step in z."""
    return 1e-5, 5e-4, max(20 * resolution, 8)


def likely_unit(length: float, ends: Ends) -> str | None:
    """Return the unit that a length seems to have, if that is not micrometres."""
    if length <= 0 or ends[1] <= length < ends[2]:
        return None
    return "metres" if length < ends[0] else "millimetres" if length < ends[1] else "nanometres"


def suspect_unit(length: float, name: str, ends: Ends) -> float:
    """Return a length, with a warning if it looks like another unit."""
    if unit := likely_unit(length, ends):
        warn(
            f"{name} is {length:g}, which looks like {unit}. Lengths are micrometres: did you "
            f"mean {length * UNITS[unit]:g}?"
        )
    return length


def as_wavelength(value: object, name: str) -> float:
    """Return a wavelength, with a warning if it looks like another unit."""
    return suspect_unit(as_positive(value, name), name, WAVELENGTH_ENDS)


def as_spacing(value: object, name: str, resolution: float) -> float:
    """Return the size of a pixel or a step in z, with a warning if it is far from `resolution`."""
    return suspect_unit(as_positive(value, name), name, spacing_ends(resolution))


def _thickness(value: object, name: str) -> float:
    if not 0 <= (length := as_real(value, name)) <= 1e30:
        raise ValueError(f"{name} is {length}, but must be finite and not negative")
    return suspect_unit(length, name, THICKNESS_ENDS)


def _index(value: object, name: str) -> float:
    if not 0.1 <= (index := as_real(value, name)) <= 10:
        raise ValueError(f"{name} is {index}, but must be a refractive index, from 0.1 to 10")
    return index


def as_layers(wvl: float, NA: object, *media: object) -> Layers:
    """Check the optics that follow a wavelength, which are in the order of `Layers`."""
    ns, ni, ni0, ng, ng0, *thicknesses = media
    watched.refuse(ns, "ns")
    NA, ni = as_aperture(NA, _index(ni, "ni"))
    ni0, ng0 = ni if ni0 is None else _index(ni0, "ni0"), _index(ng0, "ng0")
    for name, index in (("ni0", ni0), ("ng0", ng0)):
        if not index > NA:
            raise ValueError(f"NA is {NA}, but must be below the design index {name}, {index}")
    tg, tg0, ti0 = map(_thickness, thicknesses, ("tg", "tg0", "ti0"))
    return Layers(NA, wvl, _index(ns, "ns"), ni, ni0, _index(ng, "ng"), ng0, tg, tg0, ti0)
