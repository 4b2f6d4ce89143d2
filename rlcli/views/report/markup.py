"""Findings as HTML, for the page and for a notebook. Users' text stays text."""

import html
from collections.abc import Callable, Iterator
from typing import Any

from rlcli.store.summaries import Note
from rlcli.views.report.findings import Findings
from rlcli.views.sheets import Sheet
from rlcli.views.words import as_options, printable

_LONG = 30  # A table or config with more lines is folded away.


def text(content: object) -> str:
    """All that is not our own markup passes through here."""
    return html.escape(printable(content, keep="\n"))


def tag(name: str, content: object, look: str = "") -> str:
    opening = f'{name} class="{look}"' if look else name
    return f"<{opening}>{text(content)}</{name}>"


def opening(found: Findings, typed: Callable[[dict[str, Any]], str] = as_options) -> Iterator[str]:
    """`typed` gives advice as the reader would type it."""
    yield tag("p", " · ".join(found.settings), "quiet")
    yield from (tag("p", line, "quiet") for line in found.own_settings)
    yield from (tag("p", verdict, "verdict") for verdict in found.verdicts)
    yield from (_note(*note, typed) for note in found.notes)


def _note(label: str, note: Note, typed: Callable[[dict[str, Any]], str]) -> str:
    words = tag("strong", f"Note on {label}: " if label else "Note: ") + text(note["message"])
    if advice := note.get("try"):
        words += f"<br>Try {tag('code', typed(advice))}"
    return f'<p class="note">{words}</p>'


def table(title: str, sheet: Sheet, folded: bool = False) -> str:
    def cells(name: str, row: list[str]) -> str:
        looks = ["" if place in sheet.left else "number" for place in range(len(row))]
        return "".join(tag(name, cell, look) for cell, look in zip(row, looks, strict=True))

    lines = [f"<thead><tr>{cells('th', sheet.columns)}</tr></thead>"]
    for place, row in enumerate(sheet.rows):
        if len(row) == 1:
            lines.append(f'<tr><th colspan="{len(sheet.columns)}">{text(row[0])}</th></tr>')
        else:
            look = "quiet" if place in sheet.faint else "strong" if place in sheet.strong else "row"
            lines.append(f'<tr class="{look}">{cells("td", row)}</tr>')
    whole = "\n".join(['<div class="scrolls"><table>', *lines, "</table></div>"])
    return section(title, whole, len(sheet.rows), folded)


def section(title: str, markup: str, lines: int, folded: bool = False) -> str:
    if not title:
        return markup
    if folded or lines > _LONG:
        return f"<details>{tag('summary', title)}\n{markup}</details>"
    return f"{tag('h3', title)}\n{markup}"
