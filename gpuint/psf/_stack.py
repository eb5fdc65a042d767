"""The steps that make a stack of volumes, once a microscope's optics are known."""

import contextlib
import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from gpuint import _core
from gpuint._base.aliases import Floats
from gpuint._base.errors import AccuracyWarning, warn
from gpuint._base.numbers import as_dtype, check_choice
from gpuint._base.progress import Progress
from gpuint._device.placement import Placement, Work, place
from gpuint.psf import _focus
from gpuint.psf._grid import MAX_PLANES, Pixels, as_planes, plane_table
from gpuint.psf._pupil import Aperture, Pupil
from gpuint.psf._resampling import Resampling, over_pinhole, to_pixels
from gpuint.psf._tangents import Tangents

_MARGIN = 26  # in v: a profile is sampled this far beyond the image

_AS_IT_IS, _BY_PEAK, _BY_SUM = range(3)  # gi_normalisation


class Factor(NamedTuple):
    """What multiplies an intensity before pixels are averaged: an emission, itself or nothing."""

    emission: Aperture = Aperture(None, 0)
    over_pinhole: Resampling = Resampling()
    share: float = 0  # its part of the pixels' unit, which is the sum of both factors' v
    pinhole: float = 0
    is_itself: bool = False


# The arguments of `_core.psf_stack` that describe a microscope.
Optics = tuple[Aperture, Tangents, Resampling, Factor, Pixels]


class Confocal(NamedTuple):
    """The way back from the sample."""

    pupil: Pupil
    pinhole: float  # its radius, in the emission's v


class Microscope(NamedTuple):
    """A pupil and a camera. With `emission` or two `photons`, the pupil is the excitation's."""

    pupil: Pupil
    pixels: Pixels
    emission: Confocal | None = None
    photons: int = 1

    def describe(self, planes: Floats) -> Optics:
        """Return it as the extension takes it, for some planes."""
        margin = _MARGIN * self.pupil.may_be_round()
        aperture, tangents = self.pupil.aperture(self.pixels.corner() + margin, planes)
        if self.emission is not None:
            return self._with_emission(aperture, self.emission, planes)
        if self.photons == 2:
            return self._squared(aperture)
        grid = Resampling() if aperture.harmonics is None else to_pixels(self.pixels)
        return aperture, tangents, grid, Factor(), self.pixels

    def _squared(self, aperture: Aperture) -> Optics:
        """Do the same with 2 v as the pixels' unit, since a square has twice the bandwidth."""
        if not 1e-70 < self.pupil.strongest < 1e70:
            raise ValueError(
                f"mask lets an amplitude of about {self.pupil.strongest:.0e} reach the depth pz, "
                "whose fourth power is out of range for photons=2. Scale the mask"
            )
        pixels = self.pixels._replace(pitch=2 * self.pixels.pitch)
        grid = Resampling() if aperture.harmonics is None else to_pixels(pixels).scaled(0.5)
        return aperture, Tangents(), grid, Factor(share=0.5, is_itself=True), pixels

    def _with_emission(self, aperture: Aperture, way: Confocal, planes: Floats) -> Optics:
        """Do the same with the sum of the excitation's v and the emission's as the pixels' unit."""
        ratio = self.pupil.layers.wvl / way.pupil.layers.wvl
        share, is_round = ratio / (1 + ratio), aperture.harmonics is None
        pixels = self.pixels._replace(pitch=self.pixels.pitch * (1 + ratio))
        grid = blur = Resampling()
        if not is_round:
            grid = to_pixels(pixels)
            grid, blur = grid.scaled(1 - share), over_pinhole(grid.scaled(share), way.pinhole)
        beyond = way.pinhole + 2 * _MARGIN if is_round else math.sqrt(2) * (way.pinhole + 1)
        back, _ = way.pupil.aperture(self.pixels.corner() * ratio + beyond, planes, is_round)
        return aperture, Tangents(), grid, Factor(back, blur, share, way.pinhole), pixels

    def peaks(self, where: Placement, bar: Progress, depths: Floats, defocus: Floats) -> Floats:
        """Return the largest pixel of each plane, for a last axis of defocuses."""
        if defocus.size > MAX_PLANES:
            raise ValueError(
                f"center='peak' would search {defocus.size} planes, but the limit is {MAX_PLANES}. "
                "Pass fewer depths in pz"
            )
        planes = plane_table(defocus, depths).reshape(-1, 2)
        here, plan = (where[0], False, None, None), (1, _BY_PEAK, True)
        arguments = (*self.describe(planes), planes, plan, defocus.shape, np.dtype(float))
        return np.asarray(_core.psf_stack(here, lambda _: bar(0), *arguments))

    def warn_if_unresolved(self) -> None:
        """Warn once if the mask is too rough, on either way through the objective."""
        pupils = [self.pupil, *([self.emission.pupil] if self.emission else [])]
        error, stated = max((pupil.error() for pupil in pupils), key=lambda e: e[0] / e[1])
        if error > stated:
            warn(
                f"mask or zernike is too rough to resolve, so the error may be about {error:.0e} "
                f"of the peak, and not {stated:.0e}. Very steep phases do that, as do thousands of "
                "edges, and any edge in a very wide image. Pass a mask of pixels as an array",
                AccuracyWarning,
            )

    def _on_axis(self) -> "Microscope":
        return Microscope(self.pupil.rounded(), Pixels(1, 0, 1, 0, 1, 1.0))

    def warn_if_unfocused(self, bar: Progress, depths: Floats, offsets: Floats) -> None:
        """Warn if planes that are centred on their depths miss the focus, or end on it.

        The focus moves steadily with the depth, so the extreme depths speak for all. A single plane
        may be put out of focus on purpose, by a Zernike term or a mask.
        """
        layers, ends = self.pupil.layers, (float(offsets[0]), float(offsets[-1]))
        period = layers.depth_of_field()
        shift = self.pupil.farthest_crossing() * period
        deepest = float(depths.max() if depths.ndim else depths)
        reach = _focus.farthest_crossing(layers, deepest) + shift * (len(offsets) > 1)
        if reach <= max(period / 4, ends[1] - period / 4):  # Rayleigh's quarter wave
            return
        axis, on_cpu = self._on_axis(), place("make_psf", "cpu", None, ())
        for depth in sorted({deepest, float(depths.min())}, reverse=True):
            low, high = _focus.crossings(layers, np.array(depth))
            span = float(low) - shift - period / 2, float(high) + shift + period / 2
            peaks, best = partial(axis.peaks, on_cpu, bar, np.array(depth)), None
            with contextlib.suppress(ValueError):  # a stack at the limit of nodes leaves no room
                best = _focus.missed(peaks, span, ends, period)
            if best is not None:
                warn(
                    f"the planes miss the focus, or cut it off: at pz={depth:g} they lie from "
                    f"z={depth + ends[0]:.4g} to {depth + ends[1]:.4g}, and the point is brightest "
                    f'near {depth + best:.3g}. Pass center="peak", or the planes\' positions as z'
                )
                return

    def brightest(self, where: Placement, bar: Progress, depths: Floats, offsets: Floats) -> Floats:
        """Return the defocus of each depth's brightest plane.

        The whole range in which rays could focus is searched on the axis, with a round
        approximation of the pupil. The real image is then searched about the best place.
        """
        layers = self.pupil.layers
        period = layers.depth_of_field()
        axis = self._on_axis()
        low, high = _focus.crossings(layers, depths)
        margin = (2 + self.pupil.focal_shift()) * period
        centre = _focus.scan(
            partial(axis.peaks, where, bar, depths), low - margin, high + margin, period
        )
        period /= self.photons if self.emission is None else 2
        reach, peaks = max(abs(offsets[0]), margin), partial(self.peaks, where, bar, depths)
        centre = _focus.scan(peaks, centre - reach, centre + reach, period)
        return _focus.settle(peaks, centre, offsets, period)


