"""Seeded random integrals with exact values: closed forms under changes of variable.

    draws = [family.draw(seed=0, count=100) for family in families("gaussian/")]
    for some, (value, status) in zip(draws, solve(draws, 1e-6, "cpu")):
        for index in score(some, value, status == 0, 1e-6).wrong:
            print(some.describe(index))

shapes     integrands in u, and their antiderivatives
maps       the changes of variable from x to u
single     each shape under each map, with its exact value and the accuracy that float64 allows
multiple   iterated integrals and cubatures
waves      sines, cosines and Bessel functions times amplitudes
forms      weights and logarithms, which solve themselves
solving    gpuint's answers, and their score
"""

import re

from tests.reference.random_integrals import multiple, single, waves
from tests.reference.random_integrals.draws import Draws, Family
from tests.reference.random_integrals.solving import Score, score, solve

__all__ = ["TOLERANCES", "Draws", "Family", "Score", "families", "score", "solve"]

TOLERANCES = {
    "1-D": (1e-3, 1e-6, 1e-10),
    "nested": (1e-3, 1e-6, 1e-10),
    "cubature": (1e-2, 1e-4, 1e-6),
    "waves": (1e-3, 1e-6, 1e-10),
}


def families(pattern="", group=None):
    """Return the families of a group, or of all, in whose names a regular expression is found."""
    return [
        family
        for family in (*single.FAMILIES.values(), *multiple.FAMILIES, *waves.FAMILIES)
        if re.search(pattern, family.name) and group in (None, family.group)
    ]
