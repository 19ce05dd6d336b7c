"""Showing how a long command is going, on standard error."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from tubeulator.text.wording import time_left_words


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


def counting(report: Callable[[Any, str], None], activity: str) -> Callable[[int, int], None]:
    """A `progress(done, total)` callback, whose words change with each tenth and once it can tell how long is left."""
    began, tenth, words = time.monotonic(), (-1, False), ""

    def count(done: int, total: int) -> None:
        nonlocal began, tenth, words
        began = began if done else time.monotonic()
        left = time_left_words(time.monotonic() - began, done, total)
        if (now := (10 * done // total, bool(left))) != tenth:
            tenth, words = now, f"{activity}: {100 * done // total}% done{left}"
        report(done / total, words)

    return count
