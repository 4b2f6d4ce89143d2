"""Grids in the terminal: a path, a policy or values."""

from collections.abc import Callable, Sequence

from rich.text import Text

from rlcli.analysis.seed_view import SeedView
from rlcli.mdp.names import Grid
from rlcli.views.routes import ARROWS
from rlcli.views.terminal.console import console, text
from rlcli.wording import number

Cell = Callable[[int], Text | None]

_LOOKS = {
    "S": ("S", "bold"),
    "G": ("G", "bold green"),
    "H": ("H", "red"),
    "C": ("C", "red"),
    "#": ("#", "bright_black"),
    ".": ("·", "bright_black"),
}
_MOST_ROWS = 40
_NARROWEST = 2  # characters in a cell
_WIND = "  wind"


def draw(grid: Grid, cell: Cell, focus: int) -> list[Text]:
    """`cell` gives a text, or None for the plain look. A large grid is cropped around `focus`."""

    def look(state: int) -> Text:
        if state in grid.exits:
            reward = grid.exits[state]
            return cell(state) or text(f"{reward:+g}", "bold green" if reward > 0 else "red")
        return cell(state) or text(*_LOOKS[grid.kind(state)])

    room = console().width - 2 - (len(_WIND) if grid.wind else 0)
    rows = _window(focus // grid.width, _MOST_ROWS, grid.height)
    columns = _window(focus % grid.width, room // (_NARROWEST + 1), grid.width)
    cells = {(row, column): look(row * grid.width + column) for row in rows for column in columns}
    winds = [len(str(grid.wind[column])) for column in columns] if grid.wind else []
    size = max(_NARROWEST, *winds, *(each.cell_len for each in cells.values())) + 1
    columns = [
        column
        for column in _window(focus % grid.width, room // size, grid.width)
        if column in columns
    ]

    def line(parts: Sequence[Text]) -> Text:
        return Text.assemble(" ", *(Text(" " * (size - part.cell_len)) + part for part in parts))

    lines = [line([cells[row, column] for column in columns]) for row in rows]
    if grid.wind:
        lines.append(
            line([text(grid.wind[column], "dim") for column in columns]) + text(_WIND, "dim")
        )
    if (len(rows), len(columns)) != (grid.height, grid.width):
        shown = f"rows {rows[0]}-{rows[-1]} and columns {columns[0]}-{columns[-1]}"
        lines.append(
            text(f"  Cropped to {shown} of {grid.height}×{grid.width}; --json has all.", "dim")
        )
    return lines


def _window(centre: int, size: int, length: int) -> list[int]:
    first = max(0, min(centre - size // 2, length - size))
    return list(range(first, min(first + max(size, 1), length)))


def draw_path(view: SeedView) -> list[Text]:
    """A loop is drawn in its own colour, and marked where it closes."""
    grid, states, path = view.run.names.grid, view.states, view.summary
    assert grid is not None
    closes_at = states.index(states[-1]) if path["end"] == "loop" else len(states)
    cells = {}
    for step, (state, action) in enumerate(zip(states, path["actions"], strict=False)):
        mark = "↺" if step == closes_at else "S" if step == 0 else ""
        cells[state] = text(
            mark + ARROWS.get(action, "*"), "bold yellow" if step >= closes_at else "bold cyan"
        )
    return draw(grid, cells.get, states[0])


def policy_cells(
    grid: Grid, choices: Callable[[int], list[str]], on_path: Sequence[int] = ()
) -> Cell:
    highlighted = set(on_path)

    def cell(state: int) -> Text | None:
        if grid.kind(state) not in "S.":
            return None
        arrows = "".join(ARROWS.get(action, "*") for action in choices(state))
        if len(arrows) == len(ARROWS):
            arrows = "any"
        elif len(arrows) > 4:
            arrows = arrows[:3] + "+"
        return text(arrows, "bold cyan" if state in highlighted else "")

    return cell


def value_cells(grid: Grid, values: Sequence[float]) -> Cell:
    return lambda state: text(number(round(values[state], 9))) if grid.kind(state) in "S." else None


def side_by_side(blocks: list[list[Text]], width: int) -> list[Text]:
    """As many blocks abreast as fit."""
    size = max(line.cell_len for block in blocks for line in block) + 3
    abreast = max(1, (width + 3) // size)
    lines = []
    for first in range(0, len(blocks), abreast):
        shelf = blocks[first : first + abreast]
        lines += [Text()] if first else []
        for row in range(max(map(len, shelf))):
            parts = [block[row] if row < len(block) else Text() for block in shelf]
            lines.append(
                Text.assemble(
                    *(part + Text(" " * (size - part.cell_len)) for part in parts[:-1]), parts[-1]
                )
            )
    return lines
