"""What `sweep` prints."""

from typing import Any

from rich.text import Text

from rlcli.analysis.labels import brief
from rlcli.analysis.metrics import METRICS
from rlcli.analysis.summary import cautions
from rlcli.store.groups import Group
from rlcli.store.run import Run
from rlcli.views import sheets
from rlcli.views.terminal import heading, say, show, table, text, width
from rlcli.views.words import counted, settings_parts

_MOST_ROWS = 20
# Viridis from worst to best, with text that can be read on each.
_SHADES = (
    "white on #440154",
    "white on #3b528b",
    "white on #21918c",
    "black on #5ec962",
    "black on #fde725",
)


def show_sweep(group: Group) -> None:
    summary, reruns = group.summary, group.featured
    metric, swept = summary["select"], {key.partition(".")[0] for key in summary["grid"]}
    fixed = {key: value for key, value in reruns[0].settings.items() if key not in swept} | {
        "seeds": group.manifest["seeds"]
    }
    algorithm = [] if "algorithm" in summary["grid"] else [reruns[0].algorithm]
    heading(group.manifest["title"], [*algorithm, *settings_parts(fixed)])
    for environment, (winner, rerun) in enumerate(zip(summary["winners"], reruns, strict=True)):
        cells = [cell for cell in summary["cells"] if cell["environment"] == environment]
        which = f", environment {environment + 1} of {len(reruns)}" if reruns[1:] else ""
        say(
            f"\nMean {metric}, {'higher' if METRICS[metric].higher_is_better else 'lower'} is "
            f"better{which}",
            "bold",
        )
        heat_map = _heat_map(cells, summary["grid"], metric) if not reruns[1:] else None
        if heat_map:
            show(*heat_map)
        else:
            table(sheets.ranking_sheet(cells, metric, _MOST_ROWS), indent=2)
        more = (
            f"; {len(cells) - _MOST_ROWS:,} more in --json"
            if not heat_map and cells[_MOST_ROWS:]
            else ""
        )
        if cells[1:]:
            say(f"  * best   = cannot be told from the best{more}", "dim")
        _show_winner(winner, rerun, cells, metric)
    if reruns[1:]:
        say("\nCells on different environments are not ranked against each other.")


def _heat_map(
    cells: list[dict[str, Any]], grid: dict[str, list[Any]], metric: str
) -> list[Text] | None:
    """None unless there are two keys, and they fit."""
    if len(grid) != 2:
        return None
    (down, rows), (across, columns) = grid.items()
    marks = [
        sheets.figure(metric, (cell["metrics"][metric] or {}).get("mean")) + sheets.tie_mark(cell)
        for cell in cells
    ]
    size = max(*map(len, marks), *(text(brief(value)).cell_len + 1 for value in columns)) + 1
    margin = max(text(name).cell_len for name in (down, *map(brief, rows))) + 3
    if margin + size * len(columns) > width():
        return None

    def padded(content: str, length: int, style: str) -> Text:
        cell = text(content, style)
        cell.align("right", length)
        return cell

    # Shades go by rank: one disastrous cell would otherwise make all the rest look alike.
    means = [(cell["metrics"][metric] or {}).get("mean") for cell in cells]
    order = list(
        dict.fromkeys(
            mean for _, mean in sorted(zip((cell["rank"] for cell in cells), means, strict=True))
        )
    )
    shades = [_SHADES[-1 - order.index(mean) * len(_SHADES) // len(order)] for mean in means]
    lines = [text(" " * (margin + 1) + across, "dim")]
    lines.append(
        Text.assemble(
            padded(f"{down} ", margin, "dim"),
            *(padded(f"{brief(v)} ", size, "dim") for v in columns),
        )
    )
    for place, value in enumerate(rows):
        numbers = range(place * len(columns), (place + 1) * len(columns))
        lines.append(
            Text.assemble(
                padded(f"{brief(value)} ", margin, "dim"),
                *(padded(marks[n], size, shades[n]) for n in numbers),
            )
        )
    return lines


def _show_winner(
    winner: dict[str, Any], rerun: Run, cells: list[dict[str, Any]], metric: str
) -> None:
    mean, _, spread = sheets.statistics(metric, winner["metrics"][metric])
    chosen = min(cells, key=lambda cell: cell["rank"])["metrics"][metric]
    say(f"\nBest: {rerun.label}", "bold")
    picked_for = sheets.statistics(metric, chosen)[0]
    advice = f" Report that, not the {picked_for} that it was picked for." * (picked_for != mean)
    say(f"On {counted(len(rerun.seeds), 'fresh seed')} it scores {mean} ({spread}).{advice}")
    if tied := sum(cell["tied_with_best"] for cell in cells):
        say(f"{counted(tied, 'other cell')} cannot be told from it.")
    if winner["on_edge"]:
        say(
            f"It lies on the edge of the grid in {' and '.join(winner['on_edge'])}: a better "
            "value may lie beyond."
        )
    for caution in cautions(rerun.summary):
        say(caution)
