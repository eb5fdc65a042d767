"""The guard's side of an integrand: the same nodes in interval arithmetic, by function/bounds.h.

In one dimension the guard also watches some nodes: their samples are stored in rows beside the
integrand's, to tighten their bounds and to show how they behave at the panel's ends.
"""

import itertools
from collections.abc import Iterable, Sequence

from gpuint._codegen.statements import Writer, closure_of, solver_name
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import EXPECT_ONE, PASS_COUNT, Field, Integrand, Quad, Source, Table, Walk
from gpuint._ir.operations import CHOICES, NONLINEAR, Op
from gpuint._ir.records import Family, Tighten
from gpuint._passes import dependence
from gpuint._passes.lines import straight_lines

MAX_WATCHED = 40

_ARITHMETIC = (Op.ADD, Op.SUBTRACT, Op.NEGATIVE, Op.MULTIPLY, Op.SQUARE, Op.SELECT, Op.COMPLETED)
_, _IF_NEAR_ZERO, _IF_WIDE, _IF_SIGN_TURNS, _ALWAYS = map(int, Tighten)


def swept(graph: Graph, quad: int) -> list[int]:
    """Return those of an inner integral's closure that an outer integral's variables may move."""
    moving = graph.bits(graph.among(graph.varying([quad], ~0), Op.VARIABLE, Op.POINT))
    return [number for number in closure_of(graph, quad) if graph.free[number] & moving]


