"""What csrc/quad/cuts.h asks of an integrand: its gaps, and the tables that it reads on curves."""

from string import Template

from gpuint._codegen.statements import Writer, as_body, indent
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._ir.recipe import Recipe
from gpuint._passes import gaps

_GAPS = Template("""enum { gi_gaps_$name = $gaps, gi_curves_$name = $curves };

GI_OUTLINE double gi_gap_$name(const gi_function_job *job, const gi_closure_$name *c, int k,
                               double x) {
$gap
    return NAN;
}

GI_INLINE gi_table gi_knots_$name(const gi_function_job *job, const gi_closure_$name *c, int k) {
    const gi_column none = {0, 0, GI_FLOAT64};
$knots
    return gi_table_of(none, none, 0, 0);
}
""")


def text(
    graph: Graph, name: str, recipe: Recipe, unpack: list[str], known: set[int], outside: int
) -> str:
    """Return the functions. The curves come first, and then the gaps of the item's own value."""
    if len(recipe.variables) > 1:
        return ""
    (x,), writer = recipe.variables, Writer(graph)

    def case(test: str, root: int) -> list[str]:
        steps = writer.block([root], outside | graph.free[x], set(known))
        return [f"if ({test}) {{", *indent([*steps, f"return {writer.value(root)};"]), "}"]

    curves = gaps.curves(graph, x, recipe.parts(), outside)
    gap, knots, count = [f"GI_MAYBE_UNUSED const double v{x} = x;"], [], 0
    for k, (point, (length, *place), source, _) in enumerate(curves):
        gap += case(f"k == {k}", point)
        table = f"gi_table_of({writer.table(source, *place)}, none, {writer.integer(length)}, 0)"
        knots += [f"if (k == {k})", f"    return {table};"]
    for component, parts in enumerate(recipe.outputs):
        own = f" && v{graph.add(Op.COMPONENT)} == {component}" if len(recipe.outputs) > 1 else ""
        found = gaps.find(graph, x, parts, outside)
        for k, root in enumerate(found, len(curves)):
            gap += case(f"k == {k}{own}", root)
        count = max(count, len(found))
    return _GAPS.substitute(
        name=name,
        gaps=len(curves) + count,
        curves=len(curves),
        gap=as_body(unpack + gap),
        knots=as_body(unpack + knots),
    )
