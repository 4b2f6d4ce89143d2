"""Timing whole processes and calls. Linux only, for pinning to a core and for peak memory."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
REPEATS = 3
# A child's peak memory starts at its parent's size, so a small process stands between them.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
seconds = time.perf_counter() - began
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print("", seconds, used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)
"""


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    stdout: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def steps_a_second(self):
        """Of one core. CPU time is less upset by whatever else the machine is doing."""
        return self.json["metrics"]["steps"]["mean"] * self.json["seeds"] / self.cpu_seconds


def python(*arguments, one_core=False, repeats=REPEATS, before=lambda: None, **environment):
    """The quickest of a few runs: other load on the machine only ever adds time."""
    command = [sys.executable, *map(str, arguments)]
    if one_core:
        command = ["taskset", "-c", str(min(os.sched_getaffinity(0))), *command]
    timings = []
    for _ in range(repeats):
        before()
        launch = [sys.executable, "-c", _LAUNCHER, *command]
        done = subprocess.run(launch, env=os.environ | environment, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"failed: {' '.join(command)}\n{done.stderr}")
        seconds, cpu_seconds, kilobytes = map(float, done.stderr.split()[-3:])
        timings.append(Timing(seconds, cpu_seconds, kilobytes / 1000, done.stdout))
    return min(timings)


def rlcli(line, **options):
    """A command line. The first of the repeats fills the compile cache."""
    if line.split()[0] in ("train", "compare", "sweep"):
        options.setdefault("before", lambda: shutil.rmtree("runs", ignore_errors=True))
    return python("-m", "rlcli", *line.split(), **options)


def rival(name, *arguments, **options):
    return python(HERE / "rivals" / f"{name}.py", *arguments, **options)


def call(work, repeats=REPEATS, clock=time.perf_counter):
    """The quickest time of a call after one to warm up, and its result."""
    result, times = work(), []
    for _ in range(repeats):
        began = clock()
        work()
        times.append(clock() - began)
    return min(times), result


def show(what, *figures):
    print(f"  {what:<44}", "   ".join(figures), flush=True)
