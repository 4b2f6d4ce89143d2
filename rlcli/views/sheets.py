"""A table of text, and the tables of one run, for the terminal and the page alike."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from rlcli.scoring.metrics import METRICS, with_own
from rlcli.scoring.metrics.metric import Metric
from rlcli.scoring.metrics.returns import FINAL_EPISODES
from rlcli.store.run import Run
from rlcli.store.summaries import Description, Metrics, Scored
from rlcli.views.words import interval, share
from rlcli.wording import NONE, number

STATISTICS = ["mean", "variance", "95% interval"]
BASELINES = ("optimal", "random")
_IN_WORDS = ("state", "action", "best action", "next state")
# Under the average objective, a return says little but how long an episode was let run.
_AS_GAIN = dict.fromkeys(("train_return", "final_return", "episodes"), "train_gain")
_AS_GAIN["greedy_return"] = "greedy_gain"
MOST_SEED_ROWS = 10
_MOST_STATE_ROWS = 21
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
    for name in BASELINES:
        scores: Any = summary["baselines"].get(name) or {}
        if any(score is not None for score in scores.values()):
            baselines[name] = scores
    many = summary["seeds"] > 1
    rows = []
    for stage, heading in headings.items():
        shown = [
            metric
            for metric in with_own(summary.get("own_metrics", {})).values()
            if metric.stage == stage and worth_showing(metric, summary, everything)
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
    return Sheet(["", *(STATISTICS if many else ["score"]), *baselines], rows)


def worth_showing(metric: Metric, summary: Scored, everything: bool = False) -> bool:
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


def with_direction(metric: Metric) -> str:
    return f"{metric.name} ({'higher' if metric.higher_is_better else 'lower'} is better)"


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
