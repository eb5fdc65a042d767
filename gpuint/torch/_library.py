"""Two functions of PyTorch's autograd, which stand for any operation."""

import contextlib
import functools
import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, cast

import numpy as np
import torch
from torch.autograd import forward_ad

from gpuint import _core
from gpuint._base.aliases import Shape
from gpuint._bridge.library import Library
from gpuint._bridge.operation import Form, Operation, execute
from gpuint._device.array import DeviceArray
from gpuint._device.buffers import empty
from gpuint._device.devices import CPU, number_of
from gpuint._device.exchange import BFLOAT16

_F = TypeVar("_F", bound=Callable[..., Any])

_LEAST_POOLED = 1 << 22  # values

_NAMES = "bool uint8 int8 int16 int32 int64 float16 float32 float64 complex64 complex128"
_TO_NUMPY = {getattr(torch, name): np.dtype(name) for name in _NAMES.split()}
_TO_NUMPY[torch.bfloat16] = BFLOAT16
_FROM_NUMPY = {ours: theirs for theirs, ours in _TO_NUMPY.items()}


class _Torch(Library):
    name, xp = "torch", torch

    def owns(self, value: object) -> bool:
        return isinstance(value, torch.Tensor)

    def form(self, array: Any) -> Form:
        if (dtype := _TO_NUMPY.get(array.dtype)) is None:
            raise TypeError(f"a tensor has {array.dtype}, which gpuint cannot read. Convert it")
        return Form(tuple(array.shape), dtype)

    def from_numpy(self, array: np.ndarray, like: Any = None) -> Any:
        native = np.array(array, array.dtype.newbyteorder("="))
        return torch.from_numpy(native).to("cpu" if like is None else like.device)

    def astype(self, array: Any, dtype: np.dtype[Any]) -> Any:
        return array.to(_FROM_NUMPY[dtype])

    def latest(self, values: Any, is_kept: Any) -> Any:
        places = torch.where(is_kept, torch.arange(is_kept.shape[-1], device=is_kept.device), 0)
        return torch.gather(values, -1, torch.cummax(places, -1).values)

    def apply(self, operation: Operation, inputs: Sequence[Any], device: str | None) -> list[Any]:
        if not inputs:
            return _run(operation, inputs, number_of(device or "cpu"))
        if operation.has_formula:
            return [_ByFormula.apply(operation, *inputs)]
        wanted = [each.requires_grad and torch.is_grad_enabled() for each in inputs]
        by = tuple(k for k, is_wanted in enumerate(wanted) if is_wanted)
        outputs, count = _ByJacobians.apply(operation, by, *inputs), operation.values
        return [*outputs[:count], *outputs[count * (1 + len(by)) :]]

    def shield(self, function: _F) -> _F:
        return cast(_F, torch.compiler.disable(function))


TORCH = _Torch()


def _borrow(tensor: Any) -> DeviceArray:
    """View a tensor. Its memory is not reused too early, since its stream will wait for ours."""
    if not (tensor.is_cuda or tensor.is_cpu) or tensor.layout != torch.strided:
        raise TypeError(
            f"a tensor is {tensor.layout} on {tensor.device}, but must be dense, and on the CPU or "
            "a CUDA GPU"
        )
    shape, dtype = TORCH.form(tensor)
    strides = tuple(stride * dtype.itemsize for stride in tensor.stride())
    place = tensor.data_ptr(), shape, strides, dtype, tensor.get_device()
    return _core.from_address(*place, False, tensor, True)


def _empty(shape: Shape, dtype: np.dtype[Any], index: int) -> Any:
    """Return a new tensor. A large one on the host is from our pool, since new pages are slow."""
    if index == CPU and math.prod(shape) >= _LEAST_POOLED:
        return torch.from_dlpack(empty(shape, dtype, "cpu"))
    return torch.empty(shape, dtype=_FROM_NUMPY[dtype], device="cpu" if index == CPU else index)


