"""Calls of the user's functions, as copies where a tracer must get past numpy.array, math or SciPy.

A function runs as it is until one of those converts a tracer. The code on the stack is then noted,
and the trace begins again. From then on that code runs with globals and cells that hold `proxies`,
through which its calls reach our `substitutes`. Nothing of anyone else's is changed.
"""

import functools
import sys
import traceback
from collections.abc import Container, Sequence
from types import BuiltinFunctionType, CellType, CodeType, FrameType, FunctionType, MethodType
from typing import Any

import numpy as np

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._trace import arrays, creation, frameworks, proxies, python_maths, substitutes
from gpuint._trace.namespaces import Globals
from gpuint._trace.proxies import behind, each, unwrap, wrap
from gpuint._trace.values import FUNCTIONS, Traced, current_graph

__tracebackhide__ = True  # an error in these frames is that of the line that called them

UNBOUND = object()
_MOST_REMEMBERED = 4096

# The code that is to be copied, with those of its free variables that are rebound while it runs.
_noted: dict[CodeType, set[str]] = {}
discoveries = 0  # a trace during which this grows must begin again


class DotCalled(BaseException):
    """Ends a trace in which a NumPy array's `dot` may be about to take a long state apart."""


def _note(code: CodeType, *rebound: str) -> None:
    global discoveries
    if code not in _noted or not _noted[code].issuperset(rebound):
        if len(_noted) >= _MOST_REMEMBERED:
            _noted.clear()
        _noted.setdefault(code, set()).update(rebound)
        discoveries += 1


def note_callers(frame: FrameType | None) -> None:
    """Note the code that leads from the user's function to a frame."""
    while frame is not None and frame.f_code is not call.__code__:
        is_hidden = frame.f_globals.get("__tracebackhide__") or blame.package(frame) == "jax"
        if type(frame.f_globals) is dict and not is_hidden:
            _note(frame.f_code)
        frame = frame.f_back


def _on_conversion(frame: FrameType, tracer: Traced) -> None:
    """Note the way to a frame that is converting a tracer, if we may have a substitute."""
    graph, is_long = tracer.graph, tracer.size > arrays.MAX_UNROLLED
    if graph.systems and is_long and "dot" in frame.f_code.co_names and graph.avoids_dot:
        raise DotCalled
    is_matrix = False
    while frame.f_back and (
        frame.f_code.co_name == "__getattr__" or blame.package(frame) == "numpy"
    ):
        is_matrix |= str(frame.f_globals.get("__name__")).startswith("numpy.linalg")
        frame = frame.f_back
    home = blame.package(frame)
    if home == "scipy" or (
        home not in blame.LIBRARIES and (is_matrix or "array" in frame.f_code.co_names)
    ):
        note_callers(frame)


FUNCTIONS.update(on_conversion=_on_conversion, note_callers=note_callers)


def on_failure(error: Exception) -> None:
    """Note the way to an error within SciPy, which may have been given a tracer."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if "scipy" in map(blame.package, frames):
        note_callers(frames[-1])


def call(f: Any, /, *arguments: object, **keywords: object) -> Any:
    """Call a user's function on tracers."""
    graph, scope = current_graph(), proxies.scope.get()
    if graph is None or not (scope or (graph.may_copy and _needs_copy(graph, f))):
        return f(*arguments, **keywords)
    graph.has_copies = True
    wrapped: dict[int, tuple[object, object]] = {}
    token = proxies.scope.set(scope or (_dispatch, wrapped))
    try:
        return unwrap(_dispatch(behind(f), [*map(wrap, arguments)], each(wrap, keywords)))
    finally:
        proxies.scope.reset(token)
        for value, seen in wrapped.values():
            if value is seen and type(value) is not tuple:  # it may have been given a proxy since
                unwrap(value)


def _python_call(f: Any) -> Any:
    """Return an object's __call__, if that is written in Python."""
    method = f.__call__ if callable(f) and not isinstance(f, type) else None
    return method if type(method) in (MethodType, FunctionType) else None


def _needs_copy(graph: Graph, f: Any) -> bool:
    if frameworks.captives.get() is not None or _is_noted(graph, f):
        return True
    return "jax" in sys.modules and bool(frameworks.substitute(f) or frameworks.within(f))


