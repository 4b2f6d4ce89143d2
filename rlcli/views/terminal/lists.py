"""Long tables in the terminal: their first rows, and columns that do not fit beside each other."""

from rlcli.views.sheets import Column, Sheet, of_columns
from rlcli.views.terminal.console import say, show, table, text, width

MOST_LISTED = 40
_GAP = 2


def listing(sheet: Sheet, total: int, noun: str) -> None:
    table(sheet, indent=2)
    if total > len(sheet.rows):
        show(text(f"  The first {len(sheet.rows)} of {total:,} {noun}; --json has all.", "dim"))


def list_columns(columns: list[Column], more: list[Column], total: int, noun: str) -> None:
    """`more` go beside the columns if they fit, and otherwise in tables of their own."""
    tables = [columns + more]
    if more and not _fits(tables[0]):
        tables = [columns, [columns[0], more[0]]]
        for column in more[1:]:
            if _fits([*tables[-1], column]):
                tables[-1].append(column)
            else:
                tables.append([columns[0], column])
    for each in tables:
        say()
        listing(of_columns(each), total, noun)


def _fits(columns: list[Column]) -> bool:
    return sum(_GAP + max(text(cell).cell_len for cell in column) for column in columns) <= width()
