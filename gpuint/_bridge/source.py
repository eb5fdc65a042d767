"""A user's function, as it was when one of the libraries' calls was made.

JAX and PyTorch may ask for a derivative or a batch long after that call, when a variable that the
function reads has moved on. So plans are never traced again, and a late trace of a new one first
makes sure that the function still gives the first.
"""

import contextvars
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from gpuint._base.aliases import Shape
from gpuint._base.context import setting
from gpuint._base.errors import TraceError, messenger
from gpuint._dask.sameness import is_same, likeness
from gpuint._launch.jit import Entry, Function, Jitted, Traceable
from gpuint._launch.plan import Bound, Plan, bind
from gpuint._trace.frameworks import Captured

_T = TypeVar("_T")

# The source whose public call is under way, and whether a launch is to stop at its plan.
present: contextvars.ContextVar["Source | None"] = contextvars.ContextVar("present", default=None)
_is_rehearsal = contextvars.ContextVar("is_rehearsal", default=False)

_CHANGED = (
    "f has changed since it was handed to {}, and is needed again for a derivative or a batch: a "
    "variable that it reads has another value now, as in a loop. Pass that variable in args"
)


class _Planned(BaseException):
    """Ends a rehearsal."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan


class Pinned(Jitted):
    """A function that keeps its plans, whatever becomes of the variables that it reads."""

    def __init__(
        self, f: Function, before_trace: Callable[[], None], is_kept: bool = False
    ) -> None:
        super().__init__(f)
        self._before_trace, self._is_kept = before_trace, is_kept  # for later calls
        self._first: tuple[Entry, Sequence[Any]] | None = None

    def bind(self, problem: Traceable, shape: Shape, values: Sequence[Any]) -> Bound:
        """Return a plan with a call's classified values."""
        bound = super().bind(problem, shape, values)
        if _is_rehearsal.get():
            raise _Planned(bound[0])
        return bound

    def is_current(self) -> bool:
        """Say whether `gpuint.jit` would still use the first plan."""
        first = self._first
        return first is not None and first[0].plan is not None and super()._holds(*first)

    def _holds(self, entry: Entry, values: Sequence[Any]) -> bool:
        return True

    def _record(self, problem: Traceable, shape: Shape, values: Sequence[Any]) -> Entry:
        self._before_trace()
        entry = Entry(
            problem, self.function, shape, values, None, self._is_kept and not self._first
        )
        self._first = self._first or (entry, values)
        return entry

    def _trace_anew(
        self, problem: Traceable, shape: Shape, values: Sequence[Any], reason: str
    ) -> Bound:
        self._before_trace()
        return bind(problem.trace(self.function, shape, values))


def rehearse(call: Callable[[], object]) -> Plan:
    """Make a call on a Pinned function as far as its plan, and return that."""
    try:
        with setting(_is_rehearsal, True):
            call()
    except _Planned as planned:
        return planned.plan
    raise AssertionError("the call has made no plan")


class Source:
    """A function, and those that are derived from it. `call` hands one to gpuint, without data."""

    def __init__(
        self, name: str, f: Function, call: Callable[[Function], object], is_kept: bool
    ) -> None:
        self._name, self._f, self._call = name, f, call
        self._kept: dict[Hashable, Any] = {}
        self.pinned = Pinned(f, self._verify, is_kept)
        with setting(present, self):
            self.plan = rehearse(lambda: call(self.pinned))

    def kept(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """Return what is made once for each key, and then serves every call of this function."""
        if key not in self._kept:
            self._kept[key] = make()
        found: _T = self._kept[key]
        return found

    def derived(self, key: Hashable, make: Callable[[], Function]) -> Pinned:
        """Return a function that calls this one, which is made once for each key."""
        return self.kept((Pinned, key), lambda: Pinned(make(), self._verify))

    def _verify(self) -> None:
        if present.get() is self:
            return
        context = contextvars.Context()  # without the settings of a launch that is under way
        context.run(messenger.set, lambda *_: None)  # any warning has been given
        try:
            again = context.run(rehearse, lambda: self._call(Pinned(self._f, lambda: None)))
        except Captured:
            again = None
        if again is None or not is_same(likeness(self.plan), likeness(again)):
            raise TraceError(_CHANGED.format(self._name))
