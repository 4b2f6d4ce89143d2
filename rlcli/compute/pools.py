"""Where batches run: on threads for a model, and on processes for a live environment."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

from rlcli.compute.processes import SeedProcess
from rlcli.errors import InputError, RunFailed
from rlcli.jit import compiling_is_off, usable_cores
from rlcli.jobs.job import Job, Monitor
from rlcli.store.writer import Batch

_MOST_WORKERS = 1024


class Outage(RunFailed):
    """The disk or the cluster failed, through no fault of the experiment."""


@dataclass(frozen=True)
class Compute:
    """What to run on, and whom to tell how many of how many seeds are done."""

    workers: int | None = None
    cluster: str | None = None
    progress: Callable[[float, float], None] | None = None

    def __post_init__(self) -> None:
        workers = self.workers
        if workers is not None and workers not in range(1, _MOST_WORKERS + 1):
            raise InputError(f"workers should be from 1 to {_MOST_WORKERS}, not {workers!r}.")

    @property
    def cores(self) -> int:
        return int(self.workers or usable_cores())


class Pool(Protocol):
    steps_a_batch: int
    monitor: Monitor

    @property
    def size(self) -> int: ...

    def submit(self, job: Job, seeds: Sequence[int]) -> Any:
        """A future for the batch."""

    def result(self, future: Any, seeds: Sequence[int]) -> Batch | None: ...

    def close(self) -> None: ...


class LocalPool:
    """Compiled code lets go of the GIL, so threads serve a model. For a live environment each
    thread drives a process of its own, so that a crash takes one seed with it and no more."""

    steps_a_batch = 10_000_000

    def __init__(self, workers: int) -> None:
        self.size = 1 if compiling_is_off() else workers
        self.monitor = Monitor()
        self._threads = ThreadPoolExecutor(self.size)
        self._processes: dict[int, SeedProcess] = {}
        self._starting = threading.Lock()

    def submit(self, job: Job, seeds: Sequence[int]) -> Any:
        if job.problem.is_stepped and not compiling_is_off():
            return self._threads.submit(self._in_process, job, seeds)
        return self._threads.submit(job.train, seeds, self.monitor)

    def result(self, future: Any, seeds: Sequence[int]) -> Batch | None:
        batch: Batch | None = future.result()
        return batch

    def close(self) -> None:
        self.monitor.stop[0] = 1
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._starting:
            for process in self._processes.values():
                process.close()

    def _in_process(self, job: Job, seeds: Sequence[int]) -> Batch | None:
        thread = threading.get_ident()
        with self._starting:
            if self.monitor.stop[0]:
                return None
            if thread not in self._processes or self._processes[thread].closed:
                self._processes[thread] = SeedProcess()
        return self._processes[thread].train(job, seeds)
