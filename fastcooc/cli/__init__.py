"""The ``fastcooc`` command. Its modules import nothing heavy until a command runs."""

from __future__ import annotations

import io
import os
import signal
import sys

import typer

from fastcooc.cli import counting, topics, tour, vectors  # noqa: F401  (they register their commands)
from fastcooc.cli.app import application
from fastcooc.cli.output import plain


def main(arguments: list[str] | None = None) -> int:
    """Run a command, and return its exit status. A user's mistake gets one line."""
    arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file or a pipe gets UTF-8, whatever the locale
        sys.stdout.reconfigure(
            encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace"
        )
    # Exiting by an exception removes temporary files.
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        status = application(arguments[0])(arguments, prog_name="fastcooc", standalone_mode=False)
        sys.stdout.flush()
        return status or 0
    except BrokenPipeError:  # the reader, such as head, has what it wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except typer.TyperException as error:
        return _fail(getattr(error, "format_message", error.__str__)(), 2)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except (ValueError, ImportError, MemoryError) as error:
        return _fail(str(error) or "out of memory", 1)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _fail(message: str, status: int) -> int:
    print(f"fastcooc: {plain(message)}", file=sys.stderr)
    return status
