"""A run's summary: what `--json` prints, and the sentences that help to read it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.analysis.statistics import FEW_SEEDS, describe
from rlcli.scoring.metrics import ALWAYS_LISTED, METRICS
from rlcli.store.folders import FORMAT, strict_json
from rlcli.store.run import Run
from rlcli.wording import number

_HEADLINES = {
    "final_return": "return while learning",
    "greedy_return": "greedy return",
    "rms_error": "RMS error",
}


def summarise(run: Run, baselines: dict[str, Any], notes: list[dict[str, Any]]) -> dict[str, Any]:
    scores = run.scores
    columns = scores.dtype.names or ()
    summary = {
        "format": FORMAT,
        "path": str(run.path),
        "label": run.label,
        "settings": run.settings,
        "seeds": len(scores),
        "exact": run.manifest["exact"],
        "metrics": describe_metrics(scores),
        "baselines": baselines,
        "notes": notes,
        "diverged": run.seeds[scores["diverged"]] if "diverged" in columns else [],
        "never_ends": int(np.isnan(scores["value_gap"]).sum()) if "value_gap" in columns else 0,
    }
    return dict(strict_json(summary))


def describe_metrics(scores: NDArray[Any]) -> dict[str, Any]:
    present = [name for name in METRICS if name in (scores.dtype.names or ())]
    metrics = dict.fromkeys(ALWAYS_LISTED) | {name: describe(scores[name]) for name in present}
    if metrics["greedy_success"] and not metrics["greedy_success"]["n"]:
        metrics["greedy_success"] = None
    return metrics


def fixed_rule_is_as_good(summary: dict[str, Any]) -> bool:
    fixed, greedy = summary["baselines"].get("fixed"), summary["metrics"]["greedy_return"]
    learned = summary.get("policy") != "random"
    if not (learned and fixed and greedy) or None in (greedy["mean"], fixed["greedy_return"]):
        return False
    return bool(greedy["mean"] <= fixed["greedy_return"] + 1e-9 * abs(fixed["greedy_return"]))


def readings(summary: dict[str, Any]) -> list[str]:
    """What a newcomer would otherwise misread."""
    metrics, best = summary["metrics"], summary["baselines"].get("optimal") or {}
    learning, greedy = metrics.get("final_return"), metrics.get("greedy_return")
    success = metrics.get("greedy_success")
    lines = []
    if success and 0 < (ceiling := best.get("greedy_success") or 0) < 0.995:
        lines.append(
            f"No policy succeeds more than {ceiling:.1%} of the time: that is the ceiling here."
        )
    did_learn = not (fixed_rule_is_as_good(summary) or summary.get("diverged"))
    if did_learn and learning and greedy and _falls_short(learning, greedy["mean"]):
        lines.append(
            f"The greedy policy earns {number(greedy['mean'])}, against "
            f"{number(learning['mean'])} while learning: exploring costs the rest."
        )
    if fixed_rule_is_as_good(summary):
        fixed = summary["baselines"]["fixed"]
        lines.append(
            f"Always choosing '{fixed['action']}' earns {number(fixed['greedy_return'])}: learning "
            "did no better."
        )
    if (cost := metrics.get("steps_to_optimal")) and 0 < cost["n"] < summary["seeds"]:
        lines.append(
            f"{cost['n']:,} of {summary['seeds']:,} seeds came within 5% of the optimal value, "
            f"after {cost['mean']:,.0f} steps on average."
        )
    if summary.get("never_ends"):
        lines.append(
            f"In {summary['never_ends']:,} seeds the greedy policy may never end. The value gap "
            "is that of the others."
        )
    return lines


def _falls_short(stats: dict[str, Any], of: float | None) -> bool:
    at_most = stats["ci95"][1] if stats["ci95"] else stats["mean"]
    return at_most is not None and of is not None and bool(at_most < of - 0.1 * abs(of))


def _dragged(stats: dict[str, Any]) -> bool:
    """Skewed, by enough to show in the figures."""
    if stats["mean"] is None:  # Some seeds overflowed.
        return True
    return bool(stats["skewed"] and abs(stats["mean"] / (stats["median"] or 1e-300) - 1) > 0.01)


def cautions(summary: dict[str, Any]) -> list[str]:
    """Where a mean and its interval should not be taken at face value."""
    seeds = summary["seeds"]
    headlines = {
        name: stats
        for key, name in _HEADLINES.items()
        if (stats := summary["metrics"].get(key)) and stats["n"]
    }
    if seeds == 1:
        return ["One seed has no interval, and may be luck. Use --seeds 100 before you conclude."]
    varied = {
        name: stats
        for name, stats in headlines.items()
        if not stats["all_agree"] and stats["median"] is not None
    }
    if seeds < FEW_SEEDS:
        medians = "".join(
            f" Median {name}: {number(stats['median'])}." for name, stats in varied.items()
        )
        return [f"With only {seeds} seeds, intervals are rough.{medians}"]
    skewed = [
        f"the {name} (median {number(stats['median'])})"
        for name, stats in varied.items()
        if _dragged(stats)
    ]
    if not skewed:
        return []
    return [
        f"A few seeds drag the mean of {' and '.join(skewed)}. With such skew, an interval may "
        "cover less than 95%."
    ]
