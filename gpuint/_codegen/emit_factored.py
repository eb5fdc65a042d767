"""The bound of an integrand's factored form, for csrc/quad/guard.h."""

from string import Template

from gpuint._codegen.enclosure import BoundWriter
from gpuint._codegen.statements import as_body, indent
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._ir.recipe import Recipe
from gpuint._passes import factored

_FACTORED = Template("""enum { gi_has_factored_$name = $has_factored };

GI_INLINE gi_bound gi_factored_$name(const gi_function_job *job, const gi_closure_$name *c,
                                     gi_bound x, int part) {
    GI_MAYBE_UNUSED const double slack = 0;
    GI_MAYBE_UNUSED const gi_samples rows = gi_no_samples();
$body
    return gi_bound_unknown(0);
}
""")


def _steps(
    graph: Graph, x: int, form: factored.Factored, known: set[int], outside: int
) -> list[str]:
    """Return the C for one form. It gives up early where no exponential is large."""
    value, t, sign, fastest = form
    writer = BoundWriter(graph, [x], outside | graph.free[sign], [value])
    outside |= graph.free[x]
    return [
        *writer.variable(x, "x"),
        *writer.block([t, fastest], outside, known),
        f"if (!gi_wants_factored(b{t}, {writer.value(fastest)}))",
        "    return gi_bound_unknown(0);",
        f"const double v{sign} = b{t}.lo < 0 ? -1 : 1;",
        *writer.block([value], outside | graph.free[sign], known | {sign}),
        f"return b{value};",
    ]


def text(
    graph: Graph, name: str, recipe: Recipe, unpack: list[str], known: set[int], outside: int
) -> str:
    """Return the function, which has a branch for each part of each value that has that form."""
    if len(recipe.variables) > 1:
        return ""
    (x,), body = recipe.variables, []
    for component, parts in enumerate(recipe.outputs if recipe.guard else ()):
        own = f" && v{graph.add(Op.COMPONENT)} == {component}" if len(recipe.outputs) > 1 else ""
        for k, part in enumerate(parts):
            if form := factored.find(graph, x, part):
                steps = _steps(graph, x, form, set(known), outside)
                body += [f"if (part == {k}{own}) {{", *indent(steps), "}"]
    return _FACTORED.substitute(
        name=name, has_factored=int(bool(body)), body=as_body(unpack + body)
    )