class BoundWriter(Writer):
    """Writes the bound b7 for a node 7 that depends on the variables.

    The C that it writes needs `rows`, which is a gi_samples, and `slack`.
    """

    def __init__(
        self, graph: Graph, variables: Iterable[int], outside: int, parts: list[int]
    ) -> None:
        self.variables = list(variables)
        super().__init__(graph, graph.bits(self.variables))
        self.inner = self.lanes  # the bits of the variables that are not an outer integral's
        self.rows: dict[int, int] = {}
        self.by_warp = "false"  # the C for whether a warp encloses together: see function/crew.h
        self._own = outside | self.lanes
        self._unknown: set[int] = set()  # rests on an inner integral whose samples are not stored
        nodes = graph.reach(parts, self.varies)
        x, *others = self.variables
        self._straight = {} if others else straight_lines(graph, x, nodes)
        self._shifts = set(self.variables)  # a variable plus constants, which cancel exactly
        for number in sorted(self._straight):
            is_sum = graph[number].op.family is Family.LINEAR
            if is_sum and self._shifts.issuperset(graph.moving(number, self.lanes)):
                self._shifts.add(number)
        self._loose = dependence.loose(graph, nodes, self.lanes)
        self._sharp = dependence.sharp_zeros(graph, nodes, self.lanes)
        self._in_divisors = dependence.products_in_divisors(graph, nodes, self.lanes) & self._sharp
        self.long = dependence.long_products(graph, nodes, self.lanes, parts)
        self._degrees = dependence.high_degrees(graph, nodes, self.lanes)
        self._when: dict[int, int] = {}
        for wanted, when in itertools.chain.from_iterable(map(self._wants, nodes)):
            if self.varies(wanted):
                self._when[wanted] = self._when.get(wanted, 0) | when
        tightened = graph.reach([n for n in self._loose if self._when.get(n)], self.varies)
        self._squared = dependence.squared(graph, tightened, self.lanes)

    def _gap(self, number: int) -> int | None:
        """Return the difference of a choice's operands, if both vary."""
        op, operands = self.graph[number].op, self.graph[number].operands
        if op in CHOICES and all(map(self.varies, operands)):
            return self.graph.add(Op.SUBTRACT, *operands)
        return None

    def _has_modes(self, number: int) -> bool:
        node = self.graph[number]
        is_pair = node.op in (Op.LOGADDEXP, Op.MAXIMUM) and all(map(self.varies, node.operands))
        return is_pair or node.op is Op.LOGSUMEXP

    def _wants(self, number: int) -> list[tuple[int, int]]:
        """Return the nodes whose samples would help a node's bound, and when to tighten them."""
        op, operands = self.graph[number].op, self.graph[number].operands
        own = [(number, _ALWAYS)] * (op is Op.FIELD or number in self.long)
        own += [(number, _IF_WIDE)] * self._has_modes(number)
        if op is Op.EXP and self.graph[operands[0]].op is Op.MINIMUM:  # as with log=True
            own += [(each, _IF_WIDE) for each in self.graph[operands[0]].operands]
        if (gap := self._gap(number)) is not None:
            return [*own, (gap, _IF_NEAR_ZERO)]
        if op is Op.DIVIDE and self.varies(operands[1]):
            own += [(number, _IF_WIDE)] * self.varies(operands[0])
            return [*own, (operands[1], _IF_NEAR_ZERO)]
        if op is Op.POWER and not self.varies(operands[1]):
            return [(operands[0], _IF_NEAR_ZERO)]
        inputs = self.inputs(number) if op in NONLINEAR else []
        return own + [(each, int(op.bound.tighten)) for each in inputs]

    def watch(self, roots: list[int], known: set[int], first_row: int, room: int) -> list[int]:
        """Give rows to the nodes worth watching that the roots need, and return those nodes."""
        graph = self.graph
        nodes = graph.reach(roots, lambda n: self.varies(n) and n not in known)
        chosen = [
            number
            for number in sorted(self._when.keys() & {*nodes, *map(self._gap, nodes)})
            if number in self._loose or self._when[number] & (_IF_NEAR_ZERO | _ALWAYS)
        ]
        chosen.sort(key=lambda number: graph[number].op is not Op.FIELD)
        chosen += sorted(self._squared.intersection(nodes).difference(chosen))
        chosen = [n for n in chosen if n not in self._straight and not graph.free[n] & ~self._own]
        chosen = chosen[:room] if len(self.variables) == 1 else []
        self.rows.update({number: first_row + k for k, number in enumerate(chosen)})
        return chosen

    def needs_samples(self) -> bool:
        """Say whether so many bounds overestimate that an enclosure without samples is in vain."""
        return len(self._loose.intersection(self.rows, self._when)) >= 8

    def variable(self, number: int, given: str) -> list[str]:
        """Declare a variable's bound. Only shifts of it take that without its rounding."""
        return [
            f"GI_MAYBE_UNUSED const gi_bound exact{number} = {given};",
            f"GI_MAYBE_UNUSED gi_bound b{number} = gi_bound_widen(exact{number}, slack);",
            *self.finish(number),
        ]

    def bound(self, number: int) -> str:
        """Return the C for the bound of a node that has been computed."""
        return f"b{number}" if self.varies(number) else f"gi_bound_exactly({self.value(number)})"

    def result(self, part: int, row: int) -> str:
        """Return the C for the bound of one of the integrand's parts, whose samples are in a row.

        A table's knots raise a little doubt everywhere, so there it pays to weigh that closely.
        """
        graph, pending, shares = self.graph, [part], list[str]()
        has_table = graph.among(graph.reach([part], self.varies), Op.TABLE, Op.GRID)
        while has_table and pending and len(shares) <= MAX_WATCHED:
            number = pending.pop()
            op, operands = graph[number].op, graph[number].operands
            if not self.varies(number):
                continue
            if op in (Op.MULTIPLY, Op.DIVIDE) and number not in {*self.long, *self._degrees}:
                pending += operands[: 1 + (op is Op.MULTIPLY)]
                if op is Op.DIVIDE and self.varies(operands[1]):
                    shares.append(f"gi_relative_doubt(gi_bound_reciprocal(b{operands[1]}), 0)")
                continue
            grows = op is Op.EXP or (op is Op.POWER and not self.varies(operands[0]))
            shares.append(f"gi_relative_doubt(b{number}, {int(grows)})")
        if pending or not shares:
            return self.bound(part)
        return f"gi_bound_by_mass(b{part}, {' + '.join(shares)}, gi_row(rows, {row}))"

    def _marked(self, bound: str, operands: Iterable[int]) -> str:
        marks = [f"b{each}.marks" for each in operands if self.varies(each)]
        return f"gi_bound_marked({bound}, {' | '.join(marks)})" if marks else bound

    def start(self, total: int) -> list[str]:
        """Declare a loop's total."""
        if not self.varies(total) or self.graph[total].op is Op.MATERIALISE:
            return super().start(total)
        return [f"gi_bound b{total} = gi_bound_exactly({self.fold_of(total)[0]});"]

    def fold(self, total: int) -> str:
        """Take a term into a loop's total."""
        if not self.varies(total):
            return super().fold(total)
        loop, (index, term) = self.graph[total].op, self.graph[total].operands
        if loop is Op.MATERIALISE:
            return (
                f"*gi_bound_materialised(region, gi_slot_{total}, i{index}) = {self.bound(term)};"
            )
        if term in self._unknown:
            self._unknown.add(total)
        step = self._call(self.fold_of(total)[1], [f"b{total}", self.bound(term)])
        if term in self._unknown and loop is not Op.SUM:
            step = f"gi_bound_unknown(b{total}.doubt + b{term}.doubt)"
        return f"b{total} = {self._marked(step, [total, term])};"

    def passes(self, count: int) -> str:
        """Return the same, or else 1: nothing is known of pieces that move."""
        return "1" if self.varies(count) else super().passes(count)

    def _row(self, number: int) -> str:
        return f"gi_row(rows, {self.rows[number]})" if number in self.rows else "gi_no_samples()"

    def _line_end(self, number: int, end: str) -> str:
        op, operands = self.graph[number].op, self.graph[number].operands
        if number in self.variables:
            return f"exact{number}.{end}"
        ends = [f"{end}{each}" if self.varies(each) else self.value(each) for each in operands]
        return op.code.format(*ends)

    def finish(self, number: int) -> list[str]:
        """Improve a node's bound by what else is known of it."""
        steps, lines, row = [], [], self._row(number)
        if number in self._degrees:
            steps.append(("high_degree", f"{self._degrees[number]:.1f}, rows"))
        if number in self.long and number not in self._unknown:
            steps.append(("long_product", row))
        if number in self.rows and self._has_modes(number):
            steps.append(("of_modes", row))
        if number in self._straight:
            ends = [f"{end}{number} = {self._line_end(number, end)}" for end in ("left", "right")]
            lines.append(f"const double {', '.join(ends)};")
            steps.append(("straight", f"left{number}, right{number}, rows"))
        elif len(self.variables) > 1 and (number in self._when or number in self.variables):
            steps.append(("at_face", f"{int(self._when.get(number) == _ALWAYS)}, rows"))
        elif number in self.rows and number in self._when:
            steps.append(("tighten", f"{row}, {self._when[number] * (number in self._loose)}"))
            self._unknown.discard(number)
        if number in self.rows and number in self._squared:
            steps.append(("to_be_squared", row))
        return lines + [f"b{number} = gi_bound_{name}(b{number}, {more});" for name, more in steps]

    def inputs(self, number: int) -> Sequence[int]:
        """Return the nodes from whose bounds a node's bound is made."""
        op, operands = self.graph[number].op, self.graph[number].operands
        if op is Op.WALK:
            return []
        if op is Op.QUAD:
            quad = Quad.of(self.graph[number])
            return [quad.a, quad.b, *swept(self.graph, number)]
        return [] if op in (Op.COORDINATE, Op.LOAD_ITEM, Op.SOLVED) else operands

    def varying(self, numbers: list[int]) -> list[str]:
        """Enclose nodes that depend on the variables."""
        lines = []
        for number in numbers:
            if self.graph[number].op is Op.QUAD:
                taken = [*map(self.bound, swept(self.graph, number))] or ["gi_bound_exactly(0)"]
                lines.append(
                    f"GI_MAYBE_UNUSED const gi_bound swept{number}[] = {{{', '.join(taken)}}};"
                )
            bound = self._marked(self._enclose(number), self.inputs(number))
            lines.append(f"GI_MAYBE_UNUSED gi_bound b{number} = {bound};")
            lines += self.finish(number)
        return lines

    def _call(self, op: Op, bounds: list[str], gap: str = "") -> str:
        if op in CHOICES:
            gap = gap or f"gi_bound_subtract({bounds[0]}, {bounds[1]}, slack)"
            bounds = [*bounds, gap] if op.family is Family.EXTREME else [gap]
        elif op in (Op.ADD, Op.SUBTRACT):
            bounds = [*bounds, "slack"]
        return f"gi_bound_{op}({', '.join(bounds)})"

    def _enclose(self, number: int) -> str:
        node = self.graph[number]
        op, operands, moving = node.op, node.operands, self.graph.moving(number, self.lanes)
        if op in (Op.COORDINATE, Op.LOAD_ITEM):
            return self._enclose_item(op, *operands)
        if op is Op.WALK or (op is Op.QUAD and node.get(Integrand).is_piece):
            return "gi_bound_unknown(0)"
        if op is Op.QUAD:
            return self._enclose_integral(number)
        if (
            op is Op.FIELD
            and node.attribute is Field.COUNT
            and Walk.of(self.graph[operands[0]]).piece == self.graph.literal(EXPECT_ONE)
        ):
            return "gi_bound_exactly(0)"
        if op is Op.SELECT and self.graph[operands[0]].attribute == PASS_COUNT:
            self._unknown.add(number)
            return "gi_bound_unknown(0)"
        if op is Op.FIELD:
            self._unknown.add(number)
            return f"b{operands[0]}" if node.get(Field) < Field.ERROR else "gi_bound_unknown(0)"
        if not self._unknown.isdisjoint(moving):
            self._unknown.add(number)
            if op not in _ARITHMETIC and (op, moving) != (Op.DIVIDE, [operands[0]]):
                return f"gi_bound_unknown({' + '.join(f'b{each}.doubt' for each in moving)})"
        if op is Op.SOLVED:
            return "gi_bound_unknown(INFINITY)"
        if op is Op.LOAD:
            return self._enclose_load(node.get(Source), operands, moving)
        if op in (Op.TABLE, Op.GRID):
            return self._enclose_lookup(number, moving)
        if op in (Op.MULTIPLY, Op.DIVIDE) and not self.varies(operands[1]):
            name = "scale" if op is Op.MULTIPLY else "divide_by"
            return f"gi_bound_{name}(b{operands[0]}, {self.value(operands[1])})"
        if op is Op.MULTIPLY and not self.varies(operands[0]):
            return f"gi_bound_scale(b{operands[1]}, {self.value(operands[0])})"
        if op is Op.EXP and (
            terms := dependence.logarithmic_terms(self.graph, operands[0], self.lanes, self.inner)
        ):
            sweeps = [
                f"(b{n}.hi - b{n}.lo)" if log is None else f"gi_sweep_of_term(b{n}, b{log})"
                for n, log in terms
            ]
            return f"gi_bound_exp_sweeping(b{operands[0]}, {' + '.join(sweeps)})"
        bounds, gap = [*map(self.bound, operands)], self._gap(number)
        if op is Op.CHOICE_BY:
            return f"gi_bound_{node.get(Op)}_by({', '.join(bounds)})"
        if op is Op.DIVIDE:
            is_sharp = str(int(operands[1] in self._sharp))
            return self._call(op, [*bounds, is_sharp, "rows.share"])
        if number in self._in_divisors:
            marks = " | ".join(f"gi_factor_mark({each})" for each in bounds)
            return f"gi_bound_marked({self._call(op, bounds)}, {marks})"
        if number in self._shifts:
            exact = [f"exact{n}" if n in self.variables else self.bound(n) for n in operands]
            slack = "" if op is Op.NEGATIVE else ", 0"
            return f"gi_bound_widen(gi_bound_{op}({', '.join(exact)}{slack}), slack)"
        if gap is None or gap not in self.rows:
            return self._call(op, bounds)
        difference = self._marked(self._call(Op.SUBTRACT, bounds), operands)
        tight = f"gi_bound_tighten({difference}, {self._row(gap)}, {_IF_SIGN_TURNS | _IF_WIDE})"
        return self._call(op, bounds, tight)

    def _enclose_lookup(self, number: int, moving: list[int]) -> str:
        node = self.graph[number]
        if node.op is Op.GRID and not self.varies(node.operands[-1]):
            sweeps = [f"gi_sweep_of({axis}, {self.bound(x)})" for axis, x in self.axes(number)]
            return self.grid("gi_grid_bound", number, sweeps, "gi_no_sweep()", self.by_warp)
        if moving != [node.operands[0]]:  # the table itself changes
            return f"gi_bound_unknown({' + '.join(f'b{each}.doubt' for each in moving)})"
        x = f"gi_bound_just_before(b{moving[0]})" if node.get(Table).is_left else f"b{moving[0]}"
        return f"gi_table_bound({self.whole_table(number)}, {x}, {self.by_warp})"

    def _enclose_integral(self, number: int) -> str:
        """Call quad/inner.h, with the samples of the integral's value if they are stored."""
        graph, fields = self.graph, Quad.of(self.graph[number])
        taken = ["0" if self.varies(n) else self.value(n) for n in closure_of(graph, number)]
        reads = (n for n in graph.among(self.rows, Op.FIELD) if graph[n].operands == (number,))
        value = next((n for n in reads if graph[n].attribute is Field.REAL), None)
        row = "gi_without_row(rows)" if value is None else self._row(value)
        return (
            f"gi_bound_integral_{solver_name(graph, number)}(job, "
            f"gi_close_{number}({', '.join(taken)}), "
            f"swept{number}, {self.bound(fields.a)}, {self.bound(fields.b)}, "
            f"{self.value(fields.aim)}, {row})"
        )

    def _enclose_item(self, op: Op, vector: int, position: int) -> str:
        if self.varies(position):
            return "gi_bound_unknown(INFINITY)"
        if op is Op.COORDINATE:
            return f"gi_bound_coordinate(region, {self.integer(position)})"
        return f"*gi_bound_materialised(region, gi_slot_{vector}, {self.integer(position)})"

    def _enclose_load(self, source: Source, operands: Sequence[int], moving: list[int]) -> str:
        """Read at both ends of an index's bound, which the tracer has held within its range."""
        ends = []
        for end in ("lo", "hi"):
            place = [f"(int64_t)b{n}.{end}" if n in moving else self.integer(n) for n in operands]
            ends.append(self.load(source, place))
        steps = " + ".join(f"(b{each}.hi - b{each}.lo)" for each in moving)
        either = f"gi_bound_either({ends[0]}, {ends[1]})"
        return f"({steps} <= 1 ? {either} : gi_bound_unknown(INFINITY))"
