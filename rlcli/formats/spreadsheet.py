"""CSV files that a spreadsheet opens safely: names stay text, and numbers stay numbers."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rlcli.formats.files import atomically

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def guard(name: object) -> str:
    """Put a quote before a name that a spreadsheet would run as a formula."""
    text = str(name)
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def guarded(names: Iterable[object]) -> NDArray[np.object_]:
    """Guarded names, to be picked out by an array of their numbers."""
    return np.array([guard(name) for name in names], object)


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Names in `rows` must have been through `guard`."""
    with atomically(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(guard, header))
        writer.writerows(rows)
