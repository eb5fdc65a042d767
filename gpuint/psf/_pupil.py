"""A pupil as the extension takes it: rings, channels and harmonics. See csrc/psf/integrals.h."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuint import _core
from gpuint._base.aliases import Complexes, Floats
from gpuint._base.numbers import check_choice
from gpuint.psf import _masks
from gpuint.psf._channels import ROTATING, SCALAR, Channels, as_channels
from gpuint.psf._masks import Mask
from gpuint.psf._optics import Layers
from gpuint.psf._power import total_power
from gpuint.psf._tangents import (
    AMPLITUDES,
    PER_DEPTH,
    Tangents,
    Variable,
    extra_band,
    make_tangents,
)

_MOST_HARMONICS_BYTES = 24 << 20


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
) -> Complexes:
    """Return the rule for radii up to v, in some planes. A ring's height is its first number."""
    return _core.pupil_rings(layers, v, planes, breaks, is_vectorial, by_ns)


class Pupil:
    """A microscope's pupil. `error` is how far its mask, as used so far, may be from resolved.

    `strongest` is the amplitude of the strongest ring that its mask lets into the sample.
    `variables` are what it is to be differentiated by.
    """

    def __init__(
        self,
        layers: Layers,
        is_vectorial: bool,
        channels: Channels,
        mask: Mask | None,
        variables: Sequence[Variable] = (),
    ) -> None:
        self.layers, self._is_vectorial = layers, is_vectorial
        self._channels, self._mask = channels, mask
        self._waves = {} if mask is None else mask.waves
        self.variables = variables
        self._varied = [variable for variable in variables if isinstance(variable, tuple)]
        self.strongest = 1.0
        self._breaks, self._band, self.error = None, 0.0, 0.0
        if mask is not None:
            self._breaks = _masks.find_jumps(mask)
            self._band, self.error = _masks.radial_band(mask, self._heights)
        self._band += extra_band(max((n for n, _ in self._varied), default=0))

    def may_be_round(self) -> bool:
        """Say whether it and its tangents are round, as far as is known without sampling."""
        return self._channels.is_round and not any(m for _, m in (*self._waves, *self._varied))

    def rounded(self) -> "Pupil":
        """Return a round pupil that focuses much as this does."""
        mask = self._mask and self._mask.rounded()
        mask = mask if mask and any(mask) else None
        channels = ROTATING if self._is_vectorial else SCALAR
        return Pupil(self.layers, self._is_vectorial, channels, mask)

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
            make_rings(*rule, each, self._breaks) for each in (self._is_vectorial, False)
        )
        return total_power(self.layers, rings, plain, self._channels.mix, self._mask, depths)

    def _heights(self, v: float) -> Floats:
        bare = self.layers._replace(tg=0.0, tg0=0.0, ti0=0.0)
        return make_rings(bare, v, np.zeros((1, 2)), False, self._breaks)[:, 0].real

    def aperture(
        self, v: float, planes: Floats, is_round: bool | None = None
    ) -> tuple[Aperture, Tangents]:
        """Return it for radii up to v in some planes. It has no harmonics if it is round.

        `is_round` settles that, where another wavelength's aperture has already shown it.
        """
        rule = (self.layers, v + self._band, planes, self._is_vectorial, self._breaks)
        rings = make_rings(*rule)
        mask = self._mask
        terms = None if mask is None else self._fourier_terms(mask, rings, v, planes[:, 1].max())
        if is_round is None:
            is_round = self.may_be_round() and (terms is None or terms.shape[1] == 1)
        aperture, by_ns = self._masked(rings, terms, is_round), None
        if not self.variables:
            return aperture, Tangents()
        if "ns" in self.variables:
            slopes = make_rings(*rule, by_ns=True)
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
        most = _MOST_HARMONICS_BYTES // (32 * len(rings) * len(self._channels.mix))
        terms, error = _masks.harmonics(mask, rings[:, 0].real, needed, most)
        self.error = max(self.error, error)
        passed = abs(rings[:, AMPLITUDES]) * np.exp(-depth * rings[:, PER_DEPTH].imag)
        self.strongest = float(np.max(abs(terms).max(1) * passed))
        if self.strongest < 1e-140:
            raise ValueError(
                f"mask passes no light, or only rays that are evanescent at a depth pz of {depth:g}"
            )
        return np.ascontiguousarray(terms)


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
