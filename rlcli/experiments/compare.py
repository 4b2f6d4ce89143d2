"""`rlcli compare`"""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rlcli.analysis import contrast
from rlcli.analysis.labels import distinct
from rlcli.analysis.metrics import METRICS, NEED_ONE_GAMMA
from rlcli.analysis.summary import describe_metrics
from rlcli.config.layers import Setting, layer, read_config, resolve
from rlcli.errors import InputError
from rlcli.experiments import recording
from rlcli.experiments.job import Job
from rlcli.experiments.planner import Planner, on_one_yardstick
from rlcli.experiments.pools import Compute
from rlcli.experiments.scheduler import open_pool
from rlcli.experiments.train import Folder, Progress
from rlcli.experiments.yardstick import Yardstick
from rlcli.formats.yaml_files import parse_yaml
from rlcli.store import folders, groups
from rlcli.store.groups import Group
from rlcli.store.run import Run

Item = str | os.PathLike[str] | Mapping[str, Any] | Run | Group


def compare(
    *items: Item | list[Item],
    out: Folder = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = None,
    **settings: Any,
) -> Group:
    """Set algorithms, configs and saved runs side by side, training those that are not saved.

    A bare algorithm takes the other settings of the first config or run among them.
    """
    compute, target, planner = Compute(workers, cluster, progress), folders.unused(out), Planner()
    listed = [item for each in items for item in (each if isinstance(each, list) else [each])]
    sources, entries = _entries(listed, layer(settings), planner)
    saved = [entry for entry in entries if isinstance(entry, Run)]
    longest = max((run.scoring_steps for run in saved), default=0)
    jobs = on_one_yardstick([entry for entry in entries if isinstance(entry, Job)], longest)
    recording.check_size(jobs, target, sum(map(groups.size_on_disk, saved)))

    names = [
        entry.algorithm.name if isinstance(entry, Job) else entry.manifest["title"].split(" on ")[0]
        for entry in entries
    ]
    plain = [
        entry.experiment.plain() if isinstance(entry, Job) else entry.settings for entry in entries
    ]
    labels = distinct(names, plain, sources)
    _refuse_unlike(entries, plain, labels)
    planned = iter([planner.complete(job) for job in jobs])
    entries = [next(planned) if isinstance(entry, Job) else entry for entry in entries]
    members = [f"{number}-{folders.slug(label)}" for number, label in enumerate(labels, 1)]
    env = recording.env_title(plain[0])
    with (
        open_pool(compute, jobs) as pool,
        folders.new_folder(target, Path(env).stem, "-vs-".join(dict.fromkeys(names))) as folder,
        recording.resumable(folder, "compare"),
    ):
        works = []
        for entry, member, label in zip(entries, members, labels, strict=True):
            if isinstance(entry, Run):
                groups.adopt(entry, folder / member)
            else:
                works.append(recording.begin(folder / member, entry, label))
        title = f"{' vs '.join(labels)} on {env}"
        seeds = len(entries[0].seeds)
        manifest = folders.begin(
            folder, "compare", title=title, members=members, labels=labels, seeds=seeds
        )
        recording.fill(works, pool, compute)
        return conclude(folder, manifest)


def _entries(
    items: list[Item], overrides: list[Setting], planner: Planner
) -> tuple[list[str], list[Job | Run]]:
    """What the user called each, and its saved run or the job that will make one."""
    parts = [part for item in items for part in _read(item)]
    if len(parts) < 2:
        raise InputError(
            "compare needs two or more algorithms, configs or runs: rlcli compare qlearning "
            "sarsa --env cliff"
        )
    if overrides and all(isinstance(part, Run) for _, part in parts):
        raise InputError(
            f"{overrides[0].key} cannot change saved runs. To train them anew, give their "
            "config.yaml files."
        )
    layers = [
        recording.saved_settings(part.path, part.manifest) if isinstance(part, Run) else part
        for _, part in parts
    ]

    def outside(settings: list[Setting], *keys: str) -> list[Setting]:
        return [setting for setting in settings if setting.key.partition(".")[0] not in keys]

    shared = next((outside(each, "algorithm") for each in layers if outside(each, "algorithm")), [])
    # Whatever a config leaves unsaid of these is the same for all.
    for_all = [
        next((s for each in layers for s in each if s.key == key), None) for key in ("env", "seeds")
    ]
    entries: list[Job | Run] = []
    for (_, part), own in zip(parts, layers, strict=True):
        under = [setting for setting in for_all if setting] if outside(own, "algorithm") else shared
        entries.append(
            part if isinstance(part, Run) else planner.draft(resolve([*under, *own, *overrides]))
        )
    return [source for source, _ in parts], entries


