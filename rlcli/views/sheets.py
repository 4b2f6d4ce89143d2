"""Results as tables of text, for the terminal and the page alike."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from rlcli.analysis.statistics import is_clear
from rlcli.analysis.verdicts import are_greedy, best_of, headline, stages, taking_part
from rlcli.scoring.metrics import METRICS, with_own
from rlcli.scoring.metrics.metric import Metric
from rlcli.scoring.metrics.returns import FINAL_EPISODES
from rlcli.store.groups import Group
from rlcli.store.run import Run
from rlcli.store.summaries import Cell, Description, Metrics, RunSummary, Scored, Winner, mean_of
from rlcli.views.readings import fixed_rule_is_as_good
from rlcli.views.words import interval, p_value, share
from rlcli.wording import NONE, brief, number

_STATISTICS = ["mean", "variance", "95% interval"]
_BASELINES = ("optimal", "random")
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
_IN_WORDS = ("state", "action", "best action", "next state")
# Under the average objective, a return says little but how long an episode was let run.
_AS_GAIN = dict.fromkeys(("train_return", "final_return", "episodes"), "train_gain")
_AS_GAIN["greedy_return"] = "greedy_gain"
MOST_SEED_ROWS = 10
_MOST_STATE_ROWS = 21
_MOST_FOR_ALL_PAIRS = 4
_SEED_COLUMNS = {
    "final_return": "while learning",
    "greedy_return": "afterwards",
    "greedy_gain": "reward a step",
    "greedy_success": "success",
    "value_gap": "value gap",
    "rms_error": "RMS error",
}


@dataclass(frozen=True)
class Sheet:
    """The first column names the rows. A row of one cell is a heading."""

    columns: list[str]
    rows: list[list[str]]
    left: tuple[int, ...] = (0,)  # the columns of words, which are set flush left
    faint: set[int] = field(default_factory=set)  # rows that are there for reference
    strong: set[int] = field(default_factory=set)


Column = list[str]  # a heading, then a cell for each row


def of_columns(columns: list[Column]) -> Sheet:
    header, *rows = map(list, zip(*columns, strict=True))
    words = (place for place, name in enumerate(header) if name in _IN_WORDS)
    return Sheet(header, rows, tuple(words))


def figure(metric: Metric, value: float | None) -> str:
    return share(value) if metric.is_share else number(value)


def statistics(metric: Metric, stats: Description | None) -> list[str]:
    if not stats:
        return [NONE] * 3
    spread = "all seeds agree" if stats["all_agree"] else interval(stats["ci95"], metric.is_share)
    return [figure(metric, stats["mean"]), number(stats["variance"]), spread]


def last_episodes(*summaries: Scored) -> str:
    """Which episodes `final_return` is the mean of."""
    counts = set()
    for summary in summaries:
        if stats := summary["metrics"].get("episodes"):
            counts |= {stats["min"] or 0, stats["max"] or 0}
        else:
            counts |= {summary["settings"].get("episodes", n) for n in (0, FINAL_EPISODES)}
    fewest, most = (int(min(pick(counts), FINAL_EPISODES)) for pick in (min, max))
    if not most:
        return "unfinished"
    return f"last {most}" if fewest == most else f"last ≤{most}"


def policy_name(run: Run) -> str:
    if run.solves:
        return "Its policy"
    return "Its own policy" if run.has("policies") else "Greedy policy"


def how_scored(summary: Scored) -> str:
    return "exact" if summary["exact"] else "sampled"


def metrics_sheet(
    summary: Scored, policy: str = "Greedy policy", everything: bool = False
) -> Sheet:
    """What happened while learning, and apart from it how good the result is."""
    headings = {
        "learning": "While learning",
        "greedy": f"{policy} ({how_scored(summary)})",
        "prediction": "Values (against exact)",
        "work": "What it took",
    }
    baselines = {}
    for name in _BASELINES:
        scores: Any = summary["baselines"].get(name) or {}
        if any(score is not None for score in scores.values()):
            baselines[name] = scores
    many = summary["seeds"] > 1
    rows = []
    for stage, heading in headings.items():
        shown = [
            metric
            for metric in with_own(summary.get("own_metrics", {})).values()
            if metric.stage == stage and _worth_showing(metric, summary, everything)
        ]
        if shown:
            rows.append([heading])
        for metric in shown:
            cells = statistics(metric, summary["metrics"][metric.name])[: 3 if many else 1]
            known = [
                figure(metric, each[metric.name]) if each.get(metric.name) is not None else ""
                for each in baselines.values()
            ]
            rows.append([metric.label.format(last=last_episodes(summary)), *cells, *known])
    return Sheet(["", *(_STATISTICS if many else ["value"]), *baselines], rows)


def _worth_showing(metric: Metric, summary: Scored, everything: bool = False) -> bool:
    if not (stats := summary["metrics"].get(metric.name)):
        return False
    if metric.otherwise:  # A mean over only the seeds that got there would flatter.
        return stats["n"] == summary["seeds"]
    if summary["metrics"].get(_AS_GAIN.get(metric.name, "")):
        return everything and metric.name != "greedy_return"
    if metric.name == "failures":
        return stats["max"] != 0
    if metric.shown == "under a step budget":
        return everything or "steps" in summary["settings"]
    if metric.name in ("regret", "best_action") and summary["settings"].get("max_steps") == 1:
        return True  # They are what a bandit is measured by.
    return everything or metric.shown != "on request"


def seeds_sheet(scores: NDArray[Any], metrics: Metrics) -> Sheet:
    shown = [
        name
        for name in _SEED_COLUMNS
        if metrics.get(name) and not metrics.get(_AS_GAIN.get(name, ""))
    ]
    rows = [
        [str(seed["seed"]), *(figure(METRICS[name], seed[name]) for name in shown)]
        for seed in scores
    ]
    return Sheet(["seed", *(_SEED_COLUMNS[name] for name in shown)], rows)


def comparison_sheets(group: Group, also: str | None = None) -> list[tuple[str, Sheet]]:
    """Each stage's scores under a title, then its differences under none.

    `also` names one more metric to show in this way, if the runs were compared on it.
    """
    summary, first, titled = group.summary, group.runs[0], []
    policy = "greedy policy" if are_greedy(group.runs) else "policy"
    compared = {gap["metric"] for gap in summary["differences"]}
    names = [summary["verdict_on"].get(stage, headline(stage, first)) for stage in stages(first)]
    for name in names + ([also] if also in compared and also not in names else []):
        metric = next(run.declared[name] for run in group.runs if name in run.declared)
        runs = [run.summary for run in taking_part(metric.stage, group.runs)]
        if runs and all(run["metrics"].get(name) for run in runs):
            how, last = how_scored(runs[0]), last_episodes(*runs)
            title = _TITLES[name] if name in names else with_direction(metric).capitalize()
            titled.append(
                (title.format(policy=policy, how=how, last=last), _side_by_side(runs, metric))
            )
        if name in compared:
            titled.append(("", _differences_sheet(group, metric)))
    return titled


def with_direction(metric: Metric) -> str:
    return f"{metric.name} ({'higher' if metric.higher_is_better else 'lower'} is better)"


def _side_by_side(runs: list[RunSummary], metric: Metric) -> Sheet:
    """Several runs on one metric, with the means of those of its stage that are always shown."""
    declared = with_own({k: v for run in runs for k, v in run.get("own_metrics", {}).items()})
    extras = [
        each
        for each in declared.values()
        if each is not metric
        and (each.stage, each.shown) == (metric.stage, "everywhere")
        and any(_worth_showing(each, run) for run in runs)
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
    return Sheet(
        ["", *_STATISTICS, "median", *beside], rows, faint=set(range(len(runs), len(rows)))
    )


def _references(runs: list[RunSummary]) -> dict[str, Any]:
    """The scores to set greedy policies against, by the name of their row."""
    baselines = runs[0]["baselines"]
    references = {name: baselines.get(name) for name in _BASELINES}
    if (fixed := baselines.get("fixed")) and any(map(fixed_rule_is_as_good, runs)):
        references[f"always {fixed['action']}"] = fixed
    return references


def _differences_sheet(group: Group, metric: Metric) -> Sheet:
    """Among many runs, only the differences from the best."""
    gaps = [gap for gap in group.summary["differences"] if gap["metric"] == metric.name]
    runs, heading = taking_part(metric.stage, group.runs), ""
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


def updates_sheet(updates: list[dict[str, Any]]) -> Sheet:
    def after(update: dict[str, Any]) -> str:
        if update["next_state"] is None:
            return "the end"
        return f"{update['next_state']}{' (the end)' * update['terminated']}"

    def numbers(key: str) -> Column:
        return [key, *(number(update[key], 6) for update in updates)]

    names = [[key, *(str(each[key]) for each in updates)] for key in ("episode", "state", "action")]
    working = map(numbers, ("old", "target", "error", "alpha", "new"))
    return of_columns([*names, numbers("reward"), ["next state", *map(after, updates)], *working])


def values_sheet(runs: list[Run]) -> Sheet | None:
    """Prediction: each state's exact value beside each method's mean estimate."""
    if not runs[0].has("exact_values") or len(states := runs[0].names.rows) > _MOST_STATE_ROWS:
        return None
    columns = [runs[0].array("exact_values"), *(run.q_tables[:, :, 0].mean(axis=0) for run in runs)]
    rows = [
        [str(state), *(number(round(float(each[n]), 9)) for each in columns)]
        for n, state in enumerate(states)
    ]
    return Sheet(["state", "exact (DP)", *(run.label for run in runs)], rows)


def ranking_sheet(cells: list[Cell], metric: Metric, most: int | None = None) -> Sheet:
    """The cells of one environment."""
    ranked = sorted(cells, key=lambda cell: cell["rank"])[:most]
    keys = list(dict.fromkeys(key for cell in cells for key in cell["settings"]))
    rows = [
        [
            str(cell["rank"]),
            *(brief(cell["settings"].get(key, "")) for key in keys),
            *statistics(metric, cell["metrics"][metric.name]),
            f"{tie_mark(cell)} {seeds_with_figure(cell['metrics'], metric)}".rstrip(),
        ]
        for cell in ranked
    ]
    left = (*range(len(keys) + 1), len(keys) + 4)
    return Sheet(["", *keys, *_STATISTICS, ""], rows, left, strong={0})


def seeds_with_figure(metrics: Metrics, metric: Metric) -> str:
    """Words for a mean that leaves out the seeds with no such figure. Empty if all have one."""
    stats, total = metrics[metric.name], max(each["n"] for each in metrics.values() if each)
    return f"in {stats['n']:,} of {total:,} seeds" if stats and stats["n"] < total else ""


def lacks_figures(cells: Sequence[Cell | Winner], metric: Metric) -> bool:
    return any(seeds_with_figure(cell["metrics"], metric) for cell in cells)


def marks_legend(cells: list[Cell]) -> str:
    marks = ["* best", "= cannot be told from the best"]
    if any(tie_mark(cell) == "!" for cell in cells):
        marks.append("! some seeds diverged or may never end")
    return ", ".join(marks)


def tie_mark(cell: Cell) -> str:
    if cell["diverged"] or cell["never_ends"]:
        return "!"
    if cell["rank"] == 1:
        return "*"
    return "=" if cell["tied_with_best"] else " "
