"""What `quad` may be given beside its integrand and limits: a weight, points, and `log`."""

import math
import reprlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuint._base.numbers import check_choice, check_flag
from gpuint._trace.arguments import NUMBERS, split_points

_ONE, _TWO = ("wvar",), ("wvar[0]", "wvar[1]")

# Each weight, with the names of its parameters. weights.py has the formulas.
WEIGHTS = {
    **dict.fromkeys(["cos", "sin", "cauchy"], _ONE),
    **dict.fromkeys(["alg", "alg-loga", "alg-logb", "alg-log"], _TWO),
}


class Form(NamedTuple):
    """How an integral in one dimension is posed."""

    weight: str | None = None
    points: int = 0  # how many each element has of its own
    is_log: bool = False
    limits: Callable[..., Sequence[Any]] | None = None  # those to use, given a, b and f's args

    @property
    def names(self) -> tuple[str, ...]:
        """What messages call the values that come before f's args."""
        if self is PLAIN:
            return "a", "b"
        parameters = WEIGHTS[self.weight] if self.weight else ()
        return "a", "b", *parameters, *["points"] * bool(self.points)

    @property
    def breaks(self) -> int:
        """The most break points that it makes."""
        return self.points + 3 * bool(self.weight)


PLAIN = Form()


def as_form(
    a: Any, b: Any, weight: str | None, wvar: Any, points: Any, log: bool
) -> tuple[Form, tuple[Any, ...], Any]:
    """Return a form, its values, and the points that serve the whole batch."""
    if weight is wvar is points is None and log is False:
        return PLAIN, (a, b), None
    parameters = _as_parameters(weight, wvar)
    for name, limit in (("a", a), ("b", b)) if len(parameters) == 2 else ():
        if type(limit) in NUMBERS and math.isinf(limit):
            raise ValueError(f"{name} is {limit}, but the weight {weight!r} needs finite limits")
    check_flag(log, "log")
    if log and weight:
        raise ValueError(
            f"weight is {weight!r}, but log=True takes none. Add the weight's logarithm to f"
        )
    if log and NUMBERS.issuperset(map(type, (a, b))) and a > b:
        raise ValueError(f"a is {a} and b is {b}, so the integral is negative and has no logarithm")
    shared, own = split_points(points)
    form = Form(weight, own[0].array.shape[-1] if own else 0, bool(log))
    return form, (a, b, *parameters, *own), shared


def _as_parameters(weight: str | None, wvar: Any) -> tuple[Any, ...]:
    if weight is None:
        if wvar is not None:
            raise TypeError("wvar is given, but weight is not. Name the weight that it belongs to")
        return ()
    check_choice(weight, "weight", WEIGHTS)
    if wvar is None:
        raise TypeError(f"weight is {weight!r}, but its parameter wvar is not given")
    if WEIGHTS[weight] == _ONE:
        return (wvar,)
    if (np.shape(wvar) if not isinstance(wvar, tuple | list) else (len(wvar),)) != (2,):
        raise ValueError(
            f"wvar is {reprlib.repr(wvar)}, but must be a pair (alpha, beta) for the weight "
            f"{weight!r}. Each of the two may be an array"
        )
    for name, power in zip(_TWO, wvar, strict=True):
        if type(power) in NUMBERS and not power > -1:
            raise ValueError(f"{name} is {power}, but the weight's powers must be above -1")
    return wvar[0], wvar[1]
