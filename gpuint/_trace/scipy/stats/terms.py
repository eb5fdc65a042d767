"""A density as terms of its logarithm, from which it and that logarithm are put together."""

from typing import NamedTuple

import numpy as np

from gpuint._ir.graph import ELEMENT
from gpuint._trace.scalars import INF, ONE, ZERO, Real
from gpuint._trace.scipy.stats.operands import Operand, at_infinity, is_traced, plus, where

# The highest power that the guard resolves. Its base may reach _FAR before that overflows.
_MOST_POWER, _FAR = 16, 1e18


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

    def _varying(self) -> Operand:
        total = self.rest
        for _, logarithm, exponent in self.powers:
            total = plus(total, where(exponent == ZERO, ZERO, exponent * logarithm))
        return total

    def logarithm(self) -> Operand:
        """Return that of the density."""
        y = plus(at_infinity(self.far, -INF, self._varying()), self.constant)
        for holds, value in self.cases:
            y = where(holds, value, y)
        return y

    def density(self) -> Operand:
        """Return the density. An integrand keeps a low power out of the exponential.

        The guard knows that x^p is smooth up to x = 0, but closes in on 0 for exp(p log x).
        """
        if not self.powers or not all(map(_is_integrated, self.powers)):
            return np.exp(self._replace(cases=()).logarithm())
        kept = [where(abs(p) <= _MOST_POWER, p, ZERO) for _, _, p in self.powers]
        pairs = list(zip(self.powers, kept, strict=True))
        others = tuple(each._replace(exponent=each.exponent - p) for each, p in pairs)
        y = np.exp(plus(self._replace(powers=others)._varying(), self.constant))
        for each, p in pairs:
            y = y * each.base**p if is_traced(p) or p not in (0, 1) else y * each.base if p else y
        if self.far is ZERO:
            return y
        is_far = self.far > where(kept[0] > ZERO, _FAR, np.finfo(float).max)
        return where(is_far, ZERO * self.constant, y)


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