def _read(item: Item) -> list[tuple[str, Run | list[Setting]]]:
    if isinstance(item, Run | Group):
        runs = groups.featured_runs(item)
        if any(run.manifest["kind"] == "fit" for run in runs):
            raise InputError(
                f"{item.path} was fitted to a log. Score it with `rlcli evaluate --env`."
            )
        return [(run.path.name, run) for run in runs]
    if isinstance(item, Mapping):
        return [
            (
                str(item.get("name", "")),
                layer({"algorithm": dict(item)} if "name" in item else item),
            )
        ]
    text, path = os.fspath(item), Path(item)
    if text.lstrip().startswith("{"):
        return _read(parse_yaml(text))
    if path.suffix.lower() in (".yaml", ".yml") or path.is_file():
        return [(path.stem, read_config(path))]
    if ".py:" not in text and (
        len(path.parts) > 1
        or (path / folders.MANIFEST).exists()
        or (path / folders.SUMMARY).exists()
    ):
        return _read(groups.load_run(path))
    return [(Path(text).name, layer({"algorithm": text}))]


def _refuse_unlike(
    entries: list[Job | Run], settings: list[dict[str, Any]], labels: list[str]
) -> None:
    prints = [
        entry.fingerprint if isinstance(entry, Job) else entry.manifest["fingerprint"]
        for entry in entries
    ]
    for number, other in enumerate(prints):
        both = f"{labels[0]} and {labels[number]}"
        if other.partition("/")[0] != prints[0].partition("/")[0]:
            envs = [recording.env_title(settings[n]) for n in (0, number)]
            how = (
                " and ".join(envs)
                if envs[0] != envs[1]
                else f"{envs[0]}, with other options, starts or horizon"
            )
            raise InputError(
                f"{both} are on different environments ({how}), so their returns cannot be "
                "compared."
            )
        if ("/" in other) != ("/" in prints[0]):
            raise InputError(
                f"{both} cannot be compared: one predicts a given policy's values, and one learns "
                "a policy."
            )
        if other != prints[0]:
            raise InputError(f"{both} predict the values of different policies.")


def conclude(folder: Path, manifest: dict[str, Any]) -> Group:
    """Once every member is finished."""
    runs = [groups.open_run(folder / member) for member in manifest["members"]]
    runs = [
        replace(run, summary=run.summary | {"label": label})
        for run, label in zip(runs, manifest["labels"], strict=True)
    ]
    limit = max(run.scoring_steps for run in runs)
    runs = [
        _rescored(run, limit, folder)
        if run.scoring_steps < limit and run.manifest["exact"]
        else run
        for run in runs
    ]
    notes, left_out = _caveats(runs, limit)
    rows = contrast.differences(runs, left_out)
    summary = {
        "format": folders.FORMAT,
        "path": str(folder),
        "runs": [run.summary for run in runs],
        "differences": rows,
        "verdict": contrast.verdicts(runs, rows),
        "notes": notes,
    }
    summary = folders.strict_json(summary)
    folders.seal(folder, manifest, summary)
    return Group(folder, manifest, summary)


def _rescored(run: Run, limit: int, folder: Path) -> Run:
    mdp = run.model()
    if mdp is None or run.manifest["predicts"]:
        return run
    yardstick, scores = Yardstick.of(mdp, run.settings["gamma"], limit), np.array(run.scores)
    for start in range(0, len(scores), 256):
        for name, values in yardstick.scorer.scores(
            run.q_tables[start : start + 256].argmax(axis=2)
        ).items():
            scores[name][start : start + 256] = values
    settings = run.settings | {"eval_max_steps": limit}
    changes = {
        "metrics": describe_metrics(scores),
        "baselines": yardstick.baselines,
        "settings": settings,
    }
    rescored = replace(run, scores=scores, summary=run.summary | changes)
    groups.save_rescored(folder, rescored)
    return rescored


def _caveats(runs: list[Run], limit: int) -> tuple[list[dict[str, str]], set[str]]:
    """Notes on what makes the comparison uneven, and the metrics that it cannot use."""
    notes: dict[str, str] = {}
    left_out: set[str] = set()
    budgets = [
        f"{run.settings[key]:,} {key}"
        for run in runs
        for key in ("episodes", "steps")
        if key in run.settings
    ]
    if len(set(budgets)) > 1:
        each = "; ".join(
            f"{run.label}: {budget}" for run, budget in zip(runs, budgets, strict=True)
        )
        notes["unequal_budgets"] = (
            f"The budgets are unequal ({each}), so a difference may come from that alone."
        )
    if len({run.settings["max_steps"] for run in runs}) > 1:
        notes["unequal_max_steps"] = (
            "max_steps differs, which affects returns while learning. Greedy scores are all "
            f"within {limit:,} steps."
        )
    if any(run.scoring_steps < limit and not run.manifest["exact"] for run in runs):
        left_out |= {name for name, metric in METRICS.items() if metric.stage == "greedy"}
        notes["unequal_max_steps"] = (
            "The sampled greedy scores have different step limits, so they are not compared. "
            "Train with one eval_max_steps."
        )
    if len({run.settings["gamma"] for run in runs}) > 1:
        left_out |= set(NEED_ONE_GAMMA)
        notes["unequal_gamma"] = (
            "γ differs, so values are on different scales and are not compared."
        )
    if any(not np.array_equal(np.sort(run.seeds), np.sort(runs[0].seeds)) for run in runs):
        notes["unpaired"] = (
            "The seeds differ, so those differences use Welch's test in place of pairing."
        )
    return [{"kind": kind, "message": message} for kind, message in notes.items()], left_out
