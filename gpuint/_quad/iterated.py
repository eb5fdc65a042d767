"""Iterated integrals, with their arguments in SciPy's order."""

import functools
import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from gpuint._base import keywords
from gpuint._base.result import Result
from gpuint._driver import drive
from gpuint._quad.integrals import ATOL, pose
from gpuint._quad.levels import Iterated, Level, Posed
from gpuint._trace.arguments import Whole, as_args, as_traced, check_callable

MAX_LEVELS = 8

_RTOL = float("1e-8")  # made at run time, as quad's is
_OPTS = ("epsabs", "epsrel", "atol", "rtol", "limit", "points", "weight", "wvar")

_Valued = tuple[Level, tuple[Any, ...]]  # with its leading values


@keywords.hide_unknown
def dblquad(
    f: Callable[..., Any],
    a: Any,
    b: Any,
    gfun: Any,
    hfun: Any,
    args: Any = (),
    *,
    rtol: float = _RTOL,
    atol: float = ATOL,
    limit: int = 2000,
    guard: bool = True,
    log: bool = False,
    epsabs: float | None = None,
    epsrel: float | None = None,
    device: str | None = None,
    progress: bool | None = None,
    **unknown: NoReturn,
) -> Result:
    """Integrate ``f(y, x, *args)`` over y from `gfun` to `hfun`, and then over x from `a` to `b`.

    Parameters
    ----------
    f : callable
        As in `quad`. The inner variable comes first, as in SciPy.
    a, b : array_like or DeviceArray
        The limits of x.
    gfun, hfun : callable, array_like or DeviceArray
        The limits of y. A function takes x alone; those of `nquad` also take `args`.
    rtol, atol, epsabs, epsrel : float
        As in `quad`, for the whole integral. The inner ones take their shares.
    args, limit, guard, log, device, progress
        As in `quad`. Arrays among the limits and `args` broadcast, and form the batch.

    Examples
    --------
    >>> import gpuint
    >>> gpuint.dblquad(lambda y, x: 24 * x * y, 0, 1, 0, lambda x: 1 - x).value.round(8).item()
    1.0
    """
    if unknown:
        raise keywords.refusal("dblquad", unknown)
    common = _common(rtol, atol, epsrel, epsabs, limit, guard, log)
    levels = [_level("x", ("a", "b"), (a, b), common), _inner("gfun", "hfun", gfun, hfun, common)]
    return _integrate("dblquad", f, levels, args, device, progress)


@keywords.hide_unknown
def tplquad(
    f: Callable[..., Any],
    a: Any,
    b: Any,
    gfun: Any,
    hfun: Any,
    qfun: Any,
    rfun: Any,
    args: Any = (),
    *,
    rtol: float = _RTOL,
    atol: float = ATOL,
    limit: int = 2000,
    guard: bool = True,
    log: bool = False,
    epsabs: float | None = None,
    epsrel: float | None = None,
    device: str | None = None,
    progress: bool | None = None,
    **unknown: NoReturn,
) -> Result:
    """Integrate ``f(z, y, x, *args)`` over z, then over y, and then over x.

    Parameters
    ----------
    qfun, rfun : callable, array_like or DeviceArray
        The limits of z. A function takes (x, y), in that order.
    f, a, b, gfun, hfun, args, rtol, atol, limit, guard, log, epsabs, epsrel, device, progress
        As in `dblquad`.

    Examples
    --------
    >>> import gpuint
    >>> result = gpuint.tplquad(lambda z, y, x: 6, 0, [1, 2], 0, lambda x: x, 0, lambda x, y: y)
    >>> result.value.round(8)
    array([1., 8.])
    """
    if unknown:
        raise keywords.refusal("tplquad", unknown)
    common = _common(rtol, atol, epsrel, epsabs, limit, guard, log)
    levels = [_level("x", ("a", "b"), (a, b), common), _inner("gfun", "hfun", gfun, hfun, common)]
    levels.append(_inner("qfun", "rfun", qfun, rfun, common))
    return _integrate("tplquad", f, levels, args, device, progress)


