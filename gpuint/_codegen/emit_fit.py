"""The model of a fit, as the three functions that csrc/fit/points.h describes."""

from string import Template

from gpuint._codegen.single import SingleWriter
from gpuint._codegen.statements import Writer, as_body, captures, unpack_closure
from gpuint._ir.graph import ELEMENT, Graph
from gpuint._ir.recipe import Fitting, Recipe

_MODEL = Template("""
#define GI_PARAMETERS $parameters
typedef $real gi_real;
enum { GI_AXES = $axes, GI_COLUMNS = $columns, GI_IS_POISSON = $is_poisson, GI_NESTS = $nests };
typedef struct { double $fields; } gi_closure;

GI_INLINE gi_real gi_if_live(gi_real value, int l, int count) {
    return GI_LANES == 1 || l < count ? value : 0;
}

GI_INLINE int gi_prepare(const gi_function_job *job, int64_t item, const double *p,
                         bool is_last, gi_closure *c) {
    GI_MAYBE_UNUSED int failed[GI_LANES] = {0};
$prepare
    return gi_worse(failed[0], job->failed);
}

GI_INLINE void gi_read_points(const gi_function_job *job, const gi_closure *c, const double *index,
                              int count, double *columns, int *failed) {
$read
}

GI_INLINE void gi_sample_model(const gi_function_job *job, const gi_closure *c,
                               const double *__restrict__ columns, int count,
                               gi_real *__restrict__ rows, int pitch, int *failed) {
$sample
}""")


def _arrays(nodes: list[int] | tuple[int, ...], name: str) -> list[str]:
    return [
        f"GI_MAYBE_UNUSED const double *v{n} = {name} + {k} * GI_LANES;"
        for k, n in enumerate(nodes)
    ]


def text(graph: Graph, recipe: Recipe, fitting: Fitting, nests: bool) -> str:
    """Return the part of the header that follows any inner solvers."""
    roots, points = recipe.roots(), graph.bits(fitting.indices)
    of_fit = ELEMENT | graph.bits([*fitting.parameters, fitting.is_last])
    taken = captures(graph, roots, of_fit)
    columns = [n for n in captures(graph, roots, ELEMENT | points) if graph.free[n] & points]
    unpack = unpack_closure(graph, taken)

    prepare = [
        f"GI_MAYBE_UNUSED const double v{n} = p[{k}];" for k, n in enumerate(fitting.parameters)
    ]
    prepare.append(f"GI_MAYBE_UNUSED const double v{fitting.is_last} = is_last;")
    prepare += Writer(graph).block(taken, of_fit, {*fitting.parameters, fitting.is_last})
    prepare += [f"c->v{n} = v{n};" for n in taken] or ["c->none = 0;"]

    writer = Writer(graph, points)
    read = _arrays(fitting.indices, "index")
    read += writer.block(columns, ELEMENT | points, {*taken, *fitting.indices})
    read += [f"GI_EACH columns[{k} * GI_LANES + l] = v{n}[l];" for k, n in enumerate(columns)]

    known, result = {*taken, *columns}, writer.value
    if fitting.is_single:
        writer = SingleWriter(graph, points, roots, known)
        result = writer.narrowed
    sample = _arrays(columns, "columns") + writer.block(roots, of_fit | points, known)
    for k, root in enumerate(roots):
        sample.append(f"GI_EACH rows[{k} * pitch + l] = gi_if_live({result(root)}, l, count);")
    return _MODEL.substitute(
        parameters=len(fitting.parameters),
        real="float" if fitting.is_single else "double",
        axes=len(fitting.indices),
        columns=max(len(columns), 1),
        is_poisson=int(fitting.is_poisson),
        nests=int(nests),
        fields=", ".join(f"v{n}" for n in taken) or "none",
        prepare=as_body(prepare),
        read=as_body(unpack + read),
        sample=as_body(unpack + sample),
    )
