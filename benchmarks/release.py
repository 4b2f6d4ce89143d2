"""This checkout beside another release: `python benchmarks/release.py FOLDER_OR_GIT_REVISION`."""

import contextlib
import os
import random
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


def ratio(line, trees, figure, rounds, before=lambda: None):
    """The median of this tree's figure over the other's. They run at once and share one core, so
    whatever else the machine does slows both alike."""

    def measure(number):
        shutil.rmtree(f"run-{number}", ignore_errors=True)
        places = {"PYTHONPATH": str(trees[number]), "RLCLI_CACHE_DIR": f"cache-{number}"}
        command = "-m", "rlcli", *line.split(), "--out", f"run-{number}"
        return getattr(python(*command, one_core=True, repeats=1, **places), figure)

    ratios = []
    with ThreadPoolExecutor(2) as threads:
        for _ in range(rounds):
            before()
            other, this = threads.map(measure, (0, 1))
            ratios.append(this / other)
    return statistics.median(ratios)


def empty_caches():
    for cache in Path().glob("cache-*"):
        shutil.rmtree(cache)


def edit_plug_in():
    source = (HERE.parent / "rlcli/agents/qlearning.py").read_text()
    Path("mine.py").write_text(source.replace("0.0 if", f"{random.random()} if"))


def side_by_side(*trees):
    def show_time(what, line, *repeating):
        show(what, f"{ratio(line, trees, 'cpu_seconds', *repeating):.2f}× the CPU time")

    show_time("compare, first time ever", COMPARE, 3, empty_caches)
    show_time("compare, warm", COMPARE, 15)
    for name in ("expected-sarsa", "dyna-q"):
        show_time(f"first use of {name}", f"train --env cliff --algorithm {name}", 1)
    show_time(
        "an edited plug-in", "train --env cliff --algorithm mine.py:QLearning", 3, edit_plug_in
    )
    for name in SEEDS:
        show(name, f"{ratio(training(name), trees, 'steps_a_second', 3):.2f}× the steps a second")
    ratio(f"train --seeds 1 {write_map(10)}", trees, "cpu_seconds", 1)  # This compiles.
    show_time("train, 1000×1000 map", f"train --seeds 1 {write_map(1000)}", 1)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Users' imports are cached.
    with tempfile.TemporaryDirectory() as folder:
        trees = checkout(sys.argv[1], folder), HERE.parent.resolve()
        with contextlib.chdir(folder):
            side_by_side(*trees)
