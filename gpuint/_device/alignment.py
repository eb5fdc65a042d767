"""Labelled arguments of one call: xarray's broadcast by name, and all labels must agree.

Nothing is reordered to make labels agree, since most results have none that would show the order.
"""

import itertools
import sys
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from gpuint._device.inputs import has_labels, is_indexed, is_labelled


class _Argument(NamedTuple):
    """A labelled array, with the dimensions or indexes of the axes that broadcast, and the rest."""

    name: str
    array: Any
    batch: tuple[Any, ...]
    own: tuple[Any, ...]


def require_same(a: Any, b: Any, names: str, along: str = "an axis") -> None:
    """Raise unless two of pandas' indexes are equal. None is an axis without labels."""
    if a is None or b is None or a.equals(b):
        return
    is_reordered = len(a) == len(b) and a.isin(b).all() and b.isin(a).all()
    fault = "their labels in another order" if is_reordered else "different labels"
    raise ValueError(
        f"{names} have {fault} along {along}. Align them first, as by reindex_like, or to pair "
        "them by position pass their to_numpy()"
    )


def require_aligned(a: Any, b: Any, names: str, dims: Iterable[Hashable]) -> None:
    """Raise unless two DataArrays have the same lengths and labels along some dimensions."""
    for dim in dims:
        if a.sizes[dim] != b.sizes[dim]:
            raise ValueError(
                f"{names} have {a.sizes[dim]} and {b.sizes[dim]} values along {dim!r}. Align them "
                "first, or give one's dimension another name"
            )
        require_same(a.indexes.get(dim), b.indexes.get(dim), names, repr(dim))


def require_trailing(grid: Any, other: Any, names: str) -> None:
    """Raise if a DataArray that acts along a grid's last axes has their names in other places."""
    if not (is_labelled(grid) and is_labelled(other)):
        return
    for theirs, own in zip(grid.dims[::-1], other.dims[::-1], strict=False):
        if own != theirs and own in grid.dims:
            raise ValueError(
                f"{names} have the dimensions {grid.dims} and {other.dims}, but are matched from "
                "the last. Put them in one order with transpose"
            )


def by_name(
    values: Mapping[str, object],
    own: Mapping[str, int] = {},
    whole: Collection[str] = (),
    is_grid: bool = False,
) -> list[Any]:
    """Check some values' labels, and return the values so that they broadcast by position.

    `own` counts the last axes that do not broadcast. Only for a value in `whole` may their names be
    the batch's too.
    """
    if "pandas" not in sys.modules:
        return list(values.values())
    arguments = [_split(name, x, own.get(name, 0)) for name, x in values.items() if has_labels(x)]
    if len(arguments) < 2:
        return list(values.values())
    for a, b in itertools.combinations(arguments, 2):
        _check(a, b)
    named = [each for each in arguments if is_labelled(each.array)]
    dims = _grid_order(named) if is_grid else _batch_order(named)
    views = dict(values)
    for name, array, batch, rest in named:
        if name not in whole and (shared := [dim for dim in rest if dim in dims]):
            raise ValueError(
                f"{name} has the dimensions {array.dims} and is taken whole along {shared[0]!r}, "
                "but another argument makes that part of the batch. Put the batch's dimensions "
                "first with transpose, or if that one is in args, pass it through gpuint.whole"
            )
        data = array.transpose(*sorted(batch, key=dims.index), *rest).data
        present = itertools.dropwhile(lambda is_there: not is_there, map(batch.__contains__, dims))
        key = tuple(slice(None) if is_there else None for is_there in present)
        views[name] = data[key] if None in key else data
    return list(views.values())


def _batch_order(named: list[_Argument]) -> list[Hashable]:
    """Order dimensions as the first argument that has them all does, or else as they appear."""
    dims = list(dict.fromkeys(dim for each in named for dim in each.batch))
    return next((list(each.batch) for each in named if len(each.batch) == len(dims)), dims)


def _grid_order(named: list[_Argument]) -> list[Hashable]:
    """Put each argument's new dimensions in front, since a grid is the last axes."""
    dims: list[Hashable] = []
    for each in named:
        new = [dim for dim in each.batch if dim not in dims]
        if list(each.batch[: len(new)]) != new:
            raise ValueError(
                f"{each.name} has the dimensions {each.batch}, but the arrays before it make "
                f"{tuple(dims)} the last axes. Put those last with transpose, or give the first "
                "array all the dimensions with broadcast_like"
            )
        dims = new + dims
    return dims


def _split(name: str, array: Any, own: int) -> _Argument:
    axes = tuple(array.axes if is_indexed(array) else array.dims)
    cut = max(len(axes) - own, 0)
    return _Argument(name, array, axes[:cut], axes[cut:])


def _check(a: _Argument, b: _Argument) -> None:
    """Compare two arguments' labels. Their own axes may be unrelated, as two tables' are."""
    names = f"{a.name} and {b.name}"
    if is_labelled(a.array) and is_labelled(b.array):
        if a.own != b.own and set(a.own) == set(b.own):
            raise ValueError(
                f"{names} end in the dimensions {a.own} and {b.own}, but the function sees no "
                "names. Give them one order with transpose, or pass their to_numpy()"
            )
        own = [d for d in a.own if d in b.own and a.array.sizes[d] == b.array.sizes[d]]
        require_aligned(a.array, b.array, names, [d for d in a.batch if d in b.batch] + own)
    elif is_indexed(a.array) and is_indexed(b.array):
        for left, right in zip(a.batch[::-1], b.batch[::-1], strict=False):
            require_same(left, right, names)
        for left, right in zip(a.own[::-1], b.own[::-1], strict=False):
            if len(left) == len(right) and left.isin(right).any():
                require_same(left, right, names)
