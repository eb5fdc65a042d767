"""What multiplies the pupil: Zernike aberrations and a user's mask, and how finely to sample it."""

import functools
import math
import reprlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from gpuint._base.aliases import Complexes, Floats
from gpuint._base.numbers import as_count, as_real
from gpuint._device import watched
from gpuint._device.inputs import refuse_annotated
from gpuint.psf._measured import Measured

MAX_ORDER = 100
SEGMENT_NODES = 32  # GI_SEGMENT_NODES
_NEGLIGIBLE = 3e-13  # of the mask's largest value
_FIRST_ANGLES, _MOST_ANGLES = 512, 4096
VALUES_AT_ONCE = 2**19
_MOST_JUMPS = 128
_RINGS = 256  # which follow a slope of up to half as many waves
_SPOKES = 2 * np.pi * (np.arange(1, 25) * 0.6180339887498949 % 1)  # angles with no symmetry


class Mask(NamedTuple):
    """The product of exp(2 pi i sum c Z) and a function."""

    waves: dict[tuple[int, int], float]
    function: Callable[..., object] | None

    def at(self, rho: Floats, phi: Floats) -> Complexes:
        """Return its values, with a row for each rho."""
        radial = np.array([c * zernike_radial(n, abs(m), rho) for (n, m), c in self.waves.items()])
        angular = [np.sin(-m * phi) if m < 0 else np.cos(m * phi) for _, m in self.waves]
        values = np.exp(2j * np.pi * np.einsum("kr,kp->rp", radial, angular)) if angular else 1
        if self.function is not None:
            values = values * _evaluate(self.function, rho, phi)
        return np.asarray(values, complex)

    def rounded(self) -> "Mask":
        """Return a round mask that focuses much as this does. Other phases are dropped."""
        function = self.function
        is_nearly_round = False
        if isinstance(function, Measured):  # which is never quite round
            probes = _evaluate(function, _even_rings(), _SPOKES)
            is_nearly_round = bool(np.sum(probes.var(1)) <= np.sum(abs(probes.mean(1)) ** 2))

        def mean(rho: Floats, phi: Floats) -> np.ndarray:
            assert function is not None
            values = _evaluate(function, rho[:, 0], _SPOKES).astype(complex)
            is_round = is_nearly_round or np.allclose(values, values[:, :1], atol=0)
            column = values.mean(1) if is_round else np.linalg.norm(values, axis=1)
            return np.broadcast_to(column[:, None], rho.shape)

        return Mask({k: c for k, c in self.waves.items() if not k[1]}, function and mean)

    def is_round(self) -> bool:
        """Say whether it is known not to depend on phi."""
        return self.function is None and not any(m for _, m in self.waves)


def as_orders(key: object) -> tuple[int, int]:
    """Return the n and m of a Zernike term."""
    if not isinstance(key, tuple) or len(key) != 2:
        raise TypeError(
            f"zernike has the key {key!r}, but must have pairs (n, m). For a single index, use "
            "zernike_index"
        )
    n = as_count(key[0], "zernike's n", 0, MAX_ORDER)
    m = as_count(key[1], "zernike's m", -MAX_ORDER, MAX_ORDER)
    if abs(m) > n or (n - m) % 2:
        raise ValueError(f"zernike has the pair {key}, but needs |m| <= n, with n - m even")
    return n, m


def as_mask(zernike: object, mask: object) -> Mask | None:
    """Check the two arguments. Returns None if they change nothing."""
    function = mask if mask is None or callable(mask) else Measured(mask)
    if zernike is not None and not isinstance(zernike, Mapping):
        raise TypeError(
            f"zernike is {reprlib.repr(zernike)}, but must be a dict, {{(n, m): waves}}"
        )
    waves = {}
    for key, value in (zernike or {}).items():
        n, m = as_orders(key)
        watched.refuse(value, f"zernike[{key}]")
        if not abs(size := as_real(value, f"zernike[{key}]")) <= 100:
            raise ValueError(f"zernike[{key}] is {size}, but must be in waves RMS, up to 100")
        if size:
            waves[n, m] = size
    return Mask(waves, function) if waves or mask is not None else None


