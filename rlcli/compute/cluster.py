"""The same batches, on a Dask cluster. Workers need rlcli, and none of the user's files."""

import logging
import pickle
import subprocess
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from threading import Thread
from typing import Any

from rlcli import __version__
from rlcli.compute.pools import LocalPool, Outage
from rlcli.compute.processes import start_child
from rlcli.errors import InputError, RunFailed, logger
from rlcli.jobs.job import Job, Monitor
from rlcli.store.writer import Batch

_SECONDS_TO_CONNECT = 8
_SECONDS_BETWEEN_COUNTS = 2


class ClusterPool:
    # Each batch costs the scheduler a few milliseconds, so they are larger than a thread's.
    steps_a_batch = 25_000_000

    def __init__(self, address: str, workers: int) -> None:
        try:
            import distributed  # noqa: F401
        except ImportError:
            raise InputError(
                "--cluster needs Dask: in rlcli's folder, pip install '.[cluster]'."
            ) from None
        # What goes wrong is told in one message, without Dask's tracebacks.
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self.monitor = Monitor()
        self._job: Job | None = None
        self._sent_job: Any = None
        self._threads, self._counted_at = -1, -1e9
        with ExitStack() as stack:
            if address == "local":
                address = stack.enter_context(_local_cluster(workers))
            self._address, self._client = address, _connect(address)
            self._local_cluster = stack.pop_all()

    @property
    def size(self) -> int:
        """Workers come and go."""
        if time.monotonic() - self._counted_at > _SECONDS_BETWEEN_COUNTS:
            with self._blaming_cluster():
                threads = sum(self._client.nthreads().values())
            if not threads and self._threads:
                logger.warning(f"Waiting for workers. Start some with: dask worker {self._address}")
            self._threads, self._counted_at = threads, time.monotonic()
        return max(self._threads, 1)

    def submit(self, job: Job, seeds: Sequence[int]) -> Any:
        import cloudpickle

        with self._blaming_cluster(), warnings.catch_warnings(action="ignore"):
            if job is not self._job:
                # As a task, not scattered data: the scheduler can make it again if a worker dies.
                self._sent_job = self._client.submit(bytes, cloudpickle.dumps(job), pure=False)
                self._job = job
            return self._client.submit(_train, self._sent_job, seeds, __version__, pure=False)

    def result(self, future: Any, seeds: Sequence[int]) -> Batch | None:
        from distributed import KilledWorker

        with self._blaming_cluster():
            try:
                batch: Batch | None = future.result()
            except KilledWorker:
                raise Outage(
                    f"one worker after another died on seed {seeds[0]}. They may lack memory, or "
                    "the rlcli package."
                ) from None
        return batch

    def close(self) -> None:
        with self._local_cluster, suppress(OSError):
            self._client.close(timeout=0.3)  # If it is cut short, the scheduler still notices.

    @contextmanager
    def _blaming_cluster(self) -> Iterator[None]:
        """Dask's errors have no common class."""
        try:
            yield
        except (InputError, RunFailed, MemoryError):
            raise
        except Exception as error:
            if isinstance(error, CancelledError | OSError) or self._client.status != "running":
                raise Outage(f"the Dask scheduler at {self._address} stopped answering.") from None
            raise Outage(
                f"the cluster could not do the work ({error}). Its scheduler and workers need the "
                "same rlcli and libraries as this machine."
            ) from None


def _connect(address: str) -> Any:
    """On a thread, since Dask would wait for ever on a port that accepts and then says nothing."""
    from distributed import Client

    client: Future[Any] = Future()

    def attempt() -> None:
        try:
            client.set_result(Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False))
        except Exception as error:
            client.set_exception(error)

    Thread(target=attempt, daemon=True).start()
    try:
        return client.result(timeout=_SECONDS_TO_CONNECT + 1)
    except Exception as error:
        cause = str(error) or "timed out"
        raise InputError(
            f"no Dask scheduler answers at {address} ({cause}). Start one with `dask scheduler`, "
            "or use --cluster local."
        ) from None


@contextmanager
def _local_cluster(workers: int) -> Iterator[str]:
    """Its address. It has a process of its own, so that it can be ended at once."""
    module = "rlcli.compute.local_cluster"
    child: Any = start_child(module, str(workers), stderr=subprocess.DEVNULL)
    try:
        answer = child.stdout.readline().decode().strip()
        if not answer.startswith(("tcp://", "tls://")):
            raise RunFailed(f"the local cluster did not start. {answer}")
        yield answer
    finally:
        child.kill()
        child.wait()
        child.stdin.close()
        child.stdout.close()


# The rest runs on the workers.

_idle_pools: list[LocalPool] = []


def _train(pickled_job: bytes, seeds: Sequence[int], version: str) -> Batch | None:
    """Dask cannot stop a running task, so the task watches for its client giving up on it."""
    from distributed import Reschedule, get_worker

    if version != __version__:
        raise Outage(
            f"a worker has rlcli {__version__}, and this is {version}. Install the same on both."
        )
    worker, job = get_worker(), _unpickled(pickled_job)
    task = worker.state.tasks[worker.get_current_task()]
    try:
        pool = _idle_pools.pop()
    except IndexError:
        pool = LocalPool(1)
    future = pool.submit(job, seeds)
    while not wait([future], timeout=0.2).done:
        if task.state == "cancelled":
            pool.close()
            raise Reschedule  # In case it is wanted again after all.
    _idle_pools.append(pool)
    return pool.result(future, seeds)


@lru_cache(maxsize=1)
def _unpickled(job: bytes) -> Job:
    unpickled: Job = pickle.loads(job)
    return unpickled
