"""Runs set against each other: differences, and a verdict."""

from functools import partial
from itertools import combinations
from typing import Any

from rlcli.analysis.metrics import METRICS
from rlcli.analysis.statistics import difference, holm, is_clear
from rlcli.store.run import Run

_VERDICTS = {
    "learning": ("final_return", "While learning"),
    "greedy": ("greedy_return", "Acting greedily afterwards"),
    "prediction": ("rms_error", "On RMS error"),
}


def headline(stage: str) -> str:
    """The metric that a stage's verdict rests on."""
    return _VERDICTS[stage][0]


def differences(runs: list[Run], left_out: set[str]) -> list[dict[str, Any]]:
    """Every pair on every metric that all have, with Holm's correction over each metric's pairs."""
    rows = []
    for metric in METRICS:
        # Seeds that never came near the optimum have no figure, so a mean would flatter them.
        if metric not in {*left_out, "steps_to_optimal"} and all(
            run.metrics.get(metric) for run in runs
        ):
            rows += tested(metric, list(combinations(runs, 2)))
    return rows


def tested(metric: str, pairs: list[tuple[Run, Run]]) -> list[dict[str, Any]]:
    rows = [
        {"a": a.label, "b": b.label, "metric": metric, **gap}
        for a, b in pairs
        if (gap := difference(a.scores[metric], a.seeds, b.scores[metric], b.seeds))
    ]
    return [row | {"p": p} for row, p in zip(rows, holm([row["p"] for row in rows]), strict=True)]


def rank_key(run: Run, metric: str) -> tuple[float, float]:
    """Lower is better. Seeds without a figure count against a run before its mean does."""
    stats = run.metrics[metric]
    if not stats or stats["mean"] is None:
        return 2, 0.0
    missing = 1 - stats["n"] / len(run.scores)
    return missing, -stats["mean"] if METRICS[metric].higher_is_better else stats["mean"]


def verdicts(runs: list[Run], rows: list[dict[str, Any]]) -> dict[str, str]:
    found = {}
    for stage, (metric, opening) in _VERDICTS.items():
        if gaps := [row for row in rows if row["metric"] == metric]:
            best = min(runs, key=partial(rank_key, metric=metric)).label
            found[stage] = f"{opening}, {_verdict(best, gaps)}."
    return found


def _verdict(best: str, gaps: list[dict[str, Any]]) -> str:
    own = [gap for gap in gaps if best in (gap["a"], gap["b"])]
    beaten, level = (
        [gap["b" if gap["a"] == best else "a"] for gap in own if is_clear(gap) is clear]
        for clear in (True, False)
    )
    if all(gap["constant"] and gap["mean"] == 0 for gap in gaps):
        return "they score the same in every seed"
    if all(gap["p"] is None and not gap["constant"] for gap in own):
        return "there is no clear difference: these seeds allow no test"
    if not beaten:
        return "there is no clear difference"
    if len(gaps) == 1:
        return f"{best} does better, by {abs(gaps[0]['mean']):.3g}"
    if not level:
        return f"{best} does best"
    return f"{best} beats {', '.join(beaten)}, with no clear difference from {', '.join(level)}"
