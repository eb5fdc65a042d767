"""What an adaptive call returns, and the warning when some of a batch falls short."""

import contextlib
import contextvars
import enum
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from gpuint._base.aliases import Statuses
from gpuint._base.context import setting
from gpuint._base.errors import AccuracyWarning, warn


class Status(enum.IntEnum):
    """How an element of a batch ended. Where several causes meet, the largest is reported."""

    OK = 0
    ROUNDOFF = 1  # float64 cannot reach the tolerance, or a step has vanished
    LIMIT = 2  # `limit`, `max_nfev` or `iterations` ran out first
    DIVERGENT = 3  # the integral seems not to exist, or the solution blows up
    NOT_FINITE = 4  # the function or an input is NaN, or a fixed rule's sum is infinite


class Record:
    """The base of results, which are dataclasses. It shows a field to a line."""

    __slots__ = ()

    def _items(self: Any) -> list[tuple[str, object]]:
        return [(field.name, getattr(self, field.name)) for field in fields(self)]

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), tuple(value for _, value in self._items())

    def __repr__(self) -> str:
        return self._table(repr)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Show Jupyter the values of DeviceArrays too."""
        printer.text(self._table(lambda value: getattr(value, "_with_values", value.__repr__)()))

    def _table(self, show: Callable[[object], str]) -> str:
        width = max(len(name) for name, _ in self._items())
        with np.printoptions(threshold=40):
            lines = [f"{name:>{width}}: {show(value)}" for name, value in self._items()]
        return "\n".join(line.replace("\n", "\n" + " " * (width + 2)) for line in lines)


@dataclass(repr=False, eq=False, slots=True)
class Result(Record):
    """An integral, or a batch of them. It unpacks and indexes as ``value, error``.

    Attributes
    ----------
    value : scalar, ndarray or DeviceArray
        Of the batch's shape, followed by that of the integrand's values.
    error : the same, or None
        An estimate of each value's absolute error. `fixed_quad` has none.
    status : Status, or an array of them as integers
        For each element of the batch. Anything but ``Status.OK``, which is 0, fell short.
    success : bool
        Whether every element is OK.
    message : str
        How many are not, why, and what to try.
    nfev : int, or an array of them
        For each element, the evaluations of the integrand that its value rests on.
    """

    value: Any
    error: Any
    status: Any
    success: bool
    message: str
    nfev: Any

    def compute(self, **options: Any) -> "Result":
        """Compute all the fields of a lazy result together, with the options of `dask.compute`."""
        if isinstance(self.success, bool):
            return self
        result: Result = sys.modules["dask"].compute(self, **options)[0]
        result.success = bool(result.success)
        return result

    def __iter__(self) -> Iterator[Any]:
        return iter((self.value, self.error))

    def __len__(self) -> int:
        return 2

    def __getitem__(self, index: Any) -> Any:
        return (self.value, self.error)[index]


@dataclass(repr=False, eq=False, slots=True)
class Solution(Record):
    """A trajectory of an ODE, or a batch of them.

    Attributes
    ----------
    t : scalar or array
        `t_eval` if that was given, and else `t_end`.
    y : ndarray or DeviceArray
        Of shape ``batch + (n,)``, or ``batch + (n, t_eval.shape[-1])``. It is NaN at times that a
        trajectory did not reach, and so at the end of one that failed.
    t_end : scalar or array
        Where each trajectory ended: at t1, at an event, or where it failed.
    t_event, y_event : arrays, or None without `event`
        Of shapes ``batch`` and ``batch + (n,)``. They are NaN where no zero came.
    nsteps : int, or an array of them
        The steps that were accepted.
    status, success, message
        As in `gpuint.Result`.
    t_events, y_events : lists of arrays, or None without `events`
        For each event, of shapes ``batch + (max_events,)`` and ``batch + (max_events, n)``. NaN
        pads them.
    """

    t: Any
    y: Any
    t_end: Any
    t_event: Any
    y_event: Any
    nsteps: Any
    status: Any
    success: bool
    message: str
    t_events: Any = None
    y_events: Any = None


@dataclass(repr=False, eq=False, slots=True)
class Minimum(Record):
    """The best that a swarm found, or each of a batch of them.

    Attributes
    ----------
    x : ndarray or DeviceArray
        Of shape ``batch + (dim,)``. It is NaN if the objective was never finite.
    fun : scalar or array
        The objective there, or infinity.
    nit : int, or an array of them
        The iterations, each of which evaluated every particle once.
    history : ndarray or DeviceArray
        `fun` after each iteration, along a last axis as long as the largest `nit`. The last
        iteration includes the polish.
    status, success, message
        As in `gpuint.Result`.
    """

    x: Any
    fun: Any
    nit: Any
    history: Any
    status: Any
    success: bool
    message: str


@dataclass(repr=False, eq=False, slots=True)
class Fit(Record):
    """A fit, or a batch of them. It unpacks and indexes as ``params, covariance``.

    Attributes
    ----------
    params : ndarray or DeviceArray
        Of shape ``batch + (n,)``. A fit that fell short has its best point, or NaN if it had none.
    covariance : ndarray or DeviceArray
        Of shape ``batch + (n, n)``. It is infinite where the data do not determine it.
    cost : scalar or array
        Half the sum of the squares of the weighted residuals, or half the deviance.
    nit : int, or an array of them
        The steps that were tried.
    status, success, message
        As in `gpuint.Result`. OK means a minimum; ROUNDOFF a stall; LIMIT too few iterations;
        DIVERGENT a parameter that is not determined; and NOT_FINITE NaN at the start.
    """

    params: Any
    covariance: Any
    cost: Any
    nit: Any
    status: Any
    success: bool
    message: str

    def __iter__(self) -> Iterator[Any]:
        return iter((self.params, self.covariance))

    def __len__(self) -> int:
        return 2

    def __getitem__(self, index: Any) -> Any:
        return (self.params, self.covariance)[index]


_CAUSES = {
    Status.ROUNDOFF: "cannot reach the tolerance in float64. Loosen rtol or set atol; or shift the "
    "variable so that a singularity or a narrow peak lies at 0. Check too for a factor that "
    "overflows or underflows, and for an inner integral's atol",
    Status.LIMIT: "ran out of panels. Raise limit, loosen rtol, or name the hard places in points",
    Status.DIVERGENT: "probably diverged. If a singularity is integrable, name it in points",
    Status.NOT_FINITE: "met NaN or infinity. Check the limits and the function's domain, and "
    "whether a factor overflows far out",
}
OF_ODES = {
    Status.ROUNDOFF: "needed a step too short for float64, as at a singularity or where events "
    "pile up; t_end says when",
    Status.LIMIT: "ran out of steps, or of room for events. Raise limit or max_events, or loosen "
    'the tolerances; or if the system is stiff, use method="auto"',
    Status.DIVERGENT: "blew up; t_end says when",
    Status.NOT_FINITE: "met NaN or infinity. Check the inputs, and the domains of f and any event; "
    "t_end says when",
}
_OK = Status.OK  # which is slow to look up


def with_sensitivities(causes: dict[Status, str]) -> dict[Status, str]:
    """Return the causes of an ODE's failure, with those that only its derivatives have."""
    more = (
        ". Or it has no derivative there: it slides along a switch of f, passes two at once that "
        "move apart, or meets an infinite slope"
    )
    return causes | {each: causes[each] + more for each in (Status.ROUNDOFF, Status.NOT_FINITE)}


