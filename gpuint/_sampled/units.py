"""Quantities of astropy and Pint, neither of which is imported here. The units multiply."""

import importlib
import math
import sys
from typing import Any

import numpy as np

from gpuint._device.inputs import is_labelled, unlabelled
from gpuint._device.lazy import is_lazy
from gpuint._device.spacing import as_coordinates, is_one_axis, one_for_each
from gpuint._sampled import masks
from gpuint._sampled.masks import Rule, Samples


def _is_pints(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("pint"), "Quantity", ()))


def _astropys_unit(value: object) -> Any:
    """Return the unit of a quantity or of a table's column, masked or not, or else None."""
    if isinstance(value, np.ndarray) and "astropy.units" in sys.modules:
        for array in (value, masks.split(value)[0]):
            if type(unit := getattr(array, "unit", None)).__module__.startswith("astropy."):
                return unit
    return None


def has_unit(value: object) -> bool:
    """Say whether this is a quantity of either library, or a DataArray of one."""
    return _is_pints(array := unlabelled(value)) or _astropys_unit(array) is not None


def magnitude(value: Any) -> Any:
    """Return a quantity's numbers, and anything else as it is."""
    array = unlabelled(value)
    return array.magnitude if _is_pints(array) else array.value if has_unit(array) else value


class _Product:
    """Takes the units off a call's arguments, and gives their product to the result."""

    def __init__(self) -> None:
        self.unit: Any = None
        self._pints: Any = None  # the class of a registry's quantities
        self._seconds = 0

    def take(self, value: Any, name: str) -> Any:
        """Return the bare numbers of y, x or dx, with any mask."""
        array = unlabelled(value)
        if _is_pints(array):
            numbers, unit, kind = array.magnitude, _pints_factor(array, name), type(array)
        elif (unit := _astropys_unit(array)) is not None:
            if hasattr(unit, "physical_unit"):
                raise _not_linear(name, f"logarithmic unit {unit}", "physical", "value")
            data, mask = masks.split(array)
            numbers, kind = np.asarray(data), None
            numbers = numbers if mask is False else np.ma.array(numbers, mask=mask)
        else:
            return self._take_plain(value, name)
        if self.unit is not None and (kind is None) != (self._pints is None):
            raise TypeError(f"{name} and another argument mix astropy's units with Pint's. Use one")
        self.unit, self._pints = unit if self.unit is None else self.unit * unit, kind
        return numbers

    def _take_plain(self, value: Any, name: str) -> object:
        if is_labelled(value) and value.attrs.get("units"):
            raise TypeError(
                f"{name} names its units ({value.attrs['units']}) only in attrs, so the result "
                "would lack them. Pass it as a quantity"
            )
        if name != "y":
            array = value if is_lazy(value) else as_coordinates(masks.split(value)[0], name)[0]
            self._seconds += array.dtype.kind in "mM"
        return value

    def _whole(self) -> Any:
        if not self._seconds:
            return self.unit
        second = (
            sys.modules["astropy.units"].s if self._pints is None else self._pints(1, "s").units
        )
        return self.unit * second**self._seconds

    def convert(self, initial: Any) -> object:
        """Return `initial` in the result's unit. A plain 0 suits any."""
        initial = unlabelled(initial)
        if initial is None or not (has_unit(initial) or np.any(initial)):
            return initial
        if self.unit is None:
            raise ValueError("initial has units, but y, x and dx have none")
        unit = self._whole()
        if has_unit(initial) and _is_pints(initial) != (self._pints is not None):
            raise TypeError("initial and another argument mix astropy's units with Pint's. Use one")
        try:
            if self._pints is not None:
                return (initial if has_unit(initial) else self._pints(initial)).m_as(unit)
            return sys.modules["astropy.units"].Quantity(initial, subok=True).to_value(unit)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"initial must convert to the result's unit, {unit}: {error}"
            ) from None

    def give(self, result: Any) -> object:
        """Return a result as a quantity, which is lazy or on the host."""
        if not (is_lazy(result) or isinstance(result, np.ndarray | np.generic)):
            result = np.asarray(result)
        if self._pints is not None:
            return self._pints(result, self._whole())
        if is_lazy(result):
            raise TypeError("astropy's quantities cannot hold a Dask array. Compute that first")
        data, mask = masks.split(result)
        quantity = np.asarray(data) << self._whole()
        if mask is False:
            return quantity
        return importlib.import_module("astropy.utils.masked").Masked(quantity, mask)


def _not_linear(name: str, unit: str, converted: str, numbers: str) -> ValueError:
    return ValueError(
        f"{name} has the {unit}, which has no product. Pass {name}.{converted}; or "
        f"{name}.{numbers}, and give the result its unit yourself"
    )


def _pints_factor(quantity: Any, name: str) -> Any:
    """Return a quantity's factor in the product. An x may have an offset, since its steps count."""
    zero, one, two = (type(quantity)(number, quantity.units) for number in (0.0, 1.0, 2.0))
    low, middle, high = (each.to_base_units().magnitude for each in (zero, one, two))
    if low == 0:
        return quantity.units
    is_offset = math.isclose(high - middle, middle - low)
    if is_offset and name.startswith("x"):
        return (one - zero).units
    kind = "offset" if is_offset else "logarithmic"
    raise _not_linear(name, f"{kind} unit {quantity.units}", "to_base_units()", "magnitude")


def integrate(rule: Rule, given: Samples, out: object) -> object:
    """Return a rule's result as a quantity."""
    if out is not None:
        raise TypeError("out is given, but the result has units, which would be lost. Leave it out")
    product = _Product()
    y = product.take(given.y, "y")
    if is_one_axis(given.axis):
        x = None if given.x is None else product.take(given.x, "x")
        dx = product.take(given.dx, "dx") if x is None else 1.0
    else:
        count = np.ndim(y) if given.axis is None else len(given.axis)
        steps = list(given.dx) if np.iterable(given.dx) else [given.dx] * count
        if len(steps) != count:
            raise ValueError(f"dx has {len(steps)} entries, but there are {count} axes")
        x, dx = [], []
        for k, points in enumerate(one_for_each(given.x, count)):
            x.append(None if points is None else product.take(points, f"x[{k}]"))
            dx.append(product.take(steps[k], f"dx[{k}]") if points is None else 1.0)
    result = rule(Samples(y, x, dx, given.axis, product.convert(given.initial)), None)
    return result if product.unit is None else product.give(result)
