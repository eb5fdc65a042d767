"""The values of a call that takes a function. The library's arrays become an operation's inputs."""

import types
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuint._base import keywords
from gpuint._base.aliases import Shape
from gpuint._base.context import setting
from gpuint._bridge.library import Library, precision
from gpuint._bridge.operation import Form, placeholder
from gpuint._device import watched
from gpuint._launch.jit import Function
from gpuint._trace import arrays, copies, frameworks
from gpuint._trace.arguments import MAX_WHOLE_DIMS, Whole, as_args, batch_shape, classify


class Slot(NamedTuple):
    """The place of an input among the values."""

    place: int
    form: Form
    rank: int

    @property
    def own(self) -> Shape:
        """The shape that one element sees."""
        return self.form.shape[len(self.form.shape) - self.rank :]


class Layout(NamedTuple):
    """How f's args lie among the values.

    They come after the call's own. Then come the arrays that f captures, and the imaginary parts of
    complex arrays, since only real ones can be differentiated.
    """

    keywords: tuple[str, ...]  # of the last args
    captured: tuple[int, ...] = ()  # the ids of those arrays
    split: tuple[int, ...] = ()  # the places of the real parts, counted from the end of those
    bound: tuple[tuple[int, object], ...] = ()  # likewise, args that could be no part of a key

    def adapt(self, f: Function, met: frameworks.Met) -> Function:
        """Return f as a function of all those values, after any first arguments such as x."""

        def adapted(*given: Any) -> Any:
            values = [*given[: len(given) - len(self.split)]]
            for place, imaginary in zip(self.split, given[len(values) :], strict=True):
                values[place] = arrays.from_parts(values[place], imaginary)
            for place, value in self.bound:
                values[place] = value
            end = len(values) - len(self.captured)
            start = end - len(self.keywords)
            named = dict(zip(self.keywords, values[start:end], strict=True))
            tracers = dict(zip(self.captured, values[end:], strict=True))
            with setting(frameworks.captives, (tracers, met)):
                return copies.call(f, *values[:start], **named)

        return adapted


class Arguments:
    """The classified values of a call, with None in the place of each input.

    With `joins`, an array that is given twice is one input.
    """

    def __init__(
        self,
        library: Library,
        own: dict[str, Any],
        args: dict[str, Any],
        by_keyword: tuple[str, ...] = (),
        captured: Sequence[Any] = (),
        joins: bool = False,
    ) -> None:
        self.values: list[Any] = []
        self.slots: list[Slot] = []
        self.inputs: list[Any] = []
        self.twins: dict[int, int] = {}  # its later places, each with the first
        self.count, self._unmarked = len(own), set[int]()
        named = {**own, **args}
        for k, array in enumerate(captured):
            if not library.owns(array) or array.ndim > MAX_WHOLE_DIMS:
                raise TypeError(
                    f"f captures an array of shape {tuple(array.shape)} that has a derivative. It "
                    f"must be one of {library.name}'s, with at most {MAX_WHOLE_DIMS} axes"
                )
            named[f"captured array {k + 1}"] = Whole(array, array.ndim)
        pending, split, bound, end = [*named.items()], [], [], len(named)
        for place, (name, value) in enumerate(pending):
            given, rank = unmarked(value)
            if place >= self.count and not isinstance(value, Whole):
                self._unmarked.add(place)
            if not library.holds(given):
                value = _held(classify(value, name))
                if not isinstance(value, Whole) and not is_hashable(value):
                    bound.append((place - end, value))
                    value = None
                self.values.append(value)
                continue
            array = library.asarray(given, name)
            is_complex = place >= self.count and library.form(array).dtype.kind == "c"
            if is_complex and watched.watcher(array):
                split.append(place - end)
                pending.append((f"the imaginary part of {name}", Whole(array.imag, rank)))
                array = array.real
            pairs = zip(self.slots, self.inputs, strict=True) if joins else ()
            if twins := [slot for slot, each in pairs if each is array and slot.rank == rank]:
                self.twins[place] = twins[0].place
                self.values.append(None)
                continue
            self.slots.append(Slot(place, form := library.form(array), rank))
            self.inputs.append(array)
            self.values.append(Whole(types.SimpleNamespace(shape=form.shape), rank))
        names = [name for name, _ in pending]
        self.batch = batch_shape(zip(names, self.values, strict=True))
        for slot in self.slots:
            self.values[slot.place] = None
        self.held_batch = batch_shape(zip(names, self.values, strict=True))
        self.layout = Layout(by_keyword, tuple(map(id, captured)), tuple(split), tuple(bound))
        self.precision = precision(slot.form.dtype for slot in self.slots)

    def filled(self, inputs: Sequence[Any]) -> list[Any]:
        """Return the values, with arrays in the inputs' places."""
        values = self.values.copy()
        for slot, array in zip(self.slots, inputs, strict=True):
            values[slot.place] = Whole(array, slot.rank)
        for place, first in self.twins.items():
            values[place] = values[first]
        return values

    @staticmethod
    def batch_of(values: Sequence[Any]) -> Shape:
        """Return the shape of the batch of filled values."""
        return batch_shape(("", value) for value in values)

    def as_written(self) -> list[Any]:
        """Return the values with placeholders, and marked as whole only where the user's were."""
        values = self.filled([placeholder(slot.form) for slot in self.slots])
        return [
            value.array if place in self._unmarked and isinstance(value, Whole) else value
            for place, value in enumerate(values)
        ]

    def kind(self) -> Hashable:
        """Return all that a trace may depend on."""
        kinds = [*map(_kind, self.values)]
        for slot in self.slots:
            kinds[slot.place] = (
                Slot,
                len(slot.form.shape) > slot.rank,
                slot.own,
                slot.form.dtype.kind,
            )
        return self.layout, bool(self.batch), *self.twins.items(), *kinds


def named_args(args: Any) -> dict[str, Any]:
    """Return f's args by the names that messages give them."""
    return {f"args[{k}]": value for k, value in enumerate(as_args(args))}


def with_defaults(name: str, plain: Any, given: dict[str, Any]) -> dict[str, Any]:
    """Return a function's keywords with its defaults, and refuse any others."""
    options = {**plain.__kwdefaults__, **given}
    if len(options) > len(plain.__kwdefaults__):
        unknown = [each for each in given if each not in plain.__kwdefaults__]
        raise keywords.refusal(name, unknown)
    return options


def is_hashable(value: object) -> bool:
    """Say whether a value, with all that it holds, can be part of a key."""
    try:
        hash(value)
    except TypeError:
        return False
    return True


def unmarked(value: Any) -> tuple[Any, int]:
    """Return what was marked as whole, and how many axes."""
    if isinstance(value, Whole):
        return getattr(value, "source", value.array), value.ndim
    return value, 0


def _held(value: Any) -> Any:
    """Copy a NumPy array, which may be read long after the call."""
    if isinstance(value, Whole) and isinstance(value.array, np.ndarray):
        return Whole(value.array.copy(), value.ndim)
    return value


def _kind(value: Any) -> object:
    if isinstance(value, Whole):
        return bool(value.batch), value.array.shape[len(value.batch) :], value.array.dtype.kind
    return type(value), None if isinstance(value, float | complex) else value
