"""A system of ODEs as C. csrc/ode/paths.h describes what that defines."""

from collections.abc import Callable, Sequence
from string import Template
from typing import NamedTuple

from gpuint._codegen import step_enclosure
from gpuint._codegen.enclosure import BoundWriter
from gpuint._codegen.statements import Writer, as_body, closure_of, indent, number_at, unpacked
from gpuint._ir.graph import ELEMENT, Graph
from gpuint._ir.nodes import Ode, Settings, System
from gpuint._ir.operations import LIBRARY, SOLVERS, SWITCHES, Op
from gpuint._passes import dependence, step_bounds, switches

_LOCAL_WORDS = 224  # a GPU sets local memory aside for every thread that it could ever run
_RESULTS = 4  # of an inner solve, before its last state
_INLINE_NODES = 1500  # of f times its stages, beyond which a GPU calls f

# Its stages, those with dense output, and the terms of that.
_METHODS = {"dopri5": (7, 7, 4), "dop853": (13, 16, 7), "rodas": (8, 8, 3), "rk4": (5, 5, 3)}

_VECTORS = ("initial", "rhs", "event", "when", "screen", "rounding", "jacobian", "dfdt")

_VECTOR = Template("""
$form void gi_ode_$name(const gi_function_job *job, const gi_system *c, const double *t,
                        const double *restrict y, const double *cursor, double *restrict out) {
    GI_MAYBE_UNUSED const int count = GI_LANES;
    GI_MAYBE_UNUSED int failed[GI_LANES] = {0};
$body
}""")

_POSE = Template("""
GI_INLINE void gi_ode_pose(const gi_function_job *job, const gi_system *c, gi_paths *p) {
$body
}""")

_NEXT_BREAK = Template("""
GI_INLINE double gi_ode_next_break(const gi_function_job *job, const gi_system *c, int lane,
                                   double time) {
$body
}""")

_ENCLOSE = Template("""
GI_OUTLINE gi_bound gi_ode_enclose(const gi_function_job *job, gi_system system, int l, double a,
                                   double b, const double *restrict y, double *restrict doubts) {
    GI_MAYBE_UNUSED const gi_system *c = &system;
    GI_MAYBE_UNUSED const double slack = 0;
    GI_MAYBE_UNUSED const gi_samples rows = gi_no_samples();
    int marks = 0;
$body
}""")

_SWITCHES = Template("""
GI_INLINE uint64_t gi_ode_switches(const gi_function_job *job, const gi_system *c, int lane,
                                   double a, double b) {
    GI_MAYBE_UNUSED const double slack = 0;
    GI_MAYBE_UNUSED const gi_samples rows = gi_no_samples();
$body
}""")

_PREPARE = Template("""
GI_INLINE void gi_prepare_system(const gi_function_job *job, int64_t item, int count,
                                 gi_system *c, int *failed) {
$body
}""")


class Room(NamedTuple):
    """The words of workspace that a solve takes in each lane."""

    fixed: int
    equations: int  # each takes one more for each of t_eval
    times: int | None  # the place of their count in the graph's numbers


def _parts(graph: Graph, solver: int) -> tuple[System, Ode, Ode]:
    """Return a solver's attribute, its operands, and which of those are present."""
    system, operands = graph[solver].get(System), graph[solver].operands
    return system, Ode(*operands), Ode(*(graph[each].op is not Op.LITERAL for each in operands))


def _terms(system: System, has: Ode) -> int:
    return _METHODS[system.method][2] if has.event or has.when else 3 * has.screen


def _words(system: System, has: Ode) -> int:
    stages = _METHODS[system.method][has.event or has.when]
    matrix = (2 + system.equations) * (system.method == "rodas")
    return (3 + system.is_relative + stages + _terms(system, has) + matrix) * system.equations


def is_small(graph: Graph, solver: int) -> bool:
    """Say whether a system's vectors are local, and so may be in registers.

    The floors and the guard's terms are not counted, so that they move no system out of there.
    """
    system, _, has = _parts(graph, solver)
    plain = system._replace(is_relative=False), has._replace(screen=False)
    return _words(*plain) <= _LOCAL_WORDS


def room(graph: Graph, solver: int, is_inner: bool) -> Room:
    """Return what a solve needs. The outermost puts its results elsewhere."""
    system, ode, has = _parts(graph, solver)
    fixed = 0 if is_small(graph, solver) else _words(system, has)
    fixed += (_RESULTS + system.equations) * is_inner
    times = graph.place(ode.times) if is_inner and has.when else None
    return Room(fixed, system.equations, times)


