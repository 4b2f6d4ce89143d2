"""What a log shows, as tables of text, for the terminal and the page alike."""

from itertools import islice
from typing import Any

from rlcli.store.log_summaries import FitSummary, LogEvaluation
from rlcli.views.log_verdicts import ESTIMATES
from rlcli.views.sheets import Sheet
from rlcli.views.words import interval
from rlcli.wording import number


def fit_sheet(fits: list[FitSummary]) -> Sheet:
    """The value from the start, at γ, of each method's policy and of the logged behaviour."""
    shared = fits[0]["values"]
    named = [(fit["label"], fit["values"]["policy"]) for fit in fits]
    named.append(("logged behaviour", shared["logged"]))
    columns = {"estimated": "in-sample value"}
    if shared["policy"].get("held_out"):
        columns = {"estimated": "estimate", "ci95": "95% interval", "in_sample": "in-sample"}
    if "optimal" in shared:
        named.append(("optimal", shared["optimal"]))
        columns["true"] = "true value"
    rows = [[name, *(_value_cell(values, key) for key in columns)] for name, values in named]
    return Sheet(["policy", *columns.values()], rows, faint=set(range(len(fits), len(rows))))


def _value_cell(values: Any, key: str) -> str:
    if key not in values:
        return ""
    if key == "ci95":
        return interval(values[key])
    return "never ends" if values[key] is None else number(values[key], 4)


def estimates_sheet(evaluation: LogEvaluation) -> Sheet:
    rows = [
        [ESTIMATES[name], number(each["mean"], 4), interval(each["ci95"])]
        for name, each in evaluation.estimates.items()
    ]
    return Sheet(["", "estimate", "95% interval"], rows, strong={0}, faint={len(rows) - 1})


def coverage_sheet(fits: list[FitSummary]) -> Sheet:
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


def policies_sheet(fits: list[FitSummary], most: int) -> Sheet:
    states = islice(fits[0]["policy"], most)
    rows = [[state, *(fit["policy"][state] for fit in fits)] for state in states]
    columns = ["state", *(fit["label"] for fit in fits)]
    return Sheet(columns, rows, left=tuple(range(len(columns))))
