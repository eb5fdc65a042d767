"""What `tabulate` returns. One formula evaluates it, for NumPy and for the tracer."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._device.inputs import as_real_array, on_host
from gpuint._trace.values import current_graph

LookUp = Callable[[Any, Floats, Any], Any]  # from u, knots and coefficients to the value


class Segment(NamedTuple):
    """Consecutive pieces of factor(u) exp(exponent(u)), from x = `start` to the next segment.

    On a linear axis u is `scale` times x. In a wing it is the logarithm of the distance from
    `origin`, on the side of it that has the sign of `scale`. There the first piece goes on as far
    as the origin, and the value has a `power` of that distance as a third factor.
    """

    start: float
    scale: float
    knots: Floats
    factor: Any  # coefficients as in scipy.interpolate.PPoly, or one number for all pieces
    exponent: Floats | None
    origin: float | None = None
    at_origin: complex = 0.0
    power: float = 0.0

    def value(self, x: Any, look_up: LookUp) -> Any:
        """Return the value at an x in the segment."""
        if self.origin is None:
            u = x if self.scale == 1 else x * self.scale
        else:
            u = np.log(distance := x - self.origin if self.scale > 0 else self.origin - x)
        y = look_up(u, self.knots, self.factor) if np.ndim(self.factor) else self.factor
        if self.exponent is not None:
            y = y * np.exp(look_up(u, self.knots, self.exponent))
        if self.power:
            y = y * distance**self.power
        return y if self.origin is None else np.where(x == self.origin, self.at_origin, y)


class Tabulated:
    """A function on [a, b]: x to a whole power, times the value of the segment that holds x."""

    def __init__(
        self, name: str, a: float, b: float, error: float, power: int, *segments: tuple[Any, ...]
    ) -> None:
        self.__name__, self._a, self._b, self._error, self._power = name, a, b, error, power
        self._segments = [Segment(*each) for each in segments]

    def __call__(self, x: Any) -> Any:
        if (graph := current_graph()) is not None:
            from gpuint._trace import arrays

            if arrays.holds_traced(x):
                return self._value(arrays.lift(graph, x), _traced)
        with np.errstate(all="ignore"):
            return self._value(on_host(as_real_array(x, "x")).astype(float), _horner)[()]

    def _value(self, x: Any, look_up: LookUp) -> Any:
        y = self._segments[0].value(x, look_up)
        for segment in self._segments[1:]:
            y = np.where(x < segment.start, y, segment.value(x, look_up))
        y = y * x**self._power if self._power else y
        return np.where((x >= self._a) & (x <= self._b), y, np.nan)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        head = self.__name__, self._a, self._b, self._error, self._power
        return type(self), (*head, *map(tuple, self._segments))

    def __repr__(self) -> str:
        pieces = sum(len(each.knots) - 1 for each in self._segments)
        return (
            f"<table of {self.__name__} on [{self._a:.15g}, {self._b:.15g}]: "
            f"{pieces} piece{'s' * (pieces > 1)}, relative error {self._error:.0e}>"
        )


def _traced(u: Any, knots: Floats, coefficients: Any) -> Any:
    from gpuint._trace import tables

    return tables.piecewise(u, knots, coefficients, knots[[0, -1]], True)


def _horner(u: Floats, knots: Floats, coefficients: Any) -> Any:
    piece = np.searchsorted(knots[1:-1], u, "right")
    t, y = u - knots[piece], coefficients[0][piece]
    for row in coefficients[1:]:
        y *= t
        y += row[piece]
    return y
