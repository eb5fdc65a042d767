"""A family of integrals, and a batch that is drawn from it."""

import dataclasses
import zlib
from collections.abc import Callable

import numpy as np

ROUNDOFF = 2.0**-53


def log_uniform(rng, low, high, count):
    return np.exp(rng.uniform(np.log(low), np.log(high), count))


def either(rng, chance, first, second):
    """Take each element from `first` with that chance. One of the two must be an array."""
    return np.where(rng.random(np.broadcast(first, second).shape) < chance, first, second)


@dataclasses.dataclass(frozen=True)
class Family:
    name: str
    group: str  # "1-D", "nested", "cubature" or "waves"
    bundle: str  # families with the same one can share a compilation
    f: Callable  # f(x, *args), or f(x, y, *args) if nested
    sample: Callable  # (rng, count) -> Draws
    inner_limits: Callable | None = None  # (x, *args) -> those of y
    share: float = 1.0  # of a large draw, relative to the other families of the group

    def draw(self, seed, count):
        rng = np.random.default_rng([seed, zlib.crc32(self.name.encode())])
        with np.errstate(all="ignore"):
            return dataclasses.replace(self.sample(rng, count), family=self)


@dataclasses.dataclass(frozen=True)
class Draws:
    """The first axis of each array counts the draws. Accuracies are relative to `exact`."""

    lower: np.ndarray
    upper: np.ndarray
    args: tuple
    exact: np.ndarray  # NaN where the integral does not exist
    uncertainty: np.ndarray  # by how much a right value may differ from `exact` at any tolerance
    reach: np.ndarray  # the best accuracy that float64 allows
    may_be_flagged: np.ndarray  # of a kind that gpuint does not promise to meet
    places: tuple = ()  # of features and their edges, on any axis, where f is a product of shapes
    family: Family | None = None

    def __len__(self):
        return len(self.exact)

    def __getitem__(self, indices):
        """Return some of the draws, for a slice, a mask or a list of indices."""
        fields = dict(vars(self))
        for name, value in fields.items():
            if isinstance(value, tuple):
                fields[name] = tuple(array[indices] for array in value)
            elif isinstance(value, np.ndarray):
                fields[name] = value[indices]
        return Draws(**fields)

    def plain(self, index):
        """Return one draw as a NumPy function, and a pair of limits for each variable.

        The function takes x, or x and y, and so on. The second pair of a nested integral is a
        function of x.
        """
        family, args = self.family, [array[index] for array in self.args]
        lower, upper = self.lower[index].tolist(), self.upper[index].tolist()
        if family.group == "cubature":
            return lambda *x: family.f(np.array(x), *args), list(zip(lower, upper, strict=True))
        limits = [(lower, upper)]
        if family.inner_limits:
            limits.append(lambda x: family.inner_limits(x, *args))
        return lambda *x: family.f(*map(np.float64, x), *args), limits

    def describe(self, index):
        """Return what it takes to pose one draw again, with the family's `f`."""
        return (
            f"{self.family.name}: from {self.lower[index].tolist()} to {self.upper[index].tolist()}"
            f", args={tuple(array[index].item() for array in self.args)}"
            f", exact {self.exact[index]:.16g}, reach {self.reach[index]:.0e}"
        )
