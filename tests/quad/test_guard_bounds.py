"""Each function's bound must hold its values, or the guard would miss a window at some level."""

import numpy as np
from scipy import special

from gpuint._ir.operations import LIBRARY, SPECIAL
from tests.special.harness import check_bounds

POSITIVE = "log log2 log10 log1p sqrt"
UNIT = "arcsin arccos arctanh ndtri"
APART = "arccosh power hypot arctan2 fmod logaddexp"  # in the last of FUNCTIONS
WIDE = [
    *sorted({*map(str, LIBRARY - SPECIAL)} - {*f"{POSITIVE} {UNIT} {APART}".split()}),
    "absolute",
    "square",
    "reciprocal",
]


def named(name, scale, shift):
    function = getattr(np, name) if hasattr(np, name) and name != "i0" else getattr(special, name)
    return lambda x: function(scale * x + shift)


FUNCTIONS = {
    **{name: named(name, 1.9, -2.7) for name in WIDE},
    **{name: named(name, -2, 6) for name in POSITIVE.split()},
    **{name: named(name, 1 / 3, 0) for name in UNIT.split()},
    "arccosh": named("arccosh", 1, 1),
    "odd power": lambda x: (x - 1.3) ** -3.0,
    "two powers": lambda x: x**x + (x - 1) ** 2.0,
    "hypot": lambda x: np.hypot(x - 1, 2 - x),
    "logaddexp": lambda x: np.logaddexp(3 * x - 4, 1 - x),
    "arctan2": lambda x: np.arctan2(x - 1, np.cos(2 * x)),
    "remainder": lambda x: (2 * x - 3) % 1.7,
    "choices": lambda x: np.copysign(np.maximum(x, 2 - x), np.minimum(x - 1, 2 - x)),
}


def test_a_thin_window_is_found_through_every_function(fast_device):
    check_bounds(FUNCTIONS, fast_device)
