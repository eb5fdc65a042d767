"""What a function of csrc/maths/functions.h needs elsewhere. A new one fails until it has all."""

import re

import pytest

from gpuint._ir.operations import LIBRARY
from tests.maths.cases import CASES
from tests.maths.harness import CSRC

ENTRIES = {
    "csrc/function/bounds_of_functions.h": r"^(?:GI_\w+\(|GI_INLINE gi_bound gi_bound_)(\w+)",
    "gpuint/_passes/derivatives.py": r'^    "(\w+)": \[',
    "docs/functions.md": r"\w+",
}


@pytest.mark.parametrize("path", ENTRIES)
def test_every_function_has_its_entry(path):
    names = re.findall(ENTRIES[path], (CSRC.parent / path).read_text(), re.MULTILINE)
    assert not LIBRARY.difference(names), f"add these to {path}"


def test_the_functions_that_are_traced_are_those_with_cases():
    assert set(CASES) == LIBRARY
