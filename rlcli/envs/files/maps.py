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
from rlcli.model.mdp import MDP
from rlcli.model.names import KING_MOVES, MOVES, Grid
from rlcli.options import Flag, Number, Probability, Whole

Moves = Literal["four", "king"]

_PLAIN_ROW = re.compile("[SGHCFsghcf.#]+")
_SPELLINGS = str.maketrans("sghcFf", "SGHC..")
_NUMBER = re.compile(r"[-+−]?(\d{1,15}\.?\d*|\.\d+)")
_KEY = (
    "Use S start, G goal, . or F floor, # wall, H hole, C cliff, or a number. A number longer "
    "than one digit needs spaces between all cells."
)
_BLOCK_HINT = " In YAML, write `map: |` and then the rows, or a # starts a comment."


def is_map_file(source: Any) -> bool:
    return isinstance(source, str) and "\n" not in source and source.lower().endswith(".txt")


def read_map(source: Any) -> Grid:
    """`source` is a .txt file, the text of a map, or a list of its rows."""
    if is_map_file(source):
        text = read_text(Path(source), limits.FILE_BYTES)
        return _parse(text.splitlines(), source, "line")
    rows = source.splitlines() if isinstance(source, str) else source
    if not isinstance(rows, list | tuple) or None in rows:
        raise InputError(f"map: give its rows, or a .txt file.{_BLOCK_HINT}")
    lines = [" ".join(map(str, row)) if isinstance(row, list) else str(row) for row in rows]
    return _parse(lines, "map", "row", _BLOCK_HINT)


def _parse(lines: list[str], source: str, unit: str, hint: str = "") -> Grid:
    rows: list[str] = []
    exits: dict[int, float] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            row, rewards = _row(line.strip())
            if rows and len(row) != len(rows[0]):
                raise InputError(
                    f"the row has {len(row)} cells, and the first has {len(rows[0])}. "
                    "Make them equal."
                )
        except InputError as error:
            raise InputError(f"{source}, {unit} {number}: {error}{hint}") from None
        exits |= {len(rows) * len(row) + column: reward for column, reward in rewards.items()}
        rows.append(row)
    if not any("S" in row for row in rows):
        raise InputError(f"{source}: there is no start. Mark a cell with S.{hint}")
    return Grid(rows, exits)


def _row(line: str) -> tuple[str, dict[int, float]]:
    """A row's cells, with X for each exit, and the rewards of the exits by column."""
    if _PLAIN_ROW.fullmatch(line):
        return line.translate(_SPELLINGS), {}
    words = line.split()
    # In a map of one column, a signed number is a row of its own.
    is_spaced = len(words) > 1 or (line[0] in "-+−" and _NUMBER.fullmatch(line))
    kinds, rewards = [], {}
    for column, cell in enumerate(words if is_spaced else line):
        if _NUMBER.fullmatch(cell):
            rewards[column] = float(cell.replace("−", "-"))
            kinds.append("X")
        elif len(cell) == 1 and _PLAIN_ROW.fullmatch(cell):
            kinds.append(cell.translate(_SPELLINGS))
        else:
            raise InputError(f"unknown cell '{cell[:20]}' in column {column + 1}. {_KEY}")
    if not is_spaced and (digits := re.search(r"\d\d+", line)):
        raise InputError(
            f"'{digits[0][:20]}' could be one cell or several. Put spaces between the cells."
        )
    return "".join(kinds), rewards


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
    if stochastic_wind and wind is None:
        raise InputError("stochastic_wind: there is no wind. Give one number a column in `wind`.")
    rewards = step_reward, goal_reward, hole_reward, cliff_reward
    rules = Rules(*rewards, slip, KING_MOVES if moves == "king" else MOVES, stochastic_wind)
    return grid_model(replace(grid, wind=wind or ()), rules)
