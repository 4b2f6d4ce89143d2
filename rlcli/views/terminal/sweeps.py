"""What `sweep` prints."""

import math
from typing import Any

from rich.text import Text

from rlcli.scoring.metrics.metric import Metric
from rlcli.store.groups import Group
from rlcli.store.summaries import Cell, mean_of
from rlcli.views import contests, sentences, sheets, sweeps, work
from rlcli.views.terminal.console import say, show, text, width
from rlcli.views.terminal.tables import table
from rlcli.wording import brief

_MOST_ROWS = 20
# Viridis from best to worst, with text that can be read on each.
_SHADES = (
    "black on #fde725",
    "black on #5ec962",
    "white on #21918c",
    "white on #3b528b",
    "white on #440154",
)


def show_sweep(group: Group) -> None:
    summary, reruns, metric = group.summary, group.featured, group.selected
    if "by_algorithm" in summary:
        _show_contest(group)
        return
    for environment, (winner, rerun) in enumerate(zip(summary["winners"], reruns, strict=True)):
        cells = _show_cells(group, environment)
        say(f"\nBest: {rerun.label}", "bold")
        say(" ".join(sweeps.on_winner(winner, cells, metric, len(rerun.seeds))))
        for caution in sentences.cautions_on([rerun]):
            say(caution)
    if reruns[1:]:
        say(f"\n{sweeps.APART}")


def _show_cells(group: Group, environment: int) -> list[Cell]:
    summary, metric, count = group.summary, group.selected, len(group.summary["winners"])
    cells = [cell for cell in summary["cells"] if cell["environment"] == environment]
    direction = "higher" if metric.higher_is_better else "lower"
    which = f" on {work.environments(group)[environment][0]}" if count > 1 else ""
    say(f"\nMean {metric.name}{which}, {direction} is better", "bold")
    key = f"  {sweeps.marks_legend(cells)}"
    is_simple = count == 1 and not sweeps.lacks_figures(cells, metric)
    if is_simple and (heat_map := _heat_map(cells, summary["grid"], metric)):
        show(*heat_map)
    else:
        table(sweeps.ranking_sheet(cells, metric, _MOST_ROWS), indent=2)
        key += f"; {len(cells) - _MOST_ROWS:,} more in --json" if cells[_MOST_ROWS:] else ""
    say(key, "dim")
    return cells


def _show_contest(group: Group) -> None:
    """Over several environments, the cells would bury the result. The report has them."""
    if len(group.summary["environments"]) == 1:
        _show_cells(group, 0)
    for title, sheet in contests.tables(group):
        say(f"\n{title}", "bold")
        table(sheet, indent=2)
    say()
    for verdict in contests.verdicts(group):
        say(verdict, "bold")
    for remark in contests.remarks(group):
        say(remark)


def _heat_map(cells: list[Cell], grid: dict[str, list[Any]], metric: Metric) -> list[Text]:
    """Nothing unless there are two keys with a cell for every pair, and they fit."""
    if len(grid) != 2 or len(cells) < math.prod(map(len, grid.values())):
        return []
    (down, rows), (across, columns) = grid.items()
    means = [mean_of(cell["metrics"], metric.name) for cell in cells]
    # Shades go by rank: one disastrous cell would otherwise make all the rest look alike.
    by_rank = sorted(range(len(cells)), key=lambda number: cells[number]["rank"])
    order = list(dict.fromkeys(means[number] for number in by_rank))
    shaded = [
        text(
            sheets.figure(metric, mean) + sweeps.tie_mark(cell),
            _SHADES[order.index(mean) * len(_SHADES) // len(order)],
        )
        for cell, mean in zip(cells, means, strict=True)
    ]
    sides = [text(f"{label} ", "dim") for label in (down, *map(brief, rows))]
    body = [*(text(f"{brief(value)} ", "dim") for value in columns), *shaded]
    margin, size = (max(each.cell_len for each in part) + 1 for part in (sides, body))
    if margin + size * len(columns) > width():
        return []
    for part, length in ((sides, margin), (body, size)):
        for each in part:
            each.align("right", length)
    lines = [text(" " * (margin + 1) + across, "dim")]
    for row, side in enumerate(sides):
        lines.append(Text.assemble(side, *body[row * len(columns) : (row + 1) * len(columns)]))
    return lines
