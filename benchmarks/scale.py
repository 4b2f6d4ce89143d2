"""Time and memory as the work grows: seeds, episodes, maps, cores and a cluster."""

import time
from pathlib import Path

import numpy as np
from measuring import python, rlcli, show

from rlcli import train


def cost(what, timing, *more):
    show(what, f"{timing.seconds:6.2f} s", f"{timing.megabytes:5,.0f} MB", *more)
    return timing


def seeds_and_episodes():
    """Peak memory, and reading a huge run back."""
    few = cost("10,000 cliff seeds", rlcli("train --env cliff --seeds 10000", repeats=2))
    for what, budget in (
        ("100,000 cliff seeds", "--seeds 100000"),
        ("ten million episodes", "--seeds 1 --episodes 1e7"),
    ):
        timing = rlcli(f"train --env cliff {budget}", repeats=1)
        cost(what, timing, f"{timing.megabytes / few.megabytes:.2f}× the memory of 10,000 seeds")
        for line in ("show-path", "report"):
            cost(f"  {line}", rlcli(line, repeats=1))


def write_map(size):
    cells = np.where(np.random.default_rng(0).random((size, size)) < 0.1, "#", ".")
    cells[:2, :2] = cells[-2:, -2:] = "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    Path(f"{size}.txt").write_text("\n".join(map("".join, cells)))
    return f"--env {size}.txt --set env.slip=0.2"


def maps():
    """Open maps with 10% walls and a slip of 0.2."""
    script = (
        "import sys, time, tracemalloc; from rlcli.envs.files.maps import grid_map\n"
        "rows = open(sys.argv[1]).read(); tracemalloc.start(); began = time.perf_counter()\n"
        "grid_map(rows, slip=0.2)\n"
        "print([time.perf_counter() - began, tracemalloc.get_traced_memory()[1]])"
    )
    for size in (100, 316, 1000):
        write_map(size)
        seconds, peak = python("-c", script, f"{size}.txt").json
        show(f"load {size}×{size}", f"{seconds:6.3f} s", f"{peak / 1e6:5,.1f} MB")
    for line in ("solve", "solve --gamma 1", "train --seeds 1"):
        cost(f"{line}, 1000×1000", rlcli(f"{line} --env 1000.txt --set env.slip=0.2", repeats=1))


def cores_and_cluster():
    """A long job, start to exit."""
    line = "train --env taxi --episodes 20000 --seeds 6000"
    one, two = (rlcli(line, one_core=pinned, repeats=1).seconds for pinned in (True, False))
    show("two cores", f"{two:6.2f} s", f"{one / two:.2f}× the rate of one")
    dask = rlcli(f"{line} --workers 2 --cluster local", repeats=1).seconds
    show("Dask, two local workers", f"{dask:6.2f} s", f"{two / dask:.2f} of the rate of threads")


def batches():
    """What one batch costs a Dask client, beside how long it keeps a worker busy."""
    configs = {
        "cliff": {"env": "cliff", "seeds": 60_000},
        "taxi": {"env": "taxi", "seeds": 4000},
        "long episodes": {"env": "forest", "steps": 25e6, "max_steps": 1e5, "seeds": 60},
    }
    for name, config in configs.items():
        landings = {}

        def note(done, _total, landings=landings):
            landings.setdefault(done, (time.process_time(), time.perf_counter()))

        run = train(config, cluster="local", workers=2, progress=note)
        first, *_, last = (moment for done, moment in landings.items() if done)
        count = len(landings.keys() - {0})
        client, wall = np.subtract(last, first) / (count - 1)
        megabytes = sum(file.stat().st_size for file in run.path.iterdir()) / count / 1e6
        busy = f"worker {2 * wall * 1e3:4.0f} ms"
        show(name, f"client {client * 1e3:5.1f} ms", busy, f"{megabytes:5.2f} MB")
