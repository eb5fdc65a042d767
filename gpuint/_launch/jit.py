"""A function that keeps its plans, one for each kind of call, and binds new data to them."""

import collections
import contextlib
import contextvars
import copy
import functools
import logging
import pickle
import sys
from collections.abc import Callable, Hashable, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from gpuint._base.aliases import Shape
from gpuint._launch.plan import Bound, Plan, bind
from gpuint._launch.retrace import in_pieces, with_rodas
from gpuint._trace.arguments import Parameter, Rebound, Whole
from gpuint._trace.values import current_graph

if TYPE_CHECKING:
    from gpuint._trace.tracing import Trace

Function = Callable[..., Any]

_MOST_KINDS = 64
_NUMBERS = frozenset({float, np.float64, np.complex128})
_is_pickling = contextvars.ContextVar("is_pickling", default=False)  # with cloudpickle


class Traceable(Protocol):
    """What a call is to do with a function: see `Problem` in gpuint/_driver.py."""

    leading: tuple[str, ...]

    def kind(self, shape: Shape) -> Hashable: ...
    def trace(self, f: Function, shape: Shape, values: Sequence[Any]) -> "Trace": ...


class Entry:
    """The plan for one kind of call, and where each of a call's values goes."""

    def __init__(
        self,
        problem: Traceable,
        f: Function,
        shape: Shape,
        values: Sequence[Any],
        owner: object,
        records: bool = True,  # what f reads, which makes a trace several times slower
    ) -> None:
        from gpuint._trace import bindings

        marked = [_mark(value, k < len(problem.leading)) for k, value in enumerate(values)]
        self.owner = owner  # so that its id, in the key, stays its own
        self.plan: Plan | None = None
        self.obstacle = ""  # why there is none
        objects = {k: x for k, x in enumerate(marked) if not isinstance(x, Whole | Parameter)}
        recording = bindings.recorded(f, problem.kind(shape), objects)
        with recording if records else contextlib.nullcontext(bindings.Bindings()) as self.read:
            try:
                traced = problem.trace(f, shape, marked)
                self.plan = Plan(traced)
            except Exception as error:  # the numbers themselves may do, or else will raise too
                self.obstacle = str(error)
        objects[-1] = owner
        self.spaces = [(k, dict(vars(x))) for k, x in objects.items() if type(x).__dictoffset__]
        if self.plan is not None:
            self.plan.backoff = np.zeros(1, np.int32)
            sources = {id(value): k for k, value in enumerate(marked)}
            self.inputs = [None if each is None else sources[id(each)] for each in traced.inputs]
            places = iter(traced.graph.parameters)
            self.reals: list[tuple[int, int]] = []  # a value's index, and its place in the numbers
            self.complexes: list[tuple[int, int, int]] = []
            for k, value in enumerate(marked):
                if isinstance(value, Parameter) and isinstance(value.value, complex):
                    self.complexes.append((k, next(places), next(places)))
                elif isinstance(value, Parameter):
                    self.reals.append((k, next(places)))

    def is_stale(self, values: Sequence[Any]) -> bool:
        """Say whether any attribute of the function's owner, or of an argument, is another now."""
        try:
            return any(vars(self.owner if k < 0 else values[k]) != seen for k, seen in self.spaces)
        except Exception:  # as from two arrays
            return True

    def bind(self, plan: Plan, values: Sequence[Any]) -> Bound:
        """Return the plan with a call's data."""
        numbers = plan.numbers.copy()
        for k, place in self.reals:
            numbers[place] = values[k]
        for k, real, imaginary in self.complexes:
            numbers[real], numbers[imaginary] = values[k].real, values[k].imag
        inputs = [None if k is None else values[k] for k in self.inputs] if self.inputs else ()
        return plan, numbers, plan.operands(numbers, inputs)


def _mark(value: Any, is_limit: bool) -> Any:
    """Return a classified value as one that no trace may depend on, if it can vary."""
    if type(value) in _NUMBERS or (is_limit and isinstance(value, int)):
        return Parameter(value if isinstance(value, complex) else float(value))
    if isinstance(value, Whole) and not value.batch:
        return Rebound(*value)
    # The same array may be given twice now, and two different ones later.
    return copy.copy(value) if isinstance(value, Whole) else value


