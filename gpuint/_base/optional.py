"""Libraries that only some functions need."""

import importlib
from types import ModuleType


def require(module: str, user: str, extra: str) -> ModuleType:
    """Import an optional library, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        raise ImportError(
            f'{user} needs {library} ({error}). Run: pip install "gpuint[{extra}]"', name=library
        ) from error
