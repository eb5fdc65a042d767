"""Global minimisation by particle swarms, which stay on the device."""

import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from gpuint._base import keywords
from gpuint._base.numbers import as_count, as_real, check_choice, check_flag
from gpuint._base.result import Minimum
from gpuint._driver import drive
from gpuint._trace.arguments import Whole, aligned, as_args, check_callable, refuse_if_tracing
from gpuint.swarm._arguments import MOST_ITERATIONS, as_bounds, as_particles

__all__ = ["Minimum", "minimize"]


@keywords.hide_unknown
def minimize(
    f: Callable[..., Any],
    bounds: Any,
    args: Any = (),
    *,
    particles: int = 64,
    iterations: int = 500,
    topology: str = "ring",
    target: float | None = None,
    polish: bool = True,
    rng: "int | np.random.Generator | None" = None,
    device: str | None = None,
    progress: bool | None = None,
    **unknown: NoReturn,
) -> Minimum:
    """Seek the least value of ``f(x, *args)`` in a box, by one swarm or a batch of them.

    Parameters
    ----------
    f : callable
        Takes a vector and returns a real number: see docs/functions.md. It may call `ode.solve`
        and `quad`. A value that is not finite, or rests on one of those that failed, is the worst.
    bounds : array_like, shape (..., dim, 2)
        A finite ``(low, high)`` for each dimension. Leading axes broadcast with `args`.
    args : tuple
        As in `gpuint.quad`. Each element of the batch has a swarm of its own.
    particles, iterations : int
        Each iteration evaluates every particle once. The first evaluates the start.
    topology : "ring" or "global"
        A particle is drawn to the best of its two neighbours, or of its whole swarm. The ring is
        slower, but less often caught in a false minimum.
    target : float, optional
        A swarm stops once its value is at most this, and falls short if it never is.
    polish : bool
        Whether a local method takes each swarm's best point to a minimum, unless it has reached
        `target`. It uses the gradient of `f` where there is one.
    rng : int or numpy.random.Generator, optional
        The seed.
    device, progress
        As in `gpuint.quad`.

    Returns
    -------
    Minimum
        Without `target`, OK means that the polish has reached a local minimum. It is no claim that
        the minimum is the global one.

    Examples
    --------
    >>> import gpuint
    >>> def valley(x):
    ...     return 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2
    >>> gpuint.swarm.minimize(valley, [(-2, 2), (-2, 2)], rng=0).x.round(9)
    array([1., 1.])
    """
    from gpuint.swarm._problem import Search

    if unknown:
        raise keywords.refusal("swarm.minimize", unknown)
    check_callable(f)
    refuse_if_tracing("swarm.minimize", "Give it a batch instead")
    check_choice(topology, "topology", ("ring", "global"))
    check_flag(polish, "polish")
    particles = as_particles(particles)
    iterations = as_count(iterations, "iterations", 1, MOST_ITERATIONS)
    if target is not None and not math.isfinite(target := as_real(target, "target")):
        raise ValueError(f"target is {target}, but must be finite or None")
    (bounds,), args = aligned({"bounds": bounds}, args, {"bounds": 2})
    target = math.nan if target is None else target
    problem = Search(particles, iterations, topology == "ring", target, polish, rng, f)
    return drive(problem, f, (Whole(as_bounds(bounds), 2), *as_args(args)), device, progress)
