"""A learning curve in the terminal."""

from itertools import pairwise

import numpy as np
from rich.text import Text

from rlcli.analysis.curves import useful_range
from rlcli.scoring.history import Curve
from rlcli.views.terminal.console import text
from rlcli.wording import number

_HEIGHT = 8
_MARGIN = 17


def chart(curve: Curve, end: int, width: int) -> list[Text]:
    mean, optimal = curve.mean, curve.optimum
    known = np.isfinite(mean)
    if known.sum() < 2:
        return []
    low, high = useful_range([mean], [] if optimal is None else [optimal])
    columns, time = max(width - _MARGIN, 10), curve.time[known]
    values = np.interp(np.linspace(time[0], end, columns), time, mean[known])

    def level(value: float) -> int:
        return int(np.clip(np.round((high - value) / (high - low) * (_HEIGHT - 1)), -1, _HEIGHT))

    goal = None if optimal is None else level(optimal)
    levels = [level(value) for value in values]
    canvas = _draw(levels, goal)
    # Where two labels want one row, the later wins.
    ticks = {0: high, _HEIGHT - 1: low, levels[-1]: values[-1], goal: optimal}

    lines = []
    for row in range(_HEIGHT):
        line = text(f"{number(ticks[row]):>7} ┤" if row in ticks else f"{'':>7} │", "dim")
        for mark in canvas[row]:
            line += text(mark, "dim" if mark == "┄" else "cyan")
        lines.append(line + text(" optimal" if row == goal else "", "dim"))
    label = f"{curve.unit} {end:,}"
    return [*lines, text(f"{'':>7} └{'─' * (columns - len(label) - 1)} {label}", "dim")]


def _draw(levels: list[int], goal: int | None) -> list[list[str]]:
    """[row][column] of a line through `levels`, over a dotted one at `goal`. Row 0 is the top."""
    canvas = [[" "] * len(levels) for _ in range(_HEIGHT + 2)]  # The last two are off the chart.
    if goal is not None:
        canvas[goal] = ["┄"] * len(levels)
    for column, (before, now) in enumerate(pairwise([levels[0], *levels])):
        for row in range(min(before, now), max(before, now)):
            canvas[row][column] = "│"
        if now == before:
            canvas[now][column] = "─"
        elif now < before:
            canvas[before][column], canvas[now][column] = "╯", "╭"
        else:
            canvas[before][column], canvas[now][column] = "╮", "╰"
    return canvas