class _Emitter:
    """Writes the functions of one system."""

    def __init__(self, graph: Graph, solver: int) -> None:
        self.graph, self.solver = graph, solver
        self.system, self.ode, self.has = _parts(graph, solver)
        self.taken = closure_of(graph, solver)
        self.bound = graph.bits([solver, self.ode.time])
        self.known = {*self.taken, self.ode.time}

    def unpack(self, lane: str | None = None) -> list[str]:
        """Declare the closure's values: for all lanes, or for one."""
        lines = []
        for n in self.taken:
            if self.graph.free[n] and lane is None:
                lines.append(f"GI_MAYBE_UNUSED const double *v{n} = c->v{n};")
                lines += unpacked(self.graph, n, f"v{n}[0]")[1:]
            else:
                place = f"[{lane}]" * bool(self.graph.free[n])
                lines += unpacked(self.graph, n, f"c->v{n}{place}")
        return lines

    def vector(self, name: str, number: int, form: str) -> str:
        """Return the function that fills `out`. An inner failure makes that NaN."""
        graph, items, known = self.graph, self.graph[number].items, set(self.known)
        writer = Writer(graph, self.bound)
        nests = bool(graph.among(self.inside(number), *SOLVERS))
        body = [*self.unpack(), f"GI_MAYBE_UNUSED const double *v{self.ode.time} = t;"]
        body += writer.block(items, self.bound, known)

        def store(first: str) -> list[str]:
            values = ("failed[l] ? NAN : " * nests + writer.value(item) for item in items)
            lines = (f"out[({first}{k}) * GI_STRIDE + l] = {v};" for k, v in enumerate(values))
            return ["GI_EACH {", *indent(lines), "}"]

        body += self.each_item(number, writer, items, self.bound, known, store)
        return _VECTOR.substitute(form=form, name=name, body=as_body(body))

    def each_item(
        self,
        vector: int,
        writer: Writer,
        items: Sequence[int],
        bound: int,
        known: set[int],
        store: Callable[[str], list[str]],
    ) -> list[str]:
        """Store a vector's items, in a loop if it has one. `store` takes the start of a place."""
        if self.graph[vector].op is Op.VECTOR:
            return store("")
        index, count = self.graph[vector].operands[0], self.system.equations // self.system.parts
        inner = writer.block(items, bound | self.graph.free[index], known | {index})
        return [
            f"for (int64_t i{index} = 0; i{index} < {count}; i{index}++) {{",
            f"    GI_MAYBE_UNUSED const double v{index} = (double)i{index};",
            *indent(inner + store(f"i{index} * GI_PARTS_OF_Y + ")),
            "}",
        ]

    def enclose(self) -> str:
        """Return the function that bounds f and the event over a step."""
        graph, ode, ends = self.graph, self.ode, step_bounds.ends(self.graph)
        events = graph[ode.event].items if self.has.event else (graph.literal(1),)
        roots = [*graph[ode.rhs].items, *events]
        *items, event = roots = step_bounds.prepare(graph, ode.time, roots, self.system.equations)
        writer = step_enclosure.StepBoundWriter(graph, [ode.time], graph.free[self.solver], roots)
        bound, known = self.bound | graph.bits(ends), {*self.known, *ends}

        def store(first: str) -> list[str]:
            return [
                f"doubts[({first}{k}) * GI_STRIDE + l] = gi_doubt_of({writer.bound(item)}, &marks);"
                for k, item in enumerate(items)
            ]

        body = [*self.unpack("l"), *writer.start_step(ode.time), *writer.block(roots, bound, known)]
        body += self.each_item(ode.rhs, writer, items, bound, known, store)
        body.append(f"return gi_bound_marked({writer.bound(event)}, marks);")
        return _ENCLOSE.substitute(body=as_body(body))

    def inside(self, root: int) -> list[int]:
        return self.graph.reach([root], lambda number: number not in self.known)

    def is_forced(self) -> bool:
        """Say whether f has a function of time that is no polynomial, sinusoid or switch."""
        graph = self.graph
        timed = switches.of_time_alone(graph, self.inside(self.ode.rhs))
        smooth = (LIBRARY | {Op.DIVIDE}) - SWITCHES - {Op.SIN, Op.COS}
        return bool(graph.bits(graph.among(timed, *smooth)) & graph.free[self.ode.time])

    def foresees(self) -> bool:
        """Say whether a size that is yet to come may set a floor: see csrc/ode/floors.h."""
        nodes, mask = self.inside(self.ode.rhs), self.graph.free[self.ode.time]
        return not self.has.event and dependence.is_linear_system(self.graph, nodes, mask)

    def pose(self) -> str:
        writer = Writer(self.graph, self.bound)
        named = zip(Settings._fields, self.graph[self.ode.settings].items, strict=True)
        lines = [f"p->{name}[l] = {writer.value(number)};" for name, number in named]
        return _POSE.substitute(body=as_body([*self.unpack(), "GI_EACH {", *indent(lines), "}"]))

    def next_break(self) -> str:
        writer, (root,) = Writer(self.graph), self.graph[self.ode.next_break].items
        body = [*self.unpack("lane"), f"GI_MAYBE_UNUSED const double v{self.ode.time} = time;"]
        body += writer.block([root], self.bound, set(self.known))
        return _NEXT_BREAK.substitute(body=as_body([*body, f"return {writer.value(root)};"]))

    def switches(self) -> str:
        time, roots = self.ode.time, list(self.graph[self.ode.switches].items)
        writer = BoundWriter(self.graph, [time], self.graph.free[self.solver], roots)
        body = [*self.unpack("lane"), *writer.variable(time, "gi_bound_along(a, b)")]
        body += writer.block(roots, self.bound, set(self.known))
        bits = (
            f"(uint64_t)({writer.bound(root)}.hi != 0) << {k % 64}" for k, root in enumerate(roots)
        )
        return _SWITCHES.substitute(body=as_body([*body, f"return {' | '.join(bits)};"]))

    def macros(self, record: str) -> dict[str, object]:
        graph, system, ode, has = self.graph, self.system, self.ode, self.has
        stages, words, terms = _METHODS[system.method], _words(system, has), _terms(system, has)
        return {
            "GI_METHOD": f"GI_{system.method.upper()}",
            "GI_STAGES": stages[0],
            "GI_DENSE_STAGES": stages[has.event or has.when],
            "GI_TERMS": terms,
            "GI_EQUATIONS": system.equations,
            "GI_PARTS_OF_Y": system.parts,
            "GI_TIMES": f"({Writer(graph).integer(ode.times)})",
            "GI_RECORD": f"({record})",
            "GI_WORDS": words,
            "GI_IS_SMALL": int(is_small(graph, self.solver)),
            "GI_STRIDE": "GI_LANES" if is_small(graph, self.solver) else "GI_WORK_STRIDE",
            "GI_HAS_EVENT": int(has.event),
            "GI_HAS_TIMES": int(has.when),
            "GI_HAS_ATOLS": int(system.has_atols),
            "GI_HAS_BREAKS": int(graph[graph[ode.next_break].items[0]].op is not Op.LITERAL),
            "GI_HAS_SWITCHES": int(has.switches),
            "GI_HAS_GUARD": int(has.screen),
            "GI_IS_RELATIVE": int(system.is_relative),
            "GI_IS_FORCED": int(self.is_forced()),
            "GI_FORESEES": int(self.foresees()),
            "GI_HAS_DFDT": int(has.dfdt),
            "GI_IS_BY_COLUMN": int(system.is_by_column),
            "GI_SHARES_SWITCHES": int(not graph.free[ode.switches] & ELEMENT),
        }

    def text(self, record: str, is_inner: bool) -> str:
        graph, ode, has, macros = self.graph, self.ode, self.has, self.macros(record)
        fields = [f"v{n}" + "[GI_LANES]" * bool(graph.free[n]) for n in self.taken] or ["none"]
        is_light = len(self.inside(ode.rhs)) * _METHODS[self.system.method][0] <= _INLINE_NODES
        form = "GI_LANES_FORM" if is_light and macros["GI_IS_SMALL"] else "GI_OUTLINE"
        vectors = [name for name in _VECTORS if getattr(has, name)]
        pieces = [
            f"\n#define GI_OWN(word) word##_{self.solver}",
            *(f"#define {name} {value}" for name, value in macros.items()),
            '#include "ode/paths.h"',
            *['#include "ode/bounds.h"'] * (has.switches or has.screen),
            f"typedef struct {{ double {', '.join(fields)}; }} gi_system;",
            self.pose(),
            *(self.vector(name, getattr(ode, name), form) for name in vectors),
            *([self.next_break()] if macros["GI_HAS_BREAKS"] else []),
            *([self.switches()] if has.switches else []),
            *([self.enclose()] if has.screen else []),
            '#include "ode/solver.h"',
        ]
        if is_inner:
            return "\n".join([*pieces, *(f"#undef {name}" for name in ("GI_OWN", *macros))])
        writer = Writer(graph, ELEMENT)
        body = writer.block(self.taken, ELEMENT, set()) + writer.close(self.solver, "c->")
        return "\n".join([*pieces, _PREPARE.substitute(body=as_body(body))])


def system(graph: Graph, solver: int, before: list[Room], is_inner: bool) -> str:
    """Return a system's text. Its workspace follows those `before` it."""
    record = [str(sum(each.fixed for each in before))]
    for each in before:
        if each.times is not None:
            record.append(f"{each.equations} * (int64_t){number_at(each.times)}")
    return _Emitter(graph, solver).text(" + ".join(record), is_inner)
