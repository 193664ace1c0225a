"""``python -m fastcooc``."""

import sys

from fastcooc.cli import main

if __name__ == "__main__":
    sys.exit(main())
