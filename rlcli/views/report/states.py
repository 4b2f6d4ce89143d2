"""States by name: values and visits where there is no grid, and predictions beside the truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from rlcli.analysis.curves import MOST_SEEDS
from rlcli.analysis.layout import MOST_LISTED
from rlcli.analysis.state_table import StateTable
from rlcli.analysis.statistics import band
from rlcli.formats.spreadsheet import guard
from rlcli.store.run import Run
from rlcli.views import table_words as words
from rlcli.views.report import style
from rlcli.views.report.style import Plate, plottable
from rlcli.wording import counted, number

_MOST_DOTS = 5000


def states_plate(table: StateTable, place: int) -> Plate:
    """The first or the most visited states. `place` is the table's, among those reported."""
    known = np.flatnonzero(table.known)
    order = np.arange(len(known)) if table.visits is None else -table.visits[known]
    states = known[np.argsort(order, kind="stable")[:MOST_LISTED]]
    values, names = plottable(table.values[states]), list(map(table.name_of, states.tolist()))
    visits = [None] * len(states) if table.visits is None else table.visits[states].tolist()

    height = 0.7 + 0.22 * max(len(states), 3)
    figure, panels = style.panels(1 if table.visits is None else 2, height, abreast=2)
    left, places = panels[0], np.arange(len(states))
    left.barh(places, np.nan_to_num(values), 0.7, color=style.colour(place))
    left.axvline(0, color=style.GREY, linewidth=0.8)
    for right in panels[1:]:
        right.barh(places, np.array(visits), 0.7, color="#a9afb7")
        right.set_xlabel("Visits in training" if table.source == "learned" else "Visits in the log")
    for axes in panels:
        axes.set(ylim=(len(states) - 0.4, -0.6), yticks=[])
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=axes is not left, steps=[1, 2, 5]))
        axes.grid(axis="x")
    left.set_yticks(places, [style.short(each, 48) for each in names])
    # Each bar's number and action go in a column beside it, where they cover nothing.
    notes = [
        f"{number(value)}  {style.short(words.choice_in_words(table, state, 2), 28)}"
        for value, state in zip(values, states.tolist(), strict=True)
    ]
    column = left.secondary_yaxis("right")
    column.set_yticks(places, notes)
    column.tick_params(length=0, labelcolor=style.INK)
    column.spines[:].set_visible(False)
    left.set(xlabel=words.value_name(table), ylabel="State")
    figure.suptitle(style.short(words.whose(table), 70), size=9)

    if table.visits is None:
        caption = f"The first {len(states)} of {len(known):,} states." * (len(states) < len(known))
    elif len(states) < len(known):
        caption = f"The {len(states)} most visited of {len(known):,} visited states."
    else:
        caption = f"The {counted(len(states), 'state')} acted from, the most visited first."
    caption += " Beside each bar: its number" + " and the policy" * (table.policy is not None) + "."
    seed = table.seed and int(table.seed.run.seeds[table.seed.position])
    actions = words.choices_in_words(table, states)
    rows = [
        (guard(table.label), seed, guard(state), *others)
        for state, *others in zip(names, values, actions, visits, strict=True)
    ]
    shown = "share" if table.source == "cloned" else "value"
    title = "Values" if table.visits is None else "Values and visits"
    columns = ["run", "seed", "state", shown, "action", "visits"]
    return Plate(title, caption.strip(), figure, columns, rows)


def prediction_plate(runs: list[Run]) -> Plate:
    """Few states are listed along the axis. Many are drawn as learned against exact."""
    exact = [run.array("exact_values") for run in runs]
    one_truth = all(np.array_equal(each, exact[0], equal_nan=True) for each in exact)
    by_name = one_truth and len(exact[0]) <= MOST_LISTED
    figure, (axes,) = style.panels(1, 3.3)
    entries = []
    rows: list[Sequence[object]] = []
    notes = set()
    for place, (run, truth) in enumerate(zip(runs, exact, strict=True)):
        acted_from = np.flatnonzero(run.visits[:10].any(axis=0) & ~np.isnan(truth))
        states = np.arange(len(truth)) if by_name else acted_from
        if len(states) > _MOST_DOTS:
            states = states[np.linspace(0, len(states) - 1, _MOST_DOTS).astype(int)]
            notes.add(f"Of the states, {_MOST_DOTS:,} evenly spaced ones are drawn.")
        learned = run.q_tables[:MOST_SEEDS, states, 0]
        mean, low, high = plottable([learned.mean(axis=0), *band(learned)])
        dots = axes.errorbar(
            states + 0.4 * ((place + 0.5) / len(runs) - 0.5) if by_name else truth[states],
            mean,
            np.maximum([mean - low, high - mean], 0),
            color=style.colour(place),
            fmt=style.marker(place),
            markersize=4 if by_name else 2.5,
            elinewidth=1 if by_name else 0.5,
            rasterized=len(states) > 200,
        )
        entries.append((dots[0], run.label))
        seeds = style.seeds_drawn(len(learned), len(run.scores))
        notes.add(f"A mark is a state's mean over {seeds}, with its 95% interval.")
        for state, *estimate in zip(states.tolist(), mean, low, high, strict=True):
            named = (guard(run.label), guard(run.names.rows[state]))
            rows.append((*named, truth[state], *estimate))

    if by_name:
        labels = [style.short(name, 20) for name in runs[0].names.rows]
        places = np.arange(len(labels))
        line: Any = axes.hlines(exact[0], places - 0.35, places + 0.35, style.INK, linewidth=1)
        is_crowded = len(labels) * max(map(len, labels)) > 70
        axes.set_xticks(places, labels, rotation=90 if is_crowded else 0)
        axes.set(xlabel="State", ylabel="Value")
    else:
        ends = [min(map(np.nanmin, exact)), max(map(np.nanmax, exact))]
        line = axes.plot(ends, ends, zorder=1, **style.REFERENCE_LINE)[0]
        axes.set(xlabel="Exact value", ylabel="Learned value")
        notes.add("States that the first seeds never visited are left out.")
    axes.grid(axis="y")
    style.legend(figure, [*entries, (line, "exact")])
    columns = ["run", "state", "exact", "learned", "ci95_low", "ci95_high"]
    caption = " ".join(sorted(notes))
    return Plate("Learned and exact values", caption, figure, columns, rows)