class Jitted:
    """What `jit` returns."""

    def __init__(self, f: Function) -> None:
        functools.update_wrapper(self, f, updated=())
        self.function = f
        self._owner = None if type(f) is FunctionType else getattr(f, "__self__", f)
        self._cache: collections.OrderedDict[Hashable, Entry] = collections.OrderedDict()
        self.sources: dict[Hashable, Any] = {}  # what _bridge and _fit learn before they bind

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if current_graph() is None:
            return self.function(*arguments, **keywords)
        from gpuint._trace import copies

        return copies.call(self.function, *arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.function, name)

    def __get__(self, instance: object, owner: object = None) -> "Jitted":
        if instance is None or not hasattr(self.function, "__get__"):
            return self
        method = Jitted(self.function.__get__(instance))
        method._cache, method.sources = self._cache, self.sources
        return method

    def __reduce__(self) -> str | tuple[Any, ...]:
        return reduce_wrapper(self, self.function)

    def bind(self, problem: Traceable, shape: Shape, values: Sequence[Any]) -> Bound:
        """Return a plan with a call's classified values."""
        key: list[object] = [
            problem.kind(shape),
            id(self._owner),
            with_rodas.get(),
            in_pieces.get(),
        ]
        leading = len(problem.leading)
        for k, value in enumerate(values):
            form = type(value)
            if form in _NUMBERS or (form is int and k < leading):
                key.append(form is np.complex128)
            elif isinstance(value, Whole):
                array, batch = value.array, value.batch
                key.append((bool(batch), array.shape[len(batch) :], array.dtype.kind))
            else:
                key.append((form, value))
        try:
            entry = self._cache.get(known := tuple(key))
        except TypeError as error:
            return self._trace_anew(problem, shape, values, f"An argument is of an {error}.")
        if entry is None or not self._holds(entry, values):
            entry = self._cache[known] = self._record(problem, shape, values)
            if len(self._cache) > _MOST_KINDS:
                self._cache.popitem(last=False)
        if entry.plan is None:
            return self._trace_anew(problem, shape, values, entry.obstacle)
        return entry.bind(entry.plan, values)

    def keep_source(self, key: Hashable, value: object) -> None:
        """Add to `sources`, which begins afresh when it is full."""
        if len(self.sources) >= _MOST_KINDS:
            self.sources.clear()
        self.sources[key] = value

    def _holds(self, entry: Entry, values: Sequence[Any]) -> bool:
        return entry.read.are_current() and not (entry.spaces and entry.is_stale(values))

    def _record(self, problem: Traceable, shape: Shape, values: Sequence[Any]) -> Entry:
        return Entry(problem, self.function, shape, values, self._owner)

    def _trace_anew(
        self, problem: Traceable, shape: Shape, values: Sequence[Any], reason: str
    ) -> Bound:
        bound = bind(problem.trace(self.function, shape, values))
        _report(getattr(self, "__qualname__", "f"), reason)
        return bound


@functools.lru_cache(256)  # so each is said once
def _report(name: str, reason: str) -> None:
    message = "gpuint.jit must trace %s at every call, as it needs its arguments' values. %s"
    logging.getLogger("gpuint").warning(message, name, reason)


def plain(f: Function) -> Function:
    """Return a function without its `jit`, if it has one."""
    return f.function if type(f) is Jitted else f


class _Pickled(bytes):
    """What unpickles as the object that it is a pickle of."""

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (bytes(self),)


def reduce_wrapper(wrapper: Any, f: Function) -> str | tuple[Any, ...]:
    """Pickle what a decorator has made of f: by its name, if it has taken f's place."""
    if wrapper.__module__ == "__main__" and "cloudpickle" in sys.modules:  # as Dask's workers need
        if _is_pickling.get():  # f may lead back to the wrapper, as through its class
            return type(wrapper), (f,)
        (context := contextvars.copy_context()).run(_is_pickling.set, True)
        return type(wrapper), (_Pickled(context.run(sys.modules["cloudpickle"].dumps, f)),)
    name = getattr(wrapper, "__qualname__", "")
    is_decorated = getattr(sys.modules.get(wrapper.__module__), name, None) is wrapper
    return name if is_decorated else (type(wrapper), (f,))
