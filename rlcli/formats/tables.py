"""The one reader of models, logs and policies: CSV as spreadsheets save it, or Parquet."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from rlcli import limits
from rlcli.errors import InputError, some_of
from rlcli.formats.spreadsheet import unguard

_SPELLINGS = {
    "state": ("s", "obs", "observation"),
    "action": ("a",),
    "reward": ("r",),
    "next_state": ("sp", "s'", "s′", "snext", "nextobs", "nextobservation"),
    "probability": ("p", "prob"),
    "terminated": ("terminal",),
    "episode": ("episodeid",),
}
_FLAGS = dict.fromkeys(("1", "1.0", "true", "t", "yes", "y"), True) | dict.fromkeys(
    ("0", "0.0", "false", "f", "no", "n"), False
)
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_TITLE_LINES = 50


@dataclass(frozen=True)
class Table:
    """Columns by our names for them, and a way to say where a row came from."""

    path: Path
    columns: dict[str, Any]
    where: Callable[[int], str]
    separator: str = ","

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def error(self, row: int, column: str, cause: str) -> InputError:
        return InputError(f"{self.path}, {self.where(row)}, column '{column}': {cause}")

    def labels(
        self, *columns: str, optional: str = ""
    ) -> tuple[list[str], list[NDArray[np.int32]]]:
        """The distinct labels of these columns, as written, and each column as their numbers."""
        texts = [self._text(column, filled=column != optional) for column in columns]
        chunks = [chunk for text in texts for chunk in text.chunks]
        encoded = pa.chunked_array(chunks, pa.string()).dictionary_encode().combine_chunks()
        names = [unguard(name) for name in encoded.dictionary.to_pylist()]
        return names, np.split(encoded.indices.to_numpy(), len(columns))

    def flags(self, column: str) -> NDArray[np.bool_]:
        words, (codes,) = self.labels(column)
        for code, word in enumerate(words):
            if word.lower() not in _FLAGS:
                row = int(np.argmax(codes == code))
                raise self.error(row, column, f"'{word}' is not true or false (or 1/0, yes/no).")
        return np.array([_FLAGS[word.lower()] for word in words])[codes]

    def numbers(self, column: str) -> NDArray[np.float64]:
        cells = self.columns[column]
        if not (pa.types.is_floating(cells.type) and cells.null_count == 0):
            cells = self._text(column)
            try:
                cells = cells.cast(pa.float64())
            except pa.ArrowInvalid:
                cells = self._with_points(cells, column).cast(pa.float64())
        values: NDArray[np.float64] = cells.to_numpy().astype(float, copy=False)
        self._refuse(pa.array(~np.isfinite(values)), column, "'{}' is not a finite number.")
        return values

    def _with_points(self, text: Any, column: str) -> Any:
        """Decimal commas as points, where they cannot be anything else."""
        commas = pc.match_substring(text, ",")
        thousands = pc.match_substring_regex(text, r"^[-+−]?[1-9]\d{0,2},\d{3}$")
        points = pc.replace_substring(pc.replace_substring(text, ",", "."), "−", "-")
        self._refuse(
            pc.invert(pc.match_substring_regex(points, _NUMBER)), column, "'{}' is not a number."
        )
        has_points = pc.any(pc.match_substring(text, ".")).as_py()
        if has_points or (self.separator != ";" and commas.equals(thousands)):
            cause = "the comma in '{}' may mark decimals or thousands. Write numbers as 1234.5."
            self._refuse(commas, column, cause)
        return points

    def _text(self, column: str, filled: bool = True) -> Any:
        try:
            text = self.columns[column].cast(pa.string()).fill_null("")
        except pa.ArrowException:
            raise self.error(0, column, "each cell must hold one label or number.") from None
        if filled:
            self._refuse(pc.equal(text, ""), column, "the cell is empty.")
        return text

    def _refuse(self, wrong: Any, column: str, cause: str) -> None:
        row = pc.index(wrong, True).as_py()
        if row >= 0:
            raise self.error(row, column, cause.format(self.columns[column][row].as_py()))


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Read the columns that go by these names. Others are ignored."""
    spellings = {
        _squeezed(spelling): name
        for name in (*required, *optional)
        for spelling in (name, *_SPELLINGS.get(name, ()))
    }
    try:
        limits.check_memory(3 * path.stat().st_size, str(path))
        reader = _read_parquet if path.suffix.lower() in (".parquet", ".pq") else _read_csv
        table = reader(path, spellings, required)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (OSError, pa.ArrowException, csv.Error) as error:
        raise InputError(
            f"cannot read {path}: {getattr(error, 'strerror', None) or error}."
        ) from None
    if not len(table.columns[required[0]]):
        raise InputError(f"{path} has a header but no rows.")
    return table


