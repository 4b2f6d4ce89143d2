"""The rounds, updates and time of a sweep's cells, along the number that was swept."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from rlcli.formats.spreadsheet import guard
from rlcli.store.summaries import Cell, mean_of
from rlcli.views import work
from rlcli.views.report import style
from rlcli.views.report.style import Offer, Plate
from rlcli.wording import brief

_METRICS = (*work.COSTS, "value_gap", "greedy_return")
# Each panel's title, and the metrics that it draws: a cell has at most one of them.
_PANELS = {
    "Rounds": ("rounds",),
    "Backups, or a learner's steps": ("backups", "steps"),
    "CPU seconds": ("seconds",),
    "Value gap": ("value_gap",),
    "Return of the final policy": ("greedy_return",),
}
_MOST_LINES = 14


def work_offers(cells: list[Cell]) -> Iterator[Offer]:
    """The cells of one environment."""
    keys = work.varying(cells)
    numbers = [k for k in keys if all(type(c["settings"].get(k)) in (int, float) for c in cells)]
    if numbers and work.is_timed(cell["metrics"] for cell in cells):
        lines: dict[str, list[Cell]] = {}
        for cell in sorted(cells, key=lambda cell: cell["settings"][numbers[0]]):
            others = [key for key in keys if key != numbers[0]]
            lines.setdefault(work.label_of(cell, others), []).append(cell)
        draw = partial(_work_plate, numbers[0], lines)
        yield Offer("work", draw, lambda: len(lines) <= _MOST_LINES)


def _work_plate(key: str, lines: dict[str, list[Cell]]) -> Plate:
    cells = [cell for own in lines.values() for cell in own]
    ticks = sorted({cell["settings"][key] for cell in cells})
    shown = {*work.COSTS, work.quality(cells)}
    kinds = {
        title: names
        for title, names in _PANELS.items()
        if any(cell["metrics"].get(name) for cell in cells for name in shown.intersection(names))
    }
    figure, panels = style.panels(len(kinds), 2.3, abreast=2)
    handles = {}
    for axes, (title, names) in zip(panels, kinds.items(), strict=True):
        for place, (label, own) in enumerate(lines.items()):
            x = [ticks.index(cell["settings"][key]) for cell in own]
            look: dict[str, Any] = {"color": style.colour(place), "marker": style.marker(place)}
            look |= {"linestyle": style.dashes(place), "markersize": 5, "fillstyle": "none"}
            handles[label] = axes.plot(x, [_mean(cell, names) for cell in own], **look)[0]
        axes.set(title=title, xlabel=key)
        if names[0] in work.COSTS:
            style.log_scale(axes)
        every = len(ticks) // 8 + 1
        axes.set_xticks(range(0, len(ticks), every), list(map(brief, ticks[::every])))
        axes.grid(axis="y")
    if len(lines) > 1:
        style.legend(figure, [(handle, label) for label, handle in handles.items()])
    rows = (
        (guard(label), cell["settings"][key], *(mean_of(cell["metrics"], n) for n in _METRICS))
        for label, own in lines.items()
        for cell in own
    )
    caption = work.legend([cell["metrics"] for cell in cells])
    return Plate(f"What each took, by {key}", caption, figure, ["run", key, *_METRICS], rows)


def _mean(cell: Cell, names: tuple[str, ...]) -> float:
    means = (mean_of(cell["metrics"], name) for name in names)
    return next((mean for mean in means if mean is not None), np.nan)
