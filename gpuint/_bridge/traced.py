"""The operation of a call that takes a user's function."""

import sys
import warnings
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuint._base.aliases import Shape
from gpuint._base.errors import TraceError, messenger
from gpuint._bridge.arguments import Arguments, is_hashable
from gpuint._bridge.library import Library
from gpuint._bridge.operation import Form, Operation, jacobian_forms, placeholder
from gpuint._bridge.rows import Orders, Row, rows_of
from gpuint._bridge.source import Source, present, rehearse
from gpuint._device.array import DeviceArray
from gpuint._device.devices import resolve
from gpuint._ir import blame
from gpuint._launch.jit import Function, Jitted, plain
from gpuint._trace import frameworks
from gpuint._trace.arguments import check_callable

_MOST_CAPTURED = 12
_NOT_THE_CALLERS = frozenset({"gpuint", "jax", "torch"})
_IS_COMPILED = "The call is compiled, so see status. A warning comes if any element falls short."

STATUS, COUNT = Form((), np.dtype(np.int32)), Form((), np.dtype(np.int64))


class _Line(NamedTuple):
    """Where the user made a call. Its warnings may come from another thread, and much later."""

    file: str
    number: int
    namespace: dict[str, Any]

    def warn(self, message: str, category: type[Warning]) -> None:
        module = self.namespace.get("__name__")
        registry = self.namespace.setdefault("__warningregistry__", {})
        warnings.warn_explicit(message, category, self.file, self.number, module, registry)


def _callers_line() -> _Line:
    frame = sys._getframe(1)
    while frame.f_back and blame.home(frame.f_globals.get("__name__")) in _NOT_THE_CALLERS:
        frame = frame.f_back
    return _Line(frame.f_code.co_filename, frame.f_lineno, frame.f_globals)


class Request:
    """One public call. A subclass has its options, and knows gpuint's side of it."""

    name: str
    arguments: Arguments
    source: Source
    joins = False  # whether an array that is given twice is differentiated as one
    values = 1  # how many of its outputs can be differentiated

    def __init__(self, device: str | None, progress: bool | None) -> None:
        if device is not None:
            resolve(device)
        self.device, self.progress = device, progress
        self.message, self.line = _IS_COMPILED, _callers_line()

    def kind(self) -> Hashable:
        """Return all the options that its traces, or those of its derivatives, depend on."""
        raise NotImplementedError

    def adapt(self, f: Function, arguments: Arguments, met: frameworks.Met) -> Function:
        """Return the function to hand to gpuint."""
        return arguments.layout.adapt(f, met)

    def solve(self, f: Function, values: Sequence[Any], device: str) -> Any:
        """Make gpuint's own call."""
        raise NotImplementedError

    def forms(self) -> list[Form]:
        """Return the outputs of one element."""
        raise NotImplementedError

    def fill(self, values: Sequence[Any], outputs: Sequence[DeviceArray], device: str) -> None:
        """Compute the outputs."""
        raise NotImplementedError

    def plan_jacobians(self, orders: Orders, values: Sequence[Any]) -> None:
        """Trace what `fill_jacobians` needs, with `rehearse`."""
        raise NotImplementedError

    def fill_jacobians(
        self, orders: Orders, values: Sequence[Any], outputs: Sequence[DeviceArray], device: str
    ) -> None:
        """Compute the outputs with Jacobians, as `Operation.with_jacobians` lays them out."""
        raise NotImplementedError

    def rows(self, orders: Orders) -> list[Row]:
        """Return the launches for some derivatives."""
        return self.source.kept(orders, lambda: rows_of(self.name, self.arguments.slots, orders))

    def form(self, shape: Shape, is_complex: bool = False) -> Form:
        """Return the form of an output, in the inputs' precision."""
        real = self.arguments.precision
        return Form(shape, np.result_type(real, np.complex64) if is_complex else real)

    def answer(
        self,
        library: Library,
        f: Function,
        own: dict[str, Any],
        args: dict[str, Any],
        keywords: tuple[str, ...] = (),
    ) -> list[Any]:
        """Return the outputs as the library's arrays, given the call's own values and f's args."""
        check_callable(f)
        self.arguments = Arguments(library, own, args, keywords, (), self.joins)
        key = self._key(f)
        if key is not None and (known := f.sources.get(key)) and known.pinned.is_current():  # type: ignore[attr-defined]
            self.source = known
        else:
            captured, met = list[Any](), frameworks.Met()
            while (array := self._trace(plain(f), met, key is not None)) is not None:
                if len(captured) == _MOST_CAPTURED:
                    raise TraceError(
                        f"f reads more than {_MOST_CAPTURED} arrays that have derivatives, or has "
                        "a library make a new one each time. Pass them in args"
                    )
                captured.append(array)
                self.arguments = Arguments(library, own, args, keywords, captured, self.joins)
            met.captured = captured
            if key is not None and not met.has_arrays:  # any may have a derivative next time
                f.keep_source(key, self.source)  # type: ignore[attr-defined]
        inputs, self.arguments.inputs = self.arguments.inputs, []  # so that no tracer is kept
        token = present.set(self.source)
        try:
            return library.apply(_Traced(self, ()), inputs, self.device)
        finally:
            present.reset(token)

    def _key(self, f: Function) -> Hashable:
        """Return the key under which `gpuint.jit` keeps the source, if it can."""
        if not isinstance(f, Jitted):
            return None
        key = self.name, self.kind(), self.arguments.kind(), id(f._owner)
        return key if is_hashable(key) else None

    def _trace(self, f: Function, met: frameworks.Met, is_kept: bool) -> Any:
        """Make the source, or else return an array with a derivative that f has read."""
        values, adapted = self.arguments.as_written(), self.adapt(f, self.arguments, met)
        try:
            self.source = Source(
                self.name, adapted, lambda g: self.solve(g, values, "cpu"), is_kept
            )
        except frameworks.Captured as found:
            return found.array
        return None


