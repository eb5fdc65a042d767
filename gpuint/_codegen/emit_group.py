"""A system of ODEs whose equations a group of a GPU's threads share: see csrc/ode/rows.h."""

import contextlib
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain
from string import Template

from gpuint._codegen.emit_functions import Emitter, vector_function
from gpuint._codegen.statements import Writer, as_body, indent
from gpuint._codegen.stored import StoringWriter
from gpuint._ir.graph import Graph
from gpuint._ir.operations import LOOPS, Op
from gpuint._passes import schedule, vectors

_WARP = 32
_MOST_SINGLES = 8  # of f, if each thread is to pick its own
_INLINE_NODES = 400  # of a function that is called at each step
_LEAST_PASSES = 12  # of each thread that shares a row of a matrix

# How many vectors each function reads, if any: y, and those that follow it.
_READS = {"rhs": 1, "event": 1, "jump": 1, "rounding": 1, "dfdt": 1, "amounts": 1, "scales": 1}
_READS |= {"jacobian": 2, "slope": 2, "screen": 4}
_LIKE_Y = ("initial", "rhs", "jump", "amounts", "rounding", "dfdt", "scales")

_WHOLE = Template("""
$form void GI_OWN(gi_ode_whole_$name)(const gi_function_job *job, gi_system system, double time,
                                      double place) {
    GI_MAYBE_UNUSED const gi_system *c = &system;
    GI_MAYBE_UNUSED const double *t = &time, *cursor = &place, *y = GI_GIVEN;
    GI_MAYBE_UNUSED const int count = GI_LANES;
    double *out = GI_FOUND;
$body
}""")

_OWN_ROWS = Template("""
GI_INLINE void gi_ode_rhs(const gi_function_job *job, const gi_system *c, const double *t,
                          const double *rows, const double *cursor, double *out) {
    GI_MAYBE_UNUSED const double *y = GI_GIVEN;
    GI_MAYBE_UNUSED const int count = GI_LANES;
    gi_ode_share(job, rows, 1);
$body
}""")

_ENCLOSE = """
GI_INLINE int gi_ode_enclose(const gi_function_job *job, gi_system system, int l, double a,
                             double b, const double *y, double *doubts) {
    gi_ode_share(job, y, 4);
    const int marks = GI_OWN(gi_ode_whole_enclose)(job, system, l, a, b, GI_GIVEN, GI_FOUND);
    gi_ode_collect(GI_FOUND, doubts);
    return (int)gi_group_fold(GI_GROUP, GI_FOLD_BITS, marks);
}"""


class _GroupWriter(StoringWriter):
    """Shares a loop among `threads`, which is 1 within a loop that is shared already."""

    threads = 1
    own: int | None = None  # the index of the equation whose value the thread has in `rows[k]`

    @contextlib.contextmanager
    def with_threads(self, threads: int) -> Iterator[None]:
        before, self.threads = self.threads, threads
        yield
        self.threads = before

    def block_within(self, roots: Iterable[int], bound: int, known: set[int]) -> list[str]:
        with self.with_threads(1):
            return super().block_within(roots, bound, known)

    def loop(self, totals: list[int], index: int, bound: int, known: set[int]) -> list[str]:
        inside = self.graph.varying(self.graph.operands_of(totals), self.graph.free[index])
        with self.with_threads(1 if self.graph.among(inside, Op.RUNNING) else self.threads):
            return super().loop(totals, index, bound, known)

    def opening(self, index: int, period: int) -> str:
        count, i = self.integer(self.graph[index].operands[0]), f"i{index}"
        first = f"gi_group_rank({self.threads})"
        return f"for (int {i} = {first}; {i} < (int){count}; {i} += {self.threads}) {{"

    def finish(self, number: int) -> list[str]:
        fold, value = f"GI_FOLD_{self.graph[number].op.name}", self.value(number)
        folded = f"GI_EACH {value} = gi_group_fold({self.threads}, {fold}, {value});"
        return [folded] * (self.threads > 1)

    def expression(self, number: int) -> str:
        node = self.graph[number]
        if node.op is Op.STATE and node.operands[1] == self.own:
            return "rows[k * GI_STRIDE]"
        return super().expression(number)

    def address(self, number: int, index: int) -> str:
        return f"gi_group_workspace(job) + {self.places[number]} + i{index}"

    def storing_loop(self, number: int, index: int, known: set[int]) -> list[str]:
        return [*super().storing_loop(number, index, known), "gi_group_sync(GI_GROUP);"]


def _reads_along_rows(graph: Graph, fill: int) -> bool:
    """Say whether each pass of a FILL loops along its own row of a matrix."""
    index = graph.free[graph[fill].operands[0]]
    for load in graph.among(graph.varying(graph[fill].items, index), Op.LOAD):
        *_, last = (0, *(graph.free[each] for each in graph[load].operands[1::2]))
        if last and not last & index and graph.among([graph[load].operands[-2]], Op.COUNTER):
            return True
    return False


