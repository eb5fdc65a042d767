"""Compile every variant of every kernel with a real NVRTC. A warning counts as an error.

    python -m scripts.check_kernels path/to/libnvrtc.so.12 oldest [sampled/weighted_sum.cu ...]

A kernel that includes "function.h" gets a sample of that from sample_programs.py. Enough variants
to cover each pair of definitions are optimised, and the others are not.

It needs no GPU. The emulator's driver stands by, only to prove that compiling never calls one:
an NVRTC that tries either crashes on it or is counted.
"""

import argparse
import ctypes
import itertools
import os
import re
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from gpuint import CompileError
from gpuint._compilers import kernels
from gpuint._compilers.nvrtc import Nvrtc
from gpuint._device.devices import OLDEST_ARCHITECTURE
from scripts.sample_programs import sources_for, sources_for_groups
from tests import emulator

# An error and a warning. The check must name both, or its silence about the kernels means nothing.
PLANTED = {
    "undeclared": b"__global__ void planted(int *out) { *out = undeclared; }",
    "unused": b"__global__ void planted(int *out) { int unused; *out = 0; }",
}

# Since NVRTC 12.9. It still parses and assembles everything, in a third of the time.
UNOPTIMISED = ["--Ofast-compile=max"]

# Of the kernels with a user's function only these are optimised. The rest would take minutes.
OPTIMISED_PROGRAMS = [
    "qmc/sample_cube.cu",
    "qmc/sample_mixture.cu",
    "stencil/advance.cu",
    "stencil/fuse.cu",
    "ode/solve.cu",
]

# NVRTC 12.9 says this of sm_60 whatever the source.
DEPRECATION = re.compile(r"nvrtc: warning: Architectures prior to \S+ are deprecated.*")


class StrictNvrtc(Nvrtc):
    """Refuses the machine code of a program that drew a warning."""

    def _read(self, program: ctypes.c_void_p, what: str) -> bytes:
        log = super()._read(program, "ProgramLog").decode(errors="replace")
        if what == "CUBIN" and (warnings := DEPRECATION.sub("", log).strip("\0\n ")):
            raise CompileError(warnings)
        return super()._read(program, what)

    def complaint(
        self, file: str, variant: str, architecture: int, sources: Mapping[str, bytes], quick: bool
    ) -> str | None:
        is_program = kernels.FUNCTION_HEADER in sources
        options = kernels.options(variant, architecture, program=is_program)
        if quick and self.version >= (12, 9):
            options += UNOPTIMISED
        try:
            self.compile(file, sources, options)
        except CompileError as error:
            return f"{file} [{variant}]: {error}"
        return None


def cover_pairs(variants: list[str]) -> list[str]:
    """Return a few variants in which every two definitions meet, if they do in any."""
    unmet = {
        variant: set(itertools.combinations_with_replacement(variant.split() or [""], 2))
        for variant in variants
    }
    chosen = []
    while any(unmet.values()):
        chosen.append(max(unmet, key=lambda variant: len(unmet[variant])))
        unmet = {variant: pairs - unmet[chosen[-1]] for variant, pairs in unmet.items()}
    return chosen


def main() -> None:
    sources = kernels.sources()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument("architecture", choices=["oldest", "newest"])
    parser.add_argument("files", nargs="*", default=[f for f in sources if f.endswith(".cu")])
    parser.add_argument("--pairs", action="store_true", help="only cover each pair of definitions")
    parser.add_argument("--quick", action="store_true", help="optimise no variant")
    asked = parser.parse_args()
    choose = cover_pairs if asked.pairs else list

    driver = emulator.load(nvrtc=False)
    nvrtc = StrictNvrtc(asked.library)
    architecture = (
        OLDEST_ARCHITECTURE if asked.architecture == "oldest" else nvrtc.architectures[-1]
    )
    for (fault, source), quick in itertools.product(PLANTED.items(), [False, True]):
        said = nvrtc.complaint("planted.cu", "", architecture, {"planted.cu": source}, quick)
        if fault not in str(said):
            sys.exit(f"The check missed the planted {fault} variable. It said: {said}")

    jobs = []
    for file in asked.files:
        variants = kernels.variants(file)
        is_slow = kernels.needs_function(file) and file not in OPTIMISED_PROGRAMS
        optimised = [] if asked.quick or is_slow else cover_pairs(variants)
        jobs += [
            (file, variant, architecture, sources_for(file), variant not in optimised)
            for variant in choose(variants)
        ]
        jobs += [(file, "", architecture, each, True) for each in sources_for_groups(file)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = [*filter(None, pool.map(lambda job: nvrtc.complaint(*job), jobs))]
    for failure in failures:
        print(failure)
    print(
        f"{nvrtc}, sm_{architecture}: {len(jobs) - len(failures)} of {len(jobs)} variants are clean"
    )
    if driver.calls:
        sys.exit(f"{nvrtc} called the driver while it compiled.")
    sys.exit(1 if failures or not jobs else 0)


if __name__ == "__main__":
    main()
