"""What the formulas for scipy.special's ufuncs share."""

from collections.abc import Callable

from gpuint._ir.operations import Op
from gpuint._trace import numpy_api
from gpuint._trace.scalars import Real
from gpuint._trace.values import FUNCTIONS, Scalar


def call(name: str, *operands: Real) -> Real:
    """Return a node of the operation with this name, which has a record in _ir/special."""
    graph = operands[0].graph
    return Real(graph, graph.add(Op[name.upper()], *(each.node for each in operands)))


def ufunc(
    name: str,
    of_reals: Callable[..., Scalar] | None = None,
    of_complex: Callable[..., Scalar] | None = None,
) -> None:
    """Trace SciPy's ufunc by these formulas, or else as the operation of the same name."""
    formula = of_reals or (lambda *operands: call(name, *operands))
    FUNCTIONS[name] = numpy_api.elementwise(name, formula, of_complex)
