"""Fits to a log as tables of text, for the terminal and the page alike."""

from itertools import islice
from typing import Any

from rlcli.views.sheets import Sheet
from rlcli.wording import number


def fit_sheet(fits: list[dict[str, Any]]) -> Sheet:
    """The value from the start, at γ, of each method's policy and of the logged behaviour."""
    shared = fits[0]["values"]
    named = [(fit["label"], fit["values"]["policy"]) for fit in fits]
    named.append(("logged behaviour", shared["logged"]))
    kinds = ["estimated"]
    if "optimal" in shared:
        named.append(("optimal", shared["optimal"]))
        kinds.append("true")
    columns = ["policy", *(f"{kind} value" for kind in kinds)]
    rows = [[name, *(_value_cell(values, kind) for kind in kinds)] for name, values in named]
    return Sheet(columns, rows, faint=set(range(len(fits), len(rows))))


def _value_cell(values: dict[str, float | None], kind: str) -> str:
    if kind not in values:
        return ""
    return "never ends" if values[kind] is None else number(values[kind], 4)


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
