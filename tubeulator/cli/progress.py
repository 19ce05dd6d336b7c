"""Showing how a long command is going, on standard error."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def progress() -> Iterator[Callable[[Any, str], None]]:
    """A bar on a terminal. In a log, a line whenever the activity changes."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=None)

        def report(share: float | None, text: str) -> None:
            if not console.is_terminal and share is not None and text != bar.tasks[0].description:
                print(text, file=sys.stderr, flush=True)
            bar.update(task, description=text, completed=share, total=None if share is None else 1)

        yield report