def _run(operation: Operation, inputs: Sequence[Any], index: int = CPU) -> list[Any]:
    """Return the outputs, on the inputs' GPU if they have one."""
    arrays = [_borrow(each.resolve_conj().resolve_neg()) for each in inputs]
    gpus = {array._index for array in arrays} - {CPU}
    if len(gpus) > 1:
        raise ValueError(f"the inputs of {operation.name} are on several GPUs. Move them to one")
    index = gpus.pop() if gpus else index
    batch = operation.batch_of([array.shape for array in arrays])
    outputs = [_empty(batch + shape, dtype, index) for shape, dtype in operation.outputs]
    stream = 0 if index == CPU else torch.cuda.current_stream(index).cuda_stream
    execute(operation, arrays, [*map(_borrow, outputs)], stream)
    return outputs


def _mapped(operation: Operation, axes: Sequence[int | None], inputs: Sequence[Any]) -> list[Any]:
    """Return inputs whose mapped axis is the batch's first."""
    pairs = zip(inputs, axes, strict=True)
    moved = [each if axis is None else each.movedim(axis, 0) for each, axis in pairs]
    is_mapped = [axis is not None for axis in axes]
    shapes = operation.vmapped([tuple(each.shape) for each in moved], is_mapped)
    return [each.reshape(shape) for each, shape in zip(moved, shapes, strict=True)]


def _with_signature(function: _F) -> _F:
    """Store a function's signature, which PyTorch would otherwise work out at every call."""
    vars(function)["__signature__"] = inspect.signature(function)
    return function


@contextlib.contextmanager
def _primals(context: Any) -> Iterator[list[Any]]:
    """Give a `jvp` its inputs, without this level's tangents.

    PyTorch turns forward mode off there, so that an outer `jacfwd` would silently find zeros.
    """
    with forward_ad._set_fwd_grad_enabled(True):
        yield [forward_ad.unpack_dual(each).primal for each in context.saved_tensors]


def _fuller(operation: Operation, by: tuple[int, ...]) -> Operation:
    return operation.with_jacobians(by) if by else operation


class _ByJacobians(torch.autograd.Function):  # type: ignore[misc]
    """An operation, with its Jacobians by some inputs as further outputs.

    So they come from the same launch, and a gradient that reaches them asks for the next order.
    """

    @staticmethod
    @_with_signature
    def forward(operation: Operation, by: tuple[int, ...], *inputs: Any) -> tuple[Any, ...]:
        return tuple(_run(_fuller(operation, by), inputs))

    @staticmethod
    def setup_context(context: Any, arguments: tuple[Any, ...], outputs: tuple[Any, ...]) -> None:
        context.operation, context.by, *inputs = arguments
        count = context.operation.values
        end = count * (1 + len(context.by))
        context.mark_non_differentiable(*outputs[end:])
        context.set_materialize_grads(False)
        context.save_for_backward(*inputs, *outputs[count:end])
        context.save_for_forward(*inputs)

    @staticmethod
    @TORCH.shield
    def backward(context: Any, *gradients: Any) -> tuple[Any, ...]:
        operation, by, saved = context.operation, context.by, context.saved_tensors
        inputs, jacobians = saved[: len(operation.ranks)], saved[len(operation.ranks) :]
        wanted = tuple(k for k, is_wanted in enumerate(context.needs_input_grad[2:]) if is_wanted)
        reaches_jacobians = any(each is not None for each in gradients[operation.values :])
        if reaches_jacobians or not {*wanted} <= {*by}:
            operation, by = _fuller(operation, by) if reaches_jacobians else operation, wanted
            jacobians = _ByJacobians.apply(operation, by, *inputs)[operation.values :]
        results: list[Any] = [None] * len(inputs)
        for v, gradient in enumerate(gradients[: operation.values]):
            for k in wanted if gradient is not None else ():
                jacobian, own = jacobians[v * len(by) + by.index(k)], operation.outputs[v].shape
                term = _pulled_back(jacobian, gradient, len(own), inputs[k])
                results[k] = term if results[k] is None else results[k] + term
        return None, None, *results

    @staticmethod
    def jvp(context: Any, _: None, __: None, *tangents: Any) -> tuple[Any, ...]:
        operation = _fuller(context.operation, context.by)
        by = tuple(k for k, tangent in enumerate(tangents) if tangent is not None)
        changes, count = [], operation.values
        with _primals(context) as inputs:
            jacobians = iter(_ByJacobians.apply(operation, by, *inputs)[count:])
            for own, _dtype in operation.outputs[:count]:
                terms = (
                    _pushed(next(jacobians), tangents[k], operation.ranks[k], len(own)) for k in by
                )
                changes.append(functools.reduce(torch.add, terms))
        return *changes, *[None] * (len(operation.outputs) - count)

    @staticmethod
    def vmap(_: Any, axes: Any, operation: Operation, by: tuple[int, ...], *inputs: Any) -> Any:
        outputs = _ByJacobians.apply(operation, by, *_mapped(operation, axes[2:], inputs))
        return outputs, (0,) * len(outputs)