@keywords.hide_unknown
def nquad(
    f: Callable[..., Any],
    ranges: Sequence[Any],
    args: Any = (),
    *,
    opts: Any = None,
    rtol: float = _RTOL,
    atol: float = ATOL,
    limit: int = 2000,
    guard: bool = True,
    log: bool = False,
    epsabs: float | None = None,
    epsrel: float | None = None,
    device: str | None = None,
    progress: bool | None = None,
    **unknown: NoReturn,
) -> Result:
    """Integrate ``f(x0, x1, ..., *args)`` over x0, then over x1, and so on.

    Each variable multiplies the work by 23 or more. Beyond four, try `cubature` or `qmc.integrate`.

    Parameters
    ----------
    ranges : sequence
        For each of up to 8 variables a pair of limits, which may be arrays, or a function that
        returns a pair. That takes the variables after its own, and then `args`.
    opts : dict, or a sequence with an entry for each variable, optional
        Any of `quad`'s `epsabs`, `epsrel`, `atol`, `rtol`, `limit`, `points`, `weight` and `wvar`.
        An entry may be a function like those in `ranges`, which returns a dict.
    f, args, rtol, atol, limit, guard, log, epsabs, epsrel, device, progress
        As in `dblquad`.

    Examples
    --------
    >>> import numpy as np, gpuint
    >>> def chord(x, r):
    ...     return -np.sqrt(r * r - x * x), np.sqrt(r * r - x * x)
    >>> gpuint.nquad(lambda y, x, r: 1, [chord, lambda r: (-r, r)], ([1, 2],)).value.round(6)
    array([ 3.141593, 12.566371])
    """
    if unknown:
        raise keywords.refusal("nquad", unknown)
    if not (_has_length(ranges) and 1 <= len(ranges) <= MAX_LEVELS):
        raise ValueError(
            f"ranges is {reprlib.repr(ranges)}, but must list the limits of 1 to {MAX_LEVELS} "
            "variables. For more, use gpuint.qmc.integrate"
        )
    count, args = len(ranges), () if args is None else as_args(args)
    if opts is None or isinstance(opts, Mapping):
        opts = [opts or {}] * count
    if not _has_length(opts) or len(opts) != count:
        raise ValueError(
            f"opts is {reprlib.repr(opts)}, but must be a dict, or have an entry for each of the "
            f"{count} ranges"
        )
    common, levels = _common(rtol, atol, epsrel, epsabs, limit, guard, log), list[_Valued]()
    for k in reversed(range(count)):
        name, ends = f"ranges[{k}]", (0.0, 0.0) if callable(ranges[k]) else ranges[k]
        if not _has_length(ends) or len(ends) != 2 or any(map(callable, ends)):
            raise ValueError(
                f"{name} is {reprlib.repr(ends)}, but must be a pair of numbers or arrays, or one "
                "function that returns a pair"
            )
        given = _for_all(opts[k], args) if callable(opts[k]) and not levels else opts[k]
        level, own = _level(
            name, (f"{name}[0]", f"{name}[1]"), ends, common, {} if callable(given) else given, k
        )
        if callable(given):
            level = level._replace(options=given, pose=functools.partial(_pose, common, k))
        if not levels:  # the inner ones follow the tolerance of the whole, unless opts differ
            rtol, atol, _ = level.problem.goal
            common = {**common, "rtol": rtol, "atol": atol, "epsrel": None, "epsabs": None}
        levels.append((level._replace(range=ranges[k] if callable(ranges[k]) else None), own))
    return _integrate("nquad", f, levels, args, device, progress)


def _has_length(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def _common(*values: Any) -> dict[str, Any]:
    """Return the options that all levels have."""
    names = "rtol", "atol", "epsrel", "epsabs", "limit", "guard", "log"
    return dict(zip(names, values, strict=True))


def _pose(common: dict[str, Any], k: int, a: Any, b: Any, opts: Any) -> Posed:
    """Return a level's problem, given its entry of opts, which overrides the common options."""
    if not isinstance(opts, Mapping):
        raise TypeError(f"opts[{k}] gives {reprlib.repr(opts)}, but must give a dict")
    if unknown := [name for name in opts if name not in _OPTS]:
        raise TypeError(
            f"opts[{k}] has {unknown[0]!r}, but takes only {', '.join(_OPTS)}. Leave it out"
        )
    options = dict(common)
    if "rtol" in opts or "epsrel" in opts:
        options |= {"rtol": _RTOL, "epsrel": None}
    if "atol" in opts or "epsabs" in opts:
        options |= {"atol": ATOL, "epsabs": None}
    return pose(a, b, _RTOL, **{**options, **opts})


def _for_all(opts: Callable[..., Any], args: Sequence[Any]) -> Any:
    """Return the outermost options. They shape the launch, so their function gets whole arrays."""
    given = opts(
        *(
            np.asarray(x) if type(x) is list else x.array if isinstance(x, Whole) else x
            for x in args
        )
    )
    points = given.get("points") if isinstance(given, Mapping) else None
    if isinstance(points, list | tuple) and points and as_traced(points) is None:
        return {**given, "points": np.stack(np.broadcast_arrays(*points), -1)}
    return given


def _level(
    name: str,
    labels: tuple[str, str],
    ends: Sequence[Any],
    common: dict[str, Any],
    opts: Mapping[str, Any] = {},
    k: int = 0,
) -> _Valued:
    """Return a level whose limits are no functions, and its leading values."""
    problem, own = _pose(common, k, ends[0], ends[1], opts)
    others = (f"opts[{k}]'s {each}" for each in problem.leading[2:])
    return Level(name, problem, (*labels, *others), (None, None)), own


def _inner(first: str, second: str, lower: Any, upper: Any, common: dict[str, Any]) -> _Valued:
    """Return as `_level` does, for two named limits that may be functions."""
    ends = [np.nan if callable(end) else end for end in (lower, upper)]
    level, own = _level(first, (first, second), ends, common)
    functions = lower if callable(lower) else None, upper if callable(upper) else None
    return level._replace(limits=functions), own


def _integrate(
    name: str,
    f: Callable[..., Any],
    levels: Sequence[_Valued],
    args: Any,
    device: str | None,
    progress: bool | None,
) -> Result:
    check_callable(f)
    first, plain = levels[0][0].problem, tuple(level for level, _ in levels)
    problem = Iterated(1, first.goal, first.points, first.guard, first.form, name, plain)
    values = [value for _, own in levels for value in own]
    return drive(problem, f, (*values, *as_args(args)), device, progress)
