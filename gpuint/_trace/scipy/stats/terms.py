"""A density as terms of its logarithm, from which it and that logarithm are put together."""

import functools
import operator
import sys
from typing import NamedTuple

import numpy as np

from gpuint._ir.graph import ELEMENT
from gpuint._trace.scalars import INF, ONE, ZERO, Real
from gpuint._trace.scipy.stats.operands import Operand, at_infinity, is_traced, plus, where

# The highest power that the guard resolves. Its base may reach _FAR before that overflows.
_MOST_POWER, _FAR = 16, 1e18
_LARGEST = sys.float_info.max


class Power(NamedTuple):
    """A factor of a density. Its base and its logarithm are each as accurate as they can be."""

    base: Operand
    logarithm: Operand  # of the base
    exponent: Operand


class Terms(NamedTuple):
    """The density is exp(constant + rest) times the powers."""

    constant: Operand  # which needs only the shapes, and so is hoisted
    rest: Operand = ZERO
    powers: tuple[Power, ...] = ()
    far: Operand = ZERO  # the density falls at least as exp(-far), and is 0 where that is infinite
    # Conditions, each with the whole logarithm there, which may be too small to be a difference.
    cases: tuple[tuple[Operand, Operand], ...] = ()

    def times(self, log_factor: Operand) -> "Terms":
        """Return those of a multiple of the density."""
        cases = tuple((holds, plus(value, log_factor)) for holds, value in self.cases)
        return self._replace(constant=plus(self.constant, log_factor), cases=cases)

    def logarithm(self) -> Operand:
        """Return that of the density."""
        varying = functools.reduce(plus, map(_logarithm, self.powers), self.rest)
        y = plus(at_infinity(self.far, -INF, varying), self.constant)
        for holds, value in self.cases:
            y = where(holds, value, y)
        return y

    def density(self) -> Operand:
        """Return the density. An integrand keeps a low power out of the exponential.

        The guard knows that x^p is smooth up to x = 0, but closes in on 0 for exp(p log x).
        """
        if not self.powers or not all(map(_is_integrated, self.powers)):
            return np.exp(self._replace(cases=()).logarithm())
        total, factors, reach = self.rest, [], _LARGEST
        for base, logarithm, exponent in self.powers:
            is_low = abs(exponent) <= _MOST_POWER
            total = plus(total, where(is_low, ZERO, exponent * logarithm))
            p = where(is_low, exponent, ZERO)
            reach = where(p > ZERO, _FAR, reach)
            if is_traced(p) or p != 0:
                factors.append(base**p if is_traced(p) or p != 1 else base)
        y = functools.reduce(operator.mul, factors, np.exp(plus(total, self.constant)))
        return y if self.far is ZERO else where(self.far > reach, ZERO * self.constant, y)


def _logarithm(power: Power) -> Operand:
    """Return that of a power. It is 0 for 0 ** 0, and keeps its slope in an exponent of 0."""
    _, logarithm, exponent = power
    if not is_traced(exponent):
        return where(exponent == 0, ZERO, exponent * logarithm)
    return exponent * np.maximum(logarithm, where(exponent == ZERO, -_LARGEST, -INF))


def _is_integrated(power: Power) -> bool:
    """Say whether a power's base may vary along an integral, and its exponent does not."""
    base, _, exponent = power
    if not (is_traced(base) and base.graph.is_in_integrand) or np.ndim(exponent):
        return False
    return not (isinstance(exponent, Real) and base.graph.free[exponent.node] & ~ELEMENT)


def power(base: Operand, exponent: Operand) -> Power:
    """Return base ** exponent."""
    return Power(base, np.log(base), exponent)


def power_of_sum(addend: Operand, exponent: Operand) -> Power:
    """Return (1 + addend) ** exponent."""
    return Power(ONE + addend, np.log1p(addend), exponent)
