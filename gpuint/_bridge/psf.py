"""The PSFs. gpuint gives each value's own derivatives, and the library those of a normalisation."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gpuint import psf
from gpuint._base.aliases import Shape
from gpuint._bridge.library import Library, refuse_out
from gpuint._bridge.operation import Form, Operation, deliver, jacobian_forms, view
from gpuint._device.array import DeviceArray
from gpuint._device.inputs import on_host
from gpuint.psf import _derivatives
from gpuint.psf._masks import as_orders
from gpuint.psf._tangents import Variable

_TIE = 1e-13  # pixels this near to the peak share it
_VOLUME = (-3, -2, -1)


def _joined(arguments: dict[str, Any], inputs: Mapping[Variable, Any]) -> dict[str, Any]:
    """Return a plain function's arguments, with the inputs back in their places."""
    named = {name: each for name, each in inputs.items() if isinstance(name, str)}
    if terms := {name: each for name, each in inputs.items() if not isinstance(name, str)}:
        named["zernike"] = {**arguments["zernike"], **terms}
    return arguments | named


class _Call(Operation):
    """A call of a plain function, of whose arguments those in `shapes` are inputs.

    The function takes a batch only of its argument `batched`. So where `vmap` has added axes to any
    other, it is called for each of their indices.
    """

    batched: str
    by: tuple[int, ...] = ()

    def __init__(self, arguments: dict[str, Any], shapes: Mapping[Variable, Shape]) -> None:
        self.arguments, self.shapes, self.names = arguments, shapes, [*shapes]

    def compute(self, given: dict[Variable, Any], outputs: Sequence[DeviceArray]) -> None:
        """Make one call. The outputs have its result's shape, and then their own axes."""
        raise NotImplementedError

    def with_jacobians(self, by: tuple[int, ...]) -> Operation:
        if self.by:
            raise TypeError(
                f"{self.name} has first derivatives only, but a second one is asked for. For a "
                "fit, take the Gauss-Newton matrix, from the Jacobian"
            )
        fuller = copy.copy(self)
        fuller.by, fuller.values = by, 1 + len(by)
        fuller.outputs = jacobian_forms(self, [(3,) * self.ranks[k] for k in by])
        return fuller

    def run(self, inputs: Sequence[DeviceArray], outputs: Sequence[DeviceArray]) -> None:
        if not outputs[0].size:
            return
        given = dict(zip(self.names, inputs, strict=True))
        if all(given[name].ndim == len(self.shapes[name]) for name in {*given} - {self.batched}):
            return self.compute(given, outputs)
        mapped = outputs[0].shape[: outputs[0].ndim - len(self.batch) - len(self.outputs[0].shape)]
        for index in np.ndindex(mapped):
            self.compute(dict(self._pick(inputs, index)), [each[index] for each in outputs])

    def _pick(self, inputs: Sequence[DeviceArray], index: Shape) -> Iterator[tuple[Variable, Any]]:
        """Yield each input at an index of the mapped axes, with its original shape."""
        for name, each, rank in zip(self.names, inputs, self.ranks, strict=True):
            own = len(self.shapes[name])
            added, full = each.ndim - own, index + (0,) * (len(self.batch) + rank - own)
            pairs = zip(full[len(full) - added :], each.shape, strict=False)
            yield name, each[(*(min(i, length - 1) for i, length in pairs), ...)]

    def options(self, output: DeviceArray) -> dict[str, Any]:
        """Return the arguments, for a result of an output's type and by default on its device."""
        device = self.arguments["device"] or output.device
        return {**self.arguments, "dtype": output.dtype, "device": device}


class _Field(_Call):
    """`debye`. An element is one source's field."""

    name, batched = "debye", "source"

    def __init__(
        self, arguments: dict[str, Any], shapes: Mapping[Variable, Shape], result: Form, depth: int
    ) -> None:
        super().__init__(arguments, shapes)
        self.batch, self.outputs = result.shape[:depth], [Form(result.shape[depth:], result.dtype)]
        self.ranks = [1 if name == "source" else len(shape) for name, shape in shapes.items()]

    def prepare(self, inputs: Sequence[Form]) -> None:
        psf.debye(**{**self.arguments, "x": (), "y": (), "source": (0, 0, 0), "device": "cpu"})

    def with_jacobians(self, by: tuple[int, ...]) -> Operation:
        for name in {self.names[k] for k in by} - {"source"}:
            raise TypeError(
                f"debye has derivatives by source only, but one by {name} is asked for. To shift "
                "the points, add the shift over the magnification to source"
            )
        return super().with_jacobians(by)

    def compute(self, given: dict[Variable, Any], outputs: Sequence[DeviceArray]) -> None:
        options = _joined(self.options(outputs[0]), given)
        if not self.by:
            psf.debye(**{**options, "out": outputs[0]})
            return
        stack = _derivatives.debye_derivatives(**options)
        deliver(outputs[0], stack[0, ...])
        apart, *strides = stack.strides
        deliver(outputs[1], view(stack, apart, outputs[1].shape, (*strides, apart), stack.dtype))


