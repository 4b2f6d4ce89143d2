"""A learning curve in the terminal."""

from itertools import pairwise

import numpy as np
from rich.text import Text

from rlcli.analysis.curves import useful_range
from rlcli.mdp.model import Floats
from rlcli.scoring.history import Curve
from rlcli.views.terminal.console import text
from rlcli.wording import number

_HEIGHT = 8
_MARGIN = 10  # for the axis, and the word beside the optimum


def chart(curve: Curve, end: int, width: int, among: list[Curve]) -> list[Text]:
    """On a scale that suits all the curves that it is `among`."""
    optima = [each.optimum for each in among if each.optimum is not None]
    spans = (end, *useful_range([each.mean for each in among], optima))
    return _chart(curve.time, curve.mean, spans, f"{curve.unit} {end:,}", width, curve.optimum)


def line_chart(x: Floats, y: Floats, label: str, width: int) -> list[Text]:
    """With room for every value. Empty if they are all alike."""
    known = y[np.isfinite(y)]
    if not known.size or known.min() == known.max():
        return []
    return _chart(x, y, (x[-1], known.min(), known.max()), label, width, None)


def _chart(
    x: Floats,
    y: Floats,
    spans: tuple[float, float, float],
    label: str,
    width: int,
    optimal: float | None,
) -> list[Text]:
    """`spans` are the last x, and the least and greatest y."""
    known, (end, low, high) = np.isfinite(y), spans
    if known.sum() < 2:
        return []
    side = max(7, *(len(number(each)) for each in (low, high, optimal, y[known][-1])))
    columns = max(width - side - _MARGIN, 10)
    values = np.interp(np.linspace(x[known][0], end, columns), x[known], y[known])

    def level(value: float) -> int:
        return int(np.clip(np.round((high - value) / (high - low) * (_HEIGHT - 1)), -1, _HEIGHT))

    goal = None if optimal is None else level(optimal)
    levels = [level(value) for value in values]
    canvas = _draw(levels, goal)
    # Where two labels want one row, the later wins.
    ticks = {0: high, _HEIGHT - 1: low, levels[-1]: values[-1], goal: optimal}

    lines = []
    for row in range(_HEIGHT):
        line = text(f"{number(ticks[row]):>{side}} ┤" if row in ticks else f"{'':>{side}} │", "dim")
        for mark in canvas[row]:
            line += text(mark, "dim" if mark == "┄" else "cyan")
        lines.append(line + text(" optimal" if row == goal else "", "dim"))
    return [*lines, text(f"{'':>{side}} └{'─' * (columns - len(label) - 1)} {label}", "dim")]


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
