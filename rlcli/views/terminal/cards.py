"""Policies and values over the variables of the states, like a card of blackjack strategy."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from rich.text import Text

from rlcli.analysis.layout import NO_STATE, Layout, Panel, Slicing, has_axes, lay_out
from rlcli.analysis.state_table import StateTable
from rlcli.views import table_words as words
from rlcli.views.terminal.chart import line_chart
from rlcli.views.terminal.console import console, say, show, text, width
from rlcli.views.terminal.grids import side_by_side

_LONGEST_SIDE = 32
_LONGEST_LABEL = 14
_COLOURS = ("cyan", "yellow", "green", "magenta", "blue", "red")

Cell = Callable[[int], Text]


def layout_for(table: StateTable, slicing: Slicing) -> Layout | None:
    """None for states that are better drawn on their grid, or listed."""
    is_wanted = slicing or (not table.grid and has_axes(table))
    return lay_out(table, slicing, _LONGEST_SIDE) if is_wanted else None


def show_cards(table: StateTable, layout: Layout, policy: bool, values: bool) -> None:
    """Along one variable, only the values are drawn."""
    rows = layout.rows[table.known[layout.rows]]
    if values and layout.up:
        sizes = np.abs(table.values[rows])
        largest = float(sizes[np.isfinite(sizes)].max(initial=0))
        say(f"\n{words.value_name(table)}", "bold")
        _draw(table, layout, lambda row: text(words.in_cell(table.values[row], largest) or "?"))
    elif values:
        _draw_line(table, layout)
    if policy and layout.up:
        _draw_policy(table, layout)
    if layout.up and len(rows) < len(layout.rows):
        say(f"  · is {words.unknown_name(table)}.", "dim")
    if part := words.slice_in_words(table, layout):
        say(f"  {part} Choose others with --axes and --fix.", "dim", indent="  ")


def _draw_line(table: StateTable, layout: Layout) -> None:
    rows, across = layout.panels[0].rows[0], layout.across
    known = (rows != NO_STATE) & table.known[rows]
    if across.is_numeric:
        x, y = np.array(across.values, float)[known], table.values[rows[known]]
        label = f"{across.name} {across.labels[0]} to {across.labels[-1]}"
        if lines := line_chart(x, y, label, width()):
            say(f"\n{words.value_name(table)}", "bold")
            show(*lines)


def _draw_policy(table: StateTable, layout: Layout) -> None:
    assert table.policy is not None
    names, signs = table.names.actions, words.symbols(table.names.actions)
    shares = table.policy[layout.rows[table.known[layout.rows]]]
    used = np.flatnonzero(shares.any(axis=0)).tolist()
    colours = dict(zip(used, _COLOURS, strict=False)) if len(used) <= len(_COLOURS) else {}

    def cell(row: int) -> Text:
        likeliest = [action for action, _ in table.actions_in(row)[:1]]
        look = colours.get(likeliest[0], "") if likeliest else ""
        return text(words.choice_sign(table, row, signs), look)

    say(f"\n{words.policy_name(table)}", "bold")
    _draw(table, layout, cell)
    key = [f"{signs[n]} {names[n]}" for n in used if signs[n] != str(names[n])]
    remarks = [", ".join(key) + "."] if key else []
    if not table.has_chances and (np.count_nonzero(shares, axis=1) > 1).any():
        remarks.append("Where actions tie, a cell has each sign, or one and a *.")
    if remarks:
        say(f"  {' '.join(remarks)}", "dim", indent="  ")


def _draw(table: StateTable, layout: Layout, cell: Cell) -> None:
    def look(row: int) -> Text:
        return Text() if row == NO_STATE else cell(row) if table.known[row] else text("·", "dim")

    blocks = [block for panel in layout.panels for block in _blocks(layout, panel, look)]
    show(*side_by_side(blocks, console().width))


def _blocks(layout: Layout, panel: Panel, look: Cell) -> Iterator[list[Text]]:
    """A panel's lines. One that is too wide comes in several blocks, each with some columns."""
    up, across = layout.up, layout.across
    assert up is not None
    filled = np.flatnonzero((panel.rows != NO_STATE).any(axis=1))
    if not filled.size:
        return
    places = list(range(filled[0], filled[-1] + 1))[:: 1 if up.runs_down else -1]
    side = [_label(up.name), *(_label(up.labels[place]) for place in places)]
    cells = [list(map(_label, across.labels))]
    cells += [list(map(look, panel.rows[place].tolist())) for place in places]
    margin = 2 + max(each.cell_len for each in side)
    size = 1 + max(each.cell_len for line in cells for each in line)
    count = len(across.values)
    blocks = math.ceil(count / max(1, (console().width - margin) // size))
    abreast = math.ceil(count / blocks)
    for first in range(0, count, abreast):
        lines = [text(f"  {panel.title}")] if panel.title else []
        lines.append(Text(" " * (margin + 1)) + _label(across.name))
        for label, line in zip(side, cells, strict=True):
            parts = (_flush_right(each, size) for each in line[first : first + abreast])
            lines.append(Text.assemble(_flush_right(label, margin), *parts))
        yield lines


def _label(name: str) -> Text:
    return text(name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 1]}…", "dim")


def _flush_right(part: Text, size: int) -> Text:
    return Text(" " * (size - part.cell_len)) + part