class GroupEmitter(Emitter):
    """Writes the functions of one system, for one method and its group."""

    def writer(self) -> _GroupWriter:
        writer = _GroupWriter(self.graph, self.bound, self.places)
        writer.threads = self.system.group
        return writer

    def vector(self, name: str) -> str:
        """Return a function of whole vectors, and one that calls it on a thread's rows."""
        number = getattr(self.ode, name)
        is_light = len(self.inside(number)) <= _INLINE_NODES
        if name == "rhs" and is_light and self._has_own_rows():
            return self._own_rows()
        is_inline = is_light and name in ("rhs", "event", "screen", "jacobian", "when")
        form, body = "GI_INLINE" if is_inline else "GI_OUTLINE", self.fill(number)
        count = len(self.graph[number].items)
        call = [
            f"gi_ode_share(job, y, {_READS.get(name, 0)});",
            f"GI_OWN(gi_ode_whole_{name})(job, *c, *t, *cursor);",
            "gi_group_sync(GI_GROUP);"  # its caller reads GI_FOUND
            if name == "jacobian"
            else "gi_ode_collect(GI_FOUND, out);"
            if name in _LIKE_Y
            else f"gi_ode_collect_all(GI_FOUND, out, {count});",
        ]
        whole = _WHOLE.substitute(form=form, name=name, body=as_body(body))
        return whole + vector_function("GI_INLINE", name, call)

    def singles(self, stores: list[str]) -> list[str]:
        return ["if (GI_RANK == 0) {", *indent(stores), "}"]

    def tries_unheard(self) -> int:
        has_loops = self.graph.among(self.inside(self.ode.rhs), *LOOPS)
        return 2 if has_loops or self.system.method == "rodas" or not self.layout.is_small else 64

    def passes(self, fill: int, writer: Writer, body: Emitter.Body) -> list[str]:
        """Share out the passes."""
        index, count, group = (
            self.graph[fill].operands[0],
            self.graph[fill].get(int),
            self.system.group,
        )
        if not isinstance(writer, _GroupWriter):
            return [f"GI_SHARE_OUT(i{index}, 0, {count}) {{", *indent(chain(*body())), "}"]
        each, i = self._threads_of_pass(fill), f"i{index}"
        with writer.with_threads(each):
            values, stores = body()
        return [
            "GI_NO_UNROLL",
            f"for (int {i} = GI_RANK / {each}; {i} < {count}; {i} += {group // each}) {{",
            *indent([*values, f"if (gi_group_rank({each}) == 0) {{", *indent(stores), "}"]),
            "}",
        ]

    def _threads_of_pass(self, fill: int) -> int:
        """Return 1, or more if they can read a row side by side, which takes fewer cache lines."""
        if not _reads_along_rows(self.graph, fill):
            return 1
        most = min(self.graph[fill].get(int) // _LEAST_PASSES, self.system.group, _WARP)
        return 1 << max(most.bit_length() - 1, 0)

    def _has_own_rows(self) -> bool:
        """Say whether a thread can compute just its own values of f, with no more exchange."""
        items = self.graph[self.ode.rhs].items
        fills = self.graph.among(items, Op.FILL)
        is_plain = all(len(self.graph[n].items) == self._threads_of_pass(n) == 1 for n in fills)
        return is_plain and len(items) <= _MOST_SINGLES

    def _own_rows(self) -> str:
        graph, writer, known = self.graph, self.writer(), set(self.known)
        body, choices = self.prologue(self.ode.rhs, writer, known), list[str]()
        writer.threads = 1
        for item, first in vectors.places(graph, self.ode.rhs):
            if graph[item].op is not Op.FILL:
                choices.append(f"GI_EACH value = row == {first} ? {writer.value(item)} : value;")
                continue
            index, _, value = graph[item].operands
            writer.own = None if first else index
            lines = [
                f"GI_MAYBE_UNUSED const int i{index} = row - {first};",
                f"GI_MAYBE_UNUSED const double v{index} = i{index};",
                *writer.block([value], self.bound | graph.free[index], known | {index}),
                f"GI_EACH value = {writer.value(value)};",
            ]
            end = first + graph[item].get(int)
            choices += [f"if (row >= {first} && row < {end}) {{", *indent(lines), "}"]
        row = ["const int row = GI_EQUATION(k);", "double value = 0;", *choices]
        body += ["GI_EACH_EQUATION (k) {", *indent([*row, "out[k * GI_STRIDE] = value;"]), "}"]
        return _OWN_ROWS.substitute(body=as_body(body))

    def enclose(self) -> str:
        return (
            super().enclose().replace("gi_ode_enclose", "GI_OWN(gi_ode_whole_enclose)") + _ENCLOSE
        )

    def tables(self) -> Iterable[str]:
        yield from super().tables()
        if self.layout.sparse:
            rounds, factor_rounds = schedule.of(self.layout.sparse, self.system.group)
            starts = ", ".join(map(str, accumulate(map(len, [*rounds, []]), initial=0)))
            words = (
                [a | b << 16 for a, b in zip(x[::2], x[1::2], strict=True)] for x in chain(*rounds)
            )
            tasks = (f"{{{{{', '.join(map(str, task))}}}}}" for task in words)
            size = sum(map(len, rounds)) + self.system.group  # a thread reads ahead
            yield f"#define GI_ROUNDS {len(rounds)}\n#define GI_FACTOR_ROUNDS {factor_rounds}"
            yield f"GI_FOLDED int gi_ode_rounds[] = {{{starts}}};"
            yield f"GI_FOLDED gi_task_of_cells gi_ode_tasks[{size}] = {{{', '.join(tasks)}}};"
