"""News of work in progress, on stderr."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from rlcli.errors import logger

_QUICK = 0.7  # seconds; work that ends sooner gets no bar


class _Once(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        from rlcli.views.terminal.console import say

        message = record.getMessage()
        if message in self._said or hasattr(record, "is_note"):  # Notes come with the result.
            return
        self._said.add(message)
        try:
            say(message, "yellow" if record.levelno > logging.INFO else "dim", stderr=True)
        except SystemExit:  # Rich exits on a closed pipe, but the work should go on.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def show_news() -> None:
    logger.handlers, logger.propagate = [_Once()], False
    logger.setLevel(logging.INFO)


@contextmanager
def progress_bar(doing: str, counted: str) -> Iterator[Callable[[float, float], None]]:
    from rlcli.views.terminal.console import console

    began, errors = time.monotonic(), console(stderr=True)
    bar: Any = None
    with ExitStack() as stack:

        def update(done: float, total: float) -> None:
            nonlocal bar
            if bar:
                bar.update(bar.task_ids[0], completed=done, total=total, whole=int(done))
            elif done < total and time.monotonic() - began > _QUICK and errors.is_terminal:
                bar = stack.enter_context(_new_bar(doing, counted, errors))
                bar.add_task("", completed=done, total=total, whole=int(done))

        yield update


def _new_bar(doing: str, counted: str, errors: Any) -> Any:
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    columns = (
        doing,
        BarColumn(24),
        "{task.percentage:3.0f}%",
        "{task.fields[whole]:,} of {task.total:,} " + counted,
        TimeRemainingColumn(compact=True),
        "left",
    )
    return Progress(
        *columns,
        console=errors,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    )
