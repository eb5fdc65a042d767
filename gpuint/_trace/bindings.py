"""The variables and attributes that a trace has read, to tell later whether it still holds.

The profiler's hook shows which of the user's functions run. Their code names the globals and the
attributes that they read, and their frames hold the cells.
"""

import contextlib
import dis
import functools
import gc
import sys
import types
from collections.abc import Iterable, Iterator
from types import CellType, CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from gpuint._ir import blame
from gpuint._trace.copies import UNBOUND, content
from gpuint._trace.namespaces import Globals
from gpuint._trace.proxies import behind

Namespace = dict[str, object]

_HOLDERS = (tuple, list, dict, MethodType, functools.partial)
_MOST_ITEMS = 256  # of each, that are searched for objects
_USES = (
    ("LOAD_GLOBAL", "LOAD_NAME"),
    ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR"),
    ("IMPORT_NAME",),
)


class Bindings:
    """Variables and functions, each with what it held when it was recorded."""

    __slots__ = ("cells", "functions", "is_complete", "names")

    def __init__(self) -> None:
        self.names: list[tuple[Namespace, str, object]] = []
        self.cells: list[tuple[CellType, object]] = []
        self.functions: list[tuple[FunctionType, CodeType, object, object]] = []
        self.is_complete = False

    def are_current(self) -> bool:
        """Say whether every variable is still bound to the same object."""
        for namespace, name, value in self.names:
            if namespace.get(name, UNBOUND) is not value:
                return False
        try:
            for cell, value in self.cells:
                if cell.cell_contents is not value:
                    return False
        except ValueError:  # deleted
            return False
        for f, code, defaults, named in self.functions:
            if f.__code__ is not code or f.__defaults__ is not defaults:
                return False
            if named and f.__kwdefaults__ is not named:
                return False
        return self.is_complete


@contextlib.contextmanager
def recorded(*roots: object) -> Iterator[Bindings]:
    """Record what the user's functions read in this thread during a block that hands them `roots`.

    Python calls no hook at a debugger's prompt. What is recorded there is never current.
    """
    read, recorder = Bindings(), _Recorder(sys.getprofile(), [*roots])
    sys.setprofile(hook := recorder.on_event)
    try:
        yield read
    finally:
        is_complete = recorder.is_called and sys.getprofile() is hook
        _resume(recorder.profiler)
    recorder.fill(read)
    read.is_complete = is_complete


def _resume(profiler: Any) -> None:
    sys.setprofile(profiler if callable(profiler) else None)
    if hasattr(profiler, "enable"):  # cProfile's, up to Python 3.11
        profiler.enable()


@functools.lru_cache(1024)
def _uses(code: CodeType) -> list[set[str]]:
    """Return the globals that code reads, the names that it rebinds, and the modules it imports."""
    steps = list(dis.get_instructions(code))
    return [{step.argval for step in steps if step.opname in kind} for kind in _USES]


def _is_users(namespace: Namespace) -> bool:
    name = str(namespace.get("__name__"))
    return blame.home(name) not in blame.NOT_THE_USERS and not name.startswith("namedtuple_")


def _attributes(pending: list[Any], names: set[str]) -> Iterator[tuple[Any, str, object]]:
    """Yield the attributes with some names, of some objects and of all that those lead to."""
    seen: set[int] = set()
    for value in pending:
        kind, is_class = type(value), issubclass(type(value), type)
        is_library = kind is ModuleType and not _is_users(vars(value))
        if is_library or kind in (float, int, str) or id(value) in seen:
            continue
        seen.add(id(value))
        if issubclass(kind, _HOLDERS):
            pending += gc.get_referents(value)[:_MOST_ITEMS]
        bases = (value if is_class else kind).__mro__
        classes = [base for base in bases if _is_users({"__name__": base.__module__})]
        own = vars(value) if kind.__dictoffset__ and (classes or not is_class) else {}
        members = {name: vars(base)[name] for base in classes for name in names & vars(base).keys()}
        pending += [*classes, own.get("__wrapped__")]
        for name in names & own.keys() | members.keys():
            space: Any = own
            if type(members.get(name)) is types.MemberDescriptorType and not is_class:  # a slot
                space = types.SimpleNamespace(get=functools.partial(getattr, value))
            pending.append(space.get(name, UNBOUND))
            yield space, name, pending[-1]


