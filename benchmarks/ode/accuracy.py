"""How often random systems of ODEs come out wrong or flagged, beside SciPy on a sample."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp

from benchmarks import harness
from tests.reference.random_odes import TOLERANCES, Draws, families, score, solve

HEADING = "| Systems | rtol | By | Draws | Wrong with OK | Flagged |\n|---|--:|---|--:|--:|--:|"
COUNTS = {"dopri5": 1000, "dop853": 1000, "rodas": 200}  # of each family
SCIPY_COUNT = 5


class Tally(harness.Tally):
    def add(self, draws: Draws, y: Any, is_ok: Any) -> None:
        wrong, flagged = score(draws, y, is_ok, self.rtol)
        self.draws += len(draws)
        self.wrong += len(wrong)
        self.flagged += len(flagged)


def by_scipy(draws: Draws, rtol: float) -> tuple[Any, Any]:
    """Return the ends by RK45, with an atol in each component's unit, and which succeeded."""

    def event(t: float, y: Any, *args: Any) -> Any:
        return draws.family.event(t, y, *args)

    event.terminal = True  # type: ignore[attr-defined]
    results = []
    for t_span, y0, args in map(draws.plain, range(len(draws))):
        options = {"args": args, "rtol": rtol, "atol": 0.01 * rtol * abs(args[2])}
        with np.errstate(all="ignore"):
            events = event if draws.family.zero else None
            results.append(solve_ivp(draws.family.f, t_span, y0, events=events, **options))
    return np.array([r.y[:, -1] for r in results]), np.array([r.success for r in results])


def run(device: str) -> Iterator[Tally]:
    for group, some in itertools.groupby(families(), lambda family: family.group):
        members = list(some)
        for rtol in TOLERANCES:
            for method, count in COUNTS.items():
                tally = Tally(group, rtol, method)
                for draws in (family.draw(1, count) for family in members):
                    tally.add(draws, *solve(draws, method, rtol, device))
                yield tally
            if harness.WITH_PEERS and device == "cpu":
                tally = Tally(group, rtol, "SciPy")
                for draws in (family.draw(1, SCIPY_COUNT) for family in members):
                    tally.add(draws, *by_scipy(draws, rtol))
                yield tally
