"""`rlcli train`"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rlcli.config.layers import ConfigSource, layer, read_config, resolve
from rlcli.errors import log
from rlcli.running import runner
from rlcli.running.planning import Planner
from rlcli.running.pools import Compute
from rlcli.running.scheduler import open_pool
from rlcli.store import folders
from rlcli.store.run import Run

Folder = str | os.PathLike[str] | None
Progress = Callable[[float, float], None] | None


def train(
    config: ConfigSource = None,
    /,
    *,
    out: Folder = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = None,
    **settings: Any,
) -> Run:
    """Run every seed of one experiment, and save it.

    `config` is a YAML file or a dictionary, and `settings` are config keys that win over it.
    """
    compute, target = Compute(workers, cluster, progress), folders.unused(out)
    resolved = resolve([*read_config(config), *layer(settings)])
    if resolved.experiment.sweep:
        log.warning("This trains one run. For the grid under `sweep:`, use `rlcli sweep`.")
    planner = Planner()
    job = planner.draft(resolved)
    runner.check_size([job], target)
    job = planner.complete(job)
    name = Path(runner.env_title(job.experiment.plain())).stem
    with (
        open_pool(compute, [job]) as pool,
        folders.new_folder(target, name, job.algorithm.name) as folder,
        runner.resumable(folder, "train"),
    ):
        return runner.fill([runner.begin(folder, job)], pool, compute)[0]
