"""Calls with a user's function, on each chunk of a batch of Dask arrays."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import cloudpickle
import dask.array as da
import numpy as np

from gpuint._base.result import Result, Status, quietly, report
from gpuint._dask import workers
from gpuint._dask.sameness import Likeness, is_same, require_same, watching
from gpuint._device.inputs import as_array, on_host
from gpuint._device.lazy import is_lazy, sized
from gpuint._trace.arguments import Unmarked, Whole, batch_shape, classify, flag_unmarked

Call = Callable[[Sequence[Any], str | None, bool], Any]  # of the values, `device` and `progress`


def _classify(value: Any, name: str) -> Any:
    array, ndim = value if isinstance(value, Whole) else (value, 0)
    classified = Whole(sized(array, name), ndim) if is_lazy(array) else classify(value, name)
    return flag_unmarked(value, classified, name) if name.startswith("args[") else classified


def _arrays_of(result: Any) -> tuple[Any, ...]:
    if not isinstance(result, Result):
        return (np.asarray(result),)
    values = (result.value,) if result.error is None else (result.value, result.error)
    return *map(np.asarray, values), np.asarray(result.status, np.int32), np.asarray(result.nfev)


class _Job:
    """A call, less the arrays that are cut into blocks, which stand in it as empty batches."""

    def __init__(self, call: Call, values: Sequence[Any], places: Sequence[int]) -> None:
        self.call, self.values, self.places = call, values, places

    def run(self, blocks: Sequence[Any], device: Any) -> Any:
        values = list(self.values)
        for k, block in zip(self.places, blocks, strict=True):
            values[k] = Whole(as_array(block, "a chunk"), values[k].ndim)
        return self._call(values, device)

    def _call(self, values: Sequence[Any], device: Any) -> Any:
        arrays = _arrays_of(self.call(values, device, False))
        return arrays if len(arrays) > 1 else arrays[0]

    def rehearse(self) -> tuple[Any, Likeness]:
        """Return the empty batch's results and its trace's likeness, or raise for bad input."""
        seen: list[Likeness] = []
        with watching(seen.append):
            return self._call(self.values, "cpu"), seen[0]


def _on_block(pickled: bytes, expected: Likeness, device: Any, *blocks: Any) -> Any:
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


def _arrays(call: Call, named: Mapping[str, Any], device: Any) -> Any:
    """Return the call's array or arrays. It is pickled now, since globals and tables may change."""
    workers.check_name(device)
    values = [_classify(value, name) for name, value in named.items()]
    batch_shape(zip(named, values, strict=True))
    cut = {
        k: value
        for k, value in enumerate(values)
        if isinstance(value, Whole) and (value.batch or is_lazy(value.array))
    }
    job = _Job(call, [_emptied(v) if k in cut else v for k, v in enumerate(values)], list(cut))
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


def _summarise(name: str, counts: Any) -> str:
    with quietly():  # each chunk has warned
        return report(name, counts.tolist(), int(counts.sum()))


def evaluate(name: str, call: Call, named: Mapping[str, Any], device: Any) -> Any:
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
