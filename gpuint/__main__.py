"""``python -m gpuint``."""

import sys

from gpuint._cli.command import main

if __name__ == "__main__":
    sys.exit(main())
