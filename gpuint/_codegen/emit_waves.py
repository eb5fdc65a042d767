"""The waves and the amplitudes of an integrand, as csrc/quad/wave_panels.h takes them."""

from string import Template

from gpuint._codegen.enclosure import MAX_WATCHED, BoundWriter
from gpuint._codegen.statements import Writer, as_body
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._ir.recipe import Recipe
from gpuint._passes.waves import KINDS, MOST_FACTORS, Expansion

_WAVES = Template("""
#include "quad/waves.h"
enum { gi_wave_count_$name = $waves };

/* The waves at x. Returns which of the outputs is being integrated. */
GI_INLINE int gi_waves_$name(const gi_function_job *job, const gi_closure_$name *c, double x,
                             gi_wave *waves) {
    GI_MAYBE_UNUSED int failed[GI_LANES] = {0};
$lines
}

#if GI_EXPANDS_WAVES
enum { gi_term_count_$name = $terms, gi_has_bessel_$name = $has_bessel };
GI_TABLE gi_term gi_terms_$name[] = {$table};

GI_OUTLINE double gi_wave_at_$name(int which, double order, double angle) {
$wave_at
}

GI_OUTLINE_ON_CPU void gi_sample_amplitudes_$name(const gi_function_job *job,
                                                  const gi_closure_$name *c, const double *x,
                                                  double *rows) {
    GI_MAYBE_UNUSED int failed[GI_LANES] = {0};
$sample
}

GI_OUTLINE void gi_enclose_amplitudes_$name(const gi_function_job *job, const gi_closure_$name *c,
                                            const gi_bound *x, gi_samples rows, double slack,
                                            gi_bound *out) {
    GI_MAYBE_UNUSED int failed[GI_LANES] = {0};
$enclose
}

#define GI_OWN(word) word##_$name
#include "quad/steady.h"
#undef GI_OWN
#endif
""")

# The statements that begin the integrand's samples, and its enclosure.
_STEADY = "#if GI_EXPANDS_WAVES\nif (c->steady) {{\n    {};\n    return;\n}}\n#endif"


def second_program(header: str) -> str | None:
    """Return the header that expands the waves of another, if that has any."""
    return f"#define GI_EXPANDS_WAVES 1\n{header}" if '"quad/waves.h"' in header else None


def detours(name: str) -> tuple[list[str], list[str]]:
    """Return what makes an integrand stand for its steady part, where its closure says so."""
    sample = _STEADY.format(f"gi_sample_steady_{name}(job, c, x, rows)")
    enclose = _STEADY.format(f"gi_enclose_steady_{name}(job, c, x, rows, slack, out)")
    return sample.splitlines(), enclose.splitlines()


def text(
    graph: Graph,
    name: str,
    recipe: Recipe,
    expansion: Expansion,
    closure: tuple[list[int], list[str]],
    outside: int,
) -> tuple[str, int]:
    """Return the C, and the count of rows that the steady part and the amplitudes fill.

    `closure` has the nodes that the integrand captures, and the statements that unpack them.
    """
    (waves, terms), (taken, unpack), (x,) = expansion, closure, recipe.variables
    writer = Writer(graph)
    fields = [(*wave.rate, *wave.shift, wave.order) for wave in waves]
    wanted = [number for each in fields for number in each]
    lines = [f"GI_MAYBE_UNUSED const double v{x} = x;"]
    lines += writer.block(wanted, outside | graph.free[x], {*taken, x})
    for k, (wave, numbers) in enumerate(zip(waves, fields, strict=True)):
        values = ", ".join(map(writer.value, numbers))
        lines.append(f"waves[{k}] = gi_wave_of({KINDS[wave.op][0]}, {values});")
    output = f"(int)v{graph.add(Op.COMPONENT)}" if len(recipe.outputs) > 1 else "0"

    amplitudes = [term.amplitude for term in terms]
    bounds = BoundWriter(graph, [x], outside, amplitudes)
    samples, bound, known = Writer(graph, bounds.lanes), outside | bounds.lanes, {*taken, x}
    watched = bounds.watch(amplitudes, known, len(terms), MAX_WATCHED) if recipe.guard else []
    sample = [f"GI_MAYBE_UNUSED const double *v{x} = x;"]
    sample += samples.block([*amplitudes, *watched], bound, set(known))
    for row, number in enumerate([*amplitudes, *watched]):
        sample.append(f"GI_EACH rows[{row} * GI_ROW + l] = {samples.value(number)};")
    enclose = bounds.variable(x, "x[0]") + bounds.block(amplitudes, bound, set(known))
    enclose += [f"out[{row}] = {bounds.result(n, row)};" for row, n in enumerate(amplitudes)]

    table = []
    for term in terms:
        factors = ", ".join(map(str, (term.factors + (0,) * MOST_FACTORS)[:MOST_FACTORS]))
        table.append(f"{{{term.output}, {term.part}, {len(term.factors)}, {{{factors}}}}}")
    calls = [f"if (which == {k}) return {_call(wave.op)};" for k, wave in enumerate(waves)]
    return _WAVES.substitute(
        name=name,
        waves=len(waves),
        terms=len(terms),
        has_bessel=int(any(wave.op not in (Op.SIN, Op.COS) for wave in waves)),
        table=", ".join(table),
        lines=as_body([*unpack, *lines, f"return {output};"]),
        wave_at=as_body([*calls, "return NAN;"]),
        sample=as_body(unpack + sample),
        enclose=as_body(unpack + enclose),
    ), len(recipe.outputs[0]) + len(terms) + len(watched)


def _call(op: Op) -> str:
    operands = ["order"] * (KINDS[op][1] is None) + ["angle / GI_PI" if op is Op.SINC else "angle"]
    return op.code.format(*operands, name=op)
