"""The entry point of ``fastcooc`` and ``python -m fastcooc``."""

import gc
import sys

GARBAGE_THRESHOLD = 1_000_000  # new objects; importing numba makes fewer, and none is garbage


def run() -> None:
    """Run the command line as a whole process, sparing it needless hunts for garbage."""
    gc.set_threshold(GARBAGE_THRESHOLD)
    from fastcooc.cli import main

    status = main()
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    run()
