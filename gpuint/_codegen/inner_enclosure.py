"""An inner integrand's bounds over a range of the outer variables too: see csrc/quad/inner.h."""

from string import Template

from gpuint._codegen.enclosure import BoundWriter, swept
from gpuint._codegen.statements import as_body, closure_of, unpack_closure
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Integrand, Quad
from gpuint._ir.operations import INLINE, NONLINEAR, STEPS, SWITCHES, Op
from gpuint._ir.records import Family, Trait
from gpuint._passes import dependence, waves
from gpuint._passes.lines import straight_lines

_MOST_SUSPECTS = 16  # GI_MOST_SUSPECTS; any further ones are judged together with the last

_SINGULAR = [op for op in Op if Trait.SINGULAR in op.traits]
_PRODUCTS = (Op.MULTIPLY, Op.DIVIDE, Op.SELECT, Op.MINIMUM, Op.MAXIMUM, Op.PROD)

_SWEEP = Template("""
GI_OUTLINE gi_bound gi_enclose_swept_$name(const gi_function_job *job, const gi_closure_$name *c,
                                           const gi_bound *swept, gi_bound y, gi_trial *trial) {
    GI_MAYBE_UNUSED int failed[GI_LANES] = {0};
    GI_MAYBE_UNUSED const double slack = trial->slack;
    GI_MAYBE_UNUSED const gi_samples rows = gi_shallow_samples(trial->is_shallow);
$body
    return gi_bound_of_parts(parts, gi_parts_$name);
}

GI_INLINE gi_suspects gi_suspects_$name(void) {
    gi_suspects suspects = {$sharp, $switches, $singular, $moving, {$partners}};
    return suspects;
}

#define GI_OWN(word) word##_$name
#include "quad/inner.h"
""")


class _SweepWriter(BoundWriter):
    """Also puts on trial each suspect: an operation of the inner variable that may raise doubt."""

    def __init__(self, graph: Graph, variables: list[int], outside: int, parts: list[int]) -> None:
        super().__init__(graph, variables, outside, parts)
        self.inner, own = graph.free[variables[0]], outside | self.lanes
        deeper = graph.bits(graph.among(graph.reach(parts), Op.VARIABLE)) & ~own  # inner integrals'
        reached = graph.varying(parts, self.inner | deeper)
        self.nodes = [
            n for n in reached if graph.free[n] & self.inner and not graph.free[n] & deeper
        ]
        suspects = filter(self._is_suspect, self.nodes)
        self.places = {n: min(k, _MOST_SUSPECTS - 1) for k, n in enumerate(suspects)}

    def _is_suspect(self, number: int) -> bool:
        op, operands = self.graph[number].op, self.graph[number].operands
        if op is Op.DIVIDE and self.varies(operands[1]):
            return True
        return op in {*NONLINEAR, Op.SELECT, Op.LOAD} or number in self.long

    def _has_moving_rate(self, angle: int) -> bool:
        nodes = self.graph.varying([angle], self.inner)
        line = straight_lines(self.graph, self.variables[0], nodes).get(angle)
        return line is not None and self.varies(line[0])

    def _side(self, number: int) -> str:
        """Return the C for which way a switch has gone, or a wave turns if its rate moves."""
        op, operands = self.graph[number].op, self.graph[number].operands
        if op in waves.KINDS and self._has_moving_rate(operands[-1]):
            return f"(b{operands[-1]}.lo > 0) - (b{operands[-1]}.hi < 0)"
        if op.family is Family.EXTREME:
            return " > ".join(f"{self.bound(each)}.lo" for each in operands)
        if op in (Op.ABSOLUTE, Op.COPYSIGN):
            return f"{self.bound(operands[-1])}.lo > 0"
        return f"b{number}.lo" if op in STEPS else "0"

    def finish(self, number: int) -> list[str]:
        """Follow a suspect by its trial."""
        lines = super().finish(number)
        if number not in self.places:
            return lines
        if self.graph[number].op is Op.GRID:
            lines.append(f"b{number} = gi_grid_on_trial(b{number}, trial->records);")
        is_loop = self.graph[number].op is Op.PROD
        given = [] if is_loop else [f"b{n}.doubt" for n in self.inputs(number) if self.varies(n)]
        evidence = f"{' + '.join(given) or 0}, {self._side(number)}"
        return [*lines, f"b{number} = gi_try(trial, {self.places[number]}, b{number}, {evidence});"]

    def bits(self, numbers: set[int]) -> int:
        """Return the bits of the suspects among some nodes."""
        return sum({1 << place for number, place in self.places.items() if number in numbers})

    def of_kind(self, *ops: Op) -> set[int]:
        """Return the suspects that are one of some operations."""
        return set(self.graph.among(self.places, *ops))

    def partners(self) -> list[int]:
        """Return for each suspect those whose features could cut down its own, in a product."""
        graph, within = self.graph, dict[int, int]()
        cutting = self.bits(set(self.places) - self.of_kind(*_SINGULAR, Op.ABSOLUTE, Op.SELECT))
        partners = [0] * _MOST_SUSPECTS
        for number in self.nodes:
            op, operands = graph[number].op, graph[number].operands
            factors = [within.get(each, 0) for each in operands] * (1 + (op is Op.PROD))
            within[number] = self.bits({number}) & cutting
            for k, factor in enumerate(factors):
                within[number] |= factor
                for other in factors[:k] + factors[k + 1 :] if op in _PRODUCTS else ():
                    cutters = other if op is Op.PROD else other & ~factor
                    for place in range(_MOST_SUSPECTS):
                        partners[place] |= (factor >> place & 1) * cutters
        return partners


def text(graph: Graph, quad: int, outer: list[int]) -> str:
    """Return the code by which the guard of the variables `outer` looks into an inner integral."""
    fields, moved, taken = Quad.of(graph[quad]), swept(graph, quad), closure_of(graph, quad)
    y, is_swept = fields.variable, graph[quad].get(Integrand).is_swept
    parts = [
        graph[n].operands[1] if graph[n].op is Op.SELECT and graph[n].operands[0] == is_swept else n
        for n in fields.parts
    ]
    writer = _SweepWriter(graph, [y, *outer], graph.free[quad], parts)
    body = unpack_closure(graph, (n for n in taken if not writer.varies(n)))
    body += [
        f"GI_MAYBE_UNUSED const gi_bound b{number} = gi_swept(trial, swept[{k}]);"
        for k, number in enumerate(moved)
        if writer.varies(number)
    ]
    body += writer.variable(y, "y")
    body += writer.block(parts, graph.free[quad] | writer.lanes, {*taken, y})
    body.append(f"const gi_bound parts[] = {{{', '.join(map(writer.bound, parts))}}};")

    switches = writer.of_kind(*SWITCHES & INLINE)
    moving = {n for n in writer.places if graph.free[n] & writer.lanes & ~writer.inner}
    loose = dependence.loose(graph, writer.nodes, writer.inner, switches)
    loose -= writer.of_kind(Op.SELECT)
    return _SWEEP.substitute(
        name=quad,
        body=as_body(body),
        sharp=writer.bits(set(writer.places)) & ~writer.bits(loose & moving),
        switches=writer.bits(switches),
        singular=writer.bits(writer.of_kind(*_SINGULAR)),
        moving=writer.bits(moving),
        partners=", ".join(map(str, writer.partners())),
    )
