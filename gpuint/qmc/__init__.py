"""Quasi-Monte Carlo."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from gpuint import _core
from gpuint._base.numbers import as_count, as_dtype, as_seed, check_choice, check_flag
from gpuint._base.progress import Progress
from gpuint._device.libraries import CURAND, place_with
from gpuint._device.placement import Work, place
from gpuint.qmc._integrate import MAX_DIMENSIONS, integrate

__all__ = ["PiEstimate", "estimate_pi", "integrate", "sobol"]

_SOBOL, _SCRAMBLED, _PHILOX = range(3)  # gi_sequence


def sobol(
    n: int,
    dim: int,
    *,
    skip: int = 0,
    scramble: bool = True,
    rng: "int | np.random.Generator | None" = None,
    dtype: DTypeLike = float,
    device: str | None = None,
    out: Any = None,
    progress: bool | None = None,
) -> Any:
    """Return `n` points of the Sobol sequence in the unit cube, with shape ``(n, dim)``.

    No coordinate is 1, and no scrambled one is 0. The bits are the same on every device.

    Parameters
    ----------
    n : int
        The number of points. They are evenly spread when it is a power of two that divides `skip`.
    dim : int
        The number of dimensions, from 1 to 21,201.
    skip : int
        The index of the first point. The sequence has 2^64, and a jump takes next to no time.
    scramble : bool
        Randomise by a linear matrix scramble and a digital shift. If False, the points are those
        of ``scipy.stats.qmc.Sobol(dim, scramble=False)``.
    rng : int or numpy.random.Generator, optional
        Chooses the scramble; by default it is a fresh one. Calls with the same int give parts of
        one sequence.
    dtype : float64 or float32
        A float32 point is the float64 one, rounded down.
    device : str, optional
        "cpu", "cuda" or "cuda:1". By default, where `out` is, or else the CPU.
    out : array, optional
        Where to write the points.
    progress : bool, optional
        Show a bar. By default one appears after two seconds, on a terminal or in Jupyter.

    Examples
    --------
    >>> import gpuint
    >>> gpuint.qmc.sobol(4, 2, scramble=False)
    array([[0.  , 0.  ],
           [0.5 , 0.5 ],
           [0.75, 0.25],
           [0.25, 0.75]])
    """
    n, dim = as_count(n, "n", 0, 2**63 - 1), as_count(dim, "dim", 1, MAX_DIMENSIONS)
    skip = as_count(skip, "skip", 0, 2**64)
    if skip + n > 2**64:
        raise ValueError(f"skip + n is {skip + n}, but the sequence ends after 2**64 points")
    check_flag(scramble, "scramble")
    if rng is not None and not scramble:
        raise ValueError(f"rng is {rng!r}, but would go unused, since scramble is False")
    dtype = as_dtype(dtype, np.float64, np.float32)
    where = place("sobol", device, out, ())  # the CPU writes as fast as a GPU's link would
    draw_seed = functools.partial(as_seed, rng) if scramble else None
    with Progress("sobol", progress) as bar:
        return _core.sobol(where, bar, (n, dim), dtype, skip % 2**64, draw_seed)


class PiEstimate(NamedTuple):
    """What `estimate_pi` returns: ``value`` is ``4 * inside / n``."""

    value: float
    inside: int
    n: int


def estimate_pi(
    n: int,
    *,
    method: str = "inline",
    sequence: str = "sobol",
    rng: "int | np.random.Generator | None" = None,
    device: str | None = None,
    progress: bool | None = None,
) -> PiEstimate:
    """Estimate pi from the share of points that fall inside a quarter disc.

    Each point is tested for x^2 + y^2 < 1 exactly, so the count is the same with either method and
    on every device.

    Parameters
    ----------
    n : int
        The number of points, from 1 to 2^62.
    method : "inline" or "stored"
        Make, test and drop each point; or write them to memory, a bounded piece at a time, and
        then count them. On a GPU, stored points come from cuRAND.
    sequence : "sobol" or "philox"
        The points of ``sobol(n, 2)``; or random ones, the pairs of words in cuRAND's Philox stream.
    rng : int or numpy.random.Generator, optional
        Sobol points are scrambled only if it is given. For Philox an int is cuRAND's seed, and the
        default is a fresh one.
    device : str, optional
        "cpu", "cuda" or "cuda:1". By default the faster one.
    progress : bool, optional
        Show a bar. By default one appears after two seconds, on a terminal or in Jupyter.

    Examples
    --------
    >>> import gpuint
    >>> gpuint.qmc.estimate_pi(1000)
    PiEstimate(value=3.144, inside=786, n=1000)
    """
    n = as_count(n, "n", 1, 2**62)
    check_choice(method, "method", ["inline", "stored"])
    check_choice(sequence, "sequence", ["sobol", "philox"])
    kind = _PHILOX if sequence == "philox" else _SOBOL if rng is None else _SCRAMBLED
    if stored := method == "stored":
        work = Work(1.5e-9 * n) if n >= 2**24 else None  # fewer do not repay starting a generator
        where, curand = place_with(CURAND, "estimate_pi", device, None, (), work)
    else:
        work = Work((1e-9 if kind == _PHILOX else 1.5e-10) * n)
        where, curand = place("estimate_pi", device, None, (), work), b""
    with Progress("estimate_pi", progress) as bar:
        seed = 0 if kind == _SOBOL else as_seed(rng)
        inside = _core.count_inside(where, bar, kind, seed, 0, n, stored, curand)
    return PiEstimate(4 * inside / n, inside, n)
