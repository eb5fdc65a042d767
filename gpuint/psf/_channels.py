"""The parts of a field that add in intensity, for an emitter or for a polarised beam."""

import math
import reprlib
from typing import NamedTuple

import numpy as np

from gpuint._base.aliases import Complexes, Floats
from gpuint._device.inputs import as_array, on_host
from gpuint.psf._grid import as_finite


class Channels(NamedTuple):
    """For each channel, the factors of g_|k| exp(i k phi) for k from -2 to 2.

    The g are a ring's three amplitudes, after they are multiplied by the matrix `blend`.
    """

    mix: Complexes
    is_round: bool  # whether each channel has one k
    blend: Floats | None = None

    def round_weights(self) -> Floats:
        """Return what multiplies each g, if one channel is to stand for all those of k and -k."""
        return np.sqrt(np.bincount([2, 1, 0, 1, 2], (abs(self.mix) ** 2).sum(0)))


SCALAR = Channels(np.array([[0, 0, 1, 0, 0]], complex), True)
ROTATING = Channels(np.diag([0.5**0.5, 1, 1, 1, 0.5**0.5]).astype(complex), True)

# A beam's rows are Ex + i Ey, Ex - i Ey and Ez in the sample. A radial one is all p-polarised, and
# has g_0 - g_2 across the axis. An azimuthal one is all s-polarised, and has g_0 + g_2.
_CYLINDRICAL = {
    "radial": Channels(
        np.array([[0, 0, 0, 1, 0], [0, 1, 0, 0, 0], [0, 0, -2, 0, 0]], complex),
        True,
        np.array([[0, 1, 0], [1, 0, 0], [0, -1, 0]], float),
    ),
    "azimuthal": Channels(
        np.array([[0, 0, 0, 1j, 0], [0, -1j, 0, 0, 0], [0, 0, 0, 0, 0]], complex),
        True,
        np.array([[0, 1, 0], [0, 0, 0], [0, 1, 0]], float),
    ),
}
_POLARIZATIONS = "a Jones vector (Ex, Ey), 'radial' or 'azimuthal'"


def _as_direction(dipole: object) -> Floats:
    p = as_finite(dipole, "dipole")
    if p.shape != (3,) or not p.any():
        raise ValueError(f"dipole is {reprlib.repr(dipole)}, but must be (px, py, pz), not all 0")
    p /= abs(p).max()
    return p / math.sqrt(p @ p)


def _as_beam(polarization: object) -> Channels:
    """Return the field of a beam whose amplitude in the pupil is 1."""
    if isinstance(polarization, str):
        if polarization not in _CYLINDRICAL:
            raise ValueError(
                f"polarization is {polarization!r}, but must be {_POLARIZATIONS}. Linear along x "
                "is (1, 0), and circular is (1, 1j)"
            )
        return _CYLINDRICAL[polarization]
    if polarization is None:
        raise TypeError(
            f"polarization is None, but must be {_POLARIZATIONS}. For unpolarised light, use "
            "make_psf"
        )
    jones = on_host(as_array(polarization, "polarization")).astype(complex)
    if jones.shape != (2,) or not jones.any() or not np.isfinite(jones).all():
        raise ValueError(
            f"polarization is {reprlib.repr(polarization)}, but must be {_POLARIZATIONS}. The "
            "vector must be finite and not 0"
        )
    parts = jones.view(float)
    parts /= abs(parts).max()
    x, y = jones / math.sqrt(parts @ parts)
    a, b = x + 1j * y, x - 1j * y
    mix = np.array([[0, 0, a, 0, -b], [-a, 0, b, 0, 0], [0, -a, 0, -b, 0]])
    return Channels(mix, bool(min(abs(a), abs(b)) < 1e-15))


def is_default_beam(polarization: object) -> bool:
    """Say whether this is `excitation_psf`'s own circular polarisation."""
    return bool(np.array_equal(_as_beam(polarization).mix, _as_beam((1, 1j)).mix))


def as_channels(model: str, dipole: object, polarization: object) -> Channels:
    """Return those of a dipole's image, or with `polarization` those of its excitation."""
    if model == "scalar":
        for name, value in (("dipole", dipole), ("polarization", polarization)):
            if value is not None:
                raise ValueError(
                    f"{name} is given, but would go unused: it needs model='vectorial'"
                )
        return SCALAR
    beam = None if polarization is None else _as_beam(polarization)
    if dipole is None:
        if beam is None:
            return ROTATING
        return beam._replace(mix=beam.mix * [[0.5**0.5], [0.5**0.5], [1]])
    x, y, z = _as_direction(dipole) * math.sqrt(0.75)
    left, right = complex(x, y), complex(x, -y)
    if beam is None:  # the two circular polarisations in the pupil
        return Channels(
            np.array([[0, 0, left, -2 * z, -right], [-left, -2 * z, right, 0, 0]]), False
        )
    return Channels(np.array([[right, left, 2 * z]]) @ beam.mix, False, beam.blend)
