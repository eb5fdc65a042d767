"""Each shape under each map, with its exact value and the accuracy that float64 allows."""

import dataclasses

import numpy as np

from tests.reference.random_integrals.draws import ROUNDOFF, Draws, Family, either, log_uniform
from tests.reference.random_integrals.maps import MAPS, Map
from tests.reference.random_integrals.shapes import SHAPES, Shape, endless_wave


def _long(arrays):
    return [np.asarray(array, np.longdouble) for array in arrays]


def _rank(bits):
    """Turn the bits of floats into integers of the same order, or back."""
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)


def _last_float(holds, start, end):
    """Bisect for the last float before `end` at which a condition holds, as it does at `start`."""
    good, bad = _rank(start.view(np.int64)), _rank(end.view(np.int64))
    for _ in range(64):
        middle = (good >> 1) + (bad >> 1) + (good & bad & 1)
        is_good = (middle != bad) & holds(_rank(middle).view(float))
        good, bad = np.where(is_good, middle, good), np.where(is_good, bad, middle)
    return _rank(good).view(float)


@dataclasses.dataclass(frozen=True)
class Mapped:
    """A shape under a map. Its arguments are the map's parameters q, and then the shape's p."""

    shape: Shape
    map: Map

    @property
    def count(self):
        return self.map.count + self.shape.count

    @property
    def is_endless_chirp(self):
        return self.shape is endless_wave and not self.map.is_straight

    def f(self, x, *args):
        q, p = args[: self.map.count], args[self.map.count :]
        return self.map.integrand(self.shape.g(self.map.u(x, *q), *p), x, *q)

    def sample(self, rng, count, decades=100):
        shape, change = self.shape, self.map
        lower, upper, p = shape.sample(rng, count, change.top)
        lower = np.maximum(lower, change.bottom)
        if shape.is_heavy and not change.keeps_power_laws:  # or most would be out of reach
            lower = either(rng, 0.8, np.maximum(lower, -2 * change.top), lower)
            upper = either(rng, 0.8, np.minimum(upper, 2 * change.top), upper)
        features = shape.features(lower, upper, *p)
        scales = log_uniform(rng, 10.0**-decades, 10.0**decades, count)
        scales = either(rng, 0.25, log_uniform(rng, 1e-3, 1e3, count), scales)
        q = change.sample(rng, scales, np.min([place for place, _ in features], axis=0))
        # A limit within rounding of a pole could mean the pole itself, so it is put there.
        lower = np.where(abs(lower) < 1e6 * self._rounding(0, q), 0, lower)
        ends = [change.x(u, *q) for u in (lower, upper)]
        breaks = [place for place, _ in features] + shape.breaks(*p)
        places = tuple(change.x(np.maximum(place, change.bottom), *q) for place in breaks)

        u = [change.u(x, *_long(q)) for x in _long(ends)]
        below, above = (shape.antiderivative(end, *_long(p)) for end in u)
        integral = np.where(np.isfinite(above - below), above - below, np.nan)
        # Rounded nodes cost the error of u times the variation of g.
        at_limits = sum(self._noise_at_limit(end, q, p) for end in u)
        noise = at_limits + sum(size * self._rounding(place, q) for place, size in features)
        hidden = sum(self._hidden_mass(places[0], end, q, p) for end in ends)
        hidden += sum(self._blur(*pole, u, q) for pole in shape.poles(*p))
        reach = 8 * ROUNDOFF + ((noise + hidden) / abs(integral)).astype(float)
        # Long doubles have 11 more bits. A wave that cancels is OK once only noise remains.
        error = 8 * ROUNDOFF * (abs(below) + abs(above))
        error += noise if shape.is_wave else at_limits / 1000
        uncertainty = 5e-14 + (error / abs(integral)).astype(float)

        lower, upper = np.minimum(*ends), np.maximum(*ends)
        may_be_flagged = np.full(count, self.is_endless_chirp)
        exact = (integral * change.factor(*q)).astype(float)
        return Draws(lower, upper, (*q, *p), exact, uncertainty, reach, may_be_flagged, places)

    def _rounding(self, u, q):
        """Return the error of u that comes from rounding x, and then u itself."""
        return ROUNDOFF * (self.map.spacing(u, *q) + abs(u))

    def _noise_at_limit(self, u, q, p):
        """Return the mass within rounding of a limit, unless f may be singular there."""
        mass = abs(self.shape.g(u, *p)) * self._rounding(u, q)
        return np.where(np.isfinite(u) & (u != 0) & ~np.isnan(mass), mass, 0)

    def _blur(self, place, exponent, factor, limits, q):
        """Return what rounding costs at a pole inside the range.

        That is the mass within rounding of it. Where that is much, a power law does better.
        """
        rounding, rate = self._rounding(place, q), 1 + exponent
        room = np.minimum(*(abs(limit - place) for limit in limits))
        by_law = 1e6 * rounding * room**exponent / rate**3
        return factor * np.minimum(1e3 * rounding**rate / rate, by_law)

    def _hidden_mass(self, start, end, q, p):
        """Return the mass between a limit and the last x at which float64 can compute f."""

        def is_computable(x):
            size = abs(self.f(x, *q, *p))
            return (size < np.inf) & (size >= (1e-305 if self.shape.is_heavy else 0))

        last = _last_float(is_computable, start, end)
        u = [self.map.u(x, *_long(q)) for x in _long([last, end])]
        mass = abs(np.subtract(*(self.shape.antiderivative(edge, *_long(p)) for edge in u)))
        if not self.shape.is_power_law:
            return mass
        # A power law can be extrapolated. One whose pole is known only to rounding keeps about
        # half of the digits.
        if self.map.keeps_power_laws:
            return np.where((u[1] == 0) | np.isinf(u[1]), 0, mass)
        return np.where(u[1] == 0, np.sqrt(ROUNDOFF) * mass, mass)


MAPPED = {f"{s}/{m}": Mapped(SHAPES[s], MAPS[m]) for m in MAPS for s in SHAPES}
FAMILIES = {
    name: Family(
        name,
        "1-D",
        name.split("/")[1],
        mapped.f,
        mapped.sample,
        share=0.03 if mapped.is_endless_chirp else 1,  # each of those runs to the limit
    )
    for name, mapped in MAPPED.items()
}
