"""`rlcli sweep`"""

import math
from itertools import product
from pathlib import Path
from typing import Any

from rlcli import limits
from rlcli.analysis import ranking
from rlcli.analysis.labels import brief
from rlcli.analysis.metrics import METRICS, NEED_ONE_GAMMA
from rlcli.config.layers import ConfigSource, Resolved, Setting, layer, read_config, resolve
from rlcli.config.seeds import write_seeds
from rlcli.errors import InputError, located, unknown
from rlcli.experiments import recording
from rlcli.experiments.job import Job
from rlcli.experiments.planner import Planner, on_one_yardstick
from rlcli.experiments.pools import Compute, Pool
from rlcli.experiments.scheduler import open_pool
from rlcli.experiments.train import Folder, Progress
from rlcli.store import folders, groups
from rlcli.store.groups import Group
from rlcli.store.run import Run


def sweep(
    config: ConfigSource = None,
    /,
    *,
    out: Folder = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = None,
    **settings: Any,
) -> Group:
    """Train and rank every cell of the `sweep` grid, then rerun the winner on fresh seeds."""
    compute, target, planner = Compute(workers, cluster, progress), folders.unused(out), Planner()
    from_file, overrides = read_config(config), layer(settings)
    axes = _axes([*from_file, *overrides], {setting.key for setting in overrides})
    cells = list(product(*axes.values()))
    # An option of the algorithm or environment goes on top of whichever one the cell has.
    parts = [setting for setting in overrides if "." in setting.key]
    jobs: list[Job] = []
    for cell in cells:
        resolved = resolve([*from_file, *overrides, *cell, *parts])
        jobs.append(planner.draft(resolved))
        if len(jobs).bit_count() == 1:  # Refuse a sweep that is far too large without delay.
            recording.check_size(jobs, target)
    jobs, metric = on_one_yardstick(jobs), _metric(resolved, jobs)
    recording.check_size(jobs, target)
    jobs = [planner.complete(job) for job in jobs]
    _refuse_missing(metric, jobs)

    values = [{setting.key: setting.value for setting in cell} for cell in cells]
    members = [f"cell-{number:0{len(str(len(cells)))}}" for number in range(1, len(cells) + 1)]
    env = (
        recording.env_title(jobs[0].experiment.plain())
        if "env" not in axes
        else "several environments"
    )
    with (
        open_pool(compute, jobs) as pool,
        folders.new_folder(target, Path(env).stem, "sweep") as folder,
        recording.resumable(folder, "sweep"),
    ):
        labels = [
            ", ".join(f"{key} {brief(value)}" for key, value in cell.items()) for cell in values
        ]
        works = [
            recording.begin(folder / member, job, label)
            for member, job, label in zip(members, jobs, labels, strict=True)
        ]
        details = {
            "members": members,
            "cells": values,
            "select": metric,
            "seeds": len(jobs[0].seeds),
        }
        grid = {key: [setting.value for setting in axis] for key, axis in axes.items()}
        title = f"sweep of {' × '.join(axes)} on {env}"
        manifest = folders.begin(
            folder, "sweep", title=title, **folders.strict_json(details | {"grid": grid})
        )
        return conclude(
            folder, manifest, recording.fill(works, pool, compute), pool, compute, planner
        )


def _axes(settings: list[Setting], overridden: set[str]) -> dict[str, list[Setting]]:
    """For each swept key, a setting for each of its values."""
    axes: dict[str, list[Setting]] = {}
    for key, grid, place, folder in settings:
        head, _, part = key.partition(".")
        if head != "sweep":
            continue
        where = f"{place}: sweep" if place else "sweep"
        with located(where):
            if not part and not isinstance(grid, dict):
                raise InputError("give a list of values for each key, such as {alpha: [0.1, 0.5]}.")
            axes = axes if part else {}
            grid = {part: grid} if part else grid
            layer(dict.fromkeys(grid))  # Refuses a key that is there in two spellings.
            for written, values in grid.items():
                if (
                    isinstance(values, str | dict)
                    or not hasattr(values, "__len__")
                    or not len(values)
                ):
                    raise InputError(f"{written} needs a list of values, such as [0.1, 0.5].")
                axis = [
                    layer({written: value})[0]._replace(place=where, folder=folder)
                    for value in folders.strict_json(values)
                ]
                if axis[0].key.partition(".")[0] in ("seeds", "sweep", "select"):
                    raise InputError(f"{written} cannot be swept. Every cell runs the same seeds.")
                if len({repr(setting.value) for setting in axis}) < len(axis):
                    raise InputError(f"{written} lists a value twice.")
                axes[axis[0].key] = axis
    axes = {
        key: axes[key] for key in sorted(axes, key=lambda key: "." in key) if key not in overridden
    }
    if not axes:
        raise InputError("there is no grid to try. Add one such as `sweep: {alpha: [0.1, 0.5]}`.")
    limits.at_most(limits.SWEEP_CELLS, math.prod(map(len, axes.values())), "sweep cells")
    return axes


def _metric(resolved: Resolved, jobs: list[Job]) -> str:
    if len({job.algorithm.predicts for job in jobs}) > 1:
        raise InputError("sweep: prediction and control algorithms cannot be ranked together.")
    metric = resolved.experiment.select or (
        "rms_error" if jobs[0].algorithm.predicts else "greedy_return"
    )
    with resolved.blame("select", named=True):
        if metric not in METRICS:
            raise unknown("metric", metric, METRICS)
        if metric in NEED_ONE_GAMMA and len({job.experiment.gamma for job in jobs}) > 1:
            raise InputError(
                f"{metric} is on another scale at each gamma. Select by greedy_return."
            )
    return metric


def _refuse_missing(metric: str, jobs: list[Job]) -> None:
    for job in jobs:
        if metric not in job.metrics:
            raise InputError(
                f"select: these runs have no {metric}. Choose from: {', '.join(job.metrics)}."
            )


def conclude(
    folder: Path,
    manifest: dict[str, Any],
    cells: list[Run],
    pool: Pool,
    compute: Compute,
    planner: Planner,
) -> Group:
    """Once every cell is finished. The best of many noisy cells looks better than it is, so each
    winner is trained again on seeds that played no part in choosing it."""
    fields = ranking.fields(cells, manifest["select"])
    names = (
        ["best"] if len(fields) == 1 else [f"best-{number}" for number in range(1, len(fields) + 1)]
    )
    works = []
    for name, field in zip(names, fields, strict=True):
        winner = cells[field[0]]
        if (folder / name / folders.MANIFEST).exists():
            works += recording.reopened(folder / name, planner)
            continue
        job = planner.draft(resolve(recording.saved_settings(winner.path, winner.manifest)))
        first = (int(winner.seeds.max()) + 1) % 2**62
        fresh = job.changed(seeds=write_seeds(range(first, first + len(winner.seeds))))
        works.append(recording.begin(folder / name, planner.complete(fresh), winner.label))
    recording.fill(works, pool, compute)
    reruns = [groups.open_run(folder / name) for name in names]
    manifest = manifest | {"winners": names}
    summary = {
        "format": folders.FORMAT,
        "path": str(folder),
        **ranking.summarise(manifest, cells, fields, reruns),
    }
    summary = folders.strict_json(summary)
    folders.seal(folder, manifest, summary)
    return Group(folder, manifest, summary)
