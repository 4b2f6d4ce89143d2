"""Hand out batches of seeds and write each down as it comes back."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from rlcli import limits
from rlcli.compute.pools import Compute, LocalPool, Outage, Pool
from rlcli.errors import RunFailed, SeedFailed, some_of
from rlcli.jobs.job import Job
from rlcli.store.writer import RunWriter

# A batch holds at most this many bytes of results for each step that a batch may take. Otherwise
# one of very short seeds would be huge.
_BYTES_A_STEP = 1.5
_TICK = 0.1  # seconds between reports of progress
_SECONDS_BETWEEN_COMMITS = 1.0  # about this much finished work is lost to a kill
_LAST_CALL = 0.3  # seconds that Ctrl-C waits for results
_DISK_THREADS = 4  # A disk syncs several files at once about as fast as one.
_GIVE_UP_AFTER = 5  # failed seeds, if none has worked


class OpenRun:
    def __init__(self, job: Job, writer: RunWriter, label: str | None) -> None:
        self.job, self.writer = job, writer
        self.label = label  # if it is one of several
        self.left = int((~writer.done()).sum())  # the seeds that are not done
        self.saving = Lock()  # held by whichever thread commits or seals it


class _Failure(NamedTuple):
    open_run: OpenRun
    seed: int
    message: str


def open_pool(compute: Compute, jobs: list[Job]) -> "closing[Any]":
    if compute.cluster:
        from rlcli.compute.cluster import ClusterPool

        return closing(ClusterPool(compute.cluster, compute.cores))
    each = max((job.memory_a_seed for job in jobs), default=0)
    # For each worker, two batches are in flight and one is being written.
    room = limits.free_memory() // (3 * each) if each > 10**8 else compute.cores
    return closing(LocalPool(max(1, min(compute.cores, room))))


def _commit(open_runs: Iterable[OpenRun]) -> None:
    for open_run in open_runs:
        with open_run.saving:
            open_run.writer.commit()


class Scheduler:
    """Runs the seeds that are not done, and calls `finish` as each run's last one lands."""

    def __init__(self, pool: Pool, compute: Compute, finish: Callable[[OpenRun], None]) -> None:
        self._pool, self._finish = pool, finish
        self._report = compute.progress or (lambda done, total: None)
        self._pending: dict[Any, tuple[OpenRun, int, int]] = {}
        self._landed: SimpleQueue[Any] = SimpleQueue()
        self._failures: list[_Failure] = []
        self._done = 0
        # Waiting for the disk must not hold up the next batches, so it has threads of its own.
        self._disk = ThreadPoolExecutor(_DISK_THREADS)
        self._saving: deque[Future[None]] = deque()
        self._committed_at = time.monotonic()

    def run(self, open_runs: list[OpenRun]) -> None:
        left = sum(open_run.left for open_run in open_runs)
        total = sum(len(open_run.job.seeds) for open_run in open_runs)
        self._done = total - left
        for open_run in open_runs:
            if not open_run.left:
                self._finish(open_run)
        unfinished = [open_run for open_run in open_runs if open_run.left]
        batches = (batch for open_run in unfinished for batch in self._batches(open_run, left))
        try:
            while self._top_up(batches):
                with suppress(Empty):
                    open_run = self._write(self._landed.get(timeout=_TICK))
                    if not open_run.left:
                        self._saving.append(self._disk.submit(self._seal, open_run))
                self._keep_saving(unfinished)
                running = sum(session.seeds_done() for session in list(self._pool.monitor.running))
                self._report(self._done + running, total)
            for saving in self._saving:
                saving.result()
        except KeyboardInterrupt:
            self._keep_finished_seeds()
            raise
        finally:
            self._disk.shutdown(cancel_futures=True)
            _commit(unfinished)
        if self._failures:
            raise SeedFailed(self._explain_failures(open_runs))

    def _keep_saving(self, open_runs: list[OpenRun]) -> None:
        while self._saving and self._saving[0].done():
            self._saving.popleft().result()
        if time.monotonic() - self._committed_at >= _SECONDS_BETWEEN_COMMITS:
            self._committed_at = time.monotonic()
            # The finished ones are about to be sealed, which would sync their files a second time.
            training = (open_run for open_run in open_runs if open_run.left)
            self._saving.append(self._disk.submit(_commit, training))

    def _seal(self, open_run: OpenRun) -> None:
        with open_run.saving:
            self._finish(open_run)

    def _explain_failures(self, open_runs: list[OpenRun]) -> str:
        first = min(self._failures, key=lambda each: (open_runs.index(each.open_run), each.seed))
        sentences = [f"{first.message.rstrip('.')}."]
        if others := sorted({failure.seed for failure in self._failures} - {first.seed}):
            sentences.append(f"Other seeds that failed: {some_of(others)}.")
        if first.open_run.left < len(first.open_run.job.seeds):
            call = f"rlcli.load_run({str(first.open_run.writer.folder)!r}, unfinished=True)"
            sentences.append(f"In Python, {call} gives the seeds that worked.")
        return " ".join(sentences)

    def _batches(self, open_run: OpenRun, left: int) -> Iterator[tuple[OpenRun, int, int]]:
        """Stretches of consecutive seeds that are not done, each as its first position and its end.

        They are small enough that the seeds `left` in all runs keep every worker busy.
        """
        job, steps = open_run.job, self._pool.steps_a_batch
        largest = min(steps // job.steps_a_seed, int(steps * _BYTES_A_STEP) // job.bytes_a_seed)
        # These need a process, a first table or a stopwatch for each seed.
        is_alone = job.problem.is_stepped or len(job.first_values) > 1 or job.config.timed
        size = 1 if is_alone else max(1, min(largest, math.ceil(left / self._pool.size)))
        edges = np.flatnonzero(np.diff(open_run.writer.done(), prepend=True, append=True))
        for start, stop in edges.reshape(-1, 2).tolist():
            for first in range(start, stop, size):
                yield open_run, first, min(first + size, stop)

    def _top_up(self, batches: Iterator[tuple[OpenRun, int, int]]) -> bool:
        """Keep a few batches in flight, so that memory stays flat. False once all are back."""
        hopeless = not self._done and len(self._failures) >= _GIVE_UP_AFTER
        while (
            not hopeless
            and len(self._pending) < 2 * self._pool.size
            and (batch := next(batches, None))
        ):
            open_run, first, stop = batch
            future = self._pool.submit(open_run.job, open_run.job.seeds[first:stop])
            self._pending[future] = batch
            future.add_done_callback(self._landed.put)
        return bool(self._pending)

    def _write(self, future: Any) -> OpenRun:
        open_run, first, stop = self._pending.pop(future)
        try:
            batch = self._pool.result(future, open_run.job.seeds[first:stop])
        except SeedFailed as failure:
            self._failures.append(_Failure(open_run, open_run.job.seeds[first], str(failure)))
            return open_run
        except RunFailed as failure:
            if open_run.label and not isinstance(failure, Outage):
                failure.add_note(f"It failed in {open_run.writer.folder}: {open_run.label}.")
            raise
        if batch:
            open_run.writer.add(first, batch)
            open_run.left -= len(batch["scores"])
            self._done += len(batch["scores"])
        return open_run

    def _keep_finished_seeds(self) -> None:
        """Batches that are told to stop give back the seeds that they did finish."""
        self._pool.monitor.stop[0] = 1
        deadline = time.monotonic() + _LAST_CALL
        with suppress(Empty, RunFailed):
            while self._pending and (wait := deadline - time.monotonic()) > 0:
                self._write(self._landed.get(timeout=wait))
