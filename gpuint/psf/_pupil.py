"""A pupil as the extension takes it: rings, channels and harmonics. See csrc/psf/integrals.h."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuint import _core
from gpuint._base.aliases import Complexes, Floats
from gpuint._base.numbers import check_choice
from gpuint.psf import _masks, _power, _rough
from gpuint.psf._channels import ROTATING, SCALAR, Channels, as_channels
from gpuint.psf._masks import Mask
from gpuint.psf._measured import Measured
from gpuint.psf._optics import Layers
from gpuint.psf._tangents import (
    AMPLITUDES,
    PER_DEPTH,
    Tangents,
    Variable,
    extra_band,
    make_tangents,
)

ACCURACY = 1e-10  # of a volume's peak, if the mask is smooth
_MOST_HARMONICS_BYTES, _MOST_ROUGH_BYTES = 24 << 20, 96 << 20


class Aperture(NamedTuple):
    """A gi_aperture."""

    rings: Complexes | None
    channels: int
    harmonics: Complexes | None = None


def make_rings(
    layers: Layers,
    v: float,
    planes: Floats,
    is_vectorial: bool,
    breaks: Floats | None = None,
    by_ns: bool = False,
    is_interpolating: bool = False,
) -> Complexes:
    """Return the rule for radii up to v, in some planes. A ring's height is its first number."""
    return _core.pupil_rings(layers, v, planes, breaks, is_vectorial, by_ns, is_interpolating)


