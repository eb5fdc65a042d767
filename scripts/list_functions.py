"""Rewrite the row of docs/functions.md that lists SciPy's functions, from the tracer's own list."""

from pathlib import Path

import numpy as np
from scipy import special

from gpuint._trace import substitutes, tracing
from gpuint._trace.values import FUNCTIONS

PAGE = Path(__file__).parents[1] / "docs/functions.md"
HEAD = "| `scipy.special` | | "


def row() -> str:
    assert tracing.scipy  # which has filled the two lists
    own = {name for name in FUNCTIONS if hasattr(special, name) and not hasattr(np, name)} | {"i0"}
    own = sorted(
        own.union(path for home, path, _ in substitutes.LIBRARY if home == "scipy.special")
    )
    return f"{HEAD}`{' '.join(own)}` |\n"


if __name__ == "__main__":
    lines = PAGE.read_text().splitlines(keepends=True)
    PAGE.write_text("".join(row() if line.startswith(HEAD) else line for line in lines))
