"""C statements for nodes. Each is hoisted out of every loop whose index it does not need.

Node 7 is the variable v7. Where a node differs between SIMD lanes, that is an array, which a GPU
thread has one element of. The source holds only this file's text, numbers of nodes and literals.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence

from gpuint._ir.graph import Graph
from gpuint._ir.nodes import (
    LATER,
    MAX_GRID_AXES,
    PASS_COUNT,
    Field,
    Grid,
    Integrand,
    Ode,
    Quad,
    Solved,
    Source,
    Stride,
    System,
    Table,
    Walk,
)
from gpuint._ir.operations import INLINE, LIBRARY, LOOPS, Op
from gpuint._ir.recipe import ARRAYS
from gpuint._ir.records import Family

NUMBERS_IN_JOB = 128  # GI_NUMBERS

# For each loop, its first value and the operation that takes in a term.
_FOLDS = {
    Op.SUM: ("0.0", Op.ADD),
    Op.PROD: ("1.0", Op.MULTIPLY),
    Op.AMAX: ("-INFINITY", Op.MAXIMUM),
    Op.AMIN: ("INFINITY", Op.MINIMUM),
    Op.LOGSUMEXP: ("-INFINITY", Op.LOGADDEXP),
}

# These vectorise in one loop.
_PLAIN = {*INLINE, Op.COORDINATE, Op.LOAD_ITEM, Op.STATE, Op.CELL} - {Op.RAISE}
_SLOW = ("GI_LOOP", "gi_integrate", "gi_ode", "gi_walk")
_FIELDS = {each: f"value[{each:d}]" if each < Field.ERROR else each.name.lower() for each in Field}
_OUTCOMES = {Op.QUAD: "gi_outcome", Op.WALK: "gi_piece"}
_LITERALS = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}
_CONSTANTS = {op for op in Op if op.family is Family.CONSTANT}
_FETCHES = (Op.INPUT, Op.START, Op.COMPONENT)

_DEEPEST_INDEX = 5
_OF_INTEGERS = {
    Op.ADD: "({} + {})",
    Op.SUBTRACT: "({} - {})",
    Op.MULTIPLY: "((int64_t){} * {})",
    Op.LESS: "({} < {})",
    Op.SELECT: "({} ? {} : {})",
}


def indent(lines: Iterable[str]) -> list[str]:
    """Return lines one level deeper."""
    return ["    " + line for line in lines]


def as_body(lines: Iterable[str]) -> str:
    """Return lines as the text between a function's braces."""
    return "\n".join(indent(lines))


def number_at(place: int) -> str:
    """Return the C for one of the graph's numbers."""
    return f"job->number[{place:d}]" if place < NUMBERS_IN_JOB else f"gi_far_number(job, {place:d})"


def captures(graph: Graph, roots: Sequence[int], bound: int) -> list[int]:
    """Return the values that `roots` take from where only the binders in `bound` are known."""
    return sorted(n for n in graph.frontier(roots, bound) if graph[n].op not in _CONSTANTS)


def closure_of(graph: Graph, solver: int) -> list[int]:
    """Return what an inner integral's integrand, or a system of ODEs, takes from outside."""
    roots = graph[solver].operands
    if graph[solver].op is Op.QUAD:
        quad = Quad.of(graph[solver])
        roots = (quad.next_break, *quad.parts, *quad.errors)
    elif graph[solver].op is Op.WALK:
        roots = Walk.of(graph[solver]).sides
    return captures(graph, roots, graph.free[solver])


def solver_name(graph: Graph, quad: int) -> str:
    """Return the end of the names of the C functions that solve and enclose an inner integral."""
    return f"log_{quad}" if graph[quad].get(Integrand).scale else str(quad)


def unpacked(graph: Graph, number: int, value: str) -> list[str]:
    """Declare a node that a closure holds. A loop's index is also needed as an integer."""
    lines = [f"GI_MAYBE_UNUSED const double v{number} = {value};"]
    is_index = graph[number].op is Op.COUNTER
    return lines + [f"GI_MAYBE_UNUSED const int64_t i{number} = (int64_t){value};"] * is_index


def unpack_closure(graph: Graph, taken: Iterable[int]) -> list[str]:
    """Declare the nodes that the closure `c` holds."""
    return [line for number in taken for line in unpacked(graph, number, f"c->v{number}")]