class _Recorder:
    """Collects variables, each with what it held when a function that reads it was first called."""

    def __init__(self, profiler: object, roots: list[object]) -> None:
        self.profiler, self._roots = profiler, roots
        self.is_called = False
        self._asides = 0  # imports and the garbage collector's hooks that are under way
        self._hooks = {getattr(hook, "__code__", None) for hook in gc.callbacks}
        self._names: dict[tuple[int, str], tuple[Namespace, str, object]] = {}
        self._cells: dict[int, tuple[CellType, str, object]] = {}
        self._rebound: set[str] = set()
        self._functions: set[FunctionType] = set()
        self._known: dict[tuple[int, int], tuple[CodeType, Namespace]] = {}
        self._running: dict[FrameType, list[object]] = {}  # with their free variables' values
        self._ended: list[tuple[FrameType, list[object]]] = []

    def on_event(self, frame: FrameType, event: Any, argument: object) -> None:
        self.is_called = True
        if frame.f_code.co_name == "_find_and_load" or frame.f_code in self._hooks:
            self._asides += (event == "call") - (event == "return")
        elif event == "call" and not self._asides and _is_users(frame.f_globals):
            self._read_ended()
            self._enter(frame)
        elif event == "return" and frame in self._running:
            self._ended.append((frame, self._running.pop(frame)))
        if callable(self.profiler):
            self.profiler(frame, event, argument)

    def _enter(self, frame: FrameType) -> None:
        code, namespace = frame.f_code, frame.f_globals
        variables, original = frame.f_locals, None
        values = [*map(behind, variables.values())]
        if type(namespace) is Globals:
            original, namespace = namespace.function, namespace.function.__globals__
        if original and original.__code__ is code:  # a copy, some of whose cells are its own
            self._functions.add(original)
            cells = original.__closure__ or ()
            self._note_cells(cells, code, map(content, cells))
        else:
            self._running[frame] = [variables.get(name, UNBOUND) for name in code.co_freevars]
        if (key := (id(code), id(namespace))) not in self._known:
            self._known[key] = code, namespace
            names, rebound, imports = _uses(code)
            self._rebound |= rebound
            values += [self._note(namespace, name) for name in names]
            self._roots += map(sys.modules.get, imports)
        self._follow(values)

    def _note(self, namespace: Namespace, name: str) -> object:
        value = namespace.get(name, UNBOUND)
        self._names.setdefault((id(namespace), name), (namespace, name, value))
        return value

    def _note_cells(
        self, cells: Iterable[CellType], code: CodeType, values: Iterable[object]
    ) -> None:
        for variable in zip(cells, code.co_freevars, values, strict=False):
            self._cells.setdefault(id(variable[0]), variable)

    def _follow(self, values: Iterable[object]) -> None:
        """Note the user's functions among some values."""
        for value in values:
            if type(value) is FunctionType and _is_users(value.__globals__):
                self._functions.add(value)

    def _read_ended(self) -> None:
        """Take the cells from frames. Only one that has ended shows them, its closure's last."""
        for frame, values in self._ended:
            held = gc.get_referents(frame)
            cells = [each for each in held if type(each) is CellType]
            self._note_cells(cells[len(cells) - len(values) :], frame.f_code, values)
            self._follow(held)
        self._ended.clear()

    def _expected(self, name: str, first: object, last: object) -> list[object]:
        """Return what a variable must hold for the trace to be current, or nothing for a counter.

        A function that rebinds one that is no counter has set it up, as from None or from a list.
        """
        if first is last or name not in self._rebound:
            return [first]
        return [] if type(first) is type(last) is int else [last]

    def fill(self, read: Bindings) -> None:
        """Store the variables and the functions that ran."""
        self._read_ended()
        for namespace, name, first in self._names.values():
            values = self._expected(name, first, namespace.get(name, UNBOUND))
            read.names += [(namespace, name, value) for value in values]
        for cell, name, first in self._cells.values():
            values = self._expected(name, first, content(cell))
            read.cells += [(cell, value) for value in values if value is not UNBOUND]
        roots = self._roots + [each[-1] for each in (*read.names, *read.cells)]
        roots += [(f.__defaults__, f.__kwdefaults__) for f in self._functions]
        named = {name for code, _ in self._known.values() for name in code.co_names}
        read.names += _attributes(roots, named)
        self._follow(roots)
        ran = {id(code) for code, _ in self._known.values()}
        for f in self._functions:
            if id(f.__code__) in ran:
                read.functions.append((f, f.__code__, f.__defaults__, f.__kwdefaults__))
