"""A simplified graph as the header "function.h". function/support.h describes what it defines."""

import collections
from string import Template
from typing import NamedTuple

from gpuint._codegen import (
    emit_factored,
    emit_fit,
    emit_gaps,
    emit_logarithm,
    emit_stencil,
    emit_system,
    emit_walk,
    emit_waves,
    group_layout,
    inner_enclosure,
    probe,
    system_layout,
)
from gpuint._codegen.enclosure import MAX_WATCHED, BoundWriter
from gpuint._codegen.statements import Writer, as_body, captures, closure_of, indent, unpack_closure
from gpuint._ir import blame
from gpuint._ir.graph import ELEMENT, Graph
from gpuint._ir.nodes import Integrand, Quad, System
from gpuint._ir.operations import JUMPS, LIBRARY, SOLVERS, Op
from gpuint._ir.recipe import Recipe, Sampling
from gpuint._passes import knots, waves

_MOST_INLINED_BOUNDS = 100  # of a system of ODEs
_CROWD = 24  # calls of library functions, beyond which a GPU keeps them out of line
_SHORT = 12  # the most operations of an enclosure that is inlined

_VALUES = Template("""
#define GI_OUTPUTS $outputs

GI_INLINE void gi_evaluate(const gi_function_job *job, int64_t item, int count, double *out,
                           int *failed) {
$body
}""")

_INTEGRAND = Template("""
#undef GI_OWN_HAS_WAVES
#define GI_OWN_HAS_WAVES $has_waves
enum { gi_parts_$name = $parts, gi_rows_$name = $rows, gi_guarded_$name = $guard };
enum { gi_nests_$name = $nests, gi_needs_samples_$name = $needs_samples };
enum { gi_is_short_$name = $is_short, gi_by_warp_$name = $by_warp, gi_is_piece_$name = $is_piece };
typedef struct {
    double $fields;
#if GI_OWN_HAS_WAVES && GI_EXPANDS_WAVES
    int steady;
#endif
} gi_closure_$name;

GI_INLINE gi_closure_$name gi_close_$name($parameters) {
    gi_closure_$name c = {};
$arguments
    return c;
}
$waves
GI_INLINE void gi_sample_$name(const gi_function_job *job, const gi_closure_$name *c,
                               const double *x, int count, double *rows, int *failed) {
$sample
}

GI_INLINE void gi_enclose_inline_$name(const gi_function_job *job, const gi_closure_$name *c,
                                       const gi_bound *x, gi_samples rows, double slack,
                                       gi_bound *out) {
    GI_MAYBE_UNUSED int failed[GI_LANES] = {0};
$enclose
}

GI_OUTLINE void gi_enclose_$name(const gi_function_job *job, const gi_closure_$name *c,
                                 const gi_bound *x, gi_samples rows, double slack, gi_bound *out) {
    gi_enclose_inline_$name(job, c, x, rows, slack, out);
}

GI_INLINE double gi_next_break_$name(const gi_function_job *job, const gi_closure_$name *c,
                                     double x) {
    GI_MAYBE_UNUSED int failed[GI_LANES] = {0};
$next_break
}

#if $is_one_dimensional
$gaps
$factored
#define GI_OWN(word) word##_$name
#include "quad/integrand.h"
#endif""")

_JOINT = Template("""
GI_INLINE void gi_keep_only_$name(gi_closure_$name *c, int part) {
$body
}

#define GI_OWN(word) word##_$name
#include "quad/joint.h"
""")

_PREPARE = Template("""
GI_INLINE int gi_prepare(const gi_function_job *job, int64_t item, gi_closure_top *c,
                         double *lower, double *upper) {
    GI_MAYBE_UNUSED int failed[GI_LANES] = {0};
$body
    return gi_worse(failed[0], job->failed);
}""")

_KNOTS = Template("""

#define GI_HAS_KNOTS
GI_OUTLINE double gi_next_knot_on_axis(const gi_function_job *job, const gi_closure_top *c,
                                       int axis, double x) {
    GI_MAYBE_UNUSED int failed[GI_LANES] = {0};
$body
    return INFINITY;
}""")

