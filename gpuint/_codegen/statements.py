"""C statements for nodes. Each is placed outside every loop whose index it does not need.

Node 7 is the variable v7. Where a node differs between SIMD lanes, that is an array, which a GPU
thread has one element of. The source holds only this file's text, numbers of nodes and literals.
"""

import itertools
from collections.abc import Iterable, Sequence

from gpuint._ir.graph import ARRAYS, LOOPS, NEXT_BREAK, Graph
from gpuint._ir.operations import LIBRARY

NUMBERS_IN_JOB = 128  # GI_NUMBERS

_EXPRESSIONS = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "negative": "-{0}",
    "square": "{0} * {0}",
    "absolute": "fabs({0})",
    **{name: name + "({0})" for name in ("sqrt", "floor", "ceil", "trunc", "rint")},
    "copysign": "copysign({0}, {1})",
    "maximum": "gi_maximum({0}, {1})",
    "minimum": "gi_minimum({0}, {1})",
    "less": "{0} < {1} ? 1.0 : 0.0",
    "less_equal": "{0} <= {1} ? 1.0 : 0.0",
    "equal": "{0} == {1} ? 1.0 : 0.0",
    "isnan": "isnan({0}) ? 1.0 : 0.0",
    "select": "gi_select({0}, {1}, {2})",
    "completed": "{0}",
}

# For each loop, its first value and the operation that takes in a term.
FOLDS = {
    "sum": ("0.0", "add"),
    "prod": ("1.0", "multiply"),
    "amax": ("-INFINITY", "maximum"),
    "amin": ("INFINITY", "minimum"),
}

_PLAIN = {*_EXPRESSIONS, "coordinate", "recall", "state", "cell"}  # these vectorise in one loop
_FIELDS = ("value[0]", "value[1]", "error", "status", "nfev", "rounding")
_LITERALS = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}
_CONSTANTS = ("literal", "number", "stride")
_FETCHES = ("input", "start", "component")


def indent(lines: Iterable[str]) -> list[str]:
    """Return lines one level deeper."""
    return ["    " + line for line in lines]


def as_body(lines: Iterable[str]) -> str:
    """Return lines as the text between a function's braces."""
    return "\n".join(indent(lines))


def captures(graph: Graph, roots: Sequence[int], bound: int) -> list[int]:
    """Return the values that `roots` take from where only the binders in `bound` are known."""
    return sorted(n for n in graph.frontier(roots, bound) if graph.nodes[n][0] not in _CONSTANTS)


def closure_of(graph: Graph, solver: int) -> list[int]:
    """Return what an inner integral's integrand, or a system of ODEs, takes from outside."""
    node = graph.nodes[solver]
    return captures(graph, node[NEXT_BREAK if node[0] == "quad" else 2 :], graph.free[solver])


def unpacked(graph: Graph, number: int, value: str) -> list[str]:
    """Declare a node that a closure holds. A loop's index is also needed as an integer."""
    lines = [f"GI_MAYBE_UNUSED const double v{number} = {value};"]
    is_index = graph.nodes[number][0] == "index"
    return lines + [f"GI_MAYBE_UNUSED const int64_t i{number} = (int64_t){value};"] * is_index


