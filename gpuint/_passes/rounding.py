"""How far rounding may move the values of a system of ODEs: a running error bound.

See Higham, "Accuracy and Stability of Numerical Algorithms" (2002), section 3.3.
"""

from collections.abc import Sequence

from gpuint._ir.expressions import Expr, total
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._ir.records import Derivative, Family
from gpuint._passes import dependence, derivatives

_PER_EPSILON = 2.0**52


def _error(graph: Graph, number: int, errors: list[Expr | None]) -> Expr | None:
    """Return a node's bound, given its operands'. That of a constant is None."""
    op, y, x = (
        graph[number].op,
        Expr(graph, number),
        [Expr(graph, n) for n in graph[number].operands],
    )
    full = [each or y.constant(0) for each in errors]
    if op in (Op.NEGATIVE, Op.ABSOLUTE, Op.COPYSIGN):
        return errors[0]
    if op is Op.SELECT:
        return Op.SELECT(x[0], full[1], full[2])
    if op.family is Family.EXTREME:
        # An operand counts if it is chosen, or is within its own rounding of that.
        a, b = (full[k] - abs(y - x[k]) * _PER_EPSILON for k in (0, 1))
        return Op.SELECT(Op.ISNAN(a), b, Op.SELECT(Op.ISNAN(b), a, Op.MAXIMUM(a, b)))
    if op.family is Family.LINEAR:
        return total(each or abs(y) for each in errors)
    if op is Op.LOGSUMEXP:
        return abs(y) + Op.AMAX(x[0], Op.EXP(x[1] - y) * full[1])
    if op in (Op.SUM, Op.AMAX, Op.AMIN):
        return (Op.SUM if op is Op.SUM else Op.AMAX)(x[0], full[1])
    if op in (Op.TABLE, Op.GRID):
        slopes = derivatives.table_slopes(graph, number, errors)
        return sum((abs(slope) * full[k] for k, slope in slopes.items()), abs(y))
    bound, partials = abs(y), op.derivative if isinstance(op.derivative, tuple) else ()
    for partial, error in zip(partials, errors, strict=False):
        if callable(partial) and error:
            term = abs(partial(y, *x)) * error
            bound += term if op in (Op.MULTIPLY, Op.SQUARE) else Op.SELECT(error == 0, 0, term)
    return bound


def bounds(graph: Graph, roots: Sequence[int], time: int) -> list[int]:
    """Return the bounds of some nodes, over float64's epsilon. Both t and y are taken as rounded.

    Inner solves are not repeated for this, so what rests on one counts as a constant.
    """
    found: dict[int, Expr | None] = {}
    nodes = graph.varying(roots, graph.free[time])
    opaque = dependence.resting_on(graph, nodes)
    for number in nodes:
        op, errors = graph[number].op, [*map(found.get, graph[number].operands)]
        if number in opaque:
            found[number] = total(errors) if op in (Op.ADD, Op.SUBTRACT) else None
        elif number == time or op is Op.STATE:
            found[number] = abs(Expr(graph, number))
        elif (op.derivative is not Derivative.FLAT or op is Op.SOLVED) and any(errors):
            found[number] = _error(graph, number, errors)
    return [error.node if error else graph.literal(0) for error in map(found.get, roots)]
