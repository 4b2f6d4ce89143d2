"""The same batches, on a Dask cluster. Workers need rlcli, and none of the user's files."""

import logging
import pickle
import time
import warnings
from collections.abc import Sequence
from typing import Any

from rlcli import __version__
from rlcli.errors import InputError, RunFailed, log
from rlcli.experiments.job import Job, Watch
from rlcli.experiments.pools import died
from rlcli.store.writer import Batch

_LOOPBACK = "127.0.0.1"
_SECONDS_TO_CONNECT = 8


class ClusterPool:
    # Each batch costs the scheduler a few milliseconds, so they are larger than a thread's.
    steps_a_batch = 25_000_000

    def __init__(self, address: str, workers: int) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(
                "--cluster needs Dask: in rlcli's folder, pip install '.[cluster]'."
            ) from None
        self.watch = Watch()
        self._sent: dict[Job, Any] = {}
        self._size, self._sized_at = 0, -1e9
        self._local = _local_cluster(workers) if address == "local" else None
        try:
            self._client = distributed.Client(
                self._local or address, timeout=_SECONDS_TO_CONNECT, set_as_default=False
            )
        except (OSError, ValueError) as error:
            hint = "Start one with `dask scheduler`, or use --cluster local."
            raise InputError(f"no Dask scheduler answers at {address} ({error}). {hint}") from None
        if not self._client.nthreads():
            log.warning(f"The scheduler has no workers yet. Start some with: dask worker {address}")

    @property
    def size(self) -> int:
        """Workers come and go."""
        if time.monotonic() - self._sized_at > 2 and self._client.status == "running":
            self._size, self._sized_at = sum(self._client.nthreads().values()), time.monotonic()
        return max(self._size, 1)

    def submit(self, job: Job, seeds: Sequence[int]) -> Any:
        import cloudpickle

        if job not in self._sent:
            # As a task, not scattered data: the scheduler can then make it again if a worker dies.
            with warnings.catch_warnings(action="ignore"):
                self._sent[job] = self._client.submit(
                    _unpack, cloudpickle.dumps(job), __version__, pure=False
                )
        return self._client.submit(Job.train, self._sent[job], seeds, pure=False)

    def result(self, future: Any, seeds: Sequence[int]) -> Batch | None:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        try:
            batch: Batch | None = future.result()
        except KilledWorker:
            raise died(seeds) from None
        except (CancelledError, OSError, ImportError) as error:
            raise RunFailed(f"the cluster could not finish the work: {error}") from None
        return batch

    def close(self) -> None:
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        self._client.close(timeout=2)
        if self._local:
            self._local.close()


def _local_cluster(workers: int) -> Any:
    """Left alone, Dask's HTTP servers listen on every interface, even with the dashboard off."""
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host=_LOOPBACK,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
        silence_logs=logging.CRITICAL,
    )


def _unpack(job: bytes, version: str) -> Any:
    if version != __version__:
        raise RunFailed(
            f"a worker has rlcli {__version__}, and this is {version}. Install the same on both."
        )
    return pickle.loads(job)
