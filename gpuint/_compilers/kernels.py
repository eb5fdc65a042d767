"""From a kernel's file and variant to machine code.

A kernel declares its variants in its opening comment, one macro to a line, as in
``* variant REAL: float double``, or several together, as in ``* variant A,B: 1,2 3,4``. A line with
the same macros continues their list. Only declared ones are built, so the list that the tests
compile is complete.

A kernel that includes "function.h" is completed by a program: a header generated from a user's
function. It compiles for a GPU and, as C, for the CPU. A program's code stays loaded for as long
as its `Header` lives, so a call must hold that until it returns.
"""

import contextlib
import functools
import itertools
import logging
import re
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from gpuint import _core
from gpuint._base.errors import CompileError
from gpuint._compilers import nvrtc

sources = functools.cache(_core.kernel_sources)

FUNCTION_HEADER = "function.h"


class Header(str):
    """A generated header, which owns the code that is made of it."""

    number: int  # by which the runtime knows it, from 1
    unloaders: list[Callable[[], object]]


_numbers = itertools.count(1)
_programs: dict[str, weakref.ref[Header]] = {}
_headers: weakref.WeakValueDictionary[int, Header] = weakref.WeakValueDictionary()
_orphans: list[list[Callable[[], object]]] = []  # the unloaders of headers that have died


class Compiler(Protocol):
    """NVRTC, or the host's C compiler."""

    def compile(self, file: str, sources: Mapping[str, bytes], options: Sequence[str]) -> bytes:
        """Return machine code for `file`, one of `sources`."""


def register(text: str) -> Header:
    """Return the header with this text. The code of those that have died is unloaded first.

    That may wait for a GPU, so it is not done where they die, which could be anywhere.
    """
    with contextlib.suppress(IndexError):
        while True:
            for unload in _orphans.pop():
                unload()
    header = Header(text)
    header.number = next(_numbers)
    header.unloaders = [functools.partial(_core.unload_program, header.number)]
    _headers[header.number] = header
    # Threads that race agree by setdefault. A fork could copy a lock.
    known = _programs.setdefault(text, weakref.ref(header, lambda _: _programs.pop(text, None)))()
    if known is None or known is header:  # None if it is dying in another thread
        weakref.finalize(header, _orphans.append, header.unloaders)
        return header
    return known


def header_of(program: int) -> str:
    """Return a registered header."""
    return _headers[program]


def needs_function(file: str) -> bool:
    """Return whether a file includes "function.h", itself or through other headers."""
    reached = [file]
    for name in reached:
        included = re.findall(r'#include "(.+)"', sources().get(name, b"").decode())
        reached += set(included).difference(reached)
    return FUNCTION_HEADER in reached


def variants(file: str) -> list[str]:
    """Return a kernel's variants, each written as "REAL=float OUTPUTS=4"."""
    declared = re.findall(r"^ \* variant ([\w,]+): (.+)$", sources()[file].decode(), re.MULTILINE)
    choices: dict[str, list[str]] = {}
    for macros, values in declared:
        choices.setdefault(macros, []).extend(
            " ".join(map("{}={}".format, macros.split(","), each.split(",")))
            for each in values.split()
        )
    return [" ".join(choice) for choice in itertools.product(*choices.values())]


def options(variant: str, architecture: int, *, program: bool = False) -> list[str]:
    """Return NVRTC's options. In a program, every product is rounded, as it is in Python."""
    flags = [f"--gpu-architecture=sm_{architecture}", "--std=c++17"]
    flags.append("--fmad=false" if program or variant == "FMAD=0" else "-lineinfo")
    return flags + [f"-D{definition}" for definition in variant.split()]


def run_compiler(
    compiler: Compiler, file: str, files: Mapping[str, bytes], flags: Sequence[str]
) -> bytes:
    """Compile. Every compilation for either processor passes through here, and no cache hit."""
    logging.getLogger("gpuint").debug("compiling %s with %s", file, compiler)
    return compiler.compile(file, files, flags)


def _fetch(
    compiler: Compiler, identity: Sequence[str], file: str, program: int, flags: Sequence[str]
) -> bytes:
    from gpuint._compilers import cache

    files = dict(sources())
    if program:
        files[FUNCTION_HEADER] = _headers[program].encode()
    key = [text.encode(errors="surrogateescape") for text in (*identity, file, *flags)]
    return cache.fetch([*key, *files.values()], lambda: run_compiler(compiler, file, files, flags))


def build(file: str, variant: str, architecture: int, program: int = 0) -> bytes:
    """Return machine code for a GPU, from the cache if it is there. The runtime calls this."""
    if variant not in variants(file):
        raise CompileError(f"{file} does not declare the variant {variant!r}")
    copy = nvrtc.chosen.get(architecture) or nvrtc.find()
    assert copy is not None, "a GPU is used only after devices.py has found NVRTC"
    flags = options(variant, architecture, program=program != 0)
    return _fetch(copy, [str(copy), copy.path], file, program, flags)


def load_task(file: str, program: int) -> int:
    """Return the address of a kernel's task for the CPU. The runtime calls this."""
    from gpuint._compilers import host_compiler, host_loader

    compiler = host_compiler.find()
    code = _fetch(compiler, compiler.identity(), file, program, host_compiler.options())
    address, unload = host_loader.load(code, file.rpartition("/")[2].removesuffix(".cu"))
    _headers[program].unloaders.append(unload)
    return address
