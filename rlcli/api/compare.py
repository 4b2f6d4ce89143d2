"""`rlcli compare`"""

from pathlib import Path
from typing import Any

from rlcli.api.train import Folder, Progress
from rlcli.compute.pools import Compute
from rlcli.config.layers import layer
from rlcli.jobs.plan import Plan
from rlcli.jobs.preparation import JobBuilder, measured_alike
from rlcli.running import runner
from rlcli.running.contenders import Item, contenders, refuse_unlike
from rlcli.store import folders, groups
from rlcli.store.manifest import Manifest
from rlcli.store.run import Run
from rlcli.wording import distinct, env_title


def compare(
    *items: Item | list[Item] | tuple[Item, ...],
    out: Folder = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = None,
    **settings: Any,
) -> Any:
    """Set algorithms, configs and saved runs side by side, training those that are not saved.

    A bare algorithm takes the other settings of the first config or run among them.
    """
    compute, target = Compute(workers, cluster, progress), folders.unused(out)
    builder = JobBuilder()
    listed = [
        item for each in items for item in (each if isinstance(each, list | tuple) else [each])
    ]
    field = contenders(listed, layer(settings), builder)
    algorithms = [each.algorithm for each in field]
    labels = distinct(
        algorithms, [each.settings for each in field], [each.source for each in field]
    )
    refuse_unlike(field, labels)
    members = [f"{number}-{folders.slug(label)}" for number, label in enumerate(labels, 1)]
    entries = dict(zip(members, (each.entry for each in field), strict=True))
    saved = {member: run for member, run in entries.items() if isinstance(run, Run)}
    drafts = {member: plan for member, plan in entries.items() if isinstance(plan, Plan)}

    plans = measured_alike(list(drafts.values()), list(saved.values()))
    copied = sum(map(groups.size_on_disk, saved.values()))
    jobs = runner.jobs_for(plans, builder, compute, target, copied)
    env = env_title(field[0].settings)
    title, seeds = f"{' vs '.join(labels)} on {env}", max(len(each.entry.seeds) for each in field)
    group = Manifest(kind="compare", title=title, members=members, labels=labels, seeds=seeds)
    name = "-vs-".join(algorithms) if len(algorithms) == 2 else "compare"
    place = folders.new_folder(target, Path(env).stem, name)
    return runner.run_jobs(place, dict(zip(drafts, jobs, strict=True)), compute, group, saved)
