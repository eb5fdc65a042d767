"""Functions that turn their argument into an array before anything else.

No protocol lets a traced value through those, so they are hooked while a trace runs. numpy.array is
replaced in its module. Users hold SciPy's by name, so each one's code is swapped for a stub.
Traced calls come here, and all others go to the original.
"""

import contextlib
import os
import sys
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._trace import arrays, splines
from gpuint._trace.scalars import ZERO
from gpuint._trace.values import FUNCTIONS, current_graph

_numpy_array = np.array


def _array(*arguments: Any, **keywords: Any) -> Any:
    """Stand in for numpy.array, which would hold traced values as objects."""
    graph, dtypes = current_graph(), [*arguments[1:], *keywords.values()]
    is_plain = arguments and len(dtypes) < 2 and keywords.keys() <= {"dtype"}
    is_users = graph is not None and blame.package(sys._getframe(1)) not in blame.LIBRARIES
    if graph is None or not (is_plain and is_users and arrays.holds_traced(arguments[0])):
        return _numpy_array(*arguments, **keywords)
    value = arrays.lift(graph, arguments[0])
    if not dtypes or dtypes[0] is None:
        return value.copy()
    return _numpy_array(value, object) if np.dtype(dtypes[0]) == object else value.astype(dtypes[0])


def _blank(original: Callable[..., Any]) -> Callable[..., Any]:
    """Stand in for numpy.zeros or the like, whose array could not be filled with traced values."""

    def make(*arguments: Any, **keywords: Any) -> Any:
        graph, array = current_graph(), original(*arguments, **keywords)
        is_users = blame.package(sys._getframe(1)) not in blame.LIBRARIES
        is_plain = type(array) is np.ndarray and array.ndim and array.dtype in (float, complex)
        if graph is None or not (graph.traces_blanks and is_users and is_plain):
            return array
        zeros = arrays.lazy(arrays.lift(graph, ZERO), array.shape).astype(array.dtype)
        return arrays.unroll(zeros) if zeros.size <= arrays.MAX_UNROLLED else zeros

    return make


_BLANKS = {
    name: (vars(np)[name], _blank(vars(np)[name]))
    for name in ("zeros", "empty", "zeros_like", "empty_like")
}


def _spherical_jn(graph: Graph, n: Any, z: Any, derivative: bool = False) -> Any:
    def j(order: Any) -> Any:
        return FUNCTIONS["spherical_jn"](graph, order, z)

    if not derivative:
        return j(n)
    n = arrays.lift(graph, n) if np.ndim(n) else n
    return (n * j(abs(n - 1)) - (n + 1) * j(n + 1)) / (2 * n + 1)  # DLMF 10.51.1


def _by_name(name: str) -> Callable[..., Any]:
    return lambda *arguments, **keywords: FUNCTIONS[name](*arguments, **keywords)


_TARGETS: list[tuple[str, Callable[[Any], Any], Callable[..., Any]]] = [
    ("scipy.special", lambda module: module.spherical_jn, _spherical_jn),
    ("scipy.interpolate", lambda module: module.PPoly.__call__, splines.evaluate),
    ("scipy.interpolate", lambda module: module.BPoly.__call__, splines.evaluate),
    ("scipy.interpolate", lambda module: module.BSpline.__call__, splines.evaluate),
    ("scipy.integrate", lambda module: module.trapezoid, _by_name("trapezoid")),
    ("scipy.integrate", lambda module: module.simpson, _by_name("simpson")),
]


class _Hook(NamedTuple):
    function: Any
    original: Any
    stub: types.CodeType


_hooks: dict[int, _Hook | None] = {}
_lock = threading.RLock()
_traces: dict[Graph, int] = {}  # each with its thread


def _make_hook(number: int, function: Any) -> _Hook | None:
    is_known = any(hook and hook.function is function for hook in _hooks.values())
    if is_known or not isinstance(function, types.FunctionType):
        return None
    original = types.FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    original.__kwdefaults__ = function.__kwdefaults__
    # A function's code must have as many free variables as its closure has cells.
    cells = "".join(f"cell{i}," for i in range(len(function.__closure__ or ())))
    source = f"""def outer({cells}):
        def {function.__code__.co_name}(*arguments, **keywords):
            from {__name__} import dispatch
            return dispatch({number}, arguments, keywords) if dispatch else ({cells})"""
    outer = compile(source, __file__, "exec").co_consts[0]
    stub = next(each for each in outer.co_consts if isinstance(each, types.CodeType))
    return _Hook(function, original, stub)


def dispatch(number: int, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Do the work of a stub."""
    graph, hook = current_graph(), _hooks[number]
    assert hook is not None
    if graph is not None and arrays.holds_traced([*arguments, *keywords.values()]):
        return _TARGETS[number][2](graph, *arguments, **keywords)
    return hook.original(*arguments, **keywords)


def _find_new() -> None:
    """Look for functions of modules that have been imported since last time."""
    for number, (name, find, _) in enumerate(_TARGETS):
        if number not in _hooks and name in sys.modules:
            with contextlib.suppress(AttributeError):  # another thread is importing it
                _hooks[number] = _make_hook(number, find(sys.modules[name]))


def count() -> int:
    """Return how many of the functions have been imported by now."""
    with _lock:
        _find_new()
        return len(_hooks)


@contextlib.contextmanager
def hooked(graph: Graph) -> Iterator[int]:
    """Keep the stubs in place, until the last of all threads' traces ends. Yields their count."""
    try:
        with _lock:
            _traces[graph] = threading.get_ident()
            _find_new()
            known = len(_hooks)
            _swap()
        yield known
    finally:
        with _lock:
            _traces.pop(graph, None)
            _swap()


def _swap() -> None:
    if np.array in (_array, _numpy_array):  # else someone else has replaced it, and keeps it
        vars(np)["array"] = _array if _traces else _numpy_array
    traces_blanks = any(graph.traces_blanks for graph in _traces)
    for name, pair in _BLANKS.items():
        if vars(np)[name] in pair:
            vars(np)[name] = pair[traces_blanks]
    for hook in _hooks.values():
        if hook is not None:
            hook.function.__code__ = hook.stub if _traces else hook.original.__code__


def _after_fork() -> None:
    """Forget the threads that a child does not have, one of which may have held the lock."""
    global _lock, _traces
    _lock = threading.RLock()
    _traces = {key: thread for key, thread in _traces.items() if thread == threading.get_ident()}
    _swap()


os.register_at_fork(after_in_child=_after_fork)
