"""`rlcli sweep`"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rlcli.api.train import Folder, Progress
from rlcli.compute.pools import Compute
from rlcli.config.grid import sweep_axes
from rlcli.config.layers import ConfigSource, layer, read_config
from rlcli.errors import InputError, unknown
from rlcli.jobs.job import Job
from rlcli.jobs.preparation import JobBuilder, measured_alike
from rlcli.plugins.code import run_files_afresh
from rlcli.running import runner
from rlcli.running.cells import Cell, cells_again, cells_of
from rlcli.scoring.metrics import with_own
from rlcli.store import folders, groups
from rlcli.store.groups import Group
from rlcli.store.manifest import Manifest, Swept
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
    """Train and rank every cell of the `sweep` grid, then rerun the winner on fresh seeds.

    `source` may also be a saved sweep, whose cells are then trained again.
    """
    compute, target = Compute(workers, cluster, progress), folders.unused(out)
    builder = JobBuilder()
    overrides = layer(settings)
    cells: Iterable[Cell]
    if saved := _saved_sweep(source):
        grid, cells = saved.summary["grid"], cells_again(saved, overrides, builder)
    else:
        from_file = read_config(source)
        axes = sweep_axes(from_file, overrides)
        grid = {key: [setting.value for setting in axis] for key, axis in axes.items()}
        cells = cells_of(axes, from_file, overrides, builder)
    values, jobs, metric = _planned(cells, builder, target, compute)
    grid = {key: tried for key, tried in grid.items() if any(key in each for each in values)}

    digits = len(str(len(jobs)))
    members = [f"cell-{number:0{digits}}" for number in range(1, len(jobs) + 1)]
    env = "several environments" if "env" in grid else jobs[0].env_title
    group = Manifest(
        kind="sweep",
        title=f"sweep of {' × '.join(grid)} on {env}",
        labels=list(map(_label, values)),
        members=members,
        cells=values,
        select=metric,
        seeds=max(len(job.seeds) for job in jobs),
        grid=grid,
    )
    place = folders.new_folder(target, Path(env).stem, "sweep")
    return runner.run_jobs(place, dict(zip(members, jobs, strict=True)), compute, group)


def _saved_sweep(source: ConfigSource) -> Group | None:
    if not isinstance(source, str | os.PathLike) or not folders.is_begun(Path(source)):
        return None
    if folders.read_manifest(Path(source))["kind"] != "sweep":
        return None
    run_files_afresh()
    saved: Group = groups.load_run(source)
    return saved


def _planned(
    cells: Iterable[Cell], builder: JobBuilder, target: Path | None, compute: Compute
) -> tuple[Swept, list[Job], str | None]:
    """Each cell's swept settings and job, and the metric to rank them by if the user chose one."""
    values, plans, selected = [], [], set()
    for cell in cells:
        values.append(cell.settings)
        plans.append(cell.plan)
        selected.add(cell.resolved.config.select)
        # Checking at 1, 2, 4, 8... cells refuses a sweep that is far too large without delay.
        if len(plans).bit_count() == 1:
            runner.check_size(plans, target)
    if len({plan.algorithm.predicts for plan in plans}) > 1:
        raise InputError("sweep: prediction and control algorithms cannot be ranked together.")
    jobs = runner.jobs_for(measured_alike(plans), builder, compute, target)
    metric = cell.resolved.config.select
    if "select" not in cell.resolved.given:  # A preset's counts only if it suits every cell.
        if len(selected) > 1 or not all(metric in job.metrics for job in jobs):
            metric = None
    elif metric:
        with cell.resolved.blame("select", named=True):
            _check_metric(metric, jobs)
    return values, jobs, metric


def _label(cell: dict[str, Any]) -> str:
    return ", ".join(f"{key} {brief(value)}" for key, value in cell.items())


def _check_metric(metric: str, jobs: list[Job]) -> None:
    declared = with_own({name: up for job in jobs for name, up in job.own_metrics.items()})
    if metric not in declared:
        raise unknown("metric", metric, declared)
    scales = {(job.fingerprint, job.config.discount) for job in jobs}
    if declared[metric].needs_one_gamma and len(scales) > len({env for env, _ in scales}):
        raise InputError(f"{metric} is on another scale at each gamma. Select by greedy_return.")
    for job in jobs:
        if metric not in job.metrics:
            live = job.problem.live
            why = f" They have no exact model: {live.reason}." if live else ""
            choices = ", ".join(job.metrics)
            raise InputError(f"these runs have no {metric}.{why} Choose from: {choices}.")
