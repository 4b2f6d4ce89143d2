"""Concluding a comparison, once its runs are finished."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rlcli.analysis import comparison
from rlcli.analysis.summary import describe_metrics
from rlcli.scoring.baselines import Yardstick
from rlcli.store import groups
from rlcli.store.run import Run

_SEEDS_AT_ONCE = 256


def findings(folder: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    members = [groups.open_run(folder / member) for member in manifest["members"]]
    limit = max(run.scoring_steps for run in members)
    runs = [
        _within(limit, replace(run, summary=run.summary | {"label": label}), folder)
        for run, label in zip(members, manifest["labels"], strict=True)
    ]
    notes, left_out = comparison.caveats(runs, limit)
    rows = comparison.differences(runs, left_out)
    return {
        "runs": [run.summary for run in runs],
        "differences": rows,
        "verdict": comparison.verdicts(runs, rows),
        "notes": notes,
    }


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