class _Traced(Operation):
    """A request's outputs, with derivatives of some orders."""

    def __init__(self, request: Request, orders: Orders, lower: "_Traced | None" = None) -> None:
        self._request, self._orders = request, orders
        self._higher: dict[tuple[int, ...], _Traced] = {}
        self.name, arguments = request.name, request.arguments
        self.ranks, self.batch = [slot.rank for slot in arguments.slots], arguments.held_batch
        if lower is None:
            self.outputs, self.values = request.forms(), request.values
        else:
            self.outputs = jacobian_forms(lower, [arguments.slots[k].own for k in orders[-1]])
            self.values = lower.values * (1 + len(orders[-1]))

    def with_jacobians(self, by: tuple[int, ...]) -> Operation:
        if any(self._request.arguments.slots[k].form.dtype.kind == "c" for k in by):
            raise TypeError(
                f"{self.name} is differentiated by a complex array that is not in args. Write the "
                "real and the imaginary parts as equations of their own"
            )
        if by not in self._higher:
            self._higher[by] = _Traced(self._request, (*self._orders, by), self)
        return self._higher[by]

    def prepare(self, inputs: Sequence[Form]) -> None:
        request = self._request
        values = request.arguments.filled([*map(placeholder, inputs)])
        if self._orders:
            request.plan_jacobians(self._orders, values)
        else:
            rehearse(lambda: request.solve(request.source.pinned, values, "cpu"))

    def run(self, inputs: Sequence[DeviceArray], outputs: Sequence[DeviceArray]) -> None:
        request = self._request
        values, device = request.arguments.filled(inputs), request.device or outputs[0].device
        token = messenger.set(request.line.warn)
        try:
            if self._orders:
                request.fill_jacobians(self._orders, values, outputs, device)
            else:
                request.fill(values, outputs, device)
        finally:
            messenger.reset(token)
