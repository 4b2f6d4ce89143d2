"""Tables in the terminal.

Rich's own tables are not used: where the terminal is narrow they cut digits off numbers.
"""

from collections.abc import Iterator

from rich.text import Text

from rlcli.views.sheets import Sheet
from rlcli.views.terminal.console import console, say, show, text
from rlcli.views.words import printable

MOST_LISTED = 40
_GAP = 2
_LONG_NAME = 20


def table(sheet: Sheet, indent: int = 0) -> None:
    """No cell is ever cut or wrapped.

    If the table is too wide, a long name gets a line of its own, above its numbers. If that is not
    enough, the columns that do not fit follow in further tables.
    """
    rows = [[text(printable(cell)) for cell in row] for row in (sheet.columns, *sheet.rows)]
    if any(len(row) == 1 for row in sheet.rows):  # The other rows are set in under these headings.
        for row in rows[1:]:
            row[0].pad_left(2 if row[1:] else 0)
    widths = [
        max(row[column].cell_len for row in rows if row[column:])
        for column in range(len(sheet.columns))
    ]
    room = console().width - indent
    left_for_names = room - sum(_GAP + width for width in widths[1:])
    if widths[0] > _LONG_NAME and 0 <= left_for_names < widths[0]:
        widths[0] = left_for_names
    for number, columns in enumerate(_side_by_side(widths, room)):
        if number:
            say()
        show(*(Text(" " * indent) + line for line in _lines(sheet, rows, widths, columns)))


def listing(sheet: Sheet, total: int, noun: str) -> None:
    """The first rows of a long table, which has `total` in all."""
    table(sheet, indent=2)
    if total > len(sheet.rows):
        say(f"  The first {len(sheet.rows)} of {total:,} {noun}; --json has all.", "dim")


def _side_by_side(widths: list[int], room: int) -> list[list[int]]:
    """The columns after the first, in groups that each fit beside it."""
    groups: list[list[int]] = [[]]
    for column in range(1, len(widths)):
        needed = widths[0] + sum(_GAP + widths[each] for each in (*groups[-1], column))
        if groups[-1] and needed > room:
            groups.append([])
        groups[-1].append(column)
    return groups


def _lines(
    sheet: Sheet, rows: list[list[Text]], widths: list[int], columns: list[int]
) -> Iterator[Text]:
    def padded(cell: Text, column: int) -> str:
        spaces = " " * (widths[column] - cell.cell_len)
        return cell.plain + spaces if column in sheet.left else spaces + cell.plain

    for place, (name, *cells) in enumerate(rows, -1):  # The header comes before row 0.
        is_faint = place == -1 or place in sheet.faint
        style = "dim" if is_faint else "bold" if place in sheet.strong or not cells else ""
        if cells and name.cell_len > widths[0]:
            yield Text(name.plain, style)
            name = Text()
        others = [padded(cells[column - 1], column) for column in columns if cells]
        yield Text((" " * _GAP).join([padded(name, 0), *others]), style)
