"""Samples with units or masks. Each is taken off in turn, and the rule is called on the rest."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuint import _core
from gpuint._device.inputs import unlabelled
from gpuint._device.lazy import is_lazy
from gpuint._device.placement import place
from gpuint._device.spacing import is_one_axis
from gpuint._sampled import masks, units
from gpuint._sampled.masks import Samples as Samples


def _parts(value: Any, given: Samples) -> list[object]:
    """Return an x or a dx, or its entries for several axes."""
    return [*value] if isinstance(value, list | tuple) and not is_one_axis(given.axis) else [value]


def _has_units(given: Samples) -> bool:
    spacing = [*_parts(given.x, given), *_parts(given.dx, given)]
    return any(map(units.has_unit, [given.y, given.initial, *spacing]))


def are_annotated(given: Samples) -> bool:
    """Say whether any argument has units, or y or x a mask, that can be taken off."""
    arrays = map(unlabelled, [given.y, *_parts(given.x, given)])
    return any(map(masks.is_masked, arrays)) or _has_units(given)


def total(
    function: Callable[..., Any], given: Samples, keepdims: bool, device: str | None, out: object
) -> object:
    """Return a total, given a function of y, x, dx, axis and `out`."""

    def rule(bare: Samples, out: object) -> Any:
        return function(bare.y, bare.x, bare.dx, bare.axis, out=out)

    if _has_units(given):
        return units.integrate(rule, given, out)
    if not is_one_axis(given.axis):
        return masks.over_several_axes(rule, given, out)
    if (plain := masks.without_gaps(given)) is not None:
        return rule(plain, out)
    where = place("the rule", device, out, given)
    result = masks.integrate(rule, given, runs=False, keepdims=keepdims)
    return result if out is None and not where[1] else _core.copy(where, np.asarray(result))


def running(
    function: Callable[..., Any], given: Samples, device: str | None, out: object
) -> object:
    """Return a running integral, given a function of y, x, dx, axis, initial and `out`."""

    def rule(bare: Samples, out: object) -> Any:
        return function(*bare, out=out)

    if _has_units(given):
        return units.integrate(rule, given, out)
    if (plain := masks.without_gaps(given)) is not None:
        result = rule(plain, out)
        return np.ma.array(np.asarray(result)) if out is None and not is_lazy(result) else result
    where = place("the rule", device, out, given)
    result = masks.integrate(rule, given, runs=True, keepdims=True)
    return result if out is None else _core.copy(where, result.data)
