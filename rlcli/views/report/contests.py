"""Each algorithm at its own best: on every environment, and over them all."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from rlcli.formats.spreadsheet import guard
from rlcli.mdp.model import Floats
from rlcli.scoring.metrics.metric import Metric
from rlcli.store.summaries import GroupSummary
from rlcli.views import contests
from rlcli.views.report import style
from rlcli.views.report.style import Offer, Plate, mean_and_interval
from rlcli.views.sheets import with_direction

_MOST_MARKED = 7  # environments


def contest_offers(summary: GroupSummary, metric: Metric) -> Iterator[Offer]:
    if "overall" in summary:
        yield Offer("overall", partial(_overall, summary))
    if "by_algorithm" in summary:
        yield Offer("contest", partial(_each_environment, summary, metric))


def _overall(summary: GroupSummary) -> Plate:
    overall, environments = summary["overall"], contests.finalists_by_environment(summary)
    order = contests.in_order(overall)
    figure, (axes,) = style.panels(1, 0.6 + 0.42 * len(order))
    scores = np.array([mean_and_interval(each["score"]) for each in overall])
    _bars(axes, [each["algorithm"] for each in overall], order, scores)
    rows = [
        [guard(each["algorithm"]), "overall", *mean_and_interval(each["score"])] for each in overall
    ]
    entries = []
    for place, (name, finalists) in enumerate(environments):
        rows += [
            [guard(each["algorithm"]), guard(name), *mean_and_interval(each["score"])]
            for each in finalists
        ]
        if len(environments) <= _MOST_MARKED:
            means = [mean_and_interval(finalists[number]["score"])[0] for number in order]
            below = np.arange(len(order)) + 0.28
            [marks] = axes.plot(means, below, style.marker(place + 1), color=style.GREY)
            marks.set(markersize=4, fillstyle="none")
            entries.append((marks, name))
    for end in (0, 1):
        axes.axvline(end, **style.REFERENCE_LINE)
    axes.set_xlabel("Score, where the random policy has 0 and the optimal one 1")
    axes.set_title(
        f"Mean over {len(environments)} environments, with 95% interval", color=style.GREY
    )
    if entries:
        style.legend(figure, entries)
    caption = f"Each algorithm at its best on each environment, by {contests.scale(summary)}."
    columns = ["algorithm", "environment", "score", "ci95_low", "ci95_high"]
    return Plate("Overall score", caption, figure, columns, rows)


def _each_environment(summary: GroupSummary, metric: Metric) -> Plate:
    environments, rows = contests.finalists_by_environment(summary), []
    algorithms = len(summary["by_algorithm"]) // len(environments)
    figure, panels = style.panels(len(environments), 0.7 + 0.27 * algorithms, abreast=2)
    for axes, (name, finalists) in zip(panels, environments, strict=True):
        names = [each["algorithm"] for each in finalists]
        scores = np.array([mean_and_interval(each["metrics"][metric.name]) for each in finalists])
        _bars(axes, names, contests.in_order(finalists), scores)
        axes.set_title(style.short(name), color=style.GREY)
        axes.set_xlabel(with_direction(metric))
        axes.locator_params(axis="x", nbins=5)
        rows += [
            [guard(algorithm), guard(name), *ends]
            for algorithm, ends in zip(names, scores.tolist(), strict=True)
        ]
    caption = (
        "Each algorithm's best cell. A learner's mean is on fresh seeds, with its 95% interval."
    )
    columns = ["algorithm", "environment", metric.name, "ci95_low", "ci95_high"]
    return Plate("Each algorithm at its best", caption, figure, columns, rows)


def _bars(axes: Axes, names: list[str], order: list[int], scores: Floats) -> None:
    """From the top in this order. An algorithm's colour goes by its place in the grid."""
    for row, place in enumerate(order):
        mean, low, high = scores[place]
        spread = [[mean - low], [high - mean]]
        axes.errorbar(mean, row, xerr=spread, fmt="o", color=style.colour(place), markersize=5)
    axes.set_yticks(range(len(order)), [style.short(names[place], 28) for place in order])
    axes.set_ylim(len(order) - 0.4, -0.6)
    axes.grid(axis="x")
