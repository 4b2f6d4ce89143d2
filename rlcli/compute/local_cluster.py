"""The process behind `--cluster local`: it prints its scheduler's address, and serves until its
stdin closes."""

import gc
import os
import sys

_LOOPBACK = "127.0.0.1"


def serve(workers: int) -> None:
    from distributed import LocalCluster

    gc.set_threshold(10_000)  # `start_child` all but turned it off, and this process lives long.
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    try:
        # Left alone, Dask's HTTP servers listen on every interface, even with the dashboard off.
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=None,
            host=_LOOPBACK,
            dashboard_address=None,
            worker_dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
        )
    except Exception as error:
        print(repr(error), file=answer, flush=True)
        return
    print(cluster.scheduler_address, file=answer, flush=True)
    sys.stdin.read()
    os._exit(0)  # Dask's workers leave with their parent. An orderly close would wait for seeds.


if __name__ == "__main__":
    serve(int(sys.argv[1]))
