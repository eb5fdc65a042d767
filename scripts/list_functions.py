"""Rewrite the row of docs/functions.md that lists SciPy's functions, from the tracer's own list."""

from pathlib import Path

import numpy as np
from scipy import special

from gpuint._trace.scalars import REAL

PAGE = Path(__file__).parents[1] / "docs/functions.md"
HEAD = "| `scipy.special` | | "


def row() -> str:
    names = (n for n in REAL if hasattr(special, n) and not isinstance(vars(np).get(n), np.ufunc))
    own = sorted(name for name in names if getattr(special, name) is not vars(np).get(name))
    return f"{HEAD}`{' '.join(own)}` |\n"


if __name__ == "__main__":
    lines = PAGE.read_text().splitlines(keepends=True)
    PAGE.write_text("".join(row() if line.startswith(HEAD) else line for line in lines))
