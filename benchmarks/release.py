"""This checkout beside another release: `python benchmarks/release.py FOLDER_OR_GIT_REVISION`."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from learning import COMPARE, SEEDS, training
from measuring import HERE, rlcli, show
from scale import write_map


def checkout(release, scratch):
    if Path(release, "rlcli").is_dir():
        return Path(release).resolve()
    archive = Path(scratch, "release.tar")
    subprocess.run(["git", "archive", "-o", archive, release], cwd=HERE.parent, check=True)
    shutil.unpack_archive(archive, Path(scratch, "release"))
    return Path(scratch, "release")


def in_turn(line, trees, rounds, cold=False, **options):
    """The timings of each tree. They take turns, so that a busy spell slows both."""
    timings = {tree: [] for tree in trees}
    for _ in range(rounds):
        for number, tree in enumerate(trees):
            if cold:
                shutil.rmtree(f"cache-{number}", ignore_errors=True)
            places = {"PYTHONPATH": str(tree), "RLCLI_CACHE_DIR": f"cache-{number}"}
            timings[tree].append(rlcli(line, repeats=1, **options, **places))
    return timings.values()


def side_by_side(*trees):
    show("", "   other", "    this", "this / other")
    for what, rounds, cold in (("first time ever", 3, True), ("warm", 15, False)):
        timings = in_turn(COMPARE, trees, rounds, cold)
        for clock in ("seconds", "cpu_seconds"):
            other, this = (min(getattr(each, clock) for each in some) for some in timings)
            label = f"compare, {what}, {clock.replace('cpu_', 'CPU ')}"
            show(label, f"{other:8.2f}", f"{this:8.2f}", f"{this / other:.2f}")
    for name in SEEDS:
        timings = in_turn(training(name), trees, rounds=5, one_core=True)
        other, this = (max(each.steps_a_second for each in some) / 1e6 for some in timings)
        label = f"{name}, million steps a second"
        show(label, f"{other:8.1f}", f"{this:8.1f}", f"{this / other:.2f}")
    large_map(*trees)


def large_map(*trees):
    in_turn(f"train --seeds 1 {write_map(10)}", trees, rounds=1)  # This compiles.
    timings = in_turn(f"train --seeds 1 {write_map(1000)}", trees, rounds=2)
    other, this = (min(each.cpu_seconds for each in some) for some in timings)
    show(
        "train, 1000×1000 map, CPU seconds", f"{other:8.1f}", f"{this:8.1f}", f"{this / other:.2f}"
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Users' imports are cached.
    with tempfile.TemporaryDirectory() as folder:
        trees = checkout(sys.argv[1], folder), HERE.parent.resolve()
        with contextlib.chdir(folder):
            side_by_side(*trees)
