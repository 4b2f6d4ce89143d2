"""`rlcli train`"""

import os
from collections.abc import Callable
from typing import Any

from rlcli.compute.pools import Compute
from rlcli.config.layers import ConfigSource, layer, read_config, resolve
from rlcli.jobs.preparation import JobBuilder
from rlcli.jobs.unused import OF_SWEEPS, point_out
from rlcli.running import runner
from rlcli.store import folders

Folder = str | os.PathLike[str] | None
Progress = Callable[[float, float], None] | None


def train(
    source: ConfigSource = None,
    /,
    *,
    out: Folder = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = None,
    **settings: Any,
) -> Any:
    """Run every seed of one experiment, and save it.

    `source` is a YAML file or a dictionary, and `settings` are config keys that win over it.
    """
    compute, target = Compute(workers, cluster, progress), folders.unused(out)
    resolved = resolve([*read_config(source), *layer(settings)])
    builder = JobBuilder()
    plan = builder.draft(resolved)
    point_out([(resolved.given.values(), plan.unused | OF_SWEEPS)])
    [job] = runner.jobs_for([plan], builder, compute, target)
    return runner.run_job(job, compute, target)
