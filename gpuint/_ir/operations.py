"""The graph's operations."""

import re

from gpuint._compilers import kernels
from gpuint._ir.graph import CHOICES, STEPS

# The operations that maths/functions.h defines, each on a line such as GI_UNARY(exp, gi_exp).
_FUNCTIONS_H = kernels.sources()["maths/functions.h"].decode()


LIBRARY = frozenset(re.findall(r"^GI_\w+\((\w+),", _FUNCTIONS_H, re.MULTILINE))
NONLINEAR = LIBRARY | CHOICES | STEPS | {"sqrt", "absolute", "copysign", "table"}
