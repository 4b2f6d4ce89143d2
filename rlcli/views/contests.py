"""What the terminal and the page both say about a sweep over algorithms."""

from collections.abc import Sequence
from typing import Any

from rlcli.analysis.statistics import FEW_SEEDS
from rlcli.analysis.verdicts import Outcome
from rlcli.scoring.metrics.metric import Metric
from rlcli.store.groups import Group
from rlcli.store.summaries import Finalist, GroupSummary, Standing, mean_of
from rlcli.views.readings import why_a_solver_is_below
from rlcli.views.sheets import Sheet, figure, statistics
from rlcli.views.sweeps import lacks_figures, seeds_with_figure
from rlcli.views.words import interval, p_value, share, symbol
from rlcli.wording import NONE, brief, counted

_EDGE = "†"
_AGAINST = "against the first"
_SCORED = {
    "greedy_return": "the final policy's return",
    "greedy_success": "the final policy's success",
    "greedy_gain": "the final policy's reward a step",
    "train_gain": "the reward a step in training",
    "train_return": "the return of all training episodes",
    "final_return": "the return of the last training episodes",
}


def finalists_by_environment(summary: GroupSummary) -> list[tuple[str, list[Finalist]]]:
    """Each environment's name and finalists, in the order of the grid."""
    return [
        (name, [each for each in summary["by_algorithm"] if each["environment"] == place])
        for place, name in enumerate(summary["environments"])
    ]


def in_order(standings: Sequence[Standing]) -> list[int]:
    return sorted(range(len(standings)), key=lambda place: standings[place]["rank"])


def tables(sweep: Group) -> list[tuple[str, Sheet]]:
    """One for each environment and one over them all, each with its title."""
    summary, metric = sweep.summary, sweep.selected
    direction = "higher" if metric.higher_is_better else "lower"
    scored = metric.name + ("" if sweep.only_solves else " on fresh seeds")
    titled = [
        (f"{name}: {scored}, {direction} is better", _environment_sheet(finalists, metric))
        for name, finalists in finalists_by_environment(summary)
    ]
    if "overall" in summary:
        titled.append((f"Overall: {scale(summary)}", _overall_sheet(summary)))
    return titled


def scale(summary: GroupSummary) -> str:
    return f"{_SCORED[summary['overall_on']]}, from random (0) to optimal (1)"


def verdicts(sweep: Group) -> list[str]:
    """Who won, on the evidence of the fresh seeds."""
    summary = sweep.summary
    found = [
        f"On {name}, {_finding(finalists)}."
        for name, finalists in finalists_by_environment(summary)
    ]
    return [f"Overall, {_finding(summary['overall'])}."] if "overall" in summary else found


def remarks(sweep: Group) -> list[str]:
    """How far the contest was fair."""
    summary, seeds = sweep.summary, counted(sweep.seeds_each, "fresh seed")
    finalists, names = summary["by_algorithm"], summary["environments"]
    tried = {each["algorithm"]: each["tried"] for each in finalists}
    learners = [run for run in sweep.finalists if not run.solves]
    whose = "algorithm" if len(learners) == len(finalists) else "learner"
    lines = [f"Each {whose}'s best cell was trained again on {seeds}."] if learners else []
    if len(set(tried.values())) > 1:
        counts = ", ".join(f"{name} {count:,}" for name, count in tried.items())
        lines.append(f"They had unequal numbers of cells to choose from: {counts}.")
    if "overall" in summary and learners:
        lines.append("The overall interval is over seeds. It says nothing of other environments.")
    lines += {why for run in sweep.finalists for why in why_a_solver_is_below(run.summary)}
    if lacks_figures([*summary["cells"], *finalists], sweep.selected):
        lines.append("Ranks go first by how many seeds have a figure, then by its mean.")
    if any(each["on_edge"] for each in finalists):
        lines.append(f"{_EDGE} marks the edge of the grid: a better value may lie beyond.")
    for run, each in zip(sweep.finalists, finalists, strict=True):
        where = f"{each['algorithm']} on {names[each['environment']]}"
        if count := len(run.summary["diverged"]):
            lines.append(f"The values of {where} diverged in {counted(count, 'seed')}.")
        # A return can be far above that of random play, though the goal is never reached.
        success = mean_of(run.metrics, "greedy_success")
        if success is not None and success < (run.optimal("greedy_success") or 0) / 2:
            lines.append(f"The final policy of {where} succeeds only {share(success)} of the time.")
    if learners and sweep.seeds_each < FEW_SEEDS:
        lines.append(f"With under {FEW_SEEDS} seeds, the choices and the intervals are rough.")
    return lines


def _finding(standings: Sequence[Standing]) -> str:
    best, *others = (standings[place] for place in in_order(standings))
    level = [each["algorithm"] for each in others if each["tied_with_best"]]
    if all(_against_first(each) == "the same" for each in others):
        return "they score the same"
    beaten = [each["algorithm"] for each in others if not each["tied_with_best"]]
    return str(Outcome(best["algorithm"], beaten, level))


def _environment_sheet(finalists: list[Finalist], metric: Metric) -> Sheet:
    rows = []
    for finalist in (finalists[place] for place in in_order(finalists)):
        mean, _, spread = statistics(metric, finalist["metrics"][metric.name])
        settings = _chosen(finalist)
        words = [_against_first(finalist), seeds_with_figure(finalist["metrics"], metric)]
        standing = ", ".join(filter(None, words))
        rows.append([finalist["algorithm"], settings, mean, spread, standing])
    baselines: Any = finalists[0]["baselines"]
    for name in ("optimal", "random"):
        if (score := (baselines.get(name) or {}).get(metric.name)) is not None:
            rows.append([name, "", figure(metric, score), "", ""])
    columns = ["", "at its best" * any(row[1] for row in rows), "mean", "95% interval", _AGAINST]
    return Sheet(columns, rows, (0, 1, 4), faint=set(range(len(finalists), len(rows))), strong={0})


def _chosen(finalist: Finalist) -> str:
    return ", ".join(
        f"{symbol(key.removeprefix('algorithm.'))} {brief(value)}"
        + _EDGE * (key in finalist["on_edge"])
        for key, value in finalist["tuned"].items()
    )


def _overall_sheet(summary: GroupSummary) -> Sheet:
    overall, rows = summary["overall"], []
    for place in in_order(overall):
        score, standing = overall[place]["score"], _against_first(overall[place])
        mean = NONE if score["mean"] is None else f"{score['mean']:.3f}"
        rows.append([overall[place]["algorithm"], mean, interval(score["ci95"]), standing])
    return Sheet(["", "score", "95% interval", _AGAINST], rows, (0, 3), strong={0})


def _against_first(standing: Standing) -> str:
    if (gap := standing["from_best"]) is None:
        return ""
    if gap["constant"] and gap["mean"] == 0:
        return "the same"
    if standing["tied_with_best"]:
        return "no clear difference"
    return "worse in every seed" if gap["constant"] else _tested(gap["p"])


def _tested(p: float | None) -> str:
    return "" if p is None else p_value(p)
