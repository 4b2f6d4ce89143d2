"""The one reader of models, logs and policies: CSV as spreadsheets save it, or Parquet."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rlcli import limits
from rlcli.errors import InputError
from rlcli.formats.cells import Table, as_numpy
from rlcli.formats.headers import Wanted

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 50


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Read the columns that go by these names. Others are ignored."""
    wanted, suffix = Wanted(required, optional), path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a workbook. Save its sheet as 'CSV UTF-8'.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a pipe. Give the name of a file.")
    try:
        limits.check_memory(3 * path.stat().st_size, str(path))
        if suffix in (".parquet", ".pq"):
            table = _read_parquet(path, wanted)
        else:
            table = _CsvFile.open(path, wanted).read(wanted)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (OSError, pa.ArrowException, csv.Error) as error:
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise InputError(f"cannot read {path}: {cause}.") from None
    if not len(table.columns[required[0]]):
        raise _no_rows(path)
    return table


def _no_rows(path: Path) -> InputError:
    return InputError(f"{path} has a header but no rows.")


def _read_parquet(path: Path, wanted: Wanted) -> Table:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    header = file.schema_arrow.names
    headings = {name: header[at] for name, at in wanted.positions_in(header, str(path)).items()}
    limits.check_memory(200 * file.metadata.num_rows, str(path))
    data = file.read(list(headings.values()))
    columns = {name: data[heading] for name, heading in headings.items()}
    return Table(path, columns, lambda row: f"row {row + 1}")


@dataclass(frozen=True)
class _CsvFile:
    """Arrow reads the cells. It knows no line numbers, so errors are located by the csv module."""

    path: Path
    header_line: int
    separator: str
    header: list[str]

    @classmethod
    def open(cls, path: Path, wanted: Wanted) -> Self:
        """The header is the line with most of our names, and the separator is what parts them."""
        readings = [
            cls(path, number, separator, next(csv.reader([line], delimiter=separator)))
            for number, line in enumerate(islice(_lines(path), _MOST_TITLE_LINES), 1)
            for separator in _SEPARATORS
            if line.strip()
        ]
        if not readings:
            raise InputError(f"{path} is empty.")
        return max(readings, key=lambda reading: wanted.count_in(reading.header))

    def read(self, wanted: Wanted) -> Table:
        positions = wanted.positions_in(self.header, f"{self.path}, line {self.header_line}")
        try:
            cells = self._cells()
        except pa.ArrowInvalid:
            self._check_rows()
            raise
        if _has_line_breaks(cells):  # A quote that is never closed would swallow the rows below.
            self._check_rows()
        cells = _without_blank_rows(cells)
        columns = {name: cells.column(position) for name, position in positions.items()}
        return Table(self.path, columns, self._where, self.separator)

    def _cells(self) -> Any:
        def skip_if_blank(row: Any) -> str:
            return "error" if row.text.replace(self.separator, "").strip() else "skip"

        names = [str(position) for position in range(len(self.header))]
        return pyarrow.csv.read_csv(
            self.path,
            pyarrow.csv.ReadOptions(skip_rows=self.header_line, column_names=names),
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

    def _where(self, row: int) -> str:
        line, _ = next(islice(self._rows(), row, None))
        return f"line {line}"

    def _check_rows(self) -> None:
        if next(self._rows(), None) is None:
            raise _no_rows(self.path) from None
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


def _has_line_breaks(cells: Any) -> bool:
    """Looks at the bytes under the cells, which is ten times quicker than cell by cell."""
    chunks = (chunk for column in cells.columns for chunk in column.chunks)
    texts = (np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in chunks)
    return any(ord("\n") in text or ord("\r") in text for text in texts)


def _without_blank_rows(cells: Any) -> Any:
    blank = np.ones(len(cells), bool)
    for column in cells.columns:
        lengths = pc.binary_length(pc.utf8_trim_whitespace(column))
        blank &= as_numpy(lengths.combine_chunks()) == 0
        if not blank.any():
            return cells
    return cells.filter(~blank)
