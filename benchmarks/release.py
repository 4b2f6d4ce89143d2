"""This checkout beside another release: `python benchmarks/release.py FOLDER_OR_GIT_REVISION`."""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from learning import COMPARE, SEEDS, training
from measuring import HERE, python, show
from scale import write_map


def checkout(release, scratch):
    if Path(release, "rlcli").is_dir():
        return Path(release).resolve()
    archive = Path(scratch, "release.tar")
    subprocess.run(["git", "archive", "-o", archive, release], cwd=HERE.parent, check=True)
    shutil.unpack_archive(archive, Path(scratch, "release"))
    return Path(scratch, "release")


def ratio(line, trees, figure, rounds, cold=False):
    """The median of this tree's figure over the other's. They run at once and share one core, so
    whatever else the machine does slows both alike."""

    def measure(number):
        if cold:
            shutil.rmtree(f"cache-{number}", ignore_errors=True)
        shutil.rmtree(f"run-{number}", ignore_errors=True)
        places = {"PYTHONPATH": str(trees[number]), "RLCLI_CACHE_DIR": f"cache-{number}"}
        command = "-m", "rlcli", *line.split(), "--out", f"run-{number}"
        return getattr(python(*command, one_core=True, repeats=1, **places), figure)

    with ThreadPoolExecutor(2) as threads:
        pairs = [list(threads.map(measure, (0, 1))) for _ in range(rounds)]
    return statistics.median(this / other for other, this in pairs)


def side_by_side(*trees):
    for what, rounds, cold in (("first time ever", 3, True), ("warm", 15, False)):
        share = ratio(COMPARE, trees, "cpu_seconds", rounds, cold)
        show(f"compare, {what}", f"{share:.2f}× the CPU time")
    for name in SEEDS:
        show(name, f"{ratio(training(name), trees, 'steps_a_second', 3):.2f}× the steps a second")
    ratio(f"train --seeds 1 {write_map(10)}", trees, "cpu_seconds", 1)  # This compiles.
    share = ratio(f"train --seeds 1 {write_map(1000)}", trees, "cpu_seconds", 1)
    show("train, 1000×1000 map", f"{share:.2f}× the CPU time")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Users' imports are cached.
    with tempfile.TemporaryDirectory() as folder:
        trees = checkout(sys.argv[1], folder), HERE.parent.resolve()
        with contextlib.chdir(folder):
            side_by_side(*trees)
