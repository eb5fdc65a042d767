"""A simplified graph as the header "function.h". function/support.h describes what it defines."""

import collections
from collections.abc import Sequence

from gpuint._trace.enclosure import BoundWriter
from gpuint._trace.graph import ELEMENT, NEXT_BREAK, Graph, Recipe
from gpuint._trace.scalars import LIBRARY
from gpuint._trace.simplify import roots_of
from gpuint._trace.statements import Writer, captures, closure_of, indent

_JOB = "const gi_function_job *job"
_NO_LANES = "GI_MAYBE_UNUSED int failed[GI_LANES] = {0};"
_CROWD = 24  # calls of library functions, beyond which a GPU keeps them out of line


def emit(graph: Graph, recipe: Recipe) -> str:
    """Return the header's text."""
    nodes = graph.reach(roots_of(recipe))
    size = len(nodes) + 2 * len(recipe.outputs)  # each may take an array on a thread's stack
    lines = [
        f"#define GI_CPU_LANES {24 if size < 1000 else 8 if size < 3000 else 2}",
        f"#define GI_DIMENSIONS {len(recipe.variables)}",
        *["#define GI_CROWDED"] * (sum(graph.nodes[n][0] in LIBRARY for n in nodes) > _CROWD),
        '#include "function/support.h"',
    ]
    solvers = [number for number in nodes if graph.nodes[number][0] == "quad"]
    if solvers or recipe.variables:
        lines += ['#include "function/bounds.h"', '#include "quad/serial.h"']
    for number in solvers:
        node = graph.nodes[number]
        parts, taken = node[NEXT_BREAK + 1 :], closure_of(graph, number)
        inner = Recipe((parts,), 0, False, node[2:3], next_break=node[NEXT_BREAK], guard=node[1][1])
        lines += _integrand(graph, str(number), inner, taken, graph.free[number])
    lines += _problem(graph, recipe) if recipe.variables else _values(graph, recipe)
    return "\n".join(lines) + "\n"


def _function(head: str, body: Sequence[str]) -> list[str]:
    return ["", head + " {", *indent(body), "}"]


def _values(graph: Graph, recipe: Recipe) -> list[str]:
    writer, roots = Writer(graph, ELEMENT), roots_of(recipe)
    body = writer.block(roots, ELEMENT, set())
    body += [f"GI_EACH out[{k} * GI_LANES + l] = {writer.value(n)};" for k, n in enumerate(roots)]
    head = f"GI_INLINE void gi_evaluate({_JOB}, int64_t item, int count, double *out, int *failed)"
    return [f"#define GI_OUTPUTS {len(roots)}", *_function(head, body)]


def _problem(graph: Graph, recipe: Recipe) -> list[str]:
    """The outermost integrand, and what an element computes once for all its samples."""
    parts = [part for output in recipe.outputs for part in output]
    which = [graph.add("component", None)] * (len(recipe.outputs) > 1)
    taken = captures(graph, [*parts, recipe.next_break, *which], ELEMENT)
    writer = Writer(graph)
    body = [_NO_LANES, *writer.block([*taken, *recipe.lower, *recipe.upper], ELEMENT, set())]
    for name, limits in (("lower", recipe.lower), ("upper", recipe.upper)):
        body += [f"{name}[{d}] = {writer.value(limit)};" for d, limit in enumerate(limits)]
    body += [f"*c = gi_close_top({', '.join(map(writer.value, taken))});", "return failed[0];"]
    head = f"GI_INLINE int gi_prepare({_JOB}, int64_t item, gi_closure_top *c, double *lower, double *upper)"
    return [*_integrand(graph, "top", recipe, taken, ELEMENT), *_function(head, body)]


