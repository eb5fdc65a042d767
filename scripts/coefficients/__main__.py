"""Write the headers of coefficients: python -m scripts.coefficients [--check] [module ...]."""

import argparse
import importlib
import pkgutil
from pathlib import Path
from types import ModuleType

import mpmath as mp

HERE = Path(__file__).parent


def header(module: ModuleType) -> str:
    guard = f"GI_{Path(module.HEADER).stem.upper()}_H"
    with mp.workdps(70):
        tables = "\n".join(module.tables())
    return (
        f"/* Written by {module.__name__}. Polynomials start with the constant. */\n"
        f'#ifndef {guard}\n#define {guard}\n\n#include "maths/prelude.h"\n\n'
        f"// clang-format off\n{tables}\n// clang-format on\n#endif\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a header would change")
    parser.add_argument("modules", nargs="*", help="all by default")
    options = parser.parse_args()
    for name in options.modules or [each.name for each in pkgutil.iter_modules([str(HERE)])]:
        module = importlib.import_module(f"{__package__}.{name}")
        if not hasattr(module, "HEADER"):
            continue
        path, text = HERE.parents[1] / "csrc" / module.HEADER, header(module)
        if not options.check:
            path.write_text(text)
        elif path.read_text() != text:
            raise SystemExit(f"csrc/{module.HEADER} is not what {module.__name__} writes")


if __name__ == "__main__":
    main()
