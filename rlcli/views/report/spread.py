"""The spread over seeds: a dot for each, beside the mean and its interval."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from rlcli.analysis.curves import MOST_SEEDS
from rlcli.analysis.verdicts import are_greedy, headline, stages
from rlcli.formats.spreadsheet import guard
from rlcli.store.run import Run
from rlcli.views.report import style
from rlcli.views.report.style import Plate, plottable
from rlcli.views.sheets import how_scored, last_episodes

# For each metric: the title of its panel, and its axis.
_PANELS = {
    "final_return": ("While learning (exploring)", "Mean return of the {} episodes"),
    "greedy_return": ("{policy} afterwards ({scored})", "Expected return"),
    "train_gain": ("While learning (exploring)", "Reward a step"),
    "greedy_gain": ("{policy} afterwards ({scored})", "Reward a step in the long run"),
    "rms_error": ("After learning", "RMS error against exact values"),
}
_MEAN: dict[str, Any] = {"color": style.INK, "marker": "D", "markersize": 4, "linewidth": 1.3}


def spread_plate(runs: list[Run]) -> Plate:
    predicts = runs[0].predicts
    metrics = [headline(stage, runs[0]) for stage in stages(runs[0])]
    figure, panels = style.panels(len(metrics), 0.9 + 0.55 * len(runs), abreast=2)
    scored = " or ".join(sorted({how_scored(run.summary) for run in runs}))
    policy = "Greedy policy" if are_greedy(runs) else "Policy"
    last = last_episodes(*(run.summary for run in runs))
    for axes, metric in zip(panels, metrics, strict=True):
        for place, run in enumerate(runs):
            _draw_run(axes, place, run, metric)
        title, axis = _PANELS[metric]
        axes.set_title(title.format(policy=policy, scored=scored), fontweight="bold", wrap=True)
        axes.set(xlabel=axis.format(last), ylim=(len(runs) - 0.5, -0.5), yticks=[])
        axes.locator_params(axis="x", nbins=5)
        axes.grid(axis="x")
    panels[0].set_yticks(range(len(runs)), [style.short(run.label, 26) for run in runs])

    is_cut = any(len(run.scores) > MOST_SEEDS for run in runs)
    dot = Line2D([], [], color=style.GREY, marker="o", markersize=4, linestyle="", alpha=0.6)
    entries = [
        (dot, f"a seed (the first {MOST_SEEDS:,})" if is_cut else "a seed"),
        (Line2D([], [], **_MEAN), "mean, 95% interval"),
    ]
    if any(run.optimal(metrics[-1]) is not None for run in runs):
        optimum = "mean of the seeds' own optima" if runs[0].is_drawn else "optimum"
        entries.append((Line2D([], [], **style.REFERENCE_LINE), optimum))
    style.legend(figure, entries)

    caption = "Each dot is a seed; its height means nothing. Means and intervals are of all seeds."
    if not predicts:
        caption += " The two panels answer different questions, and each has its own scale."
    rows = (
        (guard(run.label), *seed)
        for run in runs
        for seed in run.scores[:MOST_SEEDS][["seed", *metrics]].tolist()
    )
    return Plate("Spread over seeds", caption, figure, ["run", "seed", *metrics], rows)


def _draw_run(axes: Axes, place: int, run: Run, metric: str) -> None:
    # Seeds that differ only by rounding must not be stretched across the axis.
    values = plottable([float(f"{value:.9g}") for value in run.scores[metric][:MOST_SEEDS]])
    heights = place + np.random.default_rng(0).uniform(-0.32, 0.12, len(values))
    many = len(values) > 200
    axes.scatter(
        values,
        heights,
        s=6 if many else 16,
        color=style.colour(place),
        alpha=0.3 if many else 0.55,
        linewidths=0,
        rasterized=many,
    )
    mean, low, high = style.mean_and_interval(run.metrics[metric])
    axes.plot([low, mean, high], [place + 0.28] * 3, markevery=[1], **_MEAN)
    if (optimum := run.optimal(metric)) is not None:
        axes.plot([float(f"{optimum:.9g}")] * 2, [place - 0.5, place + 0.5], **style.REFERENCE_LINE)
    if missing := int(np.isnan(values).sum()):
        words = f"{missing:,} not drawn: diverged, or no value"
        axes.text(0.01, place - 0.36, words, size=7, transform=axes.get_yaxis_transform())
