"""Results as tables of text, for the terminal and the page alike."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from rlcli.analysis.comparison import best_of, headline, stages
from rlcli.analysis.statistics import is_clear
from rlcli.analysis.summary import fixed_rule_is_as_good
from rlcli.scoring.metrics import METRICS
from rlcli.store.groups import Group
from rlcli.store.run import Run
from rlcli.views.words import interval, p_value, share
from rlcli.wording import NONE, brief, number

_STATISTICS = ["mean", "variance", "95% interval"]
_BASELINES = ("optimal", "random")
_STAGES = {
    "learning": "Return while learning (last 100 episodes, exploring)",
    "greedy": "Return of the greedy policy afterwards ({})",
    "prediction": "RMS error of the learned values",
}
_BESIDE = {"failures": "failures in all", "greedy_success": "success"}
MOST_SEED_ROWS = 10
_MOST_STATE_ROWS = 21
_MOST_FOR_ALL_PAIRS = 3
_SEED_COLUMNS = {
    "final_return": "while learning",
    "greedy_return": "greedy return",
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


def figure(metric: str, value: float | None) -> str:
    return share(value) if METRICS[metric].is_share else number(value)


def statistics(metric: str, stats: dict[str, Any] | None) -> list[str]:
    if not stats:
        return [NONE] * 3
    spread = interval(stats["ci95"], METRICS[metric].is_share)
    if stats["all_agree"]:
        spread = "all seeds agree"
    return [figure(metric, stats["mean"]), number(stats["variance"]), spread]


def how_scored(summary: dict[str, Any]) -> str:
    return "exact" if summary["exact"] else "sampled"


def metrics_sheet(summary: dict[str, Any], policy: str = "Greedy policy") -> Sheet:
    """What happened while learning, and apart from it how good the result is."""
    headings = {
        "learning": "While learning",
        "greedy": f"{policy} ({how_scored(summary)})",
        "prediction": "Values (against exact)",
    }
    baselines = {}
    for name in _BASELINES:
        scores = summary["baselines"].get(name) or {}
        if any(score is not None for score in scores.values()):
            baselines[name] = scores
    many = summary["seeds"] > 1
    rows = []
    for stage, heading in headings.items():
        shown = [
            name
            for name, metric in METRICS.items()
            if metric.stage == stage and _worth_showing(name, summary)
        ]
        if shown:
            rows.append([heading])
        for name in shown:
            cells = statistics(name, summary["metrics"][name])[: 3 if many else 1]
            known = [
                figure(name, each[name]) if each.get(name) is not None else ""
                for each in baselines.values()
            ]
            rows.append([METRICS[name].label, *cells, *known])
    return Sheet(["", *(_STATISTICS if many else ["value"]), *baselines], rows)


def _worth_showing(name: str, summary: dict[str, Any]) -> bool:
    stats = summary["metrics"].get(name)
    # A mean over the seeds that got there would flatter. The summary's readings give the count.
    if name == "steps_to_optimal" and stats:
        return bool(stats["n"] == summary["seeds"])
    return bool(stats) and not (name == "failures" and stats["max"] == 0)


def seeds_sheet(scores: NDArray[Any], metrics: dict[str, Any]) -> Sheet:
    shown = [name for name in _SEED_COLUMNS if metrics.get(name)]
    rows = [[str(seed["seed"]), *(figure(name, seed[name]) for name in shown)] for seed in scores]
    return Sheet(["seed", *(_SEED_COLUMNS[name] for name in shown)], rows)


def comparison_sheets(group: Group) -> list[tuple[str, Sheet]]:
    """Each stage's scores under a title, then its differences under none."""
    summary, titled = group.summary, []
    for stage in stages(group.runs[0]):
        if all(run.metrics.get(headline(stage)) for run in group.runs):
            title = _STAGES[stage].format(how_scored(summary["runs"][0]))
            titled.append((title, _stage_sheet(summary["runs"], stage)))
        if stage in summary["verdict"]:
            titled.append(("", _differences_sheet(group, headline(stage))))
    return titled


def _stage_sheet(runs: list[dict[str, Any]], stage: str) -> Sheet:
    """Several runs side by side on one stage's main metric."""
    metric = headline(stage)
    extra = {"learning": "failures", "greedy": "greedy_success"}.get(stage)
    extras = [extra] if extra and any(_worth_showing(extra, run) for run in runs) else []
    rows = [
        [
            run["label"],
            *statistics(metric, run["metrics"][metric]),
            figure(metric, run["metrics"][metric]["median"]),
            *(figure(name, (run["metrics"][name] or {}).get("mean")) for name in extras),
        ]
        for run in runs
    ]
    references = _references(runs) if stage == "greedy" else {}
    for name, scores in references.items():
        if scores and scores[metric] is not None:
            beside = [figure(each, scores[each]) for each in extras]
            rows.append([name, number(scores[metric]), "", "", "", *beside])
    columns = ["", *_STATISTICS, "median", *(_BESIDE[name] for name in extras)]
    return Sheet(columns, rows, faint=set(range(len(runs), len(rows))))


def _references(runs: list[dict[str, Any]]) -> dict[str, Any]:
    """The scores to set greedy policies against, by the name of their row."""
    baselines = runs[0]["baselines"]
    references = {name: baselines.get(name) for name in _BASELINES}
    if baselines and any(map(fixed_rule_is_as_good, runs)):
        references[f"always {baselines['fixed']['action']}"] = baselines["fixed"]
    return references


def _differences_sheet(group: Group, metric: str) -> Sheet:
    """Among many runs, only the differences from the best."""
    gaps = [gap for gap in group.summary["differences"] if gap["metric"] == metric]
    if len(group.runs) > _MOST_FOR_ALL_PAIRS:
        best = best_of(group.runs, metric).label
        gaps = [gap for gap in gaps if best in (gap["a"], gap["b"])]
    rows = []
    for gap in gaps:
        spread = "in every seed" if gap["constant"] else interval(gap["ci95"])
        test = ""
        if gap["p"] is not None:
            test = p_value(gap["p"]) if is_clear(gap) else "no clear difference"
        rows.append([f"{gap['a']} − {gap['b']}", number(gap["mean"]), spread, test])
    test_column = "Holm-corrected" if len(group.runs) > 2 else ""
    return Sheet(["", "difference", "95% interval", test_column], rows, left=(0, 3))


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


def ranking_sheet(cells: list[dict[str, Any]], metric: str, most: int | None = None) -> Sheet:
    """The cells of one environment."""
    ranked = sorted(cells, key=lambda cell: cell["rank"])[:most]
    keys = list(cells[0]["settings"])
    rows = [
        [
            str(cell["rank"]),
            *(brief(cell["settings"][key]) for key in keys),
            *statistics(metric, cell["metrics"][metric]),
            tie_mark(cell),
        ]
        for cell in ranked
    ]
    left = (*range(len(keys) + 1), len(keys) + 4)
    return Sheet(["", *keys, *_STATISTICS, ""], rows, left, strong={0})


def tie_mark(cell: dict[str, Any]) -> str:
    if cell["diverged"] or cell["never_ends"]:
        return "!"
    if cell["rank"] == 1:
        return "*"
    return "=" if cell["tied_with_best"] else " "
