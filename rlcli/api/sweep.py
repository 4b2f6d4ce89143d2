"""`rlcli sweep`"""

from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any

from rlcli.analysis import ranking
from rlcli.api.train import Folder, Progress
from rlcli.config.grid import Axes, sweep_axes
from rlcli.config.layers import ConfigSource, Resolved, layer, read_config, resolve
from rlcli.config.seeds import write_seeds
from rlcli.errors import InputError, unknown
from rlcli.running import runner
from rlcli.running.job import Job
from rlcli.running.pools import Compute, Pool
from rlcli.running.preparation import JobBuilder, scored_alike
from rlcli.running.scheduler import open_pool
from rlcli.scoring.metrics import METRICS, NEED_ONE_GAMMA
from rlcli.store import folders, groups
from rlcli.store.groups import Group
from rlcli.store.run import Run
from rlcli.wording import brief


def sweep(
    source: ConfigSource = None,
    /,
    *,
    out: Folder = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = None,
    **settings: Any,
) -> Group:
    """Train and rank every cell of the `sweep` grid, then rerun the winner on fresh seeds."""
    compute, target, builder = (
        Compute(workers, cluster, progress),
        folders.unused(out),
        JobBuilder(),
    )
    from_file, overrides = read_config(source), layer(settings)
    axes = sweep_axes(from_file, overrides)
    cells = list(product(*axes.values()))
    # An option of the algorithm or environment goes on top of whichever one the cell has.
    parts = [setting for setting in overrides if "." in setting.key]
    configs = (resolve([*from_file, *overrides, *cell, *parts]) for cell in cells)
    jobs, metric = _planned(configs, builder, target)

    values = [{setting.key: setting.value for setting in cell} for cell in cells]
    digits = len(str(len(cells)))
    members = [f"cell-{number:0{digits}}" for number in range(1, len(cells) + 1)]
    details = {
        "members": members,
        "cells": values,
        "select": metric,
        "seeds": len(jobs[0].seeds),
        "grid": {key: [setting.value for setting in axis] for key, axis in axes.items()},
    }
    env = _env_title(axes, jobs[0])
    title = f"sweep of {' × '.join(axes)} on {env}"
    with (
        open_pool(compute, jobs) as pool,
        folders.new_folder(target, Path(env).stem, "sweep") as folder,
        runner.resumable(folder, "sweep"),
    ):
        open_runs = [
            runner.begin(folder / member, job, _label(cell))
            for member, job, cell in zip(members, jobs, values, strict=True)
        ]
        manifest = folders.begin(folder, "sweep", title=title, **folders.strict_json(details))
        runs = runner.fill(open_runs, pool, compute)
        return conclude(folder, manifest, runs, pool, compute, builder)


def _planned(
    configs: Iterable[Resolved], builder: JobBuilder, target: Path | None
) -> tuple[list[Job], str]:
    """A job for each cell, and the metric to rank them by."""
    jobs: list[Job] = []
    for resolved in configs:
        jobs.append(builder.draft(resolved))
        # Checking at 1, 2, 4, 8... cells refuses a sweep that is far too large without delay.
        if len(jobs).bit_count() == 1:
            runner.check_size(jobs, target)
    metric = _metric(resolved, jobs)  # `select` cannot be swept, so any cell's will do.
    jobs = scored_alike(jobs)
    runner.check_size(jobs, target)
    jobs = [builder.complete(job) for job in jobs]
    _refuse_missing(metric, jobs)
    return jobs, metric


def _env_title(axes: Axes, job: Job) -> str:
    return "several environments" if "env" in axes else runner.env_title(job.config.plain())


def _label(cell: dict[str, Any]) -> str:
    return ", ".join(f"{key} {brief(value)}" for key, value in cell.items())


def _metric(resolved: Resolved, jobs: list[Job]) -> str:
    if len({job.algorithm.predicts for job in jobs}) > 1:
        raise InputError("sweep: prediction and control algorithms cannot be ranked together.")
    usual = "rms_error" if jobs[0].algorithm.predicts else "greedy_return"
    metric = resolved.config.select or usual
    with resolved.blame("select", named=True):
        if metric not in METRICS:
            raise unknown("metric", metric, METRICS)
        if metric in NEED_ONE_GAMMA and len({job.config.gamma for job in jobs}) > 1:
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
    builder: JobBuilder,
) -> Group:
    """Once every cell is finished. The best of many noisy cells looks better than it is, so each
    winner is trained again on seeds that played no part in choosing it."""
    fields = ranking.fields(cells, manifest["select"])
    names = [f"best-{number}" for number in range(1, len(fields) + 1)]
    if len(fields) == 1:
        names = ["best"]
    open_runs = []
    for name, field in zip(names, fields, strict=True):
        winner = cells[field[0]]
        if (folder / name / folders.MANIFEST).exists():
            open_runs += runner.reopened(folder / name, builder)
        else:
            job = _on_fresh_seeds(winner, builder)
            open_runs.append(runner.begin(folder / name, job, winner.label))
    runner.fill(open_runs, pool, compute)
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


def _on_fresh_seeds(winner: Run, builder: JobBuilder) -> Job:
    job = builder.draft(resolve(runner.saved_settings(winner.path, winner.manifest)))
    first = (int(winner.seeds.max()) + 1) % 2**62  # Wraps round well before the largest seed.
    fresh = range(first, first + len(winner.seeds))
    return builder.complete(job.changed(seeds=write_seeds(fresh)))
