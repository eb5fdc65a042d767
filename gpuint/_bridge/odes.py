"""`ode.solve`. Its derivatives are the sensitivities of gpuint/ode/_sensitivities.py."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

from gpuint import ode
from gpuint._base.result import Solution
from gpuint._bridge.arguments import Arguments, named_args, unmarked, with_defaults
from gpuint._bridge.library import Library
from gpuint._bridge.operation import Form, deliver, placeholder
from gpuint._bridge.rows import Orders, rows_of, scatter
from gpuint._bridge.source import rehearse
from gpuint._bridge.traced import COUNT, STATUS, Request
from gpuint._device.array import DeviceArray
from gpuint._device.inputs import as_real_array, on_host
from gpuint._driver import drive
from gpuint._launch.jit import Function
from gpuint._trace import frameworks
from gpuint._trace.arguments import Whole
from gpuint.ode._problem import InitialValues, pose
from gpuint.ode._schedules import AMOUNTS, POINTS, TIMES, by_name
from gpuint.ode._sensitivities import Sensitivities


class _Solve(Request):
    """A batch of trajectories. Its values are y, t_end, and any events' times and states."""

    name = "ode.solve"

    def __init__(self, problem: InitialValues, device: str | None, progress: bool | None) -> None:
        super().__init__(device, progress)
        self._problem, self.values = problem, 4 if problem.options.events else 2

    def kind(self) -> Hashable:
        return self._problem.kind(())

    def adapt(self, f: Function, arguments: Arguments, met: frameworks.Met) -> Function:
        """Return f, with the events as an attribute, since they take the same args."""

        def adapt(g: Any) -> Any:
            return g and arguments.layout.adapt(g, met)

        events = self._problem.options.events
        adapted = arguments.layout.adapt(f, met)
        vars(adapted)["events"] = tuple(
            each._replace(function=adapt(each.function), jump=adapt(each.jump)) for each in events
        )
        return adapted

    def _posed(self, f: Any) -> InitialValues:
        problem = self._problem
        options = problem.options._replace(events=f.events)
        return InitialValues(options, problem.state, problem.times)

    def solve(self, f: Function, values: Sequence[Any], device: str) -> Solution:
        return drive(self._posed(f), f, values, device, self.progress)

    def forms(self) -> list[Form]:
        plan, zeros = self.source.plan, self._problem.options.zeros
        is_complex = plan.dtype.kind == "c"
        at_zeros = self.form(zeros), self.form(zeros + self._problem.state, is_complex)
        values = self.form(plan.shape, is_complex), self.form(()), *at_zeros
        return [*values[: self.values], STATUS, COUNT]

    def fill(self, values: Sequence[Any], outputs: Sequence[DeviceArray], device: str) -> None:
        found = self.solve(self.source.pinned, values, device)
        self.message, (y, t_end, *at_zeros, status, nsteps) = found.message, outputs
        pairs = [(y, found.y), (t_end, found.t_end), (status, found.status), (nsteps, found.nsteps)]
        if found.t_events is None:
            pairs += zip(at_zeros, (found.t_event, found.y_event), strict=False)
        else:
            for output, lists in zip(at_zeros, (found.t_events, found.y_events), strict=True):
                batch = (slice(None),) * t_end.ndim
                pairs += [(output[(*batch, k)], each) for k, each in enumerate(lists)]
        for output, result in pairs:
            deliver(output, result)

    def _differentiate(self, orders: Orders, values: Sequence[Any], device: str) -> Any:
        f, slots = self.source.pinned, self.arguments.slots
        places = tuple(tuple(slots[k].place for k in by) for by in orders)
        return drive(Sensitivities(self._posed(f), places), f, values, device, self.progress)

    def plan_jacobians(self, orders: Orders, values: Sequence[Any]) -> None:
        rehearse(lambda: self._differentiate(orders, values, "cpu"))

    def fill_jacobians(
        self, orders: Orders, values: Sequence[Any], outputs: Sequence[DeviceArray], device: str
    ) -> None:
        found, slots = self._differentiate(orders, values, device), self.arguments.slots
        rows = self.source.kept(
            orders,
            lambda: [
                rows_of(self.name, slots, orders, math.inf, v, self.values)[0]
                for v in range(self.values)
            ],
        )
        for row, result in zip(rows, found.results, strict=True):
            for block in row.blocks:
                scatter(outputs[block.output], result, row.width, block)
        self.message = found.message
        deliver(outputs[-2], found.status)
        deliver(outputs[-1], found.nsteps)


def _as_inputs(library: Library, given: dict[str, Any]) -> dict[str, Any]:
    """Return the arrays whose numbers the checks cannot read, with any axes that they lack."""
    inputs = {}
    for name, value in given.items():
        if library.holds(array := unmarked(value)[0]):
            array = library.asarray(array, name)
            stays = name in ("t0", "t1", AMOUNTS, TIMES)
            inputs[name] = array if array.ndim or stays else array[None]
    if TIMES in given and TIMES not in inputs and {"t0", "t1"} & inputs.keys():
        inputs[TIMES] = on_host(as_real_array(given[TIMES], TIMES))  # so the kernel checks it
    return inputs


def solve(
    library: Library, f: Function, t_span: Any, y0: Any, args: Any = (), **given: Any
) -> Solution:
    """`gpuint.ode.solve`, with derivatives by `t_span`, `y0`, `args`, `t_eval` and `impulses`."""
    options = with_defaults("ode.solve", ode.solve, given)
    device, progress = options.pop("device"), options.pop("progress")
    named = by_name(options.pop("t_eval"), options.pop("points"), options.pop("impulses"))
    if library.holds(t_span) and getattr(t_span, "ndim", 1) != 0 and len(t_span) == 2:
        named["t0"], named["t1"] = t_span
    inputs = _as_inputs(library, {"y0": y0, **named})
    for name, array in inputs.items():
        shape, dtype = library.form(array) if library.owns(array) else (array.shape, array.dtype)
        is_schedule = name in (TIMES, POINTS) and shape  # as a batch, it is left to the kernel
        named[name] = placeholder(Form((1, *shape) if is_schedule else shape, dtype))
    if "y0" in inputs:
        y0 = Whole(named.pop("y0"), y0.ndim if isinstance(y0, Whole) else 1)
    t_span = (named.pop("t0"), named.pop("t1")) if "t0" in named else t_span
    problem, values = pose(t_span, y0, (), named, **options)

    own = dict(zip(problem.leading, values, strict=True))
    for label, name in zip(problem.leading, ("t0", "t1", "y0", *problem.options.own), strict=True):
        if name in inputs:
            own[label] = Whole(inputs[name], own[label].ndim)
    request = _Solve(problem, device, progress)
    y, t_end, *at_zeros, status, nsteps = request.answer(library, f, own, named_args(args))
    one, several = problem.options.split(at_zeros or [None, None], t_end.ndim)
    times = inputs.get(TIMES, problem.times)
    t = t_end if times is None else library.asarray(times, TIMES, y)
    return Solution(t, y, t_end, *one, nsteps, status, ~status.any(), request.message, *several)
