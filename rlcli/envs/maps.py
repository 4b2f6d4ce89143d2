"""Grid maps as people type them."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from rlcli import limits
from rlcli.envs.grids import Rules, grid_model
from rlcli.errors import InputError
from rlcli.formats.files import read_text
from rlcli.mdp import MDP
from rlcli.names import KING_MOVES, MOVES, Grid
from rlcli.options import Flag, Number, Probability, Whole

Moves = Literal["four", "king"]

_CELLS = "SG.#HC"
_SPELLINGS = str.maketrans("sghcFf", "SGHC..")
_NUMBER = re.compile(r"[-+−]?(\d{1,15}\.?\d*|\.\d+)")
_KEY = "S start, G goal, . or F floor, # wall, H hole, C cliff, or a number"
_BLOCK_HINT = " In YAML, write `map: |` and then the rows, or a # starts a comment."


def is_map_file(source: Any) -> bool:
    return isinstance(source, str) and "\n" not in source and source.lower().endswith(".txt")


def read_map(source: Any) -> Grid:
    """`source` is a .txt file, the text of a map, or a list of its rows."""
    if is_map_file(source):
        return _parse(
            read_text(Path(source), limits.FILE_BYTES).splitlines(), f"{source}, line", ""
        )
    rows = source.splitlines() if isinstance(source, str) else source
    if not isinstance(rows, list | tuple) or None in rows:
        raise InputError(f"map: give its rows, or a .txt file.{_BLOCK_HINT}")
    lines = [" ".join(map(str, row)) if isinstance(row, list) else str(row) for row in rows]
    return _parse(lines, "map, row", _BLOCK_HINT)


def _parse(lines: list[str], place: str, hint: str) -> Grid:
    numbered = [
        (n, line.strip().translate(_SPELLINGS)) for n, line in enumerate(lines, 1) if line.strip()
    ]
    rows: list[str] = []
    exits: dict[int, float] = {}
    for number, line in numbered:
        spaced = line.split()
        cells = spaced if len(spaced) > 1 else line
        row = "".join(cells)
        if len(row) != len(cells) or row.strip(_CELLS):
            for column, cell in enumerate(cells):
                if _NUMBER.fullmatch(cell):
                    exits[len(rows) * len(cells) + column] = float(cell.replace("−", "-"))
                elif len(cell) > 1 or cell not in _CELLS:
                    typed = lines[number - 1].split()[column] if cells is spaced else cell
                    cause = f"unknown cell '{typed[:20]}' in column {column + 1}. Use {_KEY}."
                    raise InputError(f"{place} {number}: {cause}{hint}")
            row = "".join("X" if _NUMBER.fullmatch(cell) else cell for cell in cells)
        if rows and len(row) != len(rows[0]):
            cause = (
                f"the row has {len(row)} cells, and the first has {len(rows[0])}. Make them equal."
            )
            raise InputError(f"{place} {number}: {cause}{hint}")
        rows.append(row)
    if not any("S" in row for row in rows):
        raise InputError(
            f"{place.rpartition(',')[0]}: there is no start. Mark a cell with S.{hint}"
        )
    return Grid(rows, exits)


def grid_map(
    map: Any = None,
    step_reward: Number = -1,
    goal_reward: Number = 0,
    hole_reward: Number = -100,
    cliff_reward: Number = -100,
    slip: Probability = 0,
    wind: list[Annotated[Whole, Field(ge=-10_000, le=10_000)]] | None = None,
    stochastic_wind: Flag = False,
    moves: Moves = "four",
) -> MDP:
    """Your own map, inline or in a .txt file."""
    grid = read_map(map)
    if wind is not None and len(wind) != grid.width:
        raise InputError(
            f"wind: give one number for each of the {grid.width} columns, not {len(wind)}."
        )
    rewards = step_reward, goal_reward, hole_reward, cliff_reward
    rules = Rules(*rewards, slip, KING_MOVES if moves == "king" else MOVES, stochastic_wind)
    return grid_model(replace(grid, wind=wind or ()), rules)
