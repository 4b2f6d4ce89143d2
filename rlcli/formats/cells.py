"""A table's cells as labels, flags or numbers. A bad cell is refused with its line and column."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rlcli.errors import InputError, logger
from rlcli.formats import numerals
from rlcli.formats.spreadsheet import unguard

Codes = NDArray[np.int32]

EMPTY = "the cell is empty. Fill it in."

_MARKS_MISSING = "'{}' marks a missing value. Fill it in, or if it is a label, rename it."
_TRUE = ("1", "1.0", "1,0", "true", "t", "yes", "y")
_FALSE = ("0", "0.0", "0,0", "false", "f", "no", "n")
_NUMERIC = ("reward", "cost", "probability", "propensity")
_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]{1,2})?")
_WHOLE_AS_FLOAT = re.compile(r"-?[0-9]+(\.0|(\.[0-9]+)?[eE]\+[0-9]{2})")
_CODE = re.compile(r"[A-Z]{2,5}")
_MONTHS = (
    r"^(?P<year>(?:19|20)\d\d)[-/](?P<month>0?[1-9]|1[0-2])$",
    r"^(?P<month>0?[1-9]|1[0-2])[-/.](?P<year>(?:19|20)\d\d)$",
)
_LIKE_A_TIME = re.compile(r"\d[-/]\d|\d\.\d+\.\d{1,2}$|\.\d\d?\.\d{4}|\d:\d|[A-Za-z]{3}.*\d")
_ISO_TIME = r"^\d{4}-\d\d-\d\d([ T][\d:.]+(Z|[-+][\d:]+)?)?$"
_MISSING = {"nan", "NaN", "NA", "<NA>", "#N/A", "NULL", "\\N"}


def as_numpy(array: Any) -> NDArray[Any]:
    """Arrow's own `to_numpy` imports pandas if it is there, which takes longer than a small fit."""
    return np.from_dlpack(array)


