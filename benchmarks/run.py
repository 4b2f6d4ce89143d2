"""Run the benchmarks: all of them, or those named. They need `pip install '.[bench]'`."""

import contextlib
import os
import sys
import tempfile

import continuous
import learning
import logs
import methods
import own_problems
import reports
import scale
import sepsis
import solving
import testbed
import variety

BENCHMARKS = {
    "rivals": learning.against_rivals,
    "commands": learning.whole_commands,
    "sweep": learning.sweep,
    "testbed": testbed.against_numpy,
    "algorithms": variety.algorithms,
    "one-step": methods.one_step,
    "planners": methods.against_rlberry,
    "environments": variety.environments,
    "live": variety.live,
    "continuous": continuous.against_rivals,
    "unfolding": own_problems.unfolding,
    "functions": own_problems.functions,
    "solver": solving.against_quantecon,
    "memory": scale.seeds_and_episodes,
    "maps": scale.maps,
    "logs": logs.large_logs,
    "sepsis": sepsis.against_the_truth,
    "reports": reports.against_one_figure,
    "cores": scale.cores_and_cluster,
    "batches": scale.batches,
}

if __name__ == "__main__":
    names = sys.argv[1:] or BENCHMARKS
    if not set(names) <= set(BENCHMARKS):
        sys.exit(f"Choose from: {', '.join(BENCHMARKS)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Users' imports are cached.
    for name in names:
        print(f"{name}: {BENCHMARKS[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            BENCHMARKS[name]()