class Writer:
    """Writes one C function's body. Nodes that depend on the binders in `lanes` are arrays."""

    def __init__(self, graph: Graph, lanes: int = 0) -> None:
        self.graph, self.lanes = graph, lanes

    def varies(self, number: int) -> bool:
        """Say whether a node differs between lanes."""
        return bool(self.graph.free[number] & self.lanes)

    def type_of(self, number: int) -> str:
        """Return the C type of a node that differs between lanes."""
        return _OUTCOMES.get(self.graph[number].op, "double")

    def is_plain(self, number: int) -> bool:
        """Say whether such a node can share a loop with others, which vectorises."""
        return self.graph[number].op in _PLAIN

    def value(self, number: int) -> str:
        """Return the C for a node that has been computed, in the lane `l`."""
        node = self.graph[number]
        if node.op is Op.LITERAL:
            text = _LITERALS.get(node.get(str)) or repr(node.literal)
            return f"({text})" if text[0] == "-" else text
        if node.op is Op.NUMBER:
            return number_at(node.get(int))
        if node.op is Op.STRIDE:
            return "job->input[{:d}].inner[{:d}]".format(*node.get(Stride))
        return f"v{number}[l]" if self.varies(number) else f"v{number}"

    def integer(self, number: int) -> str:
        """Return the same for a node that holds a whole number."""
        is_index = self.graph[number].op is Op.COUNTER
        return f"i{number}" if is_index else f"(int64_t){self.value(number)}"

    def _place_in_y(self, number: int) -> str | None:
        """Return a STATE's place as an integer, if that is a formula which is short enough."""
        node = self.graph[number]
        is_formula = node.op is Op.STATE and self.graph[node.operands[1]].op in _OF_INTEGERS
        return (
            self._in_integers(node.operands[1], _DEEPEST_INDEX)
            if is_formula and self.varies(number)
            else None
        )

    def _in_integers(self, number: int, depth: int) -> str | None:
        """Return a simple index without float64, whose conversion would cost as much as its use."""
        op, operands, literal = *self.graph[number][:2], self.graph[number].literal
        if op is Op.COUNTER:
            return f"i{number}"
        if literal is not None and literal.is_integer() and abs(literal) < 2**20:
            return f"({literal:.0f})"
        if op not in _OF_INTEGERS or not depth:
            return None
        texts = [self._in_integers(each, depth - 1) for each in operands]
        return None if None in texts else _OF_INTEGERS[op].format(*texts)

    def block(self, roots: Iterable[int], bound: int, known: set[int]) -> list[str]:
        """Compute what the roots need and the binders in `bound` allow, and add it to `known`."""
        graph = self.graph
        needed = graph.reach(roots, lambda n: n not in known and graph[n].op not in _CONSTANTS)
        # Loops of one stage need nothing of each other, so they can merge.
        stage: dict[int, int] = {}
        for number in needed:
            node = graph[number]
            stage[number] = max([stage.get(each, 0) for each in node.operands], default=0)
            stage[number] += node.op in LOOPS or node.op is Op.RUNNING

        def place(number: int) -> tuple[int, int, int]:
            if graph[number].op is Op.RUNNING:
                return stage[number], 0, -1
            if graph[number].op in LOOPS:
                return stage[number], 0, graph[number].operands[0]
            return stage[number], 1, self.varies(number)

        here = sorted((n for n in needed if not graph.free[n] & ~bound), key=place)
        lines: list[str] = []
        for (_, is_plain, detail), group in itertools.groupby(here, place):
            members = list(group)
            if detail < 0:
                lines += map(self.fold, members)
            elif not is_plain:
                lines += self.loop(members, detail, bound, known)
            elif detail:
                lines += self.varying(members)
            else:
                lines += [line for number in members for line in self._single(number)]
            known.update(members)
        return lines

    def loop(self, totals: list[int], index: int, bound: int, known: set[int]) -> list[str]:
        """Compute the totals of one index."""
        graph = self.graph
        terms = [graph[total].operands[1] for total in totals]
        within = known | {index}
        body = self.block_within(terms, bound | graph.free[index], within)
        running = sorted(graph.among(within - known, Op.RUNNING))
        walks = sorted(graph.among(within - known, Op.WALK))
        is_slow = any(word in line for line in body for word in _SLOW)
        return [
            *(line for total in totals + running for line in self.start(total)),
            *(f"GI_MAYBE_UNUSED gi_piece memo{n}[GI_LANES] = {{{{0, 0, 0, 0}}}};" for n in walks),
            *(self._shortened(index, terms) or [self.opening(index, 8 if is_slow else 4096)]),
            f"    GI_MAYBE_UNUSED const double v{index} = (double)i{index};",
            *indent(body),
            *indent(map(self.fold, totals)),
            "}",
            *(line for total in totals for line in self.finish(total)),
        ]

    def _shortened(self, index: int, terms: list[int]) -> list[str]:
        """Return the first lines of a loop whose terms all say how many passes they need."""
        graph, most = self.graph, f"passes{terms[0]}"
        conditions = {graph[n].operands[0] if graph[n].op is Op.SELECT else index for n in terms}
        if len(conditions) > 1 or (condition := graph[conditions.pop()]).attribute != PASS_COUNT:
            return []
        return [
            f"double {most} = 0;",
            f"GI_EACH {most} = gi_greater({self.passes(condition.operands[1])}, {most});",
            f"GI_LOOP(i{index}, (int64_t){most}, 1) {{",
        ]

    def passes(self, count: int) -> str:
        """Return the C for the passes that a lane needs."""
        return self.value(count)

    def block_within(self, roots: Iterable[int], bound: int, known: set[int]) -> list[str]:
        """Return a block that is the body of a loop."""
        return self.block(roots, bound, known)

    def opening(self, index: int, period: int) -> str:
        """Return the first line of a loop that listens for Ctrl-C after each `period` passes."""
        return f"GI_LOOP(i{index}, {self.integer(self.graph[index].operands[0])}, {period}) {{"

    def finish(self, number: int) -> list[str]:
        """Return what follows a loop, for one of its totals."""
        return []

    def fold_of(self, total: int) -> tuple[str, Op]:
        """Return a total's first value, and the operation that takes in a term."""
        node = self.graph[total]
        return _FOLDS[node.get(Op) if node.op is Op.RUNNING else node.op]

    def start(self, total: int) -> list[str]:
        """Declare a loop's total."""
        if self.graph[total].op is Op.MATERIALISE:
            return []
        first = self.fold_of(total)[0]
        if not self.varies(total):
            return [f"double v{total} = {first};"]
        return [f"double v{total}[GI_LANES];", f"GI_EACH v{total}[l] = {first};"]

    def fold(self, total: int) -> str:
        """Take a term into a loop's total."""
        index, term = self.graph[total].operands
        if self.graph[total].op is Op.MATERIALISE:
            lanes = f"gi_materialised(point, gi_slot_{total}, i{index})"
            return f"GI_EACH {lanes}[l] = {self.value(term)};"
        step = self.fold_of(total)[1]  # gi_fn_logaddexp is not inlined, and so would not vectorise
        code = "gi_logaddexp({0}, {1})" if step is Op.LOGADDEXP else step.code
        new = code.format(self.value(total), self.value(term))
        return f"{'GI_EACH ' * self.varies(total)}{self.value(total)} = {new};"

    def table(self, source: int, *place: int) -> str:
        """Return a column of a table."""
        offset, stride = map(self.integer, place)
        return f"gi_column_of(job, {source:d}, {offset}, {stride})"

    def expression(self, number: int) -> str:
        """Return a node's value, in terms of its operands."""
        node = self.graph[number]
        op, operands, values = node.op, node.operands, [*map(self.value, node.operands)]
        if op.code:
            return op.code.format(*values, name=op)
        if op is Op.LOAD:
            return self.load(node.get(Source), [*map(self.integer, operands)])
        if op is Op.TABLE:
            name = "value_from_left" if node.get(Table).is_left else "value"
            return f"gi_table_{name}({self.whole_table(number)}, {values[0]})"
        if op is Op.GRID and node.get(Grid).is_packed:
            return self.packed("gi_cubic_value", number, self.value)
        if op is Op.GRID:
            return self.grid("gi_grid_sum", number, self._spans(number), "gi_no_span()")
        if op is Op.STATE:
            place = f"at{number}" if self._place_in_y(number) else self.integer(operands[1])
            return f"{'later' if node.attribute == LATER else 'y'}[{place} * GI_PITCH + l]"
        if op is Op.CURSOR:
            return "cursor[l]"
        if op is Op.SOLVED:
            return f"gi_solved(job, {self.integer(operands[0])}, {self._solved(number)})"
        if op is Op.NEXT_KNOT:
            knots = f"{self.table(node.get(int), *operands[2:4])}, {self.integer(operands[1])}"
            return f"gi_next_knot({knots}, {values[4]}, {values[5]}, {values[0]})"
        if op is Op.COORDINATE:
            return f"gi_coordinate(point, {self.integer(operands[1])}, l)"
        if op is Op.LOAD_ITEM:
            return f"gi_materialised(point, gi_slot_{operands[0]}, {self.integer(operands[1])})[l]"
        if op is Op.FIELD:
            return f"(double){values[0]}.{_FIELDS[node.get(Field)]}"
        assert op in _FETCHES, op
        return f"gi_{op}_at(job, {self._source(number)}item)"

    def _solved(self, number: int) -> str:
        """Return the position of a SOLVED node among its solver's results."""
        node = self.graph[number]
        kind, solver = node.get(Solved), self.graph[node.operands[0]]
        system, ode = solver.get(System), Ode(*solver.operands)
        row, column = map(self.integer, node.operands[1:])
        times = self.integer(ode.times) if self.graph[ode.when].op is Op.VECTOR else "1"
        if kind < Solved.STATES:
            return f"{kind:d}"
        if kind is Solved.STATES:
            parts = system.parts
            return f"{kind:d} + ({row} / {parts} * {times} + {column}) * {parts} + {row} % {parts}"
        first = f"{Solved.STATES:d} + {system.equations} * {times}"
        if kind is Solved.EVENT_TIMES:
            return f"{first} + {column}"
        zeros = f"{system.events} * {self.integer(ode.capacity)}"
        return f"{first} + {zeros} + {column} * {system.equations} + {row}"

    def load(self, source: Source, place: Sequence[str]) -> str:
        """Return a value in memory, given its offset and then pairs of index and stride."""
        offset = " + ".join([place[0], *map("{} * {}".format, place[1::2], place[2::2])])
        if source.input == ARRAYS:
            return f"gi_captured(job, {offset})"
        return f"gi_read(job, {source.input:d}, {source.part:d}, {offset})"

    def whole_table(self, number: int) -> str:
        """Return the gi_table of a TABLE node."""
        table, (_, count, *places) = self.graph[number].get(Table), self.graph[number].operands
        knots, values = self.table(table.knots, *places[:2]), self.table(table.values, *places[2:])
        text = f"gi_table_of({knots}, {values}, {self.integer(count)}, {table.terms:d})"
        return f"gi_table_derivative({text}, {table.order:d})" if table.order else text

    def axes(self, number: int) -> list[tuple[str, int]]:
        """Return each gi_grid_axis of a GRID node, with its coordinate."""
        operands, axes = self.graph[number].operands, []
        for d, (degree, order) in enumerate(zip(*self.graph[number].get(Grid)[:2], strict=True)):
            x, count, offset = operands[3 * d : 3 * d + 3]
            knots = f"gi_grid_data(job, {self.integer(offset)}), {self.integer(count)}"
            axes.append((f"gi_axis_of({knots}, {degree:d}, {order:d})", x))
        return axes

    def grid(self, function: str, number: int, axes: list[str], absent: str, *more: str) -> str:
        """Return a call on a GRID node's coefficients, and on something of each axis."""
        arguments = [
            self._coefficients(number),
            *[absent] * (MAX_GRID_AXES - len(axes)),
            *axes,
            *more,
        ]
        return f"{function}({', '.join(arguments)})"

    def _coefficients(self, number: int) -> str:
        node = self.graph[number]
        data = f"gi_grid_data(job, {self.integer(node.operands[-1])})"
        return f"gi_values_of({data}, {node.get(Grid).is_packed:d})"

    def packed(self, function: str, number: int, value: Callable[[int], str]) -> str:
        """Return a lookup in a packed table, given the C for each coordinate."""
        point = ", ".join(f"{axis}, {value(x)}" for axis, x in self.axes(number))
        return f"{function}({self._coefficients(number)}, {point})"

    def _packed_lanes(self, number: int, numbers: list[int]) -> list[str]:
        """Look up a packed table and its derivatives at one point together, to share the loads."""
        graph = self.graph
        grids = graph.among(numbers, Op.GRID)
        alike = [n for n in grids if graph[n].operands == graph[number].operands]
        body = [f"v{n}[l] = {self.expression(n)};" for n in alike]
        return ["GI_EACH {", *indent(body), "}"] if number == alike[0] else []

    def _spans(self, number: int) -> list[str]:
        return [f"gi_span_at({axis}, {self.value(x)})" for axis, x in self.axes(number)]

    def _grid_lanes(self, number: int) -> list[str]:
        """Look up once each coordinate that the lanes share."""
        lines, spans = [], self._spans(number)
        for d, (_, x) in enumerate(self.axes(number)):
            if not self.varies(x):
                lines.append(f"const gi_grid_span span{number}_{d} = {spans[d]};")
                spans[d] = f"span{number}_{d}"
        total = self.grid("gi_grid_sum", number, spans, "gi_no_span()")
        return [*lines, f"GI_EACH v{number}[l] = {total};"]

    def _source(self, number: int) -> str:
        node = self.graph[number]
        if node.op is Op.INPUT:
            return "{:d}, {:d}, ".format(*node.get(Source))
        return f"{node.get(int):d}, " if node.op is Op.START else ""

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
            f"gi_closure_{number} system{number};",
            *self.close(number, f"system{number}."),
            f"gi_ode_solve_{number}(job, &system{number}, {count}, {address}, {failed});",
        ]

    def _single(self, number: int) -> list[str]:
        if self.graph[number].op is Op.ODE:
            return [
                f"double address{number}[GI_LANES];",
                f"int failed{number}[GI_LANES] = {{0}};",
                *self._solve_system(number, "1", f"address{number}", f"failed{number}"),
                f"const double v{number} = address{number}[0];",
                f"GI_EACH failed[l] = gi_worse(failed[l], failed{number}[0]);",
            ]
        if (kind := _OUTCOMES.get(self.graph[number].op)) is None:
            return [f"GI_MAYBE_UNUSED const double v{number} = {self.expression(number)};"]
        return [
            f"const {kind} v{number} = {self._solve(number, '1', '0')};",
            f"GI_EACH failed[l] = gi_worse(failed[l], v{number}.status);",
        ]

    def _solve(self, number: int, is_live: str, lane: str) -> str:
        node, taken = self.graph[number], closure_of(self.graph, number)
        closure = f"gi_close_{number}({', '.join(map(self.value, taken))})"
        if node.op is Op.WALK:
            walk = Walk.of(node)
            is_counted = self.graph[walk.piece].op is Op.COUNTER
            memo = f"memo{number} + {lane}" if is_counted else "0"
            given = ", ".join(map(self.value, (walk.low, walk.high, walk.piece)))
            wanted = f"{is_live} && {self.value(walk.wanted)} != 0"
            return f"gi_walk_{number}(job, {closure}, {wanted}, {given}, {memo})"
        quad = Quad.of(node)
        goal = map(self.value, (quad.a, quad.b, quad.rtol, quad.aim, quad.atol, quad.limit))
        wanted = f"{is_live} && {self.value(quad.wanted)} != 0"
        name = "joint_" * node.get(Integrand).is_joint + solver_name(self.graph, number)
        return f"gi_integrate_{name}(job, {closure}, {wanted}, {', '.join(goal)})"

    def varying(self, numbers: list[int]) -> list[str]:
        """Compute nodes that differ between lanes. Runs of plain arithmetic share one loop."""
        lines = [f"GI_MAYBE_UNUSED {self.type_of(n)} v{n}[GI_LANES];" for n in numbers]
        places = ((number, self._place_in_y(number)) for number in numbers)
        lines += [f"GI_MAYBE_UNUSED const int64_t at{n} = {place};" for n, place in places if place]
        for is_plain, group in itertools.groupby(numbers, self.is_plain):
            if is_plain:
                body = [f"v{number}[l] = {self.expression(number)};" for number in group]
                lines += ["GI_EACH {", *indent(body), "}"]
            else:
                lines += [line for number in group for line in self._for_lanes(number, numbers)]
        return lines

    def _for_lanes(self, number: int, numbers: list[int]) -> list[str]:
        op, operands = self.graph[number].op, self.graph[number].operands
        if op in _FETCHES:
            return [f"gi_{op}_lanes(job, {self._source(number)}item, count, v{number});"]
        if op is Op.ODE:
            return self._solve_system(number, "count", f"v{number}", "failed")
        if op in _OUTCOMES:
            return [
                f"GI_EACH v{number}[l] = {self._solve(number, 'l < count', 'l')};",
                f"GI_EACH failed[l] = gi_worse(failed[l], v{number}[l].status);",
            ]
        if op is Op.GRID and self.graph[number].get(Grid).is_packed:
            return self._packed_lanes(number, numbers)
        if op is Op.GRID:
            return self._grid_lanes(number)
        if op not in LIBRARY:
            return [f"GI_EACH v{number}[l] = {self.expression(number)};"]
        lines, arrays = [], []
        for k, operand in enumerate(operands):
            is_ready = self.varies(operand) and self.type_of(operand) == "double"
            arrays.append(f"v{operand}" if is_ready else f"same{number}_{k}")
            if not is_ready:
                lines.append(f"double {arrays[k]}[GI_LANES];")
                lines.append(f"GI_EACH {arrays[k]}[l] = {self.value(operand)};")
        return [*lines, f"gi_fn_{op}_lanes(v{number}, {', '.join(arrays)});"]
