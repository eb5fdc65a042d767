"""Checks of single arguments. Each error names the argument, its value and what would be right."""

import contextlib
import math
import numbers
import os
import reprlib
from collections.abc import Collection

import numpy as np
from numpy.typing import DTypeLike


def _unwrap(value: object) -> object:
    return value[()] if type(value) is np.ndarray and value.ndim == 0 else value


def as_real(value: object, name: str) -> float:
    """Return a real number as a float."""
    if type(value) is float:
        return value
    number = _unwrap(value)
    if type(number) is not int and (
        isinstance(number, bool | np.timedelta64) or not isinstance(number, numbers.Real)
    ):
        raise TypeError(f"{name} is {reprlib.repr(number)}, but must be a real number")
    try:
        return float(number)
    except OverflowError:
        raise ValueError(f"{name} is too large for a float") from None


def as_positive(value: object, name: str) -> float:
    """Return a positive number, moderate enough that products of several do not overflow."""
    number = as_real(value, name)
    if not 1e-30 <= number <= 1e30:
        right = "between 1e-30 and 1e30" if number > 0 else "positive"
        raise ValueError(f"{name} is {number}, but must be {right}")
    return number


def as_count(value: object, name: str, least: int, most: int) -> int:
    """Return a whole number from `least` to `most`. 1e6 counts as one."""
    if type(value) is int and least <= value <= most:
        return value
    value = _unwrap(value)
    if isinstance(value, int | np.integer) and not isinstance(value, bool | np.timedelta64):
        count = int(value)
    elif (number := as_real(value, name)).is_integer():
        count = int(number)
    else:
        raise ValueError(f"{name} is {number}, but must be a whole number")
    if not least <= count <= most:
        right = f"at least {least}" if count < least else f"at most {most}"
        raise ValueError(f"{name} is {reprlib.repr(value)}, but must be {right}")
    return count


def as_seed(rng: object) -> int:
    """Return the 64-bit seed that `rng` stands for.

    This draws from a generator, so call it only when nothing else can refuse the call.
    """
    if rng is None:
        return int.from_bytes(os.urandom(8), "little")
    rng = _unwrap(rng)
    if isinstance(rng, int | np.integer) and not isinstance(rng, bool | np.timedelta64):
        seed = int(rng)
        if seed < 0:
            raise ValueError(f"rng is {reprlib.repr(seed)}, but a seed must be at least 0")
        if seed < 2**64:
            return seed
        return int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])
    if isinstance(rng, np.random.Generator):
        return int(rng.integers(2**64, dtype=np.uint64))
    raise TypeError(
        f"rng is {reprlib.repr(rng)}, but must be an int, a numpy.random.Generator or None"
    )


def check_flag(value: object, name: str) -> None:
    """Refuse anything but a bool or an int."""
    if not isinstance(value, int | np.bool_):
        raise TypeError(f"{name} is {reprlib.repr(value)}, but must be True or False")


def check_choice(value: object, name: str, choices: Collection[str]) -> None:
    """Refuse anything but one of the strings `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}, but must be {' or '.join(map(repr, choices))}")


def as_tolerance(value: object, name: str) -> float:
    """Return a finite number that is not negative."""
    if not 0 <= (number := as_real(value, name)) < math.inf:
        raise ValueError(f"{name} is {number}, but must be finite and not negative")
    return number


def as_tolerances(rtol: object, atol: object) -> tuple[float, float]:
    """Return rtol and atol, one of which is positive."""
    if type(rtol) is float is type(atol) and 0 < rtol < math.inf > atol >= 0:
        return rtol, atol
    rtol, atol = as_tolerance(rtol, "rtol"), as_tolerance(atol, "atol")
    if rtol == atol == 0:
        raise ValueError("rtol and atol are both 0, but one of them must be positive")
    return rtol, atol


def as_dtype(value: DTypeLike, *choices: type) -> np.dtype:
    """Return one of some dtypes."""
    with contextlib.suppress(TypeError):
        dtype = np.dtype(value)
        if dtype in choices:
            return dtype
        value = dtype
    right = " or ".join(np.dtype(choice).name for choice in choices)
    raise TypeError(f"dtype is {value}, but must be {right}")
