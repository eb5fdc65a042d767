"""Calls of a function that is being tabulated: on arrays if it takes them, else point by point."""

import reprlib
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._device.inputs import refuse_annotated

Values = Any  # an array of float64 or complex128

MOST_ON_ARRAYS, MOST_SINGLY = 200_000, 50_000  # evaluations, after which no piece is split

_ON_ONE_POINT = (ArithmeticError, ValueError)  # as math.log(0) raises; others are mistakes in g


class NotElementwiseError(Exception):
    """A function has given other values on an array than on its elements, so none is trusted."""


class Sampler:
    """Evaluates g(x) / x**power. Where g raises an arithmetic error or ValueError, that is NaN."""

    def __init__(self, g: Callable[..., Any], rtol: float) -> None:
        self._g, self._rtol = g, rtol
        self.takes_arrays = False
        self.power = self.count = 0
        self.failures: dict[float, Exception] = {}

    @property
    def is_spent(self) -> bool:
        """Whether g has been evaluated as often as it may be."""
        return self.count > (MOST_ON_ARRAYS if self.takes_arrays else MOST_SINGLY)

    def try_arrays(self, x: Floats) -> None:
        """Find out whether g works on each element of an array."""
        singly = self._singly(x)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about a call that the user never asked for
            together = self._together(x)
        self.takes_arrays = together is not None and self._agree(together, singly)

    def __call__(self, x: Floats) -> Values:
        """Return the values at some points. Each call on an array is checked at one of them."""
        self.count += len(x)
        y = self._together(x) if self.takes_arrays and len(x) > 1 else None
        if y is None:
            y = self._singly(x)
        elif not self._agree(y[spot := [self.count % len(x)]], self._singly(x[spot])):
            raise NotElementwiseError
        if not y.imag.any():
            y = y.real
        if not self.power:
            return y
        divisor = x**self.power
        return np.where(abs(divisor) > 1e-100, y / divisor, np.nan)  # g would underflow first

    def _agree(self, first: Values, second: Values) -> bool:
        return np.allclose(first, second, self._rtol / 4, 1e-300, equal_nan=True)

    def _together(self, x: Floats) -> Values | None:
        try:
            y = self._g(x.copy())
            refuse_annotated(y, "g's value")
            return np.array(y, complex) if np.shape(y) == x.shape else None
        except Exception:  # whatever matters is raised again for a single point
            return None

    def _singly(self, x: Floats) -> Values:
        return np.array([self._at(point) for point in x], complex)

    def _at(self, x: np.float64) -> complex:
        try:
            y = self._g(x)
        except _ON_ONE_POINT as error:
            self.failures[float(x)] = error.with_traceback(None) if self.failures else error
            return np.nan
        if isinstance(y, float):
            return y
        refuse_annotated(y, "g's value")
        try:
            if not isinstance(number := np.asarray(y).item(), str):
                return complex(number)
        except (TypeError, ValueError):
            pass
        cure = ". Tabulate each value by itself, as in lambda x: g(x)[0]" * np.iterable(y)
        raise TypeError(f"g({x}) is {reprlib.repr(y)}, but must be one number{cure}")
