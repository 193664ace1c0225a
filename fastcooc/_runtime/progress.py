"""Progress reports, and bars that show them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

#: Called on the caller's thread with a stage's name, the steps done, and their total if known.
Report: TypeAlias = Callable[[str, int, int | None], object]
Progress: TypeAlias = Report | bool | None


@contextmanager
def bars() -> Iterator[Report]:
    """Show a bar for the current stage on standard error, and erase it at the end."""
    from rich.console import Console
    from rich.progress import Progress as Display

    with Display(console=Console(stderr=True), transient=True, redirect_stdout=False) as display:

        def report(stage: str, done: int, total: int | None) -> None:
            if [task.description for task in display.tasks] != [stage]:
                for task_id in display.task_ids:
                    display.remove_task(task_id)
                display.add_task(stage, total=total)
            display.update(display.task_ids[0], completed=done, total=total)

        yield report
