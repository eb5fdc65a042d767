"""Proxies, through which a copy of the user's function sees its modules, functions and objects.

A proxy passes everything on to its object, unwrapping what goes in and wrapping what comes out. So
however the copy reaches a function, the call comes to us first. An object has one proxy at a time,
which keeps `is` true. Numbers, strings, arrays and collections of only those need none.
"""

import abc
import contextvars
import dis
import enum
import functools
import itertools
import numbers
import operator
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, ModuleType
from typing import Any, ClassVar

import numpy as np

from gpuint._device import watched
from gpuint._ir import blame
from gpuint._trace import arrays, creation, frameworks
from gpuint._trace.values import current_graph

__tracebackhide__ = True  # an error in these frames is that of the line that called them

Caller = Callable[[Any, Sequence[object], dict[str, object]], object]

_MOST_ITEMS, _MOST_TYPES = 256, 4096  # by which a collection is judged; that are remembered
_LOAD_ATTR = dis.opmap["LOAD_ATTR"]
_COLLECTIONS = (tuple, list, dict, set, frozenset)
_PROPERTIES = (property, functools.cached_property)
_PATTERNS: tuple[abc.ABCMeta, ...] = (Sequence, Mapping)  # that `match` asks a class about
_DATA = (numbers.Number, str, range, enum.Enum, BaseException)
_TAKE_PROXIES = frozenset({"numpy", "pandas", "xarray"})  # so that their callbacks come to us
_CALLED_DIRECTLY = {*_TAKE_PROXIES, "builtins", "_functools", "_operator"}
_WITH_SUBSTITUTES = ("scipy.interpolate", "scipy.sparse", "scipy.stats")  # for their methods
_SEE_THEIR_CALLER = ("sys", "_warnings")
_NOT_PASSED_ON = "new init del getattribute getattr call class class_getitem init_subclass doc"

# For one run of a user's function: what carries out the calls of proxies, and by its id each
# object that has been wrapped, with the result.
scope: contextvars.ContextVar[tuple[Caller, dict[int, tuple[object, object]]] | None]
scope = contextvars.ContextVar("scope", default=None)
_plain: set[type] = set()  # types whose objects need no proxy
_proxied: set[type] = set()  # and whose objects all do


def offset_of(frame: FrameType) -> int:
    """Return that of a frame's instruction. Python 3.12 may point at the cache that follows it."""
    offset, code = frame.f_lasti, frame.f_code.co_code
    while not code[offset]:
        offset -= 2
    return offset


class Proxy:
    """The base of each type's class of proxies."""

    __slots__ = ("__weakref__", "target")
    properties: ClassVar[set[str]]  # the names of the type's

    def __getattribute__(self, name: str) -> object:
        target = _target(self)
        if name == "__class__":
            frame = sys._getframe(1)
            if (
                type(frame.f_globals) is dict
                or frame.f_code.co_code[offset_of(frame)] != _LOAD_ATTR
            ):
                return target.__class__  # for isinstance, or for code that is no copy
        if name == "__mro_entries__" and isinstance(target, type):
            return lambda bases: (target,)
        if name in type(self).properties:
            if type(member := getattr(type(target), name)) is property:
                return _call(member.fget, (self,), {})
            if name not in vars(target):
                vars(target)[name] = unwrap(_call(member.func, (self,), {}))
        return loaded(getattr(target, name))


_target: Callable[[object], Any] = vars(Proxy)["target"].__get__
_set_target: Callable[[Proxy, object], None] = vars(Proxy)["target"].__set__


def each(change: Callable[[object], object], keywords: dict[str, object]) -> dict[str, object]:
    """Return keyword arguments with their values changed."""
    return keywords and {name: change(value) for name, value in keywords.items()}


def call_original(f: Any, arguments: Sequence[object], keywords: dict[str, object]) -> object:
    """Call a function as it is, on the objects themselves."""
    return wrap(f(*map(unwrap, arguments), **each(unwrap, keywords)))


