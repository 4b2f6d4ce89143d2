"""What the terminal and the page both say about a comparison."""

from typing import Any

from rlcli.analysis.statistics import is_clear
from rlcli.analysis.verdicts import are_greedy, best_of, headline, stages, taking_part
from rlcli.scoring.metrics import with_own
from rlcli.scoring.metrics.metric import Metric
from rlcli.store.groups import Group
from rlcli.store.run import Run
from rlcli.store.summaries import RunSummary, mean_of
from rlcli.views.readings import fixed_rule_is_as_good, separate_optima
from rlcli.views.sentences import cautions_on, settings_in_force, settings_of
from rlcli.views.sheets import (
    BASELINES,
    STATISTICS,
    Sheet,
    figure,
    how_scored,
    last_episodes,
    statistics,
    with_direction,
    worth_showing,
)
from rlcli.views.words import interval, p_value
from rlcli.wording import number

_TITLES = {
    "final_return": "Return while learning ({last} episodes, exploring)",
    "train_return": "Return while learning (all episodes, exploring)",
    "train_gain": "Reward a step while learning (exploring)",
    "greedy_gain": "Reward a step of the {policy} afterwards ({how})",
    "total_reward": "Total reward while learning",
    "steps": "Steps taken while learning (every episode earns about the same)",
    "greedy_return": "Return of the {policy} afterwards ({how})",
    "value_gap": "Value gap of the {policy} afterwards (its return is about the same)",
    "rms_error": "RMS error of the learned values",
}
_BESIDE = {"failures": "failures in all", "greedy_success": "success"}
_MOST_FOR_ALL_PAIRS = 4


def own_settings(group: Group) -> list[str]:
    """A line for each compared run that has settings which the others lack."""
    shared, lines = settings_in_force(group), []
    for run in group.runs:
        own = [part for part in settings_of(run) if part not in shared]
        if len(own) > run.label.count("="):  # Else its label has said it all.
            lines.append(f"{run.label}: {' · '.join(own)}")
    return lines


def tables(group: Group, also: str | None = None) -> list[tuple[str, Sheet]]:
    """Each stage's scores under a title, then its differences under none.

    `also` names one more metric to show in this way, if the runs were compared on it.
    """
    summary, first, titled = group.summary, group.runs[0], []
    policy = "greedy policy" if are_greedy(group.runs) else "policy"
    compared = {gap["metric"] for gap in summary["differences"]}
    names = [summary["verdict_on"].get(stage, headline(stage, first)) for stage in stages(first)]
    for name in names + ([also] if also in compared and also not in names else []):
        metric = next(run.declared[name] for run in group.runs if name in run.declared)
        among = [run for run in taking_part(metric.stage, group.runs) if name in run.declared]
        runs = [run.summary for run in among]
        if runs and all(run["metrics"].get(name) for run in runs):
            how, last = how_scored(runs[0]), last_episodes(*runs)
            title = (
                _TITLES[name]
                if name in names
                else with_direction(metric).replace("_", " ").capitalize()
            )
            titled.append(
                (title.format(policy=policy, how=how, last=last), _side_by_side(runs, metric))
            )
        if name in compared:
            titled.append(("", _differences_sheet(group, among, metric)))
    return titled


def remarks(runs: list[Run]) -> list[str]:
    optima = {line for run in runs for line in separate_optima(run.summary)}
    return [*optima, *cautions_on(runs, with_medians=False)]  # Its tables have the medians.


def _side_by_side(runs: list[RunSummary], metric: Metric) -> Sheet:
    """Several runs on one metric, with the means of those of its stage that are always shown."""
    declared = with_own({k: v for run in runs for k, v in run.get("own_metrics", {}).items()})
    extras = [
        each
        for each in declared.values()
        if each is not metric
        and (each.stage, each.shown) == (metric.stage, "everywhere")
        and any(worth_showing(each, run) for run in runs)
    ]
    rows = [
        [
            run["label"],
            *statistics(metric, stats := run["metrics"][metric.name]),
            figure(metric, stats["median"] if stats else None),
            *(figure(each, mean_of(run["metrics"], each.name)) for each in extras),
        ]
        for run in runs
    ]
    for name, scores in _references(runs).items():
        if scores and scores.get(metric.name) is not None:
            beside = [figure(each, scores.get(each.name)) for each in extras]
            sampled = scores.get("ci95") if metric.name == "greedy_return" else None
            spread = interval(sampled) if sampled else ""
            rows.append([name, number(scores[metric.name]), "", spread, "", *beside])
    beside = [
        _BESIDE.get(each.name, each.label).format(last=last_episodes(*runs)) for each in extras
    ]
    return Sheet(["", *STATISTICS, "median", *beside], rows, faint=set(range(len(runs), len(rows))))


def _references(runs: list[RunSummary]) -> dict[str, Any]:
    """The scores to set greedy policies against, by the name of their row."""
    baselines = runs[0]["baselines"]
    references = {name: baselines.get(name) for name in BASELINES}
    if (fixed := baselines.get("fixed")) and any(map(fixed_rule_is_as_good, runs)):
        references[f"always {fixed['action']}"] = fixed
    return references


def _differences_sheet(group: Group, runs: list[Run], metric: Metric) -> Sheet:
    """Among many runs, only the differences from the best."""
    gaps = [gap for gap in group.summary["differences"] if gap["metric"] == metric.name]
    heading = ""
    if len(runs) > _MOST_FOR_ALL_PAIRS:
        best, heading = best_of(runs, metric.name).label, "pairs with the best"
        gaps = [gap for gap in gaps if best in (gap["a"], gap["b"])]
    rows = []
    for gap in gaps:
        spread = "in every seed" if gap["constant"] else interval(gap["ci95"])
        if {gap["a"], gap["b"]} <= {run.label for run in runs if run.solves}:
            spread = "exactly"
        test = ""
        if gap["p"] is not None:
            test = p_value(gap["p"]) + ("" if is_clear(gap) else ", unclear")
        rows.append([f"{gap['a']} − {gap['b']}", number(gap["mean"]), spread, test])
    test_column = "p, Holm-corrected" if len(runs) > 2 else ""
    return Sheet([heading, "difference", "95% interval", test_column], rows, left=(0, 3))
