"""Messages and progress on stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nightcc_cli.runtime.text import printable


def say(message: object) -> None:
    print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(label: str, line_seconds: float | None = 30) -> Iterator[Callable[[int, int], None]]:
    """A bar with the time left on a terminal; in a pipe, a plain line every `line_seconds`, or none."""
    if sys.stderr.isatty():
        from rich import progress
        from rich.console import Console

        columns = (label, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn(), "left")
        with progress.Progress(
            *columns, console=Console(stderr=True, highlight=False), transient=True, redirect_stdout=sys.stdout.isatty()
        ) as bar:
            task = bar.add_task(label, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
        return
    last = time.monotonic()

    def now_and_then(done: int, total: int) -> None:
        nonlocal last
        if line_seconds and time.monotonic() - last > line_seconds:
            last = time.monotonic()
            say(f"{label} {done}/{total}")

    yield now_and_then
