"""The guard's side of an integrand: the same nodes in interval arithmetic, by function/bounds.h.

In one dimension the guard also watches some nodes: their samples are kept in rows beside the
integrand's, to tighten their bounds and to show how they behave at the panel's ends.
"""

import itertools
from collections.abc import Iterable

from gpuint._codegen.statements import Writer, closure_of
from gpuint._ir.graph import CHOICES, Graph, limits_of
from gpuint._ir.operations import NONLINEAR
from gpuint._passes import dependence
from gpuint._passes.lines import straight_lines

MAX_WATCHED = 40

_SHIFTS = ("add", "subtract", "negative")
_ARITHMETIC = (*_SHIFTS, "multiply", "square", "select", "completed")

# When the bound of an operation's operands is worth tightening: see gi_bound_tighten.
_IF_NEAR_ZERO, _IF_WIDE, _IF_SIGN_TURNS, _IN_ANY_CASE = 1, 2, 4, 8
_WHEN = dict.fromkeys(["sqrt", "cbrt", "log", "log2", "log10", "hypot", "arctan2"], _IF_NEAR_ZERO)
_WHEN |= dict.fromkeys(["absolute", "copysign"], _IF_SIGN_TURNS)
_WHEN |= dict.fromkeys(["exp", "exp2", "expm1", "expit", "logaddexp"], _IF_WIDE)
_WHEN |= dict.fromkeys(["sin", "cos", "sinh", "cosh", "tanh", "j0", "j1"], _IF_WIDE)


def swept(graph: Graph, quad: int) -> list[int]:
    """Return those of an inner integral's closure that an outer integral's variables may move."""
    moving = 0
    for number in graph.reach([quad], lambda each: graph.free[each]):
        moving |= graph.free[number] if graph.nodes[number][0] in ("variable", "point") else 0
    return [number for number in closure_of(graph, quad) if graph.free[number] & moving]