class Writer:
    """Writes one C function's body. Nodes that depend on the binders in `lanes` are arrays."""

    def __init__(self, graph: Graph, lanes: int = 0) -> None:
        self.graph, self.lanes = graph, lanes

    def varies(self, number: int) -> bool:
        """Say whether a node differs between lanes."""
        return bool(self.graph.free[number] & self.lanes)

    def value(self, number: int) -> str:
        """Return the C for a node that has been computed, in the lane `l`."""
        operation, attribute = self.graph.nodes[number][:2]
        if operation == "literal":
            text = _LITERALS.get(attribute) or repr(float(attribute))
            return f"({text})" if text[0] == "-" else text
        if operation == "number":
            is_near = attribute < NUMBERS_IN_JOB
            return (
                f"job->number[{attribute:d}]" if is_near else f"gi_far_number(job, {attribute:d})"
            )
        if operation == "stride":
            return "job->input[{:d}].inner[{:d}]".format(*attribute)
        return f"v{number}[l]" if self.varies(number) else f"v{number}"

    def integer(self, number: int) -> str:
        """Return the same for a node that holds a whole number."""
        is_index = self.graph.nodes[number][0] == "index"
        return f"i{number}" if is_index else f"(int64_t){self.value(number)}"

    def block(self, roots: Iterable[int], bound: int, known: set[int]) -> list[str]:
        """Compute what the roots need and the binders in `bound` allow, and add it to `known`."""
        graph = self.graph
        needed = graph.reach(
            roots, lambda n: n not in known and graph.nodes[n][0] not in _CONSTANTS
        )
        # Loops of one stage need nothing of each other, so they can merge.
        stage: dict[int, int] = {}
        for number in needed:
            operation, _, *operands = graph.nodes[number]
            stage[number] = max([stage.get(each, 0) for each in operands], default=0)
            stage[number] += operation in LOOPS or operation == "running"

        def place(number: int) -> tuple[int, int, int]:
            node = graph.nodes[number]
            if node[0] == "running":
                return stage[number], 0, -1
            return (
                (stage[number], 0, node[2])
                if node[0] in LOOPS
                else (stage[number], 1, self.varies(number))
            )

        here = sorted((n for n in needed if not graph.free[n] & ~bound), key=place)
        lines: list[str] = []
        for (_, is_plain, detail), group in itertools.groupby(here, place):
            members = list(group)
            if detail < 0:
                lines += map(self.fold, members)
            elif not is_plain:
                lines += self._loop(members, detail, bound, known)
            elif detail:
                lines += self.varying(members)
            else:
                lines += [line for number in members for line in self._single(number)]
            known.update(members)
        return lines

    def _loop(self, totals: list[int], index: int, bound: int, known: set[int]) -> list[str]:
        graph = self.graph
        terms = [graph.nodes[total][3] for total in totals]
        within = known | {index}
        body = self.block(terms, bound | graph.free[index], within)
        running = sorted(n for n in within - known if graph.nodes[n][0] == "running")
        count = self.integer(graph.nodes[index][2])
        is_slow = any(
            "GI_LOOP" in line or "gi_integrate" in line or "gi_ode" in line for line in body
        )
        return [
            *(line for total in totals + running for line in self.start(total)),
            f"GI_LOOP(i{index}, {count}, {8 if is_slow else 4096}) {{",
            f"    GI_MAYBE_UNUSED const double v{index} = (double)i{index};",
            *indent(body),
            *indent(map(self.fold, totals)),
            "}",
            *(line for total in totals for line in self.finish(total)),
        ]

    def finish(self, number: int) -> list[str]:
        """Return what follows a loop, for one of its totals."""
        return []

    def fold_of(self, total: int) -> tuple[str, str]:
        """Return the entry of FOLDS for a loop's total, or for a running one."""
        operation, attribute = self.graph.nodes[total][:2]
        return FOLDS[attribute or operation]

    def start(self, total: int) -> list[str]:
        """Declare a loop's total."""
        if self.graph.nodes[total][0] == "keep":
            return []
        first = self.fold_of(total)[0]
        if not self.varies(total):
            return [f"double v{total} = {first};"]
        return [f"double v{total}[GI_LANES];", f"GI_EACH v{total}[l] = {first};"]

    def fold(self, total: int) -> str:
        """Take a term into a loop's total."""
        loop, _, index, term = self.graph.nodes[total]
        if loop == "keep":
            return f"GI_EACH gi_kept(point, gi_slot_{total}, i{index})[l] = {self.value(term)};"
        new = _EXPRESSIONS[self.fold_of(total)[1]].format(self.value(total), self.value(term))
        return f"{'GI_EACH ' * self.varies(total)}{self.value(total)} = {new};"

    def table(self, source: int, *place: int) -> str:
        """Return a column of a table."""
        offset, stride = map(self.integer, place)
        return f"gi_column_of(job, {source:d}, {offset}, {stride})"

    def formula(self, operation: str, operands: Iterable[str]) -> str:
        """Return the C for plain arithmetic."""
        return _EXPRESSIONS[operation].format(*operands)

    def expression(self, number: int) -> str:
        """Return a node's value, in terms of its operands."""
        operation, attribute, *operands = self.graph.nodes[number]
        values = [*map(self.value, operands)]
        if operation in _EXPRESSIONS:
            return self.formula(operation, values)
        if operation in LIBRARY:
            return f"gi_fn_{operation}({', '.join(values)})"
        if operation == "load":
            return self.load(attribute, [*map(self.integer, operands)])
        if operation in ("table", "table_slope"):
            name = "value" if operation == "table" else "slope"
            return f"gi_table_{name}({self.whole_table(number)}, {values[0]})"
        if operation == "state":
            return f"y[{self.integer(operands[1])} * GI_STRIDE + l]"
        if operation == "cursor":
            return "cursor[l]"
        if operation == "solved":
            return f"gi_solved(job, {', '.join(map(self.integer, operands))})"
        if operation == "next_knot":
            knots = f"{self.table(attribute, *operands[2:4])}, {self.integer(operands[1])}"
            return f"gi_next_knot({knots}, {values[4]}, {values[5]}, {values[0]})"
        if operation == "coordinate":
            return f"gi_coordinate(point, {self.integer(operands[1])}, l)"
        if operation == "recall":
            return f"gi_kept(point, gi_slot_{operands[0]}, {self.integer(operands[1])})[l]"
        if operation == "field":
            return f"(double){values[0]}.{_FIELDS[attribute]}"
        assert operation in _FETCHES, operation
        return f"gi_{operation}_at(job, {self._source(number)}item)"

    def load(self, attribute: tuple[int, int], place: Sequence[str]) -> str:
        """Return a value in memory, given its offset and then pairs of index and stride."""
        source, part = attribute
        steps = (
            f"{index} * {stride}" for index, stride in zip(place[1::2], place[2::2], strict=True)
        )
        offset = " + ".join([place[0], *steps])
        if source == ARRAYS:
            return f"gi_captured(job, {offset})"
        return f"gi_read(job, {source:d}, {part:d}, {offset})"

    def whole_table(self, number: int) -> str:
        """Return the gi_table of a table node."""
        _, (knots, values, terms), _, count, *places = self.graph.nodes[number]
        columns = f"{self.table(knots, *places[:2])}, {self.table(values, *places[2:])}"
        return f"gi_table_of({columns}, {self.integer(count)}, {terms:d})"

    def _source(self, number: int) -> str:
        attribute = self.graph.nodes[number][1]
        numbers = (
            () if attribute is None else attribute if isinstance(attribute, tuple) else [attribute]
        )
        return "".join(f"{each:d}, " for each in numbers)

    def close(self, solver: int, system: str) -> list[str]:
        """Fill the closure of a system of ODEs, whose fields start with `system`."""
        return [
            f"GI_EACH {system}v{number}[l] = {self.value(number)};"
            if self.graph.free[number]
            else f"{system}v{number} = {self.value(number)};"
            for number in closure_of(self.graph, solver)
        ] or [f"{system}none = 0;"]

    def _solve_system(self, number: int, count: str, address: str, failed: str) -> list[str]:
        return [
            f"gi_system_{number} system{number};",
            *self.close(number, f"system{number}."),
            f"gi_ode_solve_{number}(job, &system{number}, {count}, {address}, {failed});",
        ]

    def _single(self, number: int) -> list[str]:
        if self.graph.nodes[number][0] == "ode":
            return [
                f"double address{number}[GI_LANES];",
                f"int failed{number}[GI_LANES] = {{0}};",
                *self._solve_system(number, "1", f"address{number}", f"failed{number}"),
                f"const double v{number} = address{number}[0];",
                f"GI_EACH failed[l] = gi_worse(failed[l], failed{number}[0]);",
            ]
        if self.graph.nodes[number][0] != "quad":
            return [f"GI_MAYBE_UNUSED const double v{number} = {self.expression(number)};"]
        return [
            f"const gi_outcome v{number} = {self._solve(number, '1')};",
            f"GI_EACH failed[l] = gi_worse(failed[l], v{number}.status);",
        ]

    def _solve(self, number: int, is_live: str) -> str:
        fields = [*map(self.value, self.graph.nodes[number][3:NEXT_BREAK])]
        taken = closure_of(self.graph, number)
        closure = f"gi_close_{number}({', '.join(map(self.value, taken))})"
        fields[0] = f"{is_live} && {fields[0]} != 0"
        return f"gi_integrate_{number}(job, {closure}, {', '.join(fields)})"

    def varying(self, numbers: list[int]) -> list[str]:
        """Compute nodes that differ between lanes. Runs of plain arithmetic share one loop."""
        graph = self.graph
        kinds = {n: "gi_outcome" if graph.nodes[n][0] == "quad" else "double" for n in numbers}
        lines = [f"GI_MAYBE_UNUSED {kind} v{number}[GI_LANES];" for number, kind in kinds.items()]
        for is_plain, group in itertools.groupby(numbers, lambda n: graph.nodes[n][0] in _PLAIN):
            if is_plain:
                body = [f"v{number}[l] = {self.expression(number)};" for number in group]
                lines += ["GI_EACH {", *indent(body), "}"]
            else:
                lines += [line for number in group for line in self._for_lanes(number)]
        return lines

    def _for_lanes(self, number: int) -> list[str]:
        operation, _, *operands = self.graph.nodes[number]
        if operation in _FETCHES:
            return [f"gi_{operation}_lanes(job, {self._source(number)}item, count, v{number});"]
        if operation == "ode":
            return self._solve_system(number, "count", f"v{number}", "failed")
        if operation == "quad":
            return [
                f"GI_EACH v{number}[l] = {self._solve(number, 'l < count')};",
                f"GI_EACH failed[l] = gi_worse(failed[l], v{number}[l].status);",
            ]
        if operation not in LIBRARY:
            return [f"GI_EACH v{number}[l] = {self.expression(number)};"]
        lines, arrays = [], []
        for operand in operands:
            arrays.append(f"v{operand}" if self.varies(operand) else f"same{number}")
            if not self.varies(operand):
                lines += [
                    f"double same{number}[GI_LANES];",
                    f"GI_EACH same{number}[l] = {self.value(operand)};",
                ]
        return [*lines, f"gi_fn_{operation}_lanes(v{number}, {', '.join(arrays)});"]
