"""Run clang-tidy on the files named, or on all C and every kernel.

A kernel is read as C++ with the emulator's builtins, in its first and its last variant. One that
includes "function.h" gets a sample of that, and is read as C too.
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy

from gpuint._compilers import kernels
from scripts.sample_programs import ON_CPU, sources_for, sources_for_groups

COMMON = ["-Icsrc", "-Wall", "-Wextra"]
C = ["-std=gnu11", "-D_GNU_SOURCE", "-DPy_LIMITED_API=0x030A0000"]
C += ["-isystem", sysconfig.get_path("include"), "-isystem", numpy.get_include()]
CUDA = ["-xc++", "-std=c++17", "-nostdinc", "-include", "tests/emulator/builtins.hpp"]
CUDA += ["-D__CUDA_ARCH__=900"]
# What one variant leaves unused, another reads.
KERNEL_CHECKS = "--checks=-clang-analyzer-deadcode.DeadStores"
# The analyzer spends its whole budget, by default 225000 nodes, on any function with a few loops.
BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=75000"]
# In generated code the paths differ only by a value.
SHALLOW = [*BUDGET[:-1], "max-nodes=40000"]


def commands(path: Path, scratch: Path) -> list[list[str]]:
    tidy = [str(Path(sys.executable).with_name("clang-tidy")), "--quiet", str(path)]
    if path.suffix == ".c":
        return [[*tidy, "--", *COMMON, *BUDGET, *C]]
    file = path.relative_to("csrc").as_posix()
    if kernels.needs_function(file):
        flags = []
        for k, sources in enumerate([sources_for(file), *sources_for_groups(file)]):
            folder, name = scratch / f"{path.stem}{k}", kernels.FUNCTION_HEADER
            folder.mkdir()
            (folder / name).write_bytes(sources[name])
            flags.append([KERNEL_CHECKS, "--", *COMMON, *SHALLOW, f"-I{folder}"])
        on_cpu = [*tidy[:-1], f"csrc/{ON_CPU.get(file, file)}", *flags[0], "-xc", "-std=gnu11"]
        return [*([*tidy, *each, *CUDA] for each in flags), on_cpu]
    variants = kernels.variants(file)
    return [
        [
            *tidy,
            KERNEL_CHECKS,
            "--",
            *COMMON,
            *BUDGET,
            *CUDA,
            *(f"-D{definition}" for definition in variant.split()),
        ]
        for variant in {variants[0], variants[-1]}
    ]


def is_clean(command: list[str]) -> bool:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout or done.stderr)
    return done.returncode == 0


def main() -> None:
    patterns = sys.argv[1:] or ["csrc/*/*.c", "csrc/*/*.cu", "tests/*/*.c"]
    paths = [path for pattern in patterns for path in sorted(Path().glob(pattern))]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = [each for path in paths for each in commands(path, Path(scratch))]
        clean = list(pool.map(is_clean, runs))
    print(f"clang-tidy: {sum(clean)} of {len(clean)} runs are clean")
    sys.exit(0 if clean and all(clean) else 1)


if __name__ == "__main__":
    main()
