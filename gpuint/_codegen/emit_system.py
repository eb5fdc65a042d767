"""A system of ODEs as C. csrc/ode/paths.h describes what that defines."""

import itertools
from collections.abc import Callable, Iterable
from string import Template

from gpuint._codegen import step_enclosure
from gpuint._codegen.enclosure import BoundWriter
from gpuint._codegen.statements import Writer, as_body, closure_of, indent, number_at, unpacked
from gpuint._codegen.stored import StoringWriter
from gpuint._codegen.system_layout import (
    VECTORS,
    Layout,
    Room,
    layouts,
    room,
    stored_values,
)
from gpuint._ir.graph import ELEMENT, Graph
from gpuint._ir.nodes import Settings
from gpuint._ir.operations import LIBRARY, SOLVERS, SWITCHES, Op
from gpuint._passes import dependence, step_bounds, switches, vectors

_INLINE_NODES = 1500  # of f times its stages, beyond which a GPU calls f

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

_PREPARE = Template("""
GI_INLINE void gi_prepare_system(const gi_function_job *job, int64_t item, int count,
                                 gi_system *c, int *failed) {
$body
}""")


class _Emitter:
    """Writes the functions of one system, for one method."""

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

    def vector(self, name: str, number: int, form: str) -> str:
        """Return the function that fills `out`. An inner failure makes that NaN."""
        graph, items, known = self.graph, vectors.leaves(self.graph, number), set(self.known)
        writer = StoringWriter(graph, self.bound, self.places)
        nests = bool(graph.among(self.inside(number), *SOLVERS))
        body = [*self.unpack(), f"GI_MAYBE_UNUSED const double *v{self.ode.time} = t;"]
        body += writer.store(self.stored.get(number, {}), known)
        body += writer.block(items, self.bound, known)

        def store(values: dict[str, int]) -> list[str]:
            check = "failed[l] ? NAN : " * nests
            lines = (
                f"out[({at}) * GI_STRIDE + l] = {check}{writer.value(n)};"
                for at, n in values.items()
            )
            return ["GI_EACH {", *indent(lines), "}"]

        body += self.each_item(number, writer, self.bound, known, store)
        return _VECTOR.substitute(form=form, name=name, body=as_body(body))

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
        for item, first in vectors.places(graph, vector):
            if graph[item].op is not Op.FILL:
                singles[str(first)] = item
                continue
            index, count, items = graph[item].operands[0], graph[item].get(int), graph[item].items
            inner = writer.block(items, bound | graph.free[index], known | {index})
            values = {f"i{index} * {len(items)} + {first + k}": n for k, n in enumerate(items)}
            loops += [
                f"for (int64_t i{index} = 0; i{index} < {count}; i{index}++) {{",
                f"    GI_MAYBE_UNUSED const double v{index} = (double)i{index};",
                *indent(inner + store(values)),
                "}",
            ]
        return (store(singles) if singles else []) + loops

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
                f"doubts[({at}) * GI_STRIDE + l] = gi_doubt_of({writer.bound(n)}, &marks);"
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

    def macros(self) -> dict[str, object]:
        graph, system, ode, has, layout = self.graph, self.system, self.ode, self.has, self.layout
        count = Writer(graph).integer
        return {
            "GI_METHOD": f"GI_{system.method.upper()}",
            "GI_STAGES": layout.stages,
            "GI_DENSE_STAGES": layout.dense_stages,
            "GI_TERMS": layout.terms,
            "GI_EQUATIONS": system.equations,
            "GI_PARTS_OF_Y": system.parts,
            "GI_EVENTS": system.events,
            "GI_TIMES": f"({count(ode.times)})",
            "GI_IMPULSES": f"({count(ode.impulses)})",
            "GI_CAPACITY": f"({count(ode.capacity)})",
            "GI_WORDS": layout.words,
            "GI_IS_SMALL": int(layout.is_small),
            "GI_STRIDE": "GI_LANES" if layout.is_small else "GI_WORK_STRIDE",
            "GI_STIFFNESS": f"GI_{system.stiffness.name}",
            "GI_HAS_TIMES": int(has.when),
            "GI_HAS_JUMPS": int(has.jump),
            "GI_HAS_IMPULSES": int(has.amounts),
            "GI_HAS_ATOLS": int(system.has_atols),
            "GI_HAS_BREAKS": int(graph[graph[ode.next_break].items[0]].op is not Op.LITERAL),
            "GI_HAS_SWITCHES": int(has.switches),
            "GI_HAS_GUARD": int(has.screen),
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
        ode, has = self.ode, self.has
        is_light = len(self.inside(ode.rhs)) * self.layout.stages <= _INLINE_NODES
        form = "GI_LANES_FORM" if is_light and self.layout.is_small else "GI_OUTLINE"
        return [
            *(f"#define {name} {value}" for name, value in macros.items()),
            f"typedef gi_closure_{self.solver} gi_system;",
            *self.tables(),
            self.pose(),
            *(
                self.vector(name, getattr(ode, name), form)
                for name in VECTORS
                if getattr(has, name)
            ),
            *([self.next_break()] if macros["GI_HAS_BREAKS"] else []),
            *([self.switches()] if has.switches else []),
            *([self.enclose()] if has.screen else []),
            '#include "ode/solver.h"',
        ]


def system(graph: Graph, solver: int, before: list[Room], is_inner: bool) -> tuple[str, Room]:
    """Return a system's text and its workspace, which follows those `before` it."""
    first, *second = methods = layouts(graph, solver)
    stored = stored_values(graph, solver, first)
    lengths = {n: graph.place(index) for each in stored.values() for n, index in each.items()}
    rows = (f"{n} * (int64_t){number_at(place)}" for each in before for n, place in each.rows)
    start, places = " + ".join([str(sum(each.fixed for each in before)), *rows]), {}
    for number, place in lengths.items():
        places[number], start = start, f"{start} + (int64_t){number_at(place)}"
    taken, has = closure_of(graph, solver), first.has
    fields = [f"v{n}" + "[GI_LANES]" * bool(graph.free[n]) for n in taken] or ["none"]
    shared: dict[str, object] = {
        "GI_IS_INNER": int(is_inner),
        "GI_VECTORS_AT": f"({start})",
        "GI_RESULTS_AT": f"({start} + {max(each.workspace for each in methods)})",
    }
    pieces = [
        '\n#undef GI_OWN\n#include "ode/paths.h"',
        *['#include "ode/bounds.h"'] * (has.switches or has.screen),
        f"typedef struct {{ double {', '.join(fields)}; }} gi_closure_{solver};",
    ]
    for layout in [*second, first]:
        emitter = _Emitter(graph, solver, layout, stored, places)
        suffix = "_stiff" * (layout is not first)
        macros = {"GI_OWN(word)": f"word##_{solver}{suffix}", **shared, **emitter.macros()}
        if layout is first and second:
            macros |= {
                "GI_STIFF(word)": f"word##_{solver}_stiff",
                "GI_STEP_COST": second[0].step_cost,
            }
        pieces += emitter.text(macros) + ['#include "ode/entry.h"'] * (layout is first)
        if is_inner or layout is not first:
            pieces += [f"#undef {name.removesuffix('(word)')}" for name in macros]
    if not is_inner:
        writer = Writer(graph, ELEMENT)
        body = writer.block(taken, ELEMENT, set()) + writer.close(solver, "c->")
        pieces.append(_PREPARE.substitute(body=as_body(body)))
    return "\n".join(pieces), room(graph, methods, lengths.values(), is_inner)