def _pushed(jacobian: Any, tangent: Any, rank: int, own: int) -> Any:
    """Multiply each element's Jacobian, of a value with `own` axes, by that element's tangent."""
    split = tangent.ndim - rank
    tangent = tangent.reshape((*tangent.shape[:split], *(1,) * own, *tangent.shape[split:]))
    terms = jacobian * tangent.to(jacobian.device, jacobian.dtype)
    return terms.sum(tuple(range(-rank, 0))) if rank else terms


def _pulled_back(jacobian: Any, gradient: Any, own: int, source: Any) -> Any:
    """Return the gradient by a real input, given that by a value with `own` axes."""
    split, rank = gradient.ndim, jacobian.ndim - gradient.ndim
    terms = jacobian.conj() * gradient.reshape((*gradient.shape, *(1,) * rank))
    terms = terms.real if terms.is_complex() else terms
    terms = terms.sum(tuple(range(split - own, split))) if own else terms
    return terms.sum_to_size(source.shape).to(source.device, source.dtype)


class _ByFormula(torch.autograd.Function):  # type: ignore[misc]
    """An operation whose derivatives are those of its formula."""

    @staticmethod
    @_with_signature
    def forward(operation: Operation, *inputs: Any) -> Any:
        return _run(operation, inputs)[0]

    @staticmethod
    def setup_context(context: Any, arguments: tuple[Any, ...], output: Any) -> None:
        context.operation, *inputs = arguments
        context.set_materialize_grads(False)
        context.save_for_backward(*inputs)
        context.save_for_forward(*inputs)

    @staticmethod
    @TORCH.shield
    def backward(context: Any, gradient: Any) -> tuple[Any, ...]:
        operation, inputs = context.operation, context.saved_tensors
        by = [k for k, is_wanted in enumerate(context.needs_input_grad[1:]) if is_wanted]
        if gradient is None:
            return (None,) * (1 + len(inputs))
        if by == [0] and not torch.is_grad_enabled() and all(map(_has_data, (gradient, *inputs))):
            transposed = operation.transposed([*map(TORCH.form, inputs)])
            if transposed is not None and gradient.device == inputs[0].device:
                return None, *_run(transposed, [gradient, *inputs[1:]]), *[None] * len(inputs[1:])
        _, pull_back = _linearised(operation, inputs, by)
        results = dict(zip(by, pull_back(gradient), strict=True))
        return None, *map(results.get, range(len(inputs)))

    @staticmethod
    def jvp(context: Any, _: None, *tangents: Any) -> Any:
        """Transpose the reverse mode, since PyTorch's forward mode does not nest here."""
        by = [k for k, tangent in enumerate(tangents) if tangent is not None]
        with _primals(context) as inputs:
            value, pull_back = _linearised(context.operation, inputs, by)
            _, push = torch.func.vjp(pull_back, torch.zeros_like(value))
            return push(tuple(tangents[k] for k in by))[0]

    @staticmethod
    def vmap(_: Any, axes: Any, operation: Operation, *inputs: Any) -> Any:
        return _ByFormula.apply(operation, *_mapped(operation, axes[1:], inputs)), 0


def _has_data(tensor: Any) -> bool:
    """Say whether a tensor is a plain one, which no transform has wrapped."""
    try:
        tensor.data_ptr()
    except RuntimeError:
        return False
    return forward_ad.unpack_dual(tensor).tangent is None


def _linearised(operation: Operation, inputs: Sequence[Any], by: Sequence[int]) -> Any:
    """Return the formula's value, and the function from its gradient to those of some inputs."""
    device = next((each.device for each in inputs if each.is_cuda), "cpu")

    def formula(*moving: Any) -> Any:
        changed = dict(zip(by, moving, strict=True))
        return operation.formula(TORCH, *(changed.get(*x).to(device) for x in enumerate(inputs)))

    return torch.func.vjp(formula, *(inputs[k] for k in by))