def _call(f: object, arguments: Sequence[object], keywords: dict[str, object]) -> object:
    present = scope.get()  # a proxy may outlive it, in a cache of the user's
    return (present[0] if present else call_original)(f, arguments, keywords)


def _special_method(kind: type, name: str) -> Callable[..., object]:
    return lambda *arguments, **keywords: _call(getattr(kind, name), arguments, keywords)


@functools.lru_cache(256)
def _proxy_class(kind: type) -> type[Proxy]:
    """Return a class with the same special methods, since Python looks those up in the class."""
    members = {name: value for base in kind.__mro__[::-1] for name, value in vars(base).items()}
    methods: dict[str, object] = {
        name: value if value is None else _special_method(kind, name)
        for name, value in members.items()
        if name[:2] == name[-2:] == "__" and name[2:-2] not in _NOT_PASSED_ON.split()
        if value is None or callable(value)
    }
    methods["properties"] = {name for name, value in members.items() if type(value) in _PROPERTIES}
    if "__call__" in members:
        methods["__call__"] = lambda f, /, *given, **named: _call(_target(f), given, named)
    if issubclass(kind, type):  # a generic class
        methods["__getitem__"] = lambda *arguments: _call(operator.getitem, arguments, {})
    if issubclass(kind, list | tuple):  # which join only their own kind
        join = tuple if issubclass(kind, tuple) else list
        methods.setdefault("__radd__", lambda items, others: others + join(items))
    is_guarded = type(members["__setattr__"]) is FunctionType and not issubclass(kind, type)
    if not (is_guarded and kind.__dictoffset__):
        methods["__slots__"] = ()
    made = type(f"ProxyOf{kind.__name__}", (Proxy,), methods | {"__module__": __name__})
    for pattern in _PATTERNS:
        if issubclass(kind, pattern):
            pattern.register(made)
    return made


def _proxy(value: object, kind: type) -> Proxy:
    proxy = _proxy_class(kind)()
    _set_target(proxy, value)
    if type(proxy).__dictoffset__:  # a frozen dataclass writes to itself with object.__setattr__
        object.__setattr__(proxy, "__dict__", value.__dict__)
    return proxy


class _NumPy(_proxy_class(ModuleType)):  # type: ignore[misc]
    __slots__ = ()

    def __getattribute__(self, name: str) -> object:
        member = creation.SUBSTITUTES.get(name) or getattr(np, name)
        return wrap(member) if member is np.vectorize else member


_NUMPY = _NumPy()
_set_target(_NUMPY, np)


@functools.lru_cache(_MOST_TYPES)
def _is_plain(kind: type) -> bool:
    """Say whether a type's objects are data, which lead to no function that we must see called."""
    home = blame.home(kind.__module__)
    if issubclass(kind, _DATA) or hasattr(kind, "__array__"):
        return True
    if home in blame.LIBRARIES:
        return kind is not np.vectorize and not kind.__module__.startswith(_WITH_SUBSTITUTES)
    if home not in sys.stdlib_module_names or kind.__dictoffset__ or kind is super:
        return False
    return not any("__call__" in vars(base) or "__iter__" in vars(base) for base in kind.__mro__)


def _is_buffer(value: Any) -> bool:
    try:
        memoryview(value).release()
    except TypeError:
        return False
    return True


def _is_thorough() -> bool:
    """Say whether a trace has failed without searching data, and all of a list, for functions."""
    return (graph := current_graph()) is not None and graph.is_thorough


def _items(collection: Any) -> Iterable[object]:
    is_dict = type(collection) is dict
    items = itertools.chain.from_iterable(collection.items()) if is_dict else collection
    is_all = len(collection) > _MOST_ITEMS // 2 and _is_thorough()
    return itertools.islice(items, None if is_all else _MOST_ITEMS)


def home_of(f: FunctionType) -> str:
    """Return a function's top package. One in numpy.errstate's decorator is still the user's."""
    home = blame.home(f.__globals__.get("__name__"))
    return blame.home(f.__module__) if home == "numpy" and "__wrapped__" in vars(f) else home


