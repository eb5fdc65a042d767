"""Compile each kernel that includes "function.h" for the CPU. A warning counts as an error.

python -m scripts.check_programs gcc clang
"""

import sys

from gpuint import CompileError
from gpuint._compilers import host_compiler, kernels
from scripts.sample_programs import ON_CPU, USES, sources_for

WARNINGS = ["-Wall", "-Wextra", "-Werror"]
PLANTED = b"void planted(int unused) {}"


def complaint(compiler: str, file: str, sources: dict[str, bytes]) -> str | None:
    # Some of gcc's warnings come from its optimiser, and none of clang's.
    options = host_compiler.options() + WARNINGS + ["-O0"] * (compiler == "clang")
    try:
        host_compiler.HostCompiler((compiler,), ()).compile(file, sources, options)
    except CompileError as error:
        return str(error)
    return None


def is_clean(compiler: str) -> bool:
    files = [f for f in kernels.sources() if f.endswith(".cu") and kernels.needs_function(f)]
    # It follows a sample header, whose excuse for unused parameters must have ended.
    planted = {**sources_for(files[0]), "planted.c": b'#include "function.h"\n' + PLANTED}
    if "unused-parameter" not in str(said := complaint(compiler, "planted.c", planted)):
        sys.exit(f"The check missed the planted unused parameter. It said: {said}")
    files = [*{(ON_CPU.get(file, file), USES[file]): file for file in files}.values()]
    complaints = (complaint(compiler, ON_CPU.get(file, file), sources_for(file)) for file in files)
    failures = [*filter(None, complaints)]
    for failure in failures:
        print(failure)
    print(f"{compiler}: {len(files) - len(failures)} of {len(files)} programs are clean")
    return not failures


if __name__ == "__main__":
    verdicts = [is_clean(compiler) for compiler in sys.argv[1:]]
    sys.exit(0 if verdicts and all(verdicts) else 1)
