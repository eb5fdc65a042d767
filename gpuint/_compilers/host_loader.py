"""From a shared library's bytes to a function in this process. No file stays, or stays open."""

import ctypes
import functools
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from gpuint._base.errors import CompileError
from gpuint._compilers import cache


def _from_memory(code: bytes, digest: str) -> ctypes.CDLL:
    """Load from an anonymous file, which needs no folder that is writable or executable.

    Given a path that it has seen, dlopen returns the earlier library, and descriptors' numbers
    come round again. So the path spells out the code's digest, in steps that lead nowhere.
    """
    steps = f"{int(digest, 16):b}".replace("0", "/").replace("1", "./")
    with open(os.memfd_create("gpuint"), "wb") as file:
        file.write(code)
        file.flush()
        return ctypes.CDLL(f"/proc/self/fd/{steps}{file.fileno()}")


def _from_folder(folder: Path | None, code: bytes, digest: str) -> ctypes.CDLL:
    descriptor, path = tempfile.mkstemp(prefix=f"gpuint-{digest}-", suffix=".so", dir=folder)
    try:
        with open(descriptor, "wb") as file:
            file.write(code)
        return ctypes.CDLL(path)
    finally:
        os.unlink(path)


def _unload(library: ctypes.CDLL) -> None:
    ctypes.CDLL(None).dlclose(ctypes.c_void_p(library._handle))


def load(code: bytes, name: str) -> tuple[int, Callable[[], None]]:
    """Load a library. Return the address of its function `name`, and what unloads it again."""
    digest = hashlib.sha256(code).hexdigest()[:32]
    # A system may lack /proc or forbid running anonymous files, and old Pythons cannot make them.
    ways = [functools.partial(_from_memory)] if hasattr(os, "memfd_create") else []
    ways += [functools.partial(_from_folder, folder) for folder in (cache.folder(), None)]
    for way in ways:
        try:
            library = way(code, digest)
        except OSError as error:
            reason = error
            continue
        if not hasattr(library, name):
            _unload(library)
            raise CompileError(f"the compiled code does not export {name}")
        address = ctypes.cast(library[name], ctypes.c_void_p).value or 0
        return address, functools.partial(_unload, library)
    raise CompileError(
        f"could not load the compiled code of {name}: {reason}. If the system forbids running it, "
        "set GPUINT_CACHE_DIR to a folder where programs may run"
    )
