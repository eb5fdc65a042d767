"""The functions and macros of a system of ODEs, for one method, as csrc/ode/paths.h lists them."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable
from string import Template

from gpuint._codegen import step_enclosure
from gpuint._codegen.enclosure import BoundWriter
from gpuint._codegen.statements import Writer, as_body, closure_of, indent, unpacked
from gpuint._codegen.stored import StoringWriter
from gpuint._codegen.system_layout import VECTORS, Layout
from gpuint._ir.graph import ELEMENT, Graph
from gpuint._ir.nodes import Settings
from gpuint._ir.operations import LIBRARY, SOLVERS, SWITCHES, Op
from gpuint._passes import dependence, step_bounds, switches, vectors

_INLINE_NODES = 1500  # of f times its stages, beyond which a GPU calls f
_OF_TWO_POINTS = ("changes", "saltation")

_VECTOR = Template("""
$form void gi_ode_$name(const gi_function_job *job, const gi_system *c, const double *t,
                        const double *restrict y, const double *cursor,$later
                        double *restrict out) {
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
GI_OUTLINE int gi_ode_enclose(const gi_function_job *job, gi_system system, int l, double a,
                              double b, const double *restrict y, double *restrict doubts) {
    GI_MAYBE_UNUSED const gi_system *c = &system;
    GI_MAYBE_UNUSED const double slack = 0;
    GI_MAYBE_UNUSED const gi_samples rows = gi_no_samples();
    int marks = 0;
$body
    return marks;
}""")

_SWITCHES = Template("""
GI_INLINE uint64_t gi_ode_switches(const gi_function_job *job, const gi_system *c, int lane,
                                   double a, double b) {
    GI_MAYBE_UNUSED const double slack = 0;
    GI_MAYBE_UNUSED const gi_samples rows = gi_no_samples();
$body
}""")


def vector_function(form: str, name: str, body: list[str]) -> str:
    """Return one of the functions that fill a vector."""
    later = " const double *later," * (name in _OF_TWO_POINTS)
    return _VECTOR.substitute(form=form, name=name, later=later, body=as_body(body))


class Emitter:
    """Writes the functions of one system, for one method."""

    Body = Callable[[], tuple[list[str], list[str]]]  # writes what a pass computes, and stores

    def __init__(
        self,
        graph: Graph,
        solver: int,
        layout: Layout,
        stored: dict[int, dict[int, int]],
        places: dict[int, str],
    ) -> None:
        self.graph, self.solver, self.layout = graph, solver, layout
        self.stored, self.places = stored, places
        self.system, self.ode, self.has = layout.system, layout.ode, layout.has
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

    def writer(self) -> StoringWriter:
        """Return one for a function that fills a vector."""
        return StoringWriter(self.graph, self.bound, self.places)

    def prologue(self, vector: int, writer: StoringWriter, known: set[int]) -> list[str]:
        """Compute all that a vector needs outside its FILLs."""
        body = [*self.unpack(), f"GI_MAYBE_UNUSED const double *v{self.ode.time} = t;"]
        body += writer.store(self.stored.get(vector, {}), known)
        return body + writer.block(vectors.leaves(self.graph, vector), self.bound, known)

    def fill(self, vector: int) -> list[str]:
        """Fill `out`. An inner failure makes that NaN."""
        own, known = self.writer(), set(self.known)
        check = "failed[l] ? NAN : " * bool(self.graph.among(self.inside(vector), *SOLVERS))

        def store(values: dict[str, int]) -> list[str]:
            lines = (
                f"out[({at}) * GI_PITCH + l] = {check}{own.value(n)};" for at, n in values.items()
            )
            return ["GI_EACH {", *indent(lines), "}"]

        body = self.prologue(vector, own, known)
        return body + self.each_item(vector, own, self.bound, known, store)

    def vector(self, name: str) -> str:
        """Return the function of one of VECTORS."""
        is_light = len(self.inside(self.ode.rhs)) * self.layout.stages <= _INLINE_NODES
        form = "GI_LANES_FORM" if is_light and self.layout.is_small else "GI_OUTLINE"
        return vector_function(form, name, self.fill(getattr(self.ode, name)))

    def each_item(
        self,
        vector: int,
        writer: Writer,
        bound: int,
        known: set[int],
        store: Callable[[dict[str, int]], list[str]],
    ) -> list[str]:
        """Store a vector, with a loop for each FILL. `store` takes values by their places."""
        graph, singles, loops = self.graph, {}, []

        def body(fill: int, first: int) -> tuple[list[str], list[str]]:
            index, items = graph[fill].operands[0], graph[fill].items
            lines = [f"GI_MAYBE_UNUSED const double v{index} = (double)i{index};"]
            lines += writer.block(items, bound | graph.free[index], known | {index})
            values = {f"i{index} * {len(items)} + {first + k}": n for k, n in enumerate(items)}
            return lines, store(values)

        for item, first in vectors.places(graph, vector):
            if graph[item].op is Op.FILL:
                loops += self.passes(item, writer, functools.partial(body, item, first))
            else:
                singles[str(first)] = item
        return (self.singles(store(singles)) if singles else []) + loops

    def singles(self, stores: list[str]) -> list[str]:
        """Store the items that are in no FILL."""
        return stores

    def passes(self, fill: int, writer: Writer, body: Body) -> list[str]:
        """Return the loop of a FILL."""
        i, count = f"i{self.graph[fill].operands[0]}", self.graph[fill].get(int)
        lines = indent(itertools.chain(*body()))
        return [f"for (int64_t {i} = 0; {i} < {count}; {i}++) {{", *lines, "}"]

    def enclose(self) -> str:
        """Return the function that bounds f and the events over a step."""
        graph, ode, ends = self.graph, self.ode, step_bounds.ends(self.graph)
        values = vectors.leaves(graph, ode.rhs)
        roots = [*values, *vectors.leaves(graph, ode.event)]
        roots = step_bounds.prepare(graph, ode.time, roots, self.system.equations)
        writer = step_enclosure.StepBoundWriter(graph, [ode.time], graph.free[self.solver], roots)
        bound, known = self.bound | graph.bits(ends), {*self.known, *ends}

        def store(values: dict[str, int]) -> list[str]:
            return [
                f"doubts[({at}) * GI_PITCH + l] = gi_doubt_of({writer.bound(n)}, &marks);"
                for at, n in values.items()
            ]

        body = [*self.unpack("l"), *writer.start_step(ode.time), *writer.block(roots, bound, known)]
        body += self.each_item(vectors.like(graph, ode.rhs, roots), writer, bound, known, store)
        body += [f"marks |= gi_marks_of_event({writer.bound(n)});" for n in roots[len(values) :]]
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

    def tables(self) -> Iterable[str]:
        """Yield the tables of csrc/ode/sparse.h."""
        if (sparse := self.layout.sparse) is None:
            return
        ends = dict(zip(sparse.order, sparse.starts[1:], strict=True))
        sizes = [0] * self.layout.colours
        for column, _, _ in sparse.nonzeros:
            sizes[0 if self.system.is_by_entry else sparse.colours[column]] += 1
        rows = [row for _, row, _ in sparse.nonzeros]
        tables: dict[str, Iterable[int]] = {
            **{name: getattr(sparse, name) for name in ("order", "starts", "columns", "diagonals")},
            "ends": map(ends.__getitem__, range(len(ends))),
            "colours": sparse.colours,
            "batches": itertools.accumulate(sizes, initial=0),
            "sources": range(len(rows)) if self.system.is_by_entry else rows or [0],
            "targets": [entry for _, _, entry in sparse.nonzeros] or [0],
        }
        for name, values in tables.items():
            yield f"GI_FOLDED int gi_ode_{name}[] = {{{', '.join(map(str, values))}}};"

    def tries_unheard(self) -> int:
        """Return how many tries may pass before the solver listens for Ctrl-C."""
        return 256 if self.layout.is_small else 2

    def macros(self) -> dict[str, object]:
        graph, system, ode, has, layout = self.graph, self.system, self.ode, self.has, self.layout
        count = Writer(graph).integer
        return {
            "GI_METHOD": f"GI_{system.method.upper()}",
            "GI_STAGES": layout.stages,
            "GI_DENSE_STAGES": layout.dense_stages,
            "GI_TERMS": layout.terms,
            "GI_EQUATIONS": system.equations,
            "GI_VALUES": system.values or system.equations,
            "GI_VALUE_WEIGHT": math.sqrt(
                max(system.equations / (2 * system.values or math.inf), 1)
            ),
            "GI_PARTS_OF_Y": system.parts,
            "GI_EVENTS": system.events,
            "GI_TIMES": f"({count(ode.times)})",
            "GI_IMPULSES": f"({count(ode.impulses)})",
            "GI_CAPACITY": f"({count(ode.capacity)})",
            "GI_WORDS": layout.words,
            "GI_IS_SMALL": int(layout.is_small),
            "GI_ROWS": layout.rows,
            "GI_STRIDE": "GI_LANES" if layout.is_small else system.group or "GI_WORK_STRIDE",
            "GI_PITCH": 1 if system.group else "GI_STRIDE",
            "GI_TRIES_UNHEARD": self.tries_unheard(),
            "GI_STIFFNESS": f"GI_{system.stiffness.name}",
            "GI_HAS_TIMES": int(has.when),
            "GI_HAS_JUMPS": int(has.jump),
            "GI_HAS_IMPULSES": int(has.amounts),
            "GI_HAS_ATOLS": int(system.has_atols),
            "GI_HAS_BREAKS": int(graph[graph[ode.next_break].items[0]].op is not Op.LITERAL),
            "GI_HAS_SWITCHES": int(has.switches),
            "GI_HAS_GUARD": int(has.screen),
            "GI_HAS_SCALES": int(has.scales),
            "GI_HAS_CROSSINGS": int(has.saltation),
            "GI_HAS_DFDT": int(has.dfdt),
            "GI_IS_RELATIVE": int(system.is_relative),
            "GI_IS_FORCED": int(self.is_forced()),
            "GI_FORESEES": int(self.foresees()),
            "GI_SHARES_SWITCHES": int(not graph.free[ode.switches] & ELEMENT),
            "GI_IS_BY_ENTRY": int(system.is_by_entry),
            "GI_MATRIX_VECTORS": layout.matrix_vectors,
            "GI_ENTRIES": len(layout.sparse.columns) if layout.sparse else 0,
            "GI_COLOURS": layout.colours,
        }

    def text(self, macros: dict[str, object]) -> list[str]:
        """Return its functions and its solver, for which these macros are defined."""
        has = self.has
        return [
            *(f"#define {name} {value}" for name, value in macros.items()),
            f"typedef gi_closure_{self.solver} gi_system;",
            '#include "ode/rows.h"',
            *self.tables(),
            self.pose(),
            *(self.vector(name) for name in VECTORS if getattr(has, name)),
            *([self.next_break()] if macros["GI_HAS_BREAKS"] else []),
            *([self.switches()] if has.switches else []),
            *([self.enclose()] if has.screen else []),
            '#include "ode/solver.h"',
        ]