def _is_noted(graph: Graph, f: Any) -> bool:
    if type(f) is FunctionType:
        return graph.traces_blanks or f.__code__ in _noted
    if type(f) is BuiltinFunctionType:
        return f in python_maths.SUBSTITUTES
    if type(f) is functools.partial:
        return _is_noted(graph, f.func)
    inner = f.__func__ if type(f) is MethodType else _python_call(f)
    return inner is not None and _is_noted(graph, inner)


def _dispatch(f: Any, arguments: Sequence[object], keywords: dict[str, object]) -> object:
    """Carry out a call whose arguments and result are as a copy sees them."""
    if (graph := current_graph()) is None:
        return proxies.call_original(f, arguments, keywords)
    if type(f) is BuiltinFunctionType and f in python_maths.SUBSTITUTES:
        return python_maths.SUBSTITUTES[f](*arguments, **keywords)
    frameworks.refuse_stopped_gradient(f)
    if of_jax := frameworks.substitute(f):
        return of_jax(graph, *map(unwrap, arguments), **each(unwrap, keywords))
    if (inner := frameworks.within(f)) is not None:
        return _dispatch(inner, arguments, keywords)
    if type(f) is np.vectorize and callable(f.pyfunc):  # else it is yet to decorate one
        f = functools.partial(creation.vectorized, f, functools.partial(call, f.pyfunc))
        return proxies.call_original(f, arguments, keywords)
    if type(f) is not FunctionType and type(f) is not MethodType:
        f = _python_call(f) or f
    if type(f) is MethodType:
        f, arguments = f.__func__, [wrap(f.__self__), *arguments]
    if type(f) is FunctionType:
        given = [*arguments, *keywords.values()]
        if type(f.__globals__) is Globals:  # a copy has made it
            return f(*arguments, **keywords)
        if proxies.home_of(f) in blame.LIBRARIES:
            if (substitute := substitutes.find(f)) and any(
                map(substitutes.holds_traced, map(behind, reversed(given)))
            ):
                return substitute(graph, *map(behind, arguments), **each(behind, keywords))
        elif (shared := _noted.get(f.__code__)) is not None or _is_copied(graph, f, given):
            return _run_copy(f, shared or (), arguments, keywords)
    elif type(f) is functools.partial:
        arguments = [*map(wrap, f.args), *arguments]
        return _dispatch(f.func, arguments, each(wrap, f.keywords) | keywords)
    elif isinstance(f, type) and _is_noted(graph, f.__init__):  # type: ignore[misc]
        new = proxies.call_original(f.__new__, (f, *arguments), keywords)
        if isinstance(new, f):  # it may be of a subclass
            _dispatch(type(behind(new)).__init__, (new, *arguments), keywords)
        return new
    return proxies.call_original(f, arguments, keywords)


def _is_copied(graph: Graph, f: FunctionType, arguments: list[object]) -> bool:
    """Say whether a function that is not noted must run as a copy all the same."""
    if blame.is_installed(f.__code__.co_filename):
        return graph.traces_blanks and arrays.holds_traced(arguments)
    if frameworks.captives.get() is not None:  # it may read an array that has a derivative
        return True
    # Nothing shows who has made a blank array, and unwrapping would change the caller's list.
    return graph.traces_blanks or any(map(proxies.holds_proxy, arguments))


def content(cell: CellType) -> object:
    """Return what a cell holds, or UNBOUND."""
    try:
        return cell.cell_contents
    except ValueError:
        return UNBOUND


def _run_copy(
    f: FunctionType, shared: Container[str], arguments: Sequence[object], named: dict[str, object]
) -> object:
    """Call a copy. It has the function's own cell if that is `shared`, or needs no proxy."""
    code, closure, cells = f.__code__, [], []
    for name, cell in zip(code.co_freevars, f.__closure__ or (), strict=True):
        value = content(cell)
        seen = value if name in shared else wrap(value)
        closure.append(own := cell if seen is value else CellType(seen))
        cells.append((name, cell, value, own, seen))
    copy = FunctionType(code, Globals(f), None, wrap(f.__defaults__), tuple(closure))
    if f.__kwdefaults__:
        copy.__kwdefaults__ = each(wrap, f.__kwdefaults__)
    try:
        return copy(*arguments, **named)
    finally:
        for name, cell, value, own, seen in cells:
            last = content(own)
            if own is not cell and (last is not seen or content(cell) is not value):
                _note(code, name)  # the two have differed, so this run does not count
            if last is not seen and last is not UNBOUND:
                cell.cell_contents = unwrap(last)
