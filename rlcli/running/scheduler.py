"""Hand out batches of seeds and write each down as it comes back."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import numpy as np

from rlcli import limits
from rlcli.errors import RunFailed, SeedFailed, some_of
from rlcli.running.job import Job
from rlcli.running.pools import Compute, LocalPool, Pool
from rlcli.store.writer import RunWriter

_BYTES_A_STEP = 1.5  # of results, at most, so that a batch of short seeds stays small
_TICK = 0.1  # seconds between reports of progress
_LAST_CALL = 0.3  # seconds that Ctrl-C waits for results
_GIVE_UP_AFTER = 5  # failed seeds, if none has worked


@dataclass(eq=False)
class Work:
    job: Job
    writer: RunWriter
    left: int = 0


class _Failure(NamedTuple):
    work: Work
    seed: int
    message: str


def open_pool(compute: Compute, jobs: list[Job]) -> "closing[Any]":
    if compute.cluster:
        from rlcli.running.cluster import ClusterPool

        return closing(ClusterPool(compute.cluster, compute.cores))
    each = max((job.memory_a_seed for job in jobs), default=0)
    room = limits.free_memory() // (3 * each) if each > 10**8 else compute.cores
    return closing(LocalPool(max(1, min(compute.cores, room))))


class Scheduler:
    """Runs the seeds that are not done, and calls `finish` as each run's last one lands."""

    def __init__(self, pool: Pool, compute: Compute, finish: Callable[[Work], None]) -> None:
        self._pool, self._finish = pool, finish
        self._report = compute.progress or (lambda done, total: None)
        self._pending: dict[Any, tuple[Work, int, int]] = {}
        self._landed: SimpleQueue[Any] = SimpleQueue()
        self._failures: list[_Failure] = []
        self._done = 0

    def run(self, works: list[Work]) -> None:
        for work in works:
            work.left = int((~work.writer.done()).sum())
        left = sum(work.left for work in works)
        total = sum(len(work.job.seeds) for work in works)
        self._done = total - left
        for work in works:
            if not work.left:
                self._finish(work)
        unfinished = [work for work in works if work.left]
        batches = (batch for work in unfinished for batch in self._batches(work, left))
        try:
            while self._top_up(batches):
                with suppress(Empty):
                    work = self._write(self._landed.get(timeout=_TICK))
                    if not work.left:
                        self._finish(work)
                running = sum(session.seeds_done() for session in list(self._pool.watch.running))
                self._report(self._done + running, total)
        except KeyboardInterrupt:
            self._keep_finished_seeds()
            raise
        if self._failures:
            raise RunFailed(self._explain_failures(works))

    def _explain_failures(self, works: list[Work]) -> str:
        first = min(self._failures, key=lambda each: (works.index(each.work), each.seed))
        sentences = [f"{first.message.rstrip('.')}."]
        if others := sorted({failure.seed for failure in self._failures} - {first.seed}):
            sentences.append(f"Other seeds that failed: {some_of(others)}.")
        if first.work.left < len(first.work.job.seeds):
            call = f"rlcli.load_run({str(first.work.writer.folder)!r}, unfinished=True)"
            sentences.append(f"In Python, {call} gives the seeds that worked.")
        return " ".join(sentences)

    def _batches(self, work: Work, left: int) -> Iterator[tuple[Work, int, int]]:
        """Stretches of consecutive seeds that are not done."""
        job, steps = work.job, self._pool.steps_a_batch
        largest = min(steps // job.steps_a_seed, int(steps * _BYTES_A_STEP) // job.bytes_a_seed)
        size = 1 if job.problem.live else max(1, min(largest, math.ceil(left / self._pool.size)))
        edges = np.flatnonzero(np.diff(work.writer.done(), prepend=True, append=True))
        for start, stop in edges.reshape(-1, 2).tolist():
            for first in range(start, stop, size):
                yield work, first, min(first + size, stop)

    def _top_up(self, batches: Iterator[tuple[Work, int, int]]) -> bool:
        """Keep few batches in flight, so that memory does not grow with the seeds."""
        hopeless = not self._done and len(self._failures) >= _GIVE_UP_AFTER
        while (
            not hopeless
            and len(self._pending) < 2 * self._pool.size
            and (batch := next(batches, None))
        ):
            work, first, stop = batch
            future = self._pool.submit(work.job, work.job.seeds[first:stop])
            self._pending[future] = batch
            future.add_done_callback(self._landed.put)
        return bool(self._pending)

    def _write(self, future: Any) -> Work:
        work, first, stop = self._pending.pop(future)
        try:
            batch = self._pool.result(future, work.job.seeds[first:stop])
        except SeedFailed as failure:
            self._failures.append(_Failure(work, work.job.seeds[first], str(failure)))
            return work
        if batch:
            work.writer.add(first, batch)
            work.left -= len(batch["scores"])
            self._done += len(batch["scores"])
        return work

    def _keep_finished_seeds(self) -> None:
        """Batches that are told to stop give back the seeds that they did finish."""
        self._pool.watch.stop[0] = 1
        deadline = time.monotonic() + _LAST_CALL
        with suppress(Empty, RunFailed):
            while self._pending and (wait := deadline - time.monotonic()) > 0:
                self._write(self._landed.get(timeout=wait))
