"""How a value and its derivatives lie side by side, in a row of a launch's result.

At each order the short arguments share a launch with the value, and a long one has its own, whose
threads each take one of its values. So a row is an outer product, with a factor for each order.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuint._bridge.arguments import Slot
from gpuint._bridge.operation import deliver, view
from gpuint._device.array import DeviceArray
from gpuint._quad.elementwise import Vectorized
from gpuint._quad.gradients import MOST_VALUES
from gpuint._trace.arguments import MOST_JOINT

Orders = tuple[tuple[int, ...], ...]  # for each order of derivative, the inputs that it is by
Group = tuple[int | None, ...]  # the places of arguments among the values, and None for the value


class Block(NamedTuple):
    """The part of each row that is one output."""

    output: int
    start: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class Row(NamedTuple):
    """What one launch finds."""

    groups: tuple[Group, ...]  # for each order
    width: int
    blocks: list[Block]

    @property
    def has_value(self) -> bool:
        """Say whether it begins with the value itself."""
        return all(group[0] is None for group in self.groups)


def rows_of(
    name: str,
    slots: Sequence[Slot],
    orders: Orders,
    most_joint: float = MOST_JOINT,
    value: int = 0,
    values: int = 1,
) -> list[Row]:
    """Return the launches for derivatives of one of some values. The first has that value."""
    sizes = {k: math.prod(slots[k].own) for by in orders for k in by}
    if (most := max(sizes.values())) > MOST_VALUES:
        raise ValueError(
            f"{name} is differentiated by an array of which f gets {most} values whole, but the "
            f"limit is {MOST_VALUES}. Each costs one more evaluation of f"
        )
    paths: list[Group] = [(v,) for v in range(values)]
    for by in orders:  # as in `jacobian_forms`
        paths = [*((*path, None) for path in paths), *((*path, k) for path in paths for k in by)]
    choices = [
        [(None, *(k for k in by if 0 < sizes[k] <= most_joint))]
        + [(k,) for k in by if sizes[k] > most_joint]
        for by in orders
    ]
    rows = []
    for groups in itertools.product(*choices):
        spans = [dict(_spans(group, sizes)) for group in groups]
        widths = [sum(map(len, each.values())) for each in spans]
        strides = tuple(math.prod(widths[d + 1 :]) for d in range(len(widths)))
        blocks = []
        for path in itertools.product(*groups):
            parts = [each[k] for each, k in zip(spans, path, strict=True)]
            start = sum(part.start * stride for part, stride in zip(parts, strides, strict=True))
            blocks.append(
                Block(paths.index((value, *path)), start, tuple(map(len, parts)), strides)
            )
        places = tuple(tuple(k if k is None else slots[k].place for k in each) for each in groups)
        rows.append(Row(places, math.prod(widths), blocks))
    return rows


def _spans(group: Group, sizes: dict[int, int]) -> Iterator[tuple[int | None, range]]:
    start = 0
    for k in group:
        yield k, range(start, start := start + (1 if k is None else sizes[k]))


def scatter(output: DeviceArray, result: Any, width: int, block: Block) -> None:
    """Copy a block of a contiguous result's rows into an output. A real one takes real parts."""
    if not output.size:
        return
    result = result if isinstance(result, DeviceArray) else np.asarray(result)
    item, shape = result.dtype.itemsize, (output.size // math.prod(block.shape), *block.shape)
    dtype = result.dtype if output.dtype.kind == "c" else np.dtype(float)
    strides = tuple(stride * item for stride in (width, *block.strides))
    deliver(output, view(result, block.start * item, shape, strides, dtype))


def worst(first: Any, second: Any, device: str) -> Any:
    """Return the larger of two launches' statuses, for each element."""
    return Vectorized(np.maximum)(first, second, device=device)
