"""A system of ODEs as C: its memory, and a solver for each of its methods."""

from string import Template

from gpuint._codegen import group_layout
from gpuint._codegen.emit_functions import Emitter
from gpuint._codegen.emit_group import GroupEmitter
from gpuint._codegen.statements import Writer, as_body, closure_of, number_at
from gpuint._codegen.system_layout import Room, layouts, room, stored_values
from gpuint._ir.graph import ELEMENT, Graph

_PREPARE = Template("""
GI_INLINE void gi_prepare_system(const gi_function_job *job, int64_t item, int count,
                                 gi_system *c, int *failed) {
$body
}""")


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
        kind = GroupEmitter if layout.system.group else Emitter
        emitter = kind(graph, solver, layout, stored, places)
        suffix = "_stiff" * (layout is not first)
        macros = {"GI_OWN(word)": f"word##_{solver}{suffix}", **shared, **emitter.macros()}
        if layout.system.group:
            macros |= {"GI_GROUP": layout.system.group, **group_layout.of(layout, start).places}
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
    taken_room = room(graph, methods, lengths.values(), is_inner)
    if first.system.group:
        words = max(group_layout.of(each, start).workspace for each in methods)
        taken_room = taken_room._replace(fixed=words or int(bool(lengths)))
    return "\n".join(pieces), taken_room
