"""Python's `if`, `and`, `min` and the like on traced values.

The function runs once for each path through its branches, and selects merge the results.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from gpuint._base.errors import TraceError
from gpuint._base.result import Result, Solution
from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._ir.records import Type
from gpuint._trace import ambiguity, arrays, callees, diagnosis, raising, scalars
from gpuint._trace.scalars import Real, tnp
from gpuint._trace.values import TracedComplex, Value

MAX_PATHS = 256
_MAX_QUESTIONS = 10_000  # on one path; a loop may ask the same one for ever

_TOO_MANY = (
    f"branches on traced values in more than the limit of {MAX_PATHS} ways. A `while` cannot "
    "depend on a traced value: loop a fixed number of times. In place of many an `if`, `min` or "
    "`max`, use numpy.where, numpy.minimum or numpy.maximum"
)

_IN_A_STENCIL = (
    "raises {!r} on a branch, but a stencil's cells have no status. Return numpy.nan there"
)

Decisions = list[tuple[int, bool]]  # conditions, with the way taken at each
Numbers = list[tuple[float, int]]  # captured numbers, with their nodes


class _End(NamedTuple):
    """What some branches give, and an error if they all raise one."""

    value: Value
    error: Exception | None = None


class Path:
    """One run of a function. It repeats an earlier run, up to a last decision that it reverses.

    The numbers that it captures until then are that run's nodes, so the work is not recorded twice.
    """

    def __init__(self, graph: Graph, plan: Decisions, repeated: Numbers) -> None:
        self.graph, self.outer = graph, graph.path
        self.outer_number = self.outer.number if self.outer else graph.new_number
        self.plan, self.repeated = plan, repeated
        self.decisions: dict[int, bool] = {}
        self.numbers: Numbers = []
        self.numbers_before: list[int] = []  # how many there were at each decision
        self.failures: list[tuple[int, int]] = []  # conditions and NaNs, from `raising`
        self.questions = 0
        self.last_line: blame.Line | None = None
        self.library: tuple[str, blame.Line] | None = None  # the refusal of one that has branched

    def number(self, value: float, type: Type) -> int:
        """Return the node of a captured number, as `Graph.number` does."""
        count = len(self.numbers)
        if count < len(self.repeated):
            before, node = self.repeated[count]
            if before != value and not (math.isnan(before) and math.isnan(value)):
                raise _refuse_change()
        else:
            node = self.outer_number(value, type)
        self.numbers.append((value, node))
        return node

    def answer(self, condition: int) -> bool | None:
        """Return the branch that this path or an outer one has taken at a condition, if any."""
        answer = self.decisions.get(condition)
        return self.outer.answer(condition) if answer is None and self.outer else answer

    def decide(self, condition: int) -> bool:
        """Return the branch that this path takes at a condition."""
        self.questions += 1
        if self.questions > _MAX_QUESTIONS or len(self.decisions) >= MAX_PATHS:
            raise blame.refuse(_TOO_MANY)
        answer = self.answer(condition)
        if answer is None:
            step = len(self.decisions)
            expected, answer = self.plan[step] if step < len(self.plan) else (condition, True)
            if expected != condition:
                raise _refuse_change()
            self.decisions[condition] = answer
            self.numbers_before.append(len(self.numbers))
            places = list(blame.callers())
            self.last_line = blame.users_line(places)
            if callees.callee(places):
                self.library = callees.describe_call(places), self.last_line
        return answer

    def is_taken(self) -> int:
        """Return the node of the path condition: true where the kernel takes this path."""
        graph = self.graph
        taken = Real(graph, self.outer.is_taken() if self.outer else graph.literal(1), "b")
        for node, answer in self.decisions.items():
            condition = Real(graph, node, "b")
            taken = scalars.logical_and(taken, condition if answer else ~condition)
        return taken.node


def _refuse_change() -> TraceError:
    return blame.refuse(
        "did something else when the function ran again for another branch. A traced function must "
        "not keep state between calls, or draw random numbers"
    )


def decide(graph: Graph, value: Value) -> bool:
    """Return bool(value) on the present path."""
    if value.size != 1:
        raise blame.refuse(
            "asks whether a traced array is true. Use numpy.where, or its any() or all()"
        )
    assert graph.path is not None
    condition = scalars.truth(arrays.first_item(value))
    if graph.elements:
        graph.meetings.append(([condition.node], ambiguity.DECIDED))
    return graph.path.decide(condition.node)


def explore(graph: Graph, run: Callable[[], object]) -> Value:
    """Return what `run` returns, as one traced value for all its branches."""
    waiting: list[_End] = []  # of the "yes" branches whose "no" is not finished
    paths = 1
    pending: list[tuple[Decisions, Numbers]] = [([], [])]
    while pending:
        path = Path(graph, *pending.pop())
        value, error = _follow(path, run)
        decisions = list(path.decisions.items())
        if len(decisions) < len(path.plan):
            raise _refuse_change()
        for step in range(len(path.plan), len(decisions)):
            plan = [*decisions[:step], (decisions[step][0], False)]
            pending.append((plan, path.numbers[: path.numbers_before[step]]))
            paths += 1
        if paths > MAX_PATHS:
            raise blame.refuse(_TOO_MANY, path.last_line)
        # A path that ends on "no" completes a choice, whose "yes" was finished just before.
        while decisions and not decisions[-1][1]:
            condition, (yes, first) = Real(graph, decisions.pop()[0], "b"), waiting.pop()
            if yes.shape != value.shape and not (first or error):
                raise blame.refuse(
                    f"returns shape {yes.shape} on one branch and {value.shape} on another. Return "
                    "the same number of values on each",
                    path.last_line,
                )
            value, error = condition.call("where", condition, yes, value), error and first
        waiting.append(_End(value, error))
    if error:  # whichever way it goes
        raise error
    return value


def explore_integrand(graph: Graph, rtol: float, run: Callable[[], object]) -> Value:
    """Call `explore` on the integrand of an integral with this tolerance, which is 0 for none."""
    outer = graph.aim, graph.is_in_integrand
    graph.aim, graph.is_in_integrand = rtol / 8 or math.inf, True
    try:
        return explore(graph, run)
    finally:
        graph.aim, graph.is_in_integrand = outer


def _follow(path: Path, run: Callable[[], object]) -> _End:
    graph, refusals = path.graph, blame.refusals.get()
    graph.path = path
    try:
        value = run()
        if not refusals:
            result = _as_result(graph, value, path)
            for condition, nan in path.failures[::-1]:
                result = tnp.where(Real(graph, condition, "b"), Real(graph, nan), result)
            return _End(result)
    except Exception as error:
        raiser = diagnosis.raiser(error) if path.decisions else None
        if raiser and graph.neighbour:
            blame.refuse(_IN_A_STENCIL.format(error), raiser[0])
        elif raiser:
            line, text = raiser
            return _End(raising.failure(graph, error, line, path.is_taken(), text), error)
        if not (refusals or path.library or isinstance(error, TraceError)):
            diagnosis.explain(error)
        if path.library and (not refusals or "computes with" in str(refusals[0])):
            raise blame.refuse(*path.library) from None
        if not refusals:
            raise
    finally:
        graph.path = path.outer
    raise diagnosis.for_the_user(refusals[0]) from None


def _as_result(graph: Graph, value: object, path: Path) -> Value:
    if (type(value) is Real or type(value) is TracedComplex) and value.graph is graph:
        return value
    if value is None or isinstance(value, str | dict):
        raise blame.refuse(
            f"leads to a function's returning {type(value).__name__}, but it must return a number "
            "or a sequence of numbers. End each `if` with an `else`, even one that only NaN takes",
            path.last_line,
        )
    if isinstance(value, Result):
        raise blame.refuse("is given a function that returns a Result. Return its value")
    if isinstance(value, Solution):
        raise blame.refuse("is given a function that returns a Solution. Return its y")
    result = arrays.lift(graph, value)
    if not result.size:
        raise blame.refuse("is given a function that returns no values. Return at least one")
    return result
