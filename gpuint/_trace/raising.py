"""Errors that only some elements raise.

Such an element's value is NaN. The node that gives it also sets a flag for its error, so that the
call's warning can quote the errors that were really met.
"""

import dis
import functools
from collections.abc import Callable
from types import CodeType

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._ir.operations import Op
from gpuint._trace import scalars
from gpuint._trace.scalars import NAN, Real, tnp
from gpuint._trace.values import Value

_MOST_ERRORS = 31  # GI_RAISES


def failure(
    graph: Graph, error: Exception, line: blame.Line, is_taken: int, text: str = ""
) -> Real:
    """Return the value of an element that raises an error where the node `is_taken` is true."""
    text = text or f"{type(error).__name__}: {error}".removesuffix(": ")
    message = "{}:{} raised {}".format(*line, text.replace("<traced float64>", "..."))
    graph.last_error = error
    return Real(graph, flagged(graph, message, is_taken))


def flagged(graph: Graph, message: str, is_taken: int) -> int:
    """Return a node that is NaN, and has the warning quote a message where `is_taken` is true."""
    if message not in graph.errors:
        graph.errors.append(message)
    del graph.errors[_MOST_ERRORS:]
    if message not in graph.errors:
        message = graph.errors[-1] = "the function raised an error"
    return graph.add(Op.RAISE, is_taken, graph.literal(graph.errors.index(message)))


@functools.lru_cache(1024)
def _tried(code: CodeType) -> list[range]:
    """Return the offsets in code that may lie in a `try`. A `with` seldom catches anything."""
    steps = dis.Bytecode(code)
    names = [step.opname for step in steps]
    has_try = names.count("PUSH_EXC_INFO") > names.count("WITH_EXCEPT_START")
    if not (has_try or "SETUP_FINALLY" in names or "suppress" in code.co_names):
        return []
    entries = getattr(steps, "exception_entries", [])  # from Python 3.11
    return [range(each.start, each.end) for each in entries] or [range(len(code.co_code))]


def may_be_caught() -> bool:
    """Say whether the user's code might catch an error that is raised now."""
    frames = [frame for frame, _ in blame.users_places(blame.callers())]
    return any(frame.f_lasti in span for frame in frames for span in _tried(frame.f_code))


def raise_if(condition: Value, error: Exception) -> None:
    """Raise an error that the library's own function would, on a branch of its own."""
    if condition:
        raise error


def fail_where(condition: Value, error: Exception, is_noted: bool = False) -> None:
    """Do as `if condition.any(): raise error` does, with no other run of the function if we can."""
    graph = condition.graph
    assert graph.path is not None
    fails = scalars.truth(scalars.np.any(condition))
    if may_be_caught():
        raise_if(fails, error)
    elif is_noted:
        graph.path.failures.append((fails.node, graph.literal(NAN)))
    else:
        is_taken = scalars.logical_and(Real(graph, graph.path.is_taken(), "b"), fails).node
        value = failure(graph, error, blame.users_line(), is_taken)
        graph.path.failures.append((fails.node, value.node))


def passed_on(graph: Graph, inner_call: Callable[[], Value]) -> Value:
    """Return the value of an inner call. Where it has raised an error, so does its caller."""
    earlier, graph.last_error = graph.last_error, None
    value = inner_call()
    if graph.last_error is not None and graph.path is not None:
        fail_where(tnp.isnan(value), graph.last_error, is_noted=True)
    graph.last_error = graph.last_error or earlier
    return value
