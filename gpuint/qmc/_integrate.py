"""`qmc.integrate`: its signature and the checks of its arguments."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from gpuint._base import keywords
from gpuint._base.errors import warn
from gpuint._base.numbers import as_count, as_tolerances, check_choice, check_flag
from gpuint._base.result import Result
from gpuint._device.inputs import on_host
from gpuint._driver import drive
from gpuint._ir.recipe import Sampling
from gpuint._launch.jit import plain
from gpuint._trace.arguments import (
    as_args,
    as_box,
    batch_shape,
    box_limits,
    check_callable,
    refuse_if_tracing,
)

MAX_DIMENSIONS = 21_201
MAX_POINTS = 2**44  # of each replicate: see the room in csrc/qmc/binned_sum.h
MAX_REPLICATES = 4096
_MOST_TABLES = 2**22  # replicates times dimensions; each takes about 400 bytes
MAX_ADAPTED_DIMENSIONS = 512
_MOST_ADAPTED_TABLES = 2**17
_LEAST_ADAPTED_NFEV = 2**20


@keywords.hide_unknown
def integrate(
    f: Callable[..., Any],
    lower: Any,
    upper: Any,
    args: Any = (),
    *,
    n: int | None = None,
    rtol: float = 1e-4,
    atol: float = 0.0,
    replicates: int = 16,
    sequence: str = "sobol",
    log: bool = False,
    rng: "int | np.random.Generator | None" = None,
    max_nfev: int = 2**28,
    guard: bool = True,
    adapt: bool | None = None,
    client: Any = None,
    device: str | None = None,
    progress: bool | None = None,
    **unknown: NoReturn,
) -> Result:
    """Integrate ``f(x, *args)`` over a box in any number of dimensions, with an error bar.

    Parameters
    ----------
    f : callable
        Written for one point `x` of shape ``(dim,)``, as for `gpuint.cubature`. Its value may be
        real or complex, or a sequence of such, which becomes a last axis.
    lower, upper : array_like or DeviceArray, shape (..., dim)
        The box, whose limits may be infinite or reversed. Leading axes broadcast with `args`. One
        of the two may be a number. If both are, so is `x`.
    args : tuple
        Arrays broadcast with the limits and form the batch, unless marked by `gpuint.whole`.
    n : int, optional
        The points of each replicate, best a power of two. By default they double from 256 until
        each value's error is at most ``max(atol, rtol * abs(value))``.
    rtol, atol : float
        Unused if `n` is given. They apply to the integral itself, with `log` too.
    replicates : int
        How many independent randomisations are averaged. Their scatter gives the error.
    sequence : "sobol" or "philox"
        Scrambled Sobol points, or plain Monte Carlo.
    log : bool
        Whether `f` returns the integrand's logarithm. Then `value` and `error` are logarithms too.
    rng : int or numpy.random.Generator, optional
        Makes the result repeat. All elements of a batch use the same points.
    max_nfev : int
        The most evaluations for one integral, over all replicates. Unused if `n` is given.
    guard : bool
        Also bound `f` over the box, to find mass that every replicate has missed.
    adapt : bool, optional
        Move the points towards the mass, by importance sampling. By default that is done if `n` is
        not given and plain points would not reach the tolerance.
    client : dask.distributed.Client, optional
        Spread the points over its workers, each on its own GPU if it has one: see docs/dask.md.
    device : str, optional
        "cpu", "cuda" or "cuda:1". By default where the inputs are, or else the faster one.
    progress : bool, optional
        Show a bar. By default one appears after two seconds, on a terminal or in Jupyter.

    Returns
    -------
    Result
        `error` is the half-width of a 99% confidence interval. If any element falls short, the
        others stay valid and there is one `AccuracyWarning`.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> value, error = gpuint.qmc.integrate(lambda x: np.sum(x**2), 0, [1] * 300, rng=1)
    >>> bool(abs(value - 100) < error < 0.01)
    True
    """
    from gpuint.qmc._problem import Goal, Integral
    from gpuint.qmc._trace import Box

    if unknown:
        raise keywords.refusal("qmc.integrate", unknown)
    check_callable(f)
    refuse_if_tracing("qmc.integrate", "Add its dimensions to x")
    check_choice(sequence, "sequence", ["sobol", "philox"])
    check_flag(log, "log")
    check_flag(guard, "guard")
    ends, dimensions, args = as_box(lower, upper, args)
    if dimensions is not None and not 1 <= dimensions <= MAX_DIMENSIONS:
        raise ValueError(
            f"the limits' last axis gives {dimensions} dimensions, but there must be 1 to "
            f"{MAX_DIMENSIONS}"
        )
    most_replicates = min(MAX_REPLICATES, _MOST_TABLES // (dimensions or 1))
    replicates = as_count(replicates, "replicates", 2, most_replicates)
    if n is None:
        tolerances = as_tolerances(rtol, atol)
        allowed = as_count(max_nfev, "max_nfev", replicates, 2**63) // replicates
        most = min(1 << allowed.bit_length() - 1, MAX_POINTS)
    else:
        tolerances, most = (0.0, 0.0), as_count(n, "n", 1, MAX_POINTS)
    adapts = _adaptation(adapt, dimensions or 1, most if n is None else None, replicates)
    limits = box_limits(ends, dimensions or 1)
    batch_shape(zip(ends, limits, strict=True))  # for its error

    box = Box(dimensions, *_survey(ends, dimensions or 1, bool(log)))
    if sequence == "sobol" and most & most - 1:
        warn(
            f"n is {most}, which is no power of two. Sobol points are balanced only in such sets, "
            f"so the error may be many times that of n={1 << most.bit_length() - 1}"
        )
    method = Sampling(sequence == "sobol", bool(log), bool(guard))
    goal = Goal(*tolerances, most, n is not None, replicates, adapts)
    problem = Integral(box, method, goal, rng)
    given = (*limits, *as_args(args))
    if client is None:
        return drive(problem, f, given, device, progress)
    from gpuint.qmc import _cluster

    batch = _cluster.Batch(problem, plain(f), *problem.classify(given))
    return _cluster.sample(client, batch, device, progress)


def _adaptation(adapt: bool | None, dimensions: int, most: int | None, replicates: int) -> int:
    """Return when to adapt. `most` is what max_nfev leaves each replicate, unless n is given."""
    from gpuint.qmc._problem import ALWAYS, IF_NEEDED, NEVER

    if adapt is not None:
        check_flag(adapt, "adapt")
    obstacle = ""
    if dimensions > MAX_ADAPTED_DIMENSIONS:
        obstacle = f"at most {MAX_ADAPTED_DIMENSIONS} dimensions, and there are {dimensions}"
    elif dimensions * replicates > _MOST_ADAPTED_TABLES:
        obstacle = f"at most {_MOST_ADAPTED_TABLES // dimensions} replicates in these dimensions"
    elif most is not None and (most * replicates <= _LEAST_ADAPTED_NFEV // 2 or most < 4096):
        least = max(_LEAST_ADAPTED_NFEV, 4096 * replicates)
        obstacle = f"a max_nfev of at least {least}, to leave room for learning"
    if adapt and obstacle:
        raise ValueError(f"adapt=True needs {obstacle}")
    if adapt is None:
        return NEVER if obstacle or most is None else IF_NEEDED
    return ALWAYS if adapt else NEVER


def _survey(ends: dict[str, Any], dimensions: int, log: bool) -> tuple[bool, bool, bool]:
    """Return whether the limits are the unit cube's, some are infinite, and some are equal."""
    low, high = (on_host(end) for end in ends.values())
    if not low.any() and (high == 1).all():
        return True, False, False
    if log and (low > high).any():
        raise ValueError("a lower limit is above its upper one, so the integral has no logarithm")
    with np.errstate(all="ignore"):
        widths = abs(np.subtract(high, low, dtype=float)) * np.ones(dimensions)
        decades = np.log10(widths, where=np.isfinite(widths), out=np.zeros_like(widths)).sum(-1)
    if not log and (extreme := decades[np.isfinite(decades) & (abs(decades) > 307)]).size:
        raise ValueError(
            f"lower and upper make a box whose volume, 1e{extreme[0]:.0f}, no float can hold. "
            "Rescale x, or pass log=True"
        )
    return False, bool(np.isinf(low).any() or np.isinf(high).any()), bool((low == high).any())
