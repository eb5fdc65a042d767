"""Each function's bound must hold its values, or the guard would miss a window at some level."""

import numpy as np
from scipy import special

import gpuint
from gpuint._ir.operations import LIBRARY

A, B = 0.1, 2.9

POSITIVE = "log log2 log10 log1p sqrt"
UNIT = "arcsin arccos arctanh ndtri"
APART = "arccosh jv spherical_jn power hypot arctan2 fmod logaddexp"  # in the last of FUNCTIONS
WIDE = [
    *sorted({*map(str, LIBRARY)} - {*f"{POSITIVE} {UNIT} {APART}".split()}),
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
    "jv": lambda x: special.jv(3, 6 * x - 5),
    "spherical_jn": lambda x: special.spherical_jn(2, 5 * x),
    "odd power": lambda x: (x - 1.3) ** -3.0,
    "two powers": lambda x: x**x + (x - 1) ** 2.0,
    "hypot": lambda x: np.hypot(x - 1, 2 - x),
    "logaddexp": lambda x: np.logaddexp(3 * x - 4, 1 - x),
    "arctan2": lambda x: np.arctan2(x - 1, np.cos(2 * x)),
    "remainder": lambda x: (2 * x - 3) % 1.7,
    "choices": lambda x: np.copysign(np.maximum(x, 2 - x), np.minimum(x - 1, 2 - x)),
}


def half_height(level):
    return 1e-6 * abs(level)


def time_at_level(g, level):
    """Return the length of all the windows in which g is within `half_height` of a level."""
    grid = np.linspace(A, B, 2001)
    total = 0
    for i in np.flatnonzero(np.diff(g(grid) > level)):
        low, high = grid[i : i + 2]
        for _ in range(34):
            root = (low + high) / 2
            low, high = (root, high) if (g(root) > level) == (g(low) > level) else (low, root)
        if abs(g(root) - level) < half_height(level):  # and not a jump or a pole
            total += 2 * half_height(level) * 2e-6 / abs(g(root + 1e-6) - g(root - 1e-6))
    return total


def test_a_thin_window_is_found_through_every_function(fast_device):
    places = np.random.default_rng(4).uniform(0.2, 2.8, 6)
    levels = np.transpose([g(places) for g in FUNCTIONS.values()])

    def windows(x, row):
        pairs = zip(FUNCTIONS.values(), row, strict=True)
        return [abs(g(x) - level) < half_height(level) for g, level in pairs]

    result = gpuint.quad(windows, A, B, (gpuint.whole(levels),), rtol=1e-4, device=fast_device)
    found = np.asarray(result.value)
    for k, (name, g) in enumerate(FUNCTIONS.items()):
        expected = np.array([time_at_level(g, level) for level in levels[:, k]])
        assert np.all(abs(found[:, k] - expected) <= 1e-3 * expected), name
