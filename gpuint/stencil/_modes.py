"""What lies beyond a grid's edge: `mode` and `cval`."""

import numbers
import reprlib
from collections.abc import Sequence

import numpy as np

from gpuint._base.numbers import check_choice

# As in csrc/stencil/boundary.h.
WITH_ONE_SIDED = ("wrap", "nearest", "reflect", "mirror", "fixed", "constant", "one-sided")
MODES = WITH_ONE_SIDED[:-1]
WRAP, NEAREST, FIXED, ONE_SIDED = 0, 1, 4, 6


def check_entries(mode: Sequence[object], count: int) -> None:
    """Refuse a sequence of modes that is not one for each of `count` axes."""
    if len(mode) != count:
        pair = f". For the two ends of one axis, write [{tuple(mode)}]"
        hint = pair if count == len(mode) - 1 == 1 else ""
        raise ValueError(f"mode has {len(mode)} entries, but the stencil has {count} axes{hint}")


def as_modes(mode: object, count: int, choices: Sequence[str] = MODES) -> list[tuple[int, int]]:
    """Return the low and the high mode of each of `count` axes."""

    def code(value: object, name: str) -> int:
        check_choice(value, name, choices)
        return choices.index(value)

    if not isinstance(mode, list | tuple):
        return [(code(mode, "mode"),) * 2] * count
    check_entries(mode, count)
    modes = []
    for k, entry in enumerate(mode):
        ends = entry if isinstance(entry, list | tuple) and len(entry) == 2 else (entry, entry)
        low, high = (code(end, f"mode[{k}]") for end in ends)
        if (low == WRAP) != (high == WRAP):
            raise ValueError(
                f"mode[{k}] is {entry!r}, but an axis must wrap at both ends or neither"
            )
        modes.append((low, high))
    return modes


def as_cval(cval: object, is_complex: bool, name: str = "cval") -> tuple[float, float]:
    """Return the parts of the value beyond a constant edge."""
    value = cval[()] if isinstance(cval, np.ndarray) else cval
    if not isinstance(value, numbers.Number | np.bool_):
        raise TypeError(f"{name} is {reprlib.repr(cval)}, but must be a number")
    number = complex(value)  # type: ignore[arg-type]
    if number.imag and not is_complex:
        raise TypeError(f"{name} is {cval}, but the grid is real")
    return number.real, number.imag


def as_cvals(cval: object, are_complex: Sequence[bool]) -> list[tuple[float, float]]:
    """Return the same for each field, from one number or from one for each."""
    entries = cval.tolist() if isinstance(cval, np.ndarray) and cval.ndim else cval
    if not isinstance(entries, list | tuple):
        return [as_cval(cval, any(are_complex))] * len(are_complex)
    if len(entries) != len(are_complex):
        raise ValueError(
            f"cval has {len(entries)} entries, but must be a number, or have one for each of the "
            f"{len(are_complex)} fields"
        )
    return [as_cval(entry, are_complex[k], f"cval[{k}]") for k, entry in enumerate(entries)]
