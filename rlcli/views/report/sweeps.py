"""How a sweep's metric depends on each of its keys."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.patches import Rectangle

from rlcli.formats.spreadsheet import guard
from rlcli.mdp.model import Floats
from rlcli.scoring.metrics.metric import Metric
from rlcli.store.folders import slug
from rlcli.store.summaries import Cell, GroupSummary, Winner
from rlcli.views.contests import finalists_by_environment
from rlcli.views.report import style
from rlcli.views.report.style import Offer, Plate
from rlcli.views.sheets import figure as in_figures
from rlcli.views.sheets import with_direction
from rlcli.views.sweeps import marks_legend, tie_mark
from rlcli.wording import brief

_MOST_LINES = 7
_MOST_PANELS = 12
_MOST_TICKS = 12
_BEST: dict[str, Any] = {"color": style.INK, "markersize": 12, "fillstyle": "none", "zorder": 4}


Lines = dict[str, list[Cell]]  # by their labels


def sweep_offers(summary: GroupSummary, metric: Metric) -> Iterator[Offer]:
    grid = summary["grid"]
    keys = [key for key, values in grid.items() if len(values) > 1]
    is_whole = len(summary["cells"]) == math.prod(map(len, grid.values()))
    is_simple = "by_algorithm" not in summary or (is_whole and len(summary["winners"]) == 1)
    for key in keys:
        if is_simple:
            others = [other for other in keys if other != key]
            lines, held = _lines(summary, key, others)
            panels = {"Mean over seeds, with 95% interval": lines}
        else:
            panels, held = _by_algorithm(summary, key), "each algorithm's best"
        if any(len(cells) > 1 for lines in panels.values() for cells in lines.values()):
            draw = partial(_sensitivity, summary, metric, key, panels, held)
            yield Offer(f"sensitivity-{slug(key)}", draw)
    if len(keys) == 2 and is_whole:
        yield Offer("grid", partial(_heat_map, summary, metric, *keys))


def _sensitivity(
    summary: GroupSummary, metric: Metric, key: str, panels: dict[str, Lines], held: str
) -> Plate:
    """`held` says at whose values the other keys stay, if they do."""
    values = summary["grid"][key]
    figure, all_axes = style.panels(len(panels), 2.2 if len(panels) > 1 else 3.0, abreast=2)
    is_numeric = all(type(value) in (int, float) for value in values)
    positions = dict(zip(map(repr, values), values if is_numeric else count(), strict=False))
    entries: dict[str, Any] = {}
    for axes, (title, lines) in zip(all_axes, panels.items(), strict=True):
        for place, (label, cells) in enumerate(lines.items()):
            if not cells:
                continue
            # Names have no order, so their marks stand side by side and no line joins them.
            shift = 0 if is_numeric else 0.5 * ((place + 0.5) / len(lines) - 0.5)
            x = np.array([positions[repr(cell["settings"][key])] + shift for cell in cells], float)
            order = x.argsort()
            mean, low, high = _scores(cells, metric.name)[order].T
            entries[label or "mean"] = axes.errorbar(
                x[order],
                mean,
                [mean - low, high - mean],
                color=style.colour(place),
                marker=style.marker(place),
                markersize=4,
                linestyle="-" if is_numeric else "",
                elinewidth=1,
            )[0]
            best = np.array([cell["rank"] == 1 for cell in cells])[order]
            [ring] = axes.plot(x[order][best], mean[best], "o", **_BEST)
        if is_numeric:
            _number_axis(axes, np.sort(np.array(values, float)))
        else:
            _name_ticks(axes.xaxis, values)
            axes.set_xlim(-0.5, len(values) - 0.5)
        axes.set(xlabel=style.short(key), ylabel=with_direction(metric))
        axes.set_title(style.short(title), color=style.GREY)
        axes.grid(axis="y")
    ringed = "best on its environment" if summary["winners"][1:] else "best"
    drawn = [cell for lines in panels.values() for cells in lines.values() for cell in cells]
    if any(cell["rank"] == 1 for cell in drawn):
        entries[ringed] = ring
    style.legend(figure, [(line, label) for label, line in entries.items()])

    caption = "Scores on the sweep's own seeds, which flatter the best cell."
    caption += f" The other keys are held at {held} values." if held else ""
    return Plate(f"Sensitivity to {key}", caption, figure, *_numbers(summary, drawn))


def _lines(summary: GroupSummary, key: str, others: list[str]) -> tuple[Lines, str]:
    """A line for each setting of the other keys; if those are too many, for the best's only."""
    groups: dict[str, list[Cell]] = {}
    for cell in summary["cells"]:
        if key in cell["settings"]:
            groups.setdefault(_apart_from(key, cell), []).append(cell)
    lines, held = list(groups.values()), ""
    if len(lines) > _MOST_LINES:
        lines = [min(lines, key=lambda cells: min((c["environment"], c["rank"]) for c in cells))]
        held = "the first winner's" if summary["winners"][1:] else "the winner's"
    labelled: Lines = {}
    for place, cells in enumerate(lines, 1):
        own = cells[0]["settings"]
        label = ", ".join(f"{other} {brief(own[other])}" for other in others if other in own)
        labelled[f"{label} #{place}" if label in labelled else label] = cells
    return labelled, held


