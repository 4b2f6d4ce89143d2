"""What the terminal and the page both say about a sweep's cells and its winner."""

from collections.abc import Sequence

from rlcli.scoring.metrics.metric import Metric
from rlcli.store.summaries import Cell, Metrics, Winner
from rlcli.views.sheets import STATISTICS, Sheet, statistics
from rlcli.wording import brief, counted

APART = "Cells on different environments are not ranked against each other."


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
    return Sheet(["", *keys, *STATISTICS, ""], rows, left, strong={0})


def tie_mark(cell: Cell) -> str:
    if cell["diverged"] or cell["never_ends"]:
        return "!"
    if cell["rank"] == 1:
        return "*"
    return "=" if cell["tied_with_best"] else " "


def marks_legend(cells: list[Cell]) -> str:
    marks = ["* best", "= cannot be told from the best"]
    if any(tie_mark(cell) == "!" for cell in cells):
        marks.append("! some seeds diverged or may never end")
    return ", ".join(marks)


def seeds_with_figure(metrics: Metrics, metric: Metric) -> str:
    """Words for a mean that leaves out the seeds with no such figure. Empty if all have one."""
    stats, total = metrics[metric.name], max(each["n"] for each in metrics.values() if each)
    return f"mean of {stats['n']:,} of {total:,} seeds" if stats and stats["n"] < total else ""


def lacks_figures(cells: Sequence[Cell | Winner], metric: Metric) -> bool:
    return any(seeds_with_figure(cell["metrics"], metric) for cell in cells)


def on_winner(winner: Winner, cells: list[Cell], metric: Metric, seeds: int) -> list[str]:
    """`cells` are those of the winner's environment."""
    mean, _, spread = statistics(metric, winner["metrics"][metric.name])
    chosen = min(cells, key=lambda cell: cell["rank"])
    picked_for = statistics(metric, chosen["metrics"][metric.name])[0]
    lines = [f"On {counted(seeds, 'fresh seed')} it scores {mean} ({spread})."]
    if winner["metrics"].get("rounds"):  # A solver has no seeds.
        lines = [f"It scores {mean}."]
    elif (stats := winner["metrics"][metric.name]) and stats["n"] < seeds:
        lines.append(f"That is the mean of the {stats['n']:,} with such a figure.")
    if lacks_figures(cells, metric):
        lines.append("Cells are ranked first by how many seeds have a figure, then by its mean.")
    if picked_for != mean and cells[1:]:
        lines.append(f"Report that, not the {picked_for} that it was picked for.")
    if tied := sum(cell["tied_with_best"] for cell in cells):
        lines.append(f"{counted(tied, 'other cell')} cannot be told from it.")
    for fault, spoilt in (
        ("diverged", sum(bool(cell["diverged"]) for cell in cells)),
        ("may never end", sum(bool(cell["never_ends"]) for cell in cells)),
    ):
        if spoilt:
            lines.append(f"Some seeds {fault} in {counted(spoilt, 'cell')} (marked !).")
    if edges := " and ".join(winner["on_edge"]):
        lines.append(f"It lies on the edge of the grid in {edges}: a better value may lie beyond.")
    return lines
