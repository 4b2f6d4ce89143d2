"""Concluding a comparison, once its runs are finished."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from rlcli.analysis import comparison
from rlcli.analysis.summary import describe_metrics
from rlcli.jobs import stacks
from rlcli.mdp.policy import Policy
from rlcli.scoring.solved import Solved
from rlcli.store import groups
from rlcli.store.groups import Group
from rlcli.store.manifest import Manifest
from rlcli.store.run import Run

_SEEDS_AT_ONCE = 256


def conclude(folder: Path, manifest: Manifest) -> Group:
    members = [groups.open_run(folder / member) for member in manifest["members"]]
    limit = max(run.scoring_steps for run in members)
    runs = [
        _within(limit, run.named(label), folder)
        for run, label in zip(members, manifest["labels"], strict=True)
    ]
    return groups.seal(folder, manifest, comparison.summarise(runs, limit))


def _within(limit: int, run: Run, folder: Path) -> Run:
    """A saved run, scored again from its saved model if it was scored within a smaller limit."""
    if run.scoring_steps == limit or run.predicts or not run.has_model:
        return run
    found, scores = stacks.scored(_parts(run, limit)), np.array(run.scores)
    for name, values in found.scores.items():
        scores[name] = values
    summary = run.summary.copy()
    summary["metrics"] = describe_metrics(scores, run.declared, found.ranges)
    summary["baselines"] = found.baselines
    summary["settings"] = run.settings | {"eval_max_steps": limit}
    rescored = replace(run, scores=scores, summary=summary)
    groups.save_rescored(folder, rescored)
    return rescored


def _parts(run: Run, limit: int) -> Iterator[tuple[Solved, Policy]]:
    solved = None
    for start in range(0, len(run.scores), _SEEDS_AT_ONCE):
        some = slice(start, start + _SEEDS_AT_ONCE)
        if run.is_drawn or solved is None:
            mdp = run.model(some)
            assert mdp is not None
            solved = Solved.of(mdp, run.discount, limit)
        policy = run.policy_of(some)
        yield solved, policy.on(np.arange(len(policy)) if run.is_drawn else None)
