"""Build gpuint._core, with the kernels' sources embedded. pyproject.toml holds the rest."""

import os
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CSRC = Path("csrc")
NAMED_BY_GENERATED_CODE = [
    "function/support.h",
    "function/single.h",
    "quad/descent.h",
    "quad/inner.h",
    "quad/inner_logarithm.h",
    "quad/integrand.h",
    "quad/logarithm.h",
    "quad/steady.h",
    "quad/suspects.h",
    "quad/joint.h",
    "quad/pieces.h",
    "quad/walk.h",
    "ode/paths.h",
    "ode/rows.h",
    "ode/solver.h",
    "ode/entry.h",
    "ode/bounds.h",
    "stencil/cells.h",
    "stencil/rule.h",
]
SOBOL_RECORDS = CSRC / "qmc/joe_kuo.bin"

# Fast maths breaks NaN handling and exact sums. CFLAGS may ask for it, and it is Intel's default.
FLAGS = [
    "-std=gnu11",
    "-O3",
    "-g0",  # Python's own flags ask for debugging information, which is most of a wheel's size
    "-fno-fast-math",  # before the flags that it resets
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fno-wrapv",
    "-ffp-contract=fast",
    "-fvisibility=hidden",
    "-Wall",
    "-Wextra",
]

# Each undoes a flag that links start-up code, which turns off subnormals for the whole process.
LINK_FLAGS = ["-O3", "-fno-fast-math", "-fno-unsafe-math-optimizations"]

# For sanitizers and -Werror. Unlike CFLAGS, these come last, so they can override -O3.
EXTRA_FLAGS = shlex.split(os.environ.get("GPUINT_CFLAGS", ""))


def kernel_sources() -> list[Path]:
    """Return every kernel, and the headers that they include, less the generated one."""
    named = [*map(CSRC.joinpath, NAMED_BY_GENERATED_CODE), *CSRC.glob("special/*.h")]
    found, pending = set(), [*CSRC.glob("*/*.cu"), *named]
    while pending:
        path = pending.pop()
        if path not in found:
            found.add(path)
            included = re.findall(r'#include "(.+)"', path.read_text())
            pending += [CSRC / name for name in included if name != "function.h"]
    return sorted(found)


def literal(path: Path) -> str:
    """Return a file's bytes as a C string."""
    return '"' + "".join(f"\\{byte:o}" for byte in path.read_bytes()) + '"'


def embed(paths: list[Path]) -> str:
    """Return C source that holds each file's name and text, and the Sobol direction numbers."""
    entries = [f'{{"{path.relative_to(CSRC).as_posix()}", {literal(path)}}},\n' for path in paths]
    return (
        f"const char *const gi_kernel_sources[][2] = {{\n{''.join(entries)}{{0, 0}}}};\n"
        f"const unsigned char gi_sobol_records[] = {literal(SOBOL_RECORDS)};\n"
    )


class Build(build_ext):
    """Embeds the kernels, and compiles the files side by side."""

    def get_ext_filename(self, fullname: str) -> str:
        """Give the suffix that every Python knows. From 3.15 the default names the platform too."""
        return fullname.replace(".", os.sep) + ".abi3.so"

    def build_extension(self, ext: Extension) -> None:
        embedded = Path(self.build_temp, "kernel_sources.c")
        embedded.parent.mkdir(parents=True, exist_ok=True)
        text = embed(kernel_sources())
        if not embedded.exists() or embedded.read_text() != text:
            embedded.write_text(text)
        compile_in_turn = self.compiler.compile

        def compile_together(sources: list[str], **options: Any) -> list[str]:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                files = [*sources, str(embedded)]
                return list(pool.map(lambda file: compile_in_turn([file], **options)[0], files))

        self.compiler.compile = compile_together
        super().build_extension(ext)


core = Extension(
    "gpuint._core",
    sources=sorted(map(str, CSRC.glob("*/*.c"))),
    depends=sorted(map(str, [*CSRC.glob("*/*.h"), *CSRC.glob("*/*.cu"), SOBOL_RECORDS])),
    include_dirs=[str(CSRC), numpy.get_include()],
    define_macros=[("Py_LIMITED_API", "0x030A0000"), ("_GNU_SOURCE", "1")],
    extra_compile_args=FLAGS + EXTRA_FLAGS,
    extra_link_args=LINK_FLAGS + EXTRA_FLAGS,
    libraries=["dl", "m", "pthread"],
    py_limited_api=True,
)

setup(
    ext_modules=[core],
    cmdclass={"build_ext": Build},
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
