"""The memory that a system of ODEs takes, as csrc/ode/paths.h lays it out."""

from collections.abc import Iterable
from typing import NamedTuple

from gpuint._codegen import stored
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Ode, Stiffness, System
from gpuint._ir.operations import Op
from gpuint._passes import elimination, groups

# The functions of a system that fill a vector.
VECTORS = ["initial", "rhs", "when", "event", "rules", "jump", "impulse_time", "amounts"]
VECTORS += ["screen", "rounding", "jacobian", "dfdt", "slope", "scales", "changes", "saltation"]

_LOCAL_WORDS = 224  # a GPU sets local memory aside for every thread that it could ever run
_LOCAL_EVENTS = 8
_EVENT_ROWS = 13
_SCALAR_RESULTS = 3  # of an inner solve: see csrc/ode/results.h

# Its stages, those with dense output, and the terms of that.
_METHODS = {"dopri5": (7, 7, 4), "dop853": (13, 16, 7), "rodas": (8, 8, 3), "rk4": (5, 5, 3)}


class Room(NamedTuple):
    """The words of workspace that a solve takes in each lane."""

    fixed: int
    rows: tuple[tuple[int, int], ...]  # a width, and the place of a count in the graph's numbers


class Layout:
    """The sizes of a system's vectors under one method."""

    def __init__(self, graph: Graph, system: System, ode: Ode) -> None:
        has = Ode(*(graph[each].op is not Op.LITERAL for each in ode))
        is_stiff, count = system.method == "rodas", system.equations
        self.system, self.ode = system, ode
        self.has = has if is_stiff else has._replace(jacobian=False, dfdt=False)
        self.stages, dense_stages, terms = _METHODS[system.method]
        interpolates = has.event or has.when
        self.dense_stages = dense_stages if interpolates else self.stages
        self.terms = terms if interpolates else 3 * has.screen

        self.sparse = sparse = elimination.of(system) if is_stiff else None
        self.colours, self.matrix_vectors, products = 0, count, count**3 // 3 + 6 * count**2
        if sparse:
            self.colours = 1 if system.is_by_entry else max(sparse.colours) + 1
            derivatives = len(sparse.nonzeros) if system.is_by_entry else count
            self.matrix_vectors = -((len(sparse.columns) + derivatives) // -count)
            products = sparse.updates + 6 * len(sparse.columns)
        if system.group:  # which has its matrix in common
            self.matrix_vectors = 0
        reads = len(system.pattern) // 4 if system.pattern else count**2
        self.step_cost = 2 + products // (40 * count + 6 * reads)  # in steps of dopri5, roughly

        # The default tolerances, the guard and a few events move no system out of registers.
        plain = 3 + self.dense_stages + terms * interpolates + (2 + self.matrix_vectors) * is_stiff
        is_few = system.events <= _LOCAL_EVENTS
        self.rows = -(count // -(system.group or 1))
        fits = plain * count <= _LOCAL_WORDS and not sparse
        self.is_small = is_few and (self.rows <= groups.MOST_ROWS if system.group else fits)
        vectors = plain + (2 * system.is_relative or has.scales) + self.terms * (not interpolates)
        self.words = vectors * self.rows + _EVENT_ROWS * system.events
        self.workspace = 0 if self.is_small else self.words


def layouts(graph: Graph, solver: int) -> list[Layout]:
    """Return that of a system's method, and of any second one."""
    system, ode = graph[solver].get(System), Ode(*graph[solver].operands)
    second = system._replace(method="rodas", stiffness=Stiffness.IGNORED, group=system.item_threads)
    methods = [system, second] if system.stiffness is Stiffness.SOLVED else [system]
    return [Layout(graph, each, ode) for each in methods]


def stored_values(graph: Graph, solver: int, first: Layout) -> dict[int, dict[int, int]]:
    """Return what each vector's function stores. That comes first in a system's workspace."""
    if (first.is_small and not first.system.group) or not first.system.may_store:
        return {}
    bound, vectors = graph.bits([solver, first.ode.time]), (getattr(first.ode, x) for x in VECTORS)
    return {n: stored.find(graph, n, bound) for n in vectors if graph[n].op is Op.VECTOR}


def room(graph: Graph, methods: list[Layout], lengths: Iterable[int], is_inner: bool) -> Room:
    """Return what a solve needs, given the places of its stored values' lengths.

    The outermost puts its results elsewhere.
    """
    fixed, rows = max(each.workspace for each in methods), [(1, place) for place in lengths]
    system, ode, has = methods[0].system, methods[0].ode, methods[0].has
    if is_inner:
        fixed += _SCALAR_RESULTS + system.equations * (not has.when)
        if has.when:
            rows.append((system.equations, graph.place(ode.times)))
        if has.event:
            rows.append((system.events * (1 + system.equations), graph.place(ode.capacity)))
    return Room(fixed, tuple(rows))
