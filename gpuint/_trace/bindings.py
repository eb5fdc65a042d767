"""The globals and closure variables that a trace has read, to tell later whether it still holds.

The profiler's hook shows which of the user's functions run. Their code names the globals that they
read, and their frames hold the cells.
"""

import contextlib
import dis
import functools
import gc
import sys
from collections.abc import Iterable, Iterator
from types import CellType, CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from gpuint._ir import blame
from gpuint._trace.copies import UNBOUND, content
from gpuint._trace.namespaces import Globals
from gpuint._trace.proxies import behind

Namespace = dict[str, object]

_NOT_THE_USERS = frozenset({*blame.LIBRARIES, *sys.stdlib_module_names})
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
def recorded() -> Iterator[Bindings]:
    """Record what the user's functions read in this thread during a block.

    Python calls no hook at a debugger's prompt. What is recorded there is never current.
    """
    read, recorder = Bindings(), _Recorder(sys.getprofile())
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
    return blame.home(name) not in _NOT_THE_USERS and not name.startswith("namedtuple_")


class _Recorder:
    """Collects variables, each with what it held when a function that reads it was first called."""

    def __init__(self, profiler: object) -> None:
        self.profiler = profiler
        self.is_called = False
        self._imports = 0  # under way, whose code runs only once
        self._names: dict[tuple[int, str], tuple[Namespace, str, object]] = {}
        self._cells: dict[int, tuple[CellType, str, object]] = {}
        self._rebound: set[str] = set()
        self._functions: set[FunctionType] = set()
        self._known: dict[tuple[int, int], tuple[CodeType, Namespace]] = {}
        self._running: dict[FrameType, list[object]] = {}  # with their free variables' values
        self._ended: list[tuple[FrameType, list[object]]] = []

    def on_event(self, frame: FrameType, event: Any, argument: object) -> None:
        self.is_called = True
        if frame.f_code.co_name == "_find_and_load":
            self._imports += (event == "call") - (event == "return")
        elif event == "call" and not self._imports and _is_users(frame.f_globals):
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
            values += map(sys.modules.get, imports)
        self._follow(values, code)

    def _note(self, namespace: Namespace, name: str) -> object:
        value = namespace.get(name, UNBOUND)
        self._names.setdefault((id(namespace), name), (namespace, name, value))
        return value

    def _note_cells(
        self, cells: Iterable[CellType], code: CodeType, values: Iterable[object]
    ) -> None:
        for variable in zip(cells, code.co_freevars, values, strict=False):
            self._cells.setdefault(id(variable[0]), variable)

    def _follow(self, values: list[object], code: CodeType) -> None:
        """Note the user's functions among some values, and what code names in their modules."""
        modules = set()
        for value in values:
            if type(value) is FunctionType and _is_users(value.__globals__):
                self._functions.add(value)
            elif type(value) is ModuleType and value not in modules and _is_users(vars(value)):
                modules.add(value)
                values += [self._note(vars(value), n) for n in code.co_names if n in vars(value)]

    def _read_ended(self) -> None:
        """Take the cells from frames. Only one that has ended shows them, its closure's last."""
        for frame, values in self._ended:
            held = gc.get_referents(frame)
            cells = [each for each in held if type(each) is CellType]
            self._note_cells(cells[len(cells) - len(values) :], frame.f_code, values)
            self._follow(held, frame.f_code)
        self._ended.clear()

    def _expected(self, name: str, first: object, last: object) -> list[object]:
        """Return what a variable must hold for the trace to be current, or nothing for a counter.

        A function that rebinds one to another type, as from None, has set it up on demand.
        """
        if first is last or name not in self._rebound:
            return [first]
        return [] if type(first) is type(last) else [last]

    def fill(self, read: Bindings) -> None:
        """Store the variables and the functions that ran."""
        self._read_ended()
        for namespace, name, first in self._names.values():
            values = self._expected(name, first, namespace.get(name, UNBOUND))
            read.names += [(namespace, name, value) for value in values]
        for cell, name, first in self._cells.values():
            values = self._expected(name, first, content(cell))
            read.cells += [(cell, value) for value in values if value is not UNBOUND]
        ran = {id(code) for code, _ in self._known.values()}
        for f in self._functions:
            if id(f.__code__) in ran:
                read.functions.append((f, f.__code__, f.__defaults__, f.__kwdefaults__))
