"""How far rounding may move the values of a system of ODEs: a running error bound.

See Higham, "Accuracy and Stability of Numerical Algorithms" (2002), section 3.3.
"""

from collections.abc import Sequence
from typing import Any

import numpy

from gpuint._ir.graph import STEPS, Graph
from gpuint._passes import dependence, derivatives
from gpuint._trace.scalars import ZERO, Exact, Real, exact, operate, select

np: Any = numpy  # whose stubs take every result for an array

_PER_EPSILON = Exact(2.0**52)
_EXACT = STEPS | {"isnan", "load"}
_KEEPS_DIGITS = ("negative", "absolute", "copysign")


def _error(graph: Graph, number: int, errors: list[Any]) -> Any:
    """Return a node's bound, given its operands'. That of a constant is None."""
    operation, attribute, *operands = graph.nodes[number]
    y, x = Real(graph, number), [Real(graph, each) for each in operands]
    full = [exact(y, 0) if each is None else each for each in errors]
    if operation in _KEEPS_DIGITS:
        return errors[0]
    if operation == "select":
        return select(Real(graph, operands[0], "b"), full[1], full[2])
    if operation in ("maximum", "minimum"):
        # An operand counts if it is chosen, or is within its own rounding of that.
        return np.fmax(*(full[k] - abs(y - x[k]) * _PER_EPSILON for k in (0, 1)))
    if operation in ("add", "subtract"):
        first, second = (abs(y) if each is None else each for each in errors)
        return first + second
    if operation in ("sum", "amax", "amin"):
        return operate("sum" if operation == "sum" else "amax", x[0], full[1])
    if operation == "table":
        return abs(y) + abs(Real(graph, graph.add("table_slope", attribute, *operands))) * full[0]
    total = abs(y)
    for rule, error in zip(derivatives.PARTIALS.get(operation, ()), errors, strict=False):
        if rule is not None and error is not None:
            term = abs(rule(y, *x)) * error
            is_tame = operation in ("multiply", "square")
            total = total + (term if is_tame else np.where(error == ZERO, ZERO, term))
    return total


def bounds(graph: Graph, roots: Sequence[int], time: int) -> list[int]:
    """Return the bounds of some nodes, over float64's epsilon. Both t and y are taken as rounded.

    Inner solves are not repeated for this, so what rests on one counts as a constant.
    """
    found: dict[int, Any] = {}
    nodes = graph.reach(roots, lambda each: graph.free[each] & graph.free[time])
    opaque = dependence.opaque(graph, nodes)
    with graph.reopened():
        for number in nodes:
            operation, _, *operands = graph.nodes[number]
            errors = [*map(found.get, operands)]
            if number in opaque:
                is_sum = operation in ("add", "subtract")
                found[number] = derivatives.total(errors) if is_sum else None
            elif number == time or operation == "state":
                found[number] = abs(Real(graph, number))
            elif operation not in _EXACT and any(each is not None for each in errors):
                found[number] = _error(graph, number, errors)
    return [graph.literal(0) if found.get(root) is None else found[root].node for root in roots]
