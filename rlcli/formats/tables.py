"""The one reader of models, logs and policies: CSV, Parquet, or a DataFrame."""

import csv
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rlcli import limits
from rlcli.errors import InputError, logger, some_of
from rlcli.formats.cells import Table
from rlcli.formats.csv_files import CsvFile, no_rows
from rlcli.formats.headers import Columns, Wanted, tidy_heading

FRAME = Path("DataFrame")  # what messages call a table that has no file

_PARQUET = (".parquet", ".pq")


def read_table(
    source: Any,
    required: Sequence[str],
    optional: Sequence[str] = (),
    columns: Columns | None = None,
    option: str = "",
) -> Table:
    """Read the columns that go by these names from a Path or a DataFrame, and name any others.

    `columns` says which headings hold them, and `option` is what users type to say so.
    """
    wanted = Wanted(required, optional, columns or {}, option)
    table = _read_file(source, wanted) if isinstance(source, Path) else _read_frame(source, wanted)
    if not len(table):
        raise no_rows(table.path)
    if table.unused:
        what = "column is" if len(table.unused) == 1 else "columns are"
        logger.warning(
            f"{table.path}: {len(table.unused)} {what} not used: {', '.join(table.unused)}."
        )
    return table


def parquet_parts(folder: Path) -> list[Path]:
    """In the order of their numbers: part-2 comes before part-10."""
    parts = (file for file in _visible_files(folder) if file.suffix.lower() in _PARQUET)
    return sorted(parts, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))


def _visible_files(folder: Path) -> list[Path]:
    """Spark and its like keep their own records under names that begin with _ or a dot."""
    files = (file for file in folder.rglob("*") if file.is_file())
    return [f for f in files if not any(part[0] in "._" for part in f.relative_to(folder).parts)]


def _read_file(path: Path, wanted: Wanted) -> Table:
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a workbook. Save its sheet as 'CSV UTF-8'.")
    try:
        if path.is_dir() and (parts := parquet_parts(path)):
            return _read_parts(path, parts, wanted)
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a pipe. Give the name of a file.")
        limits.check_memory(3 * path.stat().st_size, str(path))
        return _read_parquet(path, wanted) if suffix in _PARQUET else _read_csv(path, wanted)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (OSError, pa.ArrowException, csv.Error) as error:
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise InputError(f"cannot read {path}: {cause}.") from None


def _read_csv(path: Path, wanted: Wanted) -> Table:
    file = CsvFile.open(path, wanted)
    positions = wanted.positions_in(file.header, f"{path}, line {file.header_line}")
    cells = file.read()
    if file.titles:
        titles = some_of([repr(title[:40]) for title in file.titles], 3)
        logger.info(f"{path}: what stands above the header is not used: {titles}.")
    # A separator at the end of each line makes a column with no heading and nothing in it.
    header = [
        heading.strip() or (f"number {at + 1}" if _has_text(cells.column(at)) else "")
        for at, heading in enumerate(file.header)
    ]
    return _table(path, wanted, header, positions, cells.column, file.where, file.separator)


def _has_text(column: Any) -> bool:
    return bool(pc.max(pc.binary_length(pc.utf8_trim_whitespace(column))).as_py())


def _read_parquet(path: Path, wanted: Wanted) -> Table:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    return _by_heading(path, file.schema_arrow.names, file.metadata.num_rows, file.read, wanted)


def _read_parts(folder: Path, parts: list[Path], wanted: Wanted) -> Table:
    import pyarrow.dataset

    if others := sorted(set(_visible_files(folder)) - set(parts)):
        logger.warning(f"{folder}: not Parquet, and not used: {some_of(f.name for f in others)}.")
    layout = {"partitioning": "hive", "partition_base_dir": str(folder)}
    data = pyarrow.dataset.dataset(list(map(str, parts)), **layout)
    # Arrow would go by the first part alone.
    schemas = [data.schema, *(part.physical_schema for part in data.get_fragments())]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    data = pyarrow.dataset.dataset(list(map(str, parts)), schema, **layout)
    return _by_heading(folder, schema.names, data.count_rows(), data.to_table, wanted)


def _by_heading(
    path: Path, header: list[str], rows: int, read: Callable[[list[str]], Any], wanted: Wanted
) -> Table:
    header = [heading for heading in header if not heading.startswith("__index_level_")]
    positions = wanted.positions_in(header, str(path))
    limits.check_memory(200 * rows, str(path))
    cells = read(list({header[at] for found in positions.values() for at in found}))
    return _table(
        path, wanted, header, positions, lambda at: cells[header[at]], lambda n: f"row {n + 1}"
    )


def _read_frame(frame: Any, wanted: Wanted) -> Table:
    """pandas' DataFrame, any other that Arrow can read, or a dictionary of columns."""
    is_pandas = hasattr(frame, "iloc") and hasattr(frame, "columns")
    if not (is_pandas or isinstance(frame, Mapping) or hasattr(frame, "__arrow_c_stream__")):
        raise InputError(f"a table must be a path or a DataFrame, not {type(frame).__name__}.")
    try:
        if is_pandas:
            named = [name for name in frame.index.names if name and name not in frame.columns]
            frame = frame.reset_index(named) if named else frame
        else:
            frame = pa.table(frame)
        header = list(map(str, frame.columns if is_pandas else frame.column_names))
        positions = wanted.positions_in(header, str(FRAME))
        column = (lambda at: _from_pandas(frame.iloc[:, at])) if is_pandas else frame.column
        return _table(FRAME, wanted, header, positions, column, lambda row: f"position {row}")
    except (pa.ArrowException, TypeError) as error:
        raise InputError(f"cannot read the {FRAME}: {error}.") from None


def _from_pandas(series: Any) -> Any:
    # Objects may mix numbers with words, or be tuples. Intervals are the bins of `pd.cut`.
    kind = getattr(series.dtype, "categories", series).dtype.name
    if kind.startswith(("object", "period", "interval")):
        series = series.astype(object).map(str, na_action="ignore")
    cells = pa.array(series, from_pandas=True)
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def _table(
    path: Path,
    wanted: Wanted,
    header: Sequence[str],
    positions: dict[str, list[int]],
    column: Callable[[int], Any],
    where: Callable[[int], str],
    separator: str = ",",
) -> Table:
    chosen = {name: [header[at] for at in positions.get(name, ())] for name in wanted.chosen}
    header = [tidy_heading(heading) for heading in header]
    columns, headings = {}, {}
    for name, found in positions.items():
        cells, own = [column(at) for at in found], [header[at] for at in found]
        columns[name] = cells[0] if len(found) == 1 else pa.table(cells, names=own)
        headings[name] = ",".join(own)
    used = {at for found in positions.values() for at in found}
    unused = tuple(heading for at, heading in enumerate(header) if heading and at not in used)
    return Table(path, columns, where, separator, headings, unused, chosen)