_CUBE = Template("""
enum { GI_IS_SOBOL = $is_sobol, GI_IS_LOG = $is_log, GI_IS_GUARDED = $guard };
enum { GI_PARTS = $parts, GI_HAS_STEPS = $has_steps, GI_NESTS = $nests };
enum { ${slots}GI_MATERIALISED };
#define GI_OUTPUTS $outputs
#define GI_VALUE_OUTPUTS $value_outputs /* any others are the errors that the values inherit */
typedef struct { double $fields; } gi_closure;

GI_INLINE int gi_prepare(const gi_function_job *job, int64_t item, gi_closure *c) {
    GI_MAYBE_UNUSED int failed[GI_LANES] = {0};
$prepare
    return gi_worse(failed[0], job->failed);
}

#ifdef GI_ENCLOSES
#include "qmc/region.h"

GI_INLINE void gi_enclose_cube(const gi_function_job *job, const gi_closure *c,
                               const gi_region *region, gi_bound *out) {
    GI_MAYBE_UNUSED int failed[GI_LANES] = {0};
    GI_MAYBE_UNUSED const double slack = 0;
    GI_MAYBE_UNUSED const gi_samples rows = gi_no_samples();
$enclose
}

$probe
#else
#include "qmc/point.h"

GI_INLINE void gi_sample_cube(const gi_function_job *job, const gi_closure *c,
                              const gi_point *point, double *out, int *failed) {
    GI_MAYBE_UNUSED const int count = GI_LANES;
$sample
}
#endif""")


class Header(NamedTuple):
    """Generated code, and what its launch must know."""

    text: str
    lanes: int  # on the CPU
    group: int  # the threads of a GPU that share an item, or 0
    rooms: list[system_layout.Room]  # in its workspace
    with_waves: str | None  # the second program, if it has one: see csrc/quad/wave_panels.h


def _lanes(graph: Graph, recipe: Recipe, nodes: list[int]) -> int:
    """Return the CPU's lanes, which divide a panel's 24 samples, or a step of 32 points."""
    size = len(nodes) + 2 * len(recipe.outputs)  # each may take an array on a thread's stack
    nests = graph.among(nodes, Op.QUAD)
    widest = 24 if not recipe.sampling else 32 if size < 750 and not nests else 8
    if recipe.stencil:  # more lanes spread the cost of a call, but make a row's ends cost more
        widest = 16 if size < 200 and graph.among(nodes, *LIBRARY) else 8
    if recipe.fitting:
        widest = 16
    if systems := graph.among(nodes, Op.ODE):
        if recipe.fitting and not graph.bits(systems) & graph.bits(recipe.fitting.indices):
            return 1
        if recipe.is_system and not recipe.repeats and not nests:
            return 1  # for a single trajectory, the loops over its equations vectorise instead
        is_small = all(each.is_small for n in systems for each in system_layout.layouts(graph, n))
        widest = 4 if not is_small else 8 if nests else 16
    return min(widest, widest if size < 1000 else 8 if size < 3000 else 2)


def _check_nesting(graph: Graph, recipe: Recipe, solvers: list[int]) -> None:
    """Refuse an ODE in an integrand, whose kernels have no workspace."""
    variables = graph.bits(graph[n].operands[0] for n in graph.among(solvers, Op.QUAD))
    is_integral = recipe.variables or recipe.sampling
    if any(is_integral or graph.free[n] & variables for n in graph.among(solvers, Op.ODE)):
        raise blame.refuse(
            "calls ode.solve inside the integrand of quad, cubature or qmc.integrate. Use "
            "fixed_quad, or solve a batch on points from qmc.sobol and take its mean"
        )


def _inner_recipe(graph: Graph, number: int) -> Recipe:
    quad, guard = Quad.of(graph[number]), graph[number].get(Integrand).guard
    recipe = Recipe((quad.parts,), 0, False, (quad.variable,), (), (), quad.next_break, guard)
    recipe = recipe._replace(is_piece=graph[number].get(Integrand).is_piece)
    return recipe._replace(inherited=(quad.errors,)) if quad.errors else recipe


