"""SciPy's Bessel functions."""

import functools
from typing import Any

import numpy as np

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._trace import arrays
from gpuint._trace.scalars import Real
from gpuint._trace.scipy.ufuncs import call, ufunc
from gpuint._trace.substitutes import replaces
from gpuint._trace.values import FUNCTIONS

MAX_ORDER = 10_000


def _bessel(op: str, order: Real, x: Real) -> Real:
    value = order.graph.value_of(order.node)
    is_whole = order.kind != "f" if value is None else value.is_integer()
    if not is_whole or abs(value or 0) > MAX_ORDER:
        raise blame.refuse(
            f"calls {op} with {'a traced order' if value is None else f'the order {value}'}, "
            f"but it must be a whole number up to {MAX_ORDER}. Pass orders in an array of "
            "integers. For half-integer orders of jv, use spherical_jn"
        )
    return call(op, order, x)


ufunc("jv", functools.partial(_bessel, "jv"))
ufunc("spherical_jn", functools.partial(_bessel, "spherical_jn"))


@replaces("scipy.special", "spherical_jn")
def _spherical_jn(graph: Graph, n: Any, z: object, derivative: bool = False) -> object:
    j = functools.partial(FUNCTIONS["spherical_jn"], graph)
    if not derivative:
        return j(n, z)
    n = arrays.lift(graph, n) if np.ndim(n) else n
    return (n * j(abs(n - 1), z) - (n + 1) * j(n + 1, z)) / (2 * n + 1)  # DLMF 10.51.1
