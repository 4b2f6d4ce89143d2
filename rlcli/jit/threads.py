"""Threads for native code: to use every core, and to keep Ctrl-C working."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from threading import Thread
from typing import TypeVar

Result = TypeVar("Result")

_MOST_HELPERS = 8  # Memory cannot feed more.


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Start `work` on a thread that can be abandoned."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    return outcome


def interruptible(work: Callable[[], Result]) -> Result:
    """Python sees Ctrl-C while it waits for a thread, but not while it runs native code."""
    return in_background(work).result()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def on_all_cores(work: Callable[[int, int], Result], length: int) -> list[Result]:
    """Call `work(begin, end)` for one stretch of `range(length)` on each core."""
    cores = min(usable_cores(), _MOST_HELPERS)
    first, *others = [(length * n // cores, length * (n + 1) // cores) for n in range(cores)]
    futures = [_helpers(os.getpid()).submit(work, *stretch) for stretch in others]
    return [work(*first), *(future.result() for future in futures)]


@cache
def _helpers(_process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_MOST_HELPERS)
