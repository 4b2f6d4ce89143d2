"""`rlcli compare`"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rlcli.analysis import comparison
from rlcli.analysis.summary import describe_metrics
from rlcli.api.train import Folder, Progress
from rlcli.config.layers import layer
from rlcli.running import runner
from rlcli.running.contenders import Item, contenders, refuse_unlike
from rlcli.running.job import Job
from rlcli.running.pools import Compute
from rlcli.running.preparation import JobBuilder, scored_alike
from rlcli.running.scheduler import open_pool
from rlcli.scoring.baselines import Yardstick
from rlcli.store import folders, groups
from rlcli.store.groups import Group
from rlcli.store.run import Run
from rlcli.wording import distinct

_SEEDS_AT_ONCE = 256


def compare(
    *items: Item | list[Item] | tuple[Item, ...],
    out: Folder = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = None,
    **settings: Any,
) -> Group:
    """Set algorithms, configs and saved runs side by side, training those that are not saved.

    A bare algorithm takes the other settings of the first config or run among them.
    """
    compute, target, builder = (
        Compute(workers, cluster, progress),
        folders.unused(out),
        JobBuilder(),
    )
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
    drafts = {member: job for member, job in entries.items() if isinstance(job, Job)}

    longest = max((run.scoring_steps for run in saved.values()), default=0)
    jobs = scored_alike(list(drafts.values()), longest)
    runner.check_size(jobs, target, sum(map(groups.size_on_disk, saved.values())))
    jobs = [builder.complete(job) for job in jobs]
    env = runner.env_title(field[0].settings)
    with (
        open_pool(compute, jobs) as pool,
        folders.new_folder(target, Path(env).stem, "-vs-".join(algorithms)) as folder,
        runner.resumable(folder, "compare"),
    ):
        for member, run in saved.items():
            groups.adopt(run, folder / member)
        open_runs = [
            runner.begin(folder / member, job, labels[members.index(member)])
            for member, job in zip(drafts, jobs, strict=True)
        ]
        title, seeds = f"{' vs '.join(labels)} on {env}", len(field[0].entry.seeds)
        manifest = folders.begin(
            folder, "compare", title=title, members=members, labels=labels, seeds=seeds
        )
        runner.fill(open_runs, pool, compute)
        return conclude(folder, manifest)


def conclude(folder: Path, manifest: dict[str, Any]) -> Group:
    """Once every member is finished."""
    members = [groups.open_run(folder / member) for member in manifest["members"]]
    limit = max(run.scoring_steps for run in members)
    runs = [
        _within(limit, replace(run, summary=run.summary | {"label": label}), folder)
        for run, label in zip(members, manifest["labels"], strict=True)
    ]
    notes, left_out = comparison.caveats(runs, limit)
    rows = comparison.differences(runs, left_out)
    summary = {
        "format": folders.FORMAT,
        "path": str(folder),
        "runs": [run.summary for run in runs],
        "differences": rows,
        "verdict": comparison.verdicts(runs, rows),
        "notes": notes,
    }
    summary = folders.strict_json(summary)
    folders.seal(folder, manifest, summary)
    return Group(folder, manifest, summary)


def _within(limit: int, run: Run, folder: Path) -> Run:
    """A saved run, scored again from its saved model if it was scored within a smaller limit."""
    if run.scoring_steps == limit or run.manifest["predicts"] or not (mdp := run.model()):
        return run
    yardstick, scores = Yardstick.of(mdp, run.settings["gamma"], limit), np.array(run.scores)
    for start in range(0, len(scores), _SEEDS_AT_ONCE):
        some = slice(start, start + _SEEDS_AT_ONCE)
        for name, values in yardstick.scorer.scores(run.q_tables[some].argmax(axis=2)).items():
            scores[name][some] = values
    settings = run.settings | {"eval_max_steps": limit}
    changes = {
        "metrics": describe_metrics(scores),
        "baselines": yardstick.baselines,
        "settings": settings,
    }
    rescored = replace(run, scores=scores, summary=run.summary | changes)
    groups.save_rescored(folder, rescored)
    return rescored
