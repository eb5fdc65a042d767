"""The search for an integrand's edges as C: see csrc/quad/walk.h."""

from string import Template

from gpuint._codegen.enclosure import BoundWriter
from gpuint._codegen.statements import Writer, as_body, closure_of, unpack_closure
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Walk

_WALK = Template("""
#include "quad/pieces.h"

enum { gi_side_count_$name = $sides, gi_jump_count_$name = $jumps };
typedef struct { double $fields; } gi_closure_$name;

GI_INLINE gi_closure_$name gi_close_$name($parameters) {
    gi_closure_$name c = {$values};
    return c;
}

GI_OUTLINE void gi_sides_$name(const gi_function_job *job, const gi_closure_$name *c, double x,
                               double *out) {
$sample
}

GI_OUTLINE void gi_bound_sides_$name(const gi_function_job *job, const gi_closure_$name *c,
                                     gi_bound x, gi_bound *out) {
    GI_MAYBE_UNUSED const double slack = 0;
    GI_MAYBE_UNUSED const gi_samples rows = gi_no_samples();
$enclose
}

#define GI_OWN(word) word##_$name
#include "quad/walk.h"
""")


def text(graph: Graph, number: int) -> str:
    """Return the functions of a WALK node."""
    walk, taken = Walk.of(graph[number]), closure_of(graph, number)
    x, sides, outside = walk.variable, list(walk.sides), graph.free[number]
    unpack = unpack_closure(graph, taken)
    samples, bounds = Writer(graph), BoundWriter(graph, [x], outside, sides)
    sample = [*unpack, f"const double v{x} = x;"]
    sample += samples.block(sides, outside | graph.free[x], {*taken, x})
    sample += [f"out[{k}] = {samples.value(n)};" for k, n in enumerate(sides)]
    enclose = [*unpack, *bounds.variable(x, "x")]
    enclose += bounds.block(sides, outside | graph.free[x], {*taken, x})
    enclose += [f"out[{k}] = {bounds.bound(n)};" for k, n in enumerate(sides)]
    fields = [f"v{n}" for n in taken]
    return _WALK.substitute(
        name=number,
        sides=len(sides),
        jumps=graph[number].get(int),
        fields=", ".join(fields) or "none",
        parameters=", ".join(f"double {field}" for field in fields) or "void",
        values=", ".join(fields) or "0",
        sample=as_body(sample),
        enclose=as_body(enclose),
    )
