"""Grid maps as people type them."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from rlcli import limits
from rlcli.envs.grids import Rules, grid_model
from rlcli.errors import InputError, logger
from rlcli.formats.files import read_text
from rlcli.mdp.model import MDP
from rlcli.mdp.names import KING_MOVES, MOVES, Grid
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
    lines = [
        "\t".join(map(str, row)) if isinstance(row, list | tuple) else str(row) for row in rows
    ]
    return _parse(lines, "map", "row", _BLOCK_HINT)


def _parse(lines: list[str], source: str, unit: str, hint: str = "") -> Grid:
    rows: list[str] = []
    exits: dict[int, float] = {}
    filled = {number: line.rstrip() for number, line in enumerate(lines, 1) if line.strip()}
    for number, line in filled.items():
        try:
            _refuse_empty_cells(line, next(iter(filled.values())))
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
    if len(set(np.diff(list(filled)))) > 1:
        logger.warning(f"{source}: blank lines part some rows, and all are read as one map.")
    grid = Grid(rows, exits)
    if exits:
        _check_numbers_are_exits(grid, "\n".join(filled.values()), source)
    return grid


def _refuse_empty_cells(line: str, first: str) -> None:
    """Splitting at white space would close the gap, and move the cells beyond it."""
    indents = [re.split(r"\S", each)[0].count("\t") for each in (line, first)]
    is_empty = "\t" in line.strip() and (indents[0] != indents[1] or re.search(r"\S *\t *\t", line))
    if len(line) == len(first) and "\t" not in line + first:
        is_empty = _stands_in_gap(line, first) and _stands_in_gap(first, line)
    if is_empty:
        raise InputError("a cell is empty. Write . for floor or # for a wall.")


def _stands_in_gap(line: str, other: str) -> bool:
    """Whether `line` has a cell where `other` has room for one, and none."""
    return any(
        f" {other} "[cell.start() : cell.end() + 2].isspace() for cell in re.finditer(r"\S+", line)
    )


def _check_numbers_are_exits(grid: Grid, text: str, source: str) -> None:
    """In a map with no floor, numbers that no move can reach were meant as something else."""
    if any("." in row for row in grid.rows):
        return
    kinds = np.array([list(row) for row in grid.rows])
    starts = np.pad(kinds == "S", 1)
    beside = starts[:-2, 1:-1] | starts[2:, 1:-1] | starts[1:-1, :-2] | starts[1:-1, 2:]
    if not (np.isin(kinds, ("X", "G")) & ~beside).any():
        return
    if unsigned := re.search(r"(?<![-+−\d.])\d", text):
        raise InputError(
            f"{source}: the map has no floor, so '{unsigned[0]}' may stand for floor or a wall, or "
            "be an exit that pays that much. Write . for floor and # for a wall, or give each exit "
            "a sign: +1, +0."
        )
    logger.warning(
        f"{source}: each number is an exit that ends the episode, and there is no floor. For a "
        "cost on each step, write . and set env.step_reward."
    )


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
    stay: Flag = False,
    exit_action: Flag = False,
) -> MDP:
    """Your own map, inline or in a .txt file."""
    grid = read_map(map)
    if wind is not None and len(wind) != grid.width:
        raise InputError(
            f"wind: give one number for each of the {grid.width} columns, not {len(wind)}."
        )
    if stochastic_wind and wind is None:
        raise InputError("stochastic_wind: there is no wind. Give one number a column in `wind`.")
    cells = "".join(grid.rows)
    for option, cell, is_set in (
        ("goal_reward", "G", goal_reward != Rules.goal_reward),
        ("hole_reward", "H", hole_reward != Rules.hole_reward),
        ("cliff_reward", "C", cliff_reward != Rules.cliff_reward),
    ):
        if is_set and cell not in cells:
            logger.warning(f"{option} has no effect, since the map has no {cell}.")
    if exit_action and not set(cells) & set("GHX"):
        raise InputError("exit_action: the map has no goal, hole or number to exit from.")
    rewards = step_reward, goal_reward, hole_reward, cliff_reward
    steps = (KING_MOVES if moves == "king" else MOVES) | ({"stay": (0, 0)} if stay else {})
    rules = Rules(*rewards, slip, steps, stochastic_wind, exit_action=exit_action)
    return grid_model(replace(grid, wind=wind or ()), rules)
