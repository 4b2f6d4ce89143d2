"""What solvers and learners each took, side by side."""

from collections.abc import Collection, Iterable

from rlcli.scoring.metrics import METRICS
from rlcli.store.groups import Group
from rlcli.store.summaries import Cell, Metrics, mean_of
from rlcli.views.sheets import Sheet, figure
from rlcli.views.words import settings_parts
from rlcli.wording import brief

_TITLE = "What each took"
_MOST_ROWS = 30
COSTS = ("rounds", "backups", "steps", "seconds")
_HEADINGS = {
    "rounds": "rounds",
    "backups": "backups",
    "steps": "steps",
    "seconds": "CPU s",
    "value_gap": "value gap",
    "greedy_return": "return",
}


def is_timed(metrics: Iterable[Metrics]) -> bool:
    return any(each.get("seconds") for each in metrics)


def legend(metrics: Collection[Metrics]) -> str:
    """What the columns mean, as far as these runs have them."""
    solvers = sum(bool(each.get("rounds")) for each in metrics)
    of_solvers = (
        "A backup updates one action in one state from all its outcomes. Policy iteration's "
        "linear systems count only in the time."
    )
    of_learners = "A step samples one outcome. A learner's figures are the means over its seeds."
    return " ".join([of_solvers] * (solvers > 0) + [of_learners] * (solvers < len(metrics)))


def legend_of(group: Group) -> str:
    runs = group.summary["cells"] if group.kind == "sweep" else group.summary["runs"]
    return legend([run["metrics"] for run in runs])


def quality(cells: list[Cell]) -> str:
    """A value gap is on another scale at each γ. Far from a goal, a low γ makes any gap tiny."""
    return "greedy_return" if "gamma" in varying(cells) else "value_gap"


def tables(group: Group) -> list[tuple[str, Sheet]]:
    """Empty unless its runs were timed."""
    if group.kind == "compare":
        labelled = {run["label"]: run["metrics"] for run in group.summary["runs"]}
        return [(_TITLE, _sheet(labelled, "value_gap"))] if is_timed(labelled.values()) else []
    if group.kind != "sweep" or not is_timed(cell["metrics"] for cell in group.summary["cells"]):
        return []
    titled, named = [], environments(group)
    for name, cells in named:
        keys = varying(cells)
        title = _TITLE + (f" on {name}" if named[1:] else "")
        if cells[_MOST_ROWS:]:
            title += f": the first {_MOST_ROWS} of {len(cells):,} cells"
        labelled = {label_of(cell, keys): cell["metrics"] for cell in cells[:_MOST_ROWS]}
        titled.append((title, _sheet(labelled, quality(cells))))
    return titled


def environments(sweep: Group) -> list[tuple[str, list[Cell]]]:
    """Each one's name and cells."""
    summary = sweep.summary
    numbered = [f"environment {n + 1}" for n in range(len(summary["winners"]))]
    return [
        (name, [cell for cell in summary["cells"] if cell["environment"] == number])
        for number, name in enumerate(summary.get("environments", numbered))
    ]


def _sheet(by_label: dict[str, Metrics], scored_by: str) -> Sheet:
    names = (*COSTS, scored_by)
    shown = [name for name in names if any(each.get(name) for each in by_label.values())]
    rows = [
        [label, *(figure(METRICS[name], mean_of(metrics, name)) for name in shown)]
        for label, metrics in by_label.items()
    ]
    return Sheet(["", *(_HEADINGS[name] for name in shown)], rows)


def varying(cells: list[Cell]) -> list[str]:
    keys = dict.fromkeys(key for cell in cells for key in cell["settings"])
    return [key for key in keys if len({repr(cell["settings"].get(key)) for cell in cells}) > 1]


def label_of(cell: Cell, keys: list[str]) -> str:
    own = {key: cell["settings"][key] for key in keys if key in cell["settings"]}
    algorithm = [brief(own.pop("algorithm"))] if "algorithm" in own else []
    return ", ".join([*algorithm, *settings_parts(own)])
