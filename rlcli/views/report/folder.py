"""The report's folder, and the files in it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from rlcli.analysis.layout import Slicing
from rlcli.errors import InputError
from rlcli.formats.files import write_atomically
from rlcli.formats.spreadsheet import write_csv
from rlcli.store.groups import Group
from rlcli.store.run import Run
from rlcli.views.report.figures import pictures
from rlcli.views.report.page import page

PAGE = "report.html"


def write_report(
    result: Run | Group, folder: Path, also: Collection[str], slicing: Slicing
) -> list[Path]:
    """Gives the files written, the page first."""
    # Everything is drawn first, so that a damaged run leaves no half of a report.
    drawn, undrawn = pictures(result, also, slicing)
    html = page(result, drawn, undrawn)
    written = [folder / PAGE]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / PAGE, html.encode())
    except (PermissionError, FileExistsError) as error:
        raise InputError(
            f"cannot write to {folder}: {error.strerror}. Give another folder with --out."
        ) from None
    for name, plate, png, svg in drawn:
        files = {ending: folder / f"{name}.{ending}" for ending in ("png", "svg", "csv")}
        write_atomically(files["png"], png)
        write_atomically(files["svg"], svg)
        write_csv(files["csv"], plate.columns, _with_blanks(plate.rows))
        written += files.values()
    return written


def _with_blanks(rows: Iterable[Sequence[object]]) -> Iterator[list[object]]:
    """An empty cell for NaN, the one value that differs from itself."""
    return ([cell if cell == cell else None for cell in row] for row in rows)
