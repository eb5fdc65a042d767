"""What the solver of a system of ODEs needs beyond f: its stops, its guard and its derivatives."""

import functools
import itertools
from collections.abc import Callable, Sequence

from gpuint._base.errors import TraceError
from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Ode, Stiffness, System
from gpuint._ir.operations import SOLVERS, Op
from gpuint._passes import elimination, forward, rounding, screen, sparsity, switches, vectors

_MOST_BY_ENTRY = 16  # equations, of a dense Jacobian
_FEW_COLOURS = 4


def node(graph: Graph, system: System, ode: Ode, rules: forward.Rules) -> int:
    """Return an ODE node, while it is traced. A Jacobian is looked into only when it is needed.

    That of an inner solver is formed here, since its own solvers are yet to be completed.
    """
    system = system._replace(pattern=None, is_by_entry=False)
    if system.method != "rodas" and system.stiffness is not Stiffness.SOLVED:
        return graph.add(Op.ODE, *ode, attribute=system)
    if system.equations >= elimination.LEAST_SPARSE:
        pattern = sparsity.pattern(graph, ode.time, ode.rhs, system.equations)
        system = system._replace(pattern=pattern)
    count = system.equations // system.parts
    if count > elimination.MOST_DENSE and not elimination.of(system):
        if system.method == "rodas":
            raise ValueError(
                f"y0 has {count} equations{' with its sensitivities' * bool(system.values)}, but "
                f"rodas takes {elimination.MOST_DENSE} at most if the Jacobian is dense, or rests "
                "on indices or matrices in the batch"
            )
        system = system._replace(stiffness=Stiffness.IGNORED, pattern=None)
    elif graph.among(graph.varying([ode.rhs], graph.free[ode.time]), *SOLVERS):
        system, ode = _with_any_jacobian(graph, system, ode, rules)
    return graph.add(Op.ODE, *ode, attribute=system)


def complete(graph: Graph, system: System, ode: Ode) -> int:
    """Return an ODE node with all its operands."""
    first, flags = switches.find(graph, ode)
    ode = ode._replace(next_break=graph.add(Op.VECTOR, ode.time, first))
    if flags:
        ode = ode._replace(switches=graph.add(Op.VECTOR, ode.time, *flags))
    if system.method != "rk4":
        ode = _with_error_control(graph, system, ode)
    if graph[ode.jump].op is Op.VECTOR:
        ode = _with_slopes(graph, system, ode)
    if graph[ode.jacobian].op is not Op.VECTOR:
        system, ode = _with_any_jacobian(graph, system, ode, {})
    return graph.add(Op.ODE, *ode, attribute=system)


def _with_any_jacobian(
    graph: Graph, system: System, ode: Ode, rules: forward.Rules
) -> tuple[System, Ode]:
    """Add the Jacobian if a method needs it. "auto" can do without one that cannot be formed."""
    if system.method == "rodas":
        return _with_jacobian(graph, system, ode, rules)
    if system.stiffness is Stiffness.SOLVED:
        try:
            return _with_jacobian(graph, system, ode, rules)
        except TraceError as error:
            blame.withdraw(error)
    is_reported = system.stiffness is Stiffness.REPORTED
    return system if is_reported else system._replace(stiffness=Stiffness.IGNORED), ode


def _with_error_control(graph: Graph, system: System, ode: Ode) -> Ode:
    """Add what an adaptive method needs: the guard's screen, and the rounding of the rhs."""
    if (failures := screen.find(graph, ode, system.equations)) is not None:
        ode = ode._replace(screen=graph.add(Op.VECTOR, ode.time, failures))
    if system.is_relative:
        errors = rounding.bounds(graph, vectors.leaves(graph, ode.rhs), ode.time)
        ode = ode._replace(rounding=vectors.like(graph, ode.rhs, errors))
    return ode


def _tangents(
    graph: Graph,
    time: int,
    roots: Sequence[int],
    seed: Callable[[int], int | None],
    rules: forward.Rules | None = None,
) -> list[int]:
    found = forward.differentiate(graph, roots, time, seed, rules)
    return [graph.literal(0) if each is None else each for each in found]


def _after_state(graph: Graph, system: System, time: int, position: int) -> int:
    """Return an item of the vector that follows y in memory."""
    return graph.add(Op.STATE, time, graph.add(Op.ADD, position, graph.literal(system.equations)))


def _with_slopes(graph: Graph, system: System, ode: Ode) -> Ode:
    """Add the events' derivatives along the path. One that is only rounding is 0."""

    def seed(number: int) -> int:
        if number == ode.time:
            return graph.literal(1)
        return _after_state(graph, system, ode.time, graph[number].operands[1])

    try:
        slopes = _tangents(graph, ode.time, vectors.leaves(graph, ode.event), seed)
    except TraceError:
        raise TraceError(
            "an event has a jump, so every event is differentiated, but one holds an inner quad or "
            "ode.solve, or a special function's order, that depends on t or y. Use fixed_quad or "
            "gpuint.tabulate there"
        ) from None
    zero, margin, kept = graph.literal(0), graph.literal(2**-46), []
    for slope, error in zip(slopes, rounding.bounds(graph, slopes, ode.time), strict=True):
        least = graph.add(Op.MULTIPLY, error, margin)
        is_noise = graph.add(Op.LESS, graph.add(Op.ABSOLUTE, slope), least)
        kept.append(graph.add(Op.SELECT, is_noise, zero, slope))
    return ode._replace(slope=vectors.like(graph, ode.event, kept))


def _with_jacobian(
    graph: Graph, system: System, ode: Ode, rules: forward.Rules
) -> tuple[System, Ode]:
    """Add df/dt, and either each entry of df/dy or its product with the vector that follows y."""
    zero, one, values = graph.literal(0), graph.literal(1), vectors.leaves(graph, ode.rhs)
    tangents = functools.partial(_tangents, graph, ode.time, rules=rules)
    from_memory = functools.partial(_after_state, graph, system, ode.time)

    def by_state(roots: Sequence[int], seed: Callable[[int], int | None]) -> list[int]:
        return tangents(roots, lambda n: None if n == ode.time else seed(graph[n].operands[1]))

    def column(j: int, rows: Sequence[int]) -> list[int]:
        def seed(position: int) -> int | None:
            if graph[position].op is Op.LITERAL:
                return one if graph[position].literal == j else None
            return graph.add(Op.EQUAL, position, graph.literal(j))

        return by_state([values[i] for i in rows], seed)

    sparse, equations = elimination.of(system), range(system.equations)
    is_by_entry = len(values) == system.equations and (
        max(sparse.colours) >= _FEW_COLOURS if sparse else system.equations <= _MOST_BY_ENTRY
    )
    if is_by_entry:
        pairs = [x[:2] for x in sparse.nonzeros] if sparse else itertools.product(*[equations] * 2)
        groups = itertools.groupby(pairs, lambda pair: pair[0])
        entries = [each for j, group in groups for each in column(j, [pair[1] for pair in group])]
        ode = ode._replace(jacobian=graph.add(Op.VECTOR, ode.time, *entries))
    else:
        ode = ode._replace(jacobian=vectors.like(graph, ode.rhs, by_state(values, from_memory)))
    dfdt = tangents(values, lambda number: one if number == ode.time else None)
    if set(dfdt) != {zero}:
        ode = ode._replace(dfdt=vectors.like(graph, ode.rhs, dfdt))
    return system._replace(is_by_entry=is_by_entry), ode
