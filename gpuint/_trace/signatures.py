"""Telling a call that does not fit its function from a TypeError within the function."""

import inspect
from collections.abc import Callable


def mismatch(function: Callable[..., object], /, *arguments: object, **keywords: object) -> str:
    """Return why a function cannot take some arguments, or nothing. Slow: ask after a failure."""
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError as error:
        return str(error)
    except ValueError:  # it has no signature
        pass
    return ""
