"""Runs set against each other: differences, and a verdict."""

from itertools import combinations

import numpy as np

from rlcli.analysis.statistics import difference, holm
from rlcli.analysis.verdicts import headline, stages, taking_part, telling_metrics, verdict
from rlcli.mdp.model import Floats, Ints
from rlcli.scoring.metrics import METRICS
from rlcli.store.run import Run
from rlcli.store.summaries import GroupSummary, Note, PairDifference


def summarise(runs: list[Run], limit: int) -> GroupSummary:
    """Every pair on every metric that all have. Their policies were scored within `limit` steps."""
    notes, left_out = _caveats(runs, limit)
    gaps = {}
    for name, kind in {k: v for run in runs for k, v in run.declared.items()}.items():
        among = taking_part(kind.stage, runs)
        if name not in METRICS:  # An agent's own is compared among those that record it.
            among = [run for run in among if name in run.declared]
        if name not in left_out and all(run.metrics.get(name) for run in among):
            gaps[name] = [gap for gap in tested(name, list(combinations(among, 2))) if gap]
    found = GroupSummary(
        runs=[run.summary for run in runs],
        differences=[gap for each in gaps.values() for gap in each],
        verdict={},
        verdict_on={},
        notes=notes,
    )
    for stage in stages(runs[0]):
        among = taking_part(stage, runs)
        if gaps.get(metric := headline(stage, runs[0])):
            if all(run.metrics[metric] and not run.summary["diverged"] for run in among):
                metric = next(filter(gaps.get, telling_metrics(stage, among)), metric)
            found["verdict"][stage] = verdict(metric, among, gaps)
            found["verdict_on"][stage] = metric
    return found


def tested(metric: str, pairs: list[tuple[Run, Run]]) -> list[PairDifference | None]:
    """With Holm's correction over the pairs. None where one of a pair has no figure."""
    gaps = []
    for a, b in pairs:
        low, high = a.declared[metric].range
        gaps.append(difference(*_sample(a, b, metric), *_sample(b, a, metric), high - low))
    corrected = holm([gap["p"] if gap else None for gap in gaps])
    return [
        {"a": a.label, "b": b.label, "metric": metric, **gap, "p": p} if gap else None
        for (a, b), gap, p in zip(pairs, gaps, corrected, strict=True)
    ]


def _sample(run: Run, other: Run, metric: str) -> tuple[Floats, Ints]:
    """Its values and seeds. A solver's one value is repeated, to pair with the other's seeds."""
    if not run.solves or metric == "seconds":
        return _values(run, metric), run.seeds
    seeds = np.arange(2) if other.solves else other.seeds
    return np.repeat(_values(run, metric), len(seeds)), seeds


def _values(run: Run, metric: str) -> Floats:
    values: Floats = run.scores[metric]
    stand_in = run.declared[metric].otherwise
    return np.where(np.isnan(values), run.scores[stand_in], values) if stand_in else values


def _caveats(runs: list[Run], limit: int) -> tuple[list[Note], set[str]]:
    """Notes on what makes the comparison uneven, and the metrics that it cannot use."""
    notes: dict[str, str] = {}
    left_out: set[str] = set()
    learners = taking_part("learning", runs)
    budgets = [
        f"{run.settings[key]:,} {key}"
        for run in learners
        for key in ("episodes", "steps")
        if key in run.settings
    ]
    if len(set(budgets)) > 1:
        each = "; ".join(
            f"{run.label}: {budget}" for run, budget in zip(learners, budgets, strict=True)
        )
        notes["unequal_budgets"] = (
            f"The budgets are unequal ({each}), so a difference may come from that alone."
        )
    if len({run.settings["max_steps"] for run in learners}) > 1:
        notes["unequal_max_steps"] = (
            "max_steps differs, which affects returns while learning. Greedy scores are all "
            f"within {limit:,} steps."
        )
    if any(run.scoring_steps < limit and not run.has_model for run in runs):
        left_out |= {name for name, metric in METRICS.items() if metric.stage == "greedy"}
        notes["unequal_max_steps"] = (
            "The sampled greedy scores have different step limits, so they are not compared. "
            "Train with one eval_max_steps."
        )
    if len({run.discount for run in runs}) > 1:
        left_out |= {name for name, metric in METRICS.items() if metric.needs_one_gamma}
        notes["unequal_gamma"] = (
            "γ differs, so values are on different scales and are not compared."
        )
    if len({repr(_training_starts(run)) for run in learners}) > 1:
        notes["unequal_starts"] = (
            "They trained from different starts, so a difference may come from that alone."
        )
    code = {(run.algorithm, *sorted(run.code_of("algorithm").values())) for run in runs}
    if len(code) > len({run.algorithm for run in runs}):
        notes["unequal_code"] = (
            "One algorithm's name stands for different code in these runs. Each run's inputs/ has "
            "its version."
        )
    if any(not np.array_equal(np.sort(run.seeds), np.sort(learners[0].seeds)) for run in learners):
        notes["unpaired"] = (
            "The seeds differ, so those differences use Welch's test in place of pairing."
        )
    return [{"kind": kind, "message": message} for kind, message in notes.items()], left_out


def _training_starts(run: Run) -> tuple[object, ...]:
    starts = run.settings.get("starts", {})
    return starts.get("train"), starts.get("holdout"), run.settings.get("exploring_starts", False)
