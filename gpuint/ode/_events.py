"""Checks of the events of `ode.solve`."""

import math
import reprlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpuint._base.numbers import as_count, as_real

_MOST_EVENTS = 1000


class Event(NamedTuple):
    """A function whose zeros are sought, and what they do."""

    name: str
    function: Callable[..., object]
    direction: float  # the sign of the crossings that count, or 0 for both
    terminal: int  # the count of zeros at which a trajectory stops, or 0
    jump: Callable[..., object] | None


def as_events(event: object, events: object) -> tuple[Event, ...]:
    """Return the events, of which `event` is one that stops."""
    if callable(events):
        events = [events]
    if events is not None and not isinstance(events, list | tuple):
        raise TypeError(f"events is {reprlib.repr(events)}, but must be a list of functions")
    if event is None:
        if len(events or ()) > _MOST_EVENTS:
            raise ValueError(
                f"events has {len(events or ())} functions, but the limit is {_MOST_EVENTS}"
            )
        return tuple(_as_event(each, f"events[{k}]", 0) for k, each in enumerate(events or ()))
    if events:
        raise TypeError("event and events are both given. Add it to events, with terminal = True")
    if isinstance(event, list | tuple):
        raise TypeError("event is a sequence, but must be one function. Pass several as events")
    only = _as_event(event, "event", 1)
    if only.terminal != 1 or only.jump:
        attribute = "a jump" if only.jump else f"terminal = {only.terminal or False}"
        raise ValueError(
            f"event has {attribute}, but it always stops its trajectory at the first zero. Pass "
            "it as events=[...]"
        )
    return (only,)


def _as_event(function: object, name: str, default: int) -> Event:
    if not callable(function):
        raise TypeError(f"{name} is {reprlib.repr(function)}, but must be a function of (t, y)")
    direction = as_real(getattr(function, "direction", 0), f"{name}.direction")
    if math.isnan(direction):
        raise ValueError(f"{name}.direction is nan, but must be positive, negative or 0")
    terminal = getattr(function, "terminal", default)
    if terminal is None or isinstance(terminal, bool | np.bool_):
        terminal = int(bool(terminal))
    jump = getattr(function, "jump", None)
    if jump is not None and not callable(jump):
        raise TypeError(
            f"{name}.jump is {reprlib.repr(jump)}, but must be a function of (t, y) that returns "
            "the state to go on from"
        )
    return Event(name, function, direction, as_count(terminal, f"{name}.terminal", 0, 10**15), jump)
