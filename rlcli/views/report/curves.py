"""Curves over training: one figure for each kind, with a line for each run."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rlcli.analysis.curves import Curves, fewest_seeds, useful_range
from rlcli.analysis.statistics import band
from rlcli.errors import InputError
from rlcli.formats.spreadsheet import guard
from rlcli.mdp.model import Floats
from rlcli.scoring.history import Curve
from rlcli.scoring.metrics import METRICS, curves_of
from rlcli.store.folders import slug
from rlcli.store.run import Run
from rlcli.views.report import style
from rlcli.views.report.style import Offer, Plate, on_request, plottable
from rlcli.wording import number

_COLUMNS = ("run", "unit", "time", "mean", "ci95_low", "ci95_high", "seeds", "optimum")
_FEW_POINTS = 12
_MOST_BANDS = 7  # More would hide the lines.


class _Line(NamedTuple):
    run: Run
    place: int  # among the runs, which sets its colour
    curve: Curve
    mean: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, run: Run, place: int, name: str, curve: Curve) -> "_Line":
        metric = next((m for m in run.declared.values() if m.curve is run.curve_kinds[name]), None)
        ends = band(curve.values, *(metric.range if metric else (0, np.inf)))
        return cls(run, place, curve, *plottable([curve.mean, *ends]))

    @property
    def optimum(self) -> float | None:
        return self.curve.optimum


def curve_offers(runs: list[Run], unasked: Collection[str] | None = None) -> Iterator[Offer]:
    """The main curve first. Of the others, only those in `unasked` can be telling."""
    curves = Curves(runs)
    kinds = {name: kind for run in runs for name, kind in run.curve_kinds.items()}

    def draw(name: str) -> Plate:
        if not (drawn := curves.of(name)):
            raise InputError(f"the {name} curve was not recorded here.")
        lines = [_Line.of(runs[n], n, name, curve) for n, curve in drawn.items()]
        return _plate(kinds[name].title, kinds[name].caption, lines)

    if unasked is None:
        unasked = kinds.keys() - {"q_rms_error"}  # One curve of the error of Q is enough.
    for name in dict.fromkeys([curves.main, *kinds]):
        file = "learning" if name == curves.main != "rms_error" else name.replace("_", "-")
        file = file if name in curves_of(METRICS) else f"own-{slug(file)}"
        may_tell = name in (curves.main, *unasked)
        is_telling = partial(curves.is_telling, name) if may_tell else on_request
        yield Offer(file, partial(draw, name), is_telling)


def _plate(title: str, caption: str, lines: list[_Line]) -> Plate:
    if limits := {line.run.budget.max_steps for line in lines if line.optimum is not None}:
        within = " or ".join(f"{limit:,}" for limit in sorted(limits))
        caption += f" The optimum is the most that any policy can expect within {within} steps."
    # Episodes and steps cannot share an axis.
    units = list(dict.fromkeys(line.curve.unit for line in lines))
    figure, panels = style.panels(len(units), 3.1, abreast=2)
    entries, has_bands = [], len(lines) <= _MOST_BANDS
    for axes, unit in zip(panels, units, strict=True):
        own = [line for line in lines if line.curve.unit == unit]
        entries += [(_draw(axes, line, has_bands, own), line.run.label) for line in own]
        axes.set_title(_seeds_in_words(own, has_bands), color=style.GREY, wrap=True)
        axes.set_xlabel("Episode" if unit == "episode" else "Environment step")
        axes.set_xlim(0, 1.02 * max(1, *(line.curve.time.max() for line in own)))
        axes.xaxis.set_major_locator(MaxNLocator(6 // len(units), integer=True, steps=[1, 2, 5]))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.grid(axis="y")
    panels[0].set_ylabel(lines[0].curve.axis)
    entries += _draw_optima(panels, lines)
    caption += _frame(panels, lines)
    style.legend(figure, entries)
    return Plate(title, caption, figure, _COLUMNS, _rows(lines))


def _draw(axes: Axes, line: _Line, has_band: bool, among: list[_Line]) -> Any:
    known = ~np.isnan(line.mean)
    x, mean, low, high = (each[known] for each in (line.curve.time, line.mean, line.low, line.high))
    colour = style.colour(line.place)
    if has_band:
        axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
    dot = "o" if len(x) <= _FEW_POINTS else ""
    dashes = style.dashes(line.place)
    if any(other.place < line.place and _coincide(other, line) for other in among):
        dashes = "--"  # The line under it shows through the gaps.
    return axes.plot(x, mean, color=colour, linestyle=dashes, marker=dot, markersize=3)[0]


def _coincide(a: _Line, b: _Line) -> bool:
    """Whether they are nowhere a hundredth of their height apart."""
    if a.mean.shape != b.mean.shape:
        return False
    return bool(np.abs(a.mean - b.mean).max() <= 0.01 * np.ptp(a.mean))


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
    edges = [edge for line in lines for edge in (line.low, line.high)]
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
    return f" Some values run off the axis, as far as {number(furthest)}. The CSV has them all."


def _seeds_in_words(lines: list[_Line], has_bands: bool) -> str:
    counts = sorted({(len(line.curve.values), len(line.run.scores)) for line in lines})
    if counts == [(1, 1)]:
        return "One seed, so no interval"
    seeds = " or ".join(style.seeds_drawn(*count) for count in counts)
    words = f"Mean of {seeds}" + ", with 95% interval" * has_bands
    if short := [fewest for line in lines if (fewest := fewest_seeds(line.curve))]:
        words += f". Seeds with no value are left out: some points rest on {min(short):,}"
    return words


def _rows(lines: list[_Line]) -> Iterator[Sequence[object]]:
    for line in lines:
        curve = line.curve
        seeds = (~np.isnan(curve.values)).sum(axis=0)
        for point in zip(curve.time, line.mean, line.low, line.high, seeds, strict=True):
            yield guard(line.run.label), curve.unit, *point, line.optimum
