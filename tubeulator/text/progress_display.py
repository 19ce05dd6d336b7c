"""Showing how long work is going, on standard error."""

import contextlib
import functools
import inspect
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

from tubeulator.text.wording import time_left_words

PATIENCE = 2.0  # seconds of silence in a log
REMINDER = 20.0  # seconds between lines about work that cannot tell how far it has got

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@contextlib.contextmanager
def progress(activity: str = "") -> Iterator[Callable[[Any, str], None]]:
    """A bar on a terminal, and lines in a log. Call it with the share that is done, or None, and what is happening."""
    with _bar() if sys.stderr.isatty() else _Log() as report:
        report(None, activity)
        yield report


def showing_progress(counted: str = "") -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """For a call of the library that is given no `progress`. `counted` names the work of one that only counts."""

    def decorate(call: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        signature = inspect.signature(call)

        @functools.wraps(call)
        def shown(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            with _once_slow() as report:
                if "progress" not in signature.bind_partial(*args).arguments:
                    kwargs.setdefault("progress", counting(report, counted) if counted else report)
                return call(*args, **kwargs)

        return shown

    return decorate


@contextlib.contextmanager
def _once_slow() -> Iterator[Callable[[Any, str], None]]:
    """Afterwards it shows nothing, since a result may keep it for work that it does later."""
    shown_from = time.monotonic() + PATIENCE
    with contextlib.ExitStack() as stack:
        display = functools.cache(lambda: stack.enter_context(progress()))
        try:
            yield lambda share, text: display()(share, text) if time.monotonic() > shown_from else None
        finally:
            shown_from = math.inf


@contextlib.contextmanager
def _bar() -> Iterator[Callable[[Any, str], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    # What a caller prints meanwhile is moved above the bar, unless it is going to a file.
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        measured, unmeasured = (bar.add_task("", total=total, visible=False) for total in (1, None))

        def report(share: float | None, text: str) -> None:
            bar.update(measured, description=text, completed=share, visible=share is not None)
            bar.update(unmeasured, description=text, visible=share is None)

        yield report


class _Log:
    """A line for each new activity, and for each tenth of a long one. Quick work of unknown length gets none."""

    def __init__(self) -> None:
        self._text, self._printed, self._tenth = "", "", 0
        self._began, self._last_line = time.monotonic(), time.monotonic()
        self._stopped, self._turn = threading.Event(), threading.Lock()
        self._reminding = threading.Thread(target=self._remind, daemon=True)

    def __enter__(self) -> Callable[[Any, str], None]:
        self._reminding.start()
        return self._report

    def __exit__(self, *error: object) -> None:
        self._stopped.set()
        self._reminding.join()

    def _report(self, share: float | None, text: str) -> None:
        with self._turn:
            self._text = text
            if share is None:
                return
            is_due = int(10 * share) != self._tenth and time.monotonic() - self._last_line > PATIENCE
            if text != self._printed or is_due:
                self._tenth = int(10 * share)
                self._print("" if "% done" in text or not 0.01 <= share < 1 else f" ({int(100 * share)}% of the whole)")

    def _remind(self) -> None:
        """By the processor's clock, so that a busy machine does not make a quick command talk."""
        busy_since = time.process_time()
        while not self._stopped.wait(PATIENCE / 4):
            with self._turn:
                if self._text and self._text != self._printed and time.process_time() - busy_since > PATIENCE:
                    self._print("")
                elif self._printed and time.monotonic() - self._last_line > REMINDER:
                    self._print(f" ({time.monotonic() - self._began:.0f} seconds so far)")

    def _print(self, more: str) -> None:
        self._printed, self._last_line = self._text, time.monotonic()
        print(self._text + more, file=sys.stderr, flush=True)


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
