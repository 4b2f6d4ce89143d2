"""Results as tables of text, for the terminal and the page alike."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from rlcli.analysis.contrast import headline, stages
from rlcli.analysis.labels import NONE, brief, number
from rlcli.analysis.metrics import METRICS
from rlcli.analysis.statistics import is_clear
from rlcli.analysis.summary import fixed_rule_is_as_good
from rlcli.store.groups import Group
from rlcli.store.run import Run
from rlcli.views.words import interval, p_value, share

_STATISTICS = ["mean", "variance", "95% interval"]
_BASELINES = ("optimal", "random")
_STAGES = {
    "learning": "Return while learning (last 100 episodes, exploring)",
    "greedy": "Return of the greedy policy afterwards ({})",
    "prediction": "RMS error of the learned values",
}
FEW_SEEDS = 10  # at most this many get a row each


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
    spread = (
        "all seeds agree"
        if stats["all_agree"]
        else interval(stats["ci95"], METRICS[metric].is_share)
    )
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
    baselines = {name: summary["baselines"].get(name) or {} for name in _BASELINES}
    baselines = {name: each for name, each in baselines.items() if set(each.values()) - {None}}
    many = summary["seeds"] > 1
    rows = []
    for stage, heading in headings.items():
        shown = [
            name
            for name, metric in METRICS.items()
            if metric.stage == stage and _worth_showing(name, summary)
        ]
        rows += [[heading]] if shown else []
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


def seeds_sheet(scores: Any, metrics: dict[str, Any]) -> Sheet:
    wanted = {
        "final_return": "while learning",
        "greedy_return": "greedy return",
        "greedy_success": "success",
    }
    wanted |= {"value_gap": "value gap", "rms_error": "RMS error"}
    shown = [name for name in wanted if metrics.get(name)]
    rows = [[str(seed["seed"]), *(figure(name, seed[name]) for name in shown)] for seed in scores]
    return Sheet(["seed", *(wanted[name] for name in shown)], rows)


def comparison_sheets(group: Group) -> list[tuple[str, Sheet]]:
    """Each stage's scores under a title, then its differences under none."""
    summary, titled = group.summary, []
    for stage in stages(group.runs[0]):
        if all(run.metrics.get(headline(stage)) for run in group.runs):
            title = _STAGES[stage].format(how_scored(summary["runs"][0]))
            titled.append((title, _stage_sheet(summary["runs"], stage)))
        if stage in summary["verdict"]:
            titled.append(("", _differences_sheet(summary["differences"], headline(stage))))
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
    baselines = runs[0]["baselines"] if stage == "greedy" else {}
    references = {name: baselines.get(name) for name in _BASELINES}
    if baselines and any(map(fixed_rule_is_as_good, runs)):
        references[f"always {baselines['fixed']['action']}"] = baselines["fixed"]
    for name, scores in references.items():
        if scores and scores[metric] is not None:
            rows.append(
                [name, number(scores[metric]), "", "", "", *(figure(e, scores[e]) for e in extras)]
            )
    columns = ["", *_STATISTICS, "median", *(METRICS[name].label for name in extras)]
    return Sheet(columns, rows, faint=set(range(len(runs), len(rows))))


def _differences_sheet(differences: list[dict[str, Any]], metric: str) -> Sheet:
    rows = []
    for gap in (each for each in differences if each["metric"] == metric):
        spread = "in every seed" if gap["constant"] else interval(gap["ci95"])
        test = (
            ""
            if gap["p"] is None
            else p_value(gap["p"])
            if is_clear(gap)
            else "no clear difference"
        )
        rows.append([f"{gap['a']} − {gap['b']}", number(gap["mean"]), spread, test])
    return Sheet(["", "difference", "95% interval", ""], rows, left=(0, 3))


def values_sheet(runs: list[Run], most: int = 21) -> Sheet | None:
    """Prediction: each state's exact value beside each method's mean estimate."""
    if not runs[0].has("exact_values") or len(states := runs[0].names.rows) > most:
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
    return "*" if cell["rank"] == 1 else "=" if cell["tied_with_best"] else " "


def fit_sheet(fits: list[dict[str, Any]]) -> Sheet:
    """The value from the start, at γ, of each method's policy and of the logged behaviour."""
    shared = fits[0]["values"]
    named = [(fit["label"], fit["values"]["policy"]) for fit in fits] + [
        ("logged behaviour", shared["logged"])
    ]
    named += [("optimal", shared["optimal"])] if "optimal" in shared else []
    kinds = ["estimated", "true"] if "optimal" in shared else ["estimated"]
    rows = [
        [
            name,
            *(
                ""
                if kind not in values
                else "never ends"
                if values[kind] is None
                else number(values[kind], 4)
                for kind in kinds
            ),
        ]
        for name, values in named
    ]
    return Sheet(
        ["policy", *(f"{kind} value" for kind in kinds)],
        rows,
        faint=set(range(len(fits), len(rows))),
    )


def coverage_sheet(fits: list[dict[str, Any]]) -> Sheet:
    seen = fits[0]["coverage"]
    acted = seen["states_acted_from"]
    rows = [
        ["transitions", f"{seen['transitions']:,}", ""],
        ["episodes", f"{seen['episodes']:,}", ""],
        ["states", f"{seen['states']:,}", f"{acted:,} acted from"],
        ["state-action pairs", f"{seen['pairs']:,}", f"of {acted * seen['actions']:,}"],
        ["states with one logged action", f"{seen['single_action']['count']:,}", ""],
    ]
    thin = f"choices made on under {seen['few_means_under']} samples"
    for fit in fits:
        count = fit["coverage"]["few_samples"]["count"]
        rows.append([thin if fit is fits[0] else "", f"{count:,}", f"by {fit['label']}"])
    return Sheet(["in the log", "count", ""], rows, left=(0, 2))


def policies_sheet(fits: list[dict[str, Any]], most: int) -> Sheet:
    states = islice(fits[0]["policy"], most)
    rows = [[state, *(fit["policy"][state] for fit in fits)] for state in states]
    columns = ["state", *(fit["label"] for fit in fits)]
    return Sheet(columns, rows, left=tuple(range(len(columns))))
