"""A table's cells as labels, flags or numbers. A bad cell is refused with its line and column."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rlcli.errors import InputError
from rlcli.formats.spreadsheet import unguard

Codes = NDArray[np.int32]

_TRUE = ("1", "1.0", "true", "t", "yes", "y")
_FALSE = ("0", "0.0", "false", "f", "no", "n")
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_MAYBE_THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"
_EMPTY = "the cell is empty. Fill it in, or delete the row."


def as_numpy(array: Any) -> NDArray[Any]:
    """Arrow's own `to_numpy` imports pandas if it is there, which takes longer than a small fit."""
    return np.from_dlpack(array)


@dataclass(frozen=True)
class Table:
    """Arrow columns by our names for them, and a way to say where a row came from."""

    path: Path
    columns: dict[str, Any]
    where: Callable[[int], str]
    separator: str = ","

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def error(self, row: int, column: str, cause: str) -> InputError:
        return InputError(f"{self.path}, {self.where(row)}, column '{column}': {cause}")

    def labels(self, *columns: str, optional: str = "") -> tuple[list[str], list[Codes]]:
        """The distinct labels of these columns, as they are met, and each column as their numbers.

        Only the column named `optional` may have empty cells.
        """
        chunks = [chunk for column in columns for chunk in self._text(column).chunks]
        encoded = pa.chunked_array(chunks, pa.string()).dictionary_encode().combine_chunks()
        codes = as_numpy(encoded.indices)

        # There are far fewer labels than cells, so tidy the labels and merge any that then agree.
        tidied = [
            unguard(normalize("NFC", text.strip())) for text in encoded.dictionary.to_pylist()
        ]
        code_of = {label: code for code, label in enumerate(dict.fromkeys(tidied))}
        if len(code_of) < len(tidied):
            codes = np.array([code_of[label] for label in tidied], np.int32)[codes]

        by_column = np.split(codes, len(columns))
        for column, cells in zip(columns, by_column, strict=True):
            if "" in code_of and column != optional:
                self.refuse(cells == code_of[""], column, _EMPTY)
        return list(code_of), by_column

    def flags(self, column: str) -> NDArray[np.bool_]:
        words, (codes,) = self.labels(column)
        words = [word.lower() for word in words]
        for code, word in enumerate(words):
            if word not in _TRUE + _FALSE:
                self.refuse(codes == code, column, "'{}' is not true or false (or 1/0, yes/no).")
        return np.array([word in _TRUE for word in words])[codes]

    def numbers(self, column: str) -> NDArray[np.float64]:
        cells = self.columns[column]
        if cells.null_count or not pa.types.is_floating(cells.type):
            cells = self._text(column)
        try:
            cells = cells.cast(pa.float64())
        except pa.ArrowInvalid:
            cells = self._plainly_written(cells, column).cast(pa.float64())
        values: NDArray[np.float64] = as_numpy(cells.combine_chunks())
        self.refuse(~np.isfinite(values), column, "'{}' is not a finite number.")
        return values

    def refuse(self, wrong: Any, column: str, cause: str) -> None:
        """Raise for the first row that is `wrong`, if any. `{}` in the cause is its cell."""
        wrong = np.asarray(wrong)
        if wrong.any():
            row = int(wrong.argmax())
            cell = str(self.columns[column][row].as_py()).strip()
            raise self.error(row, column, cause.format(cell[:40]))

    def _plainly_written(self, text: Any, column: str) -> Any:
        """Numbers without padding, and with decimal commas as points where that is certain."""
        text = pc.replace_substring(pc.utf8_trim_whitespace(text), "−", "-")
        self.refuse(pc.equal(text, ""), column, _EMPTY)
        with_points = pc.replace_substring(text, ",", ".")
        is_number = pc.match_substring_regex(with_points, _NUMBER)
        self.refuse(pc.invert(is_number), column, "'{}' is not a number such as -1234.5.")

        has_comma = pc.match_substring(text, ",")
        points_too = pc.any(pc.match_substring(text, ".")).as_py()
        all_like_thousands = has_comma.equals(pc.match_substring_regex(text, _MAYBE_THOUSANDS))
        if points_too or (all_like_thousands and self.separator != ";"):
            cause = "the comma in '{}' may mark decimals or thousands. Write numbers as 1234.5."
            self.refuse(has_comma, column, cause)
        return with_points

    def _text(self, column: str) -> Any:
        try:
            text = self.columns[column].cast(pa.string())
        except pa.ArrowException:
            raise self.error(0, column, "each cell must hold one label or number.") from None
        return text.fill_null("") if text.null_count else text
