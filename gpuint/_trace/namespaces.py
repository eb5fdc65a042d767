"""The globals and builtins of a copy of the user's function: its own, seen through proxies."""

import builtins
import collections
import dis
import functools
import sys
import weakref
from collections.abc import Callable
from types import CodeType, FrameType, FunctionType
from typing import Any

from gpuint._trace import creation, proxies, python_maths
from gpuint._trace.proxies import behind, each, unwrap, wrap

__tracebackhide__ = True  # an error in these frames is that of the line that called them


def _super(*arguments: object) -> object:
    frame = sys._getframe(1)
    given = arguments or [frame.f_locals[n] for n in ("__class__", frame.f_code.co_varnames[0])]
    return proxies.call_original(super, given, {})


def _eval(source: Any, names: Any = None, variables: Any = None) -> object:
    if names is None:
        names, variables = sys._getframe(1).f_globals, variables or sys._getframe(1).f_locals
    return eval(source, behind(names), collections.ChainMap(variables or {}, names))


def _import(name: str, names: Any = None, *arguments: Any, **keywords: Any) -> object:
    return wrap(builtins.__import__(name, original(names), *arguments, **keywords))


def _map(f: Any, *iterables: Any, **options: Any) -> object:
    is_conversion = f is float or f is complex or f is int
    return map(python_maths.SUBSTITUTES[f] if is_conversion else f, *iterables, **options)


# These look at their caller's frame, would tell a proxy from its object, or may call `float`.
_OWN_BUILTINS: dict[str, Callable[..., object]] = {
    "eval": _eval,
    "globals": lambda: original(sys._getframe(1).f_globals),
    "id": lambda value: id(behind(value)),
    "map": _map,
    "super": _super,
}
_BUILTINS = vars(builtins) | {"__import__": _import}
_CONVERSIONS = ("float", "complex", "int")  # where they are not called, they must stay types


@functools.lru_cache(1024)
def _is_called(code: CodeType, offset: int) -> bool:
    """Say whether the global that an instruction loads is about to be called."""
    load, *later = (step for step in dis.get_instructions(code) if step.offset >= offset)
    if sys.version_info >= (3, 11):
        is_global = load.opname == "LOAD_GLOBAL"
        return is_global and bool((load.arg or 0) & 1) and later[0].opname != "LOAD_ATTR"
    depth = 0  # of the stack above it
    for step in later:
        if step.opname == "CALL_FUNCTION" and step.arg == depth > 0:
            return True
        depth += dis.stack_effect(step.opcode, step.arg) - (step.opname == "JUMP_FORWARD")
        if depth <= 0:
            break
    return False


@functools.lru_cache(1024)
def _survey(code: CodeType) -> tuple[set[str], bool]:
    """Return the globals that code rebinds, and whether it may read others past __getitem__."""
    steps = list(dis.get_instructions(code))
    rebound = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "DELETE_GLOBAL")}
    is_direct = any(s.opname == "LOAD_BUILD_CLASS" or s.argval == "exec" for s in steps)
    inner = [_survey(each) for each in code.co_consts if isinstance(each, CodeType)]
    return rebound.union(*(names for names, _ in inner)), is_direct or any(x for _, x in inner)


class Globals(dict[str, object]):
    """The globals of a copy. It reads and writes those of the function itself."""

    __slots__ = ("__weakref__", "function")

    def __init__(self, function: FunctionType) -> None:
        self.function, (rebound, is_read_directly) = function, _survey(function.__code__)
        if is_read_directly:
            self.update(each(wrap, function.__globals__))
        self["__name__"], self["__builtins__"] = function.__globals__.get("__name__"), _BUILTINS
        for name in rebound:
            self[name] = _Tripwire(self, name)

    def __getitem__(self, name: str) -> object:
        function: Any = self.function
        if name in function.__globals__:
            value = function.__globals__[name]
            return creation.by_name(value) or proxies.loaded(value)
        if name in _CONVERSIONS:
            frame = sys._getframe(1)
            if _is_called(frame.f_code, proxies.offset_of(frame)):
                return python_maths.SUBSTITUTES[getattr(builtins, name)]
        return _OWN_BUILTINS.get(name) or wrap(function.__builtins__[name])


def original(names: dict[str, object]) -> dict[str, object]:
    """Return a function's own globals, given those or its copy's."""
    return names.function.__globals__ if type(names) is Globals else names


def look_up(frame: FrameType, name: str) -> Any:
    """Return the object that a frame's variable or global holds, or None."""
    return behind(frame.f_locals.get(name, original(frame.f_globals).get(name)))


class _Tripwire:
    """Passes on a write to a global. Python tells no dict of that, but it drops the old value."""

    def __init__(self, names: Globals, name: str) -> None:
        self.names, self.name = weakref.ref(names), name

    def __del__(self) -> None:
        if (names := self.names()) is None:
            return
        if self.name in names:
            names.function.__globals__[self.name] = unwrap(names.get(self.name))
        else:
            names.function.__globals__.pop(self.name, None)
        names[self.name] = _Tripwire(names, self.name)