@dataclass(frozen=True)
class Table:
    """Arrow columns by our names for them, and a way to say where a row came from.

    A name that stands for several columns, such as a state of two variables, has an Arrow table.
    """

    path: Path
    columns: dict[str, Any]
    where: Callable[[int], str]
    separator: str = ","
    headings: dict[str, str] = field(default_factory=dict)  # by our names
    unused: tuple[str, ...] = ()  # headings
    chosen: dict[str, list[str]] = field(default_factory=dict)  # the headings that the user named
    is_collected: bool = False  # not written by hand, so NULL and its like are never labels

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def parts(self, column: str) -> list[str]:
        """The headings of a name that stands for several columns, and else none."""
        cells = self.columns[column]
        return list(cells.column_names) if isinstance(cells, pa.Table) else []

    def error(self, row: int, column: str, cause: str) -> InputError:
        heading = self.headings.get(column, column)
        return InputError(f"{self.path}, {self.where(row)}, column '{heading}': {cause}")

    def refuse(self, wrong: Any, column: str, cause: str) -> None:
        """Raise for the first row that is `wrong`, if any. `{}` in the cause is its cell."""
        wrong = np.asarray(wrong).astype(bool, copy=False)
        if wrong.any():
            row = int(wrong.argmax())
            cell = "" if self.parts(column) else str(self.columns[column][row].as_py()).strip()
            if cause == EMPTY:
                cause = _MARKS_MISSING if cell in _MISSING else EMPTY
                if others := np.count_nonzero(wrong) - 1:
                    cause += f" The column has {others:,} more like it."
            raise self.error(row, column, cause.replace("{}", cell[:40]))

    def labels(self, *columns: str, optional: str = "") -> tuple[list[str], list[Codes]]:
        """The distinct labels of these columns, as they are met, and each column as their numbers.

        Only the column named `optional` may have empty cells. Several parts give "(3, old)".
        """
        if any(map(self.parts, columns)):
            tuples, codes = self.tuples(*columns, optional=optional)
            return [joined(parts) for parts in tuples], codes
        distinct, cells = _encoded(*map(self._text, columns))

        # There are far fewer labels than cells, so tidy the labels and merge any that then agree.
        tidied = _without_missing([_tidied(text) for text in distinct], self.is_collected)
        code_of = {label: code for code, label in enumerate(dict.fromkeys(tidied))}
        if len(code_of) < len(tidied):
            cells = np.array([code_of[label] for label in tidied], np.int32)[cells]

        codes = np.split(cells, len(columns))
        for column, own in zip(columns, codes, strict=True):
            if "" in code_of and column != optional:
                self.refuse(own == code_of[""], column, EMPTY)
        if twins := _two_spellings(code_of):
            cause = f"'{twins[0]}' is written '{twins[1]}' elsewhere. Write each label in one way."
            for column, own in zip(columns, codes, strict=True):
                self.refuse(own == code_of[twins[0]], column, cause)
        return list(code_of), codes

    def tuples(
        self, *columns: str, optional: str = ""
    ) -> tuple[list[tuple[str, ...]], list[Codes]]:
        """As `labels`, with each label in its parts."""
        widths = {column: len(self.parts(column)) for column in columns}
        if not any(widths.values()):
            labels, codes = self.labels(*columns, optional=optional)
            return [(label,) for label in labels], codes
        if len(set(widths.values())) > 1:
            counts = " and ".join(f"{name} has {width or 1}" for name, width in widths.items())
            raise InputError(f"{self.path}: {counts} columns. Give them the same number.")
        tuples: list[tuple[str, ...]] = [()]
        cells = np.zeros(len(self) * len(columns), np.int32)
        for place in range(widths[columns[0]]):
            labels, codes = self._part(columns, place).labels(*columns, optional=optional)
            both = cells.astype(np.int64) * len(labels) + np.concatenate(codes)
            distinct, cells = _as_met(both)
            pairs = zip(*(half.tolist() for half in np.divmod(distinct, len(labels))), strict=True)
            tuples = [(*tuples[before], labels[last]) for before, last in pairs]
        codes = np.split(cells, len(columns))
        partial = np.array([any(parts) and not all(parts) for parts in tuples])
        if partial.any():
            cause = "only some of its cells are empty. Fill them in."
            self.refuse(partial[codes[columns.index(optional)]], optional, cause)
        return tuples, codes

    def flags(self, column: str) -> NDArray[np.bool_]:
        encoded = self._text(column).dictionary_encode().combine_chunks()
        words = [_tidied(word).lower() for word in encoded.dictionary.to_pylist()]
        codes = as_numpy(encoded.indices)
        for code, word in enumerate(words):
            if word not in _TRUE + _FALSE:
                cause = "'{}' is not true or false (or 1/0, yes/no)."
                if self.headings.get(column, column).lower() != column:
                    cause += f" If the column does not mean {column}, rename it."
                self.refuse(codes == code, column, cause if word else EMPTY)
        return np.take([word in _TRUE for word in words], codes)

    def numbers(self, column: str) -> NDArray[np.float64]:
        cells = self.columns[column]
        if cells.null_count or not pa.types.is_floating(cells.type):
            cells = self._text(column)
        try:
            values = cells.cast(pa.float64())
        except pa.ArrowInvalid:
            values = None
        if values is None or self._points_may_group_thousands(column):
            text = numerals.tidied(cells)
            values = numerals.parsed(text, self._decimal_mark(text, column))
        numbers: NDArray[np.float64] = as_numpy(values.combine_chunks())
        self.refuse(~np.isfinite(numbers), column, "'{}' is not a finite number.")
        return numbers

    def ranks(self, column: str) -> NDArray[np.int64]:
        """Numbers that are equal where the labels are, and rise with them: 9, 10, a."""
        ranks = np.zeros(len(self), np.int64)
        if self.parts(column):
            for place in range(len(self.parts(column))):
                part = self._part((column,), place).ranks(column)
                ranks = np.unique(ranks * (part.max() + 1) + part, return_inverse=True)[1]
            return ranks
        # Equal labels mostly stand together, and there may be millions, so rank one of each run.
        runs = pc.run_end_encode(self._text(column).combine_chunks())
        labels = pc.utf8_trim(pc.utf8_trim_whitespace(runs.values), '"')
        lengths = np.diff(as_numpy(runs.run_ends), prepend=0)
        is_missing = pc.match_substring_regex(labels, f"^(|{'|'.join(map(re.escape, _MISSING))})$")
        self.refuse(np.repeat(as_numpy(is_missing.cast(pa.uint8())), lengths), column, EMPTY)
        ranks = as_numpy(pc.rank(pc.utf8_lpad(labels, 20), tiebreaker="dense"))
        return np.repeat(ranks.astype(np.int64), lengths)

    def times(self, column: str) -> NDArray[Any]:
        """Numbers that rise as the cells do, which are numbers, months, or dates and times."""
        cells = self.columns[column]
        if _is_text(cells) and (months := _months(cells)) is not None:
            return months
        if _is_text(cells) and _LIKE_A_TIME.search(cells[0].as_py() or ""):
            text = pc.utf8_trim_whitespace(cells.fill_null(""))
            text = pc.replace_substring(text, " UTC", "Z")
            cause = "write times year first, as 2024-01-31 or 2024-01-31 14:05:00. This is '{}'."
            self.refuse(pc.invert(pc.match_substring_regex(text, _ISO_TIME)), column, cause)
            has_zone = re.search(r":.*(Z|[-+][\d:]+)$", text[0].as_py())
            try:
                cells = text.cast(pa.timestamp("ns", "UTC" if has_zone else None))
            except pa.ArrowInvalid as error:
                culprit = re.search("'(.*)'", str(error))
                row = max(0, pc.index(text, culprit[1]).as_py()) if culprit else 0
                raise self.error(row, column, cause.format(cells[row])) from None
        if not (pa.types.is_temporal(cells.type) or pa.types.is_integer(cells.type)):
            return self.numbers(column)
        self.refuse(cells.is_null(), column, EMPTY)
        if pa.types.is_date(cells.type):  # As a count of days, a weekend would look like a gap.
            cells = cells.cast(pa.timestamp("ms"))
        if pa.types.is_temporal(cells.type) and cells.type.bit_width == 32:
            cells = cells.cast(pa.int32())
        return as_numpy(cells.cast(pa.int64()).combine_chunks())

    def _decimal_mark(self, text: Any, column: str) -> str:
        """The decimal mark with which every cell is a number. If both are, the file decides."""
        self.refuse(pc.equal(text, ""), column, EMPTY)
        point, comma = (numerals.fits(text, mark) for mark in numerals.MARKS)
        self.refuse(
            pc.invert(pc.or_(point, comma)),
            column,
            "'{}' is not a number such as -1234.5. Save it with no unit or brackets.",
        )
        marks = _marks_that_fit(text)
        if not marks:
            cause = "'{}' has a decimal comma, and other cells a point. Write numbers in one way."
            self.refuse(pc.invert(point), column, cause)
        doubtful = pc.and_(pc.and_(point, comma), numerals.has_mark(text))
        if not pc.any(doubtful).as_py():
            return marks[0]
        row = int(np.asarray(doubtful).argmax())
        cell = text[row].as_py()
        if len(marks) > 1:
            others = [_marks_that_fit(numerals.tidied(cells)) for cells in self._numeric_text()]
            marks = [mark for mark in marks if all(mark in fitting for fitting in others)]
        if len(marks) > 1 and ("," in cell) == (self.separator == ";"):
            marks = ["," if "," in cell else "."]  # the mark that goes with the file's separator
        if len(marks) != 1:
            thousands, decimals = re.sub("[.,]", "", cell), re.sub(r"([.,]\d+)", r"\g<1>0", cell)
            cause = f"'{cell}' may mark decimals or thousands. Write {decimals} or {thousands}."
            raise self.error(row, column, cause)
        if marks[0] not in cell:
            value = numerals.parsed(text[row : row + 1], marks[0])[0].as_py()
            kind = "commas" if marks[0] == "," else "points"
            logger.warning(f"{self.path} has decimal {kind}, so '{cell}' is read as {value:g}.")
        return marks[0]

    def _numeric_text(self) -> list[Any]:
        numeric = (self.columns[name] for name in _NUMERIC if name in self)
        return [cells for cells in numeric if _is_text(cells)]

    def _points_may_group_thousands(self, column: str) -> bool:
        if not _is_text(self.columns[column]) or not holds(self.columns[column], "."):
            return False
        return self.separator == ";" or any(holds(cells, ",") for cells in self._numeric_text())

    def _part(self, columns: tuple[str, ...], place: int) -> "Table":
        cells = {column: self.columns[column].column(place) for column in columns}
        headings = {column: self.parts(column)[place] for column in columns}
        return replace(self, columns=cells, headings=headings)

    def _text(self, column: str) -> Any:
        cells = self.columns[column]
        try:
            text = cells.cast(pa.string())
        except pa.ArrowException:
            raise self.error(0, column, "each cell must hold one label or number.") from None
        if pa.types.is_floating(cells.type) and column not in _NUMERIC:
            text = self._whole_numbers_in_full(column, text)
        return text.fill_null("") if text.null_count else text

    def _whole_numbers_in_full(self, column: str, text: Any) -> Any:
        """pandas turns whole numbers into floats in a column with a gap. 3.0 is the label 3."""
        cells = self.columns[column]
        self.refuse(pc.is_nan(cells).fill_null(False), column, "it is NaN. Fill it in.")
        exact_below = 2.0 ** (53 if cells.type.bit_width == 64 else 24)
        cause = (
            "'{}' is too large for a float to hold exactly. Save the column as integers or text."
        )
        self.refuse(pc.greater(pc.abs(cells), exact_below).fill_null(False), column, cause)
        in_full = cells.cast(pa.int64(), safe=False).cast(pa.string())
        return pc.if_else(pc.equal(pc.floor(cells), cells), in_full, text)


