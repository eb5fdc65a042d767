"""NumPy's functions that only move items about. Importing this adds to `values.FUNCTIONS`.

NumPy itself moves the items' numbers. A long array of an ODE then stays one formula, which looks up
where each of its items comes from.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gpuint._ir import blame
from gpuint._ir.graph import Graph
from gpuint._trace import arrays, flat
from gpuint._trace.arrays import lift
from gpuint._trace.numpy_api import provides
from gpuint._trace.shapes import on_items
from gpuint._trace.values import FUNCTIONS, Value, items_of

_MOST_ROLLED = 32  # values of an ODE that are written out, which is faster than a loop
_PADDINGS = ("constant", "edge", "wrap", "reflect", "symmetric")


def _move(graph: Graph, move: Callable[..., Any], operands: Sequence[object]) -> Value:
    values = [lift(graph, each) for each in operands]
    starts = itertools.accumulate((value.size for value in values), initial=0)
    numbers = (k + np.arange(x.size).reshape(x.shape) for x, k in zip(values, starts, strict=False))
    places = np.asarray(move(*numbers))
    if flat.is_gathered(values, places.size):
        return flat.gather(values, places)
    items = np.concatenate([items_of(arrays.unroll(value)).ravel() for value in values])
    return lift(graph, items[places])


def _as_long(graph: Graph, operands: Sequence[object], *options: object) -> list[Value]:
    """Return the operands as traced values if they stay one formula, and else nothing."""
    if not (graph.systems or graph.is_fit) or arrays.holds_traced(options):
        return []
    values = [lift(graph, each) for each in operands]
    return values if flat.stays_lazy(*values) else []


def _join(name: str, graph: Graph, parts: Any, *rest: object, **keywords: object) -> Value:
    is_usual = isinstance(parts, list | tuple) and keywords.keys() <= {"axis"}
    if not is_usual or not (values := _as_long(graph, parts)):
        return on_items(name, graph, parts, *rest, **keywords)
    if name == "hstack":
        values = [each if each.ndim else each[None] for each in values]
    is_plain = name in ("concatenate", "hstack") and not rest and not keywords
    if is_plain and all(each.ndim == 1 for each in values):
        return flat.concatenate(values)
    return _move(graph, lambda *numbers: getattr(np, name)(numbers, *rest, **keywords), values)


def _append(graph: Graph, arr: object, values: object, axis: int | None = None) -> Value:
    if axis is None and (both := _as_long(graph, [arr, values])):
        return _join("concatenate", graph, [each.reshape(-1) for each in both])
    return on_items("append", graph, arr, values, axis)


def _spread(name: str, graph: Graph, a: object, *rest: object, **keywords: object) -> Value:
    if not (values := _as_long(graph, [a], *rest, *keywords.values())):
        return on_items(name, graph, a, *rest, **keywords)
    return _move(graph, lambda numbers: getattr(np, name)(numbers, *rest, **keywords), values)


def _roll(graph: Graph, a: object, shift: object, axis: object = None) -> Value:
    a = lift(graph, a)
    if a.ndim != 1 or axis not in (None, 0, -1) or not isinstance(shift, int):
        return _spread("roll", graph, a, shift, axis)
    if a.size > _MOST_ROLLED and flat.stays_lazy(a):
        return flat.roll(a, shift)
    return on_items("roll", graph, a, shift, axis)


@provides("pad")
def _pad(
    graph: Graph,
    array: object,
    pad_width: Any,
    mode: Any = "constant",
    *,
    constant_values: object = 0,
) -> Value:
    if mode not in _PADDINGS:
        raise blame.refuse(f"pads in the mode {mode!r}. Only {', '.join(_PADDINGS)} can be traced")
    if mode != "constant":
        return _move(graph, partial(np.pad, pad_width=pad_width, mode=mode), [array])
    return _move(
        graph, lambda a, fill: np.pad(a, pad_width, constant_values=fill), [array, constant_values]
    )


FUNCTIONS.update(
    {name: partial(_join, name) for name in ("concatenate", "hstack", "vstack", "column_stack")},
    **{name: partial(_spread, name) for name in ("tile", "repeat")},
    append=_append,
    roll=_roll,
)
