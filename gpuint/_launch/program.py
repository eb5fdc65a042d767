"""A trace's program. Each new graph is simplified and emitted once, then found by its nodes."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuint._base.aliases import Floats, Integers
from gpuint._codegen import emit
from gpuint._codegen.statements import NUMBERS_IN_JOB as NUMBERS_IN_JOB
from gpuint._codegen.system_layout import Room
from gpuint._compilers import kernels
from gpuint._ir.graph import ELEMENT, MAX_NODES, Graph
from gpuint._ir.nodes import Node, System
from gpuint._ir.operations import SOLVERS, Op
from gpuint._ir.recipe import Recipe
from gpuint._ir.records import Family
from gpuint._passes import gaps, groups, simplify
from gpuint._passes.reroll import Reroller

_MOST_PROGRAMS = 1024  # each kernel of one takes 5 of the 65,530 mappings that Linux allows
_MOST_NODES = 8 * MAX_NODES  # since that limit is on what the user wrote
_MOST_SHARED_ROWS = 1 << 19
_INNER_SAMPLES = 100  # a guess, for each inner integral
_RHS_CALLS = 700  # and for each trajectory


class Program(NamedTuple):
    """A generated header, the programs that feed it, and its cost."""

    header: kernels.Header
    shared: list[tuple["Program", int | None, int]]  # each with the place of its rows, and columns
    nests: bool  # whether it has inner solvers, which may fail
    cost: dict[tuple[int, ...], float]  # nanoseconds, times the numbers at these places
    knots: list[int]  # the places of the counts of its tables of break points
    curves: list[int]  # of those whose knots it cuts at only where that pays
    materialised: list[int]  # and of the vectors that it materialises
    lanes: int
    group: int
    rooms: list[Room]
    with_waves: kernels.Header | None  # to run instead, if an integral asks for it
    wavy_limits: list[int]  # or at once, if a number at one of these places is infinite
    for_groups: list["ForGroups | None"]  # which is empty until a GPU has asked

    @property
    def number(self) -> int:
        """What the runtime knows it by, for as long as the program lives."""
        return self.header.number

    def has_systems(self) -> bool:
        """Say whether it, or a program that feeds it, solves ODEs."""
        return bool(self.rooms) or any(feed.has_systems() for feed, _, _ in self.shared)

    def seconds(self, numbers: Sequence[float]) -> float:
        """Estimate one evaluation on one core."""
        total = 0.0
        for places, nanoseconds in self.cost.items():
            for place in places:
                nanoseconds *= numbers[place]
            total += nanoseconds
        return 1e-9 * total


class ForGroups(NamedTuple):
    """The program in which a GPU's threads share each system of ODEs, and what it reads."""

    program: Program
    more: Floats  # the numbers that follow the trace's
    copies: Integers  # two rows: those among all that are the user's, and where each comes from

    def numbers(self, own: Floats) -> Floats:
        """Return all its numbers, given a call's."""
        numbers = np.concatenate([own, self.more])
        numbers[self.copies[0]] = own[self.copies[1]]
        return numbers


# The oldest makes way, and not the least used: to note a use would hash all its nodes again.
_programs = collections.OrderedDict[tuple[tuple[Node, ...], Recipe], Program]()


def find(graph: Graph, recipe: Recipe) -> Program:
    """Return the program of a trace."""
    if graph.longest_loop > _MOST_SHARED_ROWS:
        recipe = recipe._replace(repeats=False)
    key = (tuple(graph.nodes), recipe)
    program = _programs.get(key)
    if program is None:
        graph.most_nodes = _MOST_NODES
        program = _programs[key] = _build(graph, recipe)
        if len(_programs) > _MOST_PROGRAMS:
            _programs.popitem(last=False)
    return program


def for_groups(program: Program, graph: Graph, recipe: Recipe) -> ForGroups | None:
    """Return that for the trace of a system, unless a thread for each trajectory is faster."""
    if not program.for_groups:
        program.for_groups.append(_build_for_groups(graph, recipe))
    return program.for_groups[0]


def _build_for_groups(graph: Graph, recipe: Recipe) -> ForGroups | None:
    (solver,), count = recipe.parts(), len(graph.numbers)
    if not groups.may_share(graph, solver):
        return None
    graph = graph.fork()
    graph.most_nodes = _MOST_NODES
    reroller = Reroller(graph)
    ode = reroller.system(solver)
    if (system := groups.assign(graph, graph[solver].get(System), ode)) is None:
        return None
    outputs = ((graph.add(Op.ODE, *ode, attribute=system),),)
    copies = np.array([[*reroller.copies], [*reroller.copies.values()]], int)
    built = _build(graph, recipe._replace(outputs=outputs))
    return ForGroups(built, np.array(graph.numbers[count:]), copies)


def _build(graph: Graph, recipe: Recipe) -> Program:
    recipe, hoisted = simplify.simplify(graph, recipe)
    feeds = [(_build(graph, work), count, len(work.outputs)) for work, count in hoisted]
    nodes = graph.reach(recipe.roots())
    solvers = len(graph.among(nodes, *SOLVERS)) - recipe.is_system
    nests = solvers > 0 or any(feed.nests for feed, _, _ in feeds)
    is_quad = len(recipe.variables) == 1
    breaks = graph.reach([recipe.next_break] * bool(recipe.variables))
    knots = [graph.place(graph[n].operands[1]) for n in graph.among(breaks, Op.NEXT_KNOT)]
    lookups = gaps.curves(graph, recipe.variables[0], recipe.parts(), ELEMENT) if is_quad else []
    curves = [graph.place(lookup.knots[0]) for lookup in lookups]
    materialised = [graph.place(graph[n].operands[0]) for n in graph.among(nodes, Op.MATERIALISE)]
    text, lanes, group, rooms, second = emit.emit(graph, recipe)
    cost = _cost(graph, nodes, recipe)
    header, with_waves = kernels.register(text), kernels.register(second) if second else None
    limits = _wavy_limits(graph, recipe) if second and is_quad and not solvers else []
    return Program(
        header,
        feeds,
        nests,
        cost,
        knots,
        curves,
        materialised,
        lanes,
        group,
        rooms,
        with_waves,
        limits,
        [],
    )


def _wavy_limits(graph: Graph, recipe: Recipe) -> list[int]:
    """Return the places of the limits, unless an exponential damps the integrand's waves."""
    nodes = graph.varying(recipe.parts(), graph.free[recipe.variables[0]])
    if any(graph[number].op.family is Family.EXPONENTIAL for number in nodes):
        return []
    return [graph.place(n) for n in graph.among([*recipe.lower, *recipe.upper], Op.NUMBER)]


def _cost(graph: Graph, nodes: list[int], recipe: Recipe) -> dict[tuple[int, ...], float]:
    binders = [n for n in graph.among(nodes, Op.COUNTER, Op.VARIABLE) if n not in recipe.binders()]
    fitting = recipe.fitting
    cost: dict[tuple[int, ...], float] = collections.defaultdict(float)
    for number in nodes:
        free = graph.free[number] & ~ELEMENT
        within = [n for n in binders if free & graph.free[n]]
        key = tuple(map(graph.place, graph.among(within, Op.COUNTER)))
        systems = (free & graph.systems).bit_count()
        repeats = _INNER_SAMPLES ** (len(within) - len(key) - systems) * _RHS_CALLS**systems
        if fitting and free & graph.bits(fitting.indices):
            key += fitting.lengths
        cost[key] += repeats * graph[number].op.cost
    return dict(cost)
