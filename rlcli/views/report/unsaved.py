"""The figures of a solution, an evaluation and a trace."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from rlcli.analysis.convergence import Convergence
from rlcli.analysis.curves import MOST_SEEDS
from rlcli.analysis.layout import Slicing
from rlcli.api.evaluate import Evaluation
from rlcli.api.solution import Solution
from rlcli.api.trace import Trace
from rlcli.errors import InputError
from rlcli.jobs.solving import each_round, early_rounds
from rlcli.store.log_summaries import LogEvaluation
from rlcli.views import solutions
from rlcli.views.log_verdicts import ESTIMATES
from rlcli.views.report import style
from rlcli.views.report.findings import Unsaved
from rlcli.views.report.rounds import round_offers
from rlcli.views.report.style import Offer, Plate, plottable
from rlcli.views.report.tables import table_offers
from rlcli.views.sheets import how_scored
from rlcli.wording import number

ESTIMATE_COLUMNS = ["estimate", "mean", "low", "high"]

_FEW_UPDATES = 100


def unsaved_offers(result: Unsaved, slicing: Slicing) -> Iterator[Offer]:
    if isinstance(result, Solution):
        table, best, choices = solutions.table_of(result), result.optimum, result.choices
        yield from table_offers([table], slicing)
        early = early_rounds(best, choices, result.resolved.config.gamma)
        rounds = Convergence(table, best.method, each_round(best), early, choices.names.actions)
        yield from round_offers([rounds], slicing)
    elif slicing:
        raise InputError("axes and fix choose among states, and this result draws none.")
    elif isinstance(result, Evaluation):
        yield Offer("scores", partial(_scores_plate, result))
    elif isinstance(result, LogEvaluation):
        yield Offer("estimates", partial(_estimates_plate, result))
    else:
        yield Offer("updates", partial(_updates_plate, result))


def _scores_plate(evaluation: Evaluation) -> Plate:
    summary, scores = evaluation.summary, evaluation.scores[:MOST_SEEDS]
    # Seeds that differ only by rounding must not be stretched across the axis.
    returns = plottable([float(f"{each:.9g}") for each in scores["greedy_return"]])
    figure, (axes,) = style.panels(1, 2.6)
    dots = axes.plot(scores["seed"], returns, "o", color=style.colour(0), markersize=4)
    entries = [(dots[0], "the policy")]
    baselines: Any = summary["baselines"]
    for name, colour in (("optimal", style.INK), ("random", style.colour(1))):
        if (value := (baselines.get(name) or {}).get("greedy_return")) is not None:
            line = axes.axhline(float(f"{value:.9g}"), **style.REFERENCE_LINE)
            line.set_color(colour)
            entries.append((line, f"{name}, {number(value)}"))
        if np.diff(axes.dataLim.intervaly) > 0:  # A random policy far below must not flatten these.
            axes.set_ylim(axes.get_ylim())
    axes.set(xlabel="Seed", ylabel=f"Return ({how_scored(summary)})")
    axes.set_title(style.short(evaluation.title, 70), color=style.GREY)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(axis="y")
    style.legend(figure, entries)
    caption = f"The return of {style.seeds_drawn(len(scores), len(evaluation.scores))}."
    rows = scores[["seed", "greedy_return"]].tolist()
    return Plate("Scores", caption, figure, ["seed", "greedy_return"], rows)


def estimate_rows(evaluation: LogEvaluation) -> list[tuple[Any, ...]]:
    return [
        (name, each["mean"], *(each["ci95"] or [np.nan, np.nan]))
        for name, each in evaluation.estimates.items()
    ]


def _estimates_plate(evaluation: LogEvaluation) -> Plate:
    rows = estimate_rows(evaluation)
    mean, low, high = plottable(np.array([row[1:] for row in rows], float)).T
    places, colours = -np.arange(len(rows)), [style.colour(0), style.GREY, style.GREY, style.INK]
    figure, (axes,) = style.panels(1, 2.2)
    axes.hlines(places, low, high, colours)
    axes.scatter(mean, places, color=colours)
    axes.axvline(mean[-1], **style.REFERENCE_LINE)
    axes.set_yticks(places, [ESTIMATES[name] for name in evaluation.estimates])
    axes.set(xlabel="Value from the start", ylim=(0.5 - len(rows), 0.5))
    axes.set_title(style.short(evaluation.title, 70), color=style.GREY)
    caption = "Each estimate with its 95% interval. The first is the one to trust."
    return Plate("Estimates", caption, figure, ESTIMATE_COLUMNS, rows)


def _updates_plate(trace: Trace) -> Plate:
    keys = ["old", "target", "new"]
    numbers = plottable([[update[key] for key in keys] for update in trace.updates])
    counts = np.arange(1, len(numbers) + 1)
    figure, (axes,) = style.panels(1, 2.8)
    is_few = len(counts) <= _FEW_UPDATES
    look: dict[str, Any] = {"markersize": 4 if is_few else 1, "rasterized": not is_few}
    entries = [
        (axes.plot(counts, column, style.marker(n), color=style.colour(n), **look)[0], key)
        for n, (key, column) in enumerate(zip(keys, numbers.T, strict=True))
    ]
    if is_few:
        axes.vlines(counts, numbers[:, 0], numbers[:, 1], style.PALE, zorder=1)
    axes.set(xlabel="Update", ylabel="Value")
    axes.set_title(style.short(trace.title, 70), color=style.GREY)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    style.legend(figure, entries)
    caption = "Each update moves one value from the old towards the target, by the share α."
    rows = ((count, *row) for count, row in enumerate(numbers.tolist(), 1))
    return Plate("Updates", caption, figure, ["update", *keys], rows)
