"""A learning curve in the terminal."""

from itertools import pairwise

import numpy as np
from rich.text import Text

from rlcli.analysis.curves import Curve, useful_range
from rlcli.views.terminal.console import text
from rlcli.wording import number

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
    end = f"{curve.unit} {budget:,}"
    return [*lines, text(f"{'':>7} └{'─' * (columns - len(end) - 1)} {end}", "dim")]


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
