"""Run benchmarks and print Markdown tables.

A subject is a module, or a folder with a module for each of its parts. A module's `run` yields the
rows of docs/performance.md, and its `more` any others. One with a `HEADING` has a table of its own.
"""

import argparse
import importlib
import itertools
from types import ModuleType

import gpuint
from benchmarks import harness

TIMINGS = [
    "sampled.rules",
    "sampled.layouts",
    "psf.debye",
    "psf.volumes",
    "psf.light_field",
    "localize",
    "qmc.points",
    "qmc.integrate",
    "qmc.peaks",
    "quad.functions",
    "quad.integrals",
    "quad.forms",
    "quad.singular",
    "quad.guard",
    "quad.waves",
    "special",
    "stats",
    "tables",
    "tabulate",
    "jit",
    "derivatives",
    "frameworks",
    "ode.solve",
    "ode.systems",
    "ode.sensitivities",
    "swarm",
    "fits",
    "stencil",
    "poisson",
    "scatter",
    "device.runtime",
    "cliffs",
    "device.placement",
    "dask",
]
ACCURACY = ["quad.accuracy", "ode.accuracy"]  # long, so a subject's name leaves them out
PARTS = TIMINGS + ACCURACY


def parts_of(name: str) -> list[str]:
    """Return the modules that a name on the command line stands for."""
    return [name] if name in PARTS else [part for part in TIMINGS if part.startswith(f"{name}.")]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "subjects",
        nargs="*",
        help=f"any of {', '.join(PARTS)}; all by default. "
        "A subject, such as quad, stands for its parts other than accuracy",
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], help="both by default")
    parser.add_argument("--more", action="store_true", help="add more shapes, types and options")
    parser.add_argument("--no-peers", action="store_true", help="time gpuint and the floors only")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.subjects if not parts_of(name)]:
        parser.error(f"no such subject: {', '.join(unknown)}")
    harness.WITH_PEERS = not arguments.no_peers

    print(gpuint.info(), flush=True)
    present = ["cuda", "cpu"] if len(gpuint.devices()) > 1 else ["cpu"]
    devices = [arguments.device] if arguments.device else present
    tables: dict[str, list[ModuleType]] = {}
    for part in [part for name in arguments.subjects for part in parts_of(name)] or PARTS:
        module = importlib.import_module(f"benchmarks.{part}")
        tables.setdefault(getattr(module, "HEADING", harness.HEADING), []).append(module)
    for heading, modules in tables.items():
        print(f"\n{heading}", flush=True)
        for device, module in itertools.product(devices, modules):
            for rows in ("run", "more")[: 1 + arguments.more]:
                for row in getattr(module, rows, lambda _: ())(device):
                    print(row.line(device), flush=True)


if __name__ == "__main__":
    main()
