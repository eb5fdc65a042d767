"""Ordinary differential equations, a whole batch at once."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from gpuint._base import keywords
from gpuint._base.result import Solution
from gpuint._driver import drive
from gpuint._trace.arguments import check_callable
from gpuint.ode import _schedules

__all__ = ["Solution", "solve"]


@keywords.hide_unknown
def solve(
    f: Callable[..., Any],
    t_span: Any,
    y0: Any,
    args: Any = (),
    *,
    method: str = "auto",
    t_eval: Any = None,
    rtol: float = 1e-8,
    atol: Any = None,
    event: Callable[..., Any] | None = None,
    events: Sequence[Callable[..., Any]] | Callable[..., Any] | None = (),
    max_events: int = 100,
    impulses: Any = None,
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
        Either may be an array, and t1 may lie before t0. If an event stops, t1 may be infinite.
    y0 : array_like or DeviceArray, shape (..., n)
        Real or complex. Its leading axes broadcast with the times and `args`. With
        ``gpuint.whole(y0, 2)`` the state is a matrix.
    args : tuple
        As in `gpuint.quad`.
    method : "auto", "dopri5", "dop853", "rodas" or "rk4"
        "auto" is "dopri5", but "rodas" for each trajectory that proves stiff. "dop853" suits tight
        tolerances, and "rk4" takes steps of `dt`. SciPy's names stand for the nearest of these.
    t_eval : array_like or DeviceArray, shape (..., k), optional
        The times at which to give y, in the order of integration. Leading axes join the batch, and
        NaN pads them.
    rtol : float
        Each step's error is held to ``atol + rtol * abs(y)``.
    atol : float or sequence of n floats, optional
        By default there is none, so the units of y do not matter. One saves steps where values
        near 0 are of no interest, as in the tails of a diffusing profile.
    event : callable, optional
        One event that stops a trajectory at its first zero. The result has it as `t_event`.
    events : list of callables
        The zeros of each ``event(t, y, *args)`` after the start are recorded. A function may have
        these attributes. With `direction`, only rising (positive) or falling zeros count.
        `terminal` is True to stop at the first, or the count at which to stop.
        ``jump(t, y, *args)`` gives the state to go on from.
    max_events : int
        The most zeros of each event in one trajectory.
    impulses : (times, amounts), optional
        At `times`, of shape (..., m), y gains `amounts`, which broadcast to (..., m, n). One at t0
        applies, and one at t1 does not. A time in `t_eval` sees the state before its impulse.
    points : array_like or DeviceArray, shape (..., j), optional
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
    from gpuint.ode._problem import pose

    if unknown:
        raise keywords.refusal("ode.solve", unknown)
    check_callable(f)
    schedules = _schedules.by_name(t_eval, points, impulses)
    problem, values = pose(
        t_span,
        y0,
        args,
        schedules,
        method,
        rtol,
        atol,
        event,
        events,
        max_events,
        max_step,
        dt,
        limit,
    )
    return drive(problem, f, values, device, progress)