class BoundWriter(Writer):
    """Writes the bound b7 for a node 7 that depends on the variables.

    The C that it writes needs `rows`, which is a gi_samples, and `slack`.
    """

    def __init__(
        self, graph: Graph, variables: Iterable[int], outside: int, parts: list[int]
    ) -> None:
        super().__init__(graph)
        self.variables = list(variables)
        for variable in self.variables:
            self.lanes |= graph.free[variable]
        self.rows: dict[int, int] = {}
        self.by_warp = "false"  # the C for whether a warp encloses together: see function/crew.h
        self._own = outside | self.lanes
        self._unknown: set[int] = set()  # rests on an inner integral whose samples are not kept
        nodes = graph.reach(parts, self.varies)
        self._straight = (
            straight_lines(graph, self.variables[0], nodes) if len(self.variables) == 1 else {}
        )
        self._shifts = set(self.variables)  # a variable plus constants, which cancel exactly
        for number in sorted(self._straight):
            operation, _, *operands = graph.nodes[number]
            if operation in _SHIFTS and all(n in self._shifts for n in operands if self.varies(n)):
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

    def _gap(self, number: int) -> int | None:
        """Return the difference of a choice's operands, if both vary."""
        operation, _, *operands = self.graph.nodes[number]
        if operation in CHOICES and all(map(self.varies, operands)):
            return self.graph.add("subtract", None, *operands)
        return None

    def _wants(self, number: int) -> list[tuple[int, int]]:
        """Return the nodes whose samples would help a node's bound, and when to tighten them."""
        operation, _, *operands = self.graph.nodes[number]
        own = [(number, _IN_ANY_CASE)] * (operation == "field" or number in self.long)
        if (gap := self._gap(number)) is not None:
            return [*own, (gap, _IF_NEAR_ZERO)]
        if operation == "divide" and self.varies(operands[1]):
            own += [(number, _IF_WIDE)] * self.varies(operands[0])
            return [*own, (operands[1], _IF_NEAR_ZERO)]
        if operation == "power" and not self.varies(operands[1]):
            return [(operands[0], _IF_NEAR_ZERO)]
        inputs = self.inputs(number) if operation in {*NONLINEAR, "quad"} else []
        return own + [(each, _WHEN.get(operation, _IN_ANY_CASE)) for each in inputs]

    def watch(self, roots: list[int], known: set[int], first_row: int, room: int) -> list[int]:
        """Give rows to the nodes worth watching that the roots need, and return those nodes."""
        graph = self.graph
        nodes = graph.reach(roots, lambda n: self.varies(n) and n not in known)
        chosen = [
            number
            for number in sorted(self._when.keys() & {*nodes, *map(self._gap, nodes)})
            if number in self._loose or self._when[number] & (_IF_NEAR_ZERO | _IN_ANY_CASE)
            if number not in self._straight and not graph.free[number] & ~self._own
        ]
        chosen.sort(key=lambda number: graph.nodes[number][0] != "field")
        chosen = chosen[:room] if len(self.variables) == 1 else []
        self.rows.update({number: first_row + k for k, number in enumerate(chosen)})
        return chosen

    def needs_samples(self) -> bool:
        """Say whether so many bounds overestimate that an enclosure without samples is in vain."""
        return len(self._loose.intersection(self.rows)) >= 8

    def variable(self, number: int, given: str) -> list[str]:
        """Declare a variable's bound. Only shifts of it take that without its rounding."""
        return [
            f"GI_MAYBE_UNUSED const gi_bound exact{number} = {given};",
            f"GI_MAYBE_UNUSED gi_bound b{number} = gi_bound_blur(exact{number}, slack);",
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
        has_table = any(graph.nodes[n][0] == "table" for n in graph.reach([part], self.varies))
        while has_table and pending and len(shares) <= MAX_WATCHED:
            operation, _, *operands = graph.nodes[number := pending.pop()]
            if not self.varies(number):
                continue
            if operation in ("multiply", "divide") and number not in {*self.long, *self._degrees}:
                pending += operands[: 1 + (operation == "multiply")]
                if operation == "divide" and self.varies(operands[1]):
                    shares.append(f"gi_relative_doubt(gi_bound_reciprocal(b{operands[1]}), 0)")
                continue
            grows = operation == "exp" or (operation == "power" and not self.varies(operands[0]))
            shares.append(f"gi_relative_doubt(b{number}, {int(grows)})")
        if pending or not shares:
            return self.bound(part)
        return f"gi_bound_by_mass(b{part}, {' + '.join(shares)}, gi_row(rows, {row}))"

    def _marked(self, bound: str, operands: Iterable[int]) -> str:
        marks = [f"b{each}.marks" for each in operands if self.varies(each)]
        return f"gi_bound_marked({bound}, {' | '.join(marks)})" if marks else bound

    def start(self, total: int) -> list[str]:
        """Declare a loop's total."""
        if not self.varies(total) or self.graph.nodes[total][0] == "keep":
            return super().start(total)
        return [f"gi_bound b{total} = gi_bound_exactly({self.fold_of(total)[0]});"]

    def fold(self, total: int) -> str:
        """Take a term into a loop's total."""
        if not self.varies(total):
            return super().fold(total)
        loop, _, index, term = self.graph.nodes[total]
        if loop == "keep":
            return f"*gi_bound_kept(region, gi_slot_{total}, i{index}) = {self.bound(term)};"
        if term in self._unknown:
            self._unknown.add(total)
        step = self._call(self.fold_of(total)[1], [f"b{total}", self.bound(term)])
        if term in self._unknown and loop != "sum":
            step = f"gi_bound_unknown(b{total}.doubt + b{term}.doubt)"
        return f"b{total} = {self._marked(step, [total, term])};"

    def _row(self, number: int) -> str:
        return f"gi_row(rows, {self.rows[number]})" if number in self.rows else "gi_no_samples()"

    def _line_end(self, number: int, end: str) -> str:
        operation, _, *operands = self.graph.nodes[number]
        if number in self.variables:
            return f"exact{number}.{end}"
        ends = [f"{end}{each}" if self.varies(each) else self.value(each) for each in operands]
        return self.formula(operation, ends)

    def finish(self, number: int) -> list[str]:
        """Improve a node's bound by what else is known of it."""
        steps, lines, row = [], [], self._row(number)
        if number in self._degrees:
            steps.append(("high_degree", f"{self._degrees[number]:.1f}, rows"))
        if number in self.long and number not in self._unknown:
            steps.append(("long_product", row))
        if number in self._straight:
            ends = [f"{end}{number} = {self._line_end(number, end)}" for end in ("left", "right")]
            lines.append(f"const double {', '.join(ends)};")
            steps.append(("straight", f"left{number}, right{number}, rows"))
        elif len(self.variables) > 1 and (number in self._when or number in self.variables):
            steps.append(("at_rim", f"{int(self._when.get(number) == _IN_ANY_CASE)}, rows"))
        elif number in self.rows:
            steps.append(("tighten", f"{row}, {self._when[number] * (number in self._loose)}"))
            self._unknown.discard(number)
        return lines + [f"b{number} = gi_bound_{name}(b{number}, {more});" for name, more in steps]

    def inputs(self, number: int) -> list[int]:
        """Return the nodes from whose bounds a node's bound is made."""
        operation, _, *operands = self.graph.nodes[number]
        if operation == "quad":
            return [*limits_of(self.graph, number)[1:3], *swept(self.graph, number)]
        return [] if operation in ("coordinate", "recall", "solved") else operands

    def varying(self, numbers: list[int]) -> list[str]:
        """Enclose nodes that depend on the variables."""
        lines = []
        for number in numbers:
            if self.graph.nodes[number][0] == "quad":
                taken = [*map(self.bound, swept(self.graph, number))] or ["gi_bound_exactly(0)"]
                lines.append(f"const gi_bound swept{number}[] = {{{', '.join(taken)}}};")
            bound = self._marked(self._enclose(number), self.inputs(number))
            lines.append(f"GI_MAYBE_UNUSED gi_bound b{number} = {bound};")
            lines += self.finish(number)
        return lines

    def _call(self, operation: str, bounds: list[str], gap: str = "") -> str:
        if operation in CHOICES:
            gap = gap or f"gi_bound_subtract({bounds[0]}, {bounds[1]}, slack)"
            bounds = [*bounds, gap] if operation in ("maximum", "minimum") else [gap]
        elif operation in ("add", "subtract"):
            bounds = [*bounds, "slack"]
        return f"gi_bound_{operation}({', '.join(bounds)})"

    def _enclose(self, number: int) -> str:
        operation, attribute, *operands = self.graph.nodes[number]
        if operation in ("coordinate", "recall"):
            return self._enclose_item(operation, *operands)
        if operation == "quad":
            return self._enclose_integral(number)
        moving = [each for each in operands if self.varies(each)]
        if operation == "field":
            self._unknown.add(number)
            return f"b{operands[0]}" if attribute < 2 else "gi_bound_unknown(0)"
        if not self._unknown.isdisjoint(moving):
            self._unknown.add(number)
            if operation not in _ARITHMETIC and (operation, moving) != ("divide", operands[:1]):
                return f"gi_bound_unknown({' + '.join(f'b{each}.doubt' for each in moving)})"
        if operation == "solved":
            return "gi_bound_unknown(INFINITY)"
        if operation == "load":
            return self._enclose_load(attribute, operands, moving)
        if operation == "table":
            if moving != operands[:1]:
                return f"gi_bound_unknown({' + '.join(f'b{each}.doubt' for each in moving)})"
            return f"gi_table_bound({self.whole_table(number)}, b{operands[0]}, {self.by_warp})"
        if operation in ("multiply", "divide") and not self.varies(operands[1]):
            name = "scale" if operation == "multiply" else "shrink"
            return f"gi_bound_{name}(b{operands[0]}, {self.value(operands[1])})"
        if operation == "multiply" and not self.varies(operands[0]):
            return f"gi_bound_scale(b{operands[1]}, {self.value(operands[0])})"
        bounds, gap = [*map(self.bound, operands)], self._gap(number)
        if operation == "divide":
            is_sharp = str(int(operands[1] in self._sharp))
            return self._call(operation, [*bounds, is_sharp, "rows.share"])
        if number in self._in_divisors:
            marks = " | ".join(f"gi_factor_mark({each})" for each in bounds)
            return f"gi_bound_marked({self._call(operation, bounds)}, {marks})"
        if number in self._shifts:
            exact = [f"exact{n}" if n in self.variables else self.bound(n) for n in operands]
            slack = "" if operation == "negative" else ", 0"
            return f"gi_bound_blur(gi_bound_{operation}({', '.join(exact)}{slack}), slack)"
        if gap is None or gap not in self.rows:
            return self._call(operation, bounds)
        difference = self._marked(self._call("subtract", bounds), operands)
        return self._call(
            operation,
            bounds,
            f"gi_bound_tighten({difference}, {self._row(gap)}, {_IF_SIGN_TURNS | _IF_WIDE})",
        )

    def _enclose_integral(self, number: int) -> str:
        """Call quad/inner.h, with the samples of the integral's value if they are kept."""
        graph, fields = self.graph, limits_of(self.graph, number)
        taken = ["0" if self.varies(n) else self.value(n) for n in closure_of(graph, number)]
        value = next((n for n in self.rows if graph.nodes[n] == ("field", 0, number)), None)
        row = "gi_without_row(rows)" if value is None else self._row(value)
        return (
            f"gi_bound_integral_{number}(job, gi_close_{number}({', '.join(taken)}), "
            f"swept{number}, {self.bound(fields.a)}, {self.bound(fields.b)}, "
            f"{self.value(fields.aim)}, {row})"
        )

    def _enclose_item(self, operation: str, vector: int, position: int) -> str:
        if self.varies(position):
            return "gi_bound_unknown(INFINITY)"
        if operation == "coordinate":
            return f"gi_bound_coordinate(region, {self.integer(position)})"
        return f"*gi_bound_kept(region, gi_slot_{vector}, {self.integer(position)})"

    def _enclose_load(
        self, attribute: tuple[int, int], operands: list[int], moving: list[int]
    ) -> str:
        """Read at both ends of an index's bound, which the tracer has held within its range."""
        ends = []
        for end in ("lo", "hi"):
            place = [f"(int64_t)b{n}.{end}" if n in moving else self.integer(n) for n in operands]
            ends.append(self.load(attribute, place))
        steps = " + ".join(f"(b{each}.hi - b{each}.lo)" for each in moving)
        either = f"gi_bound_either({ends[0]}, {ends[1]})"
        return f"({steps} <= 1 ? {either} : gi_bound_unknown(INFINITY))"
