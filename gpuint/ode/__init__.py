"""Ordinary differential equations, a whole batch at once."""

import math
from collections.abc import Callable
from typing import Any, NoReturn

from gpuint._base import keywords
from gpuint._base.numbers import as_count, check_choice
from gpuint._base.result import Solution
from gpuint._driver import drive
from gpuint._trace.arguments import as_args, as_points, check_callable
from gpuint.ode import _arguments as checks

__all__ = ["Solution", "solve"]

_METHODS = ("dopri5", "dop853", "rodas", "rk4")
_FOR_SCIPYS = {"RK23": "dopri5", "RK45": "dopri5", "DOP853": "dop853"}
_FOR_SCIPYS |= dict.fromkeys(["Radau", "BDF", "LSODA"], "rodas")


@keywords.hide_unknown
def solve(
    f: Callable[..., Any],
    t_span: Any,
    y0: Any,
    args: Any = (),
    *,
    method: str = "dopri5",
    t_eval: Any = None,
    rtol: float = 1e-8,
    atol: Any = None,
    event: Callable[..., Any] | None = None,
    points: Any = None,
    max_step: float = math.inf,
    dt: float | None = None,
    limit: int = 100_000,
    device: str | None = None,
    progress: bool | None = None,
    **unknown: NoReturn,
) -> Solution:
    """Solve ``y' = f(t, y, *args)`` from `y0`, once or for a whole batch.

    It may be called inside a function that `vectorize` or `swarm.minimize` traces.

    Parameters
    ----------
    f : callable
        Returns the n derivatives. It is written for one trajectory, with NumPy and
        `scipy.special`: see docs/functions.md.
    t_span : (t0, t1)
        Finite times. Either may be an array, and t1 may lie before t0.
    y0 : array_like or DeviceArray, shape (..., n)
        Real or complex. Its leading axes broadcast with the times and `args`.
    args : tuple
        As in `gpuint.quad`.
    method : "dopri5", "dop853", "rodas" or "rk4"
        "dop853" suits tight tolerances, and "rodas" stiff systems. "rk4" takes steps of `dt`.
    t_eval : sequence of float, optional
        The times at which to give y, in the order of integration, for the whole batch.
    rtol : float
        Each step's error is held to ``atol + rtol * abs(y)``.
    atol : float or sequence of n floats, optional
        By default there is none, so the units of y do not matter. One saves steps where values
        near 0 are of no interest, as in the tails of a diffusing profile.
    event : callable, optional
        A trajectory stops at the first zero of ``event(t, y, *args)`` after its start. If the
        function has an attribute `direction`, only rising (positive) or falling zeros count.
    points : sequence of float, optional
        Times at which steps must end. The adaptive methods find pulses and switches without.
    max_step, dt : float
        The longest step, and the step of "rk4". Both are positive.
    limit : int
        The most steps for one trajectory.
    device, progress
        As in `gpuint.quad`.

    Returns
    -------
    Solution
        If any trajectory fails, the others stay valid and there is one `AccuracyWarning`.

    Examples
    --------
    >>> import gpuint
    >>> def spring(t, y, k):
    ...     return y[1], -k * y[0]
    >>> gpuint.ode.solve(spring, (0, 1), [1, 0], args=([1, 4],)).y.round(6)
    array([[ 0.540302, -0.841471],
           [-0.416147, -1.818595]])
    """
    from gpuint.ode._problem import InitialValues
    from gpuint.ode._trace import Options

    if unknown:
        raise keywords.refusal("ode.solve", unknown)
    check_callable(f)
    if isinstance(method, str) and method in _FOR_SCIPYS:
        raise ValueError(f"method is {method!r}, a name of SciPy's. Use {_FOR_SCIPYS[method]!r}")
    check_choice(method, "method", _METHODS)
    t_span, y0, args = checks.as_aligned(t_span, y0, args)
    ends, y0 = checks.as_ends(t_span), checks.as_initial(y0, method)
    options = Options(
        method,
        *checks.as_scale(rtol, atol, y0.array.shape[-1]),
        checks.as_longest_step(method, max_step, dt),
        as_count(limit, "limit", 1, 10**15),
        None if t_eval is None else checks.as_times(t_eval, *ends.values()),
        as_points(points),
        event,
        checks.as_direction(event),
    )
    return drive(InitialValues(options), f, (*ends.values(), y0, *as_args(args)), device, progress)