def joined(parts: tuple[str, ...]) -> str:
    """A label of several parts, written as a live environment's states are."""
    return f"({', '.join(parts)})" if len(parts) > 1 and any(parts) else parts[0]


def holds(column: Any, characters: str) -> bool:
    """Looks at the bytes under the cells, which is ten times quicker than cell by cell."""
    texts = (np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in column.chunks)
    return any(ord(character) in text for text in texts for character in characters)


def _encoded(first: Any, second: Any = None) -> tuple[list[str], Codes]:
    """The distinct cells of a column or two, and each cell's place among them.

    In a log a next state is mostly the state of the next row, and need not be looked up again.
    """
    if second is None:
        encoded = first.dictionary_encode().combine_chunks()
        return encoded.dictionary.to_pylist(), as_numpy(encoded.indices)
    differs = pc.not_equal(first[1:], second[:-1])
    others = [*second[:-1].filter(differs).chunks, *second[-1:].chunks]
    distinct, codes = _encoded(pa.chunked_array([*first.chunks, *others], pa.string()))
    rows = len(first)
    cells = np.concatenate([codes[:rows], codes[1:rows], codes[-1:]])
    cells[rows:-1][as_numpy(differs.cast(pa.uint8()).combine_chunks()) > 0] = codes[rows:-1]
    return distinct, cells


