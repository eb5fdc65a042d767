"""The pupils whose fields make a PSF's derivatives. See csrc/psf/tangents.h."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuint._base.aliases import Complexes
from gpuint.psf._masks import zernike_radial

# "z", "ns", a Zernike term's (n, m), or the depth: "pz" where the planes stay, and "pz and z" where
# they move with it.
Variable = str | tuple[int, int]

PER_DEPTH, AMPLITUDES = 1, 2  # columns of a gi_ring. The first is height + i per_defocus


class Tangents(NamedTuple):
    """A gi_tangents."""

    table: np.ndarray | None = None
    weights: Complexes | None = None
    by_ns: Complexes | None = None
    derivatives: int = 0


class _Tangent(NamedTuple):
    derivative: int
    weights: Complexes
    is_per_depth: bool = False
    order: int = 0
    is_by_ns: bool = False


def extra_band(n: int) -> float:
    """Return the radians by which a Zernike polynomial of order n adds to a rule's oscillation."""
    return n * (2 + n / 12)


def _phase_rate(variable: Variable, rings: Complexes) -> Complexes:
    """Return the derivative of each ring's phase, which is complex where the ray is evanescent."""
    if isinstance(variable, tuple):
        n, m = variable
        return np.asarray(2 * math.pi * zernike_radial(n, abs(m), rings[:, 0].real), complex)
    per_defocus, per_depth = rings[:, 0].imag + 0j, rings[:, PER_DEPTH]
    return {"z": per_defocus, "pz": per_depth - per_defocus, "pz and z": per_depth}[variable]


def make_tangents(
    variables: Sequence[Variable],
    rings: Complexes,
    is_round: bool,
    by_ns: tuple[Complexes, Complexes | None] | None,
) -> Tangents:
    """Return those of an aperture. `by_ns` has the derivatives of its rings and its harmonics."""
    ones = np.ones((len(rings), 3), complex)
    amplitudes = rings[:, AMPLITUDES:] if is_round else ones
    tangents = []
    for k, variable in enumerate(variables):
        if variable != "ns":
            weights = 1j * _phase_rate(variable, rings)[:, None] * amplitudes
            order = variable[1] if isinstance(variable, tuple) else 0
            tangents.append(_Tangent(k, weights, order=order))
            continue
        assert by_ns is not None
        slopes = by_ns[0]
        tangents.append(_Tangent(k, 1j * slopes[:, PER_DEPTH, None] * amplitudes, True))
        if slopes[:, AMPLITUDES:].any():  # the scalar model has no Fresnel factors
            weights = slopes[:, AMPLITUDES:] if is_round else ones
            tangents.append(_Tangent(k, weights, is_by_ns=not is_round))

    # Neighbours with the same harmonics share a right factor, and the first the aperture's own.
    tangents.sort(key=lambda t: (t.is_by_ns, t.order != 0, t.order))
    table, begun = [], set()
    for t in tangents:
        table.append((t.derivative, t.derivative in begun, t.is_per_depth, t.order, t.is_by_ns))
        begun.add(t.derivative)
    weights = np.array([t.weights for t in tangents], order="C")
    return Tangents(np.array(table, np.intc), weights, by_ns and by_ns[1], len(variables))
