"""A solver's rounds: how fast they converge, and what the first of them look like."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rlcli.analysis.convergence import Convergence
from rlcli.analysis.layout import NO_STATE, Layout, Panel, Slicing, lay_out
from rlcli.analysis.state_table import StateTable
from rlcli.formats.spreadsheet import guard
from rlcli.views import table_words as words
from rlcli.views.report import axes as maps_over_variables
from rlcli.views.report import maps, style
from rlcli.views.report.style import Offer, Plate, plottable
from rlcli.views.solutions import METHODS

_COLUMNS = ("run", "round", "residual", "backups", "changed")
_FEW_POINTS = 25
_EVERY_ROUND_UP_TO = 5000  # Of more, the figure and its CSV have this many, evenly spaced.


def round_offers(solvers: list[Convergence], slicing: Slicing) -> Iterator[Offer]:
    if solvers:
        yield Offer("convergence", partial(convergence_plate, solvers))
    for place, solver in enumerate(solvers, 1):
        for offer in _early_offers(solver, slicing):
            if solvers[1:]:
                offer = offer.renamed(f"{offer.name}-{place}", f": {solver.final.label}")
            yield offer


def convergence_plate(solvers: list[Convergence]) -> Plate:
    """Each method has a panel, since one takes thousands of rounds where another takes five."""
    methods = list(dict.fromkeys(solver.method for solver in solvers))
    improving = [solver for solver in solvers if solver.improves_policies]
    figure, panels = style.panels(len(methods) + bool(improving), 2.6, abreast=2)
    entries = []
    for place, solver in enumerate(solvers):
        panel = methods.index(solver.method)
        look = style.in_family(sum(each.method == solver.method for each in solvers[:place]), panel)
        residuals = np.where(solver.rounds["residual"] > 0, solver.rounds["residual"], np.nan)
        entries.append((_draw_rounds(panels[panel], residuals, look), solver.final.label))
        if solver.improves_policies:
            _draw_rounds(panels[-1], solver.rounds["changed"], look)
    for axes, method in zip(panels, methods, strict=False):
        title = ", then ".join(METHODS[name] for name in method.split(" then "))
        axes.set(title=title.capitalize(), ylabel="Bellman residual")
        if any((each.rounds["residual"] > 0).any() for each in solvers if each.method == method):
            style.log_scale(axes)
    if improving:
        panels[-1].set(title="Policy iteration", ylabel="States whose action changed")
        panels[-1].set_ylim(bottom=0)
        panels[-1].yaxis.set_major_locator(MaxNLocator(6, integer=True))
    for axes in panels:
        axes.set_xlabel("Round")
        axes.set_xlim(left=0)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5]))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.grid(axis="y")
    if solvers[1:]:
        style.legend(figure, entries)
    caption = (
        "The residual is the most that a Bellman backup changed a value in that round, or in "
        "policy iteration would."
    )
    if any(solver.final.quantity == "Bias" for solver in solvers):
        caption += " For the average reward, a sweep's residual is the spread of its changes."
    if any(method.startswith("modified") for method in methods):
        caption += " Modified policy iteration may start far below the values, and not from 0."
    if any((solver.rounds["residual"] == 0).any() for solver in solvers):
        caption += " A residual of 0 has no place on the axis."
    lines = (
        (guard(solver.final.label), number + 1, *solver.rounds[number].tolist())
        for solver in solvers
        for number in _thinned(len(solver.rounds))
    )
    return Plate("Convergence", caption, figure, _COLUMNS, lines)


def _thinned(rounds: int) -> list[int]:
    return sorted(set(np.linspace(0, rounds - 1, _EVERY_ROUND_UP_TO).astype(int).tolist()))


def _draw_rounds(axes: Axes, numbers: Any, look: dict[str, Any]) -> Any:
    drawn = np.array(_thinned(len(numbers)))
    dot = "o" if len(drawn) <= _FEW_POINTS else ""
    return axes.plot(drawn + 1, numbers[drawn], marker=dot, markersize=3, clip_on=False, **look)[0]


def _early_offers(solver: Convergence, slicing: Slicing) -> Iterator[Offer]:
    stages = solver.stages()
    if len(stages) < 2:
        return
    if solver.final.grid and not slicing:
        yield Offer("values-by-round", partial(_on_grid, solver, stages))
        return
    layout = lay_out(solver.final, slicing, maps_over_variables.LONGEST_SIDE)
    if not layout.up:
        yield Offer("values-by-round", partial(_along_one, solver, stages, layout))
        return
    over_two = partial(_over_two, solver, stages, layout)
    yield Offer("policy-by-round", partial(over_two, True), lambda: solver.improves_policies)
    yield Offer("values-by-round", partial(over_two, False), lambda: not solver.improves_policies)


def _labels(solver: Convergence, stages: dict[int, StateTable]) -> list[str]:
    *early, last = (
        f"{'policy' if solver.improves_policies else 'sweep'} {number:,}" for number in stages
    )
    if "then" in solver.method:
        last = f"round {len(solver.rounds):,}"
    return [*early, f"{last}, the last"]


def _on_grid(solver: Convergence, stages: dict[int, StateTable]) -> Plate:
    labelled = zip(stages.values(), _labels(solver, stages), strict=True)
    plate = maps.values_plate(
        [replace(table, label=label, seed=None, quantity="Value") for table, label in labelled]
    )
    caption = "In each panel, the arrows are the greedy actions for its values."
    if solver.improves_policies:
        caption = "Each policy with its exact values. The last has an arrow for each best action."
    return replace(plate, title="Values and actions by round", caption=caption)


def _along_one(solver: Convergence, stages: dict[int, StateTable], layout: Layout) -> Plate:
    figure, axes, x = maps_over_variables.along(solver.final, layout)
    rows, entries = layout.panels[0].rows[0], []
    is_drawn = (rows != NO_STATE) & solver.final.known[rows]
    for place, (table, label) in enumerate(
        zip(stages.values(), _labels(solver, stages), strict=True)
    ):
        y = np.where(is_drawn, plottable(table.values[rows]), np.nan)
        look: dict[str, Any] = {"color": style.colour(place), "linewidth": 1.2}
        if place == len(stages) - 1:
            look |= {"color": style.INK, "linewidth": 2.2, "zorder": 1.9}
        dot = "o" if len(x) <= _FEW_POINTS else ""
        entries.append((axes.plot(x, y, marker=dot, markersize=3, **look)[0], label))
    axes.set_ylabel("Value")
    style.legend(figure, entries)
    caption = words.slice_in_words(solver.final, layout)
    return Plate("Values by round", caption, figure, *_numbers(stages, layout))


def _over_two(
    solver: Convergence, stages: dict[int, StateTable], layout: Layout, of_policy: bool
) -> Plate:
    """The rounds become the panels of one long table. A third variable keeps its first value."""
    first, size, tables = layout.panels[0], len(solver.final.known), list(stages.values())
    panels = [
        Panel(label, np.where(first.rows == NO_STATE, NO_STATE, first.rows + place * size))
        for place, label in enumerate(_labels(solver, stages))
    ]
    stacked = replace(
        tables[0],
        label=", ".join(filter(None, [solver.final.label, first.title])),
        quantity="Value",
        known=np.tile(solver.final.known, len(tables)),
        values=np.concatenate([table.values for table in tables]),
        policy=np.concatenate([table.policy for table in tables if table.policy is not None]),
    )
    draw = maps_over_variables.policy_plate if of_policy else maps_over_variables.values_plate
    figure, shown = draw(stacked, layout._replace(panels=panels)).figure, [first]
    caption = words.slice_in_words(solver.final, layout._replace(panels=shown))
    if of_policy and not solver.improves_policies:
        caption = f"The greedy actions for each sweep's values. {caption}".strip()
    title = "Policy by round" if of_policy else "Values by round"
    return Plate(title, caption, figure, *_numbers(stages, layout._replace(panels=shown)))


def _numbers(
    stages: dict[int, StateTable], layout: Layout
) -> tuple[list[str], Iterator[Sequence[object]]]:
    def lines() -> Iterator[Sequence[object]]:
        for number, table in stages.items():
            rows = np.sort(layout.rows[table.known[layout.rows]])
            for row, action in zip(rows.tolist(), words.choices_in_words(table, rows), strict=True):
                yield number, guard(table.name_of(row)), float(table.values[row]), action

    return ["round", "state", "value", "action"], lines()