_is_quiet = contextvars.ContextVar("is_quiet", default=False)


def quietly() -> contextlib.AbstractContextManager[None]:
    """Keep this thread's calls from warning, for a caller that reads their status itself."""
    return setting(_is_quiet, True)


def count_each(status: Statuses) -> list[int]:
    """Return how many of an array on the host have each status."""
    counts: list[int] = np.bincount(status.ravel(), minlength=len(Status)).tolist()
    return counts


def _all_is_well(function: str, size: int) -> str:
    if function == "fixed_quad":
        return "fixed_quad estimates no error. To check the value, double n, or use quad."
    return "Every element is OK." if size != 1 else "OK."


def report(
    function: str,
    counts: Sequence[int],
    size: int,
    causes: Mapping[Status, str] = {},
    nests: bool = False,
) -> str:
    """Return a call's message, given the count of each status, and warn unless all are OK."""
    if not any(counts[1:]):
        return _all_is_well(function, size)
    reasons = [
        f"{counts[status]} ({status.name}) {causes.get(status, cause)}."
        for status, cause in _CAUSES.items()
        if counts[status]
    ]
    where = ", in an inner integral or an outer one" if nests else ""
    message = f"{function}: {sum(counts[1:])} of {size} fell short{where}. {' '.join(reasons)}"
    if not _is_quiet.get():
        warn(message, AccuracyWarning)
    return message


def verdict(
    function: str,
    status: Any,
    counts: Sequence[int],
    causes: Mapping[Status, str],
    nests: bool = False,
) -> tuple[Any, bool, str]:
    """Return a result's `status`, `success` and `message`, and warn unless all are OK."""
    if not any(counts[1:]):
        return status if status.shape else _OK, True, _all_is_well(function, status.size)
    message = report(function, counts, status.size, causes, nests)
    # A single status is known from the counts, so nothing is fetched from a GPU.
    return status if status.shape else max(each for each in Status if counts[each]), False, message
