"""A learning curve in the terminal."""

import numpy as np
from rich.text import Text

from rlcli.analysis.curves import Curve, useful_range
from rlcli.analysis.labels import number
from rlcli.views.terminal import text

_HEIGHT = 8
_MARGIN = 17


def columns_in(width: int) -> int:
    return max(width - _MARGIN, 10)


def chart(curve: Curve, budget: int, optimal: float | None, width: int) -> list[Text]:
    mean = curve.mean
    known = np.isfinite(mean)
    if known.sum() < 2:
        return []
    low, high = useful_range([mean], [] if optimal is None else [optimal])
    columns = columns_in(width)
    values = np.interp(np.linspace(curve.x[known][0], budget, columns), curve.x[known], mean[known])

    def level(value: float) -> int:
        return int(np.clip(np.round((high - value) / (high - low) * (_HEIGHT - 1)), -1, _HEIGHT))

    canvas = [[" "] * columns for _ in range(_HEIGHT + 2)]  # The last two rows are off the chart.
    goal = None if optimal is None else level(optimal)
    if goal is not None:
        canvas[goal] = ["┄"] * columns
    levels = [level(value) for value in values]
    for column, (before, now) in enumerate(zip([levels[0], *levels], levels, strict=False)):
        for row in range(min(before, now), max(before, now)):
            canvas[row][column] = "│"
        canvas[before][column], canvas[now][column] = (
            "──" if before == now else "╯╭" if now < before else "╮╰"
        )

    lines = []
    for row in range(_HEIGHT):
        tick = optimal if row == goal else high - (high - low) * row / (_HEIGHT - 1)
        is_labelled = row in (0, _HEIGHT - 1, goal, levels[-1])
        tick = values[-1] if row == levels[-1] and row != goal else tick
        line = text(
            f"{number(tick) if is_labelled else '':>7} {'┤' if is_labelled else '│'}", "dim"
        )
        for mark in canvas[row]:
            line += text(mark, "dim" if mark == "┄" else "cyan")
        lines.append(line + text(" optimal" if row == goal else "", "dim"))
    end = f"{curve.unit} {budget:,}"
    return [*lines, text(f"{'':>7} └{'─' * (columns - len(end) - 1)} {end}", "dim")]
