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
from rlcli.running.plan import Plan
from rlcli.running.pools import Compute
from rlcli.running.preparation import JobBuilder, scored_alike
from rlcli.running.unused import point_out
from rlcli.scoring.metrics import with_own
from rlcli.store import folders
from rlcli.store.manifest import Manifest
from rlcli.wording import brief, env_title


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
    env = _env_title(axes, jobs[0])
    group = Manifest(
        kind="sweep",
        title=f"sweep of {' × '.join(axes)} on {env}",
        labels=list(map(_label, values)),
        members=members,
        cells=values,
        select=metric,
        seeds=len(jobs[0].seeds),
        grid={key: [setting.value for setting in axis] for key, axis in axes.items()},
    )
    place = folders.new_folder(target, Path(env).stem, "sweep")
    return runner.run_jobs(place, dict(zip(members, jobs, strict=True)), compute, group)


def _planned(
    configs: Iterable[Resolved], builder: JobBuilder, target: Path | None
) -> tuple[list[Job], str | None]:
    """A job for each cell, and the metric to rank them by if the user chose one."""
    plans: list[Plan] = []
    unused = []
    for resolved in configs:
        plans.append(builder.draft(resolved))
        unused.append((resolved, plans[-1].unused))
        # Checking at 1, 2, 4, 8... cells refuses a sweep that is far too large without delay.
        if len(plans).bit_count() == 1:
            runner.check_size(plans, target)
    if len({plan.algorithm.predicts for plan in plans}) > 1:
        raise InputError("sweep: prediction and control algorithms cannot be ranked together.")
    point_out(unused)
    plans = scored_alike(plans)
    runner.check_size(plans, target)
    jobs = [builder.complete(plan) for plan in plans]
    if metric := resolved.config.select:  # `select` cannot be swept, so any cell's will do.
        with resolved.blame("select", named=True):
            _check_metric(metric, jobs)
    return jobs, metric


def _env_title(axes: Axes, job: Job) -> str:
    return "several environments" if "env" in axes else env_title(job.config.plain())


def _label(cell: dict[str, Any]) -> str:
    return ", ".join(f"{key} {brief(value)}" for key, value in cell.items())


def _check_metric(metric: str, jobs: list[Job]) -> None:
    declared = with_own({name: up for job in jobs for name, up in job.own_metrics.items()})
    if metric not in declared:
        raise unknown("metric", metric, declared)
    if declared[metric].needs_one_gamma and len({job.config.gamma for job in jobs}) > 1:
        raise InputError(f"{metric} is on another scale at each gamma. Select by greedy_return.")
    for job in jobs:
        if metric not in job.metrics:
            raise InputError(f"these runs have no {metric}. Choose from: {', '.join(job.metrics)}.")
