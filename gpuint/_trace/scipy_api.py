"""SciPy's functions that turn their argument into an array before anything else.

No protocol lets a traced value through those. Users hold them by name, so replacing them in their
modules would come too late. Instead, while a trace runs, each one's code is swapped for a stub that
sends traced calls here, and all others to a copy of the original.
"""

import contextlib
import sys
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from gpuint._trace import arrays, blame, tables
from gpuint._trace.graph import Graph
from gpuint._trace.values import FUNCTIONS, current_graph


def _spherical_jn(graph: Graph, n: Any, z: Any, derivative: bool = False) -> Any:
    def j(order: Any) -> Any:
        return FUNCTIONS["spherical_jn"](graph, order, z)

    if not derivative:
        return j(n)
    return (n * j(abs(n - 1)) - (n + 1) * j(n + 1)) / (2 * n + 1)  # DLMF 10.51.1


def _spline(graph: Graph, spline: Any, x: Any, nu: int = 0, extrapolate: Any = None) -> Any:
    interpolate = sys.modules["scipy.interpolate"]
    extrapolate = spline.extrapolate if extrapolate is None else extrapolate
    if spline.axis != 0 and arrays.lift(graph, x).ndim:
        raise blame.refuse("looks up a traced array in a spline whose axis is not 0")
    if isinstance(spline, interpolate.BSpline):
        if spline.c.ndim > 1:
            raise blame.refuse("calls a BSpline with vector values. Use CubicSpline, or one each")
        inside = slice(spline.k, len(spline.t) - spline.k)
        whole = interpolate.PPoly.from_spline(spline)
        spline = interpolate.PPoly(
            whole.c[:, inside][:, :-1] if spline.k else whole.c, whole.x[inside]
        )
    elif isinstance(spline, interpolate.BPoly):
        spline = interpolate.PPoly.from_bernstein_basis(spline)
    spline = spline.derivative(nu) if nu else spline
    return tables.piecewise(graph, x, spline.x, spline.c, extrapolate)


def _by_name(name: str) -> Callable[..., Any]:
    return lambda *arguments, **keywords: FUNCTIONS[name](*arguments, **keywords)


_TARGETS: list[tuple[str, Callable[[Any], Any], Callable[..., Any]]] = [
    ("scipy.special", lambda module: module.spherical_jn, _spherical_jn),
    ("scipy.interpolate", lambda module: module.PPoly.__call__, _spline),
    ("scipy.interpolate", lambda module: module.BSpline.__call__, _spline),
    ("scipy.integrate", lambda module: module.trapezoid, _by_name("trapezoid")),
    ("scipy.integrate", lambda module: module.simpson, _by_name("simpson")),
]


class _Hook(NamedTuple):
    function: types.FunctionType
    original: types.FunctionType
    stub: types.CodeType


_hooks: dict[int, _Hook | None] = {}
_lock = threading.Lock()
_traces = 0


def _make_hook(number: int, function: Any) -> _Hook | None:
    if not isinstance(function, types.FunctionType):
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


def find_new() -> bool:
    """Look for functions of modules that have been imported since last time."""
    known = len(_hooks)
    for number, (name, find, _) in enumerate(_TARGETS):
        if number not in _hooks and name in sys.modules:
            with contextlib.suppress(AttributeError):  # another thread is importing it
                _hooks.setdefault(number, _make_hook(number, find(sys.modules[name])))
    return len(_hooks) > known


@contextlib.contextmanager
def hooked() -> Iterator[None]:
    """Keep the stubs in place, until the last of all threads' traces ends."""
    global _traces
    try:
        with _lock:
            _traces += 1
            find_new()
            for hook in filter(None, list(_hooks.values())):
                hook.function.__code__ = hook.stub
        yield
    finally:
        with _lock:
            _traces -= 1
            for hook in filter(None, list(_hooks.values()) if _traces == 0 else ()):
                hook.function.__code__ = hook.original.__code__