def _squeezed(heading: str) -> str:
    return re.sub(r'[\s_"-]+', "", heading.lower())


def _positions(
    place: str, header: Sequence[str], spellings: Mapping[str, str], required: Sequence[str]
) -> dict[str, int]:
    positions: dict[str, int] = {}
    for position, heading in enumerate(header):
        if name := spellings.get(_squeezed(heading)):
            if name in positions:
                both = f"'{header[positions[name]]}' and '{heading}'"
                raise InputError(f"{place}: the columns {both} both mean {name}. Rename one.")
            positions[name] = position
    if missing := [name for name in required if name not in positions]:
        raise InputError(
            f"{place}: there is no column '{missing[0]}'. The header needs {', '.join(required)}, "
            f"and has {some_of([heading[:30] for heading in header], 10) or 'nothing'}."
        )
    return positions


def _read_parquet(path: Path, spellings: Mapping[str, str], required: Sequence[str]) -> Table:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    header = file.schema_arrow.names
    positions = _positions(str(path), header, spellings, required)
    limits.check_memory(200 * file.metadata.num_rows, str(path))
    data = file.read([header[position] for position in positions.values()])
    columns = {name: data[header[position]] for name, position in positions.items()}
    return Table(path, columns, lambda row: f"row {row + 1}")


def _lines(path: Path) -> Iterator[str]:
    with io.TextIOWrapper(pa.input_stream(path), "utf-8-sig", newline="") as text:
        yield from text


def _find_header(path: Path, spellings: Mapping[str, str]) -> tuple[int, str, list[str]]:
    """The header is the line that holds most of our names, and the separator is what parts them."""
    candidates = [
        (line_number, separator, next(csv.reader([line], delimiter=separator), []))
        for line_number, line in enumerate(islice(_lines(path), _TITLE_LINES), 1)
        for separator in ",;\t|"
    ]
    if not candidates:
        raise InputError(f"{path} is empty.")
    return max(
        candidates, key=lambda each: len({spellings.get(_squeezed(c)) for c in each[2]} - {None})
    )


def _read_csv(path: Path, spellings: Mapping[str, str], required: Sequence[str]) -> Table:
    header_line, separator, header = _find_header(path, spellings)
    positions = _positions(f"{path}, line {header_line}", header, spellings, required)

    def records() -> Iterator[tuple[int, list[str]]]:
        """Each row with its line number. This is slow, so only errors use it."""
        rows = csv.reader(islice(_lines(path), header_line, None), delimiter=separator)
        return ((header_line + rows.line_num, row) for row in rows if "".join(row).strip())

    def skip_if_blank(row: Any) -> str:
        return "error" if row.text.replace(separator, "").strip() else "skip"

    names = [str(position) for position in range(len(header))]
    try:
        data = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(skip_rows=header_line, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=skip_if_blank
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        for line, row in records():
            if len(row) != len(header):
                cause = f"the row has {len(row)} cells, and the header has {len(header)}"
                raise InputError(f"{path}, line {line}: {cause}.") from None
        if next(records(), None) is None:
            raise InputError(f"{path} has a header but no rows.") from None
        raise
    cells = [pc.utf8_trim_whitespace(column) for column in data.columns]
    filled = pc.not_equal(cells[0], "")
    if not pc.all(filled).as_py():
        for column in cells[1:]:
            filled = pc.or_(filled, pc.not_equal(column, ""))
        cells = [column.filter(filled) for column in cells]
    columns = {name: cells[position] for name, position in positions.items()}
    return Table(
        path, columns, lambda row: f"line {next(islice(records(), row, None))[0]}", separator
    )
