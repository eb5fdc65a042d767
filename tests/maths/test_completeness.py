"""What a record of the table of operations needs elsewhere. A new one fails until it has all."""

import re
import subprocess

import pytest
from scipy import special

from gpuint._ir.operations import LIBRARY, SPECIAL, Op
from gpuint._ir.records import Derivative
from gpuint._trace import substitutes, tracing
from gpuint._trace.scalars import REAL
from gpuint._trace.values import FUNCTIONS
from tests.maths.cases import CASES
from tests.maths.harness import COMPILER, CSRC


@pytest.mark.parametrize("header", sorted({op.header for op in LIBRARY}))
def test_every_function_has_its_code_and_its_bound(header):
    forms = ("gi_fn_{}", "gi_fn_{}_lanes", "gi_bound_{}")
    own = [op for op in LIBRARY if op.header == header]
    uses = "".join(f"(void){form.format(op)};\n" for op in own for form in forms)
    last = f"special/{header}" if header else "function/bounds"
    includes = f'#include "function/support.h"\n#include "{last}.h"\n'
    source = f"{includes}void use(void) {{\n{uses}}}\n"
    macros = ["-DGI_CPU_LANES=8", "-DGI_DIMENSIONS=1", "-DGI_INHERITS=0"]
    command = [*COMPILER, "-std=gnu11", "-fsyntax-only", f"-I{CSRC}", *macros, "-xc", "-"]
    done = subprocess.run(command, input=source, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr


def test_a_derivative_has_a_partial_for_each_operand():
    for op in Op:
        if op in LIBRARY or not isinstance(op.derivative, Derivative):
            assert len(op.derivative) == len(op.operands.split()), op


def test_the_manual_lists_every_function():
    page = "".join(
        (CSRC.parent / f"docs/{name}.md").read_text() for name in ("functions", "special")
    )
    assert tracing.scipy  # which has filled the two lists
    names = {name for name in FUNCTIONS if name in special.__all__}
    names |= {path for home, path, _ in substitutes.LIBRARY if home == "scipy.special"}
    operators = {"invert", "bitwise_and", "bitwise_or", "bitwise_xor"}
    assert {*REAL, *names} - operators <= set(re.findall(r"\w+", page))


def test_the_functions_that_are_traced_are_those_with_cases():
    assert set(CASES) == set(map(str, LIBRARY - SPECIAL))
    assert all(len(CASES[str(op)].args) == len(op.operands.split()) for op in LIBRARY - SPECIAL)