def zernike_radial(n: int, m: int, rho: Floats) -> Floats:
    """Return a Zernike polynomial's radial part, for unit RMS, by Jacobi's recurrence."""
    x = 2 * rho * rho - 1
    last, now = np.zeros_like(rho), rho**m
    for k in range(1, (n - m) // 2 + 1):
        s = 2 * k + m
        slope = (s - 1) * (s * x - (m * m / (s - 2) if m else 0))
        pull = 2 * (k - 1) * (k + m - 1) * s / max(s - 2, 1)
        last, now = now, (slope * now - pull * last) / (2 * k * (k + m))
    return math.sqrt((n + 1) * (2 if m else 1)) * now


def _evaluate(function: Callable[..., object], rho: Floats, phi: Floats) -> np.ndarray:
    return evaluate_at(function, rho[:, None], phi)


def evaluate_at(function: Callable[..., object], rho: Floats, phi: Floats) -> np.ndarray:
    """Call the function with whole arrays of its own, which it may index with or change."""
    shape = np.broadcast_shapes(rho.shape, phi.shape)
    values = function(np.broadcast_to(rho, shape).copy(), np.broadcast_to(phi, shape).copy())
    refuse_annotated(values, "what mask returns")
    values = np.asarray(values)
    if values.dtype.kind not in "biufc":
        raise TypeError(f"mask returns values of type {values.dtype}, but must return numbers")
    if values.shape not in ((), shape):
        raise ValueError(f"mask returns shape {values.shape} for rho and phi of shape {shape}")
    if not (largest := float(np.max(abs(values)))) < 1e100:
        raise ValueError(f"mask returns {largest}, but must be finite and moderate for 0 < rho < 1")
    return np.broadcast_to(values, shape)


def _even_rings() -> Floats:
    """Return radii that stand for equal areas."""
    return np.sqrt((np.arange(_RINGS) + 0.5) / _RINGS)


def steepest_phase(mask: Mask | None) -> float:
    """Return how many depths of field a round function moves any ray's focus, or else 0.

    That is its phase's slope in waves, along rho squared. A jump bends no ray, so is passed over.
    """
    if mask is None or mask.function is None:
        return 0.0
    values = Mask({}, mask.function).rounded().at(_even_rings(), np.zeros(1))[:, 0]
    steps = abs(np.angle(values[1:] * values[:-1].conj() + 0))  # -0 would have an angle of pi
    return float(np.minimum(steps[1:], steps[:-1]).max()) * _RINGS / (2 * math.pi)


def find_jumps(mask: Mask) -> Floats:
    """Return the radii at which a function jumps along several spokes, as an annulus does."""
    if mask.function is None or isinstance(mask.function, Measured):
        return np.empty(0)
    alone = functools.partial(Mask({}, mask.function).at, phi=_SPOKES[:5])

    def change(a: Complexes, b: Complexes) -> np.ndarray:
        return np.sort(abs(a - b), 1)[:, -2]  # on two spokes at least

    rho = np.linspace(1e-9, 1 - 1e-9, 4097)
    values = alone(rho)
    steps, least = np.pad(change(values[1:], values[:-1]), 1), 1e-10 * abs(values).max()
    (cells,) = np.nonzero(steps[1:-1] > 1.5 * np.minimum(steps[:-2], steps[2:]) + least)
    cells = np.sort(cells[np.argsort(-steps[cells + 1])[: 4 * _MOST_JUMPS]])
    low, high, below, above = rho[cells], rho[cells + 1], values[cells], values[cells + 1]
    for _ in range(38):  # a jump keeps its size as its cell is halved, and a slope does not
        if not len(low):
            break
        middle = (low + high) / 2
        between = alone(middle)
        is_low = change(below, between) > change(between, above)
        low, below = np.where(is_low, low, middle), np.where(is_low[:, None], below, between)
        high, above = np.where(is_low, middle, high), np.where(is_low[:, None], between, above)
        stays = change(below, above) > np.maximum(steps[cells + 1] / 8, least)
        low, high, below, above, cells = (a[stays] for a in (low, high, below, above, cells))
    return high[:_MOST_JUMPS]


@functools.cache
def to_legendre() -> Floats:
    """Return the matrix from a segment's values to its Legendre series."""
    legendre: Any = np.polynomial.legendre
    return np.linalg.inv(legendre.legvander(legendre.leggauss(SEGMENT_NODES)[0], SEGMENT_NODES - 1))


def _legendre_terms(mask: Mask, rho: Floats, phi: Floats) -> Floats:
    """Return each segment's largest Legendre terms along any spoke, over the largest value."""
    terms, largest = [], 0.0
    for some in np.array_split(phi, -(-len(rho) * len(phi) // VALUES_AT_ONCE)):
        values = mask.at(rho, some)
        series = to_legendre() @ values.view(float).reshape(-1, SEGMENT_NODES, 2 * len(some))
        terms.append(abs(series).max(2))
        largest = max(largest, abs(values).max())
    return np.asarray(np.max(terms, 0) / (largest or 1))


def radial_band(mask: Mask, heights_for: Callable[[float], Floats]) -> tuple[float, float]:
    """Return the radians by which a mask adds to the rule's oscillation, and the error left.

    `heights_for(v)` gives the nodes of a rule for v radians, whose segments shrink until the mask's
    Legendre series ends on each. A function is looked at along many spokes, and then again with
    other segments, since a jump could hide between two.
    """
    is_known = mask.function is None
    spokes = _SPOKES[:1] if mask.is_round() else _SPOKES if is_known else _angles(_FIRST_ANGLES)
    for band in (96, 192, 384, 768, 1536, 3072, 6144, 12288) if is_known else (384, 768, 1536):
        degree, error = 0, 0.0
        for v, phi in [(band, spokes), *[(1.137 * band, _SPOKES)] * (not is_known)]:
            rho = heights_for(v)
            terms = _legendre_terms(mask, rho, phi)
            degree = max([degree, *np.flatnonzero(terms.max(0) > 10 * _NEGLIGIBLE) + 1])
            error = max(
                error, terms[:, -4:].max(1) @ np.ptp(rho.reshape(-1, SEGMENT_NODES), axis=1)
            )
        if degree < SEGMENT_NODES - 1:
            return 0.6 * band * (degree / SEGMENT_NODES) ** 2, 0.0
    return band, float(error)


def _angles(count: int) -> Floats:
    """Return even angles that are off the axes, where a mask's edges tend to lie."""
    return (np.arange(count) + 0.5) * (2 * np.pi / count)


def harmonics(mask: Mask, rho: Floats, needed: int, most: int) -> tuple[Complexes, float]:
    """Return its Fourier terms from -M to M on each ring, and their error.

    Orders above `needed` have no effect, and there is room for none above `most`.
    """
    if mask.is_round():
        return mask.at(rho, np.zeros(1)), 0.0
    least = [128 if mask.function is None else _FIRST_ANGLES, *(8 * abs(m) for _, m in mask.waves)]
    count = 1 << (max(least) - 1).bit_length()
    while True:
        top = min(needed, most, count // 2 - 1)
        orders, parts, sizes = np.arange(-top, top + 1), [], np.zeros(count)
        for some in np.array_split(rho, -(-len(rho) * count // VALUES_AT_ONCE)):
            spectrum = np.fft.fft(mask.at(some, _angles(count)), norm="forward")
            parts.append(spectrum[:, orders])
            sizes = np.maximum(sizes, abs(spectrum).max(0))
        sizes /= sizes.max() or 1
        error = sizes[3 * count // 8 : 5 * count // 8].max()
        if error < _NEGLIGIBLE or count >= _MOST_ANGLES:
            break
        count *= 2
    if top < needed:
        error = max(error, sizes[top + 1 : count - top].max())
    is_kept = abs(orders) <= max(abs(orders[sizes[orders] > _NEGLIGIBLE]), default=0)
    terms = np.concatenate([part[:, is_kept] for part in parts])
    return terms * np.exp(-1j * np.pi / count * orders[is_kept]), float(error)
