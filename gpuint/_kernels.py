"""From a kernel's file and variant to machine code.

A kernel declares its variants in its opening comment, one macro to a line, as in
``* variant REAL: float double``, or several together, as in ``* variant A,B: 1,2 3,4``. Only
declared ones are built, so the list that the tests compile is complete.
"""

import functools
import itertools
import re

from gpuint import _core, _nvrtc
from gpuint._errors import CompileError

sources = functools.cache(_core.kernel_sources)


def variants(file: str) -> list[str]:
    """Return a kernel's variants, each written as "REAL=float OUTPUTS=4"."""
    declared = re.findall(r"^ \* variant ([\w,]+): (.+)$", sources()[file].decode(), re.MULTILINE)
    choices = [
        [
            " ".join(map("{}={}".format, macros.split(","), each.split(",")))
            for each in values.split()
        ]
        for macros, values in declared
    ]
    return [" ".join(choice) for choice in itertools.product(*choices)]


def options(variant: str, architecture: int) -> list[str]:
    """Return NVRTC's options."""
    definitions = [f"-D{definition}" for definition in variant.split()]
    return [f"--gpu-architecture=sm_{architecture}", "--std=c++17", "-lineinfo", *definitions]


def build(file: str, variant: str, architecture: int) -> bytes:
    """Return machine code, from the cache if it is there. The runtime calls this."""
    from gpuint import _cache

    if variant not in variants(file):
        raise CompileError(f"{file} does not declare the variant {variant!r}")
    nvrtc = _nvrtc.find()
    assert nvrtc is not None, "a GPU is used only after _devices has found NVRTC"
    flags = options(variant, architecture)
    key = [text.encode() for text in (str(nvrtc), nvrtc.path, file, *flags)]
    return _cache.fetch([*key, *sources().values()], lambda: nvrtc.compile(file, sources(), flags))
