"""Whether a function is on a worker what it was on the client.

One from a module travels by name, so a worker may have other code for it, or other globals.
"""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from gpuint._base.aliases import Floats
from gpuint._base.context import setting
from gpuint._base.errors import TraceError
from gpuint._launch.plan import Plan, witness


class Likeness(NamedTuple):
    """A trace's code, and its numbers with two sums for each of its tables."""

    code: str
    numbers: Floats


def likeness(plan: Plan) -> Likeness:
    """Describe a plan."""
    code = f"{plan.shape} {plan.components} {plan.program.header}"
    numbers = list(plan.graph.numbers)
    with np.errstate(all="ignore"):
        for table in plan.graph.arrays:
            values, ramp = np.nan_to_num(table, posinf=0, neginf=0), np.linspace(1, 2, len(table))
            numbers += [float(part(values, 0) @ ramp) for part in (np.maximum, np.minimum)]
    return Likeness(hashlib.sha256(code.encode()).hexdigest(), np.array(numbers, float))


def is_same(here: Likeness, there: Likeness) -> bool:
    """Say whether they agree, but for the rounding in which two machines' NumPy may differ."""
    fits = here.code == there.code and here.numbers.shape == there.numbers.shape
    return fits and np.allclose(here.numbers, there.numbers, 1e-12, 0, equal_nan=True)


def watching(see: Callable[[Likeness], None]) -> AbstractContextManager[None]:
    """Show the likeness of each call's trace in a block, before it runs."""
    return setting(witness, lambda plan: see(likeness(plan)))


def require_same(here: Likeness, there: Likeness) -> None:
    """Raise unless they agree."""
    if not is_same(here, there):
        raise TraceError(
            "f is not what it was at the call: its module's code or globals differ now, or on this "
            "worker, or it draws random numbers. Pass values that change in args, and restart the "
            "workers after editing a module"
        )
