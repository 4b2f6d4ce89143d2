"""News of work in progress, on stderr."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from rlcli.errors import log

_QUICK = 0.7  # seconds; work that ends sooner gets no bar


class _Once(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        from rlcli.views.terminal import say

        if record.getMessage() not in self._said:
            self._said.add(record.getMessage())
            say(
                record.getMessage(),
                "yellow" if record.levelno > logging.INFO else "dim",
                stderr=True,
            )


def show_news() -> None:
    log.handlers, log.propagate = [_Once()], False
    log.setLevel(logging.INFO)


@contextmanager
def progress_bar() -> Iterator[Callable[[float, float], None]]:
    began = time.monotonic()
    bars: list[Any] = []
    with ExitStack() as stack:

        def update(done: float, total: float) -> None:
            if not bars and time.monotonic() - began > _QUICK and 0 < done < total:
                bars.append(stack.enter_context(_new_bar()))
                bars[0].add_task("", total=total, completed=done)
            for bar in bars:
                bar.update(bar.task_ids[0], completed=done, total=total)

        yield update


def _new_bar() -> Any:
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    from rlcli.views.terminal import console

    columns = (
        "Training",
        BarColumn(30),
        "{task.completed:,.0f} of {task.total:,.0f} seeds",
        TimeRemainingColumn(compact=True),
        "left",
    )
    errors = console(stderr=True)
    return Progress(
        *columns,
        console=errors,
        transient=True,
        refresh_per_second=4,
        disable=not errors.is_terminal,
        redirect_stdout=False,
    )
