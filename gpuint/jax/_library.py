"""One primitive of JAX's, which stands for any operation.

Compiled code reaches it through `buffer_callback`, which lends XLA's buffers and its stream.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from gpuint import _core
from gpuint._base.result import Result, Solution
from gpuint._bridge.library import Library
from gpuint._bridge.operation import Form, Operation, execute
from gpuint._device.buffers import empty, from_dlpack, to_device
from gpuint._device.devices import CPU, number_of
from gpuint._device.exchange import BFLOAT16

_primitive = Primitive("gpuint")
_primitive.multiple_results = True


class _Jax(Library):
    name, xp = "jax", jnp

    def owns(self, value: object) -> bool:
        return isinstance(value, jax.Array)

    def form(self, array: Any) -> Form:
        return Form(array.shape, BFLOAT16 if array.dtype == jnp.bfloat16 else array.dtype)

    def from_numpy(self, array: np.ndarray, like: Any = None) -> Any:
        return jnp.asarray(array)

    def astype(self, array: Any, dtype: np.dtype[Any]) -> Any:
        return array.astype(jax.dtypes.canonicalize_dtype(dtype))

    def latest(self, values: Any, is_kept: Any) -> Any:
        places = jnp.where(is_kept, jnp.arange(is_kept.shape[-1]), 0)
        return jnp.take_along_axis(values, jax.lax.cummax(places, places.ndim - 1), -1)

    def apply(self, operation: Operation, inputs: Sequence[Any], device: str | None) -> list[Any]:
        return list(_primitive.bind(*inputs, operation=operation))


JAX = _Jax()


def _forms(operation: Operation, inputs: Sequence[Any]) -> list[Form]:
    batch = operation.batch_of([each.shape for each in inputs])
    narrow = jax.dtypes.canonicalize_dtype
    return [Form(batch + form.shape, narrow(form.dtype)) for form in operation.outputs]


def _abstract(*inputs: Any, operation: Operation) -> list[Any]:
    operation.prepare([*map(JAX.form, inputs)])
    options = {}
    if varying := [each for each in inputs if hasattr(each, "mat") and each.mat.varying]:
        # Within shard_map, results vary along every axis of the mesh that an input does.
        axes = frozenset().union(*(each.mat.varying for each in varying))
        options["manual_axis_type"] = varying[0].mat.update(varying=axes)
        options["sharding"] = varying[0].sharding.update(spec=jax.sharding.PartitionSpec())
    return [jax.core.ShapedArray(*form, **options) for form in _forms(operation, inputs)]


def _eager(*given: Any, operation: Operation) -> list[Any]:
    """Run at once, since XLA would compile anew for each operation."""
    arrays = [jnp.asarray(each) for each in given]
    inputs = [
        from_dlpack(each) if len(each.devices()) == 1 else to_device(each, "cpu") for each in arrays
    ]
    homes = inputs or [from_dlpack(jnp.zeros(1))]
    device = max((each.device for each in homes), key=number_of)
    outputs = [empty(*form, device) for form in _forms(operation, arrays)]
    execute(operation, inputs, outputs, 0)
    if device != "cpu":
        return [jax.dlpack.from_dlpack(output) for output in outputs]
    home = next((each.device for each in arrays if len(each.devices()) == 1), None)
    return list(jax.device_put([output._on_host() for output in outputs], home))


def _on_buffers(operation: Operation, context: Any, results: Any, *buffers: Any) -> None:
    inputs = [_core.from_capsule(each.__dlpack__(), True, True) for each in buffers]
    outputs = [_core.from_capsule(each.__dlpack__(), False, True) for each in results]
    execute(operation, inputs, outputs, 0 if outputs[0]._index == CPU else context.stream)


def _compiled(*inputs: Any, operation: Operation) -> Any:
    results = [jax.ShapeDtypeStruct(*form) for form in _forms(operation, inputs)]
    return buffer_callback(functools.partial(_on_buffers, operation), results)(*inputs)


def _batched(inputs: Sequence[Any], axes: Sequence[int | None], *, operation: Operation) -> Any:
    pairs = zip(inputs, axes, strict=True)
    moved = [each if axis is None else jnp.moveaxis(each, axis, 0) for each, axis in pairs]
    shapes = operation.vmapped([*map(jnp.shape, moved)], [axis is not None for axis in axes])
    outputs = _primitive.bind(*map(jnp.reshape, moved, shapes), operation=operation)
    return outputs, [0] * len(outputs)


def _zero(output: Any) -> Any:
    return ad.Zero(jax.typeof(output).to_tangent_aval())


def _jvp(inputs: Sequence[Any], tangents: Sequence[Any], *, operation: Operation) -> Any:
    by = tuple(k for k, tangent in enumerate(tangents) if type(tangent) is not ad.Zero)
    if operation.has_formula:

        def formula(*moving: Any) -> Any:
            changed = dict(zip(by, moving, strict=True))
            return operation.formula(JAX, *(changed.get(*each) for each in enumerate(inputs)))

        _, change = jax.jvp(formula, [inputs[k] for k in by], [tangents[k] for k in by])
        return _primitive.bind(*inputs, operation=operation), [change]
    count, outputs = (
        operation.values,
        _primitive.bind(*inputs, operation=operation.with_jacobians(by)),
    )
    values, reports = outputs[:count], outputs[count * (1 + len(by)) :]
    jacobians, changes = iter(outputs[count:]), []
    for value, form in zip(values, operation.outputs, strict=False):
        terms = [
            _product(next(jacobians), tangents[k], operation.ranks[k], len(form.shape)) for k in by
        ]
        changes.append(functools.reduce(jnp.add, terms).astype(value.dtype))
    return [*values, *reports], [*changes, *map(_zero, reports)]


def _product(jacobian: Any, tangent: Any, rank: int, own: int) -> Any:
    """Multiply each element's Jacobian, of a value with `own` axes, by that element's tangent."""
    shape, split = jnp.shape(tangent), jnp.ndim(tangent) - rank
    tangent = jnp.reshape(tangent, (*shape[:split], *(1,) * own, *shape[split:]))
    tangent = jnp.broadcast_to(tangent.astype(jacobian.dtype), jacobian.shape)
    return (jacobian * tangent).sum(tuple(range(-rank, 0)))


_primitive.def_impl(_eager)
_primitive.def_abstract_eval(_abstract)
mlir.register_lowering(_primitive, mlir.lower_fun(_compiled, multiple_results=True))
batching.primitive_batchers[_primitive] = _batched
ad.primitive_jvps[_primitive] = _jvp

for _record in (Result, Solution):  # so that a transformed function can return one
    _fields = [name for name in _record.__dataclass_fields__ if name != "message"]
    jax.tree_util.register_dataclass(_record, _fields, ["message"])