def emit(graph: Graph, recipe: Recipe) -> Header:
    """Return the header."""
    nodes = graph.reach(recipe.roots())
    solvers = graph.among(nodes, *SOLVERS)
    _check_nesting(graph, recipe, solvers)
    dimensions = recipe.sampling.dimensions if recipe.sampling else len(recipe.variables)
    lanes, rooms = _lanes(graph, recipe, nodes), list[system_layout.Room]()
    inners = {n: _inner_recipe(graph, n) for n in graph.among(solvers, Op.QUAD)}
    binders = [*recipe.variables, *(inner.variables[0] for inner in inners.values())]
    binders += [graph.add(Op.POINT)] if recipe.sampling else []
    may_rerun = not recipe.sampling and not recipe.stencil  # which keep state between launches
    headers = {graph[number].op.header for number in nodes}
    parts = max((len(inner.outputs[0]) for inner in inners.values()), default=0)
    group = graph[solvers[-1]].get(System).item_threads if recipe.is_system else 0
    pieces = [
        f"#define GI_CPU_LANES {lanes}",
        f"#define GI_DIMENSIONS {dimensions}",
        *["#define GI_CROWDED"] * (sum(graph[n].op in LIBRARY for n in nodes) > _CROWD),
        *["#define GI_READS_OFTEN"] * bool(recipe.fitting),
        f"#define GI_INHERITS {int(any(each.inherited for each in (recipe, *inners.values())))}",
        *[f"#define GI_MOST_PARTS {parts}"] * (parts > 2),
        f"#define GI_MAY_RAISE {int(bool(graph.among(nodes, Op.RAISE)))}",
        *(group_layout.definitions(system_layout.layouts(graph, solvers[-1])) if group else []),
        '#include "function/support.h"',
        *['#include "function/single.h"'] * bool(recipe.fitting),
        *(f'#include "special/{name}.h"' for name in sorted(headers) if name),
    ]
    if recipe.variables or inners:
        pieces += [f'#include "quad/{name}.h"' for name in ("descent", "serial", "suspects")]
    for number in solvers:
        if graph[number].op is Op.WALK:
            pieces.append(emit_walk.text(graph, number))
            continue
        if number not in inners:
            is_inner = not (recipe.is_system and number == solvers[-1])
            system, room = emit_system.system(graph, number, rooms, is_inner)
            pieces.append(system)
            rooms.append(room)
            if system.count("gi_bound b") > _MOST_INLINED_BOUNDS:
                pieces.insert(0, "#define GI_HAS_MANY_BOUNDS")
            continue
        taken = closure_of(graph, number)
        inner = inners[number], taken, graph.free[number], may_rerun
        is_second = not graph.free[number] & graph.bits(x.variables[0] for x in inners.values())
        pieces.append(_integrand(graph, str(number), *inner, is_second))
        kind = graph[number].get(Integrand)
        outer = [binder for binder in binders if graph.free[binder] & graph.free[number]]
        if outer and not kind.is_piece:
            pieces.append(inner_enclosure.text(graph, number, outer))
        pieces += emit_logarithm.text(number, kind.scale, bool(outer))
        if kind.is_joint:
            keep = (f"c->v{n} = {f'part == {k}' if k else 1};" for k, n in enumerate(kind.switches))
            pieces.append(_JOINT.substitute(name=number, body=as_body(keep)))
    pieces.append(f"#define GI_HAS_WORKSPACE {int(any(room.fixed for room in rooms))}")
    if recipe.sampling:
        pieces.append(_cube(graph, recipe, recipe.sampling, nodes))
    elif recipe.stencil:
        pieces.append(emit_stencil.text(graph, recipe, recipe.stencil))
    elif recipe.fitting:
        pieces.append(emit_fit.text(graph, recipe, recipe.fitting, bool(solvers)))
    elif not recipe.is_system:
        pieces.append(_problem(graph, recipe) if recipe.variables else _values(graph, recipe))
    pieces += emit_logarithm.text("top", recipe.scale)
    text = "\n".join(pieces) + "\n"
    return Header(text, lanes, group, rooms, emit_waves.second_program(text))


def _outputs(writer: Writer, roots: list[int]) -> list[str]:
    return [f"GI_EACH out[{k} * GI_LANES + l] = {writer.value(n)};" for k, n in enumerate(roots)]


def _values(graph: Graph, recipe: Recipe) -> str:
    writer, roots = Writer(graph, ELEMENT), recipe.roots()
    body = writer.block(roots, ELEMENT, set()) + _outputs(writer, roots)
    return _VALUES.substitute(outputs=len(roots), body=as_body(body))


