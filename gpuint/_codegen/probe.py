"""The C that evaluates an integrand and one of its terms at a single point: see qmc/term.h."""

from string import Template

from gpuint._codegen.statements import Writer, as_body
from gpuint._ir.graph import ELEMENT, Graph
from gpuint._ir.nodes import Source
from gpuint._ir.operations import Op
from gpuint._ir.recipe import Sampling
from gpuint._passes import surrogates, transitions
from gpuint._passes.terms import Formulas, Terms, View

_TRAITS = """#define GI_HAS_TERMS {:d}
#define GI_HAS_TRANSITIONS {:d}
enum {{ GI_HAS_TAILS = {:d}, GI_HAS_POLES = {:d} }};
enum {{ GI_HAS_WELLS = {:d}, GI_HAS_LOOKUPS = {:d} }};"""

_PROBE = Template("""
#if $is_needed || defined(GI_ADAPTS)
#include "qmc/term.h"

GI_INLINE bool gi_has_background(const gi_function_job *job, const gi_closure *c) {
    GI_MAYBE_UNUSED int failed[GI_LANES] = {0};
$background
}

GI_INLINE void gi_probe_cube(const gi_function_job *job, const gi_closure *c, gi_probe *probe,
                             double *out, gi_term *terms) {
    GI_MAYBE_UNUSED int failed[GI_LANES] = {0};
$probe
}
#endif""")


class _ProbeWriter(Writer):
    """Writes the number v7 for a node 7 that depends on the point, and then its views."""

    def __init__(self, graph: Graph, terms: Terms, keys: dict[int, transitions.Key]) -> None:
        super().__init__(graph, graph.free[graph.add(Op.POINT)])
        self.terms, self.keys = terms, keys
        self._values = {f"v{number}": self.value(number) for number in terms.values}

    def value(self, number: int) -> str:
        return f"v{number}" if self.varies(number) else super().value(number)

    def fill(self, formula: str) -> str:
        """Put the nodes' values into a formula of `Terms`."""
        return formula.format_map(self._values)

    def expression(self, number: int) -> str:
        """Return a node's value. 1 - u and ndtri(u) keep their digits where u rounds to 1."""
        graph = self.graph
        op, operands = graph[number].op, graph[number].operands
        if op is Op.SURROGATE:
            return self.value(operands[0])
        if op is Op.COORDINATE:
            return f"probe->u[{self.integer(operands[1])}]"
        if self.terms.is_complement(number):
            return f"probe->rest[{self.integer(graph[operands[1]].operands[1])}]"
        if op is Op.NDTRI and graph[operands[0]].op is Op.COORDINATE:
            return f"probe->z[{self.integer(graph[operands[0]].operands[1])}]"
        if op is Op.LOAD_ITEM:
            return (
                f"*gi_probe_materialised(probe, gi_slot_{operands[0]}, {self.integer(operands[1])})"
            )
        return super().expression(number)

    def _views(self, number: int, formulas: Formulas, declares: bool) -> list[str]:
        lines = []
        for view in reversed(View):  # each may use the later ones
            if (view, number) in formulas:
                kind = ("gi_term " if view in (View.SIZE, View.EXPONENT) else "gi_gate ") * declares
                lines.append(f"{kind}{view.value}{number} = {self.fill(formulas[view, number])};")
        return lines

    def varying(self, numbers: list[int]) -> list[str]:
        lines = []
        for number in numbers:
            lines += self._single(number) + self._views(number, self.terms.formulas, True)
            if number in self.terms.lookups:
                x = self.value(self.graph[number].operands[0])
                lines.append(f"gi_probe_lookup(probe, {x});")
            if number in self.keys:
                lines.append(self._transition(number))
        return lines

    def _transition(self, number: int) -> str:
        node, operands = self.graph[number], self.graph[number].operands
        formula, nodes, scale, length = self.keys[number]
        key = formula.format(*map(self.value, nodes))
        if length is not None:
            steps = dict(zip(operands[1::2], map(self.integer, operands[2::2]), strict=True))
            stride = steps.pop(nodes[0])
            others = (f"{self.integer(index)} * {step}" for index, step in steps.items())
            offset = " + ".join([self.integer(operands[0]), *others])
            column = f"gi_column_of(job, {node.get(Source).input:d}, {offset}, {stride})"
            return f"gi_probe_array(probe, {key}, {column}, {self.integer(length)});"
        if node.op is Op.TABLE:
            return f"gi_probe_table(probe, {key}, {self.whole_table(number)});"
        return f"gi_probe_transition(probe, {key}, {scale});"

    def _folded(self, total: int, is_folded: bool) -> Formulas:
        """Return the formulas of a loop's views that take in each term, or else of the others."""
        keys = [(view, total) for view in View if (view, total) in self.terms.formulas]
        return {k: self.terms.formulas[k] for k in keys if (k in self.terms.starts) == is_folded}

    def start(self, total: int) -> list[str]:
        if self.graph[total].op is Op.MATERIALISE:
            return []
        first = f"double v{total} = {self.fold_of(total)[0]};"
        return [first, *self._views(total, self.terms.starts, True)]

    def fold(self, total: int) -> str:
        index, term = self.graph[total].operands
        if self.graph[total].op is Op.MATERIALISE:
            return f"*gi_probe_materialised(probe, gi_slot_{total}, i{index}) = {self.value(term)};"
        step = super().fold(total).removeprefix("GI_EACH ")
        return " ".join([step, *self._views(total, self._folded(total, True), False)])

    def finish(self, number: int) -> list[str]:
        """Complete the views of a loop's total."""
        lines = self._views(number, self._folded(number, False), True)
        op = self.graph[number].op
        for view, _ in self._folded(number, True):
            if view is View.SIZE and op in (Op.SUM, Op.AMAX):
                lines.append(f"t{number} = gi_term_total(t{number}, v{number});")
            elif view is View.EXPONENT and op in (Op.AMAX, Op.AMIN):
                lines.append(f"e{number} = gi_term_settle(e{number}, v{number});")
        return lines


def text(
    graph: Graph, roots: list[int], sampling: Sampling, taken: list[int], unpack: list[str]
) -> str:
    """Return the probe of an integrand whose closure holds `taken`.

    Plain points compile it only if the guard has something to search.
    """
    roots = surrogates.rewrite(graph, roots)
    terms = Terms(graph, roots, sampling.is_log)
    has_terms = bool(terms.backgrounds or terms.has_tails or terms.has_wells or terms.lookups)
    has_terms = has_terms and sampling.guard
    keys = transitions.find(graph, terms) if sampling.guard else {}
    features = terms.has_tails, terms.has_poles, terms.has_wells, bool(terms.lookups)
    traits = _TRAITS.format(has_terms, bool(keys), *features)
    writer = _ProbeWriter(graph, terms, keys)
    body = writer.block(roots, ELEMENT | writer.lanes, {*taken, graph.add(Op.POINT)})
    for k, (root, term) in enumerate(zip(roots, terms.roots, strict=True)):
        body += [f"out[{k}] = {writer.value(root)};", f"terms[{k}] = {writer.fill(term)};"]
    background = writer.block(sorted(terms.values), ELEMENT, set(taken))
    background.append(f"return {writer.fill(' || '.join(sorted(terms.backgrounds)) or 'false')};")
    return traits + _PROBE.substitute(
        is_needed=int(has_terms or bool(keys)),
        background=as_body(unpack + background),
        probe=as_body(unpack + body),
    )
