"""The report's folder, and the files in it."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from rlcli.analysis.layout import Slicing
from rlcli.errors import InputError
from rlcli.formats.files import write_atomically
from rlcli.formats.spreadsheet import write_csv
from rlcli.shown import Shown
from rlcli.store.folders import unused
from rlcli.store.groups import Group, load_run
from rlcli.store.run import Run
from rlcli.views.report.figures import pictures
from rlcli.views.report.findings import Result
from rlcli.views.report.page import page

PAGE = "report.html"


def report(
    result: "Result | str | os.PathLike[str] | None" = None,
    /,
    *,
    out: str | os.PathLike[str] | None = None,
    figures: str | Collection[str] = (),
    axes: str | Sequence[str] = (),
    fix: Mapping[str, object] | None = None,
) -> Path:
    """Write the figures and the page of a result or its folder, and return the page.

    `figures` are drawn besides the usual ones. `axes` and `fix` are as in `.plot`.
    """
    opened = load_run(result) if isinstance(result, str | os.PathLike | None) else result
    if not issubclass(type(opened), Shown):
        raise InputError(f"report takes one result or its folder, not a {type(result).__name__}.")
    also = [figures] if isinstance(figures, str) else figures
    return write_report(opened, folder_for(opened, out), also, Slicing.of(axes, fix))[0]


def folder_for(result: Result, out: str | os.PathLike[str] | None) -> Path:
    if folder := unused(out):
        return folder
    if not isinstance(result, Run | Group):
        raise InputError("this result has no folder of its own. Give the report one with out=.")
    return result.path / "report"


def write_report(
    result: Result, folder: Path, also: Collection[str], slicing: Slicing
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
