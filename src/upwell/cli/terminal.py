"""Shows the library's notes and progress on stderr."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from upwell.feedback import Advance, logger, printable, showing_progress

_PATIENCE_SECONDS = 0.5
"""Work that ends sooner shows no bar."""


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a bar redirects stderr to keep notes above itself.
        print(record.getMessage(), file=sys.stderr)


@contextmanager
def feedback_on_stderr() -> Iterator[None]:
    handler, level = _Notes(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with showing_progress(_Bars().show):
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


class _Bars:
    """One bar at a time: that of the outermost work."""

    def __init__(self) -> None:
        self._busy = not sys.stderr.isatty()

    @contextmanager
    def show(self, description: str, total: float | None) -> Iterator[Advance]:
        if self._busy:
            yield lambda amount: None
            return
        started, done = time.monotonic(), 0.0
        bar: Any = None

        def advance(amount: float) -> None:
            nonlocal done, bar
            done += amount
            if bar is None and time.monotonic() - started > _PATIENCE_SECONDS:
                bar = stack.enter_context(_new_bar())
                bar.add_task(printable(description), total=total)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done)

        self._busy = True
        with ExitStack() as stack:
            stack.callback(setattr, self, "_busy", False)
            yield advance


def _new_bar() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
