"""What pickles call gpuint's objects. They name only public modules, so code is free to move."""

import sys
from collections.abc import Callable
from types import ModuleType

# The private modules that pickles of 0.1 name, and the modules that now have their objects.
_MOVED = {
    "_arguments": "_trace.arguments",
    "_cube": "qmc",
    "_device_array": "_device.array",
    "_functions": "_quad",
    "_info": "_cli.info",
    "_memory": "_device.memory",
    "_stencil.grid": "stencil._grid",
    **dict.fromkeys(["_buffers", "_cpu", "_devices", "_exchange"], ""),
    **dict.fromkeys(["_psf", "_psf.debye", "_psf.indices", "_psf.light_field"], "psf"),
    **dict.fromkeys(["_psf.models", "_psf.sections", "_psf.tiff"], "psf"),
    **dict.fromkeys(["_stencil", "_stencil.evolution", "_stencil.linear"], "stencil"),
    "_stencil.poisson": "stencil",
}


def name_publicly(module: ModuleType, *unlisted: type | Callable[..., object]) -> None:
    """Make a module the home of its public objects, and of some others that pickles may hold.

    Those go by their names with an underscore, which must then stay.
    """
    for value in unlisted:
        value.__module__, value.__qualname__ = module.__name__, f"_{value.__name__.lstrip('_')}"
        setattr(module, value.__qualname__, value)
    for name in module.__all__:
        if isinstance(value := getattr(module, name), ModuleType):
            name_publicly(value)
        else:
            value.__module__ = module.__name__


def answer_old_names() -> None:
    """Let `pickle` find the modules that have moved."""
    for old, new in _MOVED.items():
        sys.modules[f"gpuint.{old}"] = sys.modules[f"gpuint.{new}".rstrip(".")]
