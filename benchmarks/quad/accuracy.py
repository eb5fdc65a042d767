"""How often a million random integrals come out wrong or flagged, beside SciPy on a sample.

Each family is compiled by itself, as a user would write it. The times leave that out.
"""

import concurrent.futures
import dataclasses
import itertools
import math
import os
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import integrate

import gpuint
from benchmarks import harness
from tests.reference.random_integrals import TOLERANCES, Draws, families, score, solve

HEADING = (
    "| Integrals | rtol | By | Draws | Wrong with OK | Flagged within reach | Flagged otherwise "
    "| Time |\n|---|--:|---|--:|--:|--:|--:|--:|"
)
COUNTS = {"1-D": 996_000, "nested": 3_000, "cubature": 1_000, "waves": 150_000}
SCIPY_SECONDS = 4  # for each row
PATIENCE = 0.5  # seconds for one of SciPy's integrals, after which it counts as flagged


@dataclasses.dataclass
class Tally(harness.Tally):
    """Also tells the draws that are within reach from the rest."""

    due: int = 0
    excused: int = 0
    seconds: float = 0.0

    def add(self, draws: Draws, value: Any, is_ok: Any, seconds: float) -> None:
        self.draws += len(draws)
        self.seconds += seconds
        for name, indices in score(draws, value, is_ok, self.rtol)._asdict().items():
            setattr(self, name, getattr(self, name) + len(indices))

    def last_cells(self) -> list[str]:
        return [
            f"{self.flagged / max(self.due, 1):.2%} of {self.due:,}",
            f"{self.excused:,} of {self.draws - self.due:,}",
            f"{self.seconds:.2f} s",
        ]


def draw_group(group: str, count: int) -> list[Draws]:
    members = families(group=group)
    shares = sum(family.share for family in members)
    return [family.draw(1, math.ceil(count * family.share / shares)) for family in members]


def compile_all(draws: list[Draws], device: str) -> None:
    with warnings.catch_warnings(), concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        warnings.simplefilter("ignore", gpuint.AccuracyWarning)
        list(pool.map(lambda some: solve(some[:256], 0.5, device), draws))


def our_tally(draws: list[Draws], rtol: float, device: str) -> Tally:
    tally = Tally(draws[0].family.group, rtol, "gpuint")
    for some in draws:
        start = time.perf_counter()
        value, status = solve(some, rtol, device)
        tally.add(some, value, status == gpuint.Status.OK, time.perf_counter() - start)
    return tally


def scipy_answer(draws: Draws, index: int, rtol: float) -> tuple[float, bool]:
    """Return the value from `nquad`, which is `quad` or `dblquad`, and whether it did not warn."""
    f, limits = draws.plain(index)
    deadline = time.perf_counter() + PATIENCE

    def watched(*innermost_first: float) -> float:
        if time.perf_counter() > deadline:
            raise TimeoutError
        return f(*innermost_first[::-1])

    options = {"epsabs": 0, "epsrel": rtol, "limit": 2000}
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("error", integrate.IntegrationWarning)
        try:
            value = integrate.nquad(watched, limits[::-1], opts=options)[0]
        except (integrate.IntegrationWarning, TimeoutError):
            return math.nan, False
    return value, math.isfinite(value)


def scipy_tally(draws: list[Draws], rtol: float) -> Tally:
    """Take one draw of each family in turn, until the time is spent."""
    tally = Tally(draws[0].family.group, rtol, "SciPy")
    for index in itertools.count():
        remaining = [some for some in draws if index < len(some)]
        if not remaining or tally.seconds > SCIPY_SECONDS:
            break
        for some in remaining:
            start = time.perf_counter()
            value, is_ok = scipy_answer(some, index, rtol)
            tally.add(some[[index]], value, np.array([is_ok]), time.perf_counter() - start)
    return tally


def run(device: str) -> Iterator[Tally]:
    for group, count in COUNTS.items():
        draws = draw_group(group, count)
        compile_all(draws, device)
        for rtol in TOLERANCES[group]:
            yield our_tally(draws, rtol, device)
            if harness.WITH_PEERS and device == "cpu":
                yield scipy_tally(draws, rtol)
