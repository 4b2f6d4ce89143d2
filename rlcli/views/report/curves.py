"""Curves over training: the return, the TD error, and a prediction's error."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rlcli.analysis.curves import Curve, attainable, episode_curve, main_curve, useful_range
from rlcli.formats.spreadsheet import guard
from rlcli.model.mdp import Floats
from rlcli.store.run import Run
from rlcli.views.report import style
from rlcli.views.report.style import Plate, plottable
from rlcli.wording import number

# For each kind of main curve: the name of its files, its title, and its axis.
_KINDS = {
    "return": ("learning", "Return while learning", "Return per episode, while exploring"),
    "episode length": ("learning", "Episode length while learning", "Steps per episode"),
    "RMS error": ("rms-error", "Error of the learned values", "RMS error against exact values"),
}
_COLUMNS = ("run", "unit", "time", "mean", "ci95_low", "ci95_high", "seeds", "optimum")
_FEW_POINTS = 12


class _Line(NamedTuple):
    run: Run
    place: int  # among the runs, which sets its colour
    curve: Curve
    mean: Floats
    margin: Floats
    optimum: float | None


def learning_plate(runs: list[Run]) -> Plate:
    kinds, curves = zip(*map(main_curve, runs), strict=True)
    kind = kinds[0]
    if len(set(kinds)) > 1:
        kind, curves = "return", tuple(episode_curve(run, "reward") for run in runs)
    optima = [attainable(run) if kind == "return" else None for run in runs]
    caption = {
        "return": "What the agent earned in training, exploration included.",
        "episode length": "Every episode earns the same return, so its length shows the learning.",
        "RMS error": "How far the learned state values lie from the exact ones, at checkpoints.",
    }[kind]
    if any(optimum is not None for optimum in optima):
        limit = max(run.scoring_steps for run in runs)
        caption += f" The optimum is the most that any policy can expect within {limit:,} steps."
    return _plate(*_KINDS[kind], caption, _lines(runs, curves, optima))


def td_error_plate(runs: list[Run]) -> Plate:
    curves = [episode_curve(run, "td_error") for run in runs]
    caption = (
        "How far each update's target lay from the value that it updated. Where rewards, moves "
        "or targets are random, it levels off above 0."
    )
    lines = _lines(runs, curves, [None] * len(runs))
    return _plate("td-error", "TD error", "Mean absolute TD error", caption, lines)


def _lines(runs: list[Run], curves: Sequence[Curve], optima: Sequence[float | None]) -> list[_Line]:
    return [
        _Line(run, place, curve, plottable(curve.mean), plottable(curve.margin), optimum)
        for place, (run, curve, optimum) in enumerate(zip(runs, curves, optima, strict=True))
    ]


def _plate(name: str, title: str, axis: str, caption: str, lines: list[_Line]) -> Plate:
    # Episodes and steps cannot share an axis.
    units = list(dict.fromkeys(line.curve.unit for line in lines))
    figure, panels = style.panels(len(units), 3.1, abreast=2)
    entries = []
    for axes, unit in zip(panels, units, strict=True):
        own = [line for line in lines if line.curve.unit == unit]
        entries += [(_draw(axes, line), line.run.label) for line in own]
        axes.set_title(_seeds_in_words(own), color=style.GREY, wrap=True)
        axes.set_xlabel("Episode" if unit == "episode" else "Environment step")
        axes.set_xlim(0, 1.02 * max(1, *(line.curve.x.max() for line in own)))
        axes.xaxis.set_major_locator(MaxNLocator(6 // len(units), integer=True, steps=[1, 2, 5]))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.grid(axis="y")
    panels[0].set_ylabel(axis)
    entries += _draw_optima(panels, lines)
    if name != "rms-error":
        caption += " A point averages about a hundredth of the training, or one episode."
    caption += _frame(panels, lines)
    style.legend(figure, entries)
    return Plate(name, title, caption, figure, _COLUMNS, _rows(lines))


def _draw(axes: Axes, line: _Line) -> Any:
    known = ~np.isnan(line.mean)
    x, mean, margin = line.curve.x[known], line.mean[known], line.margin[known]
    colour = style.colour(line.place)
    axes.fill_between(x, mean - margin, mean + margin, color=colour, alpha=0.2, linewidth=0)
    dot = "o" if len(x) <= _FEW_POINTS else ""
    dashes = style.dashes(line.place)
    return axes.plot(x, mean, color=colour, linestyle=dashes, marker=dot, markersize=3)[0]


def _draw_optima(panels: list[Axes], lines: list[_Line]) -> list[tuple[Any, str]]:
    """One black line, or one in each run's colour if their environments differ."""
    known = [(line.place, line.optimum) for line in lines if line.optimum is not None]
    if not known:
        return []
    first = known[0][1]
    if len(known) == len(lines) and np.allclose([optimum for _, optimum in known], first):
        drawn = [axes.axhline(first, **style.REFERENCE_LINE) for axes in panels]
        return [(drawn[0], f"optimum, {number(first)}")]
    for place, optimum in known:
        in_colour: dict[str, Any] = style.REFERENCE_LINE | {"color": style.colour(place)}
        drawn = [axes.axhline(optimum, **in_colour) for axes in panels]
    return [(drawn[0], "optimum, in each run's colour")]


def _frame(panels: list[Axes], lines: list[_Line]) -> str:
    """Give all panels one vertical range. Returns what the caption must say of it."""
    means = [line.mean for line in lines]
    known = np.concatenate([mean[~np.isnan(mean)] for mean in means])
    if not known.size:
        for axes in panels:
            axes.text(0.5, 0.3, "Nothing to draw", ha="center", transform=axes.transAxes)
            axes.set_yticks([])
        return " No episode ended, or the values diverged."
    low, high = useful_range(means, [line.optimum for line in lines if line.optimum is not None])
    edges = [line.mean + side * line.margin for line in lines for side in (-1, 1)]
    bands = np.concatenate([[low, high], *(edge[len(edge) // 8 :] for edge in edges)])
    # Room for the later bands too, unless they are so wide that they would flatten the means.
    span = max(high - low, 1e-9 * abs(high))
    bottom = max(np.nanmin(bands), low - span / 4) - span / 25
    top = min(np.nanmax(bands), high + span / 4) + span / 25
    for axes in panels:
        axes.set_ylim(bottom, top)
    beyond = known[(known < bottom) | (known > top)]
    if not beyond.size:
        return ""
    furthest = beyond[np.abs(beyond - low).argmax()]
    return f" Early values run off the axis, as far as {number(furthest)}. The CSV has them all."


def _seeds_in_words(lines: list[_Line]) -> str:
    counts = sorted({(len(line.curve.by_seed), len(line.run.scores)) for line in lines})
    if counts == [(1, 1)]:
        return "One seed, so no interval"
    seeds = " or ".join(style.seeds_drawn(*count) for count in counts)
    return f"Mean of {seeds}, with 95% interval"


def _rows(lines: list[_Line]) -> Iterator[Sequence[object]]:
    for line in lines:
        curve = line.curve
        seeds = (~np.isnan(curve.by_seed)).sum(axis=0)
        for time, mean, margin, count in zip(curve.x, line.mean, line.margin, seeds, strict=True):
            interval = (mean - margin, mean + margin)
            yield guard(line.run.label), curve.unit, time, mean, *interval, count, line.optimum