def _by_algorithm(summary: GroupSummary, key: str) -> dict[str, Lines]:
    """A panel for each environment, with a line for each algorithm that was tuned in this key."""
    panels = {}
    for name, finalists in finalists_by_environment(summary)[:_MOST_PANELS]:
        panels[name] = {
            finalist["algorithm"]: [
                cell
                for cell in summary["cells"]
                if key in finalist["tuned"] and _apart_from(key, cell) == _apart_from(key, finalist)
            ]
            for finalist in finalists
        }
    return panels


def _apart_from(key: str, cell: Cell | Winner) -> str:
    return repr([each for each in cell["settings"].items() if each[0] != key])


def _number_axis(axes: Axes, x: Floats) -> None:
    """Logarithmic, if that spaces the values more evenly."""
    if x[0] > 0 and x[-1] / x[0] >= 10 and _unevenness(np.log(x)) < _unevenness(x):
        axes.set_xscale("log")
        axes.minorticks_off()
        ticks = x[:: math.ceil(len(x) / _MOST_TICKS)]
        axes.set_xticks(ticks, map(brief, ticks))
    elif np.diff(x).min() > (x[-1] - x[0]) / 20:
        axes.set_xticks(x, map(brief, x))


def _unevenness(x: Floats) -> float:
    return float(np.diff(x).std() / np.diff(x).mean())


def _name_ticks(axis: Any, values: list[Any]) -> None:
    places = range(0, len(values), 1 + len(values) // 25)
    labels = [style.short(brief(values[place]), 28) for place in places]
    is_crowded = axis.axis_name == "x" and len(labels) * (max(map(len, labels)) + 1) > 75
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axis.set_ticks(places, labels, **slant)


def _heat_map(summary: GroupSummary, metric: Metric, down: str, across: str) -> Plate:
    grid, cells = summary["grid"], summary["cells"]
    means = _scores(cells, metric.name)[:, 0].reshape(len(grid[down]), len(grid[across]))
    figure, (axes,) = style.panels(1, min(0.9 + 0.4 * len(means), 5))
    brighter_is_better = "viridis" if metric.higher_is_better else "viridis_r"
    shades = ScalarMappable(style.spanning(means), brighter_is_better)
    figure.colorbar(shades, ax=axes, label=metric.name, pad=0.03)
    colours = shades.to_rgba(means)
    axes.imshow(colours, aspect="auto", interpolation="none")
    has_room = max(means.shape) <= _MOST_TICKS
    for (row, column), cell in zip(np.ndindex(means.shape), cells, strict=True):
        words = in_figures(metric, float(means[row, column])) if has_room else ""
        words += tie_mark(cell).strip()
        if words:
            ink = style.ink_on(colours[row, column]).item()
            axes.text(
                column, row, words, color=ink, size=7.5, ha="center", va="center", in_layout=False
            )
        if cell["rank"] == 1:
            frame = Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, clip_on=False)
            axes.add_patch(frame).set(edgecolor=style.INK, linewidth=1.5)
    _name_ticks(axes.xaxis, grid[across])
    _name_ticks(axes.yaxis, grid[down])
    axes.set(xlabel=style.short(across), ylabel=style.short(down))
    axes.set_title(f"{with_direction(metric)}\n{marks_legend(cells)}", color=style.GREY)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    caption = "The mean of every cell. Brighter is better."
    if summary["winners"][1:]:
        caption += " Each environment has its own best."
    return Plate("The whole grid", caption, figure, *_numbers(summary, cells))


def _scores(cells: list[Cell], metric: str) -> Floats:
    """[cell, (mean, low, high)]"""
    return np.array([style.mean_and_interval(cell["metrics"][metric]) for cell in cells])


def _numbers(summary: GroupSummary, cells: list[Cell]) -> tuple[list[str], list[list[object]]]:
    keys, metric = list(summary["grid"]), summary["select"]
    rows = [
        [*(_setting(cell["settings"].get(key, "")) for key in keys), *scores, cell["rank"]]
        for cell, scores in zip(cells, _scores(cells, metric).tolist(), strict=True)
    ]
    return [*keys, metric, "ci95_low", "ci95_high", "rank"], rows


def _setting(value: object) -> object:
    return value if type(value) in (int, float) else guard(brief(value))