def _integrand(
    graph: Graph, name: str, recipe: Recipe, taken: list[int], outside: int
) -> list[str]:
    """A closure, and the functions that sample and enclose the integrand and find its breaks."""
    outputs, variables = recipe.outputs, recipe.variables
    parts = [part for output in outputs for part in output]
    bounds = BoundWriter(graph, variables, outside, parts)
    samples, bound = Writer(graph, bounds.lanes), outside | bounds.lanes
    unpack = [f"GI_MAYBE_UNUSED const double v{number} = c->v{number};" for number in taken]
    sample, enclose = [*unpack], [_NO_LANES, *unpack]
    for d, number in enumerate(variables):
        sample.append(f"GI_MAYBE_UNUSED const double *v{number} = x + {d} * GI_LANES;")
        enclose.append(f"GI_MAYBE_UNUSED gi_bound b{number} = x[{d}];")
        enclose += bounds.finish(number)

    def write(roots: list[int], known: set[int], row: int) -> tuple[list[str], list[str], int]:
        watched = bounds.watch(roots, known, row, len(outputs[0])) if recipe.guard else []
        enclosed = bounds.block(roots, bound, set(known))
        sampled = samples.block([*roots, *watched], bound, sampled_nodes := set(known))
        sampled += [f"GI_EACH rows[{bounds.rows[n]} * GI_ROW + l] = v{n}[l];" for n in watched]
        # A watched gap is sampled, but has no bound of its own, so a later use computes both anew.
        known.update(sampled_nodes.intersection(graph.reach(roots)))
        return sampled, enclosed, row + len(watched)

    # What several values need comes first. Each value is an integral of its own, and computes the rest.
    known, rows = {*taken, *variables}, len(outputs[0])
    users = collections.Counter(n for output in outputs for n in graph.reach(output, bounds.varies))
    common = [n for n, count in users.items() if count > 1 and not graph.free[n] & ~bound]
    sampled, enclosed, first_row = write(common, known, rows)
    sample, enclose, rows = sample + sampled, enclose + enclosed, first_row
    for k, output in enumerate(outputs):
        shared_rows = dict(bounds.rows)
        sampled, enclosed, end = write(list(output), set(known), first_row)
        sampled += [
            f"GI_EACH rows[{p} * GI_ROW + l] = {samples.value(n)};" for p, n in enumerate(output)
        ]
        enclosed += [f"out[{p}] = {bounds.bound(n)};" for p, n in enumerate(output)]
        bounds.rows, rows = shared_rows, max(rows, end)
        test = f"if (v{graph.add('component', None)} == {k}) " * (k + 1 < len(outputs))
        sample += [f"{'else ' * (k > 0)}{test}{{", *indent(sampled), "}"]
        enclose += [f"{'else ' * (k > 0)}{test}{{", *indent(enclosed), "}"]

    scalars = Writer(graph)
    next_break = [_NO_LANES, *unpack, f"GI_MAYBE_UNUSED const double v{variables[0]} = x;"]
    next_break += scalars.block([recipe.next_break], bound, {*taken, *variables})
    own = f"{_JOB}, const gi_closure_{name} *c"
    fields = [f"v{number}" for number in taken]
    return [
        "",
        f"enum {{ gi_parts_{name} = {len(outputs[0])}, gi_rows_{name} = {rows}, gi_guarded_{name} = {recipe.guard:d} }};",
        f"typedef struct {{ double {', '.join(fields) or 'none'}; }} gi_closure_{name};",
        *_function(
            f"GI_INLINE gi_closure_{name} gi_close_{name}({', '.join(f'double {f}' for f in fields) or 'void'})",
            [f"gi_closure_{name} c = {{{', '.join(fields) or '0'}}};", "return c;"],
        ),
        *_function(
            f"GI_INLINE void gi_sample_{name}({own}, const double *x, int count, double *rows, int *failed)",
            sample,
        ),
        *_function(
            f"GI_OUTLINE void gi_enclose_{name}({own}, const gi_bound *x, gi_samples rows, double slack, gi_bound *out)",
            enclose,
        ),
        *_function(
            f"GI_INLINE double gi_next_break_{name}({own}, double x)",
            [*next_break, f"return {scalars.value(recipe.next_break)};"],
        ),
        *[f"#define GI_OWN(name) name##_{name}", '#include "quad/integrand.h"']
        * (len(variables) == 1),
    ]
