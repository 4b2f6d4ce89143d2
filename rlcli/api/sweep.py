"""`rlcli sweep`"""

from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any

from rlcli.api.train import Folder, Progress
from rlcli.config.grid import Axes, sweep_axes
from rlcli.config.layers import ConfigSource, Resolved, layer, read_config, resolve
from rlcli.errors import InputError, unknown
from rlcli.running import runner
from rlcli.running.job import Job
from rlcli.running.pools import Compute
from rlcli.running.preparation import JobBuilder, scored_alike
from rlcli.scoring.metrics import METRICS, NEED_ONE_GAMMA
from rlcli.store import folders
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
) -> Any:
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
    group = {"kind": "sweep", "title": title, "labels": list(map(_label, values)), **details}
    place = folders.new_folder(target, Path(env).stem, "sweep")
    return runner.run_jobs(place, dict(zip(members, jobs, strict=True)), compute, group)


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