def _normalisation(normalize: object) -> int:
    if isinstance(normalize, bool | np.bool_):
        return _BY_PEAK if normalize else _AS_IT_IS
    if not isinstance(normalize, str) or normalize not in ("peak", "sum"):
        raise ValueError(f"normalize is {normalize!r}, but must be True, False, 'peak' or 'sum'")
    return _BY_PEAK if normalize == "peak" else _BY_SUM


def compute(
    name: str,
    microscope: Microscope,
    stack: tuple[object, object, object, str],
    center: object,
    normalize: object,
    dtype: DTypeLike,
    device: str | None,
    out: object,
    progress: bool | None,
) -> object:
    """Return the volumes. `stack` is the user's z, dz, pz and origin.

    If the pupil has variables, a first axis holds the volumes and then each derivative.
    """
    pupil, pixels = microscope.pupil, microscope.pixels
    check_choice(center, "center", ["paraxial", "peak"])
    normalisation = _normalisation(normalize)
    dtype = as_dtype(dtype, np.float64, np.float32)
    depths, positions, is_centred = as_planes(*stack, pupil.layers)
    if center == "peak" and not is_centred:
        raise ValueError("z gives the planes' positions, so center='peak' cannot choose them")

    shape = (*depths.shape, len(positions), pixels.ny, pixels.nx)
    if pupil.variables:
        shape = (1 + len(pupil.variables), *shape)
    voxels = math.prod(shape)
    seconds = 3e-4 + voxels * (1e-9 + 3e-10 * pixels.lookups() if pupil.may_be_round() else 1e-7)
    if pupil.is_rough():  # both its rings and its orders grow with the image
        seconds += 1e-7 * voxels + 1e-9 * pixels.corner() ** 4
    work = Work(seconds, bytes_out=voxels * dtype.itemsize, streams=True, float64=True)
    where = place(name, device, out, (stack[0], stack[2]), work)
    defocus = positions if is_centred else positions - depths[..., None]
    with Progress(name, progress) as bar:
        if center == "peak" and voxels:
            microscope.describe(plane_table(positions, np.array(0.0)))  # to refuse before a search
            defocus = microscope.brightest(where, bar, depths, positions)[..., None] + positions
        planes = plane_table(defocus, depths).reshape(-1, 2)
        optics = microscope.describe(planes if voxels else np.zeros((1, 2)))
        microscope.warn_if_unresolved()
        if center == "paraxial" and is_centred and voxels:
            microscope.warn_if_unfocused(bar, depths, positions)
        plan = (len(positions), normalisation, False)
        return _core.psf_stack(where, bar, *optics, planes, plan, shape, dtype)
