"""What an integral returns, and the warning when some of a batch falls short."""

import enum
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gpuint._errors import AccuracyWarning, warn


class Status(enum.IntEnum):
    """How an integral ended. Where several causes meet, the largest is reported."""

    __module__ = "gpuint"

    OK = 0
    ROUNDOFF = 1  # float64 cannot reach the tolerance
    LIMIT = 2  # `limit` or `max_nfev` ran out first
    DIVERGENT = 3  # the integral seems not to exist
    NOT_FINITE = 4  # the integrand or a limit is NaN, or a fixed rule's sum is infinite


class Result:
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

    __slots__ = ("error", "message", "nfev", "status", "success", "value")
    __module__ = "gpuint"

    def __init__(
        self, value: Any, error: Any, status: Any, success: bool, message: str, nfev: Any
    ) -> None:
        self.value, self.error, self.status = value, error, status
        self.success, self.message, self.nfev = success, message, nfev

    def __iter__(self) -> Iterator[Any]:
        return iter((self.value, self.error))

    def __len__(self) -> int:
        return 2

    def __getitem__(self, index: Any) -> Any:
        return (self.value, self.error)[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return Result, (self.value, self.error, self.status, self.success, self.message, self.nfev)

    def __repr__(self) -> str:
        names = ("value", "error", "status", "success", "message", "nfev")
        shown = (repr(getattr(self, name)).replace("\n", "\n" + " " * 9) for name in names)
        return "\n".join(f"{name:>7}: {text}" for name, text in zip(names, shown, strict=True))


_CAUSES = {
    Status.ROUNDOFF: "cannot reach the tolerance in float64. Loosen rtol or set atol; or shift the "
    "variable so that a singularity or a narrow peak lies at 0",
    Status.LIMIT: "ran out of panels. Raise limit, loosen rtol, or name the hard places in points",
    Status.DIVERGENT: "probably diverged. If a singularity is integrable, name it in points",
    Status.NOT_FINITE: "met NaN or infinity. Check the limits and the function's domain, and "
    "whether a factor overflows far out",
}


def report(
    function: str, counts: Sequence[int], size: int, nests: bool, causes: Mapping[Status, str] = {}
) -> str:
    """Return a call's message, given the count of each status, and warn unless all are OK."""
    if not any(counts[1:]):
        return "Every element is OK." if size != 1 else "OK."
    reasons = [
        f"{counts[status]} ({status.name}) {causes.get(status, cause)}."
        for status, cause in _CAUSES.items()
        if counts[status]
    ]
    where = ", in an inner integral or an outer one" if nests else ""
    message = f"{function}: {sum(counts[1:])} of {size} fell short{where}. {' '.join(reasons)}"
    warn(message, AccuracyWarning)
    return message
