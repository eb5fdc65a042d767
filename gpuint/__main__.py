"""The command line: ``python -m gpuint info`` and ``python -m gpuint demo``."""

import argparse
import sys

import gpuint


def main() -> None:
    """Run the command that the arguments name."""
    parser = argparse.ArgumentParser(prog="python -m gpuint")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="print versions, devices and libraries")
    demo = commands.add_parser("demo", help="run trapz, the PSF and pi at full size")
    demo.add_argument("--picture", default="psf.png", help="where to draw the PSF (psf.png)")
    arguments = parser.parse_args()
    if arguments.command == "info":
        print(gpuint.info())
        return
    try:
        from gpuint import _demo
    except ModuleNotFoundError as error:
        sys.exit(f'The demo needs {error.name}. Run: pip install "gpuint[demo]"')
    try:
        _demo.run(arguments.picture)
    except (gpuint.DeviceError, MemoryError, OSError) as error:
        sys.exit(f"The demo failed: {error}")


if __name__ == "__main__":
    main()
