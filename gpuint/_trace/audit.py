"""A second trace of a function that is new, for what one trace cannot show.

The user's own `except` may hide that something could not be traced, and a random number looks like
any other constant. So the function runs again under the hook that debuggers use, and its numbers
are compared. One that passes is remembered by its code and its graph, and is then traced once.
"""

import contextlib
import functools
import itertools
import pickle
import random
import sys
from collections.abc import Callable, Iterable
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType, WrapperDescriptorType
from typing import Any

import numpy as np

from gpuint._base.errors import TraceError
from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._trace import copies, diagnosis, namespaces, objects
from gpuint._trace.values import Traced

_MOST_REMEMBERED = 4096
_MOST_HELPERS, _MOST_ITEMS = 32, 24  # that a fingerprint looks at, and of each sequence
_TRIES_IF_UNSEEDED = 32  # since a coin may fall the same way twice

_RANDOM = (
    "draws random numbers, or otherwise changes from one call to the next. It runs once for all "
    "elements, which would share one draw. Draw an array outside the function, and pass that in"
)

_passed: dict[int, list[object]] = {}  # each fingerprint is kept, so that its ids stay its own
_inert: set[type] = {np.ufunc, type, WrapperDescriptorType}  # types that add nothing to one


def check(make: Callable[[Graph], object], graph: Graph, retrace: Callable[[], Graph]) -> None:
    """Refuse a function that hides a refusal, or is random. `make` calls it, to make `graph`."""
    fingerprint = _fingerprint(make)
    key = hash((*map(id, fingerprint), *graph.nodes, graph.has_objects))
    if key in _passed:
        return
    watcher = _Watcher()
    try:
        with objects.debugging(watcher.on_call):
            is_same = _is_same(graph, retrace())
        before = watcher.states()
        for _ in range(_TRIES_IF_UNSEEDED if watcher.is_unseeded else bool(before)):
            is_same = is_same and _is_same(graph, retrace())
    except Exception:  # it can run only once, as if it keeps a sum of its values
        if watcher.refusals:
            raise watcher.refusals[0] from None
        return
    if not is_same or watcher.states() != before:
        raise blame.refuse(_RANDOM, watcher.drawer or watcher.first)
    if len(_passed) >= _MOST_REMEMBERED:
        _passed.clear()
    _passed[key] = fingerprint


def _fingerprint(make: Any) -> list[object]:
    """Return the code of a function and of the helpers that it names, and any generators' types."""
    found: list[object] = []
    pending, seen = [make], set()
    for value in pending:
        if (kind := type(value)) in _inert or id(value) in seen:
            continue
        if kind is tuple or kind is list:
            if value and not _inert.issuperset(map(type, value := value[:_MOST_ITEMS])):
                pending += [item for item in value if callable(item) or _is_random(item)]
            continue
        seen.add(id(value))
        if kind is FunctionType:
            code, names = value.__code__, value.__globals__
            found.append(code)
            if len(found) >= _MOST_HELPERS:
                break
            for cell in value.__closure__ or ():
                try:  # noqa: SIM105
                    pending.append(cell.cell_contents)
                except ValueError:  # not yet assigned
                    pass
            if blame.home(names.get("__name__")) not in blame.LIBRARIES:
                pending += map(names.get, code.co_names)
                pending.append(value.__defaults__)
        elif kind is MethodType:
            pending.append(value.__func__)
        elif kind is functools.partial:
            pending += [value.func, value.args, tuple(value.keywords.values())]
        elif callable(value):
            pending += [kind.__call__, getattr(value, "__dict__", {}).get("__wrapped__")]
        elif _is_random(value):
            found.append(kind)
        elif len(_inert) < _MOST_REMEMBERED:
            _inert.add(kind)
    return found


def _is_random(value: object) -> bool:
    return type(value).__name__ in ("Generator", "RandomState", "Random")


def _is_same(first: Graph, second: Graph) -> bool:
    """Say whether two traces agree, but for rounding, as of a sum over threads."""
    if first.nodes != second.nodes or [*map(len, first.arrays)] != [*map(len, second.arrays)]:
        return False
    with np.errstate(all="ignore"):
        return np.allclose(first.numbers, second.numbers, 1e-10, 0, True) and all(
            np.array_equal(a, b)
            or np.allclose(a, b, 0, 1e-13 * abs(a[np.isfinite(a)]).max(initial=0), True)
            for a, b in zip(first.arrays, second.arrays, strict=True)
        )


class _Watcher:
    """Looks at the user's frames: at what is raised in them, and at the generators in reach."""

    def __init__(self) -> None:
        self.refusals: list[TraceError] = []
        self.first: blame.Line | None = None  # of the function
        self.drawer: blame.Line | None = None  # of the first function that has a generator
        self.is_unseeded = False  # whether a generator was seeded by the system
        self._generators: dict[int, object] = {}
        self._searched: set[CodeType] = set()

    def on_call(self, frame: FrameType, event: str, _: object) -> objects.Hook | None:
        code, package = frame.f_code, blame.package(frame)
        if package in blame.NOT_THE_USERS:  # which catch and draw for their own ends
            self.is_unseeded |= package == "random" and code.co_name in ("getrandbits", "seed")
            if package == "scipy" and isinstance(frame.f_locals.get("dx"), Traced):
                copies.note_callers(frame)  # its rules never convert that
            if package in ("numpy", "pandas") and (refusal := objects.refuse_blind(frame)):
                self.refusals.append(refusal)
            return None
        if code not in self._searched:
            self._searched.add(code)
            line = code.co_filename, code.co_firstlineno
            self.first = self.first or line
            named = [namespaces.look_up(frame, name) for name in (*frame.f_locals, *code.co_names)]
            self._search(named, code.co_names, 3)
            self.drawer = self.drawer or (line if self._generators else None)
        frame.f_trace_lines = False
        return self._on_event

    def _on_event(self, frame: FrameType, event: str, details: Any) -> objects.Hook:
        if event == "exception" and (refusal := diagnosis.refuse_caught(*details[1:])):
            self.refusals.append(refusal)
        return self._on_event

    def _search(self, values: Iterable[Any], names: tuple[str, ...], depth: int) -> None:
        """Keep the generators among some values, and among their attributes with these names."""
        may_draw = "random" in names or "rvs" in names
        for value in values:
            if type(value).__module__.startswith("gpuint"):
                continue
            if callable(value) and hasattr(type(value), "__self__"):
                value = value.__self__
            if value is random or value is sys.modules.get("numpy.random", random):
                value = value.random.__self__
            elif "rvs" in names and hasattr(type(value), "random_state"):
                value = value.random_state
            if _is_random(value):
                self._generators[id(value)] = value
            elif depth and type(value) in (dict, list, tuple):
                items = value.values() if type(value) is dict else value
                self._search([*itertools.islice(items, _MOST_ITEMS)], names, depth - 1)
            elif depth and (may_draw or not isinstance(value, ModuleType)):
                attributes = getattr(value, "__dict__", {})
                self._search([attributes[n] for n in names if n in attributes], names, depth - 1)

    def states(self) -> list[bytes]:
        """Return the states of the generators."""
        states = []
        for generator in self._generators.values():
            with contextlib.suppress(Exception):  # a namesake, or one with no state
                states.append(pickle.dumps(generator))
        return states
