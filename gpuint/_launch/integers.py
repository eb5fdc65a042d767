"""Integers that float64 cannot hold, where their lost digits would matter.

Every traced value is a float, so an integer beyond 2^53 is rounded. That is harmless in a product,
or beside a float, where NumPy rounds it too. It is not in a remainder, or in a difference or a
comparison of two such. The tracer notes those operations, and here the ranges of their operands are
found by interval arithmetic on the call's data.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuint import _core
from gpuint._base.context import setting
from gpuint._core import Handle
from gpuint._device.devices import CPU
from gpuint._ir import blame
from gpuint._ir.graph import LEAST_ROUNDED, Graph
from gpuint._ir.nodes import Source
from gpuint._ir.operations import Op
from gpuint._ir.ranges import Range, hull, power, product, size
from gpuint._ir.recipe import ARRAYS, FIRST_ARGUMENT
from gpuint._launch.call import Call
from gpuint._launch.plan import bind, witness
from gpuint._trace.arguments import Whole
from gpuint._trace.tracing import trace_values

_THREADS = 1 << 15  # that search an array on a GPU


def check(graph: Graph, inputs: Sequence[Any]) -> None:
    """Refuse a trace in which rounded integers may cancel. The data are read only if need be."""
    dtypes = [value.array.dtype for value in inputs if isinstance(value, Whole)]
    is_wide = any(dtype.kind in "iu" and dtype.itemsize == 8 for dtype in dtypes)
    if not is_wide and not _first_inexact(graph, inputs, _of_dtype):
        return
    if found := _first_inexact(graph, inputs, _of_values):
        raise blame.refuse(
            f"subtracts, compares or divides integers as large as {found[0]:.3g}, but traced "
            "integers are exact only up to 2**53. Do that step with NumPy first, as by "
            "subtracting the first of some time stamps, or convert them with astype(float)",
            found[1],
        )


def _first_inexact(
    graph: Graph, inputs: Sequence[Any], measure: Callable[[Any], Range]
) -> tuple[float, blame.Line] | None:
    measured: dict[int, Range] = {}

    def of_input(source: int) -> Range:
        if source not in measured:
            array = inputs[source - FIRST_ARGUMENT].array
            measured[source] = measure(array) if array.dtype.kind in "iu" and array.size else (0, 1)
        return measured[source]

    ranges = _ranges(graph, inputs, of_input)
    for (op, *operands), line in graph.integer_operations.items():
        a, b = (ranges.get(each) for each in operands)
        least, most = sorted(LEAST_ROUNDED - 1 if x is None else size(x) for x in (a, b))
        if op is Op.ADD and a and b and (min(a[0], b[0]) >= 0 or max(a[1], b[1]) <= 0):
            continue
        if most >= LEAST_ROUNDED and (op is Op.FMOD or least > LEAST_ROUNDED / 2):
            return most, line
    return None


def _ranges(
    graph: Graph, inputs: Sequence[Any], of_input: Callable[[int], Range]
) -> dict[int, Range]:
    """Return the ranges that are known. An integer that comes from a float has none."""
    roots = [node for _, *operands in graph.integer_operations for node in operands]
    offsets = itertools.accumulate((array.nbytes for array in graph.arrays), initial=0)
    captured = dict(zip(offsets, graph.arrays, strict=False))
    ranges: dict[int, Range] = {}
    for number in graph.reach(roots, lambda n: graph[n].op not in (Op.TRUNC, Op.LESS)):
        node = graph[number]
        op, operands = node.op, node.operands
        loop = node.get(Op) if op is Op.REDUCE else op
        if op in (Op.NUMBER, Op.LITERAL):
            value = graph.numbers[node.get(int)] if node.literal is None else node.literal
            ranges[number] = (value, value) if math.isfinite(value) else (0, 0)
        elif op is Op.LOAD and node.get(Source).input == ARRAYS:
            if graph[operands[0]].op is Op.NUMBER:
                ranges[number] = _of_values(captured[int(graph.numbers[graph.place(operands[0])])])
        elif op in (Op.INPUT, Op.LOAD):
            ranges[number] = of_input(node.get(Source).input)
        elif op is Op.CELL:
            ranges[number] = hull(*(of_input(FIRST_ARGUMENT + k) for k in range(len(inputs))))
        elif loop in (Op.SUM, Op.PROD, Op.AMAX, Op.AMIN) and operands[-1] in ranges:
            counts = 1, graph.longest_loop if loop in (Op.SUM, Op.PROD) else 1
            ranges[number] = (power if loop is Op.PROD else product)(ranges[operands[-1]], counts)
        elif op.span:
            found = op.span(*(ranges.get(each, (-1, 1)) for each in operands))
            is_known = all(each in ranges for each in operands[op is Op.SELECT :])
            if is_known or size(found) >= LEAST_ROUNDED:
                ranges[number] = found
    return ranges


def _of_dtype(array: Any) -> Range:
    limits = np.iinfo(array.dtype)
    return float(limits.min), float(limits.max)


def _of_values(array: object) -> Range:
    if isinstance(array, Handle) and array._index != CPU and array.size > 4 * _THREADS:
        array = _extremes(array)
    values = np.asarray(array)
    return float(values.min()), float(values.max())


def _extremes(array: Any) -> Any:
    """Return far fewer values with the same range, so that a dense array need not leave its GPU."""
    count, step = array.size, array.dtype.itemsize
    for stride, length in sorted(zip(array.strides, array.shape, strict=True)):
        if length > 1 and stride != step:
            return array
        step *= length
    step = array.dtype.itemsize
    rows = Whole(array._view(0, (_THREADS, count // _THREADS), (step, step * _THREADS)), 1)
    rest = Whole(array._view(step * (count - _THREADS), (_THREADS,), (step,)), 0)

    def ends(row: Any, last: Any) -> Any:
        return np.minimum(row.min(), last), np.maximum(row.max(), last)

    with setting(witness, None):
        bound = bind(trace_values(ends, [rows, rest], True))
    call = Call("vectorize", bound, (_THREADS,), (array._index, True, None, None), False)
    return call.launch(_core.map_function).value
