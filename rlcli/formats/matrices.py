"""Arrays of numbers as any program saves them: .npy, or text with or without headings."""

import csv
import math
import re
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli import limits
from rlcli.errors import InputError, logger, some_of

_SEPARATORS = ";\t,| "
_NO_VALUE = ("", "na", "n/a", "null", "none")


class Matrix(NamedTuple):
    values: NDArray[np.float64]  # NaN for an empty cell
    columns: list[str] | None
    rows: list[str] | None


def read_npy(path: Path) -> NDArray[Any]:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    except (ValueError, EOFError, SyntaxError, TokenError):
        raise InputError(
            f"{path} is no array of plain numbers. Save one with np.save(file, np.array(table))."
        ) from None
    return np.asarray(array)


def read_matrix(path: Path, height: int, width: int) -> Matrix | None:
    """None unless its rows have `width` numbers, after a label or with none."""
    limits.check_memory(30 * path.stat().st_size, str(path))
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = [(n, line.strip(" \r\n")) for n, line in enumerate(file, 1)]
    lines = [(n, line) for n, line in lines if line.strip(_SEPARATORS)]
    for separator in _SEPARATORS if lines else ():
        if len(_cells(lines[-1][1], separator)) not in range(width, width + 3):
            continue
        rows = _tidied([(n, _cells(line, separator)) for n, line in lines])
        if len(rows[-1][1]) in (width, width + 1):
            return _matrix(path, rows, height, width, decimal_comma=separator != ",")
    return None


def _tidied(rows: list[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
    """With no empty last column, and a last column of states moved to the front."""
    size = len(rows[-1][1])
    if not any(cells[size - 1 :] not in ([], [""]) for _, cells in rows):
        rows, size = [(n, cells[: size - 1]) for n, cells in rows], size - 1
    if any(cells[-1].lower() == "state" for _, cells in rows if len(cells) == size):
        return [(n, cells[size - 1 :] + cells[: size - 1]) for n, cells in rows]
    return rows


def _cells(line: str, separator: str) -> list[str]:
    (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in cells]


def _matrix(
    path: Path, rows: list[tuple[int, list[str]]], height: int, width: int, decimal_comma: bool
) -> Matrix:
    size = len(rows[-1][1])
    first = next(n for n, (_, cells) in enumerate(rows) if not _is_title(cells, width))
    if titles := [repr(cells[0][:40]) for _, cells in rows[:first]]:
        logger.info(f"{path}: what stands above the table is not used: {some_of(titles, 3)}.")
    top, columns = rows[first][1], None
    in_words = any(_number(cell, decimal_comma) is None for cell in top[-width:])
    # pandas heads its columns with their numbers.
    is_numbered = top[-width:] == list(map(str, range(width)))
    has_corner = size > width and (len(top) == width or not top[0])
    if in_words or has_corner or (is_numbered and len(rows) - first != height):
        columns, first = [cell.lstrip("# ") for cell in top[-width:]], first + 1
    values = np.empty((len(rows) - first, width))
    for place, (line, cells) in enumerate(rows[first:]):
        if len(cells) != size:
            raise InputError(
                f"{path}, line {line}: it has {len(cells)} cells, and the last {size}."
            )
        for column, cell in enumerate(cells[-width:]):
            if (number := _number(cell, decimal_comma)) is None:
                raise InputError(f"{path}, line {line}: '{cell[:40]}' is not a number.")
            values[place, column] = number
    return Matrix(
        values, columns, [cells[0] for _, cells in rows[first:]] if size > width else None
    )


def _is_title(cells: list[str], width: int) -> bool:
    return width > 1 and bool(re.search("[^\\W\\deE]", cells[0])) and not any(cells[1:])


def _number(cell: str, decimal_comma: bool) -> float | None:
    if cell.lower() in _NO_VALUE:
        return math.nan
    try:
        return float((cell.replace(",", ".") if decimal_comma else cell).replace("−", "-"))
    except ValueError:
        return None
