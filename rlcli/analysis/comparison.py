"""Runs set against each other: differences, and a verdict."""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from rlcli.analysis.statistics import difference, holm, is_clear
from rlcli.scoring.metrics import METRICS, NEED_ONE_GAMMA
from rlcli.store.run import Run
from rlcli.wording import number

_VERDICTS = {
    "learning": ("final_return", "While learning"),
    "greedy": ("greedy_return", "Acting greedily afterwards"),
    "prediction": ("rms_error", "On RMS error"),
}


def stages(run: Run) -> tuple[str, ...]:
    if not run.manifest["predicts"]:
        return "learning", "greedy"
    return ("prediction",) if run.manifest["exact"] else ("learning",)


def headline(stage: str) -> str:
    """The metric that a stage's verdict rests on."""
    return _VERDICTS[stage][0]


def differences(runs: list[Run], left_out: set[str]) -> list[dict[str, Any]]:
    """Every pair on every metric that all have, with Holm's correction over each metric's pairs."""
    # Seeds that never came near the optimum have no figure, so a mean would flatter them.
    left_out = left_out | {"steps_to_optimal"}
    rows = []
    for metric in METRICS:
        if metric not in left_out and all(run.metrics.get(metric) for run in runs):
            rows += [row for row in tested(metric, list(combinations(runs, 2))) if row]
    return rows


def tested(metric: str, pairs: list[tuple[Run, Run]]) -> list[dict[str, Any] | None]:
    """A row for each pair, or None where one of them has no figure."""
    gaps = [difference(a.scores[metric], a.seeds, b.scores[metric], b.seeds) for a, b in pairs]
    corrected = holm([gap["p"] if gap else None for gap in gaps])
    return [
        gap and {"a": a.label, "b": b.label, "metric": metric, **gap, "p": p}
        for (a, b), gap, p in zip(pairs, gaps, corrected, strict=True)
    ]


def rank_key(run: Run, metric: str) -> tuple[float, float]:
    """Lower is better. Seeds that diverged or have no figure count before the mean does."""
    stats = run.metrics[metric]
    if not stats or stats["mean"] is None:
        return np.inf, 0.0
    spoilt = 1 - (stats["n"] - len(run.summary["diverged"])) / len(run.scores)
    return spoilt, -stats["mean"] if METRICS[metric].higher_is_better else stats["mean"]


def best_of(runs: list[Run], metric: str) -> Run:
    return min(runs, key=partial(rank_key, metric=metric))


def verdicts(runs: list[Run], rows: list[dict[str, Any]]) -> dict[str, str]:
    found = {}
    for stage in stages(runs[0]):
        metric, opening = _VERDICTS[stage]
        if gaps := [row for row in rows if row["metric"] == metric]:
            best = best_of(runs, metric).label
            found[stage] = f"{opening}, {_verdict(best, gaps)}."
    return found


def _verdict(best: str, gaps: list[dict[str, Any]]) -> str:
    own = [gap for gap in gaps if best in (gap["a"], gap["b"])]
    rivals = [(gap["b"] if gap["a"] == best else gap["a"], is_clear(gap)) for gap in own]
    beaten = [label for label, clear in rivals if clear]
    level = [label for label, clear in rivals if not clear]
    if all(gap["constant"] and gap["mean"] == 0 for gap in gaps):
        return "they score the same in every seed"
    if all(gap["p"] is None and not gap["constant"] for gap in own):
        return "there is no clear difference: these seeds allow no test"
    if not beaten:
        return "there is no clear difference"
    if len(gaps) == 1:
        return f"{best} does better, by {number(abs(gaps[0]['mean']))}"
    if not level:
        return f"{best} does best"
    return f"{best} beats {', '.join(beaten)}, with no clear difference from {', '.join(level)}"


def caveats(runs: list[Run], limit: int) -> tuple[list[dict[str, str]], set[str]]:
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