def _cube(graph: Graph, recipe: Recipe, sampling: Sampling, nodes: list[int]) -> str:
    """Return an integrand on the unit cube, all of whose values are computed together."""
    roots, parts, point = recipe.roots(), recipe.parts(), graph.add(Op.POINT)
    taken = captures(graph, roots, ELEMENT)
    writer = Writer(graph)
    prepare = writer.block(taken, ELEMENT, set())
    prepare += [f"c->v{number} = v{number};" for number in taken] or ["c->none = 0;"]
    unpack = unpack_closure(graph, taken)

    bounds = BoundWriter(graph, [point], ELEMENT, parts)
    samples, bound = Writer(graph, bounds.lanes), ELEMENT | bounds.lanes
    sample = samples.block(roots, bound, {*taken, point}) + _outputs(samples, roots)
    enclose = bounds.block(parts, bound, {*taken, point})
    enclose += [f"out[{k}] = gi_bound_narrowed({bounds.bound(n)});" for k, n in enumerate(parts)]
    operations = {graph[n].op for n in graph.reach(parts) if samples.varies(n)}
    return _CUBE.substitute(
        {name: int(value) for name, value in sampling._asdict().items()},
        parts=len(recipe.outputs[0]),
        has_steps=int(not operations.isdisjoint(JUMPS)),
        nests=int(Op.QUAD in operations),
        slots="".join(f"gi_slot_{n}, " for n in graph.among(nodes, Op.MATERIALISE)),
        outputs=len(roots),
        value_outputs=len(parts),
        fields=", ".join(f"v{number}" for number in taken) or "none",
        prepare=as_body(prepare),
        enclose=as_body(unpack + enclose if sampling.guard else []),
        sample=as_body(unpack + sample),
        probe=probe.text(graph, parts, sampling, taken, unpack),
    )


def _problem(graph: Graph, recipe: Recipe) -> str:
    """Return the outermost integrand, and what an element computes once for all its samples."""
    which = [graph.add(Op.COMPONENT)] * (len(recipe.outputs) > 1)
    errors = [node for nodes in recipe.inherited for node in nodes]
    cuts = knots.on_axes(graph, recipe.variables, recipe.parts())
    roots = [*recipe.parts(), *errors, recipe.next_break, *cuts.values(), *which]
    taken = captures(graph, roots, ELEMENT)
    writer = Writer(graph)
    body = writer.block([*taken, *recipe.lower, *recipe.upper], ELEMENT, set())
    for name, limits in (("lower", recipe.lower), ("upper", recipe.upper)):
        body += [f"{name}[{d}] = {writer.value(limit)};" for d, limit in enumerate(limits)]
    body.append(f"*c = gi_close_top({', '.join(map(writer.value, taken))});")
    integrand = _integrand(graph, "top", recipe, taken, ELEMENT, len(recipe.variables) == 1)
    return integrand + _PREPARE.substitute(body=as_body(body)) + _knots(graph, recipe, cuts, taken)


def _knots(graph: Graph, recipe: Recipe, cuts: dict[int, int], taken: list[int]) -> str:
    """Return the function that finds the next knot on each of some axes of a box."""
    writer, body = Writer(graph), unpack_closure(graph, taken)
    for axis, knot in cuts.items():
        x = recipe.variables[axis]
        steps = writer.block([knot], ELEMENT | graph.free[x], {*taken, x})
        steps = [f"const double v{x} = x;", *steps, f"return {writer.value(knot)};"]
        body += [f"if (axis == {axis}) {{", *indent(steps), "}"]
    return _KNOTS.substitute(body=as_body(body)) if cuts else ""


