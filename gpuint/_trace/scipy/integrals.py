"""SciPy's exponential and elliptic integrals, exprel, and Lambert's W."""

from functools import partial

import numpy as np

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._trace import numpy_api
from gpuint._trace.complexes import Complex
from gpuint._trace.scalars import ONE, REAL, ZERO, Real, exact, select
from gpuint._trace.scipy.ufuncs import call, ufunc
from gpuint._trace.substitutes import replaces
from gpuint._trace.values import FUNCTIONS, Value

_BRANCHES = {0: "lambertw", -1: "lambertwm1"}

ufunc("exprel")
ufunc("exp1")
ufunc("expi")
ufunc("ellipkm1")
ufunc("ellipk", lambda m: call("ellipkm1", _complement(m)))
ufunc("ellipe", lambda m: call("ellipem1", ONE - m))


def _complement(m: Real) -> Real:
    """Return 1 - m. In an integrand, 1 - (1 - p) is p, or K would be infinite for p below 1e-16."""
    graph, node = m.graph, m.graph[m.node]
    if graph.is_in_integrand and node.op is Op.SUBTRACT and graph.value_of(node.operands[0]) == 1:
        return Real(graph, node.operands[1])
    return ONE - m


@numpy_api.provides("sici")
def _sici(graph: Graph, x: object) -> tuple[Value, Value]:
    si, ci = (numpy_api.elementwise("sici", partial(call, op), None) for op in ("si", "ci"))
    return si(graph, x), ci(graph, x)


def _real_branch(x: Real, k: Real) -> Complex:
    """Return W as a complex number, as SciPy does. Both parts are NaN where it is not real."""
    branch, nan = k.graph.value_of(k.node), exact(x, np.nan)
    if branch is None:
        w = select(k + ONE == ZERO, call("lambertwm1", x), nan)
        w = select(k == ZERO, call("lambertw", x), w)
    elif branch in _BRANCHES:
        w = call(_BRANCHES[int(branch)], x)
    else:
        raise blame.refuse(
            f"calls lambertw with k={branch:g}, but only the real branches, 0 and -1, can be traced"
        )
    return Complex(w, select(REAL["isnan"](w), nan, exact(x, 0)))


@replaces("scipy.special", "lambertw")
def _lambertw(graph: Graph, z: object, k: object = 0, tol: float = 1e-8) -> Value:
    """Trace lambertw. The result is right to rounding, whatever `tol` is."""
    return numpy_api.elementwise("lambertw", _real_branch, None)(graph, z, k)


FUNCTIONS["the ufunc _lambertw"] = _lambertw  # which SciPy's function hands a tracer on to
