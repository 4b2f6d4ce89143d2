"""CSV as spreadsheets save it: any separator, title lines above the header, blank rows."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from pathlib import Path
from string import whitespace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rlcli.errors import InputError
from rlcli.formats.cells import holds
from rlcli.formats.headers import Wanted

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 50
_USUAL_BLOCK = 2**20
_LONGEST_CELL = 2**27


@dataclass(frozen=True)
class CsvFile:
    """Arrow reads the cells. It knows no line numbers, so errors are located by the csv module."""

    path: Path
    separator: str
    header: list[str]
    header_line: int  # the last, if a heading holds a line break
    titles: list[str]  # the lines above the header

    @classmethod
    def open(cls, path: Path, wanted: Wanted) -> "CsvFile":
        """The header is the row with most of our names, and the separator is what parts them."""
        csv.field_size_limit(_LONGEST_CELL)
        lines = list(islice(_lines(path), _MOST_TITLE_LINES))

        def reading(first: int, separator: str) -> "CsvFile":
            reader = csv.reader(lines[first:], delimiter=separator)
            header = next(reader)
            titles = [line.strip(_SEPARATORS + whitespace) for line in lines[:first]]
            return cls(path, separator, header, first + reader.line_num, list(filter(None, titles)))

        firsts = [number for number, line in enumerate(lines) if line.strip()]
        if not firsts:
            raise InputError(f"{path} is empty.")
        readings = [reading(first, separator) for first in firsts for separator in _SEPARATORS]
        best = max(readings, key=lambda each: wanted.count_in(each.header))
        if wanted.count_in(best.header) > 1:  # One alone may be a cell that says "a".
            return best
        return max(readings, key=lambda each: sum(map(bool, each.header)))  # to list its headings

    def read(self) -> Any:
        """Every cell as text, in an Arrow table."""
        try:
            cells = self._cells(_USUAL_BLOCK)
        except pa.ArrowInvalid:
            self._check_rows()
            cells = self._cells(_LONGEST_CELL)  # The rows are sound, so one is longer than a block.
        # A quote that is never closed would swallow the rows below.
        if any(holds(column, "\n\r") for column in cells.columns):
            self._check_rows()
        return _without_blank_rows(cells)

    def _cells(self, block: int) -> Any:
        def skip_if_blank(row: Any) -> str:
            return "error" if row.text.replace(self.separator, "").strip() else "skip"

        names = [str(position) for position in range(len(self.header))]
        return pyarrow.csv.read_csv(
            self.path,
            pyarrow.csv.ReadOptions(
                skip_rows=self.header_line, column_names=names, block_size=block
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator, newlines_in_values=True, invalid_row_handler=skip_if_blank
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )

    def _rows(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with the line on which it begins."""
        body = islice(_lines(self.path), self.header_line, None)
        reader = csv.reader(body, delimiter=self.separator, strict=strict)
        line = self.header_line + 1
        try:
            for row in reader:
                if "".join(row).strip():
                    yield line, row
                line = self.header_line + reader.line_num + 1
        except csv.Error:
            cause = 'a quote (") opens a cell and does not close it. Close it, or remove it.'
            raise InputError(f"{self.path}, line {line}: {cause}") from None

    def where(self, row: int) -> str:
        line, _ = next(islice(self._rows(), row, None))
        return f"line {line}"

    def _check_rows(self) -> None:
        if next(self._rows(), None) is None:
            raise no_rows(self.path) from None
        for line, row in self._rows(strict=True):
            if len(row) != len(self.header):
                raise InputError(
                    f"{self.path}, line {line}: the header has {len(self.header)} cells, and this "
                    f"row has {len(row)}. Give a cell for each column, in quotes if it holds a "
                    f"{self.separator!r}."
                ) from None


def _lines(path: Path) -> Iterator[str]:
    with io.TextIOWrapper(pa.input_stream(path), "utf-8-sig", newline="") as text:
        yield from text


def no_rows(path: Path) -> InputError:
    return InputError(f"{path} has a header but no rows.")


def _without_blank_rows(cells: Any) -> Any:
    def is_blank(column: Any) -> Any:
        return pc.or_(
            pc.utf8_is_space(column), pc.invert(pc.binary_length(column).cast(pa.bool_()))
        )

    blank = is_blank(cells.column(0))
    if not pc.any(blank).as_py():
        return cells
    return cells.filter(pc.invert(reduce(pc.and_, map(is_blank, cells.columns[1:]), blank)))