class _Volumes(_Call):
    """`make_psf`, with each volume's peak or sum taken as a constant.

    An element is one plane, so that its Jacobian by z is no larger than it is. An input `pz` has a
    last axis of length 1, for the planes.
    """

    name, batched = "make_psf", "pz"

    def __init__(
        self, arguments: dict[str, Any], shapes: Mapping[Variable, Shape], result: Form
    ) -> None:
        super().__init__(arguments, shapes)
        self.batch, self.outputs = result.shape[:-2], [Form(result.shape[-2:], result.dtype)]
        self.ranks = [0] * len(shapes)

    def prepare(self, inputs: Sequence[Form]) -> None:
        """Check the other arguments, by a call for no depths."""
        known = {name: 1.0 if name == "ns" else np.zeros(self.shapes[name]) for name in self.names}
        options = _joined(self.arguments, known)
        psf.make_psf(**{**options, "pz": (), "device": "cpu", "progress": False})

    def with_jacobians(self, by: tuple[int, ...]) -> Operation:
        _derivatives.refuse_search(self.arguments["center"])
        return super().with_jacobians(by)

    def compute(self, given: dict[Variable, Any], outputs: Sequence[DeviceArray]) -> None:
        given = {name: on_host(each).astype(float) for name, each in given.items()}
        if "pz" in given:
            given["pz"] = given["pz"][..., 0]
        options = _joined(self.options(outputs[0]), given)
        if not self.by:
            psf.make_psf(**{**options, "out": outputs[0]})
            return
        stack = _derivatives.psf_derivatives([self.names[k] for k in self.by], **options)
        for k, output in enumerate(outputs):
            deliver(output, stack[k])


def _take_inputs(
    library: Library, function: str, arguments: dict[str, Any], names: Sequence[str]
) -> dict[Variable, Any]:
    """Move the library's arrays out of the arguments, of which only some may have them."""
    refuse_out(arguments["out"])
    inputs: dict[Variable, Any] = {}
    for name in [name for name, value in arguments.items() if library.holds(value)]:
        if name not in names:
            raise TypeError(
                f"{name} is an array of {library.name}, but {function} has no derivative by it. "
                f"Pass plain numbers: only {', '.join(names)} may hold such arrays"
            )
        inputs[name], arguments[name] = library.asarray(arguments[name], name), None
    return inputs


def _shapes(library: Library, inputs: Mapping[Variable, Any]) -> dict[Variable, Shape]:
    """Return the shapes of inputs, which must be real."""
    forms = {name: library.form(each) for name, each in inputs.items()}
    for name, (shape, dtype) in forms.items():
        shown = name if isinstance(name, str) else f"zernike[{name}]"
        if dtype.kind == "c":
            raise TypeError(f"{shown} has dtype {dtype}, but must be real")
        if shape and (name == "ns" or not isinstance(name, str)):
            raise TypeError(f"{shown} has shape {shape}, but must be one number. Use vmap for many")
        if name == "z" and len(shape) != 1:
            raise TypeError(
                f"z is an array of shape {shape}, but must be a plain int, which counts planes, or "
                "a 1-D array of their positions"
            )
    return {name: form.shape for name, form in forms.items()}


def debye(library: Library, *args: Any, **keywords: Any) -> Any:
    """`gpuint.psf.debye`, with derivatives by `source`."""
    arguments = vars(_derivatives.bind(psf.debye, *args, **keywords))
    inputs = _take_inputs(library, "debye", arguments, ["x", "y", "source"])
    shapes, known = _shapes(library, inputs), _joined(arguments, inputs)
    result = Form(*_derivatives.debye_form(**known))
    depth = len(_derivatives.shape_of(known["source"])) - 1
    operation = _Field(arguments, shapes, result, depth)
    return library.apply(operation, [*inputs.values()], arguments["device"])[0]


def _refuse_captured(library: Library, mask: Any) -> None:
    """Refuse a mask that could carry derivatives, which would be lost inside the operation."""
    if callable(mask) and library.holds(mask(*np.meshgrid([0.3, 0.7], [1.0, 4.0], indexing="ij"))):
        raise TypeError(
            f"mask returns an array of {library.name}, but make_psf has no derivative by it. Write "
            "the mask with NumPy, and what is to be fitted as zernike"
        )


def _normalised(library: Library, volumes: Any, by_sum: bool) -> Any:
    """Divide by each volume's total, which is 1 already, for that total's derivative."""
    if by_sum:
        total = volumes.sum(_VOLUME, keepdims=True)
    else:
        is_peak = volumes >= 1 - _TIE
        count = is_peak.sum(_VOLUME, keepdims=True).clip(1)
        total = (volumes * is_peak).sum(_VOLUME, keepdims=True) / count
    return volumes / library.xp.where(total > 0, total, 1)


def make_psf(library: Library, *args: Any, **keywords: Any) -> Any:
    """`gpuint.psf.make_psf`, with derivatives by `pz`, `z`, `ns` and the values of `zernike`."""
    arguments = vars(_derivatives.bind(psf.make_psf, *args, **keywords))
    if library.holds(arguments["zernike"]):
        raise TypeError("zernike is an array, but must be a dict, as dict(zip(pairs, waves)) is")
    inputs = _take_inputs(library, "make_psf", arguments, ["pz", "z", "ns", "zernike"])
    if isinstance(waves := arguments["zernike"], Mapping):
        inputs |= {as_orders(key): c for key, c in waves.items() if library.owns(c)}
        arguments["zernike"] = {key: c for key, c in waves.items() if not library.owns(c)}
    _refuse_captured(library, arguments["mask"])
    _shapes(library, inputs)  # to check them, before pz gets its axis
    result = Form(*_derivatives.psf_form(**_joined(arguments, inputs)))
    if "pz" in inputs:
        inputs["pz"] = inputs["pz"][..., None]
    operation = _Volumes(arguments, _shapes(library, inputs), result)
    (volumes,) = library.apply(operation, [*inputs.values()], arguments["device"])
    if not inputs or not (normalize := arguments["normalize"]):
        return volumes
    return _normalised(library, volumes, normalize == "sum")
