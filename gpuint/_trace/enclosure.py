"""The guard's side of an integrand: the same nodes in interval arithmetic, by function/bounds.h.

In one dimension the guard also watches some nodes: their samples are kept in rows beside the
integrand's, to tighten their bounds and to show how they behave at the panel's ends.
"""

from collections.abc import Iterable

from gpuint._trace.graph import CHOICES, STEPS, Graph
from gpuint._trace.lines import straight_lines
from gpuint._trace.scalars import LIBRARY
from gpuint._trace.statements import Writer, closure_of

MAX_WATCHED = 16
_LONG_PRODUCT = 16  # factors

_NONLINEAR = LIBRARY | CHOICES | STEPS | {"sqrt", "absolute", "copysign", "table"}


class BoundWriter(Writer):
    """Writes the bound b7 for a node 7 that depends on the variables."""

    def __init__(
        self, graph: Graph, variables: Iterable[int], outside: int, parts: list[int]
    ) -> None:
        super().__init__(graph)
        self.variables = list(variables)
        for variable in self.variables:
            self.lanes |= graph.free[variable]
        self.rows: dict[int, int] = {}
        self._at_rim = set(self.variables if len(self.variables) > 1 else ())
        self._own = outside | self.lanes
        self._unknown: set[int] = set()  # rests on an inner integral whose samples are not kept
        nodes = graph.reach(parts, self.varies)
        self._straight = (
            straight_lines(graph, self.variables[0], nodes) if len(self.variables) == 1 else {}
        )
        self._long = self._long_products(nodes, parts)

    def _long_products(self, nodes: list[int], parts: list[int]) -> set[int]:
        """Find where many factors, each of them gentle, could make a narrow peak together."""
        factors: dict[int, int] = {}
        ends = set(parts)
        for number in nodes:
            operation, attribute, *operands = self.graph.nodes[number]
            moving = [factors.get(each, 1) for each in operands if self.varies(each)]
            if "prod" in (operation, attribute):
                factors[number] = _LONG_PRODUCT
            elif operation in ("multiply", "square", "divide"):
                factors[number] = min(sum(moving) * (1 + (operation == "square")), _LONG_PRODUCT)
            else:
                ends.update(operands)
        return {number for number in ends if factors.get(number) == _LONG_PRODUCT}

    def _gap(self, number: int) -> int | None:
        """Return the difference of a choice's operands, if both vary."""
        operation, _, *operands = self.graph.nodes[number]
        if operation in CHOICES and all(map(self.varies, operands)):
            return self.graph.add("subtract", None, *operands)
        return None

    def watch(self, roots: list[int], known: set[int], first_row: int, parts: int) -> list[int]:
        """Give rows to the nodes worth watching that the roots need, and return those nodes."""
        graph, wanted = self.graph, set()
        for number in graph.reach(roots, lambda n: self.varies(n) and n not in known):
            operation, _, *operands = graph.nodes[number]
            if operation == "field" or number in self._long:
                wanted.add(number)
            elif (gap := self._gap(number)) is not None:
                wanted.add(gap)
            elif operation in _NONLINEAR:
                wanted.update(operands)
            if operation == "divide" and self.varies(operands[1]):
                wanted.update([operands[1], number] if self.varies(operands[0]) else operands[1:])
        if len(self.variables) > 1:
            self._at_rim |= wanted
            return []
        chosen = [
            number
            for number in sorted(wanted.difference(self._straight, self.rows))
            if self.varies(number) and not graph.free[number] & ~self._own
        ][: parts + MAX_WATCHED - first_row]
        self.rows.update({number: first_row + k for k, number in enumerate(chosen)})
        return chosen

    def bound(self, number: int) -> str:
        """Return the C for the bound of a node that has been computed."""
        return f"b{number}" if self.varies(number) else f"gi_bound_exactly({self.value(number)})"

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
            return f"b{total} = gi_bound_unknown(b{total}.doubt + b{term}.doubt);"
        return f"b{total} = {self._call(self.fold_of(total)[1], [f'b{total}', self.bound(term)])};"

    def finish(self, number: int) -> list[str]:
        """Improve a node's bound by what else is known of it."""
        row = f"gi_row(rows, {self.rows[number]})" if number in self.rows else "gi_no_samples()"
        lines = [f"b{number} = gi_bound_long_product(b{number}, {row});"] * (number in self._long)
        if number in self._straight:
            lines.append(f"b{number} = gi_bound_straight(b{number});")
        elif number in self._at_rim:
            lines.append(f"b{number} = gi_bound_at_rim(b{number}, rows);")
        elif number in self.rows:
            lines.append(f"b{number} = gi_bound_tighten(b{number}, {row});")
            self._unknown.discard(number)
        return lines

    def varying(self, numbers: list[int]) -> list[str]:
        """Enclose nodes that depend on the variables."""
        lines = []
        for number in numbers:
            lines.append(f"GI_MAYBE_UNUSED gi_bound b{number} = {self._enclose(number)};")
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
            operands = [*operands[1:4], *closure_of(self.graph, number)]
        moving = [each for each in operands if self.varies(each)]
        if operation == "quad" or not self._unknown.isdisjoint(moving):
            self._unknown.add(number)
            return f"gi_bound_unknown({' + '.join(f'b{each}.doubt' for each in moving) or '0'})"
        if operation == "solved":
            return "gi_bound_unknown(INFINITY)"
        if operation == "load":
            return self._enclose_load(attribute, operands, moving)
        if operation == "table":
            if moving != operands[:1]:
                return f"gi_bound_unknown({' + '.join(f'b{each}.doubt' for each in moving)})"
            return f"gi_table_bound({self.whole_table(number)}, b{operands[0]})"
        if operation in ("multiply", "divide") and not self.varies(operands[1]):
            name = "scale" if operation == "multiply" else "shrink"
            return f"gi_bound_{name}(b{operands[0]}, {self.value(operands[1])})"
        if operation == "multiply" and not self.varies(operands[0]):
            return f"gi_bound_scale(b{operands[1]}, {self.value(operands[0])})"
        bounds, gap = [*map(self.bound, operands)], self._gap(number)
        if gap is None or gap not in self.rows:
            return self._call(operation, bounds)
        row = f"gi_row(rows, {self.rows[gap]})"
        return self._call(
            operation, bounds, f"gi_bound_tighten({self._call('subtract', bounds)}, {row})"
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
        return f"{steps} <= 1 ? gi_bound_either({ends[0]}, {ends[1]}) : gi_bound_unknown(INFINITY)"