class Pupil:
    """A microscope's pupil. `variables` are what it is to be differentiated by.

    `strongest` is the amplitude of the strongest ring that its mask lets into the sample. One that
    `is_approximate` only guides a search, so its mask is taken for smooth.
    """

    def __init__(
        self,
        layers: Layers,
        is_vectorial: bool,
        channels: Channels,
        mask: Mask | None,
        variables: Sequence[Variable] = (),
        is_approximate: bool = False,
    ) -> None:
        self.layers, self._is_vectorial = layers, is_vectorial
        self._channels, self._mask = channels, mask
        self._waves = {} if mask is None else mask.waves
        self.variables = variables
        self._varied = [variable for variable in variables if isinstance(variable, tuple)]
        self.strongest = 1.0
        self._breaks: Floats | None = None
        self._rough: _rough.RoughMask | None = None
        self._band = self._error = self._rough_error = 0.0
        self._may_be_rough = mask is not None and mask.function is not None and not is_approximate
        if mask is not None and isinstance(mask.function, Measured):
            self._take_as_rough()
        elif mask is not None:
            self._breaks = _masks.find_jumps(mask)
            self._band, self._error = _masks.radial_band(mask, self._heights)
            if self._may_be_rough and self._error > ACCURACY:
                self._take_as_rough()

    def _take_as_rough(self) -> None:
        """Give up resolving the mask's function. The rings then follow only its Zernike terms."""
        assert self._mask is not None
        assert self._mask.function is not None
        jumps = np.empty(0) if self._breaks is None else self._breaks
        self._rough, self._may_be_rough = _rough.RoughMask(self._mask.function, jumps), False
        self._breaks, self._band, self._error = None, 0.0, 0.0
        if self._waves:
            self._band, self._error = _masks.radial_band(Mask(self._waves, None), self._heights)

    def error(self) -> tuple[float, float]:
        """Return the error that its mask, as used so far, may give, and the one that is stated."""
        stated = ACCURACY if self._rough is None else _rough.ACCURACY
        return max(self._error, self._rough_error), stated

    def is_rough(self) -> bool:
        """Say whether its mask is known to be rough, so that it may have terms of all orders."""
        return self._rough is not None

    def may_be_round(self) -> bool:
        """Say whether it and its tangents are round, as far as is known without sampling."""
        return self._channels.is_round and not any(m for _, m in (*self._waves, *self._varied))

    def rounded(self) -> "Pupil":
        """Return a round pupil that focuses much as this does."""
        mask = self._mask and self._mask.rounded()
        mask = mask if mask and any(mask) else None
        channels = ROTATING if self._is_vectorial else SCALAR
        return Pupil(self.layers, self._is_vectorial, channels, mask, is_approximate=True)

    def focal_shift(self) -> float:
        """Return roughly how many depths of field its mask could move the focus."""
        terms = (2 * abs(c) * math.sqrt(n + 1) * (n > 1) for (n, _), c in self._waves.items())
        return sum(terms, _masks.steepest_phase(self._mask))

    def farthest_crossing(self) -> float:
        """Return how many depths of field its mask's round phases move a ray's focus, at most."""
        terms = [(n, c) for (n, m), c in self._waves.items() if not m]
        shifts = (abs(c) * math.sqrt(n + 1) * n * (n + 2) / 4 for n, c in terms)
        return sum(shifts, _masks.steepest_phase(self._mask))

    def power(self, depths: Floats) -> Floats:
        """Return the integral of the intensity over the plane of v, for each depth."""
        rule = (self.layers, 2 * self._band + 100, np.array([[0, 0], [0, depths.max()]]))
        rings, plain = (
            make_rings(*rule, each, self._breaks, is_interpolating=self.is_rough())
            for each in (self._is_vectorial, False)
        )
        heights, terms = rings[:, 0].real, np.ones((1, 1), complex)
        if self._rough is not None:
            terms = self._rough.changed(_power.squared).harmonics(heights, _power.MOST_ORDER)
        elif self._mask is not None and self._mask.function is not None:
            square = Mask({}, _power.squared(self._mask.function))
            terms, _ = _masks.harmonics(square, heights, _power.MOST_ORDER, _power.MOST_ORDER)
        return _power.total_power(self.layers, rings, plain, self._channels.mix, terms, depths)

    def _heights(self, v: float) -> Floats:
        bare = self.layers._replace(tg=0.0, tg0=0.0, ti0=0.0)
        return make_rings(bare, v, np.zeros((1, 2)), False, self._breaks)[:, 0].real

    def aperture(
        self, v: float, planes: Floats, is_round: bool | None = None
    ) -> tuple[Aperture, Tangents]:
        """Return it for radii up to v in some planes. It has no harmonics if it is round.

        `is_round` settles that, where another wavelength's aperture has already shown it.
        """
        band = self._band + extra_band(max((n for n, _ in self._varied), default=0))
        rule = (self.layers, v + band, planes, self._is_vectorial, self._breaks)
        rings = make_rings(*rule, is_interpolating=self.is_rough())
        mask = self._mask
        terms = None if mask is None else self._fourier_terms(mask, rings, v, planes[:, 1].max())
        if self._may_be_rough and self._error > ACCURACY:
            self._take_as_rough()
            return self.aperture(v, planes, is_round)
        if is_round is None:
            is_round = self.may_be_round() and (terms is None or terms.shape[1] == 1)
        aperture, by_ns = self._masked(rings, terms, is_round), None
        if not self.variables:
            return aperture, Tangents()
        if "ns" in self.variables:
            slopes = make_rings(*rule, by_ns=True, is_interpolating=self.is_rough())
            by_ns = slopes, self._masked(slopes, terms, is_round).harmonics
        return aperture, make_tangents(self.variables, rings, is_round, by_ns)

    def _masked(self, rings: Complexes, terms: Complexes | None, is_round: bool) -> Aperture:
        """Return the aperture of some rings, which it may change, with the mask's terms."""
        mix, _, blend = self._channels
        if blend is not None:
            rings[:, AMPLITUDES:] = rings[:, AMPLITUDES:] @ blend
        if is_round:
            rings[:, AMPLITUDES:] *= self._channels.round_weights()
            if terms is not None:
                rings[:, AMPLITUDES:] *= terms[:, terms.shape[1] // 2, None]
            return Aperture(rings, 3 if self._is_vectorial else 1)
        terms = np.ones((len(rings), 1), complex) if terms is None else terms
        return Aperture(rings, len(mix), _core.mix_harmonics(rings, terms, mix))

    def _fourier_terms(self, mask: Mask, rings: Complexes, v: float, depth: float) -> Complexes:
        needed = int(v + 3.6 * math.sqrt(v)) + 17  # J of higher orders vanishes
        needed += max((abs(m) for _, m in self._varied), default=0)  # a tangent brings them down
        heights, order_bytes = rings[:, 0].real, 32 * len(rings) * len(self._channels.mix)
        if self._rough is None:
            most = _MOST_HARMONICS_BYTES // order_bytes
            terms, error = _masks.harmonics(mask, heights, needed, most)
            self._error = max(self._error, error)
        else:
            terms = self._rough_terms(heights, needed, _MOST_ROUGH_BYTES // order_bytes)
        passed = abs(rings[:, AMPLITUDES]) * np.exp(-depth * rings[:, PER_DEPTH].imag)
        self.strongest = float(np.max(abs(terms).max(1) * passed))
        if self.strongest < 1e-140:
            raise ValueError(
                f"mask passes no light, or only rays that are evanescent at a depth pz of {depth:g}"
            )
        return np.ascontiguousarray(terms)

    def _rough_terms(self, heights: Floats, needed: int, most: int) -> Complexes:
        """Return a rough function's terms, times those of the Zernike phase."""
        assert self._rough is not None
        top = min(needed, most)
        if self._waves:
            phase, error = _masks.harmonics(Mask(self._waves, None), heights, 4 * most, 4 * most)
            self._error = max(self._error, error)
            terms = self._rough.harmonics(heights, top + phase.shape[1] // 2)
            terms = _rough.convolve(terms, phase, top)
        else:
            terms = self._rough.harmonics(heights, top)
        self._rough_error = max(self._rough_error, self._rough.error)
        if terms.shape[1] // 2 == most < needed:  # those that had no room are much like the last
            sizes = heights @ abs(terms)
            self._rough_error = max(
                self._rough_error, 4 * np.roll(sizes, 8)[:16].max() / sizes.max()
            )
        return terms


def as_pupil(
    layers: Layers,
    model: str,
    dipole: object,
    zernike: object,
    mask: object,
    variables: Sequence[Variable] = (),
    polarization: object = None,
) -> Pupil:
    """Check the arguments that describe a pupil. With `polarization`, a laser fills it."""
    check_choice(model, "model", ["vectorial", "scalar"])
    channels = as_channels(model, dipole, polarization)
    return Pupil(layers, model == "vectorial", channels, _masks.as_mask(zernike, mask), variables)
