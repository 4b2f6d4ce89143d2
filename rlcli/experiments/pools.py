"""Where batches run: on threads for a model, and on processes for a live environment."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

from rlcli.errors import InputError, SeedFailed
from rlcli.experiments.job import Job, Watch
from rlcli.jit import compiling_is_off
from rlcli.store.writer import Batch

_MOST_WORKERS = 1024


@dataclass(frozen=True)
class Compute:
    """What to run on, and whom to tell how many of how many seeds are done."""

    workers: int | None = None
    cluster: str | None = None
    progress: Callable[[float, float], None] | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and not 1 <= self.workers <= _MOST_WORKERS:
            raise InputError(f"workers should be from 1 to {_MOST_WORKERS}, not {self.workers}.")

    @property
    def cores(self) -> int:
        usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
        return self.workers or usable or 1


class Pool(Protocol):
    steps_a_batch: int
    watch: Watch

    @property
    def size(self) -> int: ...

    def submit(self, job: Job, seeds: Sequence[int]) -> Any:
        """A future for the batch."""

    def result(self, future: Any, seeds: Sequence[int]) -> Batch | None: ...

    def close(self) -> None: ...


class LocalPool:
    """Compiled code lets go of the GIL, so threads serve a model. For a live environment each
    thread drives a process of its own, so that a crash takes one seed with it and no more."""

    steps_a_batch = 5_000_000

    def __init__(self, workers: int) -> None:
        self.size = 1 if compiling_is_off() else workers
        self.watch = Watch()
        self._threads = ThreadPoolExecutor(self.size, initializer=_leave_ctrl_c_to_main_thread)
        self._processes: dict[int, Any] = {}

    def submit(self, job: Job, seeds: Sequence[int]) -> Any:
        if job.problem.live and not compiling_is_off():
            return self._threads.submit(self._in_process, job, seeds)
        return self._threads.submit(job.train, seeds, self.watch)

    def result(self, future: Any, seeds: Sequence[int]) -> Batch | None:
        batch: Batch | None = future.result()
        return batch

    def close(self) -> None:
        self.watch.stop[0] = 1
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in list(self._processes.values()):
            process.shutdown(kill_workers=True)

    def _in_process(self, job: Job, seeds: Sequence[int]) -> Batch | None:
        # Unlike multiprocessing, loky needs no `if __name__ == "__main__"` in the user's script.
        from loky import BrokenProcessPool, ProcessPoolExecutor

        thread = threading.get_ident()
        if self.watch.stop[0]:
            return None
        if thread not in self._processes:
            self._processes[thread] = ProcessPoolExecutor(
                1, initializer=_serve, initargs=(os.getpid(),)
            )
        try:
            batch: Batch | None = self._processes[thread].submit(job.train, seeds).result()
        except BrokenProcessPool:
            del self._processes[thread]
            raise died(seeds) from None
        return batch


def died(seeds: Sequence[int]) -> SeedFailed:
    return SeedFailed(
        f"the process that ran seed {seeds[0]} died, from a crash or for lack of memory"
    )


def _leave_ctrl_c_to_main_thread() -> None:
    """Processes inherit this from the thread that starts them."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def _serve(parent: int) -> None:
    """Keep an environment's printing out of the results, and do not outlive a killed parent."""
    os.dup2(2, 1)

    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()