def _needs_proxy(value: Any) -> bool:
    kind: type = type(value)
    if kind is FunctionType:
        is_copy = type(value.__globals__) is not dict
        return not is_copy and home_of(value) not in _TAKE_PROXIES
    if kind is ModuleType:
        return blame.home(value.__name__) not in _TAKE_PROXIES
    if kind in _COLLECTIONS:  # an empty one is there to be filled
        return not value or any(watched.watcher(x) or wrap(x) is not x for x in _items(value))
    if kind is BuiltinFunctionType:
        if value.__self__ is not None and type(value.__self__) is not ModuleType:
            return wrap(value.__self__) is not value.__self__
        return blame.home(value.__module__) not in (*_CALLED_DIRECTLY, *_SEE_THEIR_CALLER)
    if type in kind.__mro__:
        is_standard = blame.home(value.__module__) in sys.stdlib_module_names and value is not type
        is_data = _is_plain(value) and not (issubclass(value, enum.Enum) and _is_thorough())
        return not (is_standard or vars(value).get("_is_protocol") or is_data)
    home = blame.home(kind.__module__)
    if (
        kind is np.ndarray
        or home == "pandas"
        or (home not in blame.NOT_THE_USERS and _is_plain(kind))
    ):
        return _is_thorough() and (kind is not np.ndarray or value.dtype == object)
    is_plain = _is_plain(kind) or _is_buffer(value)
    if len(verdicts := _plain if is_plain else _proxied) < _MOST_TYPES:
        verdicts.add(kind)
    return not is_plain


def wrap(value: Any) -> Any:
    """Return an object as a copy sees it."""
    if (kind := type(value)) in _plain or (present := scope.get()) is None:
        return value
    if value is np:
        return _NUMPY
    if issubclass(kind, Proxy):
        return wrap(_target(value))
    known, key = present[1], id(value)
    if key not in known and watched.library_of(value):
        known[key] = value, frameworks.seen_by_copy(value)
    elif key not in known:
        known[key] = value, value  # in case it holds itself
        if kind is np.ndarray and not value.dtype.hasobject and creation.traces_captured():
            known[key] = value, value.view(arrays.Captured)
        elif kind in _proxied or _needs_proxy(value):
            known[key] = value, tuple(map(wrap, value)) if kind is tuple else _proxy(value, kind)
    return known[key][1]


@functools.lru_cache(1024)
def _patterns(code: CodeType) -> set[int]:
    """Return the offsets at which code loads the class of a pattern, as in `case Model():`."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    return {steps[k - 2].offset for k, step in enumerate(steps) if step.opname == "MATCH_CLASS"}


def loaded(value: object) -> object:
    """Wrap what the caller's caller is loading, unless that must be a real class."""
    frame = sys._getframe(2) if issubclass(type(value), type) else None
    return value if frame and offset_of(frame) in _patterns(frame.f_code) else wrap(value)


def holds_proxy(value: object, depth: int = 3) -> bool:
    """Say whether a value is a collection with a proxy in it."""
    if type(value) not in _COLLECTIONS or not depth or _plain.issuperset(map(type, _items(value))):
        return False
    return any(issubclass(type(x), Proxy) or holds_proxy(x, depth - 1) for x in _items(value))


def behind(value: object) -> Any:
    """Return a proxy's object, and anything else as it is."""
    return _target(value) if issubclass(type(value), Proxy) else value


def unwrap(value: Any) -> Any:
    """Return an object as all other code sees it. A mutable collection is changed in place."""
    if (kind := type(value)) in _plain:
        return value
    if kind is arrays.Captured:
        return np.asarray(value)
    if kind not in _COLLECTIONS or not holds_proxy(value):
        return behind(value)
    items = kind(map(unwrap, value.items() if kind is dict else value))
    if kind is tuple or kind is frozenset:
        return items
    value.clear()
    (value.extend if kind is list else value.update)(items)
    return value
