"""The operands of a distribution's formulas, each of which is traced or else left to NumPy.

So a normalising constant of fixed shapes, or the factorials of fixed counts, cost a kernel nothing.
"""

import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._trace import arrays
from gpuint._trace.scalars import INF, ZERO, Exact
from gpuint._trace.values import Traced

Operand: TypeAlias = Any  # a real tracer, or NumPy's float64 or an array of them


class _Special:
    """scipy.special, which scipy.stats has imported."""

    def __getattr__(self, name: str) -> Callable[..., Operand]:
        return lambda *operands: getattr(sys.modules["scipy.special"], name)(*operands)


special = _Special()


def operand(graph: Graph, value: object, caller: str) -> Operand:
    """Return one of the user's arguments in float64, or else our default for it."""
    if type(value) is Exact:
        return value
    if isinstance(value, float):
        return np.float64(value)
    held = arrays.lift(graph, value) if arrays.holds_traced(value) else arrays.as_data(value)
    if held.dtype.kind == "c":
        raise blame.refuse(f"calls {caller} on a complex value. Pass its real part or its modulus")
    return held.astype(float) if isinstance(held, Traced) else held.astype(float)[()]


def is_traced(x: Operand) -> bool:
    """Say whether an operand is known only when the kernel runs."""
    return isinstance(x, Traced)


def anywhere(condition: Operand) -> bool:
    """Say whether a condition that is not traced ever holds. numpy.any is slow for one value."""
    return bool(condition.any() if isinstance(condition, np.ndarray) else condition)


def where(condition: Operand, a: Operand, b: Operand) -> Operand:
    """Choose as numpy.where does, but at once if the condition is settled. It then adds no axes."""
    if is_traced(condition) or anywhere(condition) == anywhere(np.logical_not(condition)):
        return np.where(condition, a, b)
    return a if anywhere(condition) else b


def plus(a: Operand, b: Operand) -> Operand:
    """Return a + b, without an operation for our own `ZERO`."""
    return a if b is ZERO else b if a is ZERO else a + b


def at_infinity(z: Operand, limit: float, y: Operand) -> Operand:
    """Give a formula its limit where it would be inf - inf. An equality costs the guard nothing."""
    return where(z == INF, limit, y)
