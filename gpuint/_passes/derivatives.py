"""Derivatives of a graph's nodes, in forward mode. One that is zero by its form is None."""

from collections.abc import Callable, Sequence

from gpuint._ir import blame
from gpuint._ir.expressions import Expr, total
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Grid, Table
from gpuint._ir.operations import LOOPS, Op
from gpuint._ir.records import Derivative, Family, Trait


def _chain(partial: Expr, tangent: Expr, is_finite: bool) -> Expr:
    """Return their product. A tangent of 0 stays 0, where the root of 0 would make it NaN."""
    if tangent.node == tangent.graph.literal(1):
        return partial
    product = partial * tangent
    return product if is_finite else Op.SELECT(tangent == 0, 0, product)


def _of_loop(loop: Op, y: Expr, index: Expr, term: Expr, tangent: Expr) -> Expr:
    if loop is Op.SUM:
        return Op.SUM(index, tangent)
    if loop is Op.LOGSUMEXP:
        return Op.SUM(index, Op.EXP(term - y) * tangent)
    if loop is not Op.PROD:
        return Op.SUM(index, Op.SELECT(term == y, tangent, 0)) / Op.SUM(index, term == y)
    is_zero = term == 0
    others, zeros = Op.PROD(index, Op.SELECT(is_zero, 1, term)), Op.SUM(index, is_zero)
    shares = Op.SUM(index, Op.SELECT(is_zero, 0, tangent / term))
    at_zero = Op.SUM(index, Op.SELECT(is_zero, tangent, 0))
    return others * Op.SELECT(zeros == 0, shares, Op.SELECT(zeros == 1, at_zero, 0))


def table_slopes(graph: Graph, table: int, moves: Sequence[object]) -> dict[int, Expr]:
    """Return a lookup's derivatives by the operands that move, by their places. None is 0."""
    node, slopes = graph[table], {}
    if node.op is Op.GRID:
        for axis in range(len(node.get(Grid).orders)):
            if moves[3 * axis] and (grid := node.get(Grid).derivative(axis)):
                slopes[3 * axis] = graph.add(Op.GRID, *node.operands, attribute=grid)
    elif moves[0] and (own := node.get(Table)).degree:
        slopes[0] = graph.add(Op.TABLE, *node.operands, attribute=own._replace(order=own.order + 1))
    return {place: Expr(graph, slope) for place, slope in slopes.items()}


def _tangent(graph: Graph, number: int, tangents: list[Expr | None]) -> Expr | None:
    op, y, x = (
        graph[number].op,
        Expr(graph, number),
        [Expr(graph, n) for n in graph[number].operands],
    )
    full = [each or y.constant(0) for each in tangents]
    if op.derivative is Derivative.REFUSED:
        raise blame.refuse(
            'uses method="rodas", which cannot differentiate an inner quad or ode.solve that '
            "depends on t or y. Use fixed_quad or a table there, or an explicit method"
        )
    if isinstance(op.derivative, tuple):
        terms = []
        for name, partial, dx in zip(op.operands.split(), op.derivative, tangents, strict=True):
            if dx and partial is Derivative.REFUSED:
                raise blame.refuse(
                    f'uses method="rodas", which cannot differentiate {op} by its parameter '
                    f"{name}, and that depends on t or y. Use an explicit method"
                )
            if dx and callable(partial):
                terms.append(_chain(partial(y, *x), dx, Trait.FINITE_SLOPE in op.traits))
        return total(terms)
    if op.family is Family.LINEAR:
        return total(tangents if op is Op.ADD else [*tangents[:-1], tangents[-1] and -full[-1]])
    if op is Op.SELECT:
        return Op.SELECT(x[0], full[1], full[2])
    if op.family is Family.EXTREME:
        return Op.SELECT(y == x[0], full[0], full[1])
    if op in LOOPS:
        return _of_loop(op, y, x[0], x[1], full[1])
    assert op in (Op.TABLE, Op.GRID), op
    return total(slope * full[k] for k, slope in table_slopes(graph, number, tangents).items())


def differentiate(
    graph: Graph, roots: Sequence[int], binder: int, seed: Callable[[int], int | None]
) -> list[int | None]:
    """Return the roots' derivatives, given those of a system's time and of its STATE nodes."""
    found: dict[int, Expr | None] = {}
    for number in graph.varying(roots, graph.free[binder]):
        node = graph[number]
        tangents = [*map(found.get, node.operands)]
        if number == binder or (node.op is Op.STATE and node.operands[0] == binder):
            found[number] = None if (given := seed(number)) is None else Expr(graph, given)
        elif node.op.derivative is not Derivative.FLAT and any(tangents):
            found[number] = _tangent(graph, number, tangents)
    return [tangent.node if tangent else None for tangent in map(found.get, roots)]
