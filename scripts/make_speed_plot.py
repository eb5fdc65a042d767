"""Draw docs/performance.png from the rows of docs/performance.md that have a peer."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

DOCS = Path(__file__).parents[1] / "docs"
TITLES = {("H100", "H200"): "On an H100 or H200", ("CPU",): "On two CPU cores"}


def rows(devices: tuple[str, ...]) -> Iterator[tuple[str, float, float]]:
    """Yield each job's name, and its floor's and best peer's times as multiples of gpuint's."""
    for line in (DOCS / "performance.md").read_text().splitlines():
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if len(cells) == 9 and cells[1] in devices and cells[6]:
            work, _, _, _, over_floor, _, speed_up, *_ = cells
            name = re.sub(r"`|, rtol.*|, [\d,]+ (evaluations|angles)", "", work)
            yield name, 1 / float(over_floor or "nan"), float(speed_up)


figure = Figure(figsize=(13, 9), dpi=90, layout="constrained")
for panel, (devices, title) in zip(figure.subplots(1, 2), TITLES.items(), strict=True):
    names, floors, peers = zip(*rows(devices), strict=True)
    places = range(len(names))
    colours = ["tab:blue" if peer >= 1 else "tab:red" for peer in peers]
    panel.barh(places, [peer - 1 for peer in peers], 0.7, 1, color=colours, label="the best peer")
    panel.plot(floors, places, "k|", markeredgewidth=2, label="the floor")
    panel.axvline(1, color="black", linewidth=0.6)
    panel.set(title=title, xscale="log", xlim=(0.03, 5000), ylim=(len(names), -1))
    panel.set_xlabel("time, as a multiple of gpuint's")
    panel.set_xticks(ticks := [0.1, 1, 10, 100, 1000], map(str, ticks))
    panel.set_yticks(places, names, fontsize=8)
    panel.grid(axis="x", alpha=0.3)
    panel.legend(loc="upper right", fontsize=8)
figure.savefig(full := io.BytesIO(), format="png")
Image.open(full).convert("RGB").quantize(64).save(DOCS / "performance.png", optimize=True)
