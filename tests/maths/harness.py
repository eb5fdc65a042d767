"""Compiles csrc/maths/functions.h as generated code is compiled, and calls it through ctypes."""

import ctypes
import os
import shlex
import subprocess
from pathlib import Path

import numpy as np

from tests.maths.cases import CASES

CSRC = Path(__file__).parents[2] / "csrc"
COMPILER = shlex.split(os.environ.get("CC", "cc"))
FLAGS = ["-std=gnu11", "-O2", "-ftree-vectorize", "-ffp-contract=off", "-fno-math-errno"]
FLAGS += ["-fno-trapping-math", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", f"-I{CSRC}"]
LANES = 24

LOOPS = """
void scalar_{name}(long n, double *out, const double *a, const double *b) {{
    (void)b;
    for (long i = 0; i < n; i++)
        out[i] = gi_fn_{name}({values});
}}
void lanes_{name}(long n, double *out, const double *a, const double *b) {{
    (void)b;
    for (long i = 0; i < n; i += GI_LANES)
        gi_fn_{name}_lanes(out + i, {addresses});
}}
"""


class Library:
    def __init__(self, folder, flags):
        source = f'#define GI_LANES {LANES}\n#include "maths/functions.h"\n'
        for name, case in CASES.items():
            operands = "ab"[: len(case.args)]
            values = ", ".join(f"{operand}[i]" for operand in operands)
            addresses = ", ".join(f"{operand} + i" for operand in operands)
            source += LOOPS.format(name=name, values=values, addresses=addresses)
        path = folder / "functions.so"
        command = [*COMPILER, *FLAGS, *flags, "-xc", "-", "-o", path, "-lm"]
        subprocess.run(command, input=source, text=True, check=True)
        self.loaded = ctypes.CDLL(str(path))

    def call(self, form, name, *args):
        count = len(args[0])
        args = [np.resize(arg, count + -count % LANES) for arg in args]
        out = np.empty_like(args[0])
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in (out, args[0], args[-1])]
        self.loaded[f"{form}_{name}"](ctypes.c_long(len(out)), *pointers)
        return out[:count]
