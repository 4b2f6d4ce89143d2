"""A run's summary, which is what `--json` prints."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.analysis.statistics import describe
from rlcli.scoring.facts import Baselines, Range
from rlcli.scoring.metrics import ALWAYS_LISTED
from rlcli.scoring.metrics.metric import Metric
from rlcli.store.folders import strict_json
from rlcli.store.manifest import FORMAT
from rlcli.store.run import Run
from rlcli.store.summaries import Metrics, Note, RunSummary


def summarise(
    run: Run, baselines: Baselines, notes: list[Note], ranges: Mapping[str, Range] = {}
) -> RunSummary:
    scores = run.scores
    columns = scores.dtype.names or ()
    summary = RunSummary(
        format=FORMAT,
        path=str(run.path),
        label=run.label,
        settings=run.settings,
        seeds=len(scores),
        exact=run.has_model,
        metrics=describe_metrics(scores, run.declared, ranges),
        baselines=baselines,
        notes=notes,
        diverged=run.seeds[scores["diverged"]].tolist() if "diverged" in columns else [],
        never_ends=int(np.isnan(scores["value_gap"]).sum()) if "value_gap" in columns else 0,
    )
    if run.own_metrics:
        summary["own_metrics"] = run.own_metrics
    tidy: RunSummary = strict_json(summary)
    return tidy


def describe_metrics(
    scores: NDArray[Any], declared: Mapping[str, Metric], ranges: Mapping[str, Range]
) -> Metrics:
    """`ranges` are what the problem says of a metric, beyond what always holds."""
    metrics: Metrics = dict.fromkeys(ALWAYS_LISTED)
    for name, metric in declared.items():
        if name in (scores.dtype.names or ()):
            (low, high), (least, most) = metric.range, ranges.get(name, metric.range)
            metrics[name] = describe(scores[name], max(low, least), min(high, most))
    if metrics["greedy_success"] and not metrics["greedy_success"]["n"]:
        metrics["greedy_success"] = None
    return metrics