def _integrand(
    graph: Graph,
    name: str,
    recipe: Recipe,
    taken: list[int],
    outside: int,
    finds_waves: bool,
    is_second: bool = False,
) -> str:
    """Return a closure over `taken`, and the functions of x that use it.

    An inner integral `is_second` if it lies within no other inner one.
    """
    unpack = unpack_closure(graph, taken)
    known, x = {*taken, *recipe.variables}, recipe.variables[0]
    writer = Writer(graph)
    next_break = [
        f"GI_MAYBE_UNUSED const double v{x} = x;",
        *writer.block([recipe.next_break], outside | graph.free[x], set(known)),
        f"return {writer.value(recipe.next_break)};",
    ]
    bounds = BoundWriter(graph, recipe.variables, outside, recipe.parts())
    operations = [graph[n].op for n in graph.reach(recipe.parts(), bounds.varies)]
    bounds.by_warp = f"gi_by_warp_{name}"
    sample, enclose, rows = _sample_and_enclose(bounds, recipe, known, outside)
    fields = [f"v{number}" for number in taken]
    has_loops = name == "top" and not {Op.QUAD, Op.TABLE, Op.GRID}.isdisjoint(operations)
    expansion = waves.expand(graph, x, recipe.outputs) if finds_waves else None
    amplitudes, most_rows, by_warp = "", str(rows), f"{int(has_loops)} && GI_PANELS_BY_WARPS"
    by_warp = "GI_SAMPLES_BY_WARPS" if is_second else by_warp
    if expansion:
        amplitudes, more = emit_waves.text(graph, name, recipe, expansion, (taken, unpack), outside)
        most_rows += f" + GI_EXPANDS_WAVES * {max(more - rows, 0)}"
        by_warp += " && !GI_EXPANDS_WAVES"
        first = emit_waves.detours(name)
        sample, enclose = first[0] + sample, first[1] + enclose
    return _INTEGRAND.substitute(
        name=name,
        parts=len(recipe.outputs[0]),
        rows=most_rows,
        has_waves=int(bool(expansion)),
        waves=amplitudes,
        guard=int(recipe.guard),
        nests=int(bool(recipe.inherited)),
        needs_samples=int(len(recipe.outputs) == 1 and bounds.needs_samples()),
        is_piece=int(recipe.is_piece),
        is_short=int(len(operations) <= _SHORT),
        by_warp=by_warp,
        fields=", ".join(fields) or "none",
        parameters=", ".join(f"double {field}" for field in fields) or "void",
        arguments=as_body(f"c.{field} = {field};" for field in fields),
        sample=as_body(unpack + sample),
        enclose=as_body(unpack + enclose),
        next_break=as_body(unpack + next_break),
        gaps=emit_gaps.text(graph, name, recipe, unpack, {*taken, x}, outside),
        factored=emit_factored.text(graph, name, recipe, unpack, {*taken, x}, outside),
        is_one_dimensional=int(len(recipe.variables) == 1),
    )


def _sample_and_enclose(
    bounds: BoundWriter, recipe: Recipe, known: set[int], outside: int
) -> tuple[list[str], list[str], int]:
    """Return the statements that sample and that enclose an integrand, and its count of rows.

    Each value of a vector is an integral of its own. What several need comes first, and then a
    branch for each computes the rest.
    """
    graph, outputs = bounds.graph, recipe.outputs
    samples, bound = Writer(graph, bounds.lanes), outside | bounds.lanes
    sample, enclose = [], []
    for d, number in enumerate(recipe.variables):
        sample.append(f"GI_MAYBE_UNUSED const double *v{number} = x + {d} * GI_LANES;")
        enclose += bounds.variable(number, f"x[{d}]")
    errors = recipe.inherited or [()] * len(outputs)
    own_rows = len(outputs[0]) + len(errors[0])

    def write(
        roots: list[int], known: set[int], row: int, more: tuple[int, ...] = ()
    ) -> tuple[list[str], list[str], int]:
        room = own_rows + MAX_WATCHED - row
        watched = bounds.watch(roots, known, row, room) if recipe.guard else []
        sampled = samples.block([*roots, *watched, *more], bound, set(known))
        sampled += [f"GI_EACH rows[{bounds.rows[n]} * GI_ROW + l] = v{n}[l];" for n in watched]
        return sampled, bounds.block(roots, bound, known), row + len(watched)

    users = collections.Counter(n for output in outputs for n in graph.reach(output, bounds.varies))
    common = [n for n, count in users.items() if count > 1 and not graph.free[n] & ~bound]
    sampled, enclosed, first_row = write(common, known, own_rows)
    sample, enclose = sample + sampled, enclose + enclosed
    rows, common_rows = first_row, bounds.rows
    for k, output in enumerate(outputs):
        bounds.rows = dict(common_rows)
        sampled, enclosed, end = write(list(output), set(known), first_row, errors[k])
        for row, number in enumerate([*output, *errors[k]]):
            sampled.append(f"GI_EACH rows[{row} * GI_ROW + l] = {samples.value(number)};")
        enclosed += [f"out[{part}] = {bounds.result(n, part)};" for part, n in enumerate(output)]
        rows = max(rows, end)
        test = f"if (v{graph.add(Op.COMPONENT)} == {k}) " * (k + 1 < len(outputs))
        opening = f"{'else ' * (k > 0)}{test}{{"
        sample += [opening, *indent(sampled), "}"]
        enclose += [opening, *indent(enclosed), "}"]
    return sample, enclose, rows
