"""The tangent of each plain operation, for forward.py. One that is zero by its form is None."""

import operator
from collections.abc import Sequence

from gpuint._ir import blame
from gpuint._ir.expressions import Expr, total
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import IS_ZERO, Grid, Table
from gpuint._ir.operations import LOOPS, SWITCHES, Op
from gpuint._ir.records import Derivative, Family, Trait

HUGE = 1e290  # a divisor beyond this may have a tangent that has overflowed


def _times(partial: Expr, tangent: Expr) -> Expr:
    return partial if tangent.node == tangent.graph.literal(1) else partial * tangent


def chain(partial: Expr, tangent: Expr) -> Expr:
    """Return their product. A tangent of 0 stays 0, where the root of 0 would make it NaN."""
    product = _times(partial, tangent)
    return product if product is partial else Op.SELECT(tangent == 0, 0, product)


def chained(graph: Graph, choice: int) -> tuple[int, ...]:
    """Return the partial and the tangent of a SELECT that `chain` has made, and else nothing."""
    (condition, yes, product), zero = graph[choice].operands, graph.literal(0)
    if yes != zero or graph[condition].op is not Op.EQUAL or graph[product].op is not Op.MULTIPLY:
        return ()
    factors = graph[product].operands
    return factors if graph[condition].operands == (factors[1], zero) else ()


def _of_loop(loop: Op, y: Expr, index: Expr, term: Expr, tangent: Expr) -> Expr:
    if loop is Op.SUM:
        return Op.SUM(index, tangent)
    if loop is Op.LOGSUMEXP:
        return Op.SUM(index, Op.EXP(term - y) * tangent)
    if loop is not Op.PROD:
        return Op.SUM(index, Op.SELECT(term == y, tangent, 0)) / Op.SUM(index, term == y)
    return _of_product(index, term, tangent)


def _of_product(index: Expr, term: Expr, tangent: Expr) -> Expr:
    """Divide by no factor that is 0. Those stay in the formula, for its own derivative."""
    is_zero = Op.FROZEN(term) == 0
    others, zeros = Op.PROD(index, Op.SELECT(is_zero, 1, term)), Op.SUM(index, is_zero)
    shares = Op.SUM(index, Op.SELECT(is_zero, 0, tangent / term))
    small, speed, own = (
        Op.SUM(index, Op.SELECT(is_zero, each, 0)) for each in (term, tangent, term * tangent)
    )
    of_two = Op.SELECT(zeros == 2, small * speed - own, 0)
    return others * Op.SELECT(
        zeros == 0, shares, Op.SELECT(zeros == 1, speed + small * shares, of_two)
    )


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


def trichotomy(graph: Graph, condition: int, otherwise: int) -> list[int]:
    """Return a choice's a > b and the a < c that follows it. If b is c, they leave one point."""
    if graph[otherwise].op is not Op.SELECT:
        return []
    first, second = graph[condition], graph[other := graph[otherwise].operands[0]]
    is_pair = first.op is second.op is Op.LESS
    shares = is_pair and any(map(operator.eq, first.operands, second.operands[::-1]))
    return [condition, other] * shares


def _of_quotient(y: Expr, b: Expr, da: Expr | None, db: Expr | None, is_point: bool) -> Expr | None:
    """Keep 0 / 0 one quotient, which the guard knows, and never square a large divisor."""
    if not db:
        return da and da / b
    slope = (da - y * db) / b if da else -y * (db * (1 / b))
    return Op.SELECT(abs(b) > HUGE, da / b if da else 0, slope) if is_point else slope


def _is_smooth_sum(u: Expr) -> bool:
    """Say whether a node is a sum without switches, and so hardly 0 over a whole stretch."""
    graph = u.graph
    is_sum = graph[u.node].op in (Op.ADD, Op.SUBTRACT)
    return is_sum and not graph.among(graph.reach([u.node]), Op.SELECT, *SWITCHES)


def _of_function(
    y: Expr, x: list[Expr], tangents: Sequence[Expr | None], is_point: bool
) -> Expr | None:
    op, terms = y.graph[y.node].op, []
    assert isinstance(op.derivative, tuple)
    is_finite = Trait.SINGULAR not in op.traits or (
        not is_point and not y.graph.free[y.node] & y.graph.systems and _is_smooth_sum(x[0])
    )
    for name, partial, dx in zip(op.operands.split(), op.derivative, tangents, strict=True):
        if dx and partial is Derivative.REFUSED:
            raise blame.refuse(
                f"needs the derivative of {op} by its parameter {name}, which cannot be formed. "
                "Write it as a quad, or fit it with gpuint.tabulate. If that is for "
                'method="rodas", an explicit method needs none'
            )
        if dx and callable(partial):
            terms.append((_times if is_finite else chain)(partial(y, *x), dx))
    return total(terms)


def _of_running(y: Expr, index: Expr, term: Expr, tangent: Expr) -> Expr:
    graph = y.graph
    loop = graph[y.node].get(Op)
    if loop not in (Op.SUM, Op.PROD):
        raise blame.refuse("differentiates a running maximum, minimum or logaddexp of a long array")
    own = tangent if loop is Op.SUM else tangent / term
    running = Expr(graph, graph.add(Op.RUNNING, index.node, own.node, attribute=Op.SUM))
    return running if loop is Op.SUM else y * running


def tangent(
    graph: Graph, number: int, tangents: Sequence[Expr | None], is_point: bool
) -> Expr | None:
    """Return a node's tangent, given its operands'. It `is_point` unless a guard encloses it."""
    node = graph[number]
    op, y, x = node.op, Expr(graph, number), [Expr(graph, n) for n in node.operands]
    if op.derivative is Derivative.FLAT or not any(tangents) or node.attribute == IS_ZERO:
        return None
    if op is Op.DIVIDE:
        return _of_quotient(y, x[1], tangents[0], tangents[1], is_point)
    if isinstance(op.derivative, tuple):
        return _of_function(y, x, tangents, is_point)
    full = [each or y.constant(0) for each in tangents]
    if op.family is Family.LINEAR:
        return total(tangents if op is Op.ADD else [*tangents[:-1], tangents[-1] and -full[-1]])
    if op.family is Family.EXTREME:
        is_second = x[1] > x[0] if op is Op.MAXIMUM else x[0] > x[1]
        return Op.SELECT(is_second, full[1], full[0])
    if op in LOOPS:
        return _of_loop(op, y, x[0], x[1], full[1])
    if op is Op.RUNNING:
        return _of_running(y, x[0], x[1], full[1])
    if op in (Op.POWER_PART, Op.COMPLETED):  # other forms of their first operand
        return tangents[0]
    if op in (Op.STATE, Op.NEXT_KNOT):  # a choice of item, and a hint
        return None
    assert op in (Op.TABLE, Op.GRID), op
    return total(slope * full[k] for k, slope in table_slopes(graph, number, tangents).items())
