"""A call of gpuint, as a library that differentiates, batches and compiles sees it."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpuint import _core
from gpuint._base.aliases import Shape
from gpuint._core import Handle
from gpuint._device.array import DeviceArray
from gpuint._device.devices import CPU, device_name, resolve
from gpuint._device.inputs import broadcast_shapes

if TYPE_CHECKING:
    from gpuint._bridge.library import Library


class Form(NamedTuple):
    """The shape and the type of an array."""

    shape: Shape
    dtype: np.dtype[Any]


class Operation:
    """A function of arrays that gpuint computes, for each element of a batch.

    The last `ranks[k]` axes of input k belong to one element. The others broadcast with each other
    and with `batch`, and `vmap` adds to them. Each output has the batch's axes and then its own.

    The first `values` outputs can be differentiated, and the rest are reports, such as statuses.
    A subclass has either `with_jacobians` or, if its Jacobians would be large, a `formula`.
    """

    name: str
    ranks: Sequence[int]
    outputs: Sequence[Form]  # of one element; JAX's 32-bit mode halves their types
    values = 1
    batch: Shape = ()  # of any arrays that it holds itself
    has_formula = False

    def prepare(self, inputs: Sequence[Form]) -> None:
        """Do, or refuse, what needs no data. JAX calls this as it traces, long before `run`."""

    def run(self, inputs: Sequence[DeviceArray], outputs: Sequence[DeviceArray]) -> None:
        """Fill the outputs, which are contiguous and on one device, as with `deliver`."""
        raise NotImplementedError

    def with_jacobians(self, by: tuple[int, ...]) -> "Operation":
        """Return the operation that also gives derivatives by some real inputs, or raise TypeError.

        It has the same inputs. Its outputs are those of `jacobian_forms`, all but whose reports can
        be differentiated in their turn.
        """
        raise NotImplementedError

    def formula(self, library: "Library", *inputs: Any) -> Any:
        """Return the only output by the library's own operations, for it to differentiate."""
        raise NotImplementedError

    def transposed(self, inputs: Sequence[Form]) -> "Operation | None":
        """Return any quick way to the gradient by the first input, in which a `formula` is linear.

        That takes the output's gradient in place of the first input.
        """
        return None

    def batch_of(self, shapes: Sequence[Shape]) -> Shape:
        """Return the batch's shape, given those of the inputs."""
        batch = self.batch
        for shape, rank in zip(shapes, self.ranks, strict=True):
            joined = broadcast_shapes(batch, shape[: len(shape) - rank])
            assert joined is not None  # the public function has checked it
            batch = joined
        return batch

    def vmapped(self, shapes: Sequence[Shape], is_mapped: Sequence[bool]) -> list[Shape]:
        """Return the shapes that make the first axis of each mapped input the batch's first."""
        own = [shape[mapped:] for shape, mapped in zip(shapes, is_mapped, strict=True)]
        depth = len(self.batch_of(own))
        return [
            (shape[0], *(1,) * (depth + rank - len(rest)), *rest) if mapped else shape
            for shape, rest, rank, mapped in zip(shapes, own, self.ranks, is_mapped, strict=True)
        ]


def jacobian_forms(operation: Operation, shapes: Sequence[Shape]) -> list[Form]:
    """Return the outputs with Jacobians by inputs that have these shapes in one element.

    They are the values; for each value, its Jacobian by each input; and the reports.
    """
    values, reports = operation.outputs[: operation.values], operation.outputs[operation.values :]
    jacobians = [Form(value.shape + shape, value.dtype) for value in values for shape in shapes]
    return [*values, *jacobians, *reports]


def execute(
    operation: Operation, inputs: Sequence[DeviceArray], outputs: Sequence[DeviceArray], stream: int
) -> None:
    """Run an operation as if it were queued on another library's stream. The host does not wait."""
    if (index := outputs[0]._index) != CPU:
        resolve(device_name(index))
    if index == CPU or not stream:
        operation.run(inputs, outputs)
        return
    _core.order_streams(index, stream, 0)
    try:
        operation.run(inputs, outputs)
    finally:
        _core.order_streams(index, 0, stream)


def view(
    array: Any, offset: int, shape: Shape, strides: Shape, dtype: np.dtype[Any]
) -> DeviceArray:
    """Return a view of a DeviceArray or of a NumPy array. The offset and strides are in bytes."""
    is_handle = isinstance(array, Handle)
    address, index = (array.ptr, array._index) if is_handle else (array.ctypes.data, CPU)
    return _core.from_address(address + offset, shape, strides, dtype, index, False, array, True)


def deliver(output: DeviceArray, result: Any) -> None:
    """Copy a result of as many values, from any device, into an output. It converts the type."""
    if math.prod(output.shape):
        result = result if isinstance(result, Handle) else np.asarray(result)
        if result.shape != output.shape:
            output = output.reshape(result.shape)
        _core.cast((output._index, True, None, None), output, result)


def placeholder(form: Form) -> DeviceArray:
    """Return an array of zeros on the CPU that takes no memory."""
    return view(_ZERO, 0, form.shape, (0,) * len(form.shape), form.dtype)


_ZERO = np.zeros(2)
