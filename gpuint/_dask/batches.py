"""Calls with a user's function, on each chunk of a batch of Dask arrays."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import cloudpickle
import dask.array as da
import numpy as np

from gpuint._base.aliases import Integers
from gpuint._base.result import Result, Status, quietly, report
from gpuint._dask import workers
from gpuint._dask.sameness import Likeness, is_same, require_same, watching
from gpuint._device.inputs import as_array, on_host
from gpuint._device.lazy import is_lazy, sized
from gpuint._trace.arguments import Unmarked, Whole, batch_shape, classify, flag_unmarked

# Of the values, `device` and `progress`.
Call = Callable[[Sequence[object], str | None, bool], object]
Arrays = np.ndarray | tuple[np.ndarray, ...]  # one alone is no tuple, as for a ufunc


def _classify(value: object, name: str) -> object:
    array, ndim = value if isinstance(value, Whole) else (value, 0)
    classified = Whole(sized(array, name), ndim) if is_lazy(array) else classify(value, name)
    return flag_unmarked(value, classified, name) if name.startswith("args[") else classified


def _arrays_of(result: object) -> Arrays:
    if not isinstance(result, Result):
        return np.asarray(result)
    values = (result.value,) if result.error is None else (result.value, result.error)
    return *map(np.asarray, values), np.asarray(result.status, np.int32), np.asarray(result.nfev)


class _Job:
    """A call, less the arrays that are cut into blocks, which stand in it as empty batches."""

    def __init__(self, call: Call, values: Sequence[object], ndims: Mapping[int, int]) -> None:
        self.call, self.values, self.ndims = call, values, ndims

    def run(self, blocks: Sequence[object], device: str | None) -> Arrays:
        values = list(self.values)
        for (k, ndim), block in zip(self.ndims.items(), blocks, strict=True):
            values[k] = Whole(as_array(block, "a chunk"), ndim)
        return _arrays_of(self.call(values, device, False))

    def rehearse(self) -> tuple[Arrays, Likeness]:
        """Return the empty batch's results and its trace's likeness, or raise for bad input."""
        seen: list[Likeness] = []
        with watching(seen.append):
            return _arrays_of(self.call(self.values, "cpu", False)), seen[0]


def _on_block(pickled: bytes, expected: Likeness, device: str | None, *blocks: object) -> Arrays:
    job: _Job = cloudpickle.loads(pickled)

    def check(seen: Likeness) -> None:
        if not is_same(seen, expected):  # a block's shape can change its trace, as in fixed_quad
            require_same(job.rehearse()[1], expected)

    with watching(check), workers.task(device) as device:
        return job.run(blocks, device)


def _emptied(value: Whole) -> Whole:
    own = value.array.shape[len(value.batch) :]
    emptied = value._replace(array=np.empty((0, *own), value.array.dtype))
    if isinstance(value, Unmarked):  # so the rehearsal warns for the whole array, and no chunk does
        vars(emptied).update(vars(value))
    return emptied


def _arrays(call: Call, named: Mapping[str, object], device: str | None) -> Any:
    """Return the call's array or arrays. It is pickled now, since globals and tables may change."""
    workers.check_name(device)
    values = [_classify(value, name) for name, value in named.items()]
    batch_shape(zip(named, values, strict=True))
    cut = {
        k: value
        for k, value in enumerate(values)
        if isinstance(value, Whole) and (value.batch or is_lazy(value.array))
    }
    emptied = [_emptied(cut[k]) if k in cut else v for k, v in enumerate(values)]
    job = _Job(call, emptied, {k: v.ndim for k, v in cut.items()})
    kinds, expected = job.rehearse()
    on_block = functools.partial(_on_block, cloudpickle.dumps(job), expected, device)

    arrays = [v.array if is_lazy(v.array) else on_host(v.array) for v in cut.values()]
    outputs = kinds if isinstance(kinds, tuple) else (kinds,)
    sizes = {f"value{d}": n for d, n in enumerate(outputs[0].shape[1:])}
    takes = (",".join(f"whole{k}_{d}" for d in range(v.ndim)) for k, v in cut.items())
    gives = (",".join(list(sizes)[: each.ndim - 1]) for each in outputs)
    signature = "->".join(",".join(f"({axes})" for axes in side) for side in (takes, gives))
    options = {"output_sizes": sizes, "allow_rechunk": True, "meta": kinds}
    return da.apply_gufunc(on_block, signature, *arrays, **options)


def _summarise(name: str, counts: Integers) -> str:
    with quietly():  # each chunk has warned
        return report(name, counts.tolist(), int(counts.sum()))


def evaluate(name: str, call: Call, named: Mapping[str, object], device: str | None) -> Any:
    """Return a call's lazy array, or its Result with every field lazy."""
    if not isinstance(arrays := _arrays(call, named, device), tuple):
        return arrays
    value, *error, status, nfev = arrays
    counts = da.stack([(status == each.value).sum() for each in Status])
    # An array, since dask.compute has mixed up the order of collections of different kinds.
    message = da.blockwise(
        _summarise, "", name, None, counts, "s", concatenate=True, meta=np.empty((), object)
    )
    return Result(value, error[0] if error else None, status, counts[1:].sum() == 0, message, nfev)
