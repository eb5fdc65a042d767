"""Numbers and lengths as people type them on the command line."""

import re
from argparse import ArgumentTypeError
from collections.abc import Sequence

_EXPONENTS = {"nm": -3, "um": 0, "\u00b5m": 0, "\u03bcm": 0, "micron": 0, "microns": 0, "mm": 3}
_MINUS = "\u2212"


class WithUnit(float):
    """A length in micrometres whose unit was typed, and so is not in doubt."""


def tidy(words: Sequence[str]) -> list[str]:
    """Join each unit to its number, and let argparse see that "-0,1" is no option."""
    tidied: list[str] = []
    for word in words:
        if word.lower() in _EXPONENTS and tidied and tidied[-1][-1:].isdigit():
            tidied[-1] += word
        elif re.fullmatch(r"-\d*(,\d+|[.,]?\d+([eE][-+]?\d+|[^\W\d]m))", word):
            tidied.append(_MINUS + word[1:])
        else:
            tidied.append(word)
    return tidied


def _as_float(text: str) -> float:
    return float(text.replace(",", ".").replace(_MINUS, "-"))


def count(text: str) -> int:
    """Read a whole number."""
    try:
        return int(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is no count. Type a whole number, as in 65") from None


def number(text: str) -> float:
    """Read a number with a decimal point or comma."""
    try:
        return _as_float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is no number. Type one alone, as in 1.4") from None


def length(text: str) -> float:
    """Read a length, and return it in micrometres."""
    digits, unit = text.strip(), ""
    if found := re.fullmatch(r"(.*[\d.])\s*([^\W\d]+)", digits):
        digits, unit = found.groups()
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        point, whole = (digits.replace(",", mark) + unit for mark in (".", ""))
        raise ArgumentTypeError(f"{text!r} can be read in two ways. Type {point} or {whole}")
    try:
        value = _as_float(digits)
        return WithUnit(f"{value * 10.0 ** _EXPONENTS[unit.lower()]:.15g}") if unit else value
    except (ValueError, KeyError):
        raise ArgumentTypeError(
            f"{text!r} is no length. Type micrometres, as in 0.52, or add nm, um or mm, as in 520nm"
        ) from None