def _as_met(numbers: NDArray[np.int64]) -> tuple[NDArray[np.int64], Codes]:
    array = pa.Array.from_buffers(pa.int64(), len(numbers), [None, pa.py_buffer(numbers)])
    encoded = array.dictionary_encode()
    return as_numpy(encoded.dictionary), as_numpy(encoded.indices)


def _is_text(cells: Any) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def _months(cells: Any) -> NDArray[Any] | None:
    """A count of months, if every cell is like 2025-01 or 01.2025."""
    for pattern in _MONTHS:
        if re.match(pattern, (cells[0].as_py() or "").strip()):
            found = pc.extract_regex(pc.utf8_trim_whitespace(cells), pattern).combine_chunks()
            if not found.null_count:
                year, month = (found.field(name).cast(pa.int64()) for name in ("year", "month"))
                return np.asarray(12 * as_numpy(year) + as_numpy(month))
    return None


def _marks_that_fit(text: Any) -> list[str]:
    return [mark for mark in numerals.MARKS if pc.all(numerals.fits(text, mark)).as_py()]


def _tidied(cell: str) -> str:
    if cell.isascii() and cell.isalnum():
        return cell
    label = cell.strip()
    # After a space, as in `"a", "b"`, a CSV parser leaves the quotes on.
    if cell[:1].isspace() and len(label) > 1 and label[0] == label[-1] == '"':
        label = label[1:-1].replace('""', '"').strip()
    return unguard(normalize("NFC", label))


def _without_missing(labels: list[str], is_collected: bool) -> list[str]:
    """NA and its like stand for an empty cell among numbers, and in collected data."""
    if _MISSING.isdisjoint(labels):
        return labels
    present = [label for label in labels if label and label not in _MISSING]
    if not (is_collected or (present and all(map(_NUMBER.fullmatch, present)))):
        return labels
    # Among codes such as EU and APAC, NA is one of them.
    missing = _MISSING - {"NA"} if present and all(map(_CODE.fullmatch, present)) else _MISSING
    return ["" if label in missing else label for label in labels]


def _two_spellings(labels: dict[str, int]) -> tuple[str, str] | None:
    """A whole number that is also there as 3.0 or 3e+10, as in a column that once had a gap."""
    for label in labels:
        if _WHOLE_AS_FLOAT.fullmatch(label):
            value = Decimal(label)
            if value == int(value) and str(int(value)) in labels:
                return label, str(int(value))
    return None
